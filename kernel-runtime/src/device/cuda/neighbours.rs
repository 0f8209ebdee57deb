//! The streams and memory of the other libraries on a card.

use super::api::{Handle, POINTER_ATTRIBUTE_DEVICE_ORDINAL, Status, call};
use super::context::Context;
use crate::Error;
use crate::sync::lock;
use std::sync::Arc;

pub(crate) struct Neighbours(Arc<Context>);

fn handle(stream: usize) -> Handle {
    Handle(std::ptr::with_exposed_provenance_mut(stream))
}

impl Neighbours {
    /// Those on the card with this index, while it is open.
    pub fn on(index: usize) -> Option<Self> {
        lock(&super::library().ok()?.contexts).get(&index)?.upgrade().map(Self)
    }

    /// Fails unless the card holds this address. A kernel that touched another would take the card from everyone.
    pub fn check_address(&self, address: u64) -> Result<(), Error> {
        let (context, mut ordinal) = (&self.0, -1i32);
        // SAFETY: a query, of an attribute that is an `int`.
        let known = context.enter(|api| unsafe {
            call!(
                api,
                cuPointerGetAttribute((&raw mut ordinal).cast(), POINTER_ATTRIBUTE_DEVICE_ORDINAL, address)
            )
        });
        let place = match known {
            Ok(()) if ordinal == context.facts.index as i32 => return Ok(()),
            Ok(()) => format!("it is on cuda:{ordinal}"),
            Err(failure) if failure.status == Status::INVALID_VALUE => "CUDA did not allocate it".into(),
            Err(failure) => return Err(context.error(failure)),
        };
        Err(Error::usage(format!("address {address:#x} is not on {}: {place}", context.facts.name())))
    }

    #[cfg(feature = "python")]
    pub fn is_idle(&self, stream: usize) -> Result<bool, Error> {
        // SAFETY: whoever made the `Stream` answers for the handle.
        let idle = self.0.enter(|api| match unsafe { (api.cuStreamQuery)(handle(stream)) } {
            Status::NOT_READY => Ok(false),
            status => api.check("cuStreamQuery", status).map(|()| true),
        });
        idle.map_err(|failure| self.0.error(failure))
    }

    /// Waits for the work that is in a stream.
    pub fn finish(&self, stream: usize) -> Result<(), Error> {
        // SAFETY: whoever made the `Stream` answers for the handle.
        let finished = self.0.enter(|api| unsafe { call!(api, cuStreamSynchronize(handle(stream))) });
        finished.map_err(|failure| self.0.error(failure))
    }

    /// Waits for the work that is in any stream, unless the card is lost.
    pub fn finish_all(&self) {
        // SAFETY: it only waits.
        let _ = self.0.enter(|api| unsafe { call!(api, cuCtxSynchronize()) });
    }
}
