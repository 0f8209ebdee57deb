//! Variables that a parallel loop assigns but does not declare, other than by a reduction's usual spellings.
//!
//! Once the body is lowered, each is a reduction by its data flow, or takes the last iteration's value, or is refused.

use super::Lowerer;
use super::parallel::Open;
use super::value::{Source, for_each_source};
use crate::ir::{
    self, Array, BinaryOp, Block, Expr, ExprKind, Memory, Place, ReduceOp, Statement, Storage, UnaryOp,
    VariableId, any_statement, for_each_statement, for_each_statement_mut,
};
use proc_macro2::Span;

/// How many definitions one question looks through.
const MOST_STEPS: u32 = 64;

impl Lowerer<'_> {
    /// Notes an assignment to a variable, if the iterations of a parallel loop share it.
    pub(super) fn note_assignment(&mut self, variable: VariableId, span: Span) {
        let (depth, span) = (self.facts.variable(variable).depth, self.shown(span));
        if let Some(open) = self.parallels.get_mut(depth)
            && open.assigned.iter().all(|(known, _)| *known != variable)
        {
            open.assigned.push((variable, span));
        }
    }

    /// Rewrites those assignments in a loop that has just been closed. Gives what must follow the loop.
    pub(super) fn settle_assignments(&mut self, open: &mut Open, body: &mut Block) -> Block {
        let mut after = Block::new();
        for (variable, span) in std::mem::take(&mut open.assigned) {
            self.find_reductions(body, variable);
            let (mut ops, mut is_assigned, mut is_read) = (Vec::new(), false, false);
            ir::for_each_expr(body, &mut |expr| is_read |= expr.as_variable() == Some(variable));
            for_each_statement(body, &mut |statement| match statement {
                Statement::Reduce(own, op, _) if *own == variable && !ops.contains(op) => ops.push(*op),
                Statement::Assign(own, _) => is_assigned |= *own == variable,
                _ => {}
            });
            match ops[..] {
                [] if !is_read => after.push(self.keep_in_memory(variable, body)),
                [op] if !is_assigned => declare(&mut open.reductions, body, (variable, op)),
                _ => {
                    let problem = format!(
                        "{} is declared outside this parallel loop, so each iteration would depend on the one before",
                        self.source_name(Source::Variable(variable))
                    );
                    self.refuse(span, problem, "declare it inside the loop, or reduce into it with one of `+=`, `-=`, `*=`, `&=`, `|=`, `^=`, `x = x.min(v)`, `x = x.max(v)` and `if v > x { x = v; }`");
                    open.reductions.retain(|(own, _)| *own != variable);
                }
            }
        }
        after
    }

    /// Has the loop store to an array of one element, where the last store wins. Gives the statement that reads it back.
    fn keep_in_memory(&mut self, variable: VariableId, body: &mut Block) -> Statement {
        let (name, element) = (self.function[variable].name.clone(), self.function[variable].ty);
        let array =
            self.function.add_array(Array { name, element, dimensions: vec![1], storage: Storage::Local });
        self.introduce(Source::Memory(Memory::Array(array)), true);
        self.emit(Statement::Fill(array, self.function.read(variable)));
        let place = Place::element(array, vec![self.index(0)]);
        for_each_statement_mut(body, &mut |statement| match statement {
            Statement::Assign(own, value) if *own == variable => {
                *statement = Statement::Store(place.clone(), value.take())
            }
            _ => {}
        });
        Statement::Assign(variable, Expr::load(element, place))
    }

    /// Turns assignments to `variable` into `Reduce`s that mean just the same.
    fn find_reductions(&mut self, block: &mut Block, variable: VariableId) {
        let mut at = 0;
        while at < block.len() {
            self.find_extreme(&mut block[at], variable);
            block[at].blocks_mut().for_each(|inner| self.find_reductions(inner, variable));
            if matches!(block[at], Statement::Assign(own, _) if own == variable)
                && find_lazy(block, at, variable).is_none()
            {
                self.find_chain(block, at, variable);
            }
            at += 1;
        }
    }

    fn find_extreme(&self, statement: &mut Statement, variable: VariableId) -> Option<()> {
        let Statement::If { condition, then, otherwise } = statement else { return None };
        let (op, comparison, at) = self.extreme_in(condition, then, variable)?;
        let Statement::Assign(_, value) = &then[at] else { return None };
        let is_alone =
            comparison == *condition && value.ty.is_integer() && then.len() == 1 && otherwise.is_empty();
        let reduction = Statement::Reduce(variable, op, value.clone());
        *if is_alone { statement } else { &mut then[at] } = reduction;
        Some(())
    }

    /// For `if v > best { best = v; .. }`, with any comparison: the operator, the comparison and the assignment's place.
    pub(super) fn extreme_in(
        &self,
        condition: &Expr,
        then: &[Statement],
        variable: VariableId,
    ) -> Option<(ReduceOp, Expr, usize)> {
        let at = then.iter().position(|own| matches!(own, Statement::Assign(own, _) if *own == variable))?;
        let Statement::Assign(_, value) = &then[at] else { return None };
        let mut open = vec![condition];
        let (op, comparison) = loop {
            let comparison = open.pop()?;
            match &comparison.kind {
                ExprKind::Binary(BinaryOp::And, left, right) => open.extend([&**left, &**right]),
                ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual, small, large) => {
                    let compares = |old: &Expr, new: &Expr| {
                        old.as_variable() == Some(variable) && self.expanded(new) == self.expanded(value)
                    };
                    if compares(small, large) || compares(large, small) {
                        break (
                            if compares(small, large) { ReduceOp::Max } else { ReduceOp::Min },
                            comparison,
                        );
                    }
                }
                _ => {}
            }
        };
        let mut is_stale = false;
        for_each_source(comparison, &mut |source| is_stale |= is_written(&then[..at], source));
        (!is_stale).then(|| (op, comparison.clone(), at))
    }

    /// The expression, with each variable replaced by its definition where that keeps its value.
    pub(super) fn expanded(&self, expr: &Expr) -> Expr {
        fn expand(lowerer: &Lowerer<'_>, expr: &Expr, steps: &mut u32) -> Expr {
            let definition =
                expr.as_variable().and_then(|own| lowerer.facts.variable(own).definition.as_ref());
            match definition.filter(|definition| *steps > 0 && lowerer.facts.is_stable(definition)) {
                Some(definition) => {
                    *steps -= 1;
                    expand(lowerer, definition, steps)
                }
                None => expr.map_operands(|operand| expand(lowerer, operand, steps)),
            }
        }
        expand(self, expr, &mut { MOST_STEPS })
    }

    /// `let next = sum + v; sum = next`, through any immutable variables of the block.
    fn find_chain(&mut self, block: &mut Block, end: usize, variable: VariableId) -> Option<()> {
        let Statement::Assign(_, value) = &block[end] else { return None };
        let resolve = |mut expr: Expr, mut at: usize| {
            while let Some(own) = expr.as_variable().filter(|&own| !self.facts.variable(own).mutable)
                && let Some(start) = block[..at]
                    .iter()
                    .rposition(|earlier| matches!(earlier, Statement::Assign(set, _) if *set == own))
                && let Statement::Assign(_, definition) = &block[start]
            {
                (expr, at) = (definition.clone(), start);
            }
            (expr, at)
        };
        let (operation, at) = resolve(value.clone(), end);
        let is_old = |operand: &Expr| {
            let (operand, read) = resolve(operand.clone(), at);
            operand.as_variable() == Some(variable)
                && !is_written(&block[read..end], Source::Variable(variable))
        };
        let (op, operand) = super::reductions::split(&operation, is_old)?;
        let held = self.variable("", operand.ty, false);
        block[end] = Statement::Reduce(variable, op, self.function.read(held));
        block.insert(at, Statement::Assign(held, operand));
        Some(())
    }
}

