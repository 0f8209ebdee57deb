//! Makes a last axis of an iteration's own loops over the elements that it stores, where their steps are independent.
//!
//! So `for i { for j { for p { .. } } }` and `for i { for p { for j { .. } } }` with only `i` parallel become contractions.
//! Each element still sees its operations in the source's order.

use super::super::protocol::WORD;
use super::axes::sources;
use crate::ir::{
    Axis, Block, Expr, ParallelLoop, Statement, VariableId, any_statement, for_each_statement, rewrite_exprs,
};
use crate::optimize::simplify;
use crate::optimize::variables::{assigned, find_carried, read};
use rustc_hash::FxHashSet;
use std::slice::from_ref;

/// The loops that have been replaced by their bodies.
#[derive(Default)]
struct Dissolved {
    counters: Vec<VariableId>,
    ends: Vec<Expr>,
    assigned: FxHashSet<VariableId>,
    /// What one of their steps takes from outside itself, and what the code around them reads.
    carried: FxHashSet<VariableId>,
}

/// The loop with one more axis. It means the same only where its iterations do not meet.
pub(super) fn widen(body: &ParallelLoop) -> Option<ParallelLoop> {
    let (mut dissolved, source) = (Dissolved::default(), sources(&body.function));
    let mut block = dissolved.block(&body.function.body)?;
    let count = source(dissolved.ends.first()?);
    let is_independent = dissolved.assigned.is_disjoint(&dissolved.carried);
    (is_independent && dissolved.ends.iter().all(|end| source(end) == count)).then_some(())?;

    let mut body = body.clone();
    let counter = body.function.add_variable("", WORD);
    rewrite_exprs(&mut block, &mut |expr| {
        if expr.as_variable().is_some_and(|variable| dissolved.counters.contains(&variable)) {
            *expr = body.function.read(counter);
        }
    });
    body.function.body = block;
    body.axes.push(Axis { counter, count });
    simplify(&mut body.function);
    Some(body)
}

impl Dissolved {
    /// `None` if there is an effect outside the loops that go, since each step would repeat it.
    fn block(&mut self, block: &[Statement]) -> Option<Block> {
        let mut rest = Block::new();
        for statement in block {
            match statement {
                Statement::For { counter, start, end, body, .. } if places_stores(body, *counter) => {
                    (*start == Expr::word(0)).then_some(())?;
                    self.counters.push(*counter);
                    self.ends.push(end.clone());
                    self.assigned.extend(assigned(body));
                    find_carried(body, &mut FxHashSet::default(), &mut self.carried);
                    rest.extend_from_slice(body);
                }
                Statement::For { label, counter, start, end, body } => {
                    let (start, end, body) = (start.clone(), end.clone(), self.block(body)?);
                    self.carried.extend(start.as_variable().into_iter().chain(end.as_variable()));
                    rest.push(Statement::For { label: *label, counter: *counter, start, end, body });
                }
                Statement::Assign(..) => {
                    self.carried.extend(read(from_ref(statement)));
                    rest.push(statement.clone());
                }
                _ => return None,
            }
        }
        Some(rest)
    }
}

/// Whether the index of a store in a flat block is made from `counter`.
fn places_stores(block: &[Statement], counter: VariableId) -> bool {
    let mut made = FxHashSet::from_iter([counter]);
    for_each_statement(block, &mut |statement| {
        if let Statement::Assign(variable, _) = statement
            && read(from_ref(statement)).iter().any(|operand| made.contains(operand))
        {
            made.insert(*variable);
        }
    });
    any_statement(
        block,
        |statement| matches!(statement, Statement::Store(place, _) if place.indices[0].as_variable().is_some_and(|index| made.contains(&index))),
    )
}
