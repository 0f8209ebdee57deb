//! Tells Cargo when to run `build.rs` again.

use crate::Error;
use std::path::{Path, PathBuf};

/// Asks for a new run when one of `paths` changes or, on Unix, comes to exist. What lies in `out` is the
/// script's own work, and watching it would run the script on every build.
pub(crate) fn paths<'a>(out: &Path, paths: impl Iterator<Item = &'a PathBuf>) -> Result<(), Error> {
    let (present, absent): (Vec<_>, Vec<_>) =
        paths.filter(|path| !path.starts_with(out)).partition(|path| path.exists());
    let links = out.join("absent-inputs");
    link_all(&links, &absent).map_err(Error::cannot("write", &links))?;
    for path in present.into_iter().chain(links.exists().then_some(&links)) {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Ok(())
}

/// Cargo takes an absent path to have changed on every build, but in a folder it skips links that lead nowhere.
#[cfg(unix)]
fn link_all(folder: &Path, targets: &[&PathBuf]) -> std::io::Result<()> {
    crate::output::remove(folder)?;
    std::fs::create_dir(folder)?;
    for (index, target) in targets.iter().enumerate() {
        std::os::unix::fs::symlink(target, folder.join(index.to_string()))?;
    }
    // Making the folder must not count as a change.
    std::fs::File::open(folder)?.set_modified(std::time::UNIX_EPOCH)
}

#[cfg(not(unix))]
fn link_all(_: &Path, _: &[&PathBuf]) -> std::io::Result<()> {
    Ok(())
}
