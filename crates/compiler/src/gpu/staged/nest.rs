//! A loop's iteration in the shape that every staged form starts from: no checks, and inner loops of one level whose
//! lengths all iterations share.

use super::super::protocol::WORD;
use super::accesses::{Accesses, Direction, Strides};
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Function, Memory, ParallelLoop, Place, ScalarType, Statement,
};
use crate::ir::{VariableId, any_statement, coordinates, for_each_expr, for_each_statement};
use crate::ir::{for_each_statement_mut, replace_statements, rewrite_exprs, written_memories};
use crate::optimize::{Assumptions, Ranges, Scoping, TermId, assume_full_rows, jumps_to, narrow};
use crate::optimize::{remove_settled_checks, shared_areas, simplify};
use kernel_abi::Parameter;
use kernel_abi::gpu::MAX_ITERATIONS;
use kernel_abi::guard::Term;
use rustc_hash::{FxHashMap, FxHashSet};

/// What an operation counts as that takes a device many instructions.
const LONG_OPERATION: u32 = 8;

/// A count, for the device as a `u32` and for the host.
#[derive(Clone)]
pub(super) struct Extent {
    pub value: Expr,
    pub term: TermId,
}

/// An inner loop, and what stands between it and the one before. Neither holds the assignments of derived values.
pub(super) struct Inner {
    pub before: Block,
    pub body: Block,
    /// At least 1. Its value may read derived ones.
    pub steps: Extent,
    /// The operations of a step, apart from its indices and loads.
    pub operations: u32,
}

pub(super) struct Nest {
    /// The loop with an empty body.
    pub declarations: ParallelLoop,
    pub accesses: Accesses,
    /// What every form's guard ensures.
    pub terms: Assumptions,
    /// The planes, rows and columns.
    pub extents: [Extent; 3],
    pub iterations: TermId,
    /// As in [`kernel_abi::gpu::Tiling::Tiles`]. A loop that is one row has no row axis.
    pub row_axis: Option<u32>,
    pub row_length: Option<Term>,
    pub loops: Vec<Inner>,
    /// What follows the last inner loop.
    pub last: Block,
    /// The variables that carry nothing from one step to the next or out of their loop.
    pub within_step: FxHashSet<VariableId>,
    /// The size of the iteration.
    pub statements: u32,
}

impl Nest {
    pub fn of(original: &ParallelLoop, parameters: &[Parameter]) -> Option<Self> {
        let (mut body, mut terms) = settle(original, parameters)?;
        let (mut statements, mut lengths) = (0, Vec::new());
        Ranges::walk(&mut body, &mut terms, |ranges, statement| {
            statements += 1;
            if let Statement::For { start, end, .. } = statement {
                let (start, end) = (ranges.range(start), ranges.range(end));
                let length = ranges.ring(BinaryOp::Subtract, &end, &start);
                lengths.push(length.point());
                ranges.terms.adopt(length.needs);
            }
        });
        let coordinates =
            ["plane", "row", "column", "step"].map(|name| body.function.add_variable(name, WORD));
        let accesses = Accesses::new(coordinates, written_memories(&body.function.body));
        let one = Extent { value: Expr::word(1), term: terms.constant(1) };
        let mut nest = Self {
            declarations: body,
            accesses,
            terms,
            iterations: one.term,
            extents: [one.clone(), one.clone(), one],
            row_axis: None,
            row_length: None,
            loops: Vec::new(),
            last: Block::new(),
            within_step: FxHashSet::default(),
            statements,
        };
        nest.place_axes()?;
        nest.cut(lengths.into_iter().collect::<Option<_>>()?)?;
        Some(nest)
    }

    pub fn function(&self) -> &Function {
        &self.declarations.function
    }

    fn coordinate(&self, direction: Direction) -> Expr {
        self.function().read(self.accesses.coordinates[direction as usize])
    }

