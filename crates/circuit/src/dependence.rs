//! Which of a section's accesses must keep their order, within an iteration and from one to the next.

use crate::Unit;
use crate::graph::{Graph, Op, Signal, Value};
use kernel_compiler::ir::Memory;
use std::collections::BTreeMap;

/// Addresses are compared in this many low bits, where sums wrap alike whatever their widths.
pub(crate) const BITS: u32 = 16;
/// Accesses are shown not to meet within this many iterations, so no more may be under way at once.
pub(crate) const MOST_ITERATIONS: u32 = 256;
const MOST_DEPTH: u32 = 10;

/// A sum of multiples of nodes and a constant.
#[derive(Default)]
struct Sum {
    terms: BTreeMap<Value, u16>,
    constant: u16,
}

impl Sum {
    fn of(graph: &Graph, value: Value) -> Self {
        let mut sum = Self::default();
        sum.add(graph, value, 1, MOST_DEPTH);
        sum.terms.retain(|_, factor| *factor != 0);
        sum
    }

    fn add(&mut self, graph: &Graph, value: Value, factor: u16, depth: u32) {
        let (node, wraps_alike) = (&graph[value], graph[value].width >= BITS && depth > 0);
        let parts = match (node.op, node.operands()) {
            (Op::Constant(number), _) => {
                return self.constant = self.constant.wrapping_add(factor.wrapping_mul(number as u16));
            }
            (Op::Join, &[high, low]) => vec![(high, factor.unbounded_shl(graph[low].width)), (low, factor)],
            (Op::Slice(0), &[whole]) if wraps_alike => vec![(whole, factor)],
            (Op::Add, &[left, right]) if wraps_alike => vec![(left, factor), (right, factor)],
            (Op::Subtract, &[left, right]) if wraps_alike => {
                vec![(left, factor), (right, factor.wrapping_neg())]
            }
            _ => {
                let term = self.terms.entry(value).or_default();
                return *term = term.wrapping_add(factor);
            }
        };
        let depth = depth - u32::from(!node.is_wiring());
        parts
            .into_iter()
            .filter(|part| part.1 != 0)
            .for_each(|(part, factor)| self.add(graph, part, factor, depth));
    }
}

/// By how much a node grows in each iteration, if that is a constant.
fn step(graph: &Graph, value: Value, carried: &[(u32, Value)]) -> Option<u16> {
    let node = &graph[value];
    match node.op {
        Op::Signal(Signal::Register(variable)) => {
            match carried.iter().find(|(other, _)| *other == variable) {
                None => Some(0),
                Some(&(_, next)) => {
                    let next = Sum::of(graph, next);
                    (node.width >= BITS && next.terms == [(value, 1)].into()).then_some(next.constant)
                }
            }
        }
        Op::Signal(Signal::Argument(_)) => Some(0),
        _ if node.is_wiring() => {
            node.operands().iter().all(|&operand| step(graph, operand, carried) == Some(0)).then_some(0)
        }
        _ => None,
    }
}

/// Whether two accesses to one memory are shown not to meet in different iterations. Values are aligned, and none is
/// accessed as two types, so two that overlap have one address.
fn never_meet(graph: &Graph, accesses: [Value; 2], carried: &[(u32, Value)]) -> bool {
    let [first, second] = accesses.map(|access| Sum::of(graph, graph[access].operands()[1]));
    let stride = first.terms.iter().try_fold(0_u16, |stride, (&term, &factor)| {
        Some(stride.wrapping_add(factor.wrapping_mul(step(graph, term, carried)?)))
    });
    let gap = first.constant.wrapping_sub(second.constant);
    let meets = |stride: u16| {
        let mut distances = (1..=MOST_ITERATIONS as u16).map(|iterations| stride.wrapping_mul(iterations));
        distances.any(|distance| distance == gap || distance.wrapping_neg() == gap)
    };
    first.terms == second.terms && stride.is_some_and(|stride| !meets(stride))
}

/// The memory that a node accesses, or none for a fence, and whether it writes.
pub(crate) fn access(graph: &Graph, value: Value) -> Option<(Option<Memory>, bool)> {
    let unit = graph[value].unit().filter(|unit| unit.memory().is_some() || *unit == Unit::Fence)?;
    Some((unit.memory(), graph.has_effect(value)))
}

/// The pairs of a loop's accesses of which the second must come before the first one's next iteration. Two writes always
/// do, as the schedule has all of them in its last stages.
pub(crate) fn across_iterations(graph: &Graph, carried: &[(u32, Value)]) -> Vec<(Value, Value)> {
    let accesses: Vec<_> =
        graph.iter().filter_map(|(value, _)| Some((value, access(graph, value)?))).collect();
    let mut pairs = Vec::new();
    for (index, &(first, (memory, writes))) in accesses.iter().enumerate() {
        for &(second, (other, other_writes)) in &accesses[index + 1..] {
            let is_opaque = graph[first].unit() == Some(Unit::Context);
            if memory == other
                && writes != other_writes
                && (is_opaque || !never_meet(graph, [first, second], carried))
            {
                pairs.push((first, second));
            }
        }
    }
    pairs
}
