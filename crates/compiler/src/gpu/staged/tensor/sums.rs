//! Finds the inner loops that only add up products of a row's and a column's 16-bit floats.

use super::super::grid::SIDES;
use super::super::nest::{Inner, Nest};
use crate::ir::{BinaryOp, Expr, ExprKind, Half, MathFn, ScalarType, Statement, UnaryOp, VariableId};
use crate::optimize::accesses::Direction;
use crate::optimize::variables::assigned;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most products that a step adds to one variable.
const MOST_TERMS: usize = 4;

/// All that an inner loop does.
pub(super) struct Sums {
    pub half: Half,
    /// For the rows and for the columns, each operand's bits as a derived `u16`.
    pub operands: [Vec<Expr>; 2],
    /// What each step adds to each variable.
    pub terms: Vec<(VariableId, Vec<Term>)>,
}

#[derive(Clone)]
pub(super) struct Term {
    /// Indices into [`Sums::operands`].
    pub operands: [usize; 2],
    /// Derived values that are the same in every step.
    pub factors: Vec<Expr>,
    pub is_negated: bool,
}

/// A value as terms, and the variable that they are added to if there is one, as that was when the step began.
#[derive(Clone, Default)]
struct Linear {
    start: Option<VariableId>,
    terms: Vec<Term>,
}

impl Linear {
    fn plus(mut self, other: Self) -> Option<Self> {
        self.terms.extend(other.terms);
        (self.start.and(other.start).is_none() && self.terms.len() <= MOST_TERMS).then_some(())?;
        Some(Self { start: self.start.or(other.start), ..self })
    }

    fn negated(mut self) -> Option<Self> {
        self.terms.iter_mut().for_each(|term| term.is_negated ^= true);
        self.start.is_none().then_some(self)
    }
}

struct Search<'a> {
    nest: &'a Nest,
    changed: FxHashSet<VariableId>,
    known: FxHashMap<VariableId, Linear>,
    half: Option<Half>,
    /// As `f32`s.
    operands: [Vec<Expr>; 2],
}

impl Sums {
    pub fn of(nest: &Nest, inner: &Inner) -> Option<Self> {
        let (changed, (known, half, operands)) = (assigned(&inner.body), Default::default());
        let mut search = Search { nest, changed, known, half, operands };
        for statement in &inner.body {
            let Statement::Assign(variable, value) = statement else { return None };
            let value = search.linear(value)?;
            search.known.insert(*variable, value);
        }
        let carried = search.known.into_iter().filter(|(variable, _)| !nest.within_step.contains(variable));
        let terms = carried
            .map(|(variable, value)| (value.start == Some(variable)).then_some((variable, value.terms)));
        let (mut terms, half) = (terms.collect::<Option<Vec<_>>>()?, search.half?);
        terms.sort_by_key(|&(variable, _)| variable);
        let bits = |value: Expr| match value.kind {
            ExprKind::Unary(UnaryOp::FromHalf(_), bits) => *bits,
            _ => value.unary(UnaryOp::ToHalf(half)),
        };
        Some(Self { half, operands: search.operands.map(|side| side.into_iter().map(bits).collect()), terms })
    }
}

/// What a derived value is computed as.
pub(super) fn definition<'a>(nest: &'a Nest, value: &'a Expr) -> &'a Expr {
    let own = value.as_variable().and_then(|variable| nest.accesses.get(variable)?.definition.as_ref());
    own.map_or(value, |own| definition(nest, own))
}

impl Search<'_> {
    fn linear(&mut self, value: &Expr) -> Option<Linear> {
        match &definition(self.nest, value).kind {
            ExprKind::Variable(variable) if self.changed.contains(variable) => Some(
                self.known
                    .get(variable)
                    .cloned()
                    .unwrap_or(Linear { start: Some(*variable), terms: Vec::new() }),
            ),
            ExprKind::Unary(UnaryOp::Negate, operand) => self.linear(operand)?.negated(),
            ExprKind::Binary(BinaryOp::Add, left, right) => self.linear(left)?.plus(self.linear(right)?),
            ExprKind::Binary(BinaryOp::Subtract, left, right) => {
                self.linear(left)?.plus(self.linear(right)?.negated()?)
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right) => self.product(vec![left, right]),
            ExprKind::Math(MathFn::MulAdd, all) => {
                self.product(vec![&all[0], &all[1]])?.plus(self.linear(&all[2])?)
            }
            _ => None,
        }
    }

    fn product(&mut self, parts: Vec<&Expr>) -> Option<Linear> {
        let mut parts: Vec<_> = parts.into_iter().cloned().collect();
        let (mut operands, mut factors, mut is_negated) = ([None; 2], Vec::new(), false);
        while let Some(part) = parts.pop() {
            let (strides, value) = (self.nest.accesses.strides(&part)?, definition(self.nest, &part));
            match &value.kind {
                _ if !strides.moves(Direction::Step) => {
                    factors.push(part);
                    continue;
                }
                ExprKind::Binary(BinaryOp::Multiply, left, right) => {
                    parts.extend([(**left).clone(), (**right).clone()]);
                    continue;
                }
                ExprKind::Unary(UnaryOp::Negate, operand) => {
                    is_negated ^= true;
                    parts.push((**operand).clone());
                    continue;
                }
                ExprKind::Unary(UnaryOp::FromHalf(half), _) if *self.half.get_or_insert(*half) == *half => {}
                // Both formats hold every byte.
                ExprKind::Cast(whole) if whole.ty.bits() <= 8 && value.ty == ScalarType::F32 => {}
                _ => return None,
            }
            let [along_rows, along_columns] = SIDES.map(|side| strides.moves(side));
            let side = usize::from(along_columns);
            (along_rows != along_columns && operands[side].is_none()).then_some(())?;
            let known = &mut self.operands[side];
            operands[side] = Some(known.iter().position(|own| own == value).unwrap_or_else(|| {
                known.push(value.clone());
                known.len() - 1
            }));
        }
        Some(Linear {
            start: None,
            terms: vec![Term { operands: [operands[0]?, operands[1]?], factors, is_negated }],
        })
    }
}
