//! Runs neighbouring iterations through their inner loops together, as a row of a convolution can.
//!
//! Each step then goes along a *strip* of iterations, which LLVM vectorises, and what an iteration carries lies in an array.
//! Every iteration's operations keep their order.

mod cutting;
mod inside;
mod masks;

pub(super) use cutting::Iterations;
pub(super) use inside::inside;

use crate::ir::{Array, BinaryOp, Block, Expr, Function, Place, ScalarType, Statement, Storage, VariableId};
use crate::optimize::variables::{assigned, find_carried, read};
use rustc_hash::FxHashSet;
use std::slice::from_ref;

/// An iteration, cut at its inner loops.
pub(super) struct Strip {
    /// The most iterations that go together.
    pub length: u32,
    counter: VariableId,
    parts: Vec<Part>,
    /// The assignments of derived values, in order. Each part repeats those that it needs.
    derived: Block,
    /// What passes from one part or step to the next.
    carried: Vec<VariableId>,
}

enum Part {
    /// Statements without loops, which each iteration runs in turn.
    Each(Block),
    /// A `For`, or an `If` around one, that all iterations go through alike. Its blocks are empty, and these stand for them.
    Shared(Statement, Vec<Vec<Part>>),
    /// An innermost loop that each iteration leaves in its own time.
    Masked(Statement),
}

/// Where a strip's code is written.
struct Lanes {
    ends: [Expr; 2],
    /// Each carried variable's element, for the iteration at hand.
    places: Vec<(VariableId, Place)>,
    setup: Block,
}

impl Strip {
    /// The code for the iterations `from..to` of a row, which are at most its length. `setup` gains what must run once.
    pub fn write(self, function: &mut Function, setup: &mut Block, ends: [Expr; 2]) -> Block {
        // An end in this form shows that the loops along the strip are too short for polls.
        let ([from, to], end) = (ends, function.add_variable("end", function[self.counter].ty));
        let length = (to - from.clone()).binary(BinaryOp::Min, Expr::constant(from.ty, self.length.into()));
        let mut code = vec![Statement::Assign(end, from.clone() + length)];
        let mut lanes = Lanes { ends: [from, function.read(end)], places: Vec::new(), setup: Block::new() };
        self.carried.iter().for_each(|&variable| self.carry(function, &mut lanes, variable));
        code.extend(self.write_parts(function, &self.parts, &mut lanes));
        setup.extend(lanes.setup);
        code
    }

    fn carry(&self, function: &mut Function, lanes: &mut Lanes, variable: VariableId) {
        let (name, element) = (function[variable].name.clone(), function[variable].ty);
        let array = function.add_array(Array {
            name,
            element,
            dimensions: vec![self.length],
            storage: Storage::Local,
        });
        let [place, first] =
            [function.read(self.counter), lanes.ends[0].clone()].map(|own| own.cast(ScalarType::U64));
        lanes.setup.push(Statement::Fill(array, Expr::constant(element, 0)));
        lanes.places.push((variable, Place::element(array, vec![place - first])));
    }

    fn write_parts(&self, function: &mut Function, parts: &[Part], lanes: &mut Lanes) -> Block {
        let mut code = Block::new();
        for part in parts {
            match part {
                Part::Each(own) => code.push(self.each(function, own.clone(), lanes)),
                Part::Shared(head, insides) => {
                    let mut whole = head.clone();
                    for (block, inside) in whole.blocks_mut().zip(insides) {
                        *block = self.write_parts(function, inside, lanes);
                    }
                    code.extend(self.needed_by(from_ref(head)).into_iter().chain([whole]));
                }
                Part::Masked(whole) => code.extend(masks::write(self, function, whole.clone(), lanes)),
            }
        }
        code
    }

    /// The loop in which each iteration runs `own`.
    fn each(&self, function: &mut Function, mut own: Block, lanes: &Lanes) -> Statement {
        let (set, mut body, mut taken) = (assigned(&own), self.needed_by(&own), FxHashSet::default());
        for (variable, place) in lanes.places.iter().filter(|(variable, _)| set.contains(variable)) {
            own.push(Statement::Store(place.clone(), function.read(*variable)));
        }
        find_carried(&own, &mut FxHashSet::default(), &mut taken);
        for (variable, place) in lanes.places.iter().filter(|(variable, _)| taken.contains(variable)) {
            body.push(Statement::Assign(*variable, Expr::load(function[*variable].ty, place.clone())));
        }
        body.extend(own);
        let (label, [start, end]) = (function.add_label(), lanes.ends.clone());
        Statement::For { label, counter: self.counter, start, end, body }
    }

    /// The assignments of the derived values that a block reads.
    fn needed_by(&self, block: &[Statement]) -> Block {
        let (mut wanted, mut needed) = (FxHashSet::from_iter(read(block)), Block::new());
        for statement in self.derived.iter().rev() {
            if matches!(statement, Statement::Assign(variable, _) if wanted.contains(variable)) {
                wanted.extend(read(from_ref(statement)));
                needed.push(statement.clone());
            }
        }
        needed.reverse();
        needed
    }
}
