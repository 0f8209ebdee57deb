//! What generated code calls. Nothing here is public API.

pub use crate::launch_builder::LaunchBuilder;
