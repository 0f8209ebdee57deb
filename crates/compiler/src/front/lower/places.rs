//! Places: variables, fields, elements and sub-slices, with their bounds checks.

use super::folding::{add, fold, subtract};
use super::holding::Keep;
use super::value::Sequence;
use super::{Flow, Lowerer, Stop, Value};
use crate::front::tree::{Kind, Node};
use crate::front::types::{Bounds, Head, Type};
use crate::ir::Expr;
use proc_macro2::Span;

/// What a place is wanted for, which decides how a temporary at its root is kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Borrow,
    Mutate,
}

impl Lowerer<'_> {
    pub(super) fn place(&mut self, node: &Node, access: Access) -> Flow<Value> {
        let span = node.span;
        self.limited(span, |lowerer| match &node.kind {
            Kind::Local(local) => lowerer.local(*local, span),
            Kind::Field(base, index) => {
                let base = lowerer.place(base, access)?;
                lowerer.field(base, *index, span)
            }
            Kind::Index(base, index) => lowerer.indexed(base, index, access),
            Kind::Deref(owner) if lowerer.type_of(owner).is_defined() => {
                let (method, access) = match access {
                    Access::Mutate => (("DerefMut", "deref_mut"), access),
                    _ => (("Deref", "deref"), Access::Borrow),
                };
                let place = lowerer.place(owner, access)?;
                let reference = lowerer.pinned(place).reference();
                let target = lowerer.call_trait(method, &[lowerer.type_of(owner)], vec![reference], span)?;
                lowerer.target(target, span)
            }
            Kind::Deref(reference) => {
                let value = lowerer.place(reference, Access::Read)?;
                lowerer.target(value, span)
            }
            _ => {
                let (value, ty) = (lowerer.value(node)?, lowerer.type_of(node));
                match access {
                    Access::Read => Ok(value),
                    Access::Borrow => lowerer.hold(value, &ty, span),
                    Access::Mutate if let Value::Iterator(iterable) = value => {
                        Ok(Value::Iterator(lowerer.advancing(iterable, span)))
                    }
                    Access::Mutate => lowerer.keep(value, &ty, "", Keep::Mutable, span),
                }
            }
        })
    }

    pub(super) fn field(&mut self, value: Value, index: usize, span: Span) -> Flow<Value> {
        match value {
            Value::Fields(mut fields) if index < fields.len() => Ok(fields.swap_remove(index)),
            _ => Err(self.mistyped(span)),
        }
    }

    /// The place that a reference leads to.
    pub(super) fn target(&mut self, reference: Value, span: Span) -> Flow<Value> {
        match reference {
            Value::Reference(place) => Ok(*place),
            Value::Copied(copy) => Ok(self.steady_copy(*copy)),
            Value::Absent => Err(self.unreachable()),
            _ => Err(self.mistyped(span)),
        }
    }

    /// A reference's copy of its target, safe from the reference being made to lead elsewhere.
    fn steady_copy(&mut self, copy: Value) -> Value {
        match copy {
            Value::Scalar(expr) => Value::Scalar(self.steady(expr)),
            Value::Fields(fields) => {
                Value::Fields(fields.into_iter().map(|field| self.steady_copy(field)).collect())
            }
            Value::Copied(inner) => Value::Copied(Box::new(self.steady_copy(*inner))),
            other => other,
        }
    }

    /// Ends a path that cannot run, such as one that takes the payload of what is always `None`.
    pub(super) fn unreachable(&mut self) -> Stop {
        self.panics += 1;
        Stop::Diverged
    }

    /// An array or slice in memory.
    pub(super) fn sequence(&mut self, value: Value, ty: &Type, span: Span) -> Flow<Sequence> {
        match value {
            Value::Sequence(sequence) => Ok(sequence),
            Value::List(_) | Value::Repeat(..) => {
                let held = self.hold(value, ty, span)?;
                self.sequence(held, ty, span)
            }
            Value::Absent => Err(self.unreachable()),
            _ => Err(self.mistyped(span)),
        }
    }

    fn indexed(&mut self, base: &Node, index: &Node, access: Access) -> Flow<Value> {
        let (span, types) = (base.span, [base, index].map(|node| self.type_of(node)));
        let place = self.place(base, if access == Access::Read { Access::Borrow } else { access })?;
        let waiting = self.wait(place.reference());
        let position = self.value(index)?;
        let place = self.take_place(waiting, span)?;
        let elements = match &place {
            Value::Sequence(sequence) => Some(sequence.clone()),
            Value::View(view) => Some(view.0.clone()),
            _ => None,
        };
        let first = self.faults.len();
        let element = match (place, position, self.type_of(index).head) {
            (place, position, _) if types[0].is_defined() => {
                let method =
                    if access == Access::Mutate { ("IndexMut", "index_mut") } else { ("Index", "index") };
                let element = self.call_trait(method, &types, vec![place.reference(), position], span)?;
                self.target(element, span)
            }
            (Value::View(view), Value::Fields(indices) | Value::List(indices), _) => {
                self.view_element(&view, indices, span)
            }
            (Value::View(view), array, _) => {
                let array = self.sequence(array, &self.type_of(index), span)?;
                self.view_element(&view, vec![array.at(self.index(0)), array.at(self.index(1))], span)
            }
            (Value::Sequence(sequence), Value::Fields(ends), Head::Range(bounds)) => {
                self.sub_slice(&sequence, ends, bounds, span)
            }
            (Value::Sequence(sequence), Value::Scalar(index), _) => {
                let (index, length) = (self.repeatable(index), sequence.length.clone());
                let message = "index out of bounds: the len is {} but the index is {}";
                self.check(fold(index.clone().less(length.clone())), message, [length, index.clone()], span);
                Ok(if access == Access::Read { self.element(&sequence, index) } else { sequence.at(index) })
            }
            _ => Err(self.mistyped(span)),
        };
        elements.iter().for_each(|elements| self.name_checks(first, elements));
        element
    }

    fn two_indices(&mut self, values: Vec<Value>, span: Span) -> Flow<[Expr; 2]> {
        let Ok([Value::Scalar(first), Value::Scalar(second)]) = <[Value; 2]>::try_from(values) else {
            return Err(self.mistyped(span));
        };
        Ok([self.repeatable(first), self.repeatable(second)])
    }

    fn view_element(
        &mut self,
        (elements, shape): &(Sequence, [Expr; 2]),
        indices: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        let indices = self.two_indices(indices, span)?;
        for (index, length) in indices.iter().zip(shape) {
            let message = "ndarray: index [{}, {}] is out of bounds for array of shape [{}, {}]";
            self.check(
                index.clone().less(length.clone()),
                message,
                indices.iter().chain(shape).cloned(),
                span,
            );
        }
        let [row, column] = indices;
        Ok(elements.at(add(row * shape[1].clone(), column)))
    }

    fn sub_slice(
        &mut self,
        sequence: &Sequence,
        ends: Vec<Value>,
        bounds: Bounds,
        span: Span,
    ) -> Flow<Value> {
        let ([start, mut end], length) = (self.two_indices(ends, span)?, sequence.length.clone());
        let at_most = |low: &Expr, high: &Expr| fold(low.clone().at_most(high.clone()));
        if start.as_constant() != Some(0) {
            let message = "range start index {} out of range for slice of length {}";
            self.check(at_most(&start, &length), message, [start.clone(), length.clone()], span);
        }
        if !bounds.end {
            return Ok(Value::Sequence(sequence.part(start.clone(), subtract(length, start))));
        }
        let inside =
            if bounds.inclusive { fold(end.clone().less(length.clone())) } else { at_most(&end, &length) };
        self.check(
            inside,
            "range end index {} out of range for slice of length {}",
            [end.clone(), length],
            span,
        );
        if bounds.inclusive {
            end = add(end, self.index(1));
        }
        if start.as_constant() != Some(0) {
            self.check(
                at_most(&start, &end),
                "slice index starts at {} but ends at {}",
                [start.clone(), end.clone()],
                span,
            );
        }
        Ok(Value::Sequence(sequence.part(start.clone(), subtract(end, start))))
    }
}
