//! Kernels that cannot run or do not end. After each, the region serves the next task.

use crate::kernels::*;
use crate::open;
use kernel_runtime::Error;
use kernel_runtime::prelude::*;

fn error_of<R>(rt: &Runtime, launch: Launch<'_, R>) -> Error {
    let error = rt.submit(launch).and_then(|task| task.wait()).err().unwrap();
    assert_serves(rt);
    error
}

/// Each form of loop, none with a checkpoint, runs `rounds` times.
#[kernel]
fn count(form: u32, rounds: u64) -> u64 {
    let (mut value, mut left) = (0u64, rounds);
    match form {
        0 => {
            for round in 0..rounds {
                value = value.rotate_left(1) ^ round;
            }
        }
        1 => {
            while left > 0 {
                value = value.rotate_left(1) ^ left;
                left -= 1;
            }
        }
        2 => loop {
            for short in 0..4 {
                value = value.rotate_left(1) ^ left ^ short;
            }
            if left == 0 {
                break;
            }
            left -= 1;
        },
        3 => {
            for round in (0..=rounds).rev().step_by(3) {
                value = value.rotate_left(1) ^ round;
            }
        }
        _ => {
            while left > 0 {
                left -= 1;
                if left > 5 {
                    continue;
                }
                checkpoint!();
                value += left;
            }
        }
    }
    value
}

#[test]
fn a_long_loop_of_any_form_is_not_hung_and_can_be_cancelled() {
    let rt = open("regions=5,watchdog_ms=1000");
    rt.install(&count_task(0, 0)).unwrap();
    let tasks = [0, 1, 2, 3, 4].map(|form| rt.submit(count_task(form, 1 << 60)).unwrap());
    std::thread::sleep(std::time::Duration::from_millis(1800));
    assert_eq!(tasks.each_ref().map(|task| task.is_finished()), [false; 5]);
    tasks.iter().for_each(|task| task.cancel());
    for (form, task) in (0..).zip(tasks) {
        assert!(task.wait().is_err());
        assert_eq!(rt.submit(count_task(form, 100)).unwrap().wait().unwrap(), count(form, 100));
    }
}

#[test]
fn a_fault_names_its_line_and_values() {
    let rt = open("regions=1");
    let (from, mut to) = (rt.zeros::<u32>(2).unwrap(), rt.zeros::<u32>(3).unwrap());
    let error = error_of(&rt, scramble_task(&from, &mut to, 1)).to_string();
    assert!(error.contains("kernels.rs:9: index out of bounds: the len is 2 but the index is 2"), "{error}");
}

#[kernel]
fn four_buffers(a: &[u32], b: &[u32], c: &[u32], d: &[u32]) -> u32 {
    a[0] + b[0] + c[0] + d[0]
}

macro_rules! hidden {
    ($name:ident) => {
        #[kernel]
        fn $name(value: u32) -> u32 {
            value + 1
        }
    };
}

hidden!(from_a_macro);

#[test]
fn a_kernel_that_was_not_built_says_why() {
    let rt = open("");
    let a = rt.buffer(&[1]).unwrap();
    for (error, reason) in [
        (error_of(&rt, four_buffers_task(&a, &a, &a, &a)), "needs `buffers = 4` (the shell has 3)"),
        (error_of(&rt, from_a_macro_task(1)), "one that a macro writes"),
    ] {
        let error = error.to_string();
        assert!(error.contains("not built for fpga") && error.contains(reason), "{error}");
    }
    let cpu = Runtime::builder().devices("cpu").build().unwrap();
    let a = cpu.buffer(&[1]).unwrap();
    assert_eq!(cpu.submit(four_buffers_task(&a, &a, &a, &a)).unwrap().wait().unwrap(), 4);
}

#[test]
fn a_buffer_that_does_not_fit_is_refused() {
    let rt = open("memory_mib=1");
    let error = match rt.zeros::<u32>(1 << 19) {
        Ok(mut values) => error_of(&rt, scramble_in_place_task(&mut values, 1)),
        Err(error) => error,
    };
    assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
}
