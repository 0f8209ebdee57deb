//! How a kernel's parameter is passed, which shows in how its type is written.

use super::syntax::{generic_arguments, last_of, name_of, view_named};

/// How a Rust parameter becomes IR parameters.
#[derive(Clone, Copy)]
pub enum Passing<'a> {
    /// By value: one for each scalar. An enum is a `u32` and then the fields of every variant, and an `Option` is a `bool`
    /// and then the payload. What is not there is zero.
    Value,
    /// `&T`: likewise, with this `T`.
    Borrowed(&'a syn::Type),
    /// `&[T]` or `&mut [T]`, with `T` and whether it is mutable: one buffer.
    Slice(&'a syn::Type, bool),
    /// An `Option` of such a slice: a `bool`, and then a buffer, which is empty for `None`.
    Optional(&'a syn::Type, bool),
    /// `&[AtomicU32]` and its like, with the name of the number that each holds: a mutable buffer of those.
    Atomics(&'static str),
    /// As a slice, one of ndarray's views, with its axes: a row-major buffer, then the length of each axis as `usize`.
    View(&'a syn::Type, bool, usize),
    /// A struct that is written with a lifetime, or a reference to one: each of its fields in turn.
    Fields(&'a syn::Type),
}

impl<'a> Passing<'a> {
    /// That of a parameter with this type.
    pub fn of(ty: &'a syn::Type) -> Self {
        match bare(ty) {
            syn::Type::Reference(reference) => match (bare(&reference.elem), Self::of(&reference.elem)) {
                (syn::Type::Slice(slice), _) if let Some(number) = held(&slice.elem) => Self::Atomics(number),
                (syn::Type::Slice(slice), _) => Self::Slice(&slice.elem, reference.mutability.is_some()),
                (_, borrows @ (Self::View(..) | Self::Fields(_))) => borrows,
                _ => Self::Borrowed(&reference.elem),
            },
            named @ syn::Type::Path(syn::TypePath { path, .. }) => {
                let last = last_of(path);
                let borrows = matches!(&last.arguments, syn::PathArguments::AngleBracketed(list)
                    if list.args.iter().any(|own| matches!(own, syn::GenericArgument::Lifetime(_))));
                match (view_named(&name_of(&last.ident)), generic_arguments(&last.arguments).as_slice()) {
                    (Some((axes @ 2.., mutable)), [syn::GenericArgument::Type(element)]) => {
                        Self::View(element, mutable, axes)
                    }
                    (None, [syn::GenericArgument::Type(inner)])
                        if last.ident == "Option"
                            && let Self::Slice(element, mutable) = Self::of(inner) =>
                    {
                        Self::Optional(element, mutable)
                    }
                    (None, _) if borrows => Self::Fields(named),
                    _ => Self::Value,
                }
            }
            _ => Self::Value,
        }
    }
}

/// The number that a type with an atomic's name holds.
fn held(ty: &syn::Type) -> Option<&'static str> {
    let syn::Type::Path(syn::TypePath { path, .. }) = bare(ty) else { return None };
    super::library::ATOMICS.iter().find(|(name, _)| last_of(path).ident == name).map(|(_, number)| *number)
}

/// The type inside any parentheses, visible or not.
fn bare(ty: &syn::Type) -> &syn::Type {
    match ty {
        syn::Type::Group(syn::TypeGroup { elem, .. }) | syn::Type::Paren(syn::TypeParen { elem, .. }) => {
            bare(elem)
        }
        other => other,
    }
}
