//! Choosing the `impl` for a bound.
//!
//! rustc has checked every bound, so this only has to find which `impl` it was. Generic code is checked once for each set
//! of arguments, so the types are always concrete in the end.

use super::traits::Origin;
use super::{Environment, Owner, Unit};
use crate::front::inference::{Class, Inference};
use crate::front::library;
use crate::front::syntax::{bounds_of, name_of, parameters_of};
use crate::front::tree::Instance;
use crate::front::types::{Bound, Head, TraitId, Type};
use proc_macro2::Span;

/// Whether a bound holds. The code outside the attribute can leave that open.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::front) enum Answer {
    No,
    Maybe,
    Yes,
}

impl From<bool> for Answer {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

/// How many `impl`s deep the bounds of an `impl` are followed.
const DEPTH: u32 = 12;

impl Bound {
    pub fn new(id: TraitId, arguments: impl Into<Vec<Type>>) -> Self {
        Self { id, arguments: arguments.into(), associated: Vec::new(), needed: None }
    }
}

/// The type, with a new variable of `inference` for each of another's.
fn with_new_variables(ty: &Type, inference: &mut Inference) -> Type {
    match ty.head {
        Head::Variable(_) => inference.unknown(),
        _ => ty.map(|argument| with_new_variables(argument, inference)),
    }
}

impl Unit {
    /// Makes `types` those of an `impl`'s header, and gives its generic arguments. Types past the last are left open.
    pub fn fit_header(&mut self, id: usize, inference: &mut Inference, types: &[Type]) -> Option<Vec<Type>> {
        let header = self.header(id)?;
        let arguments: Vec<_> =
            parameters_of(&self.implementations[id].generics).map(|_| inference.unknown()).collect();
        let mut pairs = header.iter().zip(types);
        pairs.all(|(own, ty)| inference.unify(&own.substitute(&arguments), ty)).then_some(arguments)
    }

    fn environment_in(&self, id: usize, arguments: Vec<Type>) -> Environment {
        let mut environment = Environment::of(self.implementations[id].scope);
        environment.bind(&self.implementations[id].generics, arguments);
        environment
    }

    /// Whether an `impl` is for these types, or could be once they are known. `inference` learns nothing.
    pub(super) fn applies(
        &mut self,
        id: usize,
        inference: &mut Inference,
        types: &[Type],
        depth: u32,
    ) -> Answer {
        let mark = inference.mark();
        let mut answer = Answer::No;
        if let Some(arguments) = self.fit_header(id, inference, types) {
            let (environment, generics) =
                (self.environment_in(id, arguments), self.implementations[id].generics.clone());
            let answers = bounds_of(&generics).into_iter().map(|(written, path)| {
                let bound = self.quietly(|unit| {
                    let owner = unit.written_type(&environment, inference, &written);
                    unit.written_bound(&environment, inference, owner, path)
                });
                bound.map_or(Answer::Maybe, |bound| self.satisfies(inference, &bound, depth + 1))
            });
            answer = answers.min().unwrap_or(Answer::Yes);
        }
        inference.go_back(mark);
        answer
    }

    /// The `impl`s under an attribute that may be the bound's.
    fn matching(&mut self, inference: &mut Inference, bound: &Bound, depth: u32) -> Vec<(usize, Answer)> {
        let answers = (0..self.implementations.len()).filter_map(|id| {
            self.implemented_trait(id).filter(|&own| own == bound.id)?;
            let answer = self.applies(id, inference, &bound.arguments, depth);
            (answer != Answer::No).then_some((id, answer))
        });
        answers.collect()
    }

    /// Whether the bound holds, or could once its types are known.
    pub fn satisfies(&mut self, inference: &mut Inference, bound: &Bound, depth: u32) -> Answer {
        let owner = inference.shallow(&bound.arguments[0]);
        if depth > DEPTH {
            return Answer::Maybe;
        }
        if owner.head == Head::Error || inference.class(&owner) == Some(Class::Any) {
            return Answer::Yes;
        }
        let own = self.matching(inference, bound, depth).into_iter().map(|(_, answer)| answer).max();
        let other = match self.traits[bound.id].origin {
            _ if own == Some(Answer::Yes) => Answer::Yes,
            Origin::Own => Answer::No,
            Origin::Standard => self.built_in(inference, bound, depth),
            Origin::Outside => Answer::Maybe,
        };
        other.max(own.unwrap_or(Answer::No))
    }

    /// Chooses the `impl` of each pending bound that has only one by now, and says whether there was such a bound.
    pub fn solve_bounds(&mut self, inference: &mut Inference) -> bool {
        let mut solved = 0;
        for bound in std::mem::take(&mut inference.pending) {
            match self.solve_bound(inference, &bound) {
                true => solved += 1,
                false => inference.pending.push(bound),
            }
        }
        solved > 0 && !inference.is_exhausted()
    }

    /// Has `inference` learn from the bound now, or else when more is known.
    pub fn require_bound(&mut self, inference: &mut Inference, bound: Bound) {
        if !self.solve_bound(inference, &bound) {
            inference.pending.push(bound);
        }
    }

