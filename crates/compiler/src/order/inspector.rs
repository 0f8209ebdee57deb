//! Code that finds out whether iterations meet, without running them.
//!
//! An inspector works out an iteration's indices from memory as it stands, and marks each element in place of changing
//! it. If no iteration touches what another changes, then each would have seen just that memory in the plain loop too.

use crate::ir::{
    Area, AtomicOp, Axis, Builder, Expr, ExprKind, Function, Memory, ParallelLoop, Place, Query, ReduceOp,
    ScalarType, Statement, VariableId, any_statement, for_each_statement, replace_statements, trip_count,
    written_memories,
};
use crate::optimize::remove_dead_code;
use crate::resume::Effects;
use kernel_abi::gpu::Input;
use kernel_abi::order::{Verdict, mark};
use kernel_abi::{KernelInfo, ParameterKind};
use std::collections::{BTreeMap, BTreeSet};

/// An inspection gives up after this many rounds of its loops. What it sees may be what the plain loop never would, so
/// they might not end.
const MOST_ROUNDS: u32 = 1 << 22;

/// Where a mark lies, and what it means if another iteration has been there.
pub(crate) type Mark = (Place, Verdict);

/// How one inspector notes what it sees.
pub(crate) struct Marking<'a> {
    /// The memory that outlasts an iteration.
    pub is_shared: &'a dyn Fn(Memory) -> bool,
    /// That of an access, if it is watched.
    pub locate: &'a dyn Fn(&Place, ScalarType) -> Option<Mark>,
    pub report: &'a dyn Fn(Verdict) -> Statement,
    /// Without one, a mark is a bit, and its place counts in bits. Then only stores are watched.
    pub epoch: Option<Expr>,
    pub axes: &'a [Axis],
    pub reductions: &'a [(VariableId, ReduceOp)],
}

/// An iteration's number, as a mark holds it.
pub(crate) fn number(function: &Function, axes: &[Axis]) -> Expr {
    let word = |value: Expr| value.cast(ScalarType::U32);
    let inner =
        |outer: Expr, axis: &Axis| outer * word(axis.count.clone()) + word(function.read(axis.counter));
    axes.iter().fold(Expr::word(0), inner) & Expr::word(mark::NUMBER)
}

/// Raises a loop's reduction to each verdict.
pub(super) fn reporting(variable: VariableId) -> impl Fn(Verdict) -> Statement {
    move |verdict| Statement::Reduce(variable, ReduceOp::Max, Expr::word(verdict as u32))
}

/// Makes an iteration one thread's alone. Its `reductions` stay.
pub(crate) fn serialise(function: &mut Function, reductions: &[(VariableId, ReduceOp)]) {
    replace_statements(function, |code, statement| match statement {
        Statement::Parallel(lanes) => {
            let nest = lanes.into_nest(|| code.function.add_label());
            code.push(nest);
        }
        Statement::Reduce(variable, op, _) if reductions.contains(&(variable, op)) => code.push(statement),
        Statement::Reduce(..) => code.push(statement.into_plain()),
        other => code.push(other),
    });
}

