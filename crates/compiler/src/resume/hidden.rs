//! Gives the loops that [`super::bulk`] makes parallel their places in the context, after all that a snapshot holds.
//!
//! The other passes need positions and loops in source order. So an analysis keeps that order, and says how to number them
//! for the runtime.

use super::analysis::{Analysis, Content, Slots, live_at_points, mark_points};
use super::bulk;
use super::nests::outermost_parallel_loops;
use crate::ir::{Kernel, Program, Statement, VariableId, for_each_statement_mut};
use kernel_abi::KernelInfo;
use kernel_abi::context::{AxisLayout, Hidden, LoopLayout, Point, ReductionLayout, START};
use std::mem::take;

/// The same analysis with such loops.
pub(super) fn with_hidden_loops(kernel: &Kernel, mut analysis: Analysis) -> Analysis {
    // Snapshots hold half-done iterations as whole contexts, whose size must stay. A sort has schedules of its own.
    if analysis.heads.iter().any(|(_, positions)| positions.len() > 1) || !kernel.sorts.loops.is_empty() {
        return analysis;
    }
    let Some((mut function, labels)) = bulk::lift(kernel, &analysis.function) else { return analysis };
    for_each_statement_mut(&mut function.body, &mut |statement| {
        if let Statement::Commit(_) = statement {
            *statement = Statement::Checkpoint;
        }
    });
    let (mut end, mut heads) = (1, Vec::new());
    mark_points(&mut function.body, &mut end, &mut heads);
    let live = live_at_points(&function, &heads, end as usize - 1);

    let layout = &mut analysis.info.context;
    let (stop_points, known_slots) = (layout.points.len() as u32, layout.slots.len());
    let (slots, contents) = (take(&mut layout.slots), take(&mut analysis.contents));
    let mut slots = Slots { function: &function, slots, contents, end: layout.bytes };
    let (mut points, mut loops) = ((1..).zip(take(&mut layout.points)), take(&mut layout.loops).into_iter());
    let (parallels, mut hidden) = (outermost_parallel_loops(&function.body), 0);
    analysis.positions = vec![START];
    for (position, state) in (1..).zip(&live) {
        let head = heads.iter().position(|(_, positions)| positions.start == position);
        let parallel_loop = head.map(|index| index as u32);
        let Some(parallel) = head.map(|index| parallels[index]).filter(|own| labels.contains(&own.label))
        else {
            let (number, point) = points.next().expect("the stop points are the same");
            analysis.positions.push(number);
            layout.points.push(Point { parallel_loop, ..point });
            layout.loops.extend(head.and_then(|_| loops.next()));
            continue;
        };
        let mut slot = |variable: VariableId| {
            let known = slots.contents.iter().position(|content| *content == Content::Variable(variable));
            let index = known.map_or_else(
                || slots.add(&function[variable].name, Content::Variable(variable)),
                |index| index as u32,
            );
            (index, slots.offset(index))
        };
        let saved = state.variables.iter().filter(|variable| !analysis.fixed.contains_key(variable));
        layout.points.push(Point { live: saved.map(|&variable| slot(variable).0).collect(), parallel_loop });
        let axis = &parallel.axes[0];
        let count = axis.count.as_variable().expect("the count has a variable of its own");
        let axes = vec![AxisLayout { counter: slot(axis.counter).1, count: slot(count).1 }];
        let reduction = |&(total, op)| ReductionLayout { offset: slot(total).1, ty: function[total].ty, op };
        layout.loops.push(LoopLayout {
            line: function[axis.counter].line,
            axes,
            reductions: parallel.reductions.iter().map(reduction).collect(),
        });
        hidden += 1;
        analysis.positions.push(stop_points + hidden);
    }
    let bytes = slots.end.next_multiple_of(8);
    layout.hidden = Hidden {
        bytes: bytes - layout.bytes,
        slots: (slots.slots.len() - known_slots) as u32,
        points: hidden,
    };
    (layout.bytes, layout.slots, analysis.contents) = (bytes, slots.slots, slots.contents);
    Analysis { function, heads, ..analysis }
}

/// Sorts `items` by their `keys`.
fn arrange<T>(items: &mut Vec<T>, keys: &[u32]) {
    let mut keyed: Vec<_> = keys.iter().zip(take(items)).collect();
    keyed.sort_by_key(|&(key, _)| key);
    items.extend(keyed.into_iter().map(|(_, item)| item));
}

impl Analysis {
    /// The runtime's number for each loop's head, in source order.
    fn head_numbers(&self) -> Vec<u32> {
        self.heads.iter().map(|(_, positions)| self.number(positions.start)).collect()
    }

    /// The runtime's number for a position.
    pub fn number(&self, position: u32) -> u32 {
        self.positions.get(position as usize).copied().unwrap_or(position)
    }

    /// What the runtime is told.
    pub fn published(&self) -> KernelInfo {
        let (mut info, heads) = (self.info.clone(), self.head_numbers());
        let layout = &mut info.context;
        let numbers: Vec<_> =
            (1..=layout.points.len() as u32).map(|position| self.number(position)).collect();
        arrange(&mut layout.points, &numbers);
        arrange(&mut layout.loops, &heads);
        let indices = layout.points.iter_mut().filter_map(|point| point.parallel_loop.as_mut());
        indices.zip(0..).for_each(|(index, place)| *index = place);
        info
    }

    /// Puts the lists of a program in the order of [`Self::published`].
    pub fn publish(&self, program: &mut Program) {
        let numbers: Vec<_> =
            (0..program.on_host.len() as u32).map(|position| self.number(position)).collect();
        arrange(&mut program.on_host, &numbers);
        arrange(&mut program.loops, &self.head_numbers());
        arrange(&mut program.dependences, &self.head_numbers());
    }
}
