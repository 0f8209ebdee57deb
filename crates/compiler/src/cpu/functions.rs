//! Gives a `fast_math` loop the float library's functions, which LLVM vectorises, in place of calls to the host's.

use super::FUSES;
use crate::ir::{Expr, ExprKind, Function, MachineOp, MathFn, ScalarType, replace_statements, rewrite_exprs};
use crate::legalize::inline_library_call;

pub(super) fn inline(function: &mut Function) {
    replace_statements(function, |code, mut statement| {
        code.rewrite(&mut statement, |code, expr| {
            use MathFn::{Cosh, Exp, ExpM1, Ln, Ln1p, Log2, Log10, Powf, Sinh, Tanh};
            // The others branch for rare arguments, or need an instruction that only a GPU has.
            let ExprKind::Math(
                own @ (Exp | ExpM1 | Ln | Ln1p | Log2 | Log10 | Powf | Sinh | Cosh | Tanh),
                operands,
            ) = &mut expr.kind
            else {
                return;
            };
            operands.iter_mut().for_each(|operand| *operand = code.atom(operand.take()));
            let (mut name, mut operands) = (own.name(), operands.clone());
            if *own == Exp {
                name = "exp_of_sum";
                operands.extend([Expr::constant(expr.ty, 0), Expr::constant(ScalarType::I32, 0)]);
            }
            let fuses = Expr::setting(FUSES).differs(Expr::word(0));
            *expr = code.choose(fuses, |code| inline_library_call(code, name, operands), expr.take());
        });
        code.push(statement);
    });
    rewrite_exprs(&mut function.body, &mut |expr| {
        if let ExprKind::Machine(MachineOp::Reciprocal, operands) = &mut expr.kind {
            *expr = Expr::word(1).cast(expr.ty) / operands[0].take();
        }
    });
}
