//! The description of a shell: the static design that holds the regions.

use super::{Signature, context_ram, registers};
use crate::KernelInfo;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The contents of a `shell.toml`. The default is the paper's shell on a PYNQ-Z2.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shell {
    /// The version of the file's format, and with it of the register map and the context RAM's layout.
    pub version: u32,
    /// The chip, as Vivado names it.
    pub part: String,
    /// The fabric's clock.
    pub clock_mhz: u32,
    /// The number of reconfigurable regions.
    pub regions: u32,
    /// The buffers that a kernel may take.
    pub buffers: u32,
    /// The 32-bit slots for integer and `bool` arguments.
    pub integers: u32,
    /// The 32-bit slots for float arguments.
    pub floats: u32,
    /// The size of each region's context RAM.
    pub context_bytes: u32,
    /// The size of the contiguous memory that holds all buffers on a board.
    pub memory_mib: u32,
    /// How kernels are preempted, and so which form of them is synthesised.
    pub stop: StopMethod,
    /// What bitstreams are made of.
    pub language: Language,
    /// Whether each kernel is also written without checkpoints, to compare resources.
    pub baseline: bool,
    /// The site ranges of each region. Where it is empty the Tcl divides the chip.
    pub floorplan: Vec<String>,
    /// For a kernel's name, a folder of the user's own bitstreams that stand in for the generated ones.
    pub bitstreams: BTreeMap<String, PathBuf>,
}

/// How a running kernel is taken out of its region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum StopMethod {
    /// It polls a stop word, and saves only when that is set.
    Cooperative,
    /// It also commits as it goes, so that it can be reset at any moment. Only for kernels that are safe to replay.
    Reset,
}

impl TryFrom<String> for StopMethod {
    type Error = String;

    /// Letter case and surrounding spaces do not matter.
    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "cooperative" => Ok(Self::Cooperative),
            "reset" => Ok(Self::Reset),
            _ => Err(format!("`stop` must be `cooperative` or `reset`, not {text:?}")),
        }
    }
}

/// The source of a kernel's core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
pub enum Language {
    /// For Vitis HLS.
    C,
    /// For Vivado alone.
    Verilog,
}

impl TryFrom<String> for Language {
    type Error = String;

    /// Letter case and surrounding spaces do not matter.
    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "c" => Ok(Self::C),
            "verilog" => Ok(Self::Verilog),
            _ => Err(format!("`language` must be `c` or `verilog`, not {text:?}")),
        }
    }
}

/// A member of the Zynq-7000 family.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part<'a> {
    /// The die and package as a bitstream's header gives them, such as `7z020clg400`.
    pub name: &'a str,
    /// The die's JTAG identifier without its revision.
    pub idcode: u32,
}

const DIES: [(&str, u32); 10] = [
    ("7z007s", 0x0372_3093),
    ("7z010", 0x0372_2093),
    ("7z012s", 0x0373_c093),
    ("7z014s", 0x0372_8093),
    ("7z015", 0x0373_b093),
    ("7z020", 0x0372_7093),
    ("7z030", 0x0372_c093),
    ("7z035", 0x0373_2093),
    ("7z045", 0x0373_1093),
    ("7z100", 0x0373_6093),
];

impl Default for Shell {
    fn default() -> Self {
        Self {
            version: Self::VERSION,
            part: "xc7z020clg400-1".into(),
            clock_mhz: 100,
            regions: 2,
            buffers: 3,
            integers: 8,
            floats: 8,
            context_bytes: 8192,
            memory_mib: 64,
            stop: StopMethod::Cooperative,
            language: Language::C,
            baseline: false,
            floorplan: Vec::new(),
            bitstreams: BTreeMap::new(),
        }
    }
}

impl Shell {
    /// The only version so far.
    pub const VERSION: u32 = 1;

