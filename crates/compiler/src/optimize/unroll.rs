//! Makes a short inner loop of unknown length take several steps in each round. The steps' loads then overlap and
//! share their address arithmetic and one branch for their checks. The loads that no check guards come first.

use super::jumps::jumps_to;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Function, ScalarType, Statement, VariableId, for_each_expr,
    for_each_statement,
};
use rustc_hash::{FxHashMap, FxHashSet};

const STEPS: u64 = 4;
/// A division or square root is a long chain of instructions, so it takes more steps to keep a GPU busy.
const STEPS_THAT_DIVIDE: u64 = 8;
const MOST_STATEMENTS: usize = 64;

/// Returns whether any loop changed, which leaves the body not flat.
pub(crate) fn unroll_inner_loops(function: &mut Function) -> bool {
    let mut body = std::mem::take(&mut function.body);
    let changed = unroll_in(function, &mut body);
    function.body = body;
    changed
}

fn is_short_and_innermost(body: &[Statement]) -> bool {
    let (mut size, mut loops) = (0, false);
    for_each_statement(body, &mut |statement| {
        size += 1;
        loops |= matches!(statement, Statement::For { .. } | Statement::Loop { .. } | Statement::Parallel(_));
    });
    size <= MOST_STATEMENTS && !loops
}

fn divides(body: &[Statement]) -> bool {
    let mut found = false;
    for_each_expr(body, &mut |expr| found |= expr.is_f32_quotient_or_root());
    found
}

/// The body for each of the counter's values: first the head of every step, and then the rest of each.
fn steps_of(function: &mut Function, counter: VariableId, values: Vec<Expr>, body: &[Statement]) -> Block {
    let (head, tail) = split_head(body);
    let mut named = vec![counter];
    head.iter().for_each(|statement| statement.for_each_assigned(|variable| named.push(variable)));
    let (mut heads, mut tails) = (Block::new(), Block::new());
    for value in values {
        heads.push(Statement::Assign(counter, value));
        heads.extend_from_slice(&head);
        for &variable in &named {
            let kept = function.add_variable("", function[variable].ty);
            heads.push(Statement::Assign(kept, function.read(variable)));
            tails.push(Statement::Assign(variable, function.read(kept)));
        }
        tails.extend_from_slice(&tail);
    }
    [heads, tails].concat()
}

/// Takes from a flat body its *head*: what comes before any check or effect, and needs nothing of an earlier step.
fn split_head(body: &[Statement]) -> (Block, Block) {
    let (mut written, mut assignments) = (Vec::new(), FxHashMap::<_, u32>::default());
    for_each_statement(body, &mut |statement| {
        written.extend(statement.written_memory());
        statement.for_each_assigned(|variable| *assignments.entry(variable).or_default() += 1);
    });
    let (mut head, mut tail) = (Block::new(), Block::new());
    let (mut is_early, mut read_by_tail) = (true, FxHashSet::default());
    for statement in body {
        let is_head = match statement {
            Statement::Assign(variable, value) => {
                let is_late = |expr: &Expr| match &expr.kind {
                    ExprKind::Variable(operand) => assignments.contains_key(operand),
                    ExprKind::Load(place) => written.contains(&place.memory),
                    _ => false,
                };
                let is_fresh = assignments.get(variable) == Some(&1) && !read_by_tail.contains(variable);
                let is_head = is_early && is_fresh && !value.any(is_late);
                if is_head {
                    assignments.remove(variable);
                } else {
                    value.walk(&mut |expr| read_by_tail.extend(expr.as_variable()));
                }
                is_head
            }
            _ => {
                is_early = false;
                false
            }
        };
        if is_head { &mut head } else { &mut tail }.push(statement.clone());
    }
    (head, tail)
}

fn unroll_in(function: &mut Function, block: &mut Block) -> bool {
    let mut changed = false;
    for mut statement in std::mem::take(block) {
        match &mut statement {
            Statement::For { label, counter, start, end, body }
                if is_short_and_innermost(body) && !jumps_to(body, *label) =>
            {
                let (ty, unsigned) = (start.ty, ScalarType::integer(start.ty.bits(), false));
                let count = if divides(body) { STEPS_THAT_DIVIDE } else { STEPS };
                let steps = Expr::constant(unsigned, count);
                let length =
                    (end.clone().binary(BinaryOp::Max, start.clone()) - start.clone()).cast(unsigned);
                let (rounds, round) =
                    (function.add_variable("rounds", unsigned), function.add_variable("round", unsigned));
                let after = |round| start.clone() + (function.read(round) * steps.clone()).cast(ty);
                let values: Vec<_> = (0..count).map(|step| after(round) + Expr::constant(ty, step)).collect();
                let (first, last) = (Expr::constant(unsigned, 0), function.read(rounds));
                let rest = after(rounds);
                let [left, step] = ["left", "step"].map(|name| function.add_variable(name, unsigned));
                let several = steps_of(function, *counter, values, body);
                block.push(Statement::Assign(rounds, length.clone() / steps.clone()));
                block.push(Statement::Assign(left, length % steps.clone()));
                block.push(Statement::For {
                    label: *label,
                    counter: round,
                    start: first,
                    end: last,
                    body: several,
                });
                // Counted from zero, the remaining steps are plainly few.
                let first = function.add_variable("", ty);
                block.push(Statement::Assign(first, rest));
                body.insert(
                    0,
                    Statement::Assign(*counter, function.read(first) + function.read(step).cast(ty)),
                );
                (*counter, *start, *end) = (step, Expr::constant(unsigned, 0), function.read(left));
                changed = true;
            }
            _ => statement.blocks_mut().for_each(|inner| changed |= unroll_in(function, inner)),
        }
        block.push(statement);
    }
    changed
}
