//! What a path names.

use super::{ConstantId, Environment, FunctionId, LIBRARY, ScopeId, Unit};
use crate::front::library;
use crate::front::types::{Head, Type};
use syn::ext::IdentExt;

/// The meaning of a path that is not a local variable.
#[derive(Clone)]
pub(in crate::front) enum Resolved {
    Function(FunctionId),
    Constant(ConstantId),
    /// As a value, the constructor of a tuple struct or unit struct.
    Type(Type),
    Alias(usize),
    /// A name inside a type: a variant, an associated constant or a function.
    Member(Type, String),
    /// A path below `std` or `core`, or a name of the prelude.
    Standard(Vec<String>),
    MutableStatic,
    /// Not under the attribute.
    Outside,
}

/// An identifier without its `r#`.
pub(in crate::front) fn name_of(ident: &syn::Ident) -> String {
    ident.unraw().to_string()
}

pub(in crate::front) fn segments_of(path: &syn::Path) -> Vec<String> {
    path.segments.iter().map(|segment| name_of(&segment.ident)).collect()
}

/// The expression inside any parentheses, visible or not.
pub(in crate::front) fn without_parentheses(mut expr: &syn::Expr) -> &syn::Expr {
    while let syn::Expr::Paren(syn::ExprParen { expr: inner, .. })
    | syn::Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
    {
        expr = inner;
    }
    expr
}

impl Unit {
    pub(super) fn import(&mut self, scope: ScopeId, mut prefix: Vec<String>, tree: &syn::UseTree) {
        let (ident, rename) = match tree {
            syn::UseTree::Path(path) => {
                prefix.push(name_of(&path.ident));
                return self.import(scope, prefix, &path.tree);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(scope, prefix.clone(), tree));
            }
            syn::UseTree::Glob(_) => return self.scopes[scope].globs.push(prefix),
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(name) => (&name.ident, Some(name_of(&name.rename))),
        };
        if ident != "self" {
            prefix.push(name_of(ident));
        }
        if let Some(name) = rename.or(prefix.last().cloned()) {
            self.scopes[scope].imports.insert(name, prefix);
        }
    }

    /// Whether the scope itself gives this name a meaning as a value, which hides variables from outside it.
    pub fn declares_value(&mut self, scope: ScopeId, name: &str) -> bool {
        self.lookup(scope, &[name.to_owned()], true, 0).is_some()
    }

    /// The trait's own name, however it was imported.
    pub(super) fn trait_name(&mut self, scope: ScopeId, path: &syn::Path) -> Option<String> {
        match self.resolve(&Environment::of(scope), &segments_of(path), false) {
            Resolved::Standard(mut path) => path.pop(),
            _ => segments_of(path).pop(),
        }
    }

    /// What a path names, as a value or else as a type.
    pub fn resolve(&mut self, environment: &Environment, path: &[String], value: bool) -> Resolved {
        if let Some(ty) = path.first().and_then(|first| environment.generic(first)) {
            return self.inside(Resolved::Type(ty.clone()), &path[1..]);
        }
        if environment.scope == LIBRARY
            && let (Some(owner), Some(first)) = (environment.generic("Self"), path.first())
            && let Some(ty) = library::related_type(owner, first, self.width)
        {
            return self.inside(Resolved::Type(ty), &path[1..]);
        }
        self.resolve_from(environment.scope, path, value, 0)
    }

    fn resolve_from(&mut self, start: ScopeId, path: &[String], value: bool, imports: u32) -> Resolved {
        let Some((first, rest)) = path.split_first().filter(|_| imports < 4) else {
            return Resolved::Outside;
        };
        let scopes = std::iter::successors(Some(start), |&scope| self.scopes[scope].parent);
        let scopes: Vec<_> = scopes.collect();
        if first == "self" {
            let found = self.lookup(scopes[scopes.len() - 1], rest, value, imports);
            return found.unwrap_or(Resolved::Outside);
        }
        if let Some(found) = scopes.iter().find_map(|&scope| self.lookup(scope, path, value, imports)) {
            return found;
        }
        match first.as_str() {
            "std" | "core" | "alloc" => self.standard(rest),
            "mem" | "Option" | "Some" | "None" | "Default" => self.standard(path),
            _ if library::scalar_named(first, self.width).is_some() => self.standard(path),
            _ => Resolved::Outside,
        }
    }

    fn lookup(&mut self, id: ScopeId, path: &[String], value: bool, imports: u32) -> Option<Resolved> {
        let (first, rest) = path.split_first()?;
        let scope = &self.scopes[id];
        let names = if value && rest.is_empty() { &scope.values } else { &scope.types };
        if let Some(found) = names.get(first) {
            return Some(self.inside(found.clone(), rest));
        }
        if let Some(import) = scope.imports.get(first) {
            let path = [import, rest].concat();
            return Some(self.resolve_from(id, &path, value, imports + 1));
        }
        if imports > 0 {
            return None;
        }
        scope.globs.clone().into_iter().find_map(|prefix| {
            let found = self.resolve_from(id, &[&prefix, path].concat(), value, imports + 1);
            let exists = match &found {
                Resolved::Member(Type { head: Head::Enum(id), .. }, name) => {
                    self.enums[*id].variant(name).is_some()
                }
                Resolved::Standard(path) => library::names_item(path, self.width),
                _ => false,
            };
            exists.then_some(found)
        })
    }

    fn standard(&self, path: &[String]) -> Resolved {
        let path = match path {
            [module, rest @ ..] if ["option", "primitive", "default"].contains(&module.as_str()) => rest,
            _ => path,
        };
        match (path.first().and_then(|first| library::scalar_named(first, self.width)), path) {
            (Some(ty), [_]) => Resolved::Type(ty.into()),
            (Some(ty), [_, name]) => Resolved::Member(ty.into(), name.clone()),
            (None, [option, variant]) if option == "Option" => Resolved::Standard(vec![variant.clone()]),
            _ => Resolved::Standard(path.to_vec()),
        }
    }

    fn inside(&mut self, outer: Resolved, rest: &[String]) -> Resolved {
        match (outer, rest) {
            (Resolved::Alias(alias), _) => {
                let ty = self.alias(alias);
                self.inside(Resolved::Type(ty), rest)
            }
            (outer, []) => outer,
            (Resolved::Type(ty), [name]) => Resolved::Member(ty, name.clone()),
            _ => Resolved::Outside,
        }
    }
}