    fn solve_bound(&mut self, inference: &mut Inference, bound: &Bound) -> bool {
        let types: Vec<_> = bound.arguments.iter().map(|ty| inference.resolve(ty)).collect();
        let give_up = |inference: &mut Inference| {
            bound.associated.iter().for_each(|(_, ty)| _ = inference.unify(ty, &Type::error()));
        };
        if types.iter().any(Type::has_error) {
            give_up(inference);
            return true;
        }
        if inference.class(&types[0]) == Some(Class::Any) {
            return false;
        }
        let open = types.iter().any(Type::has_variables);
        let mut found = self.matching(inference, bound, 0);
        let standard = self.traits[bound.id].origin == Origin::Standard;
        let built_in =
            standard && (open || found.is_empty()) && self.built_in(inference, bound, 0) == Answer::Yes;
        if !open {
            found.sort_by_key(|(_, answer)| *answer);
            found.drain(..found.len().saturating_sub(1));
        }
        match (found.as_slice(), built_in) {
            ([], true) => self.solve_built_in(inference, bound),
            ([(id, _)], false) => {
                self.adopt(*id, inference, bound);
                true
            }
            ([], false) => {
                if let Some(span) = bound.needed {
                    self.refuse_bound(&Bound::new(bound.id, types), span);
                    give_up(inference);
                }
                true
            }
            _ => false,
        }
    }

    /// Takes this `impl` for the bound's.
    fn adopt(&mut self, id: usize, inference: &mut Inference, bound: &Bound) {
        let Some(arguments) = self.fit_header(id, inference, &bound.arguments) else { return };
        let arguments = arguments.iter().map(|ty| inference.shallow(ty)).collect();
        let mut environment = self.environment_in(id, arguments);
        if !self.descend(|| bound.needed.unwrap_or_else(Span::call_site)) {
            return;
        }
        self.assume_bounds(&environment, inference, &self.implementations[id].generics.clone());
        environment.generics.push(("Self".into(), bound.arguments[0].clone()));
        environment.within = Some((bound.id, bound.arguments.clone()));
        let types = self.implementations[id].types.clone();
        for (name, ty) in &bound.associated {
            if let Some((_, written)) = types.iter().find(|(own, _)| own == name) {
                let found = self.written_type(&environment, inference, written);
                inference.unify(ty, &found);
            }
        }
        self.ascend();
    }

    fn refuse_bound(&mut self, bound: &Bound, span: Span) {
        let arguments: Vec<_> = bound.arguments.iter().map(|ty| self.describe(ty)).collect();
        let list =
            if arguments.len() > 1 { format!("<{}>", arguments[1..].join(", ")) } else { String::new() };
        let problem = format!(
            "there is no `impl {}{list} for {}` under `#[kernel]`",
            self.traits[bound.id].name, arguments[0]
        );
        self.diagnostics.refuse(
            span,
            problem,
            "put the `impl` into a `#[kernel] mod`; the compiler sees nothing outside one",
        );
    }

    /// The `impl` under an attribute that gives these types a trait, with its generic arguments.
    pub fn implementation(&mut self, id: TraitId, types: &[Type]) -> Option<(usize, Vec<Type>, Answer)> {
        let mut inference = Inference::default();
        let found = self.matching(&mut inference, &Bound::new(id, types), 0);
        let (found, answer) = found.into_iter().max_by_key(|(_, answer)| *answer)?;
        let arguments = self.fit_header(found, &mut inference, types)?;
        let environment = self.environment_in(found, arguments.clone());
        self.assume_bounds(&environment, &mut inference, &self.implementations[found].generics.clone());
        while self.solve_bounds(&mut inference) {}
        if let Some(path) = self.implementations[found].trait_path.clone() {
            self.confirmed_trait(environment.scope, &path);
        }
        Some((found, arguments.iter().map(|ty| inference.resolve(ty)).collect(), answer))
    }

    /// Whether an `impl` under an attribute gives these types the trait of `std` with this name.
    pub fn implements(&mut self, name: &str, types: &[Type]) -> bool {
        if !types.iter().any(|ty| ty.peeled().is_defined()) {
            return false;
        }
        let (id, mut inference) = (self.standard_trait(name), Inference::default());
        let types: Vec<_> = types.iter().map(|ty| with_new_variables(ty, &mut inference)).collect();
        !self.matching(&mut inference, &Bound::new(id, types), 0).is_empty()
    }

    /// Refuses an `impl Iterator` that has more than `next`. `std`'s adaptors would call those methods, and the library's do not.
    pub fn refuse_overridden_iterator(&mut self, ty: &Type, span: Span) {
        let (id, mut inference) = (self.standard_trait("Iterator"), Inference::default());
        let bound = Bound::new(id, [with_new_variables(ty, &mut inference)]);
        for (found, _) in self.matching(&mut inference, &bound, 0) {
            let names = self.implementations[found].members.keys();
            if let Some(name) = names.filter(|name| !["next", "size_hint"].contains(&name.as_str())).min() {
                let problem = format!(
                    "kernels use an iterator only through `next`, but this one's `impl` has its own `{name}`"
                );
                self.diagnostics.refuse(span, problem, format!("remove `{name}` from the `impl Iterator`"));
            }
        }
    }

