//! Lists the accesses of a flat loop body, and what differs between its iterations and between its lanes.

use super::linear::{Forms, Linear, Part, Unknown};
use crate::ir::{
    Axis, Expr, ExprKind, Label, Memory, ParallelLoop, Place, ReduceOp, ScalarType, Statement, VariableId,
    for_each_statement, written_memories,
};
use crate::optimize::{Assumptions, Ranges, Scoping};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Effect {
    Load,
    /// With the value, if every iteration has the same one and may store it at any time.
    Store(Option<Expr>),
    Update(ReduceOp),
}

pub(super) struct Access {
    pub place: Place,
    pub ty: ScalarType,
    pub effect: Effect,
    /// The indices, of which any one keeps two accesses apart if it differs.
    pub forms: Vec<Linear>,
    /// The counters of the parallel loops around it, as parts with no stride.
    pub counters: BTreeMap<Unknown, Part>,
    /// The values that the conditions of the branches around it have.
    pub branches: Vec<(Expr, bool)>,
}

/// The iterations of the whole loop, or the lanes of one lanes loop.
pub(super) struct Iterations {
    pub label: Option<Label>,
    pub axes: Vec<Axis>,
    /// The variables whose values may differ between two of them.
    pub varying: BTreeSet<VariableId>,
    /// The memory that they share, and some of them change.
    pub written: BTreeSet<Memory>,
    /// Their part of the list.
    pub accesses: Range<usize>,
}

pub(super) struct Accesses {
    pub list: Vec<Access>,
    pub device: Iterations,
    pub lanes: Vec<Iterations>,
}

impl Access {
    /// Whether the order of two such accesses to one element matters.
    pub fn conflicts_with(&self, other: &Self) -> bool {
        self.effect != other.effect
            || self.effect == Effect::Store(None)
            || self.ty != other.ty && self.effect != Effect::Load
    }
}

impl Accesses {
    pub fn of(body: &mut ParallelLoop, terms: &mut Assumptions) -> Self {
        let (scoping, arrays) = (Scoping::of(&body.function), body.function.arrays.clone());
        let device = Iterations::of(None, &body.axes, &body.function.body, &scoping, 0);
        let mut found = Self { list: Vec::new(), device, lanes: Vec::new() };
        let written = written_memories(&body.function.body);
        let mut forms = Forms::default();
        forms.axes.extend(body.axes.iter().map(|axis| axis.counter));
        Ranges::walk(body, terms, |ranges, statement| {
            match &*statement {
                Statement::For { counter, start, end, .. } => forms.count(ranges, *counter, start, end),
                Statement::Parallel(lanes) => {
                    forms.axes.extend(lanes.axes.iter().map(|axis| axis.counter));
                    let own = Iterations::of(
                        Some(lanes.label),
                        &lanes.axes,
                        &lanes.body,
                        &scoping,
                        found.list.len(),
                    );
                    found.lanes.push(own);
                }
                _ => {}
            }
            let Some((place, ty)) = statement.access() else { return };
            let effect = match (&*statement, place.memory) {
                (Statement::Store(_, value), Memory::Area(_)) if value.as_variable().is_none() => {
                    Effect::Store(Some(value.clone()))
                }
                (Statement::Store(..), _) => Effect::Store(None),
                (Statement::Update(_, op, _), _) => Effect::Update(*op),
                _ => Effect::Load,
            };
            let lanes = found.lanes.last().filter(|lanes| lanes.accesses.contains(&found.list.len()));
            let (mut indices, mut counters) = (Vec::new(), BTreeMap::new());
            if written.contains(&place.memory) && (lanes.is_some() || matches!(place.memory, Memory::Area(_)))
            {
                indices.extend(place.indices.iter().map(|index| forms.of(ranges, index)));
                for axis in found.device.axes.iter().chain(lanes.iter().flat_map(|lanes| &lanes.axes)) {
                    let counter = Expr { ty: axis.count.ty, kind: ExprKind::Variable(axis.counter) };
                    let (parts, stride) = (forms.of(ranges, &counter).parts, ranges.terms.constant(0));
                    counters
                        .extend(parts.into_iter().map(|(unknown, part)| (unknown, Part { stride, ..part })));
                }
            }
            // The leading indices of an array also count as one, in row-major order.
            if let (Memory::Array(array), Some(mut leading)) = (place.memory, indices.first().cloned()) {
                for (axis, &length) in arrays[array.0 as usize].dimensions.iter().enumerate().skip(1) {
                    let length = ranges.terms.constant(length.into());
                    let rows = leading.scale(ranges.terms, length);
                    leading = rows.combine(ranges.terms, crate::ir::BinaryOp::Add, indices[axis].clone());
                    indices.push(leading.clone());
                }
            }
            let (place, branches) = (place.clone(), ranges.branches());
            found.list.push(Access { place, ty, effect, forms: indices, counters, branches });
        });
        found
    }

    /// Those of these iterations to one memory.
    pub fn to(&self, iterations: &Iterations, memory: Memory) -> impl Iterator<Item = &Access> {
        self.list[iterations.accesses.clone()].iter().filter(move |access| access.place.memory == memory)
    }
}

impl Iterations {
    fn of(label: Option<Label>, axes: &[Axis], body: &[Statement], scoping: &Scoping, first: usize) -> Self {
        let changed = written_memories(body);
        let mut varying: BTreeSet<_> = axes.iter().map(|axis| axis.counter).collect();
        let (mut written, mut count): (BTreeSet<_>, _) = (changed.iter().copied().collect(), 0);
        for_each_statement(body, &mut |statement| match statement {
            Statement::Assign(variable, _) if scoping.is_temporary(*variable) => {}
            Statement::Fill(array, _) => _ = written.remove(&Memory::Array(*array)),
            _ => statement.for_each_assigned(|variable| _ = varying.insert(variable)),
        });
        for_each_statement(body, &mut |statement| {
            count += usize::from(statement.access().is_some());
            let varies = |expr: &Expr| match &expr.kind {
                ExprKind::Variable(variable) => varying.contains(variable),
                ExprKind::Load(place) => changed.contains(&place.memory),
                _ => false,
            };
            if let Statement::Assign(variable, value) = statement
                && value.any(varies)
            {
                varying.insert(*variable);
            }
        });
        written.retain(|memory| label.is_some() || matches!(memory, Memory::Area(_)));
        Self { label, axes: axes.to_vec(), varying, written, accesses: first..first + count }
    }
}
