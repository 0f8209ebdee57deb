//! `#[kernel]`, and the attributes that may not appear under it.

use super::diagnostics::Diagnostics;
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::parse::Parser;
use syn::punctuated::Punctuated;

/// The arguments of an item's `#[kernel]`, if it has one.
pub(super) fn kernel_arguments(attributes: &[syn::Attribute]) -> Option<TokenStream> {
    let attribute = attributes
        .iter()
        .find(|own| own.path().segments.last().is_some_and(|last| last.ident == "kernel"))?;
    Some(attribute.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default())
}

/// Whether the arguments of `#[kernel(..)]` ask for fast math.
pub(super) fn fast_math(arguments: TokenStream, diagnostics: &mut Diagnostics) -> bool {
    let options = Punctuated::<syn::Ident, syn::Token![,]>::parse_terminated.parse2(arguments.clone());
    match options {
        Ok(options) if options.iter().all(|option| option == "fast_math") => !options.is_empty(),
        _ => {
            diagnostics.refuse_all(
                arguments,
                "`#[kernel]` has no such option",
                "write `#[kernel]` or `#[kernel(fast_math)]`",
            );
            false
        }
    }
}

/// Refuses each `#[cfg]` among the tokens.
pub(super) fn refuse_cfg(tokens: TokenStream, diagnostics: &mut Diagnostics) {
    let mut streams = vec![tokens];
    while let Some(stream) = streams.pop() {
        let mut in_attribute = false;
        for token in stream {
            if let TokenTree::Group(group) = &token {
                let first = group
                    .stream()
                    .into_iter()
                    .next()
                    .filter(|_| in_attribute && group.delimiter() == Delimiter::Bracket);
                if let Some(TokenTree::Ident(name)) = first
                    && (name == "cfg" || name == "cfg_attr")
                {
                    let problem = format!(
                        "the kernel compiler cannot evaluate `#[{name}]`, so devices might run other code than the plain function"
                    );
                    diagnostics.refuse(
                        name.span(),
                        problem,
                        "put it on the whole `#[kernel]` item, or branch on a `const` or a parameter",
                    );
                }
                streams.push(group.stream());
            }
            in_attribute = matches!(&token, TokenTree::Punct(own) if own.as_char() == '#' || (in_attribute && own.as_char() == '!'));
        }
    }
}
