//! Batching, running ahead, going back, and the three ways to stop.

use super::*;
use crate::device::backend::{Job, RunControl};
use crate::device::gpu::stop::StopMethod;
use kernel_abi::gpu::control::RECORD_COUNT;

/// Has sequential code on the device, an array in the context, two reductions, and inputs that spill.
#[kernel]
fn medley(values: &mut [u32], weights: [u64; 20], rounds: u32) -> u64 {
    let mut table = [0u32; 8];
    let mut result = 0u64;
    for round in 0..rounds {
        for_save!(i, 0..600, {
            table[i % 8] = table[i % 8].wrapping_mul(3).wrapping_add(values[i]);
        });
        let (mut sum, mut least) = (0u64, u32::MAX);
        #[parallel]
        for i in 0..values.len() {
            let value = values[i].wrapping_mul(7).wrapping_add(table[i % 8]);
            values[i] = value;
            sum += value as u64 * weights[(i + round as usize) % 20];
            least = least.min(value);
        }
        result = result.wrapping_mul(5).wrapping_add(sum).wrapping_add(least as u64);
    }
    result
}

/// Suspends a task again and again until it ends, and gives how often it was stopped in mid-run.
fn pester<R>(task: &Task<R>) -> u64 {
    let mut random = fastrand::Rng::with_seed(3);
    for pause in (100..).step_by(50).take_while(|_| !task.is_finished()) {
        std::thread::sleep(Duration::from_micros(random.u64(..pause)));
        task.suspend().unwrap();
        task.resume().unwrap();
    }
    task.stats().preemptions as u64
}

pub(super) fn stops_lose_nothing(device: &str, switches: &str, method: StopMethod) {
    // The self-test goes by the clock, so a machine that keeps stalling can hide the flag from it.
    let mut opened = (0..3).map_while(|_| open(device, switches)).map(|(gpu, _)| gpu).peekable();
    let Some(first) = opened.peek().map(|gpu| gpu.slots[0].flag.method) else { return };
    let gpu = opened.find(|gpu| gpu.slots[0].flag.method == method);
    let gpu = gpu.unwrap_or_else(|| panic!("it stops by {first:?}, and not by {method:?}"));
    let rt = runtime(gpu);
    let mut expected: Vec<u32> = (0..100_003).collect();
    let mut values = rt.buffer(&expected).unwrap();
    let weights = std::array::from_fn(|index| index as u64 * 1000 + 1);

    // A busy machine may let a whole task through, so there are as many rounds as it takes.
    let mut stops = [0, 0];
    for _ in 0..50 {
        let task = rt.submit(medley_task(&mut values, weights, 4)).unwrap();
        stops[0] += pester(&task);
        assert_eq!(task.wait().unwrap(), medley(&mut expected, weights, 4));

        let mut graph = Graph::new();
        for steps in [3, 0, 1, 9, 2, 5] {
            graph.add(stir_task(&mut values, steps)).unwrap();
            stir(&mut expected, steps);
        }
        stops[1] += pester(&rt.submit(graph.launch()).unwrap());
        // These are small, so that their batches take fixed serial numbers and come again.
        let (mut few, mut few_expected) = (rt.buffer(&[1, 2, 3]).unwrap(), [1, 2, 3]);
        pester(&rt.submit(stir_task(&mut few, 200)).unwrap());
        stir(&mut few_expected, 200);
        assert_eq!(few.to_vec().unwrap(), few_expected);
        assert!(values.to_vec().unwrap() == expected);
        if stops.iter().all(|&stops| stops >= 5) {
            return;
        }
    }
    panic!("the tasks were stopped only {stops:?} times");
}

#[test]
fn vulkan_finds_and_stops_by_a_mapped_flag() {
    stops_lose_nothing("vulkan", "", StopMethod::MappedFlag);
}

#[test]
fn vulkan_stops_by_a_transfer() {
    stops_lose_nothing("vulkan", "stop=transfer,staging", StopMethod::TransferQueue);
}

#[test]
fn vulkan_stops_by_short_dispatches() {
    stops_lose_nothing(
        "vulkan",
        "stop=short,staging,non-coherent,no-timestamps",
        StopMethod::ShortDispatches,
    );
}

#[test]
fn level_zero_stops_by_short_launches() {
    stops_lose_nothing("level-zero:0", "", StopMethod::ShortDispatches);
}

#[test]
fn level_zero_finds_and_stops_by_a_flag_where_the_device_allows_one() {
    stops_lose_nothing("level-zero:1", "", StopMethod::MappedFlag);
}

/// Lavapipe has one queue, so only here does the transfer land while a dispatch runs.
#[test]
fn level_zero_stops_by_a_transfer_beside_the_dispatch() {
    stops_lose_nothing("level-zero:1", "stop=transfer,one-queue", StopMethod::TransferQueue);
}

