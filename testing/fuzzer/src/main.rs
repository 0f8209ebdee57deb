//! Compares rustc, the interpreter and devices on the kernels that `build.rs` generated.
//!
//! `fuzzer TARGETS [SEED..]` checks all of them, or those named. `TARGETS` is a comma list of `interpreter` and
//! devices. A task that is stopped moves to the next device in the list. The binary needs no other file, except on
//! `fpga-emu`.

mod inputs;

use harness::Target;
use harness::expansion::{Input, Output, Trial, Value, call_plain};
use inputs::Inputs;
use kernel_runtime::{Buffer, Launch};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

#[allow(warnings, arithmetic_overflow, unconditional_panic, clippy::all, reason = "the code is random")]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/cases.rs"));
}

/// Their kernels may have tiles on the CPU, which need a larger grid than any device's other forms.
const TILED_SEEDS: std::ops::Range<u64> = 2_000_000..2_500_000;

type Returned = (u64, f64);
type Plain = fn(
    &[i32],
    &[u8],
    &[f32],
    &mut [i32],
    &mut [u8],
    &mut [f64],
    &mut [u64],
    usize,
    usize,
    u32,
    i64,
    f32,
) -> Returned;
type Launcher = for<'a> fn(
    &'a Buffer<i32>,
    &'a Buffer<u8>,
    &'a Buffer<f32>,
    &'a mut Buffer<i32>,
    &'a mut Buffer<u8>,
    &'a mut Buffer<f64>,
    &'a mut Buffer<u64>,
    usize,
    usize,
    u32,
    i64,
    f32,
) -> Launch<'a, Returned>;

/// Calls a plain function that takes `u` as atomics.
#[allow(dead_code, reason = "only some seeds give one")]
fn as_atomics(u: &mut [u64], call: impl FnOnce(&[AtomicU64]) -> Returned) -> Returned {
    let cells: Vec<_> = u.iter().copied().map(AtomicU64::new).collect();
    let returned = call(&cells);
    u.iter_mut().zip(cells).for_each(|(value, cell)| *value = cell.into_inner());
    returned
}

/// One generated kernel.
struct Case {
    seed: u64,
    source: &'static str,
    plain: Plain,
    launch: Launcher,
}

/// What happened on one target.
#[derive(Debug, Default)]
struct Tally {
    calls: u32,
    faults: u32,
    stops: u32,
    left_out_for_subnormals: u32,
    mismatched_seeds: Vec<u64>,
}

impl Case {
    /// Says whether the plain function panicked. Panics if the target disagrees with it.
    fn check(&self, on: &Target, inputs: &Inputs) -> bool {
        let Inputs { a, b, c, mut p, mut q, mut r, mut u, h, w, passes, s, t } = inputs.clone();
        let (mut a, mut b, mut c) = (Input::new(&a), Input::new(&b), Input::new(&c));
        let (mut p, mut q, mut r, mut u) =
            (Output::new(&mut p), Output::new(&mut q), Output::new(&mut r), Output::new(&mut u));
        let expected = call_plain(|| {
            (self.plain)(
                a.plain(),
                b.plain(),
                c.plain(),
                p.plain(),
                q.plain(),
                r.plain(),
                u.plain(),
                h,
                w,
                passes,
                s,
                t,
            )
        });
        let mut trial = Trial::new(on, "fuzzed", self.source, &expected);
        let mut scalars = Value((h, w, passes, s, t));
        while trial.wants_launch(&mut [&mut a, &mut b, &mut c, &mut p, &mut q, &mut r, &mut u, &mut scalars])
        {
            let (a, b, c) = (a.launched(), b.launched(), c.launched());
            trial.run((self.launch)(
                a,
                b,
                c,
                p.launched(),
                q.launched(),
                r.launched(),
                u.launched(),
                h,
                w,
                passes,
                s,
                t,
            ));
        }
        expected.is_err()
    }

    fn run(&self, on: &Target, tally: &Mutex<Tally>) {
        let is_device = on.device().is_some();
        let on = on.after_every_pass();
        let for_tiles = (on.name() == "cpu" && TILED_SEEDS.contains(&self.seed)).then(|| {
            let random = &mut fastrand::Rng::with_seed(self.seed);
            let shape = (random.usize(250..280), random.usize(263..300));
            Inputs::new(random, shape, 1, false)
        });
        for inputs in Inputs::all(self.seed, is_device).into_iter().chain(for_tiles) {
            let on = on.avoiding_subnormals();
            let on = if inputs.passes > 2 { on.disturbed(self.seed) } else { on };
            let outcome = catch_unwind(AssertUnwindSafe(|| self.check(&on, &inputs)));
            let mut tally = tally.lock().expect("nothing panics under the lock");
            let Ok(failed) = outcome else {
                eprintln!("seed {} differs on {} with {inputs}", self.seed, on.name());
                return tally.mismatched_seeds.push(self.seed);
            };
            tally.calls += 1;
            tally.faults += u32::from(failed);
            tally.stops += on.stops();
            tally.left_out_for_subnormals += on.left_out();
        }
    }
}

/// Checks the cases on all cores, prints a line for each target, and says whether all agreed.
fn run(targets: &[Target], cases: &[&Case]) -> bool {
    let tallies: Vec<_> = targets.iter().map(|_| Mutex::<Tally>::default()).collect();
    let queue = Mutex::new(cases.iter());
    let next = || queue.lock().expect("nothing panics under the lock").next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(case) = next() {
                    targets.iter().zip(&tallies).for_each(|(on, tally)| case.run(on, tally));
                }
            });
        }
    });
    let mut agreed = true;
    for (on, tally) in targets.iter().zip(tallies) {
        let tally = tally.into_inner().expect("nothing panics under the lock");
        println!("{} kernels on {}: {tally:?}", cases.len(), on.name());
        agreed &= tally.mismatched_seeds.is_empty();
    }
    agreed
}

/// The interpreter if it is listed, and a target that starts on each device. `None` if a device is absent.
fn open(list: &str) -> Option<Vec<Target>> {
    let (interpreter, devices): (Vec<_>, Vec<_>) =
        list.split(',').map(str::trim).partition(|name| *name == "interpreter");
    let mut targets: Vec<_> = interpreter.into_iter().filter_map(Target::open).collect();
    if !devices.is_empty() {
        targets.extend(Target::open(&devices.join(","))?.rotations());
    }
    Some(targets)
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let Some(targets) = arguments.next().filter(|list| !list.starts_with('-')).and_then(|list| open(&list))
    else {
        eprintln!("usage: fuzzer TARGETS [SEED..], as in `fuzzer interpreter,cpu,vulkan 7`");
        return ExitCode::FAILURE;
    };
    let mut cases: Vec<_> = Vec::new();
    for seed in arguments {
        let Some(case) = generated::CASES.iter().find(|case| case.seed.to_string() == seed) else {
            eprintln!("seed {seed} is not among the FUZZ_SEEDS that this binary was built with");
            return ExitCode::FAILURE;
        };
        println!("{}", case.source);
        cases.push(case);
    }
    if cases.is_empty() {
        cases.extend(generated::CASES);
    }
    if run(&targets, &cases) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

#[test]
fn the_quick_set_agrees_everywhere() {
    let names = ["interpreter", "cpu", "vulkan", "level-zero", "fpga-emu"];
    let present = names.into_iter().filter(|name| *name != "fpga-emu" || cfg!(feature = "fpga"));
    let present: Vec<_> = present.filter(|name| Target::open(name).is_some()).collect();
    assert!(run(&open(&present.join(",")).unwrap(), &generated::CASES.iter().collect::<Vec<_>>()));
}
