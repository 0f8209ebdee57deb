//! What the names of a path lead to.

use super::scopes::Entry;
use super::{ConstantId, FunctionId, ScopeId, Unit};
use crate::front::library;
use crate::front::types::{Head, TraitId, Type};

/// The meaning of a path that is not a local variable.
#[derive(Clone, PartialEq)]
pub(in crate::front) enum Resolved {
    Function(FunctionId),
    Constant(ConstantId),
    /// As a value, the constructor of a tuple struct or unit struct.
    Type(Type),
    /// A name inside a type: a variant, or an associated item.
    Member(Type, String),
    /// A generic struct, enum or alias before it has its arguments, and any name inside it.
    Generic(Template, Option<String>),
    Alias(usize),
    Module(ScopeId),
    Trait(TraitId),
    TraitMember(TraitId, String),
    /// A path below `std` or `core`, or a name of the prelude.
    Standard(Vec<String>),
    MutableStatic,
    /// Not under the attribute.
    Outside(Route),
    /// Something that the compiler cannot see into.
    Unseen,
}

/// An item with generic parameters.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::front) enum Template {
    Definition(usize),
    Alias(usize),
}

/// How to name something from the module or function under the attribute.
#[derive(Clone, PartialEq)]
pub(in crate::front) struct Route {
    pub path: Vec<String>,
    /// The globs of the innermost block or nested module that might hold the path's first name.
    globs: Vec<Vec<String>>,
    /// Whether a glob of any scope might.
    pub globbed: bool,
    /// Whether it might be a variant that only a block or a nested module imports.
    pub among_variants: bool,
}

impl Route {
    /// The path with the glob that it must come through, unless there are several.
    pub fn whole(&self) -> Option<Vec<String>> {
        (self.globs.len() < 2).then(|| [self.globs.concat(), self.path.clone()].concat())
    }
}

/// The globs that could not be looked into, innermost first, each with its scope.
type Globs = Vec<(ScopeId, Vec<String>)>;

/// What one resolution has met.
#[derive(Default)]
pub(super) struct Search {
    /// The imports that are being followed, by their scope and the name that is wanted.
    following: Vec<(ScopeId, String)>,
    /// A path that was taken for `std`'s because nothing under the attribute declares its first name.
    pub assumed: Option<Vec<String>>,
    /// Each glob of a block that was taken not to hold a name, with that name and whether it is a value's.
    pub passed: Vec<(Vec<String>, String, bool)>,
}

/// The most imports that may lead to one item.
const IMPORT_DEPTH: usize = 64;

impl Unit {
    /// What a path in `scope` names, as a value or else as a type.
    pub fn resolve(&mut self, scope: ScopeId, path: &[String], value: bool) -> Resolved {
        self.find(scope, path, value).unwrap_or(Resolved::Unseen)
    }

    /// Whether the scope itself gives this name a meaning as a value, which hides variables from outside it.
    pub fn declares_value(&mut self, scope: ScopeId, name: &str) -> bool {
        self.lookup(scope, scope, &[name.to_owned()], true, &mut Vec::new()).is_some()
    }

    /// There is no result where the path leads to a module under an attribute that lacks the name.
    fn find(&mut self, scope: ScopeId, path: &[String], value: bool) -> Option<Resolved> {
        let (first, rest) = path.split_first()?;
        match first.as_str() {
            "self" => return self.inside(scope, Resolved::Module(self.module_of(scope)), rest, value),
            "super" => return self.above(scope, self.module_of(scope), rest, value),
            "crate" | "$crate" | "::" => return self.beyond(scope, Vec::new(), path, value),
            _ => {}
        }
        let mut globs = Vec::new();
        for own in self.enclosing(scope).collect::<Vec<_>>() {
            let hiding = globs.clone();
            if let Some(found) = self.lookup(scope, own, path, value, &mut globs) {
                let name = |(_, glob)| (glob, first.clone(), value && rest.is_empty());
                self.search.passed.extend(hiding.into_iter().map(name));
                return Some(found);
            }
        }
        self.beyond(scope, globs, path, value)
    }

    /// The path after a `super` in `module`.
    fn above(&mut self, from: ScopeId, module: ScopeId, rest: &[String], value: bool) -> Option<Resolved> {
        let Some((outer, ..)) = self.scopes[module].outer else {
            return self.beyond(module, Vec::new(), &[&["super".to_owned()], rest].concat(), value);
        };
        self.inside(from, Resolved::Module(self.module_of(outer)), rest, value)
    }

    /// A path whose first name is not declared under the attribute.
    fn beyond(&mut self, scope: ScopeId, globs: Globs, path: &[String], value: bool) -> Option<Resolved> {
        let relative = path.strip_prefix(&["::".to_owned()]).unwrap_or(path);
        let below = match relative.first().map_or("", String::as_str) {
            "std" | "core" | "alloc" => &relative[1..],
            first if library::is_in_prelude(first, self.width) || self.is_library(scope) => relative,
            _ => return self.outside(scope, globs, path, value),
        };
        self.search.assumed = Some(path.to_vec());
        Some(self.standard(below))
    }

