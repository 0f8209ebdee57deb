//! What a device has, and what things cost there. Passes take their decisions from here alone.

use crate::ir::tensor::Team;
use crate::ir::{ExprKind, Half, MathFn, Program, UnaryOp, for_each_expr};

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

/// How often a long loop asks whether to pause.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polling {
    /// What its operations count as.
    pub costs: Costs,
    /// What a barrier, and an access outside local and workgroup arrays, add to that.
    pub access: u32,
    /// The operations between two polls.
    pub operations: u32,
    /// The rounds of a loop without a counter are written out, until they have so many operations to share the counting.
    pub shared_operations: u32,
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
    /// The rows that it weaves if they run nested loops of the same lengths.
    pub window_rows: u32,
    /// The columns of a tile with woven rows, and of one without.
    pub tile_columns: (u32, u32),
    /// The most workgroup memory for a loop's histograms.
    pub histogram_bytes: u32,
    /// The most bytes of an invocation's arrays that are left to the driver. Drivers reserve as much for every
    /// invocation that could run, or put it on a small stack.
    pub local_bytes: u32,
    /// The most elements of a table that is left to the driver, whose time to compile it can grow with their square.
    pub table_length: u32,
    /// Whether the host supplies memory for an inspector's marks and a scan's carries.
    pub has_marks: bool,
    /// `None` if the host cannot resume a dispatch that has paused.
    pub polling: Option<Polling>,
    /// The forms in which a workgroup's invocations load for each other.
    pub staging: Staging,
}

/// The shapes of the forms that pass operands through workgroup memory. Each list starts with the fastest, and a loop gets
/// a form for every shape that suits it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Staging {
    /// The most workgroup memory of a form.
    pub bytes: u32,
    /// The most statements in all of an invocation's iterations, which bounds the time to compile them.
    pub statements: u32,
    /// For sums of products of 16-bit floats. They may use all the workgroup memory that a device has.
    pub tensors: &'static [TensorShape],
    /// For iterations that share loads along two axes.
    pub contractions: &'static [ContractionShape],
    /// For iterations that fold a contraction's results into a vector of their own. The shortest come first.
    pub vectors: &'static [VectorShape],
    /// For iterations that each walk along their own row.
    pub rows: &'static [RowShape],
    /// For iterations that walk down neighbouring columns.
    pub columns: &'static [RowShape],
    /// For loads that lie across the stores.
    pub transposes: &'static [TileShape],
}

/// How a workgroup covers a tile of iterations. Pairs are rows and then columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TileShape {
    /// The workgroup's invocations.
    pub lanes: [u32; 2],
    /// The iterations of each.
    pub each: [u32; 2],
    /// The 32-bit registers of each.
    pub registers: u32,
}

/// A tile whose accumulators stay in registers, of which they may take half.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ContractionShape {
    /// Its lanes are even, and its `each` multiples of four.
    pub tile: TileShape,
    /// The steps of the inner loop between two barriers. Each invocation fetches a multiple of four values a side for them.
    pub depth: u32,
    /// The fewest rows and columns of a loop. Where that is a whole side of the tile, no index needs a clamp.
    pub shortest_side: u32,
    /// The fewest iterations of a loop, so that its tiles fill the device.
    pub fewest_iterations: u32,
}

/// A tile that tensor cores sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TensorShape {
    /// Who shares a product.
    pub team: Team,
    /// The rows and columns of teams. No side of the tile is longer than the workgroup.
    pub teams: [u32; 2],
    /// The columns of a team, whose rows are 64.
    pub columns: u32,
    /// The rounds whose operands are in workgroup memory at once: at least 2 for warps, and 3 for warpgroups.
    pub rounds: u32,
    /// The 32-bit registers of an invocation.
    pub registers: u32,
    /// The fewest rows and columns of a loop.
    pub shortest_side: u32,
    /// The fewest tiles of a loop, so that they fill the device.
    pub fewest_tiles: u32,
}

