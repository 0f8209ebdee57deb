//! Runs neighbouring iterations through their inner loop together, where they access neighbouring elements, as a row of
//! a matrix product does.
//!
//! Each step then goes along a *strip* of iterations, which LLVM vectorises, and what an iteration carries lies in an array.
//! Every iteration's operations keep their order.

use crate::ir::{
    Array, Block, Builder, Expr, Function, Memory, ParallelLoop, Place, Statement, Storage, VariableId,
};
use crate::ir::{any_statement, for_each_statement, written_memories};
use crate::optimize::Scoping;
use crate::optimize::accesses::{Accesses, Direction};
use crate::optimize::variables::{assigned, find_carried};
use crate::target::host;
use rustc_hash::FxHashSet;

/// An iteration, cut at its one inner loop.
pub(super) struct Strip {
    counter: VariableId,
    before: Block,
    inner: Statement,
    after: Block,
    /// The statements of `before` that every part repeats, and those among them that all iterations share.
    derived: Block,
    shared: Block,
    /// What passes from one part or step to the next.
    carried: Vec<VariableId>,
}

impl Strip {
    /// `None` unless the iterations of a flat loop cannot fail or meet, and gain from it.
    pub fn of(parallel: &ParallelLoop) -> Option<Self> {
        let (mut function, block) = (parallel.function.clone(), &parallel.function.body);
        let at = block.iter().position(|statement| matches!(statement, Statement::For { .. }))?;
        let Statement::For { counter: step, start, end, body, .. } = &block[at] else { return None };
        let (before, after) = (&block[..at], &block[at + 1..]);
        let is_plain = |statement: &Statement| match statement {
            Statement::Store(place, _) => matches!(place.memory, Memory::Area(_)),
            _ => matches!(statement, Statement::Assign(..) | Statement::If { .. }),
        };
        let is_odd = |statement: &Statement| !is_plain(statement);
        let is_odd_last =
            |statement: &Statement| is_odd(statement) && !matches!(statement, Statement::Reduce(..));
        let is_refused =
            any_statement(before, is_odd) || any_statement(body, is_odd) || any_statement(after, is_odd_last);
        (!is_refused).then_some(())?;

        let (last, outer) = parallel.axes.split_last()?;
        let [plane, row] = [(); 2].map(|()| function.add_variable("", last.count.ty));
        let (scoping, mut accesses) = (
            Scoping::of(&function),
            Accesses::new([plane, row, last.counter, *step], written_memories(block)),
        );
        outer.iter().for_each(|axis| _ = accesses.define(axis.counter, &function.read(row)));
        let mut derive = |statement: &&Statement| matches!(statement, Statement::Assign(variable, value) if scoping.is_temporary(*variable) && accesses.define(*variable, value));
        let derived: Block = before.iter().filter(&mut derive).cloned().collect();
        body.iter().for_each(|statement| _ = derive(&statement));
        let is_shared =
            |value: &Expr| accesses.strides(value).is_some_and(|strides| !strides.moves(Direction::Column));
        (is_shared(start) && is_shared(end) && lies_side_by_side(&accesses, body)).then_some(())?;
        let mut shared = derived.clone();
        shared.retain(|statement| matches!(statement, Statement::Assign(_, value) if is_shared(value)));

        let (mut set, mut taken) = (FxHashSet::default(), FxHashSet::default());
        find_carried(before, &mut set, &mut FxHashSet::default());
        [body, after].iter().for_each(|part| find_carried(part, &mut FxHashSet::default(), &mut taken));
        let mut carried: Vec<_> = taken.intersection(&assigned(block)).copied().collect();
        carried.retain(|&variable| accesses.get(variable).is_none());
        carried.sort_unstable();
        (carried.len() <= host::STRIP_VARIABLES && carried.iter().all(|variable| set.contains(variable)))
            .then_some(())?;
        let (before, inner, after) = (before.to_vec(), block[at].clone(), after.to_vec());
        Some(Self { counter: last.counter, before, inner, after, derived, shared, carried })
    }

    /// The code for the iterations `from..to` of a row, which are at most [`host::STRIP`]. `setup` gains what must run once.
    pub fn write(self, function: &mut Function, setup: &mut Block, [from, to]: [Expr; 2]) -> Block {
        let lane = function.read(self.counter) - from.clone();
        let (mut loads, mut stores) = (self.derived, Block::new());
        for variable in self.carried {
            let (name, element) = (function[variable].name.clone(), function[variable].ty);
            let array = function.add_array(Array {
                name,
                element,
                dimensions: vec![host::STRIP],
                storage: Storage::Local,
            });
            let place = Place::element(array, vec![lane.clone()]);
            setup.push(Statement::Fill(array, Expr::constant(element, 0)));
            loads.push(Statement::Assign(variable, Expr::load(element, place.clone())));
            stores.push(Statement::Store(place, function.read(variable)));
        }
        Builder::block(function, |code| {
            let mut along = |parts: &[&Block]| {
                let (label, body) =
                    (code.function.add_label(), parts.iter().copied().flatten().cloned().collect());
                Statement::For { label, counter: self.counter, start: from.clone(), end: to.clone(), body }
            };
            let mut inner = self.inner;
            inner.blocks_mut().for_each(|step| *step = vec![along(&[&loads, step, &stores])]);
            let (first, last) = (along(&[&self.before, &stores]), along(&[&loads, &self.after]));
            code.block.extend([first].into_iter().chain(self.shared).chain([inner, last]));
        })
    }
}

/// Whether each access of a step is the same for neighbouring iterations or beside theirs, and one of the latter moves on.
fn lies_side_by_side(accesses: &Accesses, step: &[Statement]) -> bool {
    let (mut are_all_near, mut gains) = (true, false);
    for_each_statement(step, &mut |statement| {
        if let Some((Place { memory: Memory::Area(_), indices }, _)) = statement.access() {
            let index = accesses.strides(&indices[0]);
            are_all_near &= index.is_some_and(|index| !index.is_sparse(Direction::Column));
            gains |=
                index.is_some_and(|index| index.is_dense(Direction::Column) && index.moves(Direction::Step));
        }
    });
    are_all_near && gains
}
