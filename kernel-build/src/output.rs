//! Dealing with what an earlier run left in `OUT_DIR`.

use std::path::Path;
use std::time::SystemTime;
use std::{fs, io};

/// When this build script was built. What another build of it wrote may come from another compiler.
pub(crate) fn script_built() -> io::Result<SystemTime> {
    std::env::current_exe()?.metadata()?.modified()
}

/// Removes a file or a folder, if there is one.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
