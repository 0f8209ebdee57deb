//! What generated code calls. Nothing here is public API.

#[path = "confirm.rs"]
pub mod confirm;

pub use crate::device::cpu::support as cpu;
pub use crate::kernel::{GpuCode, Kernel, KernelCode};
pub use crate::launch_builder::{Fields, HoldsSlices, LaunchBuilder};
#[cfg(target_pointer_width = "32")]
pub use kernel_macros::compile_for_32_bits as compile;
#[cfg(target_pointer_width = "64")]
pub use kernel_macros::compile_for_64_bits as compile;

/// Stands in for the macro of an imported item that has none, as it is not from a `#[kernel] mod`.
#[doc(hidden)]
#[macro_export]
macro_rules! __not_shared {
    ([$next:ident $($rest:ident)*] [$($found:tt)*] $state:tt) => {
        $next! { [$($rest)*] [$($found)* ()] $state }
    };
}

pub use crate::__not_shared as not_shared;
pub use crate::__register_artefacts as register_artefacts;
pub use crate::artefacts::register_folder;
pub use crate::element::encoded;
pub use crate::encoding::{Layout, Value};
pub use kernel_macros::{configured, linked};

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
