//! Forged contexts and arguments in the interpreter, which traps on any access out of bounds or undefined division.
//!
//! `FORGERIES=N` tries that many on each kernel, more on those that save variables, and as many generated kernels.

use crate::corpus::{sources, with_stack};
use crate::generator;
use fastrand::Rng;
use kernel_abi::context::{self, DONE, stored_element};
use kernel_abi::{KernelInfo, ParameterKind, ScalarType, saved};
use kernel_compiler::interpret::{self, Task, Trap};
use kernel_compiler::ir::{Kernel, PointerWidth, Program, Statement};
use kernel_compiler::optimize::{self, Forms};
use kernel_compiler::resume::{self, IMPOSSIBLE_STATE, Options, Whole};
use kernel_compiler::{front, verify};
use std::collections::BTreeSet;

const FUEL: u64 = 1500;

fn forgeries() -> u64 {
    std::env::var("FORGERIES").map_or(30, |count| count.parse().expect("FORGERIES is a number"))
}

/// A kernel as the CPU and GPUs get it, before and after optimisation, and as FPGAs do.
struct Subject {
    name: String,
    source: Kernel,
    program: Program,
    forms: Vec<Forms>,
    whole: Whole,
}

#[derive(Debug, Default)]
struct Tally {
    real: u32,
    refused: u32,
    /// Those of the refused ones that do go wrong if they are run.
    harmful: u32,
    accepted: u32,
    /// Those of the accepted ones that fail an added check.
    caught: u32,
}

/// Mostly small, so that checks pass.
fn number(rng: &mut Rng, ty: ScalarType) -> u64 {
    match rng.u32(..12) {
        _ if ty.is_float() => ty.float_bits(rng.u32(..4).into()),
        0 => ty.wrap([ty.limits().0, ty.limits().1, -1, ty.limits().1 / 2 + 1][rng.usize(..4)]),
        1 => ty.wrap(rng.i128(..40).rem_euclid(40)),
        _ => ty.wrap(rng.i128(0..5)),
    }
}

fn nearby(rng: &mut Rng, ty: ScalarType, bits: u64) -> u64 {
    if rng.bool() { bits.wrapping_add_signed(rng.i64(-2..=4)) & ty.mask() } else { number(rng, ty) }
}

impl Subject {
    fn new(name: String, kernel: &Kernel, poll_everywhere: bool) -> Self {
        let split = if poll_everywhere { resume::program_polling_everywhere } else { resume::program };
        let (program, whole) =
            (split(kernel), resume::whole(kernel, Options { poll_everywhere, ..Options::default() }));
        verify::program(&program)
            .and(verify::whole(&whole))
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        let forms = (0..program.loops.len()).map(|index| optimize::forms(&program, index)).collect();
        Self { name, source: kernel.clone(), program, forms, whole }
    }

    fn info(&self) -> &KernelInfo {
        &self.program.info
    }

    fn run(&self, form: u32, task: &mut Task, polls: u64) -> Result<(), Trap> {
        (task.fuel, task.polls_before_stop) = (FUEL, polls);
        match form {
            0 => interpret::program(&self.program, task),
            1 => interpret::optimised(&self.program, &self.forms, task),
            _ => interpret::whole(&self.whole, task),
        }
    }

    fn is_caught(&self, outcome: &Result<(), Trap>) -> bool {
        let Err(Trap::Fault(fault)) = outcome else { return false };
        self.info().faults[fault.site as usize].describe(&fault.operands) == IMPOSSIBLE_STATE
    }

    /// Gives a parameter this argument, and a buffer of that length small numbers.
    fn set_argument(&self, rng: &mut Rng, task: &mut Task, index: usize, argument: u64) {
        task.arguments[index] = argument;
        if let ParameterKind::Buffer { element_bytes, .. } = self.info().parameters[index].kind {
            let size = element_bytes as usize;
            let byte = |at| if at % size.min(8) == 0 { rng.u8(1..6) } else { 0 };
            task.buffers[index] = (0..argument as usize * size).map(byte).collect();
        }
    }

