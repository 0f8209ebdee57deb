//! What a launch function takes in place of a kernel's parameter.

use kernel_compiler::front::{self, Passing};
use proc_macro2::{Group, Ident, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

/// The most structs of slices inside one another.
const DEPTH: u32 = 4;

/// One argument, or one field of an argument. What it borrows lives for `'launch`.
pub(crate) struct Argument {
    pub ty: TokenStream,
    /// Its type as a launch function's own parameter, if that is wider.
    pub wider: Option<TokenStream>,
    /// The call that gives it to a `LaunchBuilder`.
    pub call: TokenStream,
    /// The bound that the call needs.
    pub bound: TokenStream,
}

impl Argument {
    /// The one for a parameter of type `written`, where `value` is the argument.
    pub fn of(written: &syn::Type, value: TokenStream) -> Self {
        let (runtime, private) = (quote!(::kernel_runtime), quote!(::kernel_runtime::__private));
        let element = |element: &syn::Type, ty: TokenStream, method: Ident| Self {
            ty,
            wider: None,
            call: quote!(#method(#value)),
            bound: quote!(#element: #runtime::Element),
        };
        let slice = |ty: &syn::Type, mutable: bool| {
            let (mutability, suffix) = if mutable { (quote!(mut), "_mut") } else { (quote!(), "") };
            let exact = quote!(&'launch #mutability #runtime::Buffer<#ty>);
            Self {
                wider: Some(any_buffer(ty, mutable)),
                ..element(ty, exact, format_ident!("buffer{suffix}"))
            }
        };
        match Passing::of(written) {
            Passing::Value => Self {
                ty: quote!(#written),
                wider: None,
                call: quote!(value(&#value)),
                bound: quote!(#written: #private::Value),
            },
            Passing::Borrowed(ty) => Self {
                ty: quote!(&#ty),
                wider: None,
                call: quote!(value(#value)),
                bound: quote!(#ty: #private::Value),
            },
            Passing::Slice(ty, mutable) => slice(ty, mutable),
            Passing::Optional(ty, mutable) => {
                let (mutability, suffix) = if mutable { (quote!(mut), "_mut") } else { (quote!(), "") };
                let option = quote!(::core::option::Option<&'launch #mutability #runtime::Buffer<#ty>>);
                element(ty, option, format_ident!("optional{suffix}"))
            }
            Passing::Atomics(number) => {
                let number = format_ident!("{number}");
                slice(&syn::parse_quote!(::core::primitive::#number), true)
            }
            Passing::View(ty, mutable, axes) => {
                let view = format_ident!("View{}{axes}", if mutable { "Mut" } else { "" });
                let method = format_ident!(
                    "view{}{}",
                    if axes == 3 { "3" } else { "" },
                    if mutable { "_mut" } else { "" }
                );
                element(ty, quote!(#runtime::#view<'launch, #ty>), method)
            }
            Passing::Fields(ty) => {
                let ty = with_static_lifetimes(ty.to_token_stream());
                let ty = quote!(<#ty as #private::HoldsSlices>::Buffers<'launch>);
                Self {
                    call: quote!(fields(#value)),
                    bound: quote!(#ty: #private::Fields<'launch>),
                    ty,
                    wider: None,
                }
            }
        }
    }
}

/// The type of a launch function's parameter for a slice of these elements.
pub(crate) fn any_buffer(element: &syn::Type, mutable: bool) -> TokenStream {
    if mutable {
        quote!(&'launch mut impl ::kernel_runtime::AsBufferMut<#element>)
    } else {
        quote!(&'launch impl ::kernel_runtime::AsBuffer<#element>)
    }
}

fn with_static_lifetimes(tokens: TokenStream) -> TokenStream {
    let mut in_lifetime = false;
    let change = |token: TokenTree| {
        let starts = matches!(&token, TokenTree::Punct(own) if own.as_char() == '\'' && own.spacing() == Spacing::Joint);
        match (std::mem::replace(&mut in_lifetime, starts), token) {
            (true, name) => Ident::new("static", name.span()).into(),
            (_, TokenTree::Group(group)) => {
                Group::new(group.delimiter(), with_static_lifetimes(group.stream())).into()
            }
            (_, other) => other,
        }
    };
    tokens.into_iter().map(change).collect()
}

/// The type and constant parameters without defaults, and the predicates on them. What a launch holds borrows nothing.
pub(crate) fn without_lifetimes(generics: &syn::Generics) -> (TokenStream, TokenStream) {
    let parameters = front::parameters_of(generics).map(|parameter| match parameter {
        syn::GenericParam::Type(syn::TypeParam { ident, bounds, .. }) => quote!(#ident: 'static + #bounds,),
        syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty,),
        syn::GenericParam::Lifetime(_) => TokenStream::new(),
    });
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let predicates = predicates.filter(|own| matches!(own, syn::WherePredicate::Type(_)));
    (with_static_lifetimes(parameters.collect()), with_static_lifetimes(quote!(#(#predicates,)*)))
}

/// `NAMEBuffers`, for a struct whose fields are all fit to be parameters and include a buffer. `items` are its module's, and
/// `depth` counts the structs around it.
pub(crate) fn buffers_of(item: &syn::Item, items: &[syn::Item], depth: u32) -> TokenStream {
    let syn::Item::Struct(syn::ItemStruct { vis, ident, generics, fields, .. }) = item else {
        return TokenStream::new();
    };
    let name = format_ident!("{}Buffers", ident);
    let is_plain = |ty: &syn::Type| {
        !ty.to_token_stream().to_string().contains('\'') && !ty.to_token_stream().to_string().contains("Self")
    };
    let fits = |field: &syn::Field| match Passing::of(&field.ty) {
        Passing::Value => is_plain(&field.ty),
        Passing::Atomics(_) => true,
        Passing::Slice(element, _) | Passing::Optional(element, _) | Passing::View(element, ..) => {
            is_plain(element)
        }
        // Only a struct beside it is known to have buffers of its own.
        Passing::Fields(syn::Type::Path(ty))
            if matches!(field.ty, syn::Type::Path(_)) && ty.path.segments.len() == 1 =>
        {
            let is_named = |other: &&syn::Item| matches!(other, syn::Item::Struct(other) if ty.path.segments[0].ident == other.ident);
            depth < DEPTH
                && items
                    .iter()
                    .find(is_named)
                    .is_some_and(|other| !buffers_of(other, items, depth + 1).is_empty())
        }
        Passing::Borrowed(_) | Passing::Fields(_) => false,
    };
    let is_taken = items.iter().filter_map(front::shared_item).any(|(_, own)| *own == name);
    if generics.lifetimes().next().is_none() || is_taken || !fields.iter().all(fits) {
        return TokenStream::new();
    }
    let arguments: Vec<_> = fields
        .iter()
        .zip(fields.members())
        .map(|(field, member)| Argument::of(&field.ty, quote!(self.#member)))
        .collect();
    let declarations = fields.iter().zip(&arguments).map(
        |(syn::Field { attrs, vis, ident, colon_token, .. }, Argument { ty, .. })| {
            let docs = attrs.iter().filter(|own| own.path().is_ident("doc"));
            quote!(#(#docs)* #vis #ident #colon_token #ty)
        },
    );
    let (parameters, predicates) = without_lifetimes(generics);
    let names: Vec<_> = front::parameters_of(generics).map(front::parameter_ident).collect();
    let (header, own) = (quote!(impl<'launch, #parameters>), quote!(#name<'launch, #(#names),*>));
    let body = if matches!(fields, syn::Fields::Named(_)) {
        quote!(where #predicates { #(#declarations),* })
    } else {
        quote!((#(#declarations),*) where #predicates;)
    };
    let (calls, bounds) = (arguments.iter().map(|own| &own.call), arguments.iter().map(|own| &own.bound));
    let types: Vec<_> = arguments.iter().map(|own| &own.ty).collect();
    let (private, lifetimes) =
        (quote!(::kernel_runtime::__private), generics.lifetimes().map(|_| quote!('static)));
    let doc = format!(
        " What a launch function takes for a [`{ident}`]: the same fields, with a buffer for each slice."
    );
    quote! {
        #[doc = #doc]
        #[allow(dead_code, missing_docs, missing_debug_implementations, private_interfaces, clippy::all, clippy::pedantic)]
        #vis struct #name<'launch, #parameters> #body
        #[automatically_derived]
        #header ::core::marker::Copy for #own where #predicates #(for<'bound> #types: ::core::marker::Copy),* {}
        #[automatically_derived]
        #header ::core::clone::Clone for #own where #predicates #(for<'bound> #types: ::core::marker::Copy),* {
            fn clone(&self) -> Self { *self }
        }
        #[automatically_derived]
        impl<#parameters> #private::HoldsSlices for #ident<#(#lifetimes,)* #(#names),*> where #predicates {
            type Buffers<'launch> = #own;
        }
        #[automatically_derived]
        #header #private::Fields<'launch> for #own where #predicates #(for<'bound> #bounds),* {
            fn pass(self, builder: #private::LaunchBuilder<'launch>) -> #private::LaunchBuilder<'launch> {
                builder #(.#calls)*
            }
        }
    }
}
