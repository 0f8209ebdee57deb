//! Finding links without rustc, from the source of some crates.
//!
//! This follows `mod` and `use` as rustc does in plain cases, and ignores privacy. A mistake costs only a kernel's
//! artefacts, since those are found by the fingerprint of what the macro compiled.

use super::{Reach, routes};
use crate::front::attributes::kernel_arguments;
use crate::front::module::{Link, Module};
use crate::front::syntax::{imports_of, last_of, name_of, shared_item};
use crate::front::{Compiled, Output, compile_modules, expand};
use crate::ir::PointerWidth;
use proc_macro2::TokenStream;
use quote::ToTokens;
use rustc_hash::{FxHashMap, FxHashSet};
use syn::punctuated::Punctuated;

/// The modules of some crates, and the `#[kernel]` items in them.
#[derive(Default)]
pub struct Project {
    namespaces: Vec<Names>,
    marked: Vec<Marked>,
}

/// A crate's root, a module or a block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Namespace(usize);

#[derive(Default)]
struct Names {
    root: usize,
    /// The module that `super` means.
    parent: Option<usize>,
    /// What lies around a block.
    around: Option<usize>,
    /// Several may have one name, under different `#[cfg]`s.
    modules: Vec<(String, usize)>,
    items: FxHashSet<String>,
    imports: Vec<(String, Vec<String>)>,
    globs: Vec<Vec<String>>,
    /// Of a root: the crates that it depends on.
    crates: FxHashMap<String, usize>,
    /// The `#[kernel] mod` that it is or is in, and its path there.
    within: Option<(usize, Vec<String>)>,
}

struct Marked {
    /// Where its routes start.
    namespace: usize,
    attribute: TokenStream,
    item: TokenStream,
}

enum Target {
    Module(usize),
    /// With its `#[kernel] mod` and its path there, if it has one.
    Item(Option<(usize, Vec<String>)>),
}

/// The most configurations that one item is compiled for.
const CONFIGURATIONS: usize = 64;

/// Whether an option such as `unix` or `feature = "fast"` is set for a crate, if that is known.
pub type Options<'a> = &'a dyn Fn(Namespace, &syn::Meta) -> Option<bool>;

/// One way to set the options that are not known.
struct Guesses<'a> {
    known: Options<'a>,
    /// In the order in which they were needed.
    made: Vec<((usize, String), bool)>,
}

impl Guesses<'_> {
    fn holds(&mut self, root: usize, predicate: &TokenStream) -> bool {
        let Ok(meta) = syn::parse2::<syn::Meta>(predicate.clone()) else {
            return predicate.to_string() == "true";
        };
        if let syn::Meta::List(list) = &meta {
            let parts = list
                .parse_args_with(Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated)
                .unwrap_or_default();
            let mut answers = parts.iter().map(|part| self.holds(root, &part.to_token_stream()));
            return match name_of(&last_of(&list.path).ident).as_str() {
                "all" => answers.all(|holds| holds),
                name => answers.any(|holds| holds) == (name == "any"),
            };
        }
        let key = (root, predicate.to_string());
        let earlier = self.made.iter().find(|(own, _)| *own == key).map(|(_, holds)| *holds);
        (self.known)(Namespace(root), &meta).or(earlier).unwrap_or_else(|| {
            self.made.push((key, false));
            false
        })
    }

    /// Goes on to the next way, if there is one.
    fn advance(&mut self) -> bool {
        while self.made.pop_if(|(_, holds)| *holds).is_some() {}
        self.made.last_mut().map(|(_, holds)| *holds = true).is_some()
    }
}

impl Project {
    fn add(&mut self, names: Names) -> Namespace {
        self.namespaces.push(names);
        Namespace(self.namespaces.len() - 1)
    }

    /// A new crate's root.
    pub fn add_crate(&mut self) -> Namespace {
        self.add(Names { root: self.namespaces.len(), ..Names::default() })
    }

    /// Lets a crate name another.
    pub fn add_dependency(&mut self, Namespace(root): Namespace, name: &str, Namespace(other): Namespace) {
        self.namespaces[root].crates.insert(name.replace('-', "_"), other);
    }

