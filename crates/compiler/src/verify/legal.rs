//! The form of legalised code.

use super::require;
use crate::ir::for_each_statement;
use crate::ir::{
    BinaryOp, Expr, ExprKind, Function, GpuModule, MachineOp, MathFn, ScalarType, Statement, UnaryOp,
};
use crate::target::{Functions, Instructions, Rounding};

/// Checks entry points and routines that are about to be printed for `target`.
pub fn legal(module: &GpuModule, target: &Instructions) -> Result<(), String> {
    super::gpu_module(module)?;
    module.all_functions().try_for_each(|function| check(function, target))
}

fn fits_register(ty: ScalarType) -> bool {
    !ty.is_integer() || ty.bits() >= 32 && !ty.is_pointer_sized()
}

fn check(function: &Function, target: &Instructions) -> Result<(), String> {
    let arrays_fit =
        function.arrays.iter().all(|array| array.dimensions.len() == 1 && array.element != ScalarType::Bool);
    require(arrays_fit, || "an array has several dimensions, or holds `bool`".into())?;
    let mut illegal = None;
    for_each_statement(&function.body, &mut |statement| {
        statement.for_each_own_expr(|whole| {
            let is_stored = matches!((statement, &whole.kind), (Statement::Store(..), ExprKind::Cast(_)));
            illegal = illegal.or((!fits_register(whole.ty) && !is_stored).then_some(whole));
            whole.walk(&mut |expr| illegal = illegal.or((!is_legal(expr, target)).then_some(expr)));
        })
    });
    illegal.map_or(Ok(()), |expr| Err(format!("`{expr}` is not legal")))
}

fn is_legal(expr: &Expr, target: &Instructions) -> bool {
    let (ty, mut operands_fit) = (expr.ty, true);
    expr.for_each_operand(|operand| {
        operands_fit &= fits_register(operand.ty)
            || matches!((&expr.kind, &operand.kind), (ExprKind::Cast(_), ExprKind::Load(_)))
    });
    let is_exact = target.rounding[usize::from(ty == ScalarType::F64)] == Rounding::Exact;
    operands_fit
        && match &expr.kind {
            ExprKind::Unary(UnaryOp::Negate | UnaryOp::Not | UnaryOp::Abs, _) => !ty.is_integer(),
            ExprKind::Unary(UnaryOp::FromHalf(half) | UnaryOp::ToHalf(half), _) => {
                target.halves.contains(half)
            }
            ExprKind::Unary(op, bits) => {
                bits.ty == ScalarType::U32 && (*op != UnaryOp::ReverseBits || target.bit_fields)
            }
            ExprKind::Binary(BinaryOp::RotateLeft, ..) => false,
            ExprKind::Binary(BinaryOp::Remainder, ..) if ty.is_float() => {
                target.functions != Functions::Library
            }
            ExprKind::Binary(BinaryOp::Remainder, ..) => !ty.is_signed() || target.signed_remainder,
            ExprKind::Binary(BinaryOp::Divide, ..) | ExprKind::Math(MathFn::Sqrt, _) => {
                !ty.is_float() || is_exact
            }
            ExprKind::Math(function, _) => function.is_exact() || target.functions != Functions::Library,
            ExprKind::Cast(value) => !(value.ty.is_float() && ty.is_integer()) || target.saturating_casts,
            ExprKind::Machine(MachineOp::Extend(_), _) => target.bit_fields,
            _ => true,
        }
}
