//! The one error type.

/// Why a call or a task failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The kernel did something that panics in plain Rust, such as indexing out of range.
    #[error("kernel `{kernel}` failed at {file}:{line}: {message}")]
    #[non_exhaustive]
    Fault {
        /// The kernel's name.
        kernel: String,
        /// Its source file.
        file: String,
        /// The line that failed.
        line: u32,
        /// What the panic would have said, with the values.
        message: String,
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
    /// A buffer does not fit.
    #[error("{device} cannot hold {bytes} more bytes: {reason}")]
    #[non_exhaustive]
    OutOfMemory {
        /// The device's name.
        device: String,
        /// The size asked for.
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
}