    /// A new module in a namespace.
    pub fn add_module(&mut self, Namespace(outer): Namespace, name: &syn::Ident) -> Namespace {
        let Names { root, within, .. } = &self.namespaces[outer];
        let within = within.clone().map(|(marked, path)| (marked, [path, vec![name_of(name)]].concat()));
        let module =
            self.add(Names { root: *root, parent: Some(self.module_of(outer)), within, ..Names::default() });
        self.namespaces[outer].modules.push((name_of(name), module.0));
        module
    }

    /// A new block in a namespace.
    pub fn add_block(&mut self, Namespace(outer): Namespace) -> Namespace {
        self.add(Names { root: self.namespaces[outer].root, around: Some(outer), ..Names::default() })
    }

    /// The root of the crate that a namespace is in.
    pub fn root(&self, Namespace(namespace): Namespace) -> Namespace {
        Namespace(self.namespaces[namespace].root)
    }

    /// Notes the names that an item declares, and says whether it has `#[kernel]`. What lies in any other module or function
    /// is for the caller to add.
    pub fn add_item(&mut self, namespace: Namespace, item: &syn::Item) -> bool {
        self.declare(namespace.0, item);
        let (syn::Item::Fn(syn::ItemFn { attrs, .. }) | syn::Item::Mod(syn::ItemMod { attrs, .. })) = item
        else {
            return false;
        };
        let Some(attribute) = kernel_arguments(attrs) else { return false };
        // The macro is not given the attributes that rustc has used up.
        let mut item = item.clone();
        if let syn::Item::Fn(syn::ItemFn { attrs, .. }) | syn::Item::Mod(syn::ItemMod { attrs, .. }) =
            &mut item
        {
            attrs.retain(|own| {
                !["kernel", "cfg", "cfg_attr"].iter().any(|name| last_of(own.path()).ident == name)
            });
        }
        let mut start = namespace.0;
        if let syn::Item::Mod(module) = &item {
            start = self.add_module(namespace, &module.ident).0;
            self.namespaces[start].within = Some((self.marked.len(), Vec::new()));
            // Between them, these have nearly all the names that any configuration does.
            let tokens = item.to_token_stream();
            for answer in
                [false, true].into_iter().take(1 + usize::from(!crate::front::predicates(&tokens).is_empty()))
            {
                syn::parse2(expand(tokens.clone(), &mut |_| answer))
                    .iter()
                    .for_each(|module| self.declare_all(start, module));
            }
        }
        self.marked.push(Marked { namespace: start, attribute, item: item.into_token_stream() });
        true
    }

    fn declare_all(&mut self, namespace: usize, module: &syn::ItemMod) {
        for item in module.content.iter().flat_map(|(_, items)| items) {
            self.declare(namespace, item);
            if let syn::Item::Mod(inner) = item {
                let nested = self.add_module(Namespace(namespace), &inner.ident);
                self.declare_all(nested.0, inner);
            }
        }
    }

    fn declare(&mut self, namespace: usize, item: &syn::Item) {
        let names = &mut self.namespaces[namespace];
        match item {
            syn::Item::Use(item) => imports_of(item).into_iter().for_each(|(name, path, _)| match name {
                Some(name) => names.imports.push((name, path)),
                None => names.globs.push(path),
            }),
            syn::Item::ExternCrate(syn::ItemExternCrate { ident, rename: Some((_, name)), .. }) => {
                let path = if ident == "self" {
                    vec!["crate".to_owned()]
                } else {
                    vec!["::".to_owned(), name_of(ident)]
                };
                names.imports.push((name_of(name), path));
            }
            other => names.items.extend(shared_item(other).map(|(_, ident)| name_of(ident))),
        }
    }

    fn module_of(&self, namespace: usize) -> usize {
        self.namespaces[namespace].around.map_or(namespace, |around| self.module_of(around))
    }

    /// `following` holds the imports that lead here, by their namespace and name.
    fn resolve(
        &self,
        from: usize,
        path: &[String],
        item: bool,
        following: &mut Vec<(usize, String)>,
    ) -> Option<Target> {
        let ((first, rest), root) = (path.split_first()?, self.namespaces[from].root);
        let other_crate = |name: &String| self.namespaces[root].crates.get(name).copied();
        match first.as_str() {
            "crate" => self.inside(root, rest, item, following),
            "self" | "super" => self.inside(self.module_of(from), path, item, following),
            "::" => self.inside(other_crate(rest.first()?)?, &rest[1..], item, following),
            _ => std::iter::successors(Some(from), |&own| self.namespaces[own].around)
                .find_map(|own| self.inside(own, path, item, following))
                .or_else(|| self.inside(other_crate(first)?, rest, item, following)),
        }
    }

