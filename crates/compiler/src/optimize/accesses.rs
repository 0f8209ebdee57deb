//! How values, and so the places that a loop accesses, move with its coordinates.
//!
//! A *derived* value follows from the coordinates and from memory that the loop never writes. It is computed wherever
//! its coordinates are in range, with no condition, so any invocation may compute it at any time.

use crate::ir::{BinaryOp, Expr, ExprKind, Memory, Place, ScalarType, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The longest stride at which neighbours still share cache lines, as the fields of small elements do.
const LONGEST_DENSE_STRIDE: i32 = 4;

/// A coordinate, which counts from zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    /// All axes before the last two.
    Plane,
    /// The last axis but one.
    Row,
    /// The last axis.
    Column,
    /// An inner loop.
    Step,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::Plane, Self::Row, Self::Column, Self::Step];
}

/// What a value gains, in wrapping arithmetic, from one more in each direction, where that is a constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Strides {
    always: [Option<i32>; 4],
    /// Except where a remainder wraps or a clamp holds. It decides only how lanes lie.
    mostly: [Option<i32>; 4],
}

fn is_short(stride: Option<i32>) -> bool {
    stride.is_some_and(|stride| (1..=LONGEST_DENSE_STRIDE).contains(&stride.saturating_abs()))
}

impl Strides {
    pub const FIXED: Self = Self { always: [Some(0); 4], mostly: [Some(0); 4] };

    pub fn along(self, direction: Direction) -> Option<i32> {
        self.always[direction as usize]
    }

    pub fn moves(self, direction: Direction) -> bool {
        self.along(direction) != Some(0)
    }

    /// Whether it differs between iterations.
    pub fn is_private(self) -> bool {
        [Direction::Plane, Direction::Row, Direction::Column].into_iter().any(|axis| self.moves(axis))
    }

    /// For an index: whether all neighbours in this direction lie side by side, and so apart.
    pub fn is_dense(self, direction: Direction) -> bool {
        is_short(self.along(direction))
    }

    /// The same of most neighbours.
    pub fn is_near(self, direction: Direction) -> bool {
        is_short(self.mostly[direction as usize])
    }

    /// For an index: whether they may lie far apart.
    pub fn is_sparse(self, direction: Direction) -> bool {
        self.moves(direction) && !self.is_dense(direction)
    }

    /// The same of most neighbours.
    pub fn is_far(self, direction: Direction) -> bool {
        self.moves(direction) && !self.is_near(direction)
    }

    /// Strides that cancel do not give zero, since the value still takes its coordinate to compute.
    fn combine(self, other: Self, combine: impl Fn(i32, i32) -> Option<i32>) -> Self {
        let each = |own: [Option<i32>; 4], other: [Option<i32>; 4]| {
            [0, 1, 2, 3].map(|direction| match (own[direction]?, other[direction]?) {
                (0, 0) => Some(0),
                (own, other) => combine(own, other).filter(|&stride| stride != 0),
            })
        };
        Self { always: each(self.always, other.always), mostly: each(self.mostly, other.mostly) }
    }

    /// Those of a quotient, a remainder or a clamp of this value by another.
    fn cut(self, op: BinaryOp, other: Self) -> Self {
        let mostly =
            [0, 1, 2, 3].map(|direction| match (op, self.mostly[direction], other.mostly[direction]) {
                (_, Some(0), Some(0)) => Some(0),
                (BinaryOp::Divide, own, Some(0)) => is_short(own).then_some(0),
                (BinaryOp::Min | BinaryOp::Max, Some(0), own) | (_, own, Some(0)) => own,
                _ => None,
            });
        Self { mostly, ..self.combine(other, |_, _| None) }
    }
}

pub(crate) struct Derived {
    /// In terms of other derived values. A coordinate has none.
    pub definition: Option<Expr>,
    pub strides: Strides,
    /// Whether it takes a load to compute.
    pub loads: bool,
}

/// The derived values of one loop.
pub(crate) struct Accesses {
    /// The `u32` variable that stands for each direction's coordinate.
    pub coordinates: [VariableId; 4],
    pub written: FxHashSet<Memory>,
    /// Whether integers of 32 bits are taken not to wrap. A stride is then only that of the low 32 bits.
    pub is_hopeful: bool,
    derived: FxHashMap<VariableId, Derived>,
}

