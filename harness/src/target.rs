//! Where kernels run, and under what conditions.

use crate::compare::Allowances;
use kernel_runtime::prelude::*;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// How many stops in mid-run [`Target::until_stopped`] wants to see.
const WANTED_STOPS: u32 = 2;
const LARGEST_SCALE: usize = 1 << 14;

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
    /// The stops in mid-run on the first device.
    pub(crate) stops: Arc<AtomicU32>,
    pub(crate) left_out: Arc<AtomicU32>,
}

struct Devices {
    runtime: Runtime,
    flush_subnormals: bool,
}

#[kernel]
fn halve(single: f32, double: f64) -> (f32, f64) {
    (single * 0.5, double * 0.5)
}

impl Devices {
    fn open(list: &str) -> Result<Self, kernel_runtime::Error> {
        let runtime = Runtime::builder().devices(list).build()?;
        let mut flush_subnormals = false;
        for gpu in runtime.devices().iter().filter(|device| matches!(device.kind(), "vulkan" | "level-zero"))
        {
            let halves = runtime.submit(halve_task(f32::MIN_POSITIVE, f64::MIN_POSITIVE).on(gpu))?.wait()?;
            flush_subnormals |= halves.0 == 0.0 || halves.1 == 0.0;
        }
        Ok(Self { runtime, flush_subnormals })
    }
}

impl Target {
    /// `interpreter`, or a list of devices as in `KERNEL_DEVICE`. Targets of one name share a runtime.
    ///
    /// If a device is absent this says so and gives `None`, or panics when `CI` is `true`.
    pub fn open(name: &str) -> Option<Self> {
        static OPENED: Mutex<BTreeMap<String, Option<Arc<Devices>>>> = Mutex::new(BTreeMap::new());
        let open = || match Devices::open(name) {
            Ok(devices) => Some(Arc::new(devices)),
            Err(error @ kernel_runtime::Error::Unavailable { .. })
                if std::env::var("CI").as_deref() != Ok("true") =>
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
                    .entry(name.into())
                    .or_insert_with(open)
                    .clone()?,
            ),
        };
        let flushing = devices.as_ref().is_some_and(|devices| devices.flush_subnormals);
        let route = devices.as_ref().map_or(Vec::new(), |devices| devices.runtime.devices().to_vec());
        let allowances = Allowances { flushing, ..Allowances::default() };
        Some(Self {
            name: name.into(),
            devices,
            route,
            left_out: Arc::default(),
            allowances,
            disturbance: None,
            skips_subnormals: false,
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

    /// `large` for devices, and `small` for the interpreter, which is slow.
    pub fn size<T>(&self, small: T, large: T) -> T {
        if self.devices.is_some() { large } else { small }
    }

    /// Lets floats differ by this many units in the last place: one bound for each scalar of an element or
    /// result, or one for all.
    pub fn within(&self, ulps: &[u64]) -> Self {
        self.allowing(|allowances| allowances.ulps = ulps.to_vec())
    }

    /// Accepts any fault where the plain function panics, for parallel loops in which several iterations fail.
    pub fn with_any_fault(&self) -> Self {
        self.allowing(|allowances| allowances.any_fault = true)
    }

    /// If a device flushes subnormals, leaves out the calls in which the interpreter meets one.
    pub fn avoiding_subnormals(&self) -> Self {
        Self {
            skips_subnormals: self.flushes_subnormals(),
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
        let mut scale = 1;
        let mut disturbed = self.disturbed(0);
        while disturbed.stops() < WANTED_STOPS {
            assert!(scale <= LARGEST_SCALE, "on {}, {} stops came in mid-run", self.name, disturbed.stops());
            disturbed.disturbance = Some(scale as u64);
            test(&disturbed, scale);
            scale *= 2;
        }
    }
}
