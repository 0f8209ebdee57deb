//! The parts of `std` that kernels have.
//!
//! Methods are written in the kernel language, in the files under `std/`, and inlined like any helper. A function
//! without a body is an operation that `lower::intrinsics` knows by name. Only the functions that a kernel uses are parsed.
//!
//! A few files instead declare one of `std`'s types with its `impl`s, as a user could, and are parsed whole.

mod traits;

pub(super) use traits::{binary_trait, is_operator, standard_trait, trait_item, trait_with, unary_trait};

use super::source_items::Items;
use super::types::{Head, Type};
use crate::ir::{PointerWidth, ScalarType};
use std::sync::LazyLock;

/// The functions of one kind of type.
#[derive(Clone, Copy)]
pub(super) struct File {
    pub name: &'static str,
    text: &'static str,
    functions: &'static LazyLock<Items>,
}

macro_rules! files {
    ($($constant:ident $name:literal,)*) => {
        $(pub(super) const $constant: File = {
            const TEXT: &str = include_str!(concat!("std/", $name, ".rs"));
            static FUNCTIONS: LazyLock<Items> = LazyLock::new(|| Items::of([TEXT]));
            File { name: $name, text: TEXT, functions: &FUNCTIONS }
        };)*
    };
}

files! {
    INTEGER "integer", FLOAT "float", NUMBER "number", BOOL "bool", ORDERED_REFERENCE "ordered_reference",
    OPTION "option", SLICE "slice", ARRAY "array", RANGE "range", ITERATOR "iterator", VIEW "view", FREE "free",
    REVERSE "reverse", MARKERS "markers", PEEKABLE "peekable", STR "str",
    RESULT "result", ORDERING "ordering", WRAPPING "wrapping", TRAITS "traits",
    STAGED "staged", AXES "axes", CHARACTER "char", WIDE "u128", ATOMIC "atomic", HALF "half",
    SORTING "sorting",
}

/// Each atomic type, and what it holds.
pub(super) const ATOMICS: [(&str, &str); 4] =
    [("AtomicU32", "u32"), ("AtomicI32", "i32"), ("AtomicU64", "u64"), ("AtomicI64", "i64")];

impl File {
    /// The signature and body of the function with this name.
    pub fn parse(&self, name: &str) -> Option<(syn::Signature, Option<syn::Block>)> {
        let function: syn::TraitItemFn =
            syn::parse2(self.functions.get(name)?).expect("the library is valid");
        Some((function.sig, function.default))
    }

    /// The items of a file that declares a type.
    pub fn items(&self) -> Vec<syn::Item> {
        if self.name == HALF.name {
            return syn::parse_file(&halves()).expect("the library is valid").items;
        }
        let repeated = self.text.find("pub struct AtomicU32").map_or("", |start| &self.text[start..]);
        let others = ATOMICS[1..]
            .iter()
            .map(|(name, value)| repeated.replace("AtomicU32", name).replace("u32", value));
        syn::parse_file(&others.fold(self.text.to_owned(), |text, other| text + &other))
            .expect("the library is valid")
            .items
    }

    /// Whether it has a function with this name.
    pub fn has(&self, name: &str) -> bool {
        self.functions.has(name)
    }
}

/// The text of [`HALF`], with its repetitions.
fn halves() -> String {
    let [once, each_type, each_operator] = HALF.text.split("// ----").collect::<Vec<_>>()[..] else {
        unreachable!("the file has two rules")
    };
    let operators =
        [("Add", "+"), ("Sub", "-"), ("Mul", "*"), ("Div", "/"), ("Rem", "%")].map(|(name, sign)| {
            each_operator.replace("Add", name).replace("add", &name.to_lowercase()).replace('+', sign)
        });
    let each_type = each_type.to_owned() + &operators.concat();
    [once, &each_type, &each_type.replace("f16", "bf16")].concat()
}

/// The end of a path from outside, if that seems to be one of the `half` crate's types or a name inside one.
pub(super) fn half_path(path: &[String]) -> Option<&[String]> {
    let start = path.iter().rposition(|name| name == "f16" || name == "bf16")?;
    (start + 2 >= path.len()).then(|| &path[start..])
}

/// The files that hold a type's methods.
pub(super) fn files_of(head: Head) -> &'static [File] {
    match head {
        Head::Scalar(ScalarType::Bool) => &[BOOL],
        Head::Scalar(ty) if ty.is_float() => &[FLOAT, NUMBER],
        Head::Scalar(_) => &[INTEGER, NUMBER],
        Head::Option => &[OPTION],
        Head::Slice => &[SLICE, SORTING],
        Head::Array => &[ARRAY],
        Head::Range(_) => &[RANGE],
        Head::Iterator => &[ITERATOR],
        Head::View { .. } => &[VIEW],
        _ => &[],
    }
}

