//! Matching a macro's arguments against one of its rules.

use super::{group_of, is_punct};
use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use rustc_hash::FxHashMap;
use syn::parse::{ParseStream, Parser};

/// A piece of either side of a rule.
pub(super) enum Piece {
    Token(TokenTree),
    Group(Group, Vec<Piece>),
    /// A parameter's name and, on the left, its kind.
    Parameter(proc_macro2::Ident, String),
    /// With the separator, and the `*`, `+` or `?`.
    Repeated(Vec<Piece>, Vec<TokenTree>, char),
}

/// What a parameter matched.
#[derive(Clone)]
pub(super) enum Capture {
    Tokens(TokenStream),
    Repeated(Vec<Capture>),
}

pub(super) type Captures = FxHashMap<String, Capture>;

pub(super) fn pieces(tokens: TokenStream, left: bool) -> Option<Vec<Piece>> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let (mut rest, mut found) = (tokens.as_slice(), Vec::new());
    while let Some((first, after)) = rest.split_first() {
        let (piece, length) = match (first, after) {
            (TokenTree::Group(group), _) => (Piece::Group(group.clone(), pieces(group.stream(), left)?), 1),
            (_, [TokenTree::Ident(name), _, TokenTree::Ident(kind), ..])
                if left && is_punct(Some(first), '$') =>
            {
                (Piece::Parameter(name.clone(), kind.to_string()), 4)
            }
            (_, [TokenTree::Ident(name), ..]) if is_punct(Some(first), '$') => {
                (Piece::Parameter(name.clone(), String::new()), 2)
            }
            (_, [TokenTree::Group(group), more @ ..]) if is_punct(Some(first), '$') => {
                let repeats = |index: &usize| "*+?".chars().any(|sign| is_punct(more.get(*index), sign));
                // In `$(..)+*` and `$(..)**`, the first sign is the separator.
                let end = if repeats(&0) && repeats(&1) { 1 } else { (0..4).find(repeats)? };
                let sign = more[end].to_string().chars().next()?;
                (Piece::Repeated(pieces(group.stream(), left)?, more[..end].to_vec(), sign), end + 3)
            }
            _ => (Piece::Token(first.clone()), 1),
        };
        found.push(piece);
        rest = &rest[length..];
    }
    Some(found)
}

/// The names of the parameters among these pieces.
pub(super) fn parameters(pieces: &[Piece]) -> Vec<String> {
    let inside = |piece: &Piece| match piece {
        Piece::Token(_) => Vec::new(),
        Piece::Parameter(name, _) => vec![name.to_string()],
        Piece::Group(_, inner) | Piece::Repeated(inner, ..) => parameters(inner),
    };
    pieces.iter().flat_map(inside).collect()
}

/// Matches rules within a budget of steps, since trying each way to end a repetition can take very many.
pub(super) struct Matcher {
    pub steps: u32,
}

impl Matcher {
    pub fn whole(&mut self, pieces: &[Piece], tokens: &[TokenTree]) -> Option<Captures> {
        self.prefix(pieces, tokens, true).map(|(captures, _)| captures)
    }

    /// What the pieces capture from the start of the tokens, or from `all` of them, and how many they take.
    fn prefix(&mut self, pieces: &[Piece], tokens: &[TokenTree], all: bool) -> Option<(Captures, usize)> {
        let (mut captures, mut taken) = (Captures::default(), 0);
        for (index, piece) in pieces.iter().enumerate() {
            self.steps = self.steps.checked_sub(1)?;
            let rest = &tokens[taken..];
            taken += match piece {
                Piece::Token(token) => starts_with(rest, std::slice::from_ref(token)).then_some(1)?,
                Piece::Group(own, inner) => {
                    let inside: Vec<_> =
                        group_of(rest.first(), own.delimiter())?.stream().into_iter().collect();
                    captures.extend(self.whole(inner, &inside)?);
                    1
                }
                Piece::Parameter(name, kind) => {
                    let length = fragment_length(kind, rest)?;
                    let own: TokenStream = rest[..length].iter().cloned().collect();
                    let bare = matches!(kind.as_str(), "ident" | "tt" | "lifetime" | "vis" | "block");
                    let own =
                        if bare { own } else { TokenTree::from(Group::new(Delimiter::None, own)).into() };
                    captures.insert(name.to_string(), Capture::Tokens(own));
                    length
                }
                Piece::Repeated(inner, separator, sign) => {
                    let (rounds, ends) = self.rounds(inner, separator, *sign, rest);
                    let (count, (after, length)) =
                        (usize::from(*sign == '+')..ends.len()).rev().find_map(|count| {
                            Some((count, self.prefix(&pieces[index + 1..], &rest[ends[count]..], all)?))
                        })?;
                    for name in parameters(inner) {
                        let each = rounds[..count].iter().filter_map(|round| round.get(&name).cloned());
                        captures.insert(name.clone(), Capture::Repeated(each.collect()));
                    }
                    captures.extend(after);
                    return Some((captures, taken + ends[count] + length));
                }
            };
        }
        (!all || taken == tokens.len()).then_some((captures, taken))
    }

