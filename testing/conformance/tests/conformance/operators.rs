//! Every operator, cast and method on pairs of edge values. `build.rs` makes the kernels from `operators/`.

use harness::{Target, check};
use kernel_compiler::ir::{MathFn, ScalarType};
use kernel_compiler::legalize::error_bound;
use kernel_compiler::target::Target as Gpu;

#[allow(warnings, clippy::all, reason = "one list of expressions serves all types")]
mod generated {
    use kernel_runtime::prelude::*;
    include!(concat!(env!("OUT_DIR"), "/operators.rs"));
}
use generated::*;

const SOURCE: &str = include_str!(concat!(env!("OUT_DIR"), "/operators.rs"));

/// Each value with each, or a seeded sample of the pairs for the interpreter.
fn pairs<T: Copy>(on: &Target, values: &[T]) -> (Vec<T>, Vec<T>) {
    let mut pairs: Vec<_> = values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut pairs);
    pairs.into_iter().take(on.size(40, usize::MAX)).unzip()
}

/// Bit patterns that are edges for a signed or unsigned type of this width.
fn integer_edges(bits: u32) -> Vec<u64> {
    let (top, half, width) = (1u64 << (bits - 1), 1u64 << (bits / 2), u64::from(bits));
    let mut random = fastrand::Rng::with_seed(width);
    // The last two lie just past a tie when they are rounded to `f32`, which a detour through `f64` would lose.
    let positive = [
        1,
        2,
        3,
        7,
        10,
        100,
        width - 1,
        width,
        width + 1,
        half - 1,
        half,
        top - 1,
        top,
        0x0100_0001,
        0x4000_0040_0000_0001,
    ];
    let signed = positive.into_iter().flat_map(|value| [value, value.wrapping_neg()]);
    signed.chain([0, random.u64(..), random.u64(..), random.u64(..)]).collect()
}

macro_rules! float_edges {
    ($on:expr, $float:ident) => {{
        let (half_below, whole) = ((0.5 as $float).next_down(), 1.0 / $float::EPSILON);
        let small =
            [0.0, 0.1, half_below, 0.5, 1.0, 1.5, 2.5, 3.0, 7.3, 127.9, 255.5, 32768.0, 65536.5, 1e-10];
        let large = [
            whole - 0.5,
            whole + 1.0,
            2147483648.0,
            4294967296.0,
            9223372036854775808.0,
            18446744073709551616.0,
            1e30,
        ];
        let limits = [$float::MAX, $float::INFINITY, $float::NAN];
        let tiny = [$float::MIN_POSITIVE, $float::MIN_POSITIVE / 4.0, $float::from_bits(1)];
        let tiny = tiny.into_iter().filter(|_| !$on.flushes_subnormals());
        let positive = small.into_iter().chain(large).chain(limits).chain(tiny);
        positive.flat_map(|value: $float| [value, -value]).collect::<Vec<_>>()
    }};
}

macro_rules! integers {
    ($($test:ident $ty:ident $kernel:ident $lines:ident,)*) => {$(
        pub fn $test(on: &Target) {
            let (left, right) = pairs(on, &integer_edges($ty::BITS));
            check!(on.labelled(&$lines), $kernel(&left, &right, &mut vec![[0; $lines.len()]; left.len()]));
        }
    )*};
}

integers! {
    of_i8 i8 i8_operators I8_OPERATORS, of_i16 i16 i16_operators I16_OPERATORS, of_i32 i32 i32_operators I32_OPERATORS,
    of_i64 i64 i64_operators I64_OPERATORS, of_isize isize isize_operators ISIZE_OPERATORS,
    of_u8 u8 u8_operators U8_OPERATORS, of_u16 u16 u16_operators U16_OPERATORS, of_u32 u32 u32_operators U32_OPERATORS,
    of_u64 u64 u64_operators U64_OPERATORS, of_usize usize usize_operators USIZE_OPERATORS,
}

macro_rules! floats {
    ($($test:ident $float:ident $kernel:ident $lines:ident $zero:literal $(after $view:ident)?,)*) => {$(
        pub fn $test(on: &Target) {
            $(let on = &on.$view();)?
            let (left, right) = pairs(on, &float_edges!(on, $float));
            check!(on.labelled(&$lines), $kernel(&left, &right, &mut vec![[$zero; $lines.len()]; left.len()]));
        }
    )*};
}

