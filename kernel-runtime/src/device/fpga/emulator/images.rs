//! The emulator's bitstreams. They are real `.bit` files, so the driver checks them as it does any, but a region's
//! frames hold the paths of the program that it runs.

use crate::device::fpga::bitstream::{self, packets};
use crate::device::fpga::hardware::{BitFile, Bitstreams};
use kernel_abi::fpga::{Shell, Stamp};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// What a region runs.
#[derive(Clone)]
pub(in crate::device::fpga) struct Program {
    /// The executable.
    pub region: PathBuf,
    /// The shared library that it loads, or the form that it holds.
    pub kernel: PathBuf,
}

/// What makes programs of forms.
pub(in crate::device::fpga) trait Toolchain: Send + Sync {
    /// Says why a form cannot be compiled, if that is plain without compiling it.
    fn check(&self, form: &Path) -> Result<(), String>;

    fn compile(&self, form: &Path) -> Result<Program, String>;
}

pub(in crate::device::fpga) struct EmulatedBitstreams<T> {
    pub shell: Shell,
    pub toolchain: T,
}

impl<T: Toolchain> EmulatedBitstreams<T> {
    fn assemble<'a>(
        &self,
        target: u32,
        forms: impl Iterator<Item = (usize, &'a Path)>,
    ) -> Result<BitFile, String> {
        let mut frames = Vec::new();
        for (region, form) in forms {
            let program = self.toolchain.compile(form)?;
            let mut bytes =
                [&program.region, &program.kernel].map(|path| path.as_os_str().as_bytes()).join(&0);
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            frames.push((
                region as u32,
                bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect(),
            ));
        }
        let stamp = Stamp { shell: Stamp::hash(&self.shell), routing: 0, region: target };
        Ok(BitFile {
            name: "of the emulator".into(),
            bytes: bitstream::assemble(self.shell.part(), stamp, &frames),
        })
    }
}

impl<T: Toolchain> Bitstreams for EmulatedBitstreams<T> {
    fn check(&self, form: &Path) -> Result<(), String> {
        self.toolchain.check(form)
    }

    fn partial(&self, form: &Path, region: usize) -> Result<BitFile, String> {
        self.assemble(region as u32, [(region, form)].into_iter())
    }

    fn shell(&self) -> Result<BitFile, String> {
        self.assemble(Stamp::WHOLE, std::iter::empty())
    }

    fn full(&self, forms: &[Option<&Path>]) -> Result<Option<BitFile>, String> {
        let filled = forms.iter().enumerate().filter_map(|(region, form)| Some((region, (*form)?)));
        self.assemble(Stamp::WHOLE, filled).map(Some)
    }
}

/// The regions that an image configures, and what with.
pub(in crate::device::fpga) fn programs(image: &[u8]) -> Result<Vec<(usize, Program)>, String> {
    let words: Vec<u32> = image.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let program = |pair: &[(u32, &[u32])]| {
        let &[(packets::FRAME_ADDRESS, &[index]), (packets::FRAME_DATA, frames)] = pair else { return None };
        let bytes: Vec<u8> = frames.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut paths = bytes.split(|&byte| byte == 0).map(|path| PathBuf::from(OsStr::from_bytes(path)));
        Some((index as usize, Program { region: paths.next()?, kernel: paths.next()? }))
    };
    Ok(packets::writes(&words)?.windows(2).filter_map(program).collect())
}
