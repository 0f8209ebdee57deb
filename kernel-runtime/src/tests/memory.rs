//! Where buffers go, and what it costs.

use super::bench::{Bench, CHUNK, assert_fails, eventually};
use super::kernels::*;
use crate::Error;
use crate::device::faults::Operation::{Allocate, Clear, Read, Run, Write};
use crate::device::faults::{Fault, Operation};

#[test]
fn buffers_move_only_when_they_must() -> Result<(), Error> {
    let bench = Bench::new();
    let (rt, input, mut output) = (&bench.rt, bench.rt.buffer(&[7; 10])?, bench.rt.zeros(10)?);
    assert_eq!((output.to_vec()?, bench.take_log()), (vec![0; 10], vec![]));
    rt.submit(copy_task(&input, &mut output))?;
    rt.submit(add_task(&mut output, 1))?.wait()?;
    assert_eq!(bench.take_log(), [Allocate(40), Write(40), Allocate(40), Clear, Run, Run]);

    for device in [&bench.second, &bench.first, &bench.cpu, &bench.second] {
        assert_eq!(rt.submit(sum_task(&output).on(device))?.wait()?, 80);
    }
    assert_eq!(output.to_vec()?, [8; 10]);
    assert_eq!(bench.take_traffic(), (40, 40), "readers share their copies");

    output.write(&[2; 10])?;
    assert_eq!(rt.submit(sum_task(&output).on(&bench.second))?.wait()?, 20);
    assert_eq!(bench.take_log(), [Write(40), Run], "a write goes to where the buffer was last used");
    assert_eq!(rt.submit(sum_task(&output).on(&bench.first))?.wait()?, 20);
    Ok(())
}

#[test]
fn empty_buffers_work_everywhere() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let mut values = rt.buffer(&[])?;
    for device in rt.devices() {
        rt.submit(add_task(&mut values, 1).on(device))?.wait()?;
        values.write(&[])?;
    }
    assert!(values.to_vec()?.is_empty());
    Ok(())
}

#[test]
fn the_least_recently_used_buffer_is_evicted() -> Result<(), Error> {
    let bench = Bench::new();
    bench.state.lock().capacity = Some(2 * 4 * (CHUNK + 1));
    let mut buffers = [(); 3].map(|()| bench.rt.zeros(CHUNK + 1).unwrap());
    for (index, amount) in [(0, 1), (1, 2), (0, 4), (2, 8), (0, 16)] {
        bench.rt.submit(add_task(&mut buffers[index], amount).on(&bench.first))?.wait()?;
    }
    assert_eq!(bench.take_traffic(), (0, 4 * (CHUNK + 1)));
    bench.rt.submit(add_task(&mut buffers[1], 32).on(&bench.first))?.wait()?;
    for (buffer, expected) in buffers.iter().zip([21, 34, 8]) {
        assert!(buffer.to_vec()?.iter().all(|&value| value == expected));
    }
    Ok(())
}

#[test]
fn an_eviction_does_not_look_at_every_buffer() -> Result<(), Error> {
    for room in [4, 300] {
        let bench = Bench::new();
        bench.state.lock().capacity = Some(4 * room);
        let mut buffers: Vec<_> = (0..600).map(|_| bench.rt.zeros(1).unwrap()).collect();
        for (buffer, amount) in buffers.iter_mut().zip(1..) {
            bench.rt.submit(add_task(buffer, amount).on(&bench.first))?;
        }
        assert!(buffers.iter().zip(1..).all(|(buffer, amount)| buffer.to_vec().unwrap() == [amount]));
        assert!((300..=1200).contains(&bench.first.open().place().times_ranked()));
    }
    Ok(())
}

#[test]
fn any_operation_that_is_refused_memory_is_tried_again_after_an_eviction() -> Result<(), Error> {
    let filters: [fn(Operation) -> bool; 4] = [
        |operation| operation == Run,
        |operation| operation == Clear,
        |operation| matches!(operation, Write(_)),
        |operation| matches!(operation, Read(_)),
    ];
    for filter in filters {
        let bench = Bench::new();
        let (mut idle, input, mut output) =
            (bench.rt.zeros(3)?, bench.rt.buffer(&[4, 5])?, bench.rt.zeros(2)?);
        bench.rt.submit(add_task(&mut idle, 1))?.wait()?;
        bench.fail(filter, Some(Fault::OutOfMemory));
        bench.rt.submit(copy_task(&input, &mut output).on(&bench.first))?;
        assert_eq!(output.to_vec()?, [4, 5]);
        assert!(bench.take_log().iter().any(|operation| matches!(operation, Operation::Free(_))));
        assert_eq!(idle.to_vec()?, [1; 3]);
    }
    Ok(())
}

