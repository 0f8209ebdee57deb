//! The example programs, run as their users run them, on every device.

mod blur;
mod experiment;
mod runtime_programs;
mod small_programs;

use kernel_runtime::Runtime;
use std::process::Command;

/// Opens a device. One that is absent is skipped with a message, except in CI.
fn open(device: &str) -> Option<Runtime> {
    let opened = Runtime::builder().devices(device).build();
    if let Err(error) = &opened {
        assert!(device != "cpu" && std::env::var("CI").as_deref() != Ok("true"), "{error}");
        eprintln!("skipped: {error}");
    }
    opened.ok()
}

/// What a program printed: its output if it succeeded, and its errors if it failed without a panic.
fn run(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(matches!(output.status.code(), Some(0..=2)), "{}: {errors}", output.status);
    if output.status.success() { Ok(String::from_utf8(output.stdout).unwrap()) } else { Err(errors) }
}

macro_rules! on_each_device {
    ($($module:ident = $device:literal),*) => {$(
        mod $module {
            #[test]
            fn small_programs() {
                super::open($device).inspect(super::small_programs::run_all);
            }

            #[test]
            fn blur() {
                super::open($device).inspect(|_| super::blur::check_both_filters($device));
            }

            #[test]
            fn live_experiment() {
                super::open($device).inspect(|_| super::experiment::run_live($device));
            }
        }
    )*};
}

on_each_device!(cpu = "cpu", vulkan = "vulkan", level_zero = "level-zero", fpga_emu = "fpga-emu");
