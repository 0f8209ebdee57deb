//! Kernels that never end and have no stop point. They still give way, show their progress and can be cancelled.

use harness::Target;
use kernel_runtime::prelude::*;
use kernel_runtime::{Device, Error, Task};
use std::time::{Duration, Instant};

/// Far longer than anything here takes.
const PATIENCE: Duration = Duration::from_secs(120);
const NEVER: u64 = u64::MAX;

#[kernel]
fn count_on_the_host(rounds: u64) -> u64 {
    let mut bits = 1u64;
    for round in 0..rounds {
        bits = bits.rotate_left(7) * 3 + round;
    }
    bits
}

#[kernel]
fn count_in_sequence(x: &mut [u64], rounds: u64) {
    for round in 0..rounds {
        x[round as usize % 2] = x[0].rotate_left(7) * 3 + round;
    }
}

#[kernel]
fn count_in_iterations(x: &mut [u64], rounds: u64) {
    #[parallel]
    for bits in x {
        let mut round = 0;
        while round != rounds {
            (*bits, round) = (bits.rotate_left(7) * 3 + round, round + 1);
        }
    }
}

#[kernel]
fn count_among_lanes(x: &mut [u64], rounds: u64) {
    #[parallel]
    for block in 0..x.len() / 4 {
        let mut shared = [0; 4];
        for _ in 0..rounds {
            #[parallel(lanes)]
            for lane in 0..4 {
                shared[lane] = x[block * 4 + lane];
            }
            #[parallel(lanes)]
            for lane in 0..4 {
                x[block * 4 + lane] += shared[3 - lane] + 1;
            }
        }
    }
}

fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Has urgent tasks run until one has preempted `task`.
fn interrupt<R>(rt: &Runtime, device: &Device, task: &Task<R>) {
    let before = task.stats().preemptions;
    until("it was preempted", || {
        let urgent = rt.submit(count_on_the_host_task(3).on(device).priority(0)).unwrap();
        assert_eq!(urgent.wait_timeout(PATIENCE).expect("it gives way").unwrap(), count_on_the_host(3));
        task.stats().preemptions > before || task.is_finished()
    });
}

fn endless<R: std::fmt::Debug>(rt: &Runtime, device: &Device, task: Task<R>) {
    interrupt(rt, device, &task);
    task.suspend().unwrap();
    task.resume().unwrap();
    interrupt(rt, device, &task);
    assert!(task.wait_timeout(Duration::from_millis(1)).is_none());
    task.cancel();
    assert!(matches!(task.wait_timeout(PATIENCE), Some(Err(Error::Cancelled { .. }))));
}

pub fn endless_loops(on: &Target) {
    let (rt, device) = on.device().unwrap();
    endless(rt, device, rt.submit(count_on_the_host_task(NEVER).on(device)).unwrap());
    for launch in [count_in_sequence_task, count_in_iterations_task, count_among_lanes_task] {
        let mut x = rt.zeros(1000).unwrap();
        endless(rt, device, rt.submit(launch(&mut x, NEVER).on(device)).unwrap());
    }
}

pub fn dropping_the_runtime(on: &Target) {
    let rt = Runtime::builder().devices(on.name()).build().unwrap();
    let (mut x, device) = (rt.zeros(1000).unwrap(), rt.devices()[0].clone());
    let task = rt.submit(count_in_iterations_task(&mut x, NEVER)).unwrap();
    interrupt(&rt, &device, &task);
    drop(rt);
    assert!(matches!(task.wait(), Err(Error::Cancelled { .. })));
}

fn progresses<R>(task: Task<R>) {
    let mut seen = 0;
    for _ in 0..2 {
        until("its progress moved", || task.progress().finished > seen);
        seen = task.progress().finished;
    }
    assert_eq!(task.progress().total, NEVER);
    task.cancel();
}

pub fn progress_in_sequential_loops(on: &Target) {
    let (rt, device) = on.device().unwrap();
    progresses(rt.submit(count_on_the_host_task(NEVER).on(device)).unwrap());
    progresses(rt.submit(count_in_sequence_task(&mut rt.zeros(2).unwrap(), NEVER).on(device)).unwrap());
}

/// Each of three tasks is paused while a more urgent one runs, and the last of them is then saved.
pub fn three_priorities_deep(on: &Target) {
    let (rt, device) = on.device().unwrap();
    for rounds in (10..30).map(|power| 1 << power) {
        let initial: Vec<u64> = (0..40).collect();
        let (mut expected, mut tasks) = (initial.clone(), Vec::new());
        count_in_iterations(&mut expected, rounds);
        let mut buffers = [(); 3].map(|()| rt.buffer(&initial).unwrap());
        for (x, priority) in buffers.iter_mut().zip([30, 20, 10]) {
            let task = rt.submit(count_in_iterations_task(x, rounds).on(device).priority(priority)).unwrap();
            interrupt(rt, device, &task);
            tasks.push(task);
        }
        let is_nested = tasks.iter().all(|task| !task.is_finished());
        let folder = tempfile::tempdir().unwrap();
        let is_saved = tasks[0].snapshot(folder.path().join("paused")).is_ok();
        for (task, x) in tasks.iter().zip(&buffers) {
            task.wait().unwrap();
            assert_eq!(x.to_vec().unwrap(), expected);
        }
        if is_saved {
            let mut x = rt.zeros(40).unwrap();
            let launch =
                count_in_iterations_task(&mut x, rounds).restore(folder.path().join("paused")).unwrap();
            rt.submit(launch.on(device)).unwrap().wait().unwrap();
            assert_eq!(x.to_vec().unwrap(), expected);
        }
        if is_nested {
            return;
        }
    }
    panic!("the three were never paused at once");
}
