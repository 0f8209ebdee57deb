//! Walking statements and expressions.

use super::tensor::TensorOp;
use super::{
    ArrayId, AtomicOp, BinaryOp, Block, Expr, ExprKind, Function, MathFn, Memory, Place, ScalarType,
    Statement, VariableId,
};
use rustc_hash::FxHashSet;

/// The shared and the mutable form of each accessor, from one text.
macro_rules! accessors {
    ($operands:ident, $exprs:ident, $blocks:ident, $iter:ident $(, $mutable:tt)?) => {
        impl Expr {
            /// Calls `visit` on each direct operand, a load's indices included.
            pub fn $operands<'a>(&'a $($mutable)? self, mut visit: impl FnMut(&'a $($mutable)? Expr)) {
                match & $($mutable)? self.kind {
                    ExprKind::Constant(_)
                    | ExprKind::Variable(_)
                    | ExprKind::Argument(_)
                    | ExprKind::Captured(_)
                    | ExprKind::Query(_) => {}
                    ExprKind::Load(place) => place.indices.$iter().for_each(visit),
                    ExprKind::Unary(_, operand) | ExprKind::Cast(operand) | ExprKind::Bitcast(operand) => {
                        visit(operand)
                    }
                    ExprKind::Binary(_, left, right) => {
                        visit(left);
                        visit(right);
                    }
                    ExprKind::Select(operands) => operands.$iter().for_each(visit),
                    ExprKind::Math(_, operands) | ExprKind::Machine(_, operands) => operands.$iter().for_each(visit),
                }
            }
        }

        impl Statement {
            /// Calls `visit` on each of this statement's own expressions, but not those of its blocks.
            pub fn $exprs<'a>(&'a $($mutable)? self, mut visit: impl FnMut(&'a $($mutable)? Expr)) {
                match self {
                    Self::Assign(_, value) | Self::Fill(_, value) | Self::Reduce(_, _, value) => visit(value),
                    Self::Store(place, value) | Self::Update(place, _, value) => {
                        place.indices.$iter().chain([value]).for_each(visit)
                    }
                    Self::LoadWords { place, .. } | Self::Prefetch(place, _) => place.indices.$iter().for_each(visit),
                    Self::Tensor(op) => match & $($mutable)? **op {
                        TensorOp::Copy { to, from, is_real, .. } => from.indices.$iter().chain([to, is_real]).for_each(visit),
                        TensorOp::Multiply(product) => product.starts.$iter().for_each(visit),
                        _ => {}
                    },
                    Self::Check { condition, operands, .. } => [condition].into_iter().chain(operands).for_each(visit),
                    Self::If { condition, .. } => visit(condition),
                    Self::For { start, end, .. } => [start, end].into_iter().for_each(visit),
                    Self::Parallel(parallel) => parallel.axes.$iter().for_each(|axis| visit(& $($mutable)? axis.count)),
                    Self::Poll { progress, .. } => progress.$iter().flat_map(|both| both.$iter()).for_each(visit),
                    Self::Atomic { place, op, .. } => {
                        place.indices.$iter().for_each(&mut visit);
                        match op {
                            AtomicOp::Load => {}
                            AtomicOp::Store(value) | AtomicOp::Update(_, value) => visit(value),
                            AtomicOp::CompareExchange(expected, new) => [expected, new].into_iter().for_each(visit),
                        }
                    }
                    Self::Scope { .. }
                    | Self::Loop { .. }
                    | Self::Break(_)
                    | Self::Continue(_)
                    | Self::Return
                    | Self::Checkpoint
                    | Self::Commit(_)
                    | Self::Fence
                    | Self::Nap(_)
                    | Self::Barrier { .. } => {}
                }
            }

            /// The blocks directly inside this statement.
            pub fn $blocks(& $($mutable)? self) -> impl Iterator<Item = & $($mutable)? Block> {
                let blocks = match self {
                    Self::If { then, otherwise, .. } => [Some(then), Some(otherwise)],
                    Self::Scope { body, .. } | Self::Loop { body, .. } | Self::For { body, .. } => [Some(body), None],
                    Self::Parallel(parallel) => [Some(& $($mutable)? parallel.body), None],
                    _ => [None, None],
                };
                blocks.into_iter().flatten()
            }
        }
    };
}

