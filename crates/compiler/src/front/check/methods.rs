//! Method calls, found as rustc finds them: through references, then from an array to its slice.

use super::calls::Call;
use super::{Checker, Class, without_parentheses};
use crate::front::items::{Resolved, name_of};
use crate::front::library;
use crate::front::tree::{FunctionId, Kind, Node, Pattern, Piece};
use crate::front::types::{Head, Type};
use proc_macro2::Span;

/// The methods that leave the rest of an iterator to be used.
const PARTIAL: [&str; 4] = ["any", "all", "find", "position"];

impl Checker<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall) -> Node {
        let mut receiver = self.expression(&call.receiver, None);
        let (name, span) = (name_of(&call.method), call.method.span());
        let written = call.turbofish.as_ref().map_or_else(Vec::new, |list| list.args.iter().collect());
        let reusable = receiver.is_place() && !self.is_library();
        let borrowed = self.known(&receiver.ty).is_reference();
        loop {
            receiver.ty = self.known(&receiver.ty);
            if let Some((function, owner)) = self.method(&receiver.ty, &name, span) {
                if owner.head == Head::Iterator
                    && (borrowed || (reusable && PARTIAL.contains(&name.as_str())))
                {
                    let problem =
                        format!("`{name}` would leave this iterator half used, which kernels cannot track");
                    return self.refuse(&call.method, problem, "call it where the iterator is made");
                }
                let receiver = match self.unit.functions[function].signature.receiver().map(|own| &own.kind) {
                    Some(syn::ReceiverKind::Reference(_, _, mutable)) => receiver.borrow(mutable.is_some()),
                    _ => receiver,
                };
                let prepared = self.prepare_function(function, owner, &written, span);
                return self.complete(prepared, Some(receiver), call.args.iter());
            }
            match (name.as_str(), receiver.ty.head) {
                ("clone", _) => return self.clone_of(receiver, span),
                ("into_iter", _) => return self.iterate(receiver),
                ("expect", Head::Option) => return self.expect_some(receiver, call),
                (_, Head::Reference { .. }) => receiver = self.deref(receiver),
                _ => break,
            }
        }
        self.refuse_member(&receiver.ty, &name, span);
        self.complete(Call::refused(span), None, call.args.iter())
    }

    /// The method that takes this type or a reference to it, with its `Self` type.
    fn method(&mut self, ty: &Type, name: &str, span: Span) -> Option<(FunctionId, Type)> {
        let target = self.inference.peeled(ty);
        let integer =
            Class::Integer.admits(target.head) || self.inference.class(&target) == Some(Class::Integer);
        if ty.is_reference() && integer && target.head != Head::Error {
            let ordered = self.unit.library_function(&[library::ORDERED_REFERENCE], name);
            if let Some(function) = ordered {
                return Some((function, ty.clone()));
            }
        }
        self.solve_operators(false);
        let ty = self.inference.resolve(ty);
        let further = match ty.head {
            Head::Array => Some(Type::new(Head::Slice, [ty.inner()])),
            Head::Range(_) => Some(Type::new(Head::Iterator, [ty.inner()])),
            _ => None,
        };
        [ty].into_iter().chain(further).find_map(|owner| match self.find_member(&owner, name, span)? {
            Resolved::Function(function) => Some((function, owner)),
            _ => None,
        })
    }

    /// `receiver.clone()`, where that is a copy.
    fn clone_of(&mut self, receiver: Node, span: Span) -> Node {
        let inner = self.inference.shallow(&receiver.ty.inner());
        let value = if receiver.ty.is_reference() && inner.head != Head::Slice {
            self.deref(receiver)
        } else {
            receiver
        };
        let ty = self.inference.resolve(&value.ty);
        if !ty.is_reference() && !self.unit.derives(&ty, "Clone") {
            let problem = format!(
                "kernels can clone `{}` only if its structs and enums derive `Clone`",
                self.describe(&ty)
            );
            self.unit.diagnostics.refuse(span, problem, "add `#[derive(Clone, Copy)]`");
        }
        value.wrap(ty, |value| Kind::Block(Vec::new(), Some(value)))
    }

    /// `receiver.expect("..")`.
    fn expect_some(&mut self, receiver: Node, call: &syn::ExprMethodCall) -> Node {
        let Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(message), .. })) =
            call.args.first().map(without_parentheses)
        else {
            return self.refuse(
                &call.method,
                "in a kernel the message of `expect` must be a string literal",
                "write it in place",
            );
        };
        let (payload, span) = (receiver.ty.inner(), call.method.span());
        let (pattern, value) = self.temporary(payload.clone(), span);
        let failure =
            Node::new(Kind::Panic(vec![Piece::Text(message.value())], Vec::new()), Head::Never.into(), span);
        let (pattern, otherwise) = (Pattern::option(Some(pattern), span), Some(Box::new(failure)));
        let binding =
            receiver.wrap(Type::unit(), |value| Kind::Let { pattern, value: Some(value), otherwise });
        Node::new(Kind::Block(vec![binding], Some(Box::new(value))), payload, span)
    }
}
