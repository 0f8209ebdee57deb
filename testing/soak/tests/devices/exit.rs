//! Exiting while a driver compiles a kernel for the first time.

use kernel_runtime::prelude::*;
use std::process::Command;
use std::time::Duration;

const STATUS: i32 = 42;

/// No cache has its code for a new `salt`.
#[kernel]
fn salted(values: &mut [u32], #[specialize] salt: u32, rounds: u32) {
    for_save!(_round, 0..rounds, {
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(salt) ^ i as u32;
        }
    });
}

fn exit_after(delay: Duration) -> Result<(), kernel_runtime::Error> {
    let rt = Runtime::new()?;
    let task = rt.submit(salted_task(&mut rt.zeros(1000)?, fastrand::u32(..), u32::MAX))?;
    while task.stats().first_wait.is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    std::thread::sleep(delay);
    assert!(!task.is_finished(), "{:?}", task.wait());
    std::process::exit(STATUS)
}

#[test]
fn an_exit_during_the_first_compilation_keeps_its_status() {
    if let Ok(milliseconds) = std::env::var("EXIT_AFTER") {
        return exit_after(Duration::from_millis(milliseconds.parse().unwrap())).unwrap();
    }
    for device in crate::DEVICES.split(',').filter(|device| ["vulkan", "level-zero"].contains(device)) {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap(), "--nocapture"])
            .envs([("KERNEL_DEVICE", device), ("KERNEL_CACHE_DIR", ""), ("EXIT_AFTER", "30")])
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(STATUS), "{device}: {output:?}");
    }
}