accessors!(for_each_operand, for_each_own_expr, blocks, iter);
accessors!(for_each_operand_mut, for_each_own_expr_mut, blocks_mut, iter_mut, mut);

impl Expr {
    /// Calls `visit` on this expression and all below it, parents first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.for_each_operand(|operand| operand.walk(visit));
    }

    /// Calls `change` on all expressions below this one and then on this one.
    pub(crate) fn rewrite(&mut self, change: &mut impl FnMut(&mut Expr)) {
        self.for_each_operand_mut(|operand| operand.rewrite(change));
        change(self);
    }

    /// Whether it is an `f32` division or square root, which a GPU computes by refining an estimate.
    pub fn is_f32_quotient_or_root(&self) -> bool {
        self.ty == ScalarType::F32
            && matches!(self.kind, ExprKind::Binary(BinaryOp::Divide, ..) | ExprKind::Math(MathFn::Sqrt, _))
    }

    /// Whether it is an integer division that is safe only behind its checks.
    pub(crate) fn may_divide_by_zero(&self) -> bool {
        matches!(&self.kind, ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor)
            if self.ty.is_integer() && !divisor.is_safe_divisor())
    }

    /// Whether `test` holds for this expression or any below it.
    pub fn any(&self, mut test: impl FnMut(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expr| found = found || test(expr));
        found
    }
}

/// Where a statement names a variable or an array.
pub(crate) enum Name<'a> {
    Variable(&'a mut VariableId),
    Array(&'a mut ArrayId),
}

impl Place {
    fn name(&mut self) -> Option<Name<'_>> {
        if let Memory::Array(array) = &mut self.memory { Some(Name::Array(array)) } else { None }
    }
}

