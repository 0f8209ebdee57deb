//! The first stage: the item as plain Rust, and the call of the second stage.
//!
//! It edits tokens and not a syntax tree, so every token keeps its span and rustc reports syntax errors itself.

use crate::{arguments, encoding, sharing};
use kernel_compiler::front;
use proc_macro2::{Delimiter, Group, Ident, Spacing, TokenStream, TokenTree};
use quote::quote;

/// `expanded` is the item as the compiler is to see it.
pub(crate) fn expand(attribute: TokenStream, item: TokenStream, expanded: TokenStream) -> TokenStream {
    let key = sharing::key(&expanded);
    let second_stage = quote!(::kernel_runtime::__private::compile! { #key (#attribute) #expanded });
    let mut tokens: Vec<_> = to_plain(item).into_iter().collect();
    let beside = match tokens.as_mut_slice() {
        [.., TokenTree::Ident(keyword), _, TokenTree::Group(content)] if keyword == "mod" => {
            let mut items = content.stream();
            if let Ok(module) = syn::parse2(expanded) {
                items = with_companions(items, &module, &mut sharing::Exports::new(key), &[]);
            }
            *content = regroup(content, quote!(#items #second_stage));
            None
        }
        _ => Some(second_stage),
    };
    // Clippy's advice on these would make a loop sequential, or take a kernel out of the language.
    quote! {
        #[allow(clippy::needless_range_loop, clippy::too_many_arguments, clippy::manual_memcpy)]
        #(#tokens)*
        #beside
    }
}

/// The plain items of the module at `path`, with what lets each be imported and passed to kernels.
fn with_companions(
    plain: TokenStream,
    module: &syn::ItemMod,
    exports: &mut sharing::Exports,
    path: &[String],
) -> TokenStream {
    let items = module.content.as_ref().map_or(&[][..], |(_, items)| items);
    let mut tokens: Vec<_> = plain.into_iter().collect();
    for index in 2..tokens.len() {
        if let [TokenTree::Ident(keyword), TokenTree::Ident(name), TokenTree::Group(content)] =
            &tokens[index - 2..=index]
            && keyword == "mod"
            && let Some(nested) = items.iter().find_map(|item| match item {
                syn::Item::Mod(nested) if nested.ident == *name => Some(nested),
                _ => None,
            })
        {
            let path = [path, &[front::name_of(name)]].concat();
            tokens[index] =
                regroup(content, with_companions(content.stream(), nested, exports, &path)).into();
        }
    }
    let companions = items.iter().flat_map(|item| {
        [
            encoding::implementations(item),
            arguments::buffers_of(item, items, 0),
            exports.of(item, path, &tokens),
        ]
    });
    let companions = front::unmarked(companions.collect());
    quote!(#(#tokens)* #companions)
}

fn regroup(group: &Group, content: TokenStream) -> Group {
    let mut rebuilt = Group::new(group.delimiter(), content);
    rebuilt.set_span(group.span());
    rebuilt
}

fn is_punct(token: Option<&TokenTree>, character: char) -> bool {
    matches!(token, Some(TokenTree::Punct(punct)) if punct.as_char() == character)
}

/// Puts parentheses around the operations that `macro_rules!` substituted. Rustc ignores their invisible brackets
/// in a macro's output, so `$e * 2` would change its meaning.
pub(crate) fn keep_precedence(tokens: TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut output = Vec::new();
    while let Some(token) = tokens.next() {
        let TokenTree::Group(group) = token else {
            output.push(token);
            continue;
        };
        let content = keep_precedence(group.stream());
        let before_postfix = match tokens.peek() {
            Some(TokenTree::Punct(next)) => next.as_char() == '.' && next.spacing() == Spacing::Alone,
            Some(TokenTree::Group(next)) => next.delimiter() == Delimiter::Bracket,
            _ => false,
        };
        let loose = group.delimiter() == Delimiter::None
            && match syn::parse2(content.clone()) {
                Ok(syn::Expr::Binary(_) | syn::Expr::Cast(_)) => true,
                Ok(syn::Expr::Range(_) | syn::Expr::Unary(_) | syn::Expr::Reference(_)) => before_postfix,
                _ => false,
            };
        let group =
            if loose { Group::new(Delimiter::Parenthesis, content) } else { regroup(&group, content) };
        output.push(group.into());
    }
    output.into_iter().collect()
}

/// Removes the kernel language's attributes and expands its macros.
fn to_plain(tokens: TokenStream) -> TokenStream {
    let mut output: Vec<TokenTree> = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = token else {
            output.push(token);
            continue;
        };
        if group.delimiter() == Delimiter::Bracket && is_punct(output.last(), '#') && is_ours(&group) {
            output.pop();
        } else if let Some(name) = take_macro_name(&mut output) {
            // An error in place keeps rustc from judging the rest of the function. It shows the second stage's copy
            // of the error only once.
            let expanded = expand_call(&name, &group).unwrap_or_else(|error| {
                let error = error.to_compile_error();
                quote!({ #error })
            });
            output.extend(expanded);
        } else {
            output.push(regroup(&group, to_plain(group.stream())).into());
        }
    }
    output.into_iter().collect()
}

fn is_ours(attribute: &Group) -> bool {
    let path = attribute.stream().into_iter().map_while(|token| match token {
        TokenTree::Ident(ident) => Some(ident.to_string()),
        TokenTree::Punct(punct) if punct.as_char() == ':' => Some(String::new()),
        _ => None,
    });
    matches!(path.last().as_deref(), Some("parallel" | "specialize" | "kernel"))
}

/// If `tokens` ends with the path and `!` of one of the three macros, removes those and gives the name.
fn take_macro_name(tokens: &mut Vec<TokenTree>) -> Option<Ident> {
    let [.., TokenTree::Ident(name), bang] = tokens.as_slice() else { return None };
    if !is_punct(Some(bang), '!') || !(name == "for_save" || name == "checkpoint" || name == "context_vars") {
        return None;
    }
    let name = name.clone();
    tokens.truncate(tokens.len() - 2);
    while let [.., first, second] = tokens.as_slice()
        && is_punct(Some(first), ':')
        && is_punct(Some(second), ':')
    {
        tokens.truncate(tokens.len() - 2);
        tokens.pop_if(|segment| matches!(segment, TokenTree::Ident(_)));
    }
    Some(name)
}

fn expand_call(name: &Ident, arguments: &Group) -> syn::Result<TokenStream> {
    if name != "for_save" {
        let names = front::listed_names(&name.to_string(), arguments)?;
        // A checkpoint's variables count as used, but are not moved or borrowed.
        let used = names.iter().filter(|_| name == "checkpoint");
        return Ok(quote!({ #(let _ = #used;)* }));
    }
    let front::ForSave { label, pattern, source, body } = front::ForSave::parse(arguments)?;
    let keyword = Ident::new("for", name.span());
    let source = if matches!(source, syn::Expr::Struct(_)) { quote!((#source)) } else { quote!(#source) };
    Ok(to_plain(quote!(#label #keyword #pattern in #source #body)))
}
