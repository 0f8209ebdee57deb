//! Splits off the part of an axis that is away from its edges, where a stencil's clamps and tests are idle.
//!
//! Wherever the body compares `counter + offset` with a fixed value, this pass guesses the outcome that holds in
//! the middle of the axis and works out for which counters the guess is right. A wrong guess costs only speed.

use super::scoping::Scoping;
use crate::ir::{BinaryOp, Expr, ExprKind, ParallelLoop, ScalarType, Statement, VariableId};
use rustc_hash::FxHashMap;

/// Bounds are computed in `i64`. The interior is empty unless every fixed value is nearer to zero than this.
const LARGEST_VALUE: i128 = 1 << 48;
/// A constant below this is taken for the axis's lower edge, and anything else for its upper edge.
const NEAR_START: i128 = 32;
/// The most operations in one fixed value or offset.
const MOST_OPERATIONS: usize = 12;
/// The same where they bound an inner loop, which pays for them. The length of `-r..=r` takes some dozens.
const MOST_FOR_WINDOWS: usize = 128;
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
    find(body, axis, false)
}

/// The same, where offsets may also come from the counters of inner loops, as those of a window of any size do.
pub(crate) fn interior_of_windows(body: &ParallelLoop, axis: usize) -> Option<Interior> {
    find(body, axis, true)
}

