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

#[kernel]
mod layers {
    pub struct Layer<'a> {
        pub weights: &'a [f32],
        pub bias: f32,
    }

    pub struct Model<'a, 'b>(pub Layer<'a>, pub Layer<'a>, pub &'b mut [u32]);

    impl Layer<'_> {
        fn apply(&self, x: f32) -> f32 {
            self.weights.iter().map(|weight| weight * x).sum::<f32>() + self.bias
        }
    }

    #[kernel]
    pub fn infer(model: Model<'_, '_>, last: &Layer<'_>, x: f32) -> f32 {
        model.2[0] += 1;
        last.apply(model.1.apply(model.0.apply(x)))
    }
}

#[test]
fn a_struct_of_slices_is_one_argument() {
    use layers::{LayerBuffers, ModelBuffers};
    let runtime = runtime();
    let (weights, mut calls) =
        ([[1.0, 2.0], [0.5, 0.0]].map(|own| runtime.buffer(&own).unwrap()), runtime.zeros(1).unwrap());
    let [first, second] = [0, 1].map(|index| LayerBuffers { weights: &weights[index], bias: 1.0 });
    assert_eq!(run(&runtime, layers::infer_task(ModelBuffers(first, second, &mut calls), first, 1.0)), 10.0);
    assert_eq!(calls.to_vec().unwrap(), [1]);
}

#[kernel]
mod generic_fields {
    pub struct Rows<'a, T: Copy, const N: usize> {
        pub from: &'a [[T; N]],
        pub to: &'a mut [T],
    }

    #[kernel(instances((u8, 2), (f32, 3)))]
    pub fn last_of_each<T: Copy, const N: usize>(rows: Rows<'_, T, N>) {
        for (to, from) in rows.to.iter_mut().zip(rows.from) {
            *to = from[N - 1];
        }
    }
}

#[test]
fn generic_code_launches_a_kernel_that_takes_a_generic_struct() {
    use generic_fields::{RowsBuffers, last_of_each_instance, last_of_each_task};
    fn last<T, const N: usize>(rows: &[[T; N]]) -> Vec<T>
    where
        T: kernel_runtime::Element + last_of_each_instance<N>,
    {
        let runtime = runtime();
        let (from, mut to) = (runtime.buffer(rows).unwrap(), runtime.zeros(rows.len()).unwrap());
        run(&runtime, last_of_each_task(RowsBuffers { from: &from, to: &mut to }));
        to.to_vec().unwrap()
    }
    assert_eq!((last(&[[1u8, 2], [3, 4]]), last(&[[1f32, 2.0, 3.0]])), (vec![2, 4], vec![3.0]));
}

#[kernel]
mod axes {
    use kernel_runtime::ndarray::{ArrayView1, ArrayView3, ArrayViewMut2, ArrayViewMut3};

    fn weighted(lane: ArrayView1<i32>) -> i32 {
        lane.iter().zip(1..).map(|(value, weight)| value * weight).sum::<i32>() + lane[lane.len() - 1]
    }

    #[kernel]
    pub fn lanes(mut grid: ArrayViewMut2<i32>, column: usize) -> i32 {
        #[parallel]
        for (index, mut row) in grid.rows_mut().into_iter().enumerate() {
            row[0] += index as i32 * 100;
        }
        for value in grid.column_mut(column) {
            *value = -*value;
        }
        weighted(grid.row(1))
            + grid.columns().into_iter().map(weighted).max().unwrap_or(0)
            + grid.iter().sum::<i32>()
    }

    #[kernel]
    pub fn turn(from: ArrayView3<u8>, mut to: ArrayViewMut3<u8>) {
        let (planes, rows, columns) = from.dim();
        #[parallel]
        for i in 0..planes {
            #[parallel]
            for j in 0..rows {
                for k in 0..columns {
                    to[[k, i, j]] = from[(i, j, k)] + to.shape()[0] as u8;
                }
            }
        }
    }
}

#[test]
fn rows_columns_and_three_axes() {
    use kernel_runtime::ndarray::{Array2, Array3};
    let (runtime, mut expected) =
        (runtime(), Array2::from_shape_fn((3, 4), |(row, column)| (row * 7 + column * column) as i32));
    let mut grid = runtime.buffer(expected.as_slice().unwrap()).unwrap();
    assert_eq!(
        run(&runtime, axes::lanes_task(grid.view_mut(3, 4).unwrap(), 2)),
        axes::lanes(expected.view_mut(), 2)
    );
    assert_eq!(grid.to_vec().unwrap(), expected.as_slice().unwrap());
    let error =
        runtime.submit(axes::lanes_task(grid.view_mut(3, 4).unwrap(), 4)).unwrap().wait().unwrap_err();
    assert!(
        error.to_string().contains("Index 4 must be less than axis length 4 for array with shape [3, 4]"),
        "{error}"
    );

    let (cube, mut expected) = (
        Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (i * 100 + j * 10 + k) as u8),
        Array3::zeros((4, 2, 3)),
    );
    let (from, mut to) = (runtime.buffer(cube.as_slice().unwrap()).unwrap(), runtime.zeros(24).unwrap());
    axes::turn(cube.view(), expected.view_mut());
    run(&runtime, axes::turn_task(from.view3([2, 3, 4]).unwrap(), to.view3_mut([4, 2, 3]).unwrap()));
    assert_eq!(to.to_vec().unwrap(), expected.as_slice().unwrap());
    let wrong =
        runtime.submit(axes::turn_task(from.view3([2, 3, 4]).unwrap(), to.view3_mut([4, 3, 2]).unwrap()));
    assert!(wrong.unwrap().wait().unwrap_err().to_string().contains("index [0, 0, 2] is out of bounds"));
    assert!(from.view3([2, 3, usize::MAX]).is_err());
}

#[test]
fn any_bits_are_read_as_a_valid_value() {
    use kernel_runtime::Element;
    assert_eq!(<(bool, records::Level)>::__take(&[0xff; 8]), (true, records::Level::High));
}
