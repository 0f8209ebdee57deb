//! Exact integers that are fixed for a whole loop, and the inequalities between them that a guard will check.

use crate::ir::{BinaryOp, Expr, ExprKind, ParallelLoop, ScalarType, VariableId};
use kernel_abi::guard::Term;
use kernel_abi::{Guard, Parameter, ParameterKind, Source};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// An inequality that fails even for small counts and scalars and long buffers is likely to fail on real runs,
/// and would then send them all to the general form. These are the values that it is tried on.
const SAMPLE_COUNT: i128 = 8;
const SAMPLE_SCALAR: i128 = 16;
const SAMPLE_LENGTH: i128 = 1 << 20;
/// By how much those grow where strides are put in order.
const LARGE: f64 = 64.0;

/// A [`Term`] of some [`Assumptions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct TermId(u32);

/// The inequalities `first <= second` on which a conclusion rests.
pub(crate) type Needs = BTreeSet<(TermId, TermId)>;

#[derive(Clone)]
struct Known {
    term: Term,
    /// The least and greatest value on any run, where they fit an `i128`.
    limits: Option<(i128, i128)>,
    sample: Option<i128>,
    /// Its value where all sizes are large, so that a product exceeds its factors.
    size: f64,
    /// Whether it is as large as a wide type's limit, as the bound of an index from memory is.
    is_vast: bool,
}

/// What one form of a loop takes for granted.
#[derive(Clone)]
pub(crate) struct Assumptions {
    allowed: bool,
    /// Whether even an unlikely inequality is relied on, since a likelier form stands behind this one.
    pub is_hopeful: bool,
    /// The least and greatest value of variables that the body is given.
    pub inputs: Vec<(VariableId, [TermId; 2])>,
    parameters: Vec<ParameterKind>,
    size_type: ScalarType,
    counts: Vec<Source>,
    known: Vec<Known>,
    numbers: FxHashMap<Term, TermId>,
    adopted: Needs,
}

impl Assumptions {
    /// For a form that a guard protects.
    pub fn guarded(parameters: &[Parameter], body: &ParallelLoop) -> Self {
        Self {
            allowed: true,
            is_hopeful: false,
            inputs: Vec::new(),
            parameters: parameters.iter().map(|parameter| parameter.kind).collect(),
            size_type: body.axes[0].count.ty,
            counts: body.axes.iter().filter_map(|axis| axis.count.as_source()).collect(),
            known: Vec::new(),
            numbers: FxHashMap::default(),
            adopted: Needs::new(),
        }
    }

    /// For a form that must be right for any arguments.
    pub fn none(parameters: &[Parameter], body: &ParallelLoop) -> Self {
        Self { allowed: false, ..Self::guarded(parameters, body) }
    }

    pub fn constant(&mut self, value: i128) -> TermId {
        self.intern(Term::Constant(value), Some((value, value)), Some(value))
    }

    /// The value of an integer constant, argument or captured scalar, or of an axis's count that [`Self::computed`] made of them.
    pub fn invariant(&mut self, atom: &Expr) -> Option<TermId> {
        if let ExprKind::Cast(operand) = &atom.kind {
            return self.invariant(operand);
        }
        if let ExprKind::Binary(op, left, right) = &atom.kind {
            let combine = match op {
                BinaryOp::Add => Self::add,
                BinaryOp::Subtract => Self::subtract,
                BinaryOp::Multiply => Self::multiply,
                BinaryOp::Divide => Self::divide,
                BinaryOp::Min => Self::min,
                BinaryOp::Max => Self::max,
                _ => return None,
            };
            let (left, right) = (self.invariant(left)?, self.invariant(right)?);
            return Some(combine(self, left, right));
        }
        if let ExprKind::Constant(bits) = atom.kind {
            return Some(self.constant(atom.ty.number(bits)));
        }
        let source = atom.as_source()?;
        let (least, greatest) = atom.ty.limits();
        // A loop with no iterations is never run.
        let (least, sample) = match source {
            _ if self.counts.contains(&source) => (1, SAMPLE_COUNT),
            Source::Argument(index) if self.element_bytes(index).is_some() => (0, SAMPLE_LENGTH),
            _ => (least, SAMPLE_SCALAR.min(greatest)),
        };
        Some(self.intern(Term::Value(source, atom.ty), Some((least, greatest)), Some(sample)))
    }

