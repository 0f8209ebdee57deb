//! An interpreter of the IR, for testing the passes and as a second opinion beside rustc.
//!
//! It is strict where devices are lenient: it refuses an access out of bounds or an undefined division even in an
//! operand whose value is not used, and it fills whatever the IR leaves unspecified with junk.

mod device;
mod gpu;
mod machine;
mod task;
mod tensor;
mod workgroup;

pub use gpu::gpu;
pub use task::{Task, Trap};

use crate::ir::{Kernel, ParallelLoop, Program};
use crate::optimize::Forms;
use crate::resume::Whole;
use kernel_abi::LaunchValues;
use kernel_abi::context::{self, LoopLayout};
use machine::Machine;

/// Runs source IR to its end, and gives the bits of its results.
pub fn kernel(kernel: &Kernel, task: &mut Task) -> Result<Vec<u64>, Trap> {
    let mut machine = Machine::new(&kernel.function, task);
    machine.run()?;
    Ok(kernel.function.results.iter().map(|&result| machine.get(result)).collect())
}

/// Runs from the task's context until the code stops or is done. As on an FPGA, a save goes to a second context
/// that holds junk, and a commit makes that the current one.
pub fn whole(whole: &Whole, task: &mut Task) -> Result<(), Trap> {
    task.spoil_dead_slots(&whole.info.context);
    Machine::new(&whole.function, task).with_two_contexts().run()
}

/// Runs from the task's context until the code stops or is done, as a host would. Before each parallel iteration
/// but the first that it runs, it polls.
pub fn program(program: &Program, task: &mut Task) -> Result<(), Trap> {
    host(program, task, |index, _| &program.loops[index])
}

/// As [`program`], but each parallel loop runs in the optimised form that its guard allows.
pub fn optimised(program: &Program, forms: &[Forms], task: &mut Task) -> Result<(), Trap> {
    host(program, task, |index, values| match &forms[index].fast {
        Some((guard, fast)) if guard.holds(values) => fast,
        _ => &forms[index].general,
    })
}

fn host<'a>(
    program: &Program,
    task: &mut Task,
    choose: impl Fn(usize, LaunchValues<'_>) -> &'a ParallelLoop,
) -> Result<(), Trap> {
    let layout = &program.info.context;
    let mut may_stop = false;
    loop {
        task.spoil_dead_slots(layout);
        if let Some(index) = layout.loop_at(context::position(&task.context)) {
            let slots = &layout.loops[index];
            let body = choose(index, LaunchValues { arguments: &task.arguments, context: &task.context });
            let (total, is_hidden) =
                (slots.total(&task.context), layout.is_hidden(context::position(&task.context)));
            loop {
                if std::mem::replace(&mut may_stop, true) && !is_hidden && task.poll() {
                    return Ok(());
                }
                if slots.finished(&task.context) >= total {
                    break;
                }
                iteration(body, slots, task)?;
            }
        }
        sequential(program, task)?;
        may_stop = true;
        if layout.loop_at(context::position(&task.context)).is_none() {
            return Ok(());
        }
    }
}

/// Code that the host runs in place of a GPU has no buffers.
fn sequential(program: &Program, task: &mut Task) -> Result<(), Trap> {
    let mut hidden = vec![Vec::new(); task.buffers.len()];
    let on_host = program.on_host.get(context::position(&task.context) as usize) == Some(&true);
    let mut swap = |task: &mut Task| on_host.then(|| std::mem::swap(&mut hidden, &mut task.buffers));
    swap(task);
    let result = Machine::new(&program.sequential, task).run();
    swap(task);
    result
}

/// Runs the next iteration of the parallel loop at whose head the task stands, and records it in the context.
pub(crate) fn iteration(parallel: &ParallelLoop, slots: &LoopLayout, task: &mut Task) -> Result<(), Trap> {
    let function = &parallel.function;
    let counter = |axis: &context::AxisLayout| {
        context::read_scalar(&task.context, axis.counter, crate::ir::ScalarType::U64)
    };
    let counters: Vec<_> = slots.axes.iter().map(counter).collect();
    let mut machine = Machine::new(function, task);
    parallel.axes.iter().zip(counters).for_each(|(axis, counter)| machine.set(axis.counter, counter));
    parallel.reductions.iter().for_each(|&(id, op)| machine.set(id, op.identity(function[id].ty)));
    machine.run()?;
    let partials: Vec<_> = parallel.reductions.iter().map(|(id, _)| machine.get(*id)).collect();
    slots.reductions.iter().zip(partials).for_each(|(slot, partial)| slot.fold(&mut task.context, [partial]));
    let finished = slots.finished(&task.context) + 1;
    slots.set_finished(&mut task.context, finished);
    Ok(())
}
