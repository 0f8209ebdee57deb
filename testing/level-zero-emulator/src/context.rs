//! Contexts, which count what is made in them and remember that their device is lost.

use crate::allocations::Allocations;
use crate::device::Model;
use crate::{SUCCESS, Status, create, fatal};
use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};

/// Everything that is made in a context holds a clone.
pub type Context = Arc<Shared>;

#[derive(Default)]
pub struct Shared {
    /// The device that it was first used with.
    model: OnceLock<&'static Model>,
    launches: AtomicUsize,
    pub allocations: Mutex<Allocations>,
}

impl Shared {
    pub fn use_with(&self, model: &'static Model) {
        self.model.get_or_init(|| {
            model.contexts.fetch_add(1, SeqCst);
            model
        });
    }

    /// Whether all its device memory can be made resident, as a launch with indirect access needs.
    pub fn fits(&self) -> bool {
        let bytes = self.allocations.lock().unwrap().device_bytes();
        self.model.get().is_none_or(|model| bytes <= model.resident_bytes)
    }

    /// Counts a launch that is about to run.
    pub fn count_launch(&self) {
        self.launches.fetch_add(1, SeqCst);
    }

    pub fn is_lost(&self) -> bool {
        self.model.get().is_some_and(|model| self.launches.load(SeqCst) >= model.fatal_launch)
    }

    /// What a call that needs the device gives.
    pub fn status(&self) -> Status {
        if self.is_lost() { Status::ZE_RESULT_ERROR_DEVICE_LOST } else { SUCCESS }
    }
}

pub extern "C" fn new(_: *const c_void, _: *const c_void, handle: &mut *mut Context) -> Status {
    create(handle, Context::default())
}

pub unsafe extern "C" fn destroy(handle: *mut Context) -> Status {
    let Some(context) = Arc::into_inner(*Box::from_raw(handle)) else {
        fatal("a context was destroyed before a handle that was made in it")
    };
    if !context.allocations.lock().unwrap().is_empty() {
        fatal("a context was destroyed before its memory was freed");
    }
    if let Some(model) = context.model.get() {
        model.contexts.fetch_sub(1, SeqCst);
    }
    SUCCESS
}
