//! Finding, at a poll, how far the parallel loop around it has come, so that the host can show progress.

use kernel_abi::{ContextLayout, ScalarType};
use kernel_compiler::ir::{Area, Expr, ExprKind, Memory, Statement};

/// The finished and total iterations as `u32`, for the poll at `block[poll]`, if it is in a parallel loop.
///
/// The point's save stores each axis's counter and count. It is just before the poll, or just after it in a branch.
pub(super) fn at_poll(block: &[Statement], poll: usize, layout: &ContextLayout) -> Option<[Expr; 2]> {
    let save = match (block[..poll].split_last(), block.get(poll + 1)) {
        (Some((Statement::Commit(_), before)), _) => before,
        (_, Some(Statement::If { then, .. })) => then.split_last_chunk::<2>()?.0,
        _ => return None,
    };
    let in_save = |statement: &&Statement| matches!(statement, Statement::Store(..) | Statement::For { .. });
    let saved = |offset: u32| {
        save.iter().rev().take_while(in_save).find_map(|statement| match statement {
            Statement::Store(place, value)
                if place.memory == Memory::Area(Area::Context)
                    && value.ty == ScalarType::U64
                    && place.indices[0].as_constant() == Some(u64::from(offset) / 8) =>
            {
                let own = if let ExprKind::Cast(operand) = &value.kind { operand } else { value };
                Some(own.clone().cast(ScalarType::U32))
            }
            _ => None,
        })
    };
    layout.loops.iter().find_map(|parallel| {
        let mut axes = parallel.axes.iter().map(|axis| Some([saved(axis.counter)?, saved(axis.count)?]));
        let outermost = axes.next()??;
        axes.try_fold(outermost, |[finished, total], axis| {
            axis.map(|[counter, count]| [finished * count.clone() + counter, total * count])
        })
    })
}
