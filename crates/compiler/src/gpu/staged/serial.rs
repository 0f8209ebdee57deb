//! Splits an inner loop's body into what any step can do by itself, and what must wait for the step before.

use super::nest::Nest;
use crate::ir::{Block, Memory, VariableId, written_memories};
use crate::optimize::accesses::Direction;
use crate::optimize::variables::{accessed, assigned, only_place, read};
use std::slice::from_ref;

/// A body whose free part may run for all steps at once, before its serial part runs for each in turn.
pub(super) struct Split {
    pub free: Block,
    pub serial: Block,
    /// What the free part reads of the variables that were set before the loop.
    pub inputs: Vec<VariableId>,
    /// What the serial part takes from the free one.
    pub handed: Vec<VariableId>,
}

impl Split {
    pub fn of(nest: &Nest, body: &Block) -> Self {
        let own = assigned(body);
        let mut variables = &own - &nest.within_step;
        let mut memories = nest.accesses.written.clone();
        memories.retain(|&memory| !has_place_for_each_step(nest, body, memory));
        let mut is_serial = vec![false; body.len()];
        while let Some(next) = (0..body.len()).find(|&at| {
            let statement = from_ref(&body[at]);
            !is_serial[at]
                && (read(statement)
                    .into_iter()
                    .chain(assigned(statement))
                    .any(|named| variables.contains(&named))
                    || !accessed(statement).is_disjoint(&memories))
        }) {
            is_serial[next] = true;
            let statement = from_ref(&body[next]);
            variables.extend(assigned(statement));
            // Only a variable's last value is handed over.
            let is_set_later = assigned(&body[next..]);
            variables.extend(read(statement).into_iter().filter(|variable| is_set_later.contains(variable)));
            memories.extend(&accessed(statement) & &nest.accesses.written);
        }
        let part = |wanted| {
            let marked = body.iter().zip(&is_serial).filter(|&(_, &is_serial)| is_serial == wanted);
            marked.map(|(statement, _)| statement.clone()).collect::<Block>()
        };
        let (free, serial) = (part(false), part(true));
        let mut inputs = read(&free);
        inputs.retain(|variable| !own.contains(variable) && nest.accesses.get(*variable).is_none());
        let mut handed = read(&serial);
        handed.retain(|variable| match nest.accesses.get(*variable) {
            Some(derived) => derived.loads && derived.strides.moves(Direction::Step),
            None => own.contains(variable) && !variables.contains(variable),
        });
        for list in [&mut inputs, &mut handed] {
            list.sort_unstable();
            list.dedup();
        }
        Self { free, serial, inputs, handed }
    }
}

/// Whether no two steps access one element of a memory.
fn has_place_for_each_step(nest: &Nest, body: &Block, memory: Memory) -> bool {
    let index = only_place(body, memory).and_then(|(place, _)| nest.accesses.strides(&place.indices[0]));
    index.is_some_and(|index| index.is_dense(Direction::Step)) || !written_memories(body).contains(&memory)
}
