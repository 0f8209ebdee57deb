//! Keeps NVIDIA's compiler (580) from recognising integer idioms that it then gets wrong. The faults are listed in
//! `docs/vulkan.md`.

use crate::Flavour;
use crate::writer::{Value, Writer};
use kernel_compiler::ir::{BinaryOp, ScalarType, UnaryOp};
use rspirv::spirv::{BuiltIn, Op};

impl Writer<'_> {
    /// The same integer. If it has 64 bits, either half of the result seems to a Vulkan driver to need its high half.
    pub fn kept_wide(&mut self, value: Value) -> Value {
        if self.flavour != Flavour::Vulkan || value.ty.bits() != 64 {
            return value;
        }
        let zero = self.built_in(BuiltIn::WorkgroupId, 1);
        self.binary(BinaryOp::ShiftRight, value, zero)
    }

    /// The same integer, whose low bits a Vulkan driver neither knows nor can trace. Dispatches lie along x, which
    /// gives a zero that it cannot see.
    pub fn blurred(&mut self, value: Value) -> Value {
        self.blurred_by_axis(value, 1)
    }

    fn blurred_by_axis(&mut self, value: Value, axis: u32) -> Value {
        if self.flavour != Flavour::Vulkan {
            return value;
        }
        let zero = self.built_in(BuiltIn::WorkgroupId, axis);
        let zero =
            if value.ty.bits() == 64 { self.cast(zero, value.ty) } else { self.bitcast(zero, value.ty) };
        self.binary(BinaryOp::Xor, value, zero)
    }

    /// A kernel's `left op right`, where `right` is no constant.
    pub fn disguised_binary(&mut self, op: BinaryOp, mut operands: [Value; 2]) -> Value {
        let is_integer = operands[0].ty.is_integer();
        // The driver does `x & flag as u64` in one bit, and tests the low bit of 64 beside a high word of junk.
        if is_integer && op == BinaryOp::And {
            operands = operands.map(|operand| self.blurred(operand));
        }
        let result = self.binary(op, operands[0], operands[1]);
        // It takes `a * b / a != b` for a test of overflow, which it then fails to compile.
        if is_integer && op == BinaryOp::Divide { self.blurred(result) } else { result }
    }

    /// A kernel's `as`. The driver fails to compile some arithmetic on integers that it knows to be `bool`s, as in
    /// `signum`.
    pub fn disguised_cast(&mut self, value: Value, to: ScalarType) -> Value {
        let result = self.cast(value, to);
        // Another zero, which does not cancel when the result is blurred as an operand.
        if value.ty == ScalarType::Bool && to.is_integer() { self.blurred_by_axis(result, 2) } else { result }
    }

    /// An integer of 8 or 16 bits, extended from the low bits of its register. Where the driver sees an extension it
    /// does later operations in the narrow type. It then counts a byte's bits wrongly.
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
