//! Events and fences, which behave alike here.

use crate::bindings::*;
use crate::context::Context;
use crate::{SUCCESS, Status, create, refuse};
use std::ffi::c_void;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

#[derive(Default)]
pub struct Flag {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Flag {
    pub fn set(&self, raised: bool) {
        *self.raised.lock().unwrap() = raised;
        self.changed.notify_all();
    }

    /// Whether it is raised within the time.
    pub fn wait(&self, nanoseconds: u64) -> bool {
        let raised = self.raised.lock().unwrap();
        *self
            .changed
            .wait_timeout_while(raised, Duration::from_nanos(nanoseconds), |raised| !*raised)
            .unwrap()
            .0
    }
}

pub struct Pool(Context);

pub struct Signal {
    context: Context,
    pub flag: Arc<Flag>,
    reaches_host: bool,
}

impl Signal {
    pub fn fence(context: &Context) -> Self {
        Self { context: context.clone(), flag: Arc::default(), reaches_host: true }
    }
}

pub extern "C" fn new_pool(
    context: &Context,
    _: *const c_void,
    _: u32,
    _: *const c_void,
    handle: &mut *mut Pool,
) -> Status {
    create(handle, Pool(context.clone()))
}

pub extern "C" fn new_event(pool: &Pool, description: &ze_event_desc_t, handle: &mut *mut Signal) -> Status {
    let reaches_host = description.signal & ZE_EVENT_SCOPE_FLAG_HOST != 0;
    create(handle, Signal { context: pool.0.clone(), flag: Arc::default(), reaches_host })
}

pub extern "C" fn wait(signal: &Signal, nanoseconds: u64) -> Status {
    if !signal.reaches_host {
        return refuse(
            Status::ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT,
            "the host waited for an event without host scope",
        );
    }
    if signal.flag.wait(nanoseconds) { signal.context.status() } else { Status::ZE_RESULT_NOT_READY }
}

pub extern "C" fn reset(signal: &Signal) -> Status {
    signal.flag.set(false);
    SUCCESS
}
