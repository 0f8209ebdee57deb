//! The bitstreams that Vivado wrote, or that the user supplied.

use crate::device::fpga::hardware::{BitFile, Bitstreams};
use kernel_abi::fpga::files;
use std::path::{Path, PathBuf};

pub(super) struct StoredBitstreams {
    pub folder: PathBuf,
    pub regions: usize,
}

fn require(path: &Path) -> Result<(), String> {
    match path.is_file() {
        true => Ok(()),
        false => Err(format!("{} is missing; build with KERNEL_FPGA_BUILD=bitstreams", path.display())),
    }
}

fn read(path: &Path) -> Result<BitFile, String> {
    require(path)?;
    let name = path.display().to_string();
    let bytes = std::fs::read(path).map_err(|error| format!("{name}: {error}"))?;
    Ok(BitFile { name, bytes })
}

impl Bitstreams for StoredBitstreams {
    fn check(&self, form: &Path) -> Result<(), String> {
        (0..self.regions).try_for_each(|region| require(&form.join(files::partial_bitstream(region))))
    }

    fn partial(&self, form: &Path, region: usize) -> Result<BitFile, String> {
        read(&form.join(files::partial_bitstream(region)))
    }

    fn shell(&self) -> Result<BitFile, String> {
        read(&self.folder.join(files::SHELL_BITSTREAM))
    }

    fn full(&self, forms: &[Option<&Path>]) -> Result<Option<BitFile>, String> {
        let path = self.folder.join(files::full_bitstream(forms));
        path.is_file().then(|| read(&path)).transpose()
    }
}
