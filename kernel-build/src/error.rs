//! The one error type.

use std::fmt::{self, Debug, Display, Formatter};
use std::path::Path;

/// Why [`compile`](crate::compile) failed. `Debug` gives the same message as `Display`, as `main` prints that.
pub struct Error {
    message: String,
}

impl Error {
    pub(crate) fn new(message: String) -> Self {
        Self { message }
    }

    /// For `map_err`: an `action` such as "write" failed on `path`.
    pub(crate) fn cannot<Cause: Display>(action: &str, path: &Path) -> impl FnOnce(Cause) -> Self {
        move |cause| Self::new(format!("cannot {action} {}: {cause}", path.display()))
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl Debug for Error {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}
