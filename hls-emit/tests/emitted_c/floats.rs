//! The float arithmetic that is synthesised gives a processor's bits, and leaves nothing to AMD's cores or library.

use crate::harness::{self, SANITIZERS, SYNTHESIS};
use kernel_compiler::ir::MathFn;
use kernel_compiler::resume::{self, Options};
use std::process::Stdio;

/// `FLOAT_SAMPLES` sets the number of cases.
#[test]
fn integer_arithmetic_gives_the_processors_bits() {
    let source = hls_emit::File { path: "floats.c".into(), text: include_str!("floats.c").into() };
    let folder = harness::write(hls_emit::shell_files(&harness::shell()).into_iter().chain([source]));
    let cases = std::env::var("FLOAT_SAMPLES").unwrap_or("100000".into());
    for compiler in harness::compilers() {
        harness::compile(
            folder.path(),
            compiler,
            &[&SANITIZERS[..], &SYNTHESIS, &["-O1", "floats.c"]].concat(),
        );
        harness::run(folder.path(), folder.path().join("program"), &[&cases], Stdio::null());
    }
}

/// The float instructions and library functions that clang, which is also Vitis's front end, finds in a kernel of every
/// exact operation.
fn left_to_the_vendor(attribute: &str) -> Vec<String> {
    let operators = "a + b; a - b; a * b; a / b; a % b; -a; a.abs(); a.min(b); a.max(b); a.mul_add(b, a); \
        a as f32 as T; a as f64 as T; a as i8 as T; a as u32 as T; a as i64 as T; a as usize as T; \
        if a < b || a == b || a >= 1.0 || a != b { a } else { b }";
    let unary =
        MathFn::ALL.into_iter().filter(|(function, _)| function.is_exact() && *function != MathFn::MulAdd);
    let all = operators.split(';').map(String::from).chain(unary.map(|(_, name)| format!("a.{name}()")));
    let steps: String = all.map(|step| format!("a = {step};")).collect();
    let [single, double] = ["f32", "f64"].map(|ty| {
        format!("{{ let (mut a, b) = ({ty}s[0], {ty}s[1]); {} {ty}s[0] = a; }}", steps.replace('T', ty))
    });
    let kernel = harness::kernel(&format!(
        "{attribute} fn all(f32s: &mut [f32], f64s: &mut [f64]) {{ {single} {double} }}"
    ));
    let folder = harness::folder(&resume::whole(&kernel, Options::default()));
    let arguments = [&harness::STRICT[..], &SYNTHESIS, &["-S", "-emit-llvm", "-o", "-", "kernel.c"]].concat();
    let code = String::from_utf8(harness::run(folder.path(), "clang", &arguments, Stdio::null())).unwrap();
    let instructions = "fadd fsub fmul fdiv frem fneg fcmp fpext fptrunc fptosi fptoui sitofp uitofp";
    let used = instructions.split(' ').filter(|name| code.contains(&format!("= {name} ")));
    let called = code
        .lines()
        .filter(|line| line.starts_with("declare") && (line.contains("float") || line.contains("double")));
    used.chain(called).map(Into::into).collect()
}

#[test]
fn only_fast_math_leaves_an_exact_operation_to_the_vendor() {
    if harness::is_installed("clang") {
        assert_eq!(left_to_the_vendor("#[kernel]"), [""; 0]);
        let fast = left_to_the_vendor("#[kernel(fast_math)]").join("\n");
        assert!(fast.contains("fadd") && fast.contains("fma"), "{fast}");
    }
}