impl Workgroups {
    /// Without what a program may not or cannot use, so that targets which differ only in that can share its lowering.
    /// Tensor cores regroup sums, and so take `fast_math`.
    pub fn used_by(mut self, program: &Program) -> Self {
        let mut has_halves = false;
        for parallel in program.loops.iter().filter(|_| program.fast_math) {
            for_each_expr(&parallel.function.body, &mut |expr| {
                has_halves |= matches!(expr.kind, ExprKind::Unary(UnaryOp::FromHalf(_), _))
            });
        }
        if !has_halves {
            self.staging.tensors = &[];
        }
        self
    }
}

/// A contraction whose rows each keep a vector in the registers of their lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct VectorShape {
    /// Its registers hold the vectors too.
    pub contraction: ContractionShape,
    /// The elements of one vector that an invocation keeps, a multiple of four.
    pub elements: u32,
    /// The columns between two barriers, which divide the tile's.
    pub columns: u32,
}

/// A few iterations, whose inner loops a workgroup runs many steps at a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RowShape {
    /// Its rows are iterations, and its columns are steps.
    pub tile: TileShape,
    /// The most operations of a step that must wait for the step before. Only one lane of each row runs those.
    pub serial_operations: u32,
    /// The fewest steps of an inner loop.
    pub fewest_steps: u32,
    /// The most iterations of a loop. With more, a later form fills the device as well.
    pub most_iterations: u32,
    /// The same for each of its steps.
    pub most_iterations_per_step: u32,
    /// The fewest inner loops. With several, it pays to have so few rows under way that they stay in a cache.
    pub fewest_loops: usize,
    /// Further lanes, which only run the operations that must wait; zero if the tile's own lanes do those too.
    pub owners_apart: u32,
    /// How many steps of those are taken at once, for as long as so many are left. The last is 1.
    pub runs: &'static [u32],
    /// If workgroups share an iteration's steps, the tiles that a claim takes.
    pub rounds_of_part: Option<u32>,
}

impl RowShape {
    /// Whether a loop that all iterations share is at least as long as the tile is wide.
    pub fn has_whole_round(&self) -> bool {
        self.fewest_steps >= self.tile.size()[1]
    }
}

impl VectorShape {
    /// The most elements of a vector.
    pub fn longest(&self) -> u32 {
        self.contraction.tile.lanes[1] * self.elements
    }
}

impl TileShape {
    /// The tile's rows and columns.
    pub fn size(&self) -> [u32; 2] {
        [0, 1].map(|side| self.lanes[side] * self.each[side])
    }

    /// The invocations of its workgroup.
    pub fn group_size(&self) -> u32 {
        self.lanes[0] * self.lanes[1]
    }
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
    /// The formats of 16 bits that it converts to and from `f32`, subnormals included.
    pub halves: &'static [Half],
    /// Whether a run of `f32` divisions and square roots gains from sharing one branch.
    pub guesses: bool,
    /// The longest routine that is written out at each call, unless the driver does that itself.
    pub inlined_statements: Option<u32>,
    /// Whether a cast from a float to an integer of 32 or 64 bits saturates. It need not give zero for NaN, except
    /// from 32 bits to 32.
    pub saturating_casts: bool,
    /// Whether the remainder of negative integers is defined.
    pub signed_remainder: bool,
    /// Whether the driver makes a division by a constant cheap.
    pub reduces_divisions: bool,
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
    use super::{Costs, Polling};

    pub(crate) const COSTS: Costs =
        Costs { function: 32, exact_function: 1, division: 8, cast: 1, atomic: 8 };
    /// A body with more operations than this is not held back by the latency of one accumulator.
    pub(crate) const VECTORISABLE: u64 = 256;
    /// The most iterations that go through their inner loop together, and the most variables that each may carry. Their
    /// arrays stay in the first-level cache.
    pub(crate) const STRIP: u32 = 512;
    pub(crate) const STRIP_VARIABLES: usize = 4;
    /// The iterations that go through an inner loop side by side. So many sums keep two adders busy.
    pub(crate) const ABREAST: u32 = 8;
    /// A tile's accumulators take twelve of AVX2's sixteen registers.
    pub(crate) const TILES: Tiles = Tiles {
        rows: 6,
        row_bytes: 64,
        block: [96, 256, 128],
        fewest_steps: 1 << 21,
        polling: Polling { operations: 1 << 20, ..POLLING },
    };

