//! Pieces of device code that several passes here write.

use crate::ir::{Area, Array, ArrayId, AtomicOp, BinaryOp, Block, Builder, Expr, Function, Place, Query};
use crate::ir::{ReduceOp, ScalarType, Statement, Storage, replace_statements};
use kernel_abi::gpu::{Input, STOP_BIT, control, report, setting};

pub(super) const WORD: ScalarType = ScalarType::U32;
/// A barrier that orders only workgroup arrays.
pub(super) const BARRIER: Statement = Statement::Barrier { buffers: false };

/// A protocol input as a `u32`.
pub(super) fn input(input: Input) -> Expr {
    Expr::query(Query::Input(input), WORD)
}

pub(super) fn local_index() -> Expr {
    Expr::query(Query::LocalIndex, WORD)
}

/// The invocation's number in a dispatch of workgroups of this size, and how many there are.
pub(super) fn invocation(group_size: u32) -> (Expr, Expr) {
    let size = Expr::word(group_size);
    (Expr::query(Query::GroupIndex, WORD) * size.clone() + local_index(), input(Input::Groups) * size)
}

/// Runs `block` in one invocation of each workgroup.
pub(super) fn in_leader(block: Block) -> Statement {
    Statement::when(local_index().equals(Expr::word(0)), block)
}

pub(super) fn word_at(area: Area, index: u32) -> Place {
    Place::area(area, Expr::word(index))
}

/// A word of this dispatch's record.
pub(super) fn record(field: u32) -> Place {
    let record = input(Input::Serial) % Expr::word(control::RECORD_COUNT);
    Place::area(
        Area::Control,
        record * Expr::word(control::RECORD_WORDS) + Expr::word(control::RECORDS + field),
    )
}

pub(super) fn atomic(place: Place, op: AtomicOp) -> Statement {
    Statement::Atomic { place, op, result: None }
}

/// Ends the drawing of claims, once the current band is whole.
pub(super) fn mark_stop() -> Statement {
    atomic(record(control::COUNTER), AtomicOp::Update(ReduceOp::Or, Expr::word(STOP_BIT)))
}

/// Makes later dispatches return at once, and tells the host.
pub(super) fn halt() -> Block {
    let store = |area, index| atomic(word_at(area, index), AtomicOp::Store(input(Input::Serial)));
    vec![store(Area::Control, control::HALTED), store(Area::Report, report::HALTED)]
}

/// Returns if an earlier dispatch halted. This dispatch can only change the word to its own serial
/// number, so all invocations decide alike, and a cached load will do.
pub(super) fn return_if_halted() -> Statement {
    let halted = Expr::load(WORD, word_at(Area::Control, control::HALTED));
    let earlier = halted.clone().differs(input(Input::Resumed)) & halted.differs(input(Input::Serial));
    Statement::when(earlier, vec![Statement::Return])
}

/// `value / divisor`, rounded up, for a sum that does not overflow.
pub(super) fn divide_up(value: Expr, divisor: u32) -> Expr {
    let ty = value.ty;
    (value + Expr::constant(ty, (divisor - 1).into())) / Expr::constant(ty, divisor.into())
}

pub(super) fn minimum(a: Expr, b: Expr) -> Expr {
    a.binary(BinaryOp::Min, b)
}

pub(super) fn workgroup_array(
    function: &mut Function,
    name: &str,
    element: ScalarType,
    length: u32,
) -> ArrayId {
    function.add_array(Array {
        name: name.into(),
        element,
        dimensions: vec![length],
        storage: Storage::Workgroup,
    })
}

impl Builder<'_> {
    /// Whether the host wants a stop.
    pub(super) fn stop_requested(&mut self) -> Expr {
        let has_flag = Expr::setting(setting::NO_STOP_FLAG).equals(Expr::word(0));
        let read = |code: &mut Builder<'_>| code.fetch(WORD, word_at(Area::Stop, 0), AtomicOp::Load);
        self.choose(has_flag, read, Expr::word(0)).differs(Expr::word(0))
    }

    /// Has a workgroup of `group_size` invocations share out the numbers below `length`.
    pub(super) fn share_out(
        &mut self,
        length: u32,
        group_size: u32,
        write: impl FnOnce(&mut Builder<'_>, Expr),
    ) {
        self.count(Expr::word(0), Expr::word(length.div_ceil(group_size)), |code, round| {
            let number = code.value("", round * Expr::word(group_size) + local_index());
            if length.is_multiple_of(group_size) {
                write(code, number);
            } else {
                code.when(number.clone().less(Expr::word(length)), |code| write(code, number));
            }
        });
    }
}

/// Turns each `Fill` of a local array into a loop.
pub(super) fn expand_fills(function: &mut Function) {
    replace_statements(function, |code, statement| match statement {
        Statement::Fill(array, value) => {
            let (value, length) = (code.value("", value), code.function[array].length());
            code.count(Expr::word(0), Expr::word(length), |code, number| {
                code.store_element(array, number, value)
            });
        }
        other => code.push(other),
    });
}
