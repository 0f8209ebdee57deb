//! One device for two kinds of work: a text is scored whenever no prompt waits.

use crate::answer::{Prompts, Style};
use crate::numbers;
use crate::vocabulary::Vocabulary;
use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use kernel_runtime::Task;
use llm::scoring::Scoring;
use llm::session::Session;
use llm::{Model, Stored};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::io::BufRead;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

/// `EX_TEMPFAIL`: the job is saved, and the program should be run again.
const SAVED: u8 = 75;
/// How soon a signal or the job's end is noticed. A prompt is noticed at once.
const GLANCE: Duration = Duration::from_millis(20);

/// Scores a text file in the background, and meanwhile answers each line of standard input.
///
/// On SIGTERM or SIGINT it saves the job and exits with status 75. Started again, on any device, it goes on from there.
#[derive(Args)]
pub struct Options {
    /// The text to score.
    text: PathBuf,
    /// Where each token's loss goes, one to a line. The snapshot is kept beside it. [default: TEXT.losses]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The windows of the text that are scored side by side.
    #[arg(long, default_value = "4")]
    batch: NonZeroUsize,
}

pub fn run<T: Stored>(
    options: &Options,
    style: &Style,
    vocabulary: &Vocabulary,
    load: impl FnOnce() -> Result<Model<T>>,
) -> Result<ExitCode> {
    let text = read_text(&options.text, vocabulary)
        .with_context(|| format!("{} cannot be scored", options.text.display()))?;
    let out =
        std::path::absolute(options.out.clone().unwrap_or(options.text.with_added_extension("losses")))?;
    check_output(&out, &options.text).with_context(|| format!("{} cannot be written", out.display()))?;
    let model = load()?;
    let snapshot = snapshot_path(&out, &model, &text, options.batch.get())?;
    warm_up(&model)?;

    let mut scoring = Scoring::new(&model, &text, options.batch.get())?;
    let (mut launch, resumes) = (scoring.launch(), snapshot.try_exists()?);
    if resumes {
        launch = launch.restore(&snapshot)?;
    }
    let signalled = Arc::new(AtomicBool::new(false));
    for signal in [SIGTERM, SIGINT] {
        signal_hook::flag::register(signal, signalled.clone())?;
    }
    let task = model.rt.submit(launch)?;
    let (verb, tokens) = (if resumes { "resuming" } else { "scoring" }, text.len() - 1);
    eprintln!("{verb} {tokens} tokens on {}", model.rt.devices()[0]);

    let mut job = Job { scoring, task: Some(task), tokens, out, snapshot };
    let served = serve(&mut job, &model, style, vocabulary, || signalled.load(Ordering::Relaxed));
    // Also after an error, such as a closed standard output.
    let is_saved = job.save()?;
    served.map(|()| if is_saved { SAVED.into() } else { ExitCode::SUCCESS })
}

/// Brings the weights to the device and compiles the kernel, so that the first prompt waits for neither.
fn warm_up<T: Stored>(model: &Model<T>) -> Result<()> {
    let mut session = Session::new(model, &[vec![0]], 0)?;
    // A software driver takes minutes to compile the forms for all sizes.
    if model.rt.devices()[0].is_emulated() { Ok(()) } else { session.install() }
}

/// Returns on a signal, or once both the input and the job have ended.
fn serve<T: Stored>(
    job: &mut Job<'_, T>,
    model: &Model<T>,
    style: &Style,
    vocabulary: &Vocabulary,
    must_stop: impl Fn() -> bool,
) -> Result<()> {
    let lines = read_lines();
    while !must_stop() {
        job.report_if_finished()?;
        match lines.recv_timeout(GLANCE) {
            Ok(Ok(line)) => match Prompts::new(vocabulary, &[line]) {
                Ok(prompts) => prompts.answer(model, style, None, &must_stop)?,
                Err(refusal) => eprintln!("error: {refusal}"),
            },
            Ok(Err(error)) => eprintln!("error: {error}"),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if job.task.is_none() => break,
            Err(RecvTimeoutError::Disconnected) => std::thread::sleep(GLANCE),
        }
    }
    Ok(())
}

