//! The shell's registers as a state machine: the interrupt controller, and each region's lines and core.

use kernel_abi::fpga::Shell;
use kernel_abi::fpga::registers::{BLOCK_BYTES, REGION_STRIDE, core, interrupts, lines};
use std::io;

/// With no regions, it is a fabric that holds no design.
#[derive(Default)]
pub(in crate::device::fpga) struct Registers {
    status: u32,
    enable: u32,
    master: u32,
    regions: Vec<Region>,
}

#[derive(Clone)]
struct Region {
    lines: u32,
    drained: bool,
    running: bool,
    done: bool,
    /// The interrupt of a simulated core, which has registers of its own.
    requests: bool,
    /// The core's register file, apart from its control word.
    words: Vec<u32>,
}

/// What a write sets off outside the registers.
#[derive(Debug, PartialEq)]
pub(in crate::device::fpga) enum Effect {
    None,
    /// The core starts, with its register file as it is now.
    Start {
        region: usize,
        arguments: Vec<u32>,
    },
    /// The core loses its memories. [`Registers::drain`] must follow.
    Isolate {
        region: usize,
    },
}

/// The error for something that the driver must never do.
pub(super) fn hang(what: &str) -> io::Error {
    io::Error::other(format!("the emulated shell saw {what}, which would hang a board"))
}

impl Region {
    fn word(&mut self, offset: u32) -> io::Result<&mut u32> {
        if self.lines & (lines::DECOUPLE | lines::RESET) != 0 {
            return Err(hang("an access to a core that is decoupled or in reset"));
        }
        self.words.get_mut(offset as usize / 4).ok_or_else(|| hang("an access past a core's registers"))
    }

    fn holds(&self, offset: u32) -> bool {
        self.words[offset as usize / 4] & 1 != 0
    }

    fn interrupt(&self) -> bool {
        self.lines & lines::DECOUPLE == 0
            && (self.requests || self.holds(core::GLOBAL_ENABLE) && self.holds(core::INTERRUPT_STATUS))
    }

    fn set_lines(&mut self, index: usize, outputs: u32) -> io::Result<Effect> {
        let raised = outputs & !self.lines;
        if raised & (lines::DECOUPLE | lines::RESET) != 0 && !self.drained {
            return Err(hang("a reset or decoupling with memory transfers open"));
        }
        self.lines = outputs;
        self.drained &= outputs & lines::ISOLATE != 0;
        if outputs & lines::RESET != 0 {
            (self.running, self.done, self.requests) = (false, false, false);
            self.words.fill(0);
        }
        Ok(if raised & lines::ISOLATE != 0 { Effect::Isolate { region: index } } else { Effect::None })
    }

    fn write_core(&mut self, index: usize, offset: u32, value: u32) -> io::Result<Effect> {
        let running = self.running;
        let word = self.word(offset)?;
        match offset {
            core::CONTROL if value & core::START == 0 => {}
            core::CONTROL if running => return Err(hang("a start of a running core")),
            core::CONTROL => {
                self.running = true;
                return Ok(Effect::Start { region: index, arguments: self.words.clone() });
            }
            core::INTERRUPT_STATUS => *word ^= value & 1,
            _ => *word = value,
        }
        Ok(Effect::None)
    }
}

impl Registers {
    /// The start of a full load.
    pub fn clear(&mut self) -> io::Result<()> {
        if self.regions.iter().any(|region| region.running) {
            return Err(hang("a full load over a running core"));
        }
        *self = Self::default();
        Ok(())
    }

    /// The end of a full load.
    pub fn configure(&mut self, shell: &Shell) {
        let words = vec![0; shell.signature().register_bytes() as usize / 4];
        let parked = Region {
            lines: lines::PARKED,
            drained: true,
            running: false,
            done: false,
            requests: false,
            words,
        };
        self.regions = vec![parked; shell.regions as usize];
    }

    pub fn check_configured(&self) -> io::Result<()> {
        if self.regions.is_empty() { Err(hang("an access while no shell is loaded")) } else { Ok(()) }
    }

    pub fn check_parked(&self, region: usize) -> io::Result<()> {
        let parked = self.regions.get(region).is_some_and(|region| region.lines == lines::PARKED);
        if parked { Ok(()) } else { Err(hang("a partial load of a region that is not decoupled")) }
    }

