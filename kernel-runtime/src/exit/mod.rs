//! Exiting with work in flight.
//!
//! `exit` runs the drivers' destructors while other threads go on, and a thread that is then inside a driver crashes.
//! So every call to a driver passes through here, and an exit first lets those in flight end, and admits no more.
//!
//! Handlers run latest first, and a driver may register one at any moment, so none of ours can be sure to be first.
//! With glibc, the module `glibc` acts before all of them. Elsewhere, and for an exit that passes it by, a handler is registered
//! after each call that may be a driver's first compilation, and when a thread that opened a runtime ends or exits.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod glibc;

use crate::sync::lock;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, Weak};
use std::time::{Duration, Instant};

/// How long an exit waits for a call that does not end.
const PATIENCE: Duration = Duration::from_secs(5);

/// Something that an exit must not leave as it is.
pub(crate) trait Unfinished: Send + Sync {
    /// Stops or removes it, without waiting. It may be called twice.
    fn abandon(&self);
}

static UNFINISHED: Mutex<Vec<Weak<dyn Unfinished>>> = Mutex::new(Vec::new());
/// The process that opened a runtime, if one has. A forked child has none of its threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static CALLS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IS_EXITING_THREAD: Cell<bool> = const { Cell::new(false) };
    static AT_THREAD_EXIT: RegisterOnDrop = const { RegisterOnDrop };
}

struct RegisterOnDrop;

impl Drop for RegisterOnDrop {
    fn drop(&mut self) {
        register();
    }
}

/// Has `unfinished` abandoned at exit, if it is still alive then.
pub(crate) fn watch(unfinished: Weak<dyn Unfinished>) {
    let mut all = lock(&UNFINISHED);
    all.retain(|other| other.strong_count() != 0);
    all.push(unfinished);
}

/// Puts the handler ahead of all others, now and when this thread ends or exits.
pub(crate) fn go_first() {
    register();
    // This fails only in a thread that is ending already.
    let _ = AT_THREAD_EXIT.try_with(|_| ());
}

pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(SeqCst)
}

/// Makes a call that an exit waits for. Once another thread is exiting, it makes none.
pub(crate) fn try_call<R>(call: impl FnOnce() -> R) -> Option<R> {
    struct InFlight;
    impl Drop for InFlight {
        fn drop(&mut self) {
            CALLS.fetch_sub(1, SeqCst);
        }
    }
    CALLS.fetch_add(1, SeqCst);
    let _in_flight = InFlight;
    (!is_shut_out()).then(call)
}

/// As [`try_call`], but once another thread is exiting this never returns, so that no one sees abandoned work.
pub(crate) fn call<R>(call: impl FnOnce() -> R) -> R {
    match try_call(call) {
        Some(result) if !is_shut_out() => result,
        _ => loop {
            std::thread::park();
        },
    }
}

fn is_shut_out() -> bool {
    has_begun() && !IS_EXITING_THREAD.get()
}

/// Puts the handler ahead of the destructors that a driver registers during `action`.
pub(crate) fn staying_first<R>(action: impl FnOnce() -> R) -> R {
    let result = action();
    register();
    result
}

/// A value whose destructor calls a driver. It is leaked once another thread is exiting.
pub(crate) struct DriverOwned<T>(Option<T>);

impl<T> From<T> for DriverOwned<T> {
    fn from(value: T) -> Self {
        Self(Some(value))
    }
}

impl<T> std::ops::Deref for DriverOwned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0.as_ref().expect("only dropping takes the value")
    }
}

impl<T> Drop for DriverOwned<T> {
    fn drop(&mut self) {
        try_call(|| self.0 = None);
        std::mem::forget(self.0.take());
    }
}

fn register() {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> c_int;
    }
    // An exit handler may open the program's first runtime.
    if IS_EXITING_THREAD.get() && PROCESS.load(SeqCst) == 0 {
        HAS_BEGUN.store(false, SeqCst);
    }
    if !has_begun() {
        PROCESS.store(std::process::id(), SeqCst);
        atexit(wind_down);
    }
}

/// Stops all use of drivers by other threads. Only the first call does anything.
extern "C" fn wind_down() {
    if ![0, std::process::id()].contains(&PROCESS.load(SeqCst)) || HAS_BEGUN.swap(true, SeqCst) {
        return;
    }
    IS_EXITING_THREAD.set(true);
    abandon_all();
    let began = Instant::now();
    while CALLS.load(SeqCst) != 0 && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
    }
    // The last calls may have begun something.
    abandon_all();
    // A driver that is still busy must not be torn down.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if began.elapsed() >= PATIENCE {
        glibc::skip_handlers();
    }
}

fn abandon_all() {
    let all: Vec<_> = lock(&UNFINISHED).iter().filter_map(Weak::upgrade).collect();
    all.iter().for_each(|unfinished| unfinished.abandon());
}
