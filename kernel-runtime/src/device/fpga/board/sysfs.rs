//! Sysfs attributes and device files, with the path in every error.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

pub(super) fn at<T>(path: &Path, result: io::Result<T>) -> io::Result<T> {
    result.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

pub(super) fn read(path: &Path) -> io::Result<String> {
    Ok(at(path, std::fs::read_to_string(path))?.trim().into())
}

/// Reads a decimal number, or a hexadecimal one after `0x`.
pub(super) fn read_number(path: &Path) -> io::Result<u64> {
    let text = read(path)?;
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
    at(path, number.map_err(io::Error::other))
}

/// Writes an attribute that exists, in one call.
pub(super) fn write(path: &Path, text: &str) -> io::Result<()> {
    at(
        path,
        File::options()
            .write(true)
            .truncate(true)
            .open(path)
            .and_then(|mut file| file.write_all(text.as_bytes())),
    )
}

pub(super) fn open_device(path: &Path) -> io::Result<File> {
    at(path, File::options().read(true).write(true).open(path))
}
