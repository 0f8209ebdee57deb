//! The order of the passes that make one entry point of a parallel loop.

use super::code::{WORD, expand_fills};
use super::faults::{Checks, lower_checks};
use super::shape::{Shape, Spread};
use super::{atomics, claims, elements, histograms, iterations, lanes};
use crate::ir::{Area, Function, Memory, ParallelLoop, Program, Statement, for_each_statement_mut};
use crate::optimize::{
    Assumptions, expand_update, narrow, remove_settled_checks, shared_areas, simplify, unroll_inner_loops,
};
use std::collections::BTreeSet;

/// Which of a loop's entry points is being made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// For any arguments, and small.
    General,
    /// For arguments that its guard allows.
    Fast,
}

/// Lowers a simplified loop, adding what it takes for granted to `assumptions`.
pub(super) fn lower(
    program: &Program,
    mut body: ParallelLoop,
    form: Form,
    assumptions: &mut Assumptions,
    polls: bool,
) -> (Function, Shape) {
    remove_settled_checks(&mut body, assumptions);
    let shared = shared_areas(&mut body, assumptions);
    let has_lanes = lanes::any(&body.function.body);
    let histograms = if form == Form::Fast && !has_lanes {
        histograms::find(&mut body, &shared, assumptions)
    } else {
        Vec::new()
    };
    narrow(&mut body, assumptions);
    histograms::redirect(&mut body.function, &histograms);
    simplify(&mut body.function);

    let shape = Shape::choose(&body, form);
    if form == Form::Fast {
        shape.require(&body, assumptions);
        if elements::gather_loads(&mut body.function, &program.info.parameters) {
            simplify(&mut body.function);
        }
        if unroll_inner_loops(&mut body.function) {
            simplify(&mut body.function);
        }
    }
    let claim = body.function.add_variable("claim", WORD);
    let claim_value = body.function.read(claim);
    if let Spread::Lanes = shape.spread {
        let failed = lower_checks(&mut body.function, program, Checks::Batched);
        lanes::lower(&mut body, shape.group_size, &shared, failed);
        iterations::cover_claim(&mut body, shape, form, claim_value);
        simplify(&mut body.function);
    } else {
        if expand_updates(&mut body.function, &shared) {
            simplify(&mut body.function);
        }
        iterations::cover_claim(&mut body, shape, form, claim_value);
        simplify(&mut body.function);
        lower_checks(&mut body.function, program, Checks::Batched);
    }
    expand_fills(&mut body.function);
    claims::wrap(&mut body, shape, claim, &histograms, polls);
    atomics::lower(&mut body.function);
    (body.function, shape)
}

/// Returns whether there were any.
fn expand_updates(function: &mut Function, shared: &BTreeSet<Area>) -> bool {
    let mut found = false;
    for_each_statement_mut(&mut function.body, &mut |statement| {
        if let Statement::Update(place, ..) = statement {
            let atomic = matches!(place.memory, Memory::Area(area) if shared.contains(&area));
            expand_update(statement, atomic);
            found = true;
        }
    });
    found
}
