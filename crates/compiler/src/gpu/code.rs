//! Pieces of device code that several passes here write.

use crate::ir::{
    Area, Array, ArrayId, AtomicOp, BinaryOp, Block, Expr, ExprKind, Function, Place, Query, coordinates,
};
use crate::ir::{ScalarType, Statement, Storage, VariableId};
use kernel_abi::gpu::{Input, control, report};

pub(super) const WORD: ScalarType = ScalarType::U32;
/// A barrier that orders only workgroup arrays.
pub(super) const BARRIER: Statement = Statement::Barrier { buffers: false };

pub(super) fn query(query: Query, ty: ScalarType) -> Expr {
    Expr { ty, kind: ExprKind::Query(query) }
}

/// A protocol input as a `u32`.
pub(super) fn input(input: Input) -> Expr {
    query(Query::Input(input), WORD)
}

pub(super) fn local_index() -> Expr {
    query(Query::LocalIndex, WORD)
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

/// Writes statements into a block of a function.
pub(super) struct Code<'a> {
    pub function: &'a mut Function,
    pub block: Block,
}

impl<'a> Code<'a> {
    /// The block that `write` makes.
    pub fn block(function: &'a mut Function, write: impl FnOnce(&mut Code<'_>)) -> Block {
        let mut code = Self { function, block: Block::new() };
        write(&mut code);
        code.block
    }

    pub fn push(&mut self, statement: Statement) {
        self.block.push(statement);
    }

    pub fn assign(&mut self, variable: VariableId, value: Expr) {
        self.push(Statement::Assign(variable, value));
    }

    /// Declares a variable with a first value.
    pub fn variable(&mut self, name: &str, value: Expr) -> VariableId {
        let variable = self.function.add_variable(name, value.ty);
        self.assign(variable, value);
        variable
    }

    /// Evaluates `value` here, once.
    pub fn value(&mut self, name: &str, value: Expr) -> Expr {
        let variable = self.variable(name, value);
        self.function.read(variable)
    }

    /// The earlier value of a place that is accessed atomically.
    pub fn fetch(&mut self, ty: ScalarType, place: Place, op: AtomicOp) -> Expr {
        let result = self.function.add_variable("", ty);
        self.push(Statement::Atomic { place, op, result: Some(result) });
        self.function.read(result)
    }

    /// Whether the host wants a stop.
    pub fn stop_requested(&mut self) -> Expr {
        self.fetch(WORD, word_at(Area::Stop, 0), AtomicOp::Load).differs(Expr::word(0))
    }

    pub fn when(&mut self, condition: Expr, write: impl FnOnce(&mut Code<'_>)) {
        let then = Code::block(self.function, write);
        self.push(Statement::when(condition, then));
    }

    /// A counted loop, whose body `write` makes from the counter.
    pub fn count(&mut self, start: Expr, end: Expr, write: impl FnOnce(&mut Code<'_>, Expr)) {
        let end = if end.as_constant().is_some() { end } else { self.value("", end) };
        let (label, counter) = (self.function.add_label(), self.function.add_variable("", start.ty));
        let index = self.function.read(counter);
        let body = Code::block(self.function, |code| write(code, index));
        self.push(Statement::For { label, counter, start, end, body });
    }

    /// Has a workgroup of `group_size` invocations share out the numbers below `length`.
    pub fn share_out(&mut self, length: u32, group_size: u32, write: impl FnOnce(&mut Code<'_>, Expr)) {
        self.count(Expr::word(0), Expr::word(length.div_ceil(group_size)), |code, round| {
            let number = code.value("", round * Expr::word(group_size) + local_index());
            if length.is_multiple_of(group_size) {
                write(code, number);
            } else {
                code.when(number.clone().less(Expr::word(length)), |code| write(code, number));
            }
        });
    }

    /// Sets the element of an array that has this row-major number.
    pub fn store_element(&mut self, array: ArrayId, number: Expr, value: Expr) {
        let lengths: Vec<Expr> = self.function[array].dimensions.iter().copied().map(Expr::word).collect();
        self.push(Statement::Store(Place::element(array, coordinates(number, &lengths)), value));
    }
}

/// Passes each statement of a function, children first, to `replace`, which writes what stands in its place.
pub(super) fn replace_statements(function: &mut Function, mut replace: impl FnMut(&mut Code<'_>, Statement)) {
    fn visit(
        function: &mut Function,
        block: Block,
        replace: &mut impl FnMut(&mut Code<'_>, Statement),
    ) -> Block {
        Code::block(function, |code| {
            for mut statement in block {
                statement
                    .blocks_mut()
                    .for_each(|inner| *inner = visit(code.function, std::mem::take(inner), replace));
                replace(code, statement);
            }
        })
    }
    let body = std::mem::take(&mut function.body);
    function.body = visit(function, body, &mut replace);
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