impl Statement {
    /// Calls `change` on each name in this statement, but not those in its blocks. A kernel's identity in a snapshot
    /// depends on the order.
    pub(crate) fn rename(&mut self, mut change: impl FnMut(Name<'_>)) {
        self.for_each_own_expr_mut(|expr| {
            expr.rewrite(&mut |expr| match &mut expr.kind {
                ExprKind::Variable(variable) => change(Name::Variable(variable)),
                ExprKind::Load(place) => place.name().into_iter().for_each(&mut change),
                _ => {}
            })
        });
        match self {
            Self::Assign(variable, _)
            | Self::Reduce(variable, ..)
            | Self::Poll { stop: variable, .. }
            | Self::For { counter: variable, .. } => change(Name::Variable(variable)),
            Self::Store(place, _) | Self::Update(place, ..) => place.name().into_iter().for_each(change),
            Self::Atomic { place, result, .. } => {
                place.name().into_iter().chain(result.as_mut().map(Name::Variable)).for_each(change)
            }
            Self::LoadWords { words, .. } => words.iter_mut().map(Name::Variable).for_each(change),
            Self::Fill(array, _) => change(Name::Array(array)),
            Self::Tensor(op) => match &mut **op {
                TensorOp::Copy { array, .. } => change(Name::Array(array)),
                TensorOp::Multiply(product) => product
                    .sums
                    .iter_mut()
                    .map(Name::Variable)
                    .chain([Name::Array(&mut product.array)])
                    .for_each(change),
                _ => {}
            },
            Self::Parallel(parallel) => {
                let counters = parallel.axes.iter_mut().map(|axis| &mut axis.counter);
                let totals = parallel.reductions.iter_mut().map(|(variable, _)| variable);
                counters.chain(totals).map(Name::Variable).for_each(change);
            }
            Self::Check { .. }
            | Self::If { .. }
            | Self::Scope { .. }
            | Self::Loop { .. }
            | Self::Break(_)
            | Self::Continue(_)
            | Self::Return
            | Self::Checkpoint
            | Self::Commit(_)
            | Self::Fence
            | Self::Prefetch(..)
            | Self::Nap(_)
            | Self::Barrier { .. } => {}
        }
    }

    /// Calls `visit` on each variable that this statement itself sets, loop counters included.
    pub fn for_each_assigned(&self, mut visit: impl FnMut(VariableId)) {
        match self {
            Self::Assign(variable, _)
            | Self::Reduce(variable, ..)
            | Self::Poll { stop: variable, .. }
            | Self::For { counter: variable, .. }
            | Self::Atomic { result: Some(variable), .. } => visit(*variable),
            Self::Parallel(parallel) => parallel.axes.iter().for_each(|axis| visit(axis.counter)),
            Self::LoadWords { words, .. } => words.iter().copied().for_each(visit),
            // It reads them too.
            Self::Tensor(op) if let TensorOp::Multiply(product) = &**op => {
                product.sums.iter().copied().for_each(visit)
            }
            _ => {}
        }
    }

    /// The place that a plain statement of a flat body loads, stores or updates, and the type accessed.
    pub fn access(&self) -> Option<(&Place, ScalarType)> {
        match self {
            Self::Assign(_, Expr { ty, kind: ExprKind::Load(place) }) => Some((place, *ty)),
            Self::Store(place, value) | Self::Update(place, _, value) => Some((place, value.ty)),
            _ => None,
        }
    }

    /// The place that this statement itself names, outside its expressions.
    pub(crate) fn place_mut(&mut self) -> Option<&mut Place> {
        match self {
            Self::Store(place, _)
            | Self::Update(place, ..)
            | Self::Atomic { place, .. }
            | Self::Prefetch(place, _)
            | Self::LoadWords { place, .. } => Some(place),
            Self::Tensor(op) => {
                if let TensorOp::Copy { from, .. } = &mut **op {
                    Some(from)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// The memory that this statement itself may change.
    pub fn written_memory(&self) -> Option<Memory> {
        match self {
            Self::Atomic { op: AtomicOp::Load, .. } => None,
            Self::Store(place, _) | Self::Update(place, ..) | Self::Atomic { place, .. } => {
                Some(place.memory)
            }
            Self::Fill(array, _) => Some(Memory::Array(*array)),
            Self::Tensor(op) if let TensorOp::Copy { array, .. } = **op => Some(Memory::Array(array)),
            _ => None,
        }
    }
}

/// Calls `visit` on every statement in and below `block`, parents first.
pub fn for_each_statement<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in block {
        visit(statement);
        statement.blocks().for_each(|inner| for_each_statement(inner, visit));
    }
}

/// Whether `test` holds for a statement in or below `block`.
pub fn any_statement(block: &[Statement], mut test: impl FnMut(&Statement) -> bool) -> bool {
    let mut found = false;
    for_each_statement(block, &mut |statement| found = found || test(statement));
    found
}

/// Calls `change` on every statement in and below `block`, children first.
pub(crate) fn for_each_statement_mut(block: &mut [Statement], change: &mut impl FnMut(&mut Statement)) {
    for statement in block {
        statement.blocks_mut().for_each(|inner| for_each_statement_mut(inner, change));
        change(statement);
    }
}

/// Calls `visit` on every expression and subexpression in and below `block`.
pub fn for_each_expr<'a>(block: &'a [Statement], visit: &mut impl FnMut(&'a Expr)) {
    for_each_statement(block, &mut |statement| statement.for_each_own_expr(|expr| expr.walk(visit)));
}

/// Calls `change` on every expression and subexpression in and below `block`, operands first.
pub(crate) fn rewrite_exprs(block: &mut [Statement], change: &mut impl FnMut(&mut Expr)) {
    for_each_statement_mut(block, &mut |statement| {
        statement.for_each_own_expr_mut(|expr| expr.rewrite(change))
    });
}

/// Calls `visit` on every place that `function` accesses, with the type accessed and whether that is atomic.
pub fn for_each_access<'a>(function: &'a Function, mut visit: impl FnMut(&'a Place, ScalarType, bool)) {
    for_each_statement(&function.body, &mut |statement| {
        statement.for_each_own_expr(|expr| {
            expr.walk(&mut |expr| {
                if let ExprKind::Load(place) = &expr.kind {
                    visit(place, expr.ty, false);
                }
            })
        });
        match statement {
            Statement::Store(place, value) | Statement::Update(place, _, value) => {
                visit(place, value.ty, false)
            }
            Statement::Atomic { place, op, result } => visit(place, op.ty(function, *result), true),
            Statement::LoadWords { place, .. } => visit(place, ScalarType::U32, false),
            Statement::Tensor(op) if let TensorOp::Copy { from, .. } = &**op => {
                visit(from, ScalarType::U16, false)
            }
            _ => {}
        }
    });
}

/// The memory that statements in or below `block` may change.
pub fn written_memories(block: &[Statement]) -> FxHashSet<Memory> {
    let mut written = FxHashSet::default();
    for_each_statement(block, &mut |statement| written.extend(statement.written_memory()));
    written
}
