//! A quick check that comes before any inspection, and that most checked loops pass.
//!
//! Where inner loops walk over ranges, as over the rows of a CSR matrix, it tests that each iteration's range ends before
//! the next one's starts. Where a loop only scatters, it sets one bit for each element, so that its marks stay in a cache.

use super::inspector::{Marking, Marks};
use super::scans::{make_safe, require};
use crate::ir::{
    Area, BinaryOp, Builder, Expr, ExprKind, Function, Memory, ParallelLoop, ReduceOp, ScalarType, Statement,
    VariableId, replace_statements, written_memories,
};
use crate::optimize::{Scoping, simplify};
use kernel_abi::KernelInfo;
use kernel_abi::order::Glance;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// The most definitions that are put into one expression, and the most accesses that are compared.
const MOST_STEPS: u32 = 48;
const MOST_ACCESSES: usize = 16;

/// The check for these areas of a flat body, whose one reduction is a verdict. `marks` are those of its inspector.
pub(super) fn of(
    body: &ParallelLoop,
    watched: &BTreeSet<Memory>,
    marks: Option<&Marks>,
    info: &KernelInfo,
) -> Option<(ParallelLoop, Glance)> {
    ranges(body, watched, info)
        .map(|code| (code, Glance::Ranges))
        .or_else(|| Some((marks?.in_bits(body)?, Glance::Bits)))
}

/// The places that one access reaches in an iteration, in terms of the iteration's counter.
#[derive(PartialEq)]
struct Extent {
    /// The index in the first round of its inner loop.
    first: Expr,
    stride: u64,
    /// The inner loop's start and end.
    bounds: Option<[Expr; 2]>,
    bytes: u32,
}