#[test]
fn every_run_makes_progress() {
    for (device, switches) in
        [("vulkan", "stop=mapped"), ("vulkan", "stop=short"), ("level-zero:1", "stop=transfer,one-queue")]
    {
        let Some((gpu, _)) = open(device, switches) else { continue };
        crate::tests::progress::every_run_makes_progress(&gpu);
    }
}

#[test]
fn the_self_test_passes_over_a_flag_that_is_not_seen() {
    let Some((mut gpu, _)) = open("vulkan", "stop=short") else { return };
    // Its fill waits behind the dispatch on lavapipe's one queue.
    gpu.slots[0].flag =
        crate::device::gpu::stop::StopFlag::new(gpu.driver.as_ref(), StopMethod::TransferQueue)
            .unwrap()
            .into();
    assert!(!crate::device::gpu::self_test::flag::is_seen(&gpu).unwrap());
}

#[test]
fn batches_that_overrun_their_slice_are_launched_again() {
    let commands = |slice: u32| {
        let (gpu, seen) = open("vulkan", &format!("stop=mapped,groups=1,slice={slice}"))?;
        *lock(&seen) = Seen::default();
        check_stir(&runtime(gpu), 100_000, 20).unwrap();
        Some(lock(&seen).batches.iter().map(Vec::len).sum::<usize>())
    };
    let Some(uninterrupted) = commands(60_000_000) else { return };
    // On a busy machine every batch may end before the host looks.
    assert!((0..20).any(|_| commands(1) > Some(uninterrupted)));
}

#[test]
fn small_dispatches_go_in_batches_and_the_records_wrap() {
    let Some((gpu, seen)) = open("vulkan", "stop=mapped,slice=60000000,groups=1,batch=16") else { return };
    let rt = runtime(gpu);
    check_stir(&rt, 1, 1).unwrap();
    *lock(&seen) = Seen::default();
    check_stir(&rt, 1, 1).unwrap();
    assert!(matches!(&lock(&seen).batches[..], [batch] if matches!(batch[..], [Command::Dispatch { .. }])));
    assert_eq!(lock(&seen).allocations, 0);

    // These draw claims, so that the records which come round again are not zero.
    check_stir(&rt, 50_000, 8).unwrap();
    *lock(&seen) = Seen::default();
    check_stir(&rt, 1, 160).unwrap();
    assert_eq!(lock(&seen).batches.len(), 10);
    let fills = || {
        lock(&seen).batches.concat().iter().filter(|command| matches!(command, Command::Fill { .. })).count()
    };
    for _ in 0..RECORD_COUNT / 16 {
        if fills() == 0 {
            check_stir(&rt, 3000, 16).unwrap();
        }
    }
    check_stir(&rt, 50_000, 24).unwrap();
    assert_eq!(fills(), 1);
}

#[kernel]
fn blend(values: &mut [u32], position: u32) {
    #[parallel]
    for i in 0..values.len() {
        values[i] = values[i].wrapping_mul(31).wrapping_add(position);
    }
}

/// The longer buffer's dispatches draw claims, so their records must be cleared for each replay.
#[test]
fn a_graph_gives_the_same_batches_at_each_replay_but_for_the_scalars_that_changed() {
    for length in [10, 3000] {
        let Some((gpu, seen)) = open("vulkan", "stop=mapped,slice=60000000,groups=1,batch=4") else { return };
        let (rt, mut expected, mut graph) = (runtime(gpu), vec![1; length], Graph::new());
        let (mut values, mut positions) = (rt.buffer(&expected).unwrap(), Vec::from_iter(0..18));
        positions.iter().for_each(|&position| graph.add(blend_task(&mut values, position)).unwrap());
        let mut replay = |graph: &Graph, values: &Buffer<u32>, positions: &[u32]| {
            *lock(&seen) = Seen::default();
            rt.submit(graph.launch()).unwrap();
            positions.iter().for_each(|&position| blend(&mut expected, position));
            assert!(values.to_vec().unwrap() == expected);
            let Seen { batches, keys, .. } = std::mem::take(&mut *lock(&seen));
            assert_eq!(batches.len(), keys.len());
            (batches.concat(), keys)
        };
        let [_, _, third, fourth] = [(); 4].map(|()| replay(&graph, &values, &positions));
        assert!(third == fourth);
        positions[5] = 1000;
        graph.update(5, blend_task(&mut values, 1000)).unwrap();
        let (commands, keys) = replay(&graph, &values, &positions);
        assert_eq!(
            (commands.iter().zip(&third.0).filter(|(now, then)| now != then).count(), keys),
            (1, third.1)
        );
    }
}