    /// An isolated core's last transfer has ended.
    pub fn drain(&mut self, region: usize) {
        self.regions[region].drained = true;
    }

    /// A core returns, with `value` for the registers at `offset`.
    pub fn finish(&mut self, region: usize, offset: u32, value: u64) {
        let live = |region: &&mut Region| region.running && region.lines == 0;
        let Some(region) = self.regions.get_mut(region).filter(live) else { return };
        (region.running, region.done) = (false, true);
        region.words[offset as usize / 4..][..3].copy_from_slice(&[value as u32, (value >> 32) as u32, 1]);
        region.words[core::INTERRUPT_STATUS as usize / 4] |= u32::from(region.holds(core::INTERRUPT_ENABLE));
        self.latch();
    }

    /// A simulated core raises or lowers its interrupt.
    pub fn request(&mut self, region: usize, level: bool) {
        if let Some(region) = self.regions.get_mut(region).filter(|region| region.lines & lines::RESET == 0) {
            region.requests = level;
        }
        self.latch();
    }

    /// The region and the offset there, if this is a register of a core that can be reached.
    pub fn core_register(&mut self, offset: u32) -> io::Result<Option<(usize, u32)>> {
        let (Some(index), core::BLOCK, offset) = self.decode(offset)? else { return Ok(None) };
        self.regions[index].word(offset).map(|_| Some((index, offset)))
    }

    /// The controller's output.
    pub fn interrupt(&self) -> bool {
        self.master & 1 != 0 && self.status & self.enable != 0
    }

    fn latch(&mut self) {
        for (index, region) in self.regions.iter().enumerate() {
            self.status |= u32::from(self.master & 2 != 0 && region.interrupt()) << index;
        }
    }

    /// The region that an offset lies in, unless it is the controller's; the block; and the offset in that.
    fn decode(&self, offset: u32) -> io::Result<(Option<usize>, u32, u32)> {
        self.check_configured()?;
        let region = (offset / REGION_STRIDE).checked_sub(1).map(|index| index as usize);
        if region.is_some_and(|index| index >= self.regions.len()) || !offset.is_multiple_of(4) {
            return Err(unmapped());
        }
        Ok((region, offset % REGION_STRIDE / BLOCK_BYTES * BLOCK_BYTES, offset % BLOCK_BYTES))
    }

    pub fn read(&mut self, offset: u32) -> io::Result<u32> {
        Ok(match self.decode(offset)? {
            (None, 0, interrupts::STATUS) => self.status,
            (None, 0, interrupts::PENDING) => self.status & self.enable,
            (None, 0, interrupts::ENABLE) => self.enable,
            (None, 0, interrupts::MASTER) => self.master,
            (Some(index), lines::BLOCK, lines::INPUTS) => {
                u32::from(self.regions[index].drained) * lines::DRAINED
            }
            (Some(index), core::BLOCK, core::CONTROL) => {
                let region = &mut self.regions[index];
                region.word(core::CONTROL)?;
                let done = u32::from(std::mem::take(&mut region.done)) * core::DONE;
                done | if region.running { core::START } else { core::IDLE }
            }
            (Some(index), core::BLOCK, offset) => *self.regions[index].word(offset)?,
            _ => return Err(unmapped()),
        })
    }

    pub fn write(&mut self, offset: u32, value: u32) -> io::Result<Effect> {
        let mut effect = Effect::None;
        match self.decode(offset)? {
            (None, 0, interrupts::ENABLE) => self.enable = value,
            (None, 0, interrupts::ACKNOWLEDGE) => self.status &= !value,
            (None, 0, interrupts::SET_ENABLE) => self.enable |= value,
            (None, 0, interrupts::CLEAR_ENABLE) => self.enable &= !value,
            // The hardware inputs cannot be turned off again.
            (None, 0, interrupts::MASTER) => self.master = self.master & 2 | value & 3,
            (Some(index), lines::BLOCK, lines::OUTPUTS) => {
                effect = self.regions[index].set_lines(index, value)?
            }
            (Some(index), core::BLOCK, offset) => {
                effect = self.regions[index].write_core(index, offset, value)?
            }
            _ => return Err(unmapped()),
        }
        self.latch();
        Ok(effect)
    }
}

fn unmapped() -> io::Error {
    hang("an access to no register")
}
