//! What a launch leaves in its task's statistics and in the trace.

use super::Engine;
use super::task_state::Run;
use crate::device::backend::RunReport;
use crate::sync::lock;
use crate::{Error, Progress, trace};
use std::time::Instant;

/// How a launch ended.
pub(super) enum Ending {
    Done(Vec<u64>),
    Failed(Error),
    /// The buffers do not fit on this device, and nothing has run.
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
    /// When its buffers were ready, if it came to run.
    pub run_began: Option<Instant>,
    pub report: RunReport,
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
        record.stats.transfer += run_began - began;
        record.stats.transferred_bytes += measured.transferred_bytes as u64;
        record.stats.run += ended - run_began;
        record.stats.device_time += measured.report.device_time;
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
                end: match ending {
                    Ending::Done(_) => "done",
                    Ending::Failed(_) | Ending::NoRoom(_) => "failed",
                    Ending::Stopped { .. } => "stopped",
                },
            });
        }
    }
}
