//! Having rustc confirm what the front end assumed of the code outside the attribute.
//!
//! The front end takes `f32`, `Some` and `matches!` for `std`'s, and takes a method for the only one of its name. An
//! item outside can make any of that untrue. So each assumption becomes a *probe*: Rust beside the kernel that is never
//! run, and that fails to compile, at the user's token, where the assumption is wrong.

mod members;
mod names;

pub(in crate::front) use members::{Receiver, Spelling};

use super::{ScopeId, Unit};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// The probes so far.
#[derive(Default)]
pub(super) struct Probes {
    /// Each with the innermost scope whose imports it needs, and what it confirms.
    list: Vec<((ScopeId, String), TokenStream)>,
    seen: FxHashSet<(ScopeId, String)>,
    /// How the code names `ArrayView2` and `ArrayViewMut2`.
    views: [Option<Vec<String>>; 2],
}

impl Probes {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// Forgets all but the first ones.
    pub fn truncate(&mut self, count: usize) {
        self.list.drain(count..).for_each(|(claim, _)| _ = self.seen.remove(&claim));
    }
}

/// The user's place, in code that lints know to be generated.
fn generated(span: Span) -> Span {
    Span::call_site().located_at(span)
}

/// The module that probes call.
fn support(span: Span) -> TokenStream {
    quote_spanned!(span=> ::kernel_runtime::__private::confirm)
}

impl Unit {
    /// Adds the probe that `make` gives for the user's `span`, unless the scope has one for this `claim`.
    fn probe(
        &mut self,
        scope: ScopeId,
        claim: String,
        span: Span,
        make: impl FnOnce(&Self, Span) -> TokenStream,
    ) {
        let Some(scope) = self.probing_scope(scope) else { return };
        if self.probes.seen.insert((scope, claim.clone())) {
            let probe = make(self, generated(span));
            self.probes.list.push(((scope, claim), probe));
        }
    }

    /// Confirms what other modules will assume of this one's types, which they may not be able to name.
    pub fn confirm_definitions(&mut self) {
        for (scope, ty, ident, members) in self.shared_definitions() {
            self.confirm_no_destructor(scope, &ty, ident.span());
            members.iter().for_each(|member| self.confirm_not_inherent(scope, &ty, member, None));
        }
    }

    /// The plain function runs on x86, where the `half` crate rounds to `f16` through `f32` and folds in `f32`.
    pub fn confirm_x86(&mut self, span: Span) {
        self.probe(self.sources[0].root, format!("x86 {:?}", span.start()), span, |_, span| {
            let confirm = support(span);
            let message =
                "on this processor the `half` crate computes this in a way of its own: go through `f32`";
            quote_spanned!(span=> const _: () = #confirm::std::assert!(#confirm::IS_X86, #message);)
        });
    }

    /// An item with every probe, which goes beside the kernels.
    pub fn confirmations(&mut self) -> TokenStream {
        let mut scopes = BTreeMap::<ScopeId, TokenStream>::new();
        for ((scope, _), probe) in std::mem::take(&mut self.probes.list) {
            scopes.entry(scope).or_default().extend(quote!({ #probe };));
        }
        let blocks = scopes.into_iter().map(|(scope, statements)| {
            let blocks = self.outside_imports(scope).into_iter();
            blocks.fold(quote!({ #statements }), |inner, imports| quote!({ #imports #inner }))
        });
        quote! {
            #[allow(warnings, unused, nonstandard_style, future_incompatible, clippy::all, clippy::pedantic)]
            #[allow(clippy::nursery, clippy::restriction)]
            const _: () = {
                fn __names_in_kernels_mean_what_they_seem_to() {
                    #(#blocks;)*
                }
            };
        }
    }
}
