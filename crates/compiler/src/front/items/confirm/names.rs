//! Probes of paths, macros and the names in patterns.

use super::support;
use crate::front::items::names::Template;
use crate::front::items::{Resolved, ScopeId, Unit};
use crate::front::library;
use crate::front::syntax::{last_of, name_of, segments_of};
use crate::front::types::Head;
use crate::ir::ScalarType;
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{quote, quote_spanned};

impl Unit {
    /// `written` starts with a name that nothing under the attribute declares, and was taken for `meaning`.
    pub fn confirm_path(&mut self, scope: ScopeId, written: &[String], meaning: &Resolved, span: Span) {
        if let (Resolved::TraitMember(id, _), [path @ .., _]) = (meaning, written) {
            let name = self.trait_name(*id).to_owned();
            return self.confirm_trait(scope, path, &name, span);
        }
        self.probe(scope, format!("path {written:?}"), span, |unit, span| {
            let (confirm, path) = (support(span), unit.path_tokens(written, span));
            let same_type =
                |written, assumed| quote_spanned!(span=> #confirm::same_type::<#written, #assumed>());
            let same = |assumed: TokenStream| same(&path, &assumed, span);
            match meaning {
                Resolved::Type(ty) => same_type(path.clone(), unit.spell(ty, span)),
                Resolved::Member(ty, name) => match ty.scalar() {
                    Some(ty) => unit.number_member(&path, ty, name, span),
                    None if written.len() > 1 => {
                        same_type(unit.path_tokens(&written[..written.len() - 1], span), unit.spell(ty, span))
                    }
                    None => TokenStream::new(),
                },
                Resolved::Generic(_, Some(variant)) if written.len() == 1 => {
                    let variant = Ident::new(variant, span);
                    same(quote!(#confirm::std::result::Result::<u8, u8>::#variant))
                }
                Resolved::Generic(template, member) => {
                    let owner = &written[..written.len() - usize::from(member.is_some())];
                    let Template::Definition(id) = *template else { return TokenStream::new() };
                    let ty = unit.definitions[id].template(id).map(|_| ScalarType::U8.into());
                    let (owner, arguments) =
                        (unit.path_tokens(owner, span), ty.arguments.iter().map(|_| quote!(u8)));
                    same_type(quote!(#owner<#(#arguments),*>), unit.spell(&ty, span))
                }
                Resolved::Standard(below) => {
                    if let Some((ty, bits)) = library::mathematical_constant(below, unit.width) {
                        return unit.same_constant(&path, ty, bits, span);
                    }
                    let Some((is_type, assumed)) = library::standard_item(below) else {
                        return TokenStream::new();
                    };
                    let assumed = respanned(&assumed, span);
                    match is_type {
                        true => same_type(quote_spanned!(span=> #path<u8>), quote!(#confirm::std::#assumed)),
                        false => same(quote!(#confirm::std::#assumed)),
                    }
                }
                _ => TokenStream::new(),
            }
        });
    }

    /// A path such as `u8::MAX` or `f32::from_bits`, which a module named like the type would take.
    fn number_member(&self, path: &TokenStream, ty: ScalarType, name: &str, span: Span) -> TokenStream {
        if let Some((ty, bits)) = library::associated_constant(ty, name, false) {
            return self.same_constant(path, ty, bits, span);
        }
        let (confirm, owner, ident) =
            (support(span), self.spell(&ty.into(), span), Ident::new_raw(name, span));
        let assumed = match name {
            "from" => quote!(<#owner as #confirm::std::convert::From<#owner>>::from),
            "try_from" => quote!(<#owner as #confirm::std::convert::TryFrom<#owner>>::try_from),
            "into" => quote!(<#owner as #confirm::std::convert::Into<#owner>>::into),
            "then" => quote!(<#owner>::then::<(), fn()>),
            "then_some" => quote!(<#owner>::then_some::<()>),
            _ if name == "default" || library::has_function(ty, name) => quote!(<#owner>::#ident),
            // The user's own, which may be generic. Only an alias would change the type.
            _ => {
                let named = Ident::new(ty.name(), span);
                return quote_spanned!(span=> #confirm::same_type::<#named, #owner>());
            }
        };
        same(path, &assumed, span)
    }

    fn same_constant(&self, path: &TokenStream, ty: ScalarType, bits: u64, span: Span) -> TokenStream {
        let (confirm, owner, bits) =
            (support(span), self.spell(&ty.into(), span), Literal::u64_suffixed(bits));
        let assumed = match ty.is_float() {
            true => quote!(<#owner>::from_bits(#bits as _)),
            false => quote!((#bits as #owner)),
        };
        let found = quote_spanned!(span=> (#path as #owner));
        let equal = match ty.is_float() {
            true => quote!(#found.to_bits() == #assumed.to_bits()),
            false => quote!(#found == #assumed),
        };
        let message = "this constant is not `std`'s, because of an item outside `#[kernel]`, which the kernel compiler cannot see";
        let same_type = same(path, &assumed, span);
        quote_spanned! {span=>
            #same_type;
            const _: () = #confirm::std::assert!(#equal, #message);
        }
    }

    /// A type from outside, which was taken for one of `std`'s or ndarray's by its last name.
    pub fn confirm_type(&mut self, scope: ScopeId, written: &[String], assumed: Head, span: Span) {
        let below = match assumed {
            Head::Range(bounds) => vec!["ops".to_owned(), bounds.type_name().to_owned()],
            Head::View { mutable } => {
                if self.probing_scope(scope).is_some_and(|own| self.is_root(own))
                    && written.last().is_some_and(|name| name.ends_with('2'))
                {
                    self.probes.views[usize::from(mutable)] = Some(written.to_vec());
                }
                // The program may have its own version of ndarray, so there is no one type to compare with.
                return self.probe(scope, format!("view {written:?}"), span, |unit, span| {
                    let path = unit.path_tokens(written, span);
                    quote_spanned!(span=> |view: &#path<u8>| view.raw_dim())
                });
            }
            _ => vec!["Option".to_owned()],
        };
        self.confirm_path(scope, written, &Resolved::Standard(below), span);
    }

    /// A trait that was taken for `std`'s with this name.
    pub fn confirm_trait(&mut self, scope: ScopeId, written: &[String], name: &str, span: Span) {
        let Some(assumed) = library::standard_trait(name) else { return };
        self.probe(scope, format!("trait {written:?}"), span, |unit, span| {
            let (confirm, path) = (support(span), unit.path_tokens(written, span));
            let arguments = respanned(assumed.arguments, span);
            let assumed = respanned(&format!("{}::{name}", assumed.module), span);
            let message = format!("this is not the `{name}` of `std`, which the kernel compiler takes it for");
            let implies = |one: &TokenStream, other: &TokenStream| {
                quote_spanned! {span=> {
                    #[diagnostic::on_unimplemented(message = #message, label = "declare it under `#[kernel]`, or rename it")]
                    trait __Implied {}
                    #[diagnostic::do_not_recommend]
                    impl<T: #other #arguments> __Implied for T {}
                    fn __needs<T: __Implied>() {}
                    fn __probe<T: #one #arguments>() { __needs::<T>() }
                }}
            };
            let assumed = quote_spanned!(span=> #confirm::std::#assumed);
            [implies(&path, &assumed), implies(&assumed, &path)].into_iter().collect()
        });
    }

    /// A macro or derive that was taken for `std`'s of the same name.
    pub fn confirm_macro(&mut self, scope: ScopeId, written: &syn::Path) {
        let (segments, last) = (segments_of(written), &last_of(written).ident);
        self.note_defining_crate(scope, &written.segments[0].ident);
        self.probe(scope, format!("macro {segments:?}"), last.span(), |unit, span| {
            let (confirm, path) = (support(span), unit.path_tokens(&segments, span));
            let name = Ident::new(&name_of(last), span);
            let unambiguous = quote_spanned!(span=> use #confirm::macros::*; use #name as _;);
            match segments.as_slice() {
                // `core` and `std` have one each. So only `macro_rules!` is ruled out by name, and an import by behaviour.
                [.., own] if own == "panic" => quote_spanned! {span=>
                    mod __probe { #unambiguous }
                    const fn __panics() -> ! { #path!() }
                },
                [_] => unambiguous,
                _ => quote_spanned!(span=> use #path; { #unambiguous }),
            }
        });
    }

    /// A name in a pattern that can fail, which compares and does not bind if there is a constant of that name.
    pub fn confirm_binding(&mut self, scope: ScopeId, ident: &Ident) {
        self.probe(scope, format!("binding {ident}"), ident.span(), |_, span| {
            let (confirm, name) = (support(span), Ident::new_raw(&name_of(ident), span));
            quote_spanned!(span=> let #name = #confirm::Nothing;)
        });
    }

    /// A name that was found outside the block `scope`, whose `use glob::*` would hide it if it held the same name.
    pub fn confirm_not_in_glob(
        &mut self,
        scope: ScopeId,
        glob: &[String],
        name: &str,
        value: bool,
        span: Span,
    ) {
        self.probe(scope, format!("glob {glob:?} {name} {value}"), span, |unit, span| {
            let (confirm, glob, name) =
                (support(span), unit.path_tokens(glob, span), Ident::new_raw(name, span));
            match value {
                true => quote_spanned! {span=>
                    const #name: #confirm::Nothing = #confirm::Nothing;
                    { use #glob::*; #confirm::unhidden(#name) }
                },
                false => quote_spanned! {span=>
                    type #name = #confirm::Nothing;
                    { use #glob::*; |found: #name| #confirm::unhidden(found) }
                },
            }
        });
    }
}

/// Confirms that two values have one type. Were they arguments, rustc would expect that, and report it in its own words.
fn same(written: &TokenStream, assumed: &TokenStream, span: Span) -> TokenStream {
    let confirm = support(span);
    quote_spanned!(span=> let pair = (#written, #assumed); #confirm::same(pair))
}

/// The tokens of this text, at `span`.
fn respanned(text: &str, span: Span) -> TokenStream {
    let tokens = text.parse::<TokenStream>().expect("the text is the compiler's own").into_iter();
    let placed = tokens.map(|mut token| {
        token.set_span(span);
        token
    });
    placed.collect()
}
