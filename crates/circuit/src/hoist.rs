//! Moves what no iteration of a loop changes into a section before it, where it shares units with the rest.

use crate::Unit;
use crate::graph::{Graph, Node, Op, Signal, Value};
use crate::logic::Builder;
use crate::section::{Design, Exit, Section};
use std::collections::BTreeMap;

pub(crate) fn run(design: &mut Design) {
    for index in 0..design.sections.len() {
        let section = &design.sections[index];
        let Some(carried) = section.carried(index) else { continue };
        let mut registers = BTreeMap::new();
        for value in outermost_steady(section, &carried) {
            registers.insert(value, design.variables.len() as u32);
            design.variables.push(("steady".into(), section.graph[value].width));
        }
        if registers.is_empty() {
            continue;
        }
        let before = computing(&section.graph, &registers, index);
        let register = |value| {
            let signal = Op::Signal(Signal::Register(*registers.get(&value)?));
            Some(Node::new(section.graph[value].width, signal, []))
        };
        design.sections[index] = section.rebuilt(register);

        let count = design.sections.len();
        let others = design.sections.iter_mut().enumerate().filter(|(other, _)| *other != index);
        let entries =
            others.flat_map(|(_, other)| &mut other.exits).filter(|exit| exit.target == Some(index));
        entries.for_each(|exit| exit.target = Some(count));
        design.sections.push(before);
    }
}

fn divides(node: &Node) -> bool {
    matches!(node.unit(), Some(Unit::Divide { .. } | Unit::Root { .. }))
}

/// The logic that is the same in every iteration, and that something which is not reads.
fn outermost_steady(section: &Section, carried: &[(u32, Value)]) -> Vec<Value> {
    let graph = &section.graph;
    let mut steady = Vec::new();
    for (_, node) in graph.iter() {
        // A divider comes to no harm from operands that were never meant for it.
        let operands = &node.operands()[usize::from(divides(node))..];
        steady.push(match node.op {
            Op::Signal(Signal::Register(variable)) => carried.iter().all(|(other, _)| *other != variable),
            Op::Signal(signal) => signal != Signal::Stop,
            Op::Use(unit, _) if !unit.is_operator() && !divides(node) => false,
            _ => operands.iter().all(|operand| steady[operand.index()]),
        });
    }
    let is_hoisted = |value: Value| {
        steady[value.index()] && !graph[value].is_wiring() && !matches!(graph[value].op, Op::Signal(_))
    };
    let needed = graph.needed(section.roots(), is_hoisted);
    graph.iter().map(|(value, _)| value).filter(|&value| needed[value.index()] && is_hoisted(value)).collect()
}

/// The section that gives each value to its register, and goes on to `target`.
fn computing(graph: &Graph, registers: &BTreeMap<Value, u32>, target: usize) -> Section {
    let builder = Builder::default();
    let always = builder.bit(true).value;
    let mut places: Vec<Value> = Vec::new();
    for (_, node) in graph.iter() {
        let mut operands: Vec<_> = node.operands().iter().map(|operand| places[operand.index()]).collect();
        if divides(node) {
            operands[0] = always;
        }
        // No access is steady, so nothing that is kept reads one.
        let op = if let Op::Use(_, 1..) = node.op { Op::Constant(0) } else { node.op };
        places.push(builder.add(Node::new(node.width, op, operands)).value);
    }
    let variables = registers.iter().map(|(value, &register)| (register, places[value.index()])).collect();
    let exits = vec![Exit { target: Some(target), condition: always, variables }];
    Section { name: String::new(), graph: builder.finish(), exits }.rebuilt(|_| None)
}
