//! `NAME_task`: the typed function that makes a launch.

use kernel_compiler::front::{Elements, Passing, RustParameter, Signature};
use kernel_compiler::ir::ScalarType;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};

/// The launch function. `code` is the items of a module with the kernel's `static`, where no name of the user's
/// is in scope.
pub(crate) fn function(signature: &Signature, code: TokenStream) -> TokenStream {
    let Signature { ident, visibility, parameters, output, result } = signature;
    let header = header(visibility, ident);
    let output = result_type(output);
    let declarations = parameters.iter().map(declaration);
    let arguments = parameters.iter().map(argument);
    let sizes = parameters.iter().filter_map(|parameter| match &parameter.passing {
        Passing::Slice(Elements { ty, bytes, .. }) | Passing::View(Elements { ty, bytes, .. }) => {
            let bytes = *bytes as usize;
            Some(quote!(const _: [(); #bytes] = [(); ::core::mem::size_of::<#ty>()];))
        }
        Passing::Value(_) => None,
    });
    let mut indices = 0_usize..;
    let value = result.rebuild(&mut |ty| {
        let index = indices.next();
        from_bits(quote!(__results[#index]), ty)
    });
    quote! {
        #header<'launch>(#(#declarations),*) -> ::kernel_runtime::Launch<'launch, #output> {
            #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            mod __kernel {
                #code
            }
            #(#sizes)*
            ::kernel_runtime::__private::LaunchBuilder::new(&__kernel::KERNEL)
                #(#arguments)*
                .finish(|__results| #value)
        }
        // A kernel that is only launched is not dead code.
        const _: () = {
            #[allow(dead_code, deprecated)]
            fn __launched() {
                let _ = #ident;
            }
        };
    }
}

/// A launch function from its attributes to its name.
pub(crate) fn header(visibility: &syn::Visibility, kernel: &Ident) -> TokenStream {
    let name = format_ident!("{}_task", kernel);
    let doc = format!(" A launch of the kernel `{kernel}`, to pass to `Runtime::submit`.");
    quote! {
        #[doc = #doc]
        #[must_use = "a launch does nothing until it is submitted"]
        #[allow(dead_code, non_snake_case, clippy::all, clippy::pedantic)]
        #visibility fn #name
    }
}

pub(crate) fn result_type(output: &syn::ReturnType) -> TokenStream {
    match output {
        syn::ReturnType::Default => quote!(()),
        syn::ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}

fn declaration(RustParameter { ident, ty, passing, .. }: &RustParameter) -> TokenStream {
    match passing {
        Passing::Value(_) => quote!(#ident: #ty),
        Passing::Slice(Elements { ty, mutable, .. }) => {
            let mutable = mutable.then(|| quote!(mut));
            quote!(#ident: &'launch #mutable ::kernel_runtime::Buffer<#ty>)
        }
        Passing::View(Elements { ty, mutable: false, .. }) => {
            quote!(#ident: ::kernel_runtime::View2<'launch, #ty>)
        }
        Passing::View(Elements { ty, .. }) => quote!(#ident: ::kernel_runtime::ViewMut2<'launch, #ty>),
    }
}

/// The builder's calls for one parameter.
fn argument(RustParameter { ident, passing, .. }: &RustParameter) -> TokenStream {
    match passing {
        Passing::Slice(Elements { mutable: false, .. }) => quote!(.buffer(#ident)),
        Passing::Slice(_) => quote!(.buffer_mut(#ident)),
        Passing::View(Elements { mutable: false, .. }) => quote!(.view(#ident)),
        Passing::View(_) => quote!(.view_mut(#ident)),
        Passing::Value(shape) => {
            let scalars = shape.flatten(&ident.to_token_stream()).into_iter().map(|(value, ty)| {
                let name = primitive(ty);
                if ty.is_float() { quote!(#name::to_bits(#value)) } else { value }
            });
            quote!(#(.scalar((#scalars) as ::core::primitive::u64))*)
        }
    }
}

fn from_bits(bits: TokenStream, ty: ScalarType) -> TokenStream {
    let name = primitive(ty);
    match ty {
        ScalarType::Bool => quote!((#bits != 0)),
        _ if ty.is_float() => quote!(#name::from_bits(#bits as _)),
        _ => quote!((#bits as #name)),
    }
}

fn primitive(ty: ScalarType) -> TokenStream {
    let name = Ident::new(ty.name(), Span::call_site());
    quote!(::core::primitive::#name)
}
