//! Which variables and local arrays may be used again.

use super::effects::{for_each_loaded, for_each_read};
use super::flow::{Facts, Moment, backward};
use super::nests::outermost_parallel_loops;
use crate::ir::{ArrayId, Axis, Function, Memory, Statement, Storage, VariableId, for_each_statement};

/// Variables and local arrays, each in rising order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct State {
    /// The scalars.
    pub variables: Vec<VariableId>,
    /// The arrays.
    pub arrays: Vec<ArrayId>,
}

impl State {
    /// Variables are numbered first among the facts, and arrays follow.
    pub(super) fn from_facts(function: &Function, facts: &Facts) -> Self {
        let first_array = function.variables.len() as u32;
        Self {
            variables: facts.iter().filter(|&fact| fact < first_array).map(VariableId).collect(),
            arrays: facts.iter().filter_map(|fact| fact.checked_sub(first_array)).map(ArrayId).collect(),
        }
    }
}

pub(super) fn no_facts(function: &Function) -> Facts {
    Facts::new(function.variables.len() + function.arrays.len())
}

/// Shows `visit` what is live at each checkpoint, mark and parallel loop's head. It sees each several times, with
/// more each time. An array is live from its `Fill` to its last load or store.
pub(super) fn for_each_live(function: &Function, mut visit: impl FnMut(&Statement, &Facts)) {
    let array_fact = |memory| match memory {
        Memory::Array(array) if function[array].storage == Storage::Local => {
            Some(function.variables.len() as u32 + array.0)
        }
        _ => None,
    };
    let mut at_exit = no_facts(function);
    function.results.iter().for_each(|result| at_exit.insert(result.0));
    // A resumed run enters each loop around its point through that loop's test, even if it never goes round again.
    let mut tested = Vec::<Vec<VariableId>>::new();
    let keep = |loops: &[Vec<VariableId>], live: &mut Facts| {
        loops.iter().flatten().for_each(|variable| live.insert(variable.0))
    };
    backward(&function.body, &at_exit, |statement, moment, live| match (moment, statement) {
        (Moment::End, Statement::For { counter, end, .. }) => {
            tested.push([*counter].into_iter().chain(end.as_variable()).collect());
        }
        (Moment::End, Statement::Parallel(parallel)) => {
            let of_axis = |axis: &Axis| [axis.counter].into_iter().chain(axis.count.as_variable());
            tested.push(parallel.axes.iter().flat_map(of_axis).collect());
        }
        (Moment::Start, Statement::Checkpoint | Statement::Commit(_)) => {
            keep(&tested, live);
            visit(statement, live);
        }
        (Moment::Start, _) => {
            if matches!(statement, Statement::For { .. } | Statement::Parallel(_)) {
                tested.pop();
            }
            statement.for_each_assigned(|variable| live.remove(variable.0));
            for_each_read(statement, |variable| live.insert(variable.0));
            match (statement, statement.written_memory().and_then(array_fact)) {
                (Statement::Fill(..), Some(array)) => live.remove(array),
                (_, Some(array)) => live.insert(array),
                (_, None) => {}
            }
            for_each_loaded(statement, |memory| {
                array_fact(memory).into_iter().for_each(|array| live.insert(array))
            });
        }
        (Moment::Head, Statement::For { counter, end, .. }) => {
            [*counter].into_iter().chain(end.as_variable()).for_each(|variable| live.insert(variable.0));
        }
        (Moment::Head, Statement::Parallel(parallel)) => {
            for_each_read(statement, |count| live.insert(count.0));
            parallel.reductions.iter().for_each(|(variable, _)| live.insert(variable.0));
            keep(&tested, live);
            parallel.axes.iter().for_each(|axis| live.remove(axis.counter.0));
            visit(statement, live);
            parallel.axes.iter().for_each(|axis| live.insert(axis.counter.0));
        }
        _ => {}
    });
}

/// What is live at some checkpoint or between the iterations of some outermost parallel loop, in source IR. A
/// parallel loop's own counter counts only at checkpoints in its body.
pub(crate) fn live_state(function: &Function) -> State {
    let heads = outermost_parallel_loops(&function.body);
    let mut all = no_facts(function);
    for_each_live(function, |statement, live| match statement {
        Statement::Parallel(parallel) if !heads.iter().any(|head| std::ptr::eq(*head, parallel)) => {}
        _ => all.add_all(live),
    });
    State::from_facts(function, &all)
}

/// The part of [`live_state`] that changes: counters, variables set in more than one place, and arrays that are
/// stored to.
pub(crate) fn changing_state(function: &Function) -> State {
    let mut changes = vec![0; function.variables.len()];
    let mut stored = vec![false; function.arrays.len()];
    for_each_statement(&function.body, &mut |statement| {
        let weight = if matches!(statement, Statement::Assign(..)) { 1 } else { 2 };
        statement.for_each_assigned(|variable| changes[variable.0 as usize] += weight);
        if let Some(Memory::Array(array)) = statement.written_memory() {
            stored[array.0 as usize] |= !matches!(statement, Statement::Fill(..));
        }
    });
    let mut state = live_state(function);
    state.variables.retain(|variable| changes[variable.0 as usize] > 1);
    state.arrays.retain(|array| stored[array.0 as usize]);
    state
}

/// What may be used before it is set.
pub(crate) fn live_at_start(function: &Function) -> State {
    let mut marked = function.clone();
    marked.body.insert(0, Statement::Commit(kernel_abi::context::START));
    let mut at_start = no_facts(function);
    for_each_live(&marked, |statement, live| {
        if *statement == marked.body[0] {
            at_start.clone_from(live);
        }
    });
    State::from_facts(function, &at_start)
}
