//! Turns a resumable program into what each GPU invocation runs, following [`kernel_abi::gpu`].
//!
//! Claims, stops, pauses, reductions, faults and lanes all become ordinary statements here. [`crate::legalize`] comes next.

mod atomics;
mod brief;
mod checked;
mod checks;
mod claims;
mod counts;
mod elements;
mod faults;
mod histograms;
mod inputs;
mod iterations;
mod lane_arrays;
mod lanes;
mod large_arrays;
mod one_pass;
mod parallel_loop;
mod pauses;
mod prefetch;
mod protocol;
mod reductions;
mod scans;
mod schedule;
mod sequential;
mod sorting;
pub(crate) mod staged;
mod turns;
mod widened;

use crate::ir::{Function, GpuModule, ParallelLoop, Program};
use crate::optimize::{Assumptions, count_loops, simplify};
use crate::target::Workgroups;
use kernel_abi::gpu::{Entry, GpuLoop, GpuProgram, LoopEntry};
use large_arrays::Tables;
use schedule::Version;
pub(crate) use schedule::is_uneven;

/// One iteration of a loop, between two passes.
pub struct Step<'a> {
    /// The pass that has just run.
    pub pass: &'static str,
    /// Which of the program's loops it is.
    pub index: usize,
    /// Whether it is right only where the loop's guard holds.
    pub is_fast: bool,
    /// The iteration.
    pub body: &'a ParallelLoop,
}

/// The entry points of a kernel.
pub fn lower(program: &Program, target: &Workgroups) -> GpuModule {
    lower_in_steps(program, target, |_| {})
}

/// Lowers a kernel for several targets, once for neighbours that differ in nothing that it uses.
pub struct Lowerings<'a> {
    program: &'a Program,
    last: Option<(Workgroups, GpuModule)>,
}

impl<'a> Lowerings<'a> {
    /// It has made none yet.
    pub fn new(program: &'a Program) -> Self {
        Self { program, last: None }
    }

    /// What [`lower`] gives.
    pub fn get(&mut self, target: &Workgroups) -> &GpuModule {
        let wanted = target.used_by(self.program);
        self.last.take_if(|(known, _)| *known != wanted);
        &self.last.get_or_insert_with(|| (wanted, lower(self.program, &wanted))).1
    }
}

/// As [`lower`], showing `observe` each iteration for as long as it can run without a workgroup.
pub fn lower_in_steps(
    program: &Program,
    target: &Workgroups,
    mut observe: impl FnMut(Step<'_>),
) -> GpuModule {
    let (parameters, target) = (&program.info.parameters, &target.used_by(program));
    let (mut entries, mut functions, mut loops) = (Vec::new(), Vec::new(), Vec::new());
    let (mut tables, mut extras) = (Tables::default(), Vec::new());
    let mut add = |name: String, group_size: u32, registers: Option<u32>, mut function: Function| {
        let pause_words = pauses::lower(&mut function, group_size, registers, target);
        atomics::lower(&mut function, target.adds_floats);
        let scratch_bytes = large_arrays::lower(&mut function, group_size, target, &mut tables);
        let entry = inputs::describe(name, group_size, scratch_bytes, &mut function, parameters);
        entries.push(Entry { registers, pause_words, ..entry });
        functions.push(function);
        entries.len() as u32 - 1
    };
    add("sequential".into(), 1, None, sequential::lower(program));
    for (index, original) in program.loops.iter().enumerate() {
        let (checks, scanning) = checked::lower(program, index, target, &mut add);
        if let Some(general) = scanning {
            loops.push(GpuLoop {
                guarded: Vec::new(),
                checks,
                general,
                finishing: None,
                unstaged: 0,
                why_unstaged: "it has a scan".into(),
            });
            continue;
        }
        let mut body = original.clone();
        simplify(&mut body.function);
        if program.dependences[index].lanes.is_empty() {
            count_loops(&mut body.function);
        }
        turns::lower(&mut body.function, &program.dependences[index].lanes);
        let halving =
            program.halving[index].clone().filter(|_| target.polling.is_some()).map(|mut halving| {
                [&mut halving.marked, &mut halving.finishing]
                    .into_iter()
                    .for_each(|body| simplify(&mut body.function));
                halving
            });
        let mut entry = |own: &ParallelLoop, version: Version, name: &str, assumptions: &mut Assumptions| {
            let observe = |pass, body: &ParallelLoop| {
                if halving.is_none() {
                    observe(Step { pass, index, is_fast: version == Version::Fast, body })
                }
            };
            let (function, schedule) =
                parallel_loop::lower(program, own.clone(), version, assumptions, target, observe);
            let entry = add(format!("loop{index}_{name}"), schedule.group_size, None, function);
            LoopEntry { entry, tiling: schedule.tiling() }
        };
        let mut unguarded =
            |own, name| entry(own, Version::General, name, &mut Assumptions::none(parameters, own));
        let marked = halving.as_ref().map_or(&body, |halving| &halving.marked);
        let general = unguarded(marked, "general");
        let finishing = halving.as_ref().map(|halving| unguarded(&halving.finishing, "finishing"));
        let mut assumptions = Assumptions::guarded(parameters, marked);
        let fast = entry(marked, Version::Fast, "fast", &mut assumptions);
        let mut guarded = Vec::new();
        if let Some(form) =
            program.sorting.contains(&index).then(|| sorting::form(program, body.clone(), target)).flatten()
        {
            let entry =
                add(format!("loop{index}_{}", form.name), scans::LANES, form.registers, form.function);
            guarded.push((form.guard, LoopEntry { entry, tiling: kernel_abi::gpu::Tiling::Linear(1) }));
        }
        let source = staged::Source { original, flat: &body, program };
        let staged = staged::forms(source, target);
        let is_tiled = matches!(staged, Ok(staged::Found::Tiled(_)));
        let staged = staged.map(staged::Found::into_inner);
        if let Some(form) = (!is_tiled).then(|| widened::form(source, halving.is_some(), target)).flatten() {
            let entry = add(format!("loop{index}_widened"), form.group_size, None, form.function);
            guarded.push((form.guard, LoopEntry { entry, tiling: form.tiling }));
        }
        let why_unstaged =
            staged.as_ref().err().unwrap_or(&"its sizes or the device suit no staged form").to_string();
        let traits = [halving.is_some(), staged.iter().flatten().any(|form| form.walks_columns())];
        for form in staged.unwrap_or_default() {
            let name = format!("loop{index}_{}", form.name);
            let entry = add(name, form.group_size, Some(form.registers), form.function);
            extras.push((entry, form.extra));
            guarded.push((form.guard, LoopEntry { entry, tiling: form.tiling }));
        }
        let staged = guarded.len();
        if let Some((guard, function, schedule)) = brief::form(program, &body, traits, target) {
            let entry = add(format!("loop{index}_brief"), schedule.group_size, None, function);
            guarded.push((guard, LoopEntry { entry, tiling: schedule.tiling() }));
        }
        guarded.push((assumptions.guard(), fast));
        loops.push(GpuLoop {
            unstaged: guarded.len() - staged,
            guarded,
            checks,
            general,
            finishing,
            why_unstaged,
        });
    }
    extras.into_iter().for_each(|(entry, extra)| entries[entry as usize].extra = extra);
    GpuModule {
        name: program.info.name.clone(),
        parameters: parameters.clone(),
        fast_math: program.fast_math,
        program: GpuProgram { entries, loops, on_host: program.on_host.clone(), tables: tables.bytes },
        functions,
        routines: Vec::new(),
    }
}
