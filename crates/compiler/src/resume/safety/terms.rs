//! Values that never change, each named once.

use crate::ir::{
    BinaryOp, Expr, ExprKind, ScalarType, UnaryOp, evaluate_binary, evaluate_cast, evaluate_unary,
};
use rustc_hash::FxHashMap;

/// A [`Node`] of some [`Terms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Constant(u64),
    Argument(u32),
    /// What a variable holds until it is next assigned. The number only tells versions apart.
    Version(u32),
    Unary(UnaryOp, Term),
    Binary(BinaryOp, Term, Term),
    Select([Term; 3]),
    Cast(Term),
    /// An operation, without its operands, of which nothing is known but that equal operands give equal results.
    Opaque(Expr, Vec<Term>),
}

#[derive(Default)]
pub(super) struct Terms {
    nodes: Vec<(ScalarType, Node)>,
    named: FxHashMap<(ScalarType, Node), Term>,
    parts: FxHashMap<Term, Vec<Term>>,
}

impl Terms {
    pub fn ty(&self, term: Term) -> ScalarType {
        self.nodes[term.0 as usize].0
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.nodes[term.0 as usize].1
    }

    pub fn as_constant(&self, term: Term) -> Option<u64> {
        if let Node::Constant(bits) = *self.node(term) { Some(bits) } else { None }
    }

    pub fn is_unsigned(&self, term: Term) -> bool {
        self.ty(term).is_integer() && !self.ty(term).is_signed()
    }

    pub fn version(&mut self, ty: ScalarType) -> Term {
        self.name(ty, Node::Version(self.nodes.len() as u32))
    }

    pub fn compare(&mut self, op: BinaryOp, left: Term, right: Term) -> Term {
        self.name(ScalarType::Bool, Node::Binary(op, left, right))
    }

    /// The outermost operation of `expr`, which is no variable or load, on these operands.
    pub fn operation(&mut self, expr: &Expr, operands: Vec<Term>) -> Term {
        let on_floats = operands.iter().any(|&operand| self.ty(operand).is_float()) || expr.ty.is_float();
        let node = match (&expr.kind, &operands[..]) {
            (&ExprKind::Constant(bits), _) => Node::Constant(bits),
            (&ExprKind::Argument(index), _) => Node::Argument(index),
            (&ExprKind::Unary(op, _), &[operand]) if !on_floats => Node::Unary(op, operand),
            (&ExprKind::Binary(op, ..), &[left, right]) if !on_floats => Node::Binary(op, left, right),
            (ExprKind::Select(_), &[a, b, c]) if !on_floats => Node::Select([a, b, c]),
            (ExprKind::Cast(_), &[operand]) if !on_floats => Node::Cast(operand),
            _ => Node::Opaque(expr.map_operands(|_| Expr::boolean(false)), operands),
        };
        self.name(expr.ty, node)
    }

    fn name(&mut self, ty: ScalarType, node: Node) -> Term {
        let node = self.folded(ty, &node).map_or(node, Node::Constant);
        let (key, next) = ((ty, node), Term(self.nodes.len() as u32));
        if let Some(&known) = self.named.get(&key) {
            return known;
        }
        self.nodes.push(key.clone());
        self.named.insert(key, next);
        for whole in self.wholes(next).into_iter().flatten() {
            self.parts.entry(whole).or_default().push(next);
        }
        next
    }

    /// The terms that are cut from this one by a difference, quotient or minimum, newest first.
    pub fn parts(&self, whole: Term) -> impl Iterator<Item = Term> {
        self.parts.get(&whole).into_iter().flatten().rev().copied()
    }

    fn wholes(&self, term: Term) -> [Option<Term>; 2] {
        match *self.node(term) {
            Node::Binary(BinaryOp::Min, left, right) => [Some(left), Some(right)],
            Node::Binary(BinaryOp::Subtract | BinaryOp::Divide, left, _) => {
                [Some(self.as_excess(term).map_or(left, |(whole, _)| whole)), None]
            }
            Node::Cast(operand) => [Some(operand), None],
            _ => [self.as_groups(term).map(|(count, _)| count), None],
        }
    }

    /// The `a` and `b` of `max(a, b) - b`.
    pub fn as_excess(&self, term: Term) -> Option<(Term, Term)> {
        let Node::Binary(BinaryOp::Subtract, left, right) = *self.node(term) else { return None };
        let Node::Binary(BinaryOp::Max, whole, least) = *self.node(left) else { return None };
        (least == right).then_some((whole, least))
    }

    /// The `count` and `size` of `count / size + (count % size != 0) as _`.
    pub fn as_groups(&self, term: Term) -> Option<(Term, Term)> {
        if let Node::Binary(BinaryOp::Add, quotient, partial) = *self.node(term)
            && let Node::Binary(BinaryOp::Divide, count, size) = *self.node(quotient)
            && let Node::Cast(test) = *self.node(partial)
            && let Node::Binary(BinaryOp::NotEqual, rest, zero) = *self.node(test)
            && *self.node(rest) == Node::Binary(BinaryOp::Remainder, count, size)
            && self.as_constant(zero) == Some(0)
        {
            return Some((count, size));
        }
        None
    }

    fn folded(&self, ty: ScalarType, node: &Node) -> Option<u64> {
        let bits = |term| self.as_constant(term);
        match *node {
            Node::Unary(op, operand) => Some(evaluate_unary(op, self.ty(operand), bits(operand)?)),
            Node::Binary(BinaryOp::Or, a, b) if [bits(a), bits(b)].contains(&Some(ty.mask())) => {
                Some(ty.mask())
            }
            Node::Binary(op, left, right) => evaluate_binary(op, self.ty(left), bits(left)?, bits(right)?),
            Node::Cast(operand) => Some(evaluate_cast(self.ty(operand), ty, bits(operand)?)),
            _ => None,
        }
    }
}
