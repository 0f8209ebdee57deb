//! Launch functions: their types, and their independence of the user's names.

use crate::{cpu, run};
use kernel_runtime::kernel;

#[kernel]
mod shapes {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    pub struct Point {
        pub x: f32,
        pub y: f32,
    }

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Padded {
        pub small: u8,
        pub large: u32,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Side {
        Left,
        Right,
    }

    #[kernel]
    pub fn shift(
        points: &mut [Point],
        by: Point,
        scale: [i8; 2],
        padded: Padded,
    ) -> (Point, Side, Option<i64>) {
        #[parallel]
        for i in 0..points.len() {
            points[i].x += by.x * scale[0] as f32;
            points[i].y += by.y * scale[1] as f32;
        }
        let side = if points[0].x < 0.0 { Side::Left } else { Side::Right };
        (points[0], side, (-i64::from(padded.small)).checked_div(i64::from(padded.large)))
    }
}

#[test]
fn aggregates_go_in_and_come_out() {
    use shapes::{Padded, Point, shift, shift_task};
    let runtime = cpu();
    for large in [0, 2] {
        let mut expected = [Point { x: 1.0, y: 2.0 }, Point { x: 3.0, y: 4.0 }];
        let mut points = runtime.buffer(&expected).unwrap();
        let (by, padded) = (Point { x: 0.5, y: -1.0 }, Padded { small: 200, large });
        let result = run(&runtime, shift_task(&mut points, by, [-7, 3], padded));
        assert_eq!(result, shift(&mut expected, by, [-7, 3], padded));
        assert_eq!(points.to_vec().unwrap(), expected);
    }
}

#[test]
fn padding_never_reaches_a_buffer() {
    use kernel_runtime::__private::encoded;
    let (padded, point) = ([shapes::Padded { small: 1, large: 2 }], [shapes::Point { x: 0.0, y: 0.0 }]);
    assert_eq!(*encoded(&padded), [1, 0, 0, 0, 2, 0, 0, 0]);
    assert_eq!(encoded(&point).as_ptr(), point.as_ptr().cast(), "a struct without padding is not converted");
}

#[allow(dead_code, non_upper_case_globals, non_camel_case_types, unused_macros)]
mod hostile {
    const v0: () = ();
    const frame: () = ();
    const KERNEL: () = ();
    struct Ok;
    struct Kernel;
    struct u64;
    mod core {}
    macro_rules! option_env {
        () => {};
    }

    #[kernel_runtime::kernel]
    pub fn sequential(context: &[i32], r#type: i32, größe: &mut [i32]) -> bool {
        kernel_runtime::for_save!(start, 0..context.len(), {
            größe[start] = context[start] - r#type;
            checkpoint!(start);
        });
        r#type > 0
    }
}

#[test]
fn the_users_names_do_not_meet_generated_ones() {
    let runtime = cpu();
    let (input, mut output) = (runtime.buffer(&[5, 6]).unwrap(), runtime.zeros(2).unwrap());
    assert!(run(&runtime, hostile::sequential_task(&input, 1, &mut output)));
    assert_eq!(output.to_vec().unwrap(), [4, 5]);
}

macro_rules! scaling {
    ($name:ident, $element:ty, $factor:expr, $offset:expr) => {
        #[kernel]
        fn $name(values: &mut [$element]) {
            #[parallel]
            for_save!(i, 0..values.len(), {
                values[i] = values[i] * $factor + $offset.abs();
            });
        }
    };
}
scaling!(triple, i16, 1 + 2, -4_i16);

#[test]
fn substituted_expressions_keep_their_precedence() {
    let runtime = cpu();
    let mut plain = [10];
    let mut values = runtime.buffer(&plain).unwrap();
    run(&runtime, triple_task(&mut values));
    triple(&mut plain);
    assert_eq!((values.to_vec().unwrap(), plain), (vec![34], [34]));
}

#[test]
fn a_kernel_may_be_declared_in_a_function_and_label_its_loop() {
    #[kernel]
    fn r#loop(limit: u32) -> u32 {
        let mut total = 0;
        for_save!('outer: i, 0..10_u32, {
            for j in 0..i {
                if total + j > limit {
                    break 'outer;
                }
                total += j;
            }
        });
        total
    }
    assert_eq!(run(&cpu(), loop_task(17)), r#loop(17));
}

#[cfg(feature = "ndarray")]
#[test]
fn views_are_launched_from_buffers() {
    use kernel_runtime::ndarray::{ArrayView2, ArrayViewMut2};

    #[kernel]
    fn transpose(from: ArrayView2<i32>, mut to: ArrayViewMut2<i32>) {
        #[parallel]
        for row in 0..to.nrows() {
            #[parallel]
            for column in 0..to.ncols() {
                to[[row, column]] = from[[column, row]];
            }
        }
    }
    let runtime = cpu();
    let (from, mut to) = (runtime.buffer(&[1, 2, 3, 4, 5, 6]).unwrap(), runtime.zeros(6).unwrap());
    run(&runtime, transpose_task(from.view(2, 3).unwrap(), to.view_mut(3, 2).unwrap()));
    assert_eq!(to.to_vec().unwrap(), [1, 4, 2, 5, 3, 6]);
}