    fn start(&self, rng: &mut Rng) -> Task {
        let (info, count) = (self.info(), self.info().parameters.len());
        let mut task = Task::new(vec![0; count], vec![Vec::new(); count]);
        task.context = vec![0; info.context.bytes as usize];
        let length = if rng.bool() { 32 } else { rng.u64(..14) };
        for (index, parameter) in info.parameters.iter().enumerate() {
            let argument = match parameter.kind {
                ParameterKind::Scalar { ty, .. } => number(rng, ty),
                ParameterKind::Buffer { .. } => length + rng.u64(..4) / 3,
            };
            self.set_argument(rng, &mut task, index, argument);
        }
        for buffer in info.invariants.views.iter().map(|&buffer| buffer as usize) {
            let [rows, columns] = [(); 2].map(|()| rng.u64(..5));
            task.arguments[buffer + 1..][..2].copy_from_slice(&[rows, columns]);
            self.set_argument(rng, &mut task, buffer, rows * columns);
        }
        for (index, scratch) in (count - info.scratch.len()..).zip(&info.scratch) {
            let length = scratch.length(&task.arguments);
            self.set_argument(rng, &mut task, index, length);
        }
        // An argument may be an enum, and the number drawn for it no variant.
        let outcome = interpret::kernel(&self.source, &mut Task { fuel: FUEL, ..task.clone() });
        if matches!(outcome, Err(Trap::Undefined(_))) { self.start(rng) } else { task }
    }

    /// States at which real runs stop. All must be accepted.
    fn real_states(&self, rng: &mut Rng) -> Vec<Task> {
        let (info, mut states) = (self.info(), Vec::new());
        for _ in 0..forgeries() / 6 {
            let mut task = self.start(rng);
            for _ in 0..8 {
                let saved = saved::for_saving(&info.context, &task.context).unwrap();
                task.context = saved::for_running(info, &task.arguments, &saved).unwrap_or_else(|reason| {
                    panic!("a real state of {} is refused: {reason}\n{task:?}", self.name)
                });
                states.push(task.clone());
                let outcome = self.run(rng.u32(..3), &mut task, rng.u64(..3) * rng.u64(..4));
                let is_wrong = self.is_caught(&outcome) || matches!(outcome, Err(Trap::Undefined(_)));
                assert!(!is_wrong, "a real run of {} gives {outcome:?} from {:?}", self.name, states.last());
                if outcome.is_err() || context::position(&task.context) == DONE {
                    break;
                }
            }
        }
        states
    }

    /// Changes an argument, the position or a live value to another of its type.
    fn alter(&self, rng: &mut Rng, task: &mut Task) {
        let (info, layout) = (self.info(), &self.info().context);
        let point =
            context::position(&task.context).checked_sub(1).map(|point| &layout.points[point as usize]);
        match (rng.u32(..8), point.and_then(|point| rng.choice(&point.live))) {
            (0, _) => {
                let position = rng.usize(..=layout.stop_points().len()) as u64;
                context::write_scalar(&mut task.context, 0, ScalarType::U32, position);
            }
            (3.., Some(&slot)) => {
                let slot = &layout.slots[slot as usize];
                let offset = slot.offset as usize;
                if let Some(length) = slot.length {
                    let size = stored_element(slot.ty).bytes() as usize;
                    let bytes = saved::widen(slot.ty, number(rng, slot.ty)).to_le_bytes();
                    task.context[offset + size * rng.usize(..length as usize)..][..size]
                        .copy_from_slice(&bytes[..size]);
                } else {
                    let bits =
                        nearby(rng, slot.ty, context::read_scalar(&task.context, slot.offset, slot.ty));
                    context::write_scalar(&mut task.context, slot.offset, slot.ty, bits);
                }
            }
            _ => {
                let Some(index) = rng.choice(0..info.parameters.len()) else { return };
                let argument = match info.parameters[index].kind {
                    ParameterKind::Scalar { ty, .. } => nearby(rng, ty, task.arguments[index]),
                    ParameterKind::Buffer { .. } => rng.u64(..task.arguments[index] + 2),
                };
                self.set_argument(rng, task, index, argument);
            }
        }
    }

    fn forge(&self, rng: &mut Rng, tally: &mut Tally) {
        let states = self.real_states(rng);
        tally.real += states.len() as u32;
        let has_state = self.info().context.stop_points().iter().any(|point| !point.live.is_empty());
        for _ in 0..forgeries() * if has_state { 8 } else { 1 } {
            let (mut task, form) = (rng.choice(&states).unwrap().clone(), rng.u32(..3));
            (0..rng.u32(1..4)).for_each(|_| self.alter(rng, &mut task));
            let verdict = saved::for_running(self.info(), &task.arguments, &task.context);
            task.context = verdict.clone().unwrap_or(task.context);
            let outcome = self.run(form, &mut task.clone(), 40);
            let is_undefined = matches!(outcome, Err(Trap::Undefined(_)));
            if verdict.is_ok() {
                assert!(!is_undefined, "form {form} of {} gives {outcome:?} from {task:?}", self.name);
                tally.accepted += 1;
                tally.caught += u32::from(self.is_caught(&outcome));
            } else {
                tally.refused += 1;
                tally.harmful += u32::from(is_undefined);
            }
        }
    }
}

