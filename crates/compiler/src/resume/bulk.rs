//! Makes parallel loops of the sequential ones that only move a buffer's elements or fold them in a way that no order
//! changes, as `fill`, `copy_from_slice` and an integer `sum`, `min` or `max` do.

use super::liveness::{State, for_each_live};
use super::{Effects, for_each_accessed};
use crate::ir::{
    Area, Axis, BinaryOp, Block, Builder, Expr, ExprKind, Function, Kernel, Label, Level, Memory, Name,
    Parallel, ReduceOp, ScalarType, Statement, VariableId, any_statement, for_each_statement,
    for_each_statement_mut, trip_count, written_memories,
};
use crate::optimize::accesses::{Accesses, Direction, Strides};
use crate::optimize::totals::{fold_operator, from_identities, without_first_step};
use crate::optimize::variables::{assigned, find_carried, read};
use crate::optimize::{jumps_to, may_leave, simplify_loops_kept};
use rustc_hash::{FxHashMap, FxHashSet};
use std::mem::{replace, take};
use std::slice::from_ref;

/// With fewer steps, leaving the sequential code costs more than it saves.
const FEWEST_STEPS: u64 = 4096;
const MOST_STATEMENTS: usize = 32;

/// A normalised function with such loops made parallel, and their labels. `None` if it has none.
pub(super) fn lift(kernel: &Kernel, original: &Function) -> Option<(Function, Vec<Label>)> {
    any_statement(&original.body, |statement| is_candidate(kernel, statement)).then_some(())?;
    let mut reads = FxHashMap::<_, usize>::default();
    read(&original.body).iter().chain(&original.results).for_each(|&own| *reads.entry(own).or_default() += 1);
    let mut function = original.clone();
    let (mut body, results) = (take(&mut function.body), take(&mut function.results));
    let mut lifter = Lifter { kernel, function, reads, labels: Vec::new() };
    lifter.block(&mut body);
    let Lifter { function, mut labels, .. } = lifter;
    let mut function = Function { body, results, ..function };

    // An array would have to go through the context.
    let mut unsuited = Vec::new();
    for_each_live(&function, |statement, facts| match statement {
        Statement::Parallel(own) if labels.contains(&own.label) => {
            unsuited.extend(State::from_facts(&function, facts).arrays.first().map(|_| own.label))
        }
        _ => {}
    });
    decide(&mut function.body, &unsuited, false);
    labels.retain(|label| !unsuited.contains(label));
    if only_steers(&function.body, &labels) {
        decide(&mut function.body, &labels, true);
    }
    (!labels.is_empty()).then_some((function, labels))
}

fn is_candidate(kernel: &Kernel, statement: &Statement) -> bool {
    let Statement::For { start, end, body, .. } = statement else { return false };
    let (mut size, mut is_plain, mut touches) = (0, true, false);
    for_each_statement(body, &mut |statement| {
        use Statement::{Assign, Break, Check, Continue, If, Scope, Store};
        size += 1;
        is_plain &= matches!(
            statement,
            Assign(..) | Store(..) | Check { .. } | If { .. } | Scope { .. } | Break(_) | Continue(_)
        );
        for_each_accessed(statement, |memory| {
            is_plain &=
                matches!(memory, Memory::Area(Area::Buffer(index)) if !kernel.atomics.contains(&index));
            touches = true;
        });
    });
    let is_long = start.ty == ScalarType::Usize(kernel.width)
        && trip_count(start, end).is_none_or(|steps| steps >= FEWEST_STEPS);
    is_long && is_plain && touches && size <= MOST_STATEMENTS && !may_leave(from_ref(statement))
}

struct Lifter<'a> {
    kernel: &'a Kernel,
    /// Without its body and results.
    function: Function,
    /// How often the whole function reads each variable.
    reads: FxHashMap<VariableId, usize>,
    labels: Vec<Label>,
}

