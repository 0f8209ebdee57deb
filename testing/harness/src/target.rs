//! Where kernels run, and under what conditions.

use crate::compare::Allowances;
use kernel_runtime::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How many stops in mid-run [`Target::until_stopped`] wants to see.
const WANTED_STOPS: u32 = 2;
const LARGEST_SCALE: usize = 1 << 10;
/// After this long it starts no further attempt.
const PATIENCE: Duration = Duration::from_secs(120);
const PATIENCE_ON_HARDWARE: Duration = Duration::from_secs(10);

/// The interpreter, or one or more devices of which a task starts on the first.
#[derive(Clone)]
pub struct Target {
    pub(crate) name: String,
    devices: Option<Arc<Devices>>,
    /// Empty for the interpreter.
    pub(crate) route: Vec<Device>,
    pub(crate) allowances: Allowances,
    /// If set, each kernel runs a second time, stopped at times drawn from this seed and moved to the next device.
    pub(crate) disturbance: Option<u64>,
    /// Whether a call whose floats pass through a subnormal is left out.
    pub(crate) skips_subnormals: bool,
    pub(crate) every_pass: bool,
    /// The stops in mid-run on the first device.
    pub(crate) stops: Arc<AtomicU32>,
    pub(crate) left_out: Arc<AtomicU32>,
}

struct Devices {
    runtime: Runtime,
    flush_subnormals: bool,
    /// Whether one does so in `mul_add`, if in nothing else.
    flush_fused: bool,
}

/// Whether arithmetic, fused arithmetic, comparison and `max` each keep half of the smallest normal float.
#[kernel]
fn keep_subnormals(single: f32, double: f64, half: f32) -> ([bool; 4], [bool; 4]) {
    let (tiny, wide_half) = (single * half, half as f64);
    let wide_tiny = double * wide_half;
    (
        [
            tiny.to_bits() != 0,
            single.mul_add(half, 0.0).to_bits() != 0,
            tiny > 0.0,
            tiny.max(-half).to_bits() != 0,
        ],
        [
            wide_tiny.to_bits() != 0,
            double.mul_add(wide_half, 0.0).to_bits() != 0,
            wide_tiny > 0.0,
            wide_tiny.max(-wide_half).to_bits() != 0,
        ],
    )
}

impl Devices {
    fn open(list: &str) -> Result<Self, kernel_runtime::Error> {
        let runtime = Runtime::builder().devices(list).build()?;
        let (mut flush_subnormals, mut flush_fused) = (false, false);
        for gpu in runtime.devices().iter().filter(|device| is_gpu(device)) {
            let launch = keep_subnormals_task(f32::MIN_POSITIVE, f64::MIN_POSITIVE, 0.5).on(gpu);
            let (single, double) = runtime.submit(launch)?.wait()?;
            let flushes = [0, 2, 3].into_iter().any(|test| !single[test] || !double[test]);
            let flushes_fused = flushes || !single[1] || !double[1];
            assert!(!flushes || gpu.is_emulated(), "{} flushes subnormals", gpu.name());
            assert!(!flushes_fused || gpu.kind() != "cuda", "CUDA flushes subnormals in `mul_add`");
            (flush_subnormals, flush_fused) = (flush_subnormals || flushes, flush_fused || flushes_fused);
        }
        Ok(Self { runtime, flush_subnormals, flush_fused })
    }
}

impl Target {
    /// `interpreter`, or a list of devices as in `KERNEL_DEVICE`. Targets of the same devices share a runtime.
    ///
    /// If a device is absent this says so and gives `None`, or panics when `CI` is `true`. Nothing emulates
    /// CUDA, so CI does not expect it.
    pub fn open(name: &str) -> Option<Self> {
        static OPENED: Mutex<BTreeMap<String, Option<Arc<Devices>>>> = Mutex::new(BTreeMap::new());
        let set = name.split(',').collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(",");
        let open = || match Devices::open(&set) {
            Ok(devices) => Some(Arc::new(devices)),
            Err(error @ kernel_runtime::Error::Unavailable { .. })
                if std::env::var("CI").as_deref() != Ok("true") || name.contains("cuda") =>
            {
                // Unlike `eprintln!`, this is not captured.
                _ = writeln!(std::io::stderr(), "skipped: everything on {name}, as {error}");
                None
            }
            Err(error) => panic!("{error}"),
        };
        let devices = match name {
            "interpreter" => None,
            _ => Some(
                OPENED
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .entry(set.clone())
                    .or_insert_with(open)
                    .clone()?,
            ),
        };
        let flushing = devices.as_ref().is_some_and(|devices| devices.flush_subnormals);
        let route = devices.as_ref().map_or(Vec::new(), |devices| {
            name.split(',').map(|name| devices.runtime.device(name).expect("it is open")).collect()
        });
        let allowances = Allowances { flushing, ..Allowances::default() };
        Some(Self {
            name: name.into(),
            devices,
            route,
            left_out: Arc::default(),
            allowances,
            disturbance: None,
            skips_subnormals: false,
            every_pass: false,
            stops: Arc::default(),
        })
    }

