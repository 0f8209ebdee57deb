//! Kernels as circuits: on `fpga-sim`, and under the tools that check Verilog.
#![cfg(target_os = "linux")]

mod blurs;
mod device;
mod memory;
mod speed;
mod stops;
mod tools;

use kernel_runtime::{Error, Runtime};
use std::path::Path;
use std::sync::Mutex;

/// Opens the simulator with this value of `KERNEL_FPGA`.
fn open(settings: &str) -> Runtime {
    try_open("fpga-sim", settings).unwrap()
}

/// Opens a list of devices with this value of `KERNEL_FPGA`.
fn try_open(devices: &str, settings: &str) -> Result<Runtime, Error> {
    open_from(Path::new(""), devices, settings)
}

/// The same with this value of `KERNEL_FPGA_DIR`.
fn open_from(folder: &Path, devices: &str, settings: &str) -> Result<Runtime, Error> {
    static ENVIRONMENT: Mutex<()> = Mutex::new(());
    let _environment = ENVIRONMENT.lock().unwrap();
    for (variable, value) in [("KERNEL_FPGA", settings.as_ref()), ("KERNEL_FPGA_DIR", folder.as_os_str())] {
        // SAFETY: this program reads the environment only through `std`, which locks it.
        unsafe { std::env::set_var(variable, value) };
    }
    Runtime::builder().devices(devices).build()
}

fn pixels(count: usize) -> Vec<i32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.i32(0..256)).collect()
}
