//! Scans in one pass.

use crate::{cpu, run, run_with_stops};
use kernel_runtime::{Error, kernel};

#[kernel]
fn running_total(values: &mut [f32], picks: &[u32], table: &[f32]) -> f32 {
    let mut total = 0.0;
    #[parallel]
    for (value, &pick) in values.iter_mut().zip(picks) {
        total += *value + table[pick as usize];
        *value = total;
    }
    total
}

const LENGTH: usize = 700_001;

#[test]
fn a_float_scan_has_the_same_bits_however_it_is_stopped() {
    let runtime = cpu();
    let values: Vec<_> = (0..LENGTH).map(|at| 1.0 / (at % 1000 + 1) as f32).collect();
    let (picks, table) = (runtime.zeros(LENGTH).unwrap(), runtime.buffer(&[0.25]).unwrap());
    let mut calm = runtime.buffer(&values).unwrap();
    let total = run(&runtime, running_total_task(&mut calm, &picks, &table));
    let exact: f64 = values.iter().map(|&value| f64::from(value) + 0.25).sum();
    assert!((f64::from(total) / exact - 1.0).abs() < 1e-4, "{total}, {exact}");
    let is_stopped = |_| {
        let mut stopped = runtime.buffer(&values).unwrap();
        let (found, stops) = run_with_stops(&runtime, running_total_task(&mut stopped, &picks, &table));
        assert!(found == total && stopped.to_vec().unwrap() == calm.to_vec().unwrap());
        stops > 0
    };
    assert!((0..50).any(is_stopped));
}

#[test]
fn the_first_fault_in_a_scan_is_reported_wherever_it_lies() {
    let runtime = cpu();
    for first in [0, 1, 4096, 345_678, LENGTH - 2] {
        let mut picks = vec![0; LENGTH];
        (picks[first], picks[LENGTH - 1]) = (77, 88);
        let (picks, table) = (runtime.buffer(&picks).unwrap(), runtime.buffer(&[1.0]).unwrap());
        let mut values = runtime.zeros(LENGTH).unwrap();
        let error =
            runtime.submit(running_total_task(&mut values, &picks, &table)).unwrap().wait().unwrap_err();
        assert!(matches!(error, Error::Fault { .. }) && error.to_string().contains("77"), "{first}: {error}");
    }
}
