//! Finds a loop's planes, rows and columns.

use super::super::protocol::WORD;
use super::nest::{Extent, Nest};
use super::settle::keep_within;
use crate::ir::{Axis, BinaryOp, Expr, ExprKind, Function, ParallelLoop, Statement, VariableId};
use crate::ir::{coordinates, for_each_expr, for_each_statement, rewrite_exprs};
use crate::optimize::accesses::Direction;
use crate::optimize::{Assumptions, simplify};
use kernel_abi::gpu::{Columns, MAX_ITERATIONS};
use kernel_abi::guard::Term;
use rustc_hash::FxHashMap;

/// Gives the `usize` that an atom of a flat function was narrowed from, or else the atom.
pub(super) fn sources(function: &Function) -> impl Fn(&Expr) -> Expr + use<> {
    let mut casts = FxHashMap::default();
    for_each_statement(&function.body, &mut |statement| {
        if let Statement::Assign(variable, Expr { ty: WORD, kind: ExprKind::Cast(wide) }) = statement
            && wide.ty.is_pointer_sized()
        {
            casts.insert(*variable, (**wide).clone());
        }
    });
    move |atom| atom.as_variable().and_then(|variable| casts.get(&variable)).unwrap_or(atom).clone()
}

/// A constant, an argument or a captured scalar, as the host evaluates it.
pub(crate) fn as_term(atom: &Expr) -> Option<Term> {
    atom.as_source().map(|source| Term::Value(source, atom.ty)).or(atom.as_number().map(Term::Constant))
}

/// A count as a `u32`, which the guard ensures that it and its operands fit.
fn narrowed(count: &Expr) -> Expr {
    match &count.kind {
        ExprKind::Binary(op, left, right) => narrowed(left).binary(*op, narrowed(right)),
        _ => count.clone().cast(WORD),
    }
}

impl Nest {
    /// Derives the axes' counters from the coordinates, and the counter of a fold's `outer` loop.
    pub fn place_axes(&mut self, outer: Option<(VariableId, Extent)>) {
        let mut axes = Vec::new();
        for axis in &self.declarations.axes {
            let term = self.terms.invariant(&axis.count).expect("the host knows each count");
            self.iterations = self.terms.multiply(self.iterations, term);
            axes.push((axis.counter, Extent { value: narrowed(&axis.count), term }));
        }
        keep_within(&mut self.terms, self.iterations, 0, MAX_ITERATIONS);
        axes.extend(outer);
        self.row_axis = (axes.len() as u32).checked_sub(2);
        let mut places = Vec::new();
        for direction in [Direction::Column, Direction::Row] {
            let Some((counter, extent)) = axes.pop() else { break };
            self.extents[direction as usize] = extent;
            places.push((counter, self.coordinate(direction)));
        }
        let counts: Vec<_> = axes.iter().map(|(_, extent)| extent.value.clone()).collect();
        places.extend(
            axes.iter().map(|axis| axis.0).zip(coordinates(self.coordinate(Direction::Plane), &counts)),
        );
        for (counter, place) in places {
            self.accesses.define(counter, &place.cast(self.function()[counter].ty));
        }
    }
}

/// Makes rows and columns of a flat loop's last axis, if its counter is taken apart as `at / n` and `at % n`.
pub(super) fn split_last_axis(body: &mut ParallelLoop, terms: &mut Assumptions) -> Option<Columns> {
    let whole = body.axes.last()?.clone();
    let divisor = |expr: &Expr| match &expr.kind {
        ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, left, right) => {
            (left.as_variable() == Some(whole.counter)).then(|| (**right).clone())
        }
        _ => None,
    };
    let mut divisors = Vec::new();
    for_each_expr(&body.function.body, &mut |expr| divisors.extend(divisor(expr)));
    divisors.dedup();
    let [length] = &divisors[..] else { return None };
    let (columns, all, each) = (as_term(length)?, terms.invariant(&whole.count)?, terms.invariant(length)?);
    keep_within(terms, each, 1, MAX_ITERATIONS);
    let rows = terms.divide(all, each);
    let covered = terms.multiply(rows, each);
    terms.require(all, covered);

    let counters = ["row", "column"].map(|name| body.function.add_variable(name, length.ty));
    let [row, column] = counters.map(|counter| body.function.read(counter));
    rewrite_exprs(&mut body.function.body, &mut |expr| {
        if divisor(expr).is_some() {
            let is_quotient = matches!(expr.kind, ExprKind::Binary(BinaryOp::Divide, ..));
            *expr = if is_quotient { row.clone() } else { column.clone() };
        }
    });
    body.function.body.insert(0, Statement::Assign(whole.counter, row * length.clone() + column));
    body.axes.pop();
    let counts = [whole.count / length.clone(), length.clone()];
    body.axes.extend(counters.into_iter().zip(counts).map(|(counter, count)| Axis { counter, count }));
    simplify(&mut body.function);
    Some(Columns::Split(columns))
}