/// The name in `std/free.rs` of the function at this path below `std`.
pub(super) fn free_function(path: &[String]) -> Option<String> {
    let name = path.join("_");
    (path.len() == 2 && FREE.has(&name)).then_some(name)
}

/// Whether a glob import brings in something at this path below `std`.
pub(super) fn names_item(path: &[String], width: PointerWidth) -> bool {
    mathematical_constant(path, width).is_some() || free_function(path).is_some()
}

/// Whether a path that starts with this name is taken to lead into `std`.
pub(super) fn is_in_prelude(name: &str, width: PointerWidth) -> bool {
    ["mem", "Option", "Some", "None", "Result", "Ok", "Err", "char", "u128", "str", "size_of", "drop"]
        .contains(&name)
        || is_atomic(name)
        || scalar_named(name, width).is_some()
        || standard_trait(name).is_some_and(|own| own.in_prelude)
}

pub(super) fn is_atomic(name: &str) -> bool {
    ATOMICS.iter().any(|(own, _)| *own == name)
}

/// The file that declares the type at the start of this path below `std`, and the path within that file.
pub(super) fn defined_type(path: &[String]) -> Option<(File, Vec<String>)> {
    let names: Vec<_> = path.iter().map(String::as_str).collect();
    let (file, inside) = match names.as_slice() {
        ["Ok" | "Err"] => return Some((RESULT, vec!["Result".to_owned(), path[0].clone()])),
        ["Result", ..] => (RESULT, path),
        ["ArrayView1" | "ArrayView3", ..] => (AXES, path),
        ["primitive", "char" | "u128" | "str", ..] => return defined_type(&path[1..]),
        ["char", ..] => (CHARACTER, path),
        ["u128", ..] => (WIDE, path),
        ["str"] | ["str", "len" | "is_empty" | "as_bytes" | "bytes" | "chars"] => (STR, path),
        ["Peekable", ..] => (PEEKABLE, path),
        ["cmp", "Reverse"] => (REVERSE, &path[1..]),
        ["num", "TryFromIntError"] | ["array", "TryFromSliceError"] | ["marker", "PhantomData", ..] => {
            (MARKERS, &path[1..])
        }
        ["Ordering", ..] => (ORDERING, path),
        ["result", "Result", ..] => (RESULT, &path[1..]),
        ["cmp", "Ordering", ..] => (ORDERING, &path[1..]),
        ["num", "Wrapping", ..] => (WRAPPING, &path[1..]),
        [name, ..] if is_atomic(name) => (ATOMIC, path),
        ["sync", "atomic", name, ..] if is_atomic(name) || *name == "Ordering" => (ATOMIC, &path[2..]),
        _ => return None,
    };
    Some((file, inside.to_vec()))
}

/// Whether a type's method in the library is its own in `std` too, and not a trait's.
pub(super) fn is_inherent(head: Head, name: &str) -> bool {
    match head {
        Head::Scalar(ty) => ty.is_float() || !["min", "max", "clamp"].contains(&name),
        _ => head != Head::Iterator,
    }
}

/// Whether `std` gives a number type a function with this name.
pub(super) fn has_function(ty: ScalarType, name: &str) -> bool {
    files_of(Head::Scalar(ty)).iter().any(|file| file.has(name))
}

/// For a path below `std` that kernels have: whether it is a type with one parameter, and the whole path with
/// arguments that make it valid.
pub(super) fn standard_item(path: &[String]) -> Option<(bool, String)> {
    let arguments = match path.join("::").as_str() {
        "Option" => return Some((true, "option::Option<u8>".to_owned())),
        "ops::Range" | "ops::RangeInclusive" => return Some((true, format!("ops::{}<u8>", path[1]))),
        "Some" | "None" => return Some((false, format!("option::Option::<u8>::{}", path[0]))),
        "array::from_fn" => "u8, 1, fn(_) -> _",
        "iter::zip" => "[u8; 1], [u8; 1]",
        "iter::from_fn" | "iter::repeat_with" => "u8, fn() -> _",
        "cmp::min_by_key" | "cmp::max_by_key" => "u8, fn(&u8) -> u8, u8",
        "iter::successors" => "u8, fn(&u8) -> _",
        _ => free_function(path).map(|_| "u8")?,
    };
    Some((false, format!("{}::<{arguments}>", path.join("::"))))
}