    /// As many rounds of a repetition as match, and where the tokens go on after none, one, and so on.
    fn rounds(
        &mut self,
        inner: &[Piece],
        separator: &[TokenTree],
        sign: char,
        tokens: &[TokenTree],
    ) -> (Vec<Captures>, Vec<usize>) {
        let (mut rounds, mut ends) = (Vec::new(), vec![0]);
        while sign != '?' || rounds.is_empty() {
            let (end, separator) = (ends[rounds.len()], if rounds.is_empty() { &[] } else { separator });
            let start = end + separator.len();
            let round =
                starts_with(&tokens[end..], separator).then(|| self.prefix(inner, &tokens[start..], false));
            let Some((captures, length @ 1..)) = round.flatten() else { break };
            rounds.push(captures);
            ends.push(start + length);
        }
        (rounds, ends)
    }
}

fn starts_with(tokens: &[TokenTree], start: &[TokenTree]) -> bool {
    let text = |token: &TokenTree| match token {
        TokenTree::Ident(ident) => Some(crate::front::syntax::name_of(ident)),
        TokenTree::Group(_) => None,
        other => Some(other.to_string()),
    };
    tokens.len() >= start.len() && tokens.iter().zip(start).all(|(own, wanted)| text(own) == text(wanted))
}

/// How many of the tokens a fragment of this kind takes.
fn fragment_length(kind: &str, tokens: &[TokenTree]) -> Option<usize> {
    const OPERATORS: [&str; 25] = [
        "<<=", ">>=", "...", "..=", "::", "->", "=>", "<-", "==", "!=", "<=", ">=", "&&", "||", "+=", "-=",
        "*=", "/=", "%=", "^=", "&=", "|=", "<<", ">>", "..",
    ];
    let joint =
        |token: &&TokenTree| matches!(token, TokenTree::Punct(own) if own.spacing() == Spacing::Joint);
    let skip: fn(ParseStream) -> syn::Result<()> = match (kind, tokens.first()) {
        ("ident", Some(TokenTree::Ident(own))) => return (own != "_").then_some(1),
        ("tt" | "lifetime", first) if is_punct(first, '\'') => return Some(2),
        ("tt", Some(TokenTree::Punct(_))) => {
            let signs: String = tokens
                .iter()
                .take(tokens.iter().take_while(joint).count() + 1)
                .map(ToString::to_string)
                .collect();
            return Some(OPERATORS.iter().find(|own| signs.starts_with(**own)).map_or(1, |own| own.len()));
        }
        ("tt", Some(_)) => return Some(1),
        ("literal", _) => |input| input.parse::<syn::Lit>().map(drop),
        ("expr" | "expr_2021", _) => |input| input.parse::<syn::Expr>().map(drop),
        ("ty", _) => |input| input.parse::<syn::Type>().map(drop),
        ("path", _) => |input| input.parse::<syn::Path>().map(drop),
        ("block", _) => |input| input.parse::<syn::Block>().map(drop),
        ("item", _) => |input| input.parse::<syn::Item>().map(drop),
        ("meta", _) => |input| input.parse::<syn::Meta>().map(drop),
        ("vis", _) => |input| input.parse::<syn::Visibility>().map(drop),
        ("pat", _) => |input| syn::Pat::parse_multi_with_leading_vert(input).map(drop),
        ("pat_param", _) => |input| syn::Pat::parse_single(input).map(drop),
        _ => return None,
    };
    let left = |input: ParseStream| skip(input).and_then(|()| input.parse::<TokenStream>());
    let left = left.parse2(tokens.iter().cloned().collect()).ok()?;
    tokens.len().checked_sub(left.into_iter().count())
}
