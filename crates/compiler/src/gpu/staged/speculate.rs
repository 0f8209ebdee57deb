//! Takes loops, and the loads of their steps, out of branches. Both sides then run, and only their effects are chosen.

use super::super::protocol::WORD;
use super::lengths::keep_all_pairs_in_bounds;
use super::pad::only_if;
use super::settle::{Settled, is_loop};
use crate::ir::{
    Area, BinaryOp, Block, Builder, Expr, ExprKind, Memory, Name, Statement, UnaryOp, VariableId,
};
use crate::ir::{any_statement, for_each_expr, for_each_statement_mut, written_memories};
use crate::optimize::variables::{assigned, find_carried, read};
use crate::optimize::{Assumptions, Needs, Ranges, Scoping, may_leave, simplify};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many operations deep a condition is followed.
const MOST_DEPTH: u32 = 6;

struct Speculator {
    terms: Assumptions,
    scoping: Scoping,
    written: FxHashSet<Memory>,
    /// For each branch's condition, whether it compares integers, and so may be what keeps an index in bounds.
    is_bound: FxHashMap<Expr, bool>,
    has_changed: bool,
}

/// `None` if there is nothing to take out, or a loop is under a condition that may seldom hold.
pub(super) fn speculated(settled: &Settled) -> Option<Settled> {
    let is_branch = |own: &Statement| matches!(own, Statement::If { .. });
    let block = &settled.body.function.body;
    (any_statement(block, is_branch) && any_statement(block, is_loop)).then_some(())?;
    let Settled { mut body, mut terms, .. } = settled.clone();
    let (mut is_bound, mut orders) = (FxHashMap::default(), Some(0));
    let mut counters: Vec<_> = body.axes.iter().map(|axis| axis.counter).collect();
    Ranges::walk(&mut body, &mut terms, |ranges, statement| {
        if let Statement::For { counter, .. } = statement {
            counters.push(*counter);
        }
        if let Statement::If { condition, then, otherwise } = statement {
            is_bound.insert(condition.clone(), has_order(ranges, condition, MOST_DEPTH));
            for (_, value) in [(then, true), (otherwise, false)]
                .into_iter()
                .filter(|(side, _)| any_statement(side, is_loop))
            {
                orders = orders
                    .and_then(|orders| Some(orders + assume_likely(ranges, &counters, condition, value)?));
            }
        }
    });
    // Two likely bounds can leave a narrow band between them.
    (orders? <= 1).then_some(())?;

    let (scoping, written) = (Scoping::of(&body.function), written_memories(&body.function.body));
    let mut speculator = Speculator { terms, scoping, written, is_bound, has_changed: false };
    let (block, mut is_done) = (std::mem::take(&mut body.function.body), None);
    body.function.body =
        Builder::block(&mut body.function, |code| is_done = speculator.block(code, block, false));
    is_done.filter(|()| speculator.has_changed)?;
    simplify(&mut body.function);
    keep_all_pairs_in_bounds(&mut body, &mut speculator.terms)?;
    Some(Settled { body, terms: speculator.terms, ..*settled })
}

/// Whether a condition may rest on the order of two integers.
fn has_order(ranges: &Ranges<'_>, atom: &Expr, depth: u32) -> bool {
    ranges.definition(atom).is_some_and(|operation| {
        let mut found = depth == 0
            || matches!(&operation.kind, ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual, left, _) if left.ty.is_integer());
        operation.for_each_operand(|operand| found = found || has_order(ranges, operand, depth - 1));
        found
    })
}

/// Whether an atom comes from the `counters`, if it comes from nothing but those and fixed values.
fn varies(ranges: &Ranges<'_>, counters: &[VariableId], atom: &Expr, depth: u32) -> Option<bool> {
    let Some(variable) = atom.as_variable() else { return Some(false) };
    if counters.contains(&variable) {
        return Some(true);
    }
    let operation =
        ranges.definition(atom).filter(|own| depth > 0 && !matches!(own.kind, ExprKind::Load(_)))?;
    let mut any = Some(false);
    operation.for_each_operand(|own| {
        any = any.and_then(|any| Some(any | varies(ranges, counters, own, depth - 1)?))
    });
    any
}

/// Has the guard ensure that a condition has this value in a good share of the iterations. Gives how many bounds that rests on.
fn assume_likely(
    ranges: &mut Ranges<'_>,
    counters: &[VariableId],
    condition: &Expr,
    value: bool,
) -> Option<u32> {
    let (op, left, right) = match ranges.definition(condition)?.kind {
        ExprKind::Unary(UnaryOp::Not, operand) => return assume_likely(ranges, counters, &operand, !value),
        ExprKind::Binary(op, left, right) => (op, *left, *right),
        _ => return None,
    };
    // Only then does its range say how often it takes a value.
    let is_spread = |ranges: &mut Ranges<'_>, atom: &Expr| {
        varies(ranges, counters, atom, MOST_DEPTH)
            .is_some_and(|varies| varies || ranges.range(atom).point().is_some())
    };
    match (op, value) {
        (BinaryOp::And, true) | (BinaryOp::Or, false) => Some(
            assume_likely(ranges, counters, &left, value)? + assume_likely(ranges, counters, &right, value)?,
        ),
        _ if !left.ty.is_integer() || !is_spread(ranges, &left) || !is_spread(ranges, &right) => None,
        (BinaryOp::Equal, false) | (BinaryOp::NotEqual, true) => {
            let ([left, right], terms) = ([left, right].map(|own| ranges.range(&own)), &mut *ranges.terms);
            let (low, high) = (terms.min(left.low, right.low), terms.max(left.high, right.high));
            let second = terms.offset(low, 1);
            terms.require(second, high);
            terms.adopt(&left.needs | &right.needs);
            Some(0)
        }
        (BinaryOp::Less | BinaryOp::LessEqual, _) => {
            let [small, large] =
                if value { [left, right] } else { [right, left] }.map(|own| ranges.range(&own));
            let (terms, needs): (_, Needs) = (&mut *ranges.terms, &small.needs | &large.needs);
            // The lowest quarter of one side lies below the highest of the other.
            let [low, high] = [(small.low, small.high), (large.high, large.low)].map(|(near, far)| {
                let three = terms.constant(3);
                let near = terms.multiply(near, three);
                terms.add(near, far)
            });
            terms.require(low, high);
            terms.adopt(needs);
            Some(1)
        }
        _ => None,
    }
}

