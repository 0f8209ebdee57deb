//! Loading images through the FPGA manager of AMD's Linux kernel.

use super::sysfs;
use std::io;
use std::path::{Path, PathBuf};

/// The name under which an image is handed over. The lock on the UIO device keeps it ours.
pub(super) const IMAGE_NAME: &str = "kernel-runtime.bin";

pub(super) struct Manager {
    attributes: PathBuf,
    image: PathBuf,
}

impl Manager {
    pub fn open(root: &Path) -> io::Result<Self> {
        let attributes = root.join("sys/class/fpga_manager/fpga0");
        sysfs::read(&attributes.join("state"))?;
        if !["flags", "firmware"].iter().all(|name| attributes.join(name).exists()) {
            return Err(io::Error::other(format!(
                "{} has no `flags` and `firmware`; mainline Linux lacks them, so use AMD's kernel, as PYNQ does",
                attributes.display()
            )));
        }
        Ok(Self { attributes, image: root.join("lib/firmware").join(IMAGE_NAME) })
    }

    pub fn load(&self, image: &[u8], partial: bool) -> io::Result<()> {
        let load = || {
            sysfs::at(&self.image, std::fs::write(&self.image, image))?;
            sysfs::write(&self.attributes.join("flags"), if partial { "1" } else { "0" })?;
            // A load that fails gives this write only an error number. The state names the step.
            let written = sysfs::write(&self.attributes.join("firmware"), IMAGE_NAME);
            let state = sysfs::read(&self.attributes.join("state"))?;
            if written.is_ok() && state == "operating" {
                return Ok(());
            }
            let cause = written.err().map(|error| format!("{error}; ")).unwrap_or_default();
            Err(io::Error::other(format!(
                "{cause}the FPGA manager's state is `{state}`, and `dmesg` may say more"
            )))
        };
        let loaded = load();
        loaded.and(std::fs::remove_file(&self.image))
    }
}