impl Marking<'_> {
    /// Turns a flat iteration without lanes into its inspector. Returns false if what it stores may decide its indices.
    pub fn inspect(&self, function: &mut Function) -> bool {
        let is_sound = self.slice(function);
        Self::bound(function, self.report);
        is_sound
    }

    /// Keeps only the marks, the checks, any other reductions, and what those need.
    pub fn slice(&self, function: &mut Function) -> bool {
        let mut stale = BTreeSet::new();
        self.find_stale(&function.body, &mut BTreeSet::new(), &mut stale);
        let own = function.add_variable("own_mark", ScalarType::U32);
        let first =
            Statement::Assign(own, self.epoch.clone().unwrap_or(Expr::word(0)) | number(function, self.axes));
        function.body.insert(0, first);
        replace_statements(function, |code, statement| {
            if let Some((place, verdict)) =
                statement.access().and_then(|(place, ty)| (self.locate)(place, ty))
            {
                let (own, writes) = (code.function.read(own), statement.written_memory().is_some());
                self.mark(code, place, own, writes, verdict);
            }
            match statement {
                Statement::Check { condition, site, .. } => {
                    code.push(Statement::Check { condition, site, operands: Vec::new() })
                }
                Statement::Reduce(variable, op, _) if self.reductions.contains(&(variable, op)) => {}
                Statement::Atomic { .. } => {}
                _ if statement.written_memory().is_some_and(self.is_shared) => {}
                _ => code.push(statement),
            }
        });
        remove_dead_code(function);
        Effects::of(&function.body).read.is_disjoint(&stale)
    }

    /// Has a slice give up where a check fails, or a loop goes on for long.
    pub fn bound(function: &mut Function, report: &dyn Fn(Verdict) -> Statement) {
        let (label, rounds) = (function.add_label(), function.add_variable("rounds", ScalarType::U32));
        let give_up =
            |condition| Statement::when(condition, vec![report(Verdict::Depends), Statement::Break(label)]);
        let count = function.read(rounds);
        replace_statements(function, |code, mut statement| {
            match &mut statement {
                Statement::Check { condition, .. } => return code.push(give_up(!condition.take())),
                Statement::For { start, end, .. } if trip_count(start, end).is_some() => {}
                Statement::For { body, .. } | Statement::Loop { body, .. } => {
                    let is_late = Expr::word(MOST_ROUNDS).less(count.clone());
                    body.splice(
                        ..0,
                        [Statement::Assign(rounds, count.clone() + Expr::word(1)), give_up(is_late)],
                    );
                }
                _ => {}
            }
            code.push(statement);
        });
        let body = std::mem::take(&mut function.body);
        function.body = vec![Statement::Assign(rounds, Expr::word(0)), Statement::Scope { label, body }];
    }

    /// Finds the variables that are loaded from shared memory which the iteration may have changed by then.
    fn find_stale(
        &self,
        block: &[Statement],
        written: &mut BTreeSet<Memory>,
        stale: &mut BTreeSet<VariableId>,
    ) {
        for statement in block {
            match statement {
                Statement::Assign(variable, Expr { kind: ExprKind::Load(place), .. })
                    if written.contains(&place.memory) && (self.is_shared)(place.memory) =>
                {
                    stale.insert(*variable);
                }
                Statement::Atomic { result, .. } => stale.extend(*result),
                Statement::For { body, .. } | Statement::Loop { body, .. } => {
                    written.extend(written_memories(body))
                }
                _ => {}
            }
            let before = written.clone();
            for inner in statement.blocks() {
                let mut after = before.clone();
                self.find_stale(inner, &mut after, stale);
                written.extend(after);
            }
            written.extend(statement.written_memory());
        }
    }

    fn mark(&self, code: &mut Builder<'_>, place: Place, own: Expr, writes: bool, verdict: Verdict) {
        let Some(epoch) = &self.epoch else {
            let index = place.indices[0].clone();
            let bit = code.value("", Expr::word(1) << index.clone().cast(ScalarType::U32));
            let word = Place { indices: vec![index >> Expr::word(5)], ..place };
            let seen = code.fetch(ScalarType::U32, word, AtomicOp::Update(ReduceOp::Or, bit.clone()));
            return code
                .push(Statement::when((seen & bit).differs(Expr::word(0)), vec![(self.report)(verdict)]));
        };
        let raise = |code: &mut Builder<'_>, to| {
            code.fetch(ScalarType::U32, place.clone(), AtomicOp::Update(ReduceOp::Max, to))
        };
        let seen = raise(code, own.clone() | Expr::word(if writes { mark::WRITTEN } else { 0 }));
        let is_another =
            epoch.clone().at_most(seen.clone()) & (seen.clone() & Expr::word(!mark::WRITTEN)).differs(own);
        if writes {
            return code.push(Statement::when(is_another, vec![(self.report)(verdict)]));
        }
        // A mark holds one number, so a second reader must say so, or the first could write unnoticed.
        let shared = epoch.clone() | Expr::word(mark::SHARED);
        code.when(is_another & seen.differs(shared.clone()), |code| {
            let is_written = (raise(code, shared) & Expr::word(mark::WRITTEN)).differs(Expr::word(0));
            code.push(Statement::when(is_written, vec![(self.report)(verdict)]));
        });
    }
}

/// Where the marks of a whole loop lie in `Area::Marks`.
pub(super) struct Marks {
    areas: BTreeMap<Memory, Watched>,
}

struct Watched {
    start: Expr,
    /// The bytes that one mark stands for.
    unit: u32,
    /// As in [`kernel_abi::order::Order::marks`].
    count: (Option<u32>, u32),
    /// Whether the loop only stores there.
    is_output: bool,
}

