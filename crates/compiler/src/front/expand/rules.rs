//! Expanding the `macro_rules!` that are defined under the attribute.
//!
//! A macro's own variables are not its caller's, so each name that a rule writes is marked with its macro and expansion.

use super::configuration::disables;
use super::matching::{Capture, Captures, Matcher, Piece, parameters, pieces};
use super::{any_token, group_of, is_punct, is_word, regroup};
use crate::front::limits;
use crate::front::syntax::{MACRO_DEFINED, MARK, name_of, without_parentheses};
use proc_macro2::{Delimiter, Group, Ident, Punct, Spacing, TokenStream, TokenTree};
use quote::{format_ident, quote};
use std::rc::Rc;

struct Macro {
    name: String,
    id: usize,
    /// None, if the definition could not be read.
    rules: Vec<[Vec<Piece>; 2]>,
}

struct Expander {
    /// Those in scope, innermost last.
    macros: Vec<Rc<Macro>>,
    /// Counts definitions and expansions.
    count: usize,
    matcher: Matcher,
}

/// The item with its macros expanded, if it defines any.
pub(super) fn expand(item: TokenStream) -> Option<TokenStream> {
    let mut expander =
        Expander { macros: Vec::new(), count: 0, matcher: Matcher { steps: limits::MACRO_STEPS } };
    any_token(item.clone(), &|token| is_word(Some(token), "macro_rules"))
        .then(|| expander.expand(item, true, 0))
}

/// Takes the attributes off the end of the tokens, and gives them.
fn take_attributes(tokens: &mut Vec<TokenTree>) -> Vec<TokenTree> {
    let is_attribute = |pair: &&[TokenTree]| {
        is_punct(pair.first(), '#') && group_of(pair.get(1), Delimiter::Bracket).is_some()
    };
    tokens.split_off(tokens.len() - 2 * tokens.rchunks(2).take_while(is_attribute).count())
}

