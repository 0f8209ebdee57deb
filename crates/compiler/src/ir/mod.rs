//! The IR: a tree of statements over scalar variables and memory, with pure expressions.
//!
//! The front end inlines helpers and splits tuples, structs and `Option`s into scalars, so a [`Kernel`] is one
//! [`Function`]. Passes keep that form and only change which statements appear:
//!
//! | stage | may also hold |
//! | --- | --- |
//! | source ([`Kernel`]) | `Parallel`, `Checkpoint`, `Reduce`, `Update` |
//! | resumable ([`Program`]) | `Poll`, `Commit`, the context as memory, `Captured`, `Atomic` in an iteration; no `Checkpoint`, and `Parallel` only for lanes |
//! | device | `Atomic`, `Barrier`, `Fence`, `Nap`, `Prefetch`, `Tensor`, `Query`, workgroup arrays, other areas; no `Parallel`, `Reduce` or `Update`; on a GPU no `Check`, `Fill`, `Poll`, `Commit` or `Captured` |
//! | legal | `Machine`, `LoadWords`; only what [`crate::legalize`] lists |

mod build;
mod builder;
mod evaluate;
mod expression;
mod function;
mod halves;
mod import;
mod lanes;
mod lines;
mod loops;
mod program;
mod statement;
pub mod tensor;
mod visit;

pub(crate) use builder::{Builder, replace_statements};
pub use evaluate::evaluate_math;
pub(crate) use evaluate::{evaluate_binary, evaluate_cast, evaluate_unary};
pub use expression::{
    BinaryOp, Expr, ExprKind, HiddenZero, MachineOp, MathFn, Memory, Place, Query, UnaryOp,
};
pub use function::{Array, ArrayId, Function, Label, Storage, Variable, VariableId};
pub use halves::Half;
pub(crate) use halves::expand_halves;
pub(crate) use import::import;
pub use kernel_abi::gpu::Area;
pub use kernel_abi::{PointerWidth, ReduceOp, ScalarType};
pub use lanes::{LaneArrays, lane_arrays};
pub use lines::{Line, Lines, Origin};
pub use loops::trip_count;
pub(crate) use loops::{coordinates, nest};
pub use program::{GpuModule, Halving, Kernel, ParallelLoop, Program, Routine, Sorts};
pub use statement::{AtomicOp, Axis, Block, Level, Parallel, Statement};
pub(crate) use visit::{Name, for_each_statement_mut, rewrite_exprs};
pub use visit::{any_statement, for_each_access, for_each_expr, for_each_statement, written_memories};
