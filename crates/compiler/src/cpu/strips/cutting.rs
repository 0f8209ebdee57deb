//! Decides whether iterations can run as a strip and gain from it, and cuts one into its parts.

use super::{Part, Strip, masks};
use crate::ir::{Block, Expr, ExprKind, Function, Memory, ParallelLoop, Place, Statement, VariableId};
use crate::ir::{any_statement, for_each_expr, for_each_statement, written_memories};
use crate::optimize::accesses::{Accesses, Direction, Strides};
use crate::optimize::totals::fold_operator;
use crate::optimize::variables::{assigned, find_carried, only_place, read};
use crate::optimize::{Scoping, jumps_to};
use crate::target::host;
use rustc_hash::FxHashSet;
use std::slice::from_ref;

pub(super) fn has_loop(statement: &Statement) -> bool {
    any_statement(from_ref(statement), |own| matches!(own, Statement::For { .. } | Statement::Loop { .. }))
}

/// What is known of iterations that may run as a strip.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::cpu) enum Iterations {
    /// They do not meet in memory.
    Apart,
    /// They are the steps of a sequential loop, and may.
    InSequence,
}

struct Cutting<'a> {
    function: &'a Function,
    scoping: Scoping,
    accesses: Accesses,
    /// Stands for the step of any loop.
    step: Expr,
    /// How many loops lie around the statement at hand.
    depth: u32,
    derived: Block,
    taken: FxHashSet<VariableId>,
    gains: bool,
    length: u32,
}

impl Strip {
    /// For the iterations along a parallel loop's last axis.
    pub fn along(parallel: &ParallelLoop) -> Option<Self> {
        Self::of(
            &parallel.function,
            &parallel.function.body,
            parallel.axes.last()?.counter,
            Iterations::Apart,
        )
    }

    /// `None` unless the iterations with this flat `block` and `counter` cannot fail or meet, and gain from it.
    pub fn of(
        function: &Function,
        block: &[Statement],
        counter: VariableId,
        kind: Iterations,
    ) -> Option<Self> {
        let (in_loops, after) = block.split_at(block.iter().rposition(has_loop)? + 1);
        let is_odd = |statement: &Statement| match statement {
            Statement::Store(place, _) => !matches!(place.memory, Memory::Area(_)),
            Statement::Assign(..) | Statement::If { .. } | Statement::Break(_) => false,
            _ => !matches!(statement, Statement::For { .. } | Statement::Loop { .. }),
        };
        let is_odd_last =
            |statement: &Statement| is_odd(statement) && !matches!(statement, Statement::Reduce(..));
        (!any_statement(in_loops, is_odd) && !any_statement(after, is_odd_last)).then_some(())?;

        let mut named = function.clone();
        named.body = block.to_vec();
        let [plane, row, step] = [(); 3].map(|()| named.add_variable("", function[counter].ty));
        let mut accesses = Accesses::new([plane, row, counter, step], written_memories(block));
        accesses.is_hopeful = true;
        let scoping = Scoping::of(&named);
        for outer in read(block).into_iter().filter(|&own| own != counter && scoping.is_input(own)) {
            accesses.define(outer, &Expr::constant(function[outer].ty, 0));
        }
        let (step, length, (depth, derived, taken, gains)) =
            (named.read(step), host::STRIP, Default::default());
        let mut cutting = Cutting { function, scoping, accesses, step, depth, derived, taken, gains, length };
        let parts = cutting.cut(block)?;

        let (set, mut inputs) = (assigned(block), FxHashSet::default());
        find_carried(block, &mut FxHashSet::default(), &mut inputs);
        let mut carried: Vec<_> = cutting.taken.intersection(&set).copied().collect();
        carried.retain(|&variable| cutting.accesses.get(variable).is_none());
        carried.sort_unstable();
        let are_apart = inputs.is_disjoint(&set) && (kind == Iterations::Apart || cutting.are_apart(block));
        (cutting.gains && are_apart && carried.len() <= host::STRIP_VARIABLES).then_some(())?;
        Some(Self { length: cutting.length, counter, parts, derived: cutting.derived, carried })
    }
}

