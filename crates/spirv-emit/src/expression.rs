//! The instruction for each operation.

use crate::flavour::Flavour;
use crate::function::{Value, Writer};
use kernel_abi::gpu::setting;
use kernel_compiler::ir::{
    BinaryOp, Expr, ExprKind, HiddenZero, MachineOp, MathFn, Query, ScalarType, UnaryOp,
};
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as GLOp, Op, OpenclStd100Op as CLOp, Word};

impl Writer<'_, '_> {
    pub fn expression(&mut self, expr: &Expr) -> Value {
        let ty = expr.ty;
        match &expr.kind {
            ExprKind::Constant(bits) => self.constant(ty, *bits),
            ExprKind::Variable(variable) => self.read(*variable),
            ExprKind::Argument(index) => self.parameters[*index as usize],
            ExprKind::Captured(_) => unreachable!("a GPU entry point reads captured values as inputs"),
            ExprKind::Load(place) => self.load(place, ty),
            ExprKind::Unary(op, operand) => {
                let operand = self.expression(operand);
                self.unary(*op, operand)
            }
            ExprKind::Binary(op, left, right) => {
                let (left, right) = (self.expression(left), self.expression(right));
                self.binary(*op, left, right)
            }
            ExprKind::Select(operands) => {
                let operands = self.operands(&operands[..]);
                self.operation(Op::Select, ty, &operands)
            }
            ExprKind::Cast(operand) => {
                let operand = self.expression(operand);
                self.cast(operand, ty)
            }
            ExprKind::Bitcast(operand) => {
                let operand = self.expression(operand);
                self.bitcast(operand, ty)
            }
            ExprKind::Math(function, operands) => {
                let operands = self.operands(operands);
                self.math(*function, ty, &operands)
            }
            ExprKind::Machine(op, operands) => {
                let operands = self.operands(operands);
                self.machine(*op, ty, &operands)
            }
            ExprKind::Query(query) => self.query(*query, ty),
        }
    }

    fn operands(&mut self, operands: &[Expr]) -> Vec<Word> {
        operands.iter().map(|operand| self.expression(operand).id).collect()
    }

    /// WGSL has no constant that is infinite or NaN, so for the exports such bits pass through a variable.
    fn constant(&mut self, ty: ScalarType, bits: u64) -> Value {
        if self.module.flavour != Flavour::VulkanDescriptors || !ty.is_float() || ty.float(bits).is_finite() {
            return Value { id: self.module.constant(ty, bits), ty };
        }
        let integer = ScalarType::integer(ty.bits(), false);
        let (type_id, bits) = (self.module.scalar_type(integer), self.module.constant(integer, bits));
        let variable = self.local_variable(type_id, "not_finite");
        self.effect(Op::Store, &[variable, bits]);
        let bits = self.operation(Op::Load, integer, &[variable]);
        self.bitcast(bits, ty)
    }

    fn query(&mut self, query: Query, ty: ScalarType) -> Value {
        match query {
            Query::LocalIndex => self.built_in_axis(BuiltIn::LocalInvocationId, 0),
            Query::GroupIndex => self.built_in_axis(BuiltIn::WorkgroupId, 0),
            Query::HiddenZero(HiddenZero::GroupY) => self.built_in_axis(BuiltIn::WorkgroupId, 1),
            Query::HiddenZero(HiddenZero::GroupZ) => self.built_in_axis(BuiltIn::WorkgroupId, 2),
            // The lane is the subgroup's, since a driver folds that of a workgroup of one.
            Query::HiddenZero(HiddenZero::Varying) => {
                self.module.require(Capability::GroupNonUniform);
                let word = self.module.scalar_type(ty);
                let lane = self.built_in(BuiltIn::SubgroupLocalInvocationId, word);
                let zero = self.built_in_axis(BuiltIn::WorkgroupId, 1);
                self.operation(Op::BitwiseAnd, ty, &[lane, zero.id])
            }
            // An export runs on devices of which nothing is known.
            Query::Setting(number)
                if self.module.flavour == Flavour::VulkanDescriptors && setting::is_of_device(number) =>
            {
                self.constant(ty, 0)
            }
            Query::Setting(number) => self.setting(number, 0),
            Query::Input(input) => {
                let field = self.input(input);
                self.resize(field, ty)
            }
        }
    }

