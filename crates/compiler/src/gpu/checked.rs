//! The entry points of a loop whose iterations may meet, as [`kernel_abi::gpu::Checks`] lists them.

use super::scans::{Blocks, LANES};
use super::schedule::Version;
use super::{one_pass, parallel_loop, pauses, turns};
use crate::ir::{Function, ParallelLoop, Program, Statement, for_each_statement_mut};
use crate::optimize::{Assumptions, expand_update, simplify};
use crate::order::inspector::serialise;
use crate::target::Workgroups;
use kernel_abi::gpu::{Checks, LoopEntry, OnePass, Tiling};

/// Also gives the general form of a loop with scans. `add` takes an entry point's name, workgroup size, registers and code, and
/// gives its index.
pub(super) fn lower(
    program: &Program,
    index: usize,
    target: &Workgroups,
    mut add: impl FnMut(String, u32, Option<u32>, Function) -> u32,
) -> (Checks, Option<LoopEntry>) {
    let found = &program.dependences[index];
    let (order, open) = (found.order_with_lanes.clone(), found.open(&program.loops[index]));
    let is_always_in_order = order.doubts.iter().any(|doubt| doubt.overlaps.is_none() && !doubt.is_inspected);
    let is_parallel = target.has_marks && !is_always_in_order;
    let may_be_apart = is_parallel && order.doubts.iter().all(|doubt| doubt.overlaps.is_some());
    let forms = [true, false]
        .into_iter()
        .flat_map(|bounds| one_pass::STEPS.map(|steps| (steps, bounds)))
        .filter(|_| may_be_apart);
    let one_pass = forms
        .filter_map(|(steps, bounds)| {
            Some((steps, bounds, one_pass::lower(program, index, target, steps, bounds)?))
        })
        .map(|(steps, bounds, form)| {
            let entry = add(
                format!("loop{index}_one_pass_{steps}{}", if bounds { "_with_room" } else { "" }),
                LANES,
                form.registers,
                form.function,
            );
            OnePass {
                guard: form.guard,
                form: LoopEntry { entry, tiling: Tiling::Linear(form.size) },
                words: form.words,
            }
        });
    let one_pass = one_pass.collect();
    let mut entry = |name: &str, mut body: ParallelLoop, target: &Workgroups, first: &[Statement]| {
        simplify(&mut body.function);
        if super::lanes::any(&body.function.body) {
            turns::lower(&mut body.function, &found.lanes);
        }
        let assumptions = &mut Assumptions::none(&program.info.parameters, &body);
        let (mut function, schedule) =
            parallel_loop::lower(program, body, Version::General, assumptions, target, |_, _| {});
        function.body.splice(..0, first.iter().cloned());
        // Its marks would not outlast a pause, and its iterations are short.
        if name == "glance" {
            pauses::forgo(&mut function);
        }
        LoopEntry {
            entry: add(format!("loop{index}_{name}"), schedule.group_size, None, function),
            tiling: schedule.tiling(),
        }
    };
    let in_order = (!order.doubts.is_empty() || !order.scans.is_empty()).then(|| {
        let mut body = open.clone();
        serialise(&mut body.function, &body.reductions);
        for_each_statement_mut(&mut body.function.body, &mut |statement| expand_update(statement, false));
        let starts: Vec<_> =
            found.scans.iter().map(|scan| Statement::Assign(scan.running, scan.start.clone())).collect();
        entry("in_order", body, &Workgroups { size: 1, size_with_scratch: 1, ..*target }, &starts)
    });
    if !is_parallel {
        let general = in_order.clone().filter(|_| !found.scans.is_empty());
        return (Checks { order, in_order, ..Checks::default() }, general);
    }
    let blocks = Blocks::of(found);
    let mut parallel = |name, body| {
        let form = entry(name, body, target, &[]);
        LoopEntry {
            tiling: blocks.as_ref().map_or(form.tiling, |blocks| Tiling::Linear(blocks.size())),
            ..form
        }
    };
    let sums = blocks.as_ref().map(|blocks| parallel("sums", blocks.summing()));
    let general = blocks.as_ref().map(|blocks| parallel("general", blocks.running(open)));
    let [inspector, glance, last_stores] =
        [("inspector", &found.inspector), ("glance", &found.glance), ("last_stores", &found.last_stores)]
            .map(|(name, body)| {
                let body = body.clone()?;
                Some(parallel(name, if let Some(blocks) = &blocks { blocks.running(body) } else { body }))
            });
    (Checks { order, in_order, sums, one_pass, inspector, glance, last_stores }, general)
}
