//! Short ways to make and inspect expressions and statements. Nothing is simplified.

use super::{Area, BinaryOp, Block, Expr, ExprKind, Memory, Place, ReduceOp, ScalarType, Statement};
use super::{ArrayId, AtomicOp, Function, MachineOp, Query, UnaryOp, VariableId};

impl Expr {
    /// A constant, from its bits.
    pub fn constant(ty: ScalarType, bits: u64) -> Self {
        Self { ty, kind: ExprKind::Constant(bits & ty.mask()) }
    }

    /// An integer constant, wrapped to its type.
    pub fn integer(ty: ScalarType, number: i128) -> Self {
        Self::constant(ty, ty.wrap(number))
    }

    /// A `u32` constant.
    pub fn word(value: u32) -> Self {
        Self::constant(ScalarType::U32, value.into())
    }

    /// A `bool` constant.
    pub fn boolean(value: bool) -> Self {
        Self::constant(ScalarType::Bool, value.into())
    }

    /// The value of type `ty` at `place`.
    pub fn load(ty: ScalarType, place: Place) -> Self {
        Self { ty, kind: ExprKind::Load(place) }
    }

    /// A device's operation, whose result has type `ty`.
    pub(crate) fn machine(ty: ScalarType, op: MachineOp, operands: impl Into<Vec<Self>>) -> Self {
        Self { ty, kind: ExprKind::Machine(op, operands.into()) }
    }

    /// The answer to a query.
    pub(crate) fn query(query: Query, ty: ScalarType) -> Self {
        Self { ty, kind: ExprKind::Query(query) }
    }

    /// A setting's value.
    pub(crate) fn setting(id: u32) -> Self {
        Self::query(Query::Setting(id), ScalarType::U32)
    }

    /// Moves this out, leaving a constant behind.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::word(0))
    }

    /// The low and the high word of a 64-bit integer.
    pub(crate) fn halves(self) -> [Self; 2] {
        let bits = self.cast(ScalarType::U64);
        [bits.clone(), bits >> Self::word(32)].map(|half| half.cast(ScalarType::U32))
    }

    /// The `u64` with this low and this high word.
    pub fn join_halves([low, high]: [Self; 2]) -> Self {
        low.cast(ScalarType::U64) | high.cast(ScalarType::U64) << Self::word(32)
    }

    /// `op self`.
    pub fn unary(self, op: UnaryOp) -> Self {
        let ty = match op {
            UnaryOp::CountOnes | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros => ScalarType::U32,
            UnaryOp::FromHalf(_) => ScalarType::F32,
            UnaryOp::ToHalf(_) => ScalarType::U16,
            _ => self.ty,
        };
        Self { ty, kind: ExprKind::Unary(op, Box::new(self)) }
    }

    /// `self op right`.
    pub fn binary(self, op: BinaryOp, right: Self) -> Self {
        let ty = if op.is_comparison() { ScalarType::Bool } else { self.ty };
        Self { ty, kind: ExprKind::Binary(op, Box::new(self), Box::new(right)) }
    }

    /// `self == right`.
    pub fn equals(self, right: Self) -> Self {
        self.binary(BinaryOp::Equal, right)
    }

    /// `self != right`.
    pub fn differs(self, right: Self) -> Self {
        self.binary(BinaryOp::NotEqual, right)
    }

    /// `self < right`.
    pub fn less(self, right: Self) -> Self {
        self.binary(BinaryOp::Less, right)
    }

    /// `self <= right`.
    pub fn at_most(self, right: Self) -> Self {
        self.binary(BinaryOp::LessEqual, right)
    }

    /// `if self { then } else { otherwise }`.
    pub fn select(self, then: Self, otherwise: Self) -> Self {
        Self { ty: then.ty, kind: ExprKind::Select(Box::new([self, then, otherwise])) }
    }

    /// `self as ty`, or `self` if it has that type. To `bool` it is `self != 0`.
    pub fn cast(self, ty: ScalarType) -> Self {
        match ty {
            _ if self.ty == ty => self,
            ScalarType::Bool => {
                let zero = Self::constant(self.ty, 0);
                self.differs(zero)
            }
            _ => Self { ty, kind: ExprKind::Cast(Box::new(self)) },
        }
    }

    /// The same bits as type `ty`, or `self` if it has that type.
    pub fn bitcast(self, ty: ScalarType) -> Self {
        if self.ty == ty { self } else { Self { ty, kind: ExprKind::Bitcast(Box::new(self)) } }
    }

    /// The value's bits, as an unsigned integer of its own size.
    pub(crate) fn unsigned_bits(self) -> Self {
        let unsigned = ScalarType::integer(8 * self.ty.bytes(), false);
        if self.ty.is_float() { self.bitcast(unsigned) } else { self.cast(unsigned) }
    }

    /// The value of type `ty` whose bits this integer holds. For a float it has the float's width.
    pub(crate) fn into_scalar(self, ty: ScalarType) -> Self {
        if ty.is_float() { self.bitcast(ty) } else { self.cast(ty) }
    }

    /// The bits, if this is a constant.
    pub fn as_constant(&self) -> Option<u64> {
        if let ExprKind::Constant(bits) = self.kind { Some(bits) } else { None }
    }

    /// The value, if this is an integer constant.
    pub(crate) fn as_number(&self) -> Option<i128> {
        self.as_constant().map(|bits| self.ty.number(bits))
    }

    /// Whether this is a constant by which any integer can be divided.
    pub(crate) fn is_safe_divisor(&self) -> bool {
        self.as_number().is_some_and(|number| number > 0)
    }

    /// An area's index as what varies of it, if anything, and an immediate offset. A `u32` that varies counts as signed:
    /// it may have wrapped below zero, and [`Place::MOST_NARROW_INDEX`] keeps it from seeming to.
    pub fn as_displaced(&self) -> (Option<&Self>, i64) {
        match &self.kind {
            ExprKind::Constant(bits) => (None, *bits as i64),
            ExprKind::Machine(MachineOp::Displaced(offset), base) => (base.first(), (*offset).into()),
            _ => (Some(self), 0),
        }
    }

    /// The variable, if this only reads one.
    pub fn as_variable(&self) -> Option<VariableId> {
        if let ExprKind::Variable(variable) = self.kind { Some(variable) } else { None }
    }

    /// Where the host finds this value, if it is an argument or a captured scalar.
    pub(crate) fn as_source(&self) -> Option<kernel_abi::Source> {
        match self.kind {
            ExprKind::Argument(index) => Some(kernel_abi::Source::Argument(index)),
            ExprKind::Captured(offset) => Some(kernel_abi::Source::Context(offset)),
            _ => None,
        }
    }

    /// The same operation on other operands, which `map` makes from the present ones in order.
    pub(crate) fn map_operands(&self, mut map: impl FnMut(&Self) -> Self) -> Self {
        let kind = match &self.kind {
            ExprKind::Load(Place { memory, indices }) => {
                ExprKind::Load(Place { memory: *memory, indices: indices.iter().map(map).collect() })
            }
            ExprKind::Unary(op, operand) => ExprKind::Unary(*op, Box::new(map(operand))),
            ExprKind::Binary(op, left, right) => {
                ExprKind::Binary(*op, Box::new(map(left)), Box::new(map(right)))
            }
            ExprKind::Select(operands) => ExprKind::Select(Box::new(operands.each_ref().map(map))),
            ExprKind::Cast(operand) => ExprKind::Cast(Box::new(map(operand))),
            ExprKind::Bitcast(operand) => ExprKind::Bitcast(Box::new(map(operand))),
            ExprKind::Math(function, operands) => {
                ExprKind::Math(*function, operands.iter().map(map).collect())
            }
            ExprKind::Machine(op, operands) => ExprKind::Machine(*op, operands.iter().map(map).collect()),
            atom => atom.clone(),
        };
        Self { ty: self.ty, kind }
    }

    /// Whether this has no operands and reads no memory.
    pub fn is_atom(&self) -> bool {
        use ExprKind::{Argument, Captured, Constant, Query, Variable};
        matches!(self.kind, Constant(_) | Variable(_) | Argument(_) | Captured(_) | Query(_))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl std::ops::$trait for Expr {
            type Output = Self;

            fn $method(self, right: Self) -> Self {
                self.binary(BinaryOp::$op, right)
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl ShiftLeft, Shr shr ShiftRight,
}

impl std::ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(UnaryOp::Not)
    }
}

