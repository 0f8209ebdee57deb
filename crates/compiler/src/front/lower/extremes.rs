//! Searches for an extreme and what goes with it, as reductions.
//!
//! A rank and a position are packed into one number, of which a parallel loop keeps the greatest. Sequential code then
//! does for the winner alone what the plain loop does for each iteration that takes the lead. A rank of more than 32 bits
//! takes two loops: one finds it, and the other its position.

use super::parallel::Open;
use super::ranks::{is_negative_zero, joined_rank, parts_of, rank, ranked};
use super::value::{Iterable, Iteration, Shared, Source};
use super::{Flow, Lowerer, Spreads, Value};
use crate::front::tree::{Instance, Target};
use crate::front::types::Type;
use crate::ir::{
    Axis, BinaryOp, Block, Expr, ExprKind, Label, Level, Name, Parallel, ReduceOp, ScalarType, Statement,
    UnaryOp, VariableId, any_statement, for_each_statement_mut,
};
use crate::resume::Effects;
use proc_macro2::Span;
use std::collections::BTreeMap;

/// The most iterations of one search, so that a position fits beside a rank. A longer loop goes in rounds.
const ROUND: u64 = 1 << 30;
/// So few items are searched sooner in sequence.
const SHORT: u64 = 256;
const ITEM: Target = Target(u32::MAX - 1);

/// One search. The winner is zero if there is none, and else holds, from the top, any narrow rank, a number that rises
/// with how much the position is preferred, and one bit for the caller.
pub(super) struct Search {
    winner: VariableId,
    /// The greatest rank, if it is wide.
    top: Option<VariableId>,
    prefers_last: bool,
}

/// The searches of one loop, each with what follows for its winner.
pub(super) struct Searches {
    /// The loop's own counter, and that within a round.
    counters: [VariableId; 2],
    all: Vec<(Search, Block)>,
}

fn wide(number: u64) -> Expr {
    Expr::constant(ScalarType::U64, number)
}

fn read(variable: VariableId) -> Expr {
    Expr { ty: ScalarType::U64, kind: ExprKind::Variable(variable) }
}

impl Search {
    /// Enters the iteration at this offset in its round, with a `u64` rank and a `bool`.
    fn enter(&self, offset: Expr, rank: Expr, flag: Expr) -> Block {
        let (offset, round) = (offset.cast(ScalarType::U32), Expr::word(ROUND as u32));
        let preference = if self.prefers_last { offset + Expr::word(1) } else { round - offset };
        let low = (preference << Expr::word(1) | flag.cast(ScalarType::U32)).cast(ScalarType::U64);
        let raise = |variable, value| Statement::Reduce(variable, ReduceOp::Max, value);
        match self.top {
            None => vec![raise(self.winner, rank << Expr::word(32) | low)],
            Some(top) => {
                vec![
                    raise(top, rank.clone()),
                    Statement::when(rank.equals(read(top)), vec![raise(self.winner, low)]),
                ]
            }
        }
    }

    fn rank(&self) -> Expr {
        self.top.map_or(read(self.winner) >> Expr::word(32), read)
    }

    fn flag(&self) -> Expr {
        (read(self.winner) & wide(1)).differs(wide(0))
    }

    fn offset(&self) -> Expr {
        let preference = read(self.winner).cast(ScalarType::U32) >> Expr::word(1);
        if self.prefers_last { preference - Expr::word(1) } else { Expr::word(ROUND as u32) - preference }
    }
}

fn retain(block: &mut Block, keeps: &impl Fn(&Statement) -> bool) {
    block.retain_mut(|statement| {
        statement.blocks_mut().for_each(|inner| retain(inner, keeps));
        keeps(statement)
    });
}

/// An iteration as a scope, which `Continue(label)` leaves.
fn scoped(label: Label, mut body: Block) -> Block {
    for_each_statement_mut(&mut body, &mut |statement| {
        if *statement == Statement::Continue(label) {
            *statement = Statement::Break(label);
        }
    });
    vec![Statement::Scope { label, body }]
}

/// The `If`s of a block that are in no loop, as the paths to them.
fn branches(block: &Block, path: &mut Vec<(usize, usize)>, found: &mut Vec<(Vec<(usize, usize)>, usize)>) {
    for (at, statement) in block.iter().enumerate() {
        if let Statement::If { .. } = statement {
            found.push((path.clone(), at));
        }
        let is_entered = matches!(statement, Statement::If { .. } | Statement::Scope { .. });
        for (side, inner) in statement.blocks().enumerate().filter(|_| is_entered) {
            path.push((at, side));
            branches(inner, path, found);
            path.pop();
        }
    }
}

