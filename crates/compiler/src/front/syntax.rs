//! Small questions about syntax.

use syn::ext::IdentExt;

/// In a name that a macro wrote, this comes before `MACRO_EXPANSION`, two numbers.
pub(super) const MARK: &str = "__from_macro_";
/// With a macro's number, the name of the constant that stands where it was defined.
pub(super) const MACRO_DEFINED: &str = "__MACRO_DEFINED_";

/// An identifier without its `r#`, or the marks of macros.
pub fn name_of(ident: &syn::Ident) -> String {
    let mut name = marked_name(ident);
    name.truncate(name.find(MARK).unwrap_or(name.len()));
    name
}

/// The name of a variable or label, which differs from that of any other that a macro wrote.
pub(super) fn marked_name(ident: &syn::Ident) -> String {
    ident.unraw().to_string()
}

/// The names in a path. A leading `::` is a name too.
pub(super) fn segments_of(path: &syn::Path) -> Vec<String> {
    let names = path.segments.iter().map(|segment| name_of(&segment.ident));
    path.leading_colon.map(|_| "::".to_owned()).into_iter().chain(names).collect()
}

/// The last segment of a path.
pub(super) fn last_of(path: &syn::Path) -> &syn::PathSegment {
    path.segments.last().expect("a path has a segment")
}

/// The expression inside any parentheses, visible or not.
pub(super) fn without_parentheses(mut expr: &syn::Expr) -> &syn::Expr {
    while let syn::Expr::Paren(syn::ExprParen { expr: inner, .. })
    | syn::Expr::Group(syn::ExprGroup { expr: inner, .. }) = expr
    {
        expr = inner;
    }
    expr
}

/// The type and const parameters.
pub fn parameters_of(generics: &syn::Generics) -> impl Iterator<Item = &syn::GenericParam> {
    generics.params.iter().filter(|own| !matches!(own, syn::GenericParam::Lifetime(_)))
}

/// The name of a generic parameter.
pub fn parameter_ident(parameter: &syn::GenericParam) -> &syn::Ident {
    match parameter {
        syn::GenericParam::Type(own) => &own.ident,
        syn::GenericParam::Const(own) => &own.ident,
        syn::GenericParam::Lifetime(own) => &own.lifetime.ident,
    }
}

/// The paths of the traits among these bounds.
pub(super) fn traits_of<'a>(
    bounds: impl IntoIterator<Item = &'a syn::TypeParamBound>,
) -> impl Iterator<Item = &'a syn::Path> {
    bounds.into_iter().filter_map(|bound| match bound {
        syn::TypeParamBound::Trait(bound) => Some(&bound.path),
        _ => None,
    })
}

/// Each type that these generics bound, with a trait that it has.
pub(super) fn bounds_of(generics: &syn::Generics) -> Vec<(syn::Type, &syn::Path)> {
    let named = |ident: &syn::Ident| {
        syn::Type::Path(syn::TypePath { attrs: Vec::new(), qself: None, path: ident.clone().into() })
    };
    let inline = generics.type_params().map(|own| (named(&own.ident), &own.bounds));
    let clauses =
        generics.where_clause.iter().flat_map(|clause| &clause.predicates).filter_map(|own| match own {
            syn::WherePredicate::Type(own) => Some((own.bounded_ty.clone(), &own.bounds)),
            _ => None,
        });
    inline
        .chain(clauses)
        .flat_map(|(ty, bounds)| traits_of(bounds).map(move |path| (ty.clone(), path)))
        .collect()
}

/// The name that a type is, if it is only that.
pub(super) fn type_name(ty: &syn::Type) -> Option<String> {
    match ty {
        syn::Type::Path(syn::TypePath { qself: None, path, .. }) => path.get_ident().map(name_of),
        syn::Type::Group(group) => type_name(&group.elem),
        _ => None,
    }
}

pub(super) fn expression_path(path: syn::Path) -> syn::ExprPath {
    syn::ExprPath { attrs: Vec::new(), qself: None, path }
}

/// What a `use` brings in: each path with its new name, which may be `_`, or with none for a glob.
pub(super) fn imports_of(item: &syn::ItemUse) -> Vec<(Option<String>, Vec<String>, &syn::UseTree)> {
    let (mut trees, mut found) =
        (vec![(Vec::from_iter(item.leading_colon.map(|_| "::".to_owned())), &item.tree)], Vec::new());
    while let Some((mut path, tree)) = trees.pop() {
        match tree {
            syn::UseTree::Path(inner) => {
                trees.push(([path, vec![name_of(&inner.ident)]].concat(), &inner.tree))
            }
            syn::UseTree::Group(group) => {
                trees.extend(group.items.iter().rev().map(|tree| (path.clone(), tree)))
            }
            syn::UseTree::Glob(_) => found.push((None, path, tree)),
            syn::UseTree::Name(syn::UseName { ident })
            | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.extend(Some(name_of(ident)).filter(|name| name != "self" || path.is_empty()));
                let rename =
                    if let syn::UseTree::Rename(own) = tree { Some(name_of(&own.rename)) } else { None };
                found.push((rename.or(path.last().cloned()), path, tree));
            }
        }
    }
    found.retain(|(_, path, _)| !path.is_empty());
    found
}

/// The visibility and name of an item that another module can import for its kernels.
pub fn shared_item(item: &syn::Item) -> Option<(&syn::Visibility, &syn::Ident)> {
    use syn::Item::{Const, Enum, Fn, Static, Struct, Trait, Type};
    match item {
        Fn(own) => Some((&own.vis, &own.sig.ident)),
        Const(syn::ItemConst { vis, ident, .. })
        | Static(syn::ItemStatic { vis, ident, .. })
        | Struct(syn::ItemStruct { vis, ident, .. })
        | Enum(syn::ItemEnum { vis, ident, .. })
        | Trait(syn::ItemTrait { vis, ident, .. })
        | Type(syn::ItemType { vis, ident, .. }) => Some((vis, ident)),
        _ => None,
    }
}

/// The number in `#[repr(align(..))]`, or else one.
pub fn stated_alignment(attributes: &[syn::Attribute]) -> u64 {
    let lists = attributes.iter().filter(|own| own.path().is_ident("repr")).filter_map(|own| {
        own.parse_args_with(syn::punctuated::Punctuated::<syn::Meta, syn::Token![,]>::parse_terminated).ok()
    });
    let numbers = lists.flatten().filter_map(|meta| {
        let list = meta
            .require_list()
            .ok()
            .filter(|list| list.path.get_ident().is_some_and(|own| name_of(own) == "align"))?;
        list.parse_args::<syn::LitInt>().ok()?.base10_parse().ok()
    });
    numbers.fold(1, u64::max)
}

/// The types and constants between `<` and `>`.
pub(super) fn generic_arguments(arguments: &syn::PathArguments) -> Vec<&syn::GenericArgument> {
    use syn::GenericArgument::{Const, Type};
    match arguments {
        syn::PathArguments::AngleBracketed(list) => {
            list.args.iter().filter(|own| matches!(own, Type(_) | Const(_))).collect()
        }
        _ => Vec::new(),
    }
}

/// If it is the name of one of ndarray's views that kernels have: its axes, and whether it can write.
pub(super) fn view_named(name: &str) -> Option<(usize, bool)> {
    let rest = name.strip_prefix("ArrayView")?;
    let axes = rest.strip_prefix("Mut").unwrap_or(rest).parse().ok().filter(|axes| (1..=3).contains(axes))?;
    Some((axes, rest.starts_with("Mut")))
}
