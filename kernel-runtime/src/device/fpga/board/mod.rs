//! Linux on a Zynq-7000, set up by the device-tree overlay that the build writes.

mod dma;
mod manager;
mod stored;
mod sysfs;
#[cfg(test)]
mod tests;
mod uio;

use super::hardware::{Hardware, Platform};
use super::settings::Settings;
use kernel_abi::fpga::files;
use manager::Manager;
use std::io;
use std::path::Path;
use stored::StoredBitstreams;
use uio::Uio;

pub(super) const KIND: &str = "fpga";

struct Board {
    uio: Uio,
    manager: Manager,
}

/// Whether the device tree under `root` is a Zynq-7000's.
pub(super) fn is_zynq(root: &Path) -> bool {
    let compatible = std::fs::read(root.join("sys/firmware/devicetree/base/compatible")).unwrap_or_default();
    compatible.split(|&byte| byte == 0).any(|name| name == b"xlnx,zynq-7000")
}

/// Opens the devices under `root`, which is `/` except in tests. No register is touched.
pub(super) fn open(root: &Path, settings: &Settings) -> Result<Platform, String> {
    if !is_zynq(root) {
        return Err(
            "this machine is not a Zynq-7000; `fpga-emu` runs the same driver on an emulated shell".into()
        );
    }
    let folder = settings.shell_folder.clone().ok_or(format!(
        "the program's `{}` folder was not found; copy it to this machine and name it in KERNEL_FPGA_DIR",
        files::FOLDER
    ))?;
    if let Ok(mistake) = std::fs::read_to_string(folder.join(files::UNKNOWN_KERNEL)) {
        return Err(mistake);
    }
    let open = || -> io::Result<Platform> {
        let board = Board { uio: Uio::open(root, &settings.shell)?, manager: Manager::open(root)? };
        Ok(Platform {
            kind: KIND,
            emulated: false,
            hardware: Box::new(board),
            bitstreams: Box::new(StoredBitstreams { folder, regions: settings.shell.regions as usize }),
            memory: dma::open(root)?,
        })
    };
    open().map_err(|error| error.to_string())
}

impl Hardware for Board {
    fn read(&self, offset: u32) -> io::Result<u32> {
        Ok(self.uio.read(offset))
    }

    fn write(&self, offset: u32, word: u32) -> io::Result<()> {
        self.uio.write(offset, word);
        Ok(())
    }

    fn wait_for_interrupt(&self) -> io::Result<bool> {
        self.uio.interrupt.wait()
    }

    fn close(&self) {
        self.uio.interrupt.close();
    }

    fn configure(&self, image: &[u8], partial: bool) -> io::Result<()> {
        self.manager.load(image, partial)
    }
}
