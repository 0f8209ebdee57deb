//! Functions and their prototypes.

use super::{Environment, FunctionId, LIBRARY, Resolved, Unit, name_of};
use crate::front::inference::Inference;
use crate::front::library;
use crate::front::tree::Instance;
use crate::front::types::Type;
use std::rc::Rc;

/// A kernel, a helper, a method, or a function of `std`.
pub(in crate::front) struct Function {
    pub environment: Environment,
    pub signature: syn::Signature,
    /// Absent where the function is an operation of the IR.
    pub block: Option<syn::Block>,
    /// The associated types of its `impl`, by their paths.
    pub(super) associated: Vec<(String, syn::Type)>,
}

/// The types of an instance's parameters and result.
pub(in crate::front) struct Prototype {
    pub environment: Environment,
    pub parameters: Vec<Type>,
    pub result: Type,
}

impl Function {
    pub fn is_library(&self) -> bool {
        self.environment.scope == LIBRARY
    }

    /// Its type and const parameters.
    pub fn generics(&self) -> impl Iterator<Item = &syn::GenericParam> {
        self.signature.generics.params.iter().filter(|own| !matches!(own, syn::GenericParam::Lifetime(_)))
    }
}

impl Unit {
    pub(super) fn add_function(
        &mut self,
        environment: Environment,
        signature: &syn::Signature,
        block: Option<&syn::Block>,
    ) -> FunctionId {
        let (signature, block) = (signature.clone(), block.cloned());
        self.functions.push(Rc::new(Function { environment, signature, block, associated: Vec::new() }));
        self.functions.len() - 1
    }

    /// The function of `std` with this name, from the first of these files of the library that has one.
    pub fn library_function(&mut self, files: &[library::File], name: &str) -> Option<FunctionId> {
        files.iter().find_map(|file| {
            let key = (file.name, name.to_owned());
            if let Some(&function) = self.library.get(&key) {
                return Some(function);
            }
            let (signature, block) = file.parse(name)?;
            let function = self.add_function(Environment::of(LIBRARY), &signature, block.as_ref());
            self.library.insert(key, function);
            Some(function)
        })
    }

    /// Each function that `owner` has for an operator's trait, with its prototype.
    pub fn operator_functions(
        &mut self,
        owner: &Type,
        trait_name: &str,
        method: &str,
    ) -> Vec<(Instance, Prototype)> {
        let members = self.members(owner, method).into_iter();
        let functions = members.filter_map(|(own, item)| match item {
            Resolved::Function(function) if own.as_deref() == Some(trait_name) => Some(function),
            _ => None,
        });
        let mut found = Vec::new();
        for function in functions {
            if self.functions[function].generics().next().is_none() {
                let instance = Instance::plain(function);
                let prototype = self.prototype(&instance, &mut Inference::default());
                found.push((instance, prototype));
            }
        }
        found
    }

    /// An instance's prototype. Its arguments may be variables of `inference`, which learns of their bounds.
    pub fn prototype(&mut self, instance: &Instance, inference: &mut Inference) -> Prototype {
        let function = self.functions[instance.function].clone();
        let mut environment = function.environment.clone();
        if function.is_library() {
            environment.generics.push(("Self".into(), instance.arguments[0].clone()));
        }
        for (name, written) in &function.associated {
            let ty = self.closed_type(&environment, written);
            environment.generics.push((name.clone(), ty));
        }
        for (generic, argument) in function.generics().zip(&instance.arguments[1..]) {
            if let syn::GenericParam::Type(syn::TypeParam { ident, .. })
            | syn::GenericParam::Const(syn::ConstParam { ident, .. }) = generic
            {
                environment.generics.push((name_of(ident), argument.clone()));
            }
        }
        self.apply_bounds(&function.signature.generics, &environment, inference);

        let owner = environment.generic("Self").cloned().map_or_else(Type::error, |owner| self.usable(owner));
        let parameters = function.signature.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(typed) => self.written_type(&environment, inference, &typed.ty),
            syn::FnArg::Receiver(receiver) => match &receiver.kind {
                syn::ReceiverKind::Reference(_, _, mutable) => owner.clone().reference(mutable.is_some()),
                syn::ReceiverKind::Typed(_, written) => self.written_type(&environment, inference, written),
                _ => owner.clone(),
            },
        });
        let parameters = parameters.collect();
        let result = match &function.signature.output {
            syn::ReturnType::Default => Type::unit(),
            syn::ReturnType::Type(_, written) => self.written_type(&environment, inference, written),
        };
        Prototype { environment, parameters, result }
    }

    /// Makes each parameter that is bounded by `Fn` or `Iterator` a closure or an iterator.
    fn apply_bounds(
        &mut self,
        generics: &syn::Generics,
        environment: &Environment,
        inference: &mut Inference,
    ) {
        let inline = generics.type_params().map(|own| (&own.ident, &own.bounds));
        let clauses =
            generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(|own| match own {
                syn::WherePredicate::Type(syn::PredicateType {
                    bounded_ty: syn::Type::Path(path),
                    bounds,
                    ..
                }) => Some((path.path.get_ident()?, bounds)),
                _ => None,
            });
        for (ident, bounds) in inline.chain(clauses) {
            let bounded = self.bounded_type(environment, inference, bounds.iter());
            if let (Some(bounded), Some(argument)) = (bounded, environment.generic(&name_of(ident))) {
                inference.unify(argument, &bounded);
            }
        }
    }
}