    /// Gives the first key whose value is out of range, and what is wrong with it.
    pub fn validate(&self) -> Result<(), (&'static str, String)> {
        let ranges = [
            ("version", self.version, Self::VERSION..=Self::VERSION),
            ("clock_mhz", self.clock_mhz, 1..=250),
            ("regions", self.regions, 1..=registers::MAX_REGIONS),
            ("buffers", self.buffers, 1..=64),
            ("integers", self.integers, 0..=256),
            ("floats", self.floats, 0..=256),
            ("context_bytes", self.context_bytes, 4096..=registers::MAX_CONTEXT_BYTES),
            ("memory_mib", self.memory_mib, 1..=1024),
        ];
        if let Some((key, value, range)) = ranges.iter().find(|(_, value, range)| !range.contains(value)) {
            let (least, most) = (range.start(), range.end());
            let allowed = if least == most { least.to_string() } else { format!("from {least} to {most}") };
            return Err((key, format!("`{key}` must be {allowed}, not {value}")));
        }
        if !self.context_bytes.is_power_of_two() {
            let message = format!("`context_bytes` must be a power of two, not {}", self.context_bytes);
            return Err(("context_bytes", message));
        }
        if self.find_part().is_none() {
            let message = format!("{:?} is not a Zynq-7000 part such as \"xc7z020clg400-1\"", self.part);
            return Err(("part", message));
        }
        if ![0, self.regions as usize].contains(&self.floorplan.len()) {
            let (given, regions) = (self.floorplan.len(), self.regions);
            return Err(("floorplan", format!("`floorplan` has {given} entries for {regions} regions")));
        }
        let is_site =
            |site: &str| !site.is_empty() && site.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_ranges = |entry: &str| {
            !entry.trim().is_empty() && entry.split_whitespace().all(|range| range.split(':').all(is_site))
        };
        match self.floorplan.iter().find(|entry| !is_ranges(entry)) {
            Some(entry) => Err((
                "floorplan",
                format!("{entry:?} is not site ranges such as \"SLICE_X50Y0:SLICE_X99Y49\""),
            )),
            None => Ok(()),
        }
    }

    /// The chip of a valid shell.
    pub fn part(&self) -> Part<'_> {
        self.find_part().expect("the shell was validated")
    }

    fn find_part(&self) -> Option<Part<'_>> {
        let (name, speed) = self.part.strip_prefix("xc")?.split_once('-')?;
        let (die, idcode) = DIES.into_iter().find(|(die, _)| name.starts_with(die))?;
        let is_word = |text: &str| !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric());
        (is_word(&name[die.len()..]) && is_word(speed)).then_some(Part { name, idcode })
    }

    /// All in the description that shapes the static design, as bytes that are fixed for each version.
    pub fn static_design(&self) -> Vec<u8> {
        let Self { version, part, clock_mhz, regions, buffers, integers, floats, context_bytes, .. } = self;
        let ranges: Vec<Vec<_>> =
            self.floorplan.iter().map(|entry| entry.split_whitespace().collect()).collect();
        let mut bytes = crate::encode(&(
            version,
            part,
            clock_mhz,
            regions,
            buffers,
            integers,
            floats,
            context_bytes,
            ranges,
        ));
        // A region's ports come from its blank core, and Vitis adds some that the Verilog lacks.
        bytes.extend((self.language == Language::Verilog).then_some(b'v'));
        bytes
    }

    /// The arguments that every kernel is padded to.
    pub fn signature(&self) -> Signature {
        Signature { buffers: self.buffers, integers: self.integers, floats: self.floats }
    }

    /// Says what the shell lacks, if the kernel does not fit it.
    pub fn fits(&self, kernel: &KernelInfo) -> Result<(), String> {
        let needed = Signature::needed(&kernel.parameters);
        let sizes = [
            ("buffers", needed.buffers.into(), self.buffers),
            ("integers", needed.integers.into(), self.integers),
            ("floats", needed.floats.into(), self.floats),
            ("context_bytes", context_ram::bytes_needed(kernel.context.saved_bytes()), self.context_bytes),
        ];
        let lacking: Vec<String> = sizes
            .into_iter()
            .filter(|&(_, needed, present)| needed > u64::from(present))
            .map(|(key, needed, present)| format!("`{key} = {needed}` (the shell has {present})"))
            .collect();
        if lacking.is_empty() {
            return Ok(());
        }
        Err(format!("it does not fit the shell, and needs {} in shell.toml", lacking.join(" and ")))
    }
}
