//! The front end against rustc: each case is compiled by both, and the interpreter must give what the plain
//! function gives, its panic's message included.

#![allow(
    warnings,
    arithmetic_overflow,
    unconditional_panic,
    clippy::all,
    reason = "the cases are odd on purpose"
)]

#[macro_use]
mod compare;

mod control;
mod data;
mod evaluation_order;
mod float_library;
mod halves;
mod inference;
mod iterators;
mod library;
mod limits;
mod macros;
mod mutation;
mod parallel;
mod pipeline;
mod programs;
mod slices;
mod streams;
mod traits;
mod types;
mod views;