pub(super) fn scalars(width: PointerWidth) -> [ScalarType; 13] {
    use ScalarType::*;
    [Bool, I8, I16, I32, I64, Isize(width), U8, U16, U32, U64, Usize(width), F32, F64]
}

pub(super) fn scalar_named(name: &str, width: PointerWidth) -> Option<ScalarType> {
    scalars(width).into_iter().find(|ty| ty.name() == name)
}

/// The integer type of the same size with this signedness.
pub(super) fn with_sign(ty: ScalarType, signed: bool) -> ScalarType {
    match ty {
        ScalarType::Isize(width) | ScalarType::Usize(width) if signed => ScalarType::Isize(width),
        ScalarType::Isize(width) | ScalarType::Usize(width) => ScalarType::Usize(width),
        _ => ScalarType::integer(ty.bits(), signed),
    }
}

/// The types that the library names by their relation to `Self`: its element `T`, that element's `Value` behind
/// any references, the integers of its size, a `Wide` one of 64 bits with its signedness, its size in `BYTES`, and
/// an array's `LENGTH`.
pub(super) fn related_type(owner: &Type, name: &str, width: PointerWidth) -> Option<Type> {
    let scalar =
        |change: fn(ScalarType) -> ScalarType| owner.scalar().map_or(owner.clone(), |ty| change(ty).into());
    Some(match name {
        "T" => owner.inner(),
        "Value" => owner.inner().peeled(),
        "Unsigned" => scalar(|ty| with_sign(ty, false)),
        "Signed" => scalar(|ty| with_sign(ty, true)),
        "Wide" => scalar(|ty| ScalarType::integer(64, ty.is_signed())),
        "BYTES" => Head::Constant(ScalarType::Usize(width), owner.scalar()?.bytes().into()).into(),
        "LENGTH" => owner.arguments.get(1)?.clone(),
        _ => return None,
    })
}

/// The type and bits of a constant such as `u8::MAX`. The library may also ask whether a type is `SIGNED`, and
/// whether it is `NARROW`, with at most 32 bits on every host.
pub(super) fn associated_constant(ty: ScalarType, name: &str, library: bool) -> Option<(ScalarType, u64)> {
    macro_rules! floats {
        ($float:ty) => {
            floats!($float: MIN MAX MIN_POSITIVE EPSILON INFINITY NEG_INFINITY NAN;
                U32: RADIX MANTISSA_DIGITS DIGITS; I32: MIN_EXP MAX_EXP MIN_10_EXP MAX_10_EXP)
        };
        ($float:ty: $($own:ident)*; $($integer:ident: $($other:ident)*);*) => {
            match name {
                $(stringify!($own) => Some((ty, <$float>::$own.to_bits().into())),)*
                $($(stringify!($other) => Some((ScalarType::$integer, ScalarType::$integer.wrap(<$float>::$other.into()))),)*)*
                _ => None,
            }
        };
    }
    match (ty, name) {
        (_, "SIGNED") if library => Some((ScalarType::Bool, ty.is_signed().into())),
        (_, "NARROW") if library => {
            Some((ScalarType::Bool, (ty.bits() <= 32 && !ty.is_pointer_sized()).into()))
        }
        (ScalarType::F32, _) => floats!(f32),
        (ScalarType::F64, _) => floats!(f64),
        (ScalarType::Bool, _) => None,
        (_, "MIN") => Some((ty, ty.wrap(ty.limits().0))),
        (_, "MAX") => Some((ty, ty.wrap(ty.limits().1))),
        (_, "BITS") => Some((ScalarType::U32, ty.bits().into())),
        _ => None,
    }
}

/// The type and bits of a constant at a path such as `f32::consts::PI`.
pub(super) fn mathematical_constant(path: &[String], width: PointerWidth) -> Option<(ScalarType, u64)> {
    let [ty, module, name] = path else { return None };
    let ty = scalar_named(ty, width).filter(|ty| ty.is_float() && module == "consts")?;
    macro_rules! constants {
        ($($name:ident)*) => {
            match name.as_str() {
                $(stringify!($name) if ty == ScalarType::F32 => Some((ty, std::f32::consts::$name.to_bits().into())),
                stringify!($name) => Some((ty, std::f64::consts::$name.to_bits())),)*
                _ => None,
            }
        };
    }
    constants!(PI TAU E SQRT_2 LN_2 LN_10 LOG2_E LOG2_10 LOG10_E LOG10_2 FRAC_PI_2 FRAC_PI_3 FRAC_PI_4 FRAC_PI_6
        FRAC_PI_8 FRAC_1_PI FRAC_2_PI FRAC_2_SQRT_PI FRAC_1_SQRT_2)
}
