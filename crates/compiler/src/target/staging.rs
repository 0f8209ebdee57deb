//! The shapes of the staged forms, and the loops that each is for.

use crate::ir::tensor::Team;

/// The shapes of the forms that pass operands through workgroup memory. Each list starts with the fastest, and a loop gets
/// a form for every shape that suits it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Staging {
    /// The most workgroup memory of a form.
    pub bytes: u32,
    /// The most statements in all of an invocation's iterations, which bounds the time to compile them.
    pub statements: u32,
    /// The bands of a triangle that are put in the order of their lengths. They fill the device a few times.
    pub ordered_bands: u32,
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
    /// Under `fast_math`, for a few iterations whose steps only add to totals. They come before rows and columns.
    pub teams: &'static [TeamShape],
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
    /// The rounds whose operands are in workgroup memory at once: at least 2 for warps and 3 for warpgroups, and else 1.
    pub rounds: u32,
    /// The 32-bit registers of an invocation.
    pub registers: u32,
    /// The fewest rows and columns of a loop.
    pub shortest_side: u32,
    /// The fewest tiles of a loop, so that they fill the device.
    pub fewest_tiles: u32,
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
    /// The fewest iterations of a loop. With fewer, too much of a tile would be empty.
    pub fewest_iterations: u32,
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
    /// Whether no inner loop is longer than the tile is wide. What several of them load or compute then stays in registers.
    pub is_one_round: bool,
}

/// A few iterations, whose steps are shared out among teams of lanes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TeamShape {
    /// Its rows are iterations, and its columns are steps. A team is a row of lanes, and has a power of two.
    pub tile: TileShape,
    /// The loops that it is for.
    pub works: &'static [TeamWork],
    /// The fewest steps of an inner loop.
    pub fewest_steps: u32,
    /// The most, where a form for rows or columns takes longer ones.
    pub most_steps: u32,
    /// The most iterations of a loop.
    pub most_iterations: u32,
}

/// How a loop's iterations walk through memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TeamWork {
    /// Each along its own row.
    Rows,
    /// Each along its own row, and along a vector that its neighbours share.
    RowsAndVector,
    /// Down neighbouring columns.
    Columns,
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

const ANY_ROWS: RowShape = RowShape {
    tile: TileShape { lanes: [8, 32], each: [8, 1], registers: 64 },
    serial_operations: 64,
    fewest_steps: 20,
    fewest_iterations: 0,
    most_iterations: u32::MAX,
    most_iterations_per_step: u32::MAX,
    fewest_loops: 1,
    owners_apart: 0,
    runs: &[16, 1],
    rounds_of_part: None,
    is_one_round: false,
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

const ROW_PARTS: RowShape =
    RowShape { fewest_steps: 1 << 15, most_iterations: 1 << 10, rounds_of_part: Some(16), ..FREE_ROWS };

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
pub(super) const STAGING: Staging = Staging {
    bytes: 48 << 10,
    statements: 4096,
    ordered_bands: 1024,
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
        RowShape {
            tile: TileShape { lanes: [1, 256], each: [8, 2], registers: 64 },
            fewest_iterations: 6,
            ..ROW_PARTS
        },
        ROW_PARTS,
        FREE_ROWS,
        RowShape {
            tile: TileShape { lanes: [4, 32], each: [8, 4], registers: 80 },
            fewest_steps: 64,
            fewest_loops: 2,
            runs: &[32, 4, 1],
            is_one_round: true,
            ..ANY_ROWS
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
    teams: &[
        TeamShape {
            tile: TileShape { lanes: [2, 128], each: [4, 8], registers: 64 },
            works: &[TeamWork::RowsAndVector],
            fewest_steps: 256,
            most_steps: 1 << 14,
            most_iterations: u32::MAX,
        },
        TeamShape {
            tile: TileShape { lanes: [1, 256], each: [1, 4], registers: 40 },
            works: &[TeamWork::Rows],
            fewest_steps: 128,
            most_steps: 1 << 12,
            most_iterations: 1 << 11,
        },
        TeamShape {
            tile: TileShape { lanes: [16, 16], each: [1, 4], registers: 40 },
            works: &[TeamWork::Rows, TeamWork::RowsAndVector],
            fewest_steps: 1,
            most_steps: 255,
            most_iterations: 1 << 18,
        },
        TeamShape {
            tile: TileShape { lanes: [8, 32], each: [1, 16], registers: 64 },
            works: &[TeamWork::Columns],
            fewest_steps: 1,
            most_steps: 1 << 13,
            most_iterations: 1 << 14,
        },
    ],
    transposes: &[TileShape { lanes: [4, 64], each: [16, 1], registers: 64 }],
};

/// Measured on the H100, where only the warpgroups' run.
pub(super) const TENSORS: &[TensorShape] = {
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

/// For Vulkan's cooperative matrices. The last fits 32 KiB of workgroup memory.
pub(super) const MATRICES: &[TensorShape] = {
    const SMALL: TensorShape = TensorShape {
        team: Team::Workgroup(64),
        teams: [1, 1],
        columns: 64,
        rounds: 1,
        registers: 168,
        shortest_side: 2,
        fewest_tiles: 0,
    };
    &[
        TensorShape {
            team: Team::Workgroup(128),
            columns: 128,
            shortest_side: 96,
            fewest_tiles: 128,
            ..SMALL
        },
        SMALL,
    ]
};
