//! Files with one number to a line.

use anyhow::{Context, Result};
use std::path::Path;

pub fn write<'a>(path: &Path, numbers: impl IntoIterator<Item = &'a f32>) -> Result<()> {
    let text: String = numbers.into_iter().map(|number| format!("{number}\n")).collect();
    std::fs::write(path, text).with_context(|| format!("{} cannot be written", path.display()))
}
