//! The ways into the engine: tasks, direct launches, host accesses and installing.

use super::Engine;
use super::contexts::Contexts;
use super::core::{Entry, Locked};
use super::speeds::JobSize;
use super::task_state::{TaskState, Turn};
use crate::memory::{Interrupted, Pace, Storage};
use crate::work::Work;
use crate::{Error, print};
use kernel_scheduler::{Access, BufferId, Choice, End, Event, KernelId, Submission, TaskId};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

/// A launch without its return type.
pub(crate) struct Request {
    pub work: Arc<Work>,
    pub priority: u8,
    /// The device that it must run on, and the engine whose index that is.
    pub device: Option<(Arc<Engine>, usize)>,
    /// The context to start from, if not the kernel's start.
    pub restored: Option<Contexts>,
}

impl Engine {
    pub(crate) fn submit(&self, request: Request) -> Result<Arc<TaskState>, Error> {
        self.admit(request, false)
    }

    /// Runs a request on the calling thread whenever the scheduler gives it a slot, and moves no data.
    pub(crate) fn run_directly(&self, request: Request) -> Result<Vec<u64>, Error> {
        let task = self.admit(request, true)?;
        loop {
            let next = task.record.wait_for(|record| match record.turn.take() {
                Some(Turn::Run(run)) => Some(Ok(run)),
                _ => record.result.clone().map(Err),
            });
            match next {
                Ok(run) => self.carry_out(&run),
                Err(result) => return result,
            }
        }
    }

    /// Does a host transfer in its turn among the buffer's tasks. It lends them no priority, and moves its data at
    /// the priority of the last of them.
    pub(crate) fn on_host<R>(
        &self,
        storage: &Storage,
        writes: bool,
        transfer: impl FnOnce(Pace<'_>) -> Result<R, Interrupted>,
    ) -> Result<R, Error> {
        let task = self.new_task(Contexts::new(Vec::new()));
        let accesses = [Access { buffer: BufferId(storage.id), writes }];
        let entry = Entry { result: Some(Ok(Vec::new())), ..Entry::new(task.clone(), None) };
        self.locked(|locked| locked.enter(entry, u8::MAX, KernelId(0), &accesses));
        let launch = task.record.wait_for(|record| match record.turn {
            Some(Turn::Host(launch)) => Some(launch),
            _ => None,
        });
        let result = Pace::unstoppable(storage.priority.load(Ordering::Relaxed), transfer);
        if result.is_err() {
            self.retire_lost_devices();
        }
        self.locked(|locked| locked.handle(Event::Ended { task: task.id, launch, end: End::Done }));
        result
    }

    /// Has each device that the request may run on compile its kernels.
    pub(crate) fn install(&self, request: &Request) -> Result<(), Error> {
        let choices = self.choices(request)?;
        choices.iter().try_for_each(|choice| self.install_on(choice.device, &request.work))
    }

    pub(crate) fn install_on(&self, device: usize, work: &Work) -> Result<(), Error> {
        let device = &self.devices[device];
        print::code(work, device.description.kind);
        device.install(work).inspect_err(|_| self.retire_lost_devices())
    }

    /// The devices that can run a request, best first, or else the best one's reason.
    pub(crate) fn choices(&self, request: &Request) -> Result<Vec<Choice>, Error> {
        let work = &request.work;
        self.check_buffers(work)?;
        let candidates = match &request.device {
            Some((engine, index)) => self.own_device(engine, *index).map(|index| index..index + 1)?,
            None => 0..self.devices.len(),
        };
        let mut refusal = None;
        let mut choices = Vec::with_capacity(candidates.len());
        for device in candidates {
            match self.devices[device].check(work) {
                Ok(()) => choices.push(Choice { device, estimate: None }),
                Err(error) => drop(refusal.get_or_insert(error)),
            }
        }
        refusal.filter(|_| choices.is_empty()).map_or(Ok(choices), Err)
    }

    /// Fails if one of the buffers is another engine's.
    pub(crate) fn check_buffers(&self, work: &Work) -> Result<(), Error> {
        if let Some(index) = work.buffers.iter().position(|used| !Arc::ptr_eq(&used.storage.heap, &self.heap))
        {
            return Err(Error::usage(format!(
                "buffer `{}` belongs to another runtime",
                work.buffer_name(index)
            )));
        }
        Ok(())
    }

    /// A device handle's index, if it is one of this engine's.
    pub(crate) fn own_device(&self, engine: &Self, index: usize) -> Result<usize, Error> {
        if std::ptr::eq(self, engine) {
            return Ok(index);
        }
        Err(Error::usage(format!("device `{}` belongs to another runtime", engine.devices[index].name)))
    }

    fn new_task(&self, contexts: Contexts) -> Arc<TaskState> {
        let id = TaskId(self.next_task.fetch_add(1, Ordering::Relaxed));
        Arc::new(TaskState::new(id, contexts, Instant::now()))
    }

    fn admit(&self, request: Request, is_direct: bool) -> Result<Arc<TaskState>, Error> {
        let choices = self.choices(&request)?;
        let Request { work, priority, restored, .. } = request;
        print::code(&work, self.devices[choices[0].device].description.kind);
        let mut accesses = Vec::with_capacity(work.buffers.len());
        for used in &work.buffers {
            used.storage.priority.store(priority, Ordering::Relaxed);
            accesses.push(Access { buffer: BufferId(used.storage.id), writes: used.writes });
        }
        let is_whole = restored.is_none();
        let task = self.new_task(restored.unwrap_or_else(|| Contexts::new(work.new_contexts())));
        let shape = self.measures_speeds.then(|| JobSize::of(&work));
        let kernel = work.steps.first().map(|step| step.kernel);
        let entry = Entry { choices, shape, is_whole, is_direct, ..Entry::new(task.clone(), Some(work)) };
        let Some(kernel) = kernel else {
            task.record.lock().settle(Ok(Vec::new()), Instant::now());
            return Ok(task);
        };
        self.locked(|locked| {
            if locked.core.is_closed {
                return Err(Error::Closed);
            }
            let id = KernelId(kernel.key());
            locked.core.kernels.insert(id, kernel);
            locked.submitting = Some(task.id);
            locked.enter(entry, priority, id, &accesses);
            Ok(task)
        })
    }
}

impl Entry {
    fn new(task: Arc<TaskState>, work: Option<Arc<Work>>) -> Self {
        let (choices, spent) = Default::default();
        Self {
            task,
            work,
            choices,
            shape: None,
            paused_on: None,
            awaits_stop_point: false,
            was_settling: false,
            spent,
            is_whole: true,
            is_direct: false,
            was_launched: false,
            supported: 0,
            slot: None,
            result: None,
        }
    }
}

impl Locked<'_> {
    fn enter(&mut self, entry: Entry, priority: u8, kernel: KernelId, accesses: &[Access]) {
        let task = entry.task.id;
        let choices = self.estimated_choices(&entry);
        self.core.tasks.insert(task, entry);
        self.handle(Event::Submit(Submission { task, priority, kernel, accesses, choices: &choices }));
    }
}
