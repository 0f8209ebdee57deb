//! Checks the passes against the interpreter, on seeded loops full of index arithmetic that is nearly right.

use super::{Assumptions, forms, interior, narrow, remove_settled_checks, simplify, unroll_inner_loops};
use crate::interpret::{self, Task, Trap};
use crate::ir::{ExprKind, ParallelLoop, Program, Statement, for_each_expr, for_each_statement};
use crate::{front, resume};
use fastrand::Rng;
use kernel_abi::{Guard, LaunchValues};

fn program(source: &str) -> Program {
    let compiled = front::compile_source(source).unwrap_or_else(|error| panic!("{error} in\n{source}"));
    resume::program(&compiled[0].kernel)
}

fn index(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 || rng.u8(..8) == 0 {
        return rng
            .choice(["row", "col", "col", "h", "w", "p", "1usize", "2usize", "(w - 1)", "(h - 1)"])
            .unwrap()
            .into();
    }
    let (a, b, small) = (index(rng, depth - 1), index(rng, depth - 1), rng.usize(1..4));
    match rng.u8(..18) {
        0 | 1 => format!("({a} + {b})"),
        2 => format!("({a} - {b})"),
        3 => format!("({a} * w + {b})"),
        4 => format!("({a} + {small})"),
        5 => format!("({a} - {small})"),
        6 => format!("{a}.min({b})"),
        7 => format!("{a}.max({b})"),
        8 => format!("{a}.saturating_sub({small})"),
        9 => format!("({a} / {b})"),
        10 => format!("({a} % {b})"),
        11 => format!("(({a} as isize - {small}).clamp(0, {b} as isize) as usize)"),
        12 => format!("(({a} as i32 - q).abs() as usize)"),
        13 => format!("(({a} as isize / (q as isize - {b} as isize)) as usize)"),
        14 => format!("({a} {} {small})", rng.choice(["<<", ">>", "&", "|", "^"]).unwrap()),
        15 => format!("(({a} + 254) as {} as usize)", rng.choice(["u8", "i8", "u32"]).unwrap()),
        _ => format!("(if {} {{ {a} }} else {{ {b} }})", condition(rng, depth - 1)),
    }
}

fn condition(rng: &mut Rng, depth: u32) -> String {
    match rng.u8(..8) {
        0 => format!("({} && {})", condition(rng, depth), condition(rng, depth)),
        1 => format!("({} || {})", condition(rng, depth), condition(rng, depth)),
        _ => {
            let op = rng.choice(["<", "<=", ">", ">=", "==", "!="]).unwrap();
            format!("({} {op} {})", index(rng, depth), index(rng, depth.saturating_sub(1)))
        }
    }
}

fn source(rng: &mut Rng) -> String {
    let (load, other, bound) = (index(rng, 3), index(rng, 2), index(rng, 1));
    let (test, store) = (condition(rng, 1), if rng.bool() { "row * w + col".into() } else { index(rng, 2) });
    let statement = match rng.u8(..4) {
        0 => format!("v += a[{load}];"),
        1 => format!("if {test} {{ v += a[{load}]; }} else {{ v += {other} as u32; }}"),
        2 => format!("if {test} {{ continue; }} v += a[{load}];"),
        _ => format!("for k in {other} % 4..{bound} % 11 {{ if {test} {{ v += a[{load} + k]; }} }}"),
    };
    format!(
        "#[kernel] fn sample(a: &[u32], out: &mut [u32], h: usize, w: usize, p: usize, q: i32) {{
            #[parallel] for row in 0..h {{ #[parallel] for col in 0..w {{
                let mut v = 1; {statement} out[{store}] += v;
            }} }}
        }}"
    )
}

