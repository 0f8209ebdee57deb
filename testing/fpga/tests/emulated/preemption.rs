//! Stopping and reconfiguring.

use crate::kernels::*;
use crate::{open, until};
use kernel_runtime::prelude::*;

const LENGTH: u32 = 2000;

/// Fills every region with long tasks of both kinds, and interrupts them with urgent ones until they end.
fn preempt_often(regions: usize, settings: &str) {
    let rt = open(&format!("regions={regions},{settings}"));
    let input: Vec<u32> = (0..LENGTH).collect();
    let from = rt.buffer(&input).unwrap();
    // Longer each time, until a task of each kind has been caught running.
    for rounds in (0..6).map(|step| 2000 << step) {
        let mut outputs: Vec<_> = (0..2 * regions).map(|_| rt.buffer(&input).unwrap()).collect();
        let (copies, in_place) = outputs.split_at_mut(regions);
        let pairs = copies.iter_mut().zip(in_place).map(|(to, values)| {
            (
                rt.submit(scramble_task(&from, to, rounds)).unwrap(),
                rt.submit(scramble_in_place_task(values, rounds)).unwrap(),
            )
        });
        let pairs: Vec<_> = pairs.collect();
        // The pause grows, or on a slow machine each load would be followed by just one iteration.
        let mut pause = std::time::Duration::from_millis(3);
        while !pairs.iter().all(|(copy, in_place)| copy.is_finished() && in_place.is_finished()) {
            std::thread::sleep(pause);
            pause += pause / 4;
            assert_serves(&rt);
        }
        let mut expected = input.clone();
        let sum = scramble(&input, &mut expected, rounds);
        assert!(pairs.iter().all(|(copy, _)| copy.wait().unwrap() == sum), "{settings}");
        assert!(outputs.iter().all(|output| output.to_vec().unwrap() == expected), "{settings}");
        if pairs.iter().any(|pair| pair.0.stats().preemptions > 0)
            && pairs.iter().any(|pair| pair.1.stats().preemptions > 0)
        {
            return;
        }
    }
    panic!("nothing was preempted with {regions} regions and {settings}");
}

#[test]
fn results_are_exact_under_partial_reconfiguration() {
    for (regions, stop) in [(1, "cooperative"), (1, "reset"), (2, "reset"), (4, "cooperative")] {
        preempt_often(regions, &format!("stop={stop}"));
    }
}

#[test]
fn results_are_exact_under_full_reconfiguration() {
    for (regions, stop) in [(1, "cooperative"), (2, "cooperative"), (2, "reset"), (4, "reset")] {
        preempt_often(regions, &format!("stop={stop},reconfiguration=full"));
    }
}

#[test]
fn only_a_full_reconfiguration_stops_the_other_region() {
    for (reconfiguration, stops) in [("partial", false), ("full", true)] {
        let rt = open(&format!("reconfiguration={reconfiguration},partial_load_ms=30,full_load_ms=30"));
        let mut out = rt.zeros::<u32>(1000).unwrap();
        let long = rt.submit(endless_task(&mut out)).unwrap();
        until("it shows progress", || long.progress().total == 1000);
        let start = std::time::Instant::now();
        assert_serves(&rt);
        assert!(start.elapsed().as_millis() >= 30);
        assert_eq!((long.stats().preemptions > 0, long.is_finished()), (stops, false));
    }
}

/// One iteration never ends, so only a reset can take it out of its region.
#[kernel]
fn stuck_in_an_iteration(out: &mut [u32], step: u32) {
    #[parallel]
    for i in 0..out.len() {
        let mut value = 0u32;
        while i == 7 && value != 1 {
            value = value.wrapping_add(step);
        }
        out[i] = value;
    }
}

#[test]
fn a_reset_does_not_wait_for_a_checkpoint() {
    let rt = open("regions=1,stop=reset,watchdog_ms=0");
    let mut out = rt.zeros::<u32>(10).unwrap();
    let stuck = rt.submit(stuck_in_an_iteration_task(&mut out, 2)).unwrap();
    until("it is in that iteration", || stuck.progress().finished == 7);
    assert_serves(&rt);
    assert_eq!((stuck.stats().preemptions, stuck.is_finished()), (1, false));
}

#[kernel]
fn add(values: &mut [u32], amount: u32) {
    for i in 0..values.len() {
        values[i] += amount;
    }
}

#[test]
fn a_graph_changes_kernel_in_its_region() {
    for reconfiguration in ["partial", "full"] {
        let rt = open(&format!("regions=1,reconfiguration={reconfiguration}"));
        let mut expected = [1, 2, 3];
        let mut values = rt.buffer(&expected).unwrap();
        let mut graph = Graph::new();
        graph.add(add_task(&mut values, 5)).unwrap();
        graph.add(scramble_in_place_task(&mut values, 3)).unwrap();
        for _ in 0..2 {
            rt.submit(graph.launch()).unwrap().wait().unwrap();
            add(&mut expected, 5);
            scramble_in_place(&mut expected, 3);
        }
        assert_eq!(values.to_vec().unwrap(), expected);
    }
}

#[test]
fn a_graph_finishes_though_its_region_is_taken_again_and_again() {
    for stop in ["cooperative", "reset"] {
        let rt = open(&format!("regions=1,stop={stop}"));
        let mut expected = [1, 2, 3];
        let mut values = rt.buffer(&expected).unwrap();
        let mut graph = Graph::new();
        for _ in 0..40 {
            graph.add(add_task(&mut values, 5)).unwrap();
            add(&mut expected, 5);
        }
        let replay = rt.submit(graph.launch()).unwrap();
        until("the replay ends", || {
            assert_serves(&rt);
            replay.is_finished()
        });
        assert_eq!(values.to_vec().unwrap(), expected);
    }
}