    /// How a contraction is cut up.
    pub(crate) struct Tiles {
        /// The rows of a tile, and the accumulators in each. Together they fill 12 of 16 vector registers.
        pub rows: u32,
        pub row_bytes: u32,
        /// The rows, columns and steps whose operands are copied at a time. The copies stay in the second-level cache.
        pub block: [u32; 3],
        /// The fewest steps in all of a loop's iterations, for which it pays to set up those copies.
        pub fewest_steps: u32,
        /// Most of what counts as an operation is an index, or one lane of a vector.
        pub polling: Polling,
    }

    /// About how many operations may run between two polls.
    pub(crate) const OPERATIONS_BETWEEN_POLLS: u64 = 4096;
    /// The same for pauses. Were every load to miss the cache, a thread would still poll each half millisecond.
    pub(crate) const POLLING: Polling =
        Polling { costs: COSTS, access: 8, operations: 1 << 15, shared_operations: 0 };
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
    window_rows: 4,
    tile_columns: (128, 32),
    histogram_bytes: 16 << 10,
    local_bytes: 4 << 10,
    table_length: 256,
    has_marks: true,
    // About 10 us, where each invocation has a sixteenth of a scheduler's time.
    polling: Some(Polling {
        costs: Costs { function: 24, exact_function: 1, division: 10, cast: 0, atomic: 8 },
        access: 8,
        operations: 1024,
        shared_operations: 96,
    }),
    staging: STAGING,
};

const ANY_ROWS: RowShape = RowShape {
    tile: TileShape { lanes: [8, 32], each: [8, 1], registers: 64 },
    serial_operations: 64,
    fewest_steps: 20,
    most_iterations: u32::MAX,
    most_iterations_per_step: u32::MAX,
    fewest_loops: 1,
    owners_apart: 0,
    runs: &[16, 1],
    rounds_of_part: None,
};

const LONG_ROWS: RowShape = RowShape {
    tile: TileShape { lanes: [8, 32], each: [1, 8], registers: 56 },
    serial_operations: 8,
    fewest_steps: 256,
    owners_apart: 32,
    runs: &[64, 8, 1],
    ..ANY_ROWS
};

const FREE_ROWS: RowShape = RowShape {
    tile: TileShape { lanes: [1, 256], each: [1, 8], registers: 64 },
    serial_operations: 0,
    fewest_steps: 1 << 12,
    ..ANY_ROWS
};

const COLUMN_PARTS: RowShape = RowShape {
    tile: TileShape { lanes: [32, 8], each: [1, 16], registers: 64 },
    fewest_steps: 1 << 13,
    most_iterations: 1 << 12,
    rounds_of_part: Some(16),
    ..FREE_ROWS
};

const SHORT_VECTORS: VectorShape = VectorShape {
    contraction: ContractionShape {
        tile: TileShape { lanes: [16, 8], each: [4, 8], registers: 168 },
        depth: 16,
        shortest_side: 16,
        fewest_iterations: 0,
    },
    elements: 8,
    columns: 16,
};