    pub fn as_constant(&self, id: TermId) -> Option<i128> {
        if let Term::Constant(value) = self.known[id.0 as usize].term { Some(value) } else { None }
    }

    /// The term's least and greatest value on any run.
    pub fn limits(&self, id: TermId) -> Option<(i128, i128)> {
        self.known[id.0 as usize].limits
    }

    /// The term's value on the sample run.
    pub fn sample(&self, id: TermId) -> Option<i128> {
        self.known[id.0 as usize].sample
    }

    /// Which of two strides is likely to be the longer.
    pub fn compare(&self, a: TermId, b: TermId) -> std::cmp::Ordering {
        self.known[a.0 as usize].size.total_cmp(&self.known[b.0 as usize].size)
    }

    pub fn offset(&mut self, term: TermId, by: i128) -> TermId {
        let by = self.constant(by);
        self.add(term, by)
    }

    pub fn add(&mut self, a: TermId, b: TermId) -> TermId {
        let (a, b) = if self.as_constant(a).is_some() { (b, a) } else { (a, b) };
        match (self.split_offset(a), self.as_constant(b)) {
            (_, Some(0)) => a,
            ((base, first), Some(second)) if base != a && first.checked_add(second).is_some() => {
                self.offset(base, first + second)
            }
            _ => self.combine(Term::Add, a, b),
        }
    }

    pub fn subtract(&mut self, a: TermId, b: TermId) -> TermId {
        match self.as_constant(b).and_then(i128::checked_neg) {
            Some(negated) => self.offset(a, negated),
            None if a == b => self.constant(0),
            None => self.combine(Term::Subtract, a, b),
        }
    }

