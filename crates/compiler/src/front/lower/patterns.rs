//! Testing values against patterns, and binding names.

use super::folding::{add, both, either, fold, not, subtract};
use super::holding::Keep;
use super::places::Access;
use super::{Flow, Lowerer, Stop, Value};
use crate::front::syntax::name_of;
use crate::front::tree::{Node, Pattern};
use crate::front::types::{Head, Type};
use crate::ir::{BinaryOp, Expr};
use proc_macro2::Span;
use std::rc::Rc;

impl Lowerer<'_> {
    pub(super) fn let_statement(
        &mut self,
        pattern: &Pattern,
        value: Option<&Node>,
        otherwise: Option<&Node>,
        span: Span,
    ) -> Flow<Value> {
        let Some(node) = value else { return self.declare_unset(pattern, span).map(|()| Value::unit()) };
        let tested = otherwise.is_some() || pattern.cases().is_some();
        let value = self.scrutinee(node, &[pattern], tested)?;
        if let Some(otherwise) = otherwise {
            let fails = not(self.test(pattern, value.clone(), node.span)?);
            self.choose(
                fails,
                &Type::unit(),
                span,
                |lowerer| lowerer.value(otherwise),
                |_| Ok(Value::unit()),
            )?;
        }
        self.bind(pattern, value, Keep::Named, node.span).map(|()| Value::unit())
    }

    /// `let x;`, which is a variable that starts as zero.
    fn declare_unset(&mut self, pattern: &Pattern, span: Span) -> Flow<()> {
        match pattern {
            Pattern::Bind { local, .. } => {
                let zero = self.zero(&self.resolve(&self.frame.body.locals[*local].ty));
                self.bind_local(*local, zero, Keep::Mutable, span)
            }
            Pattern::Fields(parts) | Pattern::Elements(parts) => {
                parts.iter().try_for_each(|(_, part)| self.declare_unset(part, span))
            }
            _ => Ok(()),
        }
    }

    /// The value or place that these patterns are matched against. If it is `tested`, other code may run before
    /// its parts are bound.
    pub(super) fn scrutinee(&mut self, node: &Node, patterns: &[&Pattern], tested: bool) -> Flow<Value> {
        let borrows = |mutable| {
            patterns.iter().any(|own| {
                own.any(&|part| matches!(part, Pattern::Bind { borrow, .. } if *borrow == Some(mutable)))
            })
        };
        let ty = self.type_of(node);
        if !ty.is_reference() && (borrows(true) || borrows(false)) {
            let place = self.place(node, if borrows(true) { Access::Mutate } else { Access::Borrow })?;
            return Ok(self.pinned(place));
        }
        let value = self.value(node)?;
        match value {
            _ if !tested => Ok(value),
            Value::Scalar(_) | Value::Reference(_) => self.hold(value, &ty, node.span),
            _ if node.is_place() => Ok(self.pinned(value)),
            _ => self.hold(value, &ty, node.span),
        }
    }

    fn part(&mut self, pattern: &Pattern, value: &Value, index: usize, span: Span) -> Flow<Value> {
        match (pattern, value) {
            (Pattern::Fields(_), Value::Fields(parts)) | (Pattern::Elements(_), Value::List(parts))
                if index < parts.len() =>
            {
                Ok(parts[index].clone())
            }
            (Pattern::Elements(_), Value::Repeat(element, _)) => Ok((**element).clone()),
            (Pattern::Elements(_), Value::Sequence(sequence)) => Ok(sequence.at(self.index(index as u64))),
            _ => Err(self.mistyped(span)),
        }
    }

    fn length(&mut self, value: &Value, span: Span) -> Flow<Expr> {
        match value {
            Value::Sequence(sequence) => Ok(sequence.length.clone()),
            Value::List(elements) => Ok(self.index(elements.len() as u64)),
            Value::Repeat(_, length) => Ok(self.index(*length)),
            _ => Err(self.mistyped(span)),
        }
    }

    /// Each pattern inside a [`Pattern::Slice`], with its part of a value that is long enough.
    fn slice_parts<'p>(
        &mut self,
        pattern: &'p Pattern,
        value: &Value,
        span: Span,
    ) -> Flow<Vec<(&'p Pattern, Value)>> {
        let Pattern::Slice(parts, rest) = pattern else { return Err(self.mistyped(span)) };
        let (before, count) =
            (rest.as_ref().map_or(parts.len(), |(position, _)| *position), parts.len() as u64);
        let others = subtract(self.length(value, span)?, self.index(count));
        let mut found = Vec::new();
        for (index, inner) in parts.iter().enumerate() {
            let at =
                add(self.index(index as u64), if index < before { self.index(0) } else { others.clone() });
            found.push((
                inner,
                match (value, at.as_constant()) {
                    (Value::Sequence(sequence), _) => sequence.at(at),
                    (_, at) => {
                        self.part(&Pattern::Elements(Vec::new()), value, at.unwrap_or(0) as usize, span)?
                    }
                },
            ));
        }
        let middle = match (value, others.as_constant().unwrap_or(0)) {
            (Value::Sequence(sequence), _) => {
                Value::Sequence(sequence.part(self.index(before as u64), others))
            }
            (Value::List(elements), length) => {
                Value::List(elements.iter().skip(before).take(length as usize).cloned().collect())
            }
            (Value::Repeat(element, _), length) => Value::Repeat(element.clone(), length),
            _ => return Err(self.mistyped(span)),
        };
        found.extend(rest.iter().map(|(_, rest)| (&**rest, middle.clone())));
        Ok(found)
    }

    /// Whether the value matches.
    pub(super) fn test(&mut self, pattern: &Pattern, value: Value, span: Span) -> Flow<Expr> {
        match (pattern, value) {
            (Pattern::Any, _) | (_, Value::Absent) => Ok(Expr::boolean(true)),
            (Pattern::Bind { rest, .. }, value) => self.test(rest, value, span),
            (Pattern::Equals(node), value) => match (self.value(node)?, value) {
                (Value::Scalar(constant), Value::Scalar(flag)) if constant == Expr::boolean(true) => Ok(flag),
                (Value::Scalar(constant), Value::Scalar(flag)) if constant == Expr::boolean(false) => {
                    Ok(not(flag))
                }
                (constant, value) => {
                    self.compare(BinaryOp::Equal, value, constant, &self.type_of(node), span)
                }
            },
            (Pattern::Range { start, end, inclusive }, value) => {
                let mut inside = Expr::boolean(true);
                if let Some(start) = start {
                    let bound = self.value(start)?;
                    inside =
                        self.compare(BinaryOp::LessEqual, bound, value.clone(), &self.type_of(start), span)?;
                }
                if let Some(end) = end {
                    let (bound, op) =
                        (self.value(end)?, if *inclusive { BinaryOp::LessEqual } else { BinaryOp::Less });
                    inside = both(inside, self.compare(op, value, bound, &self.type_of(end), span)?);
                }
                Ok(inside)
            }
            (Pattern::Fields(parts) | Pattern::Elements(parts), value) => {
                let mut all = Expr::boolean(true);
                for (index, inner) in parts {
                    let part = self.part(pattern, &value, *index, span)?;
                    all = self.guarded_test(all, inner, part, span)?;
                }
                Ok(all)
            }
            (Pattern::Slice(parts, rest), value) => {
                let (length, least) = (self.length(&value, span)?, self.index(parts.len() as u64));
                let fits = fold(if rest.is_some() { least.at_most(length) } else { least.equals(length) });
                // An element may be read only if it is there.
                self.lazily(BinaryOp::And, fits, |lowerer| {
                    let parts = lowerer.slice_parts(pattern, &value, span)?;
                    parts.into_iter().try_fold(Expr::boolean(true), |all, (inner, part)| {
                        lowerer.guarded_test(all, inner, part, span)
                    })
                })
            }
            (Pattern::Deref(inner), Value::Reference(target) | Value::Copied(target)) => {
                self.test(inner, *target, span)
            }
            (Pattern::Deref(_), _) => Err(self.mistyped(span)),
            (Pattern::Or(cases), value) => cases.iter().try_fold(Expr::boolean(false), |any, case| {
                let any = either(any, self.test(case, value.clone(), span)?);
                Ok(self.repeatable(any))
            }),
        }
    }

    /// `earlier && value matches`. The reference in a `None` leads nowhere, so it must not be followed.
    fn guarded_test(&mut self, earlier: Expr, pattern: &Pattern, value: Value, span: Span) -> Flow<Expr> {
        let follows = pattern.any(&|part| matches!(part, Pattern::Deref(_)));
        let all = match follows {
            true => self.lazily(BinaryOp::And, earlier, |lowerer| lowerer.test(pattern, value, span))?,
            false => both(earlier, self.test(pattern, value, span)?),
        };
        Ok(self.repeatable(all))
    }

    /// Binds the names of a pattern that matches. `keep` is for the immutable ones.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Value, keep: Keep, span: Span) -> Flow<()> {
        match pattern {
            Pattern::Or(cases) if pattern.binds() => self.bind_first_match(cases, value, keep, span),
            Pattern::Any | Pattern::Equals(_) | Pattern::Range { .. } | Pattern::Or(_) => Ok(()),
            Pattern::Slice(..) => {
                let parts = self.slice_parts(pattern, &value, span)?;
                parts.into_iter().try_for_each(|(inner, part)| self.bind(inner, part, keep, span))
            }
            Pattern::Bind { local, borrow, rest } => {
                self.bind(rest, value.clone(), keep, span)?;
                self.bind_local(*local, if borrow.is_some() { value.reference() } else { value }, keep, span)
            }
            Pattern::Fields(parts) | Pattern::Elements(parts) => {
                parts.iter().try_for_each(|(index, inner)| {
                    let part = self.part(pattern, &value, *index, span)?;
                    self.bind(inner, part, keep, span)
                })
            }
            Pattern::Deref(inner) => {
                let target = self.target(value, span)?;
                self.bind(inner, target, keep, span)
            }
        }
    }

    /// Binds the names of the first of these cases that matches.
    fn bind_first_match(&mut self, cases: &[Pattern], value: Value, keep: Keep, span: Span) -> Flow<()> {
        let locals = std::cell::RefCell::new(Vec::new());
        cases[0].any(&|part| {
            if let Pattern::Bind { local, .. } = part
                && !locals.borrow().contains(local)
            {
                locals.borrow_mut().push(*local);
            }
            false
        });
        let locals = locals.into_inner();
        let types = locals.iter().map(|&local| self.resolve(&self.frame.body.locals[local].ty));
        let ty = Type::new(Head::Tuple, types);
        let Value::Fields(values) = self.first_match(cases, &value, &locals, &ty, span)? else {
            return Err(self.mistyped(span));
        };
        locals
            .into_iter()
            .zip(values)
            .try_for_each(|(local, value)| self.bind_local(local, value, keep, span))
    }

    /// The values that the first case that matches gives these locals, as a tuple of type `ty`.
    fn first_match(
        &mut self,
        cases: &[Pattern],
        value: &Value,
        locals: &[usize],
        ty: &Type,
        span: Span,
    ) -> Flow<Value> {
        let first = |lowerer: &mut Self| {
            lowerer.bind(&cases[0], value.clone(), Keep::Passed, span)?;
            locals.iter().map(|&local| lowerer.local(local, span)).collect::<Flow<_>>().map(Value::Fields)
        };
        if cases.len() == 1 {
            return first(self);
        }
        let matches = self.test(&cases[0], value.clone(), span)?;
        self.choose(matches, ty, span, first, |lowerer| {
            lowerer.limited(span, |lowerer| lowerer.first_match(&cases[1..], value, locals, ty, span))
        })
    }

    fn bind_local(&mut self, index: usize, value: Value, keep: Keep, span: Span) -> Flow<()> {
        let body = self.frame.body.clone();
        let (local, ty) = (&body.locals[index], self.resolve(&body.locals[index].ty));
        if ty.has_error() {
            return Err(Stop::Refused);
        }
        let ident = local.ident.as_ref().filter(|_| self.frame.site.is_none());
        let keep = match ident {
            _ if local.mutable || keep == Keep::Mutable => Keep::Mutable,
            Some(_) => keep,
            None => Keep::Held,
        };
        let value = match value {
            Value::Iterator(iterable) if local.advanced => Value::Iterator(self.advancing(iterable, span)),
            other => other,
        };
        let value = self.keep(value, &ty, &ident.map(name_of).unwrap_or_default(), keep, span)?;
        if let Some(ident) = ident.filter(|_| keep == Keep::Mutable) {
            value.for_each_source(&mut |source| {
                self.facts.of_mut(source).owner = Some((self.frame.id, ident.clone(), local.mutable))
            });
        }
        self.frame.locals[index] = Some(Rc::new(value));
        self.note_declared(index);
        Ok(())
    }
}
