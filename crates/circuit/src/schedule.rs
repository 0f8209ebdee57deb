//! Gives each operation its stage: as early as its operands, the clock's period and the units allow.
//!
//! A pipelined loop starts an iteration every *interval* cycles, before it knows that the last one goes on. Every exit
//! is taken at the last stage, and drops the iterations behind it. None of those has written yet, as all writes lie in the
//! last interval.

use crate::Unit;
use crate::dependence::{self, MOST_ITERATIONS};
use crate::graph::{Graph, Node, Op, Signal, Value};
use crate::operators::Operators;
use crate::section::Section;
use kernel_compiler::ir::{Area, Memory};
use rustc_hash::{FxHashMap, FxHashSet};

/// The delays below are hundredths of a cycle at 100 MHz on a Zynq-7000 of the slowest grade, with routing.
pub(crate) fn period(clock_mhz: u32) -> u32 {
    100 * 100 / clock_mhz
}

/// Choosing among the sources of a register that has several.
const CHOICE: u32 = 28;
/// A larger loop is too large to repeat its units for.
const MOST_PIPELINED_NODES: usize = 4000;

fn delay(graph: &Graph, node: &Node, period: u32) -> u32 {
    let compared = || graph[node.operands()[0]].width;
    match node.op {
        Op::Not => 0,
        Op::And | Op::Or | Op::Xor | Op::Select if node.width == 1 => 6,
        Op::And | Op::Or | Op::Xor => 10,
        Op::Select => 16 + node.width / 16,
        Op::Add | Op::Subtract => 24 + node.width / 3,
        Op::Less => 26 + compared() / 3,
        Op::Equal => 10 + 3 * compared().ilog2(),
        Op::ShiftLeft | Op::ShiftRight => {
            10 + 9 * graph[node.operands()[1]].width.min(node.width.ilog2() + 1)
        }
        // A multiplier has a register on each side.
        Op::Multiply => period.max(100),
        _ => 0,
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time {
    pub stage: u32,
    /// The delay within it.
    delay: u32,
}

#[derive(Default)]
pub(crate) struct Schedule {
    /// Only for a pipelined loop.
    pub interval: Option<u32>,
    pub last: u32,
    /// For each node, the stage that reads its operands.
    pub stages: Vec<u32>,
    /// For each node, when it has its result.
    pub ready: Vec<Time>,
    /// For each use of a unit, which of that kind.
    pub instances: FxHashMap<Value, u32>,
    /// For each variable that a pipelined loop changes, the stage that sets it for the next iteration, and its value.
    pub carried: FxHashMap<u32, (u32, Value)>,
}

struct Scheduler<'a> {
    graph: &'a Graph,
    operators: &'a mut Operators,
    /// For each node, the first stage that it may have.
    earliest: Vec<u32>,
}

/// The schedule of a graph that uses no unit.
pub(crate) fn of_logic(graph: &Graph, period: u32) -> Schedule {
    let operators = &mut Operators { period, made: Default::default() };
    Scheduler { graph, operators, earliest: vec![0; graph.nodes.len()] }.place(Some(1))
}

pub(crate) fn of_section(section: &Section, index: usize, operators: &mut Operators) -> Schedule {
    let graph = &section.graph;
    let mut scheduler = Scheduler { graph, operators, earliest: vec![0; graph.nodes.len()] };
    let mut plain = scheduler.place(None);
    let results = section.exits.iter().flat_map(|exit| exit.values());
    plain.last =
        results.map(|value| scheduler.settled(plain.ready[value.index()], CHOICE)).fold(plain.last, u32::max);

    let Some(carried) = section.carried(index).filter(|_| graph.nodes.len() <= MOST_PIPELINED_NODES) else {
        return plain;
    };
    let pairs = dependence::across_iterations(graph, &carried);
    let least =
        uses(graph).into_iter().map(|(unit, count)| count.div_ceil(unit.most_instances())).fold(1, u32::max);
    let intervals = std::iter::successors(Some(least), |interval| Some(interval + 1 + interval / 8));
    let mut intervals = intervals.take_while(|&interval| interval <= plain.last);
    intervals
        .find_map(|interval| scheduler.pipeline(section, index, &carried, &pairs, interval))
        .unwrap_or(plain)
}

fn uses(graph: &Graph) -> FxHashMap<Unit, u32> {
    let mut uses = FxHashMap::default();
    graph.nodes.iter().filter_map(Node::unit).for_each(|unit| *uses.entry(unit).or_default() += 1);
    uses
}

impl Scheduler<'_> {
    /// The first stage in which a value can still pass through logic with this delay.
    fn settled(&self, ready: Time, delay: u32) -> u32 {
        ready.stage + u32::from(ready.delay > 0 && ready.delay + delay > self.operators.period)
    }

    /// Places each node in order. `last` is then that of the last effect.
    fn place(&mut self, interval: Option<u32>) -> Schedule {
        let (graph, period) = (self.graph, self.operators.period);
        let mut schedule = Schedule { interval, ..Schedule::default() };
        let (mut seen, mut taken) = (FxHashMap::<Unit, u32>::default(), FxHashSet::default());
        // For each memory, or none for fences, the first stage that is after all its reads and all its writes.
        let mut after = FxHashMap::<Option<Memory>, [u32; 2]>::default();
        for (value, node) in graph.iter() {
            let operands = node.operands().iter().map(|operand| schedule.ready[operand.index()]);
            let start = operands.fold(Time { stage: self.earliest[value.index()], delay: 0 }, Time::max);
            let Some(unit) = node.unit() else {
                let delay = delay(graph, node, period);
                let stage = if delay == 0 { start.stage } else { self.settled(start, delay) };
                schedule.stages.push(stage);
                schedule
                    .ready
                    .push(Time { stage, delay: delay + if stage == start.stage { start.delay } else { 0 } });
                continue;
            };
            let mut stage = self.settled(start, CHOICE);
            let access = dependence::access(graph, value);
            for (&other, &[reads, writes]) in &after {
                // A commit is a write to the context after a fence, and no later store may pass it.
                let is_commit = other == Some(Memory::Area(Area::Context));
                stage = stage.max(match access {
                    Some((memory, true)) if memory == other => reads.max(writes),
                    Some((memory, false)) if memory == other => writes,
                    Some((memory, true)) if memory.is_none() || other.is_none() || is_commit => writes,
                    _ => 0,
                });
            }
            // Neighbours share a port, as they are likely to read the same lines.
            let count = seen.entry(unit).or_default();
            let instance = interval.map_or(0, |interval| *count / interval);
            *count += 1;
            while !taken.insert((unit, instance, interval.map_or(stage, |interval| stage % interval))) {
                stage += 1;
            }
            if let Some((memory, writes)) = access {
                let after = &mut after.entry(memory).or_default()[usize::from(writes)];
                *after = (stage + 1).max(*after);
            }
            if graph.has_effect(value) {
                schedule.last = schedule.last.max(stage);
            }
            schedule.instances.insert(value, instance);
            schedule.stages.push(stage);
            schedule.ready.push(Time { stage: stage + self.operators.latency(unit), delay: 0 });
        }
        schedule
    }

    /// Holds back what the next iteration would do too early, until nothing is. A cycle of dependences that is longer than
    /// the interval never gets there.
    fn pipeline(
        &mut self,
        section: &Section,
        index: usize,
        carried: &[(u32, Value)],
        pairs: &[(Value, Value)],
        interval: u32,
    ) -> Option<Schedule> {
        let graph = self.graph;
        let registers: FxHashMap<_, _> = graph
            .iter()
            .filter_map(|(value, node)| {
                if let Op::Signal(Signal::Register(variable)) = node.op {
                    Some((variable, value))
                } else {
                    None
                }
            })
            .collect();
        let is_write = |value: &Value| dependence::access(graph, *value).is_some_and(|(_, writes)| writes);
        let writes: Vec<_> = graph.iter().map(|(value, _)| value).filter(is_write).collect();
        let leaving = section.exits.iter().filter(|exit| exit.target != Some(index));
        self.earliest.fill(0);
        for _ in 0..8 + carried.len().min(24) {
            let mut schedule = self.place(Some(interval));
            let mut bounds = Vec::new();
            for &(variable, next) in carried {
                let read = registers.get(&variable);
                let first = read.map_or(0, |read| schedule.stages[read.index()]);
                let stage = self.settled(schedule.ready[next.index()], CHOICE).max(first);
                schedule.carried.insert(variable, (stage, next));
                schedule.last = schedule.last.max(stage);
                bounds.extend(read.map(|&read| (read, stage)));
            }
            // An exit's condition reaches every register of the loop, so it comes straight from one.
            for exit in leaving.clone() {
                let values = exit
                    .variables
                    .iter()
                    .map(|(_, value)| self.settled(schedule.ready[value.index()], CHOICE));
                schedule.last = values
                    .fold(schedule.last.max(schedule.ready[exit.condition.index()].stage + 1), u32::max);
            }
            schedule.last = schedule.last.max(interval - 1);
            bounds.extend(pairs.iter().map(|&(first, second)| (first, schedule.stages[second.index()])));
            bounds.extend(writes.iter().map(|&write| (write, schedule.last)));

            bounds.retain(|&(value, stage)| schedule.stages[value.index()] + interval <= stage);
            if bounds.is_empty() {
                return (schedule.last / interval < MOST_ITERATIONS).then_some(schedule);
            }
            for (value, stage) in bounds {
                self.earliest[value.index()] = self.earliest[value.index()].max(stage + 1 - interval);
            }
        }
        None
    }
}
