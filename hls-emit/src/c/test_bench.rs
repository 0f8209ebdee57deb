//! A kernel's C test bench: a made-up input, which is easy to edit, for the harness in `test_bench.h`.

use super::interface::SIMULATED_WORDS;
use super::text::comment;
use kernel_abi::fpga::Signature;
use kernel_abi::{ParameterKind, ScalarType};
use kernel_compiler::ir::{Area, ExprKind, Memory, for_each_expr};
use kernel_compiler::resume::Whole;

/// The elements in each buffer, which is enough for a square of [`INTEGER`] by [`INTEGER`] and more.
const LENGTH: u32 = 1024;
const INTEGER: i128 = 5;
const FLOAT: f64 = 1.5;

pub(crate) fn test_bench(whole: &Whole) -> String {
    let parameters = &whole.info.parameters;
    let mut fills = vec!["BENCH_INTEGERS"; parameters.len()];
    for_each_expr(&whole.function.body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind
            && let Memory::Area(Area::Buffer(index)) = place.memory
            && expr.ty.is_float()
        {
            fills[index as usize] = if expr.ty == ScalarType::F32 { "BENCH_F32" } else { "BENCH_F64" };
        }
    });

    let (mut setup, mut buffers) = (String::new(), 0..);
    for ((parameter, ports), fill) in parameters.iter().zip(Signature::assign(parameters)).zip(fills) {
        let mut registers = ports.iter().map(|port| format!("REGISTER_{}", port.to_string().to_uppercase()));
        let (description, bits) = match parameter.kind {
            ParameterKind::Buffer { element_bytes, .. } => {
                let (index, address) = buffers.next().zip(registers.next()).expect("a buffer has an address");
                setup += &format!("    bench_buffer({index}, {address}, {fill});\n");
                let length = LENGTH.min(4 * SIMULATED_WORDS / element_bytes.max(1));
                (format!("{}.len() = {length}", parameter.name), length.into())
            }
            ParameterKind::Scalar { ty, .. } => {
                let bits = if ty.is_float() { ty.float_bits(FLOAT) } else { ty.wrap(INTEGER) };
                (format!("{} = {}", parameter.name, ty.format(bits)), bits)
            }
        };
        for (register, word) in registers.zip([bits as u32, (bits >> 32) as u32]) {
            setup += &format!("    bench_set({register}, {word:#x}); {}\n", comment(&description));
        }
    }
    format!(
        "{title}
#include \"test_bench.h\"
#include \"context.h\"

int main(void) {{
{setup}    return bench_run(sizeof(struct context));
}}
",
        title = comment(&format!("A test bench for kernel `{}`. Link it with kernel.c.", whole.info.name)),
    )
}
