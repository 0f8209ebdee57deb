//! Where each buffer's bytes are, and how they move. Nothing here knows of tasks: the engine makes sure that a
//! buffer's writer is its only user.

mod eviction;
mod lease;
mod link;
mod loan;
mod place;
mod scratch;
mod storage;

pub(crate) use eviction::making_room;
pub(crate) use lease::Lease;
pub(crate) use link::{Interrupted, Pace};
pub(crate) use loan::Surrendered;
pub(crate) use place::{HOST, Residence};
pub(crate) use scratch::Scratch;
pub(crate) use storage::{Heap, Storage};
