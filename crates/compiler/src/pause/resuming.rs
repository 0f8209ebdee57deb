//! Adds the paths that lead back to each place, and the exits.
//!
//! On the way to a place every statement is skipped, and each branch and loop that holds the place is entered. Only what
//! follows from the inputs and the claim is computed again. It needs no saving, and a driver still sees what it is.

use super::Options;
use super::polls::Marked;
use super::state::{State, States, load_value};
use crate::ir::{BinaryOp, Block, Builder, Expr, ExprKind, Function, ScalarType, Statement, VariableId};
use crate::ir::{for_each_statement, for_each_statement_mut};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;
use std::mem::take;

struct Paths<'a> {
    marked: &'a Marked,
    options: &'a Options<'a>,
    /// Each loses what is computed again as its place is reached.
    states: Vec<State>,
    saved: FxHashSet<VariableId>,
    /// The variables that are set once, and that some state needs or is computed from.
    wanted: FxHashSet<VariableId>,
    /// Those that have been computed on the way here.
    known: FxHashSet<VariableId>,
    /// The variables that tensor cores add to.
    sums: FxHashSet<VariableId>,
}

/// Also gives the most words of a state.
pub(super) fn add(
    function: &mut Function,
    marked: &Marked,
    states: &States,
    options: &Options<'_>,
) -> (Block, u32) {
    let (mut assignments, mut definitions) = (vec![0; function.variables.len()], Vec::new());
    for_each_statement(&marked.body, &mut |statement| {
        statement.for_each_assigned(|variable| assignments[variable.0 as usize] += 1);
        if let Statement::Assign(variable, value) = statement {
            definitions.push((variable, value));
        }
    });
    let mut wanted: FxHashSet<_> = states.0.iter().flat_map(|state| &state.variables).copied().collect();
    let saved = wanted.clone();
    for (variable, value) in definitions.into_iter().rev() {
        if wanted.contains(variable) && assignments[variable.0 as usize] == 1 {
            value.walk(&mut |part| wanted.extend(part.as_variable()));
        }
    }
    wanted.retain(|variable| assignments[variable.0 as usize] == 1 && !marked.fresh.contains(variable));
    // The code before the body may have set these as well.
    for_each_statement(&function.body, &mut |statement| {
        statement.for_each_assigned(|variable| _ = wanted.remove(&variable))
    });
    let known = options.claims.map(|(_, claim)| claim).into_iter().collect();
    let mut sums = FxHashSet::default();
    for_each_statement(&marked.body, &mut |statement| {
        if let Statement::Tensor(_) = statement {
            statement.for_each_assigned(|variable| _ = sums.insert(variable));
        }
    });
    let mut paths = Paths { marked, options, states: states.0.clone(), saved, wanted, known, sums };
    let mut body = paths.block(function, marked.body.clone());
    for_each_statement_mut(&mut body, &mut |statement| {
        let Statement::If { then, .. } = statement else { return };
        let Some(place) = then.first().and_then(|first| Marked::mark(first, marked.exit)) else { return };
        let exit = &marked.exits[place];
        *then = Builder::block(function, |code| {
            code.block.extend_from_slice(&exit.settle);
            let save =
                |code: &mut Builder<'_>| paths.states[place].transfer(code, Some(place as u32 + 1), options);
            match &exit.is_saved {
                Some(is_saved) => code.when(!is_saved.clone(), save),
                None => save(code),
            }
            code.block.extend_from_slice(&exit.leave);
        });
    });
    (body, paths.states.iter().map(|state| state.words(function)).max().unwrap_or(0))
}

