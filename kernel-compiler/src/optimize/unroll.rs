//! Makes a short inner loop of unknown length take several steps in each round. The steps' loads then overlap and
//! share their address arithmetic and one branch for their checks.

use super::jumps::jumps_to;
use crate::ir::{BinaryOp, Block, Expr, Function, ScalarType, Statement, for_each_statement};

const STEPS: u32 = 4;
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

fn unroll_in(function: &mut Function, block: &mut Block) -> bool {
    let mut changed = false;
    for mut statement in std::mem::take(block) {
        match &mut statement {
            Statement::For { label, counter, start, end, body }
                if is_short_and_innermost(body) && !jumps_to(body, *label) =>
            {
                let (ty, unsigned) = (start.ty, ScalarType::integer(start.ty.bits(), false));
                let steps = Expr::constant(unsigned, STEPS.into());
                let length =
                    (end.clone().binary(BinaryOp::Max, start.clone()) - start.clone()).cast(unsigned);
                let (rounds, round) =
                    (function.add_variable("rounds", unsigned), function.add_variable("round", unsigned));
                let after = |round| start.clone() + (function.read(round) * steps.clone()).cast(ty);
                let step = |step| {
                    [&[Statement::Assign(*counter, after(round) + Expr::constant(ty, step))], &body[..]]
                        .concat()
                };
                let (first, last) = (Expr::constant(unsigned, 0), function.read(rounds));
                let several = (0..STEPS.into()).flat_map(step).collect();
                block.push(Statement::Assign(rounds, length / steps.clone()));
                block.push(Statement::For {
                    label: *label,
                    counter: round,
                    start: first,
                    end: last,
                    body: several,
                });
                *start = after(rounds);
                changed = true;
            }
            _ => statement.blocks_mut().for_each(|inner| changed |= unroll_in(function, inner)),
        }
        block.push(statement);
    }
    changed
}
