//! The emitter's tests, in one binary. The conformance suite runs what it emits.

mod bounds;
mod instructions;
mod validity;

use kernel_compiler::ir::GpuModule;
use kernel_compiler::{front, gpu, resume};

fn lower(source: &str) -> GpuModule {
    let kernels = front::compile_source(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    gpu::lower(&resume::program(&kernels[0].kernel))
}

/// A kernel that sets each `out[i]` to `value`, a function of `a` and `b`.
fn elementwise(attribute: &str, input: &str, output: &str, value: &str) -> String {
    format!(
        "#[{attribute}] fn map(x: &[{input}], y: &[{input}], out: &mut [{output}]) {{
            #[parallel] for i in 0..out.len() {{ let (a, b) = (x[i], y[i]); out[i] = {value}; }}
        }}"
    )
}
