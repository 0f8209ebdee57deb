//! Keeping the routed shell beside its description.
//!
//! No two routings are alike, and a partial bitstream fits only the one that it was placed into. `OUT_DIR` changes
//! with the profile, the target and the toolchain, so a routing that lay only there would be lost to the user's own
//! bitstreams.

use crate::Error;
use crate::output::remove;
use kernel_abi::fpga::Shell;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Where the routing of one static design is kept.
pub(super) struct RoutedShell {
    pub folder: PathBuf,
}

impl RoutedShell {
    /// Holds the number by which bitstreams name the routing.
    pub const ROUTING: &str = "routing.txt";
    /// What `shell.tcl` writes.
    pub const FILES: [&str; 4] = ["shell.bit", "static.dcp", "reference.dcp", Self::ROUTING];

    /// Each design has a folder of its own, so trying another description loses nothing.
    pub fn beside(description: &Path, shell: &Shell) -> Self {
        let design = format!("{:x}", Sha256::digest(shell.static_design()));
        Self { folder: description.with_file_name("routed-shell").join(&design[..16]) }
    }

    /// Puts the kept files in a build's folder, and says whether there are any.
    pub fn restore(&self, to: &Path) -> Result<bool, Error> {
        if !self.folder.exists() {
            return Ok(false);
        }
        for name in Self::FILES {
            let (from, to) = (self.folder.join(name), to.join(name));
            let bytes = fs::read(&from).map_err(|cause| {
                let from = from.display();
                Error::new(format!(
                    "cannot read {from} ({cause}); put it back, or remove its folder to route the shell anew"
                ))
            })?;
            if !fs::read(&to).is_ok_and(|old| old == bytes) {
                fs::write(&to, bytes).map_err(Error::cannot("write", &to))?;
            }
        }
        Ok(true)
    }

    /// Keeps a new routing. If a build beside this one has just kept another, that one replaces it.
    pub fn keep(&self, from: &Path) -> Result<(), Error> {
        let unfinished = self.folder.with_extension(format!("unfinished-{}", std::process::id()));
        let keep = || -> io::Result<()> {
            fs::create_dir_all(&unfinished)?;
            Self::FILES
                .iter()
                .try_for_each(|name| fs::copy(from.join(name), unfinished.join(name)).map(drop))?;
            fs::rename(&unfinished, &self.folder)
        };
        let Err(cause) = keep() else {
            println!("cargo::warning=the routed shell is kept in {}", self.folder.display());
            return Ok(());
        };
        remove(&unfinished).map_err(Error::cannot("remove", &unfinished))?;
        if self.restore(from)? { Ok(()) } else { Err(Error::cannot("write", &self.folder)(cause)) }
    }
}
