//! `debug_assert!`, which follows the profile of the crate that it is written in.
//!
//! A kernel's identity must not depend on the profile. So a kernel is compiled without its debug assertions and then with
//! them, and the second takes the first's identity if their contexts are alike.

use super::syntax::{MARK, name_of};
use super::{Compiled, Output};
use crate::resume;
use proc_macro2::{Group, Ident, TokenStream, TokenTree};

/// Ends the name of a debug assertion whose crate has them on.
fn mark() -> String {
    format!("{MARK}0_1")
}

/// The `cfg` option that decides.
pub(super) fn predicate() -> TokenStream {
    quote::quote!(debug_assertions)
}

pub(super) fn is_name(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Ident(ident) if ["debug_assert", "debug_assert_eq", "debug_assert_ne"].contains(&name_of(ident).as_str()))
}

pub(super) fn is_on(name: &Ident) -> bool {
    name.to_string().ends_with(&mark())
}

/// The tokens with each debug assertion marked as on.
pub(super) fn turn_on(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    for index in 0..tokens.len() {
        let is_call = is_name(&tokens[index])
            && matches!(tokens.get(index + 1), Some(TokenTree::Punct(bang)) if bang.as_char() == '!');
        match &mut tokens[index] {
            TokenTree::Ident(name) if is_call => *name = Ident::new(&(name_of(name) + &mark()), name.span()),
            TokenTree::Group(group) => {
                let span = group.span();
                *group = Group::new(group.delimiter(), turn_on(group.stream()));
                group.set_span(span);
            }
            _ => {}
        }
    }
    tokens.into_iter().collect()
}

/// One output from those without and with debug assertions. They have always been free to hold any Rust, so one that
/// kernels cannot run fails no build.
pub(super) fn join(plain: Output, checked: syn::Result<Output>) -> Output {
    let mut checked = match checked {
        Ok(checked) => checked,
        Err(error) => return Output { unchecked: Some(error), ..plain },
    };
    for (Compiled { kernel, unchecked }, Compiled { kernel: plain, .. }) in
        checked.kernels.iter_mut().zip(plain.kernels)
    {
        if *kernel == plain || kernel.parameters != plain.parameters {
            continue;
        }
        let info = resume::info(&plain);
        if resume::info(kernel).context == info.context {
            (kernel.identity, kernel.sorts.in_place) = (Some(info.identity), plain.sorts.in_place);
        } else {
            *unchecked = Some(plain);
        }
    }
    checked
}
