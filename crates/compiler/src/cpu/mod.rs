//! Lowers a resumable kernel to the functions that the CPU device calls.
//!
//! A parallel loop becomes a function over a range of iterations, as [`kernel_abi::cpu::LoopFn`] describes. It
//! asks for the range with `Input::Origin` and `Input::End`, and stores its reductions in `Area::Partials`.
//! `Input::Groups` is its [`kernel_abi::cpu::Company`]. `Poll` says whether an earlier iteration failed.
//! `Area::Stop`, `Area::Pauses` and `Area::Report` are the frame's `pause`, `paused` and `progress`.

mod abreast;
mod blocks;
mod folds;
mod forms;
mod functions;
mod pauses;
mod range;
mod serial;
mod sharing;
mod strips;
#[cfg(test)]
mod tests;
mod tiles;
mod totals;
mod transposes;

use crate::ir::{Function, ParallelLoop, Program, Statement, any_statement};
use crate::optimize::{self, Assumptions};
use forms::{lower_form, tiled_form};
use kernel_abi::cpu::{CpuLoop, FORMS, Form};
use kernel_abi::{Guard, KernelInfo};

/// A `Query::Setting`: how many times as long as AVX2's the vectors are that a function should be shaped for.
pub const WIDTH: u32 = 0;
/// Its value with AVX-512. Otherwise it is 1.
pub const WIDEST: u32 = 2;
/// The other: whether `mul_add` is likely to be one instruction.
pub const FUSES: u32 = 1;

/// A kernel ready to be printed as Rust: device IR without `Barrier` or workgroup arrays.
#[derive(Clone, Debug, PartialEq)]
pub struct CpuModule {
    /// As in [`Program`].
    pub info: KernelInfo,
    /// Behaves as [`kernel_abi::cpu::SequentialFn`] says.
    pub sequential: Function,
    /// What the runtime is told of each parallel loop.
    pub loops: Vec<CpuLoop>,
    /// The code of each parallel loop: its general form, and any fast form, inspector, form for last stores, sums, form that
    /// finishes half-done iterations, glance, tiled form and fast sums.
    pub functions: Vec<[Option<Function>; FORMS]>,
}

/// Lowers all of a kernel.
pub fn lower(program: &Program) -> CpuModule {
    let mut sequential = program.sequential.clone();
    serial::lower(&mut sequential);
    optimize::simplify(&mut sequential);
    pauses::in_sequence(&mut sequential);
    crate::ir::expand_halves(&mut sequential, &[]);
    let (loops, functions) = (0..program.loops.len()).map(|index| lower_loop(program, index)).unzip();
    CpuModule { info: program.info.clone(), sequential, loops, functions }
}

fn lower_loop(program: &Program, index: usize) -> (CpuLoop, [Option<Function>; FORMS]) {
    let found = &program.dependences[index];
    let halving = program.halving[index].as_ref();
    let body = halving.map_or(&program.loops[index], |halving| &halving.marked);
    let (forms, scans) = (optimize::forms_of(program, found.open(body)), &found.scans[..]);
    let general = &forms.general;
    let usual = forms.fast.as_ref().map_or(general, |(_, fast)| fast).clone();
    let short_axes = |parallel: &ParallelLoop| if scans.is_empty() { range::short_axes(parallel) } else { 0 };
    // A loop with no check to remove still gains from unrolling its short inner axes.
    let unrolled = || (short_axes(general) > 0).then(|| (Guard::default(), general.clone()));
    let fast = forms.fast.or_else(unrolled).map(|(guard, parallel)| {
        let (form, function) = lower_form(program, &parallel, scans, short_axes(&parallel), scans.is_empty());
        ((guard, form), function)
    });
    let (general, general_function) =
        lower_form(program, general, scans, 0, fast.is_none() && scans.is_empty());
    let (fast, fast_function) = fast.unzip();
    let aside = |body: &Option<ParallelLoop>, scans| {
        let lower = |mut body: ParallelLoop| {
            optimize::simplify(&mut body.function);
            let assumptions = Assumptions::none(&program.info.parameters, &body);
            lower_form(program, &optimize::form(body, assumptions).1, scans, 0, false)
        };
        body.clone().map(lower).unzip()
    };
    let (inspector, inspector_function) = aside(&found.inspector, scans);
    let (last_stores, last_function) = aside(&found.last_stores, scans);
    let (sums, sums_function) = aside(&found.sums, &[]);
    let (fast_sums, fast_sums_function) =
        found.checked_sums.clone().and_then(|sums| fast_sums(program, sums)).unzip();
    let (finishing, finishing_function) = aside(&halving.map(|halving| halving.finishing.clone()), &[]);
    let (glance, glance_function) = aside(&found.glance, &[]);
    let may_tile = scans.is_empty() && halving.is_none();
    let (tiled, tiled_function) = may_tile.then(|| tiled_form(program, body, &usual)).flatten().unzip();
    let functions = [
        Some(general_function),
        fast_function,
        inspector_function,
        last_function,
        sums_function,
        finishing_function,
        glance_function,
        tiled_function,
        fast_sums_function,
    ];
    (
        CpuLoop {
            general,
            fast,
            tiled,
            order: found.order.clone(),
            inspector,
            last_stores,
            glance,
            sums,
            fast_sums,
            finishing,
        },
        functions,
    )
}

/// A scan's sums, if a guard settles all their checks. LLVM can then vectorise them.
fn fast_sums(program: &Program, mut sums: ParallelLoop) -> Option<((Guard, Form), Function)> {
    optimize::simplify(&mut sums.function);
    let assumptions = Assumptions::guarded(&program.info.parameters, &sums);
    let (guard, sums) = optimize::form(sums, assumptions);
    let has_check = any_statement(&sums.function.body, |own| matches!(own, Statement::Check { .. }));
    (!has_check && !guard.at_most.is_empty()).then_some(())?;
    let (form, function) = lower_form(program, &sums, &[], 0, false);
    Some(((guard, form), function))
}
