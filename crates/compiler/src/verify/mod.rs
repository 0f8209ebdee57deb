//! The IR's invariants.
//!
//! At every stage:
//!
//! 1. Each variable, array and label is declared. An array has dimensions, none of them zero, and a table has one
//!    value for each element.
//! 2. A constant has no bits above its type, and every operator has operands and a result of the types it needs.
//! 3. A place has one unsigned index of 32 or 64 bits for each dimension. An array is accessed with its element
//!    type, an area with a fixed-width number type, and a table is never written.
//! 4. What is assigned has its target's type, and every condition is a `bool`.
//! 5. Nested statements have different labels. A jump names an enclosing statement, `Continue` names a loop, and
//!    no jump or `Return` leaves a parallel loop.
//! 6. A loop's end or count is a constant, argument, input or variable, and its body assigns neither
//!    that nor its counter.
//! 7. A parallel loop has an axis, counts in `usize` and never reads what it reduces into. A lanes loop has
//!    constant counts and no checkpoint.
//!
//! In a [`Kernel`], a [`Program`] and a [`Whole`]:
//!
//! 8. Only the statements, expressions and areas of that stage appear, as listed in [`crate::ir`].
//! 9. Arguments, buffers and fault sites exist and are used with their types, only `&mut` buffers are written, and
//!    `usize` has the kernel's width. A captured scalar has its slot's type, and a committed position exists.
//! 10. A `Reduce` names a reduction of the nearest parallel loop.
//!
//! In a [`Kernel`] alone:
//!
//! 11. Every path to a read of a variable or local array passes an assignment or `Fill`, and likewise for the
//!     results at the end. What a parallel loop's body assigns is not set before the loop or read after it.
//! 12. A counter is set by its own loop alone, and is not read after it.
//!
//! In a [`GpuModule`]:
//!
//! 13. Only device statements appear, and each entry point has a function. A routine calls only those before it.
//! 14. Once it is legalised, it has the form that [`crate::legalize`] lists.

mod assigned;
mod expressions;
mod legal;
mod statements;
#[cfg(test)]
mod tests;

pub use legal::legal;

use crate::ir::{
    Function, GpuModule, Kernel, ParallelLoop, PointerWidth, Program, ReduceOp, Routine, Storage, VariableId,
};
use crate::resume::Whole;
use kernel_abi::{ContextLayout, FaultSite, KernelInfo, Parameter};

/// Checks what holds at every stage.
pub fn function(function: &Function) -> Result<(), String> {
    Verifier::new(function, Stage::Any).run()
}

/// Checks source IR.
pub fn kernel(kernel: &Kernel) -> Result<(), String> {
    let verifier = Verifier {
        parameters: Some(&kernel.parameters),
        faults: Some(&kernel.faults),
        width: Some(kernel.width),
        ..Verifier::new(&kernel.function, Stage::Source)
    };
    verifier.run().and_then(|()| assigned::check(&kernel.function))
}

/// Checks a split kernel and its parallel loops.
pub fn program(program: &Program) -> Result<(), String> {
    let layout = &program.info.context;
    require(program.on_host.len() == layout.points.len() + 1, || {
        "`on_host` needs one entry for each position".into()
    })?;
    require(program.loops.len() == layout.loops.len(), || {
        "the layout has other loops than the program".into()
    })?;
    Verifier::resumable(&program.sequential, Stage::Sequential, &program.info, program.width).run()?;
    program.loops.iter().zip(&layout.loops).enumerate().try_for_each(|(index, (parallel, slots))| {
        let ParallelLoop { axes, reductions, function } = parallel;
        let mut verifier = Verifier::resumable(function, Stage::Iteration, &program.info, program.width);
        verifier.reductions = reductions;
        let fits = axes.len() == slots.axes.len()
            && reductions
                .iter()
                .map(|(id, op)| (function[*id].ty, *op))
                .eq(slots.reductions.iter().map(|slot| (slot.ty, slot.op)));
        require(fits, || "its layout has other axes or reductions".into())
            .and_then(|()| verifier.parallel_head(axes, reductions, &function.body))
            .and_then(|()| verifier.run())
            .map_err(|reason| format!("in parallel loop {index}: {reason}"))
    })
}

/// Checks a kernel that is one sequential function.
pub fn whole(whole: &Whole) -> Result<(), String> {
    Verifier::resumable(&whole.function, Stage::Sequential, &whole.info, whole.width).run()
}

/// Checks a GPU's entry points.
pub fn gpu_module(module: &GpuModule) -> Result<(), String> {
    require(module.functions.len() == module.program.entries.len(), || {
        "each entry point needs one function".into()
    })?;
    for (index, Routine { name, function, .. }) in module.routines.iter().enumerate() {
        let verifier =
            Verifier { routines: &module.routines[..index], ..Verifier::new(function, Stage::Any) };
        verifier.run().map_err(|reason| format!("in routine `{name}`: {reason}"))?;
    }
    module.program.entries.iter().zip(&module.functions).try_for_each(|(entry, function)| {
        let (parameters, routines) = (Some(&module.parameters[..]), &module.routines[..]);
        let verifier = Verifier { parameters, routines, ..Verifier::new(function, Stage::Gpu) };
        verifier.run().map_err(|reason| format!("in entry point `{}`: {reason}", entry.name))
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Any,
    Source,
    Sequential,
    Iteration,
    Gpu,
}

/// What is `None` is not known at this stage, and goes unchecked.
struct Verifier<'a> {
    function: &'a Function,
    stage: Stage,
    parameters: Option<&'a [Parameter]>,
    faults: Option<&'a [FaultSite]>,
    layout: Option<&'a ContextLayout>,
    routines: &'a [Routine],
    width: Option<PointerWidth>,
    enclosing: Vec<statements::Enclosing>,
    /// Those of the nearest parallel loop.
    reductions: &'a [(VariableId, ReduceOp)],
}

impl<'a> Verifier<'a> {
    fn new(function: &'a Function, stage: Stage) -> Self {
        Self {
            function,
            stage,
            parameters: None,
            faults: None,
            layout: None,
            routines: &[],
            width: None,
            enclosing: Vec::new(),
            reductions: &[],
        }
    }

    fn resumable(function: &'a Function, stage: Stage, info: &'a KernelInfo, width: PointerWidth) -> Self {
        Self {
            parameters: Some(&info.parameters),
            faults: Some(&info.faults),
            layout: Some(&info.context),
            width: Some(width),
            ..Self::new(function, stage)
        }
    }

    fn run(mut self) -> Result<(), String> {
        let function = self.function;
        for array in &function.arrays {
            let length =
                array.dimensions.iter().try_fold(1u32, |length, &dimension| length.checked_mul(dimension));
            let is_whole = match &array.storage {
                Storage::Constant(table) => {
                    length == Some(table.len() as u32)
                        && table.iter().all(|bits| bits & !array.element.mask() == 0)
                }
                Storage::Workgroup => matches!(self.stage, Stage::Any | Stage::Gpu),
                Storage::Local => true,
            };
            let has_elements = !array.dimensions.is_empty() && length.is_some_and(|length| length > 0);
            require(has_elements && is_whole, || format!("the array `{}` is malformed", array.name))?;
        }
        function.results.iter().try_for_each(|&result| self.variable(result).map(drop))?;
        let may_have_results = matches!(self.stage, Stage::Any | Stage::Source);
        require(may_have_results || function.results.is_empty(), || "only source IR has results".into())?;
        self.block(&function.body)
    }
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}
