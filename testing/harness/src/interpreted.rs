//! Running every form of a kernel in the interpreter, with stops at every point.

use crate::Panic;
use crate::argument::Passed;
use crate::compare::Outcome;
use crate::gpu_forms::{self, GpuForm};
use kernel_compiler::interpret::{self, Task, Trap};
use kernel_compiler::ir::{Kernel, Program};
use kernel_compiler::optimize::{self, Forms};
use kernel_compiler::resume::{self, Options, Stopping, Whole};
use kernel_compiler::{front, verify};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// The steps that one call may take in source form.
const FUEL: u64 = 20_000_000;
/// About how many steps are spent on trying each single stop, and likewise each single reset. A longer run is tried
/// at evenly spaced places.
const STEPS_FOR_SINGLE_STOPS: u64 = 100_000;

/// The steps of the longest call that also runs as a GPU would, and the steps that it may take there.
const STEPS_FOR_GPUS: (u64, u64) = (20_000, 3_000_000);

/// The length of a kernel's log, which is copied with every task.
const LOG_WORDS: u64 = 256;

/// A resumable form of a kernel. All forms share their contexts.
enum Resumable {
    Whole(Whole),
    Program(Program),
    Optimised(Program, Vec<Forms>),
}

struct Compiled {
    kernel: Kernel,
    forms: OnceLock<Result<Vec<(&'static str, Resumable)>, String>>,
    gpu_forms: OnceLock<Result<Vec<GpuForm>, String>>,
}

impl Resumable {
    fn run(&self, task: &mut Task) -> Result<(), Trap> {
        match self {
            Self::Whole(whole) => interpret::whole(whole, task),
            Self::Program(program) => interpret::program(program, task),
            Self::Optimised(program, forms) => interpret::optimised(program, forms, task),
        }
    }

