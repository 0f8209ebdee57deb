//! A task that is stopped again and again pays little to resume, and gets further each time.

use super::bench::{Bench, is_run};
use super::kernels::*;
use crate::device::backend::{Backend, Job, Memory, RunControl};
use crate::element::{bytes_of, bytes_of_mut};
use crate::{Buffer, Error, Graph, Runtime, kernel};
use kernel_abi::context;

/// Has checkpoints that touch a buffer and some that do not, and parallel loops with and without a reduction.
#[kernel]
fn mixture(values: &mut [u32], rounds: u32) {
    for_save!(round, 0..rounds, {
        let mut amount = round;
        for_save!(i, 0..3u32, {
            amount += i;
        });
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(31).wrapping_add(amount);
        }
        let mut all = 0;
        #[parallel]
        for i in 0..values.len() {
            all ^= values[i];
        }
        for_save!(i, 0..3, {
            values[i] ^= all;
        });
    });
}

/// Runs a graph to its end on `backend`, with a stop asked for before each run begins.
pub(crate) fn every_run_makes_progress(backend: &dyn Backend) {
    let mut expected: Vec<u32> = (0..20_000).collect();
    let mut stand_in = Runtime::builder().devices("cpu").build().unwrap().zeros(expected.len()).unwrap();
    let memory = backend.allocate(size_of_val(&expected[..])).unwrap();
    memory.write(0, bytes_of(&expected)).unwrap();
    let mut graph = Graph::new();
    for rounds in [2, 0, 1] {
        graph.add(mixture_task(&mut stand_in, rounds)).unwrap();
        mixture(&mut expected, rounds);
    }
    let work = graph.launch().request.work;
    let mut contexts = vec![vec![0; work.steps[0].context_words()]; 3];
    let control = RunControl { stop: RunControl::STOP.into(), ..RunControl::default() };
    let mut runs = 0;
    while context::position(bytes_of(&contexts[2])) != context::DONE {
        let before = contexts.clone();
        let buffers: Vec<Option<&dyn Memory>> = vec![Some(&*memory), None];
        let mut jobs: Vec<_> = (work.steps.iter().zip(&mut contexts))
            .map(|(step, context)| Job {
                kernel: step.kernel,
                arguments: &step.arguments,
                buffers: buffers.clone(),
                starts: &step.starts,
                context,
            })
            .collect();
        backend.signal_stop(0);
        backend.run(0, &mut jobs, &control).unwrap();
        assert_ne!(contexts, before, "run {runs} did nothing");
        runs += 1;
    }
    assert!(runs >= 9, "only {runs} runs, so some did not stop");
    let mut values = vec![0u32; expected.len()];
    memory.read(0, bytes_of_mut(&mut values)).unwrap();
    assert!(values == expected);
}

#[test]
fn every_run_on_the_cpu_makes_progress() {
    every_run_makes_progress(&*crate::device::cpu::open(0).unwrap());
}

#[test]
fn resuming_a_graph_costs_the_same_however_long_it_is() -> Result<(), Error> {
    let leases_to_resume = |steps: u32| {
        let bench = Bench::new();
        let mut buffers: Vec<Buffer<u32>> =
            (0..steps).map(|_| bench.rt.zeros(1)).collect::<Result<_, _>>()?;
        let mut graph = Graph::new();
        buffers.iter_mut().zip(1..).try_for_each(|(buffer, amount)| graph.add(add_task(buffer, amount)))?;
        let replay = bench.block(is_run, || bench.rt.submit(graph.launch().on(&bench.first)))?;
        let before = buffers[0].storage.heap.tick();
        for _ in 0..20 {
            // Each time, the urgent task arrives as the replay's run is about to begin.
            let urgent = bench.rt.submit(constant_task(0).priority(0).on(&bench.first))?;
            bench.advance_to(is_run);
            bench.advance_to(is_run);
            urgent.wait()?;
        }
        let leases = buffers[0].storage.heap.tick() - before;
        bench.unblock();
        replay.wait()?;
        assert_eq!(replay.stats().preemptions, 20);
        for (buffer, amount) in buffers.iter().zip(1..) {
            assert_eq!(buffer.to_vec()?, [amount]);
        }
        Ok::<_, Error>(leases)
    };
    assert_eq!(leases_to_resume(300)?, leases_to_resume(3000)?);
    Ok(())
}
