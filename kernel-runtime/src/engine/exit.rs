//! Exiting with work in flight. `exit` runs the drivers' destructors while other threads go on, so runs are stopped
//! first, or they would crash in a driver that is being torn down.

use super::Engine;
use crate::device::backend::RunControl;
use crate::sync::lock;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

/// How long an exit waits for a kernel that does not stop.
const PATIENCE: Duration = Duration::from_secs(2);

static ENGINES: Mutex<Vec<Weak<Engine>>> = Mutex::new(Vec::new());
/// The process that they run in. A forked child has none of their threads.
static PROCESS: AtomicU32 = AtomicU32::new(0);
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static LAUNCHES: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> c_int;
}

/// Has the engine's runs stopped at exit. Handlers run latest first, so call it once the drivers are loaded.
pub(super) fn watch(engine: &Arc<Engine>) {
    let mut engines = lock(&ENGINES);
    engines.retain(|engine| engine.strong_count() != 0);
    engines.push(Arc::downgrade(engine));
    PROCESS.store(std::process::id(), SeqCst);
    atexit(stop_all_runs);
}

/// Drivers register more destructors as they first compile and run, so the handler is put ahead of them again after
/// each early launch, and ever more rarely later, as registrations are never freed.
fn stay_first() {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let count = COUNT.fetch_add(1, SeqCst);
    if PROCESS.load(SeqCst) != 0 && (count < 4096 || count.is_power_of_two()) {
        atexit(stop_all_runs);
    }
}

/// Does a launch. Once the process is exiting, this neither starts one nor returns.
pub(super) fn unless_exiting<R>(launch: impl FnOnce() -> R) -> R {
    LAUNCHES.fetch_add(1, SeqCst);
    let result = (!IS_EXITING.load(SeqCst)).then(launch);
    LAUNCHES.fetch_sub(1, SeqCst);
    match result {
        Some(result) if !IS_EXITING.load(SeqCst) => {
            stay_first();
            result
        }
        _ => loop {
            std::thread::park();
        },
    }
}

extern "C" fn stop_all_runs() {
    if PROCESS.load(SeqCst) != std::process::id() || IS_EXITING.swap(true, SeqCst) {
        return;
    }
    let engines: Vec<_> = lock(&ENGINES).iter().filter_map(Weak::upgrade).collect();
    for engine in engines {
        engine.locked(|locked| {
            let running: Vec<_> = locked.core.tasks.values().filter_map(|entry| entry.slot).collect();
            for (device, slot) in running {
                locked.stop_slot(device, slot, RunControl::ABANDON);
            }
        });
    }
    let began = Instant::now();
    while LAUNCHES.load(SeqCst) != 0 && began.elapsed() < PATIENCE {
        std::thread::sleep(Duration::from_micros(200));
    }
}