/// A task at the head of its loop.
fn task(rng: &mut Rng, program: &Program) -> Task {
    let (height, width) = (rng.u64(1..6), rng.u64(1..6));
    let [read, written] =
        [(); 2].map(|()| rng.choice([0, 1, width, height * width, height * width - 1, 300]).unwrap());
    let p = rng.choice([0, 1, 3, 1 << 31, (1 << 32) + 1, u64::MAX]).unwrap();
    let q = rng.choice([0, 1, -1, 3, i32::MIN]).unwrap();
    let buffers = [read, written].map(|length| (0..length * 4).map(|_| rng.u8(..)).collect());
    let arguments = vec![read, written, height, width, p, (q as u32).into()];
    let mut task = Task::new(arguments, buffers.into_iter().chain(vec![Vec::new(); 4]).collect());
    task.polls_before_stop = 0;
    interpret::program(program, &mut task).unwrap();
    task
}

/// The buffers after the iterations that `choose` has a body for, or the first fault.
fn run<'a>(
    program: &Program,
    task: &Task,
    choose: impl Fn(u64) -> &'a ParallelLoop,
) -> Result<Vec<Vec<u8>>, Trap> {
    let (layout, mut task) = (&program.info.context.loops[0], task.clone());
    for iteration in 0..layout.total(&task.context) {
        interpret::iteration(choose(iteration), layout, &mut task)?;
    }
    Ok(task.buffers)
}

fn holds(guard: &Guard, task: &Task) -> bool {
    guard.holds(LaunchValues { arguments: &task.arguments, context: &task.context })
}

/// A body that runs its interior along `axis` where that applies, and `body` elsewhere.
fn split(body: &ParallelLoop, axis: usize) -> Option<ParallelLoop> {
    let super::Interior { start, end, mut inside } = interior(body, axis)?;
    let counter = body.function.read(body.axes[axis].counter);
    let condition = start.at_most(counter.clone()) & counter.less(end);
    let (then, otherwise) = (std::mem::take(&mut inside.function.body), body.function.body.clone());
    inside.function.body = vec![Statement::If { condition, then, otherwise }];
    Some(inside)
}

/// Whether each place that a plain store writes is written by one iteration alone.
fn plain_stores_are_private(program: &Program, task: &Task, body: &ParallelLoop) -> bool {
    if count(body, |statement| matches!(statement, Statement::Atomic { .. })) > 0 {
        return true;
    }
    let layout = &program.info.context.loops[0];
    let mut writers = vec![0; task.buffers[1].len() / 4];
    for iteration in 0..layout.total(&task.context) {
        let mut alone = task.clone();
        layout.set_finished(&mut alone.context, iteration);
        _ = interpret::iteration(body, layout, &mut alone);
        let cells = alone.buffers[1].chunks(4).zip(task.buffers[1].chunks(4));
        writers.iter_mut().zip(cells).for_each(|(writers, (new, old))| *writers += u32::from(new != old));
    }
    writers.iter().all(|&writers| writers <= 1)
}

fn count(body: &ParallelLoop, test: impl Fn(&Statement) -> bool) -> usize {
    let mut found = 0;
    for_each_statement(&body.function.body, &mut |statement| found += usize::from(test(statement)));
    found
}

#[test]
fn every_form_gives_the_same_buffers_and_faults() {
    let seeds = std::env::var("OPTIMIZE_SEEDS").map_or(150, |seeds| seeds.parse().unwrap());
    let (mut guarded_runs, mut split_runs, mut clean_runs) = (0, 0, 0);
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let source = source(rng);
        let program = program(&source);
        let original = &program.loops[0];
        let forms = forms(&program, 0);
        let mut narrowed = original.clone();
        simplify(&mut narrowed.function);
        let mut assumptions = Assumptions::guarded(&program.info.parameters, &narrowed);
        remove_settled_checks(&mut narrowed, &mut assumptions);
        narrow(&mut narrowed, &mut assumptions);
        simplify(&mut narrowed.function);
        unroll_inner_loops(&mut narrowed.function);
        simplify(&mut narrowed.function);
        let mut candidates = vec![(Guard::default(), forms.general), (assumptions.guard(), narrowed)];
        candidates.extend(forms.fast);
        let splits: Vec<_> = candidates.iter().map(|(_, body)| split(body, rng.usize(..2))).collect();
        for _ in 0..12 {
            let task = task(rng, &program);
            let expected = run(&program, &task, |_| original);
            clean_runs += usize::from(expected.is_ok());
            for (form, ((guard, body), split)) in candidates.iter().zip(&splits).enumerate() {
                if !holds(guard, &task) {
                    continue;
                }
                guarded_runs += usize::from(!guard.at_most.is_empty());
                split_runs += usize::from(split.is_some());
                let case =
                    || format!("seed {seed}, form {form}, arguments {:?}\n{source}\n{body}", task.arguments);
                for body in [body].into_iter().chain(split) {
                    assert!(run(&program, &task, |_| body) == expected, "{}", case());
                }
                let has_updates = count(body, |statement| matches!(statement, Statement::Update(..))) > 0;
                assert!(has_updates || plain_stores_are_private(&program, &task, body), "{}", case());
            }
        }
    }
    let enough = seeds as usize;
    assert!(
        guarded_runs > enough && split_runs > enough && clean_runs > enough,
        "{guarded_runs} {split_runs} {clean_runs}"
    );
}

