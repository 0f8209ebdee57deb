//! The engine's tests, on the CPU and on stand-in devices: the CPU's code with memory of its own, behind a hook.

mod bench;
mod failures;
mod graphs;
mod kernels;
mod memory;
mod running;