impl Expander {
    /// `statements` says whether the tokens may be items or statements.
    fn expand(&mut self, tokens: TokenStream, statements: bool, depth: u32) -> TokenStream {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let (mut rest, mut output) = (tokens.as_slice(), Vec::<TokenTree>::new());
        while let Some(first) = rest.first() {
            let in_path =
                output.len() > 1 && output[output.len() - 2..].iter().all(|own| is_punct(Some(own), ':'));
            let length = match rest {
                [_, bang, TokenTree::Ident(name), TokenTree::Group(rules), ..]
                    if is_word(Some(first), "macro_rules") && is_punct(Some(bang), '!') =>
                {
                    if !take_attributes(&mut output).iter().any(|own| disables(Some(own))) {
                        output.extend(self.define(name, rules));
                    }
                    4 + usize::from(is_punct(rest.get(4), ';'))
                }
                [TokenTree::Ident(name), bang, TokenTree::Group(arguments), after @ ..]
                    if is_punct(Some(bang), '!')
                        && !in_path
                        && let Some(called) =
                            self.macros.iter().rfind(|own| own.name == name_of(name)).cloned() =>
                {
                    let attributes = take_attributes(&mut output);
                    let starts = output.is_empty()
                        || is_punct(output.last(), ';')
                        || group_of(output.last(), Delimiter::Brace).is_some();
                    let ends = is_punct(after.first(), ';');
                    let continues = is_punct(after.first(), '.')
                        || is_punct(after.first(), '?')
                        || is_punct(after.first(), '=');
                    let whole = statements
                        && starts
                        && (ends
                            || after.is_empty()
                            || (arguments.delimiter() == Delimiter::Brace && !continues));
                    match self.call(&called, arguments, whole, depth) {
                        _ if whole && attributes.iter().any(|own| disables(Some(own))) => {
                            3 + usize::from(ends)
                        }
                        Some(expanded) if whole => {
                            let items = syn::parse2::<syn::File>(expanded.clone()).is_ok()
                                || syn::parse2::<syn::ItemImpl>(quote!(impl T { #expanded })).is_ok();
                            output.extend(attributes.into_iter().chain(expanded));
                            3 + usize::from(ends && items)
                        }
                        Some(expanded) => {
                            output.extend(
                                attributes.into_iter().chain([Group::new(Delimiter::None, expanded).into()]),
                            );
                            3
                        }
                        // Marked, it is not taken for a macro of `std`.
                        None => {
                            let name = Ident::new(&format!("{}{MARK}0_0", name_of(name)), name.span());
                            output.extend(attributes.into_iter().chain([
                                name.into(),
                                bang.clone(),
                                rest[2].clone(),
                            ]));
                            3
                        }
                    }
                }
                [TokenTree::Group(group), ..] => {
                    let (outer, braces) = (self.macros.len(), group.delimiter() == Delimiter::Brace);
                    let content = self.expand(group.stream(), braces, depth);
                    let shares = |own: &TokenTree| own.to_string().contains("macro_use");
                    let mut header = output.iter().rev().take_while(|own| {
                        !is_punct(Some(own), ';') && group_of(Some(own), Delimiter::Brace).is_none()
                    });
                    if self.macros.len() > outer && !header.any(shares) {
                        self.macros.truncate(outer);
                    }
                    output.push(regroup(group, content));
                    1
                }
                _ => {
                    output.push(first.clone());
                    1
                }
            };
            rest = &rest[length..];
        }
        parenthesise(output)
    }

    /// Gives an item that shows where the macro was defined.
    fn define(&mut self, name: &Ident, rules: &Group) -> TokenStream {
        let tokens: Vec<_> = rules.stream().into_iter().collect();
        let rule = |rule: &[TokenTree]| match rule {
            [TokenTree::Group(left), _, _, TokenTree::Group(right)] => {
                Some([pieces(left.stream(), true)?, pieces(right.stream(), false)?])
            }
            _ => None,
        };
        let rules: Option<_> = tokens
            .split(|token| is_punct(Some(token), ';'))
            .filter(|own| !own.is_empty())
            .map(rule)
            .collect();
        self.count += 1;
        self.macros.push(Rc::new(Macro {
            name: name_of(name),
            id: self.count,
            rules: rules.unwrap_or_default(),
        }));
        let marker = format_ident!("{MACRO_DEFINED}{}", self.count);
        quote!(const #marker: () = ();)
    }

    fn call(
        &mut self,
        called: &Macro,
        arguments: &Group,
        statements: bool,
        depth: u32,
    ) -> Option<TokenStream> {
        let arguments: Vec<_> = arguments.stream().into_iter().collect();
        let mut rules = called.rules.iter().filter(|_| depth < limits::MACRO_DEPTH);
        let (captures, right) =
            rules.find_map(|[left, right]| Some((self.matcher.whole(left, &arguments)?, right)))?;
        self.count += 1;
        let written = self.write(right, &captures, Some(&format!("{MARK}{}_{}", called.id, self.count)))?;
        Some(self.expand(written, statements, depth + 1))
    }

    /// The right side of a rule with its parameters filled in, and `mark` on its own names.
    fn write(&mut self, pieces: &[Piece], captures: &Captures, mark: Option<&str>) -> Option<TokenStream> {
        let mut output: Vec<TokenTree> = Vec::new();
        for piece in pieces {
            self.matcher.steps = self.matcher.steps.checked_sub(1)?;
            match piece {
                Piece::Token(TokenTree::Ident(ident))
                    if let Some(mark) = mark.filter(|_| could_be_variable(ident)) =>
                {
                    output
                        .push(Ident::new(&(ident.to_string().replace("r#", "") + mark), ident.span()).into());
                }
                Piece::Token(token) => output.push(token.clone()),
                Piece::Group(group, inner) => {
                    let mark = mark.filter(|_| !is_punct(output.last(), '#'));
                    output.push(regroup(group, self.write(inner, captures, mark)?));
                }
                Piece::Parameter(name, _) => match captures.get(&name.to_string()) {
                    Some(Capture::Tokens(tokens)) => {
                        self.matcher.steps = self.matcher.steps.checked_sub(size(tokens.clone()))?;
                        output.extend(tokens.clone());
                    }
                    Some(Capture::Repeated(_)) => return None,
                    None if name == "crate" => output.push(name.clone().into()),
                    // That of a macro which this one defines.
                    None => {
                        output.extend([Punct::new('$', Spacing::Alone).into(), TokenTree::from(name.clone())])
                    }
                },
                Piece::Repeated(inner, separator, _) => {
                    let repeated =
                        parameters(inner).into_iter().filter_map(|name| match captures.get(&name)? {
                            Capture::Repeated(each) => Some((name, each)),
                            Capture::Tokens(_) => None,
                        });
                    let repeated: Vec<_> = repeated.collect();
                    let own =
                        captures.iter().filter(|(name, _)| repeated.iter().all(|(own, _)| own != *name));
                    let mut own: Captures =
                        own.map(|(name, capture)| (name.clone(), capture.clone())).collect();
                    for round in 0..repeated.first()?.1.len() {
                        for (name, each) in &repeated {
                            own.insert(name.clone(), each.get(round)?.clone());
                        }
                        output.extend(separator.iter().filter(|_| round > 0).cloned());
                        output.extend(self.write(inner, &own, mark)?);
                    }
                }
            }
        }
        Some(output.into_iter().collect())
    }
}

fn size(tokens: TokenStream) -> u32 {
    tokens
        .into_iter()
        .map(|token| if let TokenTree::Group(group) = token { 1 + size(group.stream()) } else { 1 })
        .sum()
}

fn could_be_variable(ident: &Ident) -> bool {
    let name = name_of(ident);
    !name.starts_with(char::is_uppercase)
        && !["macro_rules", "raw", "union", "$crate"].contains(&name.as_str())
        && syn::parse2::<Ident>(TokenTree::from(ident.clone()).into()).is_ok()
}

/// Puts parentheses around each operation in invisible brackets that stands beside an operator, as the brackets may be
/// lost on the way through rustc.
fn parenthesise(mut tokens: Vec<TokenTree>) -> TokenStream {
    for index in 0..tokens.len() {
        let apart =
            |token: Option<&TokenTree>| token.is_none() || is_punct(token, ',') || is_punct(token, ';');
        if let Some(group) = group_of(tokens.get(index), Delimiter::None)
            && !(apart(tokens.get(index.wrapping_sub(1))) && apart(tokens.get(index + 1)))
            && let Ok(expr) = syn::parse2::<syn::Expr>(group.stream())
            && !matches!(without_parentheses(&expr), syn::Expr::Lit(_) | syn::Expr::Path(_))
        {
            let mut visible = Group::new(Delimiter::Parenthesis, group.stream());
            visible.set_span(group.stream().into_iter().next().map_or(group.span(), |first| first.span()));
            tokens[index] = visible.into();
        }
    }
    tokens.into_iter().collect()
}
