//! Functions and their prototypes.

use super::{Environment, FunctionId, LIBRARY, ScopeId, Unit};
use crate::front::inference::Inference;
use crate::front::library;
use crate::front::syntax::{last_of, name_of, parameters_of, traits_of};
use crate::front::tree::Instance;
use crate::front::types::{TraitId, Type};
use quote::format_ident;
use std::rc::Rc;
use syn::visit_mut::{self, VisitMut};

/// A kernel, a helper, a method, a function of `std`, or an associated constant.
pub(in crate::front) struct Function {
    pub scope: ScopeId,
    pub owner: Owner,
    /// Each `impl Trait` among the parameters, other than a closure or an iterator, has become a type parameter.
    pub signature: syn::Signature,
    /// Absent where the function is an operation of the IR, or a trait only declares it.
    pub block: Option<syn::Block>,
    /// The generics of its `impl` or trait.
    pub outer: Rc<syn::Generics>,
    /// Whether it is an associated constant, whose value is the block's only expression.
    pub constant: bool,
    pub library: bool,
    /// An attribute that may be a macro, which could change the function.
    pub unknown_attribute: Option<syn::Path>,
}

/// What a function is declared in.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::front) enum Owner {
    Free,
    /// A file of the library, which serves several types.
    File,
    Implementation(usize),
    Trait(TraitId),
}

/// The types of an instance's parameters and result.
pub(in crate::front) struct Prototype {
    pub environment: Environment,
    pub parameters: Vec<Type>,
    pub result: Type,
}

/// The attributes of functions that change nothing of what they do.
const INERT: [&str; 22] = [
    "allow",
    "bench",
    "cfg",
    "clippy",
    "cold",
    "deny",
    "deprecated",
    "diagnostic",
    "doc",
    "expect",
    "export_name",
    "forbid",
    "inline",
    "kernel",
    "link_section",
    "must_use",
    "no_mangle",
    "rustfmt",
    "target_feature",
    "track_caller",
    "unsafe",
    "warn",
];

impl Function {
    /// How many generic arguments it has, those of its `impl` or trait included and `Self` not.
    pub fn generic_count(&self) -> usize {
        parameters_of(&self.outer).count() + parameters_of(&self.signature.generics).count()
    }

    /// The mutability of the reference by which it takes `self`, if it takes one.
    pub fn borrows_self(&self) -> Option<bool> {
        match &self.signature.receiver()?.kind {
            syn::ReceiverKind::Reference(_, _, mutable) => Some(mutable.is_some()),
            syn::ReceiverKind::Typed(_, ty) => match &**ty {
                syn::Type::Reference(reference) => Some(reference.mutability.is_some()),
                _ => None,
            },
            _ => None,
        }
    }
}

/// Gathers a type parameter for each `impl Trait`.
struct Anonymous(Vec<syn::GenericParam>);

impl VisitMut for Anonymous {
    fn visit_type_mut(&mut self, ty: &mut syn::Type) {
        visit_mut::visit_type_mut(self, ty);
        if let syn::Type::ImplTrait(syn::TypeImplTrait { bounds, impl_token, .. }) = ty
            && !traits_of(&*bounds).any(super::written_types::is_structural)
        {
            let ident = format_ident!("__Impl{}", self.0.len(), span = impl_token.span);
            self.0.push(syn::parse_quote!(#ident: #bounds));
            *ty = syn::parse_quote!(#ident);
        }
    }
}

impl Unit {
    pub(super) fn add_function(
        &mut self,
        scope: ScopeId,
        owner: Owner,
        attributes: &[syn::Attribute],
        signature: &syn::Signature,
        block: Option<&syn::Block>,
    ) -> FunctionId {
        let (mut signature, mut anonymous) = (signature.clone(), Anonymous(Vec::new()));
        signature.inputs.iter_mut().for_each(|input| anonymous.visit_fn_arg_mut(input));
        signature.generics.params.extend(anonymous.0);
        let inert = |path: &&syn::Path| {
            last_of(path).ident == "kernel" || INERT.contains(&name_of(&path.segments[0].ident).as_str())
        };
        let outer = match owner {
            Owner::Implementation(id) => self.implementations[id].generics.clone(),
            Owner::Trait(id) => self.traits[id].generics.clone(),
            Owner::Free | Owner::File => Rc::default(),
        };
        self.functions.push(Rc::new(Function {
            scope,
            owner,
            signature,
            block: block.cloned(),
            outer,
            constant: false,
            library: self.is_library(scope),
            unknown_attribute: attributes.iter().map(syn::Attribute::path).find(|path| !inert(path)).cloned(),
        }));
        self.functions.len() - 1
    }

    /// Adds an associated constant.
    pub(super) fn add_member_constant(
        &mut self,
        scope: ScopeId,
        owner: Owner,
        ident: &syn::Ident,
        ty: &syn::Type,
        value: Option<&syn::Expr>,
    ) -> FunctionId {
        let mut signature: syn::Signature = syn::parse_quote!(fn #ident());
        signature.output = syn::ReturnType::Type(Default::default(), Box::new(ty.clone()));
        let block = value.map(|value| syn::Block {
            brace_token: Default::default(),
            stmts: vec![syn::Stmt::Expr(value.clone(), None)],
        });
        let id = self.add_function(scope, owner, &[], &signature, block.as_ref());
        Rc::get_mut(&mut self.functions[id]).expect("it was just made").constant = true;
        id
    }

    /// The function of `std` with this name, from the first of these files of the library that has one.
    pub fn library_function(&mut self, files: &[library::File], name: &str) -> Option<FunctionId> {
        files.iter().find_map(|file| {
            let key = (file.name, name.to_owned());
            if let Some(&function) = self.library.get(&key) {
                return Some(function);
            }
            let (signature, block) = file.parse(name)?;
            let function = self.add_function(LIBRARY, Owner::File, &[], &signature, block.as_ref());
            self.library.insert(key, function);
            Some(function)
        })
    }

    /// An instance's prototype. Its arguments may be variables of `inference`, which learns of their bounds. From `inside`
    /// the function, its generic arguments carry their bounds.
    pub fn prototype(&mut self, instance: &Instance, inference: &mut Inference, inside: bool) -> Prototype {
        let function = self.functions[instance.function].clone();
        let environment = self.environment_of(&function, &instance.arguments, inference, inside);
        self.assume_bounds(&environment, inference, &function.outer);
        self.assume_bounds(&environment, inference, &function.signature.generics);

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

    fn environment_of(
        &mut self,
        function: &Function,
        arguments: &[Type],
        inference: &mut Inference,
        inside: bool,
    ) -> Environment {
        let mut environment = Environment::of(function.scope);
        let outer = 1 + parameters_of(&function.outer).count();
        environment.bind(&function.outer, arguments[1..].iter().cloned());
        environment.bind(&function.signature.generics, arguments.iter().skip(outer).cloned());
        if matches!(function.owner, Owner::File | Owner::Trait(_)) {
            environment.generics.push(("Self".into(), arguments[0].clone()));
        }
        if let Owner::Trait(id) = function.owner {
            environment.within = Some((id, arguments[..outer].to_vec()));
        }
        if inside && !function.library {
            self.attach_bounds(&mut environment);
        }
        if let Owner::Implementation(id) = function.owner {
            self.enter_implementation(id, &mut environment, inference);
        }
        environment
    }
}
