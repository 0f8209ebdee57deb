//! Patterns, with Rust's default binding modes spelled out.

use super::Checker;
use super::paths::{Callee, Named};
use crate::front::items::Resolved;
use crate::front::syntax::{expression_path, name_of};
use crate::front::tree::{Kind, Pattern};
use crate::front::types::{Head, Type};
use syn::Pat;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;

/// How the names in a pattern are bound.
#[derive(Clone, Copy)]
struct Mode {
    /// By a reference of this mutability, as behind a reference that the pattern does not mention.
    borrow: Option<bool>,
    refutable: bool,
}

impl Checker<'_> {
    /// Checks a pattern against a value of type `ty`, and brings its names into scope.
    pub(super) fn pattern(&mut self, pattern: &Pat, ty: &Type, refutable: bool) -> Pattern {
        self.subpattern(pattern, ty, Mode { borrow: None, refutable })
    }

    fn subpattern(&mut self, pattern: &Pat, ty: &Type, mode: Mode) -> Pattern {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Pattern::Any,
            Pat::Paren(inner) => self.subpattern(&inner.pat, ty, mode),
            Pat::Type(typed) => {
                let written = self.written_type(&typed.ty);
                self.require(ty, &written, typed.colon_token.span);
                self.subpattern(&typed.pat, &written, mode)
            }
            Pat::Ident(binding) if !self.names_value(binding) => self.binding(binding, ty, mode),
            Pat::Reference(reference) => {
                let target = self.inference.unknown();
                self.require(
                    ty,
                    &target.clone().reference(reference.mutability.is_some()),
                    reference.and_token.span,
                );
                Pattern::Deref(Box::new(self.subpattern(
                    &reference.pat,
                    &target,
                    Mode { borrow: None, ..mode },
                )))
            }
            Pat::Or(cases) => {
                let (first, outer) = (self.locals.len(), self.rebound.clone());
                let checked = cases.cases.iter().map(|case| {
                    let checked = self.subpattern(case, ty, mode);
                    if outer.is_empty() {
                        self.rebound = first..self.locals.len();
                    }
                    checked
                });
                let checked = checked.collect();
                self.rebound = outer;
                Pattern::Or(checked)
            }
            _ => match self.known(ty) {
                ty @ Type { head: Head::Reference { mutable }, .. } => {
                    let borrow = Some(mutable && mode.borrow != Some(false));
                    Pattern::Deref(Box::new(self.subpattern(pattern, &ty.inner(), Mode { borrow, ..mode })))
                }
                ty => self.value_pattern(pattern, &ty, mode),
            },
        }
    }

    /// Whether a lone name in a pattern is a constant or variant, and so binds nothing.
    fn names_value(&mut self, binding: &syn::PatIdent) -> bool {
        binding.by_ref.is_none()
            && binding.mutability.is_none()
            && match self.unit.resolve(self.environment.scope, &[name_of(&binding.ident)], true) {
                Resolved::Constant(_) | Resolved::Type(Type { head: Head::Adt(_), .. }) => true,
                Resolved::Member(..) | Resolved::Generic(..) => true,
                Resolved::Standard(path) => path == ["None"] || path.len() == 3,
                _ => false,
            }
    }

    /// A name that would hide the arms after it is most likely a constant from outside.
    pub(super) fn refuse_catch_all(&mut self, name: &syn::PatIdent) {
        if name.subpat.is_none() && !self.names_value(name) {
            self.unit.refuse_outside(&name.ident.clone().into(), "constant");
        }
    }

    fn binding(&mut self, binding: &syn::PatIdent, ty: &Type, mode: Mode) -> Pattern {
        let (ident, marked) = (&binding.ident, binding.mutability.is_some());
        if mode.refutable && name_of(ident).starts_with(char::is_uppercase) {
            // If rustc finds a constant of this name outside, the pattern compares and does not bind.
            self.unit.refuse_outside(&ident.clone().into(), "constant");
        } else if mode.refutable && !marked && binding.by_ref.is_none() {
            self.unit.confirm_binding(self.environment.scope, ident);
        }
        let (borrow, mutable) = match binding.by_ref {
            Some(_) => (Some(marked), false),
            None => (mode.borrow.filter(|_| !marked), marked),
        };
        let rest = binding.subpat.as_ref().map_or(Pattern::Any, |(_, rest)| self.subpattern(rest, ty, mode));
        let ty = borrow.map_or(ty.clone(), |mutable| ty.clone().reference(mutable));
        let same = |&local: &usize| self.locals[local].ident.as_ref() == Some(ident);
        let local =
            self.rebound.clone().find(same).unwrap_or_else(|| self.declare(Some(ident), mutable, ty.clone()));
        self.require(&ty, &self.locals[local].ty.clone(), ident.span());
        Pattern::Bind { local, borrow, rest: Box::new(rest) }
    }

    /// A pattern that looks at a value, which is not a reference.
    fn value_pattern(&mut self, pattern: &Pat, ty: &Type, mode: Mode) -> Pattern {
        match pattern {
            Pat::Lit(literal @ syn::ExprLit { lit: syn::Lit::ByteStr(_), .. }) => {
                let bytes = self.literal(&literal.lit);
                self.require(&ty.inner(), &crate::ir::ScalarType::U8.into(), bytes.span);
                let Kind::Borrow { place, .. } = bytes.kind else { return Pattern::Any };
                let Kind::List(bytes) = place.kind else { return Pattern::Any };
                Pattern::Slice(bytes.into_iter().map(|byte| Pattern::Equals(Box::new(byte))).collect(), None)
            }
            Pat::Lit(syn::ExprLit { lit: literal @ syn::Lit::Str(_), .. }) => {
                let text = self.literal(literal);
                let text = self.deref(text);
                self.require(ty, &text.ty, text.span);
                Pattern::Equals(Box::new(text))
            }
            Pat::Lit(literal) => self.equals(&syn::Expr::Lit(literal.clone()), ty),
            Pat::Path(path) => self.equals(&syn::Expr::Path(path.clone()), ty),
            Pat::Ident(name) => self.equals(&syn::Expr::Path(expression_path(name.ident.clone().into())), ty),
            Pat::Range(range) => {
                let [start, end] = [&range.start, &range.end]
                    .map(|end| end.as_ref().map(|end| Box::new(self.expect(end, ty))));
                Pattern::Range { start, end, inclusive: matches!(range.limits, syn::RangeLimits::Closed(_)) }
            }
            Pat::Tuple(tuple) => {
                if !tuple.elems.iter().any(is_rest) {
                    let fields = Type::new(Head::Tuple, tuple.elems.iter().map(|_| self.inference.unknown()));
                    self.require(ty, &fields, tuple.paren_token.span.join());
                }
                let ty = self.inference.shallow(ty);
                Pattern::Fields(self.positional(
                    &tuple.elems,
                    ty.arguments.len(),
                    |index| ty.arguments.get(index).cloned(),
                    mode,
                ))
            }
            Pat::TupleStruct(call) => self.constructor_pattern(call, ty, mode),
            Pat::Struct(written) => {
                let (own, variant) = self.named_variant(&written.path);
                self.require(ty, &own, written.path.span());
                let fields = written.fields.iter().map(|field| {
                    let (index, ty) = self.member(&own, variant, &field.member).unwrap_or((0, Type::error()));
                    (index, self.subpattern(&field.pat, &ty, mode))
                });
                let fields = fields.collect();
                self.variant_pattern(&own, variant, fields, written.path.span())
            }
            Pat::Slice(slice) => self.array_pattern(slice, ty, mode),
            _ => {
                self.refuse(
                    pattern,
                    "kernels do not support this pattern",
                    "see docs/guide/language.md for what they have",
                );
                Pattern::Any
            }
        }
    }

    fn equals(&mut self, expr: &syn::Expr, ty: &Type) -> Pattern {
        let node = self.expect(expr, ty);
        match (&node.kind, node.ty.head) {
            (Kind::Zero, Head::Option) => Pattern::option(None, node.span),
            (Kind::Fields(tag, _), Head::Adt(_)) => Pattern::Fields(
                tag.iter().map(|(index, tag)| (*index, Pattern::Equals(Box::new(tag.clone())))).collect(),
            ),
            _ => Pattern::Equals(Box::new(node)),
        }
    }

    fn constructor_pattern(&mut self, call: &syn::PatTupleStruct, ty: &Type, mode: Mode) -> Pattern {
        let span = call.path.span();
        let (own, variant, fields) = match self.named(&expression_path(call.path.clone()), "type") {
            Named::Callee(Callee::Some) => {
                let payload = self.inference.unknown();
                (Type::new(Head::Option, [payload.clone()]), 0, vec![(1, payload)])
            }
            Named::Callee(Callee::Constructor(own, variant)) => {
                (own.clone(), variant, self.variant_fields(&own, variant))
            }
            Named::Value(node) => {
                (self.unsuitable(&node.ty, span, "is not a tuple struct").ty, 0, Vec::new())
            }
            Named::Callee(_) => (self.mistyped(span, "this is not a tuple struct").ty, 0, Vec::new()),
        };
        self.require(ty, &own, span);
        let mut parts =
            self.positional(&call.elems, fields.len(), |index| Some(fields.get(index)?.1.clone()), mode);
        if own.head == Head::Option {
            return Pattern::option(Some(parts.pop().map_or(Pattern::Any, |(_, payload)| payload)), span);
        }
        let first = fields.first().map_or(0, |(first, _)| *first);
        parts.iter_mut().for_each(|(index, _)| *index += first);
        self.variant_pattern(&own, variant, parts, span)
    }

    fn array_pattern(&mut self, slice: &syn::PatSlice, ty: &Type, mode: Mode) -> Pattern {
        let named_rest = |part: &Pat| matches!(part, Pat::Ident(own) if own.subpat.as_ref().is_some_and(|(_, rest)| is_rest(rest)));
        let rest = slice.elems.iter().position(|part| is_rest(part) || named_rest(part));
        if ty.head != Head::Slice && rest.is_none() {
            let element = self.inference.unknown();
            self.require(ty, &self.array_type(element, slice.elems.len()), slice.bracket_token.span.join());
        }
        let ty = self.inference.resolve(ty);
        let length = ty.length().unwrap_or(0) as usize;
        if ty.head != Head::Slice && !slice.elems.iter().any(named_rest) {
            return Pattern::Elements(self.positional(&slice.elems, length, |_| Some(ty.inner()), mode));
        }
        let middle = match ty.head {
            Head::Slice => ty.clone(),
            _ => self.array_type(ty.inner(), (length + 1).saturating_sub(slice.elems.len())),
        };
        let parts = slice.elems.iter().enumerate();
        let mut parts: Vec<_> = parts
            .map(|(index, part)| {
                self.subpattern(part, &if Some(index) == rest { middle.clone() } else { ty.inner() }, mode)
            })
            .collect();
        let rest = rest.map(|index| (index, Box::new(parts.remove(index))));
        Pattern::Slice(parts, rest)
    }

    /// Gives each of a list of patterns its index among `count` parts, stepping over any `..`.
    fn positional(
        &mut self,
        parts: &Punctuated<Pat, syn::Token![,]>,
        count: usize,
        ty: impl Fn(usize) -> Option<Type>,
        mode: Mode,
    ) -> Vec<(usize, Pattern)> {
        let rest = parts.iter().position(is_rest).unwrap_or(parts.len());
        let placed =
            parts.iter().enumerate().filter(|(position, _)| *position != rest).map(|(position, part)| {
                let index =
                    if position < rest { position } else { count.saturating_sub(parts.len() - position) };
                (index, self.subpattern(part, &ty(index).unwrap_or_else(Type::error), mode))
            });
        placed.collect()
    }
}

fn is_rest(pattern: &Pat) -> bool {
    matches!(pattern, Pat::Rest(_))
}
