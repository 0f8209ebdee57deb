//! A check of the tokens before they are parsed, since parsing and walking a syntax tree recurse.

use super::limits;
use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};

fn refusal(span: Span, problem: String) -> syn::Error {
    syn::Error::new(span, format!("{problem}\nhelp: split it up with `let`"))
}

/// Refuses tokens whose syntax tree could be so deep that it overflows the stack.
pub fn check_nesting(tokens: TokenStream) -> syn::Result<()> {
    let mut streams = vec![(tokens, 0, 0)];
    while let Some((stream, depth, outer)) = streams.pop() {
        // Prefix operators nest as brackets do. So do the links of a chain such as `a + b + c`, but more cheaply.
        let (mut prefixes, mut previous) = (0_u32, None);
        let mut chain = Chain { outer, length: outer, lists: Vec::new(), in_attribute: false };
        for token in stream {
            chain.add(&token, previous.as_ref());
            if depth + prefixes > limits::BRACKETS {
                let problem = format!("this is nested more than {} deep", limits::BRACKETS);
                return Err(refusal(token.span(), problem));
            }
            if chain.length > limits::CHAINED_TOKENS {
                let problem = format!("this chain has more than {} tokens", limits::CHAINED_TOKENS);
                return Err(refusal(token.span(), problem));
            }
            if let TokenTree::Group(group) = &token {
                streams.push((group.stream(), depth + prefixes.saturating_sub(2) + 1, chain.length));
            }
            prefixes = if matches!(token, TokenTree::Punct(_)) { prefixes + 1 } else { 0 };
            previous = Some(token);
        }
    }
    Ok(())
}

/// The tokens so far that may each stand for a level of the tree.
struct Chain {
    /// The length at the enclosing bracket.
    outer: u32,
    length: u32,
    /// Each `<` or closure's `|` that may be open, with the length there. A comma goes back only that far.
    lists: Vec<(char, u32)>,
    in_attribute: bool,
}

impl Chain {
    fn add(&mut self, token: &TokenTree, previous: Option<&TokenTree>) {
        let mark = if let TokenTree::Punct(punct) = token { Some(punct.as_char()) } else { None };
        let joined = match previous {
            Some(TokenTree::Punct(punct)) if punct.spacing() == Spacing::Joint => Some(punct.as_char()),
            _ => None,
        };
        // A long comment is many attributes.
        self.in_attribute = mark == Some('#')
            || (self.in_attribute && (mark == Some('!') || matches!(token, TokenTree::Group(_))));
        self.length += u32::from(!self.in_attribute);
        if mark == Some(';') || (joined, mark) == (Some('='), Some('>')) || starts_statement(token, previous)
        {
            self.lists.clear();
            self.length = self.outer;
        }
        match (mark, self.lists.last().copied()) {
            (Some(','), open) => self.length = open.map_or(self.outer, |(_, length)| length),
            (Some('>'), Some(('<', _))) if joined != Some('-') => _ = self.lists.pop(),
            (Some('|'), Some(('|', _))) => _ = self.lists.pop(),
            (Some('|'), _) if joined != Some('|') && !previous.is_some_and(ends_operand) => {
                self.lists.push(('|', self.length))
            }
            (Some('<'), _) if may_precede_generics(previous) => self.lists.push(('<', self.length)),
            _ => {}
        }
    }
}

/// Whether `token` follows a block, and cannot go on with the expression that holds the block.
fn starts_statement(token: &TokenTree, previous: Option<&TokenTree>) -> bool {
    matches!(previous, Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace)
        && matches!(token, TokenTree::Ident(word) if word != "else" && word != "as" && word != "in")
}

fn ends_operand(token: &TokenTree) -> bool {
    match token {
        TokenTree::Punct(punct) => punct.as_char() == '?',
        TokenTree::Ident(_) => syn::parse2::<syn::Ident>(token.clone().into()).is_ok(),
        TokenTree::Group(_) | TokenTree::Literal(_) => true,
    }
}

fn may_precede_generics(token: Option<&TokenTree>) -> bool {
    match token {
        Some(TokenTree::Punct(punct)) => punct.as_char() == ':',
        other => matches!(other, Some(TokenTree::Ident(_))),
    }
}
