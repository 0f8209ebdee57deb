//! Loops whose loads or stores lie side by side down the rows, and not along them.
//!
//! Lanes lie the way that the stores do. A load that lies across them is made with the lanes turned, and handed over in
//! workgroup memory.

use super::super::protocol::{BARRIER, local_index};
use super::copies::Copies;
use super::grid::{self, SIDES, Tile};
use super::nest::Nest;
use super::{Stage, StagedForm, plus};
use crate::ir::{Builder, Expr, Statement, VariableId, for_each_statement};
use crate::optimize::accesses::Strides;
use crate::target::TileShape;

/// The side along which an index is dense, if it is sparse along the other.
fn grain(index: Strides) -> Option<usize> {
    (0..2).find(|&side| index.is_near(SIDES[side]) && index.is_far(SIDES[1 - side]))
}

/// The shape with neighbouring lanes along one side, and this invocation's row and column in it.
fn turned(code: &mut Builder<'_>, shape: &TileShape, side: usize) -> (TileShape, [Expr; 2]) {
    let (mut shape, across) = (*shape, Expr::word(shape.lanes[1]));
    let mut lane =
        [local_index() / across.clone(), local_index() % across].map(|place| code.value("lane", place));
    if side == 0 {
        shape.lanes.reverse();
        shape.each.reverse();
        lane.reverse();
    }
    (shape, lane)
}

/// The side along which the stores lie, and the loads that lie along the other.
pub(crate) fn grains(nest: &Nest) -> (usize, Vec<(VariableId, Strides)>) {
    let mut stored = None;
    for_each_statement(&nest.last, &mut |statement| {
        if let Statement::Store(place, _) = statement {
            stored = stored.or_else(|| grain(nest.accesses.strides(&place.indices[0])?));
        }
    });
    let (side, mut crossing) = (stored.unwrap_or(1), nest.loads(&nest.last));
    crossing.retain(|&(_, index)| grain(index) == Some(1 - side));
    (side, crossing)
}

/// For a square shape.
pub(super) fn form(nest: &Nest, shape: &TileShape) -> Option<StagedForm> {
    let (side, crossing) = grains(nest);
    (nest.loops.is_empty() && (side == 0 || !crossing.is_empty())).then_some(())?;

    let [length, _] = shape.size();
    Some(grid::outline("transpose", nest, shape, length)?.finish(nest, |code, claim| {
        let (tile, copies) = (Tile::new(code, nest, shape, length, claim), &mut Copies::new(nest));
        // The padding puts a column in different banks.
        let line = length + 1;
        let [loading, storing] = [1 - side, side].map(|side| {
            let (shape, lane) = turned(code, shape, side);
            let start = code.value("", lane[0].clone() * Expr::word(line) + lane[1].clone());
            let offset = |index| {
                index / shape.each[1] * shape.lanes[0] * line + index % shape.each[1] * shape.lanes[1]
            };
            let instances = tile.instances(code, &shape, &lane);
            (
                (0..instances.len() as u32).map(|index| plus(&start, offset(index))).collect::<Vec<_>>(),
                instances,
            )
        });
        let stages: Vec<_> = crossing
            .iter()
            .map(|&(load, _)| (load, Stage::new(code, code.function[load].ty, length * line)))
            .collect();
        let mut stores = Vec::new();
        for &(load, stage) in &stages {
            for (place, instance) in loading.0.iter().zip(&loading.1) {
                stores.push(stage.store(place.clone(), copies.get(code, load, instance.point)));
            }
        }
        code.block.extend(stores.into_iter().chain([BARRIER]));
        for &(load, stage) in &stages {
            for (place, instance) in storing.0.iter().zip(&storing.1) {
                copies.set(code, load, instance.point, stage.load(place.clone()));
            }
        }
        copies.weave(code, &nest.last, &storing.1);
    }))
}
