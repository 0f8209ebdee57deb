//! Switches that force the paths which a given machine would not take, for this project's tests and tuning.
//!
//! They are no part of the API. `KERNEL_INTERNAL_GPU` holds them as a comma list, such as `stop=short,batch=16`.

use super::stop::StopMethod;
use std::path::PathBuf;
use std::time::Duration;

const VARIABLE: &str = "KERNEL_INTERNAL_GPU";

#[derive(Clone, Debug)]
pub(crate) struct Switches {
    /// `stop=mapped|transfer|short`: taken without a self-test.
    pub stop: Option<StopMethod>,
    /// `groups=N`: the most workgroups in a dispatch.
    pub groups: Option<u32>,
    /// `batch=N`: the most dispatches in a run's first batch.
    pub batch: usize,
    /// `slice=MICROSECONDS`: how long a batch may run before it is stopped and launched again.
    pub slice: Duration,
    /// `no-timestamps`: time batches by the host's clock.
    pub timestamps: bool,
    /// `no-polls`: kernels do not read the stop flag, so a stop waits for the batches in flight.
    pub polls: bool,
    /// `staging`: never map buffers.
    pub staging: bool,
    /// `non-coherent`: flush and invalidate host memory.
    pub non_coherent: bool,
    /// `one-queue`: use no transfer queue, and on Vulkan no second one for dispatches.
    pub one_queue: bool,
    /// `fold-early`: read partial results under a running Vulkan dispatch, as on CUDA.
    pub fold_early: bool,
    /// `inexact`: correct every Vulkan division and square root, whatever the self-test finds.
    pub inexact: bool,
    /// `as-nvidia`: take any Vulkan driver to have the faults of NVIDIA's.
    pub as_nvidia: bool,
    /// `refuse`: act as if the Vulkan driver failed the first try at compiling each entry point.
    pub refuse: bool,
    /// `without=NAME`, any number of times: Vulkan features to take as absent.
    pub without: Vec<String>,
    /// Where compiled code is kept.
    pub cache: Option<PathBuf>,
}

impl Default for Switches {
    fn default() -> Self {
        Self {
            stop: None,
            groups: None,
            // A batch costs an H100 9 us beyond its dispatches, and each of those in flight delays a stop by 2 us.
            batch: 16,
            slice: Duration::from_millis(50),
            timestamps: true,
            polls: true,
            staging: false,
            non_coherent: false,
            one_queue: false,
            fold_early: false,
            inexact: false,
            as_nvidia: false,
            refuse: false,
            without: Vec::new(),
            cache: super::disk_cache::folder(),
        }
    }
}

impl Switches {
    pub fn from_environment() -> Result<Self, String> {
        Self::parse(&std::env::var(VARIABLE).unwrap_or_default())
    }

    pub fn parse(list: &str) -> Result<Self, String> {
        let mut switches = Self::default();
        for item in list.split(',').map(str::trim).filter(|item| !item.is_empty()) {
            switches.set(item).ok_or_else(|| format!("{VARIABLE} has no switch `{item}`"))?;
        }
        Ok(switches)
    }

    fn set(&mut self, item: &str) -> Option<()> {
        let (name, value) = item.split_once('=').unwrap_or((item, ""));
        let number = |most: u32| value.parse().ok().filter(|number| (1..=most).contains(number));
        match (name, value) {
            ("stop", "mapped") => self.stop = Some(StopMethod::MappedFlag),
            ("stop", "transfer") => self.stop = Some(StopMethod::TransferQueue),
            ("stop", "short") => self.stop = Some(StopMethod::ShortDispatches),
            ("groups", _) => self.groups = Some(number(65_535)?),
            ("batch", _) => self.batch = number(super::serials::LARGEST_BATCH)? as usize,
            ("slice", _) => self.slice = Duration::from_micros(number(u32::MAX)?.into()),
            ("no-timestamps", "") => self.timestamps = false,
            ("no-polls", "") => self.polls = false,
            ("as-nvidia", "") => self.as_nvidia = true,
            ("staging", "") => self.staging = true,
            ("non-coherent", "") => self.non_coherent = true,
            ("one-queue", "") => self.one_queue = true,
            ("fold-early", "") => self.fold_early = true,
            ("inexact", "") => self.inexact = true,
            ("refuse", "") => self.refuse = true,
            ("without", _) => self.without.push(value.into()),
            _ => return None,
        }
        Some(())
    }
}
