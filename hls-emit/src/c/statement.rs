//! Statements. A jump that C has no word for is a forward `goto`.

use super::declarations::Declarations;
use super::literal::helper;
use super::text::comment;
use crate::lines::{self, SMALL, Transfer};
use kernel_abi::ScalarType;
use kernel_abi::context::DONE;
use kernel_abi::fault::{MAX_OPERANDS, MessagePart};
use kernel_compiler::ir::{ArrayId, Expr, ExprKind, Label, Statement, UnaryOp, any_statement, trip_count};

/// A loop with constant bounds and at most this many iterations need not tell the watchdog that it is alive.
const SHORT_LOOP: u64 = 4096;
const ALIVE: &str = "rs_alive(context_ram);";

/// A scope or loop that is being printed.
struct Open {
    label: Label,
    is_loop: bool,
    /// The C label after it, if a jump needs one.
    after: Option<String>,
    /// The C label at the end of its body, if a jump needs one.
    next: Option<String>,
}

pub(super) struct Printer<'a> {
    names: &'a Declarations<'a>,
    text: String,
    depth: usize,
    open: Vec<Open>,
    labels: u32,
    /// Whether this is inside a strip, whose pipeline unrolls every loop in it.
    is_in_strip: bool,
}

impl<'a> Printer<'a> {
    /// The statements of the kernel's function, which returns a status.
    pub fn body(names: &'a Declarations<'a>) -> String {
        let mut printer =
            Self { names, text: String::new(), depth: 1, open: Vec::new(), labels: 0, is_in_strip: false };
        printer.block(&names.function.body);
        printer.text
    }

    fn line(&mut self, line: impl AsRef<str>) {
        let depth = if line.as_ref().starts_with('#') { 0 } else { self.depth };
        self.text.extend(std::iter::repeat_n("    ", depth).chain([line.as_ref(), "\n"]));
    }

    /// A small array is registers, which are all filled at once.
    fn has_loop(&self, block: &[Statement]) -> bool {
        any_statement(block, |statement| match statement {
            Statement::Fill(array, _) => self.names.function[*array].length() > SMALL,
            other => matches!(other, Statement::Loop { .. } | Statement::For { .. }),
        })
    }

    fn nested(&mut self, print: impl FnOnce(&mut Self)) {
        self.depth += 1;
        print(self);
        self.depth -= 1;
    }

    fn block(&mut self, block: &[Statement]) {
        block.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        let names = self.names;
        match statement {
            Statement::Assign(variable, value) => {
                let (name, value) = (&names.variables[variable], names.expression(value));
                if *name != value {
                    self.line(format!("{name} = {value};"));
                }
            }
            Statement::Store(place, value) => {
                let (ty, value) = (value.ty, names.expression(value));
                self.line(match names.element(place) {
                    Some(element) => format!("{element} = {value};"),
                    None => format!(
                        "{}({}, {value});",
                        helper(if lines::is_in_line(place) { "put" } else { "store" }, ty),
                        names.location(ty, place, "UNCOMMITTED")
                    ),
                });
            }
            Statement::Fill(array, value) => self.fill(*array, value),
            Statement::Check { condition, site, operands } => self.check(condition, *site, operands),
            Statement::If { condition, then, otherwise } => self.branch("if", condition, then, otherwise),
            Statement::Scope { label, body } => {
                self.open.push(Open { label: *label, is_loop: false, after: None, next: None });
                self.block(body);
                self.close();
            }
            Statement::Loop { label, body } => {
                self.repeat("for (;;) {", *label, body, &self.opening(body, false))
            }
            Statement::For { label, counter, start, end, body } => {
                let test = names.expression(&names.function.read(*counter).less(end.clone()));
                let (counter, first) = (&names.variables[counter], names.expression(start));
                let first = if *counter == first { String::new() } else { format!("{counter} = {first}") };
                let head = format!("for ({first}; {test}; {counter}++) {{");
                let held = if let ExprKind::Cast(narrow) = &end.kind { narrow } else { end };
                match held.as_variable() {
                    Some(end) if let Some(transfers) = names.lines.strips.get(&end) => {
                        self.strip(&head, *label, body, transfers)
                    }
                    Some(end) if names.lines.stand_ins.contains(&end) => {
                        self.line(comment(
                            "The same without lines, for bounds at which a clamped index may wrap.",
                        ));
                        self.repeat(&head, *label, body, &["#pragma HLS PIPELINE off", ALIVE])
                    }
                    _ => {
                        let is_short = trip_count(start, end).is_some_and(|trips| trips <= SHORT_LOOP);
                        self.repeat(&head, *label, body, &self.opening(body, is_short))
                    }
                }
            }
            Statement::Break(label) => self.jump(*label, true),
            Statement::Continue(label) => self.jump(*label, false),
            Statement::Return => self.line("return STATUS_STOPPED;"),
            Statement::Poll { stop, progress } => {
                if let Some(progress) = progress {
                    let [finished, total] = progress.each_ref().map(|count| names.expression(count));
                    self.line(format!("rs_progress(context_ram, {finished}, {total});"));
                }
                self.line(format!("{} = rs_should_stop(context_ram);", names.variables[stop]))
            }
            Statement::Commit(position) => {
                for buffer in &names.written {
                    self.line(format!("RS_FENCE(context_ram, {});", names.buffers[buffer]));
                }
                if *position == DONE {
                    self.line("COMMIT(POSITION_DONE);");
                    self.line("return STATUS_DONE;");
                } else {
                    self.line(format!("COMMIT({position});"));
                }
            }
            other => unreachable!("a whole kernel has no {other:?}"),
        }
    }

