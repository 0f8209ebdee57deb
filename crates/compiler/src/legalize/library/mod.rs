//! The float functions that a GPU lacks, or has with too loose a bound.
//!
//! They are written in `source/` as kernel Rust, once for both types: `Float` is `f32` or `f64`, and `Bits` and
//! `Signed` are the integers of its width. Each is compiled when a module first needs it. The tests give the same
//! text to rustc.

use crate::front::{self, Items};
use crate::ir::{Function, MachineOp, MathFn, ScalarType, Statement, replace_statements};
use crate::optimize::simplify;
use crate::target::{Functions, Instructions};
use quote::{format_ident, quote};
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, PoisonError};

const COMMON: [&str; 7] = [
    include_str!("source/bits.rs"),
    include_str!("source/estimates.rs"),
    include_str!("source/exact.rs"),
    include_str!("source/exponential.rs"),
    include_str!("source/logarithm.rs"),
    include_str!("source/roots.rs"),
    include_str!("source/trigonometry.rs"),
];
const ONLY_F32: [&str; 2] = [include_str!("source/constants_f32.rs"), include_str!("source/only_f32.rs")];
const ONLY_F64: [&str; 2] = [include_str!("source/constants_f64.rs"), include_str!("source/only_f64.rs")];

/// The most units in the last place by which `function` misses the true result on a GPU, without `fast_math`.
///
/// Where the driver supplies the functions, the bounds are those of OpenCL's specification.
pub fn error_bound(function: MathFn, ty: ScalarType, target: &Instructions) -> u32 {
    use MathFn::*;
    let (library, opencl) = match function {
        Floor | Ceil | Trunc | Round | RoundTiesEven | Sqrt | MulAdd => (0, 0),
        Exp | Exp2 if ty == ScalarType::F32 => (6, 3),
        Exp | Exp2 => (1, 3),
        Cbrt => (1, 2),
        Ln1p => (2, 2),
        ExpM1 | Ln | Log2 | Log10 => (2, 3),
        Powf => (2, 16),
        Hypot | Sin | Cos | Acos | Cosh => (2, 4),
        Asin | Sinh => (3, 4),
        Atan => (2, 5),
        Atan2 => (2, 6),
        Tanh => (3, 5),
        Tan => (4, 5),
    };
    if target.functions == Functions::Driver { opencl } else { library }
}

/// The functions of `source/estimates.rs`, whose calls become a device's own operations.
const ESTIMATES: [(&str, MachineOp); 3] = [
    ("estimate_reciprocal", MachineOp::Reciprocal),
    ("estimate_inverse_sqrt", MachineOp::InverseRoot),
    ("estimate_exp2", MachineOp::Estimate(MathFn::Exp2)),
];

/// The function `name` for floats of type `ty`.
pub(super) fn function(name: &str, ty: ScalarType) -> Function {
    static COMPILED: Mutex<BTreeMap<(String, ScalarType), Function>> = Mutex::new(BTreeMap::new());
    let mut cache = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    cache.entry((name.into(), ty)).or_insert_with(|| compile(name, ty)).clone()
}

fn compile(name: &str, ty: ScalarType) -> Function {
    static FOR_F32: LazyLock<Items> = LazyLock::new(|| Items::of(COMMON.into_iter().chain(ONLY_F32)));
    static FOR_F64: LazyLock<Items> = LazyLock::new(|| Items::of(COMMON.into_iter().chain(ONLY_F64)));
    let items = if ty == ScalarType::F32 { &FOR_F32 } else { &FOR_F64 }.reached_from(name);
    let [float, bits, signed] =
        [ty, ScalarType::integer(ty.bits(), false), ScalarType::integer(ty.bits(), true)]
            .map(|ty| format_ident!("{}", ty.name()));
    let module = quote! {
        mod library {
            type Float = #float;
            type Bits = #bits;
            type Signed = #signed;
            #[kernel] #items
        }
    };
    let compiled = syn::parse2(module).and_then(|module| front::compile_with_operations(&module, &ESTIMATES));
    let mut function =
        compiled.unwrap_or_else(|error| panic!("the float library's {name}: {error}")).function;
    // These cannot fail: the tests run the same text as plain Rust.
    replace_statements(&mut function, |code, statement| {
        code.block.extend((!matches!(statement, Statement::Check { .. })).then_some(statement))
    });
    simplify(&mut function);
    function
}
