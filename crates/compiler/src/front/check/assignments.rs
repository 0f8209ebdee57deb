//! Assignments, and those that unpack a value into several places.

use super::{Checker, without_parentheses};
use crate::front::tree::{Kind, Node};
use crate::front::types::Type;
use quote::format_ident;
use syn::spanned::Spanned;
use syn::{Expr, Pat, parse_quote_spanned};

impl Checker<'_> {
    pub(super) fn assign(&mut self, assign: &syn::ExprAssign) -> Node {
        let mut places = Vec::new();
        let pattern = unpacking(&assign.left, &mut places);
        if let Pat::Ident(_) = pattern {
            let place = self.expression(&assign.left, None);
            let value = Box::new(self.expect(&assign.right, &place.ty.clone()));
            return place.wrap(Type::unit(), |place| Kind::Assign(place, value));
        }
        // As in rustc, it is a `let` of temporaries, and an assignment from each.
        let (ty, span) = (self.inference.unknown(), assign.eq_token.span);
        let value = Some(Box::new(self.expect(&assign.right, &ty)));
        let first = self.locals.len();
        let pattern = self.scoped(|checker| checker.pattern(&pattern, &ty, false));
        let mut statements =
            vec![Node::new(Kind::Let { pattern, value, otherwise: None }, Type::unit(), span)];
        for (local, place) in (first..self.locals.len()).zip(places) {
            self.locals[local].ident = None;
            let place = self.expression(place, None);
            let value = Node::new(Kind::Local(local), self.locals[local].ty.clone(), place.span);
            let value = Box::new(self.coerce(value, &place.ty));
            statements.push(place.wrap(Type::unit(), |place| Kind::Assign(place, value)));
        }
        Node::new(Kind::Block(statements, None), Type::unit(), span)
    }
}

/// The pattern that the left of an assignment stands for, with a name for each of its `places`.
fn unpacking<'a>(expr: &'a Expr, places: &mut Vec<&'a Expr>) -> Pat {
    let span = || expr.span();
    let mut list = |parts: &'a syn::punctuated::Punctuated<Expr, _>| -> Vec<Pat> {
        parts.iter().map(|part| unpacking(part, places)).collect()
    };
    match without_parentheses(expr) {
        Expr::Infer(_) => parse_quote_spanned!(span()=> _),
        Expr::Range(syn::ExprRange { start: None, end: None, .. }) => {
            Pat::Rest(syn::PatRest { attrs: Vec::new(), dot2_token: Default::default() })
        }
        Expr::Tuple(tuple) => {
            let parts = list(&tuple.elems);
            parse_quote_spanned!(span()=> (#(#parts,)*))
        }
        Expr::Array(array) => {
            let parts = list(&array.elems);
            parse_quote_spanned!(span()=> [#(#parts),*])
        }
        Expr::Call(call) if let Expr::Path(path) = &*call.func => {
            let parts = list(&call.args);
            parse_quote_spanned!(span()=> #path(#(#parts),*))
        }
        Expr::Struct(syn::ExprStruct { path, fields, .. }) => {
            let members = fields.iter().map(|field| &field.member);
            let parts = fields.iter().map(|field| unpacking(&field.expr, places));
            parse_quote_spanned!(span()=> #path { #(#members: #parts,)* .. })
        }
        place => {
            places.push(place);
            let ident = format_ident!("__place{}", places.len());
            Pat::Ident(syn::PatIdent {
                attrs: Vec::new(),
                by_ref: None,
                mutability: None,
                ident,
                subpat: None,
            })
        }
    }
}
