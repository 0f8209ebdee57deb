//! Iterators, as a count and a rule that gives the item at each position.

use super::folding::{add, either, fold, not, subtract};
use super::value::{Extent, Iterable, Iteration, Rule, Sequence, Shared, Stream};
use super::{Flow, Lowerer, Value};
use crate::front::library::with_sign;
use crate::front::tree::Target;
use crate::front::types::{Bounds, Head, Type};
use crate::ir::{BinaryOp, Expr, ScalarType};
use proc_macro2::Span;
use std::rc::Rc;

impl Iteration {
    /// Whether each item is its position, as a `ty`.
    pub fn gives_its_position(&self, ty: ScalarType) -> bool {
        matches!(&self.rule, Rule::Numbers(start) if *start == Expr::constant(ty, 0))
    }

    /// Whether the adaptor `name` can find this iterator's items from their positions. `std` runs a closure even for the
    /// items that a later adaptor drops.
    pub fn suits(&self, name: &str) -> bool {
        let skips = ["step_by", "skip", "take", "zip"].contains(&name);
        !((skips && self.has(|rule| matches!(rule, Rule::Map(..))))
            || ((skips || name == "enumerate") && self.is_filtered()))
    }

    /// Whether `test` holds for the rule of this iterator or of one that it adapts.
    fn has(&self, test: fn(&Rule) -> bool) -> bool {
        test(&self.rule)
            || match &self.rule {
                Rule::Picked { inner, .. } | Rule::Enumerate(inner) | Rule::Copied(inner) => inner.has(test),
                Rule::Map(inner, _) | Rule::Filter(inner, ..) | Rule::Cycled(inner) => inner.has(test),
                Rule::Numbers(_) | Rule::Elements { .. } | Rule::Pieces { .. } | Rule::Zip(_) => false,
            }
    }

    pub fn is_filtered(&self) -> bool {
        self.has(|rule| matches!(rule, Rule::Filter(..)))
    }

    pub fn is_endless(&self) -> bool {
        matches!(self.extent, Extent::Endless)
    }
}

fn least(left: Expr, right: Expr) -> Expr {
    let ty = if left.ty == right.ty { left.ty } else { ScalarType::U64 };
    fold(fold(left.cast(ty)).binary(BinaryOp::Min, fold(right.cast(ty))))
}

/// `left - right`, or zero.
fn excess(left: Expr, right: Expr) -> Expr {
    if right.as_constant() == Some(0) && !left.ty.is_signed() {
        return left;
    }
    subtract(fold(left.binary(BinaryOp::Max, right.clone())), right)
}

/// `count / size`, rounded up.
fn groups(count: Expr, size: Expr) -> Expr {
    let partial = fold(fold(count.clone() % size.clone()).differs(Expr::constant(count.ty, 0)));
    add(fold(count.clone() / size), fold(partial.cast(count.ty)))
}

