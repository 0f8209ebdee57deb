//! Gives every iteration the same steps, of which it ignores those that are not its own.
//!
//! So a product with a triangle for its result or for an operand becomes a contraction, at twice the work.

use super::super::protocol::WORD;
use super::lengths::{keep_all_pairs_in_bounds, measure};
use super::settle::Settled;
use crate::ir::{Block, Builder, Expr, ExprKind, Statement, VariableId};
use crate::ir::{for_each_expr, for_each_statement, for_each_statement_mut, replace_statements};
use crate::optimize::simplify;
use crate::optimize::variables::{assigned, find_carried, read};
use rustc_hash::{FxHashMap, FxHashSet};

/// The middle iteration owns at least one step in so many.
const MOST_WASTE: i128 = 4;

/// `None` if all iterations have the same steps already, or cannot be given them.
pub(super) fn padded(settled: &Settled) -> Option<Settled> {
    let (mut body, mut terms) = (settled.body.clone(), settled.terms.clone());
    let mut ends = FxHashMap::default();
    for (counter, length) in measure(&mut body, &mut terms).into_iter().filter(|(_, own)| own.is_ragged) {
        (body.function[counter].ty == WORD).then_some(())?;
        let end = terms.input_above(length.furthest).or_else(|| terms.count(length.furthest, WORD))?;
        let (all, waste) = (terms.invariant(&end)?, terms.constant(MOST_WASTE));
        let most = terms.multiply(length.term, waste);
        terms.require(all, most);
        ends.insert(counter, end);
    }
    // Only its own steps are sure not to divide by zero.
    let mut divides = false;
    for statement in body.function.body.iter().filter(|statement| matches!(statement, Statement::For { .. }))
    {
        for_each_expr(std::slice::from_ref(statement), &mut |expr| divides |= expr.may_divide_by_zero());
    }
    (!ends.is_empty() && !divides).then_some(())?;

    let lasting = lasting_variables(&body.function.body);
    replace_statements(&mut body.function, |code, mut statement| {
        if let Statement::For { counter, start, end, body, .. } = &mut statement
            && let Some(furthest) = ends.get(counter)
        {
            let step = code.function.read(*counter);
            let is_own = start.clone().at_most(step.clone()) & step.less(end.clone());
            *body = Builder::block(code.function, |code| {
                let is_own = code.value("is_own", is_own);
                code.block.extend(only_if(std::mem::take(body), &is_own, &lasting[counter]));
            });
            (*start, *end) = (Expr::word(0), code.value("", furthest.clone().cast(WORD)));
        }
        code.push(statement);
    });
    simplify(&mut body.function);
    keep_all_pairs_in_bounds(&mut body, &mut terms)?;
    Some(Settled { body, terms, ..*settled })
}

/// For each loop's counter, the variables that its steps leave to the next or to what follows.
fn lasting_variables(whole: &[Statement]) -> FxHashMap<VariableId, FxHashSet<VariableId>> {
    let count = |reads: &[VariableId], variable| reads.iter().filter(|&&own| own == variable).count();
    let (everywhere, mut all) = (read(whole), FxHashMap::default());
    for_each_statement(whole, &mut |statement| {
        if let Statement::For { counter, body, .. } = statement {
            let (inside, mut lasting) = (read(body), FxHashSet::default());
            find_carried(body, &mut FxHashSet::default(), &mut lasting);
            lasting.extend(
                assigned(body).into_iter().filter(|&own| count(&everywhere, own) > count(&inside, own)),
            );
            all.insert(*counter, lasting);
        }
    });
    all
}

/// A loop's body, which does all its work but changes nothing that lasts unless `is_own`.
pub(super) fn only_if(mut body: Block, is_own: &Expr, lasting: &FxHashSet<VariableId>) -> Block {
    let mut loaded = Vec::new();
    for_each_expr(&body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            loaded.push(place.clone());
        }
    });
    for_each_statement_mut(&mut body, &mut |statement| match statement {
        Statement::Assign(variable, value) if lasting.contains(variable) => {
            let old = Expr { ty: value.ty, kind: ExprKind::Variable(*variable) };
            *value = is_own.clone().select(value.take(), old);
        }
        // Without a branch, an element that is accumulated into can still be kept in a register.
        Statement::Store(place, value) if loaded.contains(place) => {
            let old = Expr::load(value.ty, place.clone());
            *value = is_own.clone().select(value.take(), old);
        }
        Statement::Store(..) | Statement::Reduce(..) => {
            *statement = Statement::when(is_own.clone(), vec![statement.clone()])
        }
        _ => {}
    });
    body
}