impl Cutting<'_> {
    /// `None` if iterations differ in which steps they take, or an innermost loop's accesses are far apart.
    fn cut(&mut self, block: &[Statement]) -> Option<Vec<Part>> {
        let mut parts = Vec::new();
        for statement in block {
            match statement {
                _ if has_loop(statement) => parts.push(self.around_loop(statement)?),
                _ if any_statement(from_ref(statement), |own| matches!(own, Statement::Break(_))) => {
                    return None;
                }
                Statement::Assign(variable, value) if self.derive(*variable, value) => {
                    self.derived.push(statement.clone())
                }
                _ if let Some(Part::Each(own)) = parts.last_mut() => own.push(statement.clone()),
                _ => parts.push(Part::Each(vec![statement.clone()])),
            }
        }
        for part in &parts {
            if let Part::Each(own) = part {
                find_carried(own, &mut FxHashSet::default(), &mut self.taken);
            }
        }
        Some(parts)
    }

    /// Whether each part that needs a value is to work it out again. An iteration's own floats and loads are kept instead.
    fn derive(&mut self, variable: VariableId, value: &Expr) -> bool {
        let is_dear = self.depth == 0 && (value.ty.is_float() || matches!(value.kind, ExprKind::Load(_)));
        self.scoping.is_temporary(variable)
            && (!is_dear || self.is_shared(value))
            && self.accesses.define(variable, value)
    }

    fn is_shared(&self, value: &Expr) -> bool {
        self.accesses.strides(value).is_some_and(|own| !own.moves(Direction::Column))
    }

    fn around_loop(&mut self, statement: &Statement) -> Option<Part> {
        let mut is_shared = true;
        statement.for_each_own_expr(|value| is_shared &= self.is_shared(value));
        is_shared.then_some(())?;
        let steps = match statement {
            Statement::For { label, counter, start, body, .. } if !jumps_to(body, *label) => {
                self.accesses.define(*counter, &self.step.clone().cast(start.ty));
                Some(body)
            }
            Statement::If { .. } => None,
            _ => return self.masked(statement),
        };
        self.depth += u32::from(steps.is_some());
        let insides = statement.blocks().map(|block| self.cut(block)).collect::<Option<_>>()?;
        self.depth -= u32::from(steps.is_some());
        steps
            .filter(|step| !step.iter().any(has_loop))
            .is_none_or(|step| self.lies_side_by_side(step))
            .then_some(())?;
        let mut head = statement.clone();
        head.blocks_mut().for_each(Block::clear);
        Some(Part::Shared(head, insides))
    }

    fn masked(&mut self, whole: &Statement) -> Option<Part> {
        masks::suits(self.function, whole).then_some(())?;
        whole.blocks().for_each(|step| find_carried(step, &mut FxHashSet::default(), &mut self.taken));
        (self.gains, self.length) = (true, host::MASKED_STRIP);
        Some(Part::Masked(whole.clone()))
    }

    /// Whether each access of a step is the same for neighbouring iterations or beside theirs. They gain if one of the latter
    /// moves on, or if each step waits for a float of the one before, and so cannot be vectorised with the next.
    fn lies_side_by_side(&mut self, step: &[Statement]) -> bool {
        let (mut are_all_near, mut carried, mut calls) = (true, FxHashSet::default(), false);
        for_each_statement(step, &mut |statement| {
            // What stands under a condition stays there, and only its strides are wanted.
            if let Statement::Assign(variable, value) = statement
                && self.scoping.is_temporary(*variable)
            {
                self.accesses.define(*variable, value);
            }
            if let Some((Place { memory: Memory::Area(_), indices }, _)) = statement.access() {
                let index = self.accesses.strides(&indices[0]);
                are_all_near &= index.is_some_and(|index| !index.is_sparse(Direction::Column));
                self.gains |= index
                    .is_some_and(|index| index.is_dense(Direction::Column) && index.moves(Direction::Step));
            }
        });
        find_carried(step, &mut FxHashSet::default(), &mut carried);
        for_each_expr(step, &mut |expr| calls |= !masks::has_vector_form(expr));
        let is_chain = |&own: &VariableId| {
            self.function[own].ty.is_float() && fold_operator(self.function, step, own, |_| true).is_none()
        };
        self.gains |= !calls && carried.intersection(&assigned(step)).any(is_chain);
        // One by one, the iterations that such a branch turns away would skip the whole loop.
        let set = assigned(step);
        let is_settled = |own: &Statement| {
            matches!(own, Statement::If { condition, .. }
                if condition.as_variable().is_some_and(|own| !set.contains(&own)) && !self.is_shared(condition))
        };
        are_all_near && !any_statement(step, is_settled)
    }

    /// Whether each iteration touches only an element of its own in the memory that they write.
    fn are_apart(&self, block: &[Statement]) -> bool {
        let is_own = |index: Strides| index.is_dense(Direction::Column) && !index.moves(Direction::Step);
        self.accesses.written.iter().all(|&memory| {
            only_place(block, memory)
                .and_then(|(place, _)| self.accesses.strides(&place.indices[0]))
                .is_some_and(is_own)
        })
    }
}
