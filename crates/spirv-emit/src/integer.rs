//! Integer operators. Those on 8 and 16 bits work on 32 and wrap afterwards, which every device can do.

use crate::Flavour;
use crate::writer::{Value, Writer, register_type};
use kernel_compiler::ir::{BinaryOp, ScalarType, UnaryOp};
use rspirv::spirv::{GlslStd450Op as GLOp, Op, OpenclStd100Op as CLOp};

impl Writer<'_> {
    /// Restores the bits of a register that lie above its value's type.
    fn wrap(&mut self, value: Value) -> Value {
        let ty = value.ty;
        if ty.bits() >= 32 {
            value
        } else if ty.is_signed() {
            let unused = self.word(32 - ty.bits());
            let raised = self.operation(Op::ShiftLeftLogical, ty, &[value, unused]);
            self.operation(Op::ShiftRightArithmetic, ty, &[raised, unused])
        } else {
            self.with_constant(BinaryOp::And, value, ty.mask())
        }
    }

    fn wrapping(&mut self, op: Op, operands: &[Value]) -> Value {
        let value = self.operation(op, operands[0].ty, operands);
        self.wrap(value)
    }

    pub fn integer_cast(&mut self, mut value: Value, to: ScalarType) -> Value {
        let from = value.ty;
        let width = register_type(to).bits();
        if register_type(from).bits() != width {
            let op = if from.is_signed() { Op::SConvert } else { Op::UConvert };
            value = self.operation(op, ScalarType::integer(width, from.is_signed()), &[value]);
        }
        let value = self.bitcast(value, to);
        let fits = to.limits().0 <= from.limits().0 && from.limits().1 <= to.limits().1;
        match self.flavour {
            _ if fits || to.bits() >= 32 => value,
            Flavour::Vulkan => self.disguised_narrow(value),
            _ => self.wrap(value),
        }
    }

    pub fn integer_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        if let Some(value) = self.by_parity(op, left, right) {
            return value;
        }
        let (ty, operands) = (left.ty, [left, right]);
        let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        match op {
            BinaryOp::Add => self.wrapping(Op::IAdd, &operands),
            BinaryOp::Subtract => self.wrapping(Op::ISub, &operands),
            BinaryOp::Multiply => self.wrapping(Op::IMul, &operands),
            BinaryOp::Divide => self.operation(by_sign(Op::SDiv, Op::UDiv), ty, &operands),
            // Vulkan leaves `OpSRem` undefined for negative operands, and NVIDIA gets them wrong.
            BinaryOp::Remainder if ty.is_signed() => {
                let quotient = self.operation(Op::SDiv, ty, &operands);
                let product = self.operation(Op::IMul, ty, &[quotient, right]);
                self.operation(Op::ISub, ty, &[left, product])
            }
            BinaryOp::Remainder => self.operation(Op::UMod, ty, &operands),
            BinaryOp::Min if ty.is_signed() => self.standard(GLOp::SMin, CLOp::s_min, &operands),
            BinaryOp::Min => self.standard(GLOp::UMin, CLOp::u_min, &operands),
            BinaryOp::Max if ty.is_signed() => self.standard(GLOp::SMax, CLOp::s_max, &operands),
            BinaryOp::Max => self.standard(GLOp::UMax, CLOp::u_max, &operands),
            BinaryOp::And => self.operation(Op::BitwiseAnd, ty, &operands),
            BinaryOp::Or => self.operation(Op::BitwiseOr, ty, &operands),
            BinaryOp::Xor => self.operation(Op::BitwiseXor, ty, &operands),
            BinaryOp::ShiftLeft => {
                let amount = self.shift_amount(ty, right);
                self.wrapping(Op::ShiftLeftLogical, &[left, amount])
            }
            BinaryOp::ShiftRight => {
                let amount = self.shift_amount(ty, right);
                self.operation(by_sign(Op::ShiftRightArithmetic, Op::ShiftRightLogical), ty, &[left, amount])
            }
            BinaryOp::RotateLeft => {
                let (bits, zero) = (self.unsigned(left), self.word(0));
                let back = self.binary(BinaryOp::Subtract, zero, right);
                let high = self.binary(BinaryOp::ShiftLeft, bits, right);
                let low = self.binary(BinaryOp::ShiftRight, bits, back);
                let rotated = self.binary(BinaryOp::Or, high, low);
                self.cast(rotated, ty)
            }
            BinaryOp::Equal => self.operation(Op::IEqual, ScalarType::Bool, &operands),
            BinaryOp::NotEqual => self.operation(Op::INotEqual, ScalarType::Bool, &operands),
            BinaryOp::Less => {
                self.operation(by_sign(Op::SLessThan, Op::ULessThan), ScalarType::Bool, &operands)
            }
            BinaryOp::LessEqual => {
                self.operation(by_sign(Op::SLessThanEqual, Op::ULessThanEqual), ScalarType::Bool, &operands)
            }
        }
    }

    /// An instruction that both extended sets have.
    pub fn standard(&mut self, vulkan: GLOp, opencl: CLOp, operands: &[Value]) -> Value {
        self.extended(if self.is_opencl() { opencl as u32 } else { vulkan as u32 }, operands)
    }

    /// `amount` modulo the width of `ty`. Compilers built on LLVM want it as wide as the shifted value.
    fn shift_amount(&mut self, ty: ScalarType, amount: Value) -> Value {
        let amount = self.with_constant(BinaryOp::And, amount, u64::from(ty.bits() - 1));
        if self.is_opencl() && ty.bits() == 64 { self.cast(amount, ScalarType::U64) } else { amount }
    }

    pub fn shift(&mut self, op: BinaryOp, value: Value, amount: u32) -> Value {
        let amount = self.word(amount);
        self.binary(op, value, amount)
    }

    fn unsigned(&mut self, value: Value) -> Value {
        self.cast(value, ScalarType::integer(value.ty.bits(), false))
    }

    /// The low and the high word of a `u64`.
    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        let high = self.shift(BinaryOp::ShiftRight, value, 32);
        [value, high].map(|half| self.cast(half, ScalarType::U32))
    }

    pub fn join_halves(&mut self, low: Value, high: Value) -> Value {
        let [low, high] = [low, high].map(|half| self.cast(half, ScalarType::U64));
        let high = self.shift(BinaryOp::ShiftLeft, high, 32);
        self.binary(BinaryOp::Or, low, high)
    }

    pub fn integer_unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        let ty = operand.ty;
        match op {
            UnaryOp::Negate => {
                let zero = self.constant(ty, 0);
                self.binary(BinaryOp::Subtract, zero, operand)
            }
            UnaryOp::Not => self.with_constant(BinaryOp::Xor, operand, ty.mask()),
            UnaryOp::Abs if !ty.is_signed() => operand,
            UnaryOp::Abs => {
                let negated = self.integer_unary(UnaryOp::Negate, operand);
                self.binary(BinaryOp::Max, operand, negated)
            }
            _ => {
                let bits = self.unsigned(operand);
                let value = if ty.bits() == 64 {
                    self.bits_of_two_words(op, bits)
                } else {
                    self.bits_of_one_word(op, bits)
                };
                if op == UnaryOp::ReverseBits { self.cast(value, ty) } else { value }
            }
        }
    }

    /// Counts or reverses the bits of a `u64`. Vulkan's bit instructions take only 32 bits.
    fn bits_of_two_words(&mut self, op: UnaryOp, operand: Value) -> Value {
        let [low, high] = self.halves(operand).map(|half| self.bits_of_one_word(op, half));
        let (near, far) = match op {
            UnaryOp::CountOnes => return self.binary(BinaryOp::Add, low, high),
            UnaryOp::ReverseBits => return self.join_halves(high, low),
            UnaryOp::LeadingZeros => (high, low),
            _ => (low, high),
        };
        let is_empty = self.with_constant(BinaryOp::Equal, near, 32);
        let both = self.binary(BinaryOp::Add, near, far);
        self.select(is_empty, both, near)
    }

    /// Counts or reverses the bits of an unsigned integer of at most 32 bits, giving a `u32`.
    fn bits_of_one_word(&mut self, op: UnaryOp, operand: Value) -> Value {
        let width = operand.ty.bits();
        let word = self.cast(operand, ScalarType::U32);
        match op {
            UnaryOp::CountOnes if self.is_opencl() => self.extended(CLOp::popcount as u32, &[word]),
            UnaryOp::CountOnes => {
                let word = self.blurred(word);
                self.operation(Op::BitCount, word.ty, &[word])
            }
            UnaryOp::LeadingZeros if self.is_opencl() => {
                let zeros = self.extended(CLOp::clz as u32, &[word]);
                self.with_constant(BinaryOp::Subtract, zeros, u64::from(32 - width))
            }
            UnaryOp::LeadingZeros => {
                // For zero, the highest bit's position is -1.
                let (highest, last) = (self.extended(GLOp::FindUMsb as u32, &[word]), self.word(width - 1));
                self.binary(BinaryOp::Subtract, last, highest)
            }
            UnaryOp::TrailingZeros => {
                let lowest = self.standard(GLOp::FindILsb, CLOp::ctz, &[word]);
                self.with_constant(BinaryOp::Min, lowest, width.into())
            }
            _ => {
                let reversed = match self.is_opencl() {
                    true => self.reverse_by_swaps(word),
                    false => self.operation(Op::BitReverse, word.ty, &[word]),
                };
                self.shift(BinaryOp::ShiftRight, reversed, 32 - width)
            }
        }
    }

    /// OpenCL has `OpBitReverse` only as an extension.
    fn reverse_by_swaps(&mut self, mut word: Value) -> Value {
        for (distance, mask) in
            [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff), (16, 0xffff)]
        {
            let lowered = self.shift(BinaryOp::ShiftRight, word, distance);
            let [high, low] = [lowered, word].map(|part| self.with_constant(BinaryOp::And, part, mask));
            let raised = self.shift(BinaryOp::ShiftLeft, low, distance);
            word = self.binary(BinaryOp::Or, high, raised);
        }
        word
    }
}
