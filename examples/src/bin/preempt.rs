//! A stream of urgent frames beside long background jobs, with and without preemption.

use anyhow::ensure;
use clap::{Parser, value_parser};
use examples::picture::Picture;
use kernel_runtime::prelude::*;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Blurs a stream of small, urgent frames on the best device while long blurs keep it busy, and prints each frame's
/// time from `submit` until `wait` returns. Every frame is checked, and every background job against one that ran
/// undisturbed.
#[derive(Parser)]
struct Options {
    /// How many frames to time in each mode.
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    frames: u32,
    /// The width and height of a frame.
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u16).range(1..=16384))]
    frame_size: u16,
    /// The width and height of the background picture.
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u16).range(1..=16384))]
    size: u16,
    /// About how long one background job takes, in milliseconds.
    #[arg(long, default_value_t = 50)]
    job_ms: u16,
    /// The mean pause between frames, in milliseconds.
    #[arg(long, default_value_t = 5)]
    pause_ms: u16,
}

fn main() -> anyhow::Result<()> {
    examples::show_warnings();
    let options = Options::parse();
    let side = options.size.into();
    let rt = Runtime::new()?;
    let device = &rt.devices()[0];
    let iteration = Picture::iteration_time(&rt, device, side)?;
    let iterations =
        Duration::from_millis(options.job_ms.into()).div_duration_f64(iteration).ceil().max(1.0) as u32;
    let mut undisturbed = Picture::new(&rt, side)?;
    rt.submit(undisturbed.blur(iterations).on(device))?;
    let expected = undisturbed.image.to_vec()?;
    println!("{device}: {}", device.model());
    println!(
        "background jobs: {iterations} median blurs of {side}x{side}, about {:.1?} each\n",
        iteration * iterations
    );
    drop((undisturbed, rt));

    println!("{:<20}{:>12}{:>12}{:>12}{:>14}", "frame latency", "p50", "p99", "worst", "preemptions");
    for (mode, preemption, is_busy) in
        [("idle device", true, false), ("preemption on", true, true), ("preemption off", false, true)]
    {
        let rt = Runtime::builder().preemption(preemption).build()?;
        let mut background =
            Background { iterations, side, expected: &expected, jobs: VecDeque::new(), preemptions: 0 };
        let mut latencies =
            time_frames(&rt, &options, || if is_busy { background.top_up(&rt) } else { Ok(()) })?;
        background.retire(|_| true)?;
        latencies.sort();
        let [p50, p99, worst] =
            [50, 99, 100].map(|percent| latencies[(latencies.len() * percent).div_ceil(100) - 1]);
        println!("{mode:<20}{p50:>12.1?}{p99:>12.1?}{worst:>12.1?}{:>14}", background.preemptions);
    }
    Ok(())
}

fn time_frames(
    rt: &Runtime,
    options: &Options,
    mut keep_busy: impl FnMut() -> anyhow::Result<()>,
) -> anyhow::Result<Vec<Duration>> {
    let (device, side) = (&rt.devices()[0], options.frame_size.into());
    let (mut frame, noise, expected) =
        (Picture::new(rt, side)?, Picture::noise(side), Picture::expected(side, 1));
    // The first run installs the kernel and allocates the frame.
    rt.submit(frame.blur(1).on(device))?.wait()?;
    let (mut random, mut latencies) = (fastrand::Rng::with_seed(1), Vec::new());
    for _ in 0..options.frames {
        keep_busy()?;
        frame.image.write(&noise)?;
        std::thread::sleep(Duration::from_millis(options.pause_ms.into()).mul_f64(2.0 * random.f64()));
        let began = Instant::now();
        rt.submit(frame.blur(1).on(device).priority(0))?.wait()?;
        latencies.push(began.elapsed());
        ensure!(frame.image.to_vec()? == expected, "a frame differs from the plain function's");
    }
    Ok(latencies)
}

struct Background<'a> {
    iterations: u32,
    side: usize,
    expected: &'a [i32],
    jobs: VecDeque<(Task<()>, Picture)>,
    preemptions: u32,
}

impl Background<'_> {
    /// Keeps more jobs queued than the device has slots.
    fn top_up(&mut self, rt: &Runtime) -> anyhow::Result<()> {
        let device = &rt.devices()[0];
        self.retire(Task::is_finished)?;
        while self.jobs.len() < device.slots() + 2 {
            let mut picture = Picture::new(rt, self.side)?;
            self.jobs
                .push_back((rt.submit(picture.blur(self.iterations).on(device).priority(200))?, picture));
        }
        Ok(())
    }

    /// Checks and removes the oldest jobs, for as long as they are `due`.
    fn retire(&mut self, due: fn(&Task<()>) -> bool) -> anyhow::Result<()> {
        while let Some((task, picture)) = self.jobs.front().filter(|(task, _)| due(task)) {
            ensure!(
                picture.image.to_vec()? == self.expected,
                "a background job differs from the undisturbed one"
            );
            self.preemptions += task.stats().preemptions;
            self.jobs.pop_front();
        }
        Ok(())
    }
}
