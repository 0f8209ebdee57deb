//! Inlining functions and closures.

use super::holding::Keep;
use super::value::{Iterable, Shared};
use super::{Flow, Frame, Lowerer, Stop, Value};
use crate::front::items::Owner;
use crate::front::syntax::name_of;
use crate::front::tree::{FunctionId, Instance, Node, Routine};
use crate::front::types::{Head, Type};
use crate::front::{check, library};
use kernel_abi::fault::Call;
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
        let types: Vec<_> = arguments.iter().map(|argument| self.type_of(argument)).collect();
        let instance = self.resolve_instance(instance)?;
        self.call_instance(&instance, values, &types, result, span)
    }

    pub(super) fn resolve_instance(&self, instance: &Instance) -> Flow<Instance> {
        let arguments: Vec<_> = instance.arguments.iter().map(|ty| self.resolve(ty)).collect();
        if arguments.iter().any(Type::has_error) {
            Err(Stop::Refused)
        } else {
            Ok(Instance { arguments, ..*instance })
        }
    }

    fn call_instance(
        &mut self,
        instance: &Instance,
        values: Vec<Value>,
        types: &[Type],
        result: &Type,
        span: Span,
    ) -> Flow<Value> {
        let instance = self.unit.dispatch(instance, self.shown(span)).ok_or(Stop::Refused)?;
        let instance =
            Instance { function: self.stand_in(&instance, &values).unwrap_or(instance.function), ..instance };
        let function = self.unit.functions[instance.function].clone();
        if function.library && function.signature.ident == "mem_size_of" {
            return self.size_of(&instance.arguments[1], span);
        }
        if let Some(&(_, op)) = self.unit.operations.iter().find(|(name, _)| function.signature.ident == name)
        {
            let operand = self.as_scalar(values[0].clone(), span)?;
            return Ok(Value::Scalar(crate::ir::Expr::machine(operand.ty, op, [operand])));
        }
        if function.library
            && let Some(lowered) = self.special_call(&instance, &values, span)
        {
            return lowered;
        }
        match function.block {
            Some(_) => self.inline(&instance, values, span),
            None => self.intrinsic(&function.signature.ident.to_string(), values, types, result, span),
        }
    }

    /// A call of the library that sorts and searches deal with.
    fn special_call(&mut self, instance: &Instance, arguments: &[Value], span: Span) -> Option<Flow<Value>> {
        let (name, owner) =
            (self.unit.functions[instance.function].signature.ident.to_string(), &instance.arguments[0]);
        match (owner.head, arguments.first()?) {
            (Head::Slice, items) if name.starts_with("sorting_") => {
                let Value::Sequence(items) = items.clone().peeled() else { return None };
                Some(self.sorting_intrinsic(&name, &items, arguments, &owner.inner(), span))
            }
            (Head::Slice, _) if self.parallels.is_empty() => {
                self.spread_sort(&name, instance, arguments, span)
            }
            (Head::Iterator, _) if self.parallels.is_empty() => {
                self.spread_search(&name, instance, arguments, span)
            }
            _ => self.catch_comparison(&name, owner, arguments).map(Ok),
        }
    }

    /// The function that stands in for an iterator's method, where the usual one does not suit the iterator or its items.
    fn stand_in(&mut self, instance: &Instance, arguments: &[Value]) -> Option<FunctionId> {
        let (function, owner) = (self.unit.functions[instance.function].clone(), &instance.arguments[0]);
        if function.owner != Owner::File || owner.head != Head::Iterator {
            return None;
        }
        let name = function.signature.ident.to_string();
        let suits = |argument: &Value| match argument {
            Value::Iterator(Iterable::Counted(Shared(counted))) => counted.suits(&name),
            other => !matches!(other, Value::Iterator(_)),
        };
        let usual = match name.as_str() {
            "min" | "max" => self.unit.derives(&owner.inner(), "Ord"),
            "cloned" if !self.unit.derives(&owner.inner(), "Clone") => false,
            _ => function.block.is_some() || arguments.iter().all(suits),
        };
        self.unit.library_function(if usual { &[] } else { &[library::STAGED] }, &name)
    }

    /// Calls a method of one of `std`'s traits. `types` are `Self` and the trait's arguments.
    pub(super) fn call_trait(
        &mut self,
        (name, method): (impl AsRef<str>, impl AsRef<str>),
        types: &[Type],
        values: Vec<Value>,
        span: Span,
    ) -> Flow<Value> {
        let instance = self.unit.trait_instance(name.as_ref(), method.as_ref(), types);
        self.call_instance(&instance, values, types, &types[0], span)
    }

    pub(super) fn inline(&mut self, instance: &Instance, arguments: Vec<Value>, span: Span) -> Flow<Value> {
        let function = self.unit.functions[instance.function].clone();
        let mut callers = self.frame.callers.clone();
        if callers.contains(instance) {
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
        callers.extend((!function.library).then(|| instance.clone()));
        let body = check::body(self.unit, instance, self.shown(span)).ok_or(Stop::Refused)?;
        let site = function.library.then(|| self.shown(span));
        self.frames.push(body.clone());
        let imported =
            if function.library { self.frame.imported } else { self.unit.is_imported(function.scope) };
        let call = (!function.library).then(|| {
            let (file, line) = self.position(span);
            Call { function: name_of(&function.signature.ident), file, line }
        });
        let calls = call.into_iter().chain(self.frame.calls.clone()).collect();
        let frame =
            Frame { imported, calls, ..Frame::new(self.frames.len() - 1, body.clone(), callers, site) };
        self.run(frame, &body.routine, arguments, span)
    }

    pub(super) fn call_written_closure(&mut self, parts: &[Node], span: Span) -> Flow<Value> {
        let mut values = self.operands(parts)?;
        let closure = values.remove(0);
        self.call_closure(closure, values, span)
    }

    pub(super) fn call_closure(&mut self, closure: Value, arguments: Vec<Value>, span: Span) -> Flow<Value> {
        match closure.peeled() {
            Value::Closure(Shared(closure)) => {
                self.run(closure.frame.clone(), &closure.routine, arguments, span)
            }
            _ => Err(self.mistyped(span)),
        }
    }

    fn run(&mut self, frame: Frame, routine: &Routine, arguments: Vec<Value>, span: Span) -> Flow<Value> {
        self.size += frame.locals.len() as u32 / 64;
        let caller = std::mem::replace(&mut self.frame, frame);
        let value = self.scope(Some(routine.target), &self.resolve(&routine.result), span, |lowerer| {
            for (pattern, argument) in routine.parameters.iter().zip(arguments) {
                lowerer.bind(pattern, argument, Keep::Passed, span)?;
            }
            lowerer.value(&routine.value)
        });
        self.frame = caller;
        value
    }
}
