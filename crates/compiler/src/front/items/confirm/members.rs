//! Probes of methods, associated items and destructors.
//!
//! rustc tries a method's receiver as it is, then borrowed, then behind each reference in turn. At each such *step* an
//! inherent method comes before a trait's. A probe is a trait with a method of the same name for every type: calling it is
//! ambiguous if another trait has one at that step, and gives another result if an inherent method does.

use super::support;
use crate::front::items::{ScopeId, Unit};
use crate::front::types::{Head, Type};
use proc_macro2::{Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};

/// A type as Rust has it. An iterator's [`Type`] says only what its items are.
#[derive(Clone)]
pub(in crate::front) enum Spelling {
    Plain(Type),
    /// The type at this path below `std`, with its arguments.
    Standard(&'static str, Vec<Spelling>),
}

/// The receiver at one step.
#[derive(Clone)]
pub(in crate::front) struct Receiver {
    pub ty: Spelling,
    /// The mutability of the reference that the step adds, if it adds one.
    pub borrow: Option<bool>,
}

impl Unit {
    /// No method `name`, with this many arguments, takes the receiver of any of these steps.
    pub fn confirm_no_method(&mut self, scope: ScopeId, name: &Ident, arguments: usize, steps: &[Receiver]) {
        for step in steps {
            let claim = format!("method {name} {}", self.spell_receiver(step, name.span()));
            self.probe(scope, claim, name.span(), |unit, span| {
                method_probe(name, arguments, unit.spell_receiver(step, span), span)
            });
        }
    }