floats! {
    fused_f32 f32 f32_fused F32_FUSED 0.0 after fusing,
    fused_f64 f64 f64_fused F64_FUSED 0.0 after fusing,
    of_f32 f32 f32_float F32_FLOAT 0.0, from_f32 f32 f32_float_to_integer F32_FLOAT_TO_INTEGER 0,
    of_f64 f64 f64_float F64_FLOAT 0.0, from_f64 f64 f64_float_to_integer F64_FLOAT_TO_INTEGER 0,
}

macro_rules! idioms {
    ($($test:ident $kernel:ident $lines:ident |$on:pat_param| $edges:expr,)*) => {$(
        pub fn $test(on: &Target) {
            let $on = on;
            let (left, right) = pairs(on, &$edges);
            let count = left.len();
            // Each line starts one pair later than the last.
            let [left, right] = [left, right].map(|values| {
                values.into_iter().cycle().take(count + $lines.len()).collect::<Vec<_>>()
            });
            let zeros = [Default::default(); $lines.len()];
            check!(on.labelled(&$lines), $kernel(&left, &right, &mut vec![zeros; count]));
        }
    )*};
}

idioms! {
    idioms_of_i16 i16_idioms I16_IDIOMS |_| integer_edges(16),
    idioms_of_i32 i32_idioms I32_IDIOMS |_| integer_edges(32),
    idioms_of_u64 u64_idioms U64_IDIOMS |_| integer_edges(64),
    idioms_of_f32 f32_idioms F32_IDIOMS |on| float_edges!(on, f32),
    idioms_of_f64 f64_idioms F64_IDIOMS |on| float_edges!(on, f64),
}

/// How far `std` itself may be from the true value.
const ULPS_OF_STD: u64 = 2;

/// `std` has a `cbrt` of its own, which is closer to the true value than glibc's.
const ULPS_OF_C_CBRT: u64 = 4;

/// The interpreter, the CPU and the emulated FPGA call the same library as the plain function.
fn bounds(on: &Target, ty: ScalarType, lines: &[&str]) -> Vec<u64> {
    let gpu = match on.device().map(|(_, device)| device.kind()) {
        Some("cuda" | "fpga-sim") => Gpu::CUDA,
        Some("vulkan") => Gpu::VULKAN,
        Some("level-zero") => Gpu::LEVEL_ZERO,
        Some("fpga-emu") => {
            return lines.iter().map(|line| if *line == "a.cbrt()" { ULPS_OF_C_CBRT } else { 0 }).collect();
        }
        _ => return Vec::new(),
    };
    let bound = |line: &&str| match *line {
        // As `docs/guide/language.md` states for the functions that are built on others.
        "a.log(b)" | "a.asinh()" => 24,
        "a.acosh()" | "a.atanh()" => 5,
        _ => {
            let found = MathFn::ALL.into_iter().find(|(_, name)| line.starts_with(&format!("a.{name}(")));
            u64::from(error_bound(found.unwrap().0, ty, &gpu.instructions)) + ULPS_OF_STD
        }
    };
    lines.iter().map(bound).collect()
}

macro_rules! libraries {
    ($($test:ident $float:ident $ty:ident $kernel:ident $lines:ident,)*) => {$(
        pub fn $test(on: &Target) {
            let (mut left, mut right) = pairs(on, &float_edges!(on, $float));
            let mut random = fastrand::Rng::with_seed(2);
            let mut draw = || ((random.f64() * 2.0 - 1.0) * f64::from(random.i32(-8..12)).exp2()) as $float;
            for _ in 0..on.size(20, 4000) {
                left.push(draw());
                right.push(draw());
            }
            let on = on.labelled(&$lines).within(&bounds(on, ScalarType::$ty, &$lines));
            check!(on, $kernel(&left, &right, &mut vec![[0.0; $lines.len()]; left.len()]));
        }
    )*};
}

libraries! { library_of_f32 f32 F32 f32_library F32_LIBRARY, library_of_f64 f64 F64 f64_library F64_LIBRARY, }
