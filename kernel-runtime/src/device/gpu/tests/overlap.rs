//! Urgent tasks that start in the spare slot, beside their victims.

use super::*;
use crate::device::faults::{self, Fault, Operation};
use crate::tests::bench::eventually;

/// Starts [`stir`] on ones, and returns once it has submitted a batch that seems not to end.
fn stuck_victim(rt: &Runtime, seen: &Mutex<Seen>, length: usize) -> (Task<()>, Buffer<u32>) {
    let mut values = rt.buffer(&vec![1; length]).unwrap();
    *lock(seen) = Seen { is_stuck: true, ..Seen::default() };
    let task = rt.submit(stir_task(&mut values, 100)).unwrap();
    eventually(|| !lock(seen).batches.is_empty());
    (task, values)
}

fn assert_stirred(values: &Buffer<u32>, steps: u32) {
    let mut expected = vec![1; values.len()];
    stir(&mut expected, steps);
    assert!(values.to_vec().unwrap() == expected);
}

#[test]
fn urgent_tasks_end_before_their_victim_has_stopped() {
    for method in ["stop=mapped", "stop=transfer", "stop=short"] {
        let Some((gpu, seen)) = open("vulkan", method) else { return };
        let rt = runtime(gpu);
        check_stir(&rt, 10, 1).unwrap();
        let (victim, values) = stuck_victim(&rt, &seen, 3000);
        for steps in [1, 40] {
            let mut few = rt.buffer(&[1; 500]).unwrap();
            rt.submit(stir_task(&mut few, steps).priority(0)).unwrap().wait().unwrap();
            assert_stirred(&few, steps);
        }
        assert_eq!(victim.stats().preemptions, 0);
        lock(&seen).is_stuck = false;
        assert_stirred(&values, 100);
        assert_eq!(victim.stats().preemptions, 1);
    }
}

#[test]
fn an_urgent_task_gets_the_memory_that_its_victim_holds() {
    const LENGTH: usize = 3000;
    let Some((gpu, seen)) = open("vulkan", "stop=mapped") else { return };
    let (held, refusals) = (Mutex::new(0), Arc::new(Mutex::new(0)));
    let hook: faults::Hook = Arc::new({
        let refusals = refusals.clone();
        move |_, operation| {
            let held = &mut *lock(&held);
            match operation {
                Operation::Allocate(bytes) if *held + bytes > 6 * LENGTH => {
                    *lock(&refusals) += 1;
                    return Err(Fault::OutOfMemory);
                }
                Operation::Allocate(bytes) => *held += bytes,
                Operation::Free(bytes) => *held -= bytes,
                _ => {}
            }
            Ok(())
        }
    });
    let mut gpu = Some(faults::wrap(gpu.description().clone(), Box::new(gpu), hook));
    let rt = Runtime::builder().devices("cpu").build_with(|_| gpu.take().unwrap()).unwrap();
    check_stir(&rt, 10, 1).unwrap();
    let (_victim, values) = stuck_victim(&rt, &seen, LENGTH);
    let mut others = rt.buffer(&[1; LENGTH]).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // The second follows a search for something to evict.
            eventually(|| *lock(&refusals) >= 2);
            lock(&seen).is_stuck = false;
        });
        rt.submit(stir_task(&mut others, 3).priority(0)).unwrap().wait().unwrap();
    });
    assert_stirred(&others, 3);
    assert_stirred(&values, 100);
}

#[test]
fn three_priorities_that_keep_stopping_each_other_lose_nothing() {
    let Some((gpu, _)) = open("vulkan", "stop=mapped") else { return };
    let rt = runtime(gpu);
    let mut values = rt.buffer(&[1; 5000]).unwrap();
    let background = rt.submit(stir_task(&mut values, 400).priority(200)).unwrap();
    std::thread::scope(|scope| {
        for (priority, steps) in [(100, 20), (0, 2)] {
            let rt = &rt;
            scope.spawn(move || {
                for _ in 0..200 / steps {
                    let mut few = rt.buffer(&[1; 2000]).unwrap();
                    rt.submit(stir_task(&mut few, steps).priority(priority)).unwrap().wait().unwrap();
                    assert_stirred(&few, steps);
                    std::thread::sleep(Duration::from_micros(fastrand::u64(..500)));
                }
            });
        }
    });
    background.wait().unwrap();
    assert_stirred(&values, 400);
}

#[test]
fn urgent_tasks_that_keep_coming_start_without_a_waiter() {
    let Some((gpu, seen)) = open("vulkan", "stop=mapped") else { return };
    let rt = runtime(gpu);
    check_stir(&rt, 10, 1).unwrap();
    let (_victim, values) = stuck_victim(&rt, &seen, 10);
    let (mut few, mut expected) = (rt.buffer(&[1]).unwrap(), [1]);
    // On a busy machine the spare's thread may have given up at any one try.
    let ran_by_itself = (0..2000).any(|_| {
        let task = rt.submit(stir_task(&mut few, 1).priority(0)).unwrap();
        stir(&mut expected, 1);
        std::thread::sleep(Duration::from_micros(300));
        task.wait().unwrap();
        lock(&seen).thread != Some(std::thread::current().id())
    });
    lock(&seen).is_stuck = false;
    assert!(ran_by_itself && few.to_vec().unwrap() == expected);
    assert_stirred(&values, 100);
}
