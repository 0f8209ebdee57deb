//! Turns a resumable program into what each GPU invocation runs, following [`kernel_abi::gpu`].
//!
//! Claims, stops, reductions, faults and lanes all become ordinary statements here, so that the SPIR-V emitter
//! only prints.

mod atomics;
mod claims;
mod code;
mod elements;
mod faults;
mod histograms;
mod inputs;
mod iterations;
mod lane_arrays;
mod lanes;
mod parallel_loop;
mod reductions;
mod sequential;
mod shape;

use crate::ir::{Function, GpuModule, Program};
use crate::optimize::{Assumptions, simplify};
use kernel_abi::gpu::{GpuLoop, GpuProgram, LoopEntry};
use parallel_loop::Form;

/// The entry points of a kernel.
pub fn lower(program: &Program) -> GpuModule {
    lower_with(program, true)
}

/// The same, with parallel loops that never look at the stop flag: the baseline for the cost of preemption.
pub fn lower_without_polls(program: &Program) -> GpuModule {
    lower_with(program, false)
}

fn lower_with(program: &Program, polls: bool) -> GpuModule {
    let parameters = &program.info.parameters;
    let (mut entries, mut functions, mut loops) = (Vec::new(), Vec::new(), Vec::new());
    let mut add = |suffix: String, group_size: u32, mut function: Function| {
        entries.push(inputs::describe(suffix, group_size, &mut function, parameters));
        functions.push(function);
        entries.len() as u32 - 1
    };
    add("sequential".into(), 1, sequential::lower(program));
    for (index, original) in program.loops.iter().enumerate() {
        let mut body = original.clone();
        simplify(&mut body.function);
        let mut form = |form: Form, name: &str, assumptions: &mut Assumptions| {
            let (function, shape) = parallel_loop::lower(program, body.clone(), form, assumptions, polls);
            LoopEntry {
                entry: add(format!("loop{index}_{name}"), shape.group_size, function),
                tiling: shape.tiling(),
            }
        };
        let general = form(Form::General, "general", &mut Assumptions::none(parameters, &body));
        let mut assumptions = Assumptions::guarded(parameters, &body);
        let fast = form(Form::Fast, "fast", &mut assumptions);
        loops.push(GpuLoop { general, fast: Some((assumptions.guard(), fast)) });
    }
    GpuModule {
        parameters: parameters.clone(),
        fast_math: program.fast_math,
        program: GpuProgram { entries, loops, on_host: program.on_host.clone() },
        functions,
    }
}
