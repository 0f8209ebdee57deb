//! A kernel at each stage, from source IR to a GPU's entry points.

use super::{Axis, Function, Label, PointerWidth, ReduceOp, ScalarType, VariableId};
use crate::order::Dependences;
use kernel_abi::gpu::GpuProgram;
use kernel_abi::print::PrintSite;
use kernel_abi::{Digest, FaultSite, KernelInfo, Parameter, Scratch};

/// A typed, unoptimised kernel, as the front end gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The function's name, without `r#`.
    pub name: String,
    /// The line of that name.
    pub line: u32,
    /// The width of `usize`.
    pub width: PointerWidth,
    /// Whether floats may be fused, reordered and approximated.
    pub fast_math: bool,
    /// What `Argument` and `Area::Buffer` index.
    pub parameters: Vec<Parameter>,
    /// The buffers among them whose length is the product of the next two, their rows and columns.
    pub views: Vec<u32>,
    /// The buffers among them whose elements are atomics.
    pub atomics: Vec<u32>,
    /// Its parallel sorts.
    pub sorts: Sorts,
    /// What a `Check` names.
    pub faults: Vec<FaultSite>,
    /// As in [`KernelInfo`]. The log is not among `atomics`, as it leaves the order of iterations alone.
    pub prints: Vec<PrintSite>,
    /// The identity of the same kernel without its debug assertions, where their contexts are alike.
    pub identity: Option<Digest>,
    /// The code.
    pub function: Function,
}

/// What a kernel has because it sorts in parallel.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sorts {
    /// What its last parameters are.
    pub scratch: Vec<Scratch>,
    /// The sorts' parallel loops.
    pub loops: Vec<Label>,
    /// The kernel with insertion sorts in their place.
    pub in_place: Option<Box<Kernel>>,
}

/// A resumable kernel, split at its parallel loops, for the CPU and GPUs.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// What the runtime is told.
    pub info: KernelInfo,
    /// As in [`Kernel`].
    pub width: PointerWidth,
    /// As in [`Kernel`].
    pub fast_math: bool,
    /// Behaves as [`kernel_abi::cpu::SequentialFn`] says. It has no results: they go to the context.
    pub sequential: Function,
    /// As in [`GpuProgram::on_host`].
    pub on_host: Vec<bool>,
    /// As in [`kernel_abi::ContextLayout::loops`].
    pub loops: Vec<ParallelLoop>,
    /// For each of those.
    pub dependences: Vec<Dependences>,
    /// The indices of those that belong to sorts.
    pub sorting: Vec<usize>,
    /// For each of those, if its iterations can stop at their checkpoints.
    pub halving: Vec<Option<Halving>>,
}

/// The bodies of a loop whose iterations can stop halfway, following [`kernel_abi::halves`].
#[derive(Clone, Debug, PartialEq)]
pub struct Halving {
    /// The loop's own, with a way out at each checkpoint.
    pub marked: ParallelLoop,
    /// Its one axis counts records.
    pub finishing: ParallelLoop,
}

/// One iteration of a parallel loop, cut out of its kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct ParallelLoop {
    /// Whoever runs an iteration sets the counters. Each count is a constant or `Captured` from the axis's slot.
    pub axes: Vec<Axis>,
    /// The variables that `Reduce` folds into, in the order of the loop's layout. Whoever runs iterations sets
    /// each to its identity first, and folds it into the context afterwards.
    pub reductions: Vec<(VariableId, ReduceOp)>,
    /// The iteration. It has no results, `Return`, `Poll` or `Commit`, and no jump leaves it. Scalars from
    /// outside are `Captured`, and arrays from outside are accessed where they lie in the context.
    pub function: Function,
}

/// A kernel as a GPU runs it.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuModule {
    /// As in [`Kernel`].
    pub name: String,
    /// The kernel's parameters, for names and mutability.
    pub parameters: Vec<Parameter>,
    /// As in [`Kernel`].
    pub fast_math: bool,
    /// What the runtime is told.
    pub program: GpuProgram,
    /// What every invocation of each of `program.entries` runs: device IR without results, in which every access
    /// is in bounds and every integer division is defined.
    pub functions: Vec<Function>,
    /// What the entry points call, once they are legalised.
    pub routines: Vec<Routine>,
}

/// A function of the float library. It has one result and no effect, and calls only routines before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Routine {
    /// Its name, with its float type.
    pub name: String,
    /// The types of its arguments.
    pub parameters: Vec<ScalarType>,
    /// Its code.
    pub function: Function,
}

impl GpuModule {
    /// The routines' code, and then the entry points'.
    pub fn all_functions(&self) -> impl Iterator<Item = &Function> {
        self.routines.iter().map(|routine| &routine.function).chain(&self.functions)
    }
}
