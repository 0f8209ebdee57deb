//! Splits off the part of an axis that is away from its edges, where a stencil's clamps and tests are idle.
//!
//! Wherever the body compares `counter + offset` with a fixed value, this pass guesses the outcome that holds in
//! the middle of the axis and works out for which counters the guess is right. A wrong guess costs only speed.

use super::scoping::Scoping;
use crate::ir::{
    BinaryOp, Expr, ExprKind, ParallelLoop, ScalarType, Statement, VariableId, for_each_statement_mut,
};
use rustc_hash::FxHashMap;

/// Bounds are computed in `i64`. The interior is empty unless every fixed value is nearer to zero than this.
const LARGEST_VALUE: i128 = 1 << 48;
/// A constant below this is taken for the axis's lower edge, and anything else for its upper edge.
const NEAR_START: i128 = 32;
/// The most operations in one fixed value or offset.
const MOST_OPERATIONS: usize = 12;
const WIDE: ScalarType = ScalarType::I64;

/// A range of one counter, and a simpler body for it.
#[derive(Clone, Debug)]
pub struct Interior {
    /// The first counter inside: a `usize` that reads only arguments and captured scalars.
    pub start: Expr,
    /// The first counter past it, of the same form. `start <= end <= count`.
    pub end: Expr,
    /// The body for counters in `start..end`. It declares all that the original does, with the same ids.
    pub inside: ParallelLoop,
}

/// The interior of one axis of a simplified loop, if the body is simpler there.
pub fn interior(body: &ParallelLoop, axis: usize) -> Option<Interior> {
    let (counter, count) = (body.function.read(body.axes[axis].counter), &body.axes[axis].count);
    let mut split = Split::new(counter);
    split.shifted.insert(body.axes[axis].counter, Shifted::default());
    let scoping = Scoping::of(&body.function);
    let mut inside = body.clone();
    for_each_statement_mut(&mut inside.function.body, &mut |statement| {
        if let Statement::Assign(variable, operation) = statement
            && scoping.is_temporary(*variable)
        {
            split.visit(*variable, operation);
        }
    });
    if split.limits.is_empty() {
        return None;
    }
    super::simplify(&mut inside.function);
    let (start, end) = split.bounds(count);
    Some(Interior { start, end, inside })
}

/// A constant plus or minus fixed values.
#[derive(Clone, Default, PartialEq)]
struct Sum {
    constant: i128,
    values: Vec<(BinaryOp, Expr)>,
}

impl Sum {
    fn with(mut self, op: BinaryOp, other: &Sum) -> Self {
        let flip = |inner| if inner == op { BinaryOp::Add } else { BinaryOp::Subtract };
        self.constant += if op == BinaryOp::Add { other.constant } else { -other.constant };
        self.values.extend(other.values.iter().map(|(inner, value)| (flip(*inner), value.clone())));
        self
    }

    fn constant(constant: i128) -> Self {
        Self { constant, values: Vec::new() }
    }
}

/// The counter is at least the sum, or is below it.
#[derive(Clone, PartialEq)]
enum Limit {
    From(Sum),
    Before(Sum),
}

/// A value that is `counter + offset` while the counter keeps to `limits`.
#[derive(Clone, Default)]
struct Shifted {
    offset: Sum,
    limits: Vec<Limit>,
}

struct Split {
    counter: Expr,
    shifted: FxHashMap<VariableId, Shifted>,
    /// Temporaries that all iterations share, written out over arguments and captured scalars.
    fixed: FxHashMap<VariableId, Expr>,
    limits: Vec<Limit>,
}

impl Split {
    fn new(counter: Expr) -> Self {
        Self { counter, shifted: FxHashMap::default(), fixed: FxHashMap::default(), limits: Vec::new() }
    }

    fn visit(&mut self, variable: VariableId, operation: &mut Expr) {
        if let Some(tree) = self.fixed_tree(operation) {
            self.fixed.insert(variable, tree);
        } else if let Some(shifted) = self.shift(operation) {
            self.shifted.insert(variable, shifted);
        }
    }

