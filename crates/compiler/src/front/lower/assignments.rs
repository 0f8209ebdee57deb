//! Assignment, for every type of value.

use super::arithmetic::is_overloaded;
use super::choices::redirection;
use super::folding::fold;
use super::places::Access;
use super::races::Effect;
use super::value::{Source, choice, stored};
use super::{Flow, Lowerer, Value};
use crate::front::library;
use crate::front::tree::Node;
use crate::front::types::Type;
use crate::ir::{BinaryOp, Expr, ExprKind, Memory, Statement, Storage};
use proc_macro2::Span;

impl Lowerer<'_> {
    pub(super) fn assign(&mut self, target: &Node, source: &Node) -> Flow<Value> {
        let (ty, span, start) = (self.type_of(target), target.span, self.statement_start());
        let value = self.value(source)?;
        let waiting = self.wait(value);
        let place = self.place(target, Access::Mutate)?;
        let mut value = self.take(waiting, &ty, span)?;
        match (&place, &value) {
            (Value::Scalar(place), Value::Scalar(value)) if self.folds_into(place, value, start, span) => {
                return Ok(Value::unit());
            }
            (Value::Scalar(_), _) | (Value::Sequence(_), Value::Sequence(_)) => {}
            _ => {
                // The parts are stored one by one, and a later one must not see an earlier store.
                let (mut written, mut overlaps) = (Vec::new(), false);
                place.for_each_source(&mut |source| written.push(source));
                value.for_each_source(&mut |source| overlaps |= written.contains(&source));
                if overlaps {
                    value = self.hold(value, &ty, span)?;
                }
            }
        }
        self.store(&place, value, &ty, span).map(|()| Value::unit())
    }

    /// `target op= source`.
    pub(super) fn compound(&mut self, op: BinaryOp, target: &Node, source: &Node) -> Flow<Value> {
        let (types, span, start) =
            ([target, source].map(|node| self.type_of(node)), target.span, self.statement_start());
        // Rust evaluates the right side first only where both sides are numbers.
        let (place, value) = if types.iter().all(|ty| ty.scalar().is_some()) {
            let value = self.value(source)?;
            let waiting = self.wait(value);
            let place = self.place(target, Access::Mutate)?;
            (place, self.take(waiting, &types[1], span)?)
        } else {
            let place = self.place(target, Access::Mutate)?;
            let place = self.pinned(place);
            (place, self.value(source)?)
        };
        if is_overloaded(&types) {
            return self.call_trait(
                library::binary_trait(op, true),
                &types,
                vec![place.reference(), value],
                span,
            );
        }
        let Value::Scalar(place) = place else { return Err(self.mistyped(span)) };
        let value = self.as_scalar(value, span)?;
        let result = self.arithmetic(op, place.clone(), value, span)?;
        if !self.folds_into(&place, &result, start, span) {
            self.set(&place, result, span)?;
        }
        Ok(Value::unit())
    }

    /// Writes each part of `value`, none of which reads a part written before it.
    pub(super) fn store(&mut self, place: &Value, value: Value, ty: &Type, span: Span) -> Flow<()> {
        match (place, value) {
            (_, Value::Absent) => Ok(()),
            (Value::Scalar(place), Value::Scalar(value)) => self.set(place, value, span),
            (Value::Fields(places), Value::Fields(values)) => {
                let types = self.field_types(ty, values.len(), span)?;
                places
                    .iter()
                    .zip(values)
                    .zip(types.iter())
                    .try_for_each(|((place, value), ty)| self.store(place, value, ty, span))
            }
            (Value::Sequence(sequence), Value::List(values)) => {
                values.into_iter().zip(0..).try_for_each(|(value, index)| {
                    self.limited(span, |lowerer| {
                        lowerer.store(&sequence.at(lowerer.index(index)), value, &ty.inner(), span)
                    })
                })
            }
            (Value::Sequence(sequence), Value::Repeat(value, length)) => {
                let value = self.hold(*value, &ty.inner(), span)?;
                self.for_each_index(self.index(length), |lowerer, index| {
                    lowerer.store(&sequence.at(index), value, &ty.inner(), span)
                })
            }
            (Value::Sequence(sequence), Value::Sequence(source)) => {
                let copy = |lowerer: &mut Self, index: Expr| {
                    let element = lowerer.element(&source, index.clone());
                    lowerer.store(&sequence.at(index), element, &ty.inner(), span)
                };
                match ty.length() {
                    Some(length) if self.unit.total(ty, |_| 1) <= 4 => {
                        (0..length).try_for_each(|index| copy(self, self.index(index)))
                    }
                    Some(length) => self.for_each_index(self.index(length), copy),
                    None => Err(self.mistyped(span)),
                }
            }
            (Value::Copied(copy), Value::Copied(target) | Value::Reference(target)) => {
                self.store(copy, *target, &ty.inner(), span)
            }
            (Value::Reference(old), Value::Reference(new))
                if let Some(addresses) = redirection(old, &new) =>
            {
                addresses.into_iter().try_for_each(|(old, new)| self.set(&old, new, span))
            }
            (place, value) if *place == value => Ok(()),
            (Value::Absent, _) => {
                let problem = "this reference was declared without a target, but a kernel must know from the start which buffer or variable it leads to";
                Err(self.refuse(
                    span,
                    problem,
                    "give it one where it is declared, such as `&x[..0]`, or keep an index instead",
                ))
            }
            (Value::Reference(_) | Value::View(_), _) => {
                let problem = "this would lead a reference or a view to a buffer or variable that it was not declared with, and devices have no pointers";
                let fix = "declare the reference where it is chosen, as in `let to = if odd { a } else { b };`, or call a helper once for each case";
                Err(self.refuse(span, problem, fix))
            }
            (Value::Iterator(_) | Value::Closure(_), _) => {
                let problem = "a kernel must know which iterator or closure it has when it is compiled";
                Err(self.refuse(span, problem, "write the loop or the call once for each case"))
            }
            _ => Err(self.mistyped(span)),
        }
    }

    pub(super) fn set(&mut self, place: &Expr, value: Expr, span: Span) -> Flow<()> {
        match &place.kind {
            _ if place.ty != value.ty => return Err(self.mistyped(span)),
            _ if let Some(choice) = choice(place) => {
                let is_atomic = |part: &Expr| matches!(&part.kind, ExprKind::Load(own) if self.facts.of(Source::Memory(own.memory)).is_atomic);
                if choice.1.into_iter().any(is_atomic) {
                    let problem = "a kernel must know which buffer an atomic lies in when it is compiled";
                    return Err(self.refuse(span, problem, "make the call once in each branch"));
                }
                let value = self.repeatable(value);
                return self.set_either(choice, |lowerer, side| lowerer.set(side, value.clone(), span));
            }
            ExprKind::Binary(..) if stored(place) != place => {
                return self.set(stored(place), fold(value.cast(stored(place).ty)), span);
            }
            ExprKind::Variable(variable) if self.facts.variable(*variable).mutable => {
                self.note_assignment(*variable, span);
                self.emit(Statement::Assign(*variable, value));
            }
            ExprKind::Load(place) if self.is_writable(place.memory) => {
                self.note_access(place, Effect::Store, span);
                self.emit(Statement::Store(place.clone(), value));
            }
            _ => return Err(self.mistyped(span)),
        }
        Ok(())
    }

    pub(super) fn is_writable(&self, memory: Memory) -> bool {
        match memory {
            Memory::Array(array) => self.function[array].storage == Storage::Local,
            Memory::Area(_) => self.facts.of(Source::Memory(memory)).mutable,
        }
    }
}
