//! Parts of buffers, and buffers that may be absent. The interpreter is given neither.

use harness::Target;
use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use std::time::Duration;

#[kernel(instances(u8, u16, u64))]
fn add<T: Copy + std::ops::AddAssign>(from: &[T], to: &mut [T]) {
    #[parallel]
    for i in 0..to.len() {
        to[i] += from[i];
    }
}

/// Iterations meet in narrow elements, which GPUs update through whole words.
#[kernel]
fn tally(keys: &[[u8; 3]], counts: &mut [u8]) {
    #[parallel]
    for key in keys {
        counts[key[1] as usize % counts.len()] += key[2];
    }
}

#[kernel]
fn churn(steps: &[u8], values: &mut [u8], rounds: u32) {
    for_save!(round, 0..rounds, {
        #[parallel]
        for i in 0..values.len() {
            values[i] = values[i].wrapping_mul(31).wrapping_add(steps[i] ^ round as u8);
        }
    });
}

#[kernel]
mod optional {
    pub struct Layer<'a> {
        pub weights: &'a [i32],
        pub bias: Option<&'a [i32]>,
    }

    #[kernel]
    pub fn apply(layer: Layer<'_>, mask: Option<&[bool]>, mut trace: Option<&mut [i32]>) -> i32 {
        let mut sum = 0;
        #[parallel]
        for (i, weight) in layer.weights.iter().enumerate() {
            if mask.is_none_or(|mask| mask[i]) {
                let value = weight + layer.bias.map_or(0, |bias| bias[i]);
                if let Some(trace) = &mut trace {
                    trace[i] = value;
                }
                sum += value;
            }
        }
        sum
    }

    #[kernel]
    pub fn first(values: Option<&[[u64; 4]]>) -> u64 {
        values.unwrap()[0][3]
    }
}

fn on_device(on: &Target, test: impl FnOnce(&Runtime, &Device) -> Result<(), Error>) {
    if let Some((rt, device)) = on.device() {
        test(rt, device).unwrap();
    }
}

pub fn at_every_offset(on: &Target) {
    macro_rules! check {
        ($($ty:ty)*) => {$(on_device(on, |rt, device| {
            let mut expected: Vec<$ty> = (0..40).collect();
            let mut values = rt.buffer(&expected)?;
            for (from, to, length) in [(0, 0, 20), (1, 2, 5), (2, 7, 1), (3, 5, 13), (9, 20, 0)] {
                let (inputs, outputs) = expected.split_at_mut(20);
                add(&inputs[from..], &mut outputs[to..to + length]);
                let (inputs, mut outputs) = values.split_at_mut(20)?;
                rt.submit(add_task(&inputs.slice(from..)?, &mut outputs.slice_mut(to..to + length)?).on(device))?;
                assert_eq!(outputs.slice(to..)?.to_vec()?, expected[20 + to..]);
                expected[from + 1] = 7;
                values.slice_mut(from + 1..=from + 1)?.write(&[7])?;
            }
            assert_eq!(values.to_vec()?, expected);
            let (inputs, mut outputs) = values.split_at_mut(20)?;
            for short in [inputs.slice(1..4)?, inputs.slice(20..)?] {
                let error = rt.submit(add_task(&short, &mut outputs).on(device))?.wait().unwrap_err();
                assert!(error.to_string().contains("index out of bounds: the len is"), "{error}");
                outputs.recover()?;
            }
            Ok(())
        });)*};
    }
    check!(u8 u16 u64);
}

pub fn in_graphs(on: &Target) {
    on_device(on, |rt, device| {
        let keys: Vec<_> = (0..200).map(|i: u8| [0, i.wrapping_mul(i), i % 5]).collect();
        let (given, mut counts, mut expected) = (rt.buffer(&keys)?, rt.zeros(16)?, [0; 16]);
        let mut graph = Graph::new();
        for start in [0, 5, 4] {
            graph.add(tally_task(&given.slice(start..)?, &mut counts.slice_mut(start..start + 7)?))?;
        }
        for round in 0..9 {
            graph.update(1, tally_task(&given.slice(round..99)?, &mut counts.slice_mut(round..)?))?;
            rt.submit(graph.launch().on(device))?;
            tally(&keys, &mut expected[..7]);
            tally(&keys[round..99], &mut expected[round..]);
            tally(&keys[4..], &mut expected[4..11]);
        }
        assert_eq!(counts.to_vec()?, expected);
        Ok(())
    });
}

/// The task stops on the first device. Its snapshot goes to other places in other buffers, and both go on on the last.
pub fn moved_and_saved(on: &Target) {
    let last = on.rotations().last();
    on_device(on, |rt, device| {
        let (last, file) =
            (last.as_ref().and_then(Target::device).unwrap().1, tempfile::NamedTempFile::new().unwrap());
        let initial: Vec<u8> = (0..=255).collect();
        for rounds in (4..).map(|power| 1 << power) {
            let (steps, mut values, mut other) = (rt.buffer(&initial)?, rt.buffer(&initial)?, rt.zeros(300)?);
            let task =
                rt.submit(churn_task(&steps.slice(3..)?, &mut values.slice_mut(5..206)?, rounds).on(device))?;
            while task.stats().preemptions < 2 && !task.is_finished() {
                task.resume()?;
                std::thread::sleep(Duration::from_micros(300));
                task.suspend()?;
            }
            if task.is_finished() {
                continue;
            }
            task.snapshot(&file)?;
            task.resume_on(last)?;
            let (unlike, mut part) = (steps.slice(1..254)?, other.slice_mut(90..291)?);
            rt.submit(churn_task(&unlike, &mut part, 0).restore(&file)?.on(last))?;

            let mut expected = initial.clone();
            churn(&initial[3..], &mut expected[5..206], rounds);
            assert_eq!(values.to_vec()?, expected);
            assert_eq!(other.to_vec()?, [&[0; 90], &expected[5..206], &[0; 9]].concat());
            break;
        }
        Ok(())
    });
}

pub fn absent_buffers(on: &Target) {
    use optional::{LayerBuffers, apply_task, first_task};
    on_device(on, |rt, device| {
        let (weights, bias) = (rt.buffer(&[1, 2, 3])?, rt.buffer(&[10, 20, 30])?);
        let (mask, mut trace) = (rt.buffer(&[true, false, true])?, rt.zeros(3)?);
        let layer = |bias| LayerBuffers { weights: &weights, bias };
        assert_eq!(rt.submit(apply_task(layer(None), None, None).on(device))?.wait()?, 6);
        assert_eq!(
            rt.submit(apply_task(layer(Some(&bias)), Some(&mask), Some(&mut trace)).on(device))?.wait()?,
            44
        );
        assert_eq!(trace.to_vec()?, [11, 0, 33]);
        let error = rt.submit(first_task(None).on(device))?.wait().unwrap_err();
        assert!(error.to_string().contains("called `Option::unwrap()` on a `None` value"), "{error}");
        Ok(())
    });
}
