//! The instruction for each operation.

use crate::function::Writer;
use crate::text::{Operand, Source, passed_as, register_kind, suffix};
use kernel_compiler::ir::{
    BinaryOp, Expr, ExprKind, HiddenZero, MachineOp, MathFn, Query, ScalarType, UnaryOp,
};
use std::f64::consts::{LN_2, LOG2_E};
use std::fmt::Display;

/// An instruction that lacks only its result.
pub(crate) type Instruction = (Vec<&'static str>, Vec<Operand>);

fn immediate(ty: ScalarType, bits: u64) -> Operand {
    Operand { ty, source: Source::Immediate(bits) }
}

fn number(ty: ScalarType, value: f64) -> Operand {
    immediate(ty, if ty.is_float() { ty.float_bits(value) } else { value as u64 })
}

impl Writer<'_> {
    pub fn expression(&mut self, expr: &Expr) -> Operand {
        self.expression_into(expr, None)
    }

    /// Gives the value, in the register `to` if there is one. That is written last.
    pub fn expression_into(&mut self, expr: &Expr, to: Option<Operand>) -> Operand {
        let ty = expr.ty;
        let known = match &expr.kind {
            ExprKind::Constant(bits) if ty != ScalarType::Bool => immediate(ty, *bits),
            ExprKind::Variable(variable) => self.variable(*variable),
            ExprKind::Argument(index) => Operand { ty, source: Source::Argument(*index) },
            ExprKind::Query(Query::Setting(id)) => self.setting(*id),
            ExprKind::Query(Query::Input(input)) => {
                let field = self.input(*input);
                if field.ty == ty { field } else { self.operation(ty, &["cvt", "u32", "u64"], &[&field]) }
            }
            ExprKind::Query(Query::LocalIndex) => self.operation(ty, &["mov", "u32"], &[&"%tid.x"]),
            ExprKind::Query(Query::GroupIndex) => self.operation(ty, &["mov", "u32"], &[&"%ctaid.x"]),
            ExprKind::Query(Query::HiddenZero(HiddenZero::GroupY)) => {
                self.operation(ty, &["mov", "u32"], &[&"%ctaid.y"])
            }
            // Loads extend and stores cut, and a sign is the instruction's.
            ExprKind::Cast(operand)
                if operand.ty.is_integer()
                    && ty.is_integer()
                    && (ty.bits() == 64) == (operand.ty.bits() == 64) =>
            {
                return Operand { ty, ..self.expression_into(operand, to) };
            }
            ExprKind::Load(place) => return self.load(place, ty, None, to),
            ExprKind::Machine(MachineOp::Call(index), operands) => self.call(*index, ty, operands),
            _ => {
                let (name, operands) = self.instruction_for(expr);
                let result = to.unwrap_or_else(|| self.register(ty));
                let operands: Vec<&dyn Display> =
                    [&result].into_iter().chain(&operands).map(|operand| operand as _).collect();
                self.instruction(&name, &operands);
                return result;
            }
        };
        to.inspect(|&to| self.copy(to, known)).unwrap_or(known)
    }

    fn call(&mut self, index: u32, ty: ScalarType, operands: &[Expr]) -> Operand {
        let argument = |operand: &Expr| {
            let register = self.register(operand.ty);
            self.expression_into(operand, Some(register)).to_string()
        };
        let arguments = operands.iter().map(argument).collect::<Vec<_>>().join(", ");
        let (result, name) = (self.register(passed_as(ty)), &self.module.routines[index as usize].name);
        self.code.push(&format!("\tcall ({result}), {name}, ({arguments});\n"));
        if result.ty == ty { result } else { self.operation(ty, &["setp", "ne", "u32"], &[&result, &0]) }
    }

    fn instruction_for(&mut self, expr: &Expr) -> Instruction {
        let (ty, mut operands) = (expr.ty, Vec::new());
        expr.for_each_operand(|operand| operands.push(self.expression(operand)));
        let (typed, bits) = (suffix(ty), register_kind(ty).1);
        let name = match &expr.kind {
            ExprKind::Constant(truth) => return (vec!["mov", "pred"], vec![immediate(ty, *truth)]),
            ExprKind::Unary(UnaryOp::Not, _) => vec!["not", "pred"],
            ExprKind::Unary(UnaryOp::Negate, _) => vec!["neg", typed],
            ExprKind::Unary(UnaryOp::Abs, _) => vec!["abs", typed],
            ExprKind::Unary(UnaryOp::CountOnes, _) => vec!["popc", bits],
            ExprKind::Unary(UnaryOp::LeadingZeros, _) => vec!["clz", bits],
            ExprKind::Unary(UnaryOp::ReverseBits, _) => vec!["brev", bits],
            // `cvt` takes the low bits of a wider register, and extends its result with zeros.
            ExprKind::Unary(UnaryOp::FromHalf(half), _) => {
                let bits = self.operation(ScalarType::U32, &["mov", "b32"], &[&operands[0]]);
                return (vec!["cvt", "f32", half.name()], vec![bits]);
            }
            ExprKind::Unary(UnaryOp::ToHalf(half), _) => vec!["cvt", "rn", half.name(), "f32"],
            ExprKind::Unary(UnaryOp::TrailingZeros, _) => {
                return (vec!["clz", bits], vec![self.operation(ty, &["brev", bits], &[&operands[0]])]);
            }
            ExprKind::Binary(BinaryOp::Equal, left, _) if left.ty == ScalarType::Bool => {
                return (
                    vec!["not", "pred"],
                    vec![self.operation(ty, &["xor", "pred"], &[&operands[0], &operands[1]])],
                );
            }
            ExprKind::Binary(op, left, _) => self.binary(*op, left.ty),
            ExprKind::Select(_) if ty == ScalarType::Bool => {
                let denied = self.operation(ty, &["not", "pred"], &[&operands[0]]);
                let arms = [(operands[0], operands[1]), (denied, operands[2])];
                return (
                    vec!["or", "pred"],
                    arms.map(|(taken, arm)| self.operation(ty, &["and", "pred"], &[&taken, &arm])).into(),
                );
            }
            ExprKind::Select(_) => return (vec!["selp", bits], vec![operands[1], operands[2], operands[0]]),
            ExprKind::Cast(operand) => match operand.ty {
                ScalarType::Bool => {
                    return (vec!["selp", bits], vec![number(ty, 1.0), number(ty, 0.0), operands[0]]);
                }
                ScalarType::F32 if ty == ScalarType::F64 => vec!["cvt", "f64", "f32"],
                from if ty.is_float() => vec!["cvt", "rn", typed, suffix(from)],
                from if from.is_float() => vec!["cvt", "rzi", typed, suffix(from)],
                from => vec!["cvt", suffix(ScalarType::integer(ty.bits(), from.is_signed())), suffix(from)],
            },
            ExprKind::Bitcast(_) => vec!["mov", if ty.bits() == 64 { "b64" } else { "b32" }],
            ExprKind::Math(MathFn::MulAdd, _) => vec!["fma", "rn", typed],
            ExprKind::Math(MathFn::Sqrt, _) => vec!["sqrt", "rn", typed],
            ExprKind::Math(MathFn::Floor, _) => vec!["cvt", "rmi", typed, typed],
            ExprKind::Math(MathFn::Ceil, _) => vec!["cvt", "rpi", typed, typed],
            ExprKind::Math(MathFn::Trunc, _) => vec!["cvt", "rzi", typed, typed],
            ExprKind::Math(MathFn::RoundTiesEven, _) => vec!["cvt", "rni", typed, typed],
            ExprKind::Machine(op, _) => return self.machine(*op, ty, operands),
            _ => unreachable!("not legal for CUDA: {expr}"),
        };
        (name, operands)
    }

    /// An operator on operands of type `ty`.
    fn binary(&self, op: BinaryOp, ty: ScalarType) -> Vec<&'static str> {
        let (typed, bits) = (suffix(ty), register_kind(ty).1);
        let may_fuse = self.module.fast_math && self.entry.is_some();
        let rounded =
            |name| if ty.is_float() && !may_fuse { vec![name, "rn", typed] } else { vec![name, typed] };
        match op {
            BinaryOp::Add => rounded("add"),
            BinaryOp::Subtract => rounded("sub"),
            BinaryOp::Multiply if ty.is_float() => rounded("mul"),
            BinaryOp::Multiply => vec!["mul", "lo", typed],
            BinaryOp::Divide => rounded("div"),
            BinaryOp::Remainder => vec!["rem", typed],
            BinaryOp::Min => vec!["min", typed],
            BinaryOp::Max => vec!["max", typed],
            BinaryOp::And => vec!["and", bits],
            BinaryOp::Or => vec!["or", bits],
            BinaryOp::Xor => vec!["xor", bits],
            BinaryOp::ShiftLeft => vec!["shl", bits],
            BinaryOp::ShiftRight => vec!["shr", typed],
            BinaryOp::RotateLeft => unreachable!("legal IR has no rotation"),
            BinaryOp::Equal => vec!["setp", "eq", typed],
            BinaryOp::NotEqual if ty == ScalarType::Bool => vec!["xor", "pred"],
            BinaryOp::NotEqual => vec!["setp", if ty.is_float() { "neu" } else { "ne" }, typed],
            BinaryOp::Less => vec!["setp", "lt", typed],
            BinaryOp::LessEqual => vec!["setp", "le", typed],
        }
    }

    fn machine(&mut self, op: MachineOp, ty: ScalarType, mut operands: Vec<Operand>) -> Instruction {
        let (typed, is_single) = (suffix(ty), ty == ScalarType::F32);
        let estimate = |name| vec![name, "approx", "ftz", typed];
        let name = match op {
            // The quick forms for `f64` have only 20 good bits.
            MachineOp::Reciprocal if !is_single => vec!["rcp", "rn", typed],
            MachineOp::InverseRoot if !is_single => vec!["rsqrt", "approx", typed],
            MachineOp::Quotient if !is_single => vec!["div", "rn", typed],
            MachineOp::Estimate(MathFn::Sqrt) if !is_single => vec!["sqrt", "rn", typed],
            MachineOp::Reciprocal => estimate("rcp"),
            MachineOp::InverseRoot => estimate("rsqrt"),
            MachineOp::Quotient => vec!["div", "full", typed],
            MachineOp::Estimate(MathFn::Sqrt) => vec!["sqrt", "approx", typed],
            MachineOp::Estimate(MathFn::Sin) => estimate("sin"),
            MachineOp::Estimate(MathFn::Cos) => estimate("cos"),
            MachineOp::Estimate(MathFn::Exp2) => estimate("ex2"),
            MachineOp::Estimate(MathFn::Log2) => estimate("lg2"),
            MachineOp::Estimate(MathFn::Exp) => {
                operands[0] = self.operation(ty, &["mul", typed], &[&operands[0], &number(ty, LOG2_E)]);
                estimate("ex2")
            }
            MachineOp::Estimate(MathFn::Ln) => {
                operands = vec![self.operation(ty, &estimate("lg2"), &[&operands[0]]), number(ty, LN_2)];
                vec!["mul", typed]
            }
            MachineOp::Extend(bits) => vec!["cvt", typed, suffix(ScalarType::integer(bits, ty.is_signed()))],
            _ => unreachable!("not legal for CUDA: {op:?}"),
        };
        (name, operands)
    }
}
