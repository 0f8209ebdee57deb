//! Every flavour passes `spirv-val`, for every operator, type and function, and for awkward control flow.

use crate::{ALL_EXTRAS, elementwise, emit};
use kernel_compiler::ir::MathFn;
use spirv_emit::Flavour;
use std::process::Command;

fn validate(source: &str) {
    let targets = [
        (Flavour::Vulkan, &[][..], "vulkan1.2"),
        (Flavour::Vulkan, &ALL_EXTRAS, "vulkan1.2"),
        (Flavour::VulkanDescriptors, &[], "vulkan1.1"),
        (Flavour::LevelZero, &[], "opencl2.2"),
    ];
    for (flavour, extras, environment) in targets {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, emit(source, flavour, extras)).unwrap();
        match Command::new("spirv-val").args(["--target-env", environment]).arg(file.path()).output() {
            Ok(output) => assert!(
                output.status.success(),
                "{flavour:?}: {}\n{source}",
                String::from_utf8_lossy(&output.stderr)
            ),
            Err(error) if std::env::var_os("CI").is_some() => panic!("cannot run spirv-val: {error}"),
            Err(_) => return eprintln!("skipped: spirv-val is not installed"),
        }
    }
}

const TYPES: [&str; 10] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64"];

#[test]
fn integer_operators_and_casts() {
    for ty in TYPES {
        let mut terms: Vec<_> = TYPES.iter().map(|other| format!("(a as {other} as {ty})")).collect();
        terms.extend(["a * b - a / b", "a % b", "a.min(b)", "a.max(b)"].map(String::from));
        if !ty.starts_with('f') {
            let counts = ["count_ones", "leading_zeros", "trailing_zeros", "reverse_bits"];
            terms.extend(counts.map(|method| format!("(a.{method}() as {ty})")));
            terms.extend(
                ["wrapping_shl", "wrapping_shr", "rotate_left"].map(|method| format!("a.{method}(b as u32)")),
            );
            terms.push(format!("(!a & b | a ^ (a <= b) as {ty}).wrapping_neg()"));
        }
        validate(&elementwise("kernel", ty, ty, &terms.join(" + ")));
    }
}

#[test]
fn the_whole_float_library() {
    let call =
        |(function, name): (MathFn, _)| format!("a.{name}({})", vec!["b"; function.arity() - 1].join(", "));
    let sum = MathFn::ALL.map(call).join(" + ") + " + a / b + a % b";
    for (attribute, ty) in [("kernel", "f32"), ("kernel", "f64"), ("kernel(fast_math)", "f32")] {
        validate(&elementwise(attribute, ty, ty, &sum));
    }
}

#[test]
fn jumps_and_unreachable_ends() {
    validate(
        "#[kernel] fn jumps(x: &[i32], out: &mut [i32]) {
            'outer: for i in 0..x.len() {
                'middle: loop {
                    for j in 0..i {
                        if x[j] == 0 { continue 'outer; } else if x[j] == 1 { break 'outer; }
                        if x[j] == 2 { continue 'middle; } else if x[j] == 3 { return; }
                    }
                    if x[i] < 0 { out[0] = -1; break; } else { out[0] = 1; return; }
                }
            }
            loop { out[1] += 1; if out[1] > 9 { return; } }
        }",
    );
}

#[test]
fn arrays_in_every_storage() {
    let long = vec!["7"; 65_536].join(",");
    validate(&format!(
        "#[kernel] fn arrays(x: &[u32], out: &mut [i32]) {{
            const SIGNS: [[i8; 2]; 2] = [[-1, 1], [1, -1]];
            const FLAGS: [bool; 2] = [true, false];
            const LONG: [u16; 65536] = [{long}];
            #[parallel] for group in 0..out.len() / 32 {{
                let (mut flags, mut halves) = ([false; 32], [0i16; 32]);
                #[parallel(lanes)] for lane in 0..32 {{
                    let (k, mut own) = (x[lane] as usize, [false; 64]);
                    own[k % 64] = FLAGS[k % 2];
                    flags[31 - lane] = own[lane];
                    halves[31 - lane] = SIGNS[k % 2][lane % 2] as i16 * LONG[k] as i16;
                }}
                #[parallel(lanes)] for lane in 0..32 {{
                    out[group * 32 + lane] = flags[lane] as i32 + halves[lane] as i32;
                }}
            }}
        }}"
    ));
}

#[test]
fn specialised_and_overflowing_inputs() {
    let scalars: String = (0..40).map(|index| format!("s{index}: f64, ")).collect();
    let sum: String = (0..40).map(|index| format!("s{index} + ")).collect();
    validate(&format!(
        "#[kernel] fn inputs({scalars} #[specialize] a: i8, #[specialize] b: f64, #[specialize] c: bool, out: &mut [f64]) {{
            #[parallel] for i in 0..out.len() {{ if c {{ out[i] = {sum} a as f64 + b; }} }}
        }}"
    ));
}
