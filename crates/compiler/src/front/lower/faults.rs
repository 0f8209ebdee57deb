//! Checks and panics, and the sites that describe them.

use super::{Flow, Lowerer, Value};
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

    fn report(&mut self, condition: Expr, Report { message, operands }: Report, span: Span) {
        let (start, file) = (self.shown(span).start(), self.frame.imported.then(|| self.shown(span).file()));
        self.faults.push(FaultSite {
            file,
            line: start.line as u32,
            column: start.column as u32 + 1,
            message,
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
