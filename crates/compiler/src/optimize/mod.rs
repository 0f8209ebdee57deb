//! Passes that make a parallel loop's body fast, for any device.
//!
//! They run after the context is laid out and never see a stop point, so they cannot change what a snapshot
//! holds. [`simplify`] leaves a body *flat*: every operand is an atom, and a variable is either a temporary that
//! is assigned once and read only further down its block, or is read only by copying it into one. The other
//! passes expect that form.

pub(crate) mod accesses;
mod checks;
mod dead_code;
mod differences;
mod full_rows;
mod induction;
mod interior;
pub(crate) mod intervals;
mod jam;
mod jumps;
mod narrow;
mod offsets;
mod origins;
mod ranges;
mod scalarize;
mod scoping;
mod sharing;
mod simplify;
pub(crate) mod steps;
#[cfg(test)]
mod tests;
pub(crate) mod totals;
mod unroll;
pub(crate) mod variables;
mod widths;

pub use interior::{Interior, interior};
pub use widths::fit_widths;

pub(crate) use checks::remove_settled_checks;
pub(crate) use dead_code::remove as remove_dead_code;
pub(crate) use full_rows::assume_full_rows;
pub(crate) use induction::count_loops;
pub(crate) use interior::interior_of_windows;
pub(crate) use jam::{Woven, jam, jam_loops};
pub(crate) use jumps::{jumps_to, may_leave};
pub(crate) use narrow::narrow;
pub(crate) use offsets::{Offsets, Pack};
pub(crate) use origins::restore_origins;
pub(crate) use ranges::{Assumptions, Needs, Range, Ranges, TermId};
pub(crate) use scoping::Scoping;
pub(crate) use sharing::{contended_areas, expand_update, make_accesses_atomic, ordered_areas, shared_areas};
pub(crate) use unroll::unroll_inner_loops;

use crate::ir::{Function, ParallelLoop, Program};
use kernel_abi::Guard;

/// A parallel loop for any arguments, and for those that a guard allows.
#[derive(Clone, Debug)]
pub struct Forms {
    /// Right for any arguments.
    pub general: ParallelLoop,
    /// Without the checks and atomics that the guard shows to be needless.
    pub fast: Option<(Guard, ParallelLoop)>,
}

/// The forms of one of a program's loops for a device whose threads each run whole iterations. They hold no
/// `Update`, and every access to an area in which two iterations may meet is `Atomic`.
pub fn forms(program: &Program, loop_index: usize) -> Forms {
    forms_of(program, program.loops[loop_index].clone())
}

/// As [`forms`], for any body that a program's loop may have.
pub(crate) fn forms_of(program: &Program, mut body: ParallelLoop) -> Forms {
    simplify(&mut body.function);
    count_loops(&mut body.function);
    let form = |assumptions| form(body.clone(), assumptions);
    let (guard, fast) = form(Assumptions::guarded(&program.info.parameters, &body));
    if guard.at_most.is_empty() {
        return Forms { general: fast, fast: None };
    }
    Forms { general: form(Assumptions::none(&program.info.parameters, &body)).1, fast: Some((guard, fast)) }
}

/// One such form of a flat body, and its guard.
pub(crate) fn form(mut body: ParallelLoop, mut assumptions: Assumptions) -> (Guard, ParallelLoop) {
    remove_settled_checks(&mut body, &mut assumptions);
    let shared = shared_areas(&mut body, &mut assumptions);
    sharing::make_accesses_atomic(&mut body.function, &shared);
    dead_code::remove(&mut body.function);
    (assumptions.guard(), body)
}

/// Folds constants, shares equal values, unrolls short loops, turns small branches into selections and small
/// arrays into variables, and removes what is unused. Variables that the body never assigns are its inputs.
pub fn simplify(function: &mut Function) {
    simplify_with(function, true);
}

/// As [`simplify`], but it unrolls nothing.
pub(crate) fn simplify_loops_kept(function: &mut Function) {
    simplify_with(function, false);
}

fn simplify_with(function: &mut Function, unrolls: bool) {
    const MOST_ROUNDS: usize = 4;
    for _ in 0..MOST_ROUNDS {
        jumps::straighten(&mut function.body);
        let reshaped = simplify::run(function, unrolls);
        dead_code::remove(function);
        if !(scalarize::run(function) || reshaped) {
            return;
        }
    }
    simplify::run(function, unrolls);
    dead_code::remove(function);
}
