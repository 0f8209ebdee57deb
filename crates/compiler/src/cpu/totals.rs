//! Spreads an inner loop's float totals over several accumulators where their order does not matter, so that LLVM vectorises
//! it. It does the like for integers by itself.

use crate::ir::{Array, Block, Builder, Expr, Function, Place, ReduceOp, Statement, Storage, VariableId};
use crate::ir::{BinaryOp, ScalarType, any_statement, replace_statements};
use crate::optimize::totals::fold_operator;
use crate::optimize::variables::{assigned, find_carried, read};
use rustc_hash::FxHashSet;

/// Enough to fill the pipelines of two vector units.
const ACCUMULATORS: u32 = 32;

/// For a flat body, which it leaves not flat if it returns true.
pub(super) fn spread(function: &mut Function) -> bool {
    let (everywhere, mut has_changed) = (read(&function.body), false);
    replace_statements(function, |code, mut statement| {
        if let Statement::For { counter, start, end, body, .. } = &mut statement
            && start.ty.bits() >= 32
            && let Some(totals) = totals(code.function, body, &everywhere)
        {
            let steps = end.clone().binary(BinaryOp::Max, start.clone()) - start.clone();
            let (unsigned, ty) = (ScalarType::integer(start.ty.bits(), false), start.ty);
            let rounds =
                code.value("rounds", steps.cast(unsigned) / Expr::constant(unsigned, ACCUMULATORS.into()));
            let after =
                |rounds: Expr| start.clone() + rounds.cast(ty) * Expr::constant(ty, ACCUMULATORS.into());
            code.when(rounds.clone().differs(Expr::constant(unsigned, 0)), |code| {
                let step =
                    |round: Expr, lane: Expr| Statement::Assign(*counter, after(round) + lane.cast(ty));
                whole_rounds(code, &totals, rounds.clone(), step, body)
            });
            (*start, has_changed) = (code.value("", after(rounds)), true);
        }
        code.push(statement);
    });
    has_changed
}

/// `None` unless all that a step of an innermost loop leaves to the next is totals, and one is a float.
fn totals(
    function: &Function,
    body: &Block,
    everywhere: &[VariableId],
) -> Option<Vec<(VariableId, ReduceOp)>> {
    use Statement::{Assign, If, Store};
    (!any_statement(body, |statement| !matches!(statement, Assign(..) | Store(..) | If { .. })))
        .then_some(())?;
    let (inside, mut carried) = (read(body), FxHashSet::default());
    find_carried(body, &mut FxHashSet::default(), &mut carried);
    let count = |reads: &[VariableId], variable| reads.iter().filter(|&&own| own == variable).count();
    let mut lasting = Vec::from_iter(assigned(body));
    lasting.retain(|&own| carried.contains(&own) || count(everywhere, own) > count(&inside, own));
    lasting.sort_unstable();
    lasting.iter().any(|&total| function[total].ty.is_float()).then_some(())?;
    let total = |&total: &VariableId| {
        Some((total, fold_operator(function, body, total, |own| !lasting.contains(&own))?))
    };
    lasting.iter().map(total).collect()
}

/// Runs so many `rounds` of one step for each accumulator. `step` sets the counter from the round and the accumulator.
fn whole_rounds(
    code: &mut Builder<'_>,
    totals: &[(VariableId, ReduceOp)],
    rounds: Expr,
    step: impl FnOnce(Expr, Expr) -> Statement,
    body: &Block,
) {
    let mut arrays = Vec::new();
    for &(total, op) in totals {
        let (name, element) = (code.function[total].name.clone(), code.function[total].ty);
        let array = code.function.add_array(Array {
            name,
            element,
            dimensions: vec![ACCUMULATORS],
            storage: Storage::Local,
        });
        code.push(Statement::Fill(array, Expr::constant(element, op.identity(element))));
        arrays.push((total, op, array, code.value("", code.function.read(total))));
    }
    let element = |array, index: Expr| Place::element(array, vec![index]);
    code.count(Expr::constant(rounds.ty, 0), rounds.clone(), |code, round| {
        code.count(Expr::word(0), Expr::word(ACCUMULATORS), |code, lane| {
            code.push(step(round, lane.clone()));
            for (total, _, array, earlier) in &arrays {
                code.assign(*total, Expr::load(earlier.ty, element(*array, lane.clone())));
            }
            code.block.extend_from_slice(body);
            for (total, _, array, _) in &arrays {
                code.push(Statement::Store(element(*array, lane.clone()), code.function.read(*total)));
            }
        });
    });
    for (total, op, array, earlier) in arrays {
        const VECTOR: u32 = 8;
        code.count(Expr::word(0), Expr::word(VECTOR), |code, lane| {
            let part =
                |part| Expr::load(earlier.ty, element(array, lane.clone() + Expr::word(part * VECTOR)));
            let all =
                (1..ACCUMULATORS / VECTOR).fold(part(0), |all, index| all.binary(op.into(), part(index)));
            code.push(Statement::Store(element(array, lane.clone()), all));
        });
        // Where LLVM can tell which accumulator goes where, it shuffles them in every round. So the first depends on the length.
        let turned = |lane| (rounds.clone().cast(ScalarType::U32) + Expr::word(lane)) % Expr::word(VECTOR);
        let lane = |lane| Expr::load(earlier.ty, element(array, turned(lane)));
        code.assign(
            total,
            (0..VECTOR).fold(earlier.clone(), |all, index| all.binary(op.into(), lane(index))),
        );
    }
}