fn find(body: &ParallelLoop, axis: usize, follows_loops: bool) -> Option<Interior> {
    let (counter, count) = (body.function.read(body.axes[axis].counter), &body.axes[axis].count);
    let mut split = Split::new(counter, follows_loops);
    split.shifted.insert(body.axes[axis].counter, Shifted::default());
    let scoping = Scoping::of(&body.function);
    let mut inside = body.clone();
    split.visit_block(&mut inside.function.body, &scoping);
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

/// The least and the greatest that something may be.
#[derive(Clone, Default)]
struct Between([Sum; 2]);

impl Between {
    fn exactly(sum: Sum) -> Self {
        Self([sum.clone(), sum])
    }

    fn with(self, op: BinaryOp, other: &Self) -> Self {
        let ([low, high], turned) = (self.0, usize::from(op == BinaryOp::Subtract));
        Self([low.with(op, &other.0[turned]), high.with(op, &other.0[1 - turned])])
    }

    fn plus(self, constant: i128) -> Self {
        self.with(BinaryOp::Add, &Self::exactly(Sum::constant(constant)))
    }

    fn as_constant(&self) -> Option<i128> {
        let [low, high] = &self.0;
        (low == high && low.values.is_empty()).then_some(low.constant)
    }

    /// That the counter is at least any of these.
    fn at_least(self) -> Limit {
        let [_, high] = self.0;
        Limit::From(high)
    }

    /// That it is below any of them.
    fn below(self) -> Limit {
        let [low, _] = self.0;
        Limit::Before(low)
    }
}

/// The counter is at least the sum, or is below it. Or else the sum is not negative, or the interior is empty.
#[derive(Clone, PartialEq)]
enum Limit {
    From(Sum),
    Before(Sum),
    Holds(Sum),
}

/// A value that is `counter + offset`, or else just the offset, while the `limits` are kept.
#[derive(Clone, Default)]
struct Shifted {
    offset: Between,
    limits: Vec<Limit>,
}

impl Shifted {
    fn with(mut self, op: BinaryOp, other: Self) -> Self {
        self.limits.extend(other.limits);
        Self { offset: self.offset.with(op, &other.offset), ..self }
    }

    fn is_small(&self) -> bool {
        self.offset.0.iter().all(|sum| self.limits.len() + sum.values.len() <= 2 * MOST_OPERATIONS)
    }
}

struct Split {
    counter: Expr,
    follows_loops: bool,
    shifted: FxHashMap<VariableId, Shifted>,
    /// Inner loops' counters, and their sums with fixed values.
    stepped: FxHashMap<VariableId, Shifted>,
    /// Temporaries that all iterations share, written out over arguments and captured scalars.
    fixed: FxHashMap<VariableId, Expr>,
    limits: Vec<Limit>,
}

impl Split {
    fn new(counter: Expr, follows_loops: bool) -> Self {
        let (shifted, stepped, fixed, limits) = Default::default();
        Self { counter, follows_loops, shifted, stepped, fixed, limits }
    }

    fn visit_block(&mut self, block: &mut [Statement], scoping: &Scoping) {
        for statement in block {
            match statement {
                Statement::Assign(variable, operation) if scoping.is_temporary(*variable) => {
                    self.visit(*variable, operation)
                }
                Statement::For { counter, start, end, .. }
                    if self.follows_loops && scoping.is_temporary(*counter) =>
                {
                    if let Some((start, end)) = self.sum(start, false).zip(self.sum(end, false)) {
                        let offset = Between([start, end.with(BinaryOp::Subtract, &Sum::constant(1))]);
                        self.stepped.insert(*counter, Shifted { offset, limits: Vec::new() });
                    }
                }
                _ => {}
            }
            statement.blocks_mut().for_each(|inner| self.visit_block(inner, scoping));
        }
    }

    fn visit(&mut self, variable: VariableId, operation: &mut Expr) {
        if let Some(tree) = self.fixed_tree(operation) {
            self.fixed.insert(variable, tree);
        } else if let Some(shifted) = self.shift(operation) {
            self.shifted.insert(variable, shifted);
        } else if let Some(stepped) = self.step(operation) {
            self.stepped.insert(variable, stepped);
        }
    }

    /// An integer atom that does not follow the counter. `signed` is as for [`Self::sum`].
    fn offset(&self, atom: &Expr, signed: bool) -> Option<Shifted> {
        let fixed =
            || Some(Shifted { offset: Between::exactly(self.sum(atom, signed)?), limits: Vec::new() });
        let stepped = atom.as_variable().and_then(|variable| self.stepped.get(&variable));
        stepped.filter(|own| own.is_small()).cloned().or_else(fixed)
    }

    /// Follows an inner loop's counter through `operation`.
    fn step(&self, operation: &Expr) -> Option<Shifted> {
        (!self.stepped.is_empty() && operation.ty.is_integer()).then_some(())?;
        let mut stepped = match &operation.kind {
            ExprKind::Cast(operand) => self.offset(operand, false)?,
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right) => {
                self.offset(left, false)?.with(*op, self.offset(right, *op == BinaryOp::Add)?)
            }
            _ => return None,
        };
        let ((least, greatest), [low, high]) = (operation.ty.limits(), stepped.offset.0.clone());
        let above = (least > -LARGEST_VALUE).then(|| low.with(BinaryOp::Subtract, &Sum::constant(least)));
        let below =
            (greatest < LARGEST_VALUE).then(|| Sum::constant(greatest).with(BinaryOp::Subtract, &high));
        stepped.limits.extend(above.into_iter().chain(below).map(Limit::Holds));
        Some(stepped)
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
        let most = if self.follows_loops { MOST_FOR_WINDOWS } else { MOST_OPERATIONS };
        (!unfit && operations <= most).then_some(tree)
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
        self.shifted.get(&atom.as_variable()?).filter(|own| own.is_small()).cloned()
    }

    /// Follows the counter through `operation`, and simplifies it where it tests an edge.
    fn shift(&mut self, operation: &mut Expr) -> Option<Shifted> {
        let ty = operation.ty;
        let (op, left, right) = match &operation.kind {
            ExprKind::Cast(operand) if ty.is_integer() => {
                let shifted = within(self.shifted(operand)?, ty);
                // With nothing in between that wraps, the vectoriser can see consecutive indices.
                if !self.limits.is_empty()
                    && let Some(offset) = shifted.offset.as_constant()
                    && ty.bits() > operand.ty.bits()
                {
                    self.keep_to(shifted.limits.clone());
                    *operation = self.counter.clone().cast(ty) + Expr::integer(ty, offset);
                }
                return Some(shifted);
            }
            ExprKind::Binary(op, left, right) => (*op, &**left, &**right),
            _ => return None,
        };
        let swapped = self.shifted(left).is_none();
        let (moving, other) = if swapped { (right, left) } else { (left, right) };
        let shifted = self.shifted(moving)?;
        if op == BinaryOp::Add || op == BinaryOp::Subtract && !swapped {
            return Some(within(shifted.with(op, self.offset(other, op == BinaryOp::Add)?), ty));
        }
        let fixed = self.sum(other, false)?;
        let at_start = fixed.values.is_empty() && fixed.constant < NEAR_START;
        let meeting = Between::exactly(fixed).with(BinaryOp::Subtract, &shifted.offset);
        let past = meeting.clone().plus(1);
        let (limit, simpler) = match op {
            BinaryOp::Max => (meeting.at_least(), moving.clone()),
            BinaryOp::Min => (past.below(), moving.clone()),
            BinaryOp::Equal | BinaryOp::NotEqual => (
                if at_start { past.at_least() } else { meeting.below() },
                Expr::boolean(op == BinaryOp::NotEqual),
            ),
            BinaryOp::Less | BinaryOp::LessEqual => {
                let change = if (op == BinaryOp::Less) == swapped { past } else { meeting };
                (
                    if at_start { change.at_least() } else { change.below() },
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
            let (Limit::From(sum) | Limit::Before(sum) | Limit::Holds(sum)) = limit;
            let total = sum.values.iter().fold(Expr::integer(WIDE, sum.constant), |total, (op, value)| {
                values.extend((!values.contains(value)).then(|| value.clone()));
                total.binary(*op, value.clone().cast(WIDE))
            });
            match (limit, sum.values.is_empty()) {
                (Limit::From(_), true) => constant_from = constant_from.max(sum.constant),
                (Limit::Before(_), true) => constant_before = constant_before.min(sum.constant),
                (Limit::From(_), false) => from.push(total),
                (Limit::Before(_), false) => before.push(total),
                (Limit::Holds(_), _) => {
                    let zero = Expr::constant(WIDE, 0);
                    before.push(total.less(zero.clone()).select(zero, whole.clone()))
                }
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
    let at = |value| Between::exactly(Sum::constant(value)).with(BinaryOp::Subtract, &shifted.offset);
    let from = (least > -LARGEST_VALUE).then(|| at(least).at_least());
    let before = (greatest < LARGEST_VALUE).then(|| at(greatest + 1).below());
    shifted.limits.extend(from.into_iter().chain(before));
    shifted
}
