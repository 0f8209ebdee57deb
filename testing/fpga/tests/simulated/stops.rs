//! A stop, and a reset, at every cycle of a run.

use crate::memory::{tally, tally_task};
use crate::speed::{BLURS, blur, finish};
use crate::{open, pixels};
use kernel_runtime::Stats;
use kernel_runtime::prelude::*;

/// Runs a task with a stop at each cycle in turn, until that comes after its end.
fn at_every_cycle(name: &str, stop: &str, run: impl Fn(&Runtime) -> Stats) {
    let length = run(&open(&format!("stop={stop},latency=12,stall_percent=20"))).cycles;
    let rt = open(&format!("stop={stop},latency=12,stall_percent=20,stop_at=1"));
    let runs: Vec<_> = (0..length + length / 8).map(|_| run(&rt)).collect();
    let stopped = runs.iter().filter(|stats| stats.last_stop_cycles.is_some()).count();
    println!("{name}, {stop}: {stopped} of {} runs were stopped", runs.len());
    assert!(stopped as u64 > length / 2, "{stopped} stops in {length} cycles");
    assert_eq!(runs.last().unwrap().last_stop_cycles, None, "the last stop comes after the end");
}

#[test]
fn a_blur_is_stopped_at_every_cycle() {
    for (name, plain, launch) in BLURS {
        at_every_cycle(name, "cooperative", |rt| blur(rt, (plain, launch), [3, 7], 2));
    }
}

#[test]
fn a_blur_is_reset_at_every_cycle() {
    for (name, plain, launch) in BLURS {
        at_every_cycle(name, "reset", |rt| blur(rt, (plain, launch), [3, 7], 2));
    }
}

/// Each loop may be run again from a commit, but not after the other has begun. The sum shows any work that is repeated.
#[kernel]
fn there_and_back(values: &mut [i32], scratch: &mut [i32], rounds: u32) -> i32 {
    let mut sum = 0;
    for_save!(_, 0..rounds, {
        #[parallel]
        for i in 0..values.len() {
            scratch[i] = values[values.len() - 1 - i] * 3 + 1;
        }
        checkpoint!();
        #[parallel]
        for i in 0..values.len() {
            values[i] = scratch[i];
            sum += scratch[i];
        }
    });
    sum
}

#[test]
fn a_kernel_that_overwrites_its_input_is_stopped_and_reset_at_every_cycle() {
    for stop in ["cooperative", "reset"] {
        at_every_cycle("there and back", stop, |rt| {
            let mut wanted = pixels(21);
            let (mut values, mut scratch) = (rt.buffer(&wanted).unwrap(), rt.buffer(&[0; 21]).unwrap());
            let (sum, stats) = finish(rt.submit(there_and_back_task(&mut values, &mut scratch, 2)).unwrap());
            assert_eq!(
                (sum, values.to_vec().unwrap()),
                (there_and_back(&mut wanted, &mut [0; 21], 2), wanted)
            );
            stats
        });
    }
}

/// It is not safe to replay, so it is never reset.
#[test]
fn a_kernel_that_works_in_place_is_stopped_at_every_cycle() {
    at_every_cycle("in place", "reset", |rt| {
        let (mut wanted, mut wanted_counts) = (pixels(50), [0; 40]);
        let (mut values, mut counts) = (rt.buffer(&wanted).unwrap(), rt.buffer(&wanted_counts).unwrap());
        let (seen, stats) = finish(rt.submit(tally_task(&mut values, &mut counts)).unwrap());
        assert_eq!(seen, tally(&mut wanted, &mut wanted_counts));
        assert_eq!((values.to_vec().unwrap(), counts.to_vec().unwrap()), (wanted, wanted_counts.into()));
        stats
    });
}
