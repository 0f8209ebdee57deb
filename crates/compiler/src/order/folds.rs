//! Knows an indexed reduction by its data flow: a load whose value only goes back to where it came from, through
//! operations whose order does not matter.

use crate::ir::{
    AtomicOp, BinaryOp, Block, Builder, Expr, ExprKind, Function, MathFn, Memory, Place, ReduceOp,
    ScalarType, Statement, UnaryOp, VariableId, any_statement, for_each_expr, for_each_statement,
    for_each_statement_mut,
};
use crate::optimize::{Offsets, Scoping, expand_update};
use rustc_hash::FxHashMap;

/// Folds of one kind may be applied to an element in any order.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain(ReduceOp),
    /// Of an unsigned integer, towards its greatest value or towards zero.
    Saturating {
        up: bool,
    },
    /// Of a float, by a comparison, which never replaces a NaN.
    Extreme {
        up: bool,
    },
}

enum Fold {
    /// These updates, one after another.
    Updates(ReduceOp, Vec<Expr>),
    /// The new value in terms of the loaded one, to be exchanged atomically.
    Exchange(Kind, Expr),
}

struct Finder {
    memory: Memory,
    offsets: Offsets,
    definitions: FxHashMap<VariableId, Expr>,
    reads: FxHashMap<VariableId, u32>,
    kinds: Vec<Kind>,
    exchanges: bool,
}

/// If a flat body does nothing to `memory` but accumulate, makes it lose no update. Returns whether it changed.
pub(super) fn rewrite(function: &mut Function, memory: Memory) -> bool {
    let (scoping, offsets, (definitions, reads, kinds)) =
        (Scoping::of(function), Offsets::of(function), Default::default());
    let mut finder = Finder { memory, offsets, definitions, reads, kinds, exchanges: false };
    for_each_expr(&function.body, &mut |expr| {
        expr.as_variable().into_iter().for_each(|variable| *finder.reads.entry(variable).or_default() += 1)
    });
    let mut updates = Vec::new();
    for_each_statement(&function.body, &mut |statement| match statement {
        Statement::Assign(variable, value) if scoping.is_temporary(*variable) => {
            finder.definitions.insert(*variable, value.clone());
        }
        Statement::Update(place, op, _) if place.memory == memory => updates.push(Kind::Plain(*op)),
        _ => {}
    });
    let mut changed = function.clone();
    let body = std::mem::take(&mut changed.body);
    changed.body = finder.block(&mut changed, body);
    crate::optimize::remove_dead_code(&mut changed);

    let is_left = |statement: &Statement| match statement {
        Statement::Parallel(_) => finder.exchanges,
        Statement::Update(..) => false,
        _ => statement.access().is_some_and(|(place, _)| place.memory == memory),
    };
    let Some(kind) = finder.kinds.first() else { return false };
    let commute = !finder.exchanges || finder.kinds.iter().chain(&updates).all(|other| other == kind);
    if !commute || any_statement(&changed.body, is_left) {
        return false;
    }
    for_each_statement_mut(&mut changed.body, &mut |statement| {
        if finder.exchanges && statement.written_memory() == Some(memory) {
            expand_update(statement, true);
        }
    });
    *function = changed;
    true
}

impl Finder {
    fn block(&mut self, function: &mut Function, block: Block) -> Block {
        let mut folds: Vec<_> = (0..block.len()).map(|at| self.fold_at(&block, at)).collect();
        Builder::block(function, |code| {
            for (mut statement, fold) in block.into_iter().zip(&mut folds) {
                match fold.take() {
                    Some((place, _, Fold::Updates(op, operands))) => {
                        self.kinds.push(Kind::Plain(op));
                        code.block.extend(
                            operands.into_iter().map(|own| Statement::Update(place.clone(), op, own)),
                        );
                    }
                    Some((place, loaded, Fold::Exchange(kind, value))) => {
                        self.kinds.push(kind);
                        self.exchanges = true;
                        exchange(code, place, loaded, value);
                    }
                    None => {
                        for inner in statement.blocks_mut() {
                            *inner = self.block(code.function, std::mem::take(inner));
                        }
                        code.push(statement);
                    }
                }
            }
        })
    }

