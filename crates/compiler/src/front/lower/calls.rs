//! Inlining functions and closures.

use super::holding::Keep;
use super::value::Shared;
use super::{Flow, Frame, Lowerer, Stop, Value};
use crate::front::check;
use crate::front::tree::{Code, Instance, Node};
use crate::front::types::Type;
use proc_macro2::Span;

impl Lowerer<'_> {
    pub(super) fn call(
        &mut self,
        instance: &Instance,
        arguments: &[Node],
        result: &Type,
        span: Span,
    ) -> Flow<Value> {
        let values = self.operands(arguments)?;
        let instance = Instance {
            arguments: instance.arguments.iter().map(|ty| self.resolve(ty)).collect(),
            ..*instance
        };
        if instance.arguments.iter().any(Type::has_error) {
            return Err(Stop::Refused);
        }
        let function = self.unit.functions[instance.function].clone();
        if let Some(&(_, op)) = self.unit.operations.iter().find(|(name, _)| function.signature.ident == name)
        {
            let operand = self.as_scalar(values[0].clone(), span)?;
            return Ok(Value::Scalar(crate::ir::Expr::machine(operand.ty, op, [operand])));
        }
        if function.block.is_none() {
            let types: Vec<_> = arguments.iter().map(|argument| self.type_of(argument)).collect();
            return self.intrinsic(&function.signature.ident.to_string(), values, &types, result, span);
        }
        self.inline(&instance, values, span)
    }

    /// Calls the method of an operator's trait. The first operand of an assigning one is passed by reference.
    pub(super) fn call_operator(
        &mut self,
        (trait_name, method): (String, String),
        types: &[Type],
        values: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        let mut candidates = self.unit.operator_functions(&types[0], &trait_name, &method).into_iter();
        match candidates.find(|(_, prototype)| prototype.parameters.get(1) == types.get(1)) {
            Some((instance, _)) => self.inline(&instance, values, span),
            None => Err(self.mistyped(span)),
        }
    }

    fn inline(&mut self, instance: &Instance, arguments: Vec<Value>, span: Span) -> Flow<Value> {
        let function = self.unit.functions[instance.function].clone();
        let mut callers = self.frame.callers.clone();
        if callers.contains(&instance.function) {
            let problem = format!(
                "`{}` calls itself, but kernels cannot recurse: devices have no call stack",
                function.signature.ident
            );
            return Err(self.refuse(
                span,
                problem,
                "use a loop, with a local array as its stack if it needs one",
            ));
        }
        callers.extend((!function.is_library()).then_some(instance.function));
        let body = check::body(self.unit, instance).ok_or(Stop::Refused)?;
        let site = function.is_library().then(|| self.shown(span));
        self.frames.push(body.clone());
        let frame = Frame::new(self.frames.len() - 1, body.clone(), callers, site);
        self.run(frame, &body.code, arguments, span)
    }

    pub(super) fn call_written_closure(&mut self, parts: &[Node], span: Span) -> Flow<Value> {
        let mut values = self.operands(parts)?;
        let closure = values.remove(0);
        self.call_closure(closure, values, span)
    }

    pub(super) fn call_closure(&mut self, closure: Value, arguments: Vec<Value>, span: Span) -> Flow<Value> {
        match closure.peeled() {
            Value::Closure(Shared(closure)) => {
                self.run(closure.frame.clone(), &closure.code, arguments, span)
            }
            _ => Err(self.mistyped(span)),
        }
    }

    fn run(&mut self, frame: Frame, code: &Code, arguments: Vec<Value>, span: Span) -> Flow<Value> {
        self.size += frame.locals.len() as u32 / 64;
        let caller = std::mem::replace(&mut self.frame, frame);
        let value = self.scope(Some(code.target), &self.resolve(&code.result), span, |lowerer| {
            for (pattern, argument) in code.parameters.iter().zip(arguments) {
                lowerer.bind(pattern, argument, Keep::Passed, span)?;
            }
            lowerer.value(&code.value)
        });
        self.frame = caller;
        value
    }
}