    /// No trait gives a number whose type is still open the method `name`. `std`'s own would need the type.
    pub fn confirm_no_method_of_literal(&mut self, scope: ScopeId, name: &Ident, float: bool) {
        self.probe(scope, format!("literal {name} {float}"), name.span(), |_, span| {
            let (name, number) = (respan(name, span), if float { quote!(0.0) } else { quote!(0) });
            quote_spanned! {span=>
                trait KernelsCannotCallTraitsFromOutsideTheAttribute: Sized { fn #name(self) {} }
                impl<T> KernelsCannotCallTraitsFromOutsideTheAttribute for T {}
                let number = #number;
                number.#name()
            }
        });
    }

    /// A trait's or a derive's `name` was taken for that of `owner`, so it has no inherent one. A method has its step
    /// and the number of its arguments.
    pub fn confirm_not_inherent(
        &mut self,
        scope: ScopeId,
        owner: &Type,
        name: &Ident,
        method: Option<(&Receiver, usize)>,
    ) {
        if self.type_path(owner, name.span()).is_none() {
            return;
        }
        let claim =
            format!("inherent {name} {} {:?}", self.describe(owner), method.map(|(step, _)| step.borrow));
        self.probe(scope, claim, name.span(), |unit, span| {
            let (confirm, name, ty) = (support(span), respan(name, span), unit.type_path(owner, span));
            let ty = quote_spanned!(span=> self::#ty);
            let probe = match method {
                Some((step, arguments)) => {
                    let outer = match &step.ty {
                        Spelling::Plain(Type { head: Head::Reference { mutable }, .. }) => Some(*mutable),
                        _ => step.borrow,
                    };
                    method_probe(&name, arguments, borrowed(ty, outer), span)
                }
                None => quote_spanned! {span=>
                    trait __Probe { const #name: #confirm::Nothing = #confirm::Nothing; }
                    impl<T> __Probe for T {}
                    #confirm::unhidden(<#ty>::#name)
                },
            };
            // No trait is in scope there.
            let probe = from_inner_module(probe);
            quote!(#[no_implicit_prelude] mod __probe { fn probe() { #probe; } })
        });
    }

    /// Nothing happens when a value of this type is dropped.
    pub fn confirm_no_destructor(&mut self, scope: ScopeId, ty: &Type, span: Span) {
        if matches!(ty.head, Head::Scalar(_) | Head::Reference { .. } | Head::Closure | Head::Iterator) {
            return;
        }
        for part in self
            .fields(ty)
            .unwrap_or(ty.arguments.clone())
            .iter()
            .filter(|part| part.head != ty.head || !ty.is_defined())
        {
            self.confirm_no_destructor(scope, part, span);
        }
        let Some(path) = self.type_path(ty, super::generated(span)) else { return };
        self.probe(scope, format!("drop {path}"), span, |unit, span| {
            let (confirm, name) = (support(span), unit.describe(ty));
            let message = format!("`{name}` has an `impl Drop` outside `#[kernel]`, but kernels do not run destructors");
            quote_spanned! {span=>
                const _: () = #confirm::std::assert!(!#confirm::std::mem::needs_drop::<self::#path>(), #message);
            }
        });
    }

    fn spell_receiver(&self, step: &Receiver, span: Span) -> TokenStream {
        borrowed(self.spell_exactly(&step.ty, span), step.borrow)
    }

    fn spell_exactly(&self, spelling: &Spelling, span: Span) -> TokenStream {
        match spelling {
            Spelling::Plain(ty) => self.spell(ty, span),
            Spelling::Standard(path, arguments) => {
                let (confirm, path) = (support(span), path.split("::").map(|name| Ident::new(name, span)));
                let arguments = arguments.iter().map(|argument| self.spell_exactly(argument, span));
                quote!(#confirm::std #(::#path)* <#(#arguments),*>)
            }
        }
    }

    /// The type in a probe. What has no name there is a stand-in, which only an `impl` for every type can be for.
    pub(super) fn spell(&self, ty: &Type, span: Span) -> TokenStream {
        let confirm = support(span);
        let parts: Vec<_> = ty.arguments.iter().map(|argument| self.spell(argument, span)).collect();
        match (ty.head, parts.as_slice()) {
            // rustc knows only that it is a type parameter.
            _ if ty.bounds.is_some()
                && !matches!(ty.head, Head::Constant(..) | Head::Iterator | Head::Closure) =>
            {
                quote!(#confirm::Nothing)
            }
            (Head::Scalar(ty), _) => {
                let name = Ident::new(ty.name(), span);
                quote!(#confirm::std::primitive::#name)
            }
            (Head::Tuple, _) => quote!((#(#parts,)*)),
            (Head::Array, [element, _]) => {
                let length = Literal::u64_unsuffixed(ty.length().unwrap_or(1));
                quote!([#element; #length])
            }
            (Head::Slice, [element]) => quote!([#element]),
            (Head::Reference { mutable }, [target]) => borrowed(target.clone(), Some(mutable)),
            (Head::Option, [payload]) => quote!(#confirm::std::option::Option<#payload>),
            (Head::Range(bounds), [bound]) => {
                let name = Ident::new(bounds.type_name(), span);
                let bound = (bounds.start || bounds.end).then_some(bound);
                quote!(#confirm::std::ops::#name<#bound>)
            }
            (Head::Iterator, [item]) => quote!(#confirm::std::iter::Empty<#item>),
            (Head::Closure, [parameters @ .., result]) => quote!(fn(#(#parameters),*) -> #result),
            (Head::Constant(ty, bits), _) => ty.format(bits).parse().unwrap_or_default(),
            (Head::View { mutable }, [element])
                if let Some(path) = &self.probes.views[usize::from(mutable)] =>
            {
                let path = self.path_tokens(path, span);
                quote!(#path<#element>)
            }
            (Head::Adt(id) | Head::Tag(id), _) if let Some(module) = self.standard_module(id) => {
                let (modules, name) =
                    (module.split("::").map(|own| Ident::new(own, span)), &self.definitions[id].ident);
                let root = if module == "half" { quote!(::kernel_runtime) } else { quote!(#confirm::std) };
                quote!(#root::#(#modules::)*#name<#(#parts),*>)
            }
            _ => {
                self.type_path(ty, span).map_or_else(|| quote!(#confirm::Nothing), |path| quote!(self::#path))
            }
        }
    }

    /// A struct or enum from the module under the attribute. A stand-in might not meet the bounds on its arguments.
    fn type_path(&self, ty: &Type, span: Span) -> Option<TokenStream> {
        fn is_exact(unit: &Unit, ty: &Type) -> bool {
            let named = match ty.head {
                Head::Adt(_) | Head::Tag(_) => unit.definition_path(ty).is_some(),
                head => matches!(
                    head,
                    Head::Scalar(_) | Head::Constant(..) | Head::Tuple | Head::Array | Head::Option
                ),
            };
            named && ty.bounds.is_none() && ty.arguments.iter().all(|argument| is_exact(unit, argument))
        }
        let path = self.definition_path(ty).filter(|_| is_exact(self, ty))?;
        let arguments = ty.arguments.iter().map(|argument| self.spell(argument, span));
        Some(quote!(#path<#(#arguments),*>))
    }
}

/// The tokens with `super::` for each `self::`.
fn from_inner_module(tokens: TokenStream) -> TokenStream {
    let mut tokens: Vec<_> = tokens.into_iter().collect();
    for index in 0..tokens.len() {
        match &tokens[index..] {
            [TokenTree::Ident(word), TokenTree::Punct(next), ..]
                if word == "self" && next.as_char() == ':' =>
            {
                tokens[index] = Ident::new("super", word.span()).into();
            }
            [TokenTree::Group(group), ..] => {
                let mut inner = Group::new(group.delimiter(), from_inner_module(group.stream()));
                inner.set_span(group.span());
                tokens[index] = inner.into();
            }
            _ => {}
        }
    }
    tokens.into_iter().collect()
}

fn respan(ident: &Ident, span: Span) -> Ident {
    let mut ident = ident.clone();
    ident.set_span(span);
    ident
}

fn borrowed(ty: TokenStream, mutable: Option<bool>) -> TokenStream {
    match mutable {
        None => ty,
        Some(false) => quote!(&'static #ty),
        Some(true) => quote!(&'static mut #ty),
    }
}

fn method_probe(name: &Ident, arguments: usize, receiver: TokenStream, span: Span) -> TokenStream {
    let (confirm, name) = (support(span), respan(name, span));
    let (parameters, values) = (vec![quote!(_: ()); arguments], vec![quote!(loop {}); arguments]);
    quote_spanned! {span=>
        trait KernelsCannotCallTraitsFromOutsideTheAttribute: #confirm::std::marker::Sized {
            fn #name(self, #(#parameters),*) -> #confirm::Nothing { #confirm::Nothing }
        }
        impl<T> KernelsCannotCallTraitsFromOutsideTheAttribute for T {}
        |receiver: #receiver| #confirm::unhidden(receiver.#name(#(#values),*))
    }
}
