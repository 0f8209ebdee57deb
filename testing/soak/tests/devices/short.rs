//! The soak test's short form, on every device that opens.

use std::process::Command;

#[test]
fn a_short_soak_passes_and_leaves_nothing_behind() {
    let (temporary, devices) = (tempfile::tempdir().unwrap(), crate::DEVICES.as_str());
    // The output ends only when every process that inherited it has, so one left behind would hang this.
    let output = Command::new(env!("CARGO_BIN_EXE_soak"))
        .args(["--tasks", "1000", "--runtimes", "2", "--exit-abruptly"])
        .env("KERNEL_DEVICE", devices)
        .env("TMPDIR", temporary.path())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{text}");
    for count in ["right_returns", "right_buffers", "cancelled", "faulted", "injected", "preemptions"] {
        assert!(text.contains(&format!("{count}: ")) && !text.contains(&format!("{count}: 0,")), "{text}");
    }
    assert!(devices.split(',').all(|device| text.contains(&format!("\"{device}\": "))), "{text}");
    let left: Vec<_> = temporary.path().read_dir().unwrap().collect();
    assert!(left.is_empty(), "{left:?}");
}
