//! Programs that need the real macro, and rustc around it. Each kernel runs on the CPU, against its plain function.

mod assertions;
mod expansion;
mod names;
mod parameters;
mod sharing;

use kernel_runtime::{Launch, Runtime};

fn runtime() -> Runtime {
    Runtime::builder().devices("cpu").build().unwrap()
}

fn run<R>(runtime: &Runtime, launch: Launch<'_, R>) -> R {
    runtime.submit(launch).unwrap().wait().unwrap()
}