impl Lifter<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut statement in take(block) {
            if is_candidate(self.kernel, &statement)
                && let Some(lifted) = self.lifted(&statement)
            {
                block.extend(lifted);
                continue;
            }
            if !matches!(statement, Statement::Parallel(_)) {
                statement.blocks_mut().for_each(|inner| self.block(inner));
            }
            block.push(statement);
        }
    }

    /// Code that takes a parallel loop in place of this one if there are enough steps.
    fn lifted(&mut self, original: &Statement) -> Option<Block> {
        let Statement::For { counter, .. } = original else { return None };
        let line = self.function[*counter].line;
        let (function, inside) = (&mut self.function, read(from_ref(original)));
        let mut escaping = Vec::from_iter(assigned(from_ref(original)));
        escaping.retain(|own| {
            self.reads.get(own).copied() > Some(inside.iter().filter(|&read| read == own).count())
        });
        (function.body, function.results) = (vec![original.clone()], escaping);
        simplify_loops_kept(function);
        if let Some(last @ Statement::For { start, end, .. }) = function.body.last()
            && let Some(then) = from_identities(function, last).or_else(|| without_first_step(last))
        {
            let has_step = Statement::when(start.clone().less(end.clone()), then);
            function.body.pop();
            function.body.push(has_step);
            simplify_loops_kept(function);
        }
        let (mut block, escaping, mut label) = (take(&mut function.body), take(&mut function.results), None);
        for_each_statement_mut(&mut block, &mut |statement| {
            if let Some(totals) = totals(function, statement, &escaping) {
                let sequential = replace(statement, Statement::Return);
                let own = *label.insert(function.add_label());
                *statement = either(function, sequential, totals, (own, line));
            }
        });
        self.labels.push(label?);
        Some(block)
    }
}

/// What a flat loop folds into, if it does nothing else or only moves elements.
fn totals(
    function: &mut Function,
    statement: &Statement,
    escaping: &[VariableId],
) -> Option<Vec<(VariableId, ReduceOp)>> {
    let Statement::For { label, counter, body, .. } = statement else { return None };
    let (own, mut lasting) = (assigned(body), FxHashSet::from_iter(escaping.iter().copied()));
    find_carried(body, &mut FxHashSet::default(), &mut lasting);
    let mut lasting = Vec::from_iter(&own & &lasting);
    lasting.sort_unstable();
    let total = |&total: &VariableId| {
        let op = fold_operator(function, body, total, |own| !lasting.contains(&own))?;
        (!function[total].ty.is_float() || matches!(op, ReduceOp::Min | ReduceOp::Max)).then_some((total, op))
    };
    let totals = lasting.iter().map(total).collect::<Option<Vec<_>>>()?;

    let [plane, row, step] = [(); 3].map(|()| function.add_variable("", ScalarType::U32));
    let mut accesses = Accesses::new([plane, row, *counter, step], written_memories(body));
    for input in read(body).into_iter().filter(|input| input != counter && !own.contains(input)) {
        accesses.define(input, &Expr::word(0));
    }
    let (mut walks, mut stores, mut only_moves) = (false, false, true);
    for statement in body {
        if let Statement::Assign(variable, value) = statement
            && !lasting.contains(variable)
        {
            accesses.define(*variable, value);
        }
        let index = statement.access().and_then(|(place, _)| accesses.strides(&place.indices[0]));
        let is_regular =
            index.and_then(|index| index.along(Direction::Column)).is_some_and(|stride| stride != 0);
        walks |= is_regular;
        stores |= !written_memories(from_ref(statement)).is_empty();
        only_moves &= match statement {
            Statement::Store(_, value) => {
                let source = value.as_variable().and_then(|own| accesses.get(own)?.definition.as_ref());
                let is_loaded = source.is_some_and(|source| matches!(source.kind, ExprKind::Load(_)));
                is_regular && (is_loaded || accesses.strides(value) == Some(Strides::FIXED))
            }
            _ => matches!(statement, Statement::Assign(..) | Statement::Check { .. }),
        };
    }
    let effects = Effects::of(body);
    let is_move = only_moves && totals.is_empty() && effects.loaded.is_disjoint(&effects.written);
    (walks && !jumps_to(body, *label) && if stores { is_move } else { !totals.is_empty() }).then_some(totals)
}