#[test]
fn a_task_that_does_not_fit_fails_or_goes_elsewhere() -> Result<(), Error> {
    let bench = Bench::new();
    bench.state.lock().capacity = Some(60);
    let (input, mut output) = (bench.rt.buffer(&[3; 10])?, bench.rt.zeros(10)?);
    let anywhere = bench.rt.submit(copy_task(&input, &mut output))?;
    assert_eq!(output.to_vec()?, [3; 10]);
    assert_eq!(anywhere.device(), Some(bench.cpu.clone()));
    let pinned = bench.rt.submit(copy_task(&input, &mut output).on(&bench.first))?;
    assert_fails(pinned.wait(), "vulkan cannot hold 40 more bytes");
    assert_eq!(input.to_vec()?, [3; 10]);
    Ok(())
}

#[test]
fn an_urgent_task_waits_for_one_chunk_of_a_large_transfer() -> Result<(), Error> {
    let bench = Bench::new();
    let (large, small) = (bench.rt.buffer(&vec![1; 4 * CHUNK])?, bench.rt.buffer(&[1, 2])?);
    let background = bench.block(
        |operation| matches!(operation, Write(_)),
        || bench.rt.submit(sum_task(&large).priority(200)),
    )?;
    let urgent = bench.rt.submit(sum_task(&small).priority(0))?;
    bench.unblock();
    assert_eq!((urgent.wait()?, background.wait()?), (3, 4 * CHUNK as u64));
    let chunk = Write(4 * CHUNK);
    assert_eq!(
        bench.take_log(),
        [Allocate(16 * CHUNK), chunk, Allocate(8), Write(8), Run, chunk, chunk, chunk, Run]
    );
    assert_eq!(background.stats().preemptions, 0, "it had not begun to run");
    Ok(())
}

#[test]
fn a_host_read_pauses_for_an_urgent_transfer() -> Result<(), Error> {
    let bench = Bench::new();
    let (mut large, small) = (bench.rt.zeros(17 * CHUNK)?, bench.rt.buffer(&[1, 2])?);
    bench.rt.submit(add_task(&mut large, 1).priority(200))?.wait()?;
    let urgent =
        bench.block(|operation| operation == Write(8), || bench.rt.submit(sum_task(&small).priority(0)))?;
    bench.take_log();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| large.to_vec());
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert_eq!(bench.take_log(), []);
        bench.unblock();
        assert_eq!(reader.join().unwrap()?.last(), Some(&1));
        urgent.wait().map(drop)
    })?;
    let reads: Vec<_> =
        bench.take_log().into_iter().filter(|operation| matches!(operation, Read(_))).collect();
    assert_eq!(reads, [Read(64 * CHUNK), Read(4 * CHUNK)]);
    Ok(())
}

#[test]
fn an_abandoned_transfer_does_not_outlive_a_write() -> Result<(), Error> {
    let bench = Bench::new();
    let mut values = bench.rt.buffer(&vec![1; 2 * CHUNK])?;
    let task =
        bench.block(|operation| matches!(operation, Write(_)), || bench.rt.submit(sum_task(&values)))?;
    task.cancel();
    bench.unblock();
    values.write(&vec![2; 2 * CHUNK])?;
    assert_eq!(bench.rt.submit(sum_task(&values))?.wait()?, 4 * CHUNK as u64);
    Ok(())
}

#[test]
fn a_task_keeps_its_buffers_and_its_handle_does_not() -> Result<(), Error> {
    let bench = Bench::new();
    let task = bench.rt.submit(sum_task(&bench.rt.buffer(&[1, 2, 3])?))?;
    assert_eq!(task.wait()?, 6);
    eventually(|| bench.state.lock().held == 0);
    Ok(())
}

#[test]
fn a_snapshot_streams_between_the_device_and_its_file() -> Result<(), Error> {
    let (bench, file) = (Bench::new(), tempfile::NamedTempFile::new().unwrap());
    let mut values = bench.rt.zeros(3 * CHUNK)?;
    let task = bench.rt.submit(churn_task(&mut values, u64::MAX))?;
    eventually(|| task.progress().total != 0);
    task.suspend()?;
    bench.take_log();
    task.snapshot(&file)?;
    task.cancel();
    drop(churn_task(&mut values, 0).restore(&file)?);
    assert_eq!(bench.take_log(), [[Read(4 * CHUNK); 3], [Write(4 * CHUNK); 3]].concat());
    assert!(!values.storage.is_allocated(crate::memory::HOST), "the host has a whole copy");
    Ok(())
}
