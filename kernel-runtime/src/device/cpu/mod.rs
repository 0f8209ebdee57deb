//! The CPU device: the slot's thread runs a kernel's generated Rust, and a pool of workers joins it in parallel loops.

mod call;
mod chain;
mod claim;
mod claim_size;
mod halves;
mod histogram;
mod order;
mod parallel;
mod partials;
mod plan;
mod pool;
mod signal;
pub mod support;
mod turns;

use super::backend::{Backend, Description, Job, Memory, Reconfiguration, RunControl, RunReport};
use super::host_memory::HostMemory;
use super::sequential::{self, Halts};
use crate::Error;
use crate::kernel::Kernel;
use crate::sync::lock;
use call::Call;
use kernel_abi::Fault;
use kernel_abi::context::{self, DONE};
use kernel_abi::cpu::is_paused;
use plan::LoopPlan;
use pool::Pool;
use rustc_hash::FxHashMap;
use std::any::Any;
use std::num::NonZero;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Instant;

const KIND: &str = "cpu";

pub(crate) fn open(index: usize) -> Result<Box<dyn Backend>, Error> {
    match index {
        0 => Ok(Box::new(Cpu::new())),
        _ => Err(Error::Unavailable {
            device: format!("{KIND}:{index}"),
            reason: "all cores form one device, `cpu:0`".into(),
        }),
    }
}

/// What finishes half-done iterations for a device that cannot.
pub(crate) fn stand_in() -> Box<dyn Backend> {
    Box::new(Cpu { only_finishes: true, ..Cpu::new() })
}

struct Cpu {
    description: Description,
    pool: Pool,
    /// Whether it stands in for another device, until no iteration is half done.
    only_finishes: bool,
    /// The parallel loops of each kernel, by its key.
    plans: Mutex<FxHashMap<u64, Arc<[LoopPlan]>>>,
}

impl Cpu {
    fn new() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
        let mut features = vec![("threads", threads.to_string())];
        if cfg!(target_arch = "x86_64") {
            let extensions = [("AVX2 and FMA", support::has_avx2()), ("AVX-512", support::has_avx512())];
            features.extend(extensions.map(|(name, has)| (name, if has { "yes" } else { "no" }.into())));
        }
        let description = Description {
            kind: KIND,
            index: 0,
            model: format!("{threads}-thread {} host", std::env::consts::ARCH),
            emulated: false,
            slots: 1,
            reconfiguration: Reconfiguration::None,
            stop_method: "a flag, read between claims, at checkpoints and in long loops".into(),
            features,
        };
        Self { description, pool: Pool::new(threads), only_finishes: false, plans: Mutex::default() }
    }

    fn plans(&self, kernel: &'static Kernel) -> Arc<[LoopPlan]> {
        let decode = || LoopPlan::decode(kernel.code.cpu, kernel.code.loops).into();
        lock(&self.plans).entry(kernel.key()).or_insert_with(decode).clone()
    }

    /// Runs until the job is done or a stop is asked for.
    fn run_job(&self, job: &mut Job<'_>, control: &RunControl) -> Result<(), Fault> {
        let address = |memory: &dyn Memory| {
            (memory as &dyn Any).downcast_ref::<HostMemory>().expect("the CPU works on host memory").as_ptr()
        };
        let first_byte = |(memory, &start): (&Option<&dyn Memory>, _)| {
            memory.map_or(std::ptr::null_mut(), |memory| address(memory).wrapping_add(start))
        };
        let buffers: Vec<_> = job.buffers.iter().zip(job.starts).map(first_byte).collect();
        let info = job.kernel.info();
        let paused = control.take_paused::<Paused>();
        let settles = paused.is_some() && control.settles.load(Relaxed);
        let (mut plans, mut state) = (None, paused.unwrap_or_default());
        loop {
            let context: &mut [u8] = bytemuck::cast_slice_mut(job.context);
            let position = context::position(context);
            if position == DONE {
                return Ok(());
            }
            if let Some(index) = info.context.loop_at(position).filter(|_| !is_paused(&state.sequential)) {
                let call = Call {
                    info,
                    arguments: job.arguments,
                    buffers: &buffers,
                    control,
                    settles,
                    only_finishes: self.only_finishes,
                };
                let plan = &plans.get_or_insert_with(|| self.plans(job.kernel))[index];
                let layout = &info.context.loops[index];
                // SAFETY: the job's arguments and buffers are its kernel's, and its context is at this loop's head.
                unsafe { order::run(&self.pool, (index, plan), &mut state.inspections, call, context)? };
                let is_done =
                    layout.finished(context) >= layout.total(context) && lock(&control.halves).is_empty();
                if settles || self.only_finishes || !is_done {
                    break;
                }
            }
            // SAFETY: as above, and the engine keeps other users away from the buffers that the kernel writes.
            unsafe {
                sequential::run(
                    job,
                    buffers.as_ptr(),
                    &mut state.sequential,
                    control,
                    Halts { settles, pauses: false },
                )?
            };
            if settles || control.stop.load(Relaxed) != 0 {
                break;
            }
        }
        if is_paused(&state.sequential) || state.inspections.is_paused() {
            *lock(&control.paused) = Some(Box::new(state));
        }
        Ok(())
    }
}

/// What a job has besides its context.
#[derive(Default)]
struct Paused {
    sequential: Vec<u32>,
    inspections: order::Inspections,
}

impl Backend for Cpu {
    fn description(&self) -> &Description {
        &self.description
    }

    fn finishes_halves(&self) -> bool {
        true
    }

    fn check(&self, _: &'static Kernel) -> Result<(), Error> {
        Ok(())
    }

    fn install(&self, kernel: &'static Kernel, _: &[u64]) -> Result<(), Error> {
        if !self.plans(kernel).is_empty() {
            self.pool.start_workers();
        }
        Ok(())
    }

    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(HostMemory::new(bytes)?))
    }

    fn run(&self, _: usize, jobs: &mut [Job<'_>], control: &RunControl) -> Result<RunReport, Error> {
        let started = Instant::now();
        for job in jobs {
            if context::position(bytemuck::cast_slice(job.context)) != DONE {
                self.run_job(job, control).map_err(|fault| job.kernel.fault_error(&fault, KIND))?;
                if control.stop.load(Relaxed) != 0
                    || context::position(bytemuck::cast_slice(job.context)) != DONE
                {
                    break;
                }
            }
        }
        Ok(RunReport { device_time: started.elapsed(), ..RunReport::default() })
    }

    fn signal_stop(&self, _: usize) {}
}
