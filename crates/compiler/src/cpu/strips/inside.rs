//! Strips along an iteration's own sequential loop, whose steps turn out not to depend on each other.

use super::Strip;
use super::cutting::Iterations;
use crate::ir::{BinaryOp, Block, Builder, Expr, Function, ScalarType, Statement, VariableId};
use crate::optimize::variables::{assigned, read};
use crate::target::host;

/// For a flat body, which it leaves not flat if it returns true.
pub(in crate::cpu) fn inside(function: &mut Function) -> bool {
    let mut body = std::mem::take(&mut function.body);
    let everywhere = read(&body);
    let has_changed = visit(function, &mut body, &everywhere);
    function.body = body;
    has_changed
}

fn visit(function: &mut Function, block: &mut Block, everywhere: &[VariableId]) -> bool {
    let mut has_changed = false;
    for statement in block {
        if let Some(body) = in_strips(function, statement, everywhere) {
            (*statement, has_changed) = (Statement::Scope { label: function.add_label(), body }, true);
        } else if !matches!(statement, Statement::Parallel(_)) {
            statement.blocks_mut().for_each(|inner| has_changed |= visit(function, inner, everywhere));
        }
    }
    has_changed
}

fn in_strips(function: &mut Function, whole: &Statement, everywhere: &[VariableId]) -> Option<Block> {
    let Statement::For { counter, start, end, body, .. } = whole else { return None };
    (start.ty.bits() >= 32 && end.as_constant().is_none()).then_some(())?;
    let strip = Strip::of(function, body, *counter, Iterations::InSequence)?;
    let (set, within) = (assigned(body), read(body));
    let count = |reads: &[VariableId]| reads.iter().filter(|own| set.contains(own)).count();
    (count(everywhere) == count(&within)).then_some(())?;

    let (ty, unsigned) = (start.ty, ScalarType::integer(start.ty.bits(), false));
    let [zero, one, length, fewest] =
        [0, 1, strip.length, host::SHORTEST_STRIP].map(|own| Expr::constant(unsigned, own.into()));
    Some(Builder::block(function, |code| {
        let steps = code.value(
            "steps",
            (end.clone().binary(BinaryOp::Max, start.clone()) - start.clone()).cast(unsigned),
        );
        let mut setup = Block::new();
        let rounds = Builder::block(code.function, |code| {
            code.count(zero, (steps.clone() - one.clone()) / length.clone() + one, |code, number| {
                let skipped = code.value("", number * length.clone());
                let from = code.value("from", start.clone() + skipped.clone().cast(ty));
                let to = code.value(
                    "to",
                    from.clone() + (steps.clone() - skipped).binary(BinaryOp::Min, length).cast(ty),
                );
                let strip = strip.write(code.function, &mut setup, [from, to]);
                code.block.extend(strip);
            })
        });
        let otherwise = [setup, rounds].concat();
        code.push(Statement::If { condition: steps.less(fewest), then: vec![whole.clone()], otherwise });
    }))
}
