//! How the runtime calls a kernel's generated Rust.

use crate::order::Order;
use crate::{Fault, Guard, LaunchValues, ReduceOp, ScalarType};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// What generated code works on. Every pointer is valid for the whole call.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// One for each parameter.
    pub arguments: *const u64,
    /// One for each parameter: a buffer's first byte, aligned for its elements; unused for a scalar. Where there
    /// are no buffers, either this pointer or each entry is null.
    pub buffers: *const *mut u8,
    /// The context, aligned to 8.
    pub context: *mut u8,
    /// Not zero once the task should stop.
    pub stop: *const AtomicU32,
    /// Not zero once a long loop should pause.
    pub pause: *const AtomicU32,
    /// A call that pauses leaves its state here, and a first word that is not zero. The same function goes on from there if it
    /// is given that and the same arguments, context and iterations. It makes room as it starts.
    pub paused: *mut Vec<u32>,
    /// Sequential code stores the counter and the end of a long loop here, now and then.
    pub progress: *const [AtomicU64; 2],
}

/// Whether a call has left a state in [`Frame::paused`].
pub fn is_paused(state: &[u32]) -> bool {
    state.first().is_some_and(|&place| place != 0)
}

/// Runs sequential code from the context's position until the kernel returns, stops at a checkpoint, or reaches
/// a parallel loop with iterations left. The context's new position says which.
///
/// A GPU device also calls this, with no buffers, from the positions in [`crate::gpu::GpuProgram::on_host`].
pub type SequentialFn = unsafe fn(frame: &Frame) -> Result<(), Fault>;

/// Consecutive iterations of a parallel loop, numbered in row-major order of its axes.
#[derive(Clone, Copy, Debug)]
pub struct Iterations {
    /// The first: a multiple of the form's granule.
    pub start: u64,
    /// One past the last: a larger multiple of the granule.
    pub end: u64,
    /// Receives, for each of the loop's reductions, the bits of these iterations' result.
    pub partials: *mut u64,
    /// What other threads may touch meanwhile.
    pub company: Company,
    /// The least `start` of a call that failed. Once it is below this one's, the call may pause.
    pub first_failed: *const AtomicU64,
    /// For an inspector and the form that follows it: the words that [`crate::order::mark`] describes.
    pub marks: *mut u32,
    /// The epoch of the last inspection.
    pub epoch: u32,
    /// Each scan's value before the first of these iterations.
    pub carries: *mut u64,
    /// [`crate::gpu::Area::Halves`], aligned to 8.
    pub halves: *mut u8,
    /// [`crate::gpu::Input::Halting`].
    pub halting: u32,
}

/// What a call shares with other threads. Generated code reads it as [`crate::gpu::Input::Groups`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Company {
    /// Nothing, so no update need be atomic.
    Alone,
    /// All but the form's histograms.
    OwnHistograms,
    /// Every buffer.
    Shared,
}

/// Runs iterations in order. It changes no scalar in the context.
pub type LoopFn = unsafe fn(frame: &Frame, iterations: &Iterations) -> Result<(), Fault>;

/// How many forms a [`CpuLoop`] can have.
pub const FORMS: usize = 9;

/// The forms of a parallel loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CpuLoop {
    /// Right for any arguments. Its granule is 1.
    pub general: Form,
    /// Right where its guard holds.
    pub fast: Option<(Guard, Form)>,
    /// Likewise, and faster still. Its granule is 1.
    pub tiled: Option<(Guard, Form)>,
    /// When threads may run those side by side.
    pub order: Order,
    /// As in [`crate::gpu::Checks`]. Its granule is 1.
    pub inspector: Option<Form>,
    /// Likewise.
    pub last_stores: Option<Form>,
    /// Likewise.
    pub glance: Option<Form>,
    /// Likewise. In a loop that has scans, every form's granule is 1.
    pub sums: Option<Form>,
    /// The same sums, where its guard holds.
    pub fast_sums: Option<(Guard, Form)>,
    /// As in [`crate::gpu::GpuLoop`]. Its granule is 1.
    pub finishing: Option<Form>,
}

/// What the runtime must know to call one [`LoopFn`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Form {
    /// Iterations run in groups of this many: the product of the short inner axes.
    pub granule: u32,
    /// Roughly the most operations in one iteration; `None` where that depends on values.
    pub cost: Option<u32>,
    /// Whether a call may pause.
    pub may_pause: bool,
    /// Whether it has updates that are atomic only in company.
    pub has_atomic_updates: bool,
    /// Whether it is right only where [`Order::mode`] says that iterations cannot meet.
    pub must_be_apart: bool,
    /// The buffers that the loop only updates, each with one operator. A thread may work on copies of them.
    pub histograms: Vec<Histogram>,
    /// The iterations that it is quickest to run together, if it gains from more than a granule.
    pub band: Option<Band>,
}

/// Some rows of iterations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    /// The iterations of one, if more than 1: the index of a positive term of the tiled form's guard.
    pub row: Option<u32>,
    /// Their number is best a multiple of this.
    pub fewest_rows: u32,
    /// More gain nothing.
    pub most_rows: u32,
}

impl Band {
    /// The iterations that a claim should be a multiple of, for so many threads to have equal shares of `total`.
    pub fn iterations(
        &self,
        tiled: Option<&Guard>,
        values: LaunchValues<'_>,
        total: u64,
        threads: u64,
    ) -> u64 {
        let row = self
            .row
            .zip(tiled)
            .map_or(1, |(row, guard)| guard.values([row], values).expect("the guard holds")[0] as u64);
        let bands = (total / row).div_ceil(self.most_rows.into()).max(1).next_multiple_of(threads);
        let rows = (total / row).div_ceil(bands).max(1);
        row * if rows < self.fewest_rows.into() {
            rows
        } else {
            rows.next_multiple_of(self.fewest_rows.into())
        }
    }
}

/// A buffer whose updates may be gathered apart and folded in later.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// The index of its parameter.
    pub parameter: u32,
    /// The type of every access.
    pub ty: ScalarType,
    /// The operator of every access.
    pub op: ReduceOp,
}
