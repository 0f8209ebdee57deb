//! The settings of a module: numbers that the host fixes just before the driver compiles it. Every one is a `u32`, and
//! zero unless it is set. In SPIR-V they are the specialisation constants with these ids.

use crate::ScalarType;

/// The low and the high word of the `#[specialize]` argument with this index.
pub fn argument(index: u32) -> [u32; 2] {
    [index, HIGH_WORDS + index]
}

/// Whether a setting tells of the device, and not of an argument.
pub fn is_of_device(id: u32) -> bool {
    id >= DEVICE
}

const HIGH_WORDS: u32 = 1 << 16;
const DEVICE: u32 = 1 << 17;

/// Set to 1 on a device whose own division of floats of this type has been found to be correctly rounded.
pub const fn exact_quotient(ty: ScalarType) -> u32 {
    DEVICE + matches!(ty, ScalarType::F64) as u32
}

/// The same for its square root.
pub const fn exact_root(ty: ScalarType) -> u32 {
    exact_quotient(ty) + 2
}

/// Set to 1 to hide from lavapipe what it gets wrong.
pub const LAVAPIPE: u32 = DEVICE + 4;
/// Set to 1 to hide from NVIDIA's compilers what they get wrong.
pub const NVIDIA: u32 = DEVICE + 5;
/// Set to 1 after a Vulkan driver has failed to compile an entry point without it. It hides that two comparisons have
/// the same operands, at the cost of an instruction each. NVIDIA's compiler (580) joins such a pair into one three-way
/// comparison, which it cannot always translate.
pub const SECOND_TRY: u32 = DEVICE + 6;
/// Set to 1 on a Vulkan device without [`super::Extra::StrictFloats`], whose compiler may assume that some
/// instructions meet no NaN, infinity or signed zero.
pub const LOOSE_FLOATS: u32 = DEVICE + 7;
/// Set to 1 where the stop flag is never raised, so that nothing need read it.
pub const NO_STOP_FLAG: u32 = DEVICE + 8;
/// Set to 1 where long loops must pause unasked, after [`super::pause::header::POLLS`] polls.
pub const COUNTED_POLLS: u32 = DEVICE + 9;
/// Set to 1 for a dispatch that goes on from a pause. Without it a driver drops the code for that.
pub const RESUMES: u32 = DEVICE + 10;
/// Set to 1, with [`RESUMES`], where [`super::pause::header::HALTING`] is not zero. Only then does any checkpoint cost time.
pub const HALTS: u32 = DEVICE + 11;
/// The rows, columns and steps of a product of cooperative matrices, and the invocations of the subgroup that shares it. Unless
/// they are set, they are 16, 16, 16 and 32.
pub const MATRIX_SHAPE: [u32; 4] = [DEVICE + 12, DEVICE + 13, DEVICE + 14, DEVICE + 15];

/// Set to 1 on a device that adds floats of this type atomically, rounding to nearest. On Vulkan it also has
/// [`super::Extra::FloatAtomics`].
pub const fn float_atomics(ty: ScalarType) -> u32 {
    DEVICE + 16 + matches!(ty, ScalarType::F64) as u32
}
