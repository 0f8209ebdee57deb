//! Checkpoints, and the check of `context_vars!` against what is live at them.

use super::value::Source;
use super::{Flow, Lowerer, Value};
use crate::front::syntax::name_of;
use crate::ir::{Memory, Statement};
use crate::resume;
use proc_macro2::Span;

impl Lowerer<'_> {
    pub(super) fn checkpoint(&mut self, span: Span) -> Flow<Value> {
        if self.in_lanes() {
            let problem = "a task cannot stop inside a lanes loop, because its lanes run together";
            return Err(self.refuse(
                span,
                problem,
                "stop in the `#[parallel]` loop around it: move a `checkpoint!` there, and write a `for_save!` as `for`",
            ));
        }
        self.emit(Statement::Checkpoint);
        Ok(Value::unit())
    }

    /// Each function's `context_vars!` must list those of its own variables that change and are live at a stop.
    pub(super) fn check_contexts(&mut self) {
        if self.frames.iter().all(|body| body.context.is_none()) {
            return;
        }
        let state = resume::changing_state(&self.function);
        let arrays = state.arrays.iter().map(|&array| Source::Memory(Memory::Array(array)));
        let sources: Vec<_> =
            state.variables.iter().map(|&variable| Source::Variable(variable)).chain(arrays).collect();
        for (frame, body) in self.frames.iter().enumerate() {
            let Some((span, listed)) = &body.context else { continue };
            let mut names: Vec<_> = listed.iter().map(name_of).collect();
            for (ident, name) in listed.iter().zip(&names) {
                let mut locals =
                    self.frames.iter().flat_map(|body| &body.locals).flat_map(|local| &local.ident);
                if !locals.any(|local| name_of(local) == *name) {
                    let fix = "list the loop variables and `let mut` variables that are live where the task can stop";
                    self.unit.diagnostics.refuse(
                        ident.span(),
                        format!("this function has no variable named `{ident}`"),
                        fix,
                    );
                }
            }
            let mut missing = Vec::new();
            for (owner, ident, changes) in
                sources.iter().filter_map(|&source| self.facts.of(source).owner.as_ref())
            {
                if *owner == frame && *changes && !names.contains(&name_of(ident)) {
                    names.push(name_of(ident));
                    missing.push(format!("`{ident}`"));
                }
            }
            if !missing.is_empty() {
                let state = if missing.len() == 1 { "changes and is" } else { "change and are" };
                let problem = format!(
                    "`context_vars!` leaves out {}, which {state} live where the task can stop",
                    missing.join(", ")
                );
                let fix = format!(
                    "write `context_vars!({})`, or remove it and the compiler picks the set",
                    names.join(", ")
                );
                self.unit.diagnostics.refuse(*span, problem, fix);
            }
        }
    }
}
