//! Matches a kernel's stop points with those that it has where its sorts run in place.

use super::analysis::Analysis;
use super::nests::outermost_parallel_loops;
use crate::ir::Kernel;
use kernel_abi::context::Point;
use kernel_abi::{ContextLayout, Former};

/// As [`crate::ir::Program::sorting`].
pub(super) fn sorting_loops(kernel: &Kernel) -> Vec<usize> {
    let loops = outermost_parallel_loops(&kernel.function.body).into_iter().enumerate();
    loops.filter(|(_, own)| kernel.sorts.loops.contains(&own.label)).map(|(index, _)| index).collect()
}

/// As [`kernel_abi::KernelInfo::former`], for a kernel with this layout.
pub(super) fn of(kernel: &Kernel, layout: &ContextLayout) -> Option<Box<Former>> {
    let info = Analysis::of(kernel.sorts.in_place.as_deref()?).info;
    let sorting = sorting_loops(kernel);
    let is_of_sort =
        |point: &Point| point.parallel_loop.is_some_and(|index| sorting.contains(&(index as usize)));
    let (points, own): (Vec<u32>, Vec<_>) =
        (0..).zip(&layout.points).filter(|(_, own)| !is_of_sort(own)).unzip();
    let shape = |layout: &ContextLayout, point: &Point| {
        let slots = point.live.iter().map(|&slot| &layout.slots[slot as usize]);
        let slots: Vec<_> = slots.map(|slot| (slot.name.clone(), slot.ty, slot.length)).collect();
        (point.parallel_loop.is_some(), slots)
    };
    let former = info.context.points.iter().map(|point| shape(&info.context, point));
    let fits = former.eq(own.into_iter().map(|point| shape(layout, point)));
    fits.then(|| Box::new(Former { info, points }))
}
