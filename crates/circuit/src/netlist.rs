//! The finished circuit: scheduled sections with the registers between their stages.

use crate::Unit;
use crate::flow::Flow;
use crate::graph::{Graph, Node, Op, Signal, Value};
use crate::logic::{Bits, Builder};
use crate::operators::{Operator, Operators};
use crate::schedule::{self, Schedule};
use crate::section::{Design, Section};
use kernel_compiler::ir::Array;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A kernel as hardware.
#[derive(Clone, Debug)]
pub struct Circuit {
    /// Its own registers and logic.
    pub core: Module,
    /// The units that it drives, in the order that [`Signal::Result`] counts.
    pub instances: Vec<Instance>,
    /// What each of those that is an operator holds.
    pub operators: BTreeMap<Unit, Operator>,
    /// What [`Unit::Read`] and [`Unit::Write`] name.
    pub arrays: Vec<Array>,
    /// The buffers that it accesses.
    pub buffers: Vec<Buffer>,
    /// High for one step of the circuit once the status is on its way to the context RAM.
    pub finished: Value,
    /// The 64 bits of the first result.
    pub returned: Value,
    /// Its innermost loops, in source order.
    pub loops: Vec<Loop>,
}

/// Registers, and the logic between them. None changes in a cycle in which a unit stalls the circuit.
#[derive(Clone, Debug)]
pub struct Module {
    /// The logic.
    pub graph: Graph,
    /// What [`Signal::Register`] counts. Nothing need read one.
    pub registers: Vec<Register>,
}

/// Flip-flops.
#[derive(Clone, Debug)]
pub struct Register {
    /// For people. It may be empty, or repeat.
    pub name: String,
    /// How many.
    pub width: u32,
    /// Whether a reset clears it. No other is read before it is written.
    pub is_control: bool,
    /// A bit that says when it takes a value, and that value. No two of those bits are set at once.
    pub writes: Vec<(Value, Value)>,
}

/// One unit.
#[derive(Clone, Debug)]
pub struct Instance {
    /// Its kind.
    pub unit: Unit,
    /// The registers that hold its operands, after the one that says whether it works.
    pub operands: Vec<Value>,
    /// The bits of its result.
    pub width: u32,
}

/// A buffer that a circuit accesses.
#[derive(Clone, Copy, Debug)]
pub struct Buffer {
    /// The index of its parameter.
    pub parameter: u32,
    /// Its size in bytes, in 32 bits, from before its first access on.
    pub bytes: Value,
}

/// How fast a loop runs while no unit stalls it.
#[derive(Clone, Debug)]
pub struct Loop {
    /// Its counter's, if it has one.
    pub name: String,
    /// The cycles from the start of one iteration to the start of the next.
    pub interval: u32,
    /// The cycles that one takes.
    pub stages: u32,
}

struct Netlist<'a> {
    builder: &'a Builder,
    registers: Vec<Register>,
    instances: Vec<Instance>,
    /// The index of each kind's first instance, second, and so on, and the register of its first operand.
    placed: FxHashMap<(Unit, u32), (u32, u32)>,
    /// For each register of control, the bits of which any sets it in the next cycle. Otherwise it clears.
    causes: BTreeMap<u32, Vec<Bits<'a>>>,
}

/// One section while its registers are added.
struct Stages<'a, 'b> {
    netlist: &'b mut Netlist<'a>,
    graph: &'b Graph,
    schedule: &'b Schedule,
    /// For each stage, whether it holds a token.
    tokens: Vec<Bits<'a>>,
    /// Where iterations start in every cycle, whether the loop runs. Values that wait then share one enable, which
    /// lets synthesis make shift registers of them.
    running: Option<Bits<'a>>,
    /// For each node that is no wiring: its result, and then the registers that it has passed through.
    delayed: Vec<Vec<Bits<'a>>>,
}

