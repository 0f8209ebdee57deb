//! The handle of an open device.

use crate::engine::{Engine, OpenDevice};
use std::sync::Arc;

/// A device that a [`Runtime`](crate::Runtime) has open. It displays as its [`name`](Self::name).
#[derive(Clone)]
pub struct Device {
    pub(crate) engine: Arc<Engine>,
    pub(crate) index: usize,
}

impl Device {
    /// Its name as `KERNEL_DEVICE` spells it, such as `cpu` or `vulkan:1`. An index of 0 is left out.
    pub fn name(&self) -> &str {
        &self.open().name
    }

    /// Its name without the index: `cpu`, `cuda`, `vulkan`, `level-zero`, `fpga`, `fpga-emu` or `fpga-sim`.
    pub fn kind(&self) -> &str {
        self.open().description.kind
    }

    /// The hardware's own name.
    pub fn model(&self) -> &str {
        &self.open().description.model
    }

    /// Whether it is an emulator or a software driver.
    pub fn is_emulated(&self) -> bool {
        self.open().description.emulated
    }

    /// Whether it has stopped working, so that no more tasks run on it.
    pub fn is_lost(&self) -> bool {
        self.open().place().lost().is_some()
    }

    /// How many tasks it runs at once.
    pub fn slots(&self) -> usize {
        self.open().description.slots
    }

    /// How it stops a running task, for people to read. The wording may change.
    pub fn stop_method(&self) -> &str {
        &self.open().description.stop_method
    }

    /// The names and values of its features and limits, for people to read. The wording may change.
    pub fn features(&self) -> impl Iterator<Item = (&str, &str)> {
        self.open().description.features.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub(crate) fn open(&self) -> &OpenDevice {
        &self.engine.devices[self.index]
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.engine, &other.engine) && self.index == other.index
    }
}

impl Eq for Device {}

impl std::hash::Hash for Device {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        (Arc::as_ptr(&self.engine), self.index).hash(hasher);
    }
}

impl std::fmt::Display for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.pad(self.name())
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Device({}, {})", self.name(), self.model())
    }
}
