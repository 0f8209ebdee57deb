//! Compares a GPU, `fpga-emu` or `fpga-sim` with the interpreter on kernels that it generates and compiles as it runs.
//!
//! `gpu-fuzzer DEVICE FIRST END [SECONDS]` checks the seeds from `FIRST` up to `END`, until the time is up. Without
//! rustc it gets through hundreds of times as many kernels as `fuzzer`, which is what a driver's rare faults take. For a
//! single seed it prints the kernel.

#[path = "../fabrics.rs"]
mod fabrics;
#[path = "../../generator/mod.rs"]
mod generator;
#[path = "../inputs.rs"]
mod inputs;

use bytemuck::cast_slice;
use fabrics::Fabric;
use inputs::Inputs;
use kernel_abi::cpu::Frame;
use kernel_compiler::interpret::{self, Task, Trap};
use kernel_compiler::legalize::legalize;
use kernel_compiler::target::Target;
use kernel_compiler::{front, gpu, ir, resume};
use kernel_runtime::__private::{GpuCode, Kernel, KernelCode, LaunchBuilder};
use kernel_runtime::{Error, Runtime};
use spirv_emit::Flavour;
use std::ops::Range;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The results and the output buffers, with every NaN alike; or a fault's line and message.
type Outcome = Result<(Vec<u64>, Vec<i32>, Vec<u8>, Vec<u64>, Vec<u64>), (u32, String)>;

/// The kernel for one kind of device, with all its sequential code on the device too.
fn compile(kernel: &ir::Kernel, kind: &str) -> &'static Kernel {
    fn never_steered(_: &Frame) -> Result<(), kernel_abi::Fault> {
        unreachable!("no position is marked as the host's")
    }
    let mut program = resume::program(kernel);
    program.on_host.fill(false);
    let flavour = [("vulkan", Flavour::Vulkan), ("level-zero", Flavour::LevelZero)]
        .into_iter()
        .find(|(name, _)| *name == kind);
    let target = flavour.map_or(&Target::CUDA, |(_, flavour)| flavour.target());
    let code = if let Some(fabric) = Fabric::of(kind) {
        fabric.write(kernel, &program.info);
        GpuCode { program: &[], info: &[], module: &[] }
    } else {
        let legal = legalize(&gpu::lower(&program, &target.workgroups), &target.instructions);
        let (module, info) =
            flavour.map_or_else(|| ptx_emit::emit(&legal), |(_, flavour)| spirv_emit::emit(&legal, flavour));
        GpuCode {
            program: kernel_abi::encode(&legal.module.program).leak(),
            info: kernel_abi::encode(&info).leak(),
            module: module.leak(),
        }
    };
    let code = KernelCode {
        unchecked: None,
        info: kernel_abi::encode(&program.info).leak(),
        file: "",
        ir: kernel.to_string().leak(),
        sequential: never_steered,
        cpu: &[],
        loops: &[],
        cuda: code,
        vulkan: code,
        level_zero: code,
        artefacts: Fabric::of(kind).map(Fabric::artefacts),
    };
    // SAFETY: it comes from one run of the compiler, and runs only on the device that it is for.
    Box::leak(Box::new(unsafe { Kernel::new(code) }))
}

fn float_bits(value: f64) -> u64 {
    if value.is_nan() { f64::NAN } else { value }.to_bits()
}

fn scalars(inputs: &Inputs) -> [u64; 5] {
    [inputs.h as u64, inputs.w as u64, inputs.passes.into(), inputs.s as u64, inputs.t.to_bits().into()]
}

fn outcome(results: &[u64], p: Vec<i32>, q: Vec<u8>, r: Vec<f64>, u: Vec<u64>) -> Outcome {
    Ok((
        vec![results[0], float_bits(f64::from_bits(results[1]))],
        p,
        q,
        r.into_iter().map(float_bits).collect(),
        u,
    ))
}

