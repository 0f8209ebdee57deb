//! Gives an inner loop the same length in every iteration, where only a last, short chunk could have another.

use super::{Assumptions, Ranges};
use crate::ir::{BinaryOp, Expr, ExprKind, ParallelLoop, Statement, for_each_statement};
use rustc_hash::FxHashSet;

/// Where a loop's end is the lesser of a fixed value and one that varies, has the guard ensure that it is the fixed one.
/// Returns whether there was any, which leaves the body not flat.
pub(crate) fn assume_full_rows(body: &mut ParallelLoop, assumptions: &mut Assumptions) -> bool {
    let (mut ends, mut statements) = (FxHashSet::default(), Vec::new());
    for_each_statement(&body.function.body, &mut |statement| statements.push(statement));
    for statement in statements.into_iter().rev() {
        match statement {
            Statement::For { end, .. } => ends.extend(end.as_variable()),
            Statement::Assign(variable, value) if ends.contains(variable) => {
                value.for_each_operand(|operand| ends.extend(operand.as_variable()))
            }
            _ => {}
        }
    }
    let mut has_changed = false;
    Ranges::walk(body, assumptions, |ranges, statement| {
        if let Statement::Assign(variable, value) = statement
            && ends.contains(variable)
            && let Some(fixed) = fixed_side(ranges, value)
        {
            (*value, has_changed) = (fixed, true);
        }
    });
    has_changed
}

fn fixed_side(ranges: &mut Ranges<'_>, value: &Expr) -> Option<Expr> {
    let ExprKind::Binary(BinaryOp::Min, left, right) = &value.kind else { return None };
    value.ty.is_integer().then_some(())?;
    let mut sides = [left, right].map(|side| (side, ranges.range(side)));
    sides.sort_by_key(|(_, range)| range.point().is_none());
    let [(fixed, least), (_, other)] = sides;
    other.point().is_none().then_some(())?;
    let needs = ranges.terms.at_most(least.point()?, other.low)?;
    ranges.terms.adopt(&(&least.needs | &other.needs) | &needs);
    Some((**fixed).clone())
}
