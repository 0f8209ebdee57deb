//! Runs one iteration on a whole workgroup: each lanes loop across the invocations, and the code around them in
//! every invocation alike.
//!
//! Each piece of code that touches memory which the workgroup shares and changes is followed by a barrier, so any
//! two accesses that could conflict have one between them.

use super::protocol::{BARRIER, WORD, in_leader, local_index, workgroup_array};
use super::reductions::GroupFold;
use crate::ir::{
    Area, ArrayId, Block, Builder, Expr, ExprKind, Function, Label, Memory, Parallel, ParallelLoop, Place,
    coordinates,
};
use crate::ir::{
    ReduceOp, Statement, Storage, VariableId, any_statement, for_each_statement, for_each_statement_mut,
};
use crate::optimize::expand_update;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// Whether `block` holds a lanes loop.
pub(super) fn any(block: &[Statement]) -> bool {
    any_statement(block, |statement| matches!(statement, Statement::Parallel(_)))
}

/// The number of lanes in a loop.
pub(super) fn count(lanes: &Parallel) -> u32 {
    lanes.lengths().iter().product()
}

/// Lowers a flat body. `failed` is the flag that a lane sets when a check fails.
pub(super) fn lower(
    body: &mut ParallelLoop,
    group_size: u32,
    shared: &BTreeSet<Area>,
    failed: Option<ArrayId>,
) {
    let function = &mut body.function;
    super::lane_arrays::place(function);
    let mut written = FxHashSet::default();
    for_each_statement(&function.body, &mut |statement| {
        if !matches!(statement, Statement::Atomic { place, .. } if !is_buffer(place)) {
            written.extend(statement.written_memory());
        }
    });
    written.retain(|&memory| !matches!(memory, Memory::Array(id) if function[id].storage == Storage::Local));
    let label = function.add_label();
    let mut lowering = Lowering {
        group_size,
        written,
        shared,
        totals: &body.reductions,
        failed,
        label,
        ordered: FxHashMap::default(),
    };
    lowering.find_ordered_areas(&function.body);
    let iteration = std::mem::take(&mut function.body);
    function.body = Builder::block(function, |code| {
        if let Some(flag) = failed {
            code.block.extend([in_leader(vec![Statement::Store(flag_place(flag), Expr::word(0))]), BARRIER]);
        }
        let body = lowering.uniform(code.function, iteration);
        code.push(Statement::Scope { label, body });
    });
}

/// Whether this is a loop that may run for ever, or nearly, on data that a failed lane never wrote.
fn is_open_ended(statement: &Statement) -> bool {
    match statement {
        Statement::For { end, .. } => end.as_constant().is_none(),
        other => matches!(other, Statement::Loop { .. }),
    }
}

fn is_buffer(place: &Place) -> bool {
    matches!(place.memory, Memory::Area(Area::Buffer(_)))
}

fn flag_place(flag: ArrayId) -> Place {
    Place::element(flag, vec![Expr::word(0)])
}

/// Calls `visit` on each memory that `statement` and its blocks load or change.
fn for_each_memory(statement: &Statement, mut visit: impl FnMut(Memory)) {
    for_each_statement(std::slice::from_ref(statement), &mut |statement| {
        statement.written_memory().into_iter().for_each(&mut visit);
        match statement {
            Statement::Assign(_, Expr { kind: ExprKind::Load(place), .. }) => visit(place.memory),
            Statement::Atomic { place, .. } if is_buffer(place) => visit(place.memory),
            _ => {}
        }
    });
}

struct Lowering<'a> {
    group_size: u32,
    /// The workgroup arrays and areas that the iteration changes.
    written: FxHashSet<Memory>,
    shared: &'a BTreeSet<Area>,
    /// The reductions of the whole loop.
    totals: &'a [(VariableId, ReduceOp)],
    failed: Option<ArrayId>,
    /// Leaves the iteration.
    label: Label,
    /// For each area, the number of pieces of code that touch it, where one in a loop counts twice.
    ordered: FxHashMap<Memory, u32>,
}

