//! The kernel compiler: a `syn` tree to a typed, structured IR, and the passes over it. Internal to
//! `kernel-runtime` and `kernel-build`.

mod cost;
pub mod cpu;
pub mod front;
pub mod gpu;
pub mod interpret;
pub mod ir;
pub mod legalize;
pub mod optimize;
pub mod order;
mod pause;
mod print;
pub mod resume;
pub mod target;
pub mod verify;