/// Also says whether a subnormal arose.
fn interpreted(kernel: &ir::Kernel, inputs: &Inputs) -> (Outcome, bool) {
    fn elements<T: bytemuck::Pod>(bytes: &[u8]) -> Vec<T> {
        bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
    }
    let Inputs { a, b, c, p, q, r, u, .. } = inputs;
    let lengths = [a.len(), b.len(), c.len(), p.len(), q.len(), r.len(), u.len()].map(|length| length as u64);
    let buffers: [&[u8]; 7] =
        [cast_slice(a), b, cast_slice(c), cast_slice(p), q, cast_slice(r), cast_slice(u)];
    let mut task = Task::new(
        lengths.into_iter().chain(scalars(inputs)).collect(),
        buffers.map(Vec::from).into_iter().chain([const { Vec::new() }; 5]).collect(),
    )
    .with_scratch(&kernel.sorts.scratch);
    let ended = interpret::kernel(kernel, &mut task);
    let [_, _, _, p, q, r, u, ..] = &task.buffers[..] else { unreachable!("there are seven buffers") };
    let outcome = match ended {
        Ok(results) => outcome(&results, elements(p), elements(q), elements(r), elements(u)),
        Err(Trap::Fault(fault)) => {
            let site = &kernel.faults[fault.site as usize];
            Err((site.line, site.describe(&fault.operands)))
        }
        Err(trap) => panic!("the interpreter gave {trap:?}"),
    };
    (outcome, task.met_subnormal.get())
}

fn on_device(rt: &Runtime, kernel: &'static Kernel, inputs: &Inputs) -> Result<Outcome, Error> {
    let (a, b, c) = (rt.buffer(&inputs.a)?, rt.buffer(&inputs.b)?, rt.buffer(&inputs.c)?);
    let (mut p, mut q) = (rt.buffer(&inputs.p)?, rt.buffer(&inputs.q)?);
    let (mut r, mut u) = (rt.buffer(&inputs.r)?, rt.buffer(&inputs.u)?);
    let launch = LaunchBuilder::new(kernel).buffer(&a).buffer(&b).buffer(&c);
    let launch = launch.buffer_mut(&mut p).buffer_mut(&mut q).buffer_mut(&mut r).buffer_mut(&mut u);
    let launch = scalars(inputs).into_iter().fold(launch, LaunchBuilder::scalar);
    match rt.submit(launch.finish(|bits| [bits[0], bits[1]]))?.wait() {
        Ok(results) => Ok(outcome(&results, p.to_vec()?, q.to_vec()?, r.to_vec()?, u.to_vec()?)),
        Err(Error::Fault { line, message, .. }) => Ok(Err((line, message))),
        Err(error) => Err(error),
    }
}

/// What the threads have counted between them.
#[derive(Default)]
struct Counts {
    /// Also the place of the next seed.
    begun: AtomicU64,
    kernels: AtomicU64,
    calls: AtomicU64,
    left_out: AtomicU64,
    differing: AtomicU64,
}

/// Checks seeds until none is left or the time is up, and prints a line for each that differs.
fn work(device: &str, seeds: &Range<u64>, is_late: impl Fn() -> bool, counts: &Counts) -> Result<(), Error> {
    let rt = Runtime::builder().devices(device).build()?;
    let device = &rt.devices()[0];
    let flushes = device.features().any(|(name, value)| name.contains("flushed") && value != "none");
    let count = |counter: &AtomicU64| counter.fetch_add(1, Ordering::Relaxed);
    let taken = std::iter::repeat_with(|| seeds.start + count(&counts.begun));
    for seed in taken.take_while(|seed| seeds.contains(seed) && !is_late()) {
        let source = generator::kernel(seed);
        (seeds.end == seeds.start + 1).then(|| println!("{source}"));
        let kernel =
            front::compile_source(&source).expect("the generator writes valid kernels").remove(0).kernel;
        let compiled = compile(&kernel, device.kind());
        count(&counts.kernels);
        let is_fabric = Fabric::of(device.kind()).is_some();
        for inputs in if is_fabric { Fabric::inputs(seed) } else { Inputs::all(seed, true) } {
            let (expected, met_subnormal) = interpreted(&kernel, &inputs);
            if flushes && met_subnormal {
                count(&counts.left_out);
                continue;
            }
            count(&counts.calls);
            let found = on_device(&rt, compiled, &inputs);
            if found.as_ref().ok() != Some(&expected) {
                let brief = |text: String| text.chars().take(160).collect::<String>();
                let (found, expected) = (brief(format!("{found:?}")), brief(format!("{expected:?}")));
                println!("seed {seed} differs with {inputs}:\n  {found}\n  not {expected}");
                count(&counts.differing);
                break;
            }
        }
    }
    Ok(())
}

