//! An emulated shell. Its registers behave as the real blocks' do, and it refuses any access that would hang a board.
//!
//! Each region runs a kernel's emitted C, unchanged, in a process of its own, so that a reset can strike at any
//! instruction. It is no model of the fabric's speed.

mod compile;
pub(super) mod images;
pub(super) mod process;
pub(super) mod product;
pub(super) mod registers;
mod shared_memory;
#[cfg(test)]
mod tests;

use super::hardware::{Hardware, Platform};
use super::memory::Pool;
use super::settings::Settings;
use images::{EmulatedBitstreams, Program};
use kernel_abi::fpga::registers::{CONTEXT_BLOCK, REGION_STRIDE};
use kernel_abi::fpga::{Port, Shell};
use process::Process;
use registers::{Effect, Registers};
use shared_memory::SharedMemory;
use std::io::{self, Read};
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

pub(super) const KIND: &str = "fpga-emu";

pub(super) struct Emulator {
    shell: Shell,
    partial_load: Duration,
    full_load: Duration,
    pub memory: SharedMemory,
    pub chip: Arc<Chip>,
    regions: Vec<Mutex<Region>>,
    port_busy: AtomicBool,
}

/// What the threads that watch the regions' processes also reach.
pub(super) struct Chip {
    registers: Mutex<Registers>,
    changed: Condvar,
    closed: AtomicBool,
}

#[derive(Default)]
struct Region {
    program: Option<Program>,
    /// Started by the first launch after a load or a reset.
    process: Option<Process>,
}

pub(super) fn open(settings: &Settings) -> Result<Platform, String> {
    let (emulator, pool) = Emulator::new(settings)?;
    let bitstreams =
        Box::new(EmulatedBitstreams { shell: settings.shell.clone(), toolchain: compile::HostC });
    Ok(Platform { kind: KIND, emulated: true, hardware: Box::new(emulator), bitstreams, memory: pool })
}

impl Chip {
    pub fn change<T>(&self, change: impl FnOnce(&mut Registers) -> T) -> T {
        let mut registers = self.registers.lock().unwrap();
        let result = change(&mut registers);
        if registers.interrupt() {
            self.changed.notify_all();
        }
        result
    }
}

impl Emulator {
    pub fn new(settings: &Settings) -> Result<(Self, Arc<Pool>), String> {
        let shell = &settings.shell;
        let (memory, pool) = SharedMemory::new(shell, settings.memory_mib).map_err(|error| {
            format!("cannot map {} MiB (`memory_mib` in KERNEL_FPGA): {error}", settings.memory_mib)
        })?;
        let registers = Mutex::new(Registers::default());
        let emulator = Self {
            shell: shell.clone(),
            partial_load: settings.partial_load,
            full_load: settings.full_load,
            memory,
            chip: Arc::new(Chip { registers, changed: Condvar::new(), closed: AtomicBool::new(false) }),
            regions: (0..shell.regions).map(|_| Mutex::default()).collect(),
            port_busy: AtomicBool::new(false),
        };
        Ok((emulator, pool))
    }

    /// What was last loaded into a region.
    pub fn program(&self, index: usize) -> Option<Program> {
        self.regions[index].lock().unwrap().program.clone()
    }

    /// The word of a context RAM at this offset in the window, if it is one.
    fn ram_word(&self, offset: u32) -> Option<&AtomicU32> {
        let region = (offset / REGION_STRIDE).checked_sub(1)?;
        self.memory.ram_word(region as usize, (offset % REGION_STRIDE).checked_sub(CONTEXT_BLOCK)?)
    }

    /// Starts `emulator/region.c`, which reads the core's registers for each launch and answers with `return_var`.
    /// `finish` is called with that, and with 0 when the process dies.
    fn start(
        &self,
        program: &Program,
        index: usize,
        finish: impl Fn(u64) + Send + 'static,
    ) -> io::Result<Process> {
        let mut command = Command::new(&program.region);
        command.arg(&program.kernel);
        Process::start(command, &[], &self.memory, index, move |mut answers| {
            let mut value = [0; 8];
            while answers.read_exact(&mut value).is_ok() {
                finish(u64::from_ne_bytes(value));
            }
            finish(0);
        })
    }

    fn launch(&self, index: usize, arguments: &[u32]) -> io::Result<()> {
        let chip = self.chip.clone();
        let return_offset = self.shell.signature().offset(Port::Return);
        let finish = move |value: u64| chip.change(|registers| registers.finish(index, return_offset, value));
        let mut region = self.regions[index].lock().unwrap();
        if !region.process.as_mut().is_some_and(Process::is_alive) {
            let start = |program| self.start(program, index, finish.clone());
            region.process = None;
            region.process = region.program.as_ref().map(start).transpose().map_err(|error| {
                io::Error::other(format!("the emulator cannot start a process for region {index}: {error}"))
            })?;
        }
        // A region that is empty, or has just died, ends at once without a status.
        if region
            .process
            .as_mut()
            .is_none_or(|process| process.send(bytemuck::cast_slice(arguments)).is_err())
        {
            finish(0);
        }
        Ok(())
    }

    fn load(&self, image: &[u8], partial: bool) -> io::Result<()> {
        let programs = images::programs(image).map_err(io::Error::other)?;
        if partial {
            self.chip.change(|registers| {
                programs.iter().try_for_each(|(index, _)| registers.check_parked(*index))
            })?;
            std::thread::sleep(self.partial_load);
        } else {
            self.chip.change(Registers::clear)?;
            self.regions.iter().for_each(|region| *region.lock().unwrap() = Region::default());
            std::thread::sleep(self.full_load);
            self.memory.clear_rams();
            self.chip.change(|registers| registers.configure(&self.shell));
        }
        for (index, program) in programs {
            self.regions[index].lock().unwrap().program = Some(program);
        }
        Ok(())
    }
}

impl Hardware for Emulator {
    fn read(&self, offset: u32) -> io::Result<u32> {
        match self.ram_word(offset) {
            Some(word) => self.chip.registers.lock().unwrap().check_configured().map(|()| word.load(SeqCst)),
            None => self.chip.change(|registers| registers.read(offset)),
        }
    }

    fn write(&self, offset: u32, value: u32) -> io::Result<()> {
        if let Some(word) = self.ram_word(offset) {
            return self
                .chip
                .registers
                .lock()
                .unwrap()
                .check_configured()
                .map(|()| word.store(value, SeqCst));
        }
        match self.chip.change(|registers| registers.write(offset, value))? {
            Effect::None => {}
            Effect::Start { region, arguments } => self.launch(region, &arguments)?,
            Effect::Isolate { region } => {
                self.regions[region].lock().unwrap().process = None;
                self.chip.change(|registers| registers.drain(region));
            }
        }
        Ok(())
    }

    fn wait_for_interrupt(&self) -> io::Result<bool> {
        let closed = || self.chip.closed.load(SeqCst);
        let registers = self.chip.registers.lock().unwrap();
        drop(self.chip.changed.wait_while(registers, |registers| !closed() && !registers.interrupt()));
        Ok(!closed())
    }

    fn close(&self) {
        let _registers = self.chip.registers.lock().unwrap();
        self.chip.closed.store(true, SeqCst);
        self.chip.changed.notify_all();
    }

    fn configure(&self, image: &[u8], partial: bool) -> io::Result<()> {
        if self.port_busy.swap(true, SeqCst) {
            return Err(registers::hang("two loads at once"));
        }
        let result = self.load(image, partial);
        self.port_busy.store(false, SeqCst);
        result
    }
}
