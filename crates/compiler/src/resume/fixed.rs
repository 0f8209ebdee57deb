//! Variables whose value follows from the arguments alone. They are computed again and never saved.

use super::nests::needs_no_check;
use crate::ir::{
    Expr, ExprKind, Function, Statement, VariableId, evaluate_binary, evaluate_cast, evaluate_unary,
    for_each_statement,
};
use std::collections::BTreeMap;

/// The most nodes in a definition. It keeps a chain of variables from growing exponentially.
const MOST_NODES: usize = 24;

/// Each fixed variable's value, in terms of constants and arguments. It can be evaluated anywhere, and gives the
/// same bits on every device.
pub(super) fn definitions(function: &Function) -> BTreeMap<VariableId, Expr> {
    let mut assignments = vec![0; function.variables.len()];
    for_each_statement(&function.body, &mut |statement| {
        statement.for_each_assigned(|variable| assignments[variable.0 as usize] += 1)
    });
    let mut definitions = BTreeMap::<VariableId, Expr>::new();
    for_each_statement(&function.body, &mut |statement| {
        let Statement::Assign(variable, value) = statement else { return };
        let is_unknown =
            |expr: &Expr| expr.as_variable().is_some_and(|read| !definitions.contains_key(&read));
        if assignments[variable.0 as usize] > 1 || value.any(is_unknown) {
            return;
        }
        let mut value = value.clone();
        value.rewrite(&mut |expr| match expr.as_variable() {
            Some(read) => *expr = definitions[&read].clone(),
            None => fold(expr),
        });
        let (mut nodes, mut portable) = (0, true);
        value.walk(&mut |expr| {
            nodes += 1;
            portable &= needs_no_check(expr) && !expr.ty.is_float();
        });
        if value.is_atom() || portable && nodes <= MOST_NODES {
            definitions.insert(*variable, value);
        }
    });
    definitions
}

/// Evaluates an operator whose operands are constants.
fn fold(expr: &mut Expr) {
    let bits = || match &expr.kind {
        ExprKind::Unary(op, operand) => Some(evaluate_unary(*op, operand.ty, operand.as_constant()?)),
        ExprKind::Binary(op, left, right) => {
            evaluate_binary(*op, left.ty, left.as_constant()?, right.as_constant()?)
        }
        ExprKind::Cast(operand) => Some(evaluate_cast(operand.ty, expr.ty, operand.as_constant()?)),
        ExprKind::Select(operands) => {
            operands[if operands[0].as_constant()? != 0 { 1 } else { 2 }].as_constant()
        }
        _ => None,
    };
    // The bits of a NaN that arithmetic gives depend on the machine that compiles.
    if let Some(bits) = bits().filter(|&bits| !(expr.ty.is_float() && expr.ty.float(bits).is_nan())) {
        *expr = Expr::constant(expr.ty, bits);
    }
}
