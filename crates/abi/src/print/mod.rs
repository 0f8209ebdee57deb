//! What a kernel prints: the device notes each line's values in a *log*, and the host formats them.
//!
//! The log is the last parameter of a kernel that prints: [`LOG_WORDS`] atomic `u32`s, which start as zero. After its two
//! counters come records, each drawn from [`USED`] at once:
//!
//! | words | content |
//! | --- | --- |
//! | 1 | The record's size. |
//! | 1 | One more than the index of its [`PrintSite`], stored last. |
//! | 1, and 3 for each parallel loop around | Its place in the sequential run. |
//! | the rest | Each value, as its [`Shape`] says. |
//!
//! The place has, for the kernel, how many parallel loops it has begun. Then it has, for each such loop around the line,
//! the low and high word of the iteration and how many loops that iteration has begun. So the host can put the lines in the
//! plain function's order.

mod format;
mod records;

pub use records::{Line, lines};

use crate::ScalarType;
use serde::{Deserialize, Serialize};

/// The word that counts those given to records.
pub const USED: u32 = 0;
/// The word that counts the lines left out.
pub const LEFT_OUT: u32 = 1;
/// Where the first record starts.
pub const RECORDS: u32 = 2;
/// No record is begun once this many words are used, and none is larger.
pub const MOST_WORDS: u32 = 1 << 18;
/// The largest record in a parallel loop. A million invocations that draw one at the same time do not wrap [`USED`].
pub const MOST_PARALLEL_WORDS: u32 = 1 << 12;
/// The length of the log, in which the last record is always whole.
pub const LOG_WORDS: u32 = RECORDS + 2 * MOST_WORDS;

/// A place in the source that prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PrintSite {
    /// Whether it goes to standard error.
    pub is_error: bool,
    /// As for a [`crate::FaultSite`].
    pub file: Option<String>,
    /// The parallel loops around it.
    pub depth: u32,
    /// Those of the values that a record holds.
    pub values: Vec<Shape>,
    /// The text, with any line end.
    pub pieces: Vec<Piece>,
    /// The strings that its values may be, each after its hash.
    pub texts: Vec<(u64, String)>,
}

/// A piece of what is printed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    /// Shown as it is.
    Text(String),
    /// The name of the site's file.
    File,
    /// The value with this index.
    Value(usize, Specification),
}

/// What follows the colon in a format string's `{:>8.3}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Specification {
    /// The character that pads, and one of `<`, `^` and `>`.
    pub alignment: Option<(char, char)>,
    /// `+`.
    pub plus: bool,
    /// `#`.
    pub alternate: bool,
    /// `0`.
    pub zeros: bool,
    /// The least number of characters.
    pub width: Option<Count>,
    /// The digits after the point.
    pub precision: Option<Count>,
    /// One of `x`, `X`, `o`, `b`, `e` and `E`.
    pub notation: Option<char>,
    /// `?`.
    pub debug: bool,
}

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Count {
    /// This number.
    Fixed(u16),
    /// The value with this index.
    Value(usize),
}

/// A type, as far as printing needs it. Each line says what a record holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    /// One word, or for 64 bits the low and the high one.
    Scalar(ScalarType),
    /// One word.
    Char,
    /// One word.
    F16,
    /// One word.
    Bf16,
    /// A `u128`: its high and its low `u64`.
    Wide,
    /// A `str`: its hash, as a `u64`.
    Text,
    /// An array or slice: its length, and each element.
    List(Box<Shape>),
    /// A tuple, which has no name, or a struct: each field.
    Struct(Variant),
    /// The index of the variant, and its fields.
    Enum(Vec<Variant>),
    /// Each bound that it has, with `..` or `..=` between.
    Range(Option<Box<Shape>>, String, Option<Box<Shape>>),
}

/// A struct, or one variant of an enum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// Without `r#`.
    pub name: String,
    /// Each with its name, if fields have those.
    pub fields: Vec<(Option<String>, Shape)>,
}

impl Shape {
    /// The most words that a value takes, apart from the elements of lists.
    pub fn fixed_words(&self) -> u64 {
        let of_variant = |variant: &Variant| variant.fields.iter().map(|(_, own)| own.fixed_words()).sum();
        match self {
            Self::Scalar(ty) => ty.bytes().div_ceil(4).into(),
            Self::Char | Self::F16 | Self::Bf16 | Self::List(_) => 1,
            Self::Text => 2,
            Self::Wide => 4,
            Self::Struct(variant) => of_variant(variant),
            Self::Enum(variants) => 1 + variants.iter().map(of_variant).max().unwrap_or(0),
            Self::Range(start, _, end) => start.iter().chain(end).map(|own| own.fixed_words()).sum(),
        }
    }
}
