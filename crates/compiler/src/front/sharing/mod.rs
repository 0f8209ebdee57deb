//! Kernel code in other modules and crates.
//!
//! The compiler follows no path out of a module. It lists the [`routes`] that the module has to the outside, and is then
//! given a [`Link`] for each that leads to another `#[kernel] mod`, along with that module. For the macro, rustc finds the
//! links. For `build.rs`, a [`Project`] does.

mod project;
mod routes;

pub use project::{Namespace, Project};
pub use routes::{Reach, Route, alias_of, macro_name, routes};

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
