//! Makes a loop count from where its range starts, as `for j in i..n` does.
//!
//! Iterators and parallel loops count positions from zero. The ranges of `i` and of the position then add up to far more
//! than `n`, and their sum seems to move with `i`.

use super::variables::read;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Statement, VariableId};
use crate::ir::{for_each_statement, replace_statements, rewrite_exprs};
use rustc_hash::FxHashMap;

/// How many sums deep a start is looked for.
const MOST_DEPTH: u32 = 3;

/// For a flat body whose checks must all be settled afterwards, as it may gain one that names no fault. Returns whether any
/// loop changed, which leaves the body not flat.
pub(crate) fn restore_origins(function: &mut Function) -> bool {
    let (scoping, mut operations) = (super::Scoping::of(function), FxHashMap::default());
    for_each_statement(&function.body, &mut |statement| {
        if let Statement::Assign(variable, Expr { kind: ExprKind::Binary(op, left, right), .. }) = statement
            && scoping.is_temporary(*variable)
        {
            operations.insert(*variable, (*op, (**left).clone(), (**right).clone()));
        }
    });
    let (operations, mut has_changed) = (Operations(operations), false);
    replace_statements(function, |code, mut statement| {
        if let Statement::For { counter, start, end, body, .. } = &mut statement
            && start.as_constant() == Some(0)
            && let Some([last, first]) = operations.operands(end, BinaryOp::Subtract)
            && first.as_variable().is_some()
            && let Some(moved) = operations.moved(body, *counter, first)
        {
            *end = match operations.operands(last, BinaryOp::Max) {
                Some([a, b]) if a == first || b == first => if a == first { b } else { a }.clone(),
                _ => {
                    let condition = first.clone().at_most(last.clone());
                    code.push(Statement::Check { condition, site: 0, operands: Vec::new() });
                    last.clone()
                }
            };
            (*start, *body, has_changed) = (first.clone(), moved, true);
        }
        code.push(statement);
    });
    has_changed
}

struct Operations(FxHashMap<VariableId, (BinaryOp, Expr, Expr)>);

impl Operations {
    fn operands(&self, atom: &Expr, wanted: BinaryOp) -> Option<[&Expr; 2]> {
        let (op, left, right) = self.0.get(&atom.as_variable()?)?;
        (*op == wanted).then_some([left, right])
    }

    /// The body for a counter that is greater by `first`, if all that it does with its counter is to add that.
    fn moved(&self, body: &[Statement], counter: VariableId, first: &Expr) -> Option<Vec<Statement>> {
        let (mut moved, mut sums) = (body.to_vec(), 0);
        rewrite_exprs(&mut moved, &mut |expr| {
            let ExprKind::Binary(BinaryOp::Add, left, right) = &expr.kind else { return };
            let mut sides = [left, right];
            sides.sort_by_key(|side| side.as_variable() != Some(counter));
            if sides[0].as_variable() == Some(counter)
                && let Some(rest) = self.without(sides[1], first, MOST_DEPTH)
            {
                (*expr, sums) = ((**sides[0]).clone() + rest, sums + 1);
            }
        });
        (sums > 0 && sums == read(body).into_iter().filter(|&own| own == counter).count()).then_some(moved)
    }

    /// `sum - part`, if that is one of its terms.
    fn without(&self, sum: &Expr, part: &Expr, depth: u32) -> Option<Expr> {
        if sum == part {
            return Some(Expr::constant(sum.ty, 0));
        }
        let [left, right] = self.operands(sum, BinaryOp::Add).filter(|_| depth > 0)?;
        let rest = |from, other: &Expr| Some(self.without(from, part, depth - 1)? + other.clone());
        rest(left, right).or_else(|| rest(right, left))
    }
}
