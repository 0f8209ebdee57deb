//! Keeps NVIDIA's compiler (580) from recognising integer idioms that it then gets wrong. The faults are listed in
//! `docs/vulkan.md`.

use crate::Flavour;
use crate::writer::{Value, Writer};
use kernel_compiler::ir::{BinaryOp, ScalarType, UnaryOp};
use rspirv::spirv::{BuiltIn, Op};

impl Writer<'_> {
    /// The same integer, of which a Vulkan driver knows nothing. Dispatches lie along x, which gives a hidden zero.
    pub fn opaque(&mut self, value: Value) -> Value {
        if self.flavour != Flavour::Vulkan {
            return value;
        }
        let zero = self.built_in(BuiltIn::WorkgroupId, 1);
        if value.ty.bits() == 64 {
            // Either half of the result then seems to need the high half.
            return self.binary(BinaryOp::ShiftRight, value, zero);
        }
        let zero = self.cast(zero, value.ty);
        self.binary(BinaryOp::Xor, value, zero)
    }

    /// An integer that a float was converted to. Where only the low half of 64 bits is used, the driver converts to
    /// 32 bits instead, which saturates.
    pub fn disguised_conversion(&mut self, value: Value) -> Value {
        if value.ty.bits() == 64 { self.opaque(value) } else { value }
    }

    /// The result of a kernel's `op` whose right operand is no constant. The driver takes `a * b / a != b` and
    /// `a as u64 * b as u64 > u32::MAX as u64` for a test of overflow, which it then fails to compile. In
    /// `x & flag as u64` it finds the low bit of `x`, as [`Self::by_parity`] tells.
    pub fn disguised_result(&mut self, op: BinaryOp, result: Value) -> Value {
        let is_wide_product = op == BinaryOp::Multiply && result.ty.bits() == 64;
        if (is_wide_product || matches!(op, BinaryOp::Divide | BinaryOp::And)) && result.ty.is_integer() {
            self.opaque(result)
        } else {
            result
        }
    }

    /// An integer of 8 or 16 bits, extended from the low bits of its register. Where the driver sees an extension it
    /// does later operations in the narrow type. It then counts a byte's bits wrongly, and fails to compile `signum`.
    pub fn disguised_narrow(&mut self, value: Value) -> Value {
        if self.flavour != Flavour::Vulkan {
            return value;
        }
        let op = if value.ty.is_signed() { Op::BitFieldSExtract } else { Op::BitFieldUExtract };
        let field = [value, self.word(0), self.word(value.ty.bits())];
        self.operation(op, value.ty, &field)
    }

    /// `x & 1`, `x % 2` and a 64-bit `x / 2`, by way of a bit field. NVIDIA's compiler (580) turns a product with
    /// the low bit of a 64-bit value into a selection that tests the wrong bits, as in `a[i % 2][i % 3]`. It also
    /// widens such a bit to 64 bits and finds it in `i - i / 2 * 2`, but does not look into a bit field.
    pub fn by_parity(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let ty = left.ty;
        let mut is = |value: Value, number| {
            self.flavour == Flavour::Vulkan && value.id == self.constant(ty, number).id
        };
        let whole = match op {
            BinaryOp::And if is(left, 1) => right,
            BinaryOp::And if is(right, 1) => left,
            BinaryOp::Remainder if is(right, 2) => left,
            BinaryOp::Divide if ty.bits() == 64 && is(right, 2) => left,
            _ => return None,
        };
        let field = [self.cast(whole, ScalarType::U32), self.word(0), self.word(1)];
        let bit = self.operation(Op::BitFieldUExtract, ScalarType::U32, &field);
        let mut rest = self.cast(bit, ty);
        if op != BinaryOp::And && ty.is_signed() {
            let is_negative = self.with_constant(BinaryOp::Less, whole, 0);
            let negated = self.integer_unary(UnaryOp::Negate, rest);
            rest = self.select(is_negative, negated, rest);
        }
        if op != BinaryOp::Divide {
            return Some(rest);
        }
        let even = self.binary(BinaryOp::Subtract, whole, rest);
        Some(self.shift(BinaryOp::ShiftRight, even, 1))
    }
}
