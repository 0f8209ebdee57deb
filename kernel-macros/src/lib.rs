//! The macros of `kernel-runtime`, which documents and re-exports them.
//!
//! `#[kernel]` works in two stages. The first gives back the item as plain Rust and passes a copy of its tokens to
//! the second, which compiles it. A macro cannot see the target, so `kernel-runtime` picks the second stage that
//! has the target's `usize`. Where the item has a `#[cfg]` or imports code, further macros come between them, through
//! which rustc gives its answers: see `configure` and `sharing`.

mod arguments;
mod code;
mod compile;
mod configure;
mod encoding;
mod gpu_code;
mod launch;
mod plain;
mod sharing;
mod stack;
mod stub;

use kernel_compiler::ir::PointerWidth;
use proc_macro::TokenStream;
use proc_macro2::Span;

/// Compiles a function, or each `#[kernel]` function of an inline module, for every device.
///
/// The function stays callable as plain Rust. Beside it appears `NAME_task`, with the same visibility, which takes
/// buffers in place of slices and returns a `Launch` to submit. `#[kernel(fast_math)]` lets devices fuse, reorder
/// and approximate float operations. `#[kernel(instances(f32, f64))]` lists the arguments of a generic function.
///
/// Other kernels can `use` the visible items of a `#[kernel] mod`, in this crate or another.
#[proc_macro_attribute]
pub fn kernel(attribute: TokenStream, item: TokenStream) -> TokenStream {
    stack::deep(|| configure::start(attribute.into(), item.into()).into())
}

/// `for_save!(i, range, { .. })`: a `for` loop that can stop between any two iterations.
#[proc_macro]
pub fn for_save(_: TokenStream) -> TokenStream {
    outside_kernel("for_save", "write a plain `for` loop")
}

/// `checkpoint!(variables..)`: a place where the task may stop. All live state is saved, and the names are checked.
#[proc_macro]
pub fn checkpoint(_: TokenStream) -> TokenStream {
    outside_kernel("checkpoint", "remove it")
}

/// `context_vars!(variables..)`: declares the state that a stopped task keeps. Without it the compiler picks the set.
#[proc_macro]
pub fn context_vars(_: TokenStream) -> TokenStream {
    outside_kernel("context_vars", "remove it")
}

#[doc(hidden)]
#[proc_macro]
pub fn configured(input: TokenStream) -> TokenStream {
    stack::deep(|| configure::resume(input.into()).into())
}

#[doc(hidden)]
#[proc_macro]
pub fn linked(input: TokenStream) -> TokenStream {
    sharing::linked(input.into()).into()
}

#[doc(hidden)]
#[proc_macro]
pub fn compile_for_32_bits(input: TokenStream) -> TokenStream {
    stack::deep(|| compile::expand(input.into(), PointerWidth::Bits32).into())
}

#[doc(hidden)]
#[proc_macro]
pub fn compile_for_64_bits(input: TokenStream) -> TokenStream {
    stack::deep(|| compile::expand(input.into(), PointerWidth::Bits64).into())
}

/// `#[kernel]` expands these macros itself, so one that rustc expands is outside a kernel.
fn outside_kernel(name: &str, alternative: &str) -> TokenStream {
    let message = format!(
        "`{name}!` only works under `#[kernel]`: put that on this function or its module, or {alternative}"
    );
    syn::Error::new(Span::call_site(), message).to_compile_error().into()
}