pub(crate) fn build(design: Design, flow: Flow, period: u32) -> Circuit {
    let builder = &Builder::default();
    let mut netlist = Netlist::new(builder);
    design.variables.iter().for_each(|(name, width)| _ = netlist.register(name.clone(), *width));
    let entries: Vec<_> =
        (0..design.sections.len()).map(|index| netlist.control(format!("section{index}_0"))).collect();
    let finished = netlist.control("finished".into());
    netlist.cause(entries[0], builder.signal(1, Signal::Start));

    let (mut operators, mut loops) = (Operators { period, made: BTreeMap::new() }, Vec::new());
    for (index, section) in design.sections.iter().enumerate() {
        let schedule = schedule::of_section(section, index, &mut operators);
        let stages = schedule.last + 1;
        let interval = schedule.interval.unwrap_or(stages);
        loops.extend(section.carried(index).map(|_| Loop { name: section.name.clone(), interval, stages }));
        let entry = |target: Option<usize>| target.map_or(finished, |target| entries[target]);
        netlist.section(section, index, &schedule, entry);
    }
    let variable = |index: u32| builder.signal(design.variables[index as usize].1, Signal::Register(index));
    let buffers = flow
        .sizes
        .iter()
        .map(|(&parameter, size)| Buffer { parameter, bytes: variable(size.0).resize(32).value });
    Circuit {
        buffers: buffers.collect(),
        returned: variable(flow.returned.0).resize(64).value,
        finished: finished.value,
        instances: std::mem::take(&mut netlist.instances),
        core: netlist.finish(),
        operators: operators.made,
        arrays: flow.function.arrays,
        loops,
    }
}

/// The pipeline that computes `result`.
pub(crate) fn operator(graph: Graph, result: Value, operands: Vec<u32>, period: u32) -> Operator {
    let compact = Builder::default();
    let result = graph.copy(&compact, [result], |_| None)[result.index()];
    let graph = compact.finish();
    let schedule = schedule::of_logic(&graph, period);
    let last = schedule.ready[result.index()].stage;

    let builder = &Builder::default();
    let mut netlist = Netlist::new(builder);
    let mut tokens = vec![builder.signal(1, Signal::Start)];
    for stage in 1..=last {
        tokens.push(netlist.control(format!("stage_{stage}")));
        netlist.cause(tokens[stage as usize], tokens[stage as usize - 1]);
    }
    let mut stages = Stages {
        netlist: &mut netlist,
        graph: &graph,
        schedule: &schedule,
        tokens,
        running: None,
        delayed: Vec::new(),
    };
    stages.add_nodes();
    let result = stages.at(result, last + 1).value;
    Operator { operands, module: netlist.finish(), result, latency: last + 2 }
}

fn register_index(register: Bits<'_>) -> u32 {
    let Op::Signal(Signal::Register(index)) = register.op() else { unreachable!("it is a register") };
    index
}

impl<'a> Netlist<'a> {
    fn new(builder: &'a Builder) -> Self {
        Self {
            builder,
            registers: Vec::new(),
            instances: Vec::new(),
            placed: FxHashMap::default(),
            causes: BTreeMap::new(),
        }
    }

