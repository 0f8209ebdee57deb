//! Two-dimensional arguments.

use crate::inputs::integers;
use harness::{Target, attempt, check};
use kernel_runtime::ndarray::{ArrayView2, ArrayViewMut2};
use kernel_runtime::prelude::*;

const SOURCE: &str = include_str!("views.rs");

#[kernel]
mod kernels {
    use kernel_runtime::ndarray::{ArrayView2, ArrayViewMut2};

    fn right_of(view: &ArrayView2<i32>, row: usize, column: usize) -> i32 {
        view[(row, (column + 1).min(view.ncols() - 1))]
    }

    #[kernel]
    pub fn turn(from: ArrayView2<i32>, mut to: ArrayViewMut2<i32>) -> usize {
        let (rows, columns) = to.dim();
        #[parallel]
        for row in 0..rows {
            #[parallel]
            for column in 0..columns {
                to[[row, column]] += from[[column, row]] - right_of(&from, column, row);
            }
        }
        from.len() + 1000 * from.nrows()
    }
}

type Shape = (usize, usize);

/// The harness passes a view as the compiler does: its elements, and then its shape.
fn turn(from: &[i32], from_shape: Shape, to: &mut [i32], to_shape: Shape) -> usize {
    kernels::turn(
        ArrayView2::from_shape(from_shape, from).unwrap(),
        ArrayViewMut2::from_shape(to_shape, to).unwrap(),
    )
}

fn turn_task<'a>(
    from: &'a Buffer<i32>,
    from_shape: Shape,
    to: &'a mut Buffer<i32>,
    to_shape: Shape,
) -> Launch<'a, usize> {
    kernels::turn_task(
        from.view(from_shape.0, from_shape.1).unwrap(),
        to.view_mut(to_shape.0, to_shape.1).unwrap(),
    )
}

pub fn two_dimensions(on: &Target) {
    for (rows, columns) in [(0, 3), (1, 1), on.size((3, 5), (67, 131))] {
        let from = integers(rows * columns);
        check!(on, turn(&from, (rows, columns), &mut from.clone(), (columns, rows)));
    }
    // The first column past the end still lies inside the buffer.
    assert!(attempt!(on, turn(&[1; 6], (3, 2), &mut [0; 3], (3, 1))).is_err());
}
