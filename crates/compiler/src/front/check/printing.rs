//! `println!` and its like, and `dbg!`.

use super::Checker;
use super::format_string::{self, Part};
use super::messages::{named, spell, string};
use crate::front::tree::{Kind, Node};
use crate::front::types::{Head, Type};
use kernel_abi::print::{Piece, Specification};
use proc_macro2::Span;
use quote::ToTokens;
use syn::Expr;

pub(super) const PRINTS: [&str; 5] = ["print", "println", "eprint", "eprintln", "dbg"];

impl Checker<'_> {
    /// A call of the macro `name`, other than `dbg!`.
    pub(super) fn print(&mut self, name: &str, arguments: &[&Expr], span: Span) -> Node {
        let (mut pieces, mut values) = (Vec::new(), Vec::new());
        if let Some((first, arguments)) = arguments.split_first() {
            let Some(format) = string(first) else {
                return self.refuse(
                    first,
                    "in a kernel a format string must be a literal",
                    "write it in place",
                );
            };
            let Some(found) = self.pieces(format, arguments, &mut values) else {
                return self.mistyped(span, "this format string cannot be printed");
            };
            pieces = found;
        }
        pieces.extend(name.ends_with("ln").then(|| Piece::Text("\n".into())));
        Node::new(Kind::Print(pieces, name.starts_with('e'), values), Type::unit(), span)
    }

    fn pieces(
        &mut self,
        format: &syn::LitStr,
        arguments: &[&Expr],
        values: &mut Vec<Node>,
    ) -> Option<Vec<Piece>> {
        let mut names = Vec::new();
        for (name, value) in arguments.iter().map(|argument| named(argument)) {
            names.push(name);
            values.push(self.expression(value, None).borrow(false));
        }
        let (text, mut positions, mut pieces, mut pointer) = (format.value(), 0.., Vec::new(), false);
        let mut find = |name: &str| {
            let position = if name.is_empty() { positions.next() } else { name.parse().ok() };
            if let Some(position) = position.or_else(|| names.iter().position(|own| own == name)) {
                return (position < values.len()).then_some(position);
            }
            values.push(self.captured(name, format.span())?);
            names.push(name.to_owned());
            Some(values.len() - 1)
        };
        for part in format_string::parts(&text) {
            match part {
                Part::Text(text) => pieces.push(Piece::Text(text.to_owned())),
                Part::Hole(_, written) if written.ends_with('p') => pointer = true,
                Part::Hole(name, written) => {
                    let specification = format_string::specification(written, &mut find)?;
                    pieces.push(Piece::Value(find(name)?, specification));
                }
            }
        }
        if pointer {
            self.refuse(
                format,
                "devices have no pointers, so kernels cannot print one with `{:p}`",
                "print an index",
            );
        }
        Some(pieces)
    }

    /// `start` is the call's first token.
    pub(super) fn dbg(&mut self, arguments: &[&Expr], start: Span) -> Node {
        let place = format!(":{}:{}]", start.start().line, start.start().column + 1);
        let line = |rest: Vec<Piece>, values| {
            let head = [Piece::Text("[".into()), Piece::File, Piece::Text(place.clone())];
            let pieces = head.into_iter().chain(rest).chain([Piece::Text("\n".into())]).collect();
            Node::new(Kind::Print(pieces, true, values), Type::unit(), start)
        };
        let pretty = Specification { alternate: true, debug: true, ..Specification::default() };
        let mut results = Vec::new();
        for argument in arguments {
            let label = Piece::Text(format!(" {} = ", spell(argument.to_token_stream())));
            let value = self.expression(argument, None);
            let (ty, span) = (value.ty.clone(), value.span);
            let (pattern, read) = self.temporary(ty.clone(), span);
            let statements = vec![
                value.wrap(Type::unit(), |value| Kind::Let { pattern, value: Some(value), otherwise: None }),
                line(vec![label, Piece::Value(0, pretty)], vec![read.clone().borrow(false)]),
            ];
            results.push(Node::new(Kind::Block(statements, Some(Box::new(read))), ty, span));
        }
        match results.len() {
            0 => line(Vec::new(), Vec::new()),
            1 => results.remove(0),
            _ => {
                let ty = Type::new(Head::Tuple, results.iter().map(|own| own.ty.clone()));
                Node::new(Kind::Fields(results.into_iter().enumerate().collect(), None), ty, start)
            }
        }
    }
}