    fn register(&mut self, name: String, width: u32) -> Bits<'a> {
        self.registers.push(Register { name, width, is_control: false, writes: Vec::new() });
        self.builder.signal(width, Signal::Register(self.registers.len() as u32 - 1))
    }

    fn control(&mut self, name: String) -> Bits<'a> {
        let register = self.register(name, 1);
        self.causes.insert(register_index(register), Vec::new());
        register
    }

    fn cause(&mut self, register: Bits<'a>, cause: Bits<'a>) {
        self.causes.entry(register_index(register)).or_default().push(cause);
    }

    fn write(&mut self, register: u32, when: Bits<'a>, value: Bits<'a>) {
        let writes = &mut self.registers[register as usize].writes;
        match writes.iter_mut().find(|(_, other)| *other == value.value) {
            Some((other, _)) => *other = (self.builder.bits(*other) | when).value,
            None => writes.push((when.value, value.value)),
        }
    }

    fn finish(mut self) -> Module {
        for (index, causes) in std::mem::take(&mut self.causes) {
            self.registers[index as usize].is_control = true;
            self.write(index, self.builder.bit(true), self.builder.any(causes));
        }
        Module { graph: self.builder.finish(), registers: self.registers }
    }

    /// Has an instance take these operands, and gives its result.
    fn drive(
        &mut self,
        instance: (Unit, u32),
        width: u32,
        token: Bits<'a>,
        operands: &[Bits<'a>],
    ) -> Bits<'a> {
        if !self.placed.contains_key(&instance) {
            let index = self.instances.len() as u32;
            self.placed.insert(instance, (index, self.registers.len() as u32));
            let mut registers = vec![self.control(format!("unit{index}_works")).value];
            registers.extend(
                operands[1..]
                    .iter()
                    .map(|operand| self.register(format!("unit{index}_operand"), operand.width()).value),
            );
            self.instances.push(Instance { unit: instance.0, operands: registers, width });
        }
        let (index, first) = self.placed[&instance];
        self.cause(self.builder.signal(1, Signal::Register(first)), token & operands[0]);
        (first..).zip(operands).skip(1).for_each(|(register, &operand)| self.write(register, token, operand));
        self.builder.signal(width, Signal::Result(index))
    }

    /// `entry` gives the token of the first stage of an exit's target.
    fn section(
        &mut self,
        section: &Section,
        index: usize,
        schedule: &Schedule,
        entry: impl Fn(Option<usize>) -> Bits<'a>,
    ) {
        let mut tokens = vec![entry(Some(index))];
        tokens.extend((1..=schedule.last).map(|stage| self.control(format!("section{index}_{stage}"))));
        let running = (schedule.interval == Some(1)).then_some(tokens[0]);
        let builder = self.builder;
        let mut stages =
            Stages { netlist: self, graph: &section.graph, schedule, tokens, running, delayed: Vec::new() };
        stages.add_nodes();

        let (last, is_pipelined) = (schedule.last, schedule.interval.is_some());
        let mut taken_exits = Vec::new();
        for exit in section.exits.iter().filter(|exit| !is_pipelined || exit.target != Some(index)) {
            let taken = stages.tokens[last as usize] & stages.at(exit.condition, last);
            stages.netlist.cause(entry(exit.target), taken);
            // The iterations behind this one have changed what goes round the loop.
            let overwritten = exit
                .variables
                .iter()
                .copied()
                .filter(|(variable, _)| schedule.carried.contains_key(variable));
            for (variable, value) in section.changes(exit).chain(overwritten) {
                let value = stages.at(value, last);
                stages.netlist.write(variable, taken, value);
            }
            taken_exits.push(taken);
        }
        let goes_on = if is_pipelined { !builder.any(taken_exits) } else { builder.bit(true) };
        let mut carried: Vec<_> = schedule.carried.iter().collect();
        carried.sort_unstable();
        for (&variable, &(stage, next)) in carried {
            let next = stages.at(next, stage);
            stages.netlist.write(variable, stages.tokens[stage as usize] & goes_on, next);
        }
        let tokens = stages.tokens;
        tokens.windows(2).for_each(|pair| self.cause(pair[1], pair[0] & goes_on));
        if let Some(interval) = schedule.interval {
            self.cause(tokens[0], tokens[interval as usize - 1] & goes_on);
        }
    }
}

impl<'a> Stages<'a, '_> {
    fn add_nodes(&mut self) {
        for (value, node) in self.graph.iter() {
            let stage = self.schedule.stages[value.index()];
            let result = (!node.is_wiring()).then(|| match node.unit() {
                Some(unit) => {
                    let operands: Vec<_> =
                        node.operands().iter().map(|&operand| self.at(operand, stage)).collect();
                    let instance = (unit, self.schedule.instances[&value]);
                    self.netlist.drive(instance, node.width, self.tokens[stage as usize], &operands)
                }
                None => self.compute(node, stage),
            });
            self.delayed.push(result.into_iter().collect());
        }
    }

    fn compute(&mut self, node: &Node, stage: u32) -> Bits<'a> {
        let operands: Vec<_> = node.operands().iter().map(|&operand| self.at(operand, stage).value).collect();
        self.netlist.builder.add(Node::new(node.width, node.op, operands))
    }

    /// What holds a value while its token is in this stage.
    fn at(&mut self, value: Value, stage: u32) -> Bits<'a> {
        let node = &self.graph[value];
        // The last stage in which the result itself can be read.
        let source = match node.op {
            _ if node.is_wiring() => return self.compute(node, stage),
            Op::Signal(Signal::Register(variable)) => {
                self.schedule.carried.get(&variable).map_or(stage, |own| own.0)
            }
            Op::Signal(Signal::Argument(_)) => stage,
            _ => self.schedule.ready[value.index()].stage,
        };
        // A register keeps a value until the next iteration's comes.
        let interval = self.schedule.interval.unwrap_or(u32::MAX);
        let wanted = stage.saturating_sub(source).div_ceil(interval) as usize;
        for passed in self.delayed[value.index()].len() - 1..wanted {
            let register = self.netlist.register(String::new(), node.width);
            let when = self.running.unwrap_or(self.tokens[(source + passed as u32 * interval) as usize]);
            self.netlist.write(register_index(register), when, self.delayed[value.index()][passed]);
            self.delayed[value.index()].push(register);
        }
        self.delayed[value.index()][wanted]
    }
}