impl Accesses {
    pub fn new(coordinates: [VariableId; 4], written: FxHashSet<Memory>) -> Self {
        let unit = |own: usize| {
            let always = [0, 1, 2, 3].map(|direction| Some((direction == own).into()));
            let strides = Strides { always, mostly: always };
            (coordinates[own], Derived { definition: None, strides, loads: false })
        };
        Self { coordinates, written, is_hopeful: false, derived: (0..4).map(unit).collect() }
    }

    pub fn get(&self, variable: VariableId) -> Option<&Derived> {
        self.derived.get(&variable)
    }

    /// Notes that a variable always has this value, if that is derived.
    pub fn define(&mut self, variable: VariableId, value: &Expr) -> bool {
        let Some(strides) = self.strides(value) else { return false };
        let loads = value.any(|part| match part.kind {
            ExprKind::Variable(operand) => self.derived[&operand].loads,
            _ => matches!(part.kind, ExprKind::Load(_)),
        });
        self.derived.insert(variable, Derived { definition: Some(value.clone()), strides, loads });
        true
    }

    /// `None` unless the value is derived.
    pub fn strides(&self, value: &Expr) -> Option<Strides> {
        use BinaryOp::{Divide, Max, Min, Remainder};
        let is_integer = value.ty.is_integer();
        match &value.kind {
            ExprKind::Variable(variable) => Some(self.get(*variable)?.strides),
            ExprKind::Load(place) if self.written.contains(&place.memory) => None,
            ExprKind::Binary(BinaryOp::Add, left, right) if is_integer => {
                Some(self.strides(left)?.combine(self.strides(right)?, i32::checked_add))
            }
            ExprKind::Binary(BinaryOp::Subtract, left, right) if is_integer => {
                Some(self.strides(left)?.combine(self.strides(right)?, i32::checked_sub))
            }
            ExprKind::Binary(BinaryOp::Multiply, left, right)
                if is_integer && let Some(bits) = right.as_constant() =>
            {
                let factor = ScalarType::integer(value.ty.bits(), true).number(bits);
                let scale = |stride: i32, _| (i128::from(stride) * factor).try_into().ok();
                Some(self.strides(left)?.combine(Strides::FIXED, scale))
            }
            ExprKind::Binary(op @ (Divide | Remainder | Min | Max), left, right) if is_integer => {
                Some(self.strides(left)?.cut(*op, self.strides(right)?))
            }
            ExprKind::Cast(operand) if is_integer && self.keeps_strides(operand, value.ty) => {
                self.strides(operand)
            }
            _ => {
                let mut all = Some(Strides::FIXED);
                value.for_each_operand(|operand| {
                    all = all.and_then(|all| Some(all.combine(self.strides(operand)?, |_, _| None)))
                });
                all
            }
        }
    }

    /// A wider type would show where a value has wrapped, which a coordinate never has.
    fn keeps_strides(&self, operand: &Expr, ty: ScalarType) -> bool {
        let is_coordinate =
            operand.as_variable().is_some_and(|variable| self.coordinates.contains(&variable));
        let is_hoped = self.is_hopeful && operand.ty.bits() >= 32;
        operand.ty.is_integer() && (ty.bits() <= operand.ty.bits() || is_coordinate || is_hoped)
    }

    /// The derived loads from areas that these variables need, with the strides of their indices. Those that only
    /// another's index needs are left out.
    pub fn loads(&self, mut variables: Vec<VariableId>) -> Vec<(VariableId, Strides)> {
        let (mut loads, mut seen) = (Vec::new(), FxHashSet::default());
        while let Some(variable) = variables.pop() {
            let derived = self.get(variable).filter(|derived| derived.loads && seen.insert(variable));
            let Some(value) = derived.and_then(|derived| derived.definition.as_ref()) else { continue };
            match &value.kind {
                ExprKind::Load(Place { memory: Memory::Area(_), indices }) => {
                    loads.extend(self.strides(&indices[0]).map(|index| (variable, index)))
                }
                _ => value.walk(&mut |part| variables.extend(part.as_variable())),
            }
        }
        loads.sort_by_key(|&(variable, _)| variable);
        loads
    }
}
