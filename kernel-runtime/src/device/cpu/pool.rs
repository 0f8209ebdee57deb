//! Threads that join the caller in one piece of work.
//!
//! The caller never waits for a worker to wake: it does the work itself, closes the round, and waits only for the
//! workers that came in time. Between rounds a worker spins briefly, as parallel loops often come in a series, and
//! then sleeps.

use super::signal::Signal;
use crate::sync::{CROWDS, lock};
use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, JoinHandle};

/// An unoptimised build gives each of a kernel's temporaries a place of its own on the stack.
const STACK_BYTES: usize = 8 << 20;

/// The parts of [`Shared::state`]: the number of workers inside, two flags, and the number of the round.
const INSIDE: u64 = (1 << 24) - 1;
const OPEN: u64 = 1 << 24;
const SHUT_DOWN: u64 = 1 << 25;
const ROUND: u64 = 1 << 26;

type Work<'a> = &'a (dyn Fn() + Sync);

pub(super) struct Pool {
    threads: usize,
    shared: Arc<Shared>,
    workers: OnceLock<Vec<JoinHandle<()>>>,
    one_caller: Mutex<()>,
}

#[derive(Default)]
struct Shared {
    state: AtomicU64,
    /// Points to a [`Work`] while a round is open or has a worker inside.
    work: AtomicPtr<()>,
    opened: Signal,
    emptied: Signal,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Pool {
    /// A pool in which `threads` counts the caller.
    pub(super) fn new(threads: usize) -> Self {
        Self { threads, shared: Arc::default(), workers: OnceLock::new(), one_caller: Mutex::new(()) }
    }

    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    /// Starts the workers if that has not been done. Where the system refuses some, the others do their share.
    pub(super) fn start_workers(&self) {
        let start = |index| {
            let shared = Arc::clone(&self.shared);
            let builder = thread::Builder::new().name(format!("kernel-cpu-{index}")).stack_size(STACK_BYTES);
            builder.spawn(move || shared.serve()).ok()
        };
        self.workers.get_or_init(|| (1..self.threads).map_while(start).collect());
    }

    /// Calls `work` here, and at most once on each worker meanwhile. Returns when all those calls have.
    pub(super) fn share(&self, work: Work<'_>) {
        self.start_workers();
        let _caller = lock(&self.one_caller);
        let shared = &*self.shared;
        CROWDS.fetch_add(1, Relaxed);
        shared.work.store((&raw const work).cast_mut().cast(), Relaxed);
        shared.state.fetch_add(ROUND + OPEN, Release);
        shared.opened.notify();
        shared.call(work);
        shared.state.fetch_and(!OPEN, Relaxed);
        shared.emptied.wait_until(|| shared.state.load(Acquire) & INSIDE == 0);
        CROWDS.fetch_sub(1, Relaxed);
        let panic = lock(&shared.panic).take();
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.shared.state.fetch_or(SHUT_DOWN, Release);
        self.shared.opened.notify();
        for worker in self.workers.take().unwrap_or_default() {
            worker.join().expect("a worker catches its panics");
        }
    }
}

impl Shared {
    fn serve(&self) {
        let mut served = 0;
        loop {
            let is_new = |state: u64| state & OPEN != 0 && state / ROUND != served;
            self.opened.wait_until(|| {
                let state = self.state.load(Relaxed);
                is_new(state) || state & SHUT_DOWN != 0
            });
            match self.state.fetch_update(Acquire, Relaxed, |state| is_new(state).then_some(state + 1)) {
                Ok(state) => served = state / ROUND,
                Err(state) if state & SHUT_DOWN != 0 => return,
                Err(_) => continue,
            }
            // SAFETY: this worker entered an open round, so `share` keeps the work alive until it has left.
            self.call(unsafe { *self.work.load(Relaxed).cast::<Work<'_>>() });
            if self.state.fetch_sub(1, Release) & (INSIDE | OPEN) == 1 {
                self.emptied.notify();
            }
        }
    }

    fn call(&self, work: Work<'_>) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(work)) {
            *lock(&self.panic) = Some(panic);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::cpu::signal::SPIN;
    use std::sync::Barrier;
    use std::sync::atomic::AtomicUsize;

    #[test]
    fn every_worker_joins_even_after_sleeping() {
        let (pool, all) = (Pool::new(4), Barrier::new(4));
        for round in 0..6 {
            let calls = AtomicUsize::new(0);
            pool.share(&|| {
                all.wait();
                calls.fetch_add(1, Relaxed);
            });
            assert_eq!(calls.into_inner(), 4);
            thread::sleep(SPIN * 4 * (round % 2));
        }
    }

    #[test]
    fn a_workers_panic_reaches_the_caller_and_the_pool_goes_on() {
        let (pool, both, caller) = (Pool::new(2), Barrier::new(2), thread::current().id());
        let work = || {
            both.wait();
            assert_eq!(thread::current().id(), caller, "only the worker panics");
        };
        assert!(catch_unwind(AssertUnwindSafe(|| pool.share(&work))).is_err());
        pool.share(&|| _ = both.wait());
    }
}
