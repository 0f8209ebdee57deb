//! What a kernel may take and return.

use super::items::{Definition, Prototype, Unit};
use super::limits;
use super::signature::{Elements, Passing, RustParameter, Shape};
use super::types::{Head, Type};
use quote::format_ident;
use syn::spanned::Spanned;

pub(super) fn refuse_generics(unit: &mut Unit, signature: &syn::Signature) -> Option<()> {
    if signature.generics.lifetimes().count() == signature.generics.params.len() {
        return Some(());
    }
    let problem = "a kernel cannot be generic, because its device code is made when the crate is built";
    unit.diagnostics.refuse_all(
        &signature.generics,
        problem,
        "make this a helper, and call it from one kernel for each type",
    );
    None
}

/// Each parameter with whether it is marked `#[specialize]`, and the result. What is refused is `None`.
pub(super) fn describe(
    unit: &mut Unit,
    signature: &syn::Signature,
    prototype: &Prototype,
) -> (Vec<Option<(RustParameter, bool)>>, Option<Shape>) {
    let inputs = signature.inputs.iter().zip(&prototype.parameters).enumerate();
    let parameters = inputs.map(|(index, (input, ty))| match input {
        syn::FnArg::Typed(input) if !ty.has_error() => parameter(unit, input, ty, index),
        _ => None,
    });
    let parameters: Vec<_> = parameters.collect();
    let by_value =
        prototype.parameters.iter().filter(|ty| !ty.is_reference() && !matches!(ty.head, Head::View { .. }));
    let scalars = by_value.fold(0_u64, |sum, ty| sum.saturating_add(unit.total(ty, |_| 1)));
    if !within_limit(unit, scalars, &signature.inputs) {
        return (vec![None; parameters.len()], None);
    }
    let result = match &signature.output {
        syn::ReturnType::Default => Some(Shape::Tuple(Vec::new())),
        syn::ReturnType::Type(_, written) => {
            let (ty, scalars) = (&prototype.result, unit.total(&prototype.result, |_| 1));
            let found = shape(unit, ty);
            if found.is_none() && !ty.has_error() {
                let problem = format!(
                    "a kernel cannot return `{}`: its result is copied back to the host",
                    unit.describe(ty)
                );
                unit.diagnostics.refuse_all(
                    written,
                    problem,
                    "return numbers, or tuples, arrays, structs or `Option`s of them, such as an index",
                );
            }
            found.filter(|_| within_limit(unit, scalars, written))
        }
    };
    (parameters, result)
}

fn within_limit(unit: &mut Unit, scalars: u64, tokens: impl quote::ToTokens) -> bool {
    if scalars > limits::SIGNATURE_SCALARS {
        let problem =
            format!("this passes {scalars} numbers by value, and the limit is {}", limits::SIGNATURE_SCALARS);
        unit.diagnostics.refuse_all(tokens, problem, "pass them in a buffer, as a slice parameter");
    }
    scalars <= limits::SIGNATURE_SCALARS
}

fn parameter(
    unit: &mut Unit,
    input: &syn::PatType,
    ty: &Type,
    index: usize,
) -> Option<(RustParameter, bool)> {
    let passing = match (ty.head, ty.inner().head) {
        (Head::Reference { mutable }, Head::Slice) => {
            Passing::Slice(elements(unit, &input.ty, &ty.inner().inner(), mutable)?)
        }
        (Head::View { mutable }, _) | (Head::Reference { .. }, Head::View { mutable }) => {
            Passing::View(elements(unit, &input.ty, &ty.peeled().inner(), mutable)?)
        }
        _ => Passing::Value(shape(unit, ty).or_else(|| {
            let problem =
                format!("a kernel cannot take `{}`: only buffers are passed by reference", unit.describe(ty));
            unit.diagnostics.refuse_all(
                &input.ty,
                problem,
                "take it by value or as a slice, and return results instead of writing through a reference",
            );
            None
        })?),
    };
    let mark = input.attrs.iter().find(|attribute| attribute.path().is_ident("specialize"));
    match mark {
        Some(mark) if !matches!(mark.meta, syn::Meta::Path(_)) => {
            unit.diagnostics.refuse_all(mark, "`#[specialize]` takes no arguments", "write `#[specialize]`");
        }
        Some(mark) if !matches!(passing, Passing::Value(Shape::Scalar(_) | Shape::Enum(..))) => {
            let problem = "`#[specialize]` makes one number a constant of the device's code, and this parameter is not one";
            unit.diagnostics.refuse_all(mark, problem, "put it on a number, a `bool` or an enum");
        }
        _ => {}
    }
    let ident = match &*input.pat {
        syn::Pat::Ident(binding) => binding.ident.clone(),
        pattern => format_ident!("kernel_parameter_{index}", span = pattern.span()),
    };
    Some((RustParameter { ident, ty: (*input.ty).clone(), passing }, mark.is_some()))
}

