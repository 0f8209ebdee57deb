//! Two-dimensional parameters: a buffer, then its rows and columns.

use crate::compare::{compile, interpret};
use kernel_compiler::interpret::Task;

#[test]
fn indices_shapes_and_faults() {
    let kernel = compile(
        "fn k(mut grid: ArrayViewMut2<u8>, row: usize, col: usize) -> (usize, usize, bool, bool) {
            fn get(grid: &ArrayView2<u8>, at: [usize; 2]) -> u8 { grid[at] }
            fn set(mut grid: ArrayViewMut2<u8>, v: u8) { grid[(1, 0)] = v; }
            let v = get(&grid.view(), [row, col]);
            set(grid.view_mut(), v);
            grid[[0, 2]] += 10;
            (grid.shape()[1] + grid.dim().0, grid.len(), grid.is_empty(), grid.is_square())
        }",
    );
    let run = |row, col| {
        let mut buffers = vec![Vec::new(); 5];
        buffers[0] = vec![0, 1, 2, 3, 4, 5];
        let mut task = Task::new(vec![6, 2, 3, row, col], buffers);
        interpret(&kernel, &mut task).map(|results| (results, task.buffers.remove(0)))
    };
    assert_eq!(run(1, 2), Ok((vec![5, 6, 0, 0], vec![0, 1, 12, 5, 4, 5])));
    assert_eq!(run(0, 3), Err("ndarray: index [0, 3] is out of bounds for array of shape [2, 3]".to_owned()));
    assert!(run(2, 0).is_err());
}
