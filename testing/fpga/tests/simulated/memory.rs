//! Loads see earlier stores, whatever the caches, the bursts and the memory's timing do.

use crate::speed::finish;
use crate::{open, pixels};
use kernel_runtime::prelude::*;

/// A stream in place, bytes that are updated at random, and an array that is live at every stop.
#[kernel]
pub fn tally(values: &mut [i32], counts: &mut [u8]) -> [u16; 40] {
    let mut seen = [0; 40];
    for_save!(i, 0..values.len(), {
        let value = values[i];
        values[i] = value * 5 + 1;
        counts[value as usize % 40] += 1;
        seen[i % 40] ^= value as u16;
    });
    seen
}

/// Each move reads two places and writes a third.
#[kernel]
fn shuffle(moves: &[[u32; 3]], cells: &mut [u32]) {
    for step in moves {
        cells[step[2] as usize] = cells[step[0] as usize].rotate_left(5) ^ cells[step[1] as usize];
    }
}

/// Iterations overlap in the first two loops, which store behind and ahead of their loads, and cannot in the last.
#[kernel]
fn slide(cells: &mut [u32]) {
    for i in 0..cells.len() - 1 {
        cells[i] = cells[i] * 3 + 7;
    }
    for i in 0..cells.len() - 300 {
        cells[i + 300] = cells[i] + cells[i + 1];
    }
    for i in 0..cells.len() - 2 {
        cells[i + 2] = cells[i] ^ 0x55;
    }
}

const MEMORIES: [&str; 4] = [
    "latency=1,stall_percent=0",
    "seed=1",
    "latency=3,stall_percent=60,seed=2",
    "latency=200,stall_percent=10,seed=3",
];

#[test]
fn random_moves_see_each_other() {
    for (seed, memory) in (0..).zip(MEMORIES) {
        let (rt, mut random) = (open(memory), fastrand::Rng::with_seed(seed));
        // Runs of neighbours, jumps between lines that share a place in the cache, and jumps at random.
        let mut places = [0_u32; 3];
        let mut next =
            |place: u32| (place + [1, 1, 1, 0, 15, 1024, 2048, random.u32(..6000)][random.usize(..8)]) % 6000;
        let moves: Vec<_> = (0..1500)
            .map(|step| {
                places = places.map(&mut next);
                places.rotate_left(usize::from(step % 7 == 0));
                places
            })
            .collect();
        let mut wanted: Vec<_> = (0..6000).collect();
        let (list, mut cells) = (rt.buffer(&moves).unwrap(), rt.buffer(&wanted).unwrap());
        shuffle(&moves, &mut wanted);
        rt.submit(shuffle_task(&list, &mut cells)).unwrap().wait().unwrap();
        assert!(cells.to_vec().unwrap() == wanted, "{memory}");
    }
}

#[test]
fn streams_in_place_see_their_own_stores() {
    for memory in MEMORIES {
        let (rt, mut wanted) = (open(memory), (0..5000).collect::<Vec<_>>());
        let mut cells = rt.buffer(&wanted).unwrap();
        // A part that starts and ends within lines.
        slide(&mut wanted[5..4990]);
        let stats = finish(rt.submit(slide_task(&mut cells.slice_mut(5..4990).unwrap())).unwrap()).1;
        assert!(cells.to_vec().unwrap() == wanted, "{memory}");
        println!("three loops in place, {memory}: {:.2} cycles an element", stats.cycles as f64 / 15_000.0);
    }
}

#[test]
fn a_run_sees_what_the_host_wrote_since_the_last() {
    let rt = open("regions=1");
    let (mut values, mut counts) = (rt.buffer(&[0; 100]).unwrap(), rt.buffer(&[0; 40]).unwrap());
    let mut wanted_counts = [0; 40];
    for round in 0..3 {
        let mut wanted = pixels(100 + round)[..100].to_vec();
        values.write(&wanted).unwrap();
        let seen = rt.submit(tally_task(&mut values, &mut counts)).unwrap().wait().unwrap();
        assert_eq!(seen, tally(&mut wanted, &mut wanted_counts));
        assert_eq!((values.to_vec().unwrap(), counts.to_vec().unwrap()), (wanted, wanted_counts.into()));
    }
}
