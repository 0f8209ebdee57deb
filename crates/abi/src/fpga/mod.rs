//! What the generated C, the generated Tcl and the FPGA driver must agree on. All of it follows from one [`Shell`].

pub mod context_ram;
pub mod files;
pub mod registers;
mod shell;
mod signature;
mod stamp;

pub use shell::{Language, Part, Shell, StopMethod};
pub use signature::{Port, Signature};
pub use stamp::Stamp;
