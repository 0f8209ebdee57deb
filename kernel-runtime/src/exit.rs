//! Exiting with work in flight.
//!
//! `exit` runs the drivers' destructors while other threads go on, and a thread that is then inside a driver crashes.
//! So every call to a driver passes through here, and a handler lets those in flight end and admits no more.
//!
//! Handlers run latest first, and a driver registers more destructors as it first compiles. So ours is registered
//! again and again: by a thread-local destructor, which runs before any handler if its thread is the one that exits,
//! and for the sake of other threads, all through each call that may be a driver's first compilation.

use crate::sync::lock;
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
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
/// The process that registered the handler. A forked child has none of its threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
static CALLS: AtomicUsize = AtomicUsize::new(0);
#[cfg(test)]
pub(crate) static REGISTRATIONS: AtomicUsize = AtomicUsize::new(0);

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

/// Keeps the handler ahead of the destructors that a driver registers during `action`.
pub(crate) fn staying_first<R>(action: impl FnOnce() -> R) -> R {
    std::thread::scope(|scope| {
        let (_acting, ended) = mpsc::channel::<()>();
        let began = Instant::now();
        // Ever less often, as registrations are never freed. If the system refuses the thread, the risk is taken.
        let _ = std::thread::Builder::new().name("kernel exit".into()).spawn_scoped(scope, move || {
            let interval = || Duration::from_millis(1) + began.elapsed() / 1000;
            while ended.recv_timeout(interval()) == Err(RecvTimeoutError::Timeout) {
                register();
            }
        });
        let result = action();
        register();
        result
    })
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
    if !has_begun() {
        PROCESS.store(std::process::id(), SeqCst);
        atexit(handler);
        #[cfg(test)]
        REGISTRATIONS.fetch_add(1, SeqCst);
    }
}

extern "C" fn handler() {
    if PROCESS.load(SeqCst) != std::process::id() || HAS_BEGUN.swap(true, SeqCst) {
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
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if began.elapsed() >= PATIENCE {
        skip_other_handlers();
    }
}

fn abandon_all() {
    let all: Vec<_> = lock(&UNFINISHED).iter().filter_map(Weak::upgrade).collect();
    all.iter().for_each(|unfinished| unfinished.abandon());
}

/// Ends the process before a driver that is still busy is torn down. Only glibc tells a handler the exit's status.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn skip_other_handlers() {
    use std::ffi::c_void;
    unsafe extern "C" {
        fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
        fn fflush(stream: *mut c_void) -> c_int;
        safe fn _exit(status: c_int) -> !;
    }
    extern "C" fn leave(status: c_int, _: *mut c_void) {
        // SAFETY: a null stream stands for all of them.
        unsafe { fflush(std::ptr::null_mut()) };
        _exit(status)
    }
    // SAFETY: the handler ignores its argument. Being the latest, it runs next.
    unsafe { on_exit(leave, std::ptr::null_mut()) };
}
