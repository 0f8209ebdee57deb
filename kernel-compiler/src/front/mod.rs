//! The front end: the tokens under `#[kernel]` to typed IR.

mod signature;

pub use signature::{Elements, Passing, RustParameter, Shape, Signature};

use crate::ir::{Kernel, PointerWidth};
use proc_macro2::TokenStream;

/// One kernel.
#[derive(Clone)]
pub struct Compiled {
    /// Its code.
    pub kernel: Kernel,
    /// Its Rust signature.
    pub signature: Signature,
}

/// Compiles the function, or each kernel of the module, under `#[kernel(attribute)]`.
pub fn compile(
    _attribute: TokenStream,
    item: &syn::Item,
    _width: PointerWidth,
) -> syn::Result<Vec<Compiled>> {
    Err(syn::Error::new_spanned(item, "the front end is not written yet"))
}

/// Compiles every `#[kernel]` item in a file's text, for a 64-bit host.
pub fn compile_source(_source: &str) -> syn::Result<Vec<Compiled>> {
    Ok(Vec::new())
}

/// The items that make a build fail with the errors of [`compile`]. They go beside the plain function.
pub fn error_tokens(error: &syn::Error) -> TokenStream {
    error.to_compile_error()
}
