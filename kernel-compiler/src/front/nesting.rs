//! A check of the tokens before they are parsed, since parsing and walking a syntax tree recurse.

use super::limits;
use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

fn refusal(span: Span, problem: String) -> syn::Error {
    syn::Error::new(span, format!("{problem}\nhelp: split it up with `let`"))
}

/// Refuses tokens whose syntax tree could be so deep that it overflows the stack.
pub fn check_nesting(tokens: TokenStream) -> syn::Result<()> {
    let mut streams = vec![(tokens, 0, 0)];
    while let Some((stream, depth, outer_chain)) = streams.pop() {
        // Prefix operators nest as brackets do. So do the links of a chain such as `a + b + c`, but more cheaply.
        let (mut prefixes, mut chain, mut after_block) = (0_u32, outer_chain, false);
        let mut in_attribute = false;
        for token in stream {
            // A long comment is many attributes.
            in_attribute = match &token {
                TokenTree::Punct(punct) => punct.as_char() == '#' || (in_attribute && punct.as_char() == '!'),
                TokenTree::Group(_) => in_attribute,
                _ => false,
            };
            let ends_chain = match &token {
                TokenTree::Punct(punct) => matches!(punct.as_char(), ',' | ';'),
                TokenTree::Ident(word) => after_block && word != "else",
                _ => after_block,
            };
            chain = if ends_chain { outer_chain } else { chain + u32::from(!in_attribute) };
            if depth + prefixes > limits::BRACKETS {
                let problem = format!("this is nested more than {} deep", limits::BRACKETS);
                return Err(refusal(token.span(), problem));
            }
            if chain > limits::CHAINED_TOKENS {
                let problem = format!("this chain has more than {} tokens", limits::CHAINED_TOKENS);
                return Err(refusal(token.span(), problem));
            }
            if let TokenTree::Group(group) = &token {
                streams.push((group.stream(), depth + prefixes.saturating_sub(2) + 1, chain));
            }
            after_block = matches!(&token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace);
            prefixes = if matches!(token, TokenTree::Punct(_)) { prefixes + 1 } else { 0 };
        }
    }
    Ok(())
}
