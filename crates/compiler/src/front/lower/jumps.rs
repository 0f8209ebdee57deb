//! Jumps, and the variables in which values from several paths meet.

use super::holding::Keep;
use super::{Flow, Lowerer, Stop, Value};
use crate::front::tree::{Node, Target};
use crate::front::types::{Head, Type};
use crate::ir::{Block, Label, Statement};
use proc_macro2::Span;

/// A scope or loop that is being lowered.
pub(super) struct Exit {
    pub target: Option<Target>,
    /// Absent for the kernel itself.
    pub label: Option<Label>,
    pub join: Join,
    /// Whether a `break` or `continue` names it so far.
    pub jumped: bool,
    /// Of a loop over a stream: the index of the exit that a `continue` leaves.
    pub iteration: Option<usize>,
}

/// Where the paths that leave a statement put their value.
pub(super) struct Join {
    ty: Type,
    span: Span,
    /// Made when the first path arrives, since a reference's variables depend on where it leads.
    slot: Option<Value>,
    /// Sets the slot to zero, before the statement.
    prologue: Block,
    panics: u32,
}

impl Lowerer<'_> {
    pub(super) fn join(&self, ty: &Type, span: Span) -> Join {
        Join { ty: ty.clone(), span, slot: None, prologue: Block::new(), panics: self.panics }
    }

    pub(super) fn arrive(&mut self, join: &mut Join, value: Value) -> Flow<()> {
        let old = join.slot.take().unwrap_or(Value::Absent);
        let (prologue, slot) = self.nested(|lowerer| lowerer.grow(old, &value, &join.ty, join.span));
        join.prologue.extend(prologue);
        self.store(join.slot.insert(slot?), value, &join.ty, join.span)
    }

    /// Gives a slot the parts that it lacks for holding `value`.
    fn grow(&mut self, slot: Value, value: &Value, ty: &Type, span: Span) -> Flow<Value> {
        match (slot, value) {
            (slot @ (Value::Absent | Value::Fields(_)), Value::Fields(values)) => {
                let types = self.field_types(ty, values.len(), span)?;
                let slots =
                    if let Value::Fields(slots) = slot { slots } else { vec![Value::Absent; values.len()] };
                let grown = slots
                    .into_iter()
                    .zip(values)
                    .zip(types.iter())
                    .map(|((slot, value), ty)| self.grow(slot, value, ty, span));
                grown.collect::<Flow<_>>().map(Value::Fields)
            }
            (Value::Absent, _) => {
                let blank = match (self.zero(ty), value) {
                    (Value::Absent, Value::Reference(place)) => place.without_addresses().reference(),
                    (Value::Absent, Value::Iterator(_) | Value::Closure(_) | Value::Copied(_)) => {
                        let problem =
                            "a kernel must know which iterator or closure it has when it is compiled";
                        return Err(self.refuse(
                            span,
                            problem,
                            "write the loop or the call once for each case",
                        ));
                    }
                    (Value::Absent, _) => value.clone(),
                    (zero, _) => zero,
                };
                self.keep(blank, ty, "", Keep::Mutable, span)
            }
            (Value::Reference(place), Value::Reference(other)) => Ok(self.widened(*place, other).reference()),
            (slot, _) => Ok(slot),
        }
    }

    /// Emits the statement whose paths arrived, and gives their value.
    pub(super) fn close(&mut self, mut join: Join, statement: Statement) -> Flow<Value> {
        let some_unset = join.panics != self.panics
            || self.unit.holds(&join.ty, &|head| matches!(head, Head::Reference { .. }));
        join.prologue.retain(|statement| some_unset || !matches!(statement, Statement::Assign(..)));
        self.block.extend(join.prologue);
        self.emit(statement);
        join.slot.ok_or(Stop::Diverged)
    }

    /// Lowers the body of a scope or loop.
    pub(super) fn within<T>(
        &mut self,
        target: Option<Target>,
        ty: &Type,
        span: Span,
        body: impl FnOnce(&mut Self) -> T,
    ) -> (Label, Exit, Block, T) {
        let label = self.function.add_label();
        self.exits.push(Exit {
            target,
            label: Some(label),
            join: self.join(ty, span),
            jumped: false,
            iteration: None,
        });
        let (block, result) = self.nested(body);
        (label, self.exits.pop().expect("it was pushed above"), block, result)
    }

    /// Lowers code that jumps may leave. Where none does, it needs no scope.
    pub(super) fn scope(
        &mut self,
        target: Option<Target>,
        ty: &Type,
        span: Span,
        body: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        let (label, Exit { mut join, jumped, .. }, mut body, value) = self.within(target, ty, span, body);
        if !jumped || value == Err(Stop::Refused) {
            self.block.extend(body);
            return value;
        }
        if let Ok(value) = value {
            let (stores, arrived) = self.nested(|lowerer| lowerer.arrive(&mut join, value));
            arrived?;
            body.extend(stores);
        }
        self.close(join, Statement::Scope { label, body })
    }

    fn exit(&self, target: Target) -> usize {
        self.exits.iter().rposition(|exit| exit.target == Some(target)).expect("the checker found the target")
    }

    pub(super) fn break_out(&mut self, target: Target, value: Option<&Node>) -> Flow<Value> {
        let value = value.map_or(Ok(Value::unit()), |value| self.value(value))?;
        Err(self.leave(self.exit(target), value))
    }

    /// Leaves the exit with this index.
    pub(super) fn leave(&mut self, index: usize, value: Value) -> Stop {
        let blank = self.join(&Type::unit(), self.span);
        let mut join = std::mem::replace(&mut self.exits[index].join, blank);
        let label = self.exits[index].label;
        let arrived = if label.is_some() { self.arrive(&mut join, value) } else { self.set_results(value) };
        (self.exits[index].join, self.exits[index].jumped) = (join, true);
        self.emit(label.map_or(Statement::Return, Statement::Break));
        arrived.err().unwrap_or(Stop::Diverged)
    }

    pub(super) fn continue_loop(&mut self, target: Target) -> Stop {
        let index = self.exit(target);
        if let Some(iteration) = self.exits[index].iteration {
            return self.leave(iteration, Value::unit());
        }
        self.exits[index].jumped = true;
        self.emit(Statement::Continue(self.exits[index].label.expect("a loop has a label")));
        Stop::Diverged
    }
}
