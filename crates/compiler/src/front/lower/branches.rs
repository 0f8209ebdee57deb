//! `if`, `match`, `&&` and `||`.

use super::folding::{fold, logical, not};
use super::holding::Keep;
use super::jumps::Join;
use super::{Flow, Lowerer, Stop, Value};
use crate::front::tree::{Arm, Condition, Node, Pattern};
use crate::front::types::Type;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Statement};
use proc_macro2::Span;

/// The most arms that become `If`s inside one another. More follow one another in a scope.
const NESTED_ARMS: usize = 8;
/// The most statements of an arm that run whether or not it is taken.
const SPECULATED: usize = 4;

/// An `if` or `match` while it is lowered.
struct Choice<'a> {
    scrutinee: Option<Value>,
    ty: &'a Type,
    span: Span,
}

/// Whether the expression is safe and cheap to evaluate where the program would not.
fn is_harmless(expr: &Expr) -> bool {
    !expr.any(|expr| match expr.kind {
        ExprKind::Load(_) => true,
        ExprKind::Math(function, _) => !function.is_exact(),
        _ => false,
    })
}

fn is_selectable(then: &Value, otherwise: &Value) -> bool {
    match (then, otherwise) {
        (Value::Scalar(a), Value::Scalar(b)) => a.ty == b.ty && is_harmless(a) && is_harmless(b),
        (Value::Fields(a), Value::Fields(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_selectable(a, b))
        }
        _ => false,
    }
}

fn select(condition: &Expr, then: Value, otherwise: Value) -> Value {
    match (then, otherwise) {
        (Value::Scalar(a), Value::Scalar(b)) => Value::Scalar(fold(condition.clone().select(a, b))),
        (Value::Fields(a), Value::Fields(b)) => {
            Value::Fields(a.into_iter().zip(b).map(|(a, b)| select(condition, a, b)).collect())
        }
        (then, _) => then,
    }
}

