//! Float operators and functions: which are instructions, and which are calls to the library.

use crate::Flavour;
use crate::writer::{Value, Writer, ids};
use kernel_abi::gpu::specialization::{EXACT_DIVIDE_F32, EXACT_DIVIDE_F64, EXACT_SQRT_F32, EXACT_SQRT_F64};
use kernel_compiler::ir::{BinaryOp, MathFn, ScalarType, UnaryOp};
use rspirv::spirv::{Decoration, GlslStd450Op as GLOp, Op, OpenclStd100Op as CLOp};

impl Writer<'_> {
    /// Forbids the driver to fuse or reorder the instruction that gave `value`, unless the kernel allows that.
    fn uncontracted(&mut self, value: Value) -> Value {
        let is_library = self.body.entry.is_none();
        if !self.is_opencl() && (is_library || !self.source.fast_math) {
            self.decorate(value.id, Decoration::NoContraction, &[]);
        }
        value
    }

    /// A conversion to or from a float. Unless it is marked, Mesa drops the rounding in `x as f32 as f64`.
    pub fn conversion(&mut self, op: Op, value: Value, to: ScalarType) -> Value {
        let converted = self.operation(op, to, &[value]);
        self.uncontracted(converted)
    }

    fn arithmetic(&mut self, op: Op, operands: &[Value]) -> Value {
        let value = self.operation(op, operands[0].ty, operands);
        self.uncontracted(value)
    }

    /// WGSL has no constant that is infinite or NaN, so for the exports such bits pass through a variable.
    pub fn float_constant(&mut self, ty: ScalarType, bits: u64) -> Value {
        if self.flavour != Flavour::VulkanDescriptors || ty.float(bits).is_finite() {
            return self.disguised_constant(ty, bits);
        }
        let bits = self.constant(ScalarType::integer(ty.bits(), false), bits);
        let type_id = self.value_type(bits.ty);
        let variable = Value { id: self.local_variable(type_id, "not_finite"), ..bits };
        self.effect(Op::Store, ids(&[variable.id, bits.id]));
        let bits = self.operation(Op::Load, bits.ty, &[variable]);
        self.bitcast(bits, ty)
    }

    pub fn float_unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        match op {
            UnaryOp::Negate => self.arithmetic(Op::FNegate, &[operand]),
            UnaryOp::Abs => self.standard(GLOp::FAbs, CLOp::fabs, &[operand]),
            _ => unreachable!("{op:?} is not defined on floats"),
        }
    }

    pub fn float_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let operands = [left, right];
        let exports = self.flavour == Flavour::VulkanDescriptors;
        match op {
            BinaryOp::Add => self.arithmetic(Op::FAdd, &operands),
            BinaryOp::Subtract => self.arithmetic(Op::FSub, &operands),
            BinaryOp::Multiply => self.arithmetic(Op::FMul, &operands),
            BinaryOp::Divide => {
                let native = |writer: &mut Self| writer.arithmetic(Op::FDiv, &operands);
                self.correctly_rounded("divide", [EXACT_DIVIDE_F32, EXACT_DIVIDE_F64], &operands, native)
            }
            BinaryOp::Remainder if self.is_opencl() => self.extended(CLOp::fmod as u32, &operands),
            BinaryOp::Remainder if exports => self.arithmetic(Op::FRem, &operands),
            BinaryOp::Remainder => self.call_library("remainder", &operands),
            BinaryOp::Min => self.standard(GLOp::NMin, CLOp::fmin, &operands),
            BinaryOp::Max => self.standard(GLOp::NMax, CLOp::fmax, &operands),
            BinaryOp::Equal => self.operation(Op::FOrdEqual, ScalarType::Bool, &operands),
            BinaryOp::NotEqual => self.operation(Op::FUnordNotEqual, ScalarType::Bool, &operands),
            BinaryOp::Less => self.operation(Op::FOrdLessThan, ScalarType::Bool, &operands),
            BinaryOp::LessEqual => self.operation(Op::FOrdLessThanEqual, ScalarType::Bool, &operands),
            _ => unreachable!("{op:?} is not defined on floats"),
        }
    }

    /// The `native` instruction where that is exact or need not be, and else the library's function.
    fn correctly_rounded(
        &mut self,
        name: &'static str,
        [single_is_exact, double_is_exact]: [u32; 2],
        operands: &[Value],
        native: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        if let Some(guess) = self.guess(name, operands) {
            return guess;
        }
        let is_double = operands[0].ty == ScalarType::F64;
        match self.flavour {
            _ if self.source.fast_math => native(self),
            Flavour::VulkanDescriptors => native(self),
            Flavour::LevelZero if is_double => native(self),
            Flavour::LevelZero => self.call_library(name, operands),
            Flavour::Vulkan => {
                let tested =
                    self.specialization_constant(if is_double { double_is_exact } else { single_is_exact });
                // A second try that shared comparisons with the first would keep each in a register.
                let library_name =
                    if name == "sqrt" && !is_double && self.body.held.is_some() { "slow_sqrt" } else { name };
                let is_exact = self.cast(tested, ScalarType::Bool);
                self.choose(is_exact, native, |writer| writer.call_library(library_name, operands))
            }
        }
    }

    pub fn math(&mut self, function: MathFn, operands: &[Value]) -> Value {
        let is_single = operands[0].ty == ScalarType::F32;
        let (vulkan, opencl) = instructions(function);
        match function {
            MathFn::Floor | MathFn::Ceil | MathFn::Trunc | MathFn::RoundTiesEven | MathFn::MulAdd => {
                let value = self.standard(vulkan.expect("Vulkan has these"), opencl, operands);
                self.uncontracted(value)
            }
            MathFn::Sqrt => {
                self.correctly_rounded("sqrt", [EXACT_SQRT_F32, EXACT_SQRT_F64], operands, |writer| {
                    let root = writer.standard(GLOp::Sqrt, CLOp::sqrt, operands);
                    writer.uncontracted(root)
                })
            }
            MathFn::Powf | MathFn::Exp2 if self.body.entry.is_none() => self.estimate(function, operands),
            _ if self.is_opencl() => self.extended(opencl as u32, operands),
            _ => match vulkan {
                Some(vulkan) if is_single && self.flavour == Flavour::VulkanDescriptors => {
                    self.extended(vulkan as u32, operands)
                }
                Some(vulkan) if is_single && self.source.fast_math && is_in_hardware(function) => {
                    self.extended(vulkan as u32, operands)
                }
                _ => self.call_library(function.name(), operands),
            },
        }
    }

    /// Inside the library, `exp2`, `powf(-1.0)` and `powf(-0.5)` stand for the device's own estimates.
    fn estimate(&mut self, function: MathFn, operands: &[Value]) -> Value {
        let ty = operands[0].ty;
        if function == MathFn::Exp2 {
            return self.standard(GLOp::Exp2, CLOp::exp2, operands);
        }
        let [root, reciprocal, one] =
            [-0.5, -1.0, 1.0].map(|number| self.constant(ty, ty.float_bits(number)));
        if operands[1] == root {
            return self.standard(GLOp::InverseSqrt, CLOp::rsqrt, &operands[..1]);
        }
        assert_eq!(operands[1], reciprocal, "the library raises only to the constant powers -1 and -0.5");
        self.operation(Op::FDiv, ty, &[one, operands[0]])
    }

    /// Rust's `as` from a float to an integer. SPIR-V's conversion is undefined out of range.
    pub fn saturating_cast(&mut self, value: Value, to: ScalarType) -> Value {
        let from = value.ty;
        let (least, greatest) = to.limits();
        let low = self.constant(from, from.float_bits(least as f64));
        // A power of two, so it is exact, as `greatest` may not be.
        let beyond = from.float_bits((greatest + 1) as f64);
        let high = self.constant(from, beyond - 1);

        let is_above_low = self.binary(BinaryOp::Less, low, value);
        let raised = self.select(is_above_low, value, low);
        let clamped = self.binary(BinaryOp::Min, raised, high);
        let op = if to.is_signed() { Op::ConvertFToS } else { Op::ConvertFToU };
        let converted = self.conversion(op, clamped, to);
        // Where only the low half of 64 bits is used, NVIDIA converts to 32 bits instead, which saturates.
        let mut result = self.kept_wide(converted);
        if from.float(beyond - 1) as i128 != greatest {
            let (overflows, greatest) =
                (self.binary(BinaryOp::Less, high, value), self.constant(to, to.wrap(greatest)));
            result = self.select(overflows, greatest, result);
        }
        if to.is_signed() {
            let (is_nan, zero) = (self.binary(BinaryOp::NotEqual, value, value), self.constant(to, 0));
            result = self.select(is_nan, zero, result);
        }
        result
    }
}

