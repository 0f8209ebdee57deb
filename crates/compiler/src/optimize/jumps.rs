//! Turns early `return`s and `continue`s into plain branches, which the other passes see through.

use crate::ir::{Block, Label, Statement, any_statement, for_each_statement};

/// Moving the rest of a block into a branch nests it deeper; this bounds that.
const MOST_MOVES: usize = 24;

/// Removes jumps to where control would go anyway, and the scopes that no jump then leaves.
pub(super) fn straighten(body: &mut Block) {
    straighten_block(body, &[Statement::Return], MOST_MOVES);
}

/// Whether a statement in or below `block` jumps to `label`.
pub(crate) fn jumps_to(block: &[Statement], label: Label) -> bool {
    any_statement(
        block,
        |statement| matches!(statement, Statement::Break(target) | Statement::Continue(target) if *target == label),
    )
}

/// Whether a jump may leave `block`.
pub(crate) fn may_leave(block: &[Statement]) -> bool {
    let (mut inside, mut found) = (Vec::new(), false);
    for_each_statement(block, &mut |statement| match statement {
        Statement::Scope { label, .. } | Statement::Loop { label, .. } | Statement::For { label, .. } => {
            inside.push(*label);
        }
        Statement::Parallel(parallel) => inside.push(parallel.label),
        Statement::Break(label) | Statement::Continue(label) => found |= !inside.contains(label),
        Statement::Return => found = true,
        _ => {}
    });
    found
}

/// Whether the end of `block` is plainly never reached.
pub(super) fn diverges(block: &[Statement]) -> bool {
    match block.last() {
        Some(Statement::Break(_) | Statement::Continue(_) | Statement::Return) => true,
        Some(Statement::If { then, otherwise, .. }) => diverges(then) && diverges(otherwise),
        _ => false,
    }
}

/// `idle` are the jumps that mean the same as reaching the end of `block`.
fn straighten_block(block: &mut Block, idle: &[Statement], moves: usize) {
    let mut rest = std::mem::take(block).into_iter();
    while let Some(mut statement) = rest.next() {
        if idle.contains(&statement) {
            return;
        }
        if let Statement::If { then, otherwise, .. } = &mut statement {
            if moves > 0 && ends_with(then, idle) && !diverges(otherwise) {
                otherwise.extend(rest.by_ref());
            } else if moves > 0 && ends_with(otherwise, idle) && !diverges(then) {
                then.extend(rest.by_ref());
            }
        }
        let at_end = rest.len() == 0 || rest.as_slice().first().is_some_and(|next| idle.contains(next));
        let inherited = if at_end { idle } else { &[] };
        match &mut statement {
            Statement::If { then, otherwise, .. } => {
                straighten_block(then, inherited, moves.saturating_sub(1));
                straighten_block(otherwise, inherited, moves.saturating_sub(1));
            }
            Statement::Scope { label, body } => {
                straighten_block(body, &[inherited, &[Statement::Break(*label)]].concat(), moves);
                if !jumps_to(body, *label) {
                    block.append(body);
                    continue;
                }
            }
            Statement::Loop { label, body } | Statement::For { label, body, .. } => {
                straighten_block(body, &[Statement::Continue(*label)], moves);
            }
            Statement::Parallel(parallel) => {
                straighten_block(&mut parallel.body, &[Statement::Continue(parallel.label)], moves);
            }
            _ => {}
        }
        block.push(statement);
        if diverges(block) {
            return;
        }
    }
}

/// Whether `block` never reaches its end, and may leave by one of `jumps`.
fn ends_with(block: &[Statement], jumps: &[Statement]) -> bool {
    match block.last() {
        Some(Statement::If { then, otherwise, .. }) => {
            diverges(block) && (ends_with(then, jumps) || ends_with(otherwise, jumps))
        }
        last => last.is_some_and(|last| jumps.contains(last)),
    }
}
