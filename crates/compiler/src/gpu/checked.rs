//! The entry points of a loop whose iterations may meet, as [`kernel_abi::gpu::Checks`] lists them.

use super::schedule::Version;
use super::{parallel_loop, turns};
use crate::ir::{Function, ParallelLoop, Program, for_each_statement_mut};
use crate::optimize::{Assumptions, expand_update, simplify};
use crate::order::inspector::serialise;
use crate::target::Workgroups;
use kernel_abi::gpu::{Checks, LoopEntry};

/// `add` takes an entry point's name, workgroup size and code, and gives its index.
pub(super) fn lower(
    program: &Program,
    index: usize,
    target: &Workgroups,
    mut add: impl FnMut(String, u32, Function) -> u32,
) -> Checks {
    let found = &program.dependences[index];
    let mut entry = |name: &str, mut body: ParallelLoop, target: &Workgroups| {
        simplify(&mut body.function);
        if super::lanes::any(&body.function.body) {
            turns::lower(&mut body.function, &found.lanes);
        }
        let assumptions = &mut Assumptions::none(&program.info.parameters, &body);
        let (function, schedule) =
            parallel_loop::lower(program, body, Version::General, assumptions, target, |_, _| {});
        LoopEntry {
            entry: add(format!("loop{index}_{name}"), schedule.group_size, function),
            tiling: schedule.tiling(),
        }
    };
    let in_order = (!found.order_with_lanes.doubts.is_empty()).then(|| {
        let mut body = program.loops[index].clone();
        serialise(&mut body.function, &body.reductions);
        for_each_statement_mut(&mut body.function.body, &mut |statement| expand_update(statement, false));
        entry("in_order", body, &Workgroups { size: 1, size_with_scratch: 1, ..*target })
    });
    let [inspector, last_stores] = [("inspector", &found.inspector), ("last_stores", &found.last_stores)]
        .map(|(name, body)| {
            body.as_ref().filter(|_| target.has_marks).map(|body| entry(name, body.clone(), target))
        });
    Checks { order: found.order_with_lanes.clone(), in_order, inspector, last_stores }
}
