//! Splits an inner loop's body into what any step can do by itself, and what must wait for the step before.

use super::super::nest::{Inner, Nest};
use crate::ir::{Block, Memory, Place, ReduceOp, Statement, VariableId, written_memories};
use crate::optimize::accesses::Direction;
use crate::optimize::totals::fold_operator;
use crate::optimize::variables::{accessed, assigned, only_place, read};
use std::slice::from_ref;

/// A body whose free part may run for all steps at once, before its serial part runs for each in turn.
pub(super) struct Split {
    pub free: Block,
    pub serial: Block,
    /// What the free part reads of the variables that were set before the loop.
    pub inputs: Vec<VariableId>,
    /// What the serial part takes from the free one.
    pub handed: Vec<VariableId>,
    /// The stores that take a variable of the serial part, and can then be made for all steps at once.
    pub late: Vec<(Place, VariableId)>,
    /// The variables into which the free part folds, in any order.
    pub totals: Vec<(VariableId, ReduceOp)>,
}

impl Split {
    pub fn of(nest: &Nest, inner: &Inner) -> Self {
        let body = &inner.body;
        let mut carried = Vec::from_iter(&assigned(body) - &nest.within_step);
        carried.sort_unstable();
        let operator =
            |total| fold_operator(nest.function(), body, total, |own| nest.within_step.contains(&own));
        Self::with(
            nest,
            inner,
            carried.into_iter().filter_map(|total| Some((total, operator(total)?))).collect(),
        )
    }

    /// Of `totals`, it leaves out those that turn out to need something of an earlier step.
    fn with(nest: &Nest, inner: &Inner, mut totals: Vec<(VariableId, ReduceOp)>) -> Self {
        let body = &inner.body;
        let own = assigned(body);
        let mut variables = &own - &nest.within_step;
        totals.iter().for_each(|(total, _)| _ = variables.remove(total));
        let mut memories = nest.accesses.written.clone();
        memories.retain(|&memory| !has_place_for_each_step(nest, inner, memory));
        let mut is_serial = vec![false; body.len()];
        let last_stores: Vec<_> = (0..body.len()).map(|at| last_store(nest, inner, at)).collect();
        while let Some(next) = (0..body.len()).find(|&at| {
            let statement = from_ref(&body[at]);
            !is_serial[at]
                && last_stores[at].is_none()
                && (read(statement)
                    .into_iter()
                    .chain(assigned(statement))
                    .any(|named| variables.contains(&named))
                    || !accessed(statement).is_disjoint(&memories))
        }) {
            is_serial[next] = true;
            let statement = from_ref(&body[next]);
            variables.extend(assigned(statement));
            // Only a variable's last value is handed over.
            let is_set_later = assigned(&body[next..]);
            variables.extend(read(statement).into_iter().filter(|variable| is_set_later.contains(variable)));
            memories.extend(&accessed(statement) & &nest.accesses.written);
        }
        if totals.iter().any(|(total, _)| variables.contains(total)) {
            totals.retain(|(total, _)| !variables.contains(total));
            return Self::with(nest, inner, totals);
        }
        let (mut free, mut serial, mut late) = (Block::new(), Block::new(), Vec::new());
        for ((statement, is_serial), store) in body.iter().cloned().zip(is_serial).zip(last_stores) {
            match store {
                Some((place, _)) if memories.contains(&place.memory) => serial.push(statement),
                Some(store @ (_, value)) if variables.contains(&value) => late.push(store),
                _ => if is_serial { &mut serial } else { &mut free }.push(statement),
            }
        }
        let mut inputs = read(&free);
        inputs.retain(|variable| !own.contains(variable) && nest.accesses.get(*variable).is_none());
        let mut handed = read(&serial);
        handed.retain(|variable| match nest.accesses.get(*variable) {
            Some(derived) => derived.loads && derived.strides.moves(Direction::Step),
            None => own.contains(variable) && !variables.contains(variable),
        });
        for list in [&mut inputs, &mut handed] {
            list.sort_unstable();
            list.dedup();
        }
        Self { free, serial, inputs, handed, late, totals }
    }
}

/// A statement's place and variable, if it is a store to its step's own element that nothing after it depends on.
fn last_store(nest: &Nest, inner: &Inner, at: usize) -> Option<(Place, VariableId)> {
    let body = &inner.body;
    let Statement::Store(place, value) = &body[at] else { return None };
    let (value, later) = (value.as_variable()?, &body[at + 1..]);
    let is_last = !accessed(later).contains(&place.memory) && !assigned(later).contains(&value);
    (is_last && has_place_for_each_step(nest, inner, place.memory)).then(|| (place.clone(), value))
}

/// Whether no two steps access one element of a memory.
fn has_place_for_each_step(nest: &Nest, Inner { body, apart, .. }: &Inner, memory: Memory) -> bool {
    let index = only_place(body, memory).and_then(|(place, _)| nest.accesses.strides(&place.indices[0]));
    index.is_some_and(|index| index.is_dense(Direction::Step) || apart.contains(&memory))
        || !written_memories(body).contains(&memory)
}