    /// For each of its devices, a target named after it whose tasks start there.
    pub fn rotations(&self) -> impl Iterator<Item = Self> {
        (0..self.route.len()).map(|first| {
            let route = [&self.route[first..], &self.route[..first]].concat();
            Self { name: route[0].name().into(), route, ..self.clone() }
        })
    }

    /// The name that it was opened by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The runtime and the first device, unless this is the interpreter.
    pub fn device(&self) -> Option<(&Runtime, &Device)> {
        self.devices.as_ref().map(|devices| (&devices.runtime, &self.route[0]))
    }

    /// Whether one of its devices was seen to turn a subnormal into zero.
    pub fn flushes_subnormals(&self) -> bool {
        self.allowances.flushing
    }

    /// For kernels that use `mul_add`, in which more devices flush.
    pub fn fusing(&self) -> Self {
        self.allowing(|allowances| {
            allowances.flushing = self.devices.as_ref().is_some_and(|devices| devices.flush_fused)
        })
    }

    /// `large` for devices, and `small` for the interpreter and for simulated circuits, which are slow.
    pub fn size<T>(&self, small: T, large: T) -> T {
        let is_simulated = self.route.iter().any(|device| device.kind() == "fpga-sim");
        if self.devices.is_some() && !is_simulated { large } else { small }
    }

    /// Lets floats differ by this many units in the last place: one bound for each scalar of an element or
    /// result, or one for all.
    pub fn within(&self, ulps: &[u64]) -> Self {
        self.allowing(|allowances| allowances.ulps = ulps.to_vec())
    }

    /// Has the interpreter run a GPU's code after each pass, and not only after the last.
    pub fn after_every_pass(&self) -> Self {
        Self { every_pass: true, ..self.clone() }
    }

    /// If a device flushes subnormals, leaves out the calls in which the interpreter meets one.
    pub fn avoiding_subnormals(&self) -> Self {
        Self {
            skips_subnormals: self.fusing().flushes_subnormals(),
            left_out: Arc::default(),
            stops: Arc::default(),
            ..self.clone()
        }
    }

    /// How many calls a target that is [`avoiding_subnormals`](Self::avoiding_subnormals) has left out.
    pub fn left_out(&self) -> u32 {
        self.left_out.load(Ordering::Relaxed)
    }

    /// Names the scalars of an element in the report of a difference.
    pub fn labelled(&self, labels: &[&'static str]) -> Self {
        self.allowing(|allowances| allowances.labels = labels.to_vec())
    }

    fn allowing(&self, change: impl FnOnce(&mut Allowances)) -> Self {
        let mut target = self.clone();
        change(&mut target.allowances);
        target
    }

    /// Also runs each kernel with stops at random times, and moves it to the next device at each. The interpreter
    /// does the like in any case.
    pub fn disturbed(&self, seed: u64) -> Self {
        Self { disturbance: Some(seed), stops: Arc::default(), ..self.clone() }
    }

    /// How often tasks of a [`disturbed`](Self::disturbed) target stopped in mid-run on its first device.
    pub fn stops(&self) -> u32 {
        self.stops.load(Ordering::Relaxed)
    }

    /// Calls `test` with a disturbed target and a growing factor for its work, until the kernels that it checks
    /// last long enough to be stopped in mid-run. Panics if that never happens.
    pub fn until_stopped(&self, test: impl Fn(&Self, usize)) {
        let (start, mut disturbed) = (Instant::now(), self.disturbed(0));
        let (growth, patience) = if self.has_real_gpu() { (4, PATIENCE_ON_HARDWARE) } else { (2, PATIENCE) };
        let mut scale = 1;
        for attempt in 1.. {
            disturbed.disturbance = Some(attempt);
            let before = disturbed.stops();
            test(&disturbed, scale);
            let (stops, spent) = (disturbed.stops(), start.elapsed());
            if stops >= WANTED_STOPS {
                return;
            }
            assert!(
                spent < patience,
                "on {}, only {stops} stops came in mid-run in {spent:?}, at scales up to {scale}",
                self.name
            );
            if stops == before {
                scale = (scale * growth).min(LARGEST_SCALE);
            }
        }
    }

    /// Whether one of its devices is a GPU, and no emulation of one.
    pub fn has_real_gpu(&self) -> bool {
        self.route.iter().any(|device| is_gpu(device) && !device.is_emulated())
    }
}

fn is_gpu(device: &Device) -> bool {
    matches!(device.kind(), "cuda" | "vulkan" | "level-zero")
}
