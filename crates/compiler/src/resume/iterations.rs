//! Has each check in a loop report its iteration. The context is fixed by then, and a loop's counters are live all through it.

use crate::ir::{Axis, Block, Expr, Function, Level, Statement, for_each_statement_mut};
use kernel_abi::fault::{FaultSite, MAX_OPERANDS, MessagePart};

/// One way to tell an iteration: the text before its numbers, and those.
type Telling = (String, Vec<Expr>);

/// The loop that is named is the parallel one, or else the outermost `For`.
pub(super) fn name(function: &mut Function, sites: &mut [FaultSite]) {
    let mut body = std::mem::take(&mut function.body);
    visit(&mut body, function, sites, &[]);
    function.body = body;
}

fn visit(block: &mut Block, function: &Function, sites: &mut [FaultSite], around: &[Telling]) {
    for statement in block {
        match statement {
            Statement::Parallel(parallel) if parallel.level == Level::Device => {
                let tellings = of_axes(function, &parallel.axes);
                for_each_statement_mut(&mut parallel.body, &mut |inner| tell(inner, sites, &tellings));
            }
            Statement::For { counter, body, .. }
                if around.is_empty() && !function[*counter].name.is_empty() =>
            {
                visit(
                    body,
                    function,
                    sites,
                    &[(of_counter(&function[*counter].name), vec![function.read(*counter)])],
                );
            }
            _ => {
                tell(statement, sites, around);
                statement.blocks_mut().for_each(|inner| visit(inner, function, sites, around));
            }
        }
    }
}

/// A counter has the name of the user's variable, or else one that ends in `_position` and counts from 0.
fn of_counter(name: &str) -> String {
    match name.strip_suffix("_position") {
        Some(name) => format!("in the loop over `{name}`, in iteration"),
        None => format!("with `{name}` at"),
    }
}

fn of_axes(function: &Function, axes: &[Axis]) -> [Telling; 2] {
    let counters: Vec<_> = axes.iter().map(|axis| function.read(axis.counter)).collect();
    let inner = |outer: Expr, (axis, counter): (&Axis, &Expr)| outer * axis.count.clone() + counter.clone();
    let number = axes.iter().zip(&counters).skip(1).fold(counters[0].clone(), inner);
    [("in parallel iteration".into(), counters), ("in parallel iteration".into(), vec![number])]
}

/// Uses the first telling for which a check has room.
fn tell(statement: &mut Statement, sites: &mut [FaultSite], tellings: &[Telling]) {
    let Statement::Check { site, operands, .. } = statement else { return };
    let Some((text, numbers)) = tellings.iter().find(|(_, own)| operands.len() + own.len() <= MAX_OPERANDS)
    else {
        return;
    };
    let parts = &mut sites[*site as usize].iteration;
    parts.clear();
    for (index, number) in numbers.iter().enumerate() {
        let before = if index == 0 { format!("{text} ") } else { ", ".into() };
        parts.extend([MessagePart::Text(before), MessagePart::Operand(operands.len() as u8, number.ty)]);
        operands.push(number.clone());
    }
}
