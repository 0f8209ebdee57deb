//! The order of the passes that make one entry point of a parallel loop.

use super::faults::Faults;
use super::histograms::Histogram;
use super::protocol::{WORD, expand_fills};
use super::schedule::{Schedule, Spread, Version};
use super::{claims, elements, histograms, iterations, lanes};
use crate::ir::{
    Area, Expr, Function, Memory, ParallelLoop, Program, Statement, VariableId, for_each_statement_mut,
};
use crate::optimize::{
    Assumptions, contended_areas, expand_update, narrow, remove_settled_checks, shared_areas, simplify,
    unroll_inner_loops,
};
use crate::target::Workgroups;
use std::collections::BTreeSet;

/// Lowers a simplified loop, adding what it takes for granted to `assumptions`. `observe` is shown the iteration
/// after each pass that leaves one which can run by itself.
pub(super) fn lower(
    program: &Program,
    body: ParallelLoop,
    version: Version,
    assumptions: &mut Assumptions,
    target: &Workgroups,
    observe: impl FnMut(&'static str, &ParallelLoop),
) -> (Function, Schedule) {
    let claim = cover(program, body, version, assumptions, target, observe);
    let (schedule, band) = (claim.schedule, claim.schedule.band_claims(&claim.body.axes));
    (claim.wrap(band), schedule)
}

/// The code for one claim.
pub(super) struct Claim {
    pub body: ParallelLoop,
    pub schedule: Schedule,
    number: VariableId,
    histograms: Vec<Histogram>,
}

impl Claim {
    /// The whole entry point, in which a stop rounds up to `band` claims.
    pub fn wrap(mut self, band: Expr) -> Function {
        claims::wrap(&mut self.body, self.schedule.group_size, band, self.number, &self.histograms);
        self.body.function
    }
}

/// As [`lower`], but for one claim.
pub(super) fn cover(
    program: &Program,
    mut body: ParallelLoop,
    version: Version,
    assumptions: &mut Assumptions,
    target: &Workgroups,
    mut observe: impl FnMut(&'static str, &ParallelLoop),
) -> Claim {
    remove_settled_checks(&mut body, assumptions);
    let mut shared = shared_areas(&mut body, assumptions);
    if !shared.is_empty() && !lanes::any(&body.function.body) {
        shared = &shared & &contended_areas(&mut body, assumptions);
    }
    observe("settling checks", &body);
    let histograms = if version == Version::Fast && !lanes::any(&body.function.body) {
        histograms::find(&mut body, &shared, assumptions, target.histogram_bytes)
    } else {
        Vec::new()
    };
    narrow(&mut body, assumptions);
    observe("narrowing", &body);
    histograms::redirect(&mut body.function, &histograms);
    simplify(&mut body.function);

    let schedule = Schedule::choose(&body, version, target);
    if version == Version::Fast {
        schedule.require(&body, assumptions);
        let mut after = |name, has_changed, body: &mut ParallelLoop| {
            if has_changed {
                simplify(&mut body.function);
            }
            if histograms.is_empty() {
                observe(name, body);
            }
        };
        after(
            "gathering loads",
            elements::gather_loads(&mut body.function, &program.info.parameters),
            &mut body,
        );
        after("unrolling", unroll_inner_loops(&mut body.function), &mut body);
    }
    let rank = iterations::rank(&body, schedule);
    let faults = Faults::iteration(&mut body.function, program, schedule.group_size, rank, target);
    let lower_checks = |function: &mut Function| faults.iter().for_each(|faults| faults.lower(function));
    let claim = body.function.add_variable("claim", WORD);
    let claim_value = body.function.read(claim);
    if let Spread::Lanes = schedule.spread {
        lower_checks(&mut body.function);
        lanes::lower(&mut body, schedule.group_size, &shared, faults.and_then(|faults| faults.lane_failed));
        iterations::cover_claim(&mut body, schedule, version, claim_value, program);
        simplify(&mut body.function);
    } else {
        if expand_updates(&mut body.function, &shared) {
            simplify(&mut body.function);
        }
        iterations::cover_claim(&mut body, schedule, version, claim_value, program);
        simplify(&mut body.function);
        lower_checks(&mut body.function);
    }
    expand_fills(&mut body.function);
    Claim { body, schedule, number: claim, histograms }
}

/// Returns whether there were any.
pub(super) fn expand_updates(function: &mut Function, shared: &BTreeSet<Area>) -> bool {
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
