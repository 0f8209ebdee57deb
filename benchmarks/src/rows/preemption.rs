//! Urgent kernels beside a long median filter.

use super::filters::kernels;
use super::overheads::{ELEMENTS, KERNELS, increment_task, increments};
use super::stencils::image;
use crate::bench::{Bench, bytes, elapsed, microseconds, percentile};
use crate::line::{Line, Table};
use anyhow::{Context, Result, ensure};
use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// The background job's buffers, and the urgent kernel's.
struct Jobs<'a> {
    rt: &'a Runtime,
    image: Buffer<i32>,
    scratch: Buffer<i32>,
    side: usize,
    count: Buffer<u32>,
}

impl<'a> Jobs<'a> {
    /// Both kernels have run once, so that nothing is compiled or moved later.
    fn new(rt: &'a Runtime, (pixels, side): &(Vec<i32>, usize)) -> Result<Self> {
        let (image, scratch, count) = (rt.buffer(pixels)?, rt.zeros(pixels.len())?, rt.zeros(1)?);
        let mut jobs = Self { rt, image, scratch, side: *side, count };
        jobs.background(1)?.wait()?;
        jobs.urgent()?;
        Ok(jobs)
    }

    fn background(&mut self, rounds: u32) -> Result<Task<()>, Error> {
        self.rt.submit(kernels::median_rounds_task(
            &mut self.image,
            &mut self.scratch,
            self.side,
            self.side,
            rounds,
        ))
    }

    fn urgent(&mut self) -> Result<Task<()>, Error> {
        let task = self.rt.submit(increment_task(&mut self.count).priority(0))?;
        task.wait()?;
        Ok(task)
    }

    /// The number of rounds that take about this long.
    fn rounds_lasting(&mut self, time: Duration) -> Result<u32> {
        let four = elapsed(|| self.background(4)?.wait())?;
        Ok((4.0 * microseconds(time) / four).ceil() as u32)
    }

    /// For urgent tasks at random moments: how long the background took to stop, and they to finish. Between
    /// them the thread spins if it `is_busy`, and else sleeps.
    fn latencies(
        &mut self,
        trials: usize,
        is_busy: bool,
        mut urgent: impl FnMut(&mut Self) -> Result<Task<()>, Error>,
    ) -> Result<(Vec<f64>, Vec<f64>)> {
        let background = self.background(u32::MAX)?;
        let mut generator = fastrand::Rng::with_seed(1);
        let (mut stops, mut finishes) = (Vec::new(), Vec::new());
        sleep(Duration::from_millis(1));
        for _ in 0..trials {
            let earlier = background.stats().preemptions;
            finishes.push(elapsed(|| urgent(self))?);
            // The urgent task may have ended before the stop.
            let (began, pause) = (Instant::now(), Duration::from_micros(generator.u64(1000..2000)));
            while began.elapsed() < pause {
                if is_busy { std::hint::spin_loop() } else { sleep(pause) }
            }
            let stats = background.stats();
            stops.extend(stats.last_stop_latency.filter(|_| stats.preemptions > earlier).map(microseconds));
        }
        ensure!(!background.is_finished(), "the background job ended: {:?}", background.wait());
        background.cancel();
        ensure!(
            2 * stops.len() > trials,
            "only {} of {trials} urgent kernels stopped the background job",
            stops.len()
        );
        Ok((stops, finishes))
    }
}

/// The median and the tail of some latencies.
fn percentile_lines(table: Table, name: &str, samples: &[f64], cuda: Option<&[f64]>) -> [Line; 2] {
    [50, 99].map(|percent| {
        let line =
            Line::new(table, &format!("{name}, p{percent}"), "us", percentile(samples.to_vec(), percent));
        let cuda = cuda.map(|cuda| percentile(cuda.to_vec(), percent));
        Line { cuda, ..line }.note(format!("{} trials", samples.len()))
    })
}

/// The device time of this many rounds of the background job.
pub fn time_rounds(bench: &Bench, rounds: u32) -> Result<f64> {
    let mut jobs = Jobs::new(&bench.rt, &image(bench))?;
    Ok(bench.time(|| jobs.background(rounds))?.device)
}

pub fn cost_row(bench: &Bench) -> Result<Vec<Line>> {
    let rounds = Jobs::new(&bench.rt, &image(bench))?.rounds_lasting(Duration::from_millis(15))?;
    // The switch is read from the environment, so each measurement gets a process.
    let time_with = |switches| -> Result<f64> {
        let mut child = Command::new(std::env::current_exe()?);
        child
            .args(["time-rounds", bench.device().name(), &rounds.to_string()])
            .args(bench.is_small.then_some("--small"));
        let output = child.env("KERNEL_INTERNAL_GPU", switches).stderr(Stdio::inherit()).output()?;
        String::from_utf8(output.stdout)?.trim().parse().context("the second process gave no time")
    };
    let (with, without) = (time_with("")?, time_with("no-polls")?);
    let line = Line::new(
        Table::PreemptionCost,
        "cost of polls, never preempted",
        "%",
        100.0 * (with / without - 1.0),
    );
    Ok(vec![line.note(format!("{with:.0} us against {without:.0}"))])
}