    /// The fold that this statement ends, with its place and the variable that it loaded.
    fn fold_at(&self, block: &[Statement], at: usize) -> Option<(Place, VariableId, Fold)> {
        let (store, branch) = match &block[at] {
            Statement::If { condition, then, otherwise } => match (&then[..], &otherwise[..]) {
                ([store], []) => (store, Some((condition, true))),
                ([], [store]) => (store, Some((condition, false))),
                _ => return None,
            },
            store => (store, None),
        };
        let Statement::Store(place, value) = store else { return None };
        (place.memory == self.memory).then_some(())?;
        let load = Expr::load(value.ty, place.clone());
        let (start, loaded) =
            block[..at].iter().enumerate().rev().find_map(|(start, statement)| match statement {
                Statement::Assign(loaded, value) if *value == load => Some((start, *loaded)),
                _ => None,
            })?;
        // The element must still hold what was loaded, as far as this iteration goes.
        let (base, offset) = self.offsets.split(&place.indices[0]);
        let may_overwrite = |statement: &Statement| {
            let is_beside = statement.access().is_some_and(|(other, ty)| {
                let (other_base, other_offset) = self.offsets.split(&other.indices[0]);
                ty.bytes() == value.ty.bytes() && other_base == base && other_offset != offset
            });
            statement.written_memory() == Some(self.memory) && !is_beside
        };
        (!any_statement(&block[start..at], may_overwrite)).then_some(())?;
        let old = Expr { ty: value.ty, kind: ExprKind::Variable(loaded) };
        let fold = match branch {
            Some((condition, stores)) => self.extreme(&old, 1, condition, stores, value)?,
            None => self.chain(&old, value).or_else(|| self.selection(&old, value))?,
        };
        (value.ty.bits() >= 32 || matches!(fold, Fold::Updates(..))).then(|| (place.clone(), loaded, fold))
    }

    /// The operation that gave an atom which is read just this often.
    fn only_use(&self, atom: &Expr, reads: u32) -> Option<&Expr> {
        let variable = atom.as_variable()?;
        self.definitions.get(&variable).filter(|_| self.reads[&variable] == reads)
    }

    /// The operations from `old` to `value`, first to last, each with the operand through which `old` enters.
    fn path(&self, old: &Expr, value: &Expr, depth: u32) -> Option<Vec<(&Expr, usize)>> {
        let operation = self.only_use(value, 1)?;
        if value == old {
            return Some(Vec::new());
        }
        let operands: Vec<&Expr> = match &operation.kind {
            ExprKind::Binary(_, left, right) if left.ty == old.ty && depth > 0 => vec![left, right],
            ExprKind::Math(MathFn::MulAdd, operands) if depth > 0 => operands.iter().collect(),
            _ => return None,
        };
        operands.into_iter().enumerate().find_map(|(index, operand)| {
            let mut path = self.path(old, operand, depth - 1)?;
            path.push((operation, index));
            Some(path)
        })
    }

