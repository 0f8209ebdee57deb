//! A kernel's stop points, and the slots of its context.

use super::liveness::{State, for_each_live, no_facts};
use super::renumber::renumbered;
use super::{checkpoints, fixed, former, identity, iterations, nests, safety, unordered};
use crate::ir::{ArrayId, Block, Expr, Function, Kernel, Label, Level, PointerWidth, Statement, VariableId};
use kernel_abi::context::{
    AxisLayout, LoopLayout, Point, ReductionLayout, Slot, stored_element, stored_scalar,
};
use kernel_abi::{ContextLayout, KernelInfo};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// What every form of a kernel shares.
pub(super) struct Analysis {
    /// The normalised kernel, in which each checkpoint is a `Commit` of its position.
    pub function: Function,
    pub info: KernelInfo,
    pub width: PointerWidth,
    /// What each slot holds.
    pub contents: Vec<Content>,
    /// The variables that are live at some point but have no slot, with their values.
    pub fixed: BTreeMap<VariableId, Expr>,
    /// Each outermost parallel loop's label and the positions from its head to the end of its body.
    pub heads: Vec<(Label, Range<u32>)>,
    /// The runtime's number for each position, where [`super::hidden`] has made them differ.
    pub positions: Vec<u32>,
}

/// What a slot holds.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Content {
    Variable(VariableId),
    Array(ArrayId),
    /// A result, or a count that is not a saved variable. It is stored for the host, and never loaded.
    Output(Expr),
}

impl Analysis {
    pub fn of(kernel: &Kernel) -> Self {
        let source = renumbered(kernel.function.clone(), []);
        let mut function = source.clone();
        unordered::mark(&mut function, kernel.fast_math);
        nests::normalise(&mut function);
        checkpoints::normalise(&mut function.body);
        let mut function = renumbered(function, []);
        let (mut next_position, mut heads) = (1, Vec::new());
        mark_points(&mut function.body, &mut next_position, &mut heads);

        let mut live = live_at_points(&function, &heads, next_position as usize - 1);
        let mut fixed = fixed::definitions(&function);
        let all_live: BTreeSet<_> = live.iter().flat_map(|state| state.variables.clone()).collect();
        fixed.retain(|variable, _| all_live.contains(variable));
        live.iter_mut().for_each(|state| state.variables.retain(|variable| !fixed.contains_key(variable)));

        let (context, contents) = lay_out(&function, &heads, &live);
        let mut info = KernelInfo {
            name: kernel.name.clone(),
            identity: kernel.identity.unwrap_or_else(|| identity::identity(kernel, &source, &context)),
            fingerprint: identity::fingerprint(kernel, &source, &context),
            parameters: kernel.parameters.clone(),
            scratch: kernel.sorts.scratch.clone(),
            former: former::of(kernel, &context),
            context,
            invariants: Default::default(),
            faults: kernel.faults.clone(),
            prints: kernel.prints.clone(),
        };
        iterations::name(&mut function, &mut info.faults);
        let mut analysis =
            Self { function, info, width: kernel.width, contents, fixed, heads, positions: Vec::new() };
        safety::secure(kernel, &mut analysis);
        analysis
    }

    /// The position at the head of the parallel loop with this label, if it is an outermost one.
    pub fn head_position(&self, label: Label) -> Option<u32> {
        self.heads.iter().find(|head| head.0 == label).map(|head| head.1.start)
    }

    /// The slots that mean something at a position other than the start.
    pub fn live_slots(&self, position: u32) -> impl Iterator<Item = (&Slot, &Content)> {
        let slots = &self.info.context.slots;
        self.live(position).iter().map(|&index| (&slots[index as usize], &self.contents[index as usize]))
    }

    /// Their indices.
    pub fn live(&self, position: u32) -> &[u32] {
        let layout = &self.info.context;
        layout.points.get(position as usize - 1).map_or(&layout.results, |point| &point.live)
    }
}

pub(super) fn mark_points(block: &mut Block, next: &mut u32, heads: &mut Vec<(Label, Range<u32>)>) {
    for statement in block {
        let position = *next;
        match statement {
            Statement::Checkpoint => {
                *statement = Statement::Commit(position);
                *next += 1;
            }
            Statement::Parallel(parallel) if parallel.level == Level::Device => {
                *next += 1;
                mark_points(&mut parallel.body, next, heads);
                heads.push((parallel.label, position..*next));
            }
            _ => statement.blocks_mut().for_each(|inner| mark_points(inner, next, heads)),
        }
    }
}

