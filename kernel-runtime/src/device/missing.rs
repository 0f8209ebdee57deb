//! Saying which GPUs are present and could not be opened, and why. Their tasks would otherwise just be slow.

use super::discovery::{Discovery, NVIDIA};
use crate::sync::lock;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

/// Each maker of GPUs that can compute, with the kinds of device that reach them.
const VENDORS: [(u32, &str, &[&str]); 3] = [
    (NVIDIA, "NVIDIA", &["cuda", "vulkan"]),
    (0x1002, "AMD", &["vulkan"]),
    (0x8086, "Intel", &["vulkan", "level-zero"]),
];

/// Logs each warning once in a process.
pub(super) fn report(found: &Discovery) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if !log::log_enabled!(target: "kernel_runtime", log::Level::Warn) {
        return;
    }
    for warning in warnings(found, &vendors_present(Path::new("/"))) {
        if lock(&SAID).insert(warning.clone()) {
            log::warn!(target: "kernel_runtime", "{warning}");
        }
    }
}

/// The makers of the GPUs that Linux shows, whether or not they have a driver.
fn vendors_present(root: &Path) -> BTreeSet<u32> {
    const DISPLAY_CLASS: u32 = 3;
    let vendor = |device: std::fs::DirEntry| {
        let number = |file| {
            let text = std::fs::read_to_string(device.path().join(file)).ok()?;
            u32::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
        };
        number("class").filter(|class| class >> 16 == DISPLAY_CLASS).and_then(|_| number("vendor"))
    };
    let on_bus = std::fs::read_dir(root.join("sys/bus/pci/devices")).into_iter().flatten().flatten();
    // A sandbox may hide the bus.
    on_bus.filter_map(vendor).chain(root.join("dev/nvidiactl").exists().then_some(NVIDIA)).collect()
}

pub(super) fn warnings(found: &Discovery, present: &BTreeSet<u32>) -> Vec<String> {
    let unseen = VENDORS.iter().filter(|(id, ..)| present.contains(id) && !found.vendors.contains(id));
    let unseen = unseen.map(|(_, vendor, kinds)| {
        let reason = |&kind: &&str| match found.searched.iter().find(|(searched, _)| *searched == kind) {
            Some((_, reason)) => format!("{kind}: {}", reason.as_deref().unwrap_or("no driver found it")),
            None => format!("{kind}: kernel-runtime was built without its `{kind}` feature"),
        };
        let reasons: Vec<String> = kinds.iter().map(reason).collect();
        format!("an {vendor} GPU is present but cannot be opened. {}", reasons.join("; "))
    });
    found.refusals.iter().map(|error| format!("a GPU is present, but {error}")).chain(unseen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_that_no_driver_shows_is_named_with_each_reason() {
        let root = tempfile::tempdir().unwrap();
        assert!(vendors_present(root.path()).is_empty());
        // A card with no display, a network card, and a server's console.
        for (slot, class, vendor) in [(1, 0x03_0200, NVIDIA), (2, 0x02_0000, 0x8086), (3, 0x03_0000, 0x1a03)]
        {
            let folder = root.path().join(format!("sys/bus/pci/devices/0000:0{slot}:00.0"));
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join("class"), format!("{class:#08x}\n")).unwrap();
            std::fs::write(folder.join("vendor"), format!("{vendor:#06x}\n")).unwrap();
        }
        let (present, mut found) = (vendors_present(root.path()), Discovery::default());
        found.searched.push(("vulkan", Some("no Vulkan loader is installed".into())));
        let expected = "an NVIDIA GPU is present but cannot be opened. cuda: kernel-runtime was built without its \
                        `cuda` feature; vulkan: no Vulkan loader is installed";
        assert_eq!(warnings(&found, &present), [expected]);
        found.vendors.push(NVIDIA);
        assert!(warnings(&found, &present).is_empty());
    }
}