impl Paths<'_> {
    /// The number of the place that the code is on its way to; zero once it is there.
    fn goal(&self, function: &Function) -> Expr {
        let place = function.read(self.options.place);
        self.options.may_resume.clone().map_or(place.clone(), |may| may.select(place, Expr::word(0)))
    }

    fn last_place(&self, block: &[Statement]) -> Option<u32> {
        let mut last = None;
        for_each_statement(block, &mut |statement| {
            last = Marked::mark(statement, self.marked.arrival).or(last)
        });
        last.map(|index| index as u32 + 1)
    }

    fn block(&mut self, function: &mut Function, block: Block) -> Block {
        let Some(last_of_all) = self.last_place(&block) else { return block };
        let mut own = Vec::new();
        let block = Builder::block(function, |code| {
            let mut skipped = Block::new();
            for statement in block {
                let Some(last) = self.last_place(std::slice::from_ref(&statement)) else {
                    skipped.push(statement);
                    continue;
                };
                let mut then = self.compute_again(code, take(&mut skipped), &mut own);
                let mut otherwise = self.stand_ins(code.function, &then);
                let entered = self.enter(code.function, statement, [&mut then, &mut otherwise]);
                if !then.is_empty() {
                    code.push(Statement::If {
                        condition: self.goal(code.function).equals(Expr::word(0)),
                        then,
                        otherwise,
                    });
                }
                match last == last_of_all {
                    true => code.block.extend(entered),
                    false => code
                        .push(Statement::when(self.goal(code.function).at_most(Expr::word(last)), entered)),
                }
            }
            code.block.extend(skipped);
        });
        own.iter().for_each(|variable| _ = self.known.remove(variable));
        block
    }

    /// Writes those of these statements that run on the way to a place, and gives back the others.
    fn compute_again(
        &mut self,
        code: &mut Builder<'_>,
        mut block: Block,
        own: &mut Vec<VariableId>,
    ) -> Block {
        // A jump may be all that keeps a divisor from being zero.
        let mut has_branched = false;
        block.retain(|statement| {
            has_branched |= !matches!(statement, Statement::Assign(..));
            let Statement::Assign(variable, value) = statement else { return true };
            let is_unknown = |part: &Expr| match &part.kind {
                ExprKind::Variable(operand) => !self.known.contains(operand),
                ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor) => {
                    has_branched && !divisor.is_safe_divisor()
                }
                kind => matches!(kind, ExprKind::Load(_) | ExprKind::Math(..)),
            };
            if !self.wanted.contains(variable) || value.any(is_unknown) {
                return true;
            }
            self.known.insert(*variable);
            own.push(*variable);
            code.push(statement.clone());
            false
        });
        block
    }

    /// Sets each variable of a state that a skipped block would have. Any value will do, but without one a driver takes the
    /// variable for live all the way here.
    fn stand_ins(&self, function: &Function, skipped: &[Statement]) -> Block {
        let mut variables = BTreeSet::new();
        for_each_statement(skipped, &mut |statement| {
            statement.for_each_assigned(|variable| _ = variables.insert(variable))
        });
        variables.retain(|variable| self.saved.contains(variable) && !self.known.contains(variable));
        let any =
            |variable| Statement::Assign(variable, load_value(|_| Expr::word(0), function[variable].ty));
        variables.into_iter().map(any).collect()
    }

    /// A statement that holds a place. It may add to what comes before it: when running, and when on the way.
    fn enter(&mut self, function: &mut Function, mut statement: Statement, before: [&mut Block; 2]) -> Block {
        if let Some(place) = Marked::mark(&statement, self.marked.arrival) {
            self.states[place].variables.retain(|variable| !self.known.contains(variable));
            return Builder::block(function, |code| {
                let is_resumed = self.goal(code.function).differs(Expr::word(0));
                code.assign(self.marked.resumed, is_resumed.clone());
                code.when(is_resumed, |code| {
                    self.states[place].transfer(code, None, self.options);
                    code.assign(self.options.place, Expr::word(0));
                });
                // NVIDIA's assembler lets no products overlap if their sums come from two branches.
                for &sum in self.states[place].variables.iter().filter(|own| self.sums.contains(own)) {
                    code.assign(sum, code.function.read(sum) + Expr::constant(ScalarType::F32, 0));
                }
            });
        }
        if let Statement::If { condition, then, .. } = &mut statement {
            // The condition may load from places that only the skipped checks make safe.
            let taken = function.add_variable("taken", ScalarType::Bool);
            let is_in_then = self.goal(function).at_most(Expr::word(self.last_place(then).unwrap_or(0)));
            before[0].push(Statement::Assign(taken, std::mem::replace(condition, function.read(taken))));
            before[1].push(Statement::Assign(taken, is_in_then));
        }
        for inner in statement.blocks_mut() {
            *inner = self.block(function, take(inner));
        }
        vec![statement]
    }
}
