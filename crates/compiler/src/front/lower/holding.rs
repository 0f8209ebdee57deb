//! Keeping values while other code runs, in temporaries and in the user's variables.

use super::value::Source;
use super::{Flow, Lowerer, Stop, Value};
use crate::front::tree::Node;
use crate::front::types::{Head, Type};
use crate::ir::{Expr, ExprKind, ScalarType, VariableId};
use proc_macro2::Span;

/// The most nodes in an expression that is repeated instead of being kept in a temporary.
const SMALL: u32 = 24;

/// How a value is kept.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Keep {
    /// Only what could change is copied.
    Held,
    /// Each scalar that is more than a constant or an immutable variable gets a variable.
    Passed,
    /// Each scalar gets a variable.
    Named,
    /// Every part gets memory of its own, which may be assigned.
    Mutable,
}

/// A value that waits while later operands are lowered.
pub(super) struct Waiting {
    value: Value,
    position: usize,
    clock: u32,
}

fn is_small(expr: &Expr) -> bool {
    let mut nodes = 0;
    expr.walk(&mut |_| nodes += 1);
    nodes <= SMALL
}

impl Lowerer<'_> {
    /// The same scalar in a form that is cheap to repeat and never changes.
    pub(super) fn steady(&mut self, expr: Expr) -> Expr {
        if is_small(&expr) && self.facts.is_stable(&expr) { expr } else { self.define("", expr, false) }
    }

    /// The same scalar in a form that is cheap to repeat and reads no memory, which another thread might change
    /// between a check and a use.
    pub(super) fn repeatable(&mut self, expr: Expr) -> Expr {
        let loads = expr.any(|expr| matches!(expr.kind, ExprKind::Load(_)));
        if is_small(&expr) && !loads { expr } else { self.define("", expr, false) }
    }

    /// The same scalar as a constant, an argument or an immutable variable.
    pub(super) fn atom(&mut self, name: &str, expr: Expr) -> Expr {
        if expr.is_atom() && self.facts.is_stable(&expr) { expr } else { self.define(name, expr, false) }
    }

    /// The same place, with addresses that never change.
    pub(super) fn pinned(&mut self, mut place: Value) -> Value {
        let mut copies: Vec<(VariableId, Expr)> = Vec::new();
        place.for_each_address(&mut |address| {
            address.rewrite(&mut |expr| {
                let Some(variable) = expr.as_variable().filter(|&own| self.facts.variable(own).mutable)
                else {
                    return;
                };
                let index = copies.iter().position(|(own, _)| *own == variable).unwrap_or_else(|| {
                    copies.push((variable, self.define("", expr.clone(), false)));
                    copies.len() - 1
                });
                *expr = copies[index].1.clone();
            });
            *address = self.steady(address.clone());
        });
        place
    }

    pub(super) fn hold(&mut self, value: Value, ty: &Type, span: Span) -> Flow<Value> {
        self.keep(value, ty, "", Keep::Held, span)
    }

    /// Copies what `keep` asks for into variables and arrays named after `name`.
    pub(super) fn keep(
        &mut self,
        value: Value,
        ty: &Type,
        name: &str,
        keep: Keep,
        span: Span,
    ) -> Flow<Value> {
        let mutable = keep == Keep::Mutable;
        Ok(match value {
            Value::Scalar(expr) => Value::Scalar(match keep {
                Keep::Held => self.steady(expr),
                Keep::Passed => self.atom(name, expr),
                Keep::Named | Keep::Mutable => self.define(name, expr, mutable),
            }),
            Value::Fields(fields) => {
                let types = self.field_types(ty, fields.len(), span)?;
                let kept = fields.into_iter().zip(types.iter()).enumerate().map(|(index, (field, own))| {
                    let field = match field {
                        Value::Iterator(iterable) if mutable && ty.is_defined() => {
                            Value::Iterator(self.advancing(iterable, span))
                        }
                        other => other,
                    };
                    self.keep(field, own, &self.part_name(name, ty, index), keep, span)
                });
                Value::Fields(kept.collect::<Flow<_>>()?)
            }
            Value::Sequence(sequence)
                if !mutable && (ty.head == Head::Slice || !self.may_change(&sequence)) =>
            {
                self.pinned(Value::Sequence(sequence))
            }
            Value::Sequence(_) | Value::List(_) | Value::Repeat(..) => {
                self.new_array(value, ty, name, mutable, span)?
            }
            Value::Copied(target) => {
                Value::Copied(Box::new(self.keep(*target, &ty.inner(), name, keep, span)?))
            }
            Value::Reference(place) if !mutable => self.pinned(*place).reference(),
            Value::Reference(target) if self.is_copied(ty) => {
                self.keep(Value::Copied(target), ty, name, keep, span)?
            }
            Value::Reference(mut place) => {
                place.for_each_address(&mut |address| *address = self.define(name, address.clone(), true));
                Value::Reference(place)
            }
            Value::View(_) | Value::Iterator(_) | Value::Closure(_) | Value::Absent => value,
        })
    }

    fn may_change(&self, sequence: &super::value::Sequence) -> bool {
        sequence.element.memories().into_iter().any(|memory| self.facts.of(Source::Memory(memory)).mutable)
    }

    pub(super) fn part_name(&self, name: &str, ty: &Type, index: usize) -> String {
        if name.is_empty() { String::new() } else { format!("{name}_{}", self.unit.field_name(ty, index)) }
    }

    pub(super) fn field_types(&mut self, ty: &Type, count: usize, span: Span) -> Flow<std::rc::Rc<[Type]>> {
        self.unit.fields(ty).filter(|types| types.len() == count).ok_or_else(|| self.mistyped(span))
    }

    /// Whether a variable of this reference type holds a copy of its target, so that it can refer to anything.
    fn is_copied(&self, ty: &Type) -> bool {
        let large = |head| {
            matches!(head, Head::Array | Head::Slice | Head::View { .. } | Head::Iterator | Head::Closure)
        };
        ty.head == Head::Reference { mutable: false }
            && !self.unit.holds(ty, &|head| large(head) || head == Head::Reference { mutable: true })
    }

    /// The value of this type whose scalars are all zero.
    pub(super) fn zero(&self, ty: &Type) -> Value {
        match (ty.head, self.unit.fields(ty)) {
            (Head::Scalar(ty), _) => Value::Scalar(Expr::constant(ty, 0)),
            (Head::Tag(_), _) => Value::Scalar(Expr::constant(ScalarType::U32, 0)),
            (Head::Array, _) => Value::Repeat(Box::new(self.zero(&ty.inner())), ty.length().unwrap_or(0)),
            (_, Some(fields)) => Value::Fields(fields.iter().map(|field| self.zero(field)).collect()),
            _ if self.is_copied(ty) => Value::Copied(Box::new(self.zero(&ty.inner()))),
            _ => Value::Absent,
        }
    }

    pub(super) fn wait(&self, value: Value) -> Waiting {
        Waiting { value, position: self.block.len(), clock: self.facts.clock }
    }

    /// The value as it was when it began to wait. Of several, the latest must be taken first.
    pub(super) fn take(&mut self, waiting: Waiting, ty: &Type, span: Span) -> Flow<Value> {
        let mut stale = false;
        if waiting.clock < self.facts.clock {
            waiting
                .value
                .for_each_source(&mut |source| stale |= self.facts.of(source).written > waiting.clock);
        }
        if !stale {
            return Ok(waiting.value);
        }
        let (later, first) = (self.block.split_off(waiting.position), self.function.variables.len());
        let held = self.hold(waiting.value, ty, span);
        self.block.extend(later);
        // Their definitions were true before the later statements, not now.
        for variable in first..self.function.variables.len() {
            self.facts.of_mut(Source::Variable(VariableId(variable as u32))).definition = None;
        }
        held
    }

    /// As [`Self::take`], for a place that waits as a reference to it. Its contents may change meanwhile.
    pub(super) fn take_place(&mut self, waiting: Waiting, span: Span) -> Flow<Value> {
        match self.take(waiting, &Type::unit(), span)? {
            Value::Reference(place) => Ok(*place),
            _ => Err(self.mistyped(span)),
        }
    }

    /// The values of operands that Rust evaluates from left to right.
    pub(super) fn operands<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Flow<Vec<Value>> {
        let (mut waiting, mut refused) = (Vec::new(), false);
        for node in nodes {
            match self.value(node) {
                Ok(value) => waiting.push((self.wait(value), node)),
                Err(Stop::Refused) => refused = true,
                Err(Stop::Diverged) if refused => break,
                Err(Stop::Diverged) => return Err(Stop::Diverged),
            }
        }
        if refused {
            return Err(Stop::Refused);
        }
        let values = waiting
            .into_iter()
            .rev()
            .map(|(waiting, node)| self.take(waiting, &self.type_of(node), node.span));
        let mut values = values.collect::<Flow<Vec<_>>>()?;
        values.reverse();
        Ok(values)
    }

    pub(super) fn pair(&mut self, left: &Node, right: &Node) -> Flow<(Value, Value)> {
        let [left, right] = self.operands([left, right])?.try_into().map_err(|_| Stop::Refused)?;
        Ok((left, right))
    }
}
