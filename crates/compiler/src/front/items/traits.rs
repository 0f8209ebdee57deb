//! Traits, `impl`s and bounds as they are declared.

use super::names::{Resolved, Route};
use super::scopes::{Entry, is_private};
use super::written_types::is_structural;
use super::{Environment, FunctionId, LIBRARY, Lazy, Owner, ScopeId, Unit};
use crate::front::inference::Inference;
use crate::front::library;
use crate::front::syntax::{
    bounds_of, generic_arguments, last_of, name_of, parameters_of, segments_of, traits_of, type_name,
};
use crate::front::types::{Bound, Head, TraitId, Type};
use rustc_hash::FxHashMap;
use std::rc::Rc;

pub(super) struct Trait {
    pub name: String,
    pub origin: Origin,
    pub scope: ScopeId,
    pub generics: Rc<syn::Generics>,
    supertraits: Rc<[syn::Path]>,
    /// Its functions and constants.
    pub members: FxHashMap<String, FunctionId>,
    /// Its associated types, with their bounds.
    pub types: FxHashMap<String, Vec<syn::Path>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// Declared under an attribute.
    Own,
    /// Declared in the library.
    Standard,
    /// Known only by its name.
    Outside,
}

pub(super) struct Implementation {
    pub scope: ScopeId,
    pub generics: Rc<syn::Generics>,
    /// Its functions and constants.
    pub members: FxHashMap<String, Entry<FunctionId>>,
    pub types: Rc<[(String, syn::Type)]>,
    pub trait_path: Option<Rc<syn::Path>>,
    owner: Rc<syn::Type>,
    id: Lazy<TraitId>,
    /// `Self` and the trait's arguments, with a [`Head::Generic`] for each parameter.
    header: Lazy<Rc<[Type]>>,
}

impl Unit {
    fn new_trait(&mut self, name: String, origin: Origin, scope: ScopeId) -> TraitId {
        let (generics, supertraits, members, types) = Default::default();
        self.traits.push(Trait { name, origin, scope, generics, supertraits, members, types });
        self.traits.len() - 1
    }

    pub(super) fn add_trait(&mut self, scope: ScopeId, item: &syn::ItemTrait) -> TraitId {
        let origin = if self.is_library(scope) { Origin::Standard } else { Origin::Own };
        let id = self.new_trait(name_of(&item.ident), origin, scope);
        let clauses = bounds_of(&item.generics).into_iter();
        let clauses =
            clauses.filter(|(ty, _)| type_name(ty).is_some_and(|name| name == "Self")).map(|(_, path)| path);
        self.traits[id].supertraits = traits_of(&item.supertraits).chain(clauses).cloned().collect();
        self.traits[id].generics = Rc::new(item.generics.clone());
        for member in &item.items {
            let (ident, function) = match member {
                syn::TraitItem::Fn(own) => (
                    &own.sig.ident,
                    self.add_function(scope, Owner::Trait(id), &own.attrs, &own.sig, own.default.as_ref()),
                ),
                syn::TraitItem::Const(own) => {
                    let value = own.default.as_ref().map(|(_, value)| value);
                    (
                        &own.ident,
                        self.add_member_constant(scope, Owner::Trait(id), &own.ident, &own.ty, value),
                    )
                }
                syn::TraitItem::Type(own) => {
                    self.traits[id]
                        .types
                        .insert(name_of(&own.ident), traits_of(&own.bounds).cloned().collect());
                    continue;
                }
                syn::TraitItem::Macro(call) => {
                    self.refuse_item_macro(&call.mac);
                    continue;
                }
                _ => continue,
            };
            self.traits[id].members.insert(name_of(ident), function);
        }
        id
    }

    pub(super) fn add_implementation(&mut self, scope: ScopeId, block: &syn::ItemImpl) {
        let id = self.implementations.len();
        let types = block.items.iter().filter_map(|item| match item {
            syn::ImplItem::Type(item) => Some((name_of(&item.ident), item.ty.clone())),
            _ => None,
        });
        self.implementations.push(Implementation {
            scope,
            generics: Rc::new(block.generics.clone()),
            members: FxHashMap::default(),
            types: types.collect(),
            trait_path: block.trait_.as_ref().map(|(path, _)| Rc::new(path.clone())),
            owner: Rc::new((*block.self_ty).clone()),
            id: Lazy::Waiting,
            header: Lazy::Waiting,
        });
        let owner = Owner::Implementation(id);
        for member in &block.items {
            let (visibility, ident, item) = match member {
                syn::ImplItem::Fn(own) => (
                    &own.vis,
                    &own.sig.ident,
                    self.add_function(scope, owner, &own.attrs, &own.sig, Some(&own.block)),
                ),
                syn::ImplItem::Const(own) => (
                    &own.vis,
                    &own.ident,
                    self.add_member_constant(scope, owner, &own.ident, &own.ty, Some(&own.expr)),
                ),
                syn::ImplItem::Macro(call) => {
                    self.refuse_item_macro(&call.mac);
                    continue;
                }
                _ => continue,
            };
            let private = block.trait_.is_none() && is_private(visibility) && !self.is_library(scope);
            self.implementations[id].members.insert(name_of(ident), Entry { item, private });
        }
    }