    /// What a path that leaves the attribute leads to, if that is in a module which was imported.
    fn outside(
        &mut self,
        scope: ScopeId,
        mut globs: Globs,
        path: &[String],
        value: bool,
    ) -> Option<Resolved> {
        let source = &self.sources[self.scopes[scope].source?];
        let is_enum = |glob: &[String]| glob.last().is_some_and(|last| last.starts_with(char::is_uppercase));
        let among_variants = globs.iter().any(|(own, glob)| *own != source.root && is_enum(glob));
        globs.retain(|(_, glob)| !is_enum(glob) && !["std", "core", "::"].contains(&glob[0].as_str()));
        // A path of modules is more likely to start with a crate's name than with one from a glob.
        let from_crate = path.len() > 1 && !path[0].starts_with(char::is_uppercase);
        let innermost = globs.first().map(|(own, _)| *own).filter(|&own| own != source.root && !from_crate);
        let globbed = source.open || !globs.is_empty();
        let globs =
            globs.into_iter().filter(|(own, _)| Some(*own) == innermost).map(|(_, glob)| glob).collect();
        let route = Route { path: path.to_vec(), globs, globbed, among_variants };
        let whole = route.whole().unwrap_or_default();
        let link =
            (1..=whole.len()).find_map(|length| Some((source.links.get(&whole[..length])?.clone(), length)));
        let Some(((target, start), length)) = link else { return Some(Resolved::Outside(route)) };
        let (root, passed) = (self.sources[target].root, self.search.passed.len());
        let found = self.inside(root, Resolved::Module(root), &[&start, &whole[length..]].concat(), value);
        // What the other module assumes is confirmed there.
        self.search.assumed = None;
        self.search.passed.truncate(passed);
        if self.scopes[scope].source == Some(0) && !self.sources[0].open {
            let item = self.inside(root, Resolved::Module(root), &start, false);
            self.note_imported(item, &whole[..length]);
            self.search.assumed = None;
        }
        found
    }

    /// The path's first name among the items and imports of one scope, seen `from` another. `outside` gains the globs that
    /// cannot be looked into.
    fn lookup(
        &mut self,
        from: ScopeId,
        id: ScopeId,
        path: &[String],
        value: bool,
        outside: &mut Globs,
    ) -> Option<Resolved> {
        let (first, rest) = path.split_first()?;
        let (scope, trusted) = (&self.scopes[id], self.sees_private(from, id));
        let names = if value && rest.is_empty() { &scope.values } else { &scope.types };
        if let Some(Entry { item, private }) = names.get(first) {
            let item = item.clone();
            return (trusted || !private)
                .then(|| self.inside(from, item, rest, value).unwrap_or(Resolved::Unseen));
        }
        let visible = |entry: &Entry<Vec<String>>| (trusted || !entry.private).then(|| entry.item.clone());
        let imports =
            scope.imports.iter().filter(|(name, _)| name == first).filter_map(|(_, own)| visible(own));
        let (imports, globs): (Vec<_>, Vec<_>) =
            (imports.collect(), scope.globs.iter().filter_map(visible).collect());
        let key = (id, first.clone());
        let following = &self.search.following;
        if (imports.is_empty() && globs.is_empty())
            || following.contains(&key)
            || following.len() > IMPORT_DEPTH
        {
            return None;
        }
        self.search.following.push(key);
        // An import of an item that is only a type, or only a value, hides nothing of the other kind.
        let imported = |import: &Vec<String>| self.find(id, &[import, rest].concat(), value);
        let found = imports
            .iter()
            .find_map(imported)
            .or_else(|| globs.iter().find_map(|glob| self.in_glob(id, glob, path, value, outside)));
        self.search.following.pop();
        found
    }

    fn in_glob(
        &mut self,
        scope: ScopeId,
        glob: &[String],
        path: &[String],
        value: bool,
        outside: &mut Globs,
    ) -> Option<Resolved> {
        match self.glob_target(scope, glob)? {
            Resolved::Module(module) => self.lookup(scope, module, path, value, outside),
            Resolved::Standard(_) | Resolved::Type(Type { head: Head::Scalar(_), .. }) => {
                let found = self.find(scope, &[glob, path].concat(), value)?;
                let exists = match &found {
                    Resolved::Standard(below) => library::names_item(below, self.width),
                    Resolved::Member(ty, name) => self.variant(ty, name).is_some() || path.len() > 1,
                    _ => true,
                };
                if !exists {
                    self.search.assumed = None;
                    outside.extend(self.path_from_root(scope, glob).map(|glob| (scope, glob)));
                }
                exists.then_some(found)
            }
            Resolved::Outside(route) => {
                outside.push((scope, route.path));
                None
            }
            owner => self.inside(scope, owner, path, value).filter(|found| self.is_variant(found)),
        }
    }

