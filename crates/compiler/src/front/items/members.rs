//! The functions and constants that a type has under one name.

use super::names::Resolved;
use super::traits::{Implementation, Origin};
use super::{Answer, Environment, FunctionId, ScopeId, Unit};
use crate::front::inference::Inference;
use crate::front::library;
use crate::front::syntax::{last_of, parameters_of};
use crate::front::types::{Bound, Head, TraitId, Type};

/// One meaning that a name may have in a type.
#[derive(Clone, Copy)]
pub(in crate::front) struct Candidate {
    pub function: FunctionId,
    /// Whether it comes before any trait's: it is inherent, or from a bound on a type parameter.
    pub inherent: bool,
    /// Whether the type is known to have it, and its trait to be in scope.
    pub certain: bool,
}

impl Unit {
    /// The items with this name that `impl`s, derives and `std` give `owner`, as code in `environment` sees them.
    pub fn candidates(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        owner: &Type,
        name: &str,
    ) -> Vec<Candidate> {
        let in_library = self.is_library(environment.scope);
        if let Some(bounds) = owner.bounds.clone().filter(|_| !in_library && !self.is_plain(owner)) {
            let stated = self.trait_candidates(environment, inference, owner, name, Some(&bounds));
            if !stated.is_empty() {
                return stated;
            }
            let blanket = self.trait_candidates(environment, inference, owner, name, None);
            // Where a type parameter is equal to another type, as through `Output = f32`, it has that type's items too.
            if !blanket.is_empty() || self.outside_bound(owner).is_some() {
                return blanket.into_iter().filter(|_| self.outside_bound(owner).is_none()).collect();
            }
        }
        let head =
            inference.class(owner).map_or(Some(owner.head), |class| class.fallback().map(Head::Scalar));
        let Some(head) = head else { return Vec::new() };
        let mut found = Vec::new();
        let files = if matches!(name, "from" | "into" | "try_from") { &[] } else { library::files_of(head) };
        if let Some(function) = self.library_function(files, name) {
            found.push(Candidate { function, inherent: library::is_inherent(head, name), certain: true });
        }
        for id in 0..self.implementations.len() {
            let own = &self.implementations[id];
            if let (None, Some(member)) = (&own.trait_path, own.members.get(name).cloned())
                && (!member.private || self.sees_private(environment.scope, own.scope))
                && (!in_library || self.is_library(own.scope))
                && self.applies(id, inference, std::slice::from_ref(owner), 0) != Answer::No
            {
                found.push(Candidate { function: member.item, inherent: true, certain: true });
            }
        }
        let from_file = found.first().is_some_and(|first| !first.inherent);
        let mut traits = self.trait_candidates(environment, inference, owner, name, None);
        // The file's `min` is that of `Ord`.
        traits.retain(|own| !from_file || !self.functions[own.function].library);
        found.extend(traits);
        found
    }

    /// Each struct and enum of the module that kernels can hold and that is not generic, with its scope and name, and the
    /// names of the items that only a derive or a trait gives it.
    pub fn shared_definitions(&mut self) -> Vec<(ScopeId, Type, syn::Ident, Vec<syn::Ident>)> {
        let mut found = Vec::new();
        for id in 0..self.definitions.len() {
            let (definition, ty) = (&self.definitions[id], self.definitions[id].template(id));
            let (scope, ident) = (definition.scope, definition.ident.clone());
            if !self.is_own_module(scope) || !ty.arguments.is_empty() {
                continue;
            }
            if self.quietly(|unit| unit.usable(ty.clone())).is_none_or(|ty| ty.has_error()) {
                continue;
            }
            let definition = &self.definitions[id];
            let derived =
                [("Clone", "clone"), ("Default", "default")].into_iter().filter_map(|(name, member)| {
                    definition.derive(name).map(|path| syn::Ident::new(member, last_of(path).ident.span()))
                });
            let (mut members, mut inherent): (Vec<_>, _) = (derived.collect(), Vec::new());
            for own in 0..self.implementations.len() {
                if self.header(own).is_some_and(|header| header[0] == ty) {
                    let Implementation { members: functions, trait_path, .. } = &self.implementations[own];
                    let names =
                        functions.values().map(|member| self.functions[member.item].signature.ident.clone());
                    if trait_path.is_some() { &mut members } else { &mut inherent }.extend(names);
                }
            }
            members.retain(|member| !inherent.contains(member));
            members.sort();
            found.push((scope, ty, ident, members));
        }
        found
    }

    /// Whether a type parameter's argument has the same methods as the parameter: those of an iterator or a closure.
    fn is_plain(&self, owner: &Type) -> bool {
        let iterates = |&id: &TraitId| self.standard_name(id).is_some_and(|name| name.ends_with("Iterator"));
        matches!(owner.head, Head::Iterator | Head::Closure)
            || owner.bounds.iter().any(|own| own.iter().any(iterates))
    }

    /// The name of a trait from outside that bounds this type parameter, and may give it any item.
    pub fn outside_bound(&self, owner: &Type) -> Option<&str> {
        let id = owner.bounds.as_ref()?.iter().find(|&&id| self.traits[id].origin == Origin::Outside)?;
        Some(&self.traits[*id].name)
    }

