//! Lets threads wait for a change to an atomic, at no cost to the one that changes it while none sleeps.

use crate::sync::lock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

pub(super) const SPIN: Duration = Duration::from_micros(50);

#[derive(Default)]
pub(super) struct Signal {
    sleepers: AtomicUsize,
    mutex: Mutex<()>,
    changed: Condvar,
}

impl Signal {
    pub(super) fn wait_until(&self, condition: impl Fn() -> bool) {
        let started = Instant::now();
        while !condition() {
            if started.elapsed() > SPIN {
                let guard = lock(&self.mutex);
                self.sleepers.fetch_add(1, SeqCst);
                drop(self.changed.wait_while(guard, |()| !condition()));
                self.sleepers.fetch_sub(1, SeqCst);
                return;
            }
            std::hint::spin_loop();
        }
    }

    pub(super) fn notify(&self) {
        // A write, so that either it sees a sleeper's count or that sleeper's own write sees the change.
        if self.sleepers.fetch_add(0, SeqCst) > 0 {
            drop(lock(&self.mutex));
            self.changed.notify_all();
        }
    }
}
