//! The arguments of `for_save!`, `checkpoint!` and `context_vars!`. The plain function and the kernel both read them
//! here, so they cannot disagree.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use syn::Token;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;

/// `'label: pattern, source, { body }`.
pub struct ForSave {
    /// The loop's label.
    pub label: Option<syn::Label>,
    /// What each item is bound to.
    pub pattern: syn::Pat,
    /// The iterator.
    pub source: syn::Expr,
    /// Not parsed, so that its syntax errors stay rustc's.
    pub body: Group,
}

impl ForSave {
    /// Reads the macro's arguments.
    pub fn parse(arguments: &Group) -> syn::Result<Self> {
        let usage = "`for_save!(i, 0..n, { .. })` or `for_save!(i, (0..n).step_by(2), { .. })`";
        read("for_save", usage, arguments, |input| {
            let (label, pattern) = (input.parse()?, syn::Pat::parse_single(input)?);
            input.parse::<Token![,]>()?;
            let source = input.parse()?;
            input.parse::<Token![,]>()?;
            let body = block(input.parse()?)?;
            input.parse::<Option<Token![,]>>()?;
            Ok(Self { label, pattern, source, body })
        })
    }
}

/// A block, which `macro_rules!` may have put in invisible brackets.
fn block(token: TokenTree) -> syn::Result<Group> {
    if let TokenTree::Group(group) = &token {
        let mut inside = group.stream().into_iter();
        match (group.delimiter(), inside.next(), inside.next()) {
            (Delimiter::Brace, ..) => return Ok(group.clone()),
            (Delimiter::None, Some(only), None) => return block(only),
            _ => {}
        }
    }
    Err(syn::Error::new(token.span(), "expected a block"))
}

/// Reads the arguments of the macro `name`, which is `checkpoint` or `context_vars`.
pub fn listed_names(name: &str, arguments: &Group) -> syn::Result<Vec<syn::Ident>> {
    let usage = format!("`{name}!(i, sum)`, with only the names of variables");
    read(name, &usage, arguments, Punctuated::<_, Token![,]>::parse_terminated).map(Vec::from_iter)
}

fn read<T>(
    name: &str,
    usage: &str,
    arguments: &Group,
    parse: fn(ParseStream) -> syn::Result<T>,
) -> syn::Result<T> {
    // Inside brackets, an early end is reported at the closing one.
    let mut bracketed = Group::new(Delimiter::Parenthesis, arguments.stream());
    bracketed.set_span(arguments.span());
    let inside = |input: ParseStream| {
        let content;
        syn::parenthesized!(content in input);
        let parsed = parse(&content)?;
        if content.is_empty() { Ok(parsed) } else { Err(content.error("expected nothing more")) }
    };
    inside.parse2(TokenStream::from(TokenTree::from(bracketed))).map_err(|error| {
        syn::Error::new(error.span(), format!("`{name}!` cannot read this: {error}\nhelp: write {usage}"))
    })
}
