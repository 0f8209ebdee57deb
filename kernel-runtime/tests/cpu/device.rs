//! What the CPU device promises of reductions, histograms, faults and memory.

use crate::{cpu, run, run_with_stops};
use kernel_runtime::{Error, kernel};

#[kernel]
mod kernels {
    #[kernel]
    pub fn harmonic(terms: usize) -> f32 {
        let mut sum = 0.0;
        #[parallel]
        for i in 0..terms {
            sum += 1.0 / (i % 1000 + 1) as f32;
        }
        sum
    }

    #[kernel]
    pub fn uneven(terms: usize) -> f32 {
        let mut sum = 0.0;
        #[parallel]
        for i in 0..terms {
            for j in 0..i % 16 {
                sum += 1.0 / (i + j + 1) as f32;
            }
        }
        sum
    }

    #[kernel]
    pub fn count(samples: usize, counts: &mut [u32], lowest: &mut [i16]) {
        #[parallel]
        for i in 0..samples {
            let mixed = i.wrapping_mul(40_503) >> 3;
            counts[mixed % counts.len()] += 1;
            lowest[mixed % 5] = lowest[mixed % 5].min((mixed % 30_011) as i16 - 7);
        }
    }

    #[kernel]
    pub fn gather(table: &[i32], out: &mut [i32]) {
        #[parallel]
        for i in 0..out.len() {
            out[i] = table[i / 2];
        }
    }

    #[kernel]
    pub fn walk(lengths: &[u64], table: &[u32], out: &mut [u32]) {
        #[parallel]
        for i in 0..out.len() {
            let mut place = 0;
            while place != lengths[i] {
                place += 2;
            }
            out[i] = table[i];
        }
    }

    #[kernel]
    pub fn sieve(limits: &[u32], primes: &mut [u32]) {
        #[parallel]
        for i in 0..limits.len() {
            let mut composite = [0_u32; 12_000];
            for n in 2..limits[i] as usize {
                if composite[n] == 0 {
                    primes[i] += 1;
                    for multiple in (n..limits[i] as usize).step_by(n) {
                        composite[multiple] = 1;
                    }
                }
            }
        }
    }
}

#[test]
fn a_float_sum_has_the_same_bits_however_it_is_stopped() {
    let runtime = cpu();
    for (task, terms) in [(kernels::harmonic_task as fn(_) -> _, 1_000_003), (kernels::uneven_task, 100_003)]
    {
        let unstopped: f32 = run(&runtime, task(terms));
        let mut stops = 0;
        while stops < 5 {
            let (sum, preemptions) = run_with_stops(&runtime, task(terms));
            assert_eq!(sum.to_bits(), unstopped.to_bits());
            stops += preemptions;
        }
    }
    let exact: f64 = (1..=1000).map(|n| 1000.0 / f64::from(n)).sum();
    assert!((f64::from(run(&runtime, kernels::harmonic_task(1_000_000))) / exact - 1.0).abs() < 1e-5);
}

#[test]
fn no_count_is_lost_in_small_or_large_histograms() {
    let runtime = cpu();
    for (samples, bins) in [(9, 3), (200_000, 3), (200_000, 50_000)] {
        let mut expected = (vec![2; bins], vec![100; 5]);
        let (mut counts, mut lowest) =
            (runtime.buffer(&expected.0).unwrap(), runtime.buffer(&expected.1).unwrap());
        run_with_stops(&runtime, kernels::count_task(samples, &mut counts, &mut lowest));
        kernels::count(samples, &mut expected.0, &mut expected.1);
        assert!((counts.to_vec().unwrap(), lowest.to_vec().unwrap()) == expected, "{samples} into {bins}");
    }
}

#[test]
fn the_fault_is_the_first_that_the_plain_function_meets() {
    let runtime = cpu();
    let (table, mut out) = (runtime.zeros(50_000).unwrap(), runtime.zeros(400_000).unwrap());
    let error = runtime.submit(kernels::gather_task(&table, &mut out)).unwrap().wait().unwrap_err();
    let Error::Fault { kernel, file, line, message, .. } = error else { panic!("{error}") };
    assert_eq!(message, "index out of bounds: the len is 50000 but the index is 50000");
    assert_eq!((&*kernel, &*file), ("gather", file!()));
    assert_eq!(
        include_str!("device.rs").lines().nth(line as usize - 1).unwrap().trim(),
        "out[i] = table[i / 2];"
    );
}

#[test]
fn a_fault_ends_later_iterations_and_no_earlier_one() {
    let runtime = cpu();
    // While the first iteration walks towards its fault, the second walks for ever, or fails at once.
    for second in [1, 0] {
        let (lengths, table) = (runtime.buffer(&[20_000_000, second]).unwrap(), runtime.zeros(0).unwrap());
        let task = runtime.submit(kernels::walk_task(&lengths, &table, &mut runtime.zeros(2).unwrap()));
        let error = task.unwrap().wait().unwrap_err().to_string();
        assert!(error.contains("the len is 0 but the index is 0"), "{error}");
    }
}

#[test]
fn an_array_too_large_for_the_stack_works() {
    let runtime = cpu();
    let (limits, mut primes) = (runtime.buffer(&[100, 10_000, 0]).unwrap(), runtime.zeros(3).unwrap());
    run(&runtime, kernels::sieve_task(&limits, &mut primes));
    assert_eq!(primes.to_vec().unwrap(), [25, 1229, 0]);
}

#[test]
fn there_is_only_one_cpu_device() {
    let error = kernel_runtime::Runtime::builder().devices("cpu:1").build().err().unwrap();
    assert_eq!(error.to_string(), "device `cpu:1` is not available: all cores form one device, `cpu:0`");
}
