//! Decides where each local array of an iteration with lanes lives: with each invocation, or in workgroup memory.

use crate::ir::{ArrayId, Expr, ExprKind, Function, Memory, Parallel, Place, Statement, Storage, VariableId};
use crate::ir::{for_each_statement, for_each_statement_mut};
use rustc_hash::{FxHashMap, FxHashSet};

/// How an array is used.
#[derive(Default)]
struct Uses {
    declared_outside_lanes: bool,
    indexed_outside_lanes: bool,
    written_by_lanes: bool,
    /// For each access by a lane: the lengths of its loop, if the lane's own counters are the leading indices.
    owners: Vec<Option<Vec<u32>>>,
}

/// Moves the arrays that lanes share to workgroup memory, and cuts those in which each lane keeps to its own part
/// down to that part. The body is flat.
pub(super) fn place(function: &mut Function) {
    let mut uses = FxHashMap::<ArrayId, Uses>::default();
    survey(&function.body, &mut uses);
    for_each_statement(&function.body, &mut |statement| {
        if let Statement::Atomic { place: Place { memory: Memory::Array(id), .. }, .. } = statement {
            function.arrays[id.0 as usize].storage = Storage::Workgroup;
        }
    });
    let mut dropped_axes = FxHashMap::default();
    for (id, uses) in uses {
        let array = &mut function.arrays[id.0 as usize];
        if !uses.declared_outside_lanes || !uses.written_by_lanes {
            continue;
        }
        match &uses.owners[0] {
            Some(lengths)
                if !uses.indexed_outside_lanes
                    && uses.owners.iter().all(|owner| *owner == uses.owners[0]) =>
            {
                array.dimensions.splice(..lengths.len(), [1]);
                dropped_axes.insert(Memory::Array(id), lengths.len());
            }
            _ => array.storage = Storage::Workgroup,
        }
    }
    for_each_statement_mut(&mut function.body, &mut |statement| {
        if let Statement::Store(place, _)
        | Statement::Update(place, ..)
        | Statement::Assign(_, Expr { kind: ExprKind::Load(place), .. }) = statement
            && let Some(&axes) = dropped_axes.get(&place.memory)
        {
            place.indices.splice(..axes, [Expr::word(0)]);
        }
    });
}

/// The arrays that a lanes loop writes only at each lane's own indices.
pub(super) fn updated_by_owner(lanes: &Parallel) -> FxHashSet<Memory> {
    let (mut own, mut other) = (FxHashSet::default(), FxHashSet::default());
    for_each_access(lanes, |place, statement, is_own| {
        if statement.written_memory().is_some() {
            if is_own { &mut own } else { &mut other }.insert(place.memory);
        }
    });
    &own - &other
}

fn survey(block: &[Statement], uses: &mut FxHashMap<ArrayId, Uses>) {
    for statement in block {
        match statement {
            Statement::Parallel(lanes) => for_each_access(lanes, |place, statement, is_own| {
                if let Memory::Array(id) = place.memory {
                    let uses = uses.entry(id).or_default();
                    uses.written_by_lanes |= statement.written_memory().is_some();
                    uses.owners.push(is_own.then(|| lanes.lengths()));
                }
            }),
            Statement::Fill(id, _) => uses.entry(*id).or_default().declared_outside_lanes = true,
            _ => {
                if let Some((Place { memory: Memory::Array(id), .. }, _)) = statement.access() {
                    uses.entry(*id).or_default().indexed_outside_lanes = true;
                }
                statement.blocks().for_each(|inner| survey(inner, uses));
            }
        }
    }
}

/// Calls `visit` on each access to an array, with whether the lane's counters are its leading indices.
fn for_each_access(lanes: &Parallel, mut visit: impl FnMut(&Place, &Statement, bool)) {
    let mut axis_of: FxHashMap<VariableId, usize> =
        lanes.axes.iter().map(|axis| axis.counter).zip(0..).collect();
    for_each_statement(&lanes.body, &mut |statement| {
        if let Statement::Assign(copy, Expr { kind: ExprKind::Cast(counter), ty }) = statement
            && let Some(&axis) = counter.as_variable().and_then(|counter| axis_of.get(&counter))
            && ty.is_integer()
            && ty.bits() >= 32
        {
            axis_of.insert(*copy, axis);
        }
        if let Some((place @ Place { memory: Memory::Array(_), indices }, _)) = statement.access() {
            let leading = |axis: usize| axis_of.get(&unclamped(indices.get(axis)?).as_variable()?).copied();
            visit(place, statement, (0..lanes.axes.len()).all(|axis| leading(axis) == Some(axis)));
        }
    });
}

/// An index without the clamp that it has while a check is waiting.
fn unclamped(index: &Expr) -> &Expr {
    if let ExprKind::Binary(_, inner, _) = &index.kind { inner } else { index }
}
