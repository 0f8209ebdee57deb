//! Scalar types, and the operators that reductions fold with.
//!
//! A scalar travels as its *bits*: a `u64` whose low bits hold the value and whose other bits are zero.

use serde::{Deserialize, Serialize};

/// The width of the host's `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PointerWidth {
    /// As on a Zynq-7000.
    Bits32,
    /// As on a desktop.
    Bits64,
}

/// The type of every value in the IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum ScalarType {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Isize(PointerWidth),
    U8,
    U16,
    U32,
    U64,
    Usize(PointerWidth),
    F32,
    F64,
}

impl ScalarType {
    /// The number of bits in a value; 1 for `bool`.
    pub fn bits(self) -> u32 {
        use PointerWidth::{Bits32, Bits64};
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 => 16,
            Self::I32 | Self::U32 | Self::F32 | Self::Isize(Bits32) | Self::Usize(Bits32) => 32,
            Self::I64 | Self::U64 | Self::F64 | Self::Isize(Bits64) | Self::Usize(Bits64) => 64,
        }
    }

    /// The size in memory.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether this is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether this is a signed or unsigned integer; `bool` is not.
    pub fn is_integer(self) -> bool {
        !self.is_float() && self != Self::Bool
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize(_))
    }

    /// Whether this is `usize` or `isize`.
    pub fn is_pointer_sized(self) -> bool {
        matches!(self, Self::Isize(_) | Self::Usize(_))
    }

    /// The fixed-width integer type with 8, 16, 32 or else 64 bits.
    pub fn integer(bits: u32, signed: bool) -> Self {
        let (signed_type, unsigned_type) = match bits {
            8 => (Self::I8, Self::U8),
            16 => (Self::I16, Self::U16),
            32 => (Self::I32, Self::U32),
            _ => (Self::I64, Self::U64),
        };
        if signed { signed_type } else { unsigned_type }
    }

    /// The bits that a value may have set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The number that the bits of an integer or `bool` stand for.
    pub fn number(self, bits: u64) -> i128 {
        let unused = 64 - self.bits();
        if self.is_signed() {
            (((bits << unused) as i64) >> unused).into()
        } else {
            (bits & self.mask()).into()
        }
    }

    /// The bits of `number`, wrapped to this integer type.
    pub fn wrap(self, number: i128) -> u64 {
        number as u64 & self.mask()
    }

    /// The least and greatest value of an integer type or `bool`.
    pub fn limits(self) -> (i128, i128) {
        let all = i128::from(self.mask());
        if self.is_signed() { (-(all / 2) - 1, all / 2) } else { (0, all) }
    }

    /// The bits of `value`, rounded to this float type.
    pub fn float_bits(self, value: f64) -> u64 {
        if self == Self::F32 { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    /// The value that the bits of this float type stand for.
    pub fn float(self, bits: u64) -> f64 {
        if self == Self::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// The type's name in Rust.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::Isize(_) => "isize",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::Usize(_) => "usize",
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }

    /// A value as Rust's `Debug` prints it.
    pub fn format(self, bits: u64) -> String {
        match self {
            Self::Bool => (bits & 1 != 0).to_string(),
            Self::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Self::F64 => format!("{:?}", f64::from_bits(bits)),
            _ => self.number(bits).to_string(),
        }
    }
}

/// An operator whose operands a parallel loop may fold in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the Rust operator or method of that name, wrapping")]
pub enum ReduceOp {
    Add,
    Mul,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl ReduceOp {
    /// The bits of the value that changes nothing when folded in.
    pub fn identity(self, ty: ScalarType) -> u64 {
        match self {
            Self::Add if ty.is_float() => ty.float_bits(-0.0),
            Self::Mul if ty.is_float() => ty.float_bits(1.0),
            _ if ty.is_float() => ty.float_bits(f64::NAN),
            Self::Add | Self::Or | Self::Xor => 0,
            Self::Mul => 1,
            Self::Min => ty.wrap(ty.limits().1),
            Self::Max => ty.wrap(ty.limits().0),
            Self::And => ty.mask(),
        }
    }

    /// Folds `values` into `start`, from first to last.
    pub fn fold(self, ty: ScalarType, start: u64, values: impl IntoIterator<Item = u64>) -> u64 {
        let values = values.into_iter();
        macro_rules! floats {
            ($float:ty) => {{
                let values = values.map(|bits| <$float>::from_bits(bits as _));
                let start = <$float>::from_bits(start as _);
                let folded = match self {
                    Self::Add => values.fold(start, |a, b| a + b),
                    Self::Mul => values.fold(start, |a, b| a * b),
                    Self::Min => values.fold(start, <$float>::min),
                    _ => values.fold(start, <$float>::max),
                };
                folded.to_bits().into()
            }};
        }
        let folded = match (ty, self) {
            (ScalarType::F32, _) => floats!(f32),
            (ScalarType::F64, _) => floats!(f64),
            (_, Self::Add) => values.fold(start, u64::wrapping_add),
            (_, Self::Mul) => values.fold(start, u64::wrapping_mul),
            (_, Self::Min) => values.fold(start, |a, b| if ty.number(b) < ty.number(a) { b } else { a }),
            (_, Self::Max) => values.fold(start, |a, b| if ty.number(b) > ty.number(a) { b } else { a }),
            (_, Self::And) => values.fold(start, |a, b| a & b),
            (_, Self::Or) => values.fold(start, |a, b| a | b),
            (_, Self::Xor) => values.fold(start, |a, b| a ^ b),
        };
        folded & ty.mask()
    }
}
