//! Which loops may run long, and what a round of each costs.

use super::Options;
use crate::ir::tensor::TensorOp;
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Label, Memory, Query, Statement, VariableId};
use crate::ir::{ScalarType, any_statement, for_each_statement};
use crate::optimize::intervals::{self, Bounds};
use crate::target::Polling;
use kernel_abi::gpu::Input;
use rustc_hash::{FxHashMap, FxHashSet};

/// What a round of tensor cores counts as, with and without copies that run by themselves. Its statements would count the
/// slowest way to load its operands.
const TENSOR_ROUNDS: [u64; 2] = [224, 896];

fn is_tensor_op(statement: &Statement) -> bool {
    matches!(statement, Statement::Tensor(_))
}

pub(super) struct Lengths {
    pub has_tensor_ops: bool,
    polling: Polling,
    group_size: u32,
    claims: Option<Label>,
    array_lengths: Vec<u32>,
    /// Of the integers that are set in one place.
    bounds: FxHashMap<VariableId, Bounds>,
    definitions: FxHashMap<VariableId, Expr>,
    /// The conditions that hold only while iterations are stopping at their checkpoints.
    halting: FxHashSet<VariableId>,
}

impl Lengths {
    pub fn of(function: &Function, body: &[Statement], options: &Options<'_>) -> Self {
        let mut assignments = vec![0; function.variables.len()];
        options.fresh.iter().for_each(|variable| assignments[variable.0 as usize] += 2);
        for_each_statement(body, &mut |statement| {
            statement.for_each_assigned(|variable| assignments[variable.0 as usize] += 1)
        });
        let mut lengths = Self {
            has_tensor_ops: any_statement(body, is_tensor_op),
            polling: options.polling,
            group_size: options.group_size,
            claims: options.claims.map(|(label, _)| label),
            array_lengths: function.arrays.iter().map(|array| array.length()).collect(),
            bounds: FxHashMap::default(),
            definitions: FxHashMap::default(),
            halting: FxHashSet::default(),
        };
        let is_single = |variable: &VariableId| assignments[variable.0 as usize] == 1;
        for_each_statement(body, &mut |statement| match statement {
            Statement::Assign(variable, value) if value.ty.is_integer() && is_single(variable) => {
                lengths.bounds.insert(*variable, lengths.bounds_of(value));
                lengths.definitions.insert(*variable, value.clone());
            }
            Statement::Assign(variable, value) if is_single(variable) && lengths.is_halting(value) => {
                lengths.halting.insert(*variable);
            }
            Statement::For { counter, start, end, .. } if is_single(counter) => {
                let least = lengths.bounds_of(start).0;
                lengths.bounds.insert(*counter, (least, least.max(lengths.bounds_of(end).1 - 1)));
            }
            _ => {}
        });
        lengths
    }

    fn is_halting(&self, condition: &Expr) -> bool {
        *condition == Expr::query(Query::Input(Input::Halting), ScalarType::U32).differs(Expr::word(0))
            || condition.as_variable().is_some_and(|variable| self.halting.contains(&variable))
    }

    fn bounds_of(&self, expr: &Expr) -> Bounds {
        intervals::bounds_of(expr, &|kind| match kind {
            ExprKind::Variable(variable) => self.bounds.get(variable).copied(),
            ExprKind::Query(Query::LocalIndex) => Some((0, i128::from(self.group_size) - 1)),
            _ => None,
        })
    }

    /// What a variable that is set once was set to, or else the expression itself.
    fn meaning<'a>(&'a self, expr: &'a Expr) -> &'a Expr {
        expr.as_variable().and_then(|variable| self.definitions.get(&variable)).unwrap_or(expr)
    }

    fn most_rounds(&self, start: &Expr, end: &Expr) -> u64 {
        // A sum that wraps only ends the loop sooner.
        let ahead = |end: &Expr| match &self.meaning(end).kind {
            ExprKind::Binary(BinaryOp::Add, from, more) if **from == *start && !start.ty.is_signed() => {
                self.bounds_of(more).1
            }
            _ => i128::MAX,
        };
        let most = match &self.meaning(end).kind {
            ExprKind::Binary(BinaryOp::Min, a, b) => ahead(a).min(ahead(b)),
            _ => ahead(end),
        };
        most.min(self.bounds_of(end).1 - self.bounds_of(start).0).max(0) as u64
    }

    /// The most operations of a loop that is not long.
    fn of_short_loop(&self, statement: &Statement) -> Option<u64> {
        let Statement::For { start, end, body, .. } = statement else { return None };
        let (round, has_long_loop) = self.measure(body);
        let all = (round + 1).saturating_mul(self.most_rounds(start, end));
        // These bring operands while products are in flight, which no invocation can wait for alone.
        let is_fixed = self.has_tensor_ops
            && end.as_constant().is_some()
            && !any_statement(body, |own| matches!(own, Statement::Barrier { .. }));
        (!has_long_loop && (is_fixed || all <= 2 * u64::from(self.polling.operations))).then_some(all)
    }

    pub fn is_long_loop(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Loop { label, .. } => Some(*label) != self.claims,
            Statement::For { .. } => self.of_short_loop(statement).is_none(),
            _ => false,
        }
    }

    pub fn has_long_loop(&self, block: &[Statement]) -> bool {
        any_statement(block, |statement| self.is_long_loop(statement))
    }

    /// The most operations of a block outside its long loops.
    pub fn operations(&self, block: &[Statement]) -> u64 {
        let has_copies = block
            .iter()
            .any(|own| matches!(own, Statement::Tensor(op) if matches!(**op, TensorOp::AwaitCopies(_))));
        if block.iter().any(is_tensor_op) {
            TENSOR_ROUNDS[usize::from(!has_copies)]
        } else {
            self.measure(block).0
        }
    }

    /// The same, and whether it has such a loop.
    fn measure(&self, block: &[Statement]) -> (u64, bool) {
        let (mut total, mut has_long_loop) = (0, false);
        for statement in block {
            if matches!(statement, Statement::If { condition, otherwise, .. } if otherwise.is_empty() && self.is_halting(condition))
            {
                continue;
            }
            total += u64::from(self.polling.costs.own(statement));
            statement.for_each_own_expr(|expr| {
                expr.walk(&mut |part| {
                    if matches!(&part.kind, ExprKind::Load(place) if matches!(place.memory, Memory::Area(_)))
                    {
                        total += u64::from(self.polling.access);
                    }
                })
            });
            let inner = match statement {
                Statement::For { .. } | Statement::Loop { .. } => {
                    self.of_short_loop(statement).map_or((0, true), |all| (all, false))
                }
                Statement::Fill(array, _) => (self.array_lengths[array.0 as usize].into(), false),
                Statement::Barrier { .. } => (self.polling.access.into(), false),
                _ if matches!(statement.written_memory(), Some(Memory::Area(_))) => {
                    (self.polling.access.into(), false)
                }
                _ => {
                    let sides = statement.blocks().map(|inner| self.measure(inner));
                    sides.fold((0, false), |most, side| (most.0.max(side.0), most.1 || side.1))
                }
            };
            (total, has_long_loop) = (total + inner.0, has_long_loop || inner.1);
        }
        (total, has_long_loop)
    }
}
