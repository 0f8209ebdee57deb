//! What only a real card shows of recordings, early folds and pauses: `cargo test -p kernel-runtime -- --ignored on_card`.

use crate::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

#[kernel]
fn blend(values: &mut [u32], position: u32, steps: u32) {
    for _ in 0..steps {
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(31).wrapping_add(position);
        }
    }
}

/// What launches of [`blend`] make of any value: a factor and a term.
fn blended((factor, term): (u32, u32), position: u32, steps: u32) -> (u32, u32) {
    (0..steps).fold((factor, term), |(factor, term), _| {
        (factor.wrapping_mul(31), term.wrapping_mul(31).wrapping_add(position))
    })
}

#[kernel]
fn totals(values: &[u32]) -> (f32, u64) {
    let (mut rough, mut exact) = (0.0, 0);
    #[parallel]
    for i in 0..values.len() {
        rough += values[i] as f32;
        exact += values[i] as u64;
    }
    (rough, exact)
}

#[kernel]
fn put(values: &mut [u32], #[specialize] value: u32) {
    values[0] = value;
}

/// Runs `work` beside urgent tasks at random moments, and beside a thread that loads new modules.
fn disturbed(rt: &Runtime, work: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        for (loads, longest_pause) in [(false, 400), (true, 5000)] {
            let is_over = &is_over;
            scope.spawn(move || {
                let (mut values, mut random) = (rt.zeros(1).unwrap(), fastrand::Rng::with_seed(1));
                for value in (0..).take_while(|_| !is_over.load(Ordering::Relaxed)) {
                    std::thread::sleep(Duration::from_micros(random.u64(..longest_pause)));
                    if loads {
                        rt.install(&put_task(&mut values, value)).unwrap();
                    } else {
                        rt.submit(blend_task(&mut values, 1, 1).priority(0)).unwrap().wait().unwrap();
                    }
                }
            });
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_over.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn replays_that_are_updated_and_preempted_lose_nothing() {
    let rt = Runtime::builder().devices("cuda").build().unwrap();
    // Many small dispatches, and some that draw claims, in batches or alone.
    let lengths = [100, 100, 100, 50_000, 50_000, 50_000, 3_000_000, 9_000_000];
    let mut buffers = lengths.map(|length| rt.buffer(&Vec::from_iter(0..length)).unwrap());
    let (mut effects, mut random, mut graph) = ([(1, 0); 8], fastrand::Rng::with_seed(2), Graph::new());
    let mut launches: Vec<_> =
        (0..200).map(|_| (random.usize(..8), random.u32(..), random.u32(..4))).collect();
    for &(index, position, steps) in &launches {
        graph.add(blend_task(&mut buffers[index], position, steps)).unwrap();
    }
    let mut preemptions = 0;
    let mut replay = || {
        let changed = random.usize(..launches.len());
        let (index, position, steps) = &mut launches[changed];
        *position = random.u32(..);
        graph.update(changed, blend_task(&mut buffers[*index], *position, *steps)).unwrap();
        for launch in [graph.launch(), blend_task(&mut buffers[0], 7, 500)] {
            let task = rt.submit(launch).unwrap();
            task.wait().unwrap();
            preemptions += task.stats().preemptions;
        }
        for &(index, position, steps) in launches.iter().chain(&[(0, 7, 500)]) {
            effects[index] = blended(effects[index], position, steps);
        }
    };
    (0..20).for_each(|_| replay());
    disturbed(&rt, || (0..200).for_each(|_| replay()));
    assert!(preemptions > 100, "{preemptions}");
    for (buffer, (factor, term)) in buffers.iter().zip(effects) {
        let expected = (0..buffer.len() as u32).map(|value| value.wrapping_mul(factor).wrapping_add(term));
        assert!(buffer.to_vec().unwrap().into_iter().eq(expected));
    }
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn a_reduction_has_the_same_bits_however_it_is_stopped() {
    let rt = Runtime::builder().devices("cuda").build().unwrap();
    let numbers = Vec::from_iter(0..50_000_000u32);
    let values = rt.buffer(&numbers).unwrap();
    let run = || rt.submit(totals_task(&values)).unwrap().wait().unwrap();
    let first = run();
    assert_eq!(first.1, totals(&numbers).1);
    disturbed(&rt, || (0..3000).for_each(|_| assert_eq!(run(), first)));
}

#[test]
#[ignore = "it needs an NVIDIA GPU"]
fn memory_that_is_freed_goes_back_and_too_much_is_refused() {
    let rt = Runtime::builder().devices("cuda").build().unwrap();
    let allocate = || rt.devices()[0].allocate::<u8>(1 << 30);
    let most = [(); 2].map(|()| std::iter::from_fn(|| allocate().ok()).collect::<Vec<_>>().len());
    assert!(most[0] > 0 && most[0] == most[1], "{most:?}");
    let error = rt.devices()[0].allocate::<u8>((most[0] + 1) << 30).unwrap_err();
    assert!(matches!(error, crate::Error::OutOfMemory { .. }), "{error}");
}
