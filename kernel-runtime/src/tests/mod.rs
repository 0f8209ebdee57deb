//! The engine's tests, on the CPU and on stand-in devices: the CPU's code with memory of its own, behind a hook.

pub(crate) mod bench;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod exit;
mod failures;
mod graphs;
mod kernels;
mod memory;
mod parts;
pub(crate) mod progress;
mod recovery;
mod running;

/// A command that runs the calling test alone in a new process.
pub(crate) fn this_test_again() -> std::process::Command {
    // `scripts/test-armv7` names the emulator that must start it.
    let runner = std::env::var("TEST_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(Into::into).chain([std::env::current_exe().unwrap()]);
    let mut command = std::process::Command::new(words.next().unwrap());
    command.args(words).args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
    command
}
