//! Weaves several iterations into one body, statement by statement.
//!
//! All their loads then come before their stores, so a GPU has more of them in flight, and simplifying shares what
//! neighbouring iterations have in common, such as a stencil's rows.

use super::jumps::may_leave;
use super::scoping::Scoping;
use crate::ir::{Block, Expr, ExprKind, Function, Memory, Statement, VariableId};
use crate::ir::{any_statement, for_each_statement, for_each_statement_mut};
use rustc_hash::{FxHashMap, FxHashSet};

/// Iterations that have been woven together.
pub(crate) struct Woven {
    /// What comes before the first effect, if that holds a check. Such a check may fail although another of an earlier
    /// iteration is still to come, but nothing has changed yet, so the iterations can be run again in turn.
    pub head: Block,
    /// The rest, whose checks come in the order of their iterations.
    pub rest: Block,
}

/// The iterations of a flat body with no local arrays, one for each entry of `copies`. An entry gives a value to
/// each input that differs between them.
pub(crate) fn jam(function: &mut Function, copies: &[Vec<(VariableId, Expr)>]) -> Woven {
    jam_loops(function, copies, |_, _| true)
}

/// The same, but they share only the inner loops whose bodies are `wanted`.
pub(crate) fn jam_loops(
    function: &mut Function,
    copies: &[Vec<(VariableId, Expr)>],
    wanted: fn(&Function, &[Statement]) -> bool,
) -> Woven {
    let scoping = Scoping::of(function);
    let body = function.body.clone();
    let (mut written, mut assigned, mut reduced) = (FxHashSet::default(), Vec::new(), FxHashSet::default());
    for_each_statement(&body, &mut |statement| {
        written.extend(statement.written_memory());
        statement.for_each_assigned(|variable| assigned.push(variable));
        if let Statement::Reduce(variable, ..) = statement {
            reduced.insert(*variable);
        }
    });
    let varying = assigned.into_iter().filter(|variable| !reduced.contains(variable));
    let varying = varying.chain(copies[0].iter().map(|(input, _)| *input)).collect();
    let mut weaver = Weaver {
        function,
        wanted,
        scoping,
        written,
        varying,
        renamed: vec![FxHashMap::default(); copies.len()],
    };
    let mut woven = Block::new();
    for (copy, inputs) in copies.iter().enumerate() {
        woven.extend(
            inputs.iter().map(|(input, value)| Statement::Assign(weaver.rename(copy, *input), value.clone())),
        );
    }
    let has_check = |block| any_statement(block, |statement| matches!(statement, Statement::Check { .. }));
    let is_effect = |statement: &Statement| {
        statement.written_memory().is_some() || matches!(statement, Statement::Reduce(..))
    };
    let pure =
        body.iter().take_while(|&statement| !any_statement(std::slice::from_ref(statement), is_effect));
    let (pure, effects) = body.split_at(pure.count());
    woven.extend(weaver.block(pure));
    let head = if has_check(pure) { std::mem::take(&mut woven) } else { Block::new() };
    if has_check(effects) {
        for copy in 0..copies.len() {
            woven.extend(effects.iter().map(|statement| weaver.copy(copy, statement)));
        }
    } else {
        woven.extend(weaver.block(effects));
    }
    Woven { head, rest: woven }
}

struct Weaver<'a> {
    function: &'a mut Function,
    wanted: fn(&Function, &[Statement]) -> bool,
    scoping: Scoping,
    written: FxHashSet<Memory>,
    /// The variables that each copy has its own of. One leaves the set when it is found to be the same in all.
    varying: FxHashSet<VariableId>,
    renamed: Vec<FxHashMap<VariableId, VariableId>>,
}

impl Weaver<'_> {
    fn is_common(&self, statement: &Statement) -> bool {
        let mut common = true;
        statement.for_each_own_expr(|expr| {
            common &= !expr.any(|expr| match &expr.kind {
                ExprKind::Variable(variable) => self.varying.contains(variable),
                ExprKind::Load(place) => self.written.contains(&place.memory),
                _ => false,
            });
        });
        common
    }

    fn block(&mut self, block: &[Statement]) -> Block {
        let mut woven = Block::new();
        for statement in block {
            let common = self.is_common(statement) && !statement.blocks().any(|inner| may_leave(inner));
            match statement {
                Statement::Assign(variable, _) if common && self.scoping.is_temporary(*variable) => {
                    self.varying.remove(variable);
                    woven.push(statement.clone());
                }
                Statement::If { condition, then, otherwise } if common => {
                    let (then, otherwise) = (self.block(then), self.block(otherwise));
                    woven.push(Statement::If { condition: condition.clone(), then, otherwise });
                }
                Statement::For { label, counter, start, end, body }
                    if common && (self.wanted)(self.function, body) =>
                {
                    self.varying.remove(counter);
                    let (start, end, body) = (start.clone(), end.clone(), self.block(body));
                    woven.push(Statement::For { label: *label, counter: *counter, start, end, body });
                }
                _ => woven.extend((0..self.renamed.len()).map(|copy| self.copy(copy, statement))),
            }
        }
        woven
    }

    fn copy(&mut self, copy: usize, original: &Statement) -> Statement {
        let mut statement = original.clone();
        for_each_statement_mut(std::slice::from_mut(&mut statement), &mut |statement| {
            statement.for_each_own_expr_mut(|expr| {
                expr.rewrite(&mut |expr| {
                    if let ExprKind::Variable(variable) = &mut expr.kind {
                        *variable = self.rename(copy, *variable);
                    }
                });
            });
            if let Statement::Assign(variable, _)
            | Statement::For { counter: variable, .. }
            | Statement::Atomic { result: Some(variable), .. } = statement
            {
                *variable = self.rename(copy, *variable);
            }
        });
        statement
    }

    fn rename(&mut self, copy: usize, variable: VariableId) -> VariableId {
        if !self.varying.contains(&variable) {
            return variable;
        }
        *self.renamed[copy].entry(variable).or_insert_with(|| {
            self.function.add_variable_from("", self.function[variable].ty, self.function[variable].origin)
        })
    }
}
