//! Lets a kernel module's `#[repr(C)]` structs be the elements of buffers.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;

/// An `Element` implementation for each such struct among `items`.
pub(crate) fn implementations(items: TokenStream) -> TokenStream {
    if !items.clone().into_iter().any(|token| matches!(token, TokenTree::Ident(word) if word == "struct")) {
        return TokenStream::new();
    }
    let Ok(file) = syn::parse2::<syn::File>(items) else { return TokenStream::new() };
    let structs = file.items.iter().filter_map(|item| match item {
        syn::Item::Struct(item) if item.generics.params.is_empty() && is_repr_c(item) => Some(item),
        _ => None,
    });
    structs.map(implementation).collect()
}

fn is_repr_c(item: &syn::ItemStruct) -> bool {
    let lists = item.attrs.iter().filter_map(|attribute| attribute.meta.require_list().ok());
    lists
        .filter(|list| list.path.is_ident("repr"))
        .flat_map(|list| list.tokens.clone())
        .any(|token| matches!(token, TokenTree::Ident(word) if word == "C"))
}

/// Rustc proves the trait's conditions. Under `for<>`, a bound that fails is no error: the struct just lacks the trait.
fn implementation(item: &syn::ItemStruct) -> TokenStream {
    let name = &item.ident;
    let fields: Vec<_> = item.fields.iter().map(|field| &field.ty).collect();
    let is_unpadded = quote!(::core::mem::size_of::<#name>() == 0 #(+ ::core::mem::size_of::<#fields>())*);
    quote! {
        #[automatically_derived]
        unsafe impl ::kernel_runtime::Element for #name
        where
            for<'bound> #name: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync,
            #(for<'bound> #fields: ::kernel_runtime::Element,)*
            for<'bound> ::kernel_runtime::__private::Unpadded<{ #is_unpadded }>: ::kernel_runtime::__private::Holds,
        {
        }
    }
}
