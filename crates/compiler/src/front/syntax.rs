//! Small questions about syntax.

use syn::ext::IdentExt;

/// An identifier without its `r#`.
pub(super) fn name_of(ident: &syn::Ident) -> String {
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
pub(super) fn parameters_of(generics: &syn::Generics) -> impl Iterator<Item = &syn::GenericParam> {
    generics.params.iter().filter(|own| !matches!(own, syn::GenericParam::Lifetime(_)))
}

pub(super) fn parameter_ident(parameter: &syn::GenericParam) -> &syn::Ident {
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
