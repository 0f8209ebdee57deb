//! Expressions. They have no effects and cannot fail, so they may be evaluated in any order, twice or not at
//! all. An expression reads variables and memory as they are when its statement starts.

use super::{Area, ArrayId, Half, ScalarType, VariableId};
use kernel_abi::gpu::Input;

/// A typed scalar computation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    /// The type of the result.
    pub ty: ScalarType,
    /// What is computed.
    pub kind: ExprKind,
}

/// The forms of expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// The value's bits, with zeros above the type's width.
    Constant(u64),
    /// The variable's current value.
    Variable(VariableId),
    /// The argument with this index: a scalar, or a buffer's length in elements as a `usize`. In a GPU entry
    /// point there is none, and in a routine it is the routine's own.
    Argument(u32),
    /// In a parallel loop's body: the scalar in the context slot at this byte offset, which the loop never changes.
    Captured(u32),
    /// The value in memory. Earlier checks ensure that the place is in bounds.
    Load(Place),
    /// An operator on one operand.
    Unary(UnaryOp, Box<Expr>),
    /// An operator on two operands of one type, except that a shift or rotation takes a `u32` amount.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// The second operand if the first is true, else the third. All three may be evaluated.
    Select(Box<[Expr; 3]>),
    /// Rust's `as`, from any type to any but `bool`.
    Cast(Box<Expr>),
    /// The same bits, between a float and an integer of its width.
    Bitcast(Box<Expr>),
    /// A float function whose operands have the result's type.
    Math(MathFn, Vec<Expr>),
    /// A fact about the running dispatch or call.
    Query(Query),
    /// What a device has in place of one of Rust's operations. Only legalised code holds these.
    Machine(MachineOp, Vec<Expr>),
}

/// One scalar in memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Where it lies.
    pub memory: Memory,
    /// Unsigned integers of 32 or 64 bits. An array has one for each dimension. An area has one, which counts in
    /// units of the accessed type: field `y` of `[Point { x: f32, y: f32 }]` is at `2 * i + 1`. On a GPU an
    /// area's `u32` index is at most [`Self::MOST_NARROW_INDEX`].
    pub indices: Vec<Expr>,
}

impl Place {
    /// The most by which an emitter may take a constant offset out of an index.
    pub const MOST_OFFSET: u32 = 1 << 20;
    /// An index up to this still fits an `i32` with such an offset taken out.
    pub const MOST_NARROW_INDEX: u32 = i32::MAX as u32 - Self::MOST_OFFSET;
}

/// A block of memory. No two overlap where either is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Memory {
    /// A local or constant array, accessed with its element type.
    Array(ArrayId),
    /// A buffer, the context, or a block of the GPU protocol, accessed with any fixed-width number type.
    Area(Area),
}

/// Operators on one operand. The result has the operand's type unless said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    /// Wraps for any integer type; flips a float's sign bit.
    Negate,
    /// Bitwise on integers, logical on `bool`.
    Not,
    /// Wraps for a signed integer; clears a float's sign bit.
    Abs,
    /// Gives a `u32`.
    CountOnes,
    /// Gives a `u32`: the type's width for zero.
    LeadingZeros,
    /// Gives a `u32`: the type's width for zero.
    TrailingZeros,
    /// Reverses the order of the bits.
    ReverseBits,
    /// The `f32` that a `u16` stands for in this format.
    FromHalf(Half),
    /// The `u16` that stands for an `f32` in this format, rounded to the nearest with ties to even.
    ToHalf(Half),
}

/// Operators on two operands, with the meaning that they have in a release build of Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum BinaryOp {
    /// Wraps.
    Add,
    /// Wraps.
    Subtract,
    /// Wraps.
    Multiply,
    /// Truncates. For integers, earlier checks rule out a zero divisor and `MIN / -1`.
    Divide,
    /// Has the dividend's sign, and is exact for floats. Checked as `Divide` is.
    Remainder,
    /// Skips NaN.
    Min,
    /// Skips NaN.
    Max,
    /// On integers or `bool`.
    And,
    /// On integers or `bool`.
    Or,
    /// On integers or `bool`.
    Xor,
    /// The amount is taken modulo the width.
    ShiftLeft,
    /// Arithmetic for signed types. The amount is taken modulo the width.
    ShiftRight,
    /// The amount is taken modulo the width.
    RotateLeft,
    /// Gives a `bool`, false with NaN. Also on `bool`.
    Equal,
    /// Gives a `bool`, true with NaN. Also on `bool`.
    NotEqual,
    /// Gives a `bool`, false with NaN. Not on `bool`.
    Less,
    /// Gives a `bool`, false with NaN. Not on `bool`.
    LessEqual,
}

