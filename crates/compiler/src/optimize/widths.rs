//! Gives the integers of a whole kernel the types that their values need, since every bit costs area in hardware.
//!
//! A variable or an operation of 64 bits gets 32, which C computes in without casts. An array gets as few as 8.

use super::intervals::{Bounds, bounds_of, is_within, join};
use crate::ir::{
    BinaryOp, Expr, ExprKind, Function, Memory, Place, ScalarType, Statement, Storage, for_each_statement,
    for_each_statement_mut,
};
use kernel_abi::{Parameter, ParameterKind};

/// The passes over the body after which whatever still grows is taken to reach its type's limits.
const PATIENCE: u32 = 8;

/// Every value that each variable and array holds at any time.
struct Held<'a> {
    parameters: &'a [Parameter],
    variables: Vec<Bounds>,
    arrays: Vec<Bounds>,
}

/// Narrows a function whose variables and arrays start at zero, and whose buffers' lengths fit 32 bits. The expressions that
/// stand `beside` it read its variables too. A loop's end may become a cast of a variable.
pub fn fit_widths<'a>(
    function: &mut Function,
    parameters: &[Parameter],
    beside: impl Iterator<Item = &'a mut Expr>,
) {
    let held = Held::in_all_of(function, parameters);
    for (variable, &bounds) in function.variables.iter_mut().zip(&held.variables) {
        variable.ty =
            half_of(variable.ty).filter(|half| is_within(bounds, half.limits())).unwrap_or(variable.ty);
    }
    for (array, &bounds) in function.arrays.iter_mut().zip(&held.arrays) {
        let (wide, types) = (array.element, [8, 16, 32].map(|bits| ScalarType::integer(bits, bounds.0 < 0)));
        let fits =
            |ty: &ScalarType| wide.is_integer() && ty.bits() < wide.bits() && is_within(bounds, ty.limits());
        array.element = types.into_iter().find(fits).unwrap_or(wide);
        if let Storage::Constant(table) = &mut array.storage {
            table.iter_mut().for_each(|bits| *bits &= array.element.mask());
        }
    }
    let mut body = std::mem::take(&mut function.body);
    for_each_statement_mut(&mut body, &mut |statement| {
        statement.for_each_own_expr_mut(|expr| held.fit(function, expr));
        match statement {
            Statement::Assign(variable, value) => convert(value, function[*variable].ty),
            Statement::Fill(array, value) => convert(value, function[*array].element),
            Statement::Store(Place { memory: Memory::Array(array), indices }, value) => {
                indices.iter_mut().for_each(unwiden);
                convert(value, function[*array].element)
            }
            Statement::For { counter, start, end, .. } => {
                [start, end].into_iter().for_each(|bound| convert(bound, function[*counter].ty))
            }
            _ => {}
        }
    });
    beside.for_each(|expr| held.fit(function, expr));
    function.body = body;
}

impl<'a> Held<'a> {
    fn in_all_of(function: &Function, parameters: &'a [Parameter]) -> Self {
        let arrays = function.arrays.iter().map(|array| match &array.storage {
            Storage::Constant(table) => table
                .iter()
                .map(|&bits| array.element.number(bits))
                .fold((0, 0), |all, own| join(all, (own, own))),
            _ => (0, 0),
        });
        let mut held =
            Self { parameters, variables: vec![(0, 0); function.variables.len()], arrays: arrays.collect() };
        for pass in 0.. {
            let mut has_grown = false;
            let mut grow = |own: &mut Bounds, bounds: Bounds, ty: ScalarType| {
                if !is_within(bounds, *own) {
                    (*own, has_grown) =
                        (if pass < PATIENCE { join(*own, bounds) } else { ty.limits() }, true);
                }
            };
            for_each_statement(&function.body, &mut |statement| {
                let found = match statement {
                    Statement::Assign(_, value) | Statement::Store(_, value) | Statement::Fill(_, value) => {
                        Some(held.of(value))
                    }
                    Statement::For { start, end, .. } => Some(join(held.of(start), held.of(end))),
                    _ => None,
                };
                statement.for_each_assigned(|variable| {
                    let ty = function[variable].ty;
                    grow(&mut held.variables[variable.0 as usize], found.unwrap_or(ty.limits()), ty)
                });
                if let Some(Memory::Array(array)) = statement.written_memory() {
                    let ty = function[array].element;
                    grow(&mut held.arrays[array.0 as usize], found.unwrap_or(ty.limits()), ty)
                }
            });
            if !has_grown {
                break;
            }
        }
        held
    }

    fn of(&self, expr: &Expr) -> Bounds {
        bounds_of(expr, &|kind| match kind {
            ExprKind::Variable(variable) => Some(self.variables[variable.0 as usize]),
            ExprKind::Load(Place { memory: Memory::Array(array), .. }) => Some(self.arrays[array.0 as usize]),
            ExprKind::Argument(index) => {
                matches!(self.parameters[*index as usize].kind, ParameterKind::Buffer { .. })
                    .then(|| ScalarType::U32.limits())
            }
            _ => None,
        })
    }

    /// Rewrites an expression for the function's new types. It keeps its own type and value.
    fn fit(&self, function: &Function, expr: &mut Expr) {
        expr.rewrite(&mut |expr| {
            let wide = expr.ty;
            let half = self.half_for(expr);
            match &mut expr.kind {
                ExprKind::Variable(variable) => expr.ty = function[*variable].ty,
                ExprKind::Load(Place { memory: Memory::Array(array), indices }) => {
                    indices.iter_mut().for_each(unwiden);
                    expr.ty = function[*array].element;
                }
                ExprKind::Cast(operand) if wide.is_integer() => {
                    convert(operand, wide);
                    *expr = operand.take();
                }
                ExprKind::Binary(op, left, right) if let Some(half) = half => {
                    [&mut *left, &mut *right].into_iter().for_each(|operand| convert(operand, half));
                    *expr = left.take().binary(*op, right.take());
                }
                _ => {}
            }
            *expr = expr.take().cast(wide);
        })
    }

    /// The type of 32 bits in which an operation of 64 gives the same number, if there is one.
    fn half_for(&self, expr: &Expr) -> Option<ScalarType> {
        let ExprKind::Binary(op, left, right) = &expr.kind else { return None };
        let half = half_of(left.ty)?;
        let has_amount = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::RotateLeft);
        (!has_amount && [expr, left, right].iter().all(|part| is_within(self.of(part), half.limits())))
            .then_some(half)
    }
}

fn half_of(ty: ScalarType) -> Option<ScalarType> {
    (ty.is_integer() && ty.bits() == 64).then(|| ScalarType::integer(32, ty.is_signed()))
}

/// Takes off a cast between integers that changes no number.
fn unwiden(expr: &mut Expr) {
    if let ExprKind::Cast(operand) = &mut expr.kind
        && expr.ty.is_integer()
        && operand.ty.is_integer()
        && is_within(operand.ty.limits(), expr.ty.limits())
    {
        *expr = operand.take();
    }
}

/// Casts `expr` to `ty`, which is its own type or an integer.
fn convert(expr: &mut Expr, ty: ScalarType) {
    if expr.ty != ty {
        unwiden(expr);
        *expr = match expr.as_number().filter(|_| expr.ty.is_integer()) {
            Some(number) => Expr::integer(ty, number),
            None => expr.take().cast(ty),
        };
    }
}