    /// Derives the axes' counters from the coordinates.
    fn place_axes(&mut self) -> Option<()> {
        let mut axes = Vec::new();
        for axis in &self.declarations.axes {
            let term = self.terms.invariant(&axis.count)?;
            self.iterations = self.terms.multiply(self.iterations, term);
            axes.push((Some(axis.counter), Extent { value: axis.count.clone().cast(WORD), term }));
        }
        keep_within(&mut self.terms, self.iterations, 0, MAX_ITERATIONS);
        self.split_last_axis(&mut axes);
        self.row_axis = (axes.len() as u32).checked_sub(2);
        let mut places = Vec::new();
        for direction in [Direction::Column, Direction::Row] {
            let Some((counter, extent)) = axes.pop() else { break };
            self.extents[direction as usize] = extent;
            places.push((counter, self.coordinate(direction)));
        }
        let counts: Vec<_> = axes.iter().map(|(_, extent)| extent.value.clone()).collect();
        places.extend(
            axes.iter().map(|axis| axis.0).zip(coordinates(self.coordinate(Direction::Plane), &counts)),
        );
        for (counter, place) in places {
            if let Some(counter) = counter {
                self.accesses.define(counter, &place.cast(self.function()[counter].ty));
            }
        }
        Some(())
    }

    /// Makes rows and columns of a last axis whose counter is taken apart as `at / n` and `at % n`.
    fn split_last_axis(&mut self, axes: &mut Vec<(Option<VariableId>, Extent)>) -> Option<()> {
        let (counter, whole) = axes.last()?.clone();
        let (counter, function) = (counter?, self.function());
        let mut casts = FxHashMap::default();
        for_each_statement(&function.body, &mut |statement| {
            if let Statement::Assign(variable, Expr { kind: ExprKind::Cast(wide), .. }) = statement
                && wide.ty.is_pointer_sized()
            {
                casts.insert(*variable, &**wide);
            }
        });
        let source =
            |atom: &Expr| atom.as_variable().and_then(|id| casts.get(&id).copied()).unwrap_or(atom).clone();
        let mut divisions = Vec::new();
        for_each_expr(&function.body, &mut |expr| {
            if let ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, left, right) = &expr.kind
                && expr.ty == WORD
                && source(left).as_variable() == Some(counter)
            {
                divisions.push((expr.clone(), source(right)));
            }
        });
        let length = divisions.first()?.1.clone();
        let is_whole = length.ty.is_integer() && !length.ty.is_signed();
        (is_whole && divisions.iter().all(|(_, other)| *other == length)).then_some(())?;
        let term = self.terms.invariant(&length)?;
        self.row_length = Some(match length.as_source() {
            Some(source) => Term::Value(source, length.ty),
            None => Term::Constant(length.as_number()?),
        });
        keep_within(&mut self.terms, term, 1, MAX_ITERATIONS);
        let rows = self.terms.divide(whole.term, term);
        let covered = self.terms.multiply(rows, term);
        self.terms.require(whole.term, covered);

