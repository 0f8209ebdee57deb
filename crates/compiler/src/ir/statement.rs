//! Statements, which run in order and hold every effect.

use super::{ArrayId, Expr, Label, Place, ReduceOp, ScalarType, VariableId};

/// Statements that run one after another.
pub type Block = Vec<Statement>;

/// One step of a function.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "a variant's line explains its fields")]
pub enum Statement {
    /// Sets a variable.
    Assign(VariableId, Expr),
    /// Sets a place, with the expression's type.
    Store(Place, Expr),
    /// Sets every element of an array. In source IR each local array is born with one where it is declared.
    Fill(ArrayId, Expr),
    /// `variable = variable op value`, for a reduction of an enclosing parallel loop.
    Reduce(VariableId, ReduceOp, Expr),
    /// `place = place op value`. In a parallel loop, iterations may update one place and none is lost.
    Update(Place, ReduceOp, Expr),
    /// Fails the task at fault site `site`, with these operands, unless `condition` is true.
    Check { condition: Expr, site: u32, operands: Vec<Expr> },
    /// Runs one of two blocks.
    If { condition: Expr, then: Block, otherwise: Block },
    /// Runs `body` once. `Break(label)` leaves it.
    Scope { label: Label, body: Block },
    /// Runs `body` until a jump leaves it.
    Loop { label: Label, body: Block },
    /// Sets `counter` to `start`, and while it is below `end` runs `body` and adds one. `end` is a constant, an
    /// argument, an input or a variable. The body assigns neither, and `counter` is not read afterwards.
    For { label: Label, counter: VariableId, start: Expr, end: Expr, body: Block },
    /// Leaves any enclosing scope or loop, but never a parallel one.
    Break(Label),
    /// Ends the current iteration of any enclosing loop, without leaving a parallel one.
    Continue(Label),
    /// Leaves the function, whose result variables are set. Never inside a parallel loop.
    Return,
    /// Independent iterations.
    Parallel(Parallel),
    /// A place where the task may stop. A sequential `for_save!` has one at the start of its body.
    Checkpoint,
    /// Sets the `bool` variable `stop` to whether the task should stop; in a CPU's parallel loop, because of a fault.
    /// `progress` is the finished and the total iterations, as `u32`, of a parallel loop that runs here in sequence.
    /// A device may show it to the host.
    Poll { stop: VariableId, progress: Option<Box<[Expr; 2]>> },
    /// Publishes this position, with all that was stored to the context and the buffers before.
    Commit(u32),
    /// A relaxed atomic access, which sets `result` to the place's earlier value. `Load` has a result and
    /// `Store` has none. On a GPU the type is an integer of 32 or 64 bits and the operator is not `Mul`, or it adds a float.
    Atomic { place: Place, op: AtomicOp, result: Option<VariableId> },
    /// Sets 1, 2 or 4 `u32` variables to the words that start at `place`, whose index counts in `unit`s. They are
    /// aligned to their total size, in an area that nothing writes.
    LoadWords { words: Vec<VariableId>, place: Place, unit: ScalarType },
    /// Asks the caches for a value of this type at a place in a buffer, which a load could read.
    Prefetch(Place, ScalarType),
    /// Lets about this many nanoseconds pass.
    Nap(u32),
    /// Waits for the whole workgroup, and orders its accesses to workgroup arrays and, if `buffers`, to areas.
    Barrier { buffers: bool },
    /// A step of the tensor cores' work, in an entry point whose `extra` has them.
    Tensor(Box<super::tensor::TensorOp>),
    /// Orders this invocation's earlier and later accesses to areas, as every invocation of the dispatch sees them.
    Fence,
}

/// What an atomic access does.
#[derive(Clone, Debug, PartialEq)]
pub enum AtomicOp {
    /// Reads afresh each time, so that it sees another processor's store.
    Load,
    /// Writes the value.
    Store(Expr),
    /// Folds the value in.
    Update(ReduceOp, Expr),
    /// Writes the second value if the place holds the first.
    CompareExchange(Expr, Expr),
}

/// A parallel loop. It means the same as nested `For` loops over its axes, from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Parallel {
    /// `Continue(label)` ends an iteration.
    pub label: Label,
    /// What runs the iterations.
    pub level: Level,
    /// Whether its author says that any order will do, for it and the loops inside it. It is no part of the identity.
    pub is_unordered: bool,
    /// Outermost first. The front end gives each loop one, and nests are merged afterwards.
    pub axes: Vec<Axis>,
    /// The only variables from outside that the body changes, each only by `Reduce`. Only source IR reads them there.
    pub reductions: Vec<(VariableId, ReduceOp)>,
    /// One iteration.
    pub body: Block,
}

/// What runs a parallel loop's iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Level {
    /// `#[parallel]`: the whole device.
    Device,
    /// `#[parallel(lanes)]`: one workgroup. Counts are constants.
    Lanes,
}

/// One dimension of a parallel loop.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    /// A `usize` that counts from 0. The user's loop variable is computed from it in the body.
    pub counter: VariableId,
    /// A `usize` of the forms allowed for a `For` loop's end.
    pub count: Expr,
}
