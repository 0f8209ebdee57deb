//! Kernel code in other modules and crates.
//!
//! The compiler follows no path out of a module. It lists the [`routes`] that the module has to the outside, and is then
//! given a [`super::Link`] for each that leads to another `#[kernel] mod`, along with that module. For the macro, rustc finds the
//! links. For `build.rs`, a [`Project`] does.

mod project;
mod routes;

pub use project::{Namespace, Project};
pub use routes::{Reach, Route, macro_name, routes};
