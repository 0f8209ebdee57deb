//! `KERNEL_TRACE`: a file in Chrome's JSON trace format, with a process for each runtime and a track for each slot.
//!
//! Events are written as each launch ends, over the closing bracket, so the file is whole however the program exits.
//! Every string in them is made of Rust identifiers, devices' names and plain words, so none needs escaping. There is no JSON crate here,
//! as its `PartialEq` impls for numbers would break type inference in users' code.

use crate::Error;
use crate::loop_times::{LoopTime, Schedule};
use crate::sync::lock;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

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
pub(crate) struct Launch<'a> {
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
    pub loop_times: &'a [LoopTime],
    pub end: &'static str,
}

fn microseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e3
}

fn loop_object(LoopTime { schedule, runs, time }: &LoopTime) -> String {
    let Schedule { kernel, line, form, reasons } = schedule;
    let (line, why) = (line.map_or("null".into(), |line| line.to_string()), reasons.join("; "));
    let time = microseconds(*time);
    format!(
        r#"{{"kernel":"{kernel}","line":{line},"form":"{form}","runs":{runs},"us":{time},"why":"{why}"}}"#
    )
}

/// A slot's thread id. Perfetto would call one that equals its process's the main thread.
fn track(process: usize, slot: usize) -> usize {
    1000 * process + slot
}

impl Trace {
    pub(crate) fn open(path: &Path, slot_names: Vec<String>) -> Result<Self, Error> {
        LazyLock::force(&EPOCH);
        let mut paths = lock(&PATHS);
        let process = paths.len() + 1;
        let label = |what: &str, track: usize, name: &str| {
            format!(
                r#"{{"ph":"M","name":"{what}","pid":{process},"tid":{track},"args":{{"name":"{name}"}}}}"#
            )
        };
        let title = label("process_name", 0, &format!("kernel runtime {process}"));
        let open = || {
            let _writing = lock(&WRITING);
            let is_new = !paths.iter().any(|known| known == path) || !path.exists();
            let mut file = File::options().write(true).create(true).truncate(is_new).open(path)?;
            if is_new {
                write!(file, "[\n{title}{CLOSING}")?
            } else {
                append(&mut file, [title])?
            }
            let tracks = slot_names
                .iter()
                .enumerate()
                .map(|(slot, name)| label("thread_name", track(process, slot), name));
            append(&mut file, tracks).map(|()| file)
        };
        let file = open().map_err(|error| {
            Error::usage(format!("the trace cannot be written to {}: {error}", path.display()))
        })?;
        paths.push(path.into());
        Ok(Self { path: path.into(), file: Mutex::new(Some(file)), process, slot_names })
    }

    pub(crate) fn launch(&self, launch: &Launch<'_>) {
        let Launch { slot, task, kernel, priority, end, .. } = *launch;
        let about = format!(r#""task":{task},"kernel":"{kernel}","priority":{priority}"#);
        // Waits overlap, so they are asynchronous events, which viewers stack on one track for each name. An id is
        // local to its runtime, and differs by slot, as Perfetto merges the tracks of names that share one.
        let id = format!(r#""id2":{{"local":"{task:#x}{slot:03x}"}}"#);
        let wait = |phase: &str, time| {
            let name = format!("wait for {}", self.slot_names[slot]);
            self.event(slot, ["wait", &name], time, &format!(r#""ph":"{phase}",{id}"#), &about)
        };
        let mut events = vec![wait("b", launch.wait.start), wait("e", launch.wait.end)];
        if let Some((time, bytes)) = &launch.transfer {
            events.push(self.span(slot, ["transfer"; 2], time, &format!(r#"{about},"bytes":{bytes}"#)));
        }
        if let Some(time) = &launch.run {
            let loops: Vec<_> = launch.loop_times.iter().map(loop_object).collect();
            let about_run = format!(r#"{about},"end":"{end}","loops":[{}]"#, loops.join(","));
            events.push(self.span(slot, ["run", kernel], time, &about_run));
            if let Some(requested) = launch.stop_requested {
                let stopping = requested.clamp(time.start, time.end)..time.end;
                events.push(self.span(slot, ["preemption"; 2], &stopping, &about));
            }
        }
        self.write(events);
    }

    /// Records a load of these kernels into these slots.
    pub(crate) fn loads<'a>(&self, slots: impl Iterator<Item = (usize, &'a str)>, time: Range<Instant>) {
        let span = |(slot, kernel)| self.span(slot, ["load"; 2], &time, &format!(r#""kernel":"{kernel}""#));
        self.write(slots.map(span).collect());
    }

    fn span(&self, slot: usize, names: [&str; 2], time: &Range<Instant>, arguments: &str) -> String {
        let fields = format!(r#""ph":"X","dur":{}"#, microseconds(time.end - time.start));
        self.event(slot, names, time.start, &fields, arguments)
    }

    fn event(
        &self,
        slot: usize,
        [category, name]: [&str; 2],
        time: Instant,
        fields: &str,
        arguments: &str,
    ) -> String {
        let place = format!(
            r#""pid":{},"tid":{},"ts":{}"#,
            self.process,
            track(self.process, slot),
            microseconds(time - *EPOCH)
        );
        format!(r#"{{{fields},"cat":"{category}","name":"{name}",{place},"args":{{{arguments}}}}}"#)
    }

    fn write(&self, events: Vec<String>) {
        let _writing = lock(&WRITING);
        let mut file = lock(&self.file);
        if let Some(Err(error)) = file.as_mut().map(|file| append(file, events)) {
            crate::print::line(format_args!("the trace in {} ends here: {error}", self.path.display()));
            *file = None;
        }
    }
}

fn append(file: &mut File, events: impl IntoIterator<Item = String>) -> std::io::Result<()> {
    let text: String = events.into_iter().map(|event| format!(",\n{event}")).collect();
    file.seek(SeekFrom::End(-(CLOSING.len() as i64)))?;
    file.write_all((text + CLOSING).as_bytes())
}
