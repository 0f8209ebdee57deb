//! Calls of functions, constructors and closures.

use super::paths::{Callee, Named, generic_arguments};
use super::{Checker, without_parentheses};
use crate::front::tree::{FunctionId, Instance, Kind, Node};
use crate::front::types::{Head, Type};
use proc_macro2::Span;
use std::rc::Rc;
use syn::spanned::Spanned;

/// A call whose arguments are still to be checked.
pub(super) struct Call {
    form: Form,
    pub parameters: Vec<Type>,
    pub result: Type,
    /// That of the name.
    span: Span,
}

enum Form {
    Function(Instance),
    Constructor,
    Some,
    Default,
    Closure(Node),
    Refused,
}

impl Checker<'_> {
    pub(super) fn call(&mut self, call: &syn::ExprCall, hint: Option<&Type>) -> Node {
        let prepared = match without_parentheses(&call.func) {
            syn::Expr::Path(path) => match self.named(path, "function") {
                Named::Callee(callee) => self.prepare(callee, path, hint),
                Named::Value(closure) => self.prepare_closure(closure),
            },
            other => {
                let closure = self.expression(other, None);
                self.prepare_closure(closure)
            }
        };
        self.complete(prepared, None, call.args.iter())
    }

    fn prepare(&mut self, callee: Callee, path: &syn::ExprPath, hint: Option<&Type>) -> Call {
        let span = path.span();
        let written =
            path.path.segments.last().map_or_else(Vec::new, |last| generic_arguments(&last.arguments));
        match callee {
            Callee::Function(function, owner) => self.prepare_function(function, owner, &written, span),
            Callee::Constructor(result) => {
                let parameters = self.unit.fields(&result).unwrap_or_default().to_vec();
                Call { form: Form::Constructor, parameters, result, span }
            }
            Callee::Some => {
                let payload = match (written.first(), hint) {
                    (Some(syn::GenericArgument::Type(written)), _) => self.written_type(written),
                    (_, Some(hint)) if hint.head == Head::Option => hint.inner(),
                    _ => self.inference.unknown(),
                };
                Call {
                    form: Form::Some,
                    result: Type::new(Head::Option, [payload.clone()]),
                    parameters: vec![payload],
                    span,
                }
            }
            Callee::Default(result) => Call { form: Form::Default, parameters: Vec::new(), result, span },
        }
    }

    pub(super) fn prepare_function(
        &mut self,
        id: FunctionId,
        owner: Type,
        written: &[&syn::GenericArgument],
        span: Span,
    ) -> Call {
        let function = self.unit.functions[id].clone();
        let mut written =
            written.iter().filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)));
        let mut arguments =
            vec![if function.is_library() { self.inference.resolve(&owner) } else { Type::unit() }];
        for generic in function.generics() {
            let constant = match generic {
                syn::GenericParam::Const(own) => {
                    self.unit.closed_type(&function.environment, &own.ty).scalar()
                }
                _ => None,
            };
            arguments.push(self.generic_argument(written.next().copied(), constant));
        }
        let instance = Instance { function: id, arguments };
        if function.generics().next().is_none() {
            self.unit.called.push(instance.clone());
        }
        let prototype = self.unit.prototype(&instance, &mut self.inference);
        // The library's `sum` and `product` have no parameter for their result.
        if let Some(extra) = written.next().filter(|_| instance.arguments.len() == 1) {
            let ty = self.generic_argument(Some(extra), None);
            self.require(&prototype.result, &ty, span);
        }
        Call {
            form: Form::Function(instance),
            parameters: prototype.parameters,
            result: prototype.result,
            span,
        }
    }

    fn generic_argument(
        &mut self,
        written: Option<&syn::GenericArgument>,
        constant: Option<crate::ir::ScalarType>,
    ) -> Type {
        let mut evaluate =
            |expr, ty| self.unit.constant_argument(&self.environment, &mut self.inference, expr, ty);
        match (written, constant) {
            (Some(syn::GenericArgument::Const(expr)), Some(ty)) => evaluate(expr, ty),
            (Some(syn::GenericArgument::Type(syn::Type::Path(name))), Some(ty)) => {
                let path = syn::ExprPath { attrs: Vec::new(), qself: None, path: name.path.clone() };
                evaluate(&syn::Expr::Path(path), ty)
            }
            (Some(syn::GenericArgument::Type(written)), _) => self.written_type(written),
            _ => self.inference.unknown(),
        }
    }

    fn prepare_closure(&mut self, closure: Node) -> Call {
        let closure = self.autoderef(closure);
        let (ty, span) = (closure.ty.clone(), closure.span);
        match (ty.head, ty.arguments.split_last()) {
            (Head::Closure, Some((result, parameters))) => Call {
                form: Form::Closure(closure),
                parameters: parameters.to_vec(),
                result: result.clone(),
                span,
            },
            _ => Call::refused(self.unsuitable(&ty, span, "cannot be called").span),
        }
    }

    /// Checks the arguments, which follow any receiver.
    pub(super) fn complete<'a>(
        &mut self,
        call: Call,
        receiver: Option<Node>,
        written: impl Iterator<Item = &'a syn::Expr>,
    ) -> Node {
        let start = receiver.as_ref().map_or(call.span, |receiver| receiver.span);
        let parameter = |index: usize| call.parameters.get(index).cloned().unwrap_or_else(Type::error);
        let mut arguments: Vec<_> =
            receiver.map(|receiver| self.coerce(receiver, &parameter(0))).into_iter().collect();
        for expr in written {
            arguments.push(self.expect(expr, &parameter(arguments.len())));
        }
        Node { span: start, ..self.apply(call, arguments) }
    }

    fn apply(&mut self, call: Call, mut arguments: Vec<Node>) -> Node {
        let kind = match call.form {
            Form::Refused => return Node::error(call.span),
            _ if arguments.len() != call.parameters.len() => {
                return self.mistyped(call.span, "wrong number of arguments");
            }
            Form::Function(instance) => {
                self.as_exchange(&instance, &arguments).unwrap_or(Kind::Call(instance, arguments, call.span))
            }
            Form::Constructor => Kind::Fields(arguments.into_iter().enumerate().collect(), None),
            Form::Some => {
                Kind::Fields(vec![(0, Node::boolean(true, call.span)), (1, arguments.remove(0))], None)
            }
            Form::Default => Kind::Default,
            Form::Closure(closure) => Kind::CallClosure([closure].into_iter().chain(arguments).collect()),
        };
        Node::new(kind, call.result, call.span)
    }

    pub(super) fn closure(&mut self, closure: &syn::ExprClosure, hint: Option<&Type>) -> Node {
        let span = closure.inputs_begin.span;
        let mut types: Vec<_> = (0..=closure.inputs.len()).map(|_| self.inference.unknown()).collect();
        let ty = Type::new(Head::Closure, types.clone());
        if let Some(hint) = hint {
            self.require(&ty, hint, span);
        }
        let result = types.pop().expect("there is a result");
        if let syn::ReturnType::Type(_, written) = &closure.output {
            let written = self.written_type(written);
            self.require(&written, &result, span);
        }
        let outer = self.moved_below;
        if closure.capture.is_some() {
            self.moved_below = self.locals.len();
        }
        let code = self.scoped(|checker| {
            let parameters = closure
                .inputs
                .iter()
                .zip(&types)
                .map(|(input, ty)| checker.pattern(input, ty, false))
                .collect();
            checker.code(parameters, Some(result), |checker, hint| checker.expression(&closure.body, hint))
        });
        self.moved_below = outer;
        Node::new(Kind::Closure(Rc::new(code)), ty, span)
    }

    /// A function's name as a value is a closure that calls it.
    pub(super) fn function_as_closure(
        &mut self,
        callee: Callee,
        path: &syn::ExprPath,
        hint: Option<&Type>,
    ) -> Node {
        let call = self.prepare(callee, path, None);
        let (span, result) = (call.span, call.result.clone());
        let ty = Type::new(Head::Closure, call.parameters.iter().chain([&result]).cloned());
        if let Some(hint) = hint {
            self.require(&ty, hint, span);
        }
        let (parameters, arguments) =
            call.parameters.iter().map(|ty| self.temporary(ty.clone(), span)).unzip();
        let code = self.code(parameters, Some(result), |checker, _| checker.apply(call, arguments));
        Node::new(Kind::Closure(Rc::new(code)), ty, span)
    }
}

impl Call {
    /// A call that was refused, whose arguments may hold further errors.
    pub fn refused(span: Span) -> Self {
        Self { form: Form::Refused, parameters: Vec::new(), result: Type::error(), span }
    }
}
