//! The devices, each in a folder of its own behind [`backend::Backend`].

pub(crate) mod backend;
pub(crate) mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
mod discovery;
#[cfg(any(test, feature = "__faults"))]
pub(crate) mod faults;
#[cfg(all(feature = "fpga", target_os = "linux"))]
mod fpga;
#[cfg(any(
    feature = "cuda",
    feature = "vulkan",
    feature = "level-zero",
    all(feature = "fpga", target_os = "linux")
))]
mod gaps;
#[cfg(any(feature = "cuda", feature = "vulkan", feature = "level-zero"))]
pub(crate) mod gpu;
pub(crate) mod host_memory;
#[cfg(feature = "level-zero")]
pub(crate) mod level_zero;
mod missing;
pub(crate) mod select;
mod sequential;
#[cfg(feature = "vulkan")]
pub(crate) mod vulkan;
