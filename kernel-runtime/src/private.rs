//! What generated code calls. Nothing here is public API.

#[path = "confirm.rs"]
pub mod confirm;

pub use crate::device::cpu::support as cpu;
pub use crate::kernel::{GpuCode, Kernel, KernelCode};
pub use crate::launch_builder::LaunchBuilder;
#[cfg(target_pointer_width = "32")]
pub use kernel_macros::compile_for_32_bits as compile;
#[cfg(target_pointer_width = "64")]
pub use kernel_macros::compile_for_64_bits as compile;

/// Whether a struct has no padding, as a type that a bound can test.
pub struct Unpadded<const IS_UNPADDED: bool>;

/// Implemented for `Unpadded<true>` alone.
#[diagnostic::on_unimplemented(
    message = "a buffer cannot hold a struct with padding",
    note = "reorder the struct's fields, or add fields that fill the gaps"
)]
pub trait Holds {}

impl Holds for Unpadded<true> {}
pub use crate::__register_artefacts as register_artefacts;
pub use crate::artefacts::register_folder;

/// For the soak test.
#[cfg(feature = "__faults")]
pub mod faults {
    pub use crate::device::faults::{Fault, Hook, Operation};

    /// Builds a runtime whose devices all obey `hook`.
    pub fn build(builder: crate::RuntimeBuilder, hook: Hook) -> Result<crate::Runtime, crate::Error> {
        builder
            .build_with(|inner| crate::device::faults::wrap(inner.description().clone(), inner, hook.clone()))
    }
}
