//! What only the text shows. The conformance suite has `ptxas` assemble it.

use kernel_compiler::legalize::legalize;
use kernel_compiler::target::Target;
use kernel_compiler::{front, gpu, resume};
use std::collections::BTreeSet;

/// The PTX of the fast form of a kernel's first loop.
fn fast_form(source: &str) -> String {
    let program = resume::program(&front::compile_source(source).unwrap().remove(0).kernel);
    let legal = legalize(&gpu::lower(&program, &Target::CUDA.workgroups), &Target::CUDA.instructions);
    let text = String::from_utf8(super::emit(&legal).0).unwrap();
    assert!(text.contains("\n.file 1 \""));
    text.split(".visible").find(|entry| entry.contains("_loop0_fast(")).unwrap().to_owned()
}

#[test]
fn instructions_have_the_lines_of_their_statements() {
    let ptx = fast_form(
        "#[kernel] mod kernels {
            fn squared(x: f32) -> f32 {
                let square = x * x;
                square
            }
            #[kernel] pub fn run(from: &[f32], to: &mut [f32], steps: u32) {
                #[parallel]
                for i in 0..to.len() {
                    let mut x = from[i];
                    for _ in 0..steps {
                        x = x.abs();
                        x = squared(x) - 1.0;
                    }
                    to[i] = x;
                }
            }
        }",
    );
    let lines_of = |instruction: &str| {
        let stretches = ptx.split("\t.loc 1 ").skip(1).filter(|stretch| stretch.contains(instruction));
        stretches
            .map(|stretch| stretch.split(' ').next().unwrap().parse().unwrap())
            .collect::<BTreeSet<u32>>()
    };
    let expected = [
        ("ld.global.nc.f32", 9),
        ("abs.f32", 11),
        ("mul.rn.f32", 3),
        ("sub.rn.f32", 12),
        ("st.global.f32", 14),
        ("atom.", 8),
    ];
    for (instruction, line) in expected {
        assert_eq!(lines_of(instruction), [line].into(), "{instruction} in {ptx}");
    }
}

#[test]
fn a_path_cannot_end_its_quotes() {
    assert_eq!(super::quotable("C:\\caf\u{e9}\\a \"b\"\n.rs"), "C:/caf?/a ?b??.rs");
}
