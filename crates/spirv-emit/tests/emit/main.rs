//! The emitter's tests, in one binary. The conformance suite runs what it emits.

mod instructions;
mod validity;

use kernel_abi::gpu::Extra;
use kernel_compiler::legalize::legalize;
use kernel_compiler::{front, gpu, resume};
use spirv_emit::Flavour;

const ALL_EXTRAS: [Extra; 5] = [
    Extra::KeptSubnormals(32),
    Extra::KeptSubnormals(64),
    Extra::StrictFloats,
    Extra::FloatAtomics(32),
    Extra::FloatAtomics(64),
];

/// The module for a device with these extras.
fn emit(source: &str, flavour: Flavour, extras: &[Extra]) -> Vec<u8> {
    let kernels = front::compile_source(source).unwrap_or_else(|error| panic!("{error}\n{source}"));
    let (program, target) = (resume::program(&kernels[0].kernel), flavour.target());
    let (module, info) =
        spirv_emit::emit(&legalize(&gpu::lower(&program, &target.workgroups), &target.instructions), flavour);
    info.fit(&module, 0..u32::MAX, extras, &[])
}

/// A kernel that sets each `out[i]` to `value`, a function of `a` and `b`.
fn elementwise(attribute: &str, input: &str, output: &str, value: &str) -> String {
    format!(
        "#[{attribute}] fn map(x: &[{input}], y: &[{input}], out: &mut [{output}]) {{
            #[parallel] for i in 0..out.len() {{ let (a, b) = (x[i], y[i]); out[i] = {value}; }}
        }}"
    )
}
