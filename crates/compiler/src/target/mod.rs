//! What a device has, and what things cost there. Passes take their decisions from here alone.

pub(crate) mod host;
mod instructions;
mod staging;

pub use instructions::{Disguises, Functions, Instructions, Rounding};
pub use staging::{
    ContractionShape, RowShape, Staging, TeamShape, TeamWork, TensorShape, TileShape, VectorShape,
};

use crate::ir::{
    ExprKind, Half, MathFn, Program, ReduceOp, Statement, UnaryOp, any_statement, for_each_expr,
};
use staging::{MATRICES, STAGING, TENSORS};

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
    /// If they differ: the same, and the columns of a tile, where an iteration has a `while` loop inside another loop. Such
    /// iterations are long and uneven, and a claim waits for its slowest.
    pub when_uneven: Option<(u32, u32)>,
    /// The memory traffic that a claim aims for. All workgroups draw from one counter, which limits the rate of
    /// claims; a stop waits for the claims under way, which limits their size.
    pub claim_bytes: u32,
    /// The most operations that an invocation does for one claim, unless one iteration has more.
    pub claim_operations: u32,
    /// How many iterations ahead a scan asks the caches for its loads. It is zero where no instruction does that.
    pub prefetched: u32,
    /// The nanoseconds that a scan sleeps before each look at what other workgroups have published, or zero likewise. Their
    /// stores would else queue behind its loads.
    pub nap: u32,
    /// The iterations that it takes for one claim if they have inner loops.
    pub with_loops: u32,
    /// The same where the arguments show that those loops are short, and the fewest iterations for which that pays.
    pub short_loops: (u32, u32),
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
    /// Whether some of its devices add a float to a buffer's element atomically.
    pub adds_floats: bool,
    /// Whether the host supplies memory for an inspector's marks and a scan's carries.
    pub has_marks: bool,
    /// `None` if the host cannot resume a dispatch that has paused.
    pub polling: Option<Polling>,
    /// The forms in which a workgroup's invocations load for each other.
    pub staging: Staging,
}

impl Workgroups {
    /// Without what a program may not or cannot use, so that targets which differ only in that can share its lowering.
    /// Tensor cores and teams regroup sums, and so take `fast_math`.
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
        if !program.loops.iter().any(|parallel| crate::gpu::is_uneven(&parallel.function.body)) {
            self.when_uneven = None;
        }
        if program.dependences.iter().all(|found| found.scans.is_empty()) {
            (self.prefetched, self.nap) = (0, 0);
        }
        let adds_float = |own: &Statement| matches!(own, Statement::Update(_, ReduceOp::Add, value) if value.ty.is_float());
        self.adds_floats &=
            program.loops.iter().any(|parallel| any_statement(&parallel.function.body, adds_float));
        if !program.fast_math {
            self.staging.teams = &[];
        }
        self
    }
}

/// Measured on NVIDIA's H100 and H200.
const WORKGROUPS: Workgroups = Workgroups {
    costs: Costs { function: 13, exact_function: 13, division: 1, cast: 0, atomic: 1 },
    size: 256,
    size_with_scratch: 64,
    when_uneven: None,
    claim_bytes: 16 << 10,
    claim_operations: 1024,
    prefetched: 0,
    nap: 0,
    with_loops: 1,
    short_loops: (4, 1 << 21),
    woven_operations: 1536,
    most_woven: 8,
    cheap_rows: (6, 32),
    window_rows: 4,
    tile_columns: (128, 32),
    histogram_bytes: 16 << 10,
    local_bytes: 4 << 10,
    table_length: 256,
    adds_floats: false,
    has_marks: true,
    // About 10 us, where each invocation has a sixteenth of a scheduler's time.
    polling: Some(Polling {
        costs: Costs { function: 24, exact_function: 1, division: 10, cast: 0, atomic: 8 },
        access: 8,
        operations: 1024,
        shared_operations: 192,
    }),
    staging: STAGING,
};

impl Target {
    /// Vulkan 1.2, reaching memory through device addresses.
    pub const VULKAN: Self = Self {
        workgroups: Workgroups {
            adds_floats: true,
            staging: Staging { tensors: MATRICES, ..STAGING },
            ..WORKGROUPS
        },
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
        workgroups: Workgroups {
            when_uneven: Some((64, 8)),
            prefetched: 1 << 19,
            nap: 500,
            adds_floats: true,
            staging: Staging { tensors: TENSORS, ..STAGING },
            ..WORKGROUPS
        },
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
