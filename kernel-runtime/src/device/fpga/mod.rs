//! FPGAs: one register-level [`driver`] over a small [`hardware`] interface, behind which is either Linux on a
//! Zynq ([`board`]), an emulated shell ([`emulator`]), or that shell around simulated circuits ([`simulator`]).

mod bitstream;
mod board;
mod driver;
mod emulator;
mod folder;
mod hardware;
mod memory;
mod settings;
mod simulator;

use super::backend::Backend;
use crate::Error;
use driver::Driver;
use settings::Settings;
use std::path::Path;

/// Opens the board's FPGA. Nothing is loaded into it until a task needs it.
pub(crate) fn open(index: usize) -> Result<Box<dyn Backend>, Error> {
    open_with(board::KIND, index, |settings| board::open(Path::new("/"), settings))
}

/// Opens an emulated FPGA. There is one for every index.
pub(crate) fn open_emulated(index: usize) -> Result<Box<dyn Backend>, Error> {
    open_with(emulator::KIND, index, emulator::open)
}

/// Opens a simulated FPGA. There is one for every index.
pub(crate) fn open_simulated(index: usize) -> Result<Box<dyn Backend>, Error> {
    open_with(simulator::KIND, index, simulator::open)
}

/// The board's FPGA, if this is a board that is set up and has the shell's bitstream.
pub(crate) fn discover() -> Vec<Box<dyn Backend>> {
    if board::is_zynq(Path::new("/")) { open(0).into_iter().collect() } else { Vec::new() }
}

fn open_with(
    kind: &'static str,
    index: usize,
    open: impl FnOnce(&Settings) -> Result<hardware::Platform, String>,
) -> Result<Box<dyn Backend>, Error> {
    let device = if index == 0 { kind.into() } else { format!("{kind}:{index}") };
    let open = || {
        if kind == board::KIND && index > 0 {
            return Err("a Zynq has one FPGA, with index 0".into());
        }
        let settings = Settings::from_environment(kind)?;
        Driver::new(open(&settings)?, settings, index, device.clone())
    };
    match open() {
        Ok(driver) => Ok(Box::new(driver)),
        Err(reason) => Err(Error::Unavailable { device, reason }),
    }
}
