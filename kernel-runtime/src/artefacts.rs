//! The folders that `kernel_build::compile` wrote for the packages in this program.
//!
//! An FPGA must know its shell when it opens, which is before it has seen a kernel. So each kernel registers its
//! package's folder when the program is loaded.

use std::collections::BTreeSet;
use std::sync::Mutex;

pub(crate) static FOLDERS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

/// Notes a package's folder, if its `build.rs` wrote one.
pub fn register_folder(folder: Option<&'static str>) {
    FOLDERS.lock().unwrap().extend(folder);
}

/// Registers a kernel's folder. Only for generated code.
#[cfg(all(feature = "fpga", target_os = "linux"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register_artefacts {
    ($folder:expr) => {
        #[used]
        #[unsafe(link_section = ".init_array")]
        static REGISTER_ARTEFACTS: extern "C" fn() = {
            extern "C" fn register() {
                $crate::__private::register_folder($folder);
            }
            register
        };
    };
}

/// Without FPGAs there is nothing to register.
#[cfg(not(all(feature = "fpga", target_os = "linux")))]
#[doc(hidden)]
#[macro_export]
macro_rules! __register_artefacts {
    ($folder:expr) => {};
}
