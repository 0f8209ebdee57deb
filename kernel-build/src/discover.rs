//! Follows `mod` and `include!` from each root, as rustc does, and compiles every `#[kernel]` item on the way.
//!
//! A `cfg` around a kernel is not evaluated, so all alternatives are taken. Likewise one inside a kernel, unless Cargo
//! tells the answer. What cannot be read or compiled is passed over: rustc and the macro report it, with spans, if it matters.

use crate::dependencies::Crate;
use kernel_abi::{Digest, PointerWidth};
use kernel_compiler::front::{self, Namespace, Project};
use kernel_compiler::ir::Kernel;
use kernel_compiler::resume;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, Item, Meta, Token};

#[derive(Default)]
pub(crate) struct Found {
    /// By fingerprint.
    pub kernels: BTreeMap<Digest, Kernel>,
    /// Every source file that was looked for.
    pub inputs: BTreeSet<PathBuf>,
    /// Whether a file that did not parse or an item that did not compile may hold more kernels.
    pub passed_over: bool,
    /// Each file that was read, with whether its modules lie beside it, and its crate.
    visited: BTreeSet<(PathBuf, bool, Namespace)>,
}

/// The kernels of the crates that are to be built.
pub(crate) fn kernels(crates: &[Crate], width: PointerWidth) -> Found {
    let (mut found, mut project) = (Found::default(), Project::default());
    let roots: Vec<_> = crates.iter().map(|_| project.add_crate()).collect();
    for (own, &root) in crates.iter().zip(&roots) {
        own.dependencies.iter().for_each(|(name, other)| project.add_dependency(root, name, roots[*other]));
        found.read(&own.root, true, &mut project, root);
    }
    let crate_at = |root| &crates[roots.iter().position(|&own| own == root).expect("each crate has a root")];
    let known = |root, option: &Meta| option_is_set(option, crate_at(root).is_own);
    for (index, _) in project.crates().enumerate().filter(|(_, root)| crate_at(*root).is_built) {
        let compile = || {
            let results = project.compile(index, width, &known);
            let compiled =
                results.iter().any(Result::is_ok).then(|| results.into_iter().flatten().flatten())?;
            Some(compiled.map(|found| (resume::info(&found.kernel).fingerprint, found.kernel)).collect())
        };
        match catch_unwind(AssertUnwindSafe(compile)) {
            Ok(Some(mut kernels)) => found.kernels.append(&mut kernels),
            _ => found.passed_over = true,
        }
    }
    found
}

/// What Cargo tells a build script of a `cfg` option: the target's, and the features of its own package.
fn option_is_set(option: &Meta, is_own: bool) -> Option<bool> {
    let name = option.path().get_ident()?.to_string();
    let values = std::env::var(format!("CARGO_CFG_{}", name.to_uppercase())).ok();
    match option {
        Meta::Path(_) if name == "unix" || name == "windows" => Some(values.is_some()),
        // A debug build makes both forms of a kernel that asserts, since it may restore a snapshot of either.
        Meta::Path(_) if name == "debug_assertions" && values.is_none() => {
            std::env::var("PROFILE").is_ok_and(|profile| profile == "release").then_some(false)
        }
        Meta::NameValue(pair) if name.starts_with("target_") || (name == "feature" && is_own) => {
            let wanted = constant_text(&pair.value)?;
            Some(values?.split(',').any(|value| value == wanted))
        }
        _ => None,
    }
}

impl Found {
    /// The modules of `a.rs` lie in `a/`, unless it `owns_folder`, as a root or a `mod.rs` does.
    fn read(&mut self, path: &Path, owns_folder: bool, project: &mut Project, namespace: Namespace) {
        self.inputs.insert(path.to_owned());
        let is_new = path
            .canonicalize()
            .is_ok_and(|real| self.visited.insert((real, owns_folder, project.root(namespace))));
        let (true, Some(folder), Ok(text)) = (is_new, path.parent(), std::fs::read_to_string(path)) else {
            return;
        };
        if !["#[", "mod", "include", "use"].iter().any(|word| text.contains(word)) {
            return;
        }
        let Some(Ok(file)) = (!nests_too_deep(&text)).then(|| syn::parse_file(&text)) else {
            self.passed_over = true;
            return;
        };
        let modules = if owns_folder { folder.to_owned() } else { path.with_extension("") };
        Walker { found: self, project, namespace, file_folder: folder, paths: folder.to_owned(), modules }
            .visit_file(&file);
    }
}

/// Parsing such a file could overflow the stack.
fn nests_too_deep(text: &str) -> bool {
    text.parse().is_ok_and(|tokens| front::check_nesting(tokens).is_err())
}

struct Walker<'a> {
    found: &'a mut Found,
    project: &'a mut Project,
    namespace: Namespace,
    /// What `include!` is relative to.
    file_folder: &'a Path,
    /// What `#[path]` is relative to.
    paths: PathBuf,
    /// Where a module without `#[path]` lies.
    modules: PathBuf,
}

impl Visit<'_> for Walker<'_> {
    fn visit_item(&mut self, item: &Item) {
        if !self.project.add_item(self.namespace, item) {
            visit::visit_item(self, item);
        }
    }

    fn visit_block(&mut self, block: &syn::Block) {
        let outer = self.namespace;
        if block.stmts.iter().any(|statement| matches!(statement, syn::Stmt::Item(_))) {
            self.namespace = self.project.add_block(outer);
        }
        visit::visit_block(self, block);
        self.namespace = outer;
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let name = module.ident.unraw().to_string();
        let mut given = Vec::new();
        module.attrs.iter().for_each(|attribute| collect_paths(&attribute.meta, &mut given));
        let given: Vec<_> = given.iter().map(|path| self.paths.join(path)).collect();
        let (own_folder, namespace) =
            (self.modules.join(&name), self.project.add_module(self.namespace, &module.ident));
        if module.content.is_some() {
            let folder = given.into_iter().next().unwrap_or(own_folder);
            let (paths, modules) = (folder.clone(), folder);
            let mut inner =
                Walker { found: self.found, project: self.project, namespace, paths, modules, ..*self };
            return visit::visit_item_mod(&mut inner, module);
        }
        given.iter().for_each(|path| self.found.read(path, true, self.project, namespace));
        if !module.attrs.iter().any(|attribute| attribute.path().is_ident("path")) {
            self.found.read(&self.modules.join(name + ".rs"), false, self.project, namespace);
            self.found.read(&own_folder.join("mod.rs"), true, self.project, namespace);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if is_named(&call.path, "include")
            && let Some(path) = call.parse_body().ok().as_ref().and_then(constant_text)
        {
            self.found.read(&self.file_folder.join(path), true, self.project, self.namespace);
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
