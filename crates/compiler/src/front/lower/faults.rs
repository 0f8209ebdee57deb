//! Checks and panics, and the sites that describe them.

use super::value::{Sequence, Source};
use super::{Flow, Lowerer, Value};
use crate::front::syntax::name_of;
use crate::front::tree::{Node, Piece};
use crate::ir::{Expr, Statement};
use kernel_abi::fault::{FaultSite, MAX_OPERANDS, MessagePart};
use proc_macro2::Span;

/// A fault's message and operands while they are put together.
#[derive(Default)]
struct Report {
    message: Vec<MessagePart>,
    operands: Vec<Expr>,
}

impl Report {
    fn text(&mut self, text: &str) {
        match self.message.last_mut() {
            Some(MessagePart::Text(last)) => last.push_str(text),
            _ if text.is_empty() => {}
            _ => self.message.push(MessagePart::Text(text.to_owned())),
        }
    }

    /// Shows a number, if there is room for it.
    fn operand(&mut self, operand: Option<Expr>) {
        match operand {
            Some(operand) if self.operands.len() < MAX_OPERANDS => {
                self.message.push(MessagePart::Operand(self.operands.len() as u8, operand.ty));
                self.operands.push(operand);
            }
            _ => self.text("_"),
        }
    }
}

impl Lowerer<'_> {
    /// Fails unless the condition holds. Each `{}` of the message shows the next operand.
    pub(super) fn check(
        &mut self,
        condition: Expr,
        message: &str,
        operands: impl IntoIterator<Item = Expr>,
        span: Span,
    ) {
        if condition.as_constant() == Some(1) {
            return;
        }
        let (mut report, mut operands) = (Report::default(), operands.into_iter());
        for (index, text) in message.split("{}").enumerate() {
            if index > 0 {
                report.operand(operands.next());
            }
            report.text(text);
        }
        self.report(condition, report, span);
    }

    /// The file, unless it is the kernel's own, and the line of the user's token that stands for `span`.
    pub(super) fn position(&self, span: Span) -> (Option<String>, u32) {
        (self.frame.imported.then(|| self.shown(span).file()), self.shown(span).start().line as u32)
    }

    /// Says of the checks since there were `first` that they guard these elements.
    pub(super) fn name_checks(&mut self, first: usize, elements: &Sequence) {
        let mut owners = elements.element.memories().into_iter().map(|memory| {
            self.facts.of(Source::Memory(memory)).owner.as_ref().map(|(_, ident, _)| name_of(ident))
        });
        let name = owners.next().flatten().filter(|name| owners.all(|own| own.as_ref() == Some(name)));
        self.faults[first..].iter_mut().for_each(|site| site.indexed.clone_from(&name));
    }

    fn report(&mut self, condition: Expr, Report { message, operands }: Report, span: Span) {
        let ((file, line), column) = (self.position(span), self.shown(span).start().column as u32 + 1);
        self.faults.push(FaultSite {
            file,
            line,
            column,
            message,
            indexed: None,
            iteration: Vec::new(),
            calls: self.frame.calls.clone(),
        });
        self.emit(Statement::Check { condition, site: self.faults.len() as u32 - 1, operands });
    }

    pub(super) fn panic(&mut self, pieces: &[Piece], shown: &[Node], span: Span) -> Flow<Value> {
        let (values, mut report) = (self.operands(shown)?, Report::default());
        for piece in pieces {
            match piece {
                Piece::Text(text) => report.text(text),
                Piece::Value(index) => report.operand(match values[*index].clone().peeled() {
                    Value::Scalar(expr) if self.type_of(&shown[*index]).peeled().scalar().is_some() => {
                        Some(expr)
                    }
                    _ => None,
                }),
            }
        }
        self.report(Expr::boolean(false), report, span);
        Err(self.unreachable())
    }
}