    /// The function of one of `std`'s traits, for `Self` and the trait's arguments.
    pub fn trait_instance(&mut self, name: &str, method: &str, arguments: &[Type]) -> Instance {
        let id = self.standard_trait(name);
        Instance { function: self.traits[id].members[method], arguments: arguments.to_vec() }
    }

    /// The function that a call of this instance runs. That is another only for an item of a trait.
    pub fn dispatch(&mut self, instance: &Instance, span: Span) -> Option<Instance> {
        let function = self.functions[instance.function].clone();
        let Owner::Trait(id) = function.owner else { return Some(instance.clone()) };
        let (types, own) = instance.arguments.split_at(1 + parameters_of(&function.outer).count());
        let (name, bound) = (name_of(&function.signature.ident), Bound::new(id, types));
        match self.implementation(id, types) {
            Some((_, _, Answer::Maybe)) => {
                let problem = format!(
                    "whether `{}` gets `{}` from an `impl` under `#[kernel]` depends on a trait from outside",
                    self.describe(&types[0]),
                    self.traits[id].name
                );
                self.diagnostics.refuse(
                    span,
                    problem,
                    "bound the `impl` only by traits that are under `#[kernel]` or in `std`",
                );
                None
            }
            Some((found, arguments, _)) => Some(match self.implementations[found].members.get(&name) {
                Some(member) => Instance {
                    function: member.item,
                    arguments: [&[Type::unit()], &arguments[..], own].concat(),
                },
                None => instance.clone(),
            }),
            None if self.traits[id].origin == Origin::Standard
                && self.built_in(&mut Inference::default(), &bound, 0) == Answer::Yes =>
            {
                let numbers = types.iter().all(|ty| ty.scalar().is_some());
                let files = if numbers || name == "next" { library::files_of(types[0].head) } else { &[] };
                Some(Instance {
                    function: self.library_function(files, &name).unwrap_or(instance.function),
                    ..instance.clone()
                })
            }
            None => {
                self.refuse_bound(&bound, span);
                None
            }
        }
    }

    /// `owner::name`, an associated type. `parameter` is how `owner` is written.
    pub fn associated_type(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        owner: &Type,
        parameter: &str,
        name: &str,
        span: Span,
    ) -> Type {
        if let Some(ty) = environment.generic(&format!("{parameter}::{name}")) {
            return ty.clone();
        }
        let declares = |unit: &mut Self, id| {
            unit.implied_traits(id).iter().any(|&own| unit.traits[own].types.contains_key(name))
        };
        let within = environment.within.clone().filter(|(id, _)| parameter == "Self" && declares(self, *id));
        let mut paths = environment.bounds.iter().filter(|(own, _)| own == parameter).map(|(_, path)| path);
        let bound = within.map(|(id, arguments)| Bound::new(id, arguments)).or_else(|| {
            let path = paths.find(|path| {
                let id = self.named_trait(environment.scope, path);
                declares(self, id)
            })?;
            Some(self.written_bound(environment, inference, owner.clone(), path))
        });
        let Some(bound) = bound else {
            let problem = format!("no trait under `#[kernel]` gives `{parameter}` a type named `{name}`");
            self.diagnostics.refuse(span, problem, "declare the trait in a `#[kernel] mod`");
            return Type::error();
        };
        self.project(inference, bound, name, span)
    }

    /// The associated type with this name of the bound's trait, or of one that it implies.
    pub fn project(&mut self, inference: &mut Inference, bound: Bound, name: &str, span: Span) -> Type {
        let (mut bounds, mut stated) = (vec![bound], None);
        for _ in 0..DEPTH * DEPTH {
            let Some(bound) = bounds.pop() else { break };
            stated =
                stated.or(bound.associated.iter().find(|(own, _)| own == name).map(|(_, ty)| ty.clone()));
            let Some(paths) = self.traits[bound.id].types.get(name).cloned() else {
                bounds.extend(self.implied_bounds(&bound, inference));
                continue;
            };
            if let Some(stated) = stated {
                return stated;
            }
            let (ty, id, generic) =
                (inference.unknown(), bound.id, inference.shallow(&bound.arguments[0]).bounds.is_some());
            let associated = vec![(name.to_owned(), ty.clone())];
            self.require_bound(inference, Bound { associated, needed: Some(span), ..bound });
            let mut ty = inference.resolve(&ty);
            if generic {
                let traits: Vec<_> =
                    paths.iter().map(|path| self.confirmed_trait(self.traits[id].scope, path)).collect();
                ty.bounds = Some(traits.into_iter().flat_map(|id| self.implied_traits(id)).collect());
            }
            return ty;
        }
        self.diagnostics.refuse(
            span,
            format!("no trait under `#[kernel]` has a type named `{name}`"),
            "declare the trait in a `#[kernel] mod`",
        );
        Type::error()
    }
}
