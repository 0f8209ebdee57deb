//! Reductions that their loop also reads.
//!
//! Each gets a *running* variable, which holds what the plain loop has there. It is all that an iteration takes from
//! the one before. If what an iteration adds follows without it, then blocks of iterations can be summed apart first,
//! and each run from its own start.

use super::accesses::Accesses;
use super::inspector::{Marking, reporting, serialise};
use super::linear::Unknown;
use crate::ir::{
    Area, BinaryOp, Block, Builder, Expr, ExprKind, Function, Memory, ParallelLoop, Place, ReduceOp,
    ScalarType, Statement, UnaryOp, VariableId, any_statement, for_each_expr, replace_statements,
    rewrite_exprs,
};
use crate::optimize::{Assumptions, Scoping, may_leave, simplify_loops_kept};
use crate::resume::Effects;
use kernel_abi::context::LoopLayout;
use kernel_abi::{KernelInfo, ParameterKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// One reduction that is read.
#[derive(Clone, Debug, PartialEq)]
pub struct Scan {
    /// Its index among the loop's reductions.
    pub index: usize,
    /// Whoever runs iterations sets it before the first.
    pub running: VariableId,
    /// Its value before a run's first iteration.
    pub start: Expr,
}

/// Makes a body read running variables in place of its reductions, and gives those that matter.
pub(super) fn open(body: &mut ParallelLoop, layout: &LoopLayout) -> Vec<Scan> {
    let (function, mut scans) = (&mut body.function, Vec::new());
    for (index, (&(total, _), slot)) in body.reductions.iter().zip(&layout.reductions).enumerate() {
        let mut is_read = false;
        for_each_expr(&function.body, &mut |expr| is_read |= expr.as_variable() == Some(total));
        if !is_read {
            continue;
        }
        let running = function.add_variable(function[total].name.clone(), slot.ty);
        rewrite_exprs(&mut function.body, &mut |expr| {
            if expr.as_variable() == Some(total) {
                expr.kind = ExprKind::Variable(running);
            }
        });
        replace_statements(function, |code, statement| match statement {
            Statement::Reduce(own, op, value) if own == total => {
                let value = code.value("", value);
                code.push(Statement::Reduce(total, op, value.clone()));
                code.push(Statement::Reduce(running, op, value).into_plain());
            }
            other => code.push(other),
        });
        scans.push(Scan {
            index,
            running,
            start: Expr { ty: slot.ty, kind: ExprKind::Captured(slot.offset) },
        });
    }
    if !scans.is_empty() {
        simplify_loops_kept(function);
        let read = Effects::of(&function.body).read;
        scans.retain(|scan| read.contains(&scan.running));
    }
    scans
}

/// The part of a flat iteration that works out what it adds to each scan, unless that depends on a running variable.
/// Its reductions are a verdict, and then the scans'. It still has checks, for [`bounded`] to deal with.
pub(super) fn sums(body: &ParallelLoop, scans: &[Scan], info: &KernelInfo) -> Option<ParallelLoop> {
    let mut function = body.function.clone();
    serialise(&mut function, &body.reductions);
    let (scanned, others): (Vec<_>, Vec<_>) = body
        .reductions
        .iter()
        .enumerate()
        .partition(|(index, _)| scans.iter().any(|scan| scan.index == *index));
    let [scanned, others] =
        [scanned, others].map(|part| part.into_iter().map(|(_, own)| *own).collect::<Vec<_>>());
    for (scan, &reduction) in scans.iter().zip(&scanned) {
        Guards::of(&function, scan, reduction, &scanned).remove(&mut function);
    }
    // The loop itself reports any fault. Those checks may depend on a running variable, so others stand in for them.
    replace_statements(&mut function, |code, statement| match statement {
        Statement::Check { site, .. } if site != OWN_CHECK => {}
        Statement::Assign(variable, _) if scans.iter().any(|scan| scan.running == variable) => {}
        other => code.push(other),
    });
    let verdict = function.add_variable("verdict", ScalarType::U32);
    let marking = Marking {
        is_shared: &|memory| matches!(memory, Memory::Area(_)),
        locate: &|_, _| None,
        report: &reporting(verdict),
        epoch: None,
        axes: &body.axes,
        reductions: &others,
    };
    marking.slice(&mut function).then_some(())?;
    let read = Effects::of(&function.body).read;
    scans.iter().all(|scan| !read.contains(&scan.running)).then_some(())?;
    replace_statements(&mut function, |code, statement| {
        make_safe(code, &statement, body.axes[0].count.ty, info);
        code.push(statement);
    });
    let reductions = [(verdict, ReduceOp::Max)].into_iter().chain(scanned).collect();
    Some(ParallelLoop { axes: body.axes.clone(), reductions, function })
}

/// The sums, giving up where one of their checks fails.
pub(super) fn bounded(mut sums: ParallelLoop) -> ParallelLoop {
    Marking::bound(&mut sums.function, &reporting(sums.reductions[0].0));
    sums
}

/// The site of a check that only makes the sums give up.
const OWN_CHECK: u32 = u32::MAX;

pub(super) fn require(code: &mut Builder<'_>, condition: Expr) {
    code.push(Statement::Check { condition, site: OWN_CHECK, operands: Vec::new() });
}

/// Checks the indices or the divisor of a flat statement.
pub(super) fn make_safe(code: &mut Builder<'_>, statement: &Statement, size: ScalarType, info: &KernelInfo) {
    let wide = |number: u32| Expr::constant(ScalarType::U64, number.into());
    if let Some((Place { memory, indices }, ty)) = statement.access() {
        for (axis, index) in indices.iter().enumerate() {
            let length = match *memory {
                Memory::Array(array) => wide(code.function[array].dimensions[axis]),
                Memory::Area(Area::Buffer(buffer))
                    if let ParameterKind::Buffer { element_bytes, .. } =
                        info.parameters[buffer as usize].kind =>
                {
                    Expr { ty: size, kind: ExprKind::Argument(buffer) }.cast(ScalarType::U64)
                        * wide(element_bytes / ty.bytes())
                }
                Memory::Area(_) => wide(info.context.bytes / ty.bytes()),
            };
            require(code, index.clone().cast(ScalarType::U64).less(length));
        }
    }
    if let Statement::Assign(
        _,
        Expr { ty, kind: ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, left, right) },
    ) = statement
        && ty.is_integer()
        && !right.is_safe_divisor()
    {
        let differs = |value: &Expr, number| value.clone().differs(Expr::integer(*ty, number));
        let fits = differs(left, ty.limits().0) | differs(right, -1) | Expr::boolean(!ty.is_signed());
        require(code, differs(right, 0) & fits);
    }
}

