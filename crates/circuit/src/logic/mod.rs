//! Building graphs. Each operation is made once, constants are folded, and an operation on numbers with leading zeros is
//! made only as wide as its result can be.

mod arithmetic;
mod bits;
pub(crate) mod floats;
mod rounding;
#[cfg(test)]
mod tests;

use crate::Unit;
use crate::graph::{Graph, Node, Op, Signal, Value};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub(crate) struct Builder {
    graph: RefCell<Graph>,
    known: RefCell<FxHashMap<Node, Value>>,
    accesses: Cell<u32>,
}

/// A value in a graph that is being built.
#[derive(Clone, Copy)]
pub(crate) struct Bits<'a> {
    pub builder: &'a Builder,
    pub value: Value,
}

pub(crate) fn mask(width: u32) -> u128 {
    u128::MAX >> (128 - width)
}

/// The bits that hold every number up to this one.
pub(crate) fn bits_for(number: u128) -> u32 {
    (128 - number.leading_zeros()).max(1)
}

impl Builder {
    /// Adds a node just as it is.
    pub fn add(&self, node: Node) -> Bits<'_> {
        let value = *self.known.borrow_mut().entry(node).or_insert_with(|| {
            let nodes = &mut self.graph.borrow_mut().nodes;
            nodes.push(node);
            Value(nodes.len() as u32 - 1)
        });
        self.bits(value)
    }

    pub fn bits(&self, value: Value) -> Bits<'_> {
        Bits { builder: self, value }
    }

    fn node(&self, width: u32, op: Op, operands: &[Bits<'_>]) -> Bits<'_> {
        self.add(Node::new(width, op, operands.iter().map(|operand| operand.value)))
    }

    pub fn constant(&self, width: u32, number: u128) -> Bits<'_> {
        self.node(width, Op::Constant(number & mask(width)), &[])
    }

    pub fn bit(&self, set: bool) -> Bits<'_> {
        self.constant(1, set.into())
    }

    pub fn signal(&self, width: u32, signal: Signal) -> Bits<'_> {
        self.node(width, Op::Signal(signal), &[])
    }

    /// A result that follows from the operands, which a unit computes where `when` is set.
    pub fn compute<'a>(&'a self, unit: Unit, width: u32, when: Bits<'a>, operands: &[Bits<'a>]) -> Bits<'a> {
        self.node(width, Op::Use(unit, 0), &[&[when], operands].concat())
    }

    /// An operator's result. One of constants is a constant.
    pub fn operate<'a>(&'a self, unit: Unit, width: u32, operands: &[Bits<'a>]) -> Bits<'a> {
        if operands.iter().all(|operand| operand.as_constant().is_some()) {
            return crate::operators::logic(unit, operands);
        }
        self.compute(unit, width, self.bit(true), operands)
    }

    /// An access, which is never merged with another. They stand in the graph in the kernel's order.
    pub fn access<'a>(&'a self, unit: Unit, width: u32, when: Bits<'a>, operands: &[Bits<'a>]) -> Bits<'a> {
        if when.is(0) {
            return self.constant(width, 0);
        }
        self.accesses.set(self.accesses.get() + 1);
        self.node(width, Op::Use(unit, self.accesses.get()), &[&[when], operands].concat())
    }

    /// Combines neighbours until one is left, so that the logic is shallow.
    pub fn tree<T: Clone>(mut items: Vec<T>, combine: impl Fn(T, T) -> T) -> Option<T> {
        while items.len() > 1 {
            items = items.chunks(2).filter_map(|pair| pair.iter().cloned().reduce(&combine)).collect();
        }
        items.pop()
    }

    /// Whether any of these bits is set.
    pub fn any<'a>(&'a self, bits: impl IntoIterator<Item = Bits<'a>>) -> Bits<'a> {
        Self::tree(bits.into_iter().collect(), |left, right| left | right).unwrap_or(self.bit(false))
    }

    pub fn finish(&self) -> Graph {
        self.graph.take()
    }
}

impl PartialEq for Bits<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Bits<'_> {
    fn node(self) -> Node {
        self.builder.graph.borrow()[self.value]
    }

    fn operand(self, index: usize) -> Self {
        self.builder.bits(self.node().operands()[index])
    }

    pub fn op(self) -> Op {
        self.node().op
    }

    pub fn width(self) -> u32 {
        self.node().width
    }

    pub fn as_constant(self) -> Option<u128> {
        if let Op::Constant(number) = self.node().op { Some(number) } else { None }
    }

    pub fn is(self, number: u128) -> bool {
        self.as_constant() == Some(number)
    }

    /// A constant of the same width.
    pub fn like(self, number: u128) -> Self {
        self.builder.constant(self.width(), number)
    }

    /// Its width without the leading bits that are known to be zero, and at least 1.
    pub fn significant(self) -> u32 {
        match self.node().op {
            Op::Constant(number) => bits_for(number),
            Op::Join if self.operand(0).is(0) => self.operand(1).significant(),
            Op::Join => self.operand(0).significant() + self.operand(1).width(),
            _ => self.width(),
        }
    }
}
