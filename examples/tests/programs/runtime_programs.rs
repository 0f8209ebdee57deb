//! `low_level`, `devices`, `preempt`, `migrate` and `resumable`. Those that compute check their own results.

use crate::{open, run};
use std::process::Command;

fn all_devices() -> Vec<&'static str> {
    ["vulkan", "level-zero", "fpga-emu", "cpu"].into_iter().filter(|device| open(device).is_some()).collect()
}

fn on(devices: &str, program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.env("KERNEL_DEVICE", devices).args(arguments.split_whitespace());
    command
}

#[test]
fn low_level_runs_on_each_device_that_is_listed() {
    let devices = all_devices();
    let listing = run(&mut on(&devices.join(","), env!("CARGO_BIN_EXE_devices"), "")).unwrap();
    assert_eq!(listing.matches("stopped by").count(), devices.len(), "{listing}");
    for device in devices {
        assert!(listing.lines().any(|line| line.starts_with(&format!("{device}: "))), "{listing}");
        let printed = run(&mut on(device, env!("CARGO_BIN_EXE_low_level"), "")).unwrap();
        assert!(
            printed.contains(&format!("\n{device} (")) && printed.contains("c[127] = 13304.52"),
            "{printed}"
        );
    }
}

#[test]
fn preempt_preempts_only_when_told_to() {
    let arguments = "--frames 10 --frame-size 8 --size 64 --job-ms 30";
    let printed = run(&mut on("cpu", env!("CARGO_BIN_EXE_preempt"), arguments)).unwrap();
    let count =
        |mode| printed.lines().find(|line| line.starts_with(mode)).unwrap().split(' ').next_back().unwrap();
    assert!(count("preemption on") != "0" && count("preemption off") == "0", "{printed}");
}

#[test]
fn migrate_ends_with_the_plain_result() {
    let arguments = "--size 64 --iterations 100 --laps 4";
    let printed = run(&mut on(&all_devices().join(","), env!("CARGO_BIN_EXE_migrate"), arguments)).unwrap();
    assert!(printed.contains("exactly the plain function's"), "{printed}");
}

#[cfg(unix)]
#[test]
fn resumable_survives_sigterm() {
    use std::io::BufRead;
    let folder = tempfile::tempdir().unwrap();
    let snapshot = folder.path().join("walks");
    for rounds in (12..).map(|power| 1 << power) {
        let mut command =
            on("cpu", env!("CARGO_BIN_EXE_resumable"), &format!("--walkers 32 --rounds {rounds}"));
        let undisturbed = run(command.arg(&snapshot)).unwrap();
        let mut child = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let mut lines = std::io::BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "starting afresh");
        run(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())])).unwrap();
        let status = child.wait().unwrap();
        if status.success() {
            continue;
        }
        assert_eq!(status.code(), Some(75));
        let resumed = run(&mut command).unwrap();
        assert!(
            resumed.starts_with("resuming") && resumed.lines().last() == undisturbed.lines().last(),
            "{resumed}"
        );
        return assert!(!snapshot.exists());
    }
}
