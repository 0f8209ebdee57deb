//! One blur, carried across every open device.

use anyhow::ensure;
use clap::{Parser, value_parser};
use examples::picture::Picture;
use kernel_runtime::Runtime;
use std::time::Duration;

/// Starts one median blur, moves it to each open device in turn until it is done, and compares it with the plain
/// function. KERNEL_DEVICE chooses the devices, as in KERNEL_DEVICE=vulkan,fpga-emu,cpu.
#[derive(Parser)]
struct Options {
    /// The picture's width and height.
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u16).range(1..=16384))]
    size: u16,
    /// The blur's iterations.
    #[arg(long, default_value_t = 120)]
    iterations: u32,
    /// About how many times it visits each device.
    #[arg(long, default_value_t = 2, value_parser = value_parser!(u16).range(1..))]
    laps: u16,
}

fn main() -> anyhow::Result<()> {
    examples::show_warnings();
    let Options { size, iterations, laps } = Options::parse();
    let (rt, side) = (Runtime::new()?, size.into());
    let devices = rt.devices();
    if let [only] = devices {
        println!("only {only} is open, so the blur stops and resumes there; KERNEL_DEVICE opens more");
    }
    // Each visit lasts for an equal share of the work, however fast the device is.
    let share = f64::from(iterations) / (devices.len() as f64 * f64::from(laps));
    let mut visits = Vec::new();
    for device in devices {
        visits.push((device, Picture::iteration_time(&rt, device, side)?.mul_f64(share)));
    }

    let mut picture = Picture::new(&rt, side)?;
    let task = rt.submit(picture.blur(iterations).on(&devices[0]))?;
    let mut before = kernel_runtime::Stats::default();
    println!("{:<12}{:>12}{:>12}{:>14}   stopped at", "device", "transfer", "run", "bytes moved");
    for (device, length) in visits.iter().cycle() {
        task.resume_on(device)?;
        // Loads and transfers come first, and a stop can cut them short.
        for patience in (0..).map(|doublings| Duration::from_micros(100 << doublings.min(16))) {
            std::thread::sleep(patience + *length);
            task.suspend()?;
            if task.is_finished() || task.stats().preemptions > before.preemptions {
                break;
            }
            task.resume()?;
        }
        let (after, progress) = (task.stats(), task.progress());
        let place = match progress.total {
            _ if task.is_finished() => "the end".into(),
            0 => "a checkpoint between loops".into(),
            total => format!("iteration {} of a loop of {total}", progress.finished),
        };
        let (transfer, run) = (after.transfer - before.transfer, after.run - before.run);
        let bytes = after.transferred_bytes - before.transferred_bytes;
        println!("{device:<12}{transfer:>12.1?}{run:>12.1?}{bytes:>14}   {place}");
        before = after;
        if task.is_finished() {
            break;
        }
    }
    ensure!(
        picture.image.to_vec()? == Picture::expected(side, iterations),
        "it differs from the plain function's"
    );
    println!("after {} moves, the picture is exactly the plain function's", before.migrations);
    Ok(())
}
