//! The benchmark's rows. Each file holds its kernels beside the code that times them.

mod compute;
mod filters;
mod irregular;
mod memory;
mod overheads;
mod preemption;
mod stencils;
mod streaming;

use crate::bench::Bench;
use crate::line::Line;

pub type Row = fn(&Bench) -> anyhow::Result<Vec<Line>>;

pub const ALL: &[(&str, Row)] = &[
    ("copy", streaming::copy_row),
    ("saxpy", streaming::saxpy_row),
    ("scale", streaming::scale_row),
    ("sum", streaming::sum_row),
    ("dot", streaming::dot_row),
    ("gaussian", stencils::gaussian_row),
    ("jacobi-step", stencils::jacobi_step_row),
    ("median-i32", stencils::median_row),
    ("median-rgb", stencils::median_rgb_row),
    ("histogram", irregular::histogram_row),
    ("sparse", irregular::sparse_row),
    ("n-body", compute::n_body_row),
    ("mandelbrot", compute::mandelbrot_row),
    ("black-scholes", compute::black_scholes_row),
    ("matmul", compute::matmul_row),
    ("jacobi-loop", stencils::jacobi_loop_row),
    ("specialize", stencils::specialize_row),
    ("empty-task", overheads::empty_task_row),
    ("graph", overheads::graph_row),
    ("transfer", memory::transfer_row),
    ("large-buffer", memory::large_buffer_row),
    ("device-memory", memory::device_memory_row),
    ("preempt-cost", preemption::cost_row),
    ("preempt-latency", preemption::latency_row),
    ("preempt-throughput", preemption::throughput_row),
    ("cpu-stop", preemption::cpu_stop_row),
    ("cpu-scheduler", overheads::scheduler_row),
];