    /// The trait of `std` with this name. One that the library does not declare is known only by that.
    pub fn standard_trait(&mut self, name: &str) -> TraitId {
        if let Some(id) = self.traits.iter().position(|own| own.origin != Origin::Own && own.name == name) {
            return id;
        }
        match library::trait_item(name) {
            Some(item) => self.add_trait(LIBRARY, &item),
            None => self.new_trait(name.to_owned(), Origin::Outside, LIBRARY),
        }
    }

    /// The name of a trait of `std`.
    pub fn standard_name(&self, id: TraitId) -> Option<&str> {
        (self.traits[id].origin == Origin::Standard).then_some(&self.traits[id].name)
    }

    pub fn trait_name(&self, id: TraitId) -> &str {
        &self.traits[id].name
    }

    pub fn trait_member(&self, id: TraitId, name: &str) -> Option<FunctionId> {
        self.traits[id].members.get(name).copied()
    }

    /// The trait that a path names. One from outside with the name of one of `std`'s is taken for that.
    pub fn named_trait(&mut self, scope: ScopeId, path: &syn::Path) -> TraitId {
        match self.resolve(scope, &segments_of(path), false) {
            Resolved::Trait(id) => id,
            Resolved::Standard(names) | Resolved::Outside(Route { path: names, .. }) => {
                self.standard_trait(names.last().map_or("", String::as_str))
            }
            _ => self.standard_trait(""),
        }
    }

    /// As [`Self::named_trait`], where what the code does depends on the answer.
    pub fn confirmed_trait(&mut self, scope: ScopeId, path: &syn::Path) -> TraitId {
        let id = self.named_trait(scope, path);
        if let Some(name) = self.standard_name(id).map(str::to_owned)
            && let Some(written) = self.path_from_root(scope, &segments_of(path))
        {
            self.confirm_trait(scope, &written, &name, last_of(path).ident.span());
        }
        id
    }

    /// The trait, and those that it implies.
    pub(super) fn implied_traits(&mut self, id: TraitId) -> Vec<TraitId> {
        let (mut all, mut next) = (vec![id], 0);
        while let Some(&own) = all.get(next) {
            for path in self.traits[own].supertraits.clone().iter() {
                let implied = self.confirmed_trait(self.traits[own].scope, path);
                all.extend(Some(implied).filter(|implied| !all.contains(implied)));
            }
            next += 1;
        }
        all
    }

    /// The bounds that this one states of `Self` through its supertraits.
    pub(super) fn implied_bounds(&mut self, bound: &Bound, inference: &mut Inference) -> Vec<Bound> {
        let Trait { scope, generics, supertraits, .. } = &self.traits[bound.id];
        let (mut environment, supertraits) = (Environment::of(*scope), supertraits.clone());
        environment.bind(generics, bound.arguments[1..].iter().cloned());
        environment.generics.push(("Self".into(), bound.arguments[0].clone()));
        environment.within = Some((bound.id, bound.arguments.clone()));
        let owner = &bound.arguments[0];
        let implied =
            |path| self.quietly(|unit| unit.written_bound(&environment, inference, owner.clone(), path));
        supertraits.iter().filter_map(implied).collect()
    }

    /// `owner: path`.
    pub fn written_bound(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        owner: Type,
        path: &syn::Path,
    ) -> Bound {
        let (id, written) = (self.named_trait(environment.scope, path), &last_of(path).arguments);
        let (generics, mut own) = (self.traits[id].generics.clone(), Environment::of(self.traits[id].scope));
        own.generics.push(("Self".into(), owner.clone()));
        let mut arguments = vec![owner];
        arguments.extend(self.fill_arguments(
            environment,
            inference,
            &mut own,
            &generics,
            &generic_arguments(written),
            true,
        ));
        let mut associated = Vec::new();
        if let (syn::PathArguments::AngleBracketed(list), false) =
            (written, self.traits[id].origin == Origin::Outside)
        {
            for argument in &list.args {
                if let syn::GenericArgument::AssocType(item) = argument {
                    associated
                        .push((name_of(&item.ident), self.written_type(environment, inference, &item.ty)));
                }
            }
        }
        Bound { id, arguments, associated, needed: None }
    }

