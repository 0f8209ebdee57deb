//! The code under one attribute, and where its paths to other modules lead.

use proc_macro2::Ident;
use quote::format_ident;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The code under one attribute, after [`super::expand`].
#[derive(Clone)]
pub struct Module {
    /// The function or module.
    pub item: syn::Item,
    /// Where its routes lead.
    pub links: Vec<Link>,
}

/// That a route leads to an item of a module.
#[derive(Clone)]
pub struct Link {
    /// The route's names.
    pub route: Vec<String>,
    /// An index into the modules that are compiled together.
    pub module: usize,
    /// The item's path in that module.
    pub path: Vec<String>,
}

impl Module {
    /// One that imports nothing.
    pub fn alone(item: syn::Item) -> Self {
        Self { item, links: Vec::new() }
    }
}

/// The name by which the confirmations of a module that imports code call the type at the end of a route. The module must
/// have a `use` for it.
pub fn alias_of(route: &[String]) -> Option<Ident> {
    let hash = FxBuildHasher.hash_one(route);
    route.last()?.starts_with(char::is_uppercase).then(|| format_ident!("__imported_{hash:x}"))
}
