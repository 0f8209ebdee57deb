//! The emulated shell, with a kernel's Verilog in each region. Verilator's model of it runs cycle by cycle in a process of
//! its own, behind its real ports: the driver's accesses to a core are AXI4-Lite transfers, and a reset is its reset.

mod core;
mod verilate;

use super::emulator::Emulator;
use super::emulator::images::EmulatedBitstreams;
use super::hardware::{Hardware, Platform, SimulatedRun, Simulation};
use super::settings::Settings;
use core::{Core, Request};
use kernel_abi::fpga::registers::{self, REGION_STRIDE, lines};
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard};
use verilate::Verilator;

pub(super) const KIND: &str = "fpga-sim";

struct Simulator {
    shell: Emulator,
    settings: Settings,
    /// For each region. One is started when it is first used after a load.
    cores: Vec<Mutex<Option<Core>>>,
}

pub(super) fn open(settings: &Settings) -> Result<Platform, String> {
    let toolchain = Verilator::find(settings.waveforms.is_some())?;
    if let Some(folder) = &settings.waveforms {
        std::fs::create_dir_all(folder).map_err(|error| {
            format!("cannot make {} (`waveforms` in KERNEL_FPGA): {error}", folder.display())
        })?;
    }
    let (shell, pool) = Emulator::new(settings)?;
    let cores = (0..settings.shell.regions).map(|_| Mutex::default()).collect();
    Ok(Platform {
        kind: KIND,
        emulated: true,
        hardware: Box::new(Simulator { shell, settings: settings.clone(), cores }),
        bitstreams: Box::new(EmulatedBitstreams { shell: settings.shell.clone(), toolchain }),
        memory: pool,
    })
}

impl Simulator {
    fn core(&self, region: usize) -> MutexGuard<'_, Option<Core>> {
        self.cores[region].lock().unwrap()
    }

    /// The file for the next waveform of a form, which no other simulation writes.
    fn waveform(&self, form: &Path) -> OsString {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let Some(folder) = &self.settings.waveforms else { return OsString::new() };
        let kernel = form.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let name = kernel.rsplit_once('_').map_or("", |(name, _hash)| name);
        folder
            .join(format!("{name}-{}-{}.vcd", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)))
            .into()
    }

    fn ask(&self, region: usize, request: Request) -> io::Result<u32> {
        let mut core = self.core(region);
        let core = match &mut *core {
            Some(core) => core,
            none => {
                let program =
                    self.shell.program(region).ok_or_else(|| io::Error::other("an empty region was used"))?;
                let Settings { latency, stall_percent, seed, .. } = self.settings;
                let mut settings =
                    [latency, stall_percent, seed].map(|number| number.to_string().into()).to_vec();
                settings.push(self.waveform(&program.kernel));
                none.insert(Core::start(&program.region, &settings, &self.shell, region).map_err(
                    |error| {
                        io::Error::other(format!(
                            "the simulator cannot start a process for region {region}: {error}"
                        ))
                    },
                )?)
            }
        };
        Ok(core.ask(request))
    }

    fn set_lines(&self, region: usize, outputs: u32) {
        let mut core = self.core(region);
        for (line, request) in [(lines::ISOLATE, Request::Isolate), (lines::RESET, Request::Reset)] {
            // A reset lets the core reach its memories again, so it waits until the shell does.
            let is_due = outputs & (lines::ISOLATE | lines::RESET) == line;
            core.as_mut().filter(|_| is_due).map(|core| core.ask(request));
        }
        core.take_if(|core| core.has_died());
    }
}

impl Hardware for Simulator {
    fn read(&self, offset: u32) -> io::Result<u32> {
        match self.shell.chip.change(|registers| registers.core_register(offset))? {
            Some((region, offset)) => self.ask(region, Request::Read(offset)),
            None => self.shell.read(offset),
        }
    }

    fn write(&self, offset: u32, word: u32) -> io::Result<()> {
        if let Some((region, offset)) = self.shell.chip.change(|registers| registers.core_register(offset))? {
            return self.ask(region, Request::Write(offset, word)).map(drop);
        }
        let region = (offset / REGION_STRIDE).saturating_sub(1) as usize;
        if offset == registers::region(region) + lines::BLOCK + lines::OUTPUTS {
            self.set_lines(region, word);
        }
        self.shell.write(offset, word)
    }

    fn wait_for_interrupt(&self) -> io::Result<bool> {
        self.shell.wait_for_interrupt()
    }

    fn close(&self) {
        self.shell.close();
    }

    fn configure(&self, image: &[u8], partial: bool) -> io::Result<()> {
        let loaded = super::emulator::images::programs(image).map_err(io::Error::other)?;
        let is_replaced = |region: &usize| !partial || loaded.iter().any(|(index, _)| index == region);
        (0..self.cores.len()).filter(is_replaced).for_each(|region| *self.core(region) = None);
        self.shell.configure(image, partial)
    }

    fn simulation(&self) -> Option<&dyn Simulation> {
        Some(self)
    }
}

impl Simulation for Simulator {
    fn stop_at(&self, region: usize, cycle: u64, cuts_off: bool) -> io::Result<()> {
        self.ask(region, if cuts_off { Request::CutOffAt(cycle) } else { Request::StopAt(cycle) }).map(drop)
    }

    fn last_run(&self, region: usize) -> Option<SimulatedRun> {
        self.core(region).as_ref()?.last_run()
    }
}
