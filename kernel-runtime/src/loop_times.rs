//! How a launch ran each of its loops and for how long, for `KERNEL_PRINT=launch` and the trace.

use crate::sync::lock;
use kernel_abi::order::Order;
use kernel_abi::{KernelInfo, LaunchValues};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

/// One form of a parallel loop, or a kernel's sequential code.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Schedule {
    pub kernel: String,
    /// `None` for sequential code.
    pub line: Option<u32>,
    pub form: String,
    /// Why it is no faster, in words that follow "it".
    pub reasons: Vec<String>,
}

impl Schedule {
    /// For the parallel loop with this index.
    pub fn of_loop(
        info: &KernelInfo,
        index: usize,
        form: &str,
        order: &Order,
        values: LaunchValues<'_>,
    ) -> Self {
        let (line, reasons) = (Some(info.context.loops[index].line), order.explain(values).collect());
        Self { kernel: info.name.clone(), line, form: form.into(), reasons }
    }

    /// For sequential code on a GPU.
    pub fn of_sequential_code(info: &KernelInfo) -> Self {
        let reason = "runs in one invocation, as it touches a buffer or loops outside any `#[parallel]` loop";
        Self {
            kernel: info.name.clone(),
            line: None,
            form: "sequential".into(),
            reasons: vec![reason.into()],
        }
    }
}

/// All of a launch's runs with one schedule.
#[derive(Debug)]
pub(crate) struct LoopTime {
    pub schedule: Schedule,
    pub runs: u64,
    pub time: Duration,
}

impl std::fmt::Display for LoopTime {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (Schedule { kernel, line, form, reasons }, runs) = (&self.schedule, self.runs);
        match line {
            Some(line) => write!(out, "loop at line {line} of `{kernel}`: form {form}")?,
            None => write!(out, "sequential code of `{kernel}`")?,
        }
        write!(out, ", {:.1?} in {runs} run{}", self.time, if runs == 1 { "" } else { "s" })?;
        reasons.iter().try_for_each(|reason| write!(out, "; it {reason}"))
    }
}

/// What a slot has measured of its present launch.
#[derive(Debug, Default)]
pub(crate) struct LoopTimes {
    is_wanted: AtomicBool,
    times: Mutex<Vec<LoopTime>>,
}

impl LoopTimes {
    pub fn begin(&self, is_wanted: bool) {
        self.is_wanted.store(is_wanted, Relaxed);
    }

    pub fn is_wanted(&self) -> bool {
        self.is_wanted.load(Relaxed)
    }

    pub fn add(&self, schedule: Schedule, time: Duration) {
        let mut times = lock(&self.times);
        match times.iter_mut().find(|known| known.schedule == schedule) {
            Some(known) => (known.runs, known.time) = (known.runs + 1, known.time + time),
            None => times.push(LoopTime { schedule, runs: 1, time }),
        }
    }

    /// In the order in which they first ran.
    pub fn take(&self) -> Vec<LoopTime> {
        if self.is_wanted() { std::mem::take(&mut lock(&self.times)) } else { Vec::new() }
    }
}
