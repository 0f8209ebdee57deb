//! Cutting one iteration of each parallel loop out of its kernel.

use super::analysis::{Analysis, Content};
use super::effects::Effects;
use super::renumber::renumbered;
use super::transfer::{element_place, for_each_element};
use super::{checkpoints, nests};
use crate::ir::{
    ArrayId, Axis, Block, Expr, ExprKind, Function, Memory, Parallel, ParallelLoop, Place, Statement,
    VariableId, for_each_statement_mut, rewrite_exprs,
};
use kernel_abi::context::stored_element;
use std::collections::BTreeMap;

/// As [`crate::ir::Program::loops`].
pub(super) fn parallel_loops(analysis: &Analysis) -> Vec<ParallelLoop> {
    let loops = nests::outermost_parallel_loops(&analysis.function.body).into_iter();
    let outline = |(index, parallel)| {
        let Function { variables, arrays, labels, lines, .. } = &analysis.function;
        let mut function = Function {
            variables: variables.clone(),
            arrays: arrays.clone(),
            labels: *labels,
            body: iteration(parallel),
            lines: lines.clone(),
            ..Function::default()
        };
        checkpoints::remove_marks(&mut function.body);
        cut_out(analysis, index, parallel, function, None)
    };
    loops.enumerate().map(outline).collect()
}

/// Has `function`, which is an iteration of the loop with this index, take what it needs from the context. It keeps the loop's
/// axes unless it is given others.
pub(super) fn cut_out(
    analysis: &Analysis,
    index: usize,
    parallel: &Parallel,
    mut function: Function,
    axes: Option<Vec<Axis>>,
) -> ParallelLoop {
    let (head, layout) = (analysis.heads[index].1.start, &analysis.info.context.loops[index]);
    let mut body = std::mem::take(&mut function.body);
    function.lines.current = analysis.function[parallel.axes[0].counter].origin.line();
    let mut values = analysis.fixed.clone();
    let mut offsets = BTreeMap::new();
    for (slot, content) in analysis.live_slots(head) {
        match *content {
            Content::Variable(id) => {
                _ = values.insert(id, Expr { ty: slot.ty, kind: ExprKind::Captured(slot.offset) })
            }
            Content::Array(id) => _ = offsets.insert(id, slot.offset),
            Content::Output(_) => {}
        }
    }
    let own = parallel.axes.iter().map(|axis| axis.counter).chain(Effects::of(&body).assigned);
    own.for_each(|variable| _ = values.remove(&variable));
    substitute(&mut body, &values, &mut function);
    move_arrays_to_context(analysis, &mut body, &offsets, &mut function);

    let axis = |(axis, slots): (&Axis, &kernel_abi::context::AxisLayout)| {
        let count = axis.count.as_variable().and_then(|count| values.get(&count)).unwrap_or(&axis.count);
        let kind = count.as_constant().map_or(ExprKind::Captured(slots.count), ExprKind::Constant);
        Axis { counter: axis.counter, count: Expr { ty: count.ty, kind } }
    };
    let mut axes = axes.unwrap_or_else(|| parallel.axes.iter().zip(&layout.axes).map(axis).collect());
    let mut reductions = parallel.reductions.clone();
    let outside =
        axes.iter_mut().map(|axis| &mut axis.counter).chain(reductions.iter_mut().map(|(id, _)| id));
    let function = renumbered(Function { body, ..function }, outside);
    ParallelLoop { axes, reductions, function }
}

/// A parallel loop's body as a block that no jump leaves.
pub(super) fn iteration(parallel: &Parallel) -> Block {
    let (label, mut body, mut jumps) = (parallel.label, parallel.body.clone(), false);
    for_each_statement_mut(&mut body, &mut |statement| {
        if *statement == Statement::Continue(label) {
            *statement = Statement::Break(label);
            jumps = true;
        }
    });
    if jumps { vec![Statement::Scope { label, body }] } else { body }
}

fn substitute(block: &mut Block, values: &BTreeMap<VariableId, Expr>, function: &mut Function) {
    rewrite_exprs(block, &mut |expr| {
        if let Some(value) = expr.as_variable().and_then(|variable| values.get(&variable)) {
            *expr = value.clone();
        }
    });
    name_loop_ends(block, function);
}

/// A `For` loop's end must be an atom.
fn name_loop_ends(block: &mut Block, function: &mut Function) {
    for mut statement in std::mem::take(block) {
        if let Statement::For { end, .. } = &mut statement
            && !end.is_atom()
        {
            let variable = function.add_variable("", end.ty);
            block.push(Statement::Assign(variable, std::mem::replace(end, function.read(variable))));
        }
        statement.blocks_mut().for_each(|inner| name_loop_ends(inner, function));
        block.push(statement);
    }
}

/// Makes the accesses to the arrays in `offsets` go to their slots.
fn move_arrays_to_context(
    analysis: &Analysis,
    body: &mut Block,
    offsets: &BTreeMap<ArrayId, u32>,
    function: &mut Function,
) {
    let width = analysis.width;
    for_each_statement_mut(body, &mut |statement| {
        if let Statement::Fill(id, value) = statement
            && offsets.contains_key(id)
        {
            let (id, named) = (*id, function.add_variable("", value.ty));
            let (assign, value) = (Statement::Assign(named, value.clone()), function.read(named));
            let stores = for_each_element(function, id, width, |_, indices| {
                Statement::Store(Place::element(id, indices), value)
            });
            *statement = Statement::Scope { label: function.add_label(), body: vec![assign, stores] };
        }
    });
    let moved = |place: &Place| {
        let Memory::Array(id) = place.memory else { return None };
        Some(element_place(&function[id], *offsets.get(&id)?, place.indices.clone(), width))
    };
    rewrite_exprs(body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind
            && let Some(place) = moved(place)
        {
            *expr = Expr::load(stored_element(expr.ty), place).cast(expr.ty);
        }
    });
    for_each_statement_mut(body, &mut |statement| {
        if let Statement::Store(place, value) | Statement::Update(place, _, value) = statement
            && let Some(in_context) = moved(place)
        {
            (*place, *value) = (in_context, value.clone().cast(stored_element(value.ty)));
        }
    });
}
