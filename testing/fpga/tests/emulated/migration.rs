//! The scheduler's own moves, between real devices.

use crate::kernels::*;
use crate::{open_all, until};
use kernel_runtime::prelude::*;
use kernel_runtime::{Device, Error};

const LENGTH: u32 = 4000;

/// Takes a device from all other tasks until it is cancelled.
fn occupy(rt: &Runtime, device: &Device) -> Result<Task<()>, Error> {
    rt.submit(endless_task(&mut rt.zeros(1)?).priority(0).on(device))
}

/// Has a task that is not pinned start on `from` and be preempted there for good, so that it can only end on `to`.
fn check_move(rt: &Runtime, from: &Device, to: &Device) -> Result<(), Error> {
    let input: Vec<u32> = (0..LENGTH).collect();
    // Longer each time, until it is caught in mid-run.
    for rounds in (0..12).map(|step| 16 << step) {
        let mut values = rt.buffer(&input)?;
        for device in [from, to] {
            rt.submit(stir_task(&mut values, rounds).on(device))?.wait()?;
        }
        let elsewhere = occupy(rt, to)?;
        let task = rt.submit(stir_task(&mut values, rounds))?;
        until("it runs", || task.stats().first_wait.is_some());
        std::thread::sleep(std::time::Duration::from_millis(2));
        let urgent = occupy(rt, from)?;
        until("it stops", || urgent.stats().first_wait.is_some());
        elsewhere.cancel();
        until("it ends", || task.is_finished());
        urgent.cancel();

        let mut expected = input.clone();
        let sums = [(); 3].map(|()| stir(&mut expected, rounds));
        assert!(task.wait()? == sums[2] && values.to_vec()? == expected, "from {from:?} to {to:?}");
        if task.stats().preemptions > 0 {
            assert_eq!((task.stats().migrations, task.device().as_ref()), (1, Some(to)));
            return Ok(());
        }
    }
    panic!("nothing was preempted on {from:?}");
}

/// Wrong if any iteration is lost or runs twice.
#[kernel]
fn stir(values: &mut [u32], rounds: u32) -> u32 {
    let mut sum = 0u32;
    for_save!(round, 0..rounds, {
        #[parallel]
        for i in 0..values.len() {
            values[i] = (values[i] ^ round).wrapping_mul(747_796_405).rotate_left(7);
            sum += values[i];
        }
    });
    sum
}

fn check_both_ways(devices: &str) -> Result<(), Error> {
    let rt = open_all(devices, "regions=1");
    let [first, second] = rt.devices() else { unreachable!() };
    check_move(&rt, first, second).and_then(|()| check_move(&rt, second, first))
}

#[test]
fn a_preempted_task_goes_on_at_an_idle_cpu_or_region() -> Result<(), Error> {
    check_both_ways("fpga-emu,cpu")
}

#[test]
fn a_preempted_task_goes_to_and_from_vulkan() -> Result<(), Error> {
    if std::env::var_os("VK_LAYER_PATH").is_none() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "vulkan is not set up");
        eprintln!("skipped: vulkan is not set up; run scripts/test");
        return Ok(());
    }
    check_both_ways("vulkan,fpga-emu").and_then(|()| check_both_ways("vulkan,cpu"))
}
