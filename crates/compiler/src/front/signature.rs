//! A kernel's Rust signature, and how its values map to the scalars of the IR.

use crate::ir::ScalarType;
use proc_macro2::{Literal, TokenStream};
use quote::quote;

/// What a launch function needs to know of its kernel. Names and types are valid beside the original function.
#[derive(Clone)]
pub struct Signature {
    /// The function's name, as written.
    pub ident: syn::Ident,
    /// The function's visibility.
    pub visibility: syn::Visibility,
    /// The function's parameters. Their IR parameters follow one another in this order.
    pub parameters: Vec<RustParameter>,
    /// The return type, as written.
    pub output: syn::ReturnType,
    /// The return value, whose scalars are the function's results.
    pub result: Shape,
}

/// One parameter of the Rust function.
#[derive(Clone)]
pub struct RustParameter {
    /// Its name, or a made-up one where it is a pattern. No two are the same.
    pub ident: syn::Ident,
    /// Its type, as written.
    pub ty: syn::Type,
    /// How it is passed.
    pub passing: Passing,
}

/// How a Rust parameter becomes IR parameters.
#[derive(Clone)]
pub enum Passing {
    /// By value: one for each scalar of the shape.
    Value(Shape),
    /// `&[T]` or `&mut [T]`: one buffer.
    Slice(Elements),
    /// `ArrayView2<T>` or `ArrayViewMut2<T>`: a row-major buffer, then its rows and its columns as `usize`.
    View(Elements),
}

/// The elements of a buffer.
#[derive(Clone)]
pub struct Elements {
    /// Their type.
    pub ty: syn::Type,
    /// The size that the compiler assumed, which generated code should assert.
    pub bytes: u32,
    /// Whether the kernel may write them.
    pub mutable: bool,
}

/// A type that is passed or returned by value, as scalars.
#[derive(Clone)]
pub enum Shape {
    /// One scalar.
    Scalar(ScalarType),
    /// Each field in turn. `()` has none.
    Tuple(Vec<Shape>),
    /// Each of this many elements in turn.
    Array(Box<Shape>, u32),
    /// The struct with this name: each field in turn.
    Struct(syn::Ident, Vec<(syn::Member, Shape)>),
    /// The field-less enum with this name: a `u32`, the index of the variant.
    Enum(syn::Ident, Vec<syn::Ident>),
    /// A `bool` that says whether it is `Some`, then the payload, which is zero for `None`.
    Option(Box<Shape>),
}

impl Shape {
    /// An expression for each scalar of the place expression `value`, which none of them moves.
    pub fn flatten(&self, value: &TokenStream) -> Vec<(TokenStream, ScalarType)> {
        match self {
            Self::Scalar(ty) => vec![(value.clone(), *ty)],
            Self::Tuple(fields) => {
                let members = (0..).map(syn::Index::from);
                members
                    .zip(fields)
                    .flat_map(|(member, field)| field.flatten(&quote!(#value.#member)))
                    .collect()
            }
            Self::Array(element, length) => (0..*length)
                .map(Literal::u32_unsuffixed)
                .flat_map(|index| element.flatten(&quote!(#value[#index])))
                .collect(),
            Self::Struct(_, fields) => {
                fields.iter().flat_map(|(member, field)| field.flatten(&quote!(#value.#member))).collect()
            }
            Self::Enum(name, variants) => {
                let indices = 0..variants.len() as u32;
                vec![(quote!((match #value { #(#name::#variants => #indices,)* })), ScalarType::U32)]
            }
            Self::Option(payload) => {
                let scalars = payload.flatten(&quote!((*payload))).into_iter().map(|(scalar, ty)| {
                    (quote!(#value.as_ref().map_or(::core::default::Default::default(), |payload| #scalar)), ty)
                });
                [(quote!(#value.is_some()), ScalarType::Bool)].into_iter().chain(scalars).collect()
            }
        }
    }

    /// An expression for the whole value. `next` is asked, in order, for an expression for each scalar; they
    /// may be evaluated in any order or not at all.
    pub fn rebuild(&self, next: &mut dyn FnMut(ScalarType) -> TokenStream) -> TokenStream {
        match self {
            Self::Scalar(ty) => next(*ty),
            Self::Tuple(fields) => {
                let fields = fields.iter().map(|field| field.rebuild(next));
                quote!((#(#fields,)*))
            }
            Self::Array(element, length) => {
                let elements = (0..*length).map(|_| element.rebuild(next));
                quote!([#(#elements),*])
            }
            Self::Struct(name, fields) => {
                let members = fields.iter().map(|(member, _)| member);
                let values = fields.iter().map(|(_, field)| field.rebuild(next));
                quote!(#name { #(#members: #values),* })
            }
            Self::Enum(name, variants) => {
                let index = next(ScalarType::U32);
                let (last, others) = variants.split_last().expect("an enum without variants is refused");
                let indices = 0..others.len() as u32;
                quote!((match #index { #(#indices => #name::#others,)* _ => #name::#last }))
            }
            Self::Option(payload) => {
                let present = next(ScalarType::Bool);
                let payload = payload.rebuild(next);
                quote!((#present).then_some(#payload))
            }
        }
    }
}
