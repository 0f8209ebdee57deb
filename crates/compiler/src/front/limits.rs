//! The sizes past which a kernel is refused. `docs/guide/language.md` states them.

/// The stack on which parsing, and every stage after it, can take any input within these limits, in a debug build.
/// Only what is used of it takes memory.
pub const STACK_BYTES: usize = 256 << 20;

/// Expressions, blocks, patterns and types inside one another, with helpers inlined.
pub(super) const NESTING: u32 = 200;
/// Brackets and prefix operators inside one another.
pub(super) const BRACKETS: u32 = 100;
/// The tokens of an expression that lead up to any one of its tokens, counting each bracketed part as one.
pub(super) const CHAINED_TOKENS: u32 = 2000;
/// Parallel loops inside one another.
pub(super) const PARALLEL_NESTING: usize = 16;
/// Operations in a kernel with its helpers inlined.
pub(super) const INLINED_SIZE: u32 = 250_000;
/// Steps of type inference in one function.
pub(super) const INFERENCE_STEPS: u32 = 2_000_000;
/// The parts of one type, counting an array's element once.
pub(super) const TYPE_SIZE: u32 = 256;
/// Functions, counting each use of a generic one with new arguments.
pub(super) const INSTANCES: usize = 4096;
/// The arms that one arm of a `match` stands for, with a case of each `|` that binds names.
pub(super) const CASES: usize = 256;
/// Macros of the user's inside one another, as in rustc.
pub(super) const MACRO_DEPTH: u32 = 128;
/// Tokens matched and written by all of them.
pub(super) const MACRO_STEPS: u32 = 2_000_000;
/// The `impl Deref`s that are followed from one value.
pub(super) const DEREFS: usize = 8;
/// Scalars passed to a kernel by value, and likewise returned.
pub(super) const SIGNATURE_SCALARS: u64 = 256;
/// All of a kernel's local arrays.
pub(super) const LOCAL_BYTES: u64 = 512 * 1024;
/// One element of a buffer.
pub(super) const ELEMENT_BYTES: u64 = 1024 * 1024;
/// The scalars of one constant.
pub(super) const TABLE_SCALARS: u64 = 65_536;
/// Steps to evaluate all constants.
pub(super) const CONSTANT_STEPS: u32 = 5_000_000;
/// The arrays that the lanes of one parallel loop share.
pub(super) const WORKGROUP_BYTES: u64 = 32 * 1024;
/// The lanes of one workgroup.
pub(super) const LANES: u64 = 1024;
