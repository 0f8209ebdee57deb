//! Moves a second version of a loop's body into the function of the first.

use super::{ArrayId, Block, Name, ParallelLoop, VariableId, for_each_statement_mut};

/// The body of `guest`, with its declarations added to `host`. The two share their counters and reductions. Its
/// other variables follow the host's, in order.
pub(crate) fn import(host: &mut ParallelLoop, guest: ParallelLoop) -> Block {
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

    let mut body = guest.function.body;
    for_each_statement_mut(&mut body, &mut |statement| {
        statement.rename(|name| match name {
            Name::Variable(variable) => *variable = variables[variable.0 as usize],
            Name::Array(array) => *array = arrays[array.0 as usize],
        })
    });
    body
}
