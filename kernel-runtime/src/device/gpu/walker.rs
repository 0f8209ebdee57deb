//! Walks jobs through their sequential run, keeping the device's queue fed.
//!
//! The walker runs ahead of the device. Unless a dispatch returns something, it assumes that the dispatch will
//! finish, moves the context on, and queues the next. When one halts instead, the [`Journal`] takes it back there.

use super::Gpu;
use super::code::Variant;
use super::journal::{Journal, Queued, Work};
use super::memory::GpuMemory;
use super::pace::{Forecast, Pace};
use super::stop::StopMethod;
use super::stream::{Halt, Request, Stream};
use crate::Error;
use crate::device::backend::{Job, RunControl};
use kernel_abi::LaunchValues;
use kernel_abi::context::{self, DONE};
use kernel_abi::cpu::Frame;
use kernel_abi::gpu::{Area, Input, MAX_CLAIMS};
use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// The words of partial results in one dispatch, which the host must read and fold before the next.
const MOST_PARTIALS: u32 = 1 << 19;

/// How a device's runs are cut up.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tuning {
    /// The most workgroups in a dispatch, if not as many as fill the device.
    pub groups: Option<u32>,
    /// The most dispatches in a batch.
    pub batch: usize,
    /// The most batches in flight.
    pub depth: usize,
    /// The flag is raised on a batch that runs for longer, so that no watchdog fires and progress shows.
    pub slice: Duration,
    /// How long a paced batch should take.
    pub target: Duration,
    /// The checkpoints that sequential code may pass before it has been timed.
    pub first_fuel: u32,
}

#[derive(Default)]
struct Batch {
    first_serial: u32,
    dispatches: usize,
    forecast: Forecast,
}

pub(super) struct Walker<'a, 'job> {
    gpu: &'a Gpu,
    stream: &'a mut Stream,
    control: &'a RunControl,
    jobs: &'a mut [Job<'job>],
    /// The job that the walker has reached, which may be ahead of the device.
    job: usize,
    /// For each job reached so far. They keep the pipelines in flight alive.
    variants: Vec<Arc<Variant>>,
    journal: Journal,
    pace: Pace,
    open: Batch,
    in_flight: VecDeque<Batch>,
    /// A fault in a step on the host. It counts only if no dispatch before it halts.
    host_fault: Option<Error>,
    /// Whether the flag may be up though no stop was asked for. The queue drains before it is lowered.
    pausing: bool,
    device_time: Duration,
}

