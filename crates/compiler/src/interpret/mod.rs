//! An interpreter of the IR, for testing the passes and as a second opinion beside rustc.
//!
//! It is strict where devices are lenient: it refuses an access out of bounds or an undefined division even in an
//! operand whose value is not used, and it fills whatever the IR leaves unspecified with junk.

mod machine;

use crate::ir::{Kernel, ParallelLoop, Program};
use crate::optimize::Forms;
use crate::resume::Whole;
use kernel_abi::context::{self, LoopLayout, stored_element, stored_scalar};
use kernel_abi::{ContextLayout, Fault, LaunchValues};
use machine::{JUNK, Machine};
use std::cell::Cell;

/// A kernel's arguments, memory and limits.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    /// One for each parameter: a scalar's bits or a buffer's length.
    pub arguments: Vec<u64>,
    /// One for each parameter; empty for a scalar.
    pub buffers: Vec<Vec<u8>>,
    /// The last committed context. An empty one stands for the start.
    pub context: Vec<u8>,
    /// How many more statements and loop iterations may run.
    pub fuel: u64,
    /// How many more polls are told to go on. All later ones are told to stop.
    pub polls_before_stop: u64,
    /// Whether any expression has given a subnormal float, which some devices would have flushed to zero.
    pub met_subnormal: Cell<bool>,
}

/// Why a run ended early.
#[derive(Clone, Debug, PartialEq)]
pub enum Trap {
    /// A check failed.
    Fault(Fault),
    /// The fuel ran out. For [`whole`] this is a reset: the context is that of the last commit.
    OutOfFuel,
    /// The IR did something that it must never do.
    Undefined(String),
}

impl Task {
    /// A task at its start, which is never stopped.
    pub fn new(arguments: Vec<u64>, buffers: Vec<Vec<u8>>) -> Self {
        Self {
            arguments,
            buffers,
            context: Vec::new(),
            fuel: u64::MAX,
            polls_before_stop: u64::MAX,
            met_subnormal: Cell::new(false),
        }
    }

    /// The bits of the return value's scalars, once the context says that the kernel is done.
    pub fn results(&self, layout: &ContextLayout) -> Option<Vec<u64>> {
        let slots = layout.results.iter().map(|&index| &layout.slots[index as usize]);
        let results = slots.map(|slot| context::read_scalar(&self.context, slot.offset, slot.ty));
        (!self.context.is_empty() && context::position(&self.context) == context::DONE)
            .then(|| results.collect())
    }

    fn poll(&mut self) -> bool {
        let stop = self.polls_before_stop == 0;
        self.polls_before_stop = self.polls_before_stop.saturating_sub(1);
        stop
    }

    /// Spoils every slot that is not live, so that code which relies on one goes wrong.
    fn spoil_dead_slots(&mut self, layout: &ContextLayout) {
        self.context.resize(layout.bytes as usize, 0);
        let live = match context::position(&self.context) {
            context::START => &[][..],
            context::DONE => &layout.results,
            position => &layout.points[position as usize - 1].live,
        };
        for (_, slot) in (0..).zip(&layout.slots).filter(|(index, _)| !live.contains(index)) {
            let bytes = slot
                .length
                .map_or(stored_scalar(slot.ty).bytes(), |length| length * stored_element(slot.ty).bytes());
            self.context[slot.offset as usize..][..bytes as usize].fill(JUNK as u8);
        }
    }
}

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
            let total = slots.total(&task.context);
            loop {
                if std::mem::replace(&mut may_stop, true) && task.poll() {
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