struct Survey<'a> {
    watched: &'a BTreeSet<Memory>,
    written: FxHashSet<Memory>,
    scoping: Scoping,
    counter: VariableId,
    definitions: FxHashMap<VariableId, &'a Expr>,
    /// The counters of the inner loops around a statement, with their bounds.
    loops: Vec<(VariableId, [&'a Expr; 2])>,
    extents: BTreeMap<Memory, Vec<Extent>>,
}

impl<'a> Survey<'a> {
    fn block(&mut self, block: &'a [Statement]) -> Option<()> {
        for statement in block {
            if let Some((place, ty)) =
                statement.access().filter(|(place, _)| self.watched.contains(&place.memory))
            {
                let extent = self.extent(&place.indices[0], ty)?;
                let known = self.extents.entry(place.memory).or_default();
                known.extend((!known.contains(&extent)).then_some(extent));
                (known.len() <= MOST_ACCESSES).then_some(())?;
            }
            let depth = self.loops.len();
            match statement {
                Statement::Assign(variable, value) if self.scoping.is_temporary(*variable) => {
                    _ = self.definitions.insert(*variable, value)
                }
                Statement::For { counter, start, end, .. } => self.loops.push((*counter, [start, end])),
                _ => {}
            }
            statement.blocks().try_for_each(|inner| self.block(inner))?;
            self.loops.truncate(depth);
        }
        Some(())
    }

    /// The expression in terms of counters and of memory that the loop leaves alone.
    fn written_out(&self, expr: &Expr, steps: &mut u32) -> Option<Expr> {
        match &expr.kind {
            ExprKind::Variable(own)
                if *own == self.counter || self.loops.iter().any(|(inner, _)| inner == own) =>
            {
                return Some(expr.clone());
            }
            ExprKind::Variable(own) => {
                *steps = steps.checked_sub(1)?;
                return self.written_out(self.definitions.get(own)?, steps);
            }
            ExprKind::Load(place) if self.written.contains(&place.memory) => return None,
            ExprKind::Load(place) if matches!(place.memory, Memory::Array(_)) => return None,
            _ => {}
        }
        let mut operands = Some(());
        let whole = expr.map_operands(|operand| {
            self.written_out(operand, steps).unwrap_or_else(|| {
                operands = None;
                operand.clone()
            })
        });
        operands.and(Some(whole))
    }

    fn extent(&self, index: &Expr, ty: ScalarType) -> Option<Extent> {
        let mut first = self.written_out(index, &mut { MOST_STEPS })?;
        let mut walking = self.loops.iter().filter(|(counter, _)| reads(&first, *counter));
        let (walk, None) = (walking.next(), walking.next()) else { return None };
        let Some(&(counter, bounds)) = walk else {
            return Some(Extent { first, stride: 0, bounds: None, bytes: ty.bytes() });
        };
        let stride = stride(&first, counter).filter(|&stride| stride < 1 << 16)?;
        let [start, end] = bounds.map(|bound| self.written_out(bound, &mut { MOST_STEPS }));
        let bounds = [start?, end?];
        self.loops.iter().all(|(inner, _)| !bounds.iter().any(|bound| reads(bound, *inner))).then_some(())?;
        put(&mut first, counter, &bounds[0]);
        Some(Extent { first, stride, bounds: Some(bounds), bytes: ty.bytes() })
    }
}

fn reads(expr: &Expr, variable: VariableId) -> bool {
    expr.any(|part| part.as_variable() == Some(variable))
}

fn put(expr: &mut Expr, variable: VariableId, value: &Expr) {
    expr.rewrite(&mut |part| {
        if part.as_variable() == Some(variable) {
            *part = value.clone();
        }
    });
}

/// What an expression gains, modulo its width, when a counter gains one.
fn stride(expr: &Expr, counter: VariableId) -> Option<u64> {
    let of = |operand: &Expr| stride(operand, counter);
    match &expr.kind {
        _ if !reads(expr, counter) => Some(0),
        ExprKind::Variable(_) => Some(1),
        ExprKind::Cast(operand) if operand.is_atom() && expr.ty.is_integer() => Some(1),
        ExprKind::Binary(BinaryOp::Add, left, right) => of(left)?.checked_add(of(right)?),
        ExprKind::Binary(BinaryOp::Subtract, left, right) => of(left)?.checked_sub(of(right)?),
        ExprKind::Binary(BinaryOp::Multiply, left, right) => {
            let (factor, scaled) = if let Some(factor) = left.as_constant() {
                (factor, right)
            } else {
                (right.as_constant()?, left)
            };
            of(scaled)?.checked_mul(factor)
        }
        ExprKind::Binary(BinaryOp::ShiftLeft, left, right) => {
            of(left)?.checked_mul(1 << right.as_constant().filter(|&amount| amount < 16)?)
        }
        _ => None,
    }
}

fn wide(number: u64) -> Expr {
    Expr::constant(ScalarType::U64, number)
}

/// The first byte that the iteration at `place` may reach through these accesses, and the end of its range.
fn range(code: &mut Builder<'_>, extents: &[Extent], counter: VariableId, place: &Expr) -> [Expr; 2] {
    let mut ends = extents.iter().map(|extent| {
        let mut at = |expr: &Expr| {
            let mut expr = expr.clone();
            put(&mut expr, counter, place);
            code.value("", expr)
        };
        let first = at(&extent.first).cast(ScalarType::U64);
        let rounds = extent.bounds.as_ref().map_or(wide(1), |bounds| {
            let [start, end] = bounds.each_ref().map(at);
            start
                .clone()
                .less(end.clone())
                .select(end.cast(ScalarType::U64) - start.cast(ScalarType::U64), wide(0))
        });
        let beyond = first.clone() + (rounds.clone() - wide(1)) * wide(extent.stride) + wide(1);
        let beyond = code.value("", rounds.clone().equals(wide(0)).select(first.clone(), beyond));
        // No index wraps, then.
        let most = wide(extent.first.ty.mask().min(1 << 48));
        require(
            code,
            rounds.at_most(wide(1 << 32))
                & first.clone().at_most(most.clone())
                & beyond.clone().at_most(most),
        );
        [first, beyond].map(|index| index * wide(extent.bytes.into()))
    });
    let first = ends.next().expect("a watched area has an access");
    ends.fold(first, |[low, high], [first, end]| {
        [low.binary(BinaryOp::Min, first), high.binary(BinaryOp::Max, end)]
    })
}

fn ranges(body: &ParallelLoop, watched: &BTreeSet<Memory>, info: &KernelInfo) -> Option<ParallelLoop> {
    let [axis] = &body.axes[..] else { return None };
    let mut survey = Survey {
        watched,
        written: written_memories(&body.function.body),
        scoping: Scoping::of(&body.function),
        counter: axis.counter,
        definitions: FxHashMap::default(),
        loops: Vec::new(),
        extents: BTreeMap::new(),
    };
    survey.block(&body.function.body)?;
    let walks = |(memory, extents): (&Memory, &Vec<Extent>)| {
        matches!(memory, Memory::Area(Area::Buffer(_))) && extents.iter().any(|extent| extent.stride > 0)
    };
    (!survey.extents.is_empty() && survey.extents.iter().all(walks)).then_some(())?;

    let mut function = Function { body: Vec::new(), ..body.function.clone() };
    function.body = Builder::block(&mut function, |code| {
        let own = code.function.read(axis.counter);
        let next = own.clone() + Expr::constant(own.ty, 1);
        let is_last = code.value("", next.clone().equals(axis.count.clone()));
        let next = code.value("", is_last.clone().select(own.clone(), next));
        for extents in survey.extents.values() {
            let [[_, end], [start, _]] = [&own, &next].map(|place| range(code, extents, axis.counter, place));
            require(code, is_last.clone() | end.at_most(start));
        }
    });
    simplify(&mut function);
    replace_statements(&mut function, |code, statement| {
        make_safe(code, &statement, axis.count.ty, info);
        code.push(statement);
    });
    let verdict = function.add_variable("verdict", ScalarType::U32);
    Marking::bound(&mut function, &super::inspector::reporting(verdict));
    Some(ParallelLoop { axes: body.axes.clone(), reductions: vec![(verdict, ReduceOp::Max)], function })
}