/// `found = found || test`, where the test may only run while `found` is false; and the like with `&&`.
fn find_lazy(block: &mut Block, at: usize, variable: VariableId) -> Option<()> {
    let [
        ..,
        Statement::Assign(result, old),
        Statement::If { condition, then, otherwise },
        Statement::Assign(_, new),
    ] = &mut block[..=at]
    else {
        return None;
    };
    let op = match &condition.kind {
        ExprKind::Unary(UnaryOp::Not, tested) if **tested == *new => ReduceOp::Or,
        _ => (condition == new).then_some(ReduceOp::And)?,
    };
    let (Statement::Assign(set, test), earlier) = then.split_last()? else { return None };
    let is_untouched = [variable, *result].iter().all(|&own| !is_written(earlier, Source::Variable(own)));
    let fits = old.as_variable() == Some(variable) && new.as_variable() == Some(*result) && set == result;
    (fits && is_untouched && otherwise.is_empty()).then_some(())?;
    let (test, earlier) = (Statement::Reduce(variable, op, test.clone()), earlier.len());
    then.insert(earlier, test);
    block.remove(at);
    Some(())
}

fn is_written(block: &[Statement], source: Source) -> bool {
    any_statement(block, |statement| {
        let mut found = statement.written_memory().is_some_and(|memory| source == Source::Memory(memory));
        statement.for_each_assigned(|variable| found |= source == Source::Variable(variable));
        found
    })
}

/// Lists a reduction with its loop, and with the loops inside it that take part.
fn declare(
    reductions: &mut Vec<(VariableId, ReduceOp)>,
    body: &mut Block,
    reduction: (VariableId, ReduceOp),
) {
    let add =
        |reductions: &mut Vec<_>| reductions.extend((!reductions.contains(&reduction)).then_some(reduction));
    add(reductions);
    for_each_statement_mut(body, &mut |statement| match statement {
        Statement::Parallel(inner) if is_written(&inner.body, Source::Variable(reduction.0)) => {
            add(&mut inner.reductions)
        }
        _ => {}
    });
}
