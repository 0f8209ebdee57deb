//! What the sums and products behind an index say of its place among its neighbours.

use super::scoping::Scoping;
use crate::ir::for_each_statement;
use crate::ir::{Area, BinaryOp, Expr, ExprKind, Function, Memory, Place, ScalarType, Statement, VariableId};
use kernel_abi::{Parameter, ParameterKind};
use rustc_hash::{FxHashMap, FxHashSet};

/// The widest load.
const MOST_PACK_BYTES: u32 = 16;

/// Facts about a body's integer temporaries. They hold in wrapping arithmetic.
#[derive(Default)]
pub(crate) struct Offsets {
    sums: FxHashMap<VariableId, (Expr, i32)>,
    low_zeros: FxHashMap<VariableId, u32>,
    temporaries: FxHashSet<VariableId>,
}

/// A part of one element of a buffer, which is aligned to its size and holds several scalars.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Pack {
    pub parameter: u32,
    /// It starts at `base + offset`, counted in `unit`s.
    pub base: Expr,
    pub offset: i32,
    pub unit: ScalarType,
    pub bytes: u32,
}

impl Offsets {
    pub fn of(function: &Function) -> Self {
        let (scoping, mut offsets) = (Scoping::of(function), Self::default());
        for_each_statement(&function.body, &mut |statement| {
            if let Statement::Assign(variable, value) = statement
                && value.ty.is_integer()
                && scoping.is_temporary(*variable)
            {
                offsets.temporaries.insert(*variable);
                offsets.note(*variable, value, &scoping);
            }
        });
        offsets
    }

    fn note(&mut self, variable: VariableId, value: &Expr, scoping: &Scoping) {
        let zeros = match &value.kind {
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
                if let Some(term) = right.as_constant().filter(|_| is_steady(left, scoping)) {
                    let term = ScalarType::integer(value.ty.bits(), true).number(term);
                    let (base, earlier) = self.split(left);
                    let offset = i128::from(earlier) + if *op == BinaryOp::Add { term } else { -term };
                    if offset.abs() < Place::MOST_OFFSET.into() {
                        self.sums.insert(variable, (base, offset as i32));
                    }
                }
                self.low_zeros(left).min(self.low_zeros(right))
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right) => self.low_zeros(left) + self.low_zeros(right),
            ExprKind::Cast(operand) if operand.ty.is_integer() => self.low_zeros(operand),
            _ => return,
        };
        self.low_zeros.insert(variable, zeros.min(value.ty.bits()));
    }

    /// Whether it is an integer with one assignment, which every read sees.
    pub fn is_temporary(&self, variable: VariableId) -> bool {
        self.temporaries.contains(&variable)
    }

    /// An integer as another and a constant to add to it, which is within [`Place::MOST_OFFSET`].
    pub fn split(&self, value: &Expr) -> (Expr, i32) {
        if let ExprKind::Binary(BinaryOp::Add, base, term) = &value.kind
            && let Some(term) = term
                .as_constant()
                .filter(|&term| term < Place::MOST_OFFSET.into() && base.as_variable().is_some())
        {
            return ((**base).clone(), term as i32);
        }
        let sum = value.as_variable().and_then(|variable| self.sums.get(&variable));
        sum.cloned().unwrap_or_else(|| (value.clone(), 0))
    }

    /// How many of a temporary's or a constant's low bits are known to be zero.
    fn low_zeros(&self, value: &Expr) -> u32 {
        let known = value.as_variable().and_then(|variable| self.low_zeros.get(&variable).copied());
        known.or(value.as_constant().map(u64::trailing_zeros)).unwrap_or(0)
    }

    /// The pack that holds the `ty` at `place`, if that lies at a known place in one, and how many bytes into it.
    pub fn pack(&self, place: &Place, ty: ScalarType, parameters: &[Parameter]) -> Option<(Pack, u32)> {
        let Memory::Area(Area::Buffer(parameter)) = place.memory else { return None };
        let ParameterKind::Buffer { element_bytes, .. } = parameters[parameter as usize].kind else {
            return None;
        };
        place.indices[0].as_variable()?;
        let (base, offset) = self.split(&place.indices[0]);
        let alignment = ty.bytes() << self.low_zeros(&base).min(MOST_PACK_BYTES.ilog2());
        let bytes = 1 << (element_bytes | alignment | MOST_PACK_BYTES).trailing_zeros();
        if bytes <= ty.bytes() {
            return None;
        }
        let within = offset.rem_euclid((bytes / ty.bytes()) as i32);
        let unit = ScalarType::integer(ty.bits(), false);
        Some((Pack { parameter, base, offset: offset - within, unit, bytes }, within as u32 * ty.bytes()))
    }
}

/// Whether it costs little, and has the same value wherever a temporary that was made of it can be read.
fn is_steady(value: &Expr, scoping: &Scoping) -> bool {
    match &value.kind {
        ExprKind::Variable(variable) => scoping.is_temporary(*variable) || scoping.is_input(*variable),
        ExprKind::Cast(operand) => matches!(operand.kind, ExprKind::Query(_)),
        _ => value.is_atom(),
    }
}