fn block_at<'a>(block: &'a mut Block, path: &[(usize, usize)]) -> &'a mut Block {
    path.iter()
        .fold(block, |block, &(at, side)| block[at].blocks_mut().nth(side).expect("the path was found"))
}

impl Lowerer<'_> {
    fn new_search(&mut self, bits: u32, prefers_last: bool) -> Search {
        let top = (bits > 32).then(|| self.variable("greatest", ScalarType::U64, true));
        Search { winner: self.variable("winner", ScalarType::U64, true), top, prefers_last }
    }

    fn is_outer(&self, source: Source) -> bool {
        self.facts.of(source).depth == 0
    }

    /// What a body that has already run once needs to run again, to set the variables for which `is_wanted` holds.
    fn replay(&self, mut body: Block, is_wanted: impl Fn(VariableId) -> bool) -> Block {
        loop {
            let (before, effects) = (body.clone(), Effects::of(&body));
            retain(&mut body, &|statement| match statement {
                Statement::Check { .. } => false,
                Statement::Assign(own, _) if !self.is_outer(Source::Variable(*own)) => {
                    effects.read.contains(own)
                }
                Statement::Assign(own, _) | Statement::Reduce(own, ..) => is_wanted(*own),
                Statement::If { .. } | Statement::Scope { .. } | Statement::For { .. } => {
                    statement.blocks().any(|inner| !inner.is_empty())
                }
                _ => statement.written_memory().is_none_or(|memory| {
                    !self.is_outer(Source::Memory(memory)) && effects.loaded.contains(&memory)
                }),
            });
            if body == before {
                return body;
            }
        }
    }

    /// A copy of part of a loop, with new variables for those that belong to the loop.
    fn with_own_variables(&mut self, statement: Statement, counters: [VariableId; 2]) -> Statement {
        let mut block = [statement];
        let mut private = Effects::of(&block).assigned;
        private.retain(|own| counters.contains(own) || !self.is_outer(Source::Variable(*own)));
        let new = |own: VariableId| (own, self.variable("", self.function[own].ty, true));
        let renamed: BTreeMap<_, _> = private.into_iter().map(new).collect();
        for_each_statement_mut(&mut block, &mut |statement| {
            statement.rename(|name| {
                if let Name::Variable(own) = name {
                    *own = renamed.get(own).copied().unwrap_or(*own);
                }
            })
        });
        let [statement] = block;
        statement
    }

    /// Takes each `if v > best { best = v; .. }` out of the body of a loop that has just been closed, if it can.
    pub(super) fn take_searches(
        &mut self,
        open: &mut Open,
        label: Label,
        body: &mut Block,
    ) -> Option<Searches> {
        let is_flat =
            !any_statement(body, |own| matches!(own, Statement::Parallel(_) | Statement::Checkpoint));
        (is_flat && self.parallels.is_empty() && !open.assigned.is_empty()).then_some(())?;
        let offset = self.variable("", self.unit.usize(), false);
        let (mut searches, mut found) =
            (Searches { counters: [open.counter, offset], all: Vec::new() }, Vec::new());
        let original = body.clone();
        branches(body, &mut Vec::new(), &mut found);
        // From the last, so that the paths to the others stay true.
        for (path, at) in found.into_iter().rev() {
            let Some((search, entry, taken, assigned)) = self.search_at(&original, open, offset, (&path, at))
            else {
                continue;
            };
            block_at(body, &path).splice(at..=at, entry);
            open.assigned.retain(|(own, _)| !assigned.contains(own));
            searches.all.push((search, scoped(label, taken)));
        }
        Some(searches).filter(|searches| !searches.all.is_empty())
    }

    /// Takes from a branch the checks that are sure to have been passed on the way to it, as in `best = x[i]`.
    fn drop_repeated_checks(
        &self,
        mut block: &Block,
        (path, at): (&[(usize, usize)], usize),
        then: &mut Block,
    ) {
        let condition = |statement: &Statement| match statement {
            Statement::Check { condition, .. } if self.facts.is_stable(condition) => {
                Some(self.expanded(condition))
            }
            _ => None,
        };
        let mut passed = Vec::new();
        for &(at, side) in path {
            passed.extend(block[..at].iter().filter_map(condition));
            block = block[at].blocks().nth(side).expect("the path was found");
        }
        passed.extend(block[..at].iter().filter_map(condition));
        then.retain(|statement| condition(statement).is_none_or(|own| !passed.contains(&own)));
    }

    /// The search that an `If` is, what stands in its place, what follows for the winner, and the variables which that sets.
    fn search_at(
        &mut self,
        body: &Block,
        open: &Open,
        offset: VariableId,
        (path, at): (&[(usize, usize)], usize),
    ) -> Option<(Search, Block, Block, Vec<VariableId>)> {
        let mut others = body.clone();
        let Statement::If { condition, mut then, otherwise } = block_at(&mut others, path).remove(at) else {
            return None;
        };
        self.drop_repeated_checks(body, (path, at), &mut then);
        let (best, (op, comparison, place)) = open
            .assigned
            .iter()
            .find_map(|&(own, _)| Some((own, self.extreme_in(&condition, &then, own)?)))?;
        let (own, elsewhere) = (Effects::of(&then), Effects::of(&others));
        let assigned: Vec<_> =
            own.assigned.iter().copied().filter(|&own| self.is_outer(Source::Variable(own))).collect();
        let is_plain = otherwise.is_empty()
            && then.iter().all(|own| matches!(own, Statement::Assign(..)))
            && own.assigned.is_disjoint(&elsewhere.read)
            && assigned
                .iter()
                .all(|variable| !own.read.contains(variable) && !elsewhere.assigned.contains(variable))
            && then.iter().filter(|own| matches!(own, Statement::Assign(own, _) if *own == best)).count()
                == 1;
        let ty = self.function[best].ty;
        let ExprKind::Binary(relation, small, large) = &comparison.kind else { return None };
        let value = if op == ReduceOp::Max { (**large).clone() } else { (**small).clone() };
        let mut rest = condition.clone();
        rest.rewrite(&mut |part| {
            if *part == comparison {
                *part = if ty.is_float() { value.clone().equals(value.clone()) } else { Expr::boolean(true) };
            }
        });
        let is_alone = assigned.len() == 1 && !ty.is_float() && condition == comparison && then.len() == 1;
        let reads_own = rest.any(|part| part.as_variable().is_some_and(|own| assigned.contains(&own)))
            || value.any(|part| part.as_variable().is_some_and(|own| assigned.contains(&own)));
        (is_plain && !is_alone && !reads_own).then_some(())?;

        let own_rank = rank(value.clone(), false);
        let (narrow, is_max) = (own_rank.ty, op == ReduceOp::Max);
        let search = self.new_search(narrow.bits(), *relation == BinaryOp::LessEqual);
        let directed = |rank: Expr| if is_max { rank } else { !rank };
        let entry = search.enter(
            self.function.read(offset),
            directed(own_rank).cast(ScalarType::U64),
            is_negative_zero(value),
        );
        let entry = vec![Statement::when(rest, entry)];

        let mut found = ranked(directed(search.rank().cast(narrow)), ty);
        if ty.is_float() {
            found = search.flag().select(found.clone().unary(UnaryOp::Negate), found);
        }
        then[place] = Statement::Assign(best, found.clone());
        let (small, large) =
            if is_max { (self.function.read(best), found) } else { (found, self.function.read(best)) };
        let mut probe = others.clone();
        block_at(&mut others, path).insert(at, Statement::when(small.binary(*relation, large), then));
        block_at(&mut probe, path).splice(at..at, entry.clone());
        let taken = self.replay(others, |own| assigned.contains(&own));
        let probe = self.replay(probe, |own| own == search.winner);
        // Neither may rest on anything that the loop changes.
        let (needed, changed) = (Effects::of(&[taken.clone(), probe].concat()), Effects::of(body));
        let is_changed = |source: Source| match source {
            _ if !self.is_outer(source) => false,
            Source::Variable(own) => own != best && changed.assigned.contains(&own),
            Source::Memory(memory) => changed.written.contains(&memory),
        };
        let mut sources = needed
            .read
            .into_iter()
            .map(Source::Variable)
            .chain(needed.loaded.into_iter().map(Source::Memory));
        (!sources.any(is_changed)).then_some((search, entry, taken, assigned))
    }

    /// Emits a parallel loop whose body enters these searches, and then what follows for each winner.
    pub(super) fn emit_searches(&mut self, mut parallel: Parallel, searches: Searches) {
        let (Searches { counters: [counter, offset], all }, usize) = (searches, self.unit.usize());
        let (count, size) = (parallel.axes[0].count.clone(), self.index(ROUND));
        let has_rest = (count.clone() % size.clone()).differs(self.index(0)).cast(usize);
        let end = self.define("", count.clone() / size.clone() + has_rest, false);
        let round = self.variable("round", usize, false);
        let (body, ()) = self.nested(|lowerer| {
            let first = lowerer.define("", lowerer.function.read(round) * size.clone(), false);
            let count = lowerer.define("", (count - first.clone()).binary(BinaryOp::Min, size), false);
            let place = |offset: Expr| Statement::Assign(counter, first.clone() + offset.cast(usize));
            parallel.axes = vec![Axis { counter: offset, count }];
            parallel.body.insert(0, place(lowerer.function.read(offset)));

            let late: Vec<_> =
                all.iter().filter_map(|(search, _)| search.top.and(Some(search.winner))).collect();
            let mut again = Parallel { label: lowerer.function.add_label(), ..parallel.clone() };
            again.body = lowerer
                .replay(scoped(parallel.label, again.body), |own| own == counter || late.contains(&own));
            again.reductions = late.iter().map(|&winner| (winner, ReduceOp::Max)).collect();
            retain(&mut parallel.body, &|statement| match statement {
                Statement::If { then, .. } => {
                    !matches!(then[..], [Statement::Reduce(own, ..)] if late.contains(&own))
                }
                _ => true,
            });
            for (search, _) in &all {
                parallel.reductions.push((search.top.unwrap_or(search.winner), ReduceOp::Max));
                search
                    .top
                    .into_iter()
                    .chain([search.winner])
                    .for_each(|own| lowerer.emit(Statement::Assign(own, wide(0))));
            }
            lowerer.emit(Statement::Parallel(parallel));
            if !late.is_empty() {
                let again = lowerer.with_own_variables(Statement::Parallel(again), [counter, offset]);
                lowerer.emit(again);
            }
            for (search, taken) in all {
                let then = [vec![place(search.offset())], taken].concat();
                let taken = Statement::when(read(search.winner).differs(wide(0)), then);
                let taken = lowerer.with_own_variables(taken, [counter, offset]);
                lowerer.emit(taken);
            }
        });
        let (label, start) = (self.function.add_label(), self.index(0));
        self.emit(Statement::For { label, counter: round, start, end, body });
    }

    /// Lowers this call of an iterator's method, if it is a search that can run in parallel.
    pub(super) fn spread_search(
        &mut self,
        name: &str,
        instance: &Instance,
        arguments: &[Value],
        span: Span,
    ) -> Option<Flow<Value>> {
        let ("min_by" | "max_by" | "min_by_key" | "max_by_key", [Value::Iterator(items), closure]) =
            (name, arguments)
        else {
            return None;
        };
        let Iterable::Counted(Shared(items)) = items else { return None };
        let is_counted =
            matches!(items.extent, super::value::Extent::Exact) && items.count.ty == self.unit.usize();
        (self.spreads != Spreads::Nothing && is_counted && !self.is_within(&items.count, SHORT))
            .then_some(())?;
        let (ty, by_key) = (instance.arguments[0].inner(), name.ends_with("key"));
        let (block, comparer) = self.rehearse(|lowerer| {
            let (_, _, block, found) = lowerer.within(Some(ITEM), &Type::unit(), span, |lowerer| {
                let mut item = || {
                    let position = lowerer.variable("", items.count.ty, false);
                    lowerer.held_item(items, lowerer.function.read(position), &ty, span).map(Value::reference)
                };
                let (a, b) = (item()?, item()?);
                if by_key {
                    return lowerer.call_closure(closure.clone(), vec![a], span).map(|_| None);
                }
                Ok(lowerer.comparer(closure, [&a, &b], span))
            });
            lowerer.block.extend(block);
            found
        })?;
        let bits = if by_key { self.rank_bits(&instance.arguments[1])? } else { comparer?.bits };
        // A fault may then come at another time than in the plain search, which is left to report it.
        let defers_faults =
            comparer.is_some_and(|own| own.may_fault || own.is_partial && Effects::of(&block).may_fault);
        let is_max = name.starts_with("max");
        let is_reversed = comparer.is_some_and(|own| own.is_reversed) == is_max;
        let rank = |lowerer: &mut Self, item: Value| {
            let (rank, is_unordered) = match comparer {
                Some(_) => lowerer.compared_rank(closure, &item, span)?,
                None => {
                    let key = parts_of(lowerer.call_closure(closure.clone(), vec![item], span)?);
                    let key: Vec<_> = key.into_iter().map(|part| lowerer.steady(part)).collect();
                    (joined_rank(&key, true).0, Expr::boolean(false))
                }
            };
            let rank = if is_reversed { rank ^ wide(u64::MAX.unbounded_shr(64 - bits)) } else { rank };
            Ok((lowerer.define("", rank, false), is_unordered))
        };

        let search = self.new_search(bits, is_max);
        let is_plain = self.define("", items.count.clone().at_most(self.index(SHORT)), true);
        let position = self.define("position", self.index(0), true);
        let (searched, outcome) = self.conditional(|lowerer| {
            lowerer.search_items(items, &ty, search, [&position, &is_plain], defers_faults, rank, span)
        });
        self.emit(Statement::when(!is_plain.clone(), searched));
        Some(outcome.and_then(|()| {
            // The plain search then has one item, unless it is to do all the work.
            let first = self.define("", is_plain.clone().select(self.index(0), position.clone()), false);
            let count = self.define("", is_plain.select(items.count.clone(), self.index(1)), false);
            let rule = super::value::Rule::Picked { inner: items.clone(), first, step: None, down: false };
            let items = Iteration { count, extent: super::value::Extent::Exact, rule };
            let items = Value::Iterator(Iterable::Counted(Shared(items.into())));
            self.in_sequence(|lowerer| lowerer.inline(instance, vec![items, closure.clone()], span))
        }))
    }

    fn held_item(&mut self, items: &Iteration, position: Expr, ty: &Type, span: Span) -> Flow<Value> {
        let item = self.item(items, position, ITEM, span)?;
        self.hold(item, ty, span)
    }

    /// Sets `position` to that of the item of greatest `rank`, if there is one. Sets `is_plain` if some have no order.
    #[expect(clippy::too_many_arguments)]
    fn search_items(
        &mut self,
        items: &Iteration,
        ty: &Type,
        search: Search,
        [position, is_plain]: [&Expr; 2],
        defers_faults: bool,
        rank: impl FnOnce(&mut Self, Value) -> Flow<(Expr, Expr)>,
        span: Span,
    ) -> Flow<()> {
        let [position, is_plain] =
            [position, is_plain].map(|own| own.as_variable().expect("it is a variable"));
        let (usize, count) = (self.unit.usize(), self.atom("", items.count.clone()));
        let best = self.define("greatest", wide(0), true);
        let is_first = self.define("", Expr::boolean(true), true);
        let offset = self.variable("", usize, false);
        self.parallels.push(Open::new(Level::Device, offset, None, self.exits.len()));
        let counter = self.variable("", usize, false);
        let give_up = Statement::Reduce(is_plain, ReduceOp::Or, Expr::boolean(true));
        let (label, _, mut body, entered) = self.within(Some(ITEM), &Type::unit(), span, |lowerer| {
            let item = lowerer.held_item(items, lowerer.function.read(counter), ty, span)?;
            let (rank, is_unordered) = rank(lowerer, item.reference())?;
            if is_unordered.as_constant().is_none() {
                lowerer.emit(Statement::Reduce(is_plain, ReduceOp::Or, is_unordered));
            }
            lowerer.block.extend(search.enter(lowerer.function.read(offset), rank, Expr::boolean(false)));
            Ok(())
        });
        self.parallels.pop();
        entered?;
        for_each_statement_mut(&mut body, &mut |statement| match statement {
            Statement::Check { condition, .. } if defers_faults => {
                *statement =
                    Statement::when(!condition.take(), vec![give_up.clone(), Statement::Continue(label)])
            }
            _ => {}
        });
        let reductions = Effects::of(&body).assigned.contains(&is_plain).then_some((is_plain, ReduceOp::Or));
        let relation = if search.prefers_last { BinaryOp::LessEqual } else { BinaryOp::Less };
        let leads = is_first.clone() | best.clone().binary(relation, search.rank());
        let set = |variable: &Expr, value| {
            Statement::Assign(variable.as_variable().expect("it is a variable"), value)
        };
        let taken = vec![
            set(&best, search.rank()),
            set(&is_first, Expr::boolean(false)),
            Statement::Assign(position, self.function.read(counter)),
        ];
        let (axes, reductions) = (vec![Axis { counter, count }], reductions.into_iter().collect());
        let parallel = Parallel { label, level: Level::Device, is_unordered: false, axes, reductions, body };
        let all = vec![(search, vec![Statement::when(leads, taken)])];
        self.emit_searches(parallel, Searches { counters: [counter, offset], all });
        Ok(())
    }
}
