//! The memory that a kernel's sorts work in, and the snapshots from before sorts had any.

use crate::context::{self, stored_element, stored_scalar};
use crate::{ContextLayout, KernelInfo, ScalarType};
use serde::{Deserialize, Serialize};

/// A buffer parameter that no user passes. Each launch makes its own, which then moves and is saved as any other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scratch {
    /// The size of one element.
    pub element_bytes: u32,
    /// The buffers that it serves, each with the items in one of its elements.
    pub sources: Vec<(u32, u32)>,
    /// For so many of their items, or fewer at the end, it has so many elements.
    pub block: (u32, u32),
}

impl Scratch {
    /// The number of its elements, given the arguments that users pass.
    pub fn length(&self, arguments: &[u64]) -> u64 {
        let blocks = |&(buffer, each): &(u32, u32)| {
            arguments[buffer as usize].saturating_mul(each.into()).div_ceil(self.block.0.into())
        };
        self.sources.iter().map(blocks).fold(0, u64::saturating_add).saturating_mul(self.block.1.into())
    }
}

/// The same kernel with every sort as an insertion sort, which has no stop point and no scratch memory. Stored snapshots
/// may name it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Former {
    /// Its description.
    pub info: KernelInfo,
    /// For each of its stop points, the index of the present kernel's. The two list the same live values, in one order.
    pub points: Vec<u32>,
}

impl Former {
    /// The context in the `present` layout that means what one of its own does. The position must be a valid one.
    pub fn upgrade(&self, present: &ContextLayout, saved: &[u8]) -> Vec<u8> {
        let (layout, mut upgraded) = (&self.info.context, vec![0; present.bytes as usize]);
        let Some(point) = context::position(saved).checked_sub(1) else { return upgraded };
        let same = self.points[point as usize];
        context::write_scalar(&mut upgraded, 0, ScalarType::U32, (same + 1).into());
        for (&from, &to) in layout.points[point as usize].live.iter().zip(&present.points[same as usize].live)
        {
            let (from, to) = (&layout.slots[from as usize], &present.slots[to as usize]);
            let each = if from.length.is_some() { stored_element(from.ty) } else { stored_scalar(from.ty) };
            let bytes = (from.length.unwrap_or(1) * each.bytes()) as usize;
            upgraded[to.offset as usize..][..bytes].copy_from_slice(&saved[from.offset as usize..][..bytes]);
        }
        upgraded
    }
}