/// Whether GPUs estimate `function` in one or two instructions, over its whole domain.
fn is_in_hardware(function: MathFn) -> bool {
    use MathFn::{Cos, Exp, Exp2, Ln, Log2, Sin};
    matches!(function, Exp | Exp2 | Ln | Log2 | Sin | Cos)
}

/// The instructions with the domain of `function`. Vulkan's `Round` may round ties either way, and its `Pow`
/// takes no negative base.
fn instructions(function: MathFn) -> (Option<GLOp>, CLOp) {
    match function {
        MathFn::Floor => (Some(GLOp::Floor), CLOp::floor),
        MathFn::Ceil => (Some(GLOp::Ceil), CLOp::ceil),
        MathFn::Trunc => (Some(GLOp::Trunc), CLOp::trunc),
        MathFn::Round => (None, CLOp::round),
        MathFn::RoundTiesEven => (Some(GLOp::RoundEven), CLOp::rint),
        MathFn::Sqrt => (Some(GLOp::Sqrt), CLOp::sqrt),
        MathFn::MulAdd => (Some(GLOp::Fma), CLOp::fma),
        MathFn::Cbrt => (None, CLOp::cbrt),
        MathFn::Hypot => (None, CLOp::hypot),
        MathFn::Exp => (Some(GLOp::Exp), CLOp::exp),
        MathFn::Exp2 => (Some(GLOp::Exp2), CLOp::exp2),
        MathFn::ExpM1 => (None, CLOp::expm1),
        MathFn::Ln => (Some(GLOp::Log), CLOp::log),
        MathFn::Log2 => (Some(GLOp::Log2), CLOp::log2),
        MathFn::Log10 => (None, CLOp::log10),
        MathFn::Ln1p => (None, CLOp::log1p),
        MathFn::Powf => (None, CLOp::pow),
        MathFn::Sin => (Some(GLOp::Sin), CLOp::sin),
        MathFn::Cos => (Some(GLOp::Cos), CLOp::cos),
        MathFn::Tan => (Some(GLOp::Tan), CLOp::tan),
        MathFn::Asin => (Some(GLOp::Asin), CLOp::asin),
        MathFn::Acos => (Some(GLOp::Acos), CLOp::acos),
        MathFn::Atan => (Some(GLOp::Atan), CLOp::atan),
        MathFn::Atan2 => (Some(GLOp::Atan2), CLOp::atan2),
        MathFn::Sinh => (Some(GLOp::Sinh), CLOp::sinh),
        MathFn::Cosh => (Some(GLOp::Cosh), CLOp::cosh),
        MathFn::Tanh => (Some(GLOp::Tanh), CLOp::tanh),
    }
}
