//! The functions that the library declares without a body.

use super::arithmetic::{both, fold, not};
use super::holding::Keep;
use super::value::Shared;
use super::{Flow, Lowerer, Value};
use crate::front::types::{Bounds, Head, Type};
use crate::ir::{BinaryOp, Expr, ExprKind, MathFn, UnaryOp};
use proc_macro2::Span;

impl Lowerer<'_> {
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        values: Vec<Value>,
        types: &[Type],
        result: &Type,
        span: Span,
    ) -> Flow<Value> {
        let mut rest = values.iter().cloned();
        let (Some(first), second) = (rest.next(), rest.next()) else { return Err(self.mistyped(span)) };
        let iterator = |iteration| Value::Iterator(Shared(iteration));
        match (name, first.clone().peeled(), types[0].peeled().head) {
            (_, Value::Absent, _) => Err(self.unreachable()),
            ("clone", ..) if self.unit.derives(result, "Clone") => self.target(first, span),
            (_, _, Head::Scalar(_)) if result.scalar().is_some() => {
                self.numeric(name, values, result, span).map(Value::Scalar)
            }
            ("cmp_min" | "cmp_max", ..) => {
                let problem = format!("in a kernel `cmp::{}` takes only integers", &name[4..]);
                Err(self.refuse(span, problem, "dereference its arguments, or use `if`"))
            }
            ("from", ..) => Err(self.refuse(
                span,
                "in a kernel `from` converts only numbers",
                "use `as`, or call a method",
            )),
            ("cloned", ..) if !self.unit.derives(&result.inner(), "Clone") => Err(self.refuse(
                span,
                "kernels can clone a struct or enum only if it derives `Clone`",
                "add `#[derive(Clone, Copy)]`",
            )),
            ("array_from_fn", ..) => self.array_from_fn(first, result, span),
            ("len", Value::Sequence(sequence), _) => Ok(Value::Scalar(sequence.length)),
            ("iter" | "iter_mut", ..) => self.iteration(first, &types[0], span).map(iterator),
            (_, Value::Sequence(_), _) => {
                let size = self.as_scalar(second.unwrap_or(Value::unit()), span)?;
                self.pieces(name, first, size, span).map(iterator)
            }
            (_, Value::Iterator(Shared(inner)), _) => {
                self.adapt(name, inner, second, types[0].inner(), span).map(iterator)
            }
            ("dim", Value::View(view), _) => Ok(Value::Fields(view.1.clone().map(Value::Scalar).into())),
            (_, view @ Value::View(_), _) => Ok(view),
            (_, Value::Fields(ends), Head::Range(bounds)) => {
                self.range_test(&ends, bounds, second, &types[0].peeled().inner(), span)
            }
            _ => Err(self.mistyped(span)),
        }
    }

    fn numeric(&mut self, name: &str, values: Vec<Value>, result: &Type, span: Span) -> Flow<Expr> {
        let operands =
            values.into_iter().map(|value| self.as_scalar(value, span)).collect::<Flow<Vec<_>>>()?;
        let (first, last) = (operands[0].clone(), operands[operands.len() - 1].clone());
        if let Some((function, _)) = MathFn::ALL.iter().find(|(_, own)| *own == name) {
            return Ok(Expr { ty: first.ty, kind: ExprKind::Math(*function, operands) });
        }
        let op = match name {
            "to_bits" | "from_bits" => return Ok(fold(first.bitcast(result.scalar().unwrap_or(last.ty)))),
            "from" => return Ok(fold(first.cast(result.scalar().unwrap_or(last.ty)))),
            "abs" if !first.ty.is_signed() && !first.ty.is_float() => return Ok(first),
            "abs" => return Ok(fold(first.unary(UnaryOp::Abs))),
            "count_ones" => return Ok(fold(first.unary(UnaryOp::CountOnes))),
            "leading_zeros" => return Ok(fold(first.unary(UnaryOp::LeadingZeros))),
            "trailing_zeros" => return Ok(fold(first.unary(UnaryOp::TrailingZeros))),
            "reverse_bits" => return Ok(fold(first.unary(UnaryOp::ReverseBits))),
            "min" | "cmp_min" => BinaryOp::Min,
            "max" | "cmp_max" => BinaryOp::Max,
            "wrapping_add" => BinaryOp::Add,
            "wrapping_sub" => BinaryOp::Subtract,
            "wrapping_mul" => BinaryOp::Multiply,
            "rotate_left" => BinaryOp::RotateLeft,
            _ => return Err(self.mistyped(span)),
        };
        self.arithmetic(op, first, last, span)
    }

    /// `range.contains(item)`, or without an item `range.is_empty()`.
    fn range_test(
        &mut self,
        ends: &[Value],
        bounds: Bounds,
        item: Option<Value>,
        ty: &Type,
        span: Span,
    ) -> Flow<Value> {
        let below = if bounds.inclusive { BinaryOp::LessEqual } else { BinaryOp::Less };
        let (start, end) = (ends[0].clone(), ends[1].clone());
        let Some(item) = item else {
            return self.compare(below, start, end, ty, span).map(|inside| Value::Scalar(not(inside)));
        };
        let mut inside = Expr::boolean(true);
        if bounds.start {
            inside = self.compare(BinaryOp::LessEqual, start, item.clone(), ty, span)?;
        }
        if bounds.end {
            inside = both(inside, self.compare(below, item, end, ty, span)?);
        }
        Ok(Value::Scalar(inside))
    }

    fn array_from_fn(&mut self, make: Value, ty: &Type, span: Span) -> Flow<Value> {
        let array = self.keep(self.zero(ty), ty, "", Keep::Mutable, span)?;
        let sequence = self.sequence(array.clone(), ty, span)?;
        self.for_each_index(sequence.length.clone(), |lowerer, index| {
            let element = lowerer.call_closure(make, vec![Value::Scalar(index.clone())], span)?;
            lowerer.store(&sequence.at(index), element, &ty.inner(), span)
        })?;
        Ok(array)
    }
}
