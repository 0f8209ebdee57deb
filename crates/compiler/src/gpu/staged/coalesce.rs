//! Makes one loop of several that hold nothing but each other, as those of a convolution's channels and window do.
//!
//! Its steps come in the same order, so a sum keeps its bits.

use super::settle::{is_loop, keep_within};
use crate::ir::{
    BinaryOp, Block, Builder, Expr, ExprKind, Memory, ParallelLoop, Statement, VariableId, any_statement,
    coordinates, written_memories,
};
use crate::optimize::{Assumptions, Range, Ranges, Scoping, TermId, count_loops, may_leave};
use crate::optimize::{simplify, simplify_loops_kept};
use kernel_abi::gpu::MAX_ITERATIONS;
use rustc_hash::{FxHashMap, FxHashSet};

/// Fewer steps would be written out anyway.
const FEWEST_STEPS: i128 = 33;
/// The most steps that a condition between two loops may skip, since all are then taken to test it.
const MOST_SKIPPED: u32 = 16;

struct Coalescer {
    terms: Assumptions,
    scoping: Scoping,
    written: FxHashSet<Memory>,
    /// Of the loops whose length is the same everywhere, by their counters.
    lengths: FxHashMap<VariableId, Range>,
    run: Option<TermId>,
}

/// A loop that has not been simplified as a flat one, with what that takes and the length of an innermost loop that went.
pub(super) fn coalesced(
    original: &ParallelLoop,
    mut terms: Assumptions,
) -> Option<(ParallelLoop, Assumptions, TermId)> {
    let is_nest = |own: &Statement| is_loop(own) && own.blocks().any(|inner| any_statement(inner, is_loop));
    any_statement(&original.function.body, is_nest).then_some(())?;
    let (mut body, mut lengths) = (original.clone(), FxHashMap::default());
    simplify_loops_kept(&mut body.function);
    count_loops(&mut body.function);
    Ranges::walk(&mut body, &mut terms, |ranges, statement| {
        if let Statement::For { counter, start, end, .. } = statement {
            let (start, end) = (ranges.range(start), ranges.range(end));
            let length = ranges.ring(BinaryOp::Subtract, &end, &start);
            lengths.extend(length.point().map(|_| (*counter, length)));
        }
    });
    let (scoping, written) = (Scoping::of(&body.function), written_memories(&body.function.body));
    let mut coalescer = Coalescer { terms, scoping, written, lengths, run: None };
    let (block, number) = (std::mem::take(&mut body.function.body), body.axes[0].count.clone());
    body.function.body = Builder::block(&mut body.function, |code| coalescer.block(code, block, &number));
    let run = coalescer.run?;
    simplify(&mut body.function);
    Some((body, coalescer.terms, run))
}

impl Coalescer {
    /// New counters have the type of `like`.
    fn block(&mut self, code: &mut Builder<'_>, block: Block, like: &Expr) {
        for mut statement in block {
            if self.nest(code, &statement, like).is_none() {
                for inner in statement.blocks_mut() {
                    *inner =
                        Builder::block(code.function, |code| self.block(code, std::mem::take(inner), like));
                }
                code.push(statement);
            }
        }
    }

    /// The counters of a loop and of those that it holds, if all have fixed lengths and all that lies between
    /// them can be repeated in each step. Each comes with whether it lies under a condition.
    fn levels(&self, statement: &Statement) -> Option<Vec<(VariableId, bool)>> {
        let Statement::For { counter, body, .. } = statement else { return None };
        (self.lengths.contains_key(counter) && !may_leave(body)).then_some(())?;
        let inner = if any_statement(body, is_loop) { self.below(body)? } else { Vec::new() };
        Some([vec![(*counter, false)], inner].concat())
    }

    fn below(&self, block: &[Statement]) -> Option<Vec<(VariableId, bool)>> {
        let is_repeatable = |statement: &Statement| match statement {
            Statement::Assign(_, Expr { kind: ExprKind::Variable(_), .. }) => false,
            Statement::Assign(variable, _) => {
                self.scoping.is_temporary(*variable)
                    && statement.access().is_none_or(|(place, _)| !self.written.contains(&place.memory))
            }
            _ => matches!(statement, Statement::Check { .. }),
        };
        let (last, between) = block.split_last()?;
        between.iter().all(is_repeatable).then_some(())?;
        let side = match last {
            Statement::If { then, otherwise, .. } if otherwise.is_empty() => then,
            Statement::If { then, otherwise, .. } if then.is_empty() => otherwise,
            _ => return self.levels(last),
        };
        Some(self.below(side)?.into_iter().map(|(counter, _)| (counter, true)).collect())
    }

    fn nest(&mut self, code: &mut Builder<'_>, statement: &Statement, like: &Expr) -> Option<()> {
        let counters = self.levels(statement).filter(|counters| counters.len() > 1)?;
        let (mut terms, mut counts) = (self.terms.clone(), Vec::new());
        let [mut all, mut skipped] = [terms.constant(1); 2];
        for &(counter, may_be_skipped) in &counters {
            let length = &self.lengths[&counter];
            if may_be_skipped {
                skipped = terms.multiply(skipped, length.low);
            }
            counts.push(terms.count(length.low, like.ty)?);
            all = terms.multiply(all, length.low);
            terms.adopt(length.needs.clone());
        }
        // A loop whose steps store to places of their own is better as an axis.
        let is_gain = !super::widen::has_storing_loop(std::slice::from_ref(statement));
        (is_gain && terms.as_constant(all).is_none_or(|all| all >= FEWEST_STEPS)).then_some(())?;
        keep_within(&mut terms, all, 1, MAX_ITERATIONS);
        keep_within(&mut terms, skipped, 1, MOST_SKIPPED);
        (self.terms, self.run) = (terms, Some(self.lengths[&counters.last()?.0].low));

        let counts: Vec<_> = counts.into_iter().map(|count| code.atom(count)).collect();
        let end = counts.iter().cloned().reduce(|all, count| all * count)?;
        code.count(Expr::constant(like.ty, 0), end, |code, step| {
            let places: Vec<_> =
                coordinates(step, &counts).into_iter().map(|own| code.value("", own)).collect();
            code.block.extend(dissolved(vec![statement.clone()], &mut places.into_iter()))
        });
        Some(())
    }
}

/// The block with each loop's body in its place, run once so far from its start.
fn dissolved(block: Block, places: &mut impl Iterator<Item = Expr>) -> Block {
    let mut rest = Block::new();
    for mut statement in block {
        if let Statement::For { counter, start, body, .. } = statement {
            let place = places.next().expect("each loop has a place").cast(start.ty);
            rest.push(Statement::Assign(counter, start + place));
            rest.extend(dissolved(body, places));
        } else {
            statement.blocks_mut().for_each(|inner| *inner = dissolved(std::mem::take(inner), places));
            rest.push(statement);
        }
    }
    rest
}
