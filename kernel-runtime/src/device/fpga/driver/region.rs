//! The register sequences for one region.

use crate::device::fpga::hardware::Hardware;
use kernel_abi::fpga::registers::{self, core, interrupts, lines};
use std::io;
use std::time::{Duration, Instant};

/// Open transfers end within microseconds, unless the memory port itself is dead.
const DRAIN_LIMIT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(super) struct Region<'a> {
    pub hardware: &'a dyn Hardware,
    pub index: usize,
}

impl Region<'_> {
    fn read(self, offset: u32) -> io::Result<u32> {
        self.hardware.read(registers::region(self.index) + offset)
    }

    fn write(self, offset: u32, word: u32) -> io::Result<()> {
        self.hardware.write(registers::region(self.index) + offset, word)
    }

    pub fn read_ram(self, word: u32) -> io::Result<u32> {
        self.read(registers::CONTEXT_BLOCK + 4 * word)
    }

    pub fn write_ram(self, word: u32, value: u32) -> io::Result<()> {
        self.write(registers::CONTEXT_BLOCK + 4 * word, value)
    }

    pub fn write_argument(self, offset: u32, word: u32) -> io::Result<()> {
        self.write(core::BLOCK + offset, word)
    }

    /// Writes to different blocks may pass each other on the bus, so this reads the lines back.
    fn set_lines(self, outputs: u32) -> io::Result<()> {
        self.write(lines::BLOCK + lines::OUTPUTS, outputs)?;
        self.read(lines::BLOCK + lines::INPUTS).map(drop)
    }

    /// Stops the core wherever it is. Afterwards no write of its own can land, and it may be loaded over.
    pub fn park(self) -> io::Result<()> {
        let is_drained =
            || self.read(lines::BLOCK + lines::INPUTS).map(|inputs| inputs & lines::DRAINED != 0);
        if !is_drained()? {
            self.set_lines(lines::ISOLATE)?;
        }
        let start = Instant::now();
        loop {
            let late = start.elapsed() > DRAIN_LIMIT;
            if is_drained()? {
                return self.set_lines(lines::PARKED);
            }
            if late {
                return Err(io::Error::other(format!("region {}'s memory transfers do not end", self.index)));
            }
            std::thread::yield_now();
        }
    }

    /// Connects a parked core, and only then lets it out of reset, which has cleared its interrupt enables.
    pub fn release(self) -> io::Result<()> {
        self.set_lines(lines::RESET)?;
        self.set_lines(0)?;
        self.write(core::BLOCK + core::INTERRUPT_ENABLE, 1)?;
        self.write(core::BLOCK + core::GLOBAL_ENABLE, 1)
    }

    /// Starts the core, once the writes to its context RAM have landed.
    pub fn start(self) -> io::Result<()> {
        self.read_ram(0)?;
        self.write(core::BLOCK + core::CONTROL, core::START)?;
        self.listen()
    }

    /// Forgets the interrupt that the controller has latched, and enables the next. A level that is still high is
    /// latched again.
    fn listen(self) -> io::Result<()> {
        self.hardware.write(interrupts::ACKNOWLEDGE, 1 << self.index)?;
        self.hardware.write(interrupts::SET_ENABLE, 1 << self.index)
    }

    /// Serves an interrupt, and says whether the run has ended. It may be left from a run that was reset.
    pub fn serve_interrupt(self) -> io::Result<bool> {
        // Writing toggles, so the bit is written only when it is seen to be set.
        if self.read(core::BLOCK + core::INTERRUPT_STATUS)? & 1 == 0 {
            return self.listen().map(|()| false);
        }
        self.write(core::BLOCK + core::INTERRUPT_STATUS, 1)?;
        let done = self.read(core::BLOCK + core::CONTROL)? & core::DONE != 0;
        self.listen().map(|()| done)
    }
}
