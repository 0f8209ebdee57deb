//! Stating facts in terms of what a stop point saves.
//!
//! A saved version has the value in its slot. Any other is never read again, so any value will do for it, as long as
//! it is the same in all the facts of that point and is the true one in a real run.

use super::facts::FactId;
use super::needs::Proof;
use super::terms::{Node, Term};
use super::walk::Walked;
use crate::ir::{BinaryOp, ScalarType, UnaryOp};
use kernel_abi::Source;
use kernel_abi::invariants::{Invariants, Operation, Value};
use rustc_hash::FxHashMap;

/// How many terms inside one another a fact may take to state.
const MOST_DEPTH: u32 = 64;

pub(super) struct Collector<'a> {
    walked: &'a Walked,
    invariants: Invariants,
    numbers: FxHashMap<Value, u32>,
    /// Each term's value at a stop point, if it has one there.
    stated: FxHashMap<(usize, Term), Option<u32>>,
    /// For each fact, the number of stop points up to the last that checks it.
    checked: FxHashMap<FactId, usize>,
}

impl<'a> Collector<'a> {
    /// Starts with what getting back to a point relies on.
    pub fn new(walked: &'a Walked, views: &[u32]) -> Self {
        let points = vec![Vec::new(); walked.stops.len()];
        let invariants = Invariants { views: views.to_vec(), values: Vec::new(), points };
        let (numbers, stated, checked) = Default::default();
        let mut collector = Self { walked, invariants, numbers, stated, checked };
        for (point, stop) in walked.stops.iter().enumerate() {
            for &(count, offset) in &stop.counts {
                let slot = collector.add(walked.terms.ty(count), Operation::Saved(Source::Context(offset)));
                let count = collector.value(point, count, 0).expect("a loop's count is saved or fixed");
                let same = collector.add(ScalarType::Bool, Operation::Equal(slot, count));
                collector.invariants.points[point].push(same);
            }
        }
        assert!(collector.adopt(&walked.entries), "a loop's counter and end are saved or fixed");
        collector
    }

    /// Has each stop point check the facts that the proof carries across it, if all can be stated.
    pub fn adopt(&mut self, proof: &Proof) -> bool {
        let mut conditions = Vec::new();
        for &(id, until) in proof {
            let fact = &self.walked.facts.all[id];
            for point in fact.since.max(self.checked.get(&id).copied().unwrap_or(0))..until {
                let Some(condition) = self.value(point, fact.condition, 0) else { return false };
                conditions.push((id, point, condition));
            }
        }
        for (id, point, condition) in conditions {
            let checked = self.checked.entry(id).or_default();
            *checked = (point + 1).max(*checked);
            self.invariants.points[point].push(condition);
        }
        true
    }

    pub fn finish(mut self) -> Invariants {
        for conditions in &mut self.invariants.points {
            conditions.sort_unstable();
            conditions.dedup();
        }
        self.invariants
    }

    fn add(&mut self, ty: ScalarType, operation: Operation) -> u32 {
        *self.numbers.entry(Value { ty, operation }).or_insert_with_key(|&value| {
            self.invariants.values.push(value);
            self.invariants.values.len() as u32 - 1
        })
    }

    fn value(&mut self, point: usize, term: Term, depth: u32) -> Option<u32> {
        if let Some(&known) = self.stated.get(&(point, term)) {
            return known;
        }
        if depth == MOST_DEPTH {
            return None;
        }
        // A term that is needed for its own value has none.
        self.stated.insert((point, term), None);
        let value = self.state(point, term, depth + 1);
        self.stated.insert((point, term), value);
        value
    }

    fn state(&mut self, point: usize, term: Term, depth: u32) -> Option<u32> {
        let terms = &self.walked.terms;
        let mut value = |term| self.value(point, term, depth);
        let operation = match *terms.node(term) {
            Node::Constant(bits) => Operation::Constant(bits),
            Node::Argument(index) => Operation::Saved(Source::Argument(index)),
            Node::Version(_) => return self.version(point, term, depth),
            Node::Unary(op, operand) => unary(op)(value(operand)?),
            Node::Binary(op, left, right) => binary(op)(value(left)?, value(right)?),
            Node::Select([a, b, c]) => Operation::Select(value(a)?, value(b)?, value(c)?),
            Node::Cast(operand) => Operation::Cast(value(operand)?),
            Node::Opaque(..) => return None,
        };
        Some(self.add(terms.ty(term), operation))
    }

    /// A version comes from its slot, from its definition, or from a saved one that is its copy or its distance from
    /// something else, as the length of `x[start..end]` gives `end`.
    fn version(&mut self, point: usize, version: Term, depth: u32) -> Option<u32> {
        let Walked { terms, definitions, stops, .. } = self.walked;
        let (saved, ty) = (&stops[point].variables, terms.ty(version));
        if let Some(&offset) = saved.get(&version) {
            return Some(self.add(ty, Operation::Saved(Source::Context(offset))));
        }
        if let Some(value) = definitions.get(&version).and_then(|&value| self.value(point, value, depth)) {
            return Some(value);
        }
        saved.keys().find_map(|other| {
            let definition = *definitions.get(other)?;
            match *terms.node(definition) {
                _ if definition == version => self.value(point, *other, depth),
                Node::Binary(BinaryOp::Subtract, end, start) if end == version => {
                    let sum =
                        Operation::Add(self.value(point, *other, depth)?, self.value(point, start, depth)?);
                    Some(self.add(ty, sum))
                }
                _ => None,
            }
        })
    }
}

pub(super) fn unary(op: UnaryOp) -> fn(u32) -> Operation {
    match op {
        UnaryOp::Negate => Operation::Negate,
        UnaryOp::Not => Operation::Not,
        UnaryOp::Abs => Operation::Abs,
        UnaryOp::CountOnes => Operation::CountOnes,
        UnaryOp::LeadingZeros => Operation::LeadingZeros,
        UnaryOp::TrailingZeros => Operation::TrailingZeros,
        UnaryOp::ReverseBits => Operation::ReverseBits,
        UnaryOp::FromHalf(_) | UnaryOp::ToHalf(_) => unreachable!("an operation on floats is opaque"),
    }
}

pub(super) fn binary(op: BinaryOp) -> fn(u32, u32) -> Operation {
    match op {
        BinaryOp::Add => Operation::Add,
        BinaryOp::Subtract => Operation::Subtract,
        BinaryOp::Multiply => Operation::Multiply,
        BinaryOp::Divide => Operation::Divide,
        BinaryOp::Remainder => Operation::Remainder,
        BinaryOp::Min => Operation::Min,
        BinaryOp::Max => Operation::Max,
        BinaryOp::And => Operation::And,
        BinaryOp::Or => Operation::Or,
        BinaryOp::Xor => Operation::Xor,
        BinaryOp::ShiftLeft => Operation::ShiftLeft,
        BinaryOp::ShiftRight => Operation::ShiftRight,
        BinaryOp::RotateLeft => Operation::RotateLeft,
        BinaryOp::Equal => Operation::Equal,
        BinaryOp::NotEqual => Operation::NotEqual,
        BinaryOp::Less => Operation::Less,
        BinaryOp::LessEqual => Operation::LessEqual,
    }
}
