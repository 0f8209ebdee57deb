//! Asks the caches for what a later iteration will load.

use crate::ir::{Area, BinaryOp, Builder, Expr, ExprKind, Memory, Statement, VariableId};
use crate::optimize::variables::assigned;
use rustc_hash::FxHashMap;

/// Writes a request for each load that a flat `iteration` makes before its first check, store or branch, if its place follows
/// from the variables that are `given`. Those that are `unknown` have no value yet.
pub(super) fn write(
    code: &mut Builder<'_>,
    iteration: &[Statement],
    given: impl Iterator<Item = (VariableId, Expr)>,
    unknown: &[VariableId],
) {
    let mut values: FxHashMap<_, _> =
        given.map(|(variable, value)| (variable, code.value("", value))).collect();
    let own = assigned(iteration);
    for statement in iteration {
        let Statement::Assign(variable, value) = statement else { break };
        let is_missing = |part: &Expr| match &part.kind {
            ExprKind::Variable(read) => {
                !values.contains_key(read) && (own.contains(read) || unknown.contains(read))
            }
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) => {
                !divisor.is_safe_divisor()
            }
            _ => false,
        };
        if value.any(is_missing) {
            values.remove(variable);
            continue;
        }
        let mut value = value.clone();
        value.rewrite(&mut |part| {
            if let Some(known) = part.as_variable().and_then(|read| values.get(&read)) {
                *part = known.clone();
            }
        });
        values.remove(variable);
        match value.kind {
            ExprKind::Load(place) if matches!(place.memory, Memory::Area(Area::Buffer(_))) => {
                code.push(Statement::Prefetch(place, value.ty))
            }
            ExprKind::Load(_) => {}
            _ => _ = values.insert(*variable, code.value("", value)),
        }
    }
}
