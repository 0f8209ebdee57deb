//! The entry point in which one invocation runs a kernel's sequential code.

use super::faults::Faults;
use super::pauses::BEGINNING;
use super::protocol::{expand_fills, input, return_if_halted, word_at};
use crate::ir::{Area, Builder, Expr, Function, Program, Statement, replace_statements};
use crate::optimize::expand_update;
use kernel_abi::gpu::Input;

pub(super) fn lower(program: &Program) -> Function {
    let mut function = program.sequential.clone();
    let fuel = function.add_variable("fuel", input(Input::Fuel).ty);
    replace_statements(&mut function, |code: &mut Builder<'_>, mut statement| match statement {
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
    Faults::sequential(&mut function, program).lower(&mut function);
    function.body.splice(0..0, [return_if_halted(), Statement::Assign(fuel, input(Input::Fuel)), BEGINNING]);
    function
}