impl Lowerer<'_> {
    /// Whether the block only sets immutable variables, harmlessly.
    fn may_always_run(&self, block: &Block) -> bool {
        let harmless = |statement: &Statement| match statement {
            Statement::Assign(variable, value) => {
                !self.facts.variable(*variable).mutable && is_harmless(value)
            }
            _ => false,
        };
        block.len() <= SPECULATED && block.iter().all(harmless)
    }

    pub(super) fn short_circuit(&mut self, op: BinaryOp, left: &Node, right: &Node) -> Flow<Value> {
        let left = self.scalar(left)?;
        self.lazily(op, left, |lowerer| lowerer.scalar(right)).map(Value::Scalar)
    }

    /// `left && right` or `left || right`.
    pub(super) fn lazily(
        &mut self,
        op: BinaryOp,
        left: Expr,
        right: impl FnOnce(&mut Self) -> Flow<Expr>,
    ) -> Flow<Expr> {
        if let Some(bits) = left.as_constant() {
            return if (bits == 1) == (op == BinaryOp::And) { right(self) } else { Ok(left) };
        }
        let (mut block, right) = self.conditional(right);
        match right {
            Err(Stop::Refused) => return right,
            Ok(right) if self.may_always_run(&block) && is_harmless(&right) => {
                self.block.extend(block);
                return Ok(logical(op, left, right));
            }
            _ => {}
        }
        let result = self.define("", left, true);
        block.extend(
            right.ok().zip(result.as_variable()).map(|(right, variable)| Statement::Assign(variable, right)),
        );
        self.emit(Statement::when(
            if op == BinaryOp::And { result.clone() } else { not(result.clone()) },
            block,
        ));
        Ok(result)
    }

    /// `if condition { then } else { otherwise }`, with a value of type `ty`.
    pub(super) fn choose(
        &mut self,
        condition: Expr,
        ty: &Type,
        span: Span,
        then: impl FnOnce(&mut Self) -> Flow<Value>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(bits) = condition.as_constant() {
            return if bits == 1 { then(self) } else { otherwise(self) };
        }
        let join = self.join(ty, span);
        let arms = [self.conditional(then), self.conditional(otherwise)];
        self.combine(condition, arms, join)
    }

    fn combine(&mut self, condition: Expr, arms: [(Block, Flow<Value>); 2], mut join: Join) -> Flow<Value> {
        match arms {
            [(leaving, Err(Stop::Diverged)), (rest, value)] => self.leave_if(condition, leaving, rest, value),
            [(rest, value), (leaving, Err(Stop::Diverged))] => {
                self.leave_if(not(condition), leaving, rest, value)
            }
            [(_, Err(stop)), _] | [_, (_, Err(stop))] => Err(stop),
            [(first, Ok(then)), (second, Ok(otherwise))]
                if self.may_always_run(&first)
                    && self.may_always_run(&second)
                    && is_selectable(&then, &otherwise) =>
            {
                let condition =
                    if matches!(then, Value::Fields(_)) { self.repeatable(condition) } else { condition };
                self.block.extend(first.into_iter().chain(second));
                Ok(select(&condition, then, otherwise))
            }
            [(mut then, Ok(first)), (mut otherwise, Ok(second))] => {
                for (block, value) in [(&mut then, first), (&mut otherwise, second)] {
                    let (stores, arrived) = self.conditional(|lowerer| lowerer.arrive(&mut join, value));
                    arrived?;
                    block.extend(stores);
                }
                self.close(join, Statement::If { condition, then, otherwise })
            }
        }
    }

    /// Runs `leaving`, which never reaches its end, if the condition holds, and else goes on with `rest`.
    fn leave_if(
        &mut self,
        condition: Expr,
        mut leaving: Block,
        rest: Block,
        value: Flow<Value>,
    ) -> Flow<Value> {
        match leaving.as_mut_slice() {
            [Statement::Check { condition: own, operands, .. }]
                if own.as_constant() == Some(0) && operands.iter().all(is_harmless) =>
            {
                *own = not(condition);
                self.block.extend(leaving);
            }
            _ => self.emit(Statement::when(condition, leaving)),
        }
        self.block.extend(rest);
        value
    }

    pub(super) fn branches(
        &mut self,
        scrutinee: Option<&Node>,
        arms: &[Arm],
        ty: &Type,
        span: Span,
    ) -> Flow<Value> {
        let patterns = arms.iter().filter_map(|arm| match arm.conditions.first() {
            Some(Condition::Matches(pattern, None)) => Some(pattern),
            _ => None,
        });
        let patterns: Vec<_> = patterns.collect();
        let scrutinee = scrutinee.map(|node| self.scrutinee(node, &patterns, true)).transpose()?;
        let choice = Choice { scrutinee, ty, span };
        if arms.len() <= NESTED_ARMS && arms.iter().all(|arm| arm.conditions.len() <= 1) {
            return self.nested_arms(&choice, arms);
        }
        self.scope(None, ty, span, |lowerer| {
            let Some((last, others)) = arms.split_last() else { return Err(lowerer.unreachable()) };
            for arm in others {
                let result = lowerer.guarded_arm(&choice, &arm.conditions, &arm.value);
                lowerer.recover(result)?;
            }
            lowerer.last_arm(&choice, last)
        })
    }

    fn nested_arms(&mut self, choice: &Choice, arms: &[Arm]) -> Flow<Value> {
        match arms {
            [] => Err(self.unreachable()),
            [arm, rest @ ..] if !rest.is_empty() && !arm.conditions.is_empty() => {
                let (holds, binding) = self.condition(choice, &arm.conditions[0])?;
                let then = |lowerer: &mut Self| {
                    lowerer.bind_matched(binding, choice.span).and_then(|()| lowerer.value(&arm.value))
                };
                self.choose(holds, choice.ty, choice.span, then, |lowerer| {
                    lowerer.limited(choice.span, |lowerer| lowerer.nested_arms(choice, rest))
                })
            }
            [last, ..] => self.last_arm(choice, last),
        }
    }

    /// rustc has checked that the arms cover every value, so this one needs no test.
    fn last_arm(&mut self, choice: &Choice, arm: &Arm) -> Flow<Value> {
        match (arm.conditions.as_slice(), &choice.scrutinee) {
            ([], _) => {}
            ([Condition::Matches(pattern, None)], Some(value)) => {
                self.bind(pattern, value.clone(), Keep::Named, choice.span)?
            }
            _ => return Err(self.unreachable()),
        }
        self.value(&arm.value)
    }

    /// Leaves the innermost scope with the arm's value if all its conditions hold.
    fn guarded_arm(&mut self, choice: &Choice, conditions: &[Condition], value: &Node) -> Flow<()> {
        let Some((first, rest)) = conditions.split_first() else {
            let value = self.value(value)?;
            return Err(self.leave(self.exits.len() - 1, value));
        };
        let (holds, binding) = self.condition(choice, first)?;
        let taken = |lowerer: &mut Self| {
            lowerer.bind_matched(binding, choice.span)?;
            lowerer.limited(choice.span, |lowerer| lowerer.guarded_arm(choice, rest, value))
        };
        if let Some(bits) = holds.as_constant() {
            return if bits == 1 { taken(self) } else { Ok(()) };
        }
        let (block, result) = self.conditional(taken);
        self.emit(Statement::when(holds, block));
        self.recover(result).or(Ok(()))
    }

    /// Whether the condition holds, and what is to be bound if it does.
    fn condition<'c>(
        &mut self,
        choice: &Choice,
        condition: &'c Condition,
    ) -> Flow<(Expr, Option<(&'c Pattern, Value)>)> {
        let (pattern, value) = match condition {
            Condition::Test(test) => return Ok((self.scalar(test)?, None)),
            Condition::Matches(pattern, Some(node)) => (pattern, self.scrutinee(node, &[pattern], true)?),
            Condition::Matches(pattern, None) => (pattern, choice.scrutinee.clone().ok_or(Stop::Refused)?),
        };
        Ok((self.test(pattern, value.clone(), choice.span)?, Some((pattern, value))))
    }

    fn bind_matched(&mut self, binding: Option<(&Pattern, Value)>, span: Span) -> Flow<()> {
        binding.map_or(Ok(()), |(pattern, value)| self.bind(pattern, value, Keep::Named, span))
    }
}
