//! `KERNEL_TRACE`: a file in Chrome's JSON trace format, with a process for each runtime and a track for each slot.
//!
//! Events are written as each launch ends, over the closing bracket, so the file is whole however the program exits.

use crate::Error;
use crate::sync::lock;
use serde_json::{Value, json};
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Instant;

const CLOSING: &str = "\n]\n";

/// The file of each runtime so far, so that a second runtime with the same file adds to it.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// Held while writing, as runtimes may share a file.
static WRITING: Mutex<()> = Mutex::new(());
static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

pub(crate) struct Trace {
    path: PathBuf,
    /// `None` once a write has failed.
    file: Mutex<Option<File>>,
    process: usize,
    slot_names: Vec<String>,
}

/// One stay of a task in a slot.
pub(crate) struct Launch {
    pub slot: usize,
    pub task: u64,
    pub kernel: &'static str,
    pub priority: u8,
    pub wait: Range<Instant>,
    /// With its size in bytes.
    pub transfer: Option<(Range<Instant>, usize)>,
    pub run: Option<Range<Instant>>,
    /// Set if that request stopped it in mid-run.
    pub stop_requested: Option<Instant>,
    pub end: &'static str,
}

fn microseconds(time: Instant) -> f64 {
    time.saturating_duration_since(*EPOCH).as_nanos() as f64 / 1e3
}

impl Trace {
    pub(crate) fn open(path: &Path, slot_names: Vec<String>) -> Result<Self, Error> {
        LazyLock::force(&EPOCH);
        let mut paths = lock(&PATHS);
        let process = paths.len() + 1;
        let title = json!({"ph": "M", "name": "process_name", "pid": process,
            "args": {"name": format!("kernel runtime {process}")}});
        let open = || {
            let _writing = lock(&WRITING);
            let is_new = !paths.iter().any(|known| known == path) || !path.exists();
            let mut file = File::options().write(true).create(true).truncate(is_new).open(path)?;
            if is_new {
                write!(file, "[\n{title}{CLOSING}")?
            } else {
                append(&mut file, [title])?
            }
            let track = |(slot, name): (usize, &String)| json!({"ph": "M", "name": "thread_name", "pid": process, "tid": slot + 1, "args": {"name": name}});
            append(&mut file, slot_names.iter().enumerate().map(track)).map(|()| file)
        };
        let file = open().map_err(|error: std::io::Error| {
            Error::usage(format!("the trace cannot be written to {}: {error}", path.display()))
        })?;
        paths.push(path.into());
        Ok(Self { path: path.into(), file: Mutex::new(Some(file)), process, slot_names })
    }

    pub(crate) fn launch(&self, launch: &Launch) {
        let Launch { slot, task, kernel, priority, end, .. } = *launch;
        // Waits overlap, so they are asynchronous events, which viewers stack on one track for each name.
        let wait = |phase, time| {
            json!({"ph": phase, "cat": "wait", "name": format!("wait for {}", self.slot_names[slot]), "id": task,
                "pid": self.process, "tid": slot + 1, "ts": microseconds(time),
                "args": {"task": task, "kernel": kernel, "priority": priority}})
        };
        let mut events = vec![wait("b", launch.wait.start), wait("e", launch.wait.end)];
        if let Some((time, bytes)) = &launch.transfer {
            events.push(self.span(slot, "transfer", "transfer", time, json!({"task": task, "bytes": bytes})));
        }
        if let Some(time) = &launch.run {
            events.push(self.span(
                slot,
                "run",
                kernel,
                time,
                json!({"task": task, "priority": priority, "end": end}),
            ));
            if let Some(requested) = launch.stop_requested {
                let stopping = requested.clamp(time.start, time.end)..time.end;
                events.push(self.span(slot, "preemption", "preemption", &stopping, json!({"task": task})));
            }
        }
        self.write(events);
    }

    /// Records a load of these kernels into these slots.
    pub(crate) fn loads<'a>(&self, slots: impl Iterator<Item = (usize, &'a str)>, time: Range<Instant>) {
        let span = |(slot, kernel)| self.span(slot, "load", "load", &time, json!({"kernel": kernel}));
        self.write(slots.map(span).collect());
    }

    fn span(
        &self,
        slot: usize,
        category: &str,
        name: &str,
        time: &Range<Instant>,
        arguments: Value,
    ) -> Value {
        json!({"ph": "X", "cat": category, "name": name, "pid": self.process, "tid": slot + 1,
            "ts": microseconds(time.start), "dur": (time.end - time.start).as_nanos() as f64 / 1e3, "args": arguments})
    }

    fn write(&self, events: Vec<Value>) {
        let _writing = lock(&WRITING);
        let mut file = lock(&self.file);
        if let Some(Err(error)) = file.as_mut().map(|file| append(file, events)) {
            crate::print::line(format_args!("the trace in {} ends here: {error}", self.path.display()));
            *file = None;
        }
    }
}

fn append(file: &mut File, events: impl IntoIterator<Item = Value>) -> std::io::Result<()> {
    let text: String = events.into_iter().map(|event| format!(",\n{event}")).collect();
    file.seek(SeekFrom::End(-(CLOSING.len() as i64)))?;
    file.write_all((text + CLOSING).as_bytes())
}