    fn fill(&mut self, array: ArrayId, value: &Expr) {
        // The value is computed first, as it may read the array.
        let value = match self.names.expression(value) {
            text if value.is_atom() => (None, text),
            text => (
                Some(format!("const {} rs_value = {text};", super::literal::type_name(value.ty))),
                "rs_value".into(),
            ),
        };
        let (mut loops, mut element) = (String::new(), self.names.arrays[&array].clone());
        for (axis, length) in self.names.function[array].dimensions.iter().enumerate() {
            loops += &format!("for (uint32_t rs_{axis} = 0; rs_{axis} < {length}; rs_{axis}++) ");
            element += &format!("[rs_{axis}]");
        }
        self.line(match value {
            (None, value) => format!("{loops}{{ {element} = {value}; }}"),
            (Some(declaration), value) => format!("{{ {declaration} {loops}{element} = {value}; }}"),
        });
    }

    fn check(&mut self, condition: &Expr, site: u32, operands: &[Expr]) {
        let bits = |operand: &Expr| match operand.ty.is_float() {
            true => operand.clone().bitcast(ScalarType::integer(operand.ty.bits(), false)),
            false => operand.clone(),
        };
        let mut values: Vec<_> =
            operands.iter().map(|operand| self.names.expression(&bits(operand))).collect();
        values.resize(MAX_OPERANDS, "0".into());
        let parts = self.names.info.faults[site as usize].message.iter().map(|part| match part {
            MessagePart::Text(text) => text.as_str(),
            MessagePart::Operand(..) => "{}",
        });
        let message = comment(&parts.collect::<String>());
        let failed = match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, failed) => self.names.expression(failed),
            _ => self.names.expression(&!condition.clone()),
        };
        self.line(format!("if ({failed}) {{ {message}"));
        self.nested(|printer| {
            printer.line(format!("return rs_fault(context_ram, {site}, {});", values.join(", ")))
        });
        self.line("}");
    }

    fn branch(&mut self, keyword: &str, condition: &Expr, then: &[Statement], otherwise: &[Statement]) {
        if then.is_empty() && !otherwise.is_empty() {
            return self.branch(keyword, &!condition.clone(), otherwise, then);
        }
        self.line(format!("{keyword} ({}) {{", self.names.expression(condition)));
        self.nested(|printer| printer.block(then));
        match otherwise {
            [] => {}
            [Statement::If { condition, then, otherwise }] => {
                return self.branch("} else if", condition, then, otherwise);
            }
            _ => {
                self.line("} else {");
                self.nested(|printer| printer.block(otherwise));
            }
        }
        self.line("}");
    }

    /// What a loop starts with. Nothing can tell a long loop from an endless one, so the watchdog hears of both. It is for a
    /// core that has stalled.
    fn opening(&self, body: &[Statement], is_short: bool) -> Vec<&'static str> {
        match self.has_loop(body) {
            _ if self.is_in_strip => vec![],
            true => vec![ALIVE],
            false if is_short => vec!["#pragma HLS PIPELINE"],
            false => vec!["#pragma HLS PIPELINE", ALIVE],
        }
    }

    /// A loop that has lines. It is short, and the loop around it tells the watchdog.
    fn strip(&mut self, head: &str, label: Label, body: &[Statement], transfers: &[Transfer]) {
        let names = self.names;
        transfers.iter().flat_map(|transfer| names.fetch(transfer)).for_each(|line| self.line(line));
        let mut opening = vec!["#pragma HLS PIPELINE".to_owned()];
        opening.extend(transfers.iter().filter_map(|transfer| names.independence(transfer)));
        self.is_in_strip = true;
        self.repeat(head, label, body, &opening);
        self.is_in_strip = false;
        transfers.iter().filter_map(|transfer| names.flush(transfer)).for_each(|line| self.line(line));
    }

    fn repeat(&mut self, head: &str, label: Label, body: &[Statement], opening: &[impl AsRef<str>]) {
        self.line(head);
        self.open.push(Open { label, is_loop: true, after: None, next: None });
        self.nested(|printer| {
            opening.iter().for_each(|line| printer.line(line));
            printer.block(body);
        });
        if let Some(next) = self.open.last_mut().and_then(|open| open.next.take()) {
            self.line(format!("{next}:;"));
        }
        self.line("}");
        self.close();
    }

    fn close(&mut self) {
        if let Some(after) = self.open.pop().and_then(|open| open.after) {
            self.line(format!("{after}:;"));
        }
    }

    fn jump(&mut self, label: Label, leaves: bool) {
        let target =
            self.open.iter().rposition(|open| open.label == label).expect("a jump is inside its target");
        if self.open.iter().rposition(|open| open.is_loop) == Some(target) {
            return self.line(if leaves { "break;" } else { "continue;" });
        }
        let open = &mut self.open[target];
        let (name, word) = if leaves { (&mut open.after, "after") } else { (&mut open.next, "next") };
        let name = name.get_or_insert_with(|| {
            self.labels += 1;
            format!("{word}_{}", self.labels)
        });
        let line = format!("goto {name};");
        self.line(line);
    }
}
