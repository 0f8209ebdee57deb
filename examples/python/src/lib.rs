//! A Python module whose functions run kernels on the arrays of PyTorch, CuPy and NumPy.

use kernel_runtime::prelude::*;
use kernel_runtime::python::{self, Array, ArrayMut, Lent};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

#[kernel]
fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    #[parallel]
    for i in 0..y.len() {
        y[i] += a * x[i];
    }
}

#[pyfunction]
#[pyo3(name = "saxpy", signature = (a, x, y, *, priority = 128))]
fn call_saxpy(py: Python<'_>, a: f32, x: Array<f32>, mut y: ArrayMut<f32>, priority: u8) -> PyResult<()> {
    python::run(py, saxpy_task(a, &x, &mut y).priority(priority))
}

#[kernel]
fn count_bright(pixels: &[[u8; 3]], least: u32) -> u64 {
    let mut count = 0;
    #[parallel]
    for i in 0..pixels.len() {
        count += (pixels[i][0] as u32 + pixels[i][1] as u32 + pixels[i][2] as u32 >= least) as u64;
    }
    count
}

#[pyfunction]
#[pyo3(name = "count_bright", signature = (pixels, least, *, priority = 128))]
fn call_count_bright(py: Python<'_>, pixels: Array<[u8; 3]>, least: u32, priority: u8) -> PyResult<u64> {
    python::run(py, count_bright_task(&pixels, least).priority(priority))
}

#[kernel]
fn transpose(from: &[f32], to: &mut [f32], rows: usize, columns: usize) {
    #[parallel]
    for column in 0..columns {
        #[parallel]
        for row in 0..rows {
            to[column * rows + row] = from[row * columns + column];
        }
    }
}

#[pyfunction]
#[pyo3(name = "transpose", signature = (matrix, *, priority = 128))]
fn call_transpose(py: Python<'_>, matrix: Array<f32>, priority: u8) -> PyResult<Lent> {
    let [rows, columns] = matrix.shape()[..] else {
        return Err(PyValueError::new_err("the matrix must have two axes"));
    };
    let mut result = python::runtime(py, matrix.device().name())?.zeros(matrix.len())?;
    python::run(py, transpose_task(&matrix, &mut result, rows, columns).priority(priority))?;
    python::lend(py, result, matrix.device(), &[columns, rows])
}

#[kernel]
fn logistic_map(values: &mut [f64], rate: f64, steps: u64) {
    for _ in 0..steps {
        #[parallel]
        for i in 0..values.len() {
            values[i] = rate * values[i] * (1.0 - values[i]);
        }
    }
}

#[pyfunction]
#[pyo3(name = "logistic_map", signature = (values, rate, steps, *, priority = 128))]
fn call_logistic_map(
    py: Python<'_>,
    mut values: ArrayMut<f64>,
    rate: f64,
    steps: u64,
    priority: u8,
) -> PyResult<()> {
    python::run(py, logistic_map_task(&mut values, rate, steps).priority(priority))
}

#[pymodule]
mod example_kernels {
    #[pymodule_export]
    use super::{call_count_bright, call_logistic_map, call_saxpy, call_transpose};
    #[pymodule_export]
    use kernel_runtime::python::{KernelFault, Lent};
}
