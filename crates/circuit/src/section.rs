//! A kernel as sections, each one graph.

use crate::Unit;
use crate::graph::{Graph, Node, Op, Signal, Value};
use crate::logic::Builder;

pub(crate) struct Design {
    /// The first is where a run starts.
    pub sections: Vec<Section>,
    /// The name and width of the register of each variable.
    pub variables: Vec<(String, u32)>,
}

/// Reads variables as they are when it is entered, and sets them as it is left.
pub(crate) struct Section {
    /// For a loop, its counter's.
    pub name: String,
    pub graph: Graph,
    /// No two have one target, and just one is taken.
    pub exits: Vec<Exit>,
}

#[derive(Clone)]
pub(crate) struct Exit {
    /// A section, or none for the end of the run.
    pub target: Option<usize>,
    pub condition: Value,
    /// The value of each variable that the target needs, in the width of its register.
    pub variables: Vec<(u32, Value)>,
}

impl Graph {
    /// Whether a node changes something outside the graph.
    pub(crate) fn has_effect(&self, value: Value) -> bool {
        let node = &self[value];
        match node.unit() {
            Some(Unit::Context) => self[node.operands()[3]].op != Op::Constant(0),
            unit => unit.is_some_and(|unit| unit.fixed_latency() == Some(0)),
        }
    }

    /// Copies what `roots` need, in order, and gives the new place of each. `replace` gives the nodes that stand for others.
    pub(crate) fn copy(
        &self,
        into: &Builder,
        roots: impl IntoIterator<Item = Value>,
        replace: impl Fn(Value) -> Option<Node>,
    ) -> Vec<Value> {
        let needed = self.needed(roots, |value| replace(value).is_some());
        let mut places = vec![Value::default(); needed.len()];
        for (value, node) in self.iter().filter(|(value, _)| needed[value.index()]) {
            let operands = node.operands().iter().map(|operand| places[operand.index()]);
            places[value.index()] =
                into.add(replace(value).unwrap_or_else(|| Node::new(node.width, node.op, operands))).value;
        }
        places
    }
}

impl Section {
    /// The effects, and what the exits read.
    pub fn roots(&self) -> impl Iterator<Item = Value> {
        let effects = self.graph.iter().map(|(value, _)| value).filter(|&value| self.graph.has_effect(value));
        effects.chain(self.exits.iter().flat_map(Exit::values))
    }

    /// The same without what nothing needs, and with the nodes that `replace` gives in place of others.
    pub fn rebuilt(&self, replace: impl Fn(Value) -> Option<Node>) -> Self {
        let builder = Builder::default();
        let places = self.graph.copy(&builder, self.roots(), replace);
        let mut exits = self.exits.clone();
        for exit in &mut exits {
            exit.condition = places[exit.condition.index()];
            exit.variables.iter_mut().for_each(|(_, value)| *value = places[value.index()]);
        }
        Self { name: self.name.clone(), graph: builder.finish(), exits }
    }

    /// The variables of an exit that do not already hold their values.
    pub fn changes<'a>(&'a self, exit: &'a Exit) -> impl Iterator<Item = (u32, Value)> {
        let changes = |&(variable, value): &(u32, Value)| {
            self.graph[value].op != Op::Signal(Signal::Register(variable))
        };
        exit.variables.iter().copied().filter(changes)
    }

    /// If the section with this index is a loop, the variables that an iteration changes, and their next values.
    pub fn carried(&self, index: usize) -> Option<Vec<(u32, Value)>> {
        self.exits.iter().find(|exit| exit.target == Some(index)).map(|exit| self.changes(exit).collect())
    }
}

impl Exit {
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.variables.iter().map(|(_, value)| *value).chain([self.condition])
    }
}
