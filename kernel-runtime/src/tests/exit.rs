//! Exiting while a stand-in driver is busy. Like a real one, it registers a destructor in the middle of a call.

use super::bench::eventually;
use super::kernels::*;
use crate::device::backend::Description;
use crate::device::faults::{self, Operation};
use crate::engine::Threads;
use crate::{Error, Runtime, exit};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

const STATUS: i32 = 42;
const TORN_DOWN: &str = "the driver is torn down";

/// How the names of the operations to hold up begin.
static HELD: Mutex<Option<String>> = Mutex::new(None);
static IS_BUSY: AtomicBool = AtomicBool::new(false);
static NEVER_RETURNS: AtomicBool = AtomicBool::new(false);
/// What a program's own destructor drops, after the driver's.
static LEFT: Mutex<Option<Runtime>> = Mutex::new(None);

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

extern "C" fn tear_down() {
    assert!(!IS_BUSY.load(SeqCst), "the driver is torn down under a call");
    drop(LEFT.lock().unwrap().take());
    println!("{TORN_DOWN}");
}

fn driver(operation: Operation) {
    if HELD.lock().unwrap().take_if(|name| format!("{operation:?}").starts_with(&**name)).is_some() {
        atexit(tear_down);
        IS_BUSY.store(true, SeqCst);
        eventually(|| exit::has_begun() && !NEVER_RETURNS.load(SeqCst));
        atexit(tear_down);
        // Long enough for an exit that does not wait to be seen.
        std::thread::sleep(std::time::Duration::from_millis(20));
        IS_BUSY.store(false, SeqCst);
    }
}

fn open() -> Runtime {
    let cpu = crate::device::cpu::open(0).unwrap();
    let hook = Arc::new(|_: &str, operation| {
        driver(operation);
        Ok(())
    });
    let backend = faults::wrap(Description { kind: "vulkan", ..cpu.description().clone() }, cpu, hook);
    Runtime::over(Threads::start(vec![backend], Default::default(), None).unwrap())
}

fn use_every_operation(rt: &Runtime) -> Result<(), Error> {
    let (input, mut output) = (rt.buffer(&[1; 9])?, rt.zeros(9)?);
    rt.install(&add_task(&mut output, 1))?;
    rt.submit(copy_task(&input, &mut output))?.wait()?;
    output.to_vec().map(drop)
}

/// Does `work` on another thread, and returns once that is inside the operation named.
fn hold_up(operation: &str, work: impl FnOnce() + Send + 'static) {
    *HELD.lock().unwrap() = Some(operation.into());
    std::thread::spawn(work);
    eventually(|| IS_BUSY.load(SeqCst));
}

/// Runs `program` and then exits, in a process for each case. Gives what each printed.
fn exit_after(cases: &[&str], program: impl FnOnce(&str)) -> Vec<String> {
    if let Ok(case) = std::env::var("EXIT_CASE") {
        program(&case);
        std::process::exit(STATUS);
    }
    let run = |case: &&str| {
        let output = super::this_test_again().env("EXIT_CASE", case).output().unwrap();
        assert_eq!(output.status.code(), Some(STATUS), "{case}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    cases.iter().map(run).collect()
}

#[test]
fn an_exit_waits_for_any_call_to_a_driver() {
    let printed =
        exit_after(&["Install", "Allocate", "Write", "Clear", "Run", "Read", "Free"], |operation| {
            let rt = open();
            hold_up(operation, move || use_every_operation(&rt).unwrap());
        });
    assert!(printed.iter().all(|text| text.contains(TORN_DOWN)), "{printed:?}");
}

#[test]
fn a_thread_that_knows_nothing_of_the_runtime_can_exit_during_a_compilation() {
    let printed = exit_after(&["Install", "Run"], |operation| {
        hold_up(operation, || use_every_operation(&open()).unwrap());
        // The driver's latest, an instant before the exit.
        atexit(tear_down);
    });
    assert!(printed.iter().all(|text| text.contains(TORN_DOWN)), "{printed:?}");
}

#[test]
fn main_can_return_during_a_compilation_that_it_knows_nothing_of() {
    if let Ok(operation) = std::env::var("EXIT_CASE") {
        hold_up(&operation, || use_every_operation(&open()).unwrap());
        atexit(tear_down);
        return;
    }
    let output = super::this_test_again().env("EXIT_CASE", "Install").output().unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains(TORN_DOWN),
        "{output:?}"
    );
}

#[test]
fn an_exit_stops_an_endless_run_and_the_runtime_can_be_dropped_during_it() {
    let printed = exit_after(&["only"], |_| {
        let rt = open();
        atexit(tear_down);
        let task = rt.submit(churn_task(&mut rt.zeros(9).unwrap(), u64::MAX)).unwrap();
        eventually(|| task.progress().total != 0);
        *LEFT.lock().unwrap() = Some(rt);
    });
    assert!(printed[0].contains(TORN_DOWN));
}

#[test]
fn an_exit_handler_can_open_the_first_runtime() {
    extern "C" fn late() {
        use_every_operation(&open()).unwrap();
        println!("it ran");
    }
    assert!(exit_after(&["only"], |_| _ = atexit(late))[0].contains("it ran"));
}

#[test]
fn an_exit_gives_up_on_a_call_that_never_returns() {
    let printed = exit_after(&["Run"], |operation| {
        let rt = open();
        NEVER_RETURNS.store(true, SeqCst);
        hold_up(operation, move || use_every_operation(&rt).unwrap());
    });
    assert!(!printed[0].contains(TORN_DOWN));
}

#[test]
fn an_exit_during_a_save_leaves_no_file() {
    // The child makes none of its own, which it would leave behind.
    let folder = std::env::var_os("EXIT_CASE").is_none().then(|| tempfile::tempdir().unwrap());
    let path = folder.as_ref().map_or(Path::new(""), |folder| folder.path());
    exit_after(&[path.to_str().unwrap()], |folder| {
        let (rt, path) = (open(), Path::new(folder).join("task"));
        let task = rt.submit(churn_task(&mut rt.buffer(&[1; 9]).unwrap(), u64::MAX)).unwrap();
        eventually(|| task.progress().total != 0);
        hold_up("Read", move || task.snapshot(path).map(|()| drop(rt)).unwrap());
        assert_eq!(Path::new(folder).read_dir().unwrap().count(), 1);
    });
    assert_eq!(path.read_dir().unwrap().count(), 0);
}