impl BinaryOp {
    /// Whether the result is a `bool` whatever the operands are.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual | Self::Less | Self::LessEqual)
    }
}

/// The float methods of `std` with these names. Those up to `MulAdd` are exact; the others have error bounds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each is the method of that name")]
pub enum MathFn {
    Floor,
    Ceil,
    Trunc,
    Round,
    RoundTiesEven,
    Sqrt,
    MulAdd,
    Cbrt,
    Hypot,
    Exp,
    Exp2,
    ExpM1,
    Ln,
    Log2,
    Log10,
    Ln1p,
    Powf,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Atan2,
    Sinh,
    Cosh,
    Tanh,
}

impl MathFn {
    /// Every function, with its method's name.
    pub const ALL: [(Self, &'static str); 27] = [
        (Self::Floor, "floor"),
        (Self::Ceil, "ceil"),
        (Self::Trunc, "trunc"),
        (Self::Round, "round"),
        (Self::RoundTiesEven, "round_ties_even"),
        (Self::Sqrt, "sqrt"),
        (Self::MulAdd, "mul_add"),
        (Self::Cbrt, "cbrt"),
        (Self::Hypot, "hypot"),
        (Self::Exp, "exp"),
        (Self::Exp2, "exp2"),
        (Self::ExpM1, "exp_m1"),
        (Self::Ln, "ln"),
        (Self::Log2, "log2"),
        (Self::Log10, "log10"),
        (Self::Ln1p, "ln_1p"),
        (Self::Powf, "powf"),
        (Self::Sin, "sin"),
        (Self::Cos, "cos"),
        (Self::Tan, "tan"),
        (Self::Asin, "asin"),
        (Self::Acos, "acos"),
        (Self::Atan, "atan"),
        (Self::Atan2, "atan2"),
        (Self::Sinh, "sinh"),
        (Self::Cosh, "cosh"),
        (Self::Tanh, "tanh"),
    ];

    /// The method's name in `std`.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// The number of operands, `self` included.
    pub fn arity(self) -> usize {
        match self {
            Self::MulAdd => 3,
            Self::Hypot | Self::Powf | Self::Atan2 => 2,
            _ => 1,
        }
    }

    /// Whether every device gives the same bits.
    pub fn is_exact(self) -> bool {
        self <= Self::MulAdd
    }
}

/// What device code may ask. Each answer is fixed for one invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The invocation's index in its workgroup, a `u32`.
    LocalIndex,
    /// The workgroup's index in its dispatch, a `u32`.
    GroupIndex,
    /// An input, as a `u32` or `u64`. On a GPU the entry's field for it says where it lies; of a field of 8
    /// bytes, a `u32` is the low half.
    Input(Input),
    /// The `u32` setting with this id, which the driver knows as it compiles.
    Setting(u32),
    /// A `u32` zero that a driver cannot see to be zero.
    HiddenZero(HiddenZero),
}

/// The zeros that are hidden from a driver. Dispatches lie along x, which gives two that do not cancel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum HiddenZero {
    /// The workgroup's place along y.
    GroupY,
    /// The workgroup's place along z.
    GroupZ,
    /// One that seems to differ between the invocations of a subgroup.
    Varying,
}

/// Operations of devices. Operands have the result's type unless said otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MachineOp {
    /// `1 / x`, within 2.5 units in the last place of an `f32`.
    Reciprocal,
    /// `1 / sqrt(x)`, within 2 such units.
    InverseRoot,
    /// The device's own division, which may be a few units off.
    Quotient,
    /// The device's own form of a function of one operand, with whatever error it has.
    Estimate(MathFn),
    /// A float, rounded towards zero. It is within the range of the result's integer type.
    Truncate,
    /// This many of an integer's low bits, extended as its type's sign says.
    Extend(u32),
    /// An integer plus this constant. It stands only as an area's index, where it is an immediate offset. A `u32`
    /// operand may have wrapped below zero.
    Displaced(i32),
    /// The result of the module's routine with this index.
    Call(u32),
}
