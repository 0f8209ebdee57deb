//! Orders two values whose ranges overlap, as the ends of `i * n..(i + 1) * n` do, by the range of their difference.

use super::Ranges;
use super::ranges::Needs;
use super::simplify::polynomial::Polynomial;
use crate::ir::{BinaryOp, Expr, ExprKind, ScalarType};

const MOST_DEPTH: u32 = 6;

/// What it takes for a comparison to be true: adding the difference to the smaller side must not wrap.
pub(super) fn prove(ranges: &mut Ranges<'_>, condition: &Expr) -> Option<Needs> {
    let ExprKind::Binary(BinaryOp::LessEqual, small, large) = ranges.definition(condition)?.kind else {
        return None;
    };
    let ty = Some(small.ty).filter(|ty| ty.is_integer())?;
    let mut atoms = Vec::new();
    let [below, above] = [&small, &large].map(|side| expand(ranges, &mut atoms, side, MOST_DEPTH));
    let mut difference = ranges.range(&Expr::word(0));
    for (factors, scale) in above?.add_scaled(&below?, u64::MAX, ty.mask())?.terms {
        let mut product = ranges.range(&Expr::constant(ScalarType::integer(ty.bits(), true), scale));
        for factor in factors {
            let factor = ranges.range(&atoms[factor as usize]);
            product = ranges.ring(BinaryOp::Multiply, &product, &factor);
        }
        difference = ranges.ring(BinaryOp::Add, &difference, &product);
    }
    let (zero, greatest) = (ranges.terms.constant(0), ranges.terms.constant(ty.limits().1));
    ranges.terms.always_at_most(zero, difference.low).then_some(())?;
    let small = ranges.range(&small);
    let sum = ranges.ring(BinaryOp::Add, &small, &difference);
    Some(&sum.needs | &ranges.terms.at_most(sum.high, greatest)?)
}

fn expand(ranges: &Ranges<'_>, atoms: &mut Vec<Expr>, value: &Expr, depth: u32) -> Option<Polynomial> {
    use BinaryOp::{Add, Multiply, Subtract};
    if let Some(bits) = value.as_constant() {
        return Some(Polynomial::constant(bits));
    }
    let operation = ranges.definition(value).filter(|_| depth > 0).map(|operation| operation.kind);
    let Some(ExprKind::Binary(op @ (Add | Subtract | Multiply), left, right)) = operation else {
        let known = atoms.iter().position(|atom| atom == value);
        atoms.extend(known.is_none().then(|| value.clone()));
        return Some(Polynomial::atom(known.unwrap_or(atoms.len() - 1) as u32));
    };
    let (left, right) = (expand(ranges, atoms, &left, depth - 1)?, expand(ranges, atoms, &right, depth - 1)?);
    match op {
        Multiply => left.multiply(&right, value.ty.mask()),
        _ => left.add_scaled(&right, if op == Add { 1 } else { u64::MAX }, value.ty.mask()),
    }
}