    /// Tells `inference` what the bounds of these generics say of their arguments.
    pub(super) fn assume_bounds(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        generics: &syn::Generics,
    ) {
        for (written, path) in bounds_of(generics) {
            if is_structural(path) {
                let argument = type_name(&written).and_then(|name| environment.generic(&name));
                if let (Some(argument), Some(ty)) =
                    (argument, self.structural_type(environment, inference, path))
                {
                    inference.unify(argument, &ty);
                }
            } else if environment.generics.iter().any(|(_, ty)| ty.has_variables()) {
                let bound = self.quietly(|unit| {
                    let owner = unit.written_type(environment, inference, &written);
                    unit.written_bound(environment, inference, owner, path)
                });
                inference.pending.extend(bound);
            }
        }
    }

    /// Has each generic argument carry the traits that bound its parameter.
    pub(super) fn attach_bounds(&mut self, environment: &mut Environment) {
        for index in 0..environment.generics.len() {
            let name = &environment.generics[index].0;
            let mut traits =
                Vec::from_iter(environment.within.as_ref().filter(|_| name == "Self").map(|(id, _)| *id));
            for (_, path) in environment.bounds.iter().filter(|(own, _)| own == name) {
                traits.push(self.confirmed_trait(environment.scope, path));
            }
            let all: Vec<_> = traits.into_iter().flat_map(|id| self.implied_traits(id)).collect();
            environment.generics[index].1.bounds = Some(all.into());
        }
    }

    /// Adds `Self` and the associated types of an `impl` to an environment that has its generic arguments.
    pub(super) fn enter_implementation(
        &mut self,
        id: usize,
        environment: &mut Environment,
        inference: &mut Inference,
    ) {
        let count = parameters_of(&self.implementations[id].generics).count();
        let arguments: Vec<_> = environment.generics[..count].iter().map(|(_, ty)| ty.clone()).collect();
        let header: Vec<_> = match self.header(id) {
            Some(header) => header.iter().map(|ty| ty.substitute(&arguments)).collect(),
            None => vec![Type::error()],
        };
        environment.generics.push(("Self".into(), header[0].clone()));
        environment.within = self.implemented_trait(id).map(|own| (own, header));
        for (name, written) in self.implementations[id].types.clone().iter() {
            let ty = self.quietly(|unit| unit.written_type(environment, inference, written));
            environment.generics.extend(ty.map(|ty| (format!("Self::{name}"), ty)));
        }
    }

    /// The trait that an `impl` is of.
    pub(super) fn implemented_trait(&mut self, id: usize) -> Option<TraitId> {
        let Implementation { scope, trait_path, id: known, .. } = &self.implementations[id];
        if let Lazy::Done(known) = known {
            return Some(*known);
        }
        let found = self.named_trait(*scope, &Rc::clone(trait_path.as_ref()?));
        self.implementations[id].id = Lazy::Done(found);
        Some(found)
    }

    /// The types that an `impl` is for, if kernels can have them. Nothing is reported, as the `impl` may be unused.
    pub(super) fn header(&mut self, id: usize) -> Option<Rc<[Type]>> {
        let Implementation { scope, generics, owner, trait_path, header, .. } = &self.implementations[id];
        match header {
            Lazy::Done(header) => return Some(header.clone()),
            Lazy::Busy | Lazy::Failed => return None,
            Lazy::Waiting => {}
        }
        let (mut environment, owner, path) =
            (Environment::of_template(*scope, generics), owner.clone(), trait_path.clone());
        self.implementations[id].header = Lazy::Busy;
        let header = self.quietly(|unit| {
            let owner = unit.closed_type(&environment, &owner);
            environment.generics.push(("Self".into(), owner.clone()));
            match path {
                Some(path) => {
                    unit.written_bound(&environment, &mut Inference::default(), owner, &path).arguments
                }
                None => vec![owner],
            }
        });
        let complete = |ty: &Type| !ty.any(&|head| matches!(head, Head::Variable(_) | Head::Error));
        let header: Option<Rc<[Type]>> = header.filter(|header| header.iter().all(complete)).map(Rc::from);
        self.implementations[id].header = Lazy::of(header.clone());
        header
    }
}