    /// What a glob takes its names from. That is never found through a glob of the same scope and leaves no trace.
    pub(super) fn glob_target(&mut self, scope: ScopeId, glob: &[String]) -> Option<Resolved> {
        let globs = std::mem::take(&mut self.scopes[scope].globs);
        let (assumed, passed) = (self.search.assumed.take(), self.search.passed.len());
        let mut target = self.find(scope, glob, false);
        // An enum may come from another glob, as in `use shapes::*; use Shape::*;`.
        if glob[0].starts_with(char::is_uppercase) && matches!(target, Some(Resolved::Outside(_))) {
            let modules = globs.iter().filter(|own| !own.item[0].starts_with(char::is_uppercase));
            self.scopes[scope].globs = modules.cloned().collect();
            target = self.find(scope, glob, false);
        }
        self.scopes[scope].globs = globs;
        self.search.assumed = assumed;
        self.search.passed.truncate(passed);
        target
    }

    /// A path in `scope` that leads outside or to `std`, as the code under the attribute would write it.
    pub(super) fn path_from_root(&mut self, scope: ScopeId, path: &[String]) -> Option<Vec<String>> {
        let outer = self.search.assumed.take();
        let found = self.find(scope, path, false);
        let assumed = std::mem::replace(&mut self.search.assumed, outer);
        if let Some(Resolved::Outside(route)) = found { Some(route.path) } else { assumed }
    }

    /// The globs of the blocks from `inner` out to `outer` that cannot be looked into, were they to hold this name.
    pub fn globs_between(&mut self, inner: ScopeId, outer: ScopeId, name: &str) -> Vec<Vec<String>> {
        let mut globs = Vec::new();
        for own in self.enclosing(inner).take_while(|&own| own != outer).collect::<Vec<_>>() {
            self.lookup(inner, own, &[name.to_owned()], true, &mut globs);
        }
        globs.into_iter().map(|(_, glob)| glob).collect()
    }

    pub fn is_variant(&mut self, resolved: &Resolved) -> bool {
        match resolved {
            Resolved::Member(ty, name) => self.variant(ty, name).is_some(),
            Resolved::Generic(template, Some(name)) => {
                let ty = self.template_type(*template);
                self.variant(&ty, name).is_some()
            }
            _ => false,
        }
    }

    fn standard(&mut self, path: &[String]) -> Resolved {
        if let Some((file, path)) = library::defined_type(path) {
            let scope = self.library_type(file);
            return self.resolve(scope, &path, false);
        }
        if path == ["size_of"] || path == ["drop"] {
            return Resolved::Standard(vec!["mem".to_owned(), path[0].clone()]);
        }
        let path = match path {
            [module, rest @ ..] if ["option", "primitive"].contains(&module.as_str()) && !rest.is_empty() => {
                rest
            }
            _ => path,
        };
        match (path.first().and_then(|first| library::scalar_named(first, self.width)), path) {
            (Some(ty), [_]) => Resolved::Type(ty.into()),
            (Some(ty), [_, name]) if name != "consts" => Resolved::Member(ty.into(), name.clone()),
            (None, [option, variant]) if option == "Option" => Resolved::Standard(vec![variant.clone()]),
            (None, [.., name, member]) if library::standard_trait(name).is_some() => {
                Resolved::TraitMember(self.standard_trait(name), member.clone())
            }
            _ => Resolved::Standard(path.to_vec()),
        }
    }

    /// The rest of a path inside what its first names led to.
    pub(super) fn inside(
        &mut self,
        from: ScopeId,
        outer: Resolved,
        rest: &[String],
        value: bool,
    ) -> Option<Resolved> {
        Some(match (outer, rest) {
            (Resolved::Alias(alias), _)
                if self.aliases[alias].1.generics.lifetimes().count()
                    < self.aliases[alias].1.generics.params.len() =>
            {
                return self.inside(from, Resolved::Generic(Template::Alias(alias), None), rest, value);
            }
            (Resolved::Alias(alias), _) => {
                let ty = self.alias(alias);
                return self.inside(from, Resolved::Type(ty), rest, value);
            }
            (outer, []) => outer,
            (Resolved::Module(module), [first, rest @ ..]) if first == "super" => {
                return self.above(from, module, rest, value);
            }
            (Resolved::Module(module), _) => {
                let mut globs = Vec::new();
                let found = self.lookup(from, module, rest, value, &mut globs);
                let open = self.scopes[module].source.is_some_and(|own| self.sources[own].open)
                    && self.scopes[module].outer.is_none();
                return match found {
                    None if open => {
                        self.beyond(module, Vec::new(), &[&["self".to_owned()], rest].concat(), value)
                    }
                    None if !globs.is_empty() => self.outside(module, globs, rest, value),
                    found => found,
                };
            }
            (Resolved::Type(ty), [name]) => Resolved::Member(ty, name.clone()),
            (Resolved::Generic(template, None), [name]) => Resolved::Generic(template, Some(name.clone())),
            (Resolved::Trait(id), [name]) => Resolved::TraitMember(id, name.clone()),
            _ => Resolved::Unseen,
        })
    }
}
