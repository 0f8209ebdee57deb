//! How a kernel's parameter is passed, which shows in how its type is written.

use super::syntax::{generic_arguments, last_of};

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
    /// `&[AtomicU32]` and its like, with the name of the number that each holds: a mutable buffer of those.
    Atomics(&'static str),
    /// As a slice, `ArrayView2<T>` or `ArrayViewMut2<T>`: a row-major buffer, then its rows and its columns as `usize`.
    View(&'a syn::Type, bool),
}

impl<'a> Passing<'a> {
    /// That of a parameter with this type.
    pub fn of(ty: &'a syn::Type) -> Self {
        match bare(ty) {
            syn::Type::Reference(reference) => match (bare(&reference.elem), Self::of(&reference.elem)) {
                (syn::Type::Slice(slice), _) if let Some(number) = held(&slice.elem) => Self::Atomics(number),
                (syn::Type::Slice(slice), _) => Self::Slice(&slice.elem, reference.mutability.is_some()),
                (_, view @ Self::View(..)) => view,
                _ => Self::Borrowed(&reference.elem),
            },
            syn::Type::Path(syn::TypePath { path, .. }) => {
                let (last, arguments) = (&last_of(path).ident, generic_arguments(&last_of(path).arguments));
                match arguments.as_slice() {
                    [syn::GenericArgument::Type(element)]
                        if last == "ArrayView2" || last == "ArrayViewMut2" =>
                    {
                        Self::View(element, last == "ArrayViewMut2")
                    }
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
