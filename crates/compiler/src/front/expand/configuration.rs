//! `#[cfg]`, `#[cfg_attr]` and `cfg!`. Only rustc knows whether a predicate holds, so the caller is asked.

use super::{any_token, group_of, is_punct, is_word, regroup};
use crate::front::assertions;
use crate::front::diagnostics::Diagnostics;
use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};

/// The different predicates in an item, in order.
pub fn predicates(item: &TokenStream) -> Vec<TokenStream> {
    let mut found: Vec<TokenStream> = Vec::new();
    let mut note = |predicate: &TokenStream| {
        if found.iter().all(|own| own.to_string() != predicate.to_string()) {
            found.push(predicate.clone());
        }
        true
    };
    Decider::new(&mut note).decide(item.clone());
    if any_token(item.clone(), &assertions::is_name) {
        note(&assertions::predicate());
    }
    found
}

/// Leaves only `#[cfg(false)]`.
pub(super) struct Decider<'a> {
    holds: &'a mut dyn FnMut(&TokenStream) -> bool,
    /// Whether it left any.
    pub disables: bool,
}

/// The parts of a list between its commas.
fn split(list: TokenStream) -> Vec<TokenStream> {
    let tokens: Vec<_> = list.into_iter().collect();
    let parts = tokens.split(|token| is_punct(Some(token), ',')).filter(|part| !part.is_empty());
    parts.map(|part| part.iter().cloned().collect()).collect()
}

impl<'a> Decider<'a> {
    pub fn new(holds: &'a mut dyn FnMut(&TokenStream) -> bool) -> Self {
        Self { holds, disables: false }
    }

    /// Whether the first of a list holds, and the rest. One with a macro's parameter cannot be decided.
    fn first_holds(&mut self, list: TokenStream) -> Option<(bool, Vec<TokenStream>)> {
        let mut parts = split(list);
        let open = |part: &TokenStream| any_token(part.clone(), &|token| is_punct(Some(token), '$'));
        parts.first().filter(|first| !open(first))?;
        Some(((self.holds)(&parts.remove(0)), parts))
    }

    pub fn decide(&mut self, tokens: TokenStream) -> TokenStream {
        let mut output: Vec<TokenTree> = Vec::new();
        for token in tokens {
            let TokenTree::Group(group) = &token else {
                output.push(token);
                continue;
            };
            let before = |back: usize| output.get(output.len().wrapping_sub(back));
            if group.delimiter() == Delimiter::Bracket && is_punct(before(1), '#') {
                match self.attribute(group.stream(), group.span()) {
                    Some(decided) => _ = output.splice(output.len() - 1.., decided),
                    None => output.push(token),
                }
            } else if is_punct(before(1), '!')
                && is_word(before(2), "cfg")
                && !is_punct(before(3), ':')
                && let Some((holds, _)) = self.first_holds(group.stream())
            {
                output.truncate(output.len() - 2);
                output.push(Ident::new(if holds { "true" } else { "false" }, group.span()).into());
            } else {
                output.push(regroup(group, self.decide(group.stream())));
            }
        }
        output.into_iter().collect()
    }