    /// The items of traits: of those in `stated`, which are known to hold, or else of those in scope that do.
    fn trait_candidates(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        owner: &Type,
        name: &str,
        stated: Option<&[TraitId]>,
    ) -> Vec<Candidate> {
        if let Some(standard) = library::trait_with(name) {
            self.standard_trait(standard);
        }
        let (in_library, mut found) = (self.is_library(environment.scope), Vec::new());
        let mut offers: Vec<_> =
            (0..self.traits.len()).filter_map(|id| Some((id, self.trait_member(id, name)?, None))).collect();
        for id in 0..self.implementations.len() {
            // What the trait's declaration does not show is called directly.
            if let Some(member) = self.implementations[id].members.get(name).cloned()
                && let Some(own) = self.implemented_trait(id)
                && self.trait_member(own, name).is_none()
            {
                offers.push((own, member.item, Some(id)));
            }
        }
        for (id, function, direct) in offers {
            let in_scope = match stated {
                Some(stated) => stated.contains(&id).into(),
                None if in_library => (self.traits[id].origin == Origin::Standard).into(),
                None => self.is_in_scope(environment, id),
            };
            if in_scope == Answer::No {
                continue;
            }
            let mark = inference.mark();
            let others = parameters_of(&self.traits[id].generics).map(|_| inference.unknown());
            let types: Vec<_> = [owner.clone()].into_iter().chain(others).collect();
            let holds = match (direct, stated) {
                (Some(direct), _) => self.applies(direct, inference, &types, 0),
                (None, Some(_)) => Answer::Yes,
                (None, None) => self.satisfies(inference, &Bound::new(id, types), 0),
            };
            inference.go_back(mark);
            // That a struct lacks a derive is no reason to think that it has the trait.
            if holds == Answer::Yes || (holds == Answer::Maybe && self.traits[id].origin != Origin::Standard)
            {
                found.push(Candidate {
                    function,
                    inherent: stated.is_some(),
                    certain: in_scope.min(holds) == Answer::Yes,
                });
            }
        }
        found
    }

    /// Whether the trait's items can be called as methods.
    fn is_in_scope(&mut self, environment: &Environment, id: TraitId) -> Answer {
        let standard = self.standard_name(id).and_then(library::standard_trait);
        if environment.within.as_ref().is_some_and(|(own, _)| *own == id)
            || standard.is_some_and(|own| own.in_prelude)
        {
            return Answer::Yes;
        }
        let module = self.module_of(environment.scope);
        let open = self.scopes[module].outer.is_none()
            && self.scopes[module].source.is_some_and(|own| self.sources[own].open);
        let scopes: Vec<_> = self.enclosing(environment.scope).collect();
        let answers = scopes.into_iter().map(|scope| self.brings(scope, scope, id, &mut Vec::new()));
        answers.fold(if open { Answer::Maybe } else { Answer::No }, Answer::max)
    }

    /// Whether the items and imports of one scope, seen `from` another, hold the trait.
    fn brings(&mut self, from: ScopeId, scope: ScopeId, id: TraitId, seen: &mut Vec<ScopeId>) -> Answer {
        if seen.contains(&scope) {
            return Answer::No;
        }
        seen.push(scope);
        let (own, trusted, name) =
            (&self.scopes[scope], self.sees_private(from, scope), self.traits[id].name.clone());
        let declared = own
            .types
            .get(&name)
            .is_some_and(|entry| entry.item == Resolved::Trait(id) && (trusted || !entry.private));
        let named = own.imports.iter().map(|(_, entry)| (entry, false));
        let imports = named
            .chain(own.globs.iter().map(|entry| (entry, true)))
            .filter(|(entry, _)| trusted || !entry.private);
        let imports: Vec<_> = imports.map(|(entry, glob)| (entry.item.clone(), glob)).collect();
        let foreign = self.traits[id].origin != Origin::Own;
        let answers = imports.into_iter().map(|(path, glob)| {
            let target =
                if glob { self.glob_target(scope, &path) } else { Some(self.resolve(scope, &path, false)) };
            match (target, glob) {
                (Some(Resolved::Trait(own)), false) => (own == id).into(),
                (Some(Resolved::Module(module)), true) => self.brings(from, module, id, seen),
                (Some(Resolved::Standard(path)), false) => (foreign && path.last() == Some(&name)).into(),
                (Some(Resolved::Standard(path)), true) => {
                    library::standard_trait(&name).is_some_and(|own| foreign && path == [own.module]).into()
                }
                (Some(Resolved::Outside(route)), false) if route.path.last() == Some(&name) => Answer::Yes,
                (Some(Resolved::Outside(_)), _) => Answer::Maybe,
                _ => Answer::No,
            }
        });
        answers.fold(declared.into(), Answer::max)
    }

    /// The arguments that the bounds in `environment` give a trait of the type parameter `owner`, if they give it only one set.
    pub fn stated_arguments(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        owner: &Type,
        id: TraitId,
    ) -> Option<Vec<Type>> {
        let is_owner = |name: &str| {
            environment.generic(name).is_some_and(|own| own == owner && own.bounds == owner.bounds)
        };
        let within = environment.within.clone().filter(|_| owner.bounds.is_some() && is_owner("Self"));
        let mut bounds = Vec::from_iter(within.map(|(id, arguments)| Bound::new(id, arguments)));
        for (_, path) in
            environment.bounds.iter().filter(|(name, _)| owner.bounds.is_some() && is_owner(name))
        {
            bounds
                .extend(self.quietly(|unit| unit.written_bound(environment, inference, owner.clone(), path)));
        }
        let mut found: Vec<Vec<Type>> = Vec::new();
        for _ in 0..64 {
            let Some(bound) = bounds.pop() else { break };
            if bound.id != id {
                bounds.extend(self.implied_bounds(&bound, inference));
            } else if !found.contains(&bound.arguments) {
                found.push(bound.arguments);
            }
        }
        found.pop().filter(|_| found.is_empty())
    }
}
