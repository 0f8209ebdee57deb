//! Finding the folder that the build wrote, and the shell that it describes.

use crate::artefacts::FOLDERS;
use kernel_abi::fpga::{Shell, files};
use std::path::{Path, PathBuf};

/// The folder whose shell the device has, and that shell. Where packages differ, the one with a `shell.toml` wins.
pub(super) fn of_program() -> Result<Option<(PathBuf, Shell)>, String> {
    let registered = FOLDERS.lock().unwrap().clone();
    let folders = registered.into_iter().map(|artefacts| Path::new(artefacts).join(files::FOLDER));
    let described = |folder: PathBuf| read_shell(&folder).map(|shell| (folder, shell));
    let all: Vec<_> = folders.filter(|folder| folder.is_dir()).map(described).collect::<Result<_, _>>()?;
    Ok(all.into_iter().min_by_key(|(_, shell)| *shell == Shell::default()))
}

/// The shell that a folder was built for.
pub(super) fn read_shell(folder: &Path) -> Result<Shell, String> {
    let path = folder.join(files::SHELL);
    let read = || -> Result<Shell, Box<dyn std::error::Error>> {
        let shell: Shell = toml::from_str(&std::fs::read_to_string(&path)?)?;
        shell.validate().map_err(|(_, message)| message)?;
        Ok(shell)
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}
