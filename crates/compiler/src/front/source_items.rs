//! The items of the compiler's own Rust sources, by name. Parsing is most of what a library costs, so the sources are
//! only cut up, and each item is parsed when a kernel needs it.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};

/// Functions and constants. They are kept as text, since tokens last for only one call of a macro.
pub(crate) struct Items(BTreeMap<String, String>);

impl Items {
    /// The items at the top level of these files.
    pub fn of<'a>(files: impl IntoIterator<Item = &'a str>) -> Self {
        let (mut items, mut item) = (BTreeMap::new(), Vec::new());
        for token in files.into_iter().flat_map(tokens) {
            let is_constant = matches!(item.first(), Some(TokenTree::Ident(keyword)) if keyword == "const");
            let is_last = match &token {
                TokenTree::Ident(_) => false,
                // An attribute or a doc comment.
                _ if item.is_empty() => continue,
                TokenTree::Group(body) => !is_constant && body.delimiter() == Delimiter::Brace,
                other => matches!(other, TokenTree::Punct(mark) if mark.as_char() == ';'),
            };
            item.push(token);
            if is_last {
                items.insert(item[1].to_string(), item.drain(..).collect::<TokenStream>().to_string());
            }
        }
        Self(items)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The item with this name.
    pub fn get(&self, name: &str) -> Option<TokenStream> {
        self.0.get(name).map(|text| tokens(text))
    }

    /// The item with this name, and then all that it names, directly or not.
    pub fn reached_from(&self, name: &str) -> TokenStream {
        let mut reached = self.get(name).unwrap_or_default();
        let (mut seen, mut unread) = (BTreeSet::from([name.to_owned()]), vec![reached.clone()]);
        while let Some(stream) = unread.pop() {
            let mut is_member = false;
            for token in stream {
                match &token {
                    TokenTree::Group(group) => unread.push(group.stream()),
                    TokenTree::Ident(name) if !is_member && seen.insert(name.to_string()) => {
                        let item = self.get(&name.to_string());
                        reached.extend(item.clone());
                        unread.extend(item);
                    }
                    _ => {}
                }
                is_member = !is_member && matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '.');
            }
        }
        reached
    }
}

fn tokens(text: &str) -> TokenStream {
    text.parse().expect("the compiler's own sources are valid")
}
