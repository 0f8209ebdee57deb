//! Turns a small local array that is only indexed by constants into one variable for each element.

use crate::ir::{
    Array, ArrayId, Block, Expr, ExprKind, Function, Memory, Place, Statement, Storage, VariableId,
};
use crate::ir::{for_each_expr, for_each_statement, rewrite_exprs};
use rustc_hash::{FxHashMap, FxHashSet};

const MOST_ELEMENTS: u32 = 256;

/// Returns whether any array went.
pub(super) fn run(function: &mut Function) -> bool {
    let mut first_element = FxHashMap::default();
    for id in candidates(function) {
        let array = function[id].clone();
        first_element.insert(id, function.variables.len() as u32);
        for _ in 0..array.length() {
            function.add_variable(array.name.as_str(), array.element);
        }
    }
    if first_element.is_empty() {
        return false;
    }
    let elements = Elements { arrays: &function.arrays, first_element };
    rewrite_exprs(&mut function.body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind
            && let Some(variable) = elements.at(place)
        {
            expr.kind = ExprKind::Variable(variable);
        }
    });
    elements.replace_writes(&mut function.body);
    true
}

fn candidates(function: &Function) -> Vec<ArrayId> {
    let (mut used, mut kept) = (Vec::new(), FxHashSet::default());
    let mut access = |place: &Place, plain: bool| {
        if let Memory::Array(id) = place.memory {
            used.push(id);
            if !plain || function[id].constant_offset(&place.indices).is_none() {
                kept.insert(id);
            }
        }
    };
    for_each_expr(&function.body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            access(place, true);
        }
    });
    let mut between_lanes = Vec::new();
    for_each_statement(&function.body, &mut |statement| match statement {
        Statement::Store(place, _) | Statement::Update(place, ..) => access(place, true),
        Statement::Atomic { place, .. } => access(place, false),
        Statement::Parallel(lanes) => between_lanes.extend(written_from_outside(&lanes.body)),
        _ => {}
    });
    kept.extend(between_lanes);
    used.sort_unstable();
    used.dedup();
    used.retain(|&id| {
        !kept.contains(&id)
            && function[id].storage == Storage::Local
            && function[id].length() <= MOST_ELEMENTS
    });
    used
}

/// The arrays that `block` writes but does not declare.
fn written_from_outside(block: &[Statement]) -> Vec<ArrayId> {
    let (mut written, mut declared) = (Vec::new(), Vec::new());
    for_each_statement(block, &mut |statement| match (statement, statement.written_memory()) {
        (Statement::Fill(array, _), _) => declared.push(*array),
        (_, Some(Memory::Array(array))) => written.push(array),
        _ => {}
    });
    written.retain(|array| !declared.contains(array));
    written
}

struct Elements<'a> {
    arrays: &'a [Array],
    first_element: FxHashMap<ArrayId, u32>,
}

impl Elements<'_> {
    fn at(&self, place: &Place) -> Option<VariableId> {
        let Memory::Array(id) = place.memory else { return None };
        Some(VariableId(
            self.first_element.get(&id)? + self.arrays[id.0 as usize].constant_offset(&place.indices)?,
        ))
    }

    fn replace_writes(&self, block: &mut Block) {
        for mut statement in std::mem::take(block) {
            statement.blocks_mut().for_each(|inner| self.replace_writes(inner));
            match statement {
                Statement::Store(place, value) if let Some(variable) = self.at(&place) => {
                    block.push(Statement::Assign(variable, value));
                }
                Statement::Update(place, op, value) if let Some(variable) = self.at(&place) => {
                    let old = Expr { ty: value.ty, kind: ExprKind::Variable(variable) };
                    block.push(Statement::Assign(variable, old.binary(op.into(), value)));
                }
                Statement::Fill(array, value) if let Some(&first) = self.first_element.get(&array) => {
                    let elements = first..first + self.arrays[array.0 as usize].length();
                    block.extend(
                        elements.map(|element| Statement::Assign(VariableId(element), value.clone())),
                    );
                }
                other => block.push(other),
            }
        }
    }
}
