//! The forms that a kernel takes on its way to a GPU, for the interpreter.

use kernel_abi::gpu::setting;
use kernel_abi::{Guard, ScalarType};
use kernel_compiler::interpret::{self, Task, Trap};
use kernel_compiler::ir::{ExprKind, GpuModule, Program, for_each_expr};
use kernel_compiler::legalize::legalize_in_steps;
use kernel_compiler::optimize::Forms;
use kernel_compiler::target::{
    ContractionShape, Functions, Polling, RowShape, Staging, Target, TeamShape, TeamWork, TileShape,
    VectorShape, Workgroups,
};
use kernel_compiler::{gpu, verify};

/// Each target, with settings under which it takes its longest way.
const TARGETS: [(&str, Target, &[u32]); 7] = [
    ("Vulkan", Target::VULKAN, &[setting::NVIDIA, setting::exact_quotient(ScalarType::F32)]),
    ("CUDA", Target::CUDA, &[setting::NVIDIA, setting::float_atomics(ScalarType::F32)]),
    ("Level Zero", Target::LEVEL_ZERO, &[]),
    ("shading languages", Target::SHADING_LANGUAGES, &[]),
    (
        "small tiles",
        Target {
            workgroups: Workgroups { staging: SMALL_TILES, prefetched: 3, ..Target::CUDA.workgroups },
            ..Target::CUDA
        },
        &[],
    ),
    (FREQUENT_POLLS, Target { workgroups: SMALL_GROUPS, ..Target::CUDA }, &[]),
    (MATRICES, Target { workgroups: SMALL_GROUPS_WITH_MATRICES, ..Target::VULKAN }, &[]),
];

const FREQUENT_POLLS: &str = "frequent polls";
const MATRICES: &str = "cooperative matrices with frequent polls";
const SMALL_GROUPS_WITH_MATRICES: Workgroups = Workgroups {
    staging: Staging { tensors: Target::VULKAN.workgroups.staging.tensors, ..SMALL_TILES },
    ..SMALL_GROUPS
};
/// With these, all but the shortest loops pause, and a call has few enough polls to pause at each.
const SMALL_GROUPS: Workgroups = Workgroups {
    size: 4,
    size_with_scratch: 4,
    claim_bytes: 64,
    short_loops: (2, 0),
    tile_columns: (2, 2),
    staging: Staging { tensors: Target::CUDA.workgroups.staging.tensors, ..SMALL_TILES },
    polling: Some(Polling {
        operations: 12,
        shared_operations: 12,
        ..Target::CUDA.workgroups.polling.unwrap()
    }),
    ..Target::CUDA.workgroups
};

/// Shapes with which the calls that the interpreter can afford take the staged forms, with several tiles and rounds.
const SMALL_TILES: Staging = {
    const TILE: TileShape = TileShape { lanes: [2, 2], each: [4, 4], registers: 128 };
    const ROWS: RowShape = RowShape {
        tile: TileShape { lanes: [2, 6], each: [2, 3], registers: 64 },
        serial_operations: u32::MAX,
        fewest_steps: 1,
        fewest_iterations: 0,
        most_iterations: u32::MAX,
        most_iterations_per_step: u32::MAX,
        fewest_loops: 1,
        owners_apart: 0,
        runs: &[4, 1],
        rounds_of_part: None,
        is_one_round: false,
    };
    const WALKS: &[RowShape] = &[
        RowShape {
            tile: TileShape { lanes: [2, 2], each: [1, 2], registers: 64 },
            serial_operations: 0,
            fewest_steps: 12,
            rounds_of_part: Some(2),
            ..ROWS
        },
        RowShape { fewest_loops: 2, is_one_round: true, ..ROWS },
        RowShape { fewest_steps: 19, owners_apart: 4, runs: &[8, 2, 1], ..ROWS },
        ROWS,
    ];
    // It has a lane for each row, as a fold needs.
    const WIDE: ContractionShape = ContractionShape {
        tile: TileShape { lanes: [2, 4], ..TILE },
        depth: 4,
        shortest_side: 8,
        fewest_iterations: 0,
    };
    const VECTORS: VectorShape =
        VectorShape { contraction: ContractionShape { shortest_side: 1, ..WIDE }, elements: 4, columns: 4 };
    const TEAMS: TeamShape = TeamShape {
        tile: TileShape { lanes: [2, 4], each: [2, 2], registers: 64 },
        works: &[TeamWork::RowsAndVector],
        fewest_steps: 1,
        most_steps: 40,
        most_iterations: u32::MAX,
    };
    Staging {
        // Those of warps. CUDA itself has those of warpgroups.
        tensors: std::slice::from_ref(
            Target::CUDA.workgroups.staging.tensors.last().expect("there are some"),
        ),
        contractions: &[
            WIDE,
            ContractionShape { tile: TILE, depth: 2, shortest_side: 1, fewest_iterations: 0 },
        ],
        vectors: &[VECTORS, VectorShape { elements: 12, columns: 2, ..VECTORS }],
        rows: WALKS,
        columns: WALKS,
        teams: &[
            TEAMS,
            TeamShape {
                tile: TileShape { lanes: [3, 2], each: [1, 3], registers: 64 },
                works: &[TeamWork::Rows, TeamWork::Columns],
                ..TEAMS
            },
        ],
        ordered_bands: 3,
        transposes: &[TileShape { lanes: [2, 4], each: [2, 1], registers: 64 }],
        ..Target::CUDA.workgroups.staging
    }
};

