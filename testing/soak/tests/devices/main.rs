//! Tests that need every kind of device in one runtime.

mod exit;
mod short;
mod snapshots;

use std::sync::LazyLock;

/// Found once: Intel's validation layer tracks handles without a lock, so tests must not open Level Zero side by side.
static DEVICES: LazyLock<String> = LazyLock::new(devices);

/// A list of the devices that open. One that is absent is skipped with a message, except in CI.
fn devices() -> String {
    let opens = |name: &&str| match kernel_runtime::Runtime::builder().devices(name).build() {
        Ok(_) => true,
        Err(error) => {
            assert!(std::env::var("CI").as_deref() != Ok("true"), "{error}");
            eprintln!("skipped: {error}");
            false
        }
    };
    ["vulkan", "level-zero", "fpga-emu", "cpu"].into_iter().filter(opens).collect::<Vec<_>>().join(",")
}
