//! What the engine keeps for each open device.

use super::hidden;
use crate::device::backend::{Backend, Description, Job, RunControl, RunReport};
use crate::kernel::Kernel;
use crate::memory::{HOST, Heap, Residence};
use crate::sync::lock;
use crate::work::Work;
use crate::{Error, exit};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, RwLock, Weak};

pub(crate) struct OpenDevice {
    /// As `KERNEL_DEVICE` spells it, with an index unless that is 0.
    pub name: String,
    pub description: Description,
    /// Where its buffers lie, as an index into the heap's places.
    pub place: usize,
    /// The first device of the same kind and model, whose measured speeds it shares.
    pub(super) class: usize,
    /// The index of its first slot among all devices' slots.
    pub(super) first_slot: usize,
    /// See [`Backend::has_spare_slot`].
    pub(super) has_spare: bool,
    /// See [`Backend::finishes_halves`].
    pub(super) finishes_halves: bool,
    pub(super) heap: Arc<Heap>,
    /// The slots' threads own it, so it closes when the runtime does.
    pub(super) backend: Weak<dyn Backend>,
    /// The backend's answers, by kernel.
    pub(super) support: Mutex<FxHashMap<u64, Result<(), Error>>>,
    /// The kernels that have begun to run here, and whether each [suits any thread](Backend::suits_any_thread).
    pub(super) have_run: Mutex<FxHashMap<u64, bool>>,
    /// Read-locked while a launch moves buffers, so that a loss is declared only when none does.
    pub(super) preparing: RwLock<()>,
}

impl OpenDevice {
    pub(crate) fn place(&self) -> &Residence {
        &self.heap.places[self.place]
    }

    /// Its slots and any spare, as indices among all devices' slots.
    pub(super) fn all_slots(&self) -> Range<usize> {
        self.first_slot..self.first_slot + self.description.slots + usize::from(self.has_spare)
    }

    /// Among all devices' slots, the one that is sent this one's launches. A spare's own thread only
    /// [stands by](super::standby).
    pub(super) fn server(&self, slot: usize) -> usize {
        self.first_slot + if self.has_spare { 0 } else { slot }
    }

    /// Calls the backend, if the device is still open and working.
    pub(crate) fn call<R>(
        &self,
        operation: impl FnOnce(&dyn Backend) -> Result<R, Error>,
    ) -> Result<R, Error> {
        self.place().call(|| operation(&*self.backend.upgrade().ok_or(Error::Closed)?))
    }

    pub(super) fn install(&self, work: &Work) -> Result<(), Error> {
        let install = |backend: &dyn Backend| {
            work.steps.iter().try_for_each(|step| backend.install(step.kernel, &step.arguments))
        };
        self.check(work)?;
        if self.is_first(work.steps.iter().map(|step| step.kernel)) {
            exit::staying_first(|| self.call(install))
        } else {
            self.call(install)
        }
    }

    pub(super) fn run(
        &self,
        slot: usize,
        jobs: &mut [Job<'_>],
        control: &RunControl,
    ) -> Result<RunReport, Error> {
        if !self.is_first(jobs.iter().map(|job| job.kernel)) {
            return self.call(|backend| hidden::run(jobs, control, |jobs| backend.run(slot, jobs, control)));
        }
        let first_run = |backend: &dyn Backend| {
            for kernel in jobs.iter().map(|job| job.kernel) {
                let suits = backend.suits_any_thread(kernel);
                lock(&self.have_run).insert(kernel.key(), suits);
            }
            hidden::run(jobs, control, |jobs| backend.run(slot, jobs, control))
        };
        exit::staying_first(|| self.call(first_run))
    }

    /// Whether a user's thread may run `work` here. A first run, which compiles, is left to the slot's.
    pub(super) fn suits_any_thread(&self, work: &Work) -> bool {
        self.place != HOST && {
            let have_run = lock(&self.have_run);
            work.steps.iter().all(|step| have_run.get(&step.kernel.key()) == Some(&true))
        }
    }

    /// Whether a driver has yet to run one of these kernels, and so may have to compile it.
    fn is_first(&self, mut kernels: impl Iterator<Item = &'static Kernel>) -> bool {
        self.place != HOST && {
            let have_run = lock(&self.have_run);
            kernels.any(|kernel| !have_run.contains_key(&kernel.key()))
        }
    }

    /// Says why `work` cannot run here, if it cannot.
    pub(crate) fn check(&self, work: &Work) -> Result<(), Error> {
        if let Some(error) = self.place().lost() {
            return Err(error.clone());
        }
        work.check_memory(self.place, &self.name)?;
        let mut runs_of_one_kernel = work.steps.chunk_by(|a, b| std::ptr::eq(a.kernel, b.kernel));
        runs_of_one_kernel.try_for_each(|steps| self.check_kernel(steps[0].kernel))
    }

    fn check_kernel(&self, kernel: &'static Kernel) -> Result<(), Error> {
        if let Some(answer) = lock(&self.support).get(&kernel.key()) {
            return answer.clone();
        }
        let answer = self.call(|backend| backend.check(kernel));
        if matches!(answer, Ok(()) | Err(Error::Unsupported { .. })) {
            lock(&self.support).insert(kernel.key(), answer.clone());
        }
        answer
    }
}