pub fn latency_row(bench: &Bench) -> Result<Vec<Line>> {
    let (input, trials) = (image(bench), bench.size(400, 20));
    let latencies = |is_busy| Jobs::new(&bench.rt, &input)?.latencies(trials, is_busy, Jobs::urgent);
    let ((stops, finishes), (_, after_sleep)) = (latencies(true)?, latencies(false)?);
    let mut counts = bench.rt.zeros(ELEMENTS)?;
    let graph = increments(&mut counts)?;
    let (_, replays) = Jobs::new(&bench.rt, &input)?.latencies(trials, true, |jobs| {
        let task = jobs.rt.submit(graph.launch().priority(0))?;
        task.wait().map(|()| task)
    })?;
    ensure!(counts.to_vec()? == [(trials * KERNELS) as u32; ELEMENTS], "a launch was lost or repeated");
    let in_priority_stream = |counts: &[u32], kernels, is_busy: bool| {
        let buffers = [bytes(&input.0), bytes(&input.0), bytes(counts)];
        bench.cuda_samples("priority_stream", &buffers, &[input.1, kernels, is_busy.into()], trials)
    };
    let (cuda, cuda_replays) =
        (in_priority_stream(&[0], 1, true)?, in_priority_stream(&[0; ELEMENTS], KERNELS, true)?);
    let cuda_after_sleep = in_priority_stream(&[0], 1, false)?;
    let after_sleep = percentile_lines(
        Table::Latency,
        "urgent from a thread that slept",
        &after_sleep,
        cuda_after_sleep.as_deref(),
    );
    let replays =
        percentile_lines(Table::Latency, "urgent graph of 100 kernels", &replays, cuda_replays.as_deref());
    let [stop, stop_tail] = percentile_lines(Table::Latency, "stop request to stopped", &stops, None);
    let [urgent, urgent_tail] =
        percentile_lines(Table::Latency, "urgent submit to wait", &finishes, cuda.as_deref());

    let rt = Runtime::builder().devices(bench.device().name()).preemption(false).build()?;
    let mut jobs = Jobs::new(&rt, &input)?;
    let rounds = jobs.rounds_lasting(Duration::from_millis(10))?;
    let mut behind = || {
        jobs.background(rounds)?;
        sleep(Duration::from_millis(1));
        elapsed(|| jobs.urgent())
    };
    let waits = (0..bench.repeats()).map(|_| behind()).collect::<Result<Vec<_>, _>>()?;
    let name = "the same without preemption";
    let [waiting, waiting_tail] = percentile_lines(Table::Latency, name, &waits, None);
    let lines =
        [stop, stop_tail, urgent, waiting, urgent_tail, Line { name: name.to_owned(), ..waiting_tail }];
    Ok(lines.into_iter().chain(after_sleep).chain(replays).collect())
}

pub fn throughput_row(bench: &Bench) -> Result<Vec<Line>> {
    let input = image(bench);
    let mut jobs = Jobs::new(&bench.rt, &input)?;
    let rounds = jobs.rounds_lasting(Duration::from_millis(bench.size(1000, 200) as u64))?;
    // The job's time less that of the urgent kernels, how often it was stopped, and its output.
    let mut run = |is_interrupted: bool| -> Result<_> {
        jobs.image.write(&input.0)?;
        jobs.background(1)?.wait()?;
        let started = Instant::now();
        let background = jobs.background(rounds)?;
        let (ended, urgent_time) = std::thread::scope(|scope| -> Result<_> {
            let waiter = scope.spawn(|| background.wait().map(|()| Instant::now()));
            let (mut urgent_time, mut due) = (Duration::ZERO, started);
            while is_interrupted && !background.is_finished() {
                urgent_time += jobs.urgent()?.stats().device_time;
                due += Duration::from_millis(10);
                sleep(due.saturating_duration_since(Instant::now()));
            }
            Ok((waiter.join().ok().context("the waiting thread panicked")??, urgent_time))
        })?;
        Ok((
            microseconds(ended - started) - microseconds(urgent_time),
            background.stats().preemptions,
            jobs.image.to_vec()?,
        ))
    };
    let ((alone, _, expected), (shared, preemptions, found)) = (run(false)?, run(true)?);
    ensure!(found == expected, "the preempted job gave another image");
    let line = Line::new(
        Table::PreemptionCost,
        "lost to 100 preemptions a second",
        "%",
        100.0 * (1.0 - alone / shared),
    );
    Ok(vec![line.note(format!("{preemptions} preemptions in {:.2} s", shared / 1e6))])
}

pub fn cpu_stop_row(bench: &Bench) -> Result<Vec<Line>> {
    let rt = Runtime::builder().devices("cpu").build()?;
    let (stops, _) = Jobs::new(&rt, &image(bench))?.latencies(bench.size(300, 20), false, Jobs::urgent)?;
    Ok(percentile_lines(Table::Cpu, "stop on the CPU", &stops, None).into())
}
