//! Lets a function pause in its long loops, following [`kernel_abi::cpu::Frame::paused`].

use crate::ir::{Area, AtomicOp, BinaryOp, Builder, Expr, Function, Place, ScalarType, Statement};
use crate::pause::{self, Options, Pausing, load_value, store_value};
use crate::target::{Polling, host};

fn pause_requested(code: &mut Builder<'_>) -> Expr {
    code.fetch(ScalarType::U32, Place::area(Area::Stop, Expr::word(0)), AtomicOp::Load).differs(Expr::word(0))
}

/// For a call of a parallel loop. It also pauses once an earlier call has failed: the plain function never reaches its
/// iterations, so they might not end.
pub(super) fn in_iterations(function: &mut Function, polling: Polling) {
    lower(function, polling, |code, _, _| {
        let failed = code.function.add_variable("failed", ScalarType::Bool);
        code.push(Statement::Poll { stop: failed, progress: None });
        pause_requested(code) | code.function.read(failed)
    });
}

/// For sequential code.
pub(super) fn in_sequence(function: &mut Function) {
    lower(function, host::POLLING, |code, progress, was_asked| {
        for (value, index) in progress.into_iter().flatten().zip(0..) {
            let value =
                value.clone().binary(BinaryOp::Max, Expr::constant(value.ty, 0)).cast(ScalarType::U64);
            let place = Place::area(Area::Report, Expr::word(index));
            code.push(Statement::Atomic { place, op: AtomicOp::Store(value), result: None });
        }
        // A checkpoint, if one is near, gets there first.
        let asked = pause_requested(code);
        let again = code.value("", asked.clone() & code.function.read(was_asked));
        code.assign(was_asked, asked);
        again
    });
}

fn lower(
    function: &mut Function,
    polling: Polling,
    ask: impl Fn(&mut Builder<'_>, Option<&[Expr; 2]>, crate::ir::VariableId) -> Expr,
) {
    let (place, was_asked) = (
        function.add_variable("place", ScalarType::U32),
        function.add_variable("was_asked", ScalarType::Bool),
    );
    let options = Options {
        polling,
        ask: &|code, progress, _| ask(code, progress, was_asked),
        group_size: 1,
        home: &|_| Expr::word(0),
        place,
        may_resume: None,
        paused: function.add_label(),
        claims: None,
        fresh: &[was_asked],
        lasting: &[],
        has_hooks: false,
    };
    let body = std::mem::take(&mut function.body);
    function.body = match pause::lower(function, body, &options) {
        Ok(Pausing { setup, body, words }) => Builder::block(function, |code| {
            // This makes room for the whole state.
            store_value(code, |_| Expr::word(words), Expr::word(0));
            code.assign(place, load_value(Expr::word, ScalarType::U32));
            store_value(code, Expr::word, Expr::word(0));
            code.assign(was_asked, Expr::boolean(false));
            code.block.extend(setup);
            code.push(Statement::Scope { label: options.paused, body });
        }),
        Err(body) => body,
    };
}
