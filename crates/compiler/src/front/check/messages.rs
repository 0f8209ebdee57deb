//! Panics and assertions, with the messages that Rust gives them.

use super::format_string::{self, Part};
use super::{Checker, without_parentheses};
use crate::front::tree::{Arm, Condition, Kind, Node, Operator, Piece};
use crate::front::types::{Head, Type};
use crate::ir::{BinaryOp, UnaryOp};
use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Token};

/// A panic's message while it is put together.
#[derive(Default)]
struct Message {
    pieces: Vec<Piece>,
    values: Vec<Node>,
}

impl Message {
    fn text(&mut self, text: impl Into<String>) {
        self.pieces.push(Piece::Text(text.into()));
    }

    fn value(&mut self, value: Node) {
        self.pieces.push(Piece::Value(self.values.len()));
        self.values.push(value);
    }

    fn panic(self, span: Span) -> Node {
        Node::new(Kind::Panic(self.pieces, self.values), Head::Never.into(), span)
    }

    /// Panics unless `condition` holds.
    fn unless(self, condition: Node, span: Span) -> Node {
        let fails = Condition::Test(condition.wrap(Type::boolean(), |test| Kind::Unary(UnaryOp::Not, test)));
        let arms = vec![
            Arm { conditions: vec![fails], value: self.panic(span) },
            Arm { conditions: Vec::new(), value: Node::unit(span) },
        ];
        Node::new(Kind::Branches(None, arms), Type::unit(), span)
    }
}

impl Checker<'_> {
    /// A call of the macro `name`, which panics or asserts.
    pub(super) fn failure(&mut self, name: &str, arguments: &[&Expr], span: Span) -> Node {
        let mut message = Message::default();
        match (name, arguments) {
            ("assert", [condition, rest @ ..]) => {
                let test = self.expect(condition, &Type::boolean());
                if rest.is_empty() {
                    message.text(format!("assertion failed: {}", spell(condition.to_token_stream())));
                }
                self.format(&mut message, "", rest);
                message.unless(test, span)
            }
            ("assert_eq" | "assert_ne", [left, right, rest @ ..]) => {
                let (op, sign) =
                    if name == "assert_eq" { (BinaryOp::Equal, "==") } else { (BinaryOp::NotEqual, "!=") };
                message.text(format!("assertion `left {sign} right` failed"));
                self.format(&mut message, ": ", rest);
                let mut statements = Vec::new();
                let [left, right] = [(left, "\n  left: "), (right, "\n right: ")].map(|(expr, title)| {
                    let value = self.expression(expr, None).borrow(false);
                    let (pattern, read) = self.temporary(value.ty.clone(), span);
                    message.text(title);
                    message.value(Node::new(Kind::Local(self.locals.len() - 1), read.ty.clone(), span));
                    statements.push(value.wrap(Type::unit(), |value| Kind::Let {
                        pattern,
                        value: Some(value),
                        otherwise: None,
                    }));
                    read
                });
                let test = self.operation(Operator { op, swapped: false }, left, right);
                statements.push(message.unless(test, span));
                Node::new(Kind::Block(statements, None), Type::unit(), span)
            }
            ("assert" | "assert_eq" | "assert_ne", _) => {
                self.mistyped(span, "this macro needs more arguments")
            }
            _ => {
                message.text(match name {
                    "unreachable" => "internal error: entered unreachable code",
                    "todo" => "not yet implemented",
                    "unimplemented" => "not implemented",
                    _ if arguments.is_empty() => "explicit panic",
                    _ => "",
                });
                self.format(&mut message, if name == "panic" { "" } else { ": " }, arguments);
                message.panic(span)
            }
        }
    }

    /// Adds `prefix` and a format string with its arguments, if there is one. Widths and precisions are ignored.
    fn format(&mut self, message: &mut Message, prefix: &str, arguments: &[&Expr]) {
        let Some((first, arguments)) = arguments.split_first() else { return };
        let Some(format) = string(first) else {
            self.refuse(first, "in a kernel a panic's message must be a string literal", "write it in place");
            return;
        };
        message.text(prefix);
        let mut shown = Vec::new();
        for argument in arguments {
            let (name, value) = named(argument);
            let text = string(value).map(|text| text.value());
            shown.push((name, text.clone(), message.values.len()));
            message.values.extend(text.is_none().then(|| self.expression(value, None).borrow(false)));
        }
        let (text, mut positions) = (format.value(), 0..);
        for part in format_string::parts(&text) {
            let name = match part {
                Part::Text(text) => {
                    message.text(text);
                    continue;
                }
                Part::Hole(name, _) => name,
            };
            let position = if name.is_empty() { positions.next() } else { name.parse().ok() };
            match position
                .map_or_else(|| shown.iter().find(|(own, ..)| own == name), |position| shown.get(position))
            {
                Some((_, Some(text), _)) => message.text(text),
                Some((_, None, index)) => message.pieces.push(Piece::Value(*index)),
                None => match self.captured(name, format.span()) {
                    Some(value) => message.value(value),
                    None => message.text("?"),
                },
            }
        }
    }

    /// A reference to what a format string names between its braces.
    pub(super) fn captured(&mut self, name: &str, span: Span) -> Option<Node> {
        let ident = syn::parse_str::<syn::Ident>(name)
            .or_else(|_| syn::parse_str::<Token![self]>(name).map(Into::into));
        let mut ident = ident.ok()?;
        ident.set_span(span);
        let path = syn::ExprPath { attrs: Vec::new(), qself: None, path: ident.into() };
        Some(self.path(&path, None).borrow(false))
    }
}

/// An argument's name, which may be empty, and its value.
pub(super) fn named(argument: &Expr) -> (String, &Expr) {
    match argument {
        Expr::Assign(named) => (named.left.to_token_stream().to_string(), &*named.right),
        value => (String::new(), value),
    }
}

pub(super) fn string(expr: &Expr) -> Option<&syn::LitStr> {
    match without_parentheses(expr) {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text),
        _ => None,
    }
}

/// An expression with the usual spacing. The tokens' own text differs between a macro and a build script.
pub(super) fn spell(tokens: TokenStream) -> String {
    let (mut text, mut after_operand, mut in_operator) = (String::new(), false, false);
    for token in tokens {
        match &token {
            TokenTree::Group(group) => {
                let inside = spell(group.stream());
                text += &match group.delimiter() {
                    Delimiter::Parenthesis => format!("({inside})"),
                    Delimiter::Bracket => format!("[{inside}]"),
                    Delimiter::Brace => format!(" {{ {inside} }}"),
                    Delimiter::None => inside,
                };
            }
            TokenTree::Punct(punct) if ",;".contains(punct.as_char()) => text += &format!("{punct} "),
            TokenTree::Punct(punct) => {
                let (sign, joint) = (punct.as_char(), punct.spacing() == Spacing::Joint);
                let tight = ".:?".contains(sign) || (sign == '!' && !joint);
                let spaced = !tight && (after_operand || in_operator);
                text += &format!(
                    "{}{sign}{}",
                    if spaced && !in_operator { " " } else { "" },
                    if spaced && !joint { " " } else { "" }
                );
                in_operator = spaced && joint;
            }
            word => text += &format!("{}{word}", if after_operand { " " } else { "" }),
        }
        after_operand = !matches!(token, TokenTree::Punct(_));
    }
    text
}