pub(super) fn live_at_points(
    function: &Function,
    heads: &[(Label, Range<u32>)],
    points: usize,
) -> Vec<State> {
    let mut live = vec![no_facts(function); points];
    if points > 0 {
        for_each_live(function, |statement, facts| match statement {
            Statement::Commit(position) => live[*position as usize - 1].clone_from(facts),
            Statement::Parallel(parallel) => {
                if let Some((_, positions)) = heads.iter().find(|head| head.0 == parallel.label) {
                    let live = &mut live[positions.start as usize - 1];
                    live.clone_from(facts);
                    parallel.axes.iter().for_each(|axis| live.insert(axis.counter.0));
                }
            }
            _ => {}
        });
    }
    // An iteration that never ends still belongs to its loop, whose counters and reductions the host may look at.
    for (parallel, (_, positions)) in nests::outermost_parallel_loops(&function.body).into_iter().zip(heads) {
        let axes = parallel.axes.iter().flat_map(|axis| [Some(axis.counter), axis.count.as_variable()]);
        for variable in axes.flatten().chain(parallel.reductions.iter().map(|reduction| reduction.0)) {
            positions.clone().for_each(|position| live[position as usize - 1].insert(variable.0));
        }
    }
    live.iter().map(|facts| State::from_facts(function, facts)).collect()
}

/// Slots are in this order: results, variables, counts, arrays.
fn lay_out(
    function: &Function,
    heads: &[(Label, Range<u32>)],
    live: &[State],
) -> (ContextLayout, Vec<Content>) {
    let mut slots = Slots { function, slots: Vec::new(), contents: Vec::new(), end: 4 };
    let results =
        function.results.iter().map(|&result| slots.add("result", Content::Output(function.read(result))));
    let results = results.collect();
    let variables: BTreeSet<_> = live.iter().flat_map(|state| &state.variables).collect();
    let variables: BTreeMap<_, _> =
        variables.into_iter().map(|&id| (id, slots.add(&function[id].name, Content::Variable(id)))).collect();
    let point = |state: &State| Point {
        live: state.variables.iter().map(|id| variables[id]).collect(),
        parallel_loop: None,
    };
    let mut points: Vec<_> = live.iter().map(point).collect();

    let mut loops = Vec::new();
    for (parallel, (_, positions)) in nests::outermost_parallel_loops(&function.body).into_iter().zip(heads) {
        let points = &mut points[positions.start as usize - 1..positions.end as usize - 1];
        points[0].parallel_loop = Some(loops.len() as u32);
        let mut axes = Vec::new();
        for axis in &parallel.axes {
            let saved = axis.count.as_variable().and_then(|count| variables.get(&count).copied());
            let count = saved.unwrap_or_else(|| {
                let count = slots.add("count", Content::Output(axis.count.clone()));
                points.iter_mut().for_each(|point| point.live.push(count));
                count
            });
            axes.push(AxisLayout {
                counter: slots.offset(variables[&axis.counter]),
                count: slots.offset(count),
            });
        }
        let reduction =
            |&(id, op)| ReductionLayout { offset: slots.offset(variables[&id]), ty: function[id].ty, op };
        let line = function[parallel.axes[0].counter].line;
        loops.push(LoopLayout {
            line,
            axes,
            reductions: parallel.reductions.iter().map(reduction).collect(),
        });
    }

    let arrays: BTreeSet<_> = live.iter().flat_map(|state| &state.arrays).collect();
    let arrays: BTreeMap<_, _> =
        arrays.into_iter().map(|&id| (id, slots.add(&function[id].name, Content::Array(id)))).collect();
    for (point, state) in points.iter_mut().zip(live) {
        point.live.extend(state.arrays.iter().map(|id| arrays[id]));
    }
    (
        ContextLayout {
            bytes: slots.end.next_multiple_of(8),
            slots: slots.slots,
            results,
            points,
            loops,
            hidden: Default::default(),
        },
        slots.contents,
    )
}

pub(super) struct Slots<'a> {
    pub function: &'a Function,
    pub slots: Vec<Slot>,
    pub contents: Vec<Content>,
    pub end: u32,
}

impl Slots<'_> {
    /// Adds a slot that shares no 32-bit word with another, and gives its index.
    pub fn add(&mut self, name: &str, content: Content) -> u32 {
        let (ty, length) = match &content {
            Content::Variable(id) => (self.function[*id].ty, None),
            Content::Output(value) => (value.ty, None),
            Content::Array(id) => (self.function[*id].element, Some(self.function[*id].length())),
        };
        let offset = self.end.next_multiple_of(stored_scalar(ty).bytes());
        self.end =
            offset + length.map_or(stored_scalar(ty).bytes(), |length| length * stored_element(ty).bytes());
        let name = if name.is_empty() { "temporary" } else { name };
        self.slots.push(Slot { name: name.into(), offset, ty, length });
        self.contents.push(content);
        self.slots.len() as u32 - 1
    }

    pub fn offset(&self, index: u32) -> u32 {
        self.slots[index as usize].offset
    }
}
