//! The blocks that many operations share. Each takes its operands from registers, and accepts new ones in every cycle.

use kernel_compiler::ir::{ArrayId, Memory};

/// A binary float of IEEE 754.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Format {
    /// The bits of its exponent.
    pub exponent: u32,
    /// The bits after its point.
    pub fraction: u32,
}

impl Format {
    pub(crate) const SINGLE: Self = Self { exponent: 8, fraction: 23 };
    pub(crate) const DOUBLE: Self = Self { exponent: 11, fraction: 52 };

    /// All its bits.
    pub fn width(self) -> u32 {
        1 + self.exponent + self.fraction
    }
}

/// A kind of block. Each line gives the operands that follow the bit which says whether to work at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "a variant's line explains its fields")]
pub enum Unit {
    /// A port of the cache of this parameter's buffer: an offset in bytes from the start of the buffer's first line of 64.
    /// Gives the word that holds that byte.
    Load(u32),
    /// Such an offset, a word, and a bit for each of its bytes that is written.
    Store(u32),
    /// A port of an array: an index.
    Read(ArrayId),
    /// An index and an element.
    Write(ArrayId),
    /// The context RAM: an address, a word, and a bit for each byte that is written. Gives the word that was there. The
    /// address is a word's index under two bits, which are 0 for the header, 2 for the first copy and 3 for the second.
    Context,
    /// Waits until every store to a buffer has landed.
    Fence,
    /// The finished and the total iterations, which the host is shown.
    Progress,
    /// A dividend's high `width` bits and low `steps` bits, and a divisor above the former. Gives the remainder above the
    /// `steps` bits of the quotient.
    Divide { width: u32, steps: u32 },
    /// A number of twice `steps` bits. Gives its square root, above a bit that says whether that is inexact.
    Root { steps: u32 },
    /// Two numbers of these widths. Gives the low bits of their product.
    Multiply { left: u32, right: u32, product: u32 },
    /// Two floats.
    FloatAdd(Format),
    /// Two floats.
    FloatMultiply(Format),
    /// Three floats.
    FloatMulAdd(Format),
    /// A number of this width. Gives its leading zeros, in 7 bits, above the number without them.
    Normalise(u32),
    /// A sign, a biased exponent, and digits of this width of which the top one has that exponent. Gives the nearest float.
    Pack(Format, u32),
}

impl Unit {
    /// Whether it is an [`crate::Operator`]: logic and registers alone, whose result follows from its operands.
    pub fn is_operator(self) -> bool {
        self.fixed_latency().is_none()
    }

    /// The cycles from the stage that computes its operands to the one that has its result, unless it is an operator.
    pub(crate) fn fixed_latency(self) -> Option<u32> {
        match self {
            Self::Load(_) | Self::Read(_) | Self::Context => Some(3),
            Self::Divide { .. } | Self::Root { .. } => Some(2),
            Self::Store(_) | Self::Write(_) | Self::Fence | Self::Progress => Some(0),
            _ => None,
        }
    }

    /// The memory that it accesses.
    pub(crate) fn memory(self) -> Option<Memory> {
        use kernel_compiler::ir::Area;
        match self {
            Self::Load(buffer) | Self::Store(buffer) => Some(Memory::Area(Area::Buffer(buffer))),
            Self::Read(array) | Self::Write(array) => Some(Memory::Array(array)),
            Self::Context => Some(Memory::Area(Area::Context)),
            _ => None,
        }
    }

    /// How many a pipelined loop may have. Those of any one kind take under a fifth of an XC7Z020.
    pub(crate) fn most_instances(self) -> u32 {
        let floats = |format: Format, single| if format.width() <= 32 { single } else { single / 4 };
        match self {
            Self::Load(_) => 9,
            Self::Pack(format, _) => floats(format, 9),
            Self::Read(_) | Self::Normalise(_) => 4,
            Self::Multiply { left, right, .. } if left + right <= 68 => 9,
            Self::Multiply { .. } => 3,
            Self::FloatAdd(format) | Self::FloatMultiply(format) => floats(format, 9),
            Self::FloatMulAdd(format) => floats(format, 4),
            _ => 1,
        }
    }
}
