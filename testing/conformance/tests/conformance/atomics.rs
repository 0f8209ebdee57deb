//! `std`'s atomics. Each kernel's result is the same for every order of its iterations.

use crate::inputs::random;
use harness::{Target, check};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("atomics.rs");

#[kernel]
mod kernels {
    use std::sync::atomic::Ordering::Relaxed;
    use std::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64};

    #[kernel]
    pub fn fetches(
        x: &[u32],
        a: &[AtomicU32],
        b: &[AtomicI32],
        c: &[AtomicU64],
        d: &[AtomicI64],
    ) -> [u64; 3] {
        let (mut tickets, mut swapped, mut ones) = (0, 0, 0);
        #[parallel]
        for &v in x {
            tickets += a[0].fetch_add(3, Relaxed) as u64;
            a[1].fetch_max(v, Relaxed);
            a[2].fetch_and(v | 0xF0F0, Relaxed);
            ones += a[3].fetch_nand(u32::MAX, Relaxed) as u64 & 1;
            b[0].fetch_min(v as i32, Relaxed);
            b[1].fetch_sub(v as i32, Relaxed);
            b[2].store(7, Relaxed);
            swapped += c[0].swap(v as u64, Relaxed);
            c[1].fetch_xor((v as u64) << 20, Relaxed);
            c[2].fetch_or(1 << (v % 50), Relaxed);
            d[0].fetch_max(-(v as i64) << 8, Relaxed);
            _ = d[1].fetch_update(Relaxed, Relaxed, |old| if v % 2 == 0 { Some(old * 3) } else { None });
        }
        [tickets, swapped + c[0].swap(0, Relaxed), ones]
    }

    #[kernel]
    pub fn claim(
        vertices: &[u32],
        owners: &[AtomicU32],
        count: &[AtomicU32],
        slots: &mut [u32],
        rounds: u32,
    ) {
        for round in 0..rounds {
            #[parallel]
            for &v in vertices {
                if owners[v as usize].compare_exchange(round, round + 1, Relaxed, Relaxed).is_ok() {
                    let slot = count[0].fetch_add(1, Relaxed);
                    slots[slot as usize % slots.len()] += slot;
                }
            }
        }
    }

    #[kernel]
    pub fn in_lanes(next: &[AtomicU32], own: &[AtomicU32], out: &mut [u32], groups: usize) {
        #[parallel]
        for group in 0..groups {
            let first = next[0].fetch_add(8, Relaxed);
            #[parallel(lanes)]
            for lane in 0..8 {
                own[group].fetch_add(lane, Relaxed);
            }
            #[parallel(lanes)]
            for lane in 0..8 {
                out[(first + lane) as usize] = first + lane + own[group].load(Relaxed);
            }
        }
    }

    #[kernel]
    pub fn only_loads(a: &[AtomicU32], b: &[AtomicU64], out: &mut [u64]) -> u32 {
        #[parallel]
        for (i, out) in out.iter_mut().enumerate() {
            *out = a[i % 2].load(Relaxed) as u64 + b[0].load(Relaxed);
        }
        a[1].load(Relaxed)
    }
}
use kernels::*;

pub fn every_method(on: &Target) {
    check!(on, only_loads(&raw mut [5u32, 9], &raw mut [1u64 << 40], &mut [0; 7]));
    let x = random(on.size(9, 30_001), |bits| bits as u32);
    check!(
        on,
        fetches(
            &x,
            &raw mut [5u32, 0, !0, 0],
            &raw mut [0; 3],
            &raw mut [9u64, 0, 0],
            &raw mut [i64::MIN, 1]
        )
    );
}

pub fn claims_stop(on: &Target) {
    crate::settings::until_stopped_in_small_loops(on, |on, scale| {
        let (n, count) = (on.size(12, 100_003), on.size(5, 20_000));
        let vertices = random(n, |bits| (bits % count as u64) as u32);
        check!(
            on,
            claim(&vertices, &raw mut vec![0u32; count], &raw mut [0u32], &mut [0; 7], 2 * scale as u32)
        );
    });
}

pub fn between_and_in_lanes(on: &Target) {
    let groups = on.size(2, 300);
    check!(on, in_lanes(&raw mut [0u32], &raw mut vec![1u32; groups], &mut vec![0; 8 * groups], groups));
}