impl Lowering<'_> {
    fn find_ordered_areas(&mut self, block: &[Statement]) {
        for statement in block {
            match statement {
                Statement::If { .. } | Statement::Scope { .. } => {
                    statement.blocks().for_each(|inner| self.find_ordered_areas(inner));
                }
                _ => {
                    let repeats = matches!(statement, Statement::For { .. } | Statement::Loop { .. });
                    let mut touched = FxHashSet::default();
                    for_each_memory(statement, |memory| touched.extend([memory]));
                    touched.into_iter().for_each(|memory| {
                        *self.ordered.entry(memory).or_default() += 1 + u32::from(repeats)
                    });
                }
            }
        }
    }

    /// The barrier that must follow `statement`, if any.
    fn barrier_after(&self, statement: &Statement) -> Option<Statement> {
        let (mut needed, mut buffers) = (false, false);
        for_each_memory(statement, |memory| match memory {
            _ if !self.written.contains(&memory) => {}
            Memory::Array(_) => needed = true,
            Memory::Area(_) => buffers |= self.ordered[&memory] > 1,
        });
        (needed || buffers).then_some(Statement::Barrier { buffers })
    }

    fn uniform(&self, function: &mut Function, block: Block) -> Block {
        Builder::block(function, |code| {
            block.into_iter().for_each(|statement| self.uniform_statement(code, statement))
        })
    }

    fn uniform_statement(&self, code: &mut Builder<'_>, mut statement: Statement) {
        if !matches!(statement, Statement::Parallel(_)) && statement.blocks().next().is_some() {
            let may_go_astray = is_open_ended(&statement);
            for inner in statement.blocks_mut() {
                *inner = self.uniform(code.function, std::mem::take(inner));
                if let Some(flag) = self.failed.filter(|_| may_go_astray) {
                    inner.splice(0..0, self.leave_if_failed(code.function, flag));
                }
            }
            return code.push(statement);
        }
        let mut barrier = self.barrier_after(&statement);
        let writes_shared = statement.written_memory().is_some_and(|memory| self.written.contains(&memory));
        match statement {
            Statement::Parallel(lanes) => {
                if let Some(flag) = self.failed.filter(|_| any_statement(&lanes.body, is_open_ended)) {
                    let test = self.leave_if_failed(code.function, flag);
                    code.block.extend(test);
                    // Or a lane could take a fault in the next loop for one in its own.
                    barrier = barrier.or(Some(BARRIER));
                }
                return self.lanes_loop(code, lanes, barrier);
            }
            // Another workgroup may change the place between two invocations' loads, and they must not disagree.
            Statement::Assign(variable, value)
                if let ExprKind::Load(Place { memory: Memory::Area(area), .. }) = &value.kind
                    && self.shared.contains(area) =>
            {
                let (ty, array) = (value.ty, workgroup_array(code.function, "agreed", value.ty, 1));
                code.block.extend([in_leader(vec![Statement::Store(flag_place(array), value)]), BARRIER]);
                code.assign(variable, Expr::load(ty, flag_place(array)));
                code.push(BARRIER);
            }
            Statement::Fill(array, value) if writes_shared => {
                let length = code.function[array].length();
                code.share_out(length, self.group_size, |code, number| {
                    code.store_element(array, number, value)
                });
            }
            Statement::Update(ref place, ..) => {
                let atomic = matches!(place.memory, Memory::Area(area) if self.shared.contains(&area));
                expand_update(&mut statement, atomic);
                code.push(if writes_shared { in_leader(vec![statement]) } else { statement });
            }
            Statement::Store(..) if writes_shared => code.push(in_leader(vec![statement])),
            Statement::Reduce(variable, ..) if self.is_total(variable) => {
                code.push(in_leader(vec![statement]))
            }
            _ => code.push(statement),
        }
        code.block.extend(barrier);
    }

    fn is_total(&self, variable: VariableId) -> bool {
        self.totals.iter().any(|(total, _)| *total == variable)
    }

    /// Leaves the iteration in all invocations or in none.
    fn leave_if_failed(&self, function: &mut Function, flag: ArrayId) -> Block {
        Builder::block(function, |code| {
            code.push(BARRIER);
            let failed = code.value("", Expr::load(WORD, flag_place(flag)).differs(Expr::word(0)));
            code.block.extend([BARRIER, Statement::when(failed, vec![Statement::Break(self.label)])]);
        })
    }

    fn lanes_loop(&self, code: &mut Builder<'_>, mut lanes: Parallel, barrier: Option<Statement>) {
        let outer: Vec<_> =
            lanes.reductions.iter().copied().filter(|&(variable, _)| !self.is_total(variable)).collect();
        let own = outer.iter().map(|&(variable, op)| {
            let ty = code.function[variable].ty;
            (code.variable("", Expr::constant(ty, op.identity(ty))), op)
        });
        let own: Vec<_> = own.collect();
        let exclusive = super::lane_arrays::updated_by_owner(&lanes);
        for_each_statement_mut(&mut lanes.body, &mut |statement| match statement {
            Statement::Continue(label) if *label == lanes.label => *statement = Statement::Break(lanes.label),
            Statement::Reduce(variable, ..) => {
                if let Some(index) = outer.iter().position(|(outer, _)| outer == variable) {
                    *variable = own[index].0;
                }
            }
            Statement::Update(place, ..) => {
                let atomic = self.written.contains(&place.memory) && !exclusive.contains(&place.memory);
                expand_update(statement, atomic);
            }
            _ => {}
        });
        let active = count(&lanes);
        let condition = local_index().less(Expr::word(active)) | Expr::boolean(active == self.group_size);
        code.when(condition & Expr::boolean(active > 0), |code| {
            let lengths: Vec<Expr> = lanes.lengths().into_iter().map(Expr::word).collect();
            for (axis, place) in lanes.axes.iter().zip(coordinates(local_index(), &lengths)) {
                code.assign(axis.counter, place.cast(axis.count.ty));
            }
            code.push(Statement::Scope { label: lanes.label, body: lanes.body });
        });
        code.block.extend(barrier);
        let folds = GroupFold::begin(code, &own, self.group_size);
        code.block.extend(folds.first().map(|_| BARRIER));
        for (&(variable, op), fold) in outer.iter().zip(folds) {
            code.assign(variable, code.function.read(variable).binary(op.into(), fold.total()));
        }
    }
}
