//! The driver on `fpga-emu`. That every kernel means the same there is for the conformance suite to show.
#![cfg(target_os = "linux")]

mod failures;
mod kernels;
mod migration;
mod preemption;
mod processes;

use kernel_runtime::Runtime;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Opens the emulator with this value of `KERNEL_FPGA`.
fn open(settings: &str) -> Runtime {
    open_all("fpga-emu", settings)
}

/// Opens a list of devices with this value of `KERNEL_FPGA`.
fn open_all(devices: &str, settings: &str) -> Runtime {
    static ENVIRONMENT: Mutex<()> = Mutex::new(());
    let _environment = ENVIRONMENT.lock().unwrap();
    // SAFETY: this program reads the environment only through `std`, which locks it.
    unsafe { std::env::set_var("KERNEL_FPGA", settings) };
    Runtime::builder().devices(devices).build().unwrap()
}

fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}
