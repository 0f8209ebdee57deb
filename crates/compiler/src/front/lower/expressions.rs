//! The dispatch on an expression's kind, and those that only build values.

use super::places::Access;
use super::value::{Closure, Shared};
use super::{Flow, Lowerer, Stop, Value};
use crate::front::tree::{Kind, Node};
use crate::front::types::{Head, Type};
use crate::ir::{Expr, ScalarType};
use proc_macro2::Span;
use std::rc::Rc;

impl Lowerer<'_> {
    pub(super) fn value(&mut self, node: &Node) -> Flow<Value> {
        let ty = self.type_of(node);
        if ty.has_error() {
            return Err(Stop::Refused);
        }
        if matches!(node.kind, Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_)) {
            let place = self.place(node, Access::Read)?;
            self.note_read(&place, node.span);
            return Ok(place);
        }
        self.limited(node.span, |lowerer| lowerer.dispatch(node, &ty))
    }

    pub(super) fn scalar(&mut self, node: &Node) -> Flow<Expr> {
        let value = self.value(node)?;
        self.as_scalar(value, node.span)
    }

    /// A scalar, or the target of a reference to one.
    pub(super) fn as_scalar(&mut self, value: Value, span: Span) -> Flow<Expr> {
        match value.peeled() {
            Value::Scalar(expr) => Ok(expr),
            Value::Absent => Err(self.unreachable()),
            _ => Err(self.mistyped(span)),
        }
    }

    fn dispatch(&mut self, node: &Node, ty: &Type) -> Flow<Value> {
        let span = node.span;
        match &node.kind {
            Kind::Bits(bits) if ty.head == Head::WIDE => Ok(Value::Fields(
                [0, *bits].map(|half| Value::Scalar(Expr::constant(ScalarType::U64, half))).into(),
            )),
            Kind::Bits(bits) => {
                Ok(Value::Scalar(Expr::constant(ty.scalar().unwrap_or(ScalarType::U32), *bits)))
            }
            Kind::Float(digits) => self.float(digits, ty, span),
            Kind::Constant(id) => self.constant_item(*id, span),
            Kind::AssociatedConstant(instance) => {
                let instance = self.resolve_instance(instance)?;
                let instance = self.unit.dispatch(&instance, self.shown(span)).ok_or(Stop::Refused)?;
                let id = self.unit.associated_constant(&instance).ok_or_else(|| self.mistyped(span))?;
                self.constant_item(id, span)
            }
            Kind::Fields(fields, rest) => self.fields(fields, rest.as_deref(), ty, span),
            Kind::Zero => Ok(self.zero(ty)),
            Kind::Default => self.default(ty, span),
            Kind::List(elements) => self.operands(elements).map(Value::List),
            Kind::Repeat(element) => {
                self.value(element).map(|element| Value::Repeat(Box::new(element), ty.length().unwrap_or(0)))
            }
            Kind::Borrow { mutable, place } => self.borrow(place, *mutable),
            Kind::Unary(op, operand) => self.unary(*op, operand, span),
            Kind::Binary(operator, left, right) => self.binary(*operator, left, right),
            Kind::Lazy(op, left, right) => self.short_circuit(*op, left, right),
            Kind::Cast(operand) => self.cast(operand, ty),
            Kind::Assign(place, value) => self.assign(place, value),
            Kind::Compound(op, place, value) => self.compound(*op, place, value),
            Kind::Call(instance, arguments, name) => self.call(instance, arguments, ty, *name),
            Kind::Closure(routine) => Ok(Value::Closure(Shared(Rc::new(Closure {
                routine: routine.clone(),
                frame: self.frame.clone(),
            })))),
            Kind::CallClosure(parts) => self.call_written_closure(parts, span),
            Kind::Iterate(source) => {
                let value = self.value(source)?;
                self.iterable(value, &self.type_of(source), source.span).map(Value::Iterator)
            }
            Kind::Duplicate(original) => self.duplicate(original),
            Kind::Block(statements, tail) => self.statements(statements, tail.as_deref()),
            Kind::Let { pattern, value, otherwise } => {
                self.let_statement(pattern, value.as_deref(), otherwise.as_deref(), span)
            }
            Kind::Labelled(target, body) => {
                self.scope(Some(*target), ty, span, |lowerer| lowerer.value(body))
            }
            Kind::Loop(target, body) => self.plain_loop(*target, body, ty),
            Kind::For(counted) => self.counted_loop(counted, span),
            Kind::Break(target, value) => self.break_out(*target, value.as_deref()),
            Kind::Continue(target) => Err(self.continue_loop(*target)),
            Kind::Branches(scrutinee, arms) => self.branches(scrutinee.as_deref(), arms, ty, span),
            Kind::Panic(pieces, values) => self.panic(pieces, values, span),
            Kind::Print(pieces, is_error, values) => self.print(pieces, *is_error, values, span),
            Kind::Checkpoint => self.checkpoint(span),
            Kind::Exchange(pair) => self.exchange(*pair, span),
            Kind::Using(locals, inner) => self.using(locals, inner),
            Kind::Error | Kind::Local(_) | Kind::Field(..) | Kind::Index(..) | Kind::Deref(_) => {
                Err(Stop::Refused)
            }
        }
    }

    fn float(&mut self, digits: &str, ty: &Type, span: Span) -> Flow<Value> {
        let value = match ty.scalar() {
            Some(ty @ ScalarType::F32) => {
                digits.parse::<f32>().map(|value| Expr::constant(ty, value.to_bits().into()))
            }
            _ => digits.parse::<f64>().map(|value| Expr::constant(ScalarType::F64, value.to_bits())),
        };
        value.map(Value::Scalar).map_err(|_| self.mistyped(span))
    }

    fn borrow(&mut self, place: &Node, mutable: bool) -> Flow<Value> {
        let target = self.place(place, if mutable { Access::Mutate } else { Access::Borrow })?;
        Ok(self.pinned(target).reference())
    }

    fn fields(&mut self, given: &[(usize, Node)], rest: Option<&Node>, ty: &Type, span: Span) -> Flow<Value> {
        let mut values = self.operands(given.iter().map(|(_, node)| node).chain(rest))?;
        let base = if rest.is_some() { values.pop() } else { Some(self.zero(ty)) };
        let Some(Value::Fields(mut fields)) = base else { return Err(self.mistyped(span)) };
        for ((index, _), value) in given.iter().zip(values) {
            *fields.get_mut(*index).ok_or(Stop::Refused)? = value;
        }
        Ok(Value::Fields(fields))
    }

    fn default(&mut self, ty: &Type, span: Span) -> Flow<Value> {
        if self.unit.implements("Default", std::slice::from_ref(ty)) {
            return self.call_trait(("Default", "default"), std::slice::from_ref(ty), Vec::new(), span);
        }
        if ty.is_reference() || (ty.is_defined() && !self.unit.has_derive(ty, "Default")) {
            let problem = format!("kernels do not know the default of `{}`", self.unit.describe(ty));
            return Err(self.refuse(span, problem, "add `#[derive(Default)]`, or write the value out"));
        }
        let variant =
            self.unit.definition(ty).filter(|own| own.is_enum).map(|own| own.default_variant().unwrap_or(0));
        Ok(match (ty.head, self.unit.fields(ty)) {
            _ if let Some(variant) = variant => {
                let tag = Value::Scalar(Expr::word(variant as u32));
                match self.zero(ty) {
                    Value::Fields(fields) => {
                        Value::Fields([tag].into_iter().chain(fields.into_iter().skip(1)).collect())
                    }
                    _ => tag,
                }
            }
            (Head::Array, _) => {
                Value::Repeat(Box::new(self.default(&ty.inner(), span)?), ty.length().unwrap_or(0))
            }
            (Head::Tuple | Head::Adt(_), Some(fields)) => {
                Value::Fields(fields.iter().map(|field| self.default(field, span)).collect::<Flow<_>>()?)
            }
            _ => self.zero(ty),
        })
    }

    fn statements(&mut self, statements: &[Node], tail: Option<&Node>) -> Flow<Value> {
        for statement in statements {
            let result = self.value(statement);
            self.recover(result)?;
        }
        tail.map_or(Ok(Value::unit()), |tail| self.value(tail))
    }
}
