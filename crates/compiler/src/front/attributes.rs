//! `#[kernel]` and its options.

use super::diagnostics::Diagnostics;
use proc_macro2::TokenStream;
use syn::Token;
use syn::parse::{Parse, ParseStream, Parser};

/// The arguments of an item's `#[kernel]`, if it has one.
pub(super) fn kernel_arguments(attributes: &[syn::Attribute]) -> Option<TokenStream> {
    let attribute = attributes
        .iter()
        .find(|own| own.path().segments.last().is_some_and(|last| last.ident == "kernel"))?;
    Some(attribute.meta.require_list().map(|list| list.tokens.clone()).unwrap_or_default())
}

/// What `#[kernel(..)]` asks for.
#[derive(Clone, Default)]
pub(super) struct Options {
    pub fast_math: bool,
    /// The generic arguments of each instance.
    pub instances: Option<Vec<Vec<syn::GenericArgument>>>,
}

impl Options {
    pub fn read(arguments: TokenStream, diagnostics: &mut Diagnostics) -> Self {
        Self::parse.parse2(arguments.clone()).unwrap_or_else(|_| {
            let fix = "write `#[kernel]`, `#[kernel(fast_math)]` or `#[kernel(instances(f32, f64))]`";
            diagnostics.refuse_all(arguments, "`#[kernel]` has no such option", fix);
            Self::default()
        })
    }

    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            let (name, list);
            name = input.parse::<syn::Ident>()?;
            if name == "instances" {
                syn::parenthesized!(list in input);
                options.instances = Some(list.parse_terminated(instance, Token![,])?.into_iter().collect());
            } else if name == "fast_math" {
                options.fast_math = true;
            } else {
                return Err(input.error("no such option"));
            }
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

/// One argument, or several in parentheses.
fn instance(input: ParseStream) -> syn::Result<Vec<syn::GenericArgument>> {
    if !input.peek(syn::token::Paren) {
        return Ok(vec![input.parse()?]);
    }
    let list;
    syn::parenthesized!(list in input);
    Ok(list.parse_terminated(syn::GenericArgument::parse, Token![,])?.into_iter().collect())
}