impl Speculator {
    fn block(&mut self, code: &mut Builder<'_>, block: Block, is_in_loop: bool) -> Option<()> {
        for mut statement in block {
            let is_inside = is_in_loop || is_loop(&statement);
            let own = std::slice::from_ref(&statement);
            let has_loop = any_statement(own, is_loop);
            let loads =
                any_statement(own, |own| matches!(own, Statement::Assign(..)) && own.access().is_some());
            for inner in statement.blocks_mut() {
                let mut is_done = None;
                *inner = Builder::block(code.function, |code| {
                    is_done = self.block(code, std::mem::take(inner), is_inside)
                });
                is_done?;
            }
            match statement {
                Statement::If { condition, then, otherwise } if has_loop || is_in_loop && loads => {
                    let clamps = !has_loop && self.is_bound[&condition];
                    self.branch(code, &condition, [then, otherwise], clamps)?
                }
                other => code.push(other),
            }
        }
        Some(())
    }

    /// Each side works on its own copies of the variables that last.
    fn branch(
        &mut self,
        code: &mut Builder<'_>,
        condition: &Expr,
        sides: [Block; 2],
        clamps: bool,
    ) -> Option<()> {
        let mut is_safe = true;
        for side in &sides {
            for_each_expr(side, &mut |expr| is_safe &= !expr.may_divide_by_zero());
            is_safe &= !may_leave(side)
                && !any_statement(side, |own| matches!(own, Statement::Loop { .. } | Statement::Fill(..)));
        }
        is_safe.then_some(())?;
        let is_lasting = |own: &VariableId| self.scoping.knows(*own) && self.scoping.is_carried(*own);
        let mut lasting: Vec<_> =
            (&assigned(&sides[0]) | &assigned(&sides[1])).into_iter().filter(is_lasting).collect();
        lasting.sort_unstable();
        let mut results = Vec::new();
        for (mut side, is_taken) in sides.into_iter().zip([condition.clone(), !condition.clone()]) {
            let is_taken = code.value("", is_taken);
            let mut changed = lasting.clone();
            changed.retain(|own| assigned(&side).contains(own));
            let copy = |&own: &VariableId| (own, code.function.add_variable("", code.function[own].ty));
            let copies: FxHashMap<_, _> = changed.iter().map(copy).collect();
            for_each_statement_mut(&mut side, &mut |statement| {
                statement.rename(|name| {
                    if let Name::Variable(variable) = name {
                        *variable = copies.get(variable).copied().unwrap_or(*variable);
                    }
                });
                if clamps && let Statement::Assign(_, load) = statement {
                    self.clamp(load);
                }
            });
            // A copy that is made late is not alive in the loops before it.
            let (mut set, mut carried) = Default::default();
            find_carried(&side, &mut set, &mut carried);
            for variable in
                changed.iter().filter(|&own| carried.contains(&copies[own]) || !set.contains(&copies[own]))
            {
                let (copy, value) = (copies[variable], code.function.read(*variable));
                let names = |own: &[Statement]| read(own).contains(&copy) || assigned(own).contains(&copy);
                let first = side.chunks(1).position(names).unwrap_or(side.len());
                side.insert(first, Statement::Assign(copy, value));
            }
            code.block.extend(only_if(side, &is_taken, &FxHashSet::default()));
            results.push(copies);
        }
        for variable in lasting {
            let [then, otherwise] =
                [0, 1].map(|side| code.function.read(*results[side].get(&variable).unwrap_or(&variable)));
            code.assign(variable, condition.clone().select(then, otherwise));
        }
        self.has_changed = true;
        Some(())
    }

    /// Keeps a load inside a buffer that nothing writes.
    fn clamp(&mut self, load: &mut Expr) -> Option<()> {
        let ExprKind::Load(place) = &mut load.kind else { return None };
        let Memory::Area(Area::Buffer(parameter)) = place.memory else { return None };
        (!self.written.contains(&place.memory) && place.indices[0].ty == WORD).then_some(())?;
        let length = self.terms.scalars(parameter, load.ty)?;
        let last = self.terms.count(length, WORD)? - Expr::word(1);
        place.indices[0] = place.indices[0].take().binary(BinaryOp::Min, last);
        Some(())
    }
}
