//! What `KERNEL_FPGA` and `KERNEL_FPGA_DIR` choose when a device opens.

use super::{board, folder};
use crate::device::backend::Reconfiguration;
use kernel_abi::fpga::{Shell, StopMethod};
use std::path::PathBuf;
use std::time::Duration;

/// How one device is set up.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    /// The program's shell, with the changes asked for.
    pub shell: Shell,
    /// The folder that the shell was read from.
    pub shell_folder: Option<PathBuf>,
    /// A folder that replaces every kernel's own.
    pub moved_folder: Option<PathBuf>,
    pub reconfiguration: Reconfiguration,
    /// How long a running kernel may show no sign of life. Zero is for ever.
    pub watchdog: Duration,
    /// Only for the emulator.
    pub partial_load: Duration,
    /// Only for the emulator.
    pub full_load: Duration,
    /// Only for the emulator. It is address space, of which buffers use what they need.
    pub memory_mib: u32,
    /// Only for the simulator: the cycles that its memory takes to answer.
    pub latency: u32,
    /// Only for the simulator: the share of cycles in which each of its memory's channels stalls.
    pub stall_percent: u32,
    /// Only for the simulator: decides those cycles, and what flip-flops start with.
    pub seed: u32,
    /// Only for the simulator: the cycle at which it stops its first task. Each later one is stopped a cycle later.
    pub stop_at: Option<u32>,
    /// Only for the simulator: the folder for waveforms.
    pub waveforms: Option<PathBuf>,
}

const KEYS: &str = "reconfiguration, stop, watchdog_ms, regions, partial_load_ms, full_load_ms, memory_mib, \
                    latency, stall_percent, seed, stop_at and waveforms";
const MOST_LATENCY: u32 = 10_000;
const MOST_STALL_PERCENT: u32 = 95;
const MOST_MEMORY_MIB: u32 = if usize::BITS == 64 { 4095 } else { 512 };

impl Settings {
    pub fn new(shell: Shell) -> Self {
        Self {
            shell,
            shell_folder: None,
            moved_folder: None,
            reconfiguration: Reconfiguration::Partial,
            watchdog: Duration::from_secs(10),
            partial_load: Duration::ZERO,
            full_load: Duration::ZERO,
            memory_mib: MOST_MEMORY_MIB,
            latency: 30,
            stall_percent: 5,
            seed: 0,
            stop_at: None,
            waveforms: None,
        }
    }

    pub fn from_environment(kind: &str) -> Result<Self, String> {
        let moved_folder =
            std::env::var_os("KERNEL_FPGA_DIR").filter(|name| !name.is_empty()).map(PathBuf::from);
        let (shell_folder, shell) = match &moved_folder {
            Some(moved) => Some((moved.clone(), folder::read_shell(moved)?)),
            None => folder::of_program()?,
        }
        .unzip();
        let mut settings = Self { shell_folder, moved_folder, ..Self::new(shell.unwrap_or_default()) };
        let list = std::env::var_os("KERNEL_FPGA").unwrap_or_default();
        settings
            .apply(&list.to_string_lossy(), kind != board::KIND)
            .map_err(|reason| format!("in KERNEL_FPGA, {reason}"))?;
        Ok(settings)
    }

    /// Applies a list such as `regions=4,stop=reset`.
    pub fn apply(&mut self, list: &str, emulated: bool) -> Result<(), String> {
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            let (key, as_written) =
                item.split_once('=').ok_or(format!("`{item}` is not of the form key=value"))?;
            let [key, value] = [key, as_written].map(|part| part.trim().to_lowercase());
            let (key, value) = (key.as_str(), value.as_str());
            let wrong = |allowed: &str| format!("`{key}` must be {allowed}, not `{value}`");
            let number = || value.parse::<u32>().map_err(|_| wrong("a whole number"));
            let time = || number().map(|milliseconds| Duration::from_millis(milliseconds.into()));
            match (key, value) {
                ("reconfiguration", "partial") => self.reconfiguration = Reconfiguration::Partial,
                ("reconfiguration", "full") => self.reconfiguration = Reconfiguration::Full,
                ("reconfiguration", _) => return Err(wrong("`partial` or `full`")),
                ("stop", _) => self.shell.stop = StopMethod::try_from(value.to_owned())?,
                ("watchdog_ms", _) => self.watchdog = time()?,
                ("regions" | "partial_load_ms" | "full_load_ms" | "memory_mib", _) if !emulated => {
                    return Err(format!("`{key}` is only for fpga-emu and fpga-sim"));
                }
                ("latency" | "stall_percent" | "seed" | "stop_at" | "waveforms", _) if !emulated => {
                    return Err(format!("`{key}` is only for fpga-sim"));
                }
                ("latency", _) if (1..=MOST_LATENCY).contains(&number()?) => self.latency = number()?,
                ("latency", _) => return Err(wrong(&format!("from 1 to {MOST_LATENCY}"))),
                ("stall_percent", _) if number()? <= MOST_STALL_PERCENT => self.stall_percent = number()?,
                ("stall_percent", _) => return Err(wrong(&format!("from 0 to {MOST_STALL_PERCENT}"))),
                ("seed", _) => self.seed = number()?,
                ("stop_at", _) => self.stop_at = Some(number()?),
                ("waveforms", "") => return Err(wrong("a folder")),
                ("waveforms", _) => self.waveforms = Some(as_written.trim().into()),
                ("regions", _) => (self.shell.regions, self.shell.floorplan) = (number()?, Vec::new()),
                ("partial_load_ms", _) => self.partial_load = time()?,
                ("full_load_ms", _) => self.full_load = time()?,
                ("memory_mib", _) if (1..=MOST_MEMORY_MIB).contains(&number()?) => {
                    self.memory_mib = number()?
                }
                ("memory_mib", _) => return Err(wrong(&format!("from 1 to {MOST_MEMORY_MIB}"))),
                _ => return Err(format!("`{key}` is unknown; the keys are {KEYS}")),
            }
        }
        self.shell.validate().map_err(|(_, message)| message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply(list: &str, emulated: bool) -> Result<Settings, String> {
        let mut settings = Settings::new(Shell::default());
        settings.apply(list, emulated).map(|()| settings)
    }

    #[test]
    fn case_and_spaces_do_not_matter() {
        let settings =
            apply(" Regions = 4 ,, reconfiguration=FULL, stop=reset,full_load_ms=216,", true).unwrap();
        assert_eq!((settings.shell.regions, settings.shell.stop), (4, StopMethod::Reset));
        assert_eq!((settings.reconfiguration, settings.full_load.as_millis()), (Reconfiguration::Full, 216));
        assert_eq!(apply("WaveForms = My Waves ", true).unwrap().waveforms, Some("My Waves".into()));
    }

    #[test]
    fn mistakes_are_named() {
        for (list, emulated, message) in [
            ("regions", true, "not of the form key=value"),
            ("regions=0", true, "`regions` must be from 1 to 16, not 0"),
            ("regions=two", true, "must be a whole number, not `two`"),
            ("regions=4", false, "only for fpga-emu"),
            ("memory_mib=0", true, "must be from 1 to"),
            ("stall_percent=100", true, "must be from 0 to 95"),
            ("latency=0", true, "must be from 1 to"),
            ("stop_at=5", false, "only for fpga-sim"),
            ("stop=now", false, "`cooperative` or `reset`"),
            ("region=1", true, "`region` is unknown"),
        ] {
            let error = apply(list, emulated).unwrap_err();
            assert!(error.contains(message), "{list}: {error}");
        }
    }
}