fn read_lines() -> Receiver<std::io::Result<String>> {
    let (sender, lines) = mpsc::sync_channel(0);
    std::thread::spawn(move || {
        for line in std::io::stdin().lock().lines() {
            let is_last = line.as_ref().is_err_and(|error| error.kind() != std::io::ErrorKind::InvalidData);
            let line = line.map(|line| line.trim_start_matches('\u{feff}').to_owned());
            if sender.send(line).is_err() || is_last {
                break;
            }
        }
    });
    lines
}

/// The text's tokens, after the one that ends another text, so that the first is scored too.
fn read_text(path: &Path, vocabulary: &Vocabulary) -> Result<Vec<u32>> {
    let text = std::fs::read_to_string(path)?.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    ensure!(!text.is_empty(), "it is empty");
    Ok([vec![vocabulary.config.end_of_text], vocabulary.encode(&text)?].concat())
}

/// Finds out now what would otherwise lose the job at its end.
fn check_output(out: &Path, text: &Path) -> Result<()> {
    ensure!(!out.is_dir(), "it is a folder");
    ensure!(out.canonicalize().ok() != Some(text.canonicalize()?), "it is the text itself");
    tempfile::tempfile_in(out.parent().context("it has no folder")?)?;
    Ok(())
}

/// A restored task has the inputs that it was saved with, so the file is named after them.
fn snapshot_path<T: Stored>(out: &Path, model: &Model<T>, text: &[u32], batch: usize) -> Result<PathBuf> {
    let mut hash = crc32fast::Hasher::new();
    hash.update(format!("{:?} {} {batch}", model.shape, size_of::<T>()).as_bytes());
    hash.update(bytemuck::cast_slice(text));
    for part in model.weights.to_vec()?.chunks(1 << 16) {
        hash.update(bytemuck::cast_slice(&part.iter().map(|weight| weight.get()).collect::<Vec<_>>()));
    }
    let own = out.with_added_extension(format!("{:08x}.snapshot", hash.finalize()));
    for entry in out.parent().context("the output has no folder")?.read_dir()? {
        let other = entry?.path();
        let is_snapshot = other.extension().is_some_and(|extension| extension == "snapshot");
        if is_snapshot && other != own && other.with_extension("").with_extension("") == out {
            bail!(
                "{} is of another text, model, --dtype or --batch: use those, or delete it",
                other.display()
            );
        }
    }
    Ok(own)
}

struct Job<'a, T> {
    scoring: Scoring<'a, T>,
    /// `None` once its result is written.
    task: Option<Task<()>>,
    tokens: usize,
    out: PathBuf,
    snapshot: PathBuf,
}

impl<T: Stored> Job<'_, T> {
    fn report_if_finished(&mut self) -> Result<()> {
        let Some(task) = self.task.take_if(|task| task.is_finished()) else { return Ok(()) };
        task.wait()?;
        let losses = self.scoring.losses()?;
        numbers::write(&self.out, &losses)?;
        if self.snapshot.try_exists()? {
            std::fs::remove_file(&self.snapshot)?;
        }
        let mean = losses.iter().copied().map(f64::from).sum::<f64>() / self.tokens as f64;
        let (stops, out) = (task.stats().preemptions, self.out.display());
        eprintln!("perplexity {:.2}; the job gave way {stops} times, and wrote {out}", mean.exp());
        Ok(())
    }

    /// Says whether there was anything left to save.
    fn save(mut self) -> Result<bool> {
        self.task.iter().try_for_each(Task::suspend)?;
        self.report_if_finished()?;
        let Some(task) = self.task else { return Ok(false) };
        task.snapshot(&self.snapshot)?;
        task.cancel();
        let (scored, path) = (self.scoring.scored()?, self.snapshot.display());
        eprintln!("saved after {scored} of {} tokens to {path}", self.tokens);
        Ok(true)
    }
}