    /// Forbids the driver to fuse or reorder the instruction that gave `value`, unless the kernel allows that. Unless
    /// conversions are marked too, Mesa drops the rounding in `x as f32 as f64`.
    fn uncontracted(&mut self, value: Value) -> Value {
        if !self.module.is_opencl() && (self.entry.is_none() || !self.module.source.fast_math) {
            self.module.decorate(value.id, Decoration::NoContraction, &[]);
        }
        value
    }

    fn rounded(&mut self, op: Op, ty: ScalarType, operands: &[Word]) -> Value {
        let value = self.operation(op, ty, operands);
        self.uncontracted(value)
    }

    /// An instruction that both extended sets have.
    fn standard(&mut self, vulkan: GLOp, opencl: CLOp, ty: ScalarType, operands: &[Word]) -> Value {
        self.extended(if self.module.is_opencl() { opencl as u32 } else { vulkan as u32 }, ty, operands)
    }

    fn unary(&mut self, op: UnaryOp, Value { id, ty }: Value) -> Value {
        let is_opencl = self.module.is_opencl();
        match op {
            // Intel's compiler, as Debian 12 has it, exits on `OpLogicalNot`.
            UnaryOp::Not if is_opencl => {
                let truth = self.module.constant(ty, 1);
                self.operation(Op::LogicalNotEqual, ty, &[id, truth])
            }
            UnaryOp::Not => self.operation(Op::LogicalNot, ty, &[id]),
            UnaryOp::Negate => self.rounded(Op::FNegate, ty, &[id]),
            UnaryOp::Abs => self.standard(GLOp::FAbs, CLOp::fabs, ty, &[id]),
            UnaryOp::FromHalf(_) | UnaryOp::ToHalf(_) => {
                unreachable!("conversions of 16-bit floats are written out")
            }
            UnaryOp::ReverseBits => self.operation(Op::BitReverse, ty, &[id]),
            UnaryOp::CountOnes if is_opencl => self.extended(CLOp::popcount as u32, ty, &[id]),
            UnaryOp::LeadingZeros if is_opencl => self.extended(CLOp::clz as u32, ty, &[id]),
            UnaryOp::TrailingZeros if is_opencl => self.extended(CLOp::ctz as u32, ty, &[id]),
            UnaryOp::CountOnes => self.operation(Op::BitCount, ty, &[id]),
            // Vulkan gives a bit's position, which for zero is -1.
            UnaryOp::LeadingZeros => {
                let operands = [self.module.word(31), self.extended(GLOp::FindUMsb as u32, ty, &[id]).id];
                self.operation(Op::ISub, ty, &operands)
            }
            UnaryOp::TrailingZeros => {
                let operands = [self.extended(GLOp::FindILsb as u32, ty, &[id]).id, self.module.word(32)];
                self.extended(GLOp::UMin as u32, ty, &operands)
            }
        }
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, mut right: Value) -> Value {
        let ty = left.ty;
        // Compilers built on LLVM want a shift's distance as wide as the shifted value.
        if self.module.is_opencl() && right.ty.bits() < ty.bits() {
            right = self.resize(right, ty);
        }
        let operands = [left.id, right.id];
        let by_kind = |float, signed, unsigned| match ty {
            _ if ty.is_float() => float,
            _ if ty.is_signed() => signed,
            _ => unsigned,
        };
        let by_logic = |logical, other| if ty == ScalarType::Bool { logical } else { other };
        let instruction = match op {
            BinaryOp::Add => by_kind(Op::FAdd, Op::IAdd, Op::IAdd),
            BinaryOp::Subtract => by_kind(Op::FSub, Op::ISub, Op::ISub),
            BinaryOp::Multiply => by_kind(Op::FMul, Op::IMul, Op::IMul),
            BinaryOp::Divide => by_kind(Op::FDiv, Op::SDiv, Op::UDiv),
            BinaryOp::Remainder if ty.is_float() && self.module.is_opencl() => {
                return self.extended(CLOp::fmod as u32, ty, &operands);
            }
            BinaryOp::Remainder => by_kind(Op::FRem, Op::SRem, Op::UMod),
            BinaryOp::Min | BinaryOp::Max => {
                let [least, greatest] = match ty {
                    _ if ty.is_float() => [(GLOp::NMin, CLOp::fmin), (GLOp::NMax, CLOp::fmax)],
                    _ if ty.is_signed() => [(GLOp::SMin, CLOp::s_min), (GLOp::SMax, CLOp::s_max)],
                    _ => [(GLOp::UMin, CLOp::u_min), (GLOp::UMax, CLOp::u_max)],
                };
                let (vulkan, opencl) = if op == BinaryOp::Min { least } else { greatest };
                return self.standard(vulkan, opencl, ty, &operands);
            }
            BinaryOp::And => by_logic(Op::LogicalAnd, Op::BitwiseAnd),
            BinaryOp::Or => by_logic(Op::LogicalOr, Op::BitwiseOr),
            BinaryOp::Xor => by_logic(Op::LogicalNotEqual, Op::BitwiseXor),
            BinaryOp::ShiftLeft => Op::ShiftLeftLogical,
            BinaryOp::ShiftRight if ty.is_signed() => Op::ShiftRightArithmetic,
            BinaryOp::ShiftRight => Op::ShiftRightLogical,
            BinaryOp::RotateLeft => unreachable!("legal IR has no rotation"),
            BinaryOp::Equal => by_logic(Op::LogicalEqual, by_kind(Op::FOrdEqual, Op::IEqual, Op::IEqual)),
            BinaryOp::NotEqual => {
                by_logic(Op::LogicalNotEqual, by_kind(Op::FUnordNotEqual, Op::INotEqual, Op::INotEqual))
            }
            BinaryOp::Less => by_kind(Op::FOrdLessThan, Op::SLessThan, Op::ULessThan),
            BinaryOp::LessEqual => by_kind(Op::FOrdLessThanEqual, Op::SLessThanEqual, Op::ULessThanEqual),
        };
        match ty {
            _ if op.is_comparison() => self.operation(instruction, ScalarType::Bool, &operands),
            _ if ty.is_float() => self.rounded(instruction, ty, &operands),
            _ => self.operation(instruction, ty, &operands),
        }
    }