impl From<ReduceOp> for BinaryOp {
    fn from(op: ReduceOp) -> Self {
        match op {
            ReduceOp::Add => Self::Add,
            ReduceOp::Mul => Self::Multiply,
            ReduceOp::Min => Self::Min,
            ReduceOp::Max => Self::Max,
            ReduceOp::And => Self::And,
            ReduceOp::Or => Self::Or,
            ReduceOp::Xor => Self::Xor,
        }
    }
}

impl Place {
    /// A place in an area.
    pub fn area(area: Area, index: Expr) -> Self {
        Self { memory: Memory::Area(area), indices: vec![index] }
    }

    /// An element of an array.
    pub fn element(array: ArrayId, indices: Vec<Expr>) -> Self {
        Self { memory: Memory::Array(array), indices }
    }
}

impl AtomicOp {
    /// The type that is accessed, by a statement of `function` with this result.
    pub fn ty(&self, function: &Function, result: Option<VariableId>) -> ScalarType {
        match self {
            Self::Load => function[result.expect("an atomic load has a result")].ty,
            Self::Store(value) | Self::Update(_, value) | Self::CompareExchange(_, value) => value.ty,
        }
    }
}

impl Statement {
    /// A `Reduce` as an assignment and an `Update` as a store, for where no other iteration shares the target.
    pub(crate) fn into_plain(self) -> Self {
        match self {
            Self::Reduce(variable, op, value) => {
                let old = Expr { ty: value.ty, kind: ExprKind::Variable(variable) };
                Self::Assign(variable, old.binary(op.into(), value))
            }
            Self::Update(place, op, value) => {
                Self::Store(place.clone(), Expr::load(value.ty, place).binary(op.into(), value))
            }
            other => other,
        }
    }

    /// An `If` with nothing to do otherwise.
    pub fn when(condition: Expr, then: Block) -> Self {
        Self::If { condition, then, otherwise: Block::new() }
    }
}
