//! A card's primary context, which every library in the process shares, and handles that keep it alive.
//!
//! Nothing here sets the context's flags or limits, resets it, uses its default stream or leaves it current.

use super::api::{Api, Failure, Handle, STREAM_CAPTURE_MODE_RELAXED, STREAM_NON_BLOCKING, Status, call};
use super::card::Card;
use crate::Error;
use crate::device::gpu::driver::{Facts, Pause};
use crate::sync::lock;
use kernel_abi::gpu::Extra;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, Weak};

pub(super) struct Context {
    raw: Handle,
    pub api: &'static Api,
    pub card: Card,
    pub facts: Facts,
    /// Of every runtime that has the card open.
    running: Mutex<Vec<Weak<dyn Pause>>>,
    /// Locked for writing while no dispatch may start.
    gate: RwLock<()>,
}

impl Context {
    pub fn new(card: Card, index: usize) -> Result<Self, String> {
        let (api, facts, mut raw) = (card.api, card.facts(index)?, Handle::NULL);
        // SAFETY: `drop` releases it.
        unsafe { call!(api, cuDevicePrimaryCtxRetain(&mut raw, card.device)) }?;
        Ok(Self { raw, api, card, facts, running: Mutex::default(), gate: RwLock::default() })
    }

    /// Makes calls in this context, and leaves the thread as it was.
    ///
    /// They are marked as having nothing to do with any stream that is being captured. Otherwise some would be refused
    /// while another library captures a graph, and would spoil its capture.
    pub fn enter<T>(&self, calls: impl FnOnce(&'static Api) -> Result<T, Failure>) -> Result<T, Failure> {
        struct Entered(&'static Api, u32);
        impl Drop for Entered {
            fn drop(&mut self) {
                let mut popped = Handle::NULL;
                // SAFETY: this undoes what was done on entering.
                unsafe {
                    (self.0.cuThreadExchangeStreamCaptureMode)(&mut self.1);
                    (self.0.cuCtxPopCurrent_v2)(&mut popped);
                }
            }
        }
        let mut mode = STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the context is retained, and both calls change only this thread's state.
        unsafe {
            call!(self.api, cuCtxPushCurrent_v2(self.raw))?;
            (self.api.cuThreadExchangeStreamCaptureMode)(&mut mode);
        }
        let _entered = Entered(self.api, mode);
        calls(self.api)
    }

    /// As [`Self::enter`], for calls that wait until the card is idle, such as loading a module.
    ///
    /// The driver holds up other threads' calls meanwhile, even the one that would raise the stop flag for an urgent
    /// task. So running dispatches are paused first, and none starts until the calls have ended.
    pub fn enter_idle<T>(
        &self,
        calls: impl FnOnce(&'static Api) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        // Dropped last, since the last holder of a flag frees memory.
        let running: Vec<_> = lock(&self.running).iter().filter_map(Weak::upgrade).collect();
        let _closed = self.gate.write().unwrap_or_else(PoisonError::into_inner);
        running.iter().for_each(|running| running.pause());
        self.enter(calls)
    }

    /// Held while dispatches are submitted.
    pub fn pass_gate(&self) -> RwLockReadGuard<'_, ()> {
        self.gate.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn watch(&self, running: Weak<dyn Pause>) {
        let mut all = lock(&self.running);
        all.retain(|other| other.strong_count() != 0);
        all.push(running);
    }

    pub fn overlaps_dispatches(&self) -> bool {
        self.facts.extras.contains(&Extra::OverlappedDispatches)
    }

    pub fn error(&self, failure: Failure) -> Error {
        self.error_allocating(failure, 0)
    }

    pub fn error_allocating(&self, failure: Failure, bytes: u64) -> Error {
        let (device, reason) = (self.facts.name(), failure.to_string());
        match failure.status {
            Status::OUT_OF_MEMORY => Error::OutOfMemory { device, bytes, reason },
            status if status.is_sticky() || status == Status::NOT_INITIALIZED => {
                Error::DeviceLost { device, reason }
            }
            _ => Error::Device { device, reason },
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every handle and allocation holds the context, so none of ours is left.
        unsafe { (self.api.cuDevicePrimaryCtxRelease_v2)(self.card.device) };
    }
}

/// A handle that is destroyed when dropped.
pub(super) struct Owned {
    pub raw: Handle,
    destroy: unsafe extern "system" fn(Handle) -> Status,
    context: Arc<Context>,
}

impl Owned {
    /// # Safety
    ///
    /// If `create` succeeds, it has stored a handle that `destroy` takes.
    pub unsafe fn new(
        context: &Arc<Context>,
        destroy: unsafe extern "system" fn(Handle) -> Status,
        create: impl FnOnce(*mut Handle) -> Result<(), Failure>,
    ) -> Result<Self, Failure> {
        let mut raw = Handle::NULL;
        context.enter(|_| create(&mut raw))?;
        Ok(Self { raw, destroy, context: context.clone() })
    }

    /// A stream that does not wait for the default one. Lower numbers are more urgent, and 0 is the default.
    pub fn stream(context: &Arc<Context>, priority: i32) -> Result<Self, Failure> {
        let api = context.api;
        // SAFETY: plain creation.
        unsafe {
            Self::new(context, api.cuStreamDestroy_v2, |made| {
                call!(api, cuStreamCreateWithPriority(made, STREAM_NON_BLOCKING, priority))
            })
        }
    }

    pub fn event(context: &Arc<Context>, flags: u32) -> Result<Self, Failure> {
        let api = context.api;
        // SAFETY: plain creation.
        unsafe { Self::new(context, api.cuEventDestroy_v2, |made| call!(api, cuEventCreate(made, flags))) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: as promised to `new`.
        let _ =
            self.context.enter(|api| api.check("destroying a handle", unsafe { (self.destroy)(self.raw) }));
    }
}
