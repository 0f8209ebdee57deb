//! Loops in which each iteration walks its own row or column, as in a row's sum or a softmax.
//!
//! A workgroup takes a few iterations. One lane *owns* each, and runs all that lies outside the inner loops. Inside them
//! the *workers* do the free part of many steps, with neighbours at neighbouring addresses. The owners then take the serial
//! part of those steps in order. A total whose order does not matter has no serial part: each worker keeps a share of it.

mod group;
mod parts;
mod rounds;
mod serial;
mod teams;

use super::super::faults::Faults;
use super::super::protocol::{input, local_index};
use super::copies::Copies;
use super::nest::Nest;
use super::settle::keep_within;
use super::stage::Pool;
use super::{Claims, Outline, StagedForm};
use crate::ir::{Builder, Expr, Memory, Program, Statement, for_each_statement};
use crate::optimize::accesses::{Direction, Strides};
use crate::optimize::simplify_loops_kept;
use crate::optimize::variables::{accessed, assigned};
use crate::target::{Costs, RowShape, Workgroups};
use group::Group;
use kernel_abi::gpu::{Input, MAX_ITERATIONS};
use rounds::{Order, Pass};
use rustc_hash::FxHashSet;
use serial::Split;

/// What an operation of the serial part counts as at most.
const LONGEST_OPERATION: u32 = 16;

/// How a loop's iterations walk through memory.
pub(super) struct Walk<'a> {
    nest: &'a Nest,
    splits: Vec<Split>,
    /// Whether an iteration's steps lie side by side, or else the iterations do.
    pub is_along_rows: bool,
    /// Zero only if no loop has a serial part.
    serial_operations: u32,
}

impl<'a> Walk<'a> {
    /// `None` unless steps have places of their own, and all of those can be reached in the free parts.
    pub fn of(nest: &'a Nest, costs: &Costs) -> Option<Self> {
        let splits: Vec<_> = nest.loops.iter().map(|inner| Split::of(nest, inner)).collect();
        let (mut indices, mut serial_operations) = (Vec::new(), 0);
        for (inner, split) in nest.loops.iter().zip(&splits) {
            indices.extend(nest.loads(&inner.body).into_iter().map(|(_, index)| index));
            for_each_statement(&split.free, &mut |statement| {
                let place = statement.access().filter(|(place, _)| matches!(place.memory, Memory::Area(_)));
                indices.extend(place.and_then(|(place, _)| nest.accesses.strides(&place.indices[0])))
            });
            indices
                .extend(split.late.iter().filter_map(|(place, _)| nest.accesses.strides(&place.indices[0])));
            accessed(&split.serial).iter().all(|memory| matches!(memory, Memory::Array(_))).then_some(())?;
            let mut operations = 0;
            for_each_statement(&split.serial, &mut |statement| {
                operations += costs.own(statement).min(LONGEST_OPERATION)
            });
            serial_operations = serial_operations.max(operations).max((!split.serial.is_empty()).into());
        }
        let lies = |dense, sparse| {
            indices.iter().any(|index: &Strides| index.is_near(dense) && index.is_far(sparse))
        };
        let is_along_rows = lies(Direction::Step, Direction::Column);
        (is_along_rows || lies(Direction::Column, Direction::Step)).then_some(())?;
        Some(Self { nest, splits, is_along_rows, serial_operations })
    }

