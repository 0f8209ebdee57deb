//! What a device has, and what things cost there. Passes take their decisions from here alone.

use crate::ir::MathFn;

/// A kind of GPU, as one API reaches it.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// How its work is cut up.
    pub workgroups: Workgroups,
    /// What its printer can write.
    pub instructions: Instructions,
}

/// What operations count as, where a plain one counts as 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    /// A float function that is not exact, or a float's remainder.
    pub function: u32,
    /// A square root, a fused product and sum, or rounding to a whole number.
    pub exact_function: u32,
    /// A division or an integer's remainder.
    pub division: u32,
    /// A cast.
    pub cast: u32,
    /// An atomic access.
    pub atomic: u32,
}

/// How a GPU's work is cut up, and where its data lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Workgroups {
    /// What an iteration's operations count as.
    pub costs: Costs,
    /// The invocations of a workgroup.
    pub size: u32,
    /// The same where their arrays lie in scratch memory, of which there is enough for only a few thousand.
    pub size_with_scratch: u32,
    /// The memory traffic that a claim aims for. All workgroups draw from one counter, which limits the rate of
    /// claims; a stop waits for the claims under way, which limits their size.
    pub claim_bytes: u32,
    /// The most operations that an invocation does for one claim, unless one iteration has more.
    pub claim_operations: u32,
    /// The most operations in the iterations that an invocation weaves together, which registers limit.
    pub woven_operations: u32,
    /// The most iterations that it weaves. So many loads in flight fill the memory bus.
    pub most_woven: u32,
    /// The most rows that it weaves if they are too cheap to have much to share, and what such a row costs at most.
    /// A small grid then fills more of the device.
    pub cheap_rows: (u32, u32),
    /// The columns of a tile with woven rows, and of one without.
    pub tile_columns: (u32, u32),
    /// The most workgroup memory for a loop's histograms.
    pub histogram_bytes: u32,
    /// The most bytes of an invocation's arrays that are left to the driver. Drivers reserve as much for every
    /// invocation that could run, or put it on a small stack.
    pub local_bytes: u32,
    /// The most elements of a table that is left to the driver, whose time to compile it can grow with their square.
    pub table_length: u32,
}

/// How a device's own division and square root round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    /// Correctly.
    Exact,
    /// Correctly on some devices, as a self-test tells the module through its settings.
    Tested,
    /// Within a few units, so that the library corrects them.
    Corrected,
    /// Within a few units, which is accepted.
    Loose,
}

/// Where the float functions that are not exact come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Functions {
    /// The float library.
    Library,
    /// The driver, with OpenCL's bounds. It also has `round` and `%`.
    Driver,
    /// For `f32`, the shading language where it has one with the same domain. It also has `%`.
    Language,
}

/// The compilers that may be given a target's code, of those that are known to misread some idioms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disguises {
    /// None.
    None,
    /// The last stage of NVIDIA's, which CUDA and Vulkan share.
    NvidiaAssembler,
    /// Any Vulkan driver's.
    Vulkan,
}

/// The operations that a printer can write, beyond those that [`crate::legalize`] always leaves.
#[derive(Clone, Copy, Debug)]
pub struct Instructions {
    /// For `f32` and for `f64`.
    pub rounding: [Rounding; 2],
    /// Where `sin` and its like come from.
    pub functions: Functions,
    /// The `f32` functions that are one or two instructions over their whole domain, for `fast_math`.
    pub estimates: &'static [MathFn],
    /// Whether a run of `f32` divisions and square roots gains from sharing one branch.
    pub guesses: bool,
    /// The longest routine that is written out at each call, unless the driver does that itself.
    pub inlined_statements: Option<u32>,
    /// Whether a cast from a float to an integer of 32 or 64 bits saturates. It need not give zero for NaN, except
    /// from 32 bits to 32.
    pub saturating_casts: bool,
    /// Whether the driver makes a shift of a 64-bit division by a power of two.
    pub reduces_divisions: bool,
    /// Whether the remainder of negative integers is defined.
    pub signed_remainder: bool,
    /// Whether it has [`crate::ir::MachineOp::Extend`] and reverses bits.
    pub bit_fields: bool,
    /// Whether it has [`crate::ir::Statement::LoadWords`], and a driver that would not merge loads itself.
    pub word_loads: bool,
    /// Whether all accesses to an area must have one type, and no element in any memory fewer than 32 bits.
    pub typed_areas: bool,
    /// Whose faults its code is disguised from.
    pub disguises: Disguises,
}