    /// The attributes that a conditional one with this content stands for.
    fn attribute(&mut self, content: TokenStream, span: proc_macro2::Span) -> Option<TokenStream> {
        let tokens: Vec<_> = content.clone().into_iter().collect();
        let (conditional, enables) = (is_word(tokens.first(), "cfg_attr"), is_word(tokens.first(), "cfg"));
        let list = group_of(tokens.get(1), Delimiter::Parenthesis).filter(|_| conditional || enables);
        let (holds, others) = self.first_holds(list?.stream())?;
        self.disables |= enables && !holds;
        let decide = |other: TokenStream| {
            self.attribute(other.clone(), span).unwrap_or(quote_spanned!(span=> #[#other]))
        };
        Some(match holds {
            true => others.into_iter().map(decide).collect(),
            false if conditional => TokenStream::new(),
            false => quote_spanned!(span=> #[cfg(false)]),
        })
    }
}

/// Whether these tokens are the brackets of `#[cfg(false)]`.
pub(super) fn disables(token: Option<&TokenTree>) -> bool {
    let tokens: Vec<_> =
        group_of(token, Delimiter::Bracket).into_iter().flat_map(|own| own.stream()).collect();
    is_word(tokens.first(), "cfg")
        && group_of(tokens.get(1), Delimiter::Parenthesis)
            .is_some_and(|list| list.stream().to_string() == "false")
}

fn is_enabled(syntax: &impl ToTokens) -> bool {
    let tokens: Vec<_> = syntax.to_token_stream().into_iter().collect();
    !tokens.chunks(2).take_while(|pair| is_punct(pair.first(), '#')).any(|pair| disables(pair.get(1)))
}

fn keep_enabled<T: ToTokens, P: Default>(list: &mut Punctuated<T, P>) {
    if !list.iter().all(is_enabled) {
        *list = std::mem::take(list).into_iter().filter(is_enabled).collect();
    }
}

/// The item without what is under `#[cfg(false)]`.
pub(super) fn remove_disabled(item: TokenStream) -> TokenStream {
    let Ok(mut parsed) = syn::parse2::<syn::Item>(item.clone()) else { return item };
    Remover.visit_item_mut(&mut parsed);
    parsed.into_token_stream()
}

struct Remover;

macro_rules! removing {
    ($($visit:ident $node:ident: |$name:ident| $removal:expr;)*) => {$(
        fn $visit(&mut self, $name: &mut syn::$node) {
            $removal;
            visit_mut::$visit(self, $name);
        }
    )*};
}

impl VisitMut for Remover {
    removing! {
        visit_item_mod_mut ItemMod: |own| own.content.iter_mut().for_each(|(_, items)| items.retain(is_enabled));
        visit_item_impl_mut ItemImpl: |own| own.items.retain(is_enabled);
        visit_item_trait_mut ItemTrait: |own| own.items.retain(is_enabled);
        visit_item_enum_mut ItemEnum: |own| keep_enabled(&mut own.variants);
        visit_fields_named_mut FieldsNamed: |own| keep_enabled(&mut own.named);
        visit_fields_unnamed_mut FieldsUnnamed: |own| keep_enabled(&mut own.unnamed);
        visit_generics_mut Generics: |own| keep_enabled(&mut own.params);
        visit_signature_mut Signature: |own| keep_enabled(&mut own.inputs);
        visit_block_mut Block: |own| own.stmts.retain(is_enabled);
        visit_expr_match_mut ExprMatch: |own| own.arms.retain(is_enabled);
        visit_expr_struct_mut ExprStruct: |own| keep_enabled(&mut own.fields);
        visit_expr_array_mut ExprArray: |own| keep_enabled(&mut own.elems);
        visit_expr_tuple_mut ExprTuple: |own| keep_enabled(&mut own.elems);
        visit_expr_call_mut ExprCall: |own| keep_enabled(&mut own.args);
        visit_expr_method_call_mut ExprMethodCall: |own| keep_enabled(&mut own.args);
        visit_pat_struct_mut PatStruct: |own| keep_enabled(&mut own.fields);
    }

    /// The body of a `for_save!` is a block among a macro's tokens.
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        let visit = |token: TokenTree| match syn::parse2::<syn::Block>(token.to_token_stream()) {
            Ok(mut block) => {
                self.visit_block_mut(&mut block);
                quote!(#block)
            }
            Err(_) => token.into(),
        };
        call.tokens = call.tokens.clone().into_iter().map(visit).collect();
    }
}

/// Refuses each `#[cfg]` that was not decided and removed. One that stands for the item itself is rustc's to evaluate.
pub(in crate::front) fn refuse_leftovers(item: TokenStream, diagnostics: &mut Diagnostics) {
    let inside = item.into_iter().filter(|token| !matches!(token, TokenTree::Punct(_)));
    let mut streams = vec![inside.collect::<TokenStream>()];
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
                    let problem = format!("the kernel compiler cannot follow `#[{name}]` here");
                    diagnostics.refuse(
                        name.span(),
                        problem,
                        "write it out, on an item, a statement, a field or an arm",
                    );
                }
                streams.push(group.stream());
            }
            in_attribute = is_punct(Some(&token), '#') || (in_attribute && is_punct(Some(&token), '!'));
        }
    }
}
