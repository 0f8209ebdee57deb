//! Makes a last axis of an iteration's own loops over the elements that it stores, where their steps are independent.
//!
//! So `for i { for j { for p { .. } } }` and `for i { for p { for j { .. } } }` with only `i` parallel become contractions.
//! Each element still sees its operations in the source's order.

use super::super::protocol::WORD;
use super::lengths::measure;
use super::settle::{Settled, has_check, is_loop};
use crate::ir::{Axis, Block, Expr, ExprKind, Statement, VariableId, any_statement, for_each_statement};
use crate::optimize::variables::{assigned, find_carried, read};
use crate::optimize::{jumps_to, may_leave, simplify};
use rustc_hash::FxHashSet;
use std::slice::from_ref;

const MOST_OWN_AXES: usize = 4;

/// The loops that have been replaced by their bodies.
struct Dissolved {
    /// The new axis's counter.
    place: Expr,
    counters: Vec<VariableId>,
    assigned: FxHashSet<VariableId>,
    /// What one of their steps takes from outside itself, and what the code around them reads.
    carried: FxHashSet<VariableId>,
}

/// The loop with one more axis and then another, the widest first. Each means the same only where its iterations do not meet.
pub(super) fn widenings(settled: &Settled) -> Vec<Settled> {
    let mut all: Vec<_> = std::iter::successors(widen(settled), widen).take(MOST_OWN_AXES).collect();
    all.reverse();
    all
}

/// Whether a flat block has a loop that might become an axis.
pub(super) fn has_storing_loop(block: &[Statement]) -> bool {
    any_statement(
        block,
        |own| matches!(own, Statement::For { counter, body, .. } if places_stores(body, *counter)),
    )
}

/// Whether the first check to fail is still the first once a loop has gone: all lie in it or before it.
fn keeps_order_of_checks(block: &[Statement]) -> bool {
    let is_last = |at: usize| {
        at + 1 == block.len()
            && matches!(&block[at], Statement::For { counter, body, .. } if places_stores(body, *counter))
    };
    !has_check(block) || block.iter().position(is_loop).is_some_and(is_last)
}

/// Whether most of the float functions of a widened block without loops had been outside the loops that went.
fn repeats_too_much(before: &[Statement], after: &[Statement]) -> bool {
    let is_long = |own: &&Statement| matches!(own, Statement::Assign(_, Expr { kind: ExprKind::Math(function, _), .. }) if !function.is_exact());
    let [outside, all] = [before, after].map(|block| block.iter().filter(is_long).count());
    2 * outside > all + 1 && !any_statement(after, is_loop)
}

fn widen(settled: &Settled) -> Option<Settled> {
    has_storing_loop(&settled.body.function.body).then_some(())?;
    keeps_order_of_checks(&settled.body.function.body).then_some(())?;
    let Settled { mut body, mut terms, own_axes, .. } = settled.clone();
    let counter = body.function.add_variable("", WORD);
    let (counters, assigned, carried) = Default::default();
    let mut dissolved = Dissolved { place: body.function.read(counter), counters, assigned, carried };
    let block = dissolved.block(&body.function.body)?;
    dissolved.assigned.is_disjoint(&dissolved.carried).then_some(())?;
    (!repeats_too_much(&body.function.body, &block)).then_some(())?;
    let lengths = measure(&mut body, &mut terms);
    let length = lengths[dissolved.counters.first()?].term;
    dissolved
        .counters
        .iter()
        .all(|own| !lengths[own].is_ragged && lengths[own].term == length)
        .then_some(())?;

    body.function.body = block;
    body.axes.push(Axis { counter, count: terms.count(length, WORD)? });
    simplify(&mut body.function);
    Some(Settled { body, terms, own_axes: own_axes + 1, ..*settled })
}

impl Dissolved {
    /// `None` if there is an effect or a loop beside the loops that go, since each step would repeat it.
    fn block(&mut self, block: &[Statement]) -> Option<Block> {
        let mut rest = Block::new();
        for statement in block {
            match statement {
                Statement::For { label, counter, start, body, .. } if places_stores(body, *counter) => {
                    (!jumps_to(body, *label) && !may_leave(body)).then_some(())?;
                    self.counters.push(*counter);
                    self.carried.extend(start.as_variable());
                    rest.push(Statement::Assign(*counter, start.clone() + self.place.clone().cast(start.ty)));
                    self.assigned.extend(assigned(body));
                    find_carried(body, &mut FxHashSet::default(), &mut self.carried);
                    rest.extend_from_slice(body);
                }
                Statement::For { label, counter, start, end, body } => {
                    has_storing_loop(body).then_some(())?;
                    let (start, end, body) = (start.clone(), end.clone(), self.block(body)?);
                    self.carried.extend(start.as_variable().into_iter().chain(end.as_variable()));
                    rest.push(Statement::For { label: *label, counter: *counter, start, end, body });
                }
                Statement::Assign(..) | Statement::Check { .. } => {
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
        |statement| matches!(statement, Statement::Store(place, _) | Statement::Update(place, ..) if place.indices[0].as_variable().is_some_and(|index| made.contains(&index))),
    )
}
