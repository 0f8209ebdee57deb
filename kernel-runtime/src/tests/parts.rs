//! Parts of buffers: what moves, and what is refused.

use super::bench::{Bench, assert_fails};
use super::kernels::*;
use crate::device::faults::Operation::{Read, Run, Write};
use crate::{Buffer, Error, Launch};
use std::sync::{Arc, Mutex};

#[test]
fn the_host_moves_only_the_part() -> Result<(), Error> {
    let bench = Bench::new();
    let (rt, mut values) = (&bench.rt, bench.rt.zeros(1000)?);
    values.slice_mut(998..)?.write(&[1, 2])?;
    rt.submit(add_task(&mut values, 1))?.wait()?;
    bench.take_log();
    values.slice_mut(10..13)?.write(&[5, 6, 7])?;
    assert_eq!(values.slice(11..=13)?.to_vec()?, [6, 7, 1]);
    assert_eq!(rt.submit(sum_task(&values.slice(997..)?))?.wait()?, 6);
    assert_eq!(bench.take_log(), [Write(12), Read(12), Run]);

    rt.submit(sum_task(&values).on(&bench.second))?.wait()?;
    bench.take_log();
    values.slice_mut(..1)?.write(&[100])?;
    for device in rt.devices() {
        assert_eq!(rt.submit(sum_task(&values.slice(..2)?).on(device))?.wait()?, 101);
    }
    assert_eq!(bench.take_traffic(), (8, 0), "every copy stays current");
    Ok(())
}

#[test]
fn converted_elements_have_parts() -> Result<(), Error> {
    let mut values = Bench::new().rt.buffer(&[(false, 1u32); 4])?;
    values.slice_mut(1..)?.slice_mut(1..2)?.write(&[(true, 9)])?;
    let mut read = [(false, 0); 2];
    values.slice(2..)?.read_into(&mut read)?;
    assert_eq!(read, [(true, 9), (false, 1)]);
    Ok(())
}

#[test]
fn ranges_and_lengths_are_checked() -> Result<(), Error> {
    let mut values = Bench::new().rt.zeros::<u8>(4)?;
    let (two, three) = (2, 3);
    assert_fails(values.slice(2..5), "2..5 is not a range within a buffer of 4 elements");
    assert_fails(values.slice(three..two), "3..2 is not a range");
    assert_fails(values.slice_mut(..=usize::MAX), "is not a range");
    assert_fails(values.split_at_mut(5), "0..5 is not a range");
    assert_fails(values.slice(1..)?.slice(..4), "a buffer of 3 elements");
    assert_fails(values.slice_mut(1..)?.write(&[0; 4]), "the slice has 4 elements, but the buffer has 3");
    assert!(values.slice(4..)?.to_vec()?.is_empty());
    Ok(())
}

#[test]
fn writing_a_part_lifts_no_poison() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let (input, mut values) = (rt.zeros(0)?, rt.buffer(&[1, 2, 3])?);
    rt.submit(copy_task(&input, &mut values.slice_mut(2..)?))?;
    assert_fails(values.slice_mut(..1)?.write(&[9]), "index out of bounds");
    assert_fails(values.slice(..1)?.to_vec(), "index out of bounds");
    values.recover()?;
    assert_eq!(values.to_vec()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn a_part_that_outlives_its_borrow_cannot_overlap_an_output() -> Result<(), Error> {
    let Bench { rt, cpu, .. } = Bench::new();
    let mut values = rt.buffer(&[1, 2, 3, 4])?;
    let mut escaped = std::mem::replace(&mut *values.slice_mut(1..3)?, rt.zeros(0)?);
    assert_fails(rt.submit(copy_task(&values, &mut escaped)), "output `to` overlaps `from`");
    assert_fails(escaped.lend(&cpu, &[2]), "a part of a buffer cannot be lent");
    rt.submit(copy_task(&values.slice(3..)?, &mut escaped.slice_mut(1..)?))?;
    assert_eq!(values.to_vec()?, [1, 2, 4, 4]);
    Ok(())
}

#[test]
fn a_launch_function_takes_whatever_leads_to_a_buffer() -> Result<(), Error> {
    let Bench { rt, .. } = Bench::new();
    let (shared, locked) = (Arc::new(rt.buffer(&[1, 2])?), Mutex::new(rt.zeros(2)?));
    rt.submit(copy_task(&shared, &mut locked.lock().unwrap()))?;
    let pointer: for<'a> fn(&'a Buffer<u32>) -> Launch<'a, u64> = sum_task;
    assert_eq!(rt.submit(pointer(&locked.lock().unwrap()))?.wait()?, 3);
    Ok(())
}