/// Measured on the H100.
const STAGING: Staging = Staging {
    bytes: 48 << 10,
    statements: 4096,
    tensors: &[],
    contractions: &[
        ContractionShape {
            tile: TileShape { lanes: [16, 16], each: [8, 8], registers: 128 },
            depth: 8,
            shortest_side: 128,
            fewest_iterations: 3 << 19,
        },
        ContractionShape {
            tile: TileShape { lanes: [16, 16], each: [4, 4], registers: 80 },
            depth: 16,
            shortest_side: 16,
            fewest_iterations: 1 << 12,
        },
    ],
    vectors: &[
        SHORT_VECTORS,
        VectorShape {
            contraction: ContractionShape {
                tile: TileShape { lanes: [16, 16], each: [4, 4], registers: 128 },
                ..SHORT_VECTORS.contraction
            },
            elements: 8,
            columns: 8,
        },
    ],
    rows: &[
        RowShape { fewest_steps: 1 << 15, most_iterations: 1 << 10, rounds_of_part: Some(16), ..FREE_ROWS },
        FREE_ROWS,
        RowShape {
            tile: TileShape { lanes: [4, 64], each: [1, 8], registers: 56 },
            fewest_steps: 2048,
            fewest_loops: 2,
            ..LONG_ROWS
        },
        RowShape { most_iterations_per_step: 128, ..LONG_ROWS },
        RowShape {
            tile: TileShape { lanes: [8, 32], each: [2, 4], registers: 64 },
            fewest_steps: 128,
            fewest_loops: 2,
            ..ANY_ROWS
        },
        ANY_ROWS,
    ],
    columns: &[
        RowShape {
            tile: TileShape { lanes: [8, 32], each: [1, 16], registers: 64 },
            most_iterations: 16,
            ..COLUMN_PARTS
        },
        COLUMN_PARTS,
        RowShape { most_iterations: 1 << 12, ..LONG_ROWS },
        RowShape {
            tile: TileShape { lanes: [16, 16], each: [1, 8], registers: 64 },
            serial_operations: 16,
            fewest_steps: 128,
            most_iterations: 1 << 16,
            ..ANY_ROWS
        },
    ],
    transposes: &[TileShape { lanes: [4, 64], each: [16, 1], registers: 64 }],
};

/// Measured on the H100, where only the warpgroups' run.
const TENSORS: &[TensorShape] = {
    const LARGE: TensorShape = TensorShape {
        team: Team::Warpgroup,
        teams: [2, 1],
        columns: 256,
        rounds: 4,
        registers: 255,
        shortest_side: 192,
        fewest_tiles: 64,
    };
    const SMALL: TensorShape = TensorShape {
        teams: [1, 1],
        columns: 64,
        registers: 168,
        shortest_side: 2,
        fewest_tiles: 0,
        ..LARGE
    };
    &[LARGE, SMALL, TensorShape { team: Team::Warp, teams: [2, 2], rounds: 2, registers: 255, ..SMALL }]
};

impl Target {
    /// Vulkan 1.2, reaching memory through device addresses.
    pub const VULKAN: Self = Self {
        workgroups: WORKGROUPS,
        instructions: Instructions {
            rounding: [Rounding::Tested; 2],
            functions: Functions::Library,
            estimates: &[MathFn::Exp, MathFn::Exp2, MathFn::Ln, MathFn::Log2, MathFn::Sin, MathFn::Cos],
            halves: &[],
            guesses: true,
            inlined_statements: None,
            saturating_casts: false,
            signed_remainder: false,
            reduces_divisions: true,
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
        workgroups: Workgroups { staging: Staging { tensors: TENSORS, ..STAGING }, ..WORKGROUPS },
        instructions: Instructions {
            rounding: [Rounding::Exact; 2],
            halves: &[Half::F16],
            inlined_statements: Some(80),
            saturating_casts: true,
            signed_remainder: true,
            disguises: Disguises::NvidiaAssembler,
            reduces_divisions: false,
            ..Self::VULKAN.instructions
        },
    };

    /// WGSL, MSL and HLSL. Whoever dispatches those supplies no scratch memory, tables or marks, and chooses among no more than two forms.
    pub const SHADING_LANGUAGES: Self = Self {
        workgroups: Workgroups {
            local_bytes: u32::MAX,
            table_length: u32::MAX,
            has_marks: false,
            polling: None,
            staging: Staging { bytes: 0, ..STAGING },
            ..WORKGROUPS
        },
        instructions: Instructions {
            rounding: [Rounding::Loose; 2],
            functions: Functions::Language,
            typed_areas: true,
            ..Self::LEVEL_ZERO.instructions
        },
    };
}
