//! Runs neighbouring iterations through an inner loop side by side where each step waits for the one before, as those of a
//! row's float sum do. Each keeps its own order, and the processor overlaps them.

use crate::ir::{Block, Builder, Expr, Function, Memory, ParallelLoop, Statement, VariableId};
use crate::ir::{any_statement, for_each_statement, written_memories};
use crate::optimize::variables::{assigned, find_carried};
use crate::optimize::{Woven, jam_loops};
use crate::target::host;
use rustc_hash::FxHashSet;

/// An iteration with more statements is not written out so often.
const MOST_STATEMENTS: usize = 96;

/// Some iterations, woven together.
pub(super) struct Abreast {
    counter: VariableId,
    /// The first one's place on the last axis.
    first: VariableId,
    woven: Block,
}

impl Abreast {
    /// `None` unless the iterations of a flat loop cannot fail or meet, and gain from it.
    pub fn of(parallel: &mut ParallelLoop) -> Option<Self> {
        let (function, counter) = (&mut parallel.function, parallel.axes.last()?.counter);
        let (mut size, mut is_plain) = (0, true);
        for_each_statement(&function.body, &mut |statement| {
            use Statement::{Assign, For, If, Reduce, Store};
            size += 1;
            is_plain &= match statement {
                Store(place, _) => matches!(place.memory, Memory::Area(_)),
                _ => matches!(statement, Assign(..) | Reduce(..) | If { .. } | For { .. }),
            };
        });
        let chains = |function: &Function, block: &[Statement]| {
            block
                .iter()
                .filter(|own| matches!(own, Statement::For { body, .. } if is_chain(function, body)))
                .count()
        };
        let before = chains(function, &function.body);
        (is_plain && size <= MOST_STATEMENTS && before > 0).then_some(())?;
        let ty = function[counter].ty;
        let first = function.add_variable("first", ty);
        let copy = |later| vec![(counter, function.read(first) + Expr::constant(ty, later))];
        let copies: Vec<_> = (0..host::ABREAST.into()).map(copy).collect();
        let Woven { rest: woven, .. } = jam_loops(function, &copies, is_chain);
        (chains(function, &woven) < before * copies.len()).then_some(Self { counter, first, woven })
    }

    /// The code for the iterations `from..to` of a row. `single` is one iteration, for those that are left over.
    pub fn write(self, function: &mut Function, single: Block, [from, to]: [Expr; 2]) -> Block {
        let many = Expr::constant(from.ty, host::ABREAST.into());
        Builder::block(function, |code| {
            let groups = code.value("groups", (to.clone() - from.clone()) / many.clone());
            code.count(Expr::constant(from.ty, 0), groups.clone(), |code, group| {
                code.assign(self.first, from.clone() + group * many.clone());
                code.block.extend(self.woven);
            });
            let (label, start) = (code.function.add_label(), from + groups * many);
            code.push(Statement::For { label, counter: self.counter, start, end: to, body: single });
        })
    }
}

/// Whether a loop's body carries a float from step to step. LLVM vectorises the others better one by one.
fn is_chain(function: &Function, body: &[Statement]) -> bool {
    let mut carried = FxHashSet::default();
    find_carried(body, &mut FxHashSet::default(), &mut carried);
    let carries = assigned(body).intersection(&carried).any(|&own| function[own].ty.is_float());
    let is_innermost = !any_statement(body, |statement| matches!(statement, Statement::For { .. }));
    carries && (is_innermost || written_memories(body).is_empty())
}