/// The processor of the host. An FPGA's polls are spaced by the same measure.
pub(crate) mod host {
    use super::Costs;

    pub(crate) const COSTS: Costs =
        Costs { function: 32, exact_function: 1, division: 8, cast: 1, atomic: 8 };
    /// A body with more operations than this is not held back by the latency of one accumulator.
    pub(crate) const VECTORISABLE: u64 = 256;
    /// About how many operations may run between two polls.
    pub(crate) const OPERATIONS_BETWEEN_POLLS: u64 = 4096;
    /// The most iterations between two polls.
    pub(crate) const LONGEST_PERIOD: u64 = 512;
}

/// Measured on NVIDIA's H100 and H200.
const WORKGROUPS: Workgroups = Workgroups {
    costs: Costs { function: 13, exact_function: 13, division: 1, cast: 0, atomic: 1 },
    size: 256,
    size_with_scratch: 64,
    claim_bytes: 16 << 10,
    claim_operations: 1024,
    woven_operations: 1536,
    most_woven: 8,
    cheap_rows: (6, 32),
    tile_columns: (128, 32),
    histogram_bytes: 16 << 10,
    local_bytes: 4 << 10,
    table_length: 256,
};

impl Target {
    /// Vulkan 1.2, reaching memory through device addresses.
    pub const VULKAN: Self = Self {
        workgroups: WORKGROUPS,
        instructions: Instructions {
            rounding: [Rounding::Tested; 2],
            functions: Functions::Library,
            estimates: &[MathFn::Exp, MathFn::Exp2, MathFn::Ln, MathFn::Log2, MathFn::Sin, MathFn::Cos],
            guesses: true,
            inlined_statements: None,
            saturating_casts: false,
            reduces_divisions: true,
            signed_remainder: false,
            bit_fields: true,
            word_loads: true,
            typed_areas: false,
            disguises: Disguises::Vulkan,
        },
    };

    /// Level Zero and OpenCL.
    pub const LEVEL_ZERO: Self = Self {
        workgroups: WORKGROUPS,
        instructions: Instructions {
            rounding: [Rounding::Corrected, Rounding::Exact],
            functions: Functions::Driver,
            estimates: &[],
            guesses: false,
            bit_fields: false,
            word_loads: false,
            disguises: Disguises::None,
            ..Self::VULKAN.instructions
        },
    };

    /// CUDA, from sm_70 on.
    pub const CUDA: Self = Self {
        workgroups: WORKGROUPS,
        instructions: Instructions {
            rounding: [Rounding::Exact; 2],
            inlined_statements: Some(80),
            saturating_casts: true,
            reduces_divisions: false,
            signed_remainder: true,
            disguises: Disguises::NvidiaAssembler,
            ..Self::VULKAN.instructions
        },
    };

    /// WGSL, MSL and HLSL. Whoever dispatches those supplies no scratch memory and no tables.
    pub const SHADING_LANGUAGES: Self = Self {
        workgroups: Workgroups { local_bytes: u32::MAX, table_length: u32::MAX, ..WORKGROUPS },
        instructions: Instructions {
            rounding: [Rounding::Loose; 2],
            functions: Functions::Language,
            typed_areas: true,
            ..Self::LEVEL_ZERO.instructions
        },
    };
}
