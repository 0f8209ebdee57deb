//! The values computed so far on the way to the statement being simplified, and the code that computes them.

use super::polynomial::Polynomial;
use crate::ir::{
    BinaryOp, Block, Expr, ExprKind, Function, Memory, ScalarType, Statement, UnaryOp, VariableId,
};
use rustc_hash::FxHashMap;

/// Something whose contents change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Cell {
    Variable(VariableId),
    Memory(Memory),
}

/// A way to ask for a value.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// An operation on atoms. For a variable or a load, the version of the cell that it reads.
    Operation(Expr, u32),
    Polynomial(ScalarType, Polynomial),
    /// A `bool` that a branch or check has settled.
    Settled(Expr),
}

pub(super) struct Values<'a> {
    pub function: &'a mut Function,
    /// The block being written.
    pub output: Block,
    available: FxHashMap<Key, Expr>,
    undo: Vec<(Key, Option<Expr>)>,
    definitions: FxHashMap<VariableId, Expr>,
    pub polynomials: FxHashMap<Expr, Polynomial>,
    /// What a polynomial's atoms number.
    pub atoms: Vec<Expr>,
    versions: FxHashMap<Cell, u32>,
    clock: u32,
}

/// What to return to at the end of a block.
pub(super) struct Outer(Block, usize);

impl<'a> Values<'a> {
    pub fn new(function: &'a mut Function) -> Self {
        Self {
            function,
            output: Block::new(),
            available: FxHashMap::default(),
            undo: Vec::new(),
            definitions: FxHashMap::default(),
            polynomials: FxHashMap::default(),
            atoms: Vec::new(),
            versions: FxHashMap::default(),
            clock: 0,
        }
    }

    pub fn enter_block(&mut self) -> Outer {
        Outer(std::mem::take(&mut self.output), self.undo.len())
    }

    /// Forgets what the block computed, and gives its code.
    pub fn leave_block(&mut self, outer: Outer) -> Block {
        for (key, shadowed) in self.undo.drain(outer.1..).rev() {
            match shadowed {
                Some(value) => self.available.insert(key, value),
                None => self.available.remove(&key),
            };
        }
        std::mem::replace(&mut self.output, outer.0)
    }

    pub fn find(&self, key: &Key) -> Option<Expr> {
        self.available.get(key).cloned()
    }

    pub fn remember(&mut self, key: Key, atom: Expr) {
        let shadowed = self.available.insert(key.clone(), atom);
        self.undo.push((key, shadowed));
    }

    pub fn key(&self, operation: Expr) -> Key {
        let version = match &operation.kind {
            ExprKind::Variable(variable) => self.version(Cell::Variable(*variable)),
            ExprKind::Load(place) => self.version(Cell::Memory(place.memory)),
            _ => 0,
        };
        Key::Operation(operation, version)
    }

    /// The atom that holds an operation on atoms, which is computed here unless it was before.
    pub fn compute(&mut self, operation: Expr) -> Expr {
        let key = self.key(operation.clone());
        if let Some(atom) = self.find(&key) {
            return atom;
        }
        let temporary = self.function.add_variable("", operation.ty);
        if operation.as_variable().is_none() {
            self.definitions.insert(temporary, operation.clone());
        }
        self.output.push(Statement::Assign(temporary, operation));
        let atom = self.function.read(temporary);
        self.remember(key, atom.clone());
        atom
    }

    /// The operation that gave `atom`.
    pub fn definition(&self, atom: &Expr) -> Option<ExprKind> {
        Some(self.definitions.get(&atom.as_variable()?)?.kind.clone())
    }

    pub fn version(&self, cell: Cell) -> u32 {
        self.versions.get(&cell).copied().unwrap_or(0)
    }

    /// Goes back to what was known of a cell before a branch.
    pub fn restore(&mut self, cell: Cell, version: u32) {
        self.versions.insert(cell, version);
    }

    /// Forgets what a cell holds.
    pub fn forget(&mut self, cell: Cell) {
        self.clock += 1;
        self.versions.insert(cell, self.clock);
    }

    /// Makes later reads of `variable` give `atom`, without writing an assignment.
    pub fn bind(&mut self, variable: VariableId, atom: Expr) {
        self.forget(Cell::Variable(variable));
        self.remember(self.key(self.function.read(variable)), atom);
    }

    /// Notes that `condition` has this value for the rest of the block.
    pub fn settle(&mut self, condition: &Expr, value: bool) {
        let key = Key::Settled(condition.clone());
        if self.available.contains_key(&key) {
            return;
        }
        self.remember(key, Expr::boolean(value));
        match (self.definition(condition), value) {
            (Some(ExprKind::Unary(UnaryOp::Not, operand)), _) => self.settle(&operand, !value),
            (Some(ExprKind::Binary(BinaryOp::And, left, right)), true)
            | (Some(ExprKind::Binary(BinaryOp::Or, left, right)), false) => {
                self.settle(&left, value);
                self.settle(&right, value);
            }
            (Some(ExprKind::Binary(op @ (BinaryOp::Less | BinaryOp::LessEqual), left, right)), _)
                if left.ty.is_integer() =>
            {
                let opposite = if op == BinaryOp::Less { right.at_most(*left) } else { right.less(*left) };
                self.find(&self.key(opposite))
                    .into_iter()
                    .for_each(|opposite| self.settle(&opposite, !value));
            }
            _ => {}
        }
    }

    /// `atom`, or its value if that is settled. So the index of `x.get(i)` is plain `i` once the result is known to be `Some`.
    pub fn settled(&self, atom: Expr) -> Expr {
        if let Some(Expr { kind: ExprKind::Select(operands), .. }) =
            atom.as_variable().and_then(|own| self.definitions.get(&own))
            && let Some(value) = self.find(&Key::Settled(operands[0].clone()))
        {
            return self.settled(operands[if value.as_constant() == Some(1) { 1 } else { 2 }].clone());
        }
        if atom.ty == ScalarType::Bool {
            self.find(&Key::Settled(atom.clone())).unwrap_or(atom)
        } else {
            atom
        }
    }
}
