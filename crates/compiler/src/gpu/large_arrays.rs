//! Moves the arrays and tables that are too large to leave to a driver into device memory.

use super::protocol::{WORD, invocation};
use crate::ir::{
    Area, Array, ArrayId, Expr, ExprKind, Function, Memory, Place, ScalarType, Statement, Storage,
};
use crate::ir::{for_each_access, for_each_statement_mut};
use crate::target::Workgroups;
use kernel_abi::context::stored_element;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeSet;

/// The bytes of [`Area::Tables`], which a kernel's entry points share.
#[derive(Default)]
pub(super) struct Tables {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<(ScalarType, Vec<u64>), u32>,
}

impl Tables {
    /// Where a table starts, in elements.
    fn add(&mut self, element: ScalarType, values: &[u64]) -> u32 {
        let stored = stored_element(element);
        let size = stored.bytes() as usize;
        *self.offsets.entry((element, values.into())).or_insert_with(|| {
            let start = self.bytes.len().div_ceil(size);
            self.bytes.resize(start * size, 0);
            for &bits in values {
                let bits = if element.is_signed() { stored.wrap(element.number(bits)) } else { bits };
                self.bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
            }
            start as u32
        })
    }
}

fn used_arrays(function: &Function) -> BTreeSet<ArrayId> {
    let mut used = BTreeSet::new();
    for_each_access(function, |place, _, _| {
        if let Memory::Array(id) = place.memory {
            used.insert(id);
        }
    });
    used
}

/// The local arrays that do not fit beside the smaller ones.
pub(super) fn for_scratch(function: &Function, target: &Workgroups) -> Vec<ArrayId> {
    // A driver keeps each element in a register's width.
    let bytes = |id: &ArrayId| function[*id].length() * function[*id].element.bytes().max(4);
    let mut local: Vec<_> =
        used_arrays(function).into_iter().filter(|&id| function[id].storage == Storage::Local).collect();
    local.sort_by_key(bytes);
    let mut total = 0;
    local.retain(|id| {
        total += bytes(id);
        total > target.local_bytes
    });
    local
}

/// Returns the bytes of [`Area::Scratch`] that each invocation needs. The body has no `Fill`.
///
/// There the invocations' copies of one element lie side by side, so that a subgroup's accesses join.
pub(super) fn lower(
    function: &mut Function,
    group_size: u32,
    target: &Workgroups,
    tables: &mut Tables,
) -> u32 {
    let (mut homes, mut scratch_bytes) = (FxHashMap::default(), 0);
    let size = |id: ArrayId| stored_element(function[id].element).bytes();
    let mut moved = for_scratch(function, target);
    moved.sort_by_key(|&id| Reverse(size(id)));
    for id in moved {
        homes.insert(id, (Area::Scratch, scratch_bytes / size(id)));
        scratch_bytes += function[id].length() * size(id);
    }
    for id in used_arrays(function) {
        if let Array { storage: Storage::Constant(values), element, .. } = &function[id]
            && values.len() > target.table_length as usize
        {
            homes.insert(id, (Area::Tables, tables.add(*element, values)));
        }
    }
    if homes.is_empty() {
        return 0;
    }
    let Function { arrays, body, .. } = function;
    let rehouse = |place: &mut Place| {
        let Memory::Array(id) = place.memory else { return false };
        let Some(&(area, start)) = homes.get(&id) else { return false };
        let mut index =
            arrays[id.0 as usize].flat_index(std::mem::take(&mut place.indices)) + Expr::word(start);
        if area == Area::Scratch {
            let (number, invocations) = invocation(group_size);
            index = index * invocations + number;
        }
        *place = Place::area(area, index.cast(WORD));
        true
    };
    for_each_statement_mut(body, &mut |statement| {
        statement.for_each_own_expr_mut(|expr| {
            expr.rewrite(&mut |expr| {
                if let ExprKind::Load(place) = &mut expr.kind
                    && rehouse(place)
                {
                    let ty = expr.ty;
                    *expr = Expr { ty: stored_element(ty), ..expr.take() }.cast(ty);
                }
            })
        });
        if let Statement::Store(place, value) = statement
            && rehouse(place)
        {
            let stored = stored_element(value.ty);
            *value = value.take().cast(stored);
        }
    });
    for id in homes.into_keys() {
        arrays[id.0 as usize] =
            Array { dimensions: vec![1], storage: Storage::Local, ..arrays[id.0 as usize].clone() };
    }
    scratch_bytes
}
