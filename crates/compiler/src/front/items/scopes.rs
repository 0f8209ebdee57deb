//! Modules and blocks, and the names that their items declare.

use super::names::Resolved;
use super::{Environment, LIBRARY, Lazy, Owner, ScopeId, Unit};
use crate::front::library;
use crate::front::module::Module;
use crate::front::syntax::{imports_of, name_of, segments_of};
use crate::front::types::{Head, Type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The code under one attribute. The first is the one that is being compiled.
pub(super) struct Source {
    pub root: ScopeId,
    /// Whether it is a function, which sees the names of the module around it.
    pub open: bool,
    /// The `$crate` in its paths, if a macro wrote one.
    defining_crate: Option<Ident>,
    /// What its paths to other modules lead to: a source, and a path in that.
    pub links: FxHashMap<Vec<String>, (usize, Vec<String>)>,
}

/// The items of a module or block.
#[derive(Default)]
pub(super) struct Scope {
    /// Absent in the library.
    pub source: Option<usize>,
    /// The block or module around a block.
    pub parent: Option<ScopeId>,
    /// The scope that declares a nested module, with the module's name and whether it is private.
    pub outer: Option<(ScopeId, Ident, bool)>,
    pub types: FxHashMap<String, Entry<Resolved>>,
    pub values: FxHashMap<String, Entry<Resolved>>,
    /// Each with its new name, which may be `_`.
    pub imports: Vec<(String, Entry<Vec<String>>)>,
    pub globs: Vec<Entry<Vec<String>>>,
}

/// What a name stands for.
#[derive(Clone)]
pub(super) struct Entry<T> {
    pub item: T,
    pub private: bool,
}

pub(super) fn is_private(visibility: &syn::Visibility) -> bool {
    match visibility {
        syn::Visibility::Inherited => true,
        syn::Visibility::Restricted(within) => within.path.is_ident("self"),
        syn::Visibility::Public(_) => false,
    }
}

impl Unit {
    /// Declares the items of each module, and gives the scope of the first.
    pub fn declare_sources(&mut self, modules: &[Module]) -> ScopeId {
        let wide: syn::Item = syn::parse_quote! {
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
            pub struct u128 { high: u64, low: u64 }
        };
        self.declare_item(LIBRARY, &wide);
        self.usable(Head::WIDE.into());
        for (index, Module { item, links }) in modules.iter().enumerate() {
            let items = match item {
                syn::Item::Mod(module) => module.content.iter().flat_map(|(_, items)| items).collect(),
                other => vec![other],
            };
            let links =
                links.iter().map(|link| (link.route.clone(), (link.module, link.path.clone()))).collect();
            let (root, open) = (self.scopes.len(), !matches!(item, syn::Item::Mod(_)));
            self.sources.push(Source { root, open, defining_crate: None, links });
            self.declare(Scope { source: Some(index), ..Scope::default() }, &items);
        }
        self.sources[0].root
    }

    /// Whether the scope is in a module that was imported.
    pub fn is_imported(&self, scope: ScopeId) -> bool {
        self.scopes[scope].source.is_some_and(|source| source > 0)
    }

    /// Makes the scope of a block that holds these items.
    pub fn declare_block(&mut self, parent: ScopeId, items: &[&syn::Item]) -> ScopeId {
        self.declare(
            Scope { source: self.scopes[parent].source, parent: Some(parent), ..Scope::default() },
            items,
        )
    }

    /// The scope that declares one of `std`'s structs or enums.
    pub(super) fn library_type(&mut self, file: library::File) -> ScopeId {
        if let Some(&scope) = self.library_types.get(file.name) {
            return scope;
        }
        self.library_types.insert(file.name, self.scopes.len());
        self.declare_block(LIBRARY, &file.items().iter().collect::<Vec<_>>())
    }

    /// `char` or `u128`, with its `impl`s.
    pub fn primitive(&mut self, name: &str) -> Type {
        self.library_named(if name == "char" { library::CHARACTER } else { library::WIDE }, name)
    }

    /// A type of the library that is not generic.
    pub fn library_named(&mut self, file: library::File, name: &str) -> Type {
        let scope = self.library_type(file);
        match self.resolve(scope, &[name.to_owned()], false) {
            Resolved::Type(ty) => self.usable(ty),
            _ => Type::error(),
        }
    }

    fn declare(&mut self, scope: Scope, items: &[&syn::Item]) -> ScopeId {
        let id = self.scopes.len();
        self.scopes.push(scope);
        items.iter().for_each(|item| self.declare_item(id, item));
        items.iter().for_each(|item| self.refuse_destructor(id, item));
        id
    }

    fn declare_item(&mut self, scope: ScopeId, item: &syn::Item) {
        let environment = Environment::of(scope);
        let (visibility, ident, as_type, as_value) = match item {
            syn::Item::Fn(item) => {
                let function =
                    self.add_function(scope, Owner::Free, &item.attrs, &item.sig, Some(&item.block));
                (&item.vis, &item.sig.ident, None, Some(Resolved::Function(function)))
            }
            syn::Item::Const(syn::ItemConst { vis, ident, ty, expr, .. })
            | syn::Item::Static(syn::ItemStatic {
                vis,
                ident,
                ty,
                expr,
                mutability: syn::StaticMutability::None,
                ..
            }) => {
                (vis, ident, None, Some(Resolved::Constant(self.add_constant(environment, ident, ty, expr))))
            }
            syn::Item::Static(item) => (&item.vis, &item.ident, None, Some(Resolved::MutableStatic)),
            syn::Item::Struct(item) => {
                let resolved = self.add_struct(scope, item);
                let constructor = !matches!(item.fields, syn::Fields::Named(_));
                (&item.vis, &item.ident, Some(resolved.clone()), constructor.then_some(resolved))
            }
            syn::Item::Enum(item) => (&item.vis, &item.ident, Some(self.add_enum(scope, item)), None),
            syn::Item::Type(item) => {
                self.aliases.push((scope, Rc::new(item.clone()), Lazy::Waiting));
                (&item.vis, &item.ident, Some(Resolved::Alias(self.aliases.len() - 1)), None)
            }
            syn::Item::Mod(syn::ItemMod { vis, ident, content: Some((_, items)), .. }) => {
                let (source, outer) =
                    (self.scopes[scope].source, Some((scope, ident.clone(), is_private(vis))));
                let inner = self.declare(Scope { source, outer, ..Scope::default() }, &Vec::from_iter(items));
                (vis, ident, Some(Resolved::Module(inner)), None)
            }
            syn::Item::Mod(syn::ItemMod { vis, ident, .. })
            | syn::Item::Union(syn::ItemUnion { vis, ident, .. })
            | syn::Item::ExternCrate(syn::ItemExternCrate { vis, rename: Some((_, ident)), .. }) => {
                (vis, ident, Some(Resolved::Unseen), None)
            }
            syn::Item::ForeignMod(block) if self.is_library(scope) => {
                for item in &block.items {
                    let syn::ForeignItem::Fn(item) = item else { continue };
                    let function = self.add_function(scope, Owner::Free, &item.attrs, &item.sig, None);
                    let entry = Entry { item: Resolved::Function(function), private: true };
                    self.scopes[scope].values.insert(name_of(&item.sig.ident), entry);
                }
                return;
            }
            syn::Item::ForeignMod(block) => {
                for item in &block.items {
                    if let syn::ForeignItem::Fn(syn::ForeignItemFn {
                        sig: syn::Signature { ident, .. },
                        ..
                    })
                    | syn::ForeignItem::Static(syn::ForeignItemStatic { ident, .. }) = item
                    {
                        let entry = Entry { item: Resolved::Unseen, private: false };
                        self.scopes[scope].values.insert(name_of(ident), entry);
                    }
                }
                return;
            }
            syn::Item::Trait(item) => {
                (&item.vis, &item.ident, Some(Resolved::Trait(self.add_trait(scope, item))), None)
            }
            syn::Item::Impl(block) => return self.add_implementation(scope, block),
            syn::Item::Use(item) => return self.import(scope, item),
            syn::Item::Macro(item) => return self.refuse_item_macro(&item.mac),
            _ => return,
        };
        let (scope, private) = (&mut self.scopes[scope], is_private(visibility));
        scope.types.extend(as_type.map(|item| (name_of(ident), Entry { item, private })));
        scope.values.extend(as_value.map(|item| (name_of(ident), Entry { item, private })));
    }

    pub(super) fn refuse_item_macro(&mut self, call: &syn::Macro) {
        let problem = "the kernel compiler cannot expand this macro, so it would not see what that defines";
        let fix = "define it with `macro_rules!` under the attribute, or move the call out of there";
        self.diagnostics.refuse_all(&call.path, problem, fix);
    }

    fn refuse_destructor(&mut self, scope: ScopeId, item: &syn::Item) {
        if let syn::Item::Impl(syn::ItemImpl { trait_: Some((path, _)), items, .. }) = item
            && matches!(items.as_slice(), [syn::ImplItem::Fn(only)] if name_of(&only.sig.ident) == "drop")
            && !matches!(self.resolve(scope, &segments_of(path), false), Resolved::Trait(_))
        {
            self.diagnostics.refuse_all(path, "kernels do not run destructors", "call a method instead");
        }
    }

    fn import(&mut self, scope: ScopeId, item: &syn::ItemUse) {
        if let syn::UseTree::Path(start) = &item.tree {
            self.note_defining_crate(scope, &start.ident);
        }
        for (name, path, _) in imports_of(item) {
            let entry = Entry { item: path, private: is_private(&item.vis) };
            match name {
                Some(name) => self.scopes[scope].imports.push((name, entry)),
                None => self.scopes[scope].globs.push(entry),
            }
        }
    }

    /// Keeps a `$crate`, which cannot be made again from its text.
    pub fn note_defining_crate(&mut self, scope: ScopeId, ident: &Ident) {
        if let Some(source) = self.scopes[scope].source.filter(|_| ident == "$crate") {
            self.sources[source].defining_crate = Some(ident.clone());
        }
    }

    /// Whether it is the scope of the code that is being compiled, and not one inside that.
    pub fn is_root(&self, scope: ScopeId) -> bool {
        scope == self.sources[0].root
    }

    pub fn is_library(&self, scope: ScopeId) -> bool {
        self.scopes[scope].source.is_none()
    }

    /// The scope, and then each block around it, up to its module.
    pub(super) fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| self.scopes[scope].parent)
    }

    pub(super) fn module_of(&self, scope: ScopeId) -> ScopeId {
        self.enclosing(scope).last().unwrap_or(scope)
    }

    /// Whether code in `from` may use what is private to `scope`.
    pub(super) fn sees_private(&self, from: ScopeId, scope: ScopeId) -> bool {
        let around =
            |&own: &ScopeId| self.scopes[own].parent.or_else(|| Some(self.scopes[own].outer.as_ref()?.0));
        std::iter::successors(Some(from), around).any(|own| own == self.module_of(scope))
    }

    /// The modules that lead from the code under the attribute to this one, if it can be reached from there.
    pub(super) fn module_path(&self, scope: ScopeId) -> Option<Vec<Ident>> {
        match &self.scopes[scope] {
            Scope { source: Some(0), parent: None, outer: None, .. } => Some(Vec::new()),
            Scope { source: Some(0), outer: Some((outer, name, private)), .. } => {
                let mut path = self.module_path(*outer).filter(|path| path.is_empty() || !private)?;
                path.push(name.clone());
                Some(path)
            }
            _ => None,
        }
    }

    /// Whether the scope is the module that is being compiled, or one nested in that.
    pub fn is_own_module(&self, scope: ScopeId) -> bool {
        self.scopes[scope].source == Some(0) && self.scopes[scope].parent.is_none()
    }

    /// The innermost scope around this one whose imports a probe needs. Only the code that is being compiled has probes.
    pub fn probing_scope(&self, scope: ScopeId) -> Option<ScopeId> {
        let imports =
            |own: &ScopeId| !self.scopes[*own].imports.is_empty() || !self.scopes[*own].globs.is_empty();
        (self.scopes[scope].source == Some(0))
            .then(|| self.enclosing(scope).find(imports).unwrap_or(self.sources[0].root))
    }

    /// For the scope and each around it, innermost first, `use` items that bring the same things from outside to a block
    /// beside the kernels.
    pub fn outside_imports(&mut self, scope: ScopeId) -> Vec<TokenStream> {
        let (root, span) = (self.sources[0].root, Span::call_site());
        let scopes: Vec<_> = self.enclosing(scope).filter(|&own| own != root).collect();
        let repeat = |scope: ScopeId| {
            let named =
                self.scopes[scope].imports.iter().map(|(name, path)| (Some(name.clone()), path.item.clone()));
            let globs = self.scopes[scope].globs.iter().map(|path| (None, path.item.clone()));
            let imports = named.chain(globs).collect::<Vec<_>>().into_iter().filter_map(|(name, path)| {
                let path = self.path_from_root(scope, &path)?;
                let path = self.path_tokens(&path, span);
                Some(match name.map(|name| self.path_tokens(&[name], span)) {
                    Some(name) => quote!(use #path as #name;),
                    None => quote!(use #path::*;),
                })
            });
            imports.collect()
        };
        scopes.into_iter().map(repeat).collect()
    }

    /// The tokens of a path in the code that is being compiled.
    pub fn path_tokens(&self, path: &[String], span: Span) -> TokenStream {
        let names = path.iter().map(|name| match name.as_str() {
            "::" => None,
            "$crate" => self.sources[0].defining_crate.clone(),
            "self" | "Self" | "super" | "crate" | "_" => Some(Ident::new(name, span)),
            _ if syn::parse_str::<Ident>(name).is_ok() && name != "gen" => Some(Ident::new(name, span)),
            _ => Some(Ident::new_raw(name, span)),
        });
        quote_spanned!(span=> #(#names)::*)
    }
}
