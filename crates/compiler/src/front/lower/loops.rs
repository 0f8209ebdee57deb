//! Sequential loops, and what all counted loops share.

use super::holding::Keep;
use super::value::{Iterable, Iteration, Shared, Source};
use super::{Flow, Lowerer, Stop, Value};
use crate::front::syntax::name_of;
use crate::front::tree::{For, Kind, Node, Pattern, Target};
use crate::front::types::{Bounds, Head, Type};
use crate::ir::{Block, Expr, Label, Level, ScalarType, Statement, VariableId};
use proc_macro2::Span;

impl Lowerer<'_> {
    pub(super) fn plain_loop(&mut self, target: Target, body: &Node, ty: &Type) -> Flow<Value> {
        let errors = self.unit.diagnostics.count();
        let (label, exit, body, result) =
            self.within(Some(target), ty, body.span, |lowerer| lowerer.value(body));
        _ = self.recover(result);
        // An error may have hidden the only `break`.
        self.close(exit.join, Statement::Loop { label, body })
            .map_err(|stop| if self.incomplete || errors > 0 { Stop::Refused } else { stop })
    }

    pub(super) fn counted_loop(&mut self, counted: &For, span: Span) -> Flow<Value> {
        let source = match &counted.source.kind {
            Kind::Iterate(source) => source,
            _ => &counted.source,
        };
        let (value, ty) = (self.value(source)?, self.type_of(source));
        if let Some((start, end)) = plain_range(&value, &ty).filter(|_| counted.parallel.is_none()) {
            let end = self.atom("", end);
            self.sequential_loop(counted, start, end, None, span);
            return Ok(Value::unit());
        }
        let iteration = match (self.iterable(value, &ty, source.span)?, counted.parallel) {
            (Iterable::Counted(Shared(iteration)), _) => iteration,
            (stream, None) => return self.stream_loop(counted, &stream, span),
            (_, Some(_)) => {
                let problem = "a parallel loop's iterations must be counted before it starts, and found from their positions";
                return Err(self.refuse(
                    source.span,
                    problem,
                    "loop over a range or a slice, and skip items with `continue`",
                ));
            }
        };
        match counted.parallel {
            Some(level) => self.parallel_loop(counted, &iteration, level, span)?,
            None => {
                let end = self.atom("", iteration.count.clone());
                self.sequential_loop(counted, Expr::constant(end.ty, 0), end, Some(&iteration), span);
            }
        }
        Ok(Value::unit())
    }

    fn sequential_loop(
        &mut self,
        counted: &For,
        start: Expr,
        end: Expr,
        iteration: Option<&Iteration>,
        span: Span,
    ) {
        let (counter, varies) = (
            self.counter(&counted.pattern, end.ty, iteration),
            self.facts.varies(&start) | self.facts.varies(&end),
        );
        self.facts.of_mut(Source::Variable(counter)).varies = varies;
        let outer = self.guarded;
        self.guarded |= varies;
        let (label, body) = self.counted_body(counted, counter, iteration, span);
        self.guarded = outer;
        self.emit(Statement::For { label, counter, start, end, body });
    }

    /// A loop's counter, which takes the name of the user's variable where it has the same values.
    pub(super) fn counter(
        &mut self,
        pattern: &Pattern,
        ty: ScalarType,
        iteration: Option<&Iteration>,
    ) -> VariableId {
        let ident = first_local(pattern).and_then(|local| self.frame.body.locals[local].ident.clone());
        let ident = ident.filter(|_| self.frame.site.is_none());
        let name = match (&ident, iteration.is_none_or(|iteration| iteration.gives_its_position(ty))) {
            (Some(ident), true) => name_of(ident),
            (Some(ident), false) => format!("{}_position", name_of(ident)),
            (None, _) => String::new(),
        };
        let counter = self.variable(&name, ty, false);
        self.facts.of_mut(Source::Variable(counter)).owner = ident.map(|ident| (self.frame.id, ident, true));
        counter
    }

    pub(super) fn counted_body(
        &mut self,
        counted: &For,
        counter: VariableId,
        iteration: Option<&Iteration>,
        span: Span,
    ) -> (Label, Block) {
        self.function.variables[counter.0 as usize].line = self.position(span).1;
        let (label, _, body, result) = self.within(Some(counted.target), &Type::unit(), span, |lowerer| {
            if counted.saves && counted.parallel != Some(Level::Device) {
                let saved = lowerer.checkpoint(span);
                lowerer.recover(saved)?;
            }
            let position = lowerer.function.read(counter);
            let item = match iteration {
                Some(iteration) => lowerer.item(iteration, position, counted.target, span)?,
                None => Value::Scalar(position),
            };
            lowerer.bind(&counted.pattern, item, Keep::Passed, span)?;
            lowerer.value(&counted.body)
        });
        _ = self.recover(result);
        (label, body)
    }
}

/// The bounds of a range that is, or could be written as, `start..end` over integers.
fn plain_range(value: &Value, ty: &Type) -> Option<(Expr, Expr)> {
    let (Value::Fields(ends), Head::Range(Bounds { start: true, end: true, inclusive })) = (value, ty.head)
    else {
        return None;
    };
    let [Value::Scalar(start), Value::Scalar(end)] = ends.as_slice() else { return None };
    let end = match end.as_number() {
        _ if !end.ty.is_integer() || start.ty != end.ty => return None,
        _ if !inclusive => end.clone(),
        Some(last) if last < end.ty.limits().1 => Expr::integer(end.ty, last + 1),
        _ => return None,
    };
    Some((start.clone(), end))
}

fn first_local(pattern: &Pattern) -> Option<usize> {
    match pattern {
        Pattern::Bind { local, .. } => Some(*local),
        Pattern::Fields(parts) | Pattern::Elements(parts) => {
            parts.iter().find_map(|(_, part)| first_local(part))
        }
        Pattern::Deref(inner) => first_local(inner),
        _ => None,
    }
}
