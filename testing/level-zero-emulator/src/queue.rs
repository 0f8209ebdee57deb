//! Command queues. Each checks a list when it is executed, and runs it on a thread of its own.

use crate::bindings::*;
use crate::context::Context;
use crate::device::{Model, TICKS_PER_SECOND, TIMESTAMP_BITS};
use crate::list::{Command, List};
use crate::signal::{Flag, Signal};
use crate::{SUCCESS, Status, create, opencl, refuse};
use std::ffi::c_void;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::time::Instant;

pub struct Queue {
    context: Context,
    group: u32,
    /// The commands since the last barrier, in whichever list they came.
    unordered: Vec<Command>,
    worker: Option<(Sender<Execution>, JoinHandle<()>)>,
}

#[derive(Default)]
struct Execution {
    commands: Vec<Command>,
    /// The list, and the allocations that it names.
    holds: Vec<Arc<()>>,
    fence: Option<Arc<Flag>>,
}

pub extern "C" fn new(
    context: &Context,
    model: &'static Model,
    description: &ze_command_queue_desc_t,
    handle: &mut *mut Queue,
) -> Status {
    context.use_with(model);
    let ((sender, receiver), shared) = (channel(), context.clone());
    let worker = Some((sender, std::thread::spawn(move || work(&shared, receiver))));
    create(
        handle,
        Queue { context: context.clone(), group: description.ordinal, unordered: Vec::new(), worker },
    )
}

pub extern "C" fn new_fence(queue: &Queue, _: *const c_void, handle: &mut *mut Signal) -> Status {
    create(handle, Signal::fence(&queue.context))
}

impl Queue {
    fn send(&self, execution: Execution) {
        self.worker.as_ref().unwrap().0.send(execution).unwrap();
    }

    fn check(&mut self, list: &List) -> Result<Execution, Status> {
        let invalid = |why| refuse(Status::ZE_RESULT_ERROR_INVALID_ARGUMENT, why);
        let unsynchronised = |why| refuse(Status::ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT, why);
        if !list.closed || list.group != self.group {
            return Err(invalid("a command list is open, or is for another queue group"));
        }
        if list.commands.iter().any(|command| matches!(command, Command::Launch(_))) && !self.context.fits() {
            return Err(Status::ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
        }
        let (mut unordered, mut holds) = (self.unordered.clone(), vec![list.users.clone()]);
        for command in &list.commands {
            for bytes in command.accesses().iter().flatten() {
                let hold = self.context.allocations.lock().unwrap().hold(bytes);
                holds.push(hold.ok_or_else(|| invalid("a command reaches outside every allocation"))?);
            }
            match command {
                Command::Barrier => unordered.clear(),
                Command::Raise(flag) if flag.wait(0) => return Err(unsynchronised("an event was not reset")),
                Command::Raise(_) => {}
                _ if unordered.iter().any(|earlier| earlier.conflicts_with(command)) => {
                    return Err(unsynchronised(
                        "two commands that may touch the same memory have no barrier between them",
                    ));
                }
                _ => unordered.push(command.clone()),
            }
        }
        self.unordered = unordered;
        Ok(Execution { commands: list.commands.clone(), holds, fence: None })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        let (sender, thread) = self.worker.take().unwrap();
        drop(sender);
        thread.join().unwrap();
    }
}

pub unsafe extern "C" fn execute(
    queue: &mut Queue,
    count: u32,
    lists: *const &List,
    fence: Option<&Signal>,
) -> Status {
    if queue.context.is_lost() {
        return queue.context.status();
    }
    if fence.is_some_and(|fence| fence.flag.wait(0)) {
        return refuse(Status::ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT, "a fence was not reset");
    }
    for list in std::slice::from_raw_parts(lists, count as usize) {
        match queue.check(list) {
            Ok(execution) => queue.send(execution),
            Err(status) => return status,
        }
    }
    queue.send(Execution { fence: fence.map(|fence| fence.flag.clone()), ..Default::default() });
    SUCCESS
}

pub extern "C" fn synchronize(queue: &Queue, nanoseconds: u64) -> Status {
    let idle = Arc::<Flag>::default();
    queue.send(Execution { fence: Some(idle.clone()), ..Default::default() });
    if idle.wait(nanoseconds) { queue.context.status() } else { Status::ZE_RESULT_NOT_READY }
}

fn work(context: &Context, executions: Receiver<Execution>) {
    let mut engine = None;
    for Execution { commands, holds, fence } in executions {
        // Events are raised last, so that whoever wakes finds the memory closed and free of users.
        let mut flags = Vec::from_iter(fence);
        if !commands.is_empty() {
            context.allocations.lock().unwrap().set_running(true);
            for command in commands {
                match command {
                    Command::Raise(flag) => flags.push(flag),
                    _ if context.is_lost() => {}
                    _ => unsafe { run(context, command, &mut engine) },
                }
            }
            context.allocations.lock().unwrap().set_running(false);
        }
        drop(holds);
        flags.iter().for_each(|flag| flag.set(true));
    }
}

unsafe fn run(context: &Context, command: Command, engine: &mut Option<opencl::Engine>) {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    match command {
        Command::Barrier | Command::Raise(_) => {}
        Command::Timestamp(to) => {
            // The timer first wraps a second after it starts.
            let ticks = ((EPOCH.elapsed().as_secs_f64() * TICKS_PER_SECOND as f64) as u64)
                .wrapping_sub(TICKS_PER_SECOND);
            (to as *mut u64).write(ticks % (1 << TIMESTAMP_BITS));
        }
        Command::Fill { to, pattern } => match pattern[..] {
            [byte] => (to.start as *mut u8).write_bytes(byte, to.len()),
            _ => to
                .step_by(pattern.len())
                .for_each(|at| (at as *mut u8).copy_from(pattern.as_ptr(), pattern.len())),
        },
        Command::Copy { to, from } => (to.start as *mut u8).copy_from(from.start as *const u8, to.len()),
        Command::Launch(launch) => {
            context.count_launch();
            if !context.is_lost() {
                launch.run(engine.get_or_insert_with(opencl::Engine::new));
            }
        }
    }
}