    /// The module, or with `item` the item, at this path in a namespace.
    fn inside(
        &self,
        namespace: usize,
        path: &[String],
        item: bool,
        following: &mut Vec<(usize, String)>,
    ) -> Option<Target> {
        let Some((first, rest)) = path.split_first() else {
            return (!item).then_some(Target::Module(namespace));
        };
        let (names, key) = (&self.namespaces[namespace], (namespace, first.clone()));
        match first.as_str() {
            "self" => return self.inside(namespace, rest, item, following),
            "super" => return self.inside(names.parent?, rest, item, following),
            _ if item && rest.is_empty() && names.items.contains(first) => {
                return Some(Target::Item(
                    names.within.clone().map(|(marked, start)| (marked, [&start, path].concat())),
                ));
            }
            _ => {}
        }
        let mut modules = names.modules.iter().filter(|(name, _)| name == first);
        let found = modules.find_map(|(_, module)| self.inside(*module, rest, item, following));
        if found.is_some() || following.contains(&key) {
            return found;
        }
        following.push(key);
        let mut imports = names.imports.iter().filter(|(name, _)| name == first);
        let found =
            imports.find_map(|(_, start)| self.resolve(namespace, &[start, rest].concat(), item, following));
        let found = found.or_else(|| {
            // A glob's own path is not looked for in globs, which would try every order of them.
            let outer = following.len();
            following.extend(
                names
                    .globs
                    .iter()
                    .filter_map(|glob| glob.first().cloned())
                    .filter(|name| names.imports.iter().all(|(own, _)| own != name))
                    .map(|name| (namespace, name)),
            );
            let targets: Vec<_> = names
                .globs
                .iter()
                .filter_map(|glob| self.resolve(namespace, glob, false, following))
                .collect();
            following.truncate(outer);
            targets.into_iter().find_map(|target| match target {
                Target::Module(module) => self.inside(module, path, item, following),
                Target::Item(_) => None,
            })
        });
        following.pop();
        found
    }

    /// The root of the crate of each `#[kernel]` item, in order.
    pub fn crates(&self) -> impl Iterator<Item = Namespace> {
        self.marked.iter().map(|own| self.root(Namespace(own.namespace)))
    }

    /// Compiles the item with this index for each way to set the options that it depends on and that are not `known`.
    pub fn compile(
        &self,
        index: usize,
        width: PointerWidth,
        known: Options,
    ) -> Vec<syn::Result<Vec<Compiled>>> {
        let (mut guesses, mut results) = (Guesses { known, made: Vec::new() }, Vec::new());
        while results.len() < CONFIGURATIONS && (results.is_empty() || guesses.advance()) {
            results.push(self.compile_once(index, width, &mut guesses));
        }
        results
    }

    fn compile_once(
        &self,
        index: usize,
        width: PointerWidth,
        guesses: &mut Guesses,
    ) -> syn::Result<Vec<Compiled>> {
        let mut load = |index: usize| {
            let root = self.namespaces[self.marked[index].namespace].root;
            let item =
                expand(self.marked[index].item.clone(), &mut |predicate| guesses.holds(root, predicate));
            syn::parse2(item).map(Module::alone)
        };
        let (attribute, mut modules, mut loaded) =
            (&self.marked[index].attribute, vec![load(index)?], vec![index]);
        if let Ok(output @ Output { unchecked: None, .. }) =
            compile_modules(attribute.clone(), &modules, width, false)
        {
            return Ok(output.kernels);
        }
        let mut next = 0;
        while let Some(&own) = loaded.get(next) {
            for route in routes(&modules[next].item, Reach::All) {
                let target = self.resolve(self.marked[own].namespace, &route.path, true, &mut Vec::new());
                let Some(Target::Item(Some((marked, path)))) = target else { continue };
                if !loaded.contains(&marked) {
                    loaded.push(marked);
                    modules.push(load(marked)?);
                }
                let module = loaded.iter().position(|&own| own == marked).expect("it was just added");
                modules[next].links.push(Link { route: route.path, module, path });
            }
            next += 1;
        }
        compile_modules(attribute.clone(), &modules, width, false).map(|output| output.kernels)
    }
}
