//! Polling less often in cheap inner loops, so that they vectorise and pipeline. Every point stays resumable.

use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Function, ScalarType, Statement, any_statement, for_each_statement,
    for_each_statement_mut, rewrite_exprs,
};
use crate::target::host::{COSTS, LONGEST_PERIOD, OPERATIONS_BETWEEN_POLLS};
use std::collections::BTreeMap;

/// The positions that poll only once in this many times that they are passed. All others poll every time.
pub(super) type Periods = BTreeMap<u32, u32>;

/// Cuts each cheap `For` loop whose only point is at its head into strips, with the point between strips. Other
/// cheap loops keep their shape and get periods.
pub(super) fn thin(function: &mut Function, poll_everywhere: bool) -> Periods {
    let mut periods = Periods::new();
    if !poll_everywhere {
        let mut body = std::mem::take(&mut function.body);
        thin_block(&mut body, function, &mut periods);
        function.body = body;
    }
    periods
}

fn thin_block(block: &mut Block, function: &mut Function, periods: &mut Periods) {
    for mut statement in std::mem::take(block) {
        let period = match &statement {
            Statement::For { body, .. } | Statement::Loop { body, .. } if has_mark(body) => {
                period(body, function)
            }
            _ => None,
        };
        match (period, &statement) {
            (None, _) => statement.blocks_mut().for_each(|inner| thin_block(inner, function, periods)),
            (Some(period), Statement::For { body, .. })
                if !has_mark(&body[1..]) && matches!(body[0], Statement::Commit(_)) =>
            {
                block.extend(strips(statement, period, function));
                continue;
            }
            (Some(period), _) => for_each_statement(std::slice::from_ref(&statement), &mut |inner| {
                if let Statement::Commit(position) = inner {
                    periods.insert(*position, period);
                }
            }),
        }
        block.push(statement);
    }
}

fn has_mark(block: &[Statement]) -> bool {
    any_statement(block, |statement| matches!(statement, Statement::Commit(_)))
}

/// How many iterations of a loop with this body may run between polls, if more than one.
fn period(body: &[Statement], function: &Function) -> Option<u32> {
    let polls_itself = |statement: &Statement| match statement {
        Statement::For { body, .. } => has_mark(body),
        other => matches!(other, Statement::Parallel(_)),
    };
    let cost = COSTS.time(function, body).filter(|_| !any_statement(body, polls_itself))?;
    let iterations = (OPERATIONS_BETWEEN_POLLS / cost.saturating_add(1)).min(LONGEST_PERIOD);
    (iterations > 1).then(|| 1 << iterations.ilog2())
}

/// The loop as strips of `period` iterations. Its counter becomes the first of the strip, which is what the point
/// saves, and a new counter with the user's name runs through the strip.
fn strips(statement: Statement, period: u32, function: &mut Function) -> Block {
    let Statement::For { label, counter: first, start, end, mut body } = statement else {
        unreachable!("only a `For` is cut into strips")
    };
    let (name, ty) = (function[first].name.clone(), start.ty);
    let prefix = if name.is_empty() { String::new() } else { format!("{name}_") };
    function.variables[first.0 as usize].name = format!("{prefix}strip");
    let strip_end = function.add_variable(format!("{prefix}strip_end"), ty);
    let counter = function.add_variable(name, ty);
    let outer = function.add_label();

    let mark = body.remove(0);
    rewrite_exprs(&mut body, &mut |expr| {
        if expr.as_variable() == Some(first) {
            expr.kind = ExprKind::Variable(counter);
        }
    });
    for_each_statement_mut(&mut body, &mut |statement| {
        if *statement == Statement::Break(label) {
            *statement = Statement::Break(outer);
        }
    });
    // The distance to the end may not fit a signed type.
    let unsigned = if ty.is_signed() { ScalarType::integer(ty.bits(), false) } else { ty };
    let period = Expr::constant(unsigned, u64::from(period).min(unsigned.mask()));
    let length = (end.clone() - function.read(first)).cast(unsigned).binary(BinaryOp::Min, period).cast(ty);
    let strip = vec![
        Statement::when(end.at_most(function.read(first)), vec![Statement::Break(outer)]),
        mark,
        Statement::Assign(strip_end, function.read(first) + length),
        Statement::For { label, counter, start: function.read(first), end: function.read(strip_end), body },
        Statement::Assign(first, function.read(strip_end)),
    ];
    vec![Statement::Assign(first, start), Statement::Loop { label: outer, body: strip }]
}