    fn chain(&self, old: &Expr, value: &Expr) -> Option<Fold> {
        const LONGEST: u32 = 16;
        let path = self.path(old, value, LONGEST)?;
        let step = |&(operation, index): &(&Expr, usize)| match &operation.kind {
            ExprKind::Binary(BinaryOp::Subtract, _, right) if index == 0 => {
                Some((ReduceOp::Add, Some((**right).clone().unary(UnaryOp::Negate))))
            }
            ExprKind::Binary(binary, left, right) => {
                use ReduceOp::{Add, And, Max, Min, Mul, Or, Xor};
                let op = [Add, Mul, Min, Max, And, Or, Xor]
                    .into_iter()
                    .find(|&op| BinaryOp::from(op) == *binary)?;
                Some((op, Some(if index == 0 { (**right).clone() } else { (**left).clone() })))
            }
            // One rounding cannot be split into a product and an update.
            _ => (index == 2).then_some((ReduceOp::Add, None)),
        };
        let steps: Vec<_> = path.iter().map(step).collect::<Option<_>>()?;
        let kind = match &steps[..] {
            [(first, _), rest @ ..] if rest.iter().all(|(op, _)| op == first) => {
                match steps.iter().map(|(_, operand)| operand.clone()).collect() {
                    Some(operands) => return Some(Fold::Updates(*first, operands)),
                    None => Kind::Plain(*first),
                }
            }
            [(op @ (ReduceOp::Min | ReduceOp::Max), Some(bound)), (ReduceOp::Add, Some(amount))]
                if old.ty.is_integer() && !old.ty.is_signed() =>
            {
                let up = *op == ReduceOp::Min;
                let fits = match (bound.as_constant(), amount.as_constant()) {
                    (Some(bound), Some(amount)) => {
                        bound.wrapping_add(amount) & old.ty.mask() == if up { old.ty.mask() } else { 0 }
                    }
                    _ if up => self.definitions.get(&bound.as_variable()?) == Some(&!amount.clone()),
                    _ => *amount == bound.clone().unary(UnaryOp::Negate),
                };
                fits.then_some(Kind::Saturating { up })?
            }
            _ => return None,
        };
        let nested = path.iter().fold(old.clone(), |inner, &(operation, index)| {
            let mut operands = 0..;
            operation
                .map_operands(|own| if operands.next() == Some(index) { inner.clone() } else { own.clone() })
        });
        Some(Fold::Exchange(kind, nested))
    }

    fn selection(&self, old: &Expr, value: &Expr) -> Option<Fold> {
        let ExprKind::Select(operands) = &self.only_use(value, 1)?.kind else { return None };
        let [condition, then, otherwise] = &**operands;
        let (new, kept) = if otherwise == old { (then, otherwise) } else { (otherwise, then) };
        self.extreme(old, 2, condition, otherwise == old, new).filter(|_| kept == old)
    }

    /// `new` replaces `old` where a comparison of the two has the value `replaces`.
    fn extreme(&self, old: &Expr, reads: u32, condition: &Expr, replaces: bool, new: &Expr) -> Option<Fold> {
        self.only_use(old, reads)?;
        let comparison = self.only_use(condition, 1)?;
        let ExprKind::Binary(BinaryOp::Less | BinaryOp::LessEqual, small, large) = &comparison.kind else {
            return None;
        };
        let up = [(old, new), (new, old)].iter().position(|pair| *pair == (&**small, &**large))? == 0;
        if old.ty.is_integer() {
            return Some(Fold::Updates(
                if up == replaces { ReduceOp::Max } else { ReduceOp::Min },
                vec![new.clone()],
            ));
        }
        // Were it replaced where the comparison is false, a NaN would make the order matter.
        replaces.then(|| {
            Fold::Exchange(Kind::Extreme { up }, comparison.clone().select(new.clone(), old.clone()))
        })
    }
}

/// Stores `value`, in which `loaded` stands for what the place holds, unless another iteration was quicker. Gives the
/// bits that it replaced.
pub(super) fn exchange(code: &mut Builder<'_>, place: Place, loaded: VariableId, mut value: Expr) -> Expr {
    let word = ScalarType::integer(value.ty.bits(), false);
    let first = code.fetch(word, place.clone(), AtomicOp::Load);
    let (expected, label) = (code.variable("expected", first), code.function.add_label());
    let body = Builder::block(code.function, |code| {
        let old = code.function.read(expected);
        value.rewrite(&mut |expr| {
            if expr.as_variable() == Some(loaded) {
                *expr = old.clone().into_scalar(expr.ty);
            }
        });
        let new = code.value("", value.unsigned_bits());
        code.push(Statement::when(new.clone().equals(old.clone()), vec![Statement::Break(label)]));
        let seen = code.fetch(word, place, AtomicOp::CompareExchange(old.clone(), new));
        code.push(Statement::when(seen.clone().equals(old), vec![Statement::Break(label)]));
        code.assign(expected, seen);
    });
    code.push(Statement::Loop { label, body });
    code.function.read(expected)
}
