//! Handing one module's tokens to another's second stage, through macros, so that rustc resolves every path.
//!
//! 1. Beside each visible item stands a macro of the same name, which any `use` of the item imports too. It tells its
//!    module's *key* and crate, and the item's path there.
//! 2. A module *links* its routes by calling each one's macro in turn. A route without one finds a stand-in in the block
//!    around. Then it exports a macro named by its key, which tells its tokens and its links.
//! 3. A module whose kernels need others *loads* its own macro, and then each that a link names, and is compiled.
//!
//! Linking waits only for first stages, so modules may import each other. It all happens in blocks, because a macro that
//! waits in a module keeps rustc from deciding that the module lacks a name.

use kernel_compiler::front::{self, Link, Module, Route};
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};
use syn::parse::{Parse, ParseStream};

/// A name that no other `#[kernel]` item of the program has.
pub(crate) fn key(item: &TokenStream) -> Ident {
    /// One `macro_rules!` may write the same item twice.
    static REPEATS: Mutex<BTreeMap<u64, u32>> = Mutex::new(BTreeMap::new());
    let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION", "CARGO_CRATE_NAME"].map(std::env::var_os);
    let mut hasher = DefaultHasher::new();
    (package, item.to_string()).hash(&mut hasher);
    let mut repeats = REPEATS.lock().unwrap_or_else(PoisonError::into_inner);
    let repeat = repeats.entry(hasher.finish()).or_default();
    *repeat += 1;
    format_ident!("__kernel_{:016x}_{repeat}", hasher.finish())
}

fn unused() -> TokenStream {
    quote! {
        #[allow(unused, non_local_definitions, deprecated, unreachable_pub)]
        #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
    }
}

/// Makes the macros of one module's items.
pub(crate) struct Exports {
    key: Ident,
    /// A function and a struct may share a name, and then share a macro.
    made: Vec<String>,
}

impl Exports {
    pub fn new(key: Ident) -> Self {
        Self { key, made: Vec::new() }
    }

