//! Assignments to what the iterations of a parallel loop share: reductions and indexed reductions, in their usual
//! spellings.

use super::folding::fold;
use super::parallel::Open;
use super::races::Effect;
use super::value::{Source, choice, for_each_source, stored};
use super::{Lowerer, Value};
use crate::ir::{
    self, BinaryOp, Block, Expr, ExprKind, Level, MathFn, ReduceOp, Statement, UnaryOp, VariableId,
};
use proc_macro2::Span;

/// Where the lowering of an assignment began.
#[derive(Clone, Copy)]
pub(super) struct Start {
    variables: usize,
    reads: usize,
}

fn spelling(op: ReduceOp) -> &'static str {
    ["`+=`", "`*=`", "`min`", "`max`", "`&=`", "`|=`", "`^=`"][op as usize]
}

/// The operator and operand with which `value` folds into one of its own operands, the first for which `is_old` holds.
pub(super) fn split(value: &Expr, is_old: impl Fn(&Expr) -> bool) -> Option<(ReduceOp, Expr)> {
    use ReduceOp::{Add, And, Max, Min, Mul, Or, Xor};
    match &value.kind {
        ExprKind::Binary(BinaryOp::Subtract, left, right) => {
            is_old(left).then(|| (Add, fold((**right).clone().unary(UnaryOp::Negate))))
        }
        ExprKind::Binary(binary, left, right) => {
            let op =
                [Add, Mul, Min, Max, And, Or, Xor].into_iter().find(|&op| BinaryOp::from(op) == *binary)?;
            let (_, operand) = [(left, right), (right, left)].into_iter().find(|(old, _)| is_old(old))?;
            Some((op, (**operand).clone()))
        }
        ExprKind::Math(MathFn::MulAdd, operands) => {
            is_old(&operands[2]).then(|| (Add, operands[0].clone() * operands[1].clone()))
        }
        _ => None,
    }
}

