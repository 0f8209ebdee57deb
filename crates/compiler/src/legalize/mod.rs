//! Rewrites a GPU's entry points with only the operations that a target has, so that its emitter only prints.
//!
//! In legal code:
//!
//! 1. Every variable is a `bool`, a float, or a fixed-width integer of 32 or 64 bits. A narrower integer is only loaded,
//!    directly under a cast to 32 bits, or stored, directly from a cast. No memory holds a `bool`.
//! 2. Every array has one dimension and a `u32` index.
//! 3. A shift's distance is below its width. There is no rotation, and no `Negate`, `Not` or `Abs` of an integer. Bits are
//!    counted and reversed only in a `u32`.
//! 4. An operation that [`Instructions`] denies does not appear. Each that does is one of the device's, with Rust's
//!    meaning, apart from the [`crate::ir::MachineOp`]s.

mod addressing;
mod arrays;
mod disguise;
mod divisions;
mod floats;
mod inlining;
mod library;
mod needs;
mod neighbours;
mod operators;
mod speculation;
mod structure;
mod typed_areas;
mod widen;

pub use library::error_bound;
pub use structure::structured;

use crate::ir::{Builder, Expr, Function, GpuModule, expand_halves};
use crate::target::{Disguises, Instructions};
use kernel_abi::gpu::ModuleInfo;

/// A kernel that is ready to be printed.
#[derive(Clone, Debug)]
pub struct Legal {
    /// Its code.
    pub module: GpuModule,
    /// What it asks of a device. The printer adds the edits.
    pub info: ModuleInfo,
}

/// Legalises all of a kernel.
pub fn legalize(module: &GpuModule, target: &Instructions) -> Legal {
    legalize_in_steps(module, target, |_, _| {})
}

/// As [`legalize`], showing `observe` the module after each pass.
pub fn legalize_in_steps(
    lowered: &GpuModule,
    target: &Instructions,
    mut observe: impl FnMut(&'static str, &GpuModule),
) -> Legal {
    let mut module = lowered.clone();
    let mut pass = |name, module: &mut GpuModule, run: &dyn Fn(&mut GpuModule)| {
        run(module);
        observe(name, module);
    };
    if target.guesses && !module.fast_math {
        pass("speculation", &mut module, &|module| speculation::run(module, target));
    }
    pass("addressing", &mut module, &|module| addressing::run(module, target));
    pass("halves", &mut module, &|module| {
        each_function(module, |function| expand_halves(function, target.halves))
    });
    pass("float functions", &mut module, &|module| floats::run(module, target));
    if let Some(most_statements) = target.inlined_statements {
        pass("inlining", &mut module, &|module| inlining::run(module, most_statements));
    }
    pass("arrays", &mut module, &|module| each_function(module, arrays::run));
    if target.typed_areas {
        pass("typing areas", &mut module, &typed_areas::run);
    }
    if !target.reduces_divisions {
        pass("divisions", &mut module, &|module| each_function(module, divisions::run));
    }
    pass("operators", &mut module, &|module| {
        each_function(module, |function| operators::run(function, target))
    });
    pass("widening", &mut module, &|module| each_function(module, |function| widen::run(function, target)));
    // A disguise uses floats only for estimates, which need nothing.
    let needs = needs::of(&module, lowered);
    if target.disguises != Disguises::None {
        let fast_math = module.fast_math;
        pass("disguises", &mut module, &|module| {
            each_function(module, |function| disguise::run(function, target.disguises, fast_math))
        });
    }
    Legal { info: ModuleInfo { needs, settings: needs::settings(&module), edits: Vec::new() }, module }
}

/// Writes out the float library's functions in sequential code, for a circuit. That has the exact operations apart from
/// `%` and `round`, and the library's three estimates.
pub fn inline_float_library(function: &mut Function) {
    let target = &crate::target::Target::CUDA.instructions;
    let mut routines = Vec::new();
    floats::Floats { routines: &mut routines, target, fast_math: false }.lower(function);
    inlining::all(routines, function);
}

/// Writes out one call of the library's function `name`, and gives its result.
pub(crate) fn inline_library_call(code: &mut Builder<'_>, name: &str, operands: Vec<Expr>) -> Expr {
    inlining::inline(code, &library::function(name, operands[0].ty), operands)
}

fn each_function(module: &mut GpuModule, pass: impl FnMut(&mut Function)) {
    module
        .routines
        .iter_mut()
        .map(|routine| &mut routine.function)
        .chain(&mut module.functions)
        .for_each(pass);
}
