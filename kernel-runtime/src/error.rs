//! The one error type.

use std::path::{Path, PathBuf};

/// Why a call or a task failed. Variants and their fields may be added, so match with `..`:
///
/// ```
/// use kernel_runtime::{Error, Runtime};
///
/// let error = Runtime::builder().devices("cpu:7").build().unwrap_err();
/// assert!(matches!(error, Error::Unavailable { device, .. } if device == "cpu:7"));
/// ```
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel did something that panics in plain Rust, such as indexing out of range.
    #[error("kernel `{kernel}` failed at {file}:{line}: {message}{}", notes.iter().map(|note| format!("\n  {note}")).collect::<String>())]
    #[non_exhaustive]
    Fault {
        /// The kernel's name.
        kernel: String,
        /// The source file of the line.
        file: String,
        /// The line that failed.
        line: u32,
        /// What the panic would have said, with the values.
        message: String,
        /// The buffer or array that was indexed, each call that leads to the line, innermost first, and the iteration.
        notes: Box<[String]>,
    },
    /// A device was named that is absent or cannot be used.
    #[error("device `{device}` is not available: {reason}")]
    #[non_exhaustive]
    Unavailable {
        /// The name asked for.
        device: String,
        /// What is missing.
        reason: String,
    },
    /// The device cannot run this kernel.
    #[error("kernel `{kernel}` cannot run on {device}: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// The kernel's name.
        kernel: String,
        /// The device's name.
        device: String,
        /// What the kernel needs.
        reason: String,
    },
    /// A buffer does not fit, or a driver has too little memory to run a launch or a transfer.
    #[error("{device} {}: {reason}", shortage(*bytes))]
    #[non_exhaustive]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// The size asked for, or zero if the driver does not say.
        bytes: u64,
        /// Which limit was met.
        reason: String,
    },
    /// The device stopped working, and what only it held is gone.
    #[error("{device} was lost: {reason}")]
    #[non_exhaustive]
    DeviceLost {
        /// The device's name.
        device: String,
        /// What the driver said.
        reason: String,
    },
    /// One operation failed on a device that goes on working.
    #[error("{device} failed: {reason}")]
    #[non_exhaustive]
    Device {
        /// The device's name.
        device: String,
        /// What failed.
        reason: String,
    },
    /// The task was cancelled, or its runtime was dropped first.
    #[error("a task of `{kernel}` was cancelled")]
    #[non_exhaustive]
    Cancelled {
        /// The kernel's name.
        kernel: String,
    },
    /// A snapshot could not be written, or was refused.
    #[error("snapshot {}: {reason}", path.display())]
    #[non_exhaustive]
    Snapshot {
        /// The file.
        path: PathBuf,
        /// What is wrong.
        reason: String,
    },
    /// A call or a setting is wrong, such as a slice of another length than its buffer.
    #[error("{reason}")]
    #[non_exhaustive]
    Usage {
        /// What is wrong.
        reason: String,
    },
    /// A device was used after its runtime was dropped.
    #[error("the runtime has been dropped, and its devices are closed")]
    #[non_exhaustive]
    Closed,
}

fn shortage(bytes: u64) -> String {
    if bytes == 0 { "is out of memory".into() } else { format!("cannot hold {bytes} more bytes") }
}

impl Error {
    pub(crate) fn usage(reason: String) -> Self {
        Self::Usage { reason }
    }

    pub(crate) fn snapshot(path: &Path, reason: impl ToString) -> Self {
        Self::Snapshot { path: path.into(), reason: reason.to_string() }
    }
}