/// An `If` that runs a sequential loop where it is short, and else the same as a parallel loop with this label and line.
fn either(
    function: &mut Function,
    sequential: Statement,
    totals: Vec<(VariableId, ReduceOp)>,
    (label, line): (Label, u32),
) -> Statement {
    let Statement::For { counter, start, end, body, .. } = &sequential else {
        unreachable!("only a loop has totals")
    };
    let steps = match start.as_constant() {
        Some(0) => end.clone(),
        _ => end.clone().binary(BinaryOp::Max, start.clone()) - start.clone(),
    };
    let position = function.add_variable("", start.ty);
    function.variables[position.0 as usize].line = line;
    let iteration = Builder::block(function, |code| {
        code.assign(*counter, start.clone() + code.function.read(position));
        let mut part = |&(total, op): &(VariableId, ReduceOp)| {
            let ty = code.function[total].ty;
            code.variable("", Expr::constant(ty, op.identity(ty)))
        };
        let (parts, mut body): (Vec<_>, _) = (totals.iter().map(&mut part).collect(), body.clone());
        for_each_statement_mut(&mut body, &mut |statement| {
            statement.rename(|name| {
                if let Name::Variable(variable) = name
                    && let Some(index) = totals.iter().position(|(total, _)| total == variable)
                {
                    *variable = parts[index];
                }
            })
        });
        code.block.extend(body);
        for (&(total, op), part) in totals.iter().zip(parts) {
            code.push(Statement::Reduce(total, op, code.function.read(part)));
        }
    });
    let condition = steps.clone().less(Expr::constant(start.ty, FEWEST_STEPS));
    let otherwise = Builder::block(function, |code| {
        let axes = vec![Axis { counter: position, count: code.value("", steps) }];
        let (level, reductions) = (Level::Device, totals);
        code.push(Statement::Parallel(Parallel {
            label,
            level,
            is_unordered: false,
            axes,
            reductions,
            body: iteration,
        }));
    });
    Statement::If { condition, then: vec![sequential], otherwise }
}

/// Whether this is what [`either`] made, for one of these labels.
fn is_choice(statement: &Statement, labels: &[Label]) -> bool {
    matches!(statement, Statement::If { otherwise, .. }
        if matches!(otherwise.last(), Some(Statement::Parallel(own)) if labels.contains(&own.label)))
}

/// Makes the choice for these labels whatever the number of steps.
fn decide(block: &mut Block, labels: &[Label], is_parallel: bool) {
    for mut statement in take(block) {
        let is_wanted = is_choice(&statement, labels);
        statement.blocks_mut().for_each(|inner| decide(inner, labels, is_parallel));
        match statement {
            Statement::If { then, otherwise, .. } if is_wanted => {
                block.extend(if is_parallel { otherwise } else { then })
            }
            other => block.push(other),
        }
    }
}

/// Whether the host could run all sequential code but for these choices, and meets them no more often than the author's
/// parallel loops. One more dispatch then costs less than sequential code on the device.
fn only_steers(block: &[Statement], labels: &[Label]) -> bool {
    block.iter().all(|statement| {
        let is_authors =
            |inner: &Statement| matches!(inner, Statement::Parallel(own) if !labels.contains(&own.label));
        let mut steers = match statement {
            _ if is_choice(statement, labels) || is_authors(statement) => return true,
            Statement::For { body, .. } | Statement::Loop { body, .. } => any_statement(body, is_authors),
            _ => true,
        };
        for_each_accessed(statement, |memory| steers &= matches!(memory, Memory::Array(_)));
        steers && statement.blocks().all(|inner| only_steers(inner, labels))
    })
}