#[test]
fn reductions_that_are_folded_as_they_run_lose_nothing() {
    #[kernel]
    fn totals(values: &[u64]) -> (f32, u64) {
        let (mut sum, mut common) = (0.0, u64::MAX);
        #[parallel]
        for i in 0..values.len() {
            sum += values[i] as u16 as f32;
            common &= values[i] | 0xffff;
        }
        (sum, common)
    }
    // Most claims' `common` has the bits of a result that has not arrived.
    let sparse: Vec<u64> =
        (0..3_000_000).map(|i| !(i * i % 65_521) & !(u64::from(i == 2_500_000) << 40)).collect();
    let dense: Vec<u64> = sparse.iter().map(|value| value >> 1).collect();
    let results = ["", "fold-early"].map(|switch| {
        let rt = runtime(open("vulkan", &format!("stop=mapped,{switch}"))?.0);
        let run = |values: &[u64], is_pestered| {
            let task = rt.submit(totals_task(&rt.buffer(values).unwrap())).unwrap();
            if is_pestered {
                pester(&task);
            }
            assert_eq!(task.wait().unwrap().1, totals(values).1);
            task.wait().unwrap().0
        };
        Some([run(&dense, false), run(&sparse, false), run(&dense, true), run(&dense[..999_999], false)])
    });
    assert_eq!(results[0], results[1]);
}

#[kernel]
fn fails_twice(values: &mut [u32], bad_step: usize, divisor: usize) -> usize {
    for step in 0..4 {
        #[parallel]
        for i in 0..values.len() {
            values[i + (step == bad_step) as usize] = 1;
        }
    }
    bad_step / divisor
}

#[test]
fn the_first_fault_counts_though_the_host_has_run_past_it() {
    for device in ["vulkan", "level-zero:0"] {
        let Some((gpu, _)) = open(device, "") else { continue };
        let rt = runtime(gpu);
        let run = |bad_step, divisor| {
            let mut values = rt.zeros(1000).unwrap();
            rt.submit(fails_twice_task(&mut values, bad_step, divisor))
                .unwrap()
                .wait()
                .map_err(|error| error.to_string())
        };
        assert!(run(2, 0).unwrap_err().contains("the len is 1000 but the index is 1000"));
        assert!(run(9, 0).unwrap_err().contains("divide by zero"));
        assert_eq!(run(9, 3), Ok(3));
    }
}

#[kernel]
fn mark_ends(bytes: &mut [u8]) -> u8 {
    let last = bytes.len() - 1;
    bytes[0] = 1;
    bytes[last] += 2;
    bytes[last]
}

#[test]
fn a_kernel_reaches_the_end_of_a_buffer_above_4_gib() {
    const BYTES: usize = (4 << 30) + 5;
    let Some((gpu, _)) = open("level-zero:0", "") else { return };
    let rt = Runtime::builder().devices("cpu").build().unwrap();
    let work = mark_ends_task(&mut rt.zeros(1).unwrap()).request.work;
    // Without the engine, which would write all of it.
    let memory = gpu.allocate(BYTES).unwrap();
    memory.write(BYTES - 1, &[40]).unwrap();
    let mut context = work.new_contexts();
    let (kernel, buffers) = (work.steps[0].kernel, vec![Some(memory.as_ref())]);
    let job = Job { kernel, arguments: &[BYTES as u64], buffers, starts: &[0], context: &mut context };
    let report = gpu.run(0, &mut [job], &RunControl::default()).unwrap();
    let mut last = [0];
    memory.read(BYTES - 1, &mut last).unwrap();
    assert_eq!((work.results(&context)[0], last[0]), (42, 42));
    assert!(report.device_time > Duration::ZERO && report.device_time < Duration::from_secs(60));
}

#[test]
fn a_waiter_runs_its_own_launch_and_a_brief_one_is_relieved() {
    let Some((gpu, seen)) = open("vulkan", "stop=mapped") else { return };
    let (rt, here) = (runtime(gpu), std::thread::current().id());
    check_stir(&rt, 10, 1).unwrap();
    assert_ne!(lock(&seen).thread, Some(here), "a first run is the slot's");
    // The slot's thread may be quicker at any one try.
    assert!((0..1000).any(|_| check_stir(&rt, 10, 3).is_ok() && lock(&seen).thread == Some(here)));

    let was_relieved = (0..1000).any(|_| {
        let mut values = rt.zeros(10).unwrap();
        let task = rt.submit(stir_task(&mut values, u32::MAX)).unwrap();
        task.engine.take_over(&task.state, true);
        let stops = task.stats().preemptions;
        lock(&seen).thread = None;
        while lock(&seen).thread.is_none() {
            std::thread::yield_now();
        }
        assert!(lock(&seen).thread != Some(here) && !task.is_finished());
        task.cancel();
        values.recover().unwrap();
        stops == 1
    });
    assert!(was_relieved);
}