    /// The macro of an item in the nested module at `path`, whose tokens are `beside`.
    pub fn of(&mut self, item: &syn::Item, path: &[String], beside: &[TokenTree]) -> TokenStream {
        let Some((visibility, ident)) = front::shared_item(item) else { return TokenStream::new() };
        let name = front::name_of(ident);
        let path = [path, std::slice::from_ref(&name)].concat().join("::");
        let is_macro = |pair: &[TokenTree]| matches!(pair, [TokenTree::Punct(bang), TokenTree::Ident(own)] if bang.as_char() == '!' && own == ident);
        if matches!(visibility, syn::Visibility::Inherited)
            || name == "_"
            || self.made.contains(&path)
            || beside.windows(2).any(is_macro)
        {
            return TokenStream::new();
        }
        self.made.push(path.clone());
        let (key, own, unused) = (&self.key, format_ident!("{}_{}", self.key, self.made.len()), unused());
        let export = matches!(visibility, syn::Visibility::Public(_)).then(|| quote!(#[macro_export]));
        let name = Ident::new_raw(&front::macro_name(&name), Span::call_site());
        quote! {
            #unused
            #[doc(hidden)]
            #export
            macro_rules! #own {
                ([$next:ident $($rest:ident)*] [$($found:tt)*] $state:tt) => {
                    $next! { [$($rest)*] [$($found)* ($crate #key #path)] $state }
                };
            }
            #unused
            #[doc(hidden)]
            #visibility use #own as #name;
        }
    }
}

/// Links these routes of an item, and exports its macro.
pub(crate) fn link(key: &Ident, item: TokenStream, routes: &[Route]) -> TokenStream {
    if routes.is_empty() {
        return export(key, TokenStream::new(), item);
    }
    let names: Vec<_> = (0..routes.len()).map(|index| format_ident!("__kernel_route{index}")).collect();
    let (paths, texts) =
        (routes.iter().map(|route| &route.tokens), routes.iter().map(|route| route.path.join(" ")));
    let (first, rest, unused) = (&names[0], &names[1..], unused());
    quote! {
        #unused
        const _: () = {
            use ::kernel_runtime::__private::{linked as __kernel_linked, #(not_shared as #names),*};
            {
                #(use #paths as #names;)*
                { #first! { [#(#rest)* __kernel_linked] [] { #key [#(#texts)*] #item } } }
            }
        };
    }
}

/// `input` is what the last route's macro passes on.
pub(crate) fn linked(input: TokenStream) -> TokenStream {
    let inside = |token: Option<TokenTree>| match token {
        Some(TokenTree::Group(group)) => group.stream().into_iter(),
        _ => TokenStream::new().into_iter(),
    };
    let mut input = input.into_iter().skip(1);
    let (found, mut state) = (inside(input.next()), inside(input.next()));
    let Some(TokenTree::Ident(key)) = state.next() else { return TokenStream::new() };
    let links = inside(state.next()).zip(found).filter_map(|(route, found)| {
        let found: TokenStream = inside(Some(found)).collect();
        (!found.is_empty()).then(|| quote!(#route #found))
    });
    export(&key, links.collect(), state.collect())
}

fn export(key: &Ident, links: TokenStream, item: TokenStream) -> TokenStream {
    let (item, unused) = (without_dollars(item), unused());
    quote! {
        #unused
        #[doc(hidden)]
        #[macro_export]
        macro_rules! #key {
            () => {};
            ($($loaded:tt)+) => { ::kernel_runtime::__private::compile! { $($loaded)+ { #key [#links] #item } } };
        }
    }
}

/// A `$` can be left only among the arguments of a macro that kernels lack.
fn without_dollars(tokens: TokenStream) -> TokenStream {
    let change = |token| match token {
        TokenTree::Punct(punct) if punct.as_char() == '$' => None,
        TokenTree::Group(group) => {
            let mut rebuilt = Group::new(group.delimiter(), without_dollars(group.stream()));
            rebuilt.set_span(group.span());
            Some(rebuilt.into())
        }
        other => Some(other),
    };
    tokens.into_iter().filter_map(change).collect()
}

/// Calls the macro `key` of a crate with the `count` modules that are `loaded` so far.
///
/// A macro that another macro exported cannot be named by a path from its own crate's root, but can through a glob. The
/// call inside the module keeps that from being given up on before the macro is there.
pub(crate) fn load(home: impl ToTokens, key: &Ident, count: usize, loaded: TokenStream) -> TokenStream {
    let module = format_ident!("__kernel_module{count}");
    quote! {
        mod #module {
            pub(super) use #home::*;
            #key! {}
            pub(super) use #key as load;
        }
        #module::load! { #loaded }
    }
}

/// Starts to load an item that has linked its routes.
pub(crate) fn load_all(key: &Ident, attribute: TokenStream) -> TokenStream {
    let (load, unused) = (load(quote!(crate), key, 0, quote!((#attribute))), unused());
    quote!(#unused const _: () = { #load };)
}

/// A module that has been loaded.
pub(crate) struct Loaded {
    key: Ident,
    /// Each route, with the crate and key of the module that it leads to, and the path there.
    links: Vec<(String, TokenTree, Ident, String)>,
    item: TokenStream,
}

impl Parse for Loaded {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (all, list);
        syn::braced!(all in input);
        let key = all.parse()?;
        syn::bracketed!(list in all);
        let mut links = Vec::new();
        while !list.is_empty() {
            links.push((
                list.parse::<syn::LitStr>()?.value(),
                list.parse()?,
                list.parse()?,
                list.parse::<syn::LitStr>()?.value(),
            ));
        }
        Ok(Self { key, links, item: all.parse()? })
    }
}

impl Loaded {
    /// Takes the tokens apart without looking into the item, which may be long and is passed on many times.
    pub fn of(token: TokenTree) -> Option<Self> {
        let TokenTree::Group(group) = token else { return None };
        let mut tokens = group.stream().into_iter();
        let head = Group::new(Delimiter::Brace, tokens.by_ref().take(2).collect());
        Some(Self { item: tokens.collect(), ..syn::parse2(head.into_token_stream()).ok()? })
    }

    /// The crate and key of a module that one of these leads to, and that is not among them.
    pub fn missing(all: &[Self]) -> Option<(&TokenTree, &Ident)> {
        let mut targets = all.iter().flat_map(|own| &own.links).map(|(_, home, key, _)| (home, key));
        targets.find(|(_, key)| all.iter().all(|own| own.key != **key))
    }

    /// The modules, of which none is missing.
    pub fn modules(all: &[Self]) -> syn::Result<Vec<Module>> {
        let names = |text: &str, between| text.split(between).map(str::to_owned).collect();
        let link = |(route, _, key, path): &(String, _, Ident, String)| {
            Some(Link {
                route: names(route, " "),
                module: all.iter().position(|own| own.key == *key)?,
                path: names(path, "::"),
            })
        };
        all.iter()
            .map(|own| {
                Ok(Module {
                    item: syn::parse2(own.item.clone())?,
                    links: own.links.iter().filter_map(link).collect(),
                })
            })
            .collect()
    }
}
