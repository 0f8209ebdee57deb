//! Moves a second version of a loop's body into the function of the first.

use crate::ir::{ArrayId, Block, ExprKind, Memory, ParallelLoop, Place, Statement, VariableId};
use crate::ir::{for_each_statement_mut, rewrite_exprs};

/// The body of `guest`, with its declarations added to `host`. The two share their counters and reductions.
pub(super) fn body(host: &mut ParallelLoop, guest: ParallelLoop) -> Block {
    let first = host.function.variables.len() as u32;
    let mut variables: Vec<_> = (first..).map(VariableId).take(guest.function.variables.len()).collect();
    for (theirs, ours) in guest.axes.iter().zip(&host.axes) {
        variables[theirs.counter.0 as usize] = ours.counter;
    }
    for ((theirs, _), (ours, _)) in guest.reductions.iter().zip(&host.reductions) {
        variables[theirs.0 as usize] = *ours;
    }
    host.function.variables.extend(guest.function.variables);
    host.function.labels = host.function.labels.max(guest.function.labels);

    // An iteration's arrays hold nothing between iterations, so equal declarations can be one.
    let arrays: Vec<_> = (0..)
        .zip(guest.function.arrays)
        .map(|(index, array)| match host.function.arrays.get(index as usize) {
            Some(ours) if *ours == array => ArrayId(index),
            _ => host.function.add_array(array),
        })
        .collect();

    let rename = |variable: &mut VariableId| *variable = variables[variable.0 as usize];
    let rename_array = |array: &mut ArrayId| *array = arrays[array.0 as usize];
    let relocate = |place: &mut Place| {
        if let Memory::Array(array) = &mut place.memory {
            rename_array(array);
        }
    };
    let mut body = guest.function.body;
    rewrite_exprs(&mut body, &mut |expr| match &mut expr.kind {
        ExprKind::Variable(variable) => rename(variable),
        ExprKind::Load(place) => relocate(place),
        _ => {}
    });
    for_each_statement_mut(&mut body, &mut |statement| match statement {
        Statement::Assign(variable, _)
        | Statement::Reduce(variable, ..)
        | Statement::Poll(variable)
        | Statement::For { counter: variable, .. } => rename(variable),
        Statement::Store(place, _) | Statement::Update(place, ..) => relocate(place),
        Statement::Fill(array, _) => rename_array(array),
        Statement::Atomic { place, result, .. } => {
            relocate(place);
            result.iter_mut().for_each(rename);
        }
        Statement::Parallel(lanes) => {
            lanes.axes.iter_mut().for_each(|axis| rename(&mut axis.counter));
            lanes.reductions.iter_mut().for_each(|(variable, _)| rename(variable));
        }
        _ => {}
    });
    body
}