    fn results(&self, task: &Task) -> Option<Vec<u64>> {
        let (Self::Whole(Whole { info, .. })
        | Self::Program(Program { info, .. })
        | Self::Optimised(Program { info, .. }, _)) = self;
        task.results(&info.context)
    }
}

fn find(source: &'static str, name: &str) -> Arc<Compiled> {
    static FILES: Mutex<BTreeMap<&str, Vec<Arc<Compiled>>>> = Mutex::new(BTreeMap::new());
    let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
    let kernels = files.entry(source).or_insert_with(|| {
        let kernels = front::compile_source(source).expect("the macro compiled this text").into_iter();
        kernels
            .map(|compiled| {
                Arc::new(Compiled {
                    kernel: compiled.kernel,
                    forms: OnceLock::new(),
                    gpu_forms: OnceLock::new(),
                })
            })
            .collect()
    });
    let mut named = kernels.iter().filter(|compiled| compiled.kernel.name == name);
    named.next().filter(|_| named.next().is_none()).expect("`SOURCE` has one kernel of that name").clone()
}

/// The first cannot stop, and the next two can at every point.
fn resumable_forms(kernel: &Kernel) -> Result<Vec<(&'static str, Resumable)>, String> {
    verify::kernel(kernel)?;
    let whole = |stopping, poll_everywhere| {
        Resumable::Whole(resume::whole(kernel, Options { stopping, poll_everywhere }))
    };
    let program = resume::program(kernel);
    let optimised = (0..program.loops.len()).map(|index| optimize::forms(&program, index)).collect();
    let forms = vec![
        ("whole, without checkpoints", whole(Stopping::Never, false)),
        ("whole, polling everywhere", whole(Stopping::Cooperative, true)),
        ("split, polling everywhere", Resumable::Program(resume::program_polling_everywhere(kernel))),
        ("whole", whole(Stopping::Cooperative, false)),
        ("split", Resumable::Program(program.clone())),
        ("split and optimised", Resumable::Optimised(program, optimised)),
        ("whole, committing everywhere", whole(Stopping::Reset, true)),
        ("whole, committing", whole(Stopping::Reset, false)),
    ];
    for (name, form) in &forms {
        let verdict = match form {
            Resumable::Whole(whole) => verify::whole(whole),
            Resumable::Program(program) => verify::program(program),
            Resumable::Optimised(_, forms) => forms.iter().try_for_each(|Forms { general, fast }| {
                verify::function(&general.function)
                    .and(fast.iter().try_for_each(|fast| verify::function(&fast.1.function)))
            }),
        };
        verdict.map_err(|reason| format!("{name}: {reason}"))?;
    }
    Ok(forms)
}

fn new_task(kernel: &Kernel, forms: &[Passed<'_>]) -> Task {
    let parameters = forms.iter().flat_map(|form| match form {
        Passed::Scalars(scalars) => scalars.iter().map(|&(_, bits)| (bits, Vec::new())).collect(),
        Passed::Elements(elements) => vec![(elements.length as u64, elements.initial.to_vec())],
    });
    // What does not fit is not stored, and nothing here reads it.
    let log = (!kernel.prints.is_empty()).then(|| (LOG_WORDS, vec![0; 4 * LOG_WORDS as usize]));
    let (arguments, buffers) = parameters.chain(log).unzip();
    Task { fuel: FUEL, ..Task::new(arguments, buffers) }.with_scratch(&kernel.sorts.scratch)
}

pub(crate) fn meets_subnormal(source: &'static str, name: &str, forms: &[Passed<'_>]) -> bool {
    let kernel = &find(source, name).kernel;
    let mut task = new_task(kernel, forms);
    _ = interpret::kernel(kernel, &mut task);
    task.met_subnormal.get()
}

/// Gives `compare` the outcome of each run, and counts the stops.
pub(crate) fn check(
    source: &'static str,
    name: &str,
    arguments: &[Passed<'_>],
    every_pass: bool,
    compare: &dyn Fn(&Outcome) -> Result<(), String>,
) -> Result<u32, String> {
    let compiled = find(source, name);
    let forms =
        compiled.forms.get_or_init(|| resumable_forms(&compiled.kernel)).as_ref().map_err(String::clone)?;
    let mut runs = Runs { kernel: &compiled.kernel, arguments, compare, stops: 0 };
    let mut task = new_task(&compiled.kernel, arguments);
    let results = interpret::kernel(&compiled.kernel, &mut task);
    let steps = FUEL - task.fuel;
    runs.judge(results, task).map_err(|difference| format!("in source form, {difference}"))?;

    let fresh = Task { fuel: 100 * FUEL, ..new_task(&compiled.kernel, arguments) };
    let Resumable::Program(program) = &forms[4].1 else { unreachable!("that form is the split one") };
    let gpu_forms = compiled
        .gpu_forms
        .get_or_init(|| gpu_forms::of(program, every_pass))
        .as_ref()
        .map_err(String::clone)?;
    runs.on_gpus(program, gpu_forms, steps)?;

    let tries = (STEPS_FOR_SINGLE_STOPS / (steps + 1)).max(1);
    let spaced = |count: u64| (0..count).step_by(count.div_ceil(tries).max(1) as usize);
    let (everywhere, stoppable) = ([&forms[1].1, &forms[2].1], &forms[1..]);
    let mut polls = 0;
    for (name, form) in forms {
        let mut task = fresh.clone();
        let ended = form.run(&mut task);
        polls = polls.max(u64::MAX - task.polls_before_stop);
        let steps = fresh.fuel - task.fuel;
        runs.judge(ended.map(|()| form.results(&task).expect("nothing stopped it")), task)
            .map_err(|difference| format!("{name}: {difference}"))?;
        if matches!(form, Resumable::Whole(whole) if whole.safe_to_replay) && name.contains("committing") {
            for fuel in spaced(steps).map(|fuel| steps - 1 - fuel) {
                let mut task = Task { fuel, ..fresh.clone() };
                assert_eq!(form.run(&mut task), Err(Trap::OutOfFuel));
                let reset = Task { fuel: fresh.fuel, ..task };
                runs.finish(reset, |_| (form, u64::MAX))
                    .map_err(|difference| format!("{name}, reset after {fuel} steps: {difference}"))?;
            }
        }
    }
    if polls == 0 {
        return Ok(0);
    }
    for first in 0..2 {
        let at_every_poll = runs.finish(fresh.clone(), |turn| (everywhere[first * turn % 2], 0));
        at_every_poll.map_err(|difference| format!("stopped at every poll: {difference}"))?;
    }
    for (index, stop) in spaced(polls).enumerate() {
        let (name, second) = &stoppable[index % stoppable.len()];
        let once = runs
            .finish(fresh.clone(), |turn| if turn == 0 { (everywhere[0], stop) } else { (second, u64::MAX) });
        once.map_err(|difference| format!("stopped at poll {stop} and resumed as {name}: {difference}"))?;
    }
    let mut random = fastrand::Rng::with_seed(steps);
    let at_random = runs.finish(fresh, |_| (&stoppable[random.usize(..stoppable.len())].1, random.u64(..4)));
    at_random.map_err(|difference| format!("stopped and moved at random: {difference}"))?;
    Ok(runs.stops)
}

struct Runs<'a> {
    kernel: &'a Kernel,
    arguments: &'a [Passed<'a>],
    compare: &'a dyn Fn(&Outcome) -> Result<(), String>,
    stops: u32,
}

