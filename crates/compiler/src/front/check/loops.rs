//! Loops, `#[parallel]`, and the jumps out of loops, blocks and functions.

use super::{Checker, ExitKind};
use crate::front::syntax::marked_name;
use crate::front::tree::{Arm, Condition, For, Kind, Node};
use crate::front::types::{Bounds, Head, Type};
use crate::ir::{Level, UnaryOp};
use proc_macro2::Span;

/// The parts of a `for` or `for_save!`.
pub(super) struct Counted<'a> {
    pub attributes: &'a [syn::Attribute],
    pub label: Option<&'a syn::Label>,
    pub pattern: &'a syn::Pat,
    pub source: &'a syn::Expr,
    pub body: &'a syn::Block,
    pub saves: bool,
    pub span: Span,
}

fn parallel_attributes(attributes: &[syn::Attribute]) -> impl Iterator<Item = &syn::Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("parallel"))
}

impl Checker<'_> {
    /// Refuses `#[parallel]` on anything but a counted loop.
    pub(super) fn refuse_parallel(&mut self, attributes: &[syn::Attribute]) {
        for attribute in parallel_attributes(attributes) {
            let problem = "`#[parallel]` needs a loop whose iterations can be counted before it starts";
            self.refuse(attribute, problem, "put it on a `for` loop or a `for_save!`");
        }
    }

    /// The level, and whether the loop is unordered.
    fn level(&mut self, attributes: &[syn::Attribute]) -> Option<(Level, bool)> {
        let mut attributes = parallel_attributes(attributes);
        let attribute = attributes.next()?;
        if let Some(second) = attributes.next() {
            self.refuse(second, "this loop is already `#[parallel]`", "remove one of the attributes");
        }
        match &attribute.meta {
            syn::Meta::Path(_) => Some((Level::Device, false)),
            syn::Meta::List(list) if list.tokens.to_string() == "lanes" => Some((Level::Lanes, false)),
            syn::Meta::List(list) if list.tokens.to_string() == "unordered" => Some((Level::Device, true)),
            _ => {
                self.refuse(
                    attribute,
                    "`#[parallel]` has no such form",
                    "write `#[parallel]`, `#[parallel(lanes)]` or `#[parallel(unordered)]`",
                );
                Some((Level::Device, false))
            }
        }
    }

    fn loop_body(&mut self, body: &syn::Block) -> Node {
        let body = self.block(body, None);
        self.coerce(body, &Type::unit())
    }

    pub(super) fn plain_loop(&mut self, written: &syn::ExprLoop, hint: Option<&Type>) -> Node {
        self.refuse_parallel(&written.attrs);
        let outer = self.diverges;
        let target = self.enter(ExitKind::Loop, written.label.as_ref(), hint.cloned());
        let body = Box::new(self.loop_body(&written.body));
        let exit = self.leave();
        self.diverges = outer;
        let ty = exit.ty.filter(|_| exit.left).unwrap_or(Head::Never.into());
        Node::new(Kind::Loop(target, body), ty, written.loop_token.span)
    }

    pub(super) fn while_loop(&mut self, written: &syn::ExprWhile) -> Node {
        self.refuse_parallel(&written.attrs);
        let (outer, span) = (self.diverges, written.while_token.span);
        let target = self.enter(ExitKind::Loop, written.label.as_ref(), Some(Type::unit()));
        let (mut conditions, body) =
            self.scoped(|checker| (checker.conditions(&written.cond), checker.loop_body(&written.body)));
        self.leave();
        self.diverges = outer;

        let statement = |kind| Node::new(kind, Type::unit(), span);
        let choice = |conditions, value, otherwise| {
            statement(Kind::Branches(
                None,
                vec![Arm { conditions, value }, Arm { conditions: Vec::new(), value: otherwise }],
            ))
        };
        let leave = Node::new(Kind::Break(target, None), Head::Never.into(), span);
        let plain = conditions.len() == 1;
        let body = match conditions.pop_if(|only| plain && matches!(only, Condition::Test(_))) {
            Some(Condition::Test(test)) => {
                let ended =
                    Condition::Test(test.wrap(Type::boolean(), |test| Kind::Unary(UnaryOp::Not, test)));
                statement(Kind::Block(vec![choice(vec![ended], leave, Node::unit(span)), body], None))
            }
            _ => choice(conditions, body, leave),
        };
        statement(Kind::Loop(target, Box::new(body)))
    }

    pub(super) fn for_loop(&mut self, written: &syn::ExprForLoop) -> Node {
        self.counted_loop(Counted {
            attributes: &written.attrs,
            label: written.label.as_ref(),
            pattern: &written.pat,
            source: &written.expr,
            body: &written.body,
            saves: false,
            span: written.for_token.span,
        })
    }

    pub(super) fn counted_loop(&mut self, written: Counted) -> Node {
        let (parallel, is_unordered) = self.level(written.attributes).unzip();
        let is_unordered = is_unordered == Some(true);
        let source = self.between_exchanges(|checker| checker.expression(written.source, None));
        let source = if self.known(&source.ty).head == Head::Range(Bounds::PLAIN) {
            source
        } else {
            self.iterate(source)
        };
        let (item, outer) = (self.inference.shallow(&source.ty).inner(), self.diverges);
        let kind = if parallel.is_some() { ExitKind::ParallelLoop } else { ExitKind::Loop };
        let target = self.enter(kind, written.label, Some(Type::unit()));
        let (pattern, body) = self.scoped(|checker| {
            (checker.pattern(written.pattern, &item, false), checker.loop_body(written.body))
        });
        self.leave();
        self.diverges = outer;
        let counted = For { target, pattern, source, body, parallel, is_unordered, saves: written.saves };
        Node::new(Kind::For(Box::new(counted)), Type::unit(), written.span)
    }

    /// The index of the loop or block that a `break` or `continue` names.
    fn exit(&mut self, label: Option<&syn::Lifetime>, span: Span) -> Option<usize> {
        let name = label.map(|label| marked_name(&label.ident));
        let found = self.exits.iter().rposition(|exit| match name {
            _ if exit.kind == ExitKind::Function => true,
            Some(_) => exit.label == name,
            None => exit.kind != ExitKind::Block,
        });
        let found = found.filter(|&index| self.exits[index].kind != ExitKind::Function);
        if found.is_none() {
            self.mistyped(span, "there is no such loop");
        }
        found
    }

    /// The jump, unless it would end a parallel loop at or inside the exit with index `first`.
    fn jump(&mut self, kind: Kind, first: usize, span: Span) -> Node {
        if self.exits[first..].iter().all(|exit| exit.kind != ExitKind::ParallelLoop) {
            return Node::new(kind, Head::Never.into(), span);
        }
        let problem =
            "this would leave a parallel loop early, but its iterations have no order and all of them run";
        let fix = "skip one iteration with `continue`, or record the outcome in a reduction such as `first = first.min(i)`";
        self.unit.diagnostics.refuse(span, problem, fix);
        Node::new(Kind::Error, Head::Never.into(), span)
    }

    fn leave_with(&mut self, index: usize, value: Node, span: Span) -> Node {
        let mut ty = self.exits[index].ty.take();
        let value = self.merge(&mut ty, value);
        (self.exits[index].ty, self.exits[index].left) = (ty, true);
        self.jump(Kind::Break(self.exits[index].target, Some(Box::new(value))), index, span)
    }

    fn exit_value(&mut self, index: usize, value: Option<&syn::Expr>, span: Span) -> Node {
        let hint = self.exits[index].ty.clone();
        value.map_or_else(|| Node::unit(span), |value| self.expression(value, hint.as_ref()))
    }

    pub(super) fn break_out(&mut self, jump: &syn::ExprBreak) -> Node {
        let span = jump.break_token.span;
        let Some(index) = self.exit(jump.label.as_ref(), span) else { return Node::error(span) };
        let value = self.exit_value(index, jump.expr.as_deref(), span);
        self.leave_with(index, value, span)
    }

    pub(super) fn continue_loop(&mut self, jump: &syn::ExprContinue) -> Node {
        let span = jump.continue_token.span;
        match self.exit(jump.label.as_ref(), span) {
            Some(index) if self.exits[index].kind != ExitKind::Block => {
                self.jump(Kind::Continue(self.exits[index].target), index + 1, span)
            }
            _ => self.mistyped(span, "only a loop can be continued"),
        }
    }

    fn function_exit(&self) -> usize {
        self.exits
            .iter()
            .rposition(|exit| exit.kind == ExitKind::Function)
            .expect("all code is in a function")
    }

    pub(super) fn return_from(&mut self, value: Option<&syn::Expr>, span: Span) -> Node {
        let value = self.exit_value(self.function_exit(), value, span);
        self.return_with(value, span)
    }

    pub(super) fn return_with(&mut self, value: Node, span: Span) -> Node {
        self.leave_with(self.function_exit(), value, span)
    }
}
