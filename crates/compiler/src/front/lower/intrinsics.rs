//! The functions that the library declares without a body.

use super::folding::{both, fold, not, subtract};
use super::holding::Keep;
use super::value::{Cells, Iterable, Sequence, Shared};
use super::{Flow, Lowerer, Value};
use crate::front::interface::Layout;
use crate::front::types::{Bounds, Head, Type};
use crate::ir::{BinaryOp, Expr, ExprKind, Half, MathFn, ScalarType, UnaryOp};
use proc_macro2::Span;
use std::rc::Rc;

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
        let iterator = |iteration| Value::Iterator(Iterable::Counted(Shared(iteration)));
        if let Some(stream) = self.stream(name, &values, types) {
            return Ok(Value::Iterator(stream));
        }
        match (name, first.clone().peeled(), types[0].peeled().head) {
            (_, Value::Absent, _) => Err(self.unreachable()),
            ("clone", ..) if self.unit.derives(result, "Clone") => self.target(first, span),
            ("str_bytes" | "str_codes", Value::Scalar(hash), _) => self.letters(&hash, result, span),
            ("len" | "remainder" | "into_remainder", Value::Iterator(iterable), _) => {
                self.left_over(&iterable, name != "len", span)
            }
            ("cycle", Value::Iterator(own), _) if !matches!(&own, Iterable::Counted(own) if !own.0.is_filtered()) => {
                Err(self.refuse(
                    span,
                    "kernels cannot `cycle` an iterator that filters or keeps state",
                    "put `cycle` first",
                ))
            }
            (_, _, Head::Scalar(_)) if result.scalar().is_some() => {
                self.numeric(name, values, result, span).map(Value::Scalar)
            }
            ("cmp_min" | "cmp_max", ..) => self.call_trait(("Ord", &name[4..]), &types[..1], values, span),
            ("next", Value::Iterator(iterable), _) => self.pull(&iterable, &result.inner(), span),
            ("rev", Value::Iterator(Iterable::Stream(_)), _) => Err(self.refuse(
                span,
                "kernels cannot reverse an iterator that keeps state",
                "put `rev` first, or index from both ends",
            )),
            ("try_from", Value::Sequence(sequence), _) => self.as_array(sequence, result, span),
            ("as_chunks" | "as_chunks_mut", Value::Sequence(sequence), _) => {
                self.as_chunks(sequence, result, span)
            }
            ("fits", Value::Fields(ends), Head::Range(bounds)) => {
                let [start, end, length] = [ends[0].clone(), ends[1].clone(), values[1].clone()]
                    .map(|own| self.as_scalar(own, span));
                let (start, end, length) = (start?, end?, length?);
                Ok(Value::Scalar(match (bounds.end, bounds.inclusive) {
                    (false, _) => start.at_most(length),
                    (_, false) => both(start.at_most(end.clone()), end.at_most(length)),
                    (_, true) => both(start.at_most(end.clone() + self.index(1)), end.less(length)),
                }))
            }
            ("from", ..) => Err(self.refuse(
                span,
                "in a kernel `from` converts only numbers",
                "use `as`, or call a method",
            )),
            ("array_from_fn", ..) => self.array_from_fn(first, result, span),
            ("len", Value::Sequence(sequence), _) => Ok(Value::Scalar(sequence.length)),
            ("iter" | "iter_mut", ..) => self.iteration(first, &types[0], span).map(iterator),
            (_, Value::Sequence(_), _) => {
                let size = self.as_scalar(second.unwrap_or(Value::unit()), span)?;
                self.pieces(name, first, size, span).map(iterator)
            }
            (_, Value::Iterator(Iterable::Counted(Shared(inner))), _) => {
                self.adapt(name, inner, second, types[0].inner(), span).map(iterator)
            }
            ("dim", Value::View(view), _) => Ok(Value::Fields(view.1.clone().map(Value::Scalar).into())),
            ("elements", Value::View(view), _) => Ok(Value::Sequence(view.0.clone()).reference()),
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
            "from_f16_bits" => return Ok(fold(first.unary(UnaryOp::FromHalf(Half::F16)))),
            "from_bf16_bits" => return Ok(fold(first.unary(UnaryOp::FromHalf(Half::Bf16)))),
            "to_f16_bits" => return Ok(fold(first.unary(UnaryOp::ToHalf(Half::F16)))),
            "to_bf16_bits" => return Ok(fold(first.unary(UnaryOp::ToHalf(Half::Bf16)))),
            "as_on_x86" => {
                self.unit.confirm_x86(self.shown(span));
                return Ok(first);
            }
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

    /// A table of a string's bytes or characters, as the slice `result` has them.
    fn letters(&mut self, hash: &Expr, result: &Type, span: Span) -> Flow<Value> {
        let Some(text) = self.known_constant(hash).and_then(|hash| self.unit.texts.get(&hash)) else {
            let problem = "a kernel can read the letters of a string only if it knows which string that is when it is compiled";
            return Err(self.refuse(span, problem, "use a byte string, such as `b\"abc\".as_slice()`"));
        };
        let ty = result.peeled().inner().scalar().unwrap_or(ScalarType::U8);
        let numbers: Vec<u64> = if ty == ScalarType::U8 {
            text.bytes().map(u64::from).collect()
        } else {
            text.chars().map(u64::from).collect()
        };
        let list =
            Value::List(numbers.into_iter().map(|bits| Value::Scalar(Expr::constant(ty, bits))).collect());
        self.as_tables(list.reference(), result, "text", span)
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

    /// `try_from` of a slice, whose `result` holds an array or a reference to one.
    fn as_array(&mut self, slice: Sequence, result: &Type, span: Span) -> Flow<Value> {
        let length = self.index(result.inner().peeled().length().unwrap_or(0));
        let array = Value::Sequence(slice.part(self.index(0), length.clone()));
        let outcome =
            |tag, payload| Ok(Value::Fields(vec![Value::Scalar(Expr::word(tag)), payload, Value::unit()]));
        let (array, nothing) = (
            if result.inner().is_reference() { array.reference() } else { array },
            self.zero(&result.inner()),
        );
        self.choose(
            fold(slice.length.equals(length)),
            result,
            span,
            |_| outcome(0, array),
            |_| outcome(1, nothing),
        )
    }

    fn as_chunks(&mut self, slice: Sequence, result: &Type, span: Span) -> Flow<Value> {
        let size = result.inner().peeled().inner().length().unwrap_or(0);
        self.check(Expr::boolean(size > 0), "chunk size must be non-zero", [], span);
        let count = self.steady(fold(slice.length.clone() / self.index(size.max(1))));
        let used = fold(count.clone() * self.index(size));
        let rest = slice.part(used.clone(), subtract(slice.length.clone(), used));
        let (element, outer) =
            (Rc::new(Cells::Grouped(slice.element, size)), [slice.outer, vec![slice.start]].concat());
        let chunks = Sequence { element, outer, start: self.index(0), length: count };
        Ok(Value::Fields([chunks, rest].map(|own| Value::Sequence(own).reference()).into()))
    }

    pub(super) fn size_of(&mut self, ty: &Type, span: Span) -> Flow<Value> {
        let open = |head| match head {
            Head::Adt(id) => !self.unit.definitions[id].is_in_order(),
            other => !matches!(other, Head::Scalar(_) | Head::Array | Head::Constant(..)),
        };
        match ty.head {
            Head::WIDE => Ok(Value::Scalar(self.index(16))),
            _ if !self.unit.holds(ty, &open) => {
                Ok(Value::Scalar(self.index(Layout::of(self.unit, ty).bytes)))
            }
            _ => {
                let problem = format!("only rustc knows the size of `{}`", self.unit.describe(ty));
                Err(self.refuse(
                    span,
                    problem,
                    "use numbers, arrays and `#[repr(C)]` structs, or pass the size as an argument",
                ))
            }
        }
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
