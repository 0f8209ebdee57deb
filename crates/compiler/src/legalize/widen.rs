//! Holds each integer of 8 or 16 bits in 32, extended as its sign says, and wraps it after whatever could leave its
//! range. Every device can do that. `usize` and `isize` become the integers of their width.

use crate::ir::for_each_statement_mut;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, MachineOp, Memory, ScalarType, Statement, Storage};
use crate::target::Instructions;

fn fixed_width(ty: ScalarType) -> ScalarType {
    if ty.is_pointer_sized() { ScalarType::integer(ty.bits(), ty.is_signed()) } else { ty }
}

/// The type of the register that holds a `ty`.
fn register(ty: ScalarType) -> ScalarType {
    match ty {
        ScalarType::U8 | ScalarType::U16 => ScalarType::U32,
        ScalarType::I8 | ScalarType::I16 => ScalarType::I32,
        _ => fixed_width(ty),
    }
}

fn in_register(ty: ScalarType, bits: u64) -> u64 {
    if ty.is_signed() { register(ty).wrap(ty.number(bits)) } else { bits }
}

pub(super) fn run(function: &mut Function, target: &Instructions) {
    function.variables.iter_mut().for_each(|variable| variable.ty = register(variable.ty));
    for array in &mut function.arrays {
        if let Storage::Constant(values) = &mut array.storage {
            values.iter_mut().for_each(|bits| *bits = in_register(array.element, *bits));
        }
        // Workgroup memory is scarce, so there an element keeps its width.
        let is_packed = array.storage == Storage::Workgroup && !target.typed_areas;
        array.element = if is_packed { fixed_width(array.element) } else { register(array.element) };
    }
    let elements: Vec<_> = function.arrays.iter().map(|array| array.element).collect();
    let widening = Widening { elements: &elements, target };
    for_each_statement_mut(&mut function.body, &mut |statement| {
        let stored = match &*statement {
            Statement::Store(place, value) => Some(widening.stored(place.memory, value.ty)),
            _ => None,
        };
        statement.for_each_own_expr_mut(|expr| widening.expr(expr));
        if let (Statement::Store(_, value), Some(stored)) = (statement, stored) {
            *value = value.take().cast(stored);
        }
    });
}

struct Widening<'a> {
    /// Of each array, once widened.
    elements: &'a [ScalarType],
    target: &'a Instructions,
}

impl Widening<'_> {
    fn stored(&self, memory: Memory, ty: ScalarType) -> ScalarType {
        if let Memory::Array(id) = memory { self.elements[id.0 as usize] } else { ty }
    }

    fn expr(&self, expr: &mut Expr) {
        let (ty, mut from) = (expr.ty, expr.ty);
        expr.for_each_operand_mut(|operand| {
            from = operand.ty;
            self.expr(operand);
        });
        expr.ty = register(ty);
        let may_leave_range = match &mut expr.kind {
            ExprKind::Constant(bits) => return *bits = in_register(ty, *bits),
            ExprKind::Load(place) => {
                expr.ty = self.stored(place.memory, ty);
                return *expr = expr.take().cast(register(ty));
            }
            ExprKind::Cast(operand) => {
                if operand.ty == expr.ty {
                    *expr = operand.take();
                }
                from.is_integer()
                    && ty.is_integer()
                    && (from.limits().0 < ty.limits().0 || ty.limits().1 < from.limits().1)
            }
            ExprKind::Binary(op, ..) => {
                matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply | BinaryOp::ShiftLeft)
            }
            _ => false,
        };
        if may_leave_range && ty.bits() < 32 {
            *expr = self.wrap(expr.take(), ty);
        }
    }

    /// Restores the bits of a register that lie above the type `ty`.
    fn wrap(&self, value: Expr, ty: ScalarType) -> Expr {
        let unused = Expr::word(32 - ty.bits());
        match value.ty {
            wide if self.target.bit_fields => Expr::machine(wide, MachineOp::Extend(ty.bits()), [value]),
            ScalarType::I32 => value << unused.clone() >> unused,
            wide => value & Expr::constant(wide, ty.mask()),
        }
    }
}
