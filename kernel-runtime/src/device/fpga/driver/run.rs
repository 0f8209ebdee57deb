//! One run in one region: the launch, the wait, and reading what the kernel left. The protocol is in
//! [`kernel_abi::fpga::context_ram`].

use super::{Driver, Plan, Region};
use crate::Error;
use crate::device::backend::{Job, RunControl, RunReport};
use crate::device::fpga::hardware::SimulatedRun;
use crate::device::fpga::memory::Block;
use kernel_abi::context::{self, ContextLayout};
use kernel_abi::fpga::context_ram::{self, status};
use kernel_abi::{Fault, ParameterKind};
use std::any::Any;
use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// How often a run's progress and signs of life are read. Its end is never polled for.
const TICK: Duration = Duration::from_millis(20);

/// Why the wait for a run ended.
#[derive(Clone, Copy, PartialEq)]
enum End {
    /// The core returned.
    Returned,
    /// The core is to be reset.
    Evicted,
    /// The watchdog ran out.
    Hung,
}

impl Driver {
    pub(super) fn run_jobs(
        &self,
        slot: usize,
        jobs: &mut [Job<'_>],
        control: &RunControl,
    ) -> Result<RunReport, Error> {
        let mut report = RunReport::default();
        for job in jobs.iter_mut().filter(|job| !is_done(job)) {
            let plan = self.plan(job.kernel)?;
            // A graph changes kernel within a run.
            if self.loaded.lock().unwrap()[slot] != Some(plan.fingerprint) {
                self.load_partial(slot, &plan)?;
            }
            let rehearses = self.rehearse_stop(slot, &plan).map_err(|error| self.lost(error))?;
            self.run_job(self.region(slot), &plan, job, control, &mut report)?;
            if rehearses && !is_done(job) && control.stop.load(SeqCst) == 0 {
                self.run_job(self.region(slot), &plan, job, control, &mut report)?;
            }
            if !is_done(job) || control.stop.load(SeqCst) != 0 {
                break;
            }
        }
        Ok(report)
    }

    /// Has a simulation stop the next run, if `stop_at` asks for that.
    fn rehearse_stop(&self, slot: usize, plan: &Plan) -> io::Result<bool> {
        let Some((simulation, first)) = self.fabric.hardware.simulation().zip(self.settings.stop_at) else {
            return Ok(false);
        };
        let cycle = u64::from(first) + u64::from(self.rehearsals.fetch_add(1, SeqCst));
        simulation.stop_at(slot, cycle, plan.survives_reset).map(|()| true)
    }

    fn simulated_run(&self, region: Region<'_>) -> Option<SimulatedRun> {
        self.fabric.hardware.simulation()?.last_run(region.index)
    }

    fn run_job(
        &self,
        region: Region<'_>,
        plan: &Plan,
        job: &mut Job<'_>,
        control: &RunControl,
        report: &mut RunReport,
    ) -> Result<(), Error> {
        let lost = |error: io::Error| self.lost(error);
        let reset = || region.park().and_then(|()| region.release()).map_err(lost);
        write_launch(region, plan, job, control.stop.load(SeqCst) != 0).map_err(lost)?;
        let started = Instant::now();
        let end = region.start().and_then(|()| self.wait(region, plan, control));
        report.device_time += started.elapsed();
        if !matches!(end, Ok(End::Returned)) {
            reset()?;
        }

        // The kernel's own status decides, whatever was asked of it.
        let (end, info) = (end.map_err(lost)?, job.kernel.info());
        let state = region.read_ram(context_ram::STATUS).map_err(lost)?;
        if let Some(run) = self.simulated_run(region) {
            report.cycles += run.cycles;
            report.stop_cycles = run.stop_cycles.filter(|_| state != status::DONE).or(report.stop_cycles);
        }
        let problem = match (state, end) {
            (status::FAULTED, _) => {
                return Err(job.kernel.fault_error(&read_fault(region).map_err(lost)?, &self.name));
            }
            (status::RUNNING, End::Evicted) if !plan.survives_reset => return Ok(()),
            (state @ (status::STOPPED | status::DONE), _) | (state @ status::RUNNING, End::Evicted) => {
                report.was_reset |= state == status::RUNNING;
                let whole = read_context(region, &info.context, job.context).map_err(lost)?;
                if whole && (state == status::RUNNING || is_done(job) == (state == status::DONE)) {
                    return Ok(());
                }
                "left a context that is not valid".into()
            }
            (_, End::Hung) => format!(
                "hung: for {:?} it showed no sign of life (see `watchdog_ms` in KERNEL_FPGA)",
                self.settings.watchdog
            ),
            _ => "crashed: it ended without a valid status".into(),
        };
        if end == End::Returned {
            reset()?;
        }
        Err(self.failed(format!("kernel `{}` {problem}; region {} was reset", info.name, region.index)))
    }

    fn wait(&self, region: Region<'_>, plan: &Plan, control: &RunControl) -> io::Result<End> {
        // Counted in ticks, so that time in which this whole program was suspended is not held against the kernel.
        let mut silence = Duration::ZERO;
        loop {
            match control.stop.load(SeqCst) {
                0 => {}
                RunControl::ABANDON => return Ok(End::Evicted),
                RunControl::RESET if plan.survives_reset => return Ok(End::Evicted),
                _ => region.write_ram(context_ram::STOP, 1)?,
            }
            if let Some(mail) = self.fabric.mailboxes[region.index].wait(TICK) {
                if let Some(reason) = mail.broken {
                    return Err(io::Error::other(reason));
                }
                if self.simulated_run(region).is_some_and(|run| run.was_cut_off) {
                    return Ok(End::Evicted);
                }
                if mail.interrupt && region.serve_interrupt()? {
                    return Ok(End::Returned);
                }
            } else if region.read_ram(context_ram::ALIVE)? != 0 {
                region.write_ram(context_ram::ALIVE, 0)?;
                silence = Duration::ZERO;
                if let total @ 1.. = region.read_ram(context_ram::TOTAL)? {
                    control.show_progress(
                        region.read_ram(context_ram::FINISHED)?.min(total).into(),
                        total.into(),
                    );
                }
            } else {
                silence += TICK;
                if !self.settings.watchdog.is_zero() && silence >= self.settings.watchdog {
                    return Ok(End::Hung);
                }
            }
        }
    }
}

fn is_done(job: &Job<'_>) -> bool {
    context::position(bytemuck::cast_slice(job.context)) == context::DONE
}

/// Writes the header, the context and the arguments.
fn write_launch(region: Region<'_>, plan: &Plan, job: &Job<'_>, stop: bool) -> io::Result<()> {
    let info = job.kernel.info();
    for word in 0..context_ram::HEADER_WORDS {
        region.write_ram(word, (word == context_ram::STOP && stop).into())?;
    }
    let words = &bytemuck::cast_slice::<u64, u32>(job.context)[..info.context.saved_bytes() as usize / 4];
    for (word, &value) in (context_ram::copy(0, info.context.saved_bytes())..).zip(words) {
        region.write_ram(word, value)?;
    }
    for (index, parameter) in info.parameters.iter().enumerate() {
        let (registers, argument) = (&plan.registers[index], job.arguments[index]);
        if let ParameterKind::Scalar { .. } = parameter.kind {
            let halves = [argument as u32, (argument >> 32) as u32];
            registers
                .iter()
                .zip(halves)
                .try_for_each(|(&offset, half)| region.write_argument(offset, half))?;
            continue;
        }
        let block = job.buffers[index].and_then(|memory| (memory as &dyn Any).downcast_ref::<Block>());
        let address =
            block.expect("the engine passes this device's memory").address() + job.starts[index] as u64;
        region.write_argument(registers[0], address as u32)?;
        region.write_argument(registers[0] + 4, (address >> 32) as u32)?;
        // No pool has 4 GiB, so a length fits.
        region.write_argument(registers[1], argument as u32)?;
    }
    Ok(())
}

/// Copies the position and its live slots from the committed copy, and says whether there was such a thing.
fn read_context(region: Region<'_>, layout: &ContextLayout, context: &mut [u64]) -> io::Result<bool> {
    let commit = region.read_ram(context_ram::COMMIT)?;
    let copy = context_ram::copy(commit & 1, layout.saved_bytes());
    let position = region.read_ram(copy)?;
    let live = match position {
        context::START => Some(&[][..]),
        context::DONE => Some(&layout.results[..]),
        _ => layout.stop_points().get(position as usize - 1).map(|point| &point.live[..]),
    };
    let Some(live) = live.filter(|_| commit <= 1) else { return Ok(false) };
    let words: &mut [u32] = bytemuck::cast_slice_mut(context);
    words[0] = position;
    for slot in live.iter().map(|&index| &layout.slots[index as usize]) {
        let bytes = match slot.length {
            Some(length) => length * context::stored_element(slot.ty).bytes(),
            None => context::stored_scalar(slot.ty).bytes(),
        };
        for word in slot.offset / 4..(slot.offset + bytes).div_ceil(4) {
            words[word as usize] = region.read_ram(copy + word)?;
        }
    }
    Ok(true)
}

fn read_fault(region: Region<'_>) -> io::Result<Fault> {
    let mut fault = Fault { site: region.read_ram(context_ram::FAULT_SITE)?, ..Fault::default() };
    for (operand, word) in fault.operands.iter_mut().zip((context_ram::FAULT_OPERANDS..).step_by(2)) {
        *operand = u64::from(region.read_ram(word)?) | u64::from(region.read_ram(word + 1)?) << 32;
    }
    Ok(fault)
}