impl Runs<'_> {
    /// Runs a call of this many steps in each form. What a printer gets is stopped at every third poll.
    fn on_gpus(&mut self, program: &Program, forms: &[GpuForm], steps: u64) -> Result<(), String> {
        for form in forms.iter().filter(|_| steps <= STEPS_FOR_GPUS.0) {
            let polls = if form.is_printed { 2 } else { u64::MAX };
            self.on_gpu(program, form, [polls; 2], None)?;
            if !form.polls_often() {
                continue;
            }
            self.on_gpu(program, form, [0; 2], Some(0))
                .map_err(|error| format!("paused at every poll: {error}"))?;
            let (polls, steps) = self.on_gpu(program, form, [u64::MAX; 2], None)?;
            let tries = (STEPS_FOR_SINGLE_STOPS / (steps + 1)).max(1);
            for poll in (0..polls).step_by(polls.div_ceil(tries).max(1) as usize) {
                self.on_gpu(program, form, [poll, u64::MAX], (poll % 3 != 0).then_some(u64::MAX))
                    .map_err(|error| format!("paused at poll {poll}: {error}"))?;
            }
        }
        Ok(())
    }

    /// Runs with so many polls before the first stop, and before each later one. Gives the last turn's polls, and all steps.
    fn on_gpu(
        &mut self,
        program: &Program,
        form: &GpuForm,
        [first, later]: [u64; 2],
        polls_after_pause: Option<u64>,
    ) -> Result<(u64, u64), String> {
        let mut task = Task {
            fuel: STEPS_FOR_GPUS.1,
            polls_before_stop: first,
            polls_after_pause,
            ..new_task(self.kernel, self.arguments)
        };
        let results = loop {
            if let Some(results) =
                form.run(program, &mut task).map(|()| task.results(&program.info.context)).transpose()
            {
                break results;
            }
            task.polls_before_stop = later;
        };
        let counts = (later.saturating_sub(task.polls_before_stop), STEPS_FOR_GPUS.1 - task.fuel);
        self.stops += task.pauses as u32;
        // Workgroups run one after another here, so an iteration that waits to hear of an earlier fault may never end.
        if results != Err(Trap::OutOfFuel) {
            self.judge(results, task).map_err(|difference| format!("{}: {difference}", form.name))?;
        }
        Ok(counts)
    }

    /// Runs turn after turn, each in the form and for the number of polls that `plan` gives.
    fn finish<'f>(
        &mut self,
        mut task: Task,
        mut plan: impl FnMut(usize) -> (&'f Resumable, u64),
    ) -> Result<(), String> {
        for turn in 0.. {
            let form;
            (form, task.polls_before_stop) = plan(turn);
            if let Some(results) = form.run(&mut task).map(|()| form.results(&task)).transpose() {
                return self.judge(results, task);
            }
            self.stops += 1;
        }
        unreachable!("the fuel runs out first")
    }

    fn judge(&self, results: Result<Vec<u64>, Trap>, task: Task) -> Result<(), String> {
        let mut buffers = task.buffers.into_iter();
        let outputs = self.arguments.iter().map(|form| match form {
            Passed::Scalars(scalars) => buffers.by_ref().take(scalars.len()).last().and(None),
            Passed::Elements(_) => buffers.next(),
        });
        (self.compare)(&match results {
            Ok(results) => Ok((results, outputs.collect())),
            Err(Trap::Fault(fault)) => {
                let site = &self.kernel.faults[fault.site as usize];
                Err(Panic { file: String::new(), line: site.line, message: site.describe(&fault.operands) })
            }
            Err(trap) => return Err(format!("{trap:?}")),
        })
    }
}