        let ([row, column], width) =
            ([Direction::Row, Direction::Column].map(|side| self.coordinate(side)), length.cast(WORD));
        let number = row.clone() * width.clone() + column.clone();
        let function = &mut self.declarations.function;
        rewrite_exprs(&mut function.body, &mut |expr| match &expr.kind {
            ExprKind::Binary(op, ..) if divisions.iter().any(|(division, _)| division == expr) => {
                *expr = if *op == BinaryOp::Divide { row.clone() } else { column.clone() }
            }
            ExprKind::Cast(wide) if expr.ty == WORD && wide.as_variable() == Some(counter) => {
                *expr = number.clone()
            }
            _ => {}
        });
        self.accesses.define(counter, &number.cast(function[counter].ty));
        axes.pop();
        axes.push((None, Extent { value: whole.value / width.clone(), term: rows }));
        axes.push((None, Extent { value: width, term }));
        Some(())
    }

    /// Takes the body apart at its inner loops, which have these lengths.
    fn cut(&mut self, lengths: Vec<TermId>) -> Option<()> {
        let scoping = Scoping::of(self.function());
        let mut lengths = lengths.into_iter();
        for statement in std::mem::take(&mut self.declarations.function.body) {
            let Statement::For { counter, start, end, mut body, .. } = statement else {
                if !self.derive(&statement, &scoping) {
                    self.last.push(statement);
                }
                continue;
            };
            let (ty, step) = (start.ty, self.coordinate(Direction::Step).cast(start.ty));
            let (value, place) = match start.as_constant() {
                Some(0) => (end, step),
                _ => (end - start.clone(), start + step),
            };
            let is_fixed = self.accesses.strides(&value) == Some(Strides::FIXED);
            (is_fixed && ty.bits() >= WORD.bits() && self.accesses.define(counter, &place)).then_some(())?;
            let mut operations = 0;
            body.retain(|statement| {
                let is_derived = self.derive(statement, &scoping);
                operations += self.operations(statement);
                !is_derived
            });
            let steps = Extent { value: value.cast(WORD), term: lengths.next()? };
            keep_within(&mut self.terms, steps.term, 1, MAX_ITERATIONS);
            let mut inner = Inner { before: std::mem::take(&mut self.last), body, steps, operations };
            self.last = self.keep_in_registers(&mut inner);
            self.loops.push(inner);
        }
        let mut carried = FxHashSet::default();
        self.blocks().for_each(|block| find_carried(block, &mut FxHashSet::default(), &mut carried));
        for inner in &self.loops {
            self.within_step.extend(assigned(&inner.body).difference(&carried));
        }
        Some(())
    }

    fn derive(&mut self, statement: &Statement, scoping: &Scoping) -> bool {
        matches!(statement, Statement::Assign(variable, value)
            if scoping.is_temporary(*variable) && self.accesses.define(*variable, value))
    }

    fn operations(&self, statement: &Statement) -> u32 {
        let mut operations = 0;
        for_each_statement(std::slice::from_ref(statement), &mut |statement| {
            if let Statement::Assign(variable, value) = statement
                && self.accesses.get(*variable).is_none_or(|derived| derived.loads)
            {
                operations += match value.kind {
                    ExprKind::Math(function, _) if !function.is_exact() => LONG_OPERATION,
                    _ if value.is_f32_quotient_or_root() => LONG_OPERATION,
                    ExprKind::Load(_) | ExprKind::Variable(_) => 0,
                    _ => 1,
                };
            }
        });
        operations
    }

    /// Gives a variable to each element that a loop accumulates into, as in `c[i] += ..`. Returns the stores that follow it.
    fn keep_in_registers(&mut self, inner: &mut Inner) -> Block {
        let stores = inner.body.iter().filter(|statement| matches!(statement, Statement::Store(..)));
        let places: Vec<_> =
            stores.filter_map(|store| store.access().map(|(place, ty)| (place.clone(), ty))).collect();
        let mut after = Block::new();
        for (place, ty) in places {
            let is_still =
                self.accesses.strides(&place.indices[0]).is_some_and(|index| !index.moves(Direction::Step));
            if !is_still || only_place(&inner.body, place.memory) != Some((&place, ty)) {
                continue;
            }
            let kept = self.declarations.function.add_variable("kept", ty);
            let value = self.function().read(kept);
            for_each_statement_mut(&mut inner.body, &mut |statement| match statement {
                Statement::Store(at, stored) if *at == place => {
                    *statement = Statement::Assign(kept, stored.take())
                }
                Statement::Assign(_, load) if matches!(&load.kind, ExprKind::Load(at) if *at == place) => {
                    *load = value.clone()
                }
                _ => {}
            });
            inner.before.push(Statement::Assign(kept, Expr::load(ty, place.clone())));
            after.push(Statement::Store(place, value));
        }
        after
    }

    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.loops.iter().flat_map(|inner| [&inner.before, &inner.body]).chain([&self.last])
    }

    /// The derived loads that a block needs, as [`Accesses::loads`] gives them.
    pub fn loads(&self, block: &[Statement]) -> Vec<(VariableId, Strides)> {
        self.accesses.loads(read(block))
    }
}

