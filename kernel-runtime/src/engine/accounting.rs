//! What a launch leaves in its task's statistics and in the trace.

use super::Engine;
use super::task_state::Run;
use crate::device::backend::RunReport;
use crate::loop_times::LoopTime;
use crate::sync::lock;
use crate::{Error, Progress, trace};
use std::time::{Duration, Instant};

/// How a launch ended.
pub(super) enum Ending {
    Done(Vec<u64>),
    Failed(Error),
    /// This device has too little memory for it to go on. Another may take it from where it stands.
    NoRoom(Error),
    Stopped {
        progressed: bool,
        in_mid_run: bool,
        progress: Option<Progress>,
    },
}

/// What a launch measured.
#[derive(Default)]
pub(super) struct Measured {
    pub transferred_bytes: usize,
    /// When its first buffers were ready, if it came to run.
    pub run_began: Option<Instant>,
    /// The time since then that went to bringing in more.
    later_transfers: Duration,
    pub report: RunReport,
    pub loop_times: Vec<LoopTime>,
}

impl Measured {
    /// Does a transfer, which adds its bytes to the count that it is given.
    pub fn transferring<R>(&mut self, transfer: impl FnOnce(&mut usize) -> R) -> R {
        let began = self.run_began.map(|_| Instant::now());
        let result = transfer(&mut self.transferred_bytes);
        self.later_transfers += began.map_or(Duration::ZERO, |began| began.elapsed());
        result
    }

    pub fn run_time(&self, ended: Instant) -> Duration {
        self.run_began.map_or(Duration::ZERO, |began| (ended - began).saturating_sub(self.later_transfers))
    }
}

impl Engine {
    /// Adds a launch to its task's statistics and to the trace.
    pub(super) fn account(&self, run: &Run, ending: &Ending, measured: &Measured, times: [Instant; 3]) {
        let [waited_since, began, ended] = times;
        let index = self.devices[run.device].first_slot + run.slot;
        let run_began = measured.run_began.unwrap_or(ended);
        let stop_requested = match ending {
            Ending::Stopped { in_mid_run: true, .. } => *lock(&self.slots[index].stop_requested),
            _ => None,
        };
        let mut record = run.task.record.lock();
        record.waiting_since = matches!(ending, Ending::Stopped { .. } | Ending::NoRoom(_)).then_some(ended);
        record.stats.transfer += run_began - began + measured.later_transfers;
        record.stats.transferred_bytes += measured.transferred_bytes as u64;
        record.stats.run += measured.run_time(ended);
        record.stats.device_time += measured.report.device_time;
        record.stats.cycles += measured.report.cycles;
        record.stats.last_stop_cycles = measured.report.stop_cycles.or(record.stats.last_stop_cycles);
        if measured.run_began.is_some() {
            let previous = record.device.replace(run.device);
            record.stats.migrations += u32::from(previous.is_some_and(|previous| previous != run.device));
        }
        if let Some(requested) = stop_requested {
            record.stats.preemptions += 1;
            record.stats.last_stop_latency = Some(ended.saturating_duration_since(requested));
        }
        match ending {
            Ending::Stopped { progress, .. } => record.progress = progress.unwrap_or(record.progress),
            _ => record.progress = self.slots[index].progress(),
        }
        drop(record);
        if let Some(trace) = &self.trace {
            trace.launch(&trace::Launch {
                slot: index,
                task: run.task.id.0,
                kernel: run.work.name(),
                priority: run.priority,
                wait: waited_since..began,
                transfer: (measured.transferred_bytes != 0 || measured.run_began.is_none())
                    .then_some((began..run_began, measured.transferred_bytes)),
                run: measured.run_began.map(|run_began| run_began..ended),
                stop_requested,
                loop_times: &measured.loop_times,
                end: match ending {
                    Ending::Done(_) => "done",
                    Ending::Failed(_) | Ending::NoRoom(_) => "failed",
                    Ending::Stopped { .. } => "stopped",
                },
            });
        }
    }
}
