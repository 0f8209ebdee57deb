//! What rustc does to an item before it looks at its meaning: `#[cfg]`, and the `macro_rules!` that the item defines.

mod configuration;
mod matching;
mod rules;

pub use configuration::predicates;
pub(super) use configuration::refuse_leftovers;

use super::assertions;
use super::syntax::MARK;
use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};

/// The item with its `#[cfg]`s decided and its own macros expanded. `holds` decides each of its [`predicates`].
///
/// What cannot be expanded is left, to be refused where a kernel uses it.
pub fn expand(item: TokenStream, holds: &mut dyn FnMut(&TokenStream) -> bool) -> TokenStream {
    let mut decided = configuration::Decider::new(holds);
    let item = decided.decide(item);
    let expanded = rules::expand(item.clone()).filter(|expanded| {
        super::check_nesting(expanded.clone()).is_ok() && syn::parse2::<syn::Item>(expanded.clone()).is_ok()
    });
    let item = expanded.unwrap_or(item);
    let item = if decided.disables { configuration::remove_disabled(item) } else { item };
    let asserts = any_token(item.clone(), &assertions::is_name) && holds(&assertions::predicate());
    if asserts { assertions::turn_on(item) } else { item }
}

/// The tokens as rustc has them, without the marks that tell apart the variables of macros.
pub fn unmarked(tokens: TokenStream) -> TokenStream {
    let unmark = |token| match token {
        TokenTree::Group(group) => regroup(&group, unmarked(group.stream())),
        TokenTree::Ident(ident) => match ident.to_string().split_once(MARK) {
            Some((name, _)) => Ident::new_raw(name, ident.span()).into(),
            None => ident.into(),
        },
        other => other,
    };
    tokens.into_iter().map(unmark).collect()
}

fn regroup(group: &Group, content: TokenStream) -> TokenTree {
    let mut rebuilt = Group::new(group.delimiter(), content);
    rebuilt.set_span(group.span());
    rebuilt.into()
}

fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}

fn is_word(token: Option<&TokenTree>, word: &str) -> bool {
    matches!(token, Some(TokenTree::Ident(ident)) if ident == word)
}

fn group_of(token: Option<&TokenTree>, delimiter: Delimiter) -> Option<&Group> {
    match token {
        Some(TokenTree::Group(group)) if group.delimiter() == delimiter => Some(group),
        _ => None,
    }
}

/// Whether `test` holds for any token, at any depth.
fn any_token(tokens: TokenStream, test: &impl Fn(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| {
        test(&token) || matches!(&token, TokenTree::Group(group) if any_token(group.stream(), test))
    })
}
