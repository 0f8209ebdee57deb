//! Keeps Vulkan drivers from recognising idioms that they then get wrong. Unless another is named, the driver is
//! NVIDIA's (580). The faults are listed in `docs/internals/driver-faults.md`.

use crate::Flavour;
use crate::writer::{Value, Writer};
use kernel_abi::gpu::specialization::DISGUISE_COMPARISONS;
use kernel_compiler::ir::{BinaryOp, ScalarType, UnaryOp};
use rspirv::spirv::{BuiltIn, Op};

fn orders(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Min | BinaryOp::Max)
}

/// Whether a shift by `distance` moves whole bytes, and not whole words.
fn moves_bytes(distance: u64) -> bool {
    distance.is_multiple_of(8) && !distance.is_multiple_of(32)
}

fn is_unsigned_word(ty: ScalarType) -> bool {
    ty.is_integer() && !ty.is_signed() && ty.bits() == 32
}

impl Writer<'_> {
    /// The same integer. If it has 64 bits, either half of the result seems to a Vulkan driver to need its high half.
    pub fn kept_wide(&mut self, value: Value) -> Value {
        if self.flavour != Flavour::Vulkan || value.ty.bits() != 64 {
            return value;
        }
        let zero = self.built_in(BuiltIn::WorkgroupId, 1);
        self.binary(BinaryOp::ShiftRight, value, zero)
    }

    /// The same number, whose low bits a Vulkan driver neither knows nor can trace. Dispatches lie along x, which
    /// gives a zero that it cannot see.
    pub fn blurred(&mut self, value: Value) -> Value {
        self.blurred_by_axis(value, 1)
    }

    fn blurred_by_axis(&mut self, value: Value, axis: u32) -> Value {
        if self.flavour != Flavour::Vulkan {
            return value;
        }
        let zero = self.built_in(BuiltIn::WorkgroupId, axis);
        self.mixed_with(value, zero)
    }

    /// `value ^ zero`, for any number and a `u32`.
    fn mixed_with(&mut self, value: Value, zero: Value) -> Value {
        if value.ty.is_float() {
            let bits = self.bitcast(value, ScalarType::integer(value.ty.bits(), false));
            let bits = self.mixed_with(bits, zero);
            return self.bitcast(bits, value.ty);
        }
        let zero =
            if value.ty.bits() == 64 { self.cast(zero, value.ty) } else { self.bitcast(zero, value.ty) };
        self.operation(Op::BitwiseXor, value.ty, &[value, zero])
    }

    /// The operands of any `op`, a kernel's or the emitter's own.
    pub fn disguised_operands(&mut self, op: BinaryOp, mut operands: [Value; 2]) -> [Value; 2] {
        let ty = operands[0].ty;
        if self.flavour != Flavour::Vulkan || operands.iter().all(|&operand| self.is_foreseen(operand)) {
            return operands;
        }
        // The driver finds `(x << 3) > 0` true for a negative result of 64 bits.
        if orders(op) && ty.is_integer() && ty.is_signed() && ty.bits() == 64 {
            operands = operands.map(|operand| self.kept_wide(operand));
        }
        let hidden = self.misleading_operands(op, operands);
        operands =
            [0, 1].map(|side| if hidden[side] { self.blurred(operands[side]) } else { operands[side] });
        if ty.is_integer() && matches!(op, BinaryOp::Less | BinaryOp::LessEqual) {
            // So `a < b`, `a <= b` and `a == b` all differ, and `b < a` is the negation of the second.
            let side = usize::from(op == BinaryOp::LessEqual);
            operands[side] = self.blurred_on_request(operands[side]);
        }
        operands
    }

    /// Which operands the driver must not see. Most are constants, which cost nothing to blur inside a loop.
    fn misleading_operands(&self, op: BinaryOp, operands: [Value; 2]) -> [bool; 2] {
        let ty = operands[0].ty;
        let foreseen = operands.map(|operand| self.is_foreseen(operand));
        let computed = operands.map(|operand| self.body.computed.contains(&operand.id));
        let literals =
            |test: &dyn Fn(u64) -> bool| operands.map(|operand| self.literal(operand).is_some_and(test));
        let may_be = |test: fn(u64) -> bool| {
            [0, 1].map(|side| foreseen[side] && self.literal(operands[side]).is_none_or(test))
        };
        let distance = |test| [false, may_be(test)[1]];
        match op {
            // The driver reasons about a float's range as if there were no NaN, as in `x.min(1.0).max(0.0)`.
            _ if ty.is_float() && orders(op) => foreseen,
            // Lavapipe gives zero for `0.0 / x` and `x / 0.0`.
            BinaryOp::Divide if ty.is_float() => may_be(|bits| bits == 0),
            _ if !ty.is_integer() => [false; 2],

            // It takes a sum's comparison with these for a test of overflow in 8 or 16 bits, which it does in 32.
            BinaryOp::Less | BinaryOp::LessEqual if ty.bits() >= 32 => literals(&|bits| {
                matches!(bits as i32, -128 | -129 | 255 | 256 | -32768 | -32769 | 65535 | 65536)
            }),

            // It drops the negation in `(-x).max(y).max(z)`. It finds negations in other arithmetic, and `max` in an
            // `if`, so both ends are hidden.
            BinaryOp::Min | BinaryOp::Max if ty.is_signed() => computed,
            BinaryOp::Subtract => [self.literal(operands[0]) == Some(0), false],
            BinaryOp::Xor if ty.is_signed() || computed.contains(&true) => {
                literals(&|bits| bits == u32::MAX.into())
            }

            // It divides by way of floats: see `disguised_for_conversion`.
            BinaryOp::Divide | BinaryOp::Remainder if is_unsigned_word(ty) && !foreseen[1] => [true; 2],

            // It finds swaps of bytes, and gives junk for a swap of two. Each moves a byte down.
            BinaryOp::ShiftRight | BinaryOp::RotateLeft => distance(moves_bytes),
            BinaryOp::Divide => {
                [literals(&|bits| bits.is_power_of_two() && moves_bytes(bits.ilog2().into()))[1], false]
            }

            // It does `(x as i64) << 31` as a product with a negative factor of 32 bits.
            BinaryOp::ShiftLeft if ty.bits() == 64 => distance(|bits| bits % 64 == 31),
            _ => [false; 2],
        }
    }

    /// The same integer, blurred under [`DISGUISE_COMPARISONS`].
    fn blurred_on_request(&mut self, value: Value) -> Value {
        let zero = self.body.comparison_zero.unwrap_or_else(|| {
            self.in_prologue(|writer| {
                let zero = writer.built_in(BuiltIn::WorkgroupId, 2);
                let is_wanted = writer.specialization_constant(DISGUISE_COMPARISONS);
                writer.binary(BinaryOp::Multiply, zero, is_wanted)
            })
        });
        self.body.comparison_zero = Some(zero);
        self.mixed_with(value, zero)
    }

    /// A float constant. The driver takes a choice between `1.0` and `-0.0` for a comparison's result as a float.
    pub fn disguised_constant(&mut self, ty: ScalarType, bits: u64) -> Value {
        let constant = self.constant(ty, bits);
        if bits == ty.float_bits(-0.0) { self.blurred(constant) } else { constant }
    }

    /// An integer on its way to a float. The driver converts `-1i16 as u32` as if it were still signed.
    pub fn disguised_for_conversion(&mut self, value: Value) -> Value {
        if is_unsigned_word(value.ty) && !self.is_foreseen(value) { self.blurred(value) } else { value }
    }

    /// The end of a loop's range. The driver can crash on a loop that it finds empty wherever it starts.
    pub fn disguised_end(&mut self, [start, end]: [Value; 2]) -> Value {
        if self.is_foreseen(end) && !self.is_foreseen(start) { self.blurred(end) } else { end }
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
        let is = |value, number| self.flavour == Flavour::Vulkan && self.literal(value) == Some(number);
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
