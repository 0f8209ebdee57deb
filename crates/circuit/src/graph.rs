//! Operations on unsigned numbers of 1 to 128 bits. A graph lists each after its operands.

use crate::Unit;

/// The place of a node in its graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub u32);

/// What a graph is computed from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Signal {
    /// The module's register with this index. The first are the kernel's variables.
    Register(u32),
    /// The word at this offset among the core's registers.
    Argument(u32),
    /// Whether the host has asked for a stop. It may rise in any cycle.
    Stop,
    /// High for one cycle as a run starts, or as an operator is given operands.
    Start,
    /// The result of the instance with this index.
    Result(u32),
    /// An operator's operand.
    Operand(u32),
}

/// What a node computes. Operands have the node's width unless said otherwise, and results wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the rest are the operators of these names")]
pub enum Op {
    Constant(u128),
    Signal(Signal),
    Not,
    And,
    Or,
    Xor,
    Add,
    Subtract,
    /// Of two numbers that fit one multiplier of any FPGA.
    Multiply,
    /// One bit, from two operands of one width.
    Equal,
    /// One bit, from two operands of one width.
    Less,
    /// The second operand if the first, of one bit, is set, else the third.
    Select,
    /// By a distance of any width.
    ShiftLeft,
    /// By a distance of any width, bringing in zeros.
    ShiftRight,
    /// The operand's bits from this one up.
    Slice(u32),
    /// The first operand's bits above the second's.
    Join,
    /// Copies of one bit.
    Repeat,
    /// A unit's work, which it does if the first operand is set. The number tells apart accesses that look alike. A
    /// finished module has none.
    Use(Unit, u32),
}

/// One operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// The bits in its result.
    pub width: u32,
    /// What it computes.
    pub op: Op,
    operands: [Value; 4],
    count: u8,
}

impl Node {
    pub(crate) fn new(width: u32, op: Op, given: impl IntoIterator<Item = Value>) -> Self {
        assert!((1..=128).contains(&width), "{op:?} has {width} bits");
        let mut node = Self { width, op, operands: Default::default(), count: 0 };
        for operand in given {
            node.operands[usize::from(node.count)] = operand;
            node.count += 1;
        }
        node
    }

    /// What it is computed from.
    pub fn operands(&self) -> &[Value] {
        &self.operands[..self.count.into()]
    }

    /// Whether it only rearranges bits, and so takes no logic and no time.
    pub fn is_wiring(&self) -> bool {
        matches!(self.op, Op::Constant(_) | Op::Slice(_) | Op::Join | Op::Repeat)
    }

    pub(crate) fn unit(&self) -> Option<Unit> {
        if let Op::Use(unit, _) = self.op { Some(unit) } else { None }
    }
}

/// Nodes, each after its operands.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub(crate) nodes: Vec<Node>,
}

impl Graph {
    /// Every node, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (Value(index as u32), node))
    }

    /// For each node, whether one of `roots` needs it. The operands of a node that `is_given` are not needed for it.
    pub fn needed(
        &self,
        roots: impl IntoIterator<Item = Value>,
        is_given: impl Fn(Value) -> bool,
    ) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        roots.into_iter().for_each(|root| needed[root.index()] = true);
        for (value, node) in self.iter().rev() {
            if needed[value.index()] && !is_given(value) {
                node.operands().iter().for_each(|operand| needed[operand.index()] = true);
            }
        }
        needed
    }
}

impl Value {
    /// As an index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl std::ops::Index<Value> for Graph {
    type Output = Node;

    fn index(&self, value: Value) -> &Node {
        &self.nodes[value.index()]
    }
}
