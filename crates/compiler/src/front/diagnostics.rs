//! Gathering errors, and turning them into tokens that fail a build.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use std::fmt::Display;

/// Starts the message of an error that rustc is expected to report better.
const ORDINARY: &str = "the kernel compiler cannot type this code: ";

/// The errors found so far.
#[derive(Default)]
pub(super) struct Diagnostics {
    refusals: Vec<syn::Error>,
    /// The first error that rustc should find too.
    ordinary: Option<syn::Error>,
    /// Counts repeats too.
    count: usize,
    /// Where every error is shown, in place of its own tokens.
    place: Option<Span>,
}

impl Diagnostics {
    /// Refuses valid Rust that kernels cannot hold.
    pub fn refuse(&mut self, span: Span, problem: impl Display, fix: impl Display) {
        self.add(syn::Error::new(span, format!("{problem}\nhelp: {fix}")));
    }

    /// As [`Self::refuse`], underlining all of `tokens`.
    pub fn refuse_all(&mut self, tokens: impl ToTokens, problem: impl Display, fix: impl Display) {
        self.add(syn::Error::new_spanned(tokens, format!("{problem}\nhelp: {fix}")));
    }

    /// Reports an error once, however often its function is inlined.
    pub fn add(&mut self, error: syn::Error) {
        let error = self.place.map_or(error.clone(), |place| syn::Error::new(place, error));
        self.count += 1;
        let same =
            |old: &syn::Error| position(old) == position(&error) && old.to_string() == error.to_string();
        if self.refusals.len() < 100 && !self.refusals.iter().any(same) {
            self.refusals.push(error);
        }
    }

    /// Notes what seems to be invalid Rust.
    pub fn ordinary(&mut self, span: Span, problem: impl Display) {
        let fix =
            "add type annotations, or write it more plainly; docs/guide/language.md lists what kernels have";
        self.ordinary_or(span, problem, fix);
    }

    /// As [`Self::ordinary`], with the fix for the case that the Rust is valid after all.
    pub fn ordinary_or(&mut self, span: Span, problem: impl Display, fix: impl Display) {
        self.count += 1;
        let span = self.place.unwrap_or(span);
        let message = || format!("{ORDINARY}{problem}\nhelp: {fix}");
        self.ordinary.get_or_insert_with(|| syn::Error::new(span, message()));
    }

    /// Shows later errors at this place, or each at its own. Gives the place that was set before.
    pub fn show_at(&mut self, place: Option<Span>) -> Option<Span> {
        std::mem::replace(&mut self.place, place)
    }

    /// How many errors were reported.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Every refusal in source order. An ordinary error is given only where there is none, since it may follow
    /// from one.
    pub fn finish(mut self) -> syn::Result<()> {
        self.refusals.sort_by_key(position);
        let combined = self.refusals.into_iter().reduce(|mut all, next| {
            all.combine(next);
            all
        });
        combined.or(self.ordinary).map_or(Ok(()), Err)
    }
}

fn position(error: &syn::Error) -> (usize, usize) {
    let start = error.span().start();
    (start.line, start.column)
}

/// The items that make a build fail with the errors of [`super::compile`]. They go beside the plain function.
///
/// An ordinary type error is left to rustc. Should rustc accept the function after all, the build still fails:
/// an unused alias of a C function's type is first evaluated by the lints, and they run only on code without type
/// errors. Nothing promises that, so the same message also waits for code generation.
pub fn error_tokens(error: &syn::Error) -> TokenStream {
    let message = error.to_string();
    if !message.starts_with(ORDINARY) {
        return error.to_compile_error();
    }
    quote_spanned! {error.span()=>
        const _: () = {
            #[allow(dead_code)]
            type Kernel = extern "C" fn([u8; ::core::panic!("{}", #message)]);
            fn refuse<T>() {
                const { ::core::panic!("{}", #message) }
            }
            #[used]
            static REFUSED: fn() = || refuse::<()>();
        };
    }
}