impl Lowerer<'_> {
    pub(super) fn statement_start(&self) -> Start {
        Start {
            variables: self.function.variables.len(),
            reads: self.parallels.last().map_or(0, |open| open.reads.len()),
        }
    }

    pub(super) fn note_read(&mut self, place: &Value, span: Span) {
        match place {
            _ if self.parallels.is_empty() => {}
            Value::Scalar(place) if let ExprKind::Load(place) = &stored(place).kind => {
                self.note_access(place, Effect::Load, span)
            }
            Value::Scalar(Expr { kind: ExprKind::Variable(variable), .. })
                if self.facts.variable(*variable).mutable =>
            {
                let span = self.shown(span);
                self.parallels.last_mut().into_iter().for_each(|open| open.reads.push((*variable, span)));
            }
            Value::Fields(fields) => fields.iter().for_each(|field| self.note_read(field, span)),
            _ => {}
        }
    }

    /// What the user calls a variable or memory.
    pub(super) fn source_name(&self, source: Source) -> String {
        self.facts.of(source).owner.as_ref().map_or("this".to_owned(), |(_, ident, _)| format!("`{ident}`"))
    }

    /// Emits `place = value` as a `Reduce` or `Update`, if iterations share the place and the value folds into it.
    pub(super) fn folds_into(&mut self, place: &Expr, value: &Expr, start: Start, span: Span) -> bool {
        if let Some(choice) = choice(place).filter(|_| !self.parallels.is_empty()) {
            let Some((op, operand)) = self.folded_operand(place, value, start, !place.ty.is_float()) else {
                return false;
            };
            let operand = self.repeatable(operand);
            let folded = self.set_either(choice, |lowerer, side| {
                let value = side.clone().binary(op.into(), operand.clone());
                if lowerer.folds_into(side, &value, start, span) {
                    Ok(())
                } else {
                    lowerer.set(side, value, span)
                }
            });
            return self.recover(folded).is_ok();
        }
        let (source, scalar) = match &stored(place).kind {
            ExprKind::Variable(variable) => (Source::Variable(*variable), true),
            ExprKind::Load(place) if self.is_writable(place.memory) => (Source::Memory(place.memory), false),
            _ => return false,
        };
        let (depth, mutable) = (self.facts.of(source).depth, self.facts.of(source).mutable);
        if depth >= self.parallels.len() || !mutable {
            return false;
        }
        // Regrouping floats is allowed only where the order is open anyway.
        let Some((op, operand)) = self.folded_operand(place, value, start, scalar || !place.ty.is_float())
        else {
            return false;
        };
        let operand = if stored(place) == place { operand } else { fold(operand.cast(stored(place).ty)) };
        match &stored(place).kind {
            ExprKind::Variable(variable) => self.reduce(*variable, op, operand, start, span),
            ExprKind::Load(place) => {
                self.note_access(place, Effect::Update, span);
                self.emit(Statement::Update(place.clone(), op, operand));
            }
            _ => {}
        }
        true
    }

    /// The operator and operand with which `value` is `place op operand`.
    fn folded_operand(
        &self,
        place: &Expr,
        value: &Expr,
        start: Start,
        regroup: bool,
    ) -> Option<(ReduceOp, Expr)> {
        // In an element, one rounding must stay one.
        let is_fused = matches!(value.kind, ExprKind::Math(..));
        if let Some(found) =
            split(value, |old| (regroup || !is_fused) && self.same(place, old, start, &mut 200))
        {
            return Some(found);
        }
        let ExprKind::Binary(_, left, _) = &value.kind else { return None };
        let (op, right) = split(value, |old| old == &**left)?;
        let (inner, operand) = regroup.then(|| self.folded_operand(place, left, start, regroup))??;
        (inner == op).then(|| (op, operand.binary(op.into(), right)))
    }

    /// Whether two expressions have one value now, looking through this statement's temporaries.
    fn same(&self, left: &Expr, right: &Expr, start: Start, steps: &mut u32) -> bool {
        let definition = |expr: &Expr| {
            let fact =
                self.facts.variable(expr.as_variable().filter(|own| own.0 as usize >= start.variables)?);
            let (definition, mut stale) = (fact.definition.as_ref()?, false);
            for_each_source(definition, &mut |source| stale |= self.facts.of(source).written > fact.written);
            (!stale).then_some(definition)
        };
        *steps = steps.saturating_sub(1);
        match (definition(left), definition(right)) {
            _ if left == right => true,
            _ if *steps == 0 || left.is_atom() != right.is_atom() => false,
            (Some(left), Some(right)) => self.same(left, right, start, steps),
            _ if left.is_atom() => false,
            _ => {
                let (mut shells, mut operands) = ([left.clone(), right.clone()], [Vec::new(), Vec::new()]);
                for (shell, operands) in shells.iter_mut().zip(&mut operands) {
                    shell.for_each_operand_mut(|operand| {
                        operands.push(std::mem::replace(operand, Expr::boolean(false)))
                    });
                }
                shells[0] == shells[1]
                    && operands[0]
                        .iter()
                        .zip(&operands[1])
                        .all(|(left, right)| self.same(left, right, start, steps))
            }
        }
    }

    fn reduce(&mut self, variable: VariableId, op: ReduceOp, operand: Expr, start: Start, span: Span) {
        let depth = self.facts.variable(variable).depth;
        let mut earlier = None;
        for open in &mut self.parallels[depth..] {
            match open.reductions.iter().find(|(own, _)| *own == variable) {
                Some((_, own)) => earlier = earlier.or(Some(*own).filter(|&own| own != op)),
                None => open.reductions.push((variable, op)),
            }
        }
        if let Some(earlier) = earlier {
            let name = self.source_name(Source::Variable(variable));
            let problem = format!(
                "{name} is reduced with {} and with {} in one parallel loop, so its value would depend on the order",
                spelling(earlier),
                spelling(op)
            );
            self.refuse(span, problem, "use one variable for each operator, and combine them after the loop");
        }
        if let Some(open) = self.parallels.last_mut()
            && let Some(own) = open.reads.iter().skip(start.reads).position(|(own, _)| *own == variable)
        {
            open.reads.remove(start.reads + own);
        }
        self.emit(Statement::Reduce(variable, op, operand));
    }

    /// Only a whole device scans.
    pub(super) fn refuse_read_reductions(&mut self, open: &Open, body: &Block, span: Span) {
        for (variable, _) in open.reductions.iter().filter(|_| open.level == Level::Lanes) {
            let mut read = false;
            ir::for_each_expr(body, &mut |expr| read |= expr.as_variable() == Some(*variable));
            if read && self.facts.variable(*variable).depth == self.parallels.len() {
                let span = open.reads.iter().find(|(own, _)| own == variable).map_or(span, |(_, span)| *span);
                let problem = format!(
                    "{} is a reduction of this lanes loop, so it has no value until the loop ends",
                    self.source_name(Source::Variable(*variable))
                );
                self.refuse(
                    span,
                    problem,
                    "read it after the loop; write `x = x.max(v)` in place of `if v > x { x = v }`",
                );
            }
        }
        self.parallels.last_mut().into_iter().for_each(|outer| outer.reads.extend(&open.reads));
    }
}