    fn cast(&mut self, value: Value, to: ScalarType) -> Value {
        let op = match value.ty {
            ScalarType::Bool => {
                let one = if to.is_float() { to.float_bits(1.0) } else { 1 };
                let operands = [value.id, self.module.constant(to, one), self.module.constant(to, 0)];
                return self.operation(Op::Select, to, &operands);
            }
            _ if to.is_integer() => return self.resize(value, to),
            from if from.is_float() => Op::FConvert,
            from if from.is_signed() => Op::ConvertSToF,
            _ => Op::ConvertUToF,
        };
        self.rounded(op, to, &[value.id])
    }

    fn math(&mut self, function: MathFn, ty: ScalarType, operands: &[Word]) -> Value {
        let (vulkan, opencl) = instructions(function);
        let value = match self.module.is_opencl() {
            true => self.extended(opencl as u32, ty, operands),
            false => self.extended(vulkan.expect("the library supplies the others") as u32, ty, operands),
        };
        if function.is_exact() { self.uncontracted(value) } else { value }
    }

    fn machine(&mut self, op: MachineOp, ty: ScalarType, operands: &[Word]) -> Value {
        match op {
            MachineOp::Reciprocal => {
                let one = self.module.constant(ty, ty.float_bits(1.0));
                self.operation(Op::FDiv, ty, &[one, operands[0]])
            }
            MachineOp::InverseRoot => self.standard(GLOp::InverseSqrt, CLOp::rsqrt, ty, operands),
            MachineOp::Quotient => self.rounded(Op::FDiv, ty, operands),
            MachineOp::Estimate(function) => self.math(function, ty, operands),
            MachineOp::Truncate => {
                self.rounded(if ty.is_signed() { Op::ConvertFToS } else { Op::ConvertFToU }, ty, operands)
            }
            MachineOp::Extend(bits) => {
                let field = [operands[0], self.module.word(0), self.module.word(bits)];
                self.operation(
                    if ty.is_signed() { Op::BitFieldSExtract } else { Op::BitFieldUExtract },
                    ty,
                    &field,
                )
            }
            MachineOp::Displaced(offset) => {
                let offset = self.module.constant(ty, ty.wrap(offset.into()));
                self.operation(Op::IAdd, ty, &[operands[0], offset])
            }
            MachineOp::Call(index) => {
                let routine = self.module.routines[index as usize];
                self.operation(Op::FunctionCall, ty, &[&[routine], operands].concat())
            }
        }
    }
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
