//! Paths as they are written: with their generic arguments, and with what rustc is to confirm of them.

use super::names::{Resolved, Template};
use super::{Environment, Unit};
use crate::front::inference::Inference;
use crate::front::library;
use crate::front::syntax::{
    expression_path, generic_arguments, name_of, parameter_ident, parameters_of, segments_of,
};
use crate::front::types::{Head, Type};
use std::rc::Rc;

impl Unit {
    /// What a path names, as a value or else as a type. Generic arguments that it leaves out are variables of `inference`.
    pub fn resolve_path(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        path: &syn::Path,
        value: bool,
    ) -> Resolved {
        let (scope, segments) = (environment.scope, segments_of(path));
        let related = || {
            let owner = environment.generic("Self").filter(|_| self.is_library(scope))?;
            library::related_type(owner, &segments[0], self.width)
        };
        if let Some(ty) = environment.generic(&segments[0]).cloned().or_else(related) {
            return match &segments[1..] {
                [name, member] => {
                    let ty = self.associated_type(
                        environment,
                        inference,
                        &ty,
                        &segments[0],
                        name,
                        path.segments[1].ident.span(),
                    );
                    Resolved::Member(ty, member.clone())
                }
                rest => self.inside(scope, Resolved::Type(ty), rest, value).unwrap_or(Resolved::Unseen),
            };
        }
        let first = &path.segments[0].ident;
        self.note_defining_crate(scope, first);
        (self.search.assumed, self.search.passed) = (None, Vec::new());
        let mut resolved = self.resolve(scope, &segments, value);
        if let Resolved::Outside(route) = resolved.clone()
            && let Some(inside) = library::half_path(&route.path).filter(|own| !value || own.len() > 1)
        {
            let file = self.library_type(library::HALF);
            resolved = self.resolve(file, inside, value);
            self.search.assumed = Some(route.path);
        }
        let (assumed, passed) = (self.search.assumed.take(), std::mem::take(&mut self.search.passed));
        for (glob, name, value) in passed {
            self.confirm_not_in_glob(scope, &glob, &name, value, first.span());
        }
        if let Some(assumed) = assumed {
            self.confirm_path(scope, &assumed, &resolved, first.span());
        }
        let Resolved::Generic(template, member) = &resolved else { return resolved };
        // A variant may carry its enum's arguments.
        let mut lists = path.segments.iter().rev().map(|segment| generic_arguments(&segment.arguments));
        let (last, before) = (lists.next().unwrap_or_default(), lists.next().unwrap_or_default());
        let on_last = member.is_none() || (before.is_empty() && self.is_variant(&resolved));
        let written = if on_last { last } else { before };
        let defaults = (!value && member.is_none()) || !written.is_empty();
        let (home, generics) = self.template_generics(*template);
        let mut own = Environment::of(home);
        let arguments = self.fill_arguments(environment, inference, &mut own, &generics, &written, defaults);
        let ty = self.template_type(*template).substitute(&arguments);
        if let Template::Definition(_) = template {
            self.assume_bounds(&own, inference, &generics);
        }
        member.clone().map_or(Resolved::Type(ty.clone()), |name| Resolved::Member(ty, name))
    }

    fn template_generics(&self, template: Template) -> (usize, Rc<syn::Generics>) {
        match template {
            Template::Definition(id) => (self.definitions[id].scope, self.definitions[id].generics.clone()),
            Template::Alias(id) => (self.aliases[id].0, Rc::new(self.aliases[id].1.generics.clone())),
        }
    }

    /// The type, with a [`Head::Generic`] for each parameter.
    pub(super) fn template_type(&mut self, template: Template) -> Type {
        match template {
            Template::Definition(id) => self.definitions[id].template(id),
            Template::Alias(id) => self.alias(id),
        }
    }

    /// An argument for each of an item's generic parameters, which `own`, the item's environment, learns too.
    pub fn fill_arguments(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        own: &mut Environment,
        generics: &syn::Generics,
        written: &[&syn::GenericArgument],
        defaults: bool,
    ) -> Vec<Type> {
        let (mut written, mut arguments) = (written.iter(), Vec::new());
        for parameter in parameters_of(generics) {
            let (constant, default) = match parameter {
                syn::GenericParam::Const(constant) => (
                    self.closed_type(own, &constant.ty).scalar(),
                    constant.default.as_ref().map(|(_, value)| syn::GenericArgument::Const(value.clone())),
                ),
                syn::GenericParam::Type(ty) => {
                    (None, ty.default.as_ref().map(|(_, ty)| syn::GenericArgument::Type(ty.clone())))
                }
                syn::GenericParam::Lifetime(_) => continue,
            };
            let argument = match (written.next(), default.filter(|_| defaults)) {
                (Some(written), _) => self.generic_argument(environment, inference, written, constant),
                (None, Some(default)) => self.generic_argument(&own.clone(), inference, &default, constant),
                (None, None) => inference.unknown(),
            };
            own.generics.push((name_of(parameter_ident(parameter)), argument.clone()));
            arguments.push(argument);
        }
        arguments
    }

    /// `constant` is the type of a const parameter.
    pub fn generic_argument(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        written: &syn::GenericArgument,
        constant: Option<crate::ir::ScalarType>,
    ) -> Type {
        match (written, constant) {
            (syn::GenericArgument::Const(expr), Some(ty)) => {
                self.constant_argument(environment, inference, expr, ty)
            }
            (syn::GenericArgument::Type(syn::Type::Path(name)), Some(ty)) => {
                let expr = syn::Expr::Path(expression_path(name.path.clone()));
                self.constant_argument(environment, inference, &expr, ty)
            }
            (syn::GenericArgument::Type(written), _) => self.written_type(environment, inference, written),
            _ => inference.unknown(),
        }
    }
}

impl Environment {
    /// That of an item whose generic parameters have these arguments.
    pub(super) fn bind(&mut self, generics: &syn::Generics, arguments: impl IntoIterator<Item = Type>) {
        let names = parameters_of(generics).map(|parameter| name_of(parameter_ident(parameter)));
        self.generics.extend(names.zip(arguments));
        let bounds = crate::front::syntax::bounds_of(generics).into_iter();
        let named = |(ty, path): (_, &syn::Path)| {
            Some((crate::front::syntax::type_name(&ty)?, Rc::new(path.clone())))
        };
        self.bounds.extend(bounds.filter_map(named));
    }

    /// That of an item's own header or fields, where each generic parameter stands for itself.
    pub(super) fn of_template(scope: usize, generics: &syn::Generics) -> Self {
        let mut environment = Self::of(scope);
        environment.bind(generics, (0..).map(|index| Head::Generic(index).into()));
        environment
    }
}
