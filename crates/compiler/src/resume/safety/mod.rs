//! Keeping a run inside its memory, whatever state it is resumed from.
//!
//! Source IR leaves out the checks that earlier code makes needless: an iterator's elements have none, and an index
//! into a sub-slice is compared only with that slice's length. A forged snapshot skips the earlier code. So:
//!
//! 1. `walk` notes the *facts* of each statement: checks that have passed, loops' bounds and variables' values.
//! 2. `prover` derives from them what `needs` asks: that each access after a stop point is in bounds, and each
//!    division defined.
//! 3. `invariants` states, in terms of what is saved, each fact that a proof carries across a stop point. Restoring
//!    checks those. They are true of every real run, so no real snapshot is refused.
//! 4. Where there is no proof, or a fact cannot be stated, the access gets a check of its own.
//!
//! Later passes assume only that each access is in bounds, and what a guard checks on each run.

mod branches;
mod facts;
mod invariants;
mod needs;
mod polynomial;
mod prover;
mod terms;
#[cfg(test)]
mod tests;
mod walk;

use super::analysis::Analysis;
use crate::ir::{Block, Expr, Kernel, Statement};
use invariants::Collector;
use kernel_abi::fault::{FaultSite, MessagePart};
use std::collections::VecDeque;

/// The message of every added check. No real run fails one.
pub const IMPOSSIBLE_STATE: &str = "the task was restored from a state that no run of the kernel reaches";

/// Fills in the invariants, and adds the checks that they cannot replace. Neither changes the identity.
pub(super) fn secure(kernel: &Kernel, analysis: &mut Analysis) {
    let walked = walk::walk(kernel, analysis);
    let mut collector = Collector::new(&walked, &kernel.views);
    let mut checks = VecDeque::new();
    for need in &walked.needs {
        if !need.proof.as_ref().is_some_and(|proof| collector.adopt(proof)) {
            checks.push_back((need.statement, need.condition.clone()));
        }
    }
    let info = &mut analysis.info;
    info.invariants = collector.finish();
    if !checks.is_empty() {
        insert(&mut analysis.function.body, &mut 0, &mut checks, info.faults.len() as u32);
        let message = vec![MessagePart::Text(IMPOSSIBLE_STATE.into())];
        info.faults.push(FaultSite { line: kernel.line, column: 1, message, ..FaultSite::default() });
    }
}

/// Puts each condition before the statement with its number.
fn insert(block: &mut Block, next: &mut u32, checks: &mut VecDeque<(u32, Expr)>, site: u32) {
    for mut statement in std::mem::take(block) {
        while let Some((_, condition)) = checks.pop_front_if(|(number, _)| number == next) {
            block.push(Statement::Check { condition, site, operands: Vec::new() });
        }
        *next += 1;
        statement.blocks_mut().for_each(|inner| insert(inner, next, checks, site));
        block.push(statement);
    }
}