/// Finds the branches on a running variable that only skip a reduction which would change nothing.
struct Guards<'a> {
    scan: &'a Scan,
    reduction: (VariableId, ReduceOp),
    scanned: &'a [(VariableId, ReduceOp)],
    /// The temporaries that hold one of the running variable's values.
    history: FxHashSet<Expr>,
    definitions: FxHashMap<VariableId, Expr>,
}

impl<'a> Guards<'a> {
    fn of(
        function: &Function,
        scan: &'a Scan,
        reduction: (VariableId, ReduceOp),
        scanned: &'a [(VariableId, ReduceOp)],
    ) -> Self {
        let (scoping, (history, definitions)) = (Scoping::of(function), Default::default());
        let mut guards = Self { scan, reduction, scanned, history, definitions };
        guards.survey(&function.body, &scoping);
        guards
    }

    fn survey(&mut self, block: &[Statement], scoping: &Scoping) {
        for (at, statement) in block.iter().enumerate() {
            statement.blocks().for_each(|inner| self.survey(inner, scoping));
            if let Statement::Assign(variable, value) = statement
                && scoping.is_temporary(*variable)
            {
                let own = Expr { ty: value.ty, kind: ExprKind::Variable(*variable) };
                let is_next = block.get(at + 1) == Some(&Statement::Assign(self.scan.running, own.clone()));
                self.history
                    .extend((is_next || value.as_variable() == Some(self.scan.running)).then_some(own));
                self.definitions.insert(*variable, value.clone());
            }
        }
    }

    fn remove(&self, function: &mut Function) {
        replace_statements(function, |code, mut statement| {
            if let Statement::If { condition, then, otherwise } = &mut statement {
                if self.reduction.1 == ReduceOp::Or || self.reduction.1 == ReduceOp::And {
                    code.block.extend(self.take_lazy(condition, then, otherwise).unwrap_or_default());
                } else {
                    self.take_extreme(code, condition, then);
                }
            }
            code.push(statement);
        });
    }

    fn definition(&self, atom: &Expr) -> Option<&ExprKind> {
        Some(&self.definitions.get(&atom.as_variable()?)?.kind)
    }

    /// The side that runs only until a `bool` is decided.
    fn take_lazy(&self, condition: &Expr, then: &mut Block, otherwise: &mut Block) -> Option<Block> {
        let (tested, if_true, if_false) = match self.definition(condition)? {
            ExprKind::Unary(UnaryOp::Not, tested) => (&**tested, otherwise, then),
            _ => (condition, then, otherwise),
        };
        let side = if self.reduction.1 == ReduceOp::Or { if_false } else { if_true };
        let adds_elsewhere = |statement: &Statement| match statement {
            Statement::Reduce(own, op, _) => {
                (*own, *op) != self.reduction && self.scanned.contains(&(*own, *op))
            }
            _ => statement.written_memory().is_some(),
        };
        // What it assigns for later use must keep depending on the branch.
        let mut assigned = Effects::of(side).assigned;
        assigned.retain(|own| {
            !self.definitions.contains_key(own) && ![self.reduction.0, self.scan.running].contains(own)
        });
        let is_closed = assigned.is_empty() && !may_leave(side) && !any_statement(side, adds_elsewhere);
        (self.history.contains(tested) && is_closed).then(|| std::mem::take(side))
    }

