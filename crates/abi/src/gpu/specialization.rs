//! The specialisation constants of a kernel's SPIR-V. Every one is a `u32`, and zero unless it is set.

/// The ids of the low and the high word of the `#[specialize]` argument with this index.
///
/// A module declares the high word only for a 64-bit type, and neither where the argument is never read.
pub fn argument(index: u32) -> [u32; 2] {
    [index, HIGH_WORDS + index]
}

const HIGH_WORDS: u32 = 1 << 16;

/// Set to 1 on a Vulkan device whose `OpFDiv` on `f32`, under `RoundingModeRTE`, is correctly rounded.
pub const EXACT_DIVIDE_F32: u32 = 1 << 17;
/// The same for `f64`.
pub const EXACT_DIVIDE_F64: u32 = EXACT_DIVIDE_F32 + 1;
/// Set to 1 on a Vulkan device whose `Sqrt` on `f32`, under `RoundingModeRTE`, is correctly rounded.
pub const EXACT_SQRT_F32: u32 = EXACT_DIVIDE_F32 + 2;
/// The same for `f64`.
pub const EXACT_SQRT_F64: u32 = EXACT_DIVIDE_F32 + 3;

/// Set to 1 on lavapipe. It runs code that no invocation reaches, after a `break` or in a short `if`, and masks a
/// load there only if its address may differ between invocations. With this set, it cannot tell that any does not.
pub const HIDE_UNIFORM_ADDRESSES: u32 = EXACT_DIVIDE_F32 + 4;

/// Set to 1 after a Vulkan driver has failed to compile an entry point without it. It hides that two comparisons have
/// the same operands, at the cost of an instruction each. NVIDIA's compiler (580) joins such a pair into one three-way
/// comparison, which it cannot always translate.
pub const DISGUISE_COMPARISONS: u32 = EXACT_DIVIDE_F32 + 5;
