//! Chooses how each form of a loop walks its iterations.

use super::range::{self, Walk};
use super::strips::{self, Strip};
use super::{abreast, functions, pauses, serial, sharing, tiles, totals, transposes};
use crate::gpu::staged;
use crate::ir::{
    Area, AtomicOp, Builder, Expr, Function, ParallelLoop, Place, Program, ScalarType, Statement,
    any_statement,
};
use crate::optimize::{self, Assumptions};
use crate::order::Scan;
use crate::target::{Polling, host};
use kernel_abi::Guard;
use kernel_abi::cpu::{Band, Form};

/// The band of so many iterations that run together.
fn together(most_rows: u32) -> Band {
    Band { row: None, fewest_rows: host::SHORTEST_STRIP, most_rows }
}

/// A form that takes iterations in another order than their own, if one is faster than the `usual` one.
pub(super) fn tiled_form(
    program: &Program,
    body: &ParallelLoop,
    usual: &ParallelLoop,
) -> Option<((Guard, Form), Function)> {
    let mut flat = body.clone();
    optimize::simplify(&mut flat.function);
    optimize::count_loops(&mut flat.function);
    let source = staged::Source { original: body, flat: &flat, program };
    in_blocks(source).or_else(|| in_shared_strips(program, flat, usual))
}

fn in_blocks(source: staged::Source<'_>) -> Option<((Guard, Form), Function)> {
    source.flat.reductions.is_empty().then_some(())?;
    staged::for_host(source, |nest, operands| {
        let (terms, rows, cost, mut function) = if nest.loops.is_empty() {
            let (terms, rows, function) = transposes::form(nest)?;
            (terms, (rows > 0).then_some([host::TRANSPOSES.shortest_side, rows]), cost(source.flat), function)
        } else {
            let (terms, function) = tiles::form(nest, operands)?;
            (terms, Some([host::TILES.rows, host::TILES.block[0]]), None, function)
        };
        let (guard, [row]) = terms.guard_with([nest.layout.row_iterations.term]);
        let rows = rows.filter(|_| nest.layout.own_planes.is_none());
        let band = rows.map(|[fewest_rows, most_rows]| Band { row: Some(row), fewest_rows, most_rows });
        finish(
            source.program,
            &mut function,
            Some(if cost.is_some() { host::POLLING } else { host::TILES.polling }),
        );
        Some(((guard, Form { granule: 1, cost, may_pause: true, band, ..Form::default() }), function))
    })
}

/// Strips for a loop whose `usual` form has atomic accesses, as it has where each iteration stores a column. They stay atomic.
fn in_shared_strips(
    program: &Program,
    mut body: ParallelLoop,
    usual: &ParallelLoop,
) -> Option<((Guard, Form), Function)> {
    let is_atomic = |own: &Statement| matches!(own, Statement::Atomic { .. });
    let has_loop = any_statement(&body.function.body, |own| matches!(own, Statement::For { .. }));
    (has_loop && any_statement(&usual.function.body, is_atomic) && range::short_axes(&body) == 0)
        .then_some(())?;
    let mut terms = Assumptions::guarded(&program.info.parameters, &body);
    optimize::remove_settled_checks(&mut body, &mut terms);
    let shared = optimize::shared_areas(&mut body, &mut terms);
    optimize::remove_dead_code(&mut body.function);
    let strip = Strip::along(&body)?.length;
    let row_axis = body.axes.len() - 1;
    let shape = Walk { row_axis, interior: None, strip: Some(strip), abreast: None, spread: false };
    let mut function = range::over_iterations(&body, shape);
    optimize::make_accesses_atomic(&mut function, &shared);
    finish(program, &mut function, Some(host::POLLING));
    let form = Form {
        granule: 1,
        may_pause: true,
        must_be_apart: true,
        band: Some(together(strip)),
        ..Form::default()
    };
    Some(((terms.guard(), Form { cost: cost(&body), ..form }), function))
}

fn cost(body: &ParallelLoop) -> Option<u32> {
    let cost = host::COSTS.time(&body.function, &body.function.body);
    cost.map(|cost| cost.try_into().unwrap_or(u32::MAX))
}

/// The last passes of every form.
fn finish(program: &Program, function: &mut Function, polling: Option<Polling>) {
    serial::lower(function);
    crate::ir::expand_halves(function, &[]);
    polling.into_iter().for_each(|polling| pauses::in_iterations(function, polling));
    if program.fast_math {
        functions::inline(function);
    }
}

/// Takes the first way to vectorise a loop that suits it.
fn tune(parallel: &mut ParallelLoop, cost: Option<u32>, shape: &mut Walk) {
    let has_short_axes = shape.row_axis + 1 < parallel.axes.len();
    shape.spread = cost.is_some_and(|cost| u64::from(cost) <= host::VECTORISABLE);
    if !shape.spread && !has_short_axes {
        let window = optimize::interior_of_windows(parallel, shape.row_axis);
        let in_window = window.and_then(|window| Some((Strip::along(&window.inside)?, Some(window))));
        if let Some((strip, window)) = in_window.or_else(|| Some((Strip::along(parallel)?, None))) {
            (shape.strip, shape.interior) = (Some(strip.length), window);
            return;
        }
    }
    if !shape.spread && (strips::inside(&mut parallel.function) || totals::spread(&mut parallel.function)) {
        return;
    }
    shape.interior = optimize::interior(parallel, shape.row_axis);
    if !shape.spread && !has_short_axes && shape.interior.is_none() {
        shape.abreast = abreast::Abreast::of(parallel);
    }
}

/// Only the form that is expected to run is `tuned`, which costs code size.
pub(super) fn lower_form(
    program: &Program,
    parallel: &ParallelLoop,
    scans: &[Scan],
    short_axes: usize,
    tuned: bool,
) -> (Form, Function) {
    let cost = cost(parallel);
    let may_pause = cost.is_none_or(|cost| cost > host::POLLING.operations);
    let (mut parallel, row_axis) = (parallel.clone(), parallel.axes.len() - 1 - short_axes);
    let parallel = &mut parallel;
    let mut shape = Walk { row_axis, interior: None, strip: None, abreast: None, spread: false };
    if tuned {
        tune(parallel, cost, &mut shape);
    }
    let band =
        shape.abreast.as_ref().map(|_| host::ABREAST).or(shape.strip.filter(|_| may_pause)).map(together);
    let granule = range::granule(parallel, row_axis);
    let mut function = range::over_iterations(parallel, shape);
    let starts = Builder::block(&mut function, |code| {
        for (scan, index) in scans.iter().zip(0..) {
            let bits =
                code.fetch(ScalarType::U64, Place::area(Area::Carries, Expr::word(index)), AtomicOp::Load);
            let ty = scan.start.ty;
            code.assign(scan.running, bits.cast(ScalarType::integer(8 * ty.bytes(), false)).into_scalar(ty));
        }
    });
    function.body.splice(..0, starts);
    let (histograms, has_atomic_updates) =
        sharing::lower(&mut function, &optimize::ordered_areas(&parallel.function));
    finish(program, &mut function, may_pause.then_some(host::POLLING));
    (Form { granule, cost, may_pause, has_atomic_updates, must_be_apart: false, histograms, band }, function)
}
