//! What generated code has rustc confirm: that the names in a kernel mean what the kernel compiler took them to mean.

pub use std;

/// Whether the plain functions run on such a processor.
pub const IS_X86: bool = cfg!(any(target_arch = "x86", target_arch = "x86_64"));

/// `std`'s macros and derives. A name that is taken from here and also means something else is ambiguous.
#[expect(hidden_glob_reexports, dead_code, reason = "only the macros are to be exported")]
pub mod macros {
    mod all {
        pub use std::prelude::v1::Debug;
        pub use std::prelude::v1::{Clone, Default, Ord, PartialEq, PartialOrd};
        pub use std::{assert, assert_eq, assert_ne, debug_assert, debug_assert_eq, debug_assert_ne};
        pub use std::{cfg, dbg, eprint, eprintln, print, println};
        pub use std::{matches, panic, todo, unimplemented, unreachable};
    }
    pub use all::*;

    mod panic {}
    enum Clone {}
    enum Default {}
    enum Ord {}
    enum PartialEq {}
    enum PartialOrd {}
}

/// What a probe finds where nothing of the user's is in the way. It also stands in for a type that has no name there.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Nothing;

/// Holds where a path names the item of `std` that it seems to.
#[diagnostic::on_unimplemented(
    message = "this name does not mean what it means in `std`, because of an item outside `#[kernel]`",
    label = "the kernel compiler sees only the code under `#[kernel]`, and takes this for `std`'s",
    note = "move the item under `#[kernel]`, or write the whole path, such as `::core::primitive::f32`"
)]
pub trait Standard<T: ?Sized> {}

impl<T: ?Sized> Standard<T> for T {}

/// Confirms that two functions, or the types of two values, are the same.
pub fn same<Written: Standard<Assumed>, Assumed>(_: (Written, Assumed)) {}

/// Confirms that two types are the same.
pub fn same_type<Written: ?Sized + Standard<Assumed>, Assumed: ?Sized>() {}

/// Holds where a probe found nothing of the user's.
#[diagnostic::on_unimplemented(
    message = "rustc finds an item outside `#[kernel]` for this name, so devices would run other code than the plain function",
    label = "the kernel compiler sees only the code under `#[kernel]`",
    note = "move the item or its `impl` under `#[kernel]`, or rename it"
)]
pub trait Unhidden {}

impl Unhidden for Nothing {}

/// Confirms that a probe found nothing of the user's.
pub fn unhidden(_: impl Unhidden) {}
