//! Which devices a runtime opens.

use super::backend::{Backend, Description};
use super::discovery::Discovery;
use crate::Error;

const KINDS: [&str; 7] = ["cpu", "cuda", "vulkan", "level-zero", "fpga", "fpga-emu", "fpga-sim"];

/// A kind of device with an optional index, such as `vulkan:1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DeviceName {
    pub kind: &'static str,
    pub index: Option<usize>,
}

impl DeviceName {
    pub(crate) fn parse(text: &str) -> Result<Self, Error> {
        let refuse = |reason| Error::Unavailable { device: text.trim().into(), reason };
        let (kind, index) =
            text.split_once(':').map_or((text, None), |(kind, index)| (kind, Some(index.trim())));
        let kind = kind.trim().to_ascii_lowercase().replace('_', "-");
        let kind = (KINDS.into_iter().find(|known| *known == kind))
            .ok_or_else(|| refuse(format!("there is no such kind; the kinds are {}", KINDS.join(", "))))?;
        let index = (index.map(str::parse).transpose())
            .map_err(|_| refuse(format!("the index after `:` must be a number, as in `{kind}:0`")))?;
        Ok(Self { kind, index })
    }

    pub(crate) fn matches(&self, description: &Description) -> bool {
        self.kind == description.kind && self.index.is_none_or(|index| index == description.index)
    }

    /// The first device of its kind, unless it has an index.
    pub(crate) fn exact(self) -> Self {
        Self { index: self.index.or(Some(0)), ..self }
    }

    fn open(&self) -> Result<Box<dyn Backend>, Error> {
        let index = self.index.unwrap_or(0);
        match self.kind {
            #[cfg(feature = "cuda")]
            "cuda" => super::cuda::open(index),
            #[cfg(feature = "vulkan")]
            "vulkan" => super::vulkan::open(index),
            #[cfg(feature = "level-zero")]
            "level-zero" => super::level_zero::open(index),
            "cpu" => super::cpu::open(index),
            #[cfg(all(feature = "fpga", target_os = "linux"))]
            "fpga" => super::fpga::open(index),
            #[cfg(all(feature = "fpga", target_os = "linux"))]
            "fpga-emu" => super::fpga::open_emulated(index),
            #[cfg(all(feature = "fpga", target_os = "linux"))]
            "fpga-sim" => super::fpga::open_simulated(index),
            #[cfg(not(target_os = "linux"))]
            "fpga" | "fpga-emu" | "fpga-sim" => Err(Error::Unavailable {
                device: self.to_string(),
                reason: "the FPGA devices need Linux".into(),
            }),
            kind => Err(Error::Unavailable {
                device: self.to_string(),
                reason: format!(
                    "kernel-runtime was built without its `{}` feature",
                    kind.trim_end_matches("-emu").trim_end_matches("-sim")
                ),
            }),
        }
    }
}

impl std::fmt::Display for DeviceName {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.kind)?;
        self.index.map_or(Ok(()), |index| write!(formatter, ":{index}"))
    }
}

/// Opens each device in a comma list once, in order. An empty list stands for the hardware found.
pub(crate) fn open(list: &str) -> Result<Vec<Box<dyn Backend>>, Error> {
    let items = list.split(',').filter(|item| !item.trim().is_empty());
    let names: Vec<DeviceName> = items.map(DeviceName::parse).collect::<Result<_, _>>()?;
    if names.is_empty() {
        return discover();
    }
    let mut backends: Vec<Box<dyn Backend>> = Vec::new();
    for name in names {
        if !backends.iter().any(|backend| name.exact().matches(backend.description())) {
            backends.push(name.open()?);
        }
    }
    Ok(backends)
}

/// The real hardware, best first.
fn discover() -> Result<Vec<Box<dyn Backend>>, Error> {
    #[allow(unused_mut, reason = "there may be no GPU feature")]
    let mut found = Discovery::default();
    #[cfg(feature = "cuda")]
    super::cuda::discover(&mut found);
    #[cfg(feature = "vulkan")]
    super::vulkan::discover(&mut found);
    #[cfg(feature = "level-zero")]
    super::level_zero::discover(&mut found);
    super::missing::report(&found);
    let mut backends = found.backends;
    #[cfg(all(feature = "fpga", target_os = "linux"))]
    backends.extend(super::fpga::discover());
    backends.extend([super::cpu::open(0)?]);
    Ok(backends)
}
