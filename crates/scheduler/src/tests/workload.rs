//! Random devices, tasks and mishaps. Times are whole microseconds, and small, so that many events coincide.

use crate::{Access, BufferId, Choice, DeviceSpec, KernelId, Policy, Reconfiguration};
use fastrand::Rng;
use std::time::Duration;

pub(super) fn micros(time: u64) -> Duration {
    Duration::from_micros(time)
}

#[derive(Debug)]
pub(super) struct Workload {
    pub devices: Vec<DeviceSpec>,
    pub policy: Policy,
    pub tasks: Vec<PlannedTask>,
    /// How long a run takes to make its first progress.
    pub start_up: u64,
    /// A kernel whose loads always fail.
    pub bad_kernel: Option<KernelId>,
    /// Whether any load may fail.
    pub flaky_loads: bool,
    /// How many suspensions, cancellations, lost devices and the like there are.
    pub mishaps: usize,
}

#[derive(Debug)]
pub(super) struct PlannedTask {
    pub arrival: u64,
    pub work: u64,
    pub fails: bool,
    pub priority: u8,
    pub kernel: KernelId,
    pub accesses: Vec<Access>,
    pub choices: Vec<Choice>,
}

impl Workload {
    pub fn new(random: &mut Rng) -> Self {
        let kinds = [Reconfiguration::None, Reconfiguration::Partial, Reconfiguration::Full];
        let devices: Vec<_> = (0..random.usize(1..=3))
            .map(|_| DeviceSpec {
                slots: random.usize(1..=3),
                reconfiguration: kinds[random.usize(..3)],
                loaded: random.bool().then_some(KernelId(0)),
                minimum_run: micros(random.u64(1..6)),
                has_spare: random.bool(),
            })
            .map(|spec| match spec.reconfiguration {
                Reconfiguration::None if spec.has_spare => DeviceSpec { slots: 1, ..spec },
                _ => DeviceSpec { has_spare: false, ..spec },
            })
            .collect();
        let (gap, buffers, most_accesses) = (random.u64(1..30), random.u64(1..8), random.usize(0..=3));
        let mut arrival = 0;
        let tasks = (0..random.usize(1..=16))
            .map(|_| {
                arrival += random.u64(..gap);
                let work = random.u64(1..100);
                let access_count = random.usize(..=most_accesses);
                let access =
                    |_| Access { buffer: BufferId(random.u64(..buffers)), writes: random.u8(..3) == 0 };
                let accesses = (0..access_count).map(access).collect();
                let is_host_work = random.u8(..10) == 0;
                PlannedTask {
                    arrival,
                    work,
                    fails: random.u8(..20) == 0,
                    priority: [0, 1, 2, 128, 255][random.usize(..5)],
                    kernel: KernelId(random.u64(..4)),
                    accesses,
                    choices: if is_host_work { Vec::new() } else { choices(random, devices.len(), work) },
                }
            })
            .collect();
        Self {
            devices,
            policy: policy(random),
            tasks,
            start_up: random.u64(0..6),
            bad_kernel: (random.u8(..8) == 0).then_some(KernelId(3)),
            flaky_loads: random.u8(..12) == 0,
            mishaps: if random.bool() { random.usize(..12) } else { 0 },
        }
    }
}

fn policy(random: &mut Rng) -> Policy {
    Policy {
        preemption: random.u8(..4) > 0,
        prefer_loaded: random.bool(),
        nearly_finished: micros(if random.u8(..3) == 0 { random.u64(1..20) } else { 0 }),
        migration: random.u8(..4) > 0,
    }
}

/// Some of the devices in some order, with estimates that are often wrong or missing.
pub(super) fn choices(random: &mut Rng, devices: usize, work: u64) -> Vec<Choice> {
    let mut order: Vec<usize> = (0..devices).collect();
    random.shuffle(&mut order);
    order.truncate(random.usize(1..=devices));
    let estimated = random.bool();
    let choice =
        |device| Choice { device, estimate: estimated.then(|| micros(random.u64(work / 2..=work * 2))) };
    order.into_iter().map(choice).collect()
}
