//! The entry point in which one invocation runs a kernel's sequential code.

use super::code::{Code, expand_fills, input, replace_statements, return_if_halted, word_at};
use super::faults::{Checks, lower_checks};
use crate::ir::{Area, Expr, Function, Program, Statement};
use crate::optimize::expand_update;
use kernel_abi::gpu::Input;

pub(super) fn lower(program: &Program) -> Function {
    let mut function = program.sequential.clone();
    let fuel = function.add_variable("fuel", input(Input::Fuel).ty);
    replace_statements(&mut function, |code: &mut Code<'_>, mut statement| match statement {
        Statement::Commit(position) => {
            code.push(Statement::Store(word_at(Area::Context, 0), Expr::word(position)))
        }
        Statement::Poll { stop, .. } => {
            let (left, asked) = (code.function.read(fuel), code.stop_requested());
            code.assign(fuel, left.clone() - Expr::word(1));
            code.assign(stop, asked | left.equals(Expr::word(0)));
        }
        _ => {
            expand_update(&mut statement, false);
            code.push(statement);
        }
    });
    expand_fills(&mut function);
    lower_checks(&mut function, program, Checks::Immediate);
    function.body.splice(0..0, [return_if_halted(), Statement::Assign(fuel, input(Input::Fuel))]);
    function
}
