//! Locking and waiting that spin briefly first, because waking a sleeping thread can cost more than a whole launch.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::{Duration, Instant};

/// How long a waiter spins, and how often it offers its core to others meanwhile. A yield lengthens the tail of an
/// urgent launch, so where there are cores to spare the first comes only after such a launch would have ended.
static SPIN: LazyLock<(Duration, Duration)> = LazyLock::new(|| match has_cores_to_spare() {
    false => (Duration::from_micros(60), Duration::ZERO),
    true => (Duration::from_micros(600), Duration::from_micros(150)),
});

pub(crate) fn has_cores_to_spare() -> bool {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES >= 4
}

/// How many parallel loops of a CPU device are under way. Each keeps every core busy.
pub(crate) static CROWDS: AtomicU32 = AtomicU32::new(0);
/// The longest that a waiter spins meanwhile.
const CROWDED_SPIN: Duration = Duration::from_micros(10);

/// Lets a very short time pass.
pub(crate) fn spin(time: Duration) {
    let began = Instant::now();
    while began.elapsed() < time {
        std::hint::spin_loop();
    }
}

/// Locks a mutex whose data no panic can leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    for _ in 0..200 {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => (0..4).for_each(|_| std::hint::spin_loop()),
        }
    }
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A value whose changes threads can wait for.
#[derive(Debug, Default)]
pub(crate) struct Watched<T> {
    value: Mutex<T>,
    version: AtomicU32,
    /// Changed only with the value locked, so whoever changed the value afterwards sees it.
    sleepers: AtomicU32,
    changed: Condvar,
}

impl<T> Watched<T> {
    pub(crate) fn new(value: T) -> Self {
        let zero = AtomicU32::default;
        Self { value: Mutex::new(value), version: zero(), sleepers: zero(), changed: Condvar::new() }
    }

    /// The value. A change that waiters care about must be followed by [`Self::notify`].
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        lock(&self.value)
    }

    pub(crate) fn notify(&self) {
        self.version.fetch_add(1, Ordering::Release);
        if self.sleepers.load(Ordering::Relaxed) != 0 {
            self.changed.notify_all();
        }
    }

    /// Waits until `ready` gives a result.
    pub(crate) fn wait_for<R>(&self, ready: impl FnMut(&mut T) -> Option<R>) -> R {
        self.wait_at_most(Duration::MAX, ready).expect("there is no time limit")
    }

    /// The same, or `None` after about `limit`.
    pub(crate) fn wait_at_most<R>(
        &self,
        limit: Duration,
        mut ready: impl FnMut(&mut T) -> Option<R>,
    ) -> Option<R> {
        let mut began = None;
        loop {
            let version = self.version.load(Ordering::Acquire);
            if let Some(result) = ready(&mut self.lock()) {
                return Some(result);
            }
            if !self.spin_past(version, *began.get_or_insert_with(Instant::now)) {
                break;
            }
        }
        let (mut value, end) = (self.lock(), began?.checked_add(limit));
        loop {
            if let Some(result) = ready(&mut value) {
                return Some(result);
            }
            let left = end.map(|end| end.saturating_duration_since(Instant::now()));
            if left == Some(Duration::ZERO) {
                return None;
            }
            value = self.sleep(value, left);
        }
    }

    /// Sleeps until a notification, the timeout, or for no reason.
    pub(crate) fn sleep<'a>(&self, value: MutexGuard<'a, T>, timeout: Option<Duration>) -> MutexGuard<'a, T> {
        self.sleepers.fetch_add(1, Ordering::Relaxed);
        let value = match timeout {
            Some(timeout) => {
                self.changed.wait_timeout(value, timeout).unwrap_or_else(PoisonError::into_inner).0
            }
            None => self.changed.wait(value).unwrap_or_else(PoisonError::into_inner),
        };
        self.sleepers.fetch_sub(1, Ordering::Relaxed);
        value
    }

    /// Whether a notification came before the time for spinning ran out.
    fn spin_past(&self, version: u32, began: Instant) -> bool {
        let (limit, yield_interval) = *SPIN;
        let mut next_yield = yield_interval;
        loop {
            for _ in 0..32 {
                if self.version.load(Ordering::Acquire) != version {
                    return true;
                }
                std::hint::spin_loop();
            }
            let spun = began.elapsed();
            // In a crowd it keeps a worker from its core. It must not yield: a thread that yields to a busy one waits out its
            // time slice, while one that is woken goes ahead of it.
            if spun > limit || spun >= next_yield.min(CROWDED_SPIN) && CROWDS.load(Ordering::Relaxed) != 0 {
                return false;
            }
            if spun >= next_yield {
                std::thread::yield_now();
                next_yield = spun + yield_interval;
            }
        }
    }
}