impl Marks {
    /// For these areas of a flat body.
    pub fn of(body: &ParallelLoop, watched: &BTreeSet<Memory>, info: &KernelInfo) -> Self {
        let wide = |number: u32| Expr::constant(ScalarType::U64, number.into());
        let (mut areas, mut end) = (BTreeMap::new(), wide(0));
        for &memory in watched {
            let (mut unit, mut is_output) = (8, true);
            for_each_statement(&body.function.body, &mut |statement| {
                if let Some((_, ty)) = statement.access().filter(|(place, _)| place.memory == memory) {
                    unit = unit.min(ty.bytes());
                    is_output &= matches!(statement, Statement::Store(..));
                }
            });
            let (count, elements) = match memory {
                Memory::Area(Area::Buffer(index))
                    if let ParameterKind::Buffer { element_bytes, .. } =
                        info.parameters[index as usize].kind =>
                {
                    let length = Expr { ty: body.axes[0].count.ty, kind: ExprKind::Argument(index) };
                    ((Some(index), element_bytes / unit), length.cast(ScalarType::U64))
                }
                _ => ((None, info.context.bytes / unit), wide(1)),
            };
            areas.insert(memory, Watched { start: end.clone(), unit, count, is_output });
            end = end + elements * wide(count.1);
        }
        Self { areas }
    }

    pub fn counts(&self) -> Vec<(Option<u32>, u32)> {
        self.areas.values().map(|watched| watched.count).collect()
    }

    fn locate(&self, place: &Place, ty: ScalarType) -> Option<Mark> {
        let Watched { start, unit, is_output, .. } = self.areas.get(&place.memory)?;
        let scale = Expr::constant(ScalarType::U64, (ty.bytes() / unit).into());
        let index = start.clone() + place.indices[0].clone().cast(ScalarType::U64) * scale;
        Some((
            Place::area(Area::Marks, index),
            if *is_output { Verdict::Overwrites } else { Verdict::Depends },
        ))
    }

    pub fn inspector(&self, body: &ParallelLoop) -> Option<ParallelLoop> {
        self.marking(body, Some(epoch()))
    }

    /// An inspector with a bit for each mark, if the loop only stores to these areas, they are buffers, and no inner loop does.
    pub fn in_bits(&self, body: &ParallelLoop) -> Option<ParallelLoop> {
        self.areas.values().all(|watched| watched.is_output && watched.count.0.is_some()).then_some(())?;
        let is_loop = |own: &Statement| matches!(own, Statement::For { .. } | Statement::Loop { .. });
        self.marking(body, None).filter(|own| !any_statement(&own.function.body, is_loop))
    }

    fn marking(&self, body: &ParallelLoop, epoch: Option<Expr>) -> Option<ParallelLoop> {
        let mut function = body.function.clone();
        serialise(&mut function, &body.reductions);
        let found = function.add_variable("verdict", ScalarType::U32);
        let marking = Marking {
            is_shared: &|memory| matches!(memory, Memory::Area(_)),
            locate: &|place, ty| self.locate(place, ty),
            report: &reporting(found),
            epoch,
            axes: &body.axes,
            reductions: &body.reductions,
        };
        let reductions = vec![(found, ReduceOp::Max)];
        marking.inspect(&mut function).then(|| ParallelLoop { axes: body.axes.clone(), reductions, function })
    }

    /// A flat body in which only the last iteration to reach an element stores there, if any area is only stored to.
    pub fn last_stores(&self, body: &ParallelLoop) -> Option<ParallelLoop> {
        let mark_of = |statement: &Statement| {
            let (place, verdict) = statement.access().and_then(|(place, ty)| self.locate(place, ty))?;
            (verdict == Verdict::Overwrites).then_some(place)
        };
        let mut body =
            any_statement(&body.function.body, |own| mark_of(own).is_some()).then(|| body.clone())?;
        let own = epoch() | Expr::word(mark::WRITTEN) | number(&body.function, &body.axes);
        replace_statements(&mut body.function, |code, statement| match mark_of(&statement) {
            Some(place) => {
                let is_last = code.fetch(ScalarType::U32, place, AtomicOp::Load).equals(own.clone());
                code.push(Statement::when(is_last, vec![statement]));
            }
            None => code.push(statement),
        });
        Some(body)
    }
}

fn epoch() -> Expr {
    Expr::query(Query::Input(Input::Epoch), ScalarType::U32)
}