    fn fixed_tree(&self, operation: &Expr) -> Option<Expr> {
        use ExprKind::{Binary, Load, Query, Variable};
        let mut tree = operation.clone();
        tree.rewrite(&mut |expr| {
            if let Some(fixed) = expr.as_variable().and_then(|variable| self.fixed.get(&variable)) {
                *expr = fixed.clone();
            }
        });
        let mut operations = 0;
        let unfit = tree.any(|expr| {
            operations += usize::from(!expr.is_atom());
            let may_fault = matches!(&expr.kind, Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor)
                if !divisor.is_safe_divisor());
            may_fault || expr.ty.is_float() || matches!(expr.kind, Variable(_) | Load(_) | Query(_))
        });
        (!unfit && operations <= MOST_OPERATIONS).then_some(tree)
    }

    /// A fixed integer atom. With `signed`, a constant is read as negative if its top bit is set.
    fn sum(&self, atom: &Expr, signed: bool) -> Option<Sum> {
        match atom.as_constant() {
            _ if !atom.ty.is_integer() => None,
            Some(bits) => {
                let ty = if signed { ScalarType::integer(atom.ty.bits(), true) } else { atom.ty };
                Some(Sum::constant(ty.number(bits))).filter(|sum| sum.constant.abs() < LARGEST_VALUE)
            }
            None => Some(Sum { constant: 0, values: vec![(BinaryOp::Add, self.fixed_tree(atom)?)] }),
        }
    }

    fn shifted(&self, atom: &Expr) -> Option<Shifted> {
        let shifted = self.shifted.get(&atom.as_variable()?)?;
        (shifted.limits.len() + shifted.offset.values.len() <= 2 * MOST_OPERATIONS).then(|| shifted.clone())
    }

    /// Follows the counter through `operation`, and simplifies it where it tests an edge.
    fn shift(&mut self, operation: &mut Expr) -> Option<Shifted> {
        let ty = operation.ty;
        let (op, left, right) = match &operation.kind {
            ExprKind::Cast(operand) if ty.is_integer() => {
                let shifted = within(self.shifted(operand)?, ty);
                // With nothing in between that wraps, the vectoriser can see consecutive indices.
                if !self.limits.is_empty()
                    && shifted.offset.values.is_empty()
                    && ty.bits() > operand.ty.bits()
                {
                    self.keep_to(shifted.limits.clone());
                    *operation = self.counter.clone().cast(ty) + Expr::integer(ty, shifted.offset.constant);
                }
                return Some(shifted);
            }
            ExprKind::Binary(op, left, right) => (*op, &**left, &**right),
            _ => return None,
        };
        let swapped = self.shifted(left).is_none();
        let (moving, other) = if swapped { (right, left) } else { (left, right) };
        let (shifted, fixed) = (self.shifted(moving)?, self.sum(other, op == BinaryOp::Add)?);
        if op == BinaryOp::Add || op == BinaryOp::Subtract && !swapped {
            return Some(within(Shifted { offset: shifted.offset.with(op, &fixed), ..shifted }, ty));
        }
        let at_start = fixed.values.is_empty() && fixed.constant < NEAR_START;
        let meeting = fixed.with(BinaryOp::Subtract, &shifted.offset);
        let past = meeting.clone().with(BinaryOp::Add, &Sum::constant(1));
        let (limit, simpler) = match op {
            BinaryOp::Max => (Limit::From(meeting), moving.clone()),
            BinaryOp::Min => (Limit::Before(past), moving.clone()),
            BinaryOp::Equal | BinaryOp::NotEqual => (
                if at_start { Limit::From(past) } else { Limit::Before(meeting) },
                Expr::boolean(op == BinaryOp::NotEqual),
            ),
            BinaryOp::Less | BinaryOp::LessEqual => {
                let change = if (op == BinaryOp::Less) == swapped { past } else { meeting };
                (
                    if at_start { Limit::From(change) } else { Limit::Before(change) },
                    Expr::boolean(at_start == swapped),
                )
            }
            _ => return None,
        };
        self.keep_to(shifted.limits.iter().cloned().chain([limit]));
        *operation = simpler;
        ty.is_integer().then_some(shifted)
    }

    fn keep_to(&mut self, limits: impl IntoIterator<Item = Limit>) {
        for limit in limits {
            if !self.limits.contains(&limit) {
                self.limits.push(limit);
            }
        }
    }

    fn bounds(&self, count: &Expr) -> (Expr, Expr) {
        let mut values = vec![count.clone()];
        let whole = count.clone().cast(WIDE);
        let (mut from, mut before) = (Vec::new(), vec![whole.clone()]);
        let (mut constant_from, mut constant_before) = (0, LARGEST_VALUE);
        for limit in &self.limits {
            let (Limit::From(sum) | Limit::Before(sum)) = limit;
            let total = sum.values.iter().fold(Expr::integer(WIDE, sum.constant), |total, (op, value)| {
                values.extend((!values.contains(value)).then(|| value.clone()));
                total.binary(*op, value.clone().cast(WIDE))
            });
            match (limit, sum.values.is_empty()) {
                (Limit::From(_), true) => constant_from = constant_from.max(sum.constant),
                (Limit::Before(_), true) => constant_before = constant_before.min(sum.constant),
                (Limit::From(_), false) => from.push(total),
                (Limit::Before(_), false) => before.push(total),
            }
        }
        let fold = |op, first, rest: Vec<Expr>| {
            rest.into_iter().fold(Expr::integer(WIDE, first), |a, b| a.binary(op, b))
        };
        let small = values.into_iter().filter(|value| value.ty.bits() == 64).fold(
            Expr::boolean(true),
            |small, value| {
                let bias = if value.ty.is_signed() { LARGEST_VALUE } else { 0 };
                let biased = value.cast(ScalarType::U64) + Expr::integer(ScalarType::U64, bias);
                small & biased.less(Expr::integer(ScalarType::U64, LARGEST_VALUE + bias))
            },
        );
        let zero = Expr::constant(WIDE, 0);
        let end = small
            .select(fold(BinaryOp::Min, constant_before, before).binary(BinaryOp::Max, zero.clone()), zero);
        let start = fold(BinaryOp::Max, constant_from, from).binary(BinaryOp::Min, end.clone());
        (start.cast(count.ty), end.cast(count.ty))
    }
}

/// Adds the limits within which `shifted` fits `ty`.
fn within(mut shifted: Shifted, ty: ScalarType) -> Shifted {
    let (least, greatest) = ty.limits();
    let at = |value| Sum::constant(value).with(BinaryOp::Subtract, &shifted.offset);
    let from = (least > -LARGEST_VALUE).then(|| Limit::From(at(least)));
    let before = (greatest < LARGEST_VALUE).then(|| Limit::Before(at(greatest + 1)));
    shifted.limits.extend(from.into_iter().chain(before));
    shifted
}
