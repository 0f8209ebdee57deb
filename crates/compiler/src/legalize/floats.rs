//! Float operators and functions: which are the device's, and which are calls to the library.

use super::library;
use crate::ir::replace_statements;
use crate::ir::{
    BinaryOp, Builder, Expr, ExprKind, Function, GpuModule, MachineOp, MathFn, Routine, ScalarType,
};
use crate::target::{Functions, Instructions, Rounding};
use kernel_abi::gpu::setting;

pub(super) fn run(module: &mut GpuModule, target: &Instructions) {
    let mut floats = Floats { routines: &mut module.routines, target, fast_math: module.fast_math };
    module.functions.iter_mut().for_each(|function| floats.lower(function));
}

pub(super) struct Floats<'a> {
    pub routines: &'a mut Vec<Routine>,
    pub target: &'a Instructions,
    pub fast_math: bool,
}

impl Floats<'_> {
    pub fn lower(&mut self, function: &mut Function) {
        replace_statements(function, |code, mut statement| {
            code.rewrite(&mut statement, |code, expr| {
                if expr.ty.is_float() {
                    self.expr(code, expr);
                }
            });
            code.push(statement);
        });
    }

    fn expr(&mut self, code: &mut Builder<'_>, expr: &mut Expr) {
        let (ty, functions) = (expr.ty, self.target.functions);
        let is_exact = self.rounding(ty) == Rounding::Exact;
        *expr = match &mut expr.kind {
            ExprKind::Binary(BinaryOp::Divide, left, right) if !is_exact => {
                self.rounded(code, "divide", vec![left.take(), right.take()])
            }
            ExprKind::Math(MathFn::Sqrt, operands) if !is_exact => {
                self.rounded(code, "sqrt", std::mem::take(operands))
            }
            ExprKind::Binary(BinaryOp::Remainder, left, right) if functions == Functions::Library => {
                self.call("remainder", vec![left.take(), right.take()])
            }
            ExprKind::Math(function, operands) if !has(functions, *function, ty) => {
                if self.fast_math && ty == ScalarType::F32 && self.target.estimates.contains(function) {
                    Expr::machine(ty, MachineOp::Estimate(*function), std::mem::take(operands))
                } else {
                    self.call(function.name(), std::mem::take(operands))
                }
            }
            _ => return,
        };
    }

    fn rounding(&self, ty: ScalarType) -> Rounding {
        if self.fast_math {
            Rounding::Loose
        } else {
            self.target.rounding[usize::from(ty == ScalarType::F64)]
        }
    }

    /// A quotient of two operands or a root of one, for which the library has the function `name`.
    pub fn rounded(&mut self, code: &mut Builder<'_>, name: &str, operands: Vec<Expr>) -> Expr {
        let ty = operands[0].ty;
        let (op, is_exact) = match operands.len() {
            2 => (MachineOp::Quotient, setting::exact_quotient(ty)),
            _ => (MachineOp::Estimate(MathFn::Sqrt), setting::exact_root(ty)),
        };
        match self.rounding(ty) {
            Rounding::Loose => Expr::machine(ty, op, operands),
            Rounding::Exact | Rounding::Corrected => self.call(name, operands),
            Rounding::Tested => {
                let operands: Vec<_> = operands.into_iter().map(|operand| code.atom(operand)).collect();
                let corrected = self.call(name, operands.clone());
                let is_exact = Expr::setting(is_exact).differs(Expr::word(0));
                code.choose(is_exact, |_| Expr::machine(ty, op, operands), corrected)
            }
        }
    }

    /// A call to the library's function `name`, which joins the module after those that it calls.
    pub fn call(&mut self, name: &str, operands: Vec<Expr>) -> Expr {
        let ty = operands[0].ty;
        let full_name = format!("{name}_{}", ty.name());
        let index = self.routines.iter().position(|routine| routine.name == full_name).unwrap_or_else(|| {
            let mut function = library::function(name, ty);
            self.lower(&mut function);
            self.routines.push(Routine { name: full_name, parameters: vec![ty; operands.len()], function });
            self.routines.len() - 1
        });
        let function = &self.routines[index].function;
        Expr::machine(function[function.results[0]].ty, MachineOp::Call(index as u32), operands)
    }
}

/// Whether the device has `function`. Shading languages may round ties either way, and take no power of a negative base.
fn has(functions: Functions, function: MathFn, ty: ScalarType) -> bool {
    use MathFn::{Cbrt, ExpM1, Hypot, Ln1p, Log10, Powf, Round};
    match functions {
        Functions::Driver => true,
        _ if function.is_exact() => function != Round,
        Functions::Library => false,
        Functions::Language => {
            ty == ScalarType::F32 && !matches!(function, Cbrt | Hypot | ExpM1 | Log10 | Ln1p | Powf)
        }
    }
}
