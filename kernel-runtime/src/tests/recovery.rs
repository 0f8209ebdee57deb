//! Getting a poisoned buffer's contents back.

use super::bench::{Bench, FOR_EVER, assert_fails, eventually, is_run};
use super::kernels::*;
use crate::device::faults::{Fault, Operation};
use crate::{Buffer, Error, Graph};

/// Whether it was touched, if it was poisoned, and what it holds.
fn recover(buffer: &mut Buffer<u32>) -> Result<(Option<bool>, Vec<u32>), Error> {
    let refusal = buffer.to_vec().err().map(|error| error.to_string());
    let poison = buffer.recover()?;
    assert_eq!(poison.as_ref().map(|poison| poison.error.to_string()), refusal);
    Ok((poison.map(|poison| poison.touched), buffer.to_vec()?))
}

#[test]
fn a_task_that_never_started_stops_its_dependents_and_touches_nothing() -> Result<(), Error> {
    let bench = Bench::new();
    let (rt, mut values, mut later) = (&bench.rt, bench.rt.zeros(2)?, bench.rt.buffer(&[8, 9])?);
    bench.block(is_run, || rt.submit(add_task(&mut values, 2)))?;
    rt.submit(add_task(&mut values, 5))?.cancel();
    let dependent = rt.submit(copy_task(&values, &mut later))?;
    bench.unblock();
    assert_fails(dependent.wait(), "a task of `add` was cancelled");
    assert_eq!(recover(&mut values)?, (Some(false), vec![2, 2]));
    assert_eq!(recover(&mut later)?, (Some(false), vec![8, 9]));
    assert_eq!(recover(&mut later)?, (None, vec![8, 9]));
    assert_eq!(rt.submit(sum_task(&values))?.wait()?, 4);
    Ok(())
}

#[test]
fn dropping_the_runtime_loses_no_finished_output() -> Result<(), Error> {
    let bench = Bench::new();
    let (mut values, mut busy) = (bench.rt.zeros(2)?, bench.rt.zeros(2)?);
    bench.rt.submit(add_task(&mut values, 2))?.wait()?;
    let endless = bench.rt.submit(churn_task(&mut busy, FOR_EVER))?;
    eventually(|| endless.progress().total != 0);
    bench.rt.submit(add_task(&mut values, 5))?;
    drop(bench);
    assert_eq!(recover(&mut values)?, (Some(false), vec![2, 2]));
    assert_eq!(recover(&mut busy)?.0, Some(true));
    Ok(())
}

#[test]
fn a_fault_touches_only_the_outputs_of_the_launches_up_to_it() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let [mut before, mut failing, mut after] = [(); 3].map(|()| rt.buffer(&[1, 2]).unwrap());
    let mut graph = Graph::new();
    graph.add(add_task(&mut before, 1))?;
    graph.add(copy_task(&rt.zeros(0)?, &mut failing))?;
    graph.add(add_task(&mut after, 1))?;
    rt.submit(graph.launch())?;
    // It never starts, which must not hide what came before.
    rt.submit(add_task(&mut failing, 1))?;
    assert_eq!(recover(&mut before)?, (Some(true), vec![2, 3]));
    assert_eq!(recover(&mut failing)?, (Some(true), vec![1, 2]));
    assert_eq!(recover(&mut after)?, (Some(false), vec![1, 2]));
    Ok(())
}

#[test]
fn a_task_that_fails_in_a_transfer_touches_nothing() -> Result<(), Error> {
    let bench = Bench::new();
    let mut values = bench.rt.buffer(&[1, 2])?;
    bench.fail(|operation| matches!(operation, Operation::Write(_)), Some(Fault::Device));
    bench.rt.submit(add_task(&mut values, 1))?;
    assert_eq!(recover(&mut values)?, (Some(false), vec![1, 2]));
    Ok(())
}

#[test]
fn a_restored_task_has_touched_its_outputs_before_it_starts() -> Result<(), Error> {
    let (bench, file) = (Bench::new(), tempfile::NamedTempFile::new().unwrap());
    let (mut busy, mut values) = (bench.rt.zeros(2)?, bench.rt.zeros(2)?);
    let endless = bench.rt.submit(churn_task(&mut busy, FOR_EVER))?;
    eventually(|| endless.progress().total != 0);
    endless.snapshot(&file)?;
    bench.rt.submit(churn_task(&mut values, 0).restore(&file)?)?.cancel();
    assert_eq!(recover(&mut values)?.0, Some(true));
    Ok(())
}

#[test]
fn what_only_a_lost_device_held_cannot_be_recovered() -> Result<(), Error> {
    let bench = Bench::new();
    let mut values = bench.rt.buffer(&[1, 2])?;
    bench.fail(is_run, Some(Fault::DeviceLost));
    bench.rt.submit(add_task(&mut values, 1))?;
    assert_fails(values.recover(), "vulkan was lost");
    Ok(())
}
