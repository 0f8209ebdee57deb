//! Reading a user's `shell.toml`.

use kernel_abi::fpga::Shell;
use std::collections::BTreeMap;
use toml::{Spanned, Value};

/// What is wrong with a `shell.toml`.
#[derive(Clone, Debug, PartialEq)]
pub struct ShellError {
    /// Counted from 1.
    pub line: usize,
    /// The mistake.
    pub message: String,
}

/// Reads and validates a shell's description. Keys that are left out have their defaults.
pub fn parse_shell(text: &str) -> Result<Shell, ShellError> {
    let error_at = |offset: usize, message: String| {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        ShellError { line, message }
    };
    let from_toml =
        |error: toml::de::Error| error_at(error.span().map_or(0, |span| span.start), error.message().into());
    let keys: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(from_toml)?;
    let entry = |name: &str| keys.iter().find(|(key, _)| key.get_ref() == name);
    let error_in = |name, message| error_at(entry(name).map_or(0, |(key, _)| key.span().start), message);

    // This comes first, as a later version's new keys are not the mistake.
    let version = entry("version").and_then(|(_, value)| value.as_integer());
    if let Some(version) = version.filter(|&version| version != Shell::VERSION.into()) {
        let message =
            format!("the file has version {version}, and this release reads version {}", Shell::VERSION);
        return Err(error_in("version", message));
    }
    let mut shell: Shell = toml::from_str(text).map_err(from_toml)?;
    shell.part = shell.part.trim().to_lowercase();
    shell.floorplan.iter_mut().for_each(|ranges| ranges.make_ascii_uppercase());
    shell.validate().map_err(|(key, message)| error_in(key, message))?;
    Ok(shell)
}
