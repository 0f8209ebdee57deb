//! The code that `#[kernel]` generates, and the CPU device that runs it.
#![forbid(unsafe_code)]
#![deny(warnings)]

mod device;
mod functions;
mod generated_code;
mod loops;
mod reordered;
mod scans;

use kernel_runtime::prelude::*;

fn cpu() -> Runtime {
    Runtime::builder().devices("cpu").build().unwrap()
}

fn run<R>(runtime: &Runtime, launch: Launch<'_, R>) -> R {
    runtime.submit(launch).unwrap().wait().unwrap()
}

/// Suspends and resumes the task until it ends. Gives its result, and how often it was stopped in mid-run.
fn run_with_stops<R>(runtime: &Runtime, launch: Launch<'_, R>) -> (R, u64) {
    let task = runtime.submit(launch).unwrap();
    while !task.is_finished() {
        std::thread::sleep(std::time::Duration::from_micros(200));
        task.suspend().unwrap();
        task.resume().unwrap();
    }
    (task.wait().unwrap(), task.stats().preemptions as u64)
}