    pub fn multiply(&mut self, a: TermId, b: TermId) -> TermId {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(0), _) | (_, Some(1)) => a,
            (_, Some(0)) | (Some(1), _) => b,
            _ => self.combine(Term::Multiply, a, b),
        }
    }

    /// `a / max(b, 1)`.
    pub fn divide(&mut self, a: TermId, b: TermId) -> TermId {
        let one = self.constant(1);
        let b = self.max(b, one);
        self.combine(Term::Divide, a, b)
    }

    pub fn min(&mut self, a: TermId, b: TermId) -> TermId {
        self.ordered(a, b).map_or_else(|| self.combine(Term::Min, a, b), |(small, _)| small)
    }

    pub fn max(&mut self, a: TermId, b: TermId) -> TermId {
        self.ordered(a, b).map_or_else(|| self.combine(Term::Max, a, b), |(_, large)| large)
    }

    pub fn distance(&mut self, a: TermId, b: TermId) -> TermId {
        let (up, down) = (self.subtract(a, b), self.subtract(b, a));
        self.max(up, down)
    }

    /// Whether `a <= b` on every run.
    pub fn always_at_most(&self, a: TermId, b: TermId) -> bool {
        let ((base_a, offset_a), (base_b, offset_b)) = (self.split_offset(a), self.split_offset(b));
        let limits = self.known[a.0 as usize].limits.zip(self.known[b.0 as usize].limits);
        base_a == base_b && offset_a <= offset_b || limits.is_some_and(|(a, b)| a.1 <= b.0)
    }

    /// What it takes to rely on `a <= b`, unless that is not allowed or not likely.
    pub fn at_most(&self, a: TermId, b: TermId) -> Option<Needs> {
        self.assume(a, b, self.sample(b))
    }

    /// As `at_most`, however unlikely that is on the sample run.
    pub fn surely_at_most(&self, a: TermId, b: TermId) -> Option<Needs> {
        self.assume(a, b, Some(i128::MAX))
    }

    /// As `at_most`, for an index and a bound that is a length unless it is constant.
    pub fn within(&self, index: TermId, bound: TermId) -> Option<Needs> {
        let sample = self.sample(bound).map(|sample| sample.max(SAMPLE_LENGTH));
        self.assume(index, bound, self.as_constant(bound).or(sample))
    }

    /// What it takes for a buffer to hold at most this many values of type `ty`.
    pub fn holds_at_most(&mut self, parameter: u32, ty: ScalarType, values: u32) -> Option<Needs> {
        let length = self.invariant(&Expr { ty: self.size_type, kind: ExprKind::Argument(parameter) })?;
        let most = self.constant((values / (self.element_bytes(parameter)? / ty.bytes())).into());
        self.at_most(length, most)
    }

    /// How many values of type `ty` a buffer holds.
    pub fn scalars(&mut self, parameter: u32, ty: ScalarType) -> Option<TermId> {
        let length = self.invariant(&Expr { ty: self.size_type, kind: ExprKind::Argument(parameter) })?;
        let each = self.constant((self.element_bytes(parameter)? / ty.bytes()).into());
        Some(self.multiply(length, each))
    }

    /// A constant, an argument or a captured scalar that a term is made of and never exceeds.
    pub fn input_above(&self, id: TermId) -> Option<Expr> {
        match self.known[id.0 as usize].term {
            Term::Constant(value) => Some(Expr::word(value.try_into().ok()?)),
            Term::Value(Source::Argument(index), ty) => Some(Expr { ty, kind: ExprKind::Argument(index) }),
            Term::Value(Source::Context(offset), ty) => Some(Expr { ty, kind: ExprKind::Captured(offset) }),
            Term::Add(base, offset) if self.as_constant(TermId(offset))? <= 0 => {
                self.input_above(TermId(base))
            }
            Term::Min(a, b) => {
                let mut sides = [a, b].map(TermId);
                sides.sort_by_key(|&side| self.sample(side));
                sides.into_iter().find_map(|side| self.input_above(side))
            }
            _ => None,
        }
    }

    /// Code that computes a term in a signed type, which the guard is made to ensure that each of its parts fits.
    pub fn computed(&mut self, id: TermId, ty: ScalarType) -> Option<Expr> {
        let [least, greatest] = [-ty.limits().1, ty.limits().1].map(|limit| self.constant(limit));
        self.require(least, id);
        self.require(id, greatest);
        let (op, a, b) = match self.known[id.0 as usize].term {
            Term::Constant(value) => return (value.abs() <= ty.limits().1).then(|| Expr::integer(ty, value)),
            Term::Value(..) => return Some(self.input_above(id)?.cast(ty)),
            Term::Add(a, b) => (BinaryOp::Add, a, b),
            Term::Subtract(a, b) => (BinaryOp::Subtract, a, b),
            Term::Multiply(a, b) => (BinaryOp::Multiply, a, b),
            Term::Divide(a, b) => (BinaryOp::Divide, a, b),
            Term::Min(a, b) => (BinaryOp::Min, a, b),
            Term::Max(a, b) => (BinaryOp::Max, a, b),
        };
        Some(self.computed(TermId(a), ty)?.binary(op, self.computed(TermId(b), ty)?))
    }

    /// A term as the count of a new axis, of this type. The guard is made to keep it from 1 to `i32::MAX`.
    pub fn count(&mut self, id: TermId, ty: ScalarType) -> Option<Expr> {
        let [one, most] = [1, i32::MAX.into()].map(|limit| self.constant(limit));
        self.require(one, id);
        self.require(id, most);
        if let Term::Value(..) = self.known[id.0 as usize].term {
            return Some(self.input_above(id)?.cast(ty));
        }
        let narrow = self.clone().computed(id, ScalarType::I32).map(|_| ScalarType::I32);
        let count = self.computed(id, narrow.unwrap_or(ScalarType::I64))?;
        Some(self.as_constant(id).map_or(count.cast(ty), |count| Expr::integer(ty, count)))
    }

    fn element_bytes(&self, parameter: u32) -> Option<u32> {
        match self.parameters[parameter as usize] {
            ParameterKind::Buffer { element_bytes, .. } => Some(element_bytes),
            ParameterKind::Scalar { .. } => None,
        }
    }

    /// Makes the guard check `needs`.
    pub fn adopt(&mut self, needs: Needs) {
        self.adopted.extend(needs);
    }

    /// Makes the guard check `a <= b`, likely or not.
    pub fn require(&mut self, a: TermId, b: TermId) {
        if !self.always_at_most(a, b) {
            self.adopted.insert((a, b));
        }
    }

    /// The guard for all that was adopted.
    pub fn guard(&self) -> Guard {
        self.guard_with([]).0
    }

    /// The same with more terms, and their indices there.
    pub fn guard_with<const N: usize>(&self, ids: [TermId; N]) -> (Guard, [u32; N]) {
        let (mut guard, mut placed) = (Guard::default(), FxHashMap::default());
        for &(a, b) in &self.adopted {
            let pair = (self.place(a, &mut guard, &mut placed), self.place(b, &mut guard, &mut placed));
            guard.at_most.push(pair);
        }
        let indices = ids.map(|id| self.place(id, &mut guard, &mut placed));
        (guard, indices)
    }

    /// Adds a term to `guard`, unless `placed` has it, and gives its index there.
    pub fn place(&self, id: TermId, guard: &mut Guard, placed: &mut FxHashMap<TermId, u32>) -> u32 {
        if let Some(&index) = placed.get(&id) {
            return index;
        }
        let mut term = self.known[id.0 as usize].term;
        if let Term::Add(a, b)
        | Term::Subtract(a, b)
        | Term::Multiply(a, b)
        | Term::Divide(a, b)
        | Term::Min(a, b)
        | Term::Max(a, b) = &mut term
        {
            (*a, *b) = (self.place(TermId(*a), guard, placed), self.place(TermId(*b), guard, placed));
        }
        guard.terms.push(term);
        *placed.entry(id).or_insert(guard.terms.len() as u32 - 1)
    }

    fn assume(&self, a: TermId, b: TermId, likely_b: Option<i128>) -> Option<Needs> {
        if self.always_at_most(a, b) {
            return Some(Needs::new());
        }
        let is_hoped = self.is_hopeful
            && self.as_constant(a).is_none_or(|a| a <= SAMPLE_LENGTH)
            && !self.known[a.0 as usize].is_vast
            && self.as_constant(b).is_none_or(|b| b >= SAMPLE_LENGTH);
        (is_hoped || self.allowed && self.sample(a)? <= likely_b?).then(|| Needs::from([(a, b)]))
    }

    fn ordered(&self, a: TermId, b: TermId) -> Option<(TermId, TermId)> {
        [(a, b), (b, a)].into_iter().find(|&(small, large)| self.always_at_most(small, large))
    }

    fn split_offset(&self, id: TermId) -> (TermId, i128) {
        match self.known[id.0 as usize].term {
            Term::Add(base, offset) if let Some(offset) = self.as_constant(TermId(offset)) => {
                (TermId(base), offset)
            }
            _ => (id, 0),
        }
    }

    /// Every operator here takes its extremes at the corners of its operands' limits, as a divisor is positive.
    fn combine(&mut self, operator: fn(u32, u32) -> Term, a: TermId, b: TermId) -> TermId {
        let apply =
            |a: i128, b: i128| operator(0, 1).evaluate(|index| Some([a, b][index as usize]), |_, _| 0);
        let (left, right) = (&self.known[a.0 as usize], &self.known[b.0 as usize]);
        let limits = left.limits.zip(right.limits).and_then(|(a, b)| {
            let corners = [apply(a.0, b.0)?, apply(a.0, b.1)?, apply(a.1, b.0)?, apply(a.1, b.1)?];
            corners.into_iter().min().zip(corners.into_iter().max())
        });
        let sample = left.sample.zip(right.sample).and_then(|(a, b)| apply(a, b));
        match limits {
            Some((least, greatest)) if least == greatest => self.constant(least),
            _ => self.intern(operator(a.0, b.0), limits, sample),
        }
    }

    fn intern(&mut self, term: Term, limits: Option<(i128, i128)>, sample: Option<i128>) -> TermId {
        *self.numbers.entry(term).or_insert_with(|| {
            let of = |index: u32| self.known[index as usize].size;
            let size = match term {
                Term::Constant(value) => value as f64,
                Term::Value(..) => sample.map_or(0.0, |sample| sample as f64) * LARGE,
                Term::Add(a, b) => of(a) + of(b),
                Term::Subtract(a, b) => of(a) - of(b),
                Term::Multiply(a, b) => of(a) * of(b),
                Term::Divide(a, b) => (of(a) / of(b)).max(LARGE),
                Term::Min(a, b) => of(a).min(of(b)),
                Term::Max(a, b) => of(a).max(of(b)),
            };
            let vast = |index: u32| self.known[index as usize].is_vast;
            let is_vast = match term {
                Term::Constant(value) => value >= i32::MAX.into(),
                Term::Value(..) => false,
                Term::Subtract(a, _) | Term::Divide(a, _) => vast(a),
                Term::Min(a, b) => vast(a) && vast(b),
                Term::Add(a, b) | Term::Multiply(a, b) | Term::Max(a, b) => vast(a) || vast(b),
            };
            self.known.push(Known { term, limits, sample, size, is_vast });
            TermId(self.known.len() as u32 - 1)
        })
    }
}
