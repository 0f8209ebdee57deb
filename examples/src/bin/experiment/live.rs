//! The experiment in real time: the real kernels on a real runtime, with the timeline read from its trace.

use crate::scenario::{Activity, Reconfiguration, Scenario, Served, Span, Timeline};
use crate::workload::{Filter, Task};
use anyhow::{Context, Result, ensure};
use examples::filters;
use indicatif::ProgressBar;
use kernel_runtime::prelude::*;
use serde_json::Value;
use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// Every task's image and scratch space exist from the start, as in the paper.
const MOST_BYTES: u64 = 8 << 30;

/// Runs one workload on the best device, checks every image, and also describes the device.
pub fn run(scenario: &Scenario, seed: u32, progress: &ProgressBar) -> Result<(Timeline, String)> {
    let (tasks, size) = (scenario.tasks(seed), scenario.size);
    let bytes = 8 * (tasks.len() as u64) * (size * size) as u64;
    ensure!(
        bytes <= MOST_BYTES,
        "the images need {} GiB, and the limit is {}",
        bytes.div_ceil(1 << 30),
        MOST_BYTES >> 30
    );
    let trace = tempfile::NamedTempFile::new()?;
    let rt = open(scenario, trace.path())?;
    let device = rt.devices()[0].clone();

    let pixels = |index: usize| {
        let mut random = fastrand::Rng::with_seed(u64::from(seed) << 32 | index as u64);
        (0..size * size).map(|_| random.i32(0..256)).collect::<Vec<_>>()
    };
    let mut buffers = Vec::new();
    for (index, task) in tasks.iter().enumerate() {
        let (mut image, mut scratch) = (rt.buffer(&pixels(index))?, rt.zeros(size * size)?);
        rt.install(&launch(task.filter, &mut image, &mut scratch, size).on(&device))?;
        buffers.push((image, scratch));
    }

    let start = Instant::now();
    let mut submitted = Vec::new();
    for (task, (image, scratch)) in tasks.iter().zip(&mut buffers) {
        std::thread::sleep(task.arrival.saturating_sub(start.elapsed()));
        submitted
            .push(rt.submit(launch(task.filter, image, scratch, size).priority(task.priority).on(&device))?);
        progress.inc(1);
    }
    submitted.iter().try_for_each(|task| task.wait())?;

    for (index, (task, (image, _))) in tasks.iter().zip(buffers).enumerate() {
        let (mut expected, mut scratch) = (pixels(index), vec![0; size * size]);
        match task.filter {
            Filter::Median { passes } => {
                filters::median_blur(&mut expected, &mut scratch, size, size, passes)
            }
            Filter::Gaussian => filters::gaussian_blur(&mut expected, &mut scratch, size, size, 1),
        }
        ensure!(image.to_vec()? == expected, "seed {seed}: image {index} differs from the plain function's");
    }
    let slots = (0..device.slots()).map(|slot| format!("slot {slot}")).collect();
    let source = format!("live on {}, {}", device.name(), device.model());
    drop(rt);
    let events: Vec<Value> = serde_json::from_slice(&std::fs::read(trace.path())?)?;
    Ok((read_trace(&events, seed, &tasks, slots).context("the runtime's trace is incomplete")?, source))
}

fn launch<'a>(
    filter: Filter,
    image: &'a mut Buffer<i32>,
    scratch: &'a mut Buffer<i32>,
    size: usize,
) -> Launch<'a, ()> {
    match filter {
        Filter::Median { passes } => filters::median_blur_task(image, scratch, size, size, passes),
        Filter::Gaussian => filters::gaussian_blur_task(image, scratch, size, size, 1),
    }
}

fn open(scenario: &Scenario, trace: &std::path::Path) -> Result<Runtime> {
    let (policy, fabric) = (scenario.setup.policy, scenario.setup.fabric);
    if let Some((regions, reconfiguration)) = fabric {
        static USERS_SETTINGS: LazyLock<String> =
            LazyLock::new(|| std::env::var("KERNEL_FPGA").unwrap_or_default());
        let device = std::env::var("KERNEL_DEVICE").unwrap_or_default().trim().to_lowercase();
        ensure!(
            device.starts_with("fpga") && !device.contains(','),
            "live, --regions and --reconfiguration need KERNEL_DEVICE=fpga-emu or KERNEL_DEVICE=fpga"
        );
        let kind = if reconfiguration == Reconfiguration::Full { "full" } else { "partial" };
        let regions =
            if device.starts_with("fpga-emu") { format!(",regions={regions}") } else { String::new() };
        // SAFETY: this is the only thread. Earlier runtimes have joined theirs, and opened no GPU driver.
        unsafe {
            std::env::set_var("KERNEL_FPGA", format!("{},reconfiguration={kind}{regions}", *USERS_SETTINGS))
        };
    }
    let builder = Runtime::builder().preemption(policy.preemption).prefer_loaded(policy.prefer_loaded);
    let rt = builder.nearly_finished(policy.nearly_finished).trace(trace).build()?;
    let slots = rt.devices()[0].slots();
    ensure!(
        fabric.is_none_or(|(regions, _)| regions == slots),
        "the board's shell has {slots} regions: pass --regions {slots}"
    );
    Ok(rt)
}

/// The runtime numbers tasks in order of submission, and a task's first wait starts at its arrival.
fn read_trace(events: &[Value], seed: u32, tasks: &[Task], slots: Vec<String>) -> Option<Timeline> {
    let microseconds = |value: &Value| Some(Duration::from_secs_f64(value.as_f64()? / 1e6));
    let mut arrivals = BTreeMap::new();
    for event in events.iter().filter(|event| event["cat"] == "wait" && event["ph"] == "b") {
        arrivals.entry(event["args"]["task"].as_u64()?).or_insert(microseconds(&event["ts"])?);
    }
    let (ids, arrivals): (Vec<u64>, Vec<Duration>) = arrivals.into_iter().unzip();
    let on_our_clock = |time: Duration| (time + tasks[0].arrival).saturating_sub(arrivals[0]);
    let served = tasks.iter().zip(&arrivals).map(|(&task, &arrival)| Served {
        task: Task { arrival: on_our_clock(arrival), ..task },
        started: Duration::MAX,
        finished: Duration::ZERO,
    });
    let mut timeline = Timeline { seed, tasks: served.collect(), spans: Vec::new(), slots, loads: 0 };

    let mut last_load = None;
    for event in events.iter().filter(|event| event["cat"] == "run" || event["cat"] == "load") {
        let start = on_our_clock(microseconds(&event["ts"])?);
        let end = start + microseconds(&event["dur"])?;
        let activity = if event["cat"] == "load" {
            // A full load is a span on each slot.
            timeline.loads += usize::from(last_load.replace(start) != Some(start));
            Activity::Load
        } else {
            let task = ids.binary_search(&event["args"]["task"].as_u64()?).ok()?;
            let served = timeline.tasks.get_mut(task)?;
            (served.started, served.finished) = (served.started.min(start), served.finished.max(end));
            Activity::Run { task, preempted: event["args"]["end"] != "done" }
        };
        timeline.spans.push(Span { slot: event["tid"].as_u64()? as usize - 1, start, end, activity });
    }
    (ids.len() == tasks.len()).then_some(timeline)
}
