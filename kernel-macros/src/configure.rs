//! Asking rustc which of an item's `#[cfg]`s hold, one at a time, before the first stage.

use crate::plain;
use kernel_compiler::front;
use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

pub(crate) fn start(attribute: TokenStream, item: TokenStream) -> TokenStream {
    match front::check_nesting(item.clone()) {
        Ok(()) => ask(Vec::new(), attribute, plain::keep_precedence(item)),
        Err(error) => error.to_compile_error(),
    }
}

/// `input` is the answers so far and the attribute's arguments, each in parentheses, and then the item.
pub(crate) fn resume(input: TokenStream) -> TokenStream {
    let mut input = input.into_iter();
    let (Some(TokenTree::Group(answers)), Some(TokenTree::Group(attribute))) = (input.next(), input.next())
    else {
        return TokenStream::new();
    };
    ask(
        answers.stream().into_iter().map(|word| word.to_string() == "true").collect(),
        attribute.stream(),
        input.collect(),
    )
}

fn ask(answers: Vec<bool>, attribute: TokenStream, item: TokenStream) -> TokenStream {
    let predicates = front::predicates(&item);
    if let Some(next) = predicates.get(answers.len()) {
        let again = |answer: bool| {
            quote!(::kernel_runtime::__private::configured! { (#(#answers)* #answer) (#attribute) #item })
        };
        let (holds, fails) = (again(true), again(false));
        return quote!(#[cfg(#next)] #holds #[cfg(not(#next))] #fails);
    }
    let texts: Vec<_> = predicates.iter().map(TokenStream::to_string).collect();
    let mut holds = |predicate: &TokenStream| {
        texts.iter().zip(&answers).any(|(own, &holds)| holds && *own == predicate.to_string())
    };
    let expanded = front::expand(item.clone(), &mut holds);
    plain::expand(attribute, item, expanded)
}
