//! The context: a position in the kernel's sequential run, and the variables that are live there.
//!
//! It is one little-endian block of bytes for every device and word size. Its first four bytes are the
//! position. Every variable that is live at some stop point has a slot of its own, aligned to its stored type.
//! A context of zeros is the start of the kernel.

use crate::{ReduceOp, ScalarType};
use serde::{Deserialize, Serialize};

/// The position before the first statement. Stop point `n` of [`ContextLayout::points`] is position `n + 1`.
pub const START: u32 = 0;
/// The position after the kernel has returned.
pub const DONE: u32 = u32::MAX;

/// The slots and stop points of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ContextLayout {
    /// The size of a context, a multiple of 8.
    pub bytes: u32,
    /// All slots, by rising offset.
    pub slots: Vec<Slot>,
    /// The slots that hold the scalars of the return value at [`DONE`], as indices into `slots`.
    pub results: Vec<u32>,
    /// The places where the kernel may stop, in source order.
    pub points: Vec<Point>,
    /// The parallel loops that are not inside another, in source order.
    pub loops: Vec<LoopLayout>,
    /// How much of all that, at its end, no snapshot holds.
    pub hidden: Hidden,
}

/// What serves the sequential loops that the compiler has made parallel. Their heads follow the stop points, and they follow
/// the author's loops. A task can pause at such a head, but only on the CPU or a GPU, and it cannot be saved there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hidden {
    /// A multiple of 8.
    pub bytes: u32,
    /// The number of slots.
    pub slots: u32,
    /// The number of points, and of loops.
    pub points: u32,
}

/// Where one variable or local array is saved.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// The user's name, for messages and generated headers.
    pub name: String,
    /// In bytes.
    pub offset: u32,
    /// The variable's or element's own type. See [`stored_scalar`] and [`stored_element`].
    pub ty: ScalarType,
    /// The number of elements of an array, in row-major order; `None` for a scalar.
    pub length: Option<u32>,
}

/// A place where the kernel may stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// The slots that mean something here, as indices into [`ContextLayout::slots`].
    pub live: Vec<u32>,
    /// Set at the head of a parallel loop, between two iterations: an index into [`ContextLayout::loops`].
    pub parallel_loop: Option<u32>,
}

/// How far a parallel loop has come. Its iterations are numbered in row-major order of its axes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopLayout {
    /// Where it stands in its file.
    pub line: u32,
    /// Outermost first.
    pub axes: Vec<AxisLayout>,
    /// Each holds its starting value folded with all finished iterations.
    pub reductions: Vec<ReductionLayout>,
}

/// The byte offsets of the two `usize` slots of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct AxisLayout {
    /// The next iteration's place on this axis. A finished loop has `count` on its first axis and 0 on others.
    pub counter: u32,
    /// The axis's length.
    pub count: u32,
}

/// A variable that a parallel loop reduces into.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReductionLayout {
    /// The byte offset of its slot.
    pub offset: u32,
    /// Its type.
    pub ty: ScalarType,
    /// How values are folded in.
    pub op: ReduceOp,
}

impl ContextLayout {
    /// The size of the context in a snapshot.
    pub fn saved_bytes(&self) -> u32 {
        self.bytes - self.hidden.bytes
    }

    /// The points at which a task can be saved.
    pub fn stop_points(&self) -> &[Point] {
        &self.points[..self.points.len() - self.hidden.points as usize]
    }

    /// Whether `position` is the head of a hidden loop.
    pub fn is_hidden(&self, position: u32) -> bool {
        (self.stop_points().len() + 1..=self.points.len()).contains(&(position as usize))
    }

    /// The index of the parallel loop whose head `position` is, if any.
    #[inline]
    pub fn loop_at(&self, position: u32) -> Option<usize> {
        let point = self.points.get(position.checked_sub(1)? as usize)?;
        point.parallel_loop.map(|index| index as usize)
    }
}

impl LoopLayout {
    /// The length of each axis.
    pub fn counts<'a>(&'a self, context: &'a [u8]) -> impl Iterator<Item = u64> + 'a {
        self.axes.iter().map(|axis| read_scalar(context, axis.count, ScalarType::U64))
    }

    /// The number of iterations. It saturates, as no run could reach the end of a longer loop.
    #[inline]
    pub fn total(&self, context: &[u8]) -> u64 {
        self.counts(context).fold(1, u64::saturating_mul)
    }

    /// The number of finished iterations, which is also the number of the next one.
    #[inline]
    pub fn finished(&self, context: &[u8]) -> u64 {
        self.axes.iter().zip(self.counts(context)).fold(0, |outer: u64, (axis, count)| {
            outer.saturating_mul(count).saturating_add(read_scalar(context, axis.counter, ScalarType::U64))
        })
    }

    /// Records that the first `finished` iterations are done.
    pub fn set_finished(&self, context: &mut [u8], finished: u64) {
        let mut rest = finished;
        for axis in self.axes[1..].iter().rev() {
            let count = read_scalar(context, axis.count, ScalarType::U64).max(1);
            write_scalar(context, axis.counter, ScalarType::U64, rest % count);
            rest /= count;
        }
        write_scalar(context, self.axes[0].counter, ScalarType::U64, rest);
    }
}

impl ReductionLayout {
    /// Folds the results of consecutive blocks of iterations into the slot, in order.
    pub fn fold(&self, context: &mut [u8], partials: impl IntoIterator<Item = u64>) {
        let folded = self.op.fold(self.ty, read_scalar(context, self.offset, self.ty), partials);
        write_scalar(context, self.offset, self.ty, folded);
    }
}

/// The type in which an array's elements are stored: `bool` as `u32`, and `usize` and `isize` with 64 bits.
pub fn stored_element(ty: ScalarType) -> ScalarType {
    match ty {
        ScalarType::Bool => ScalarType::U32,
        ScalarType::Isize(_) => ScalarType::I64,
        ScalarType::Usize(_) => ScalarType::U64,
        _ => ty,
    }
}

/// The type in which a scalar is stored: as an element is, but never narrower than 32 bits.
pub fn stored_scalar(ty: ScalarType) -> ScalarType {
    let stored = stored_element(ty);
    if stored.bits() < 32 { ScalarType::integer(32, stored.is_signed()) } else { stored }
}

/// The position that a context holds.
#[inline]
pub fn position(context: &[u8]) -> u32 {
    read_scalar(context, 0, ScalarType::U32) as u32
}

/// The bits of the scalar of type `ty` in the slot at `offset`.
#[inline]
pub fn read_scalar(context: &[u8], offset: u32, ty: ScalarType) -> u64 {
    let size = stored_scalar(ty).bytes() as usize;
    let mut bytes = [0; 8];
    bytes[..size].copy_from_slice(&context[offset as usize..][..size]);
    u64::from_le_bytes(bytes) & ty.mask()
}

/// Stores the bits of a scalar of type `ty` in the slot at `offset`.
#[inline]
pub fn write_scalar(context: &mut [u8], offset: u32, ty: ScalarType, bits: u64) {
    let size = stored_scalar(ty).bytes() as usize;
    context[offset as usize..][..size].copy_from_slice(&ty.number(bits).to_le_bytes()[..size]);
}
