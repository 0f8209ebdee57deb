//! Kernels that Python calls, on the arrays of PyTorch, CuPy, NumPy or any library that speaks DLPack.
//!
//! [`Array`] and [`ArrayMut`] are arguments of a `#[pyfunction]` of PyO3 0.30, and [`run`] runs a launch on them:
//!
//! ```ignore
//! #[pyfunction]
//! #[pyo3(name = "saxpy", signature = (a, x, y, *, priority = 128))]
//! fn call_saxpy(py: Python<'_>, a: f32, x: Array<f32>, mut y: ArrayMut<f32>, priority: u8) -> PyResult<()> {
//!     python::run(py, saxpy_task(a, &x, &mut y).priority(priority))
//! }
//! ```
//!
//! A kernel runs where its arrays are. Each device has one [`runtime`], which opens when an array first comes from it.

mod array;
mod capsule;
mod lent;
mod stream;

pub use array::{Array, ArrayMut};
pub use lent::{Lent, lend};

use crate::device::select::DeviceName;
use crate::engine::BRIEF;
use crate::sync::lock;
use crate::{Error, Launch, Runtime, Task};
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use std::sync::Mutex;

pyo3::create_exception!(
    kernel_runtime,
    KernelFault,
    PyRuntimeError,
    "A kernel did what panics in plain Rust. It has the attributes `kernel`, `file`, `line` and `message`."
);

/// A fault is a [`KernelFault`], a wrong call a `ValueError`, a lack of memory a `MemoryError`, and the rest are
/// `RuntimeError`s.
impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        match error {
            Error::Fault { kernel, file, line, message, .. } => Python::attach(|py| {
                let fault = KernelFault::new_err(text);
                let value = fault.value(py);
                let described = (value.setattr("kernel", kernel).and_then(|()| value.setattr("file", file)))
                    .and_then(|()| value.setattr("line", line))
                    .and_then(|()| value.setattr("message", message));
                described.err().unwrap_or(fault)
            }),
            Error::Usage { .. } => PyValueError::new_err(text),
            Error::OutOfMemory { .. } => PyMemoryError::new_err(text),
            _ => PyRuntimeError::new_err(text),
        }
    }
}

/// The runtime of one device, such as `cpu` or `cuda:1`, which all calls of this extension module share.
///
/// A forked process has none of its parent's threads, and so gets runtimes of its own.
pub fn runtime(py: Python<'_>, device: &str) -> PyResult<&'static Runtime> {
    runtime_named(py, DeviceName::parse(device)?)
}

fn runtime_named(py: Python<'_>, name: DeviceName) -> PyResult<&'static Runtime> {
    static OPEN: Mutex<Vec<(u32, &'static Runtime)>> = Mutex::new(Vec::new());
    let (name, process) = (name.exact(), std::process::id());
    let find = |open: &[(u32, &'static Runtime)]| {
        let is_it = |(owner, rt): &&(u32, &Runtime)| {
            *owner == process && name.matches(&rt.devices()[0].open().description)
        };
        open.iter().find(is_it).map(|(_, rt)| *rt)
    };
    if let Some(rt) = find(&lock(&OPEN)) {
        return Ok(rt);
    }
    // Not under the lock, which a fork could otherwise copy while it is held.
    let new = py.detach(|| Runtime::builder().devices(&name.to_string()).build())?;
    let mut open = lock(&OPEN);
    Ok(find(&open).unwrap_or_else(|| {
        let rt = &*Box::leak(Box::new(new));
        open.push((process, rt));
        rt
    }))
}

/// Runs a launch on its arrays' device, and waits for it without the GIL. Ctrl-C cancels it.
///
/// A launch with no buffer runs on the device that [`Launch::on`] names, or else on the CPU.
pub fn run<R>(py: Python<'_>, launch: Launch<'_, R>) -> PyResult<R> {
    let Launch { request, engine, decode, .. } = launch;
    let engine = match engine.or_else(|| request.device.as_ref().map(|(engine, _)| engine.clone())) {
        Some(engine) => engine,
        None => runtime(py, "cpu")?.threads.engine.clone(),
    };
    let work = &request.work;
    let place = |index: usize| {
        let storage = &work.buffers[index].storage;
        storage.borrowed().map(|(place, _)| (work.buffer_name(index), &storage.heap.places[place].name))
    };
    let mut places = (0..work.buffers.len()).filter_map(place);
    if let Some((first, here)) = places.next()
        && let Some((other, there)) = places.find(|(_, there)| *there != here)
    {
        return Err(PyValueError::new_err(format!("`{first}` is on {here}, but `{other}` is on {there}")));
    }
    let task = Task { state: engine.submit(request)?, engine, decode };
    let (engine, state) = (&*task.engine, &*task.state);
    let wait = || {
        engine.take_over(state, true);
        state.record.wait_at_most(BRIEF, |record| record.result.clone())
    };
    loop {
        if let Some(result) = py.detach(wait) {
            return Ok(decode(&result?));
        }
        py.check_signals().inspect_err(|_| task.cancel())?;
    }
}
