//! Generic kernels, and the types that buffers and parameters can have.

use crate::{run, runtime};
use kernel_runtime::prelude::*;
use std::cmp::Ordering;
use std::num::Wrapping;
use std::ops::{Add, Mul};

#[kernel(instances(f32, i64))]
fn axpy<T: Copy + Add<Output = T> + Mul<Output = T>>(a: T, x: &[T], y: &mut [T]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] = a * x[i] + y[i];
    }
}

#[kernel]
mod rows {
    use shapes::geometry::Vector;

    #[kernel(fast_math, instances((u8, 4), (f64, 2)))]
    pub fn total<T, const N: usize>(rows: &[Vector<T, N>], start: [T; N]) -> Vector<T, N>
    where
        T: Copy + std::ops::Add<Output = T>,
    {
        rows.iter().fold(Vector(start), |sum, row| sum + *row)
    }
}

#[test]
fn instances_are_inferred() {
    use shapes::geometry::Vector;
    let runtime = runtime();
    let (x, mut y) = (runtime.buffer(&[1.5_f32, 2.0]).unwrap(), runtime.buffer(&[1.0, 1.0]).unwrap());
    run(&runtime, axpy_task(2.0, &x, &mut y));
    assert_eq!(y.to_vec().unwrap(), [4.0, 5.0]);
    let (x, mut y) = (runtime.buffer(&[1_i64 << 40]).unwrap(), runtime.buffer(&[1]).unwrap());
    run(&runtime, axpy_task(-2, &x, &mut y));
    assert_eq!(y.to_vec().unwrap(), [1 - (2 << 40)]);
    let bytes = runtime.buffer(&[Vector([1_u8, 2, 3, 4]); 3]).unwrap();
    assert_eq!(run(&runtime, rows::total_task(&bytes, [1; 4])), Vector([4, 7, 10, 13]));
    let floats = runtime.buffer(&[Vector([0.5, 1.0]); 2]).unwrap();
    assert_eq!(run(&runtime, rows::total_task(&floats, [0.0; 2])), Vector([1.0, 2.0]));
}

#[kernel]
mod records {
    use std::cmp::{self, Ordering};
    use std::num::Wrapping;

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(transparent)]
    pub struct Metres(pub f32);

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, align(32))]
    pub struct Aligned(pub [u16; 3]);

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C, packed)]
    pub struct Packed(pub u8, pub u32);

    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(u8)]
    pub enum Level {
        Low = 7,
        High = 3,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Record {
        Empty,
        Mixed(u8, f64, bool),
        Nested { level: Level, length: Option<Metres>, aligned: Aligned, packed: Packed },
    }

    pub struct Settings {
        pub steps: [usize; 2],
        pub first: Result<i8, (bool, Level)>,
    }

    #[kernel]
    pub fn rotate(records: &mut [Record], flags: &mut [(bool, Level)], settings: &Settings) -> cmp::Ordering {
        #[parallel]
        for record in records.iter_mut() {
            flags[0].0 |= *record == Record::Empty;
            *record = match *record {
                Record::Empty => Record::Mixed(settings.steps[1] as u8, 0.5, settings.first.is_ok()),
                Record::Mixed(byte, v, high) => Record::Nested {
                    level: if high { Level::High } else { Level::Low },
                    length: Some(Metres(v as f32)),
                    aligned: Aligned([byte.into(); 3]),
                    packed: Packed(byte, 9),
                },
                Record::Nested { level, packed, aligned, .. } => {
                    Record::Mixed(level as u8, packed.1.into(), aligned.0[2] > 1)
                }
            };
        }
        flags[1] = settings.first.err().unwrap_or(flags[0]);
        settings.steps[0].cmp(&settings.steps[1])
    }

    #[kernel]
    pub fn step(states: &mut [Wrapping<u8>]) -> Ordering {
        states[0] *= Wrapping(100);
        states[0].cmp(&Wrapping(44))
    }
}

#[test]
fn any_copy_type_of_numbers_is_an_element() {
    use records::{Level, Record, Settings};
    let (runtime, settings) = (runtime(), Settings { steps: [5, 4], first: Err((true, Level::High)) });
    let (mut expected, mut expected_flags) =
        ([Record::Empty, Record::Mixed(2, 1.5, true)], [(false, Level::Low); 2]);
    let (mut buffer, mut flags) =
        (runtime.buffer(&expected).unwrap(), runtime.buffer(&expected_flags).unwrap());
    for _ in 0..3 {
        let order = records::rotate(&mut expected, &mut expected_flags, &settings);
        assert_eq!(run(&runtime, records::rotate_task(&mut buffer, &mut flags, &settings)), order);
        assert_eq!(
            (buffer.to_vec().unwrap(), flags.to_vec().unwrap()),
            (expected.to_vec(), expected_flags.to_vec())
        );
    }
    assert_eq!(
        (expected[0], expected_flags),
        (Record::Mixed(7, 9.0, true), [(true, Level::Low), (true, Level::High)])
    );
    assert_eq!(runtime.zeros::<Record>(1).unwrap().to_vec().unwrap(), [Record::Empty]);
    assert_eq!(
        run(&runtime, records::step_task(&mut runtime.buffer(&[Wrapping(3)]).unwrap())),
        Ordering::Equal
    );
}

#[test]
fn any_bits_are_read_as_a_valid_value() {
    use kernel_runtime::Element;
    assert_eq!(<(bool, records::Level)>::__take(&[0xff; 8]), (true, records::Level::High));
}
