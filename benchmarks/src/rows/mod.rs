//! The benchmark's rows. Each file holds its kernels beside the code that times them.

mod against_rayon;
mod attention;
mod bulk;
mod compute;
mod filters;
mod irregular;
mod layers;
mod long_loops;
mod matrices;
mod memory;
mod ordered;
mod overheads;
mod path_tracer;
mod preemption;
mod row_loops;
mod stencils;
mod streaming;
mod suites;

pub use preemption::time_rounds;

use crate::bench::Bench;
use crate::line::Line;

pub type Row = fn(&Bench) -> anyhow::Result<Vec<Line>>;

/// These run on each device that is measured.
pub const ON_DEVICE: &[(&str, Row)] = &[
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
    ("path-tracer", path_tracer::row),
    ("matmul", compute::matmul_row),
    ("loop-products", matrices::products_row),
    ("loop-layers", layers::layers_row),
    ("loop-distances", matrices::distances_row),
    ("loop-nearest", matrices::nearest_row),
    ("loop-transpose", matrices::transpose_row),
    ("loop-vectors", row_loops::vectors_row),
    ("loop-sums", row_loops::sums_row),
    ("loop-normalise", row_loops::normalise_row),
    ("running-sum", ordered::running_sum_row),
    ("compaction", ordered::compaction_row),
    ("arg-max", ordered::arg_max_row),
    ("sort", ordered::sort_row),
    ("sort-pairs", ordered::sort_pairs_row),
    ("scatter", ordered::scatter_row),
    ("loop-attention", attention::row),
    ("loop-bulk", bulk::row),
    ("suite-products", suites::products_row),
    ("suite-vectors", suites::vectors_row),
    ("suite-grids", suites::grids_row),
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
    ("pause-latency", long_loops::latency_row),
    ("pause-throughput", long_loops::throughput_row),
];

/// These open the CPU device themselves, and run once.
pub const ON_CPU: &[(&str, Row)] = &[
    ("cpu-stop", preemption::cpu_stop_row),
    ("cpu-pause", long_loops::cpu_row),
    ("cpu-scheduler", overheads::scheduler_row),
    ("rayon-copy", against_rayon::streaming::copy),
    ("rayon-saxpy", against_rayon::streaming::saxpy),
    ("rayon-scale", against_rayon::streaming::scale),
    ("rayon-sum", against_rayon::streaming::sum),
    ("rayon-dot", against_rayon::streaming::dot),
    ("rayon-histogram", against_rayon::streaming::histogram),
    ("rayon-sparse", against_rayon::streaming::sparse),
    ("rayon-running-sum", against_rayon::ordered::running_sum),
    ("rayon-sort", against_rayon::ordered::sort),
    ("rayon-gaussian", against_rayon::stencils::gaussian),
    ("rayon-jacobi-step", against_rayon::stencils::jacobi_step),
    ("rayon-jacobi-loop", against_rayon::stencils::jacobi_loop),
    ("rayon-median-i32", against_rayon::stencils::median),
    ("rayon-median-rgb", against_rayon::stencils::median_rgb),
    ("rayon-n-body", against_rayon::compute::n_body),
    ("rayon-mandelbrot", against_rayon::compute::mandelbrot),
    ("rayon-black-scholes", against_rayon::compute::black_scholes),
    ("rayon-matmul", against_rayon::compute::matmul),
    ("rayon-loops", against_rayon::loops::row),
];