/// Says whether all seeds agreed. Each core gets a thread and a runtime, so that the driver compiles on all of them.
/// Processes would have to take turns on the GPU.
fn run(device: &str, seeds: Range<u64>, patience: Duration) -> Result<bool, Error> {
    let fabric = Fabric::of(device).inspect(|fabric| fabric.write_shell());
    let (counts, started) = (Counts::default(), Instant::now());
    std::thread::scope(|scope| {
        let spawn = |_| {
            let thread = std::thread::Builder::new().stack_size(front::STACK_BYTES);
            let body = || work(device, &seeds, || started.elapsed() >= patience, &counts);
            thread.spawn_scoped(scope, body).expect("a thread starts")
        };
        // An FPGA's runtimes would share one folder.
        let cores =
            if fabric.is_some() { 1 } else { std::thread::available_parallelism().map_or(1, usize::from) };
        let threads: Vec<_> = seeds.clone().take(cores).map(spawn).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("it does not panic"))
    })?;
    let [kernels, calls, left_out, differing] =
        [counts.kernels, counts.calls, counts.left_out, counts.differing].map(AtomicU64::into_inner);
    println!(
        "{kernels} kernels from seed {}: {differing} differ in {calls} calls, {left_out} left out for subnormals",
        seeds.start
    );
    Ok(differing == 0)
}

fn main() -> Result<ExitCode, Error> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let numbers: Option<Vec<u64>> = arguments.iter().skip(1).map(|text| text.parse().ok()).collect();
    let Some(&[first, end, ref seconds @ ..]) = numbers.as_deref() else {
        eprintln!("usage: gpu-fuzzer DEVICE FIRST END [SECONDS], as in `gpu-fuzzer cuda 0 5000`");
        return Ok(ExitCode::FAILURE);
    };
    let patience = seconds.first().map_or(Duration::MAX, |&seconds| Duration::from_secs(seconds));
    Ok(if run(&arguments[0], first..end, patience)? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[test]
fn a_few_seeds_agree_on_vulkan() {
    if harness::Target::open("vulkan").is_some() {
        assert!(run("vulkan", 20..23, Duration::MAX).unwrap());
    }
}

#[test]
fn a_few_seeds_agree_as_circuits() {
    if harness::Target::open("fpga-sim").is_some() {
        for seeds in [0..3, 1_000_000..1_000_001, 2_000_000..2_000_001] {
            assert!(run("fpga-sim", seeds, Duration::MAX).unwrap());
        }
    }
}

/// A driver refuses a whole module for one instruction that is not PTX.
#[test]
fn ptxas_assembles_each_kind_of_seed() {
    let folder = tempfile::tempdir().unwrap();
    let assemble = |seed: u64| {
        let kernel = front::compile_source(&generator::kernel(seed)).unwrap().remove(0).kernel;
        let lowered = gpu::lower(&resume::program(&kernel), &Target::CUDA.workgroups);
        let (text, _) = ptx_emit::emit(&legalize(&lowered, &Target::CUDA.instructions));
        std::fs::write(folder.path().join("kernel.ptx"), text).unwrap();
        let arguments = ["--gpu-name", "sm_90", "--opt-level", "0", "kernel.ptx"];
        match std::process::Command::new("ptxas").args(arguments).current_dir(&folder).output() {
            Ok(output) => {
                assert!(output.status.success(), "{seed}: {}", String::from_utf8_lossy(&output.stderr))
            }
            Err(error) => assert!(std::env::var_os("CI").is_none(), "cannot run ptxas: {error}"),
        }
    };
    let kinds =
        [0..4, 1_000_000..1_000_002, 2_000_000..2_000_002, 2_500_000..2_500_002, 6_000_000..6_000_012];
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(front::STACK_BYTES);
        thread.spawn_scoped(scope, || kinds.into_iter().flatten().for_each(assemble)).unwrap();
    });
}
