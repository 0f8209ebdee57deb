//! An open Level Zero device, and handles that keep it alive.

use super::adapter::Adapter;
use super::bindings::*;
use super::loader::{Failure, call};
use crate::Error;
use crate::device::gpu::driver::Facts;
use crate::device::gpu::switches::Switches;
use std::ptr::null_mut;
use std::sync::Arc;

pub(super) struct Context {
    pub raw: ze_context_handle_t,
    pub adapter: Adapter,
    pub facts: Facts,
    /// Ordinals of queue groups, which may be the same.
    pub compute_group: u32,
    pub transfer_group: u32,
    /// See [`Adapter::relaxed_limits`].
    pub relaxed_limits: Option<ze_structure_type_t>,
}

// SAFETY: handles belong to no thread.
unsafe impl Send for Context {}
// SAFETY: every call on a context or device is free-threaded.
unsafe impl Sync for Context {}

impl Context {
    pub fn new(adapter: Adapter, index: usize, switches: &Switches) -> Result<Self, String> {
        let facts = adapter.facts(index)?;
        let (compute_group, copy_group) = adapter.queue_groups()?;
        let transfer_group = copy_group.filter(|_| !switches.one_queue).unwrap_or(compute_group);
        let relaxed_limits = adapter.relaxed_limits()?;
        let description = ze_context_desc_t { stype: ZE_STRUCTURE_TYPE_CONTEXT_DESC, ..Default::default() };
        let mut raw = null_mut();
        // SAFETY: plain creation on a live driver.
        unsafe { call!(adapter.loader, zeContextCreate(adapter.driver, &description, &mut raw)) }?;
        Ok(Self { raw, adapter, facts, compute_group, transfer_group, relaxed_limits })
    }

    pub fn error(&self, failure: Failure) -> Error {
        let (device, reason) = (self.facts.name(), failure.to_string());
        match failure.result {
            ze_result_t::ZE_RESULT_ERROR_DEVICE_LOST | ze_result_t::ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET => {
                Error::DeviceLost { device, reason }
            }
            // Any call may give these. A driver may promise more memory than it has, and refuse to execute a list.
            ze_result_t::ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
            | ze_result_t::ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY => {
                Error::OutOfMemory { device, bytes: 0, reason }
            }
            _ => Error::Device { device, reason },
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every handle and allocation holds the context, so none is left.
        unsafe { self.adapter.loader.zeContextDestroy(self.raw) };
    }
}

/// A handle that is destroyed when dropped. Its owner drops children before their parents.
pub(super) struct Owned<T> {
    pub raw: *mut T,
    destroy: unsafe extern "C" fn(*mut T) -> ze_result_t,
    _context: Arc<Context>,
}

// SAFETY: handles belong to no thread.
unsafe impl<T> Send for Owned<T> {}
// SAFETY: sharing gives out only the pointer, and whoever calls with it keeps that call's rules.
unsafe impl<T> Sync for Owned<T> {}

impl<T> Owned<T> {
    /// # Safety
    ///
    /// If `create` succeeds, it has stored a handle that `destroy` takes.
    pub unsafe fn new(
        context: &Arc<Context>,
        destroy: unsafe extern "C" fn(*mut T) -> ze_result_t,
        create: impl FnOnce(*mut *mut T) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let mut raw = null_mut();
        create(&mut raw)?;
        Ok(Self { raw, destroy, _context: context.clone() })
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: as promised to `new`.
        unsafe { (self.destroy)(self.raw) };
    }
}