    pub fn form(&self, shape: &RowShape, program: &Program, target: &Workgroups) -> Option<StagedForm> {
        let (nest, [rows, width]) = (self.nest, shape.tile.size());
        (self.serial_operations <= shape.serial_operations && nest.loops.len() >= shape.fewest_loops)
            .then_some(())?;
        let mut terms = nest.terms.clone();
        keep_within(&mut terms, nest.iterations, shape.fewest_iterations, shape.most_iterations);
        let longest = nest.loops.iter().map(|inner| inner.steps.term).reduce(|a, b| terms.max(a, b))?;
        terms.as_constant(longest).is_none_or(|steps| steps >= shape.fewest_steps.into()).then_some(())?;
        let most_steps = if shape.is_one_round { width } else { MAX_ITERATIONS };
        (!shape.is_one_round
            || nest.is_even() && terms.as_constant(longest).is_none_or(|steps| steps <= width.into()))
        .then_some(())?;
        keep_within(&mut terms, longest, shape.fewest_steps, most_steps);
        let each = terms.constant(shape.most_iterations_per_step.into());
        let most = terms.multiply(longest, each);
        terms.require(nest.iterations, most);
        for inner in nest.loops.iter().filter(|inner| shape.has_whole_round() && !inner.is_ragged) {
            keep_within(&mut terms, inner.steps.term, width, MAX_ITERATIONS);
        }
        let kind = if self.is_along_rows { "rows" } else { "columns" };
        let outline =
            Outline { kind, shape: &shape.tile, terms, claims: Claims::Linear(rows), band: Expr::word(1) };
        if let Some(rounds) = shape.rounds_of_part {
            (!nest.may_fault).then_some(())?;
            return parts::form(self, shape, rounds, outline);
        }
        let group_size = shape.tile.group_size() + self.owners_apart(shape);
        Some(outline.finish_with(nest, group_size, |code, claim| {
            let first = input(Input::Origin) + claim.clone() * Expr::word(rows);
            let (group, copies) = (Group::new(code, self, shape, first), &mut Copies::new(nest));
            // A lane may read what another has stored in an earlier part.
            let parts = |memory| nest.blocks().filter(|block| accessed(block).contains(memory)).count();
            let barrier =
                Statement::Barrier { buffers: nest.accesses.written.iter().any(|memory| parts(memory) > 1) };
            let (pool, mut spread) = (&mut Pool::default(), FxHashSet::default());
            for ((inner, split), order) in nest.loops.iter().zip(&self.splits).zip(self.orders()) {
                group.as_owner(copies, code, &inner.before);
                spread = &spread - &assigned(&inner.before);
                let mut inputs = split.inputs.clone();
                inputs.retain(|&input| !shape.is_one_round || spread.insert(input));
                group.spread_inputs(copies, code, &inputs, &barrier);
                spread = &spread - &assigned(&inner.body);
                let shares = Pass { group: &group, inner, split }.write(copies, code, pool, order);
                code.push(barrier.clone());
                pool.release();
                let totals = group.gather(code, pool, &shares);
                group.fold_in(copies, code, &shares, totals);
                pool.release();
            }
            code.function.body = Builder::block(code.function, |code| {
                let is_wanted =
                    if nest.may_fault { group.owned.is_real.clone() } else { Expr::boolean(true) };
                copies.when(code, is_wanted, |copies, code| group.as_owner(copies, code, &nest.last))
            });
            let rank = claim * Expr::word(rows) + local_index();
            if let Some(faults) = Faults::iteration(code.function, program, group_size, rank, target) {
                faults.lower(code.function);
            }
            code.block.append(&mut code.function.body);
            if shape.is_one_round {
                code.function.body = std::mem::take(&mut code.block);
                simplify_loops_kept(code.function);
                code.block = std::mem::take(&mut code.function.body);
            }
        }))
    }

    /// The lanes that are no workers, so that the owners among them never wait for their own loads.
    fn owners_apart(&self, shape: &RowShape) -> u32 {
        if self.serial_operations > 0 { shape.owners_apart } else { 0 }
    }

    /// A loop with no serial part starts where its neighbour ends, or ends where that starts, since that end of the row is
    /// the likeliest to be in a cache.
    fn orders(&self) -> Vec<Order> {
        let mut orders = Vec::new();
        for (at, split) in self.splits.iter().enumerate() {
            let turns = match orders.last() {
                Some(earlier) => matches!(earlier, Order::Forwards),
                None => self.splits.get(at + 1).is_some_and(|next| !next.serial.is_empty()),
            };
            orders.push(if turns && split.serial.is_empty() { Order::Backwards } else { Order::Forwards });
        }
        orders
    }
}
