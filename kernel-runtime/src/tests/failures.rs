//! Faults, cancellation, lost devices and panics.

use super::bench::{Bench, FOR_EVER, assert_fails, is_run};
use super::kernels::*;
use crate::Error;
use crate::device::faults::{Fault, Operation};

#[test]
fn a_failure_poisons_only_its_outputs_until_they_are_written() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let (short, mut output, mut later) = (rt.buffer(&[1])?, rt.zeros(2)?, rt.zeros(2)?);
    let failing = rt.submit(copy_task(&short, &mut output))?;
    let dependent = rt.submit(copy_task(&output, &mut later))?;
    for result in [failing.wait(), dependent.wait(), output.to_vec().map(drop), later.to_vec().map(drop)] {
        assert_fails(result, "the len is 1 but the index is 1");
    }
    assert_eq!(short.to_vec()?, [1]);
    output.write(&[4, 5])?;
    assert_eq!(rt.submit(sum_task(&output))?.wait()?, 9);
    Ok(())
}

#[test]
fn a_cancelled_task_poisons_in_its_turn() -> Result<(), Error> {
    let bench = Bench::new();
    let (rt, mut values) = (&bench.rt, bench.rt.zeros(3)?);
    bench.block(is_run, || rt.submit(add_task(&mut values, 2)))?;
    let earlier = rt.submit(sum_task(&values))?;
    let cancelled = rt.submit(churn_task(&mut values, FOR_EVER))?;
    let later = rt.submit(sum_task(&values))?;
    cancelled.cancel();
    assert_fails(cancelled.wait(), "cancelled");
    bench.unblock();
    assert_eq!(earlier.wait()?, 6);
    assert_fails(later.wait(), "a task of `churn` was cancelled");
    Ok(())
}

#[test]
fn a_lost_device_fails_only_what_it_held() -> Result<(), Error> {
    let bench = Bench::new();
    let (rt, shared, mut stranded) = (&bench.rt, bench.rt.buffer(&[1, 2])?, bench.rt.zeros(2)?);
    rt.submit(copy_task(&shared, &mut stranded))?.wait()?;
    let running = bench.block(is_run, || rt.submit(constant_task(1)))?;
    let pinned = rt.submit(constant_task(2).on(&bench.first))?;
    let free = rt.submit(sum_task(&shared))?;
    bench.fail(is_run, Some(Fault::DeviceLost));
    bench.unblock();
    assert_fails(running.wait(), "vulkan was lost");
    assert_fails(pinned.wait(), "vulkan was lost");
    assert_eq!(free.wait()?, 3);
    assert!(bench.first.is_lost() && !bench.second.is_lost());
    assert_fails(rt.submit(constant_task(3).on(&bench.first)), "vulkan was lost");
    assert_fails(stranded.to_vec(), "vulkan was lost");
    assert_fails(rt.submit(sum_task(&stranded))?.wait(), "vulkan was lost");
    stranded.write(&[5, 6])?;
    assert_eq!(rt.submit(sum_task(&stranded))?.wait()?, 11);
    Ok(())
}

#[test]
fn a_loss_that_a_host_read_finds_ends_the_running_task() -> Result<(), Error> {
    let bench = Bench::new();
    let (mut done, mut busy) = (bench.rt.zeros(2)?, bench.rt.zeros(2)?);
    bench.rt.submit(add_task(&mut done, 1))?.wait()?;
    let endless = bench.block(is_run, || bench.rt.submit(churn_task(&mut busy, FOR_EVER)))?;
    bench.unblock();
    bench.fail(|operation| matches!(operation, Operation::Read(_)), Some(Fault::DeviceLost));
    assert_fails(done.to_vec(), "vulkan was lost");
    assert_fails(endless.wait(), "vulkan was lost");
    Ok(())
}

#[test]
fn a_panic_or_error_in_any_operation_fails_one_task() -> Result<(), Error> {
    let filters: [fn(Operation) -> bool; 5] = [
        is_run,
        |operation| operation == Operation::Clear,
        |operation| matches!(operation, Operation::Allocate(_)),
        |operation| matches!(operation, Operation::Write(_)),
        |operation| matches!(operation, Operation::Read(_)),
    ];
    let bench = Bench::new();
    for (fault, text) in [(None, "panicked: an injected panic"), (Some(Fault::Device), "an injected fault")] {
        for filter in filters {
            let (mut input, mut output) = (bench.rt.zeros(2)?, bench.rt.zeros(2)?);
            bench.rt.submit(add_task(&mut input, 3).on(&bench.second))?.wait()?;
            bench.fail(filter, fault);
            assert_fails(bench.rt.submit(copy_task(&input, &mut output))?.wait(), text);
            assert_eq!(bench.rt.submit(sum_task(&input))?.wait()?, 6);
        }
    }
    Ok(())
}

#[test]
fn a_write_that_fails_poisons_its_buffer() -> Result<(), Error> {
    let bench = Bench::new();
    let mut values = bench.first.allocate::<u32>(2)?;
    bench.fail(|operation| matches!(operation, Operation::Write(_)), Some(Fault::Device));
    assert_fails(values.write(&[1, 2]), "injected");
    assert_fails(values.to_vec(), "injected");
    values.write(&[1, 2])?;
    assert_eq!(values.to_vec()?, [1, 2]);
    Ok(())
}