const BLUR: &str = "#[kernel] fn blur(a: &[i32], out: &mut [i32], h: usize, w: usize) {
    #[parallel] for row in 0..h { #[parallel] for col in 0..w { #[parallel] for channel in 0..3 {
        let mut sum = 0;
        for y in [row.saturating_sub(1), row, (row + 1).min(h - 1)] {
            for x in [if col == 0 { 0 } else { col - 1 }, col, if col + 1 < w { col + 1 } else { col }] {
                sum += a[(y * w + x) * 3 + channel];
            }
        }
        out[(row * w + col) * 3 + channel] = sum;
    } } }
}";

#[test]
fn a_clamped_stencil_needs_no_check_or_atomic_when_its_buffers_are_long_enough() {
    let program = program(BLUR);
    let (guard, fast) = forms(&program, 0).fast.unwrap();
    assert_eq!(
        count(&fast, |statement| matches!(statement, Statement::Check { .. } | Statement::Atomic { .. })),
        0
    );
    for (length, expected) in [(105, true), (104, false)] {
        let mut task = Task::new(vec![length, 105, 5, 7], vec![Vec::new(); 4]);
        task.polls_before_stop = 0;
        interpret::program(&program, &mut task).unwrap();
        assert_eq!(holds(&guard, &task), expected, "{length} elements");
    }
}

#[test]
fn a_gpu_invocation_loads_each_row_of_a_stencil_once_and_in_32_bits() {
    let module = crate::gpu::lower(&program(BLUR), &crate::target::Target::VULKAN.workgroups);
    let fast = &module.program.loops[0].guarded[0].1;
    let kernel_abi::gpu::Tiling::Tiles { rows, columns, .. } = fast.tiling else { panic!("not tiled") };
    let woven = (rows * columns / module.program.entries[fast.entry as usize].group_size) as usize;
    let mut loads = 0;
    for_each_expr(&module.functions[fast.entry as usize].body, &mut |expr| {
        assert!(
            expr.ty.bits() <= 32
                || expr.ty.is_signed()
                || !matches!(expr.kind, ExprKind::Binary(crate::ir::BinaryOp::Multiply, ..))
        );
        loads += usize::from(matches!(expr.kind, ExprKind::Load(_)) && expr.ty == crate::ir::ScalarType::I32);
    });
    // Three channels of three columns: the woven rows with one above and below, and an edge row's three.
    assert!(woven > 1);
    assert_eq!(loads, 9 * (woven + 2) + 9 * 3);
}

#[test]
fn an_element_that_get_has_found_is_loaded_from_its_plain_index() {
    let program = program(
        "#[kernel] fn follow(next: &[u32], out: &mut [u32]) {
            #[parallel] for i in 0..out.len() {
                let mut at = i;
                while let Some(&to) = next.get(at) { at = to as usize; out[i] += to; }
            }
        }",
    );
    let mut selects = 0;
    for_each_expr(&forms(&program, 0).general.function.body, &mut |expr| {
        selects += usize::from(matches!(expr.kind, ExprKind::Select(_)));
    });
    assert_eq!(selects, 0);
}
