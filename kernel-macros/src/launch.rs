//! `NAME_task`: the typed function that makes a launch.
//!
//! It follows from how the kernel's signature is written. A generic kernel's code, or code that is compiled later, reaches
//! it through a trait, which has an `impl` for each instance.

use crate::arguments::{Argument, without_lifetimes};
use kernel_compiler::front::{self, Declared};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;

/// The launch function of a kernel whose instances have this code.
pub(crate) fn with_code(kernel: &Declared, code: Vec<TokenStream>) -> TokenStream {
    match code.as_slice() {
        [only] if kernel.instances[0].is_empty() => function(kernel, embed(only), TokenStream::new()),
        _ => [awaiting_code(kernel), provide(kernel, &mut code.into_iter())].into_iter().collect(),
    }
}

/// An expression for a kernel. `code` is the items of a module with its `static`, where no name of the user's is in scope.
fn embed(code: &TokenStream) -> TokenStream {
    quote!({
        #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        mod __kernel {
            #code
        }
        &__kernel::KERNEL
    })
}

/// The launch function, and the trait through which it gets its code.
pub(crate) fn awaiting_code(kernel: &Declared) -> TokenStream {
    let Declared { visibility, signature: syn::Signature { ident, generics, .. }, instances, .. } = kernel;
    let names: Vec<_> =
        front::parameters_of(generics).map(|own| front::parameter_ident(own).to_token_stream()).collect();
    let parameters = front::parameters_of(generics).map(|parameter| match parameter {
        syn::GenericParam::Const(syn::ConstParam { ident, ty, .. }) => quote!(const #ident: #ty),
        other => front::parameter_ident(other).to_token_stream(),
    });
    let parameters = apart_from_owner(kernel, parameters);
    let (owner, instance) = instance(kernel, &names);
    let list = |arguments: &Vec<syn::GenericArgument>| {
        let arguments: Vec<_> = arguments.iter().map(|own| own.to_token_stream().to_string()).collect();
        format!("`<{}>`", arguments.join(", "))
    };
    let listed =
        instances.iter().map(list).collect::<Vec<_>>().join(", ").replace('{', "{{").replace('}', "}}");
    let shown = |(index, name)| match owner_of(kernel) == Some(index) {
        true => "{Self}".to_owned(),
        false => format!("{{{name}}}"),
    };
    let wanted = names.iter().enumerate().map(shown).collect::<Vec<_>>().join(", ");
    let doc = format!(" The instances of the kernel `{ident}`: the bound for generic code that launches it.");
    let message = format!("the kernel `{ident}` has no instance `<{wanted}>`");
    let note = format!("its `instances` are {listed}");
    let bound = (!names.is_empty()).then(|| quote!(#owner: #instance,));
    let (name, function) =
        (trait_name(ident), function(kernel, quote!(<#owner as #instance>::__kernel()), quote!(#bound)));
    quote! {
        #[doc = #doc]
        #[allow(dead_code, non_camel_case_types)]
        #[diagnostic::on_unimplemented(message = #message, label = "not among its instances", note = #note)]
        #visibility trait #name<#(#parameters),*> {
            #[doc(hidden)]
            fn __kernel() -> &'static ::kernel_runtime::__private::Kernel;
        }
        #function
    }
}

/// Gives each instance of a kernel that is [`awaiting_code`] the next of `code`, or none after an error.
pub(crate) fn provide(kernel: &Declared, code: &mut dyn Iterator<Item = TokenStream>) -> TokenStream {
    let implementation = |arguments: &Vec<syn::GenericArgument>| {
        let arguments: Vec<_> = arguments.iter().map(ToTokens::to_token_stream).collect();
        let (owner, instance) = instance(kernel, &arguments);
        let kernel = code.next().map_or(quote!(::core::unreachable!()), |code| embed(&code));
        quote! {
            #[allow(non_local_definitions, unused_braces)]
            impl #instance for #owner {
                fn __kernel() -> &'static ::kernel_runtime::__private::Kernel { #kernel }
            }
        }
    };
    kernel.instances.iter().map(implementation).collect()
}

fn trait_name(kernel: &Ident) -> Ident {
    format_ident!("{}_instance", kernel)
}

/// The type and the trait that stand for these arguments. rustc never infers the type from a trait's only `impl`, so an
/// argument that is not listed gets the trait's own message.
fn instance(kernel: &Declared, arguments: &[TokenStream]) -> (TokenStream, TokenStream) {
    let (name, others) = (trait_name(&kernel.signature.ident), apart_from_owner(kernel, arguments));
    (owner_of(kernel).map_or(quote!(()), |owner| arguments[owner].clone()), quote!(#name<#(#others),*>))
}

/// The first type parameter, which implements the trait. The others are the trait's own.
fn owner_of(kernel: &Declared) -> Option<usize> {
    front::parameters_of(&kernel.signature.generics).position(|own| matches!(own, syn::GenericParam::Type(_)))
}

fn apart_from_owner<T>(kernel: &Declared, all: impl IntoIterator<Item = T>) -> Vec<T> {
    let others = all.into_iter().enumerate().filter(|(index, _)| Some(*index) != owner_of(kernel));
    others.map(|(_, other)| other).collect()
}

fn function(kernel: &Declared, code: TokenStream, mut bounds: TokenStream) -> TokenStream {
    let syn::Signature { ident, generics, inputs, output, .. } = &kernel.signature;
    let (header, output) = (header(&kernel.visibility, ident), result_type(output));
    let (parameters, predicates) = without_lifetimes(generics);
    let (mut declarations, mut arguments) = (Vec::new(), Vec::new());
    let mut require = |bound: TokenStream| bounds.extend((!parameters.is_empty()).then(|| quote!(#bound,)));
    require(quote!(#output: ::kernel_runtime::__private::Value));
    for (index, input) in inputs.iter().enumerate() {
        let syn::FnArg::Typed(syn::PatType { pat, ty, .. }) = input else { continue };
        let name = match &**pat {
            syn::Pat::Ident(binding) => binding.ident.clone(),
            pattern => format_ident!("kernel_parameter_{index}", span = pattern.span()),
        };
        let Argument { ty, wider, call, bound } = Argument::of(ty, quote!(#name));
        let ty = wider.unwrap_or(ty);
        require(bound);
        declarations.push(quote!(#name: #ty));
        arguments.push(call);
    }
    let predicates = (!parameters.is_empty()).then_some(predicates);
    let first = kernel.instances.first().map(|first| quote!(let _ = #ident::<#(#first),*>;));
    quote! {
        #header<'launch, #parameters>(#(#declarations),*) -> ::kernel_runtime::Launch<'launch, #output>
        where
            #predicates
            #bounds
        {
            ::kernel_runtime::__private::LaunchBuilder::new(#code)
                #(.#arguments)*
                .finish(::kernel_runtime::__private::Value::__take)
        }
        // A kernel that is only launched is not dead code.
        const _: () = {
            #[allow(dead_code, deprecated)]
            fn __launched() {
                #first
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
        #[allow(dead_code, non_snake_case, private_bounds, clippy::all, clippy::pedantic)]
        #visibility fn #name
    }
}

pub(crate) fn result_type(output: &syn::ReturnType) -> TokenStream {
    match output {
        syn::ReturnType::Default => quote!(()),
        syn::ReturnType::Type(_, ty) => ty.to_token_stream(),
    }
}