impl<'a, 'job> Walker<'a, 'job> {
    /// Does what [`crate::device::backend::Backend::run`] says, and gives the device's time.
    pub fn run(
        gpu: &'a Gpu,
        stream: &'a mut Stream,
        jobs: &'a mut [Job<'job>],
        control: &'a RunControl,
    ) -> Result<Duration, Error> {
        let mut walker = Self {
            gpu,
            stream,
            control,
            jobs,
            job: 0,
            variants: Vec::new(),
            journal: Journal::default(),
            pace: Pace::new(gpu.tuning.target),
            open: Batch::default(),
            in_flight: VecDeque::new(),
            host_fault: None,
            pausing: true,
            device_time: Duration::ZERO,
        };
        walker.walk().map(|()| walker.device_time)
    }

    fn walk(&mut self) -> Result<(), Error> {
        loop {
            if self.pausing && self.in_flight.is_empty() {
                self.gpu.flag.lower()?;
                self.pausing = false;
            }
            // Read after lowering the flag, so that no request is lost.
            let stopping = self.control.stop.load(Ordering::SeqCst) != 0;
            if stopping && self.open.dispatches > 0 {
                self.rewind(self.open.first_serial)?;
            }
            let may_queue = !stopping && !self.pausing;
            if may_queue && self.may_step() {
                self.step()?;
            } else if may_queue && self.open.dispatches > 0 && self.in_flight.len() < self.gpu.tuning.depth {
                // SAFETY: the jobs and variants outlive the walker, whose `drop` waits for the queue.
                unsafe { self.stream.submit() }?;
                self.in_flight.push_back(std::mem::take(&mut self.open));
            } else if !self.in_flight.is_empty() {
                self.collect()?;
            } else {
                return self.host_fault.take().map_or(Ok(()), Err);
            }
        }
    }

    fn may_step(&self) -> bool {
        let full = self.open.dispatches == self.gpu.tuning.batch
            || self.open.forecast.is_full()
            || self.open.dispatches > 0 && self.stream.is_at_last_record();
        !full && self.job < self.jobs.len() && self.host_fault.is_none() && !self.journal.awaits()
    }

    /// Moves on by one dispatch, one run of sequential code on the host, or one job.
    fn step(&mut self) -> Result<(), Error> {
        let job = &self.jobs[self.job];
        if self.variants.len() == self.job {
            self.variants.push(self.gpu.code.variant(job.kernel, job.arguments));
        }
        let (program, layout) = (&self.variants[self.job].program, &job.kernel.info().context);
        let values = LaunchValues { arguments: job.arguments, context: bytemuck::cast_slice(job.context) };
        let position = context::position(values.context);
        if position == DONE {
            self.job += 1;
            if let Some(next) = self.jobs.get(self.job) {
                self.journal.enter(self.job, next.context);
            }
            return Ok(());
        }
        if let Some(index) = layout.loop_at(position) {
            let (forms, layout) = (&program.loops[index], &layout.loops[index]);
            let paced = self.gpu.flag.method == StopMethod::ShortDispatches;
            let wave = self.gpu.most_groups(&program.entries[forms.general.entry as usize]);
            let most_claims = MOST_PARTIALS.checked_div(layout.reductions.len() as u32).unwrap_or(MAX_CLAIMS);
            let waves = if paced { self.pace.allowance((self.job, Some(index)), 1) } else { u32::MAX };
            if let Some(dispatch) = forms.plan(layout, values, most_claims.min(waves.saturating_mul(wave))) {
                if paced {
                    self.pace.expect(
                        &mut self.open.forecast,
                        (self.job, Some(index)),
                        dispatch.claims.div_ceil(wave),
                    );
                }
                return self.queue(Work::Loop(index, dispatch));
            }
        }
        if program.on_host[position as usize] {
            self.steer();
            Ok(())
        } else {
            self.queue(Work::Sequential)
        }
    }

    /// Runs sequential code that touches no buffer.
    fn steer(&mut self) {
        let job = &mut self.jobs[self.job];
        let frame = Frame {
            arguments: job.arguments.as_ptr(),
            buffers: std::ptr::null(),
            context: job.context.as_mut_ptr().cast(),
            stop: &self.control.stop,
        };
        // SAFETY: the frame is this kernel's, and the compiler marked this position as touching no buffer.
        if let Err(fault) = unsafe { (job.kernel.code.sequential)(&frame) } {
            self.host_fault = Some(job.kernel.fault_error(&fault, &self.gpu.driver.facts().name()));
        }
    }

    fn queue(&mut self, work: Work) -> Result<(), Error> {
        let (job, variant) = (&mut self.jobs[self.job], &self.variants[self.job]);
        let loops = &job.kernel.info().context.loops;
        let (entry, claims, reductions) = match &work {
            Work::Sequential => (0, 1, 0),
            Work::Loop(index, dispatch) => (dispatch.entry, dispatch.claims, loops[*index].reductions.len()),
        };
        let fuel =
            if entry == 0 { self.pace.allowance((self.job, None), self.gpu.tuning.first_fuel) } else { 1 };
        let pipeline = self.gpu.code.pipeline(variant, entry)?;
        let entry = &variant.program.entries[entry as usize];
        let groups = claims.min(self.gpu.most_groups(entry));
        let values = LaunchValues { arguments: job.arguments, context: bytemuck::cast_slice(job.context) };
        let partials = reductions as u64 * u64::from(claims);
        let request = Request { pipeline, entry, groups, context: values.context, partials };
        let serial = self.stream.push(&request, |input| match (input, &work) {
            (Input::Value(source, ty), _) => values.get(source, ty),
            (Input::Address(Area::Buffer(index)), _) => {
                let memory =
                    job.buffers[index as usize].and_then(|memory| (memory as &dyn Any).downcast_ref());
                memory.map(|memory: &GpuMemory| memory.span.place.address).expect("buffers are this device's")
            }
            (Input::Address(Area::Stop), _) => self.gpu.flag.address(),
            (Input::Claims, _) => claims.into(),
            (Input::Fuel, _) => fuel.into(),
            (Input::Origin, Work::Loop(_, dispatch)) => dispatch.origin,
            (Input::End, Work::Loop(_, dispatch)) => dispatch.iterations.end,
            _ => unreachable!("entry point `{}` has no input {input:?}", entry.name),
        })?;
        self.gpu.print_dispatch(job.kernel, entry, groups, claims);

        if self.open.dispatches == 0 {
            self.open.first_serial = serial;
        }
        self.open.dispatches += 1;
        let writes_context = entry.writes_context;
        let awaited = writes_context || reductions > 0;
        let assumed = match &work {
            Work::Loop(index, dispatch) if !awaited => Some((&loops[*index], dispatch.iterations.end)),
            _ => None,
        };
        let total = match &work {
            Work::Loop(index, _) => loops[*index].total(values.context),
            Work::Sequential => 0,
        };
        self.journal
            .push(Queued { serial, job: self.job, work, total, writes_context, awaited }, job.context);
        if let Some((layout, finished)) = assumed {
            layout.set_finished(bytemuck::cast_slice_mut(job.context), finished);
        }
        Ok(())
    }

    /// Waits for the oldest batch, and brings the contexts in line with what it did.
    fn collect(&mut self) -> Result<(), Error> {
        let (time, halt) = self.wait()?;
        let mut batch = self.in_flight.pop_front().expect("a batch is in flight");
        if let Some(halt) = halt {
            return self.halted(&halt);
        }
        for _ in 0..batch.dispatches {
            let queued = self.journal.retire();
            if queued.awaited {
                self.absorb(&queued, None)?;
            }
            self.note_progress(&queued, &mut batch.forecast);
        }
        self.pace.measured(&batch.forecast, time);
        Ok(())
    }

    fn wait(&mut self) -> Result<(Duration, Option<Halt>), Error> {
        let slice = self.gpu.tuning.slice;
        // A batch that overruns its slice twice is in one long iteration, where microseconds do not matter.
        let mut spin = if self.gpu.driver.facts().software { Duration::ZERO } else { Duration::MAX };
        let mut overran = false;
        loop {
            if let Some((time, halt)) = self.stream.collect(spin, slice)? {
                self.device_time += time;
                return Ok((time, halt));
            }
            if std::mem::replace(&mut overran, true) {
                spin = Duration::ZERO;
            }
            self.pausing = true;
            self.gpu.flag.raise();
        }
    }

    fn halted(&mut self, halt: &Halt) -> Result<(), Error> {
        while self.in_flight.pop_front().is_some() {
            self.wait()?;
        }
        self.pausing = true;
        let queued = self.rewind(halt.serial)?;
        self.journal.clear();
        if let Some(fault) = &halt.fault {
            return Err(self.jobs[queued.job].kernel.fault_error(fault, &self.gpu.driver.facts().name()));
        }
        self.absorb(&queued, halt.claims)
    }

    /// Goes back to just before a dispatch.
    fn rewind(&mut self, serial: u32) -> Result<Queued, Error> {
        self.stream.discard();
        self.open = Batch::default();
        self.host_fault = None;
        let queued = self.journal.rewind(serial, self.jobs).ok_or_else(|| Error::Device {
            device: self.gpu.driver.facts().name(),
            reason: format!("it reported a halt in dispatch {serial}, which was not in flight"),
        })?;
        self.job = queued.job;
        Ok(queued)
    }

    /// Moves a context from just before a dispatch to just after its first `claims` claims, or all of them.
    fn absorb(&mut self, queued: &Queued, claims: Option<u32>) -> Result<(), Error> {
        let job = &mut self.jobs[queued.job];
        let context: &mut [u8] = bytemuck::cast_slice_mut(job.context);
        if queued.writes_context {
            self.stream.read_context(context)?;
        }
        let Work::Loop(index, dispatch) = &queued.work else { return Ok(()) };
        let layout = &job.kernel.info().context.loops[*index];
        let claims = claims.map_or(dispatch.claims, |claims| claims.min(dispatch.claims));
        let mut partials = vec![0; if layout.reductions.is_empty() { 0 } else { claims as usize }];
        for (reduction, place) in layout.reductions.iter().zip(0..) {
            self.stream.read_partials(place * u64::from(dispatch.claims), &mut partials)?;
            reduction.fold(context, partials.iter().copied());
        }
        layout.set_finished(context, dispatch.finished_after(claims));
        self.control.total.store(layout.total(context), Ordering::Relaxed);
        self.control.finished.store(layout.finished(context), Ordering::Relaxed);
        Ok(())
    }

    /// Accounts for a dispatch that ran to its end.
    fn note_progress(&mut self, queued: &Queued, forecast: &mut Forecast) {
        match &queued.work {
            Work::Loop(_, dispatch) => {
                self.control.total.store(queued.total, Ordering::Relaxed);
                self.control.finished.store(dispatch.iterations.end, Ordering::Relaxed);
            }
            Work::Sequential => {
                let job = &self.jobs[queued.job];
                let position = context::position(bytemuck::cast_slice(job.context));
                // Only code that stopped at a checkpoint shows how long its fuel lasts.
                if position != DONE && job.kernel.info().context.loop_at(position).is_none() {
                    let fuel = self.pace.allowance((queued.job, None), 1);
                    self.pace.expect(forecast, (queued.job, None), fuel);
                }
            }
        }
    }
}

impl Drop for Walker<'_, '_> {
    fn drop(&mut self) {
        if self.stream.in_flight() > 0 {
            self.gpu.flag.raise();
        }
        self.stream.settle();
    }
}
