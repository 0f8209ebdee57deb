//! Calls of functions, constructors and closures.

use super::paths::{Callee, Named};
use super::{Checker, without_parentheses};
use crate::front::items::{Environment, Owner};
use crate::front::syntax::{generic_arguments, last_of, parameters_of};
use crate::front::tree::{FunctionId, Instance, Kind, Node};
use crate::front::types::{Bound, Head, Type};
use proc_macro2::Span;
use std::rc::Rc;
use syn::spanned::Spanned;

/// A call whose arguments are still to be checked.
pub(super) struct Call {
    called: Called,
    pub parameters: Vec<Type>,
    pub result: Type,
    /// That of the name.
    span: Span,
}

enum Called {
    Function(Instance),
    /// Of the variant with this index.
    Constructor(usize),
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
        let (span, written) = (path.span(), generic_arguments(&last_of(&path.path).arguments));
        match callee {
            Callee::Function(function, owner) => self.prepare_function(function, &owner, &written, span),
            Callee::Constructor(result, variant) => {
                self.guide(&result, hint);
                let parameters =
                    self.variant_fields(&result, variant).into_iter().map(|(_, ty)| ty).collect();
                Call { called: Called::Constructor(variant), parameters, result, span }
            }
            Callee::Some => {
                let payload = match (written.first(), hint) {
                    (Some(syn::GenericArgument::Type(written)), _) => self.written_type(written),
                    (_, Some(hint)) if hint.head == Head::Option => hint.inner(),
                    _ => self.inference.unknown(),
                };
                let result = Type::new(Head::Option, [payload.clone()]);
                Call { called: Called::Some, result, parameters: vec![payload], span }
            }
        }
    }

    /// The function with its generic arguments. `owner` is `Self`, and then any arguments of a trait that are written.
    pub(super) fn instantiate(
        &mut self,
        id: FunctionId,
        owner: &[Type],
        written: &[&syn::GenericArgument],
        span: Span,
    ) -> Instance {
        let function = self.unit.functions[id].clone();
        let mut arguments = match function.owner {
            Owner::Free => vec![Type::unit()],
            Owner::File => vec![owner.first().map_or_else(Type::unit, |owner| self.inference.resolve(owner))],
            Owner::Implementation(own) => {
                let outer = self.unit.fit_header(own, &mut self.inference, owner);
                let failed = || parameters_of(&function.outer).map(|_| Type::error()).collect();
                [vec![Type::unit()], outer.unwrap_or_else(failed)].concat()
            }
            Owner::Trait(own) => {
                let first = self.inference.shallow(&owner[0]);
                let stated = (owner.len() == 1 && function.outer.type_params().next().is_some())
                    .then(|| self.unit.stated_arguments(&self.environment, &mut self.inference, &first, own));
                let mut arguments = stated.flatten().unwrap_or(owner.to_vec());
                arguments
                    .resize_with(1 + parameters_of(&function.outer).count(), || self.inference.unknown());
                self.unit.require_bound(
                    &mut self.inference,
                    Bound { needed: Some(span), ..Bound::new(own, arguments.clone()) },
                );
                arguments
            }
        };
        let (mut own, generics) = (Environment::of(function.scope), &function.signature.generics);
        arguments.extend(self.unit.fill_arguments(
            &self.environment,
            &mut self.inference,
            &mut own,
            generics,
            written,
            false,
        ));
        Instance { function: id, arguments }
    }

    pub(super) fn prepare_function(
        &mut self,
        id: FunctionId,
        owner: &[Type],
        written: &[&syn::GenericArgument],
        span: Span,
    ) -> Call {
        let (instance, function) =
            (self.instantiate(id, owner, written, span), self.unit.functions[id].clone());
        let prototype = self.unit.prototype(&instance, &mut self.inference, false);
        match (function.owner, written) {
            // The library's `sum` and `product` have no parameter for their result.
            (Owner::File, [extra]) if function.generic_count() == 0 => {
                let ty = self.unit.generic_argument(&self.environment, &mut self.inference, extra, None);
                self.require(&prototype.result, &ty, span);
            }
            (Owner::Free | Owner::Implementation(_), _) if function.generic_count() == 0 => {
                self.unit.called.push(instance.clone());
            }
            _ => {}
        }
        let is_default = function.library && function.signature.ident == "default";
        let called = if is_default { Called::Default } else { Called::Function(instance) };
        Call { called, parameters: prototype.parameters, result: prototype.result, span }
    }

    fn prepare_closure(&mut self, closure: Node) -> Call {
        let closure = self.autoderef(closure);
        let (ty, span) = (closure.ty.clone(), closure.span);
        match (ty.head, ty.arguments.split_last()) {
            (Head::Closure, Some((result, parameters))) => Call {
                called: Called::Closure(closure),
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
        let kind = match call.called {
            Called::Refused => return Node::error(call.span),
            _ if arguments.len() != call.parameters.len() => {
                return self.mistyped(call.span, "wrong number of arguments");
            }
            Called::Function(instance) => {
                self.as_exchange(&instance, &arguments).unwrap_or(Kind::Call(instance, arguments, call.span))
            }
            Called::Constructor(variant) => {
                return self.variant_value(&call.result, variant, arguments, call.span);
            }
            Called::Some => {
                Kind::Fields(vec![(0, Node::boolean(true, call.span)), (1, arguments.remove(0))], None)
            }
            Called::Default => Kind::Default,
            Called::Closure(closure) => Kind::CallClosure([closure].into_iter().chain(arguments).collect()),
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
        let routine = self.scoped(|checker| {
            let parameters = closure
                .inputs
                .iter()
                .zip(&types)
                .map(|(input, ty)| checker.pattern(input, ty, false))
                .collect();
            checker.routine(parameters, Some(result), |checker, hint| checker.expression(&closure.body, hint))
        });
        self.moved_below = outer;
        Node::new(Kind::Closure(Rc::new(routine)), ty, span)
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
        let routine = self.routine(parameters, Some(result), |checker, _| checker.apply(call, arguments));
        Node::new(Kind::Closure(Rc::new(routine)), ty, span)
    }
}

impl Call {
    /// A call that was refused, whose arguments may hold further errors.
    pub fn refused(span: Span) -> Self {
        Self { called: Called::Refused, parameters: Vec::new(), result: Type::error(), span }
    }
}