impl Lowerer<'_> {
    fn made(&mut self, count: Expr, extent: Extent, rule: Rule) -> Rc<Iteration> {
        Rc::new(Iteration { count: self.steady(count), extent, rule })
    }

    /// `value.into_iter()`.
    pub(super) fn iterable(&mut self, value: Value, ty: &Type, span: Span) -> Flow<Iterable> {
        match (value.clone().peeled(), ty.is_reference()) {
            // What a loop takes through a reference must be gone from the iterator itself.
            (Value::Iterator(iterable), true) => Ok(Iterable::stream(Stream::Borrowed(iterable))),
            (Value::Iterator(iterable), false) => Ok(iterable),
            _ => self.iteration(value, ty, span).map(|counted| Iterable::Counted(Shared(counted))),
        }
    }

    /// Likewise, of a range, an array, or a reference to an array or slice.
    pub(super) fn iteration(&mut self, value: Value, ty: &Type, span: Span) -> Flow<Rc<Iteration>> {
        match (self.hold(value, ty, span)?, ty.head) {
            (Value::Fields(ends), Head::Range(bounds)) => match ends.as_slice() {
                [Value::Scalar(start), Value::Scalar(end)] if start.ty.is_integer() && start.ty == end.ty => {
                    Ok(self.numbers(start.clone(), end.clone(), bounds))
                }
                _ => Err(self.refuse(
                    span,
                    "a kernel loops only over ranges of integers of up to 64 bits",
                    "loop over such numbers, and convert each",
                )),
            },
            (value, _) => {
                let sequence = self.pinned_sequence(value, span)?;
                Ok(self.made(
                    sequence.length.clone(),
                    Extent::Exact,
                    Rule::Elements { sequence, borrowed: ty.is_reference() },
                ))
            }
        }
    }

    fn pinned_sequence(&mut self, value: Value, span: Span) -> Flow<Sequence> {
        let place = self.pinned(value.peeled());
        self.sequence(place, &Type::unit(), span)
    }

    fn numbers(&mut self, start: Expr, end: Expr, bounds: Bounds) -> Rc<Iteration> {
        let ty = start.ty;
        let counting =
            if ty.bits() == 64 && !ty.is_pointer_sized() { ScalarType::U64 } else { self.unit.usize() };
        let (zero, rule) = (Expr::constant(counting, 0), Rule::Numbers(start.clone()));
        if !bounds.end {
            return self.made(Expr::constant(ScalarType::U64, u64::MAX), Extent::Endless, rule);
        }
        let distance =
            fold(fold(excess(end.clone(), start.clone()).cast(with_sign(ty, false))).cast(counting));
        if !bounds.inclusive {
            return self.made(distance, Extent::Exact, rule);
        }
        let distance = self.steady(distance);
        let nonempty = fold(start.at_most(end));
        if ty.bits() < 32 {
            return self.made(add(distance, fold(nonempty.cast(counting))), Extent::Exact, rule);
        }
        let fits = fold(fold(distance.clone() + Expr::constant(counting, 1)).differs(zero));
        let count = add(distance, fold(super::folding::both(nonempty, fits.clone()).cast(counting)));
        self.made(count, Extent::ExactIf(fits), rule)
    }

    /// The count, where something depends on its exact value.
    pub(super) fn exact_count(&mut self, iteration: &Iteration, span: Span) -> Expr {
        if let Extent::ExactIf(fits) = &iteration.extent {
            self.check(fits.clone(), "this range has more items than a kernel can count", [], span);
        }
        iteration.count.clone()
    }

    /// The method `name` of a slice that cuts it into pieces.
    pub(super) fn pieces(&mut self, name: &str, slice: Value, size: Expr, span: Span) -> Flow<Rc<Iteration>> {
        let (sequence, size) = (self.pinned_sequence(slice, span)?, self.steady(size));
        let message =
            if name == "windows" { "window size must be non-zero" } else { "chunk size must be non-zero" };
        self.check(fold(size.clone().differs(self.index(0))), message, [], span);
        let length = sequence.length.clone();
        let (count, step, full) = match name {
            "windows" => (excess(length, subtract(size.clone(), self.index(1))), self.index(1), true),
            "chunks" | "chunks_mut" => (groups(length, size.clone()), size.clone(), false),
            _ => (fold(length / size.clone()), size.clone(), true),
        };
        Ok(self.made(count, Extent::Exact, Rule::Pieces { sequence, size, step, full }))
    }

    /// The adaptor `name` of an iterator whose items have type `item`.
    pub(super) fn adapt(
        &mut self,
        name: &str,
        inner: Rc<Iteration>,
        argument: Option<Value>,
        item: Type,
        span: Span,
    ) -> Flow<Rc<Iteration>> {
        let (count, extent, ty) = (inner.count.clone(), inner.extent.clone(), inner.count.ty);
        let exact = if inner.is_endless() { Extent::Endless } else { Extent::Exact };
        let zero = Expr::constant(ty, 0);
        Ok(match (name, argument) {
            ("enumerate", _) => self.made(count, extent, Rule::Enumerate(inner)),
            ("copied" | "cloned", _) => self.made(count, extent, Rule::Copied(inner)),
            ("map", Some(closure)) => self.made(count, extent, Rule::Map(inner, closure)),
            ("filter", Some(closure)) => self.made(count, extent, Rule::Filter(inner, closure, item)),
            ("cycle", _) if !inner.is_filtered() => {
                let is_empty = self.exact_count(&inner, span).equals(zero);
                let [none, all] = [0, u64::MAX].map(|count| Expr::constant(ScalarType::U64, count));
                self.made(fold(fold(is_empty).select(none, all)), Extent::Exact, Rule::Cycled(inner))
            }
            ("rev", _) => {
                let first = subtract(self.exact_count(&inner, span), Expr::constant(ty, 1));
                self.made(count, exact, Rule::Picked { inner, first, step: None, down: true })
            }
            ("zip", Some(Value::Iterator(Iterable::Counted(Shared(other))))) => {
                let (count, extent) = match (&inner.extent, &other.extent) {
                    (Extent::Endless, _) => (other.count.clone(), other.extent.clone()),
                    (_, Extent::Endless) => (count, extent),
                    (Extent::ExactIf(a), Extent::ExactIf(b)) => {
                        (least(count, other.count.clone()), Extent::ExactIf(either(a.clone(), b.clone())))
                    }
                    _ => (least(count, other.count.clone()), Extent::Exact),
                };
                self.made(count, extent, Rule::Zip([inner, other]))
            }
            ("take", Some(Value::Scalar(limit))) => {
                let count = if inner.is_endless() { limit } else { least(count, limit) };
                self.made(count, Extent::Exact, Rule::Picked { inner, first: zero, step: None, down: false })
            }
            ("skip", Some(Value::Scalar(first))) => {
                let first = self.steady(fold(first.cast(ty)));
                let count = excess(self.exact_count(&inner, span), first.clone());
                self.made(count, exact, Rule::Picked { inner, first, step: None, down: false })
            }
            ("step_by", Some(Value::Scalar(step))) => {
                let step = self.steady(fold(step.cast(ty)));
                self.check(fold(step.clone().differs(zero.clone())), "assertion failed: step != 0", [], span);
                let count = if inner.is_endless() {
                    count
                } else {
                    groups(self.exact_count(&inner, span), step.clone())
                };
                self.made(count, exact, Rule::Picked { inner, first: zero, step: Some(step), down: false })
            }
            _ => return Err(self.mistyped(span)),
        })
    }

    /// How many items an iterator has left, or with `remainder` what `chunks_exact` leaves out.
    pub(super) fn left_over(&mut self, iterable: &Iterable, remainder: bool, span: Span) -> Flow<Value> {
        let (counted, position) = match iterable {
            Iterable::Counted(Shared(counted)) => (counted, Expr::constant(counted.count.ty, 0)),
            Iterable::Stream(Shared(stream)) => match &**stream {
                Stream::Cursor(counted, position) => (counted, position.clone()),
                Stream::Borrowed(inner) => return self.left_over(inner, remainder, span),
                _ => {
                    return Err(self.refuse(
                        span,
                        "kernels do not know the length of an iterator that keeps state",
                        "use `count`",
                    ));
                }
            },
        };
        Ok(match &counted.rule {
            Rule::Pieces { sequence, size, .. } if remainder => {
                let used = self.steady(fold(counted.count.clone() * size.clone()));
                Value::Sequence(sequence.part(used.clone(), subtract(sequence.length.clone(), used)))
                    .reference()
            }
            _ => Value::Scalar(fold(subtract(counted.count.clone(), position).cast(self.unit.usize()))),
        })
    }

    /// The item at a position below the count. A filter continues the loop `target` instead.
    pub(super) fn item(
        &mut self,
        iteration: &Iteration,
        position: Expr,
        target: Target,
        span: Span,
    ) -> Flow<Value> {
        self.limited(span, |lowerer| lowerer.apply_rule(iteration, position, target, span))
    }

    fn apply_rule(
        &mut self,
        iteration: &Iteration,
        position: Expr,
        target: Target,
        span: Span,
    ) -> Flow<Value> {
        let index = fold(position.clone().cast(self.unit.usize()));
        Ok(match &iteration.rule {
            Rule::Numbers(start) => Value::Scalar(add(start.clone(), fold(position.cast(start.ty)))),
            Rule::Elements { sequence, borrowed: true } => sequence.at(index).reference(),
            Rule::Elements { sequence, borrowed: false } => sequence.at(index),
            Rule::Pieces { sequence, size, step, full } => {
                let start =
                    if step.as_constant() == Some(1) { index } else { self.steady(index * step.clone()) };
                let length = if *full {
                    size.clone()
                } else {
                    least(size.clone(), sequence.length.clone() - start.clone())
                };
                Value::Sequence(sequence.part(start, length)).reference()
            }
            Rule::Picked { inner, first, step, down } => {
                let position = fold(position.cast(first.ty));
                let offset = step.clone().map_or(position.clone(), |step| position * step);
                let position =
                    self.steady(if *down { first.clone() - offset } else { add(first.clone(), offset) });
                self.item(inner, position, target, span)?
            }
            Rule::Cycled(inner) => {
                let period = inner
                    .count
                    .clone()
                    .cast(position.ty)
                    .binary(BinaryOp::Max, Expr::constant(position.ty, 1));
                let position = self.steady(fold(fold(position % fold(period)).cast(inner.count.ty)));
                self.item(inner, position, target, span)?
            }
            Rule::Enumerate(inner) => {
                Value::Fields(vec![Value::Scalar(index), self.item(inner, position, target, span)?])
            }
            Rule::Zip([left, right]) => Value::Fields(vec![
                self.item(left, position.clone(), target, span)?,
                self.item(right, position, target, span)?,
            ]),
            Rule::Copied(inner) => {
                let reference = self.item(inner, position, target, span)?;
                self.target(reference, span)?
            }
            Rule::Map(inner, closure) => {
                let item = self.item(inner, position, target, span)?;
                self.call_closure(closure.clone(), vec![item], span)?
            }
            Rule::Filter(inner, closure, ty) => {
                let item = self.item(inner, position, target, span)?;
                let item = self.hold(item, ty, span)?;
                let wanted = self.call_closure(closure.clone(), vec![item.clone().reference()], span)?;
                let unwanted = not(self.as_scalar(wanted, span)?);
                self.choose(unwanted, ty, span, |lowerer| Err(lowerer.continue_loop(target)), |_| Ok(item))?
            }
        })
    }
}
