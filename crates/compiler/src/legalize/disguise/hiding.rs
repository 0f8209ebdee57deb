//! What a driver can see of a value, and the ways to hide it.

use crate::ir::{
    BinaryOp, Block, Builder, Expr, ExprKind, HiddenZero, MachineOp, Query, ScalarType, Statement, VariableId,
};
use crate::target::Disguises;
use kernel_abi::gpu::setting;

/// What a driver can work out of a value as it compiles.
#[derive(Clone, Copy, Default)]
pub(super) struct Seen {
    /// Whether it is made only of constants and settings.
    pub foreseen: bool,
    /// The bits of a constant.
    pub literal: Option<u64>,
    /// Whether it is an integer sum, difference, product or quotient, perhaps cut to a narrow type.
    pub computed: bool,
}

impl Seen {
    pub fn of(kind: &ExprKind, operands: &[Self]) -> Self {
        use BinaryOp::{Add, Divide, Multiply, Subtract};
        let computed = match kind {
            ExprKind::Binary(op, ..) => matches!(op, Add | Subtract | Multiply | Divide),
            ExprKind::Machine(MachineOp::Extend(_), _) => operands[0].computed,
            _ => false,
        };
        let foreseen = !operands.is_empty() && operands.iter().all(|operand| operand.foreseen);
        Self { foreseen: foreseen && !matches!(kind, ExprKind::Load(_)), literal: None, computed }
    }
}

/// A zero that is hidden from the driver which a setting names, and plain to any other.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Zero(pub HiddenZero, pub u32);

pub(super) const NVIDIA: Zero = Zero(HiddenZero::GroupY, setting::NVIDIA);

/// The disguises of one function.
pub(super) struct Disguise {
    /// Whether more than NVIDIA's assembler will read the code.
    pub is_vulkan: bool,
    pub fast_math: bool,
    zeros: Vec<(Zero, VariableId)>,
}

/// Whether the driver is NVIDIA's.
pub(super) fn on_nvidia() -> Expr {
    Expr::setting(setting::NVIDIA).differs(Expr::word(0))
}

impl Disguise {
    pub fn new(from: Disguises, fast_math: bool) -> Self {
        Self { is_vulkan: from == Disguises::Vulkan, fast_math, zeros: Vec::new() }
    }

    /// What the function must start with.
    pub fn prologue(&self) -> Block {
        let define = |&(Zero(hidden, setting), variable)| {
            Statement::Assign(
                variable,
                Expr::query(Query::HiddenZero(hidden), ScalarType::U32) * Expr::setting(setting),
            )
        };
        self.zeros.iter().map(define).collect()
    }

    pub fn zero(&mut self, code: &mut Builder<'_>, zero: Zero) -> Expr {
        let known = self.zeros.iter().find(|(known, _)| *known == zero).map(|&(_, variable)| variable);
        let variable = known.unwrap_or_else(|| code.function.add_variable("zero", ScalarType::U32));
        self.zeros.extend(known.is_none().then_some((zero, variable)));
        code.function.read(variable)
    }

    /// The same number, whose low bits the driver neither knows nor can trace.
    pub fn blurred(&mut self, code: &mut Builder<'_>, value: Expr, zero: Zero) -> Expr {
        let ty = value.ty;
        let bits = if ty.is_float() { value.unsigned_bits() } else { value };
        let zero = self.zero(code, zero).cast(bits.ty);
        (bits ^ zero).into_scalar(ty)
    }

    /// The same integer. If it has 64 bits, either half of the result seems to NVIDIA's driver to need its high half.
    pub fn kept_wide(&mut self, code: &mut Builder<'_>, value: Expr) -> Expr {
        if value.ty.bits() == 64 { value >> self.zero(code, NVIDIA) } else { value }
    }
}