fn forge_all(kernels: impl Iterator<Item = (String, Kernel)>) -> Tally {
    let mut tally = Tally::default();
    for (seed, (name, kernel)) in (0..).zip(kernels) {
        let mut rng = Rng::with_seed(seed);
        Subject::new(name, &kernel, rng.u32(..4) != 0).forge(&mut rng, &mut tally);
    }
    println!("{tally:?}");
    tally
}

fn from_text(name: &str, text: &str) -> impl Iterator<Item = (String, Kernel)> + use<> {
    let name = name.to_owned();
    let kernels = front::compile_source(text).unwrap_or_else(|error| panic!("{name}: {error}")).into_iter();
    kernels.map(move |compiled| (format!("{name}::{}", compiled.kernel.name), compiled.kernel))
}

fn without_variant(name: &str) -> &str {
    name.split('<').next().unwrap()
}

/// The corpus, for each width of `usize` in turn. Unless `every_variant`, the first of each item stands for all.
fn corpus(every_variant: bool) -> Vec<(String, Kernel)> {
    let sources = sources().into_iter().filter(|source| every_variant || source.is_first);
    let widths = [PointerWidth::Bits64, PointerWidth::Bits32].into_iter().cycle();
    sources.zip(widths).flat_map(|(source, width)| source.compile(width)).collect()
}

#[test]
fn in_the_corpus() {
    with_stack(|| {
        let mut kernels = corpus(forgeries() >= 100);
        // A kernel that never stops is also tried with a checkpoint before all its code.
        for (name, mut kernel) in kernels.clone() {
            if resume::info(&kernel).context.stop_points().is_empty() {
                kernel.function.body.insert(0, Statement::Checkpoint);
                kernels.push((format!("{name} after a checkpoint"), kernel));
            }
        }
        let tally = forge_all(kernels.into_iter().chain(from_text("kernels", include_str!("kernels.rs"))));
        assert!(tally.harmful > 100 && tally.caught > 10 && tally.accepted > tally.refused, "{tally:?}");
    });
}

#[test]
fn in_generated_kernels() {
    with_stack(|| {
        let kernels =
            (0..forgeries()).flat_map(|seed| from_text(&format!("seed {seed}"), &generator::kernel(seed)));
        let tally = forge_all(kernels);
        assert!(tally.refused > 0 && tally.accepted > 0, "{tally:?}");
    });
}

/// An added check costs every run a comparison, so all other kernels must do without.
#[test]
fn few_kernels_need_added_checks() {
    const CHECKED: [&str; 37] = [
        // An enum from an array or an argument indexes the table of its discriminants.
        "data::enums",
        "items::levels::weight",
        // A reference is assigned in a loop, or is inside an `Option` at a stop point.
        "stops::moving_references",
        "stops::flag_before_a_stop",
        "stops::slices_that_change_places",
        "std/slice::get_mut",
        "types::slice_patterns",
        // A slice's length is that of one of two buffers.
        "types::chosen_buffers",
        // An iterator that is advanced by `next` gives references.
        "std/iterator::by_ref",
        "std/iterator::next",
        // Sorts.
        "std/slice::sort",
        "std/slice::sort_by",
        "std/slice::sort_by_key",
        "std/slice::sort_unstable",
        "std/sorting::merge_sort",
        "std/sorting::merge_sort_by",
        "std/sorting::merge_sort_by_key",
        "std/sorting::radix_sort",
        "std/sorting::radix_sort_by",
        "std/sorting::radix_sort_by_key",
        "std/sorting::sort_by_merging",
        "std/sorting::sort_by_rank",
        "std/sorting::sorting_places",
        "std/sorting::sorting_rank",
        "std/sorting::sorting_rank_by",
        "std/sorting::sorting_spare",
        // Searches for the least or the greatest.
        "std/iterator::max_by",
        "std/iterator::max_by_key",
        "std/iterator::min_by",
        "std/iterator::min_by_key",
        "std/staged::max",
        "std/staged::min",
        // Other iterators that keep a state, and printing.
        "std/iterator::cycle",
        "std/iterator::peekable",
        "std/slice::chunk_by",
        "std/slice::split",
        "types::printing",
    ];
    with_stack(|| {
        let mut kernels = corpus(false);
        kernels.retain(|(_, kernel)| resume::info(kernel).faults.len() > kernel.faults.len());
        assert_eq!(
            kernels.iter().map(|(name, _)| without_variant(name)).collect::<BTreeSet<_>>(),
            CHECKED.into()
        );
    });
}