/// The loop without checks and with 32-bit indices, and what that takes.
fn settle(original: &ParallelLoop, parameters: &[Parameter]) -> Option<(ParallelLoop, Assumptions)> {
    let block = &original.function.body;
    let is_loop = |statement: &Statement| matches!(statement, Statement::For { .. });
    let is_suitable = |statement: &Statement| match statement {
        Statement::For { label, body, .. } => !jumps_to(body, *label) && !any_statement(body, is_loop),
        _ => !statement.blocks().any(|inner| any_statement(inner, is_loop)),
    };
    let is_plain = |statement: &Statement| match statement {
        Statement::Store(place, _) | Statement::Update(place, ..) => matches!(place.memory, Memory::Area(_)),
        Statement::Assign(..) | Statement::Reduce(..) | Statement::Check { .. } => true,
        Statement::If { .. } | Statement::For { .. } | Statement::Scope { .. } | Statement::Break(_) => true,
        _ => false,
    };
    let mut divides = false;
    for_each_expr(block, &mut |expr| {
        divides |= expr.ty.is_pointer_sized() && matches!(expr.kind, ExprKind::Binary(BinaryOp::Divide, ..))
    });
    let may_gain = original.axes.len() > 1 || divides || block.iter().any(is_loop);
    (may_gain && block.iter().all(is_suitable) && !any_statement(block, |statement| !is_plain(statement)))
        .then_some(())?;

    let (mut body, mut terms) = (original.clone(), Assumptions::guarded(parameters, original));
    // Likely proofs come first, since a hopeful one may take the place of a better.
    remove_settled_checks(&mut body, &mut terms);
    terms.is_hopeful = true;
    if assume_full_rows(&mut body, &mut terms) {
        simplify(&mut body.function);
    }
    remove_settled_checks(&mut body, &mut terms);
    let has_check =
        any_statement(&body.function.body, |statement| matches!(statement, Statement::Check { .. }));
    (!has_check && shared_areas(&mut body, &mut terms).is_empty()).then_some(())?;
    terms.is_hopeful = false;
    narrow(&mut body, &mut terms);
    replace_statements(&mut body.function, |code, statement| match statement {
        Statement::Update(..) => code.push(statement.into_plain()),
        other => code.push(other),
    });
    simplify(&mut body.function);
    terms.is_hopeful = true;
    Some((body, terms))
}

pub(super) fn keep_within(terms: &mut Assumptions, term: TermId, least: u32, greatest: u32) {
    let (least, greatest) = (terms.constant(least.into()), terms.constant(greatest.into()));
    terms.require(least, term);
    terms.require(term, greatest);
}

/// The variables that a block reads, in order and with repeats.
pub(super) fn read(block: &[Statement]) -> Vec<VariableId> {
    let mut variables = Vec::new();
    for_each_expr(block, &mut |expr| variables.extend(expr.as_variable()));
    variables
}

/// The variables that a block sets, apart from reductions.
pub(super) fn assigned(block: &[Statement]) -> FxHashSet<VariableId> {
    let mut variables = FxHashSet::default();
    for_each_statement(block, &mut |statement| {
        if let Statement::Assign(variable, _) = statement {
            variables.insert(*variable);
        }
    });
    variables
}

/// The place of all of a flat block's accesses to a memory, if they have one.
pub(super) fn only_place(block: &[Statement], memory: Memory) -> Option<(&Place, ScalarType)> {
    let mut accesses = Vec::new();
    for_each_statement(block, &mut |statement| {
        accesses.extend(statement.access().filter(|(place, _)| place.memory == memory))
    });
    accesses.dedup();
    (accesses.len() == 1).then(|| accesses[0])
}

/// Adds to `carried` the variables that a block may read before it sets them.
fn find_carried(block: &[Statement], set: &mut FxHashSet<VariableId>, carried: &mut FxHashSet<VariableId>) {
    for statement in block {
        statement.for_each_own_expr(|expr| {
            expr.walk(&mut |part| {
                carried.extend(part.as_variable().filter(|variable| !set.contains(variable)))
            })
        });
        let mut sides = statement.blocks().map(|inner| {
            let mut set = set.clone();
            find_carried(inner, &mut set, carried);
            set
        });
        match (statement, sides.next(), sides.next()) {
            (Statement::Assign(variable, _), ..) => _ = set.insert(*variable),
            (_, Some(then), Some(otherwise)) => *set = &then & &otherwise,
            _ => {}
        }
    }
}