pub(crate) struct GpuForm {
    pub name: String,
    /// Whether an emitter is given this.
    pub is_printed: bool,
    code: GpuCode,
}

enum GpuCode {
    /// Each loop's iterations, after some pass.
    Iterations(Vec<Forms>),
    Module(GpuModule, &'static [u32]),
}

impl GpuForm {
    pub fn polls_often(&self) -> bool {
        self.is_printed && self.name.ends_with(FREQUENT_POLLS)
    }

    pub fn run(&self, program: &Program, task: &mut Task) -> Result<(), Trap> {
        match &self.code {
            GpuCode::Iterations(forms) => interpret::optimised(program, forms, task),
            GpuCode::Module(module, flags) => interpret::gpu(module, &program.info.context, flags, task),
        }
    }
}

/// Verifies and gives what each printer gets, and with `every_pass` all that comes before.
pub(crate) fn of(program: &Program, every_pass: bool) -> Result<Vec<GpuForm>, String> {
    let (mut forms, mut steps) = (Vec::new(), Vec::<(&str, Vec<Forms>)>::new());
    let unchanged: Vec<_> =
        program.loops.iter().map(|body| Forms { general: body.clone(), fast: None }).collect();
    let shared = gpu::lower_in_steps(program, &Target::VULKAN.workgroups, |step| {
        if every_pass {
            let known = steps.iter().position(|(pass, _)| *pass == step.pass);
            steps.extend(known.is_none().then(|| (step.pass, unchanged.clone())));
            let last = steps.len() - 1;
            let forms = &mut steps[known.unwrap_or(last)].1[step.index];
            match step.is_fast {
                true => forms.fast = Some((Guard::default(), step.body.clone())),
                false => forms.general = step.body.clone(),
            }
        }
    });
    for (pass, mut loops) in steps {
        for (forms, lowered) in loops.iter_mut().zip(&shared.program.loops) {
            forms.fast = forms
                .fast
                .take()
                .zip(lowered.guarded.last())
                .map(|((_, body), (guard, _))| (guard.clone(), body));
        }
        forms.push(GpuForm {
            name: format!("after {pass}"),
            is_printed: false,
            code: GpuCode::Iterations(loops),
        });
    }

    for (name, mut target, flags) in TARGETS {
        if name == MATRICES && target.workgroups.used_by(program).staging.tensors.is_empty() {
            continue;
        }
        let own = (target.workgroups.used_by(program) != Target::VULKAN.workgroups.used_by(program))
            .then(|| gpu::lower(program, &target.workgroups));
        let has_staged_form = |module: &GpuModule| {
            module.program.loops.iter().any(|forms| forms.guarded.len() > forms.unstaged)
                || module.program.entries.iter().any(|entry| entry.name.contains("one_pass"))
        };
        let may_pause = |module: &GpuModule| module.program.entries.iter().any(|entry| entry.pause_words > 0);
        let differs = if name.ends_with(FREQUENT_POLLS) { may_pause } else { has_staged_form };
        if target.workgroups.staging.rows == SMALL_TILES.rows && !own.as_ref().is_some_and(differs) {
            continue;
        }
        let lowered = own.as_ref().unwrap_or(&shared);
        // The library's results differ from those of `std`, and are tested apart.
        if is_inexact(lowered) {
            target.instructions.functions = Functions::Driver;
        }
        let (first, mut verdict) = (forms.len(), Ok(()));
        let mut add = |pass: &str, module: &GpuModule| {
            let name = format!("for {name}, after {pass}");
            if let (Ok(()), Err(reason)) = (&verdict, verify::gpu_module(module)) {
                verdict = Err(format!("{name}: {reason}"));
            }
            forms.push(GpuForm { name, is_printed: false, code: GpuCode::Module(module.clone(), flags) });
        };
        every_pass.then(|| add("lowering", lowered));
        let legal = legalize_in_steps(lowered, &target.instructions, |pass, module| {
            _ = every_pass.then(|| add(pass, module))
        });
        verdict?;
        verify::legal(&legal.module, &target.instructions)
            .map_err(|reason| format!("for {name}: {reason}"))?;
        forms.truncate(forms.len().saturating_sub(1).max(first));
        forms.push(GpuForm {
            name: format!("for {name}"),
            is_printed: true,
            code: GpuCode::Module(legal.module, flags),
        });
    }
    Ok(forms)
}

fn is_inexact(module: &GpuModule) -> bool {
    let mut found = false;
    for function in &module.functions {
        for_each_expr(&function.body, &mut |expr| {
            found |= matches!(expr.kind, ExprKind::Math(function, _) if !function.is_exact())
        });
    }
    found
}
