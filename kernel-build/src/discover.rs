//! Follows `mod` and `include!` from each root, as rustc does, and compiles every `#[kernel]` item on the way.
//!
//! `cfg` is not evaluated, so all alternatives are taken. What cannot be read or compiled is passed over: rustc and
//! the macro report it, with spans, if it matters.

use kernel_abi::{Digest, PointerWidth};
use kernel_compiler::ir::Kernel;
use kernel_compiler::{front, resume};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, Item, Meta, Token};

#[derive(Default)]
pub(crate) struct Found {
    /// By fingerprint.
    pub kernels: BTreeMap<Digest, Kernel>,
    /// Every source file that was looked for.
    pub inputs: BTreeSet<PathBuf>,
    /// Whether a file that did not parse or an item that did not compile may hold more kernels.
    pub passed_over: bool,
    /// Each file that was read, with whether its modules lie beside it.
    visited: BTreeSet<(PathBuf, bool)>,
}

pub(crate) fn kernels(roots: &[PathBuf], width: PointerWidth) -> Found {
    let mut found = Found::default();
    roots.iter().for_each(|root| found.read(root, true, width));
    found
}

impl Found {
    /// The modules of `a.rs` lie in `a/`, unless it `owns_folder`, as a root or a `mod.rs` does.
    fn read(&mut self, path: &Path, owns_folder: bool, width: PointerWidth) {
        self.inputs.insert(path.to_owned());
        let is_new = path.canonicalize().is_ok_and(|real| self.visited.insert((real, owns_folder)));
        let (true, Some(folder), Ok(text)) = (is_new, path.parent(), std::fs::read_to_string(path)) else {
            return;
        };
        if !["#[", "mod", "include"].iter().any(|word| text.contains(word)) {
            return;
        }
        let Some(Ok(file)) = (!nests_too_deep(&text)).then(|| syn::parse_file(&text)) else {
            self.passed_over = true;
            return;
        };
        let modules = if owns_folder { folder.to_owned() } else { path.with_extension("") };
        Walker { found: self, width, file_folder: folder, paths: folder.to_owned(), modules }
            .visit_file(&file);
    }
}

/// Parsing such a file could overflow the stack.
fn nests_too_deep(text: &str) -> bool {
    text.parse().is_ok_and(|tokens| front::check_nesting(tokens).is_err())
}

struct Walker<'a> {
    found: &'a mut Found,
    width: PointerWidth,
    /// What `include!` is relative to.
    file_folder: &'a Path,
    /// What `#[path]` is relative to.
    paths: PathBuf,
    /// Where a module without `#[path]` lies.
    modules: PathBuf,
}

impl Visit<'_> for Walker<'_> {
    fn visit_item(&mut self, item: &Item) {
        let Some((arguments, item)) = without_kernel_attribute(item) else {
            return visit::visit_item(self, item);
        };
        let compile = || {
            let compiled = front::compile(arguments, &item, self.width).ok()?.into_iter();
            Some(compiled.map(|found| (resume::info(&found.kernel).fingerprint, found.kernel)).collect())
        };
        match catch_unwind(AssertUnwindSafe(compile)) {
            Ok(Some(mut kernels)) => self.found.kernels.append(&mut kernels),
            _ => self.found.passed_over = true,
        }
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let name = module.ident.unraw().to_string();
        let mut given = Vec::new();
        module.attrs.iter().for_each(|attribute| collect_paths(&attribute.meta, &mut given));
        let given: Vec<_> = given.iter().map(|path| self.paths.join(path)).collect();
        let own_folder = self.modules.join(&name);
        if module.content.is_some() {
            let folder = given.into_iter().next().unwrap_or(own_folder);
            let (paths, modules) = (folder.clone(), folder);
            let mut inner = Walker { found: self.found, paths, modules, ..*self };
            return visit::visit_item_mod(&mut inner, module);
        }
        given.iter().for_each(|path| self.found.read(path, true, self.width));
        if !module.attrs.iter().any(|attribute| attribute.path().is_ident("path")) {
            self.found.read(&self.modules.join(name + ".rs"), false, self.width);
            self.found.read(&own_folder.join("mod.rs"), true, self.width);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if is_named(&call.path, "include")
            && let Some(path) = call.parse_body().ok().as_ref().and_then(constant_text)
        {
            self.found.read(&self.file_folder.join(path), true, self.width);
        }
    }
}

/// The value of a string literal, or of `concat!` and `env!` over those.
fn constant_text(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
        Expr::Macro(syn::ExprMacro { mac: call, .. }) => {
            let parts = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
            if is_named(&call.path, "env") {
                return std::env::var(constant_text(parts.first()?)?).ok();
            }
            is_named(&call.path, "concat").then(|| parts.iter().map(constant_text).collect())?
        }
        _ => None,
    }
}

fn is_named(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|segment| segment.ident == name)
}

/// The attribute's arguments and the item, as the macro receives them, if the item has `#[kernel]`.
fn without_kernel_attribute(item: &Item) -> Option<(proc_macro2::TokenStream, Item)> {
    let (Item::Fn(syn::ItemFn { attrs, .. }) | Item::Mod(syn::ItemMod { attrs, .. })) = item else {
        return None;
    };
    let arguments = match &attrs.iter().find(|attribute| is_named(attribute.path(), "kernel"))?.meta {
        Meta::List(list) => list.tokens.clone(),
        _ => proc_macro2::TokenStream::new(),
    };
    let is_consumed = |attribute: &Attribute| {
        ["kernel", "cfg", "cfg_attr"].iter().any(|name| is_named(attribute.path(), name))
    };
    let mut item = item.clone();
    if let Item::Fn(syn::ItemFn { attrs, .. }) | Item::Mod(syn::ItemMod { attrs, .. }) = &mut item {
        attrs.retain(|attribute| !is_consumed(attribute));
    }
    Some((arguments, item))
}

/// The values of `path = ".."`, under any `cfg_attr`.
fn collect_paths(meta: &Meta, paths: &mut Vec<String>) {
    match meta {
        Meta::NameValue(pair) if pair.path.is_ident("path") => paths.extend(constant_text(&pair.value)),
        Meta::List(list) if list.path.is_ident("cfg_attr") => {
            let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
            parts.iter().flatten().skip(1).for_each(|part| collect_paths(part, paths));
        }
        _ => {}
    }
}