fn shape(unit: &Unit, ty: &Type) -> Option<Shape> {
    let fields = || unit.fields(ty)?.iter().map(|field| shape(unit, field)).collect::<Option<Vec<_>>>();
    Some(match ty.head {
        Head::Scalar(ty) => Shape::Scalar(ty),
        Head::Tuple => Shape::Tuple(fields()?),
        Head::Array => {
            Shape::Array(Box::new(shape(unit, &ty.inner())?), ty.length()?.try_into().unwrap_or(u32::MAX))
        }
        Head::Option => Shape::Option(Box::new(shape(unit, &ty.inner())?)),
        Head::Adt(id) if !unit.definitions[id].is_enum => {
            let only = &unit.definitions[id].variants[0].syntax;
            Shape::Struct(only.ident.clone(), only.fields.members().zip(fields()?).collect())
        }
        Head::Tag(id) => {
            let Definition { ident, variants, .. } = &unit.definitions[id];
            Shape::Enum(ident.clone(), variants.iter().map(|variant| variant.syntax.ident.clone()).collect())
        }
        _ => return None,
    })
}

fn elements(unit: &mut Unit, written: &syn::Type, ty: &Type, mutable: bool) -> Option<Elements> {
    let tokens = written_element(written);
    let checked = layout(unit, ty).and_then(|(bytes, _)| match bytes {
        0..=limits::ELEMENT_BYTES => Ok(bytes),
        _ => Err((
            format!("one element takes more than {} bytes", limits::ELEMENT_BYTES),
            "use a flat slice and compute the index",
        )),
    });
    let checked = checked.map_err(|(reason, fix)| {
        unit.diagnostics.refuse_all(
            tokens.unwrap_or(written),
            format!("a buffer cannot hold `{}`: {reason}", unit.describe(ty)),
            fix,
        );
    });
    let bytes = checked.ok()? as u32;
    let Some(tokens) = tokens else {
        let problem = "a buffer's type must be written out here, since the launch function needs its element";
        unit.diagnostics.refuse_all(
            written,
            problem,
            "write `&[T]`, `&mut [T]`, `ArrayView2<T>` or `ArrayViewMut2<T>` in place of the alias",
        );
        return None;
    };
    Some(Elements { ty: tokens.clone(), bytes, mutable })
}

/// The `T` of a written `&[T]` or `ArrayView2<T>`.
fn written_element(written: &syn::Type) -> Option<&syn::Type> {
    match written {
        syn::Type::Group(syn::TypeGroup { elem, .. }) | syn::Type::Paren(syn::TypeParen { elem, .. }) => {
            written_element(elem)
        }
        syn::Type::Reference(reference) => written_element(&reference.elem),
        syn::Type::Slice(slice) => Some(&slice.elem),
        syn::Type::Path(path) => match &path.path.segments.last()?.arguments {
            syn::PathArguments::AngleBracketed(list) => list.args.iter().find_map(|argument| {
                if let syn::GenericArgument::Type(ty) = argument { Some(ty) } else { None }
            }),
            _ => None,
        },
        _ => None,
    }
}

/// The size and alignment of a type that has the same bytes on every device, or the reason and the fix.
fn layout(unit: &Unit, ty: &Type) -> Result<(u64, u64), (String, &'static str)> {
    let name = unit.describe(ty);
    match (ty.head, ty.length()) {
        (Head::Scalar(own), _) if own.is_pointer_sized() => {
            Err((format!("the size of `{name}` differs between machines"), "use a 32-bit or 64-bit integer"))
        }
        (Head::Scalar(own), _) if own.bits() >= 8 => Ok((own.bytes().into(), own.bytes().into())),
        (Head::Scalar(_) | Head::Tag(_) | Head::Option, _) => {
            Err((format!("not every bit pattern is a valid `{name}`"), "use an integer such as `u8`"))
        }
        (_, Some(length @ 1..)) => {
            layout(unit, &ty.inner()).map(|(size, alignment)| (size.saturating_mul(length), alignment))
        }
        (Head::Adt(id), _) if !unit.definitions[id].is_enum => {
            let words = unit.definitions[id].representation();
            if words != ["C"] && words != ["transparent"] {
                return Err((
                    format!("only plain `#[repr(C)]` fixes the layout of `{name}`"),
                    "give the struct `#[repr(C)]`, without `packed` or `align`",
                ));
            }
            let (mut size, mut alignment) = (0_u64, 1);
            let padded = || {
                (
                    format!("`{name}` has padding"),
                    "put the largest fields first, and fill any gap with a field of your own",
                )
            };
            for field in unit.fields(ty).unwrap_or_default().iter() {
                let (own_size, own_alignment) = layout(unit, field)?;
                if size % own_alignment != 0 {
                    return Err(padded());
                }
                (size, alignment) = (size.saturating_add(own_size), alignment.max(own_alignment));
            }
            if size == 0 || size % alignment != 0 { Err(padded()) } else { Ok((size, alignment)) }
        }
        _ => Err((
            format!("`{name}` has no fixed layout of numbers"),
            "use numbers, arrays of them, or a `#[repr(C)]` struct",
        )),
    }
}