    /// Moves the reduction out of `if v > best { best = best.max(v); .. }`.
    fn take_extreme(&self, code: &mut Builder<'_>, condition: &Expr, then: &mut Block) -> Option<()> {
        let (total, op) = self.reduction;
        let at = then.iter().position(|own| matches!(own, Statement::Reduce(own, ..) if *own == total))?;
        let Statement::Reduce(_, _, value) = &then[at] else { return None };
        let (mut open, mut rest, mut is_compared) = (vec![condition], Expr::boolean(true), false);
        while let Some(part) = open.pop() {
            match self.definition(part) {
                Some(ExprKind::Binary(BinaryOp::And, left, right)) if open.len() < 8 => {
                    open.extend([&**left, &**right])
                }
                Some(ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual, small, large))
                    if op == ReduceOp::Max && self.history.contains(small) && **large == *value
                        || op == ReduceOp::Min && self.history.contains(large) && **small == *value =>
                {
                    is_compared = true
                }
                _ => rest = rest & part.clone(),
            }
        }
        (is_compared && !may_leave(&then[..at])).then_some(())?;
        if value.ty.is_float() {
            // No comparison replaces a NaN, but `max` would.
            require(code, self.scan.start.clone().equals(self.scan.start.clone()));
        }
        code.push(Statement::when(rest, vec![then.remove(at)]));
        Some(())
    }
}

/// The areas in which every access goes to a place that the iteration has taken by advancing a count, as in
/// `out[kept] = v; kept += 1`. No two iterations of a window take the same one.
pub(super) fn compacted(
    body: &ParallelLoop,
    scans: &[Scan],
    accesses: &Accesses,
    terms: &Assumptions,
) -> BTreeSet<Memory> {
    let mut found = BTreeSet::new();
    for scan in scans.iter().filter(|scan| body.reductions[scan.index].1 == ReduceOp::Add) {
        let mut taken = Taken { scan, total: body.reductions[scan.index].0, places: Vec::new(), rises: true };
        taken.block(&body.function.body, false);
        for &memory in accesses.device.written.iter().filter(|_| taken.rises) {
            let own =
                accesses.list.iter().zip(&taken.places).filter(|(access, _)| access.place.memory == memory);
            let mut layouts = own.map(|(access, taken)| {
                let form = &access.forms[0];
                let (unknown, part) = form.parts.first_key_value().filter(|_| form.parts.len() == 1)?;
                let &(_, count) = taken.iter().find(|(first, _)| Unknown::Variable(*first) == *unknown)?;
                let stride = terms.as_constant(part.stride).filter(|stride| (1..1 << 20).contains(stride))?;
                let is_inside = (0..stride * count).contains(&form.constant.into());
                (is_inside && form.needs.is_empty()).then_some((stride, form.base, access.ty.bytes()))
            });
            let first = layouts.next().flatten();
            found.extend((first.is_some() && layouts.all(|layout| layout == first)).then_some(memory));
        }
    }
    found
}

struct Taken<'a> {
    scan: &'a Scan,
    total: VariableId,
    /// For each access: the values that the count is sure to pass over, as the first and their number.
    places: Vec<Vec<(VariableId, i128)>>,
    /// Whether the count only rises, and too slowly to come round within a window.
    rises: bool,
}

impl Taken<'_> {
    fn block(&mut self, block: &[Statement], repeats: bool) {
        let step = |statement: &Statement| match statement {
            Statement::Assign(set, next) if *set == self.scan.running => {
                block.iter().find_map(|own| match own {
                    Statement::Assign(
                        own,
                        Expr { kind: ExprKind::Binary(BinaryOp::Add, first, count), .. },
                    ) if next.as_variable() == Some(*own) => first.as_variable().zip(count.as_number()),
                    _ => None,
                })
            }
            _ => None,
        };
        let is_set = |statement: &Statement| matches!(statement, Statement::Assign(set, _) if *set == self.scan.running);
        let is_reduced =
            |statement: &&Statement| matches!(statement, Statement::Reduce(own, ..) if *own == self.total);
        // A step counts only if it is this block's one, from the value that the count had just before.
        let taken =
            block.iter().position(is_set).filter(|_| block.iter().filter(is_reduced).count() == 1).and_then(
                |at| {
                    let (first, count) = step(&block[at])?;
                    let amount = block.iter().find(is_reduced)?;
                    matches!(amount, Statement::Reduce(_, _, amount) if amount.as_number() == Some(count))
                        .then_some((at, first, count))
                },
            );
        for (at, statement) in block.iter().enumerate() {
            if statement.access().is_some() {
                let is_sure = |&(step, ..): &(usize, _, _)| step < at || !may_leave(&block[at..step]);
                self.places.push(
                    taken.filter(is_sure).map(|(_, first, count)| (first, count)).into_iter().collect(),
                );
            }
            if let Statement::Reduce(own, _, amount) = statement
                && *own == self.total
            {
                let is_wide = amount.ty.is_integer() && amount.ty.bits() >= if repeats { 64 } else { 32 };
                self.rises &= is_wide && amount.as_number().is_some_and(|amount| (0..=8).contains(&amount));
            }
            let repeats = repeats || !matches!(statement, Statement::If { .. } | Statement::Scope { .. });
            statement.blocks().for_each(|inner| self.block(inner, repeats));
        }
    }
}
