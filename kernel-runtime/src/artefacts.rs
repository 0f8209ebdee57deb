//! The folders that `kernel_build::compile` wrote for the packages in this program.
//!
//! An FPGA must know its shell when it opens, which is before it has seen a kernel. So each kernel registers its
//! package's folder at link time.

/// A package's folder, if its `build.rs` wrote one.
#[derive(Debug)]
pub struct Artefacts(pub Option<&'static str>);

inventory::collect!(Artefacts);

/// Registers a kernel's folder. Only for generated code.
#[doc(hidden)]
#[macro_export]
macro_rules! __register_artefacts {
    ($folder:expr) => {
        $crate::__private::inventory::submit! { $crate::__private::Artefacts($folder) }
    };
}
