//! The invariants of statements and control flow.

use super::expressions::applies;
use super::{Stage, Verifier, require};
use crate::ir::tensor::{PANEL_SIDE, TensorOp};
use crate::ir::{
    AtomicOp, Axis, Expr, Label, Level, Place, ReduceOp, ScalarType, Statement, Storage, VariableId,
    for_each_expr, for_each_statement,
};
use kernel_abi::context::DONE;
use kernel_abi::fault::{MAX_OPERANDS, MessagePart};

/// A statement around the one being checked.
pub(super) struct Enclosing {
    label: Label,
    is_loop: bool,
    level: Option<Level>,
}

impl<'a> Verifier<'a> {
    pub(super) fn block(&mut self, block: &'a [Statement]) -> Result<(), String> {
        for statement in block {
            self.statement(statement).map_err(|reason| {
                format!("{reason}, in `{}`", crate::print::heading(self.function, statement))
            })?;
            let (depth, reductions) = (self.enclosing.len(), self.reductions);
            self.enclosing.extend(enclosing(statement));
            if let Statement::Parallel(parallel) = statement {
                self.reductions = &parallel.reductions;
            }
            statement.blocks().try_for_each(|inner| self.block(inner))?;
            self.enclosing.truncate(depth);
            self.reductions = reductions;
        }
        Ok(())
    }

    /// Checks a statement, but not its blocks.
    fn statement(&self, statement: &Statement) -> Result<(), String> {
        require(self.belongs_to_stage(statement), || {
            format!("the stage {:?} has no such statement", self.stage)
        })?;
        let mut exprs = Vec::new();
        statement.for_each_own_expr(|expr| exprs.push(expr));
        exprs.into_iter().try_for_each(|expr| self.expr(expr))?;
        if let Some(Enclosing { label, .. }) = enclosing(statement) {
            let is_new = self.enclosing.iter().all(|outer| outer.label != label);
            require(is_new && label.0 < self.function.labels, || "the label is undeclared or in use".into())?;
        }
        match statement {
            Statement::Assign(variable, value) => same_type(self.variable(*variable)?, value.ty),
            Statement::Store(place, value) => self.place(place, value.ty, true),
            Statement::Fill(array, value) => self.array_access(self.array(*array)?, value.ty, true),
            Statement::Reduce(variable, op, value) => {
                let is_declared = self.stage == Stage::Any || self.reductions.contains(&(*variable, *op));
                require(is_declared, || "the nearest parallel loop has no such reduction".into())?;
                same_type(self.variable(*variable)?, value.ty).and(folds(*op, value.ty))
            }
            Statement::Update(place, op, value) => {
                self.place(place, value.ty, true).and(folds(*op, value.ty))
            }
            Statement::Check { condition, site, operands } => {
                same_type(ScalarType::Bool, condition.ty).and(self.fault(*site, operands))
            }
            Statement::If { condition, .. } => same_type(ScalarType::Bool, condition.ty),
            Statement::For { counter, start, end, body, .. } => {
                require(start.ty.is_integer(), || "a counter must be an integer".into())?;
                same_type(end.ty, start.ty).and(self.counted(*counter, end, body))
            }
            Statement::Break(label) => {
                require(self.target(*label)?.level.is_none(), || "it leaves a parallel loop".into())
            }
            Statement::Continue(label) => require(self.target(*label)?.is_loop, || "it names no loop".into()),
            Statement::Return => require(self.enclosing.iter().all(|outer| outer.level.is_none()), || {
                "it leaves a parallel loop".into()
            }),
            Statement::Parallel(parallel) => {
                let are_constant = parallel.axes.iter().all(|axis| axis.count.as_constant().is_some());
                require(parallel.level == Level::Device || are_constant, || {
                    "lanes need constant counts".into()
                })?;
                self.parallel_head(&parallel.axes, &parallel.reductions, &parallel.body)
            }
            Statement::Checkpoint => {
                require(self.enclosing.iter().all(|outer| outer.level != Some(Level::Lanes)), || {
                    "lanes cannot stop".into()
                })
            }
            Statement::Poll { stop, progress } => {
                let mut counts = progress.iter().flat_map(|both| both.iter());
                counts.try_for_each(|count| same_type(ScalarType::U32, count.ty))?;
                same_type(ScalarType::Bool, self.variable(*stop)?)
            }
            Statement::Commit(position) => {
                let exists =
                    self.layout.is_none_or(|layout| (1..=layout.points.len() as u32).contains(position));
                require(exists || *position == DONE, || "there is no such position".into())
            }
            Statement::Atomic { place, op, result } => self.atomic(place, op, *result),
            Statement::LoadWords { words, place, unit } => {
                let types = words.iter().map(|&word| self.variable(word)).collect::<Result<Vec<_>, _>>()?;
                let fits = matches!(words.len(), 1 | 2 | 4) && types.iter().all(|&ty| ty == ScalarType::U32);
                require(fits, || "it must set 1, 2 or 4 words".into())
                    .and_then(|()| self.place(place, *unit, false))
            }
            Statement::Prefetch(place, ty) => self.place(place, *ty, false),
            Statement::Tensor(op) => self.tensor(op),
            Statement::Scope { .. }
            | Statement::Loop { .. }
            | Statement::Barrier { .. }
            | Statement::Nap(_)
            | Statement::Fence => Ok(()),
        }
    }

    fn tensor(&self, op: &TensorOp) -> Result<(), String> {
        let (array, words) = match op {
            TensorOp::Copy { array, to, from, is_real } => {
                self.place(from, ScalarType::U16, false).and(same_type(ScalarType::Bool, is_real.ty))?;
                (*array, [to; 2])
            }
            TensorOp::Multiply(product) => {
                product.sums.iter().try_for_each(|&sum| same_type(ScalarType::F32, self.variable(sum)?))?;
                require(product.columns().is_multiple_of(PANEL_SIDE), || {
                    "its columns are no whole panels".into()
                })?;
                (product.array, product.starts.each_ref())
            }
            _ => return Ok(()),
        };
        let array = self.array(array)?;
        require(array.storage == Storage::Workgroup, || "its panels are not in workgroup memory".into())?;
        [array.element, words[0].ty, words[1].ty]
            .into_iter()
            .try_for_each(|ty| same_type(ScalarType::U32, ty))
    }

    fn belongs_to_stage(&self, statement: &Statement) -> bool {
        let stages: &[Stage] = match statement {
            Statement::Checkpoint => &[Stage::Source],
            Statement::Parallel(parallel) if parallel.level == Level::Device => &[Stage::Source],
            Statement::Parallel(_) | Statement::Reduce(..) | Statement::Update(..) => {
                &[Stage::Source, Stage::Iteration]
            }
            Statement::Check { .. } | Statement::Fill(..) => {
                &[Stage::Source, Stage::Sequential, Stage::Iteration]
            }
            Statement::Return => &[Stage::Source, Stage::Sequential, Stage::Gpu],
            Statement::Poll { .. } | Statement::Commit(_) => &[Stage::Sequential],
            Statement::Atomic { .. } => &[Stage::Iteration, Stage::Gpu],
            Statement::LoadWords { .. }
            | Statement::Prefetch(..)
            | Statement::Tensor(_)
            | Statement::Barrier { .. }
            | Statement::Nap(_)
            | Statement::Fence => &[Stage::Gpu],
            _ => return true,
        };
        self.stage == Stage::Any || stages.contains(&self.stage)
    }

    fn target(&self, label: Label) -> Result<&Enclosing, String> {
        match self.enclosing.iter().rfind(|outer| outer.label == label || outer.level.is_some()) {
            Some(target) if target.label == label => Ok(target),
            _ => Err("it names no enclosing statement within the nearest parallel loop".into()),
        }
    }

    fn fault(&self, site: u32, operands: &[Expr]) -> Result<(), String> {
        require(operands.len() <= MAX_OPERANDS, || "it has too many operands".into())?;
        let Some(faults) = self.faults else { return Ok(()) };
        let site = faults.get(site as usize).ok_or("there is no such fault site")?;
        site.message.iter().try_for_each(|part| match *part {
            MessagePart::Operand(index, ty) => same_type(
                ty,
                operands.get(usize::from(index)).ok_or("its message shows a missing operand")?.ty,
            ),
            MessagePart::Text(_) => Ok(()),
        })
    }

    fn counted(&self, counter: VariableId, end: &Expr, body: &[Statement]) -> Result<(), String> {
        same_type(self.variable(counter)?, end.ty)?;
        require(end.is_atom(), || "its end is not a constant, argument, input or variable".into())?;
        let mut assigned = end.as_variable() == Some(counter);
        for_each_statement(body, &mut |statement| {
            statement.for_each_assigned(|variable| {
                assigned |= variable == counter || end.as_variable() == Some(variable)
            })
        });
        require(!assigned, || "its body assigns its counter or end".into())
    }

    pub(super) fn parallel_head(
        &self,
        axes: &[Axis],
        reductions: &[(VariableId, ReduceOp)],
        body: &[Statement],
    ) -> Result<(), String> {
        require(!axes.is_empty(), || "it has no axis".into())?;
        for axis in axes {
            require(matches!(axis.count.ty, ScalarType::Usize(_)), || "a count must be a usize".into())?;
            self.expr(&axis.count).and_then(|()| self.counted(axis.counter, &axis.count, body))?;
        }
        for (index, &(variable, op)) in reductions.iter().enumerate() {
            folds(op, self.variable(variable)?)?;
            let mut misused = reductions[..index].iter().any(|earlier| earlier.0 == variable);
            for_each_expr(body, &mut |expr| {
                misused |= self.stage != Stage::Source && expr.as_variable() == Some(variable)
            });
            for_each_statement(body, &mut |statement| match statement {
                Statement::Reduce(target, used, _) => misused |= *target == variable && *used != op,
                _ => statement.for_each_assigned(|target| misused |= target == variable),
            });
            require(!misused, || format!("variable {} is used other than by its one reduction", variable.0))?;
        }
        Ok(())
    }

    fn atomic(&self, place: &Place, op: &AtomicOp, result: Option<VariableId>) -> Result<(), String> {
        let result = result.map(|result| self.variable(result)).transpose()?;
        let ty = match (op, result) {
            (AtomicOp::Load, Some(ty)) => ty,
            (AtomicOp::Store(value), None) => value.ty,
            (AtomicOp::Update(op, value), _) => folds(*op, value.ty).map(|()| value.ty)?,
            (AtomicOp::CompareExchange(expected, new), _) => {
                same_type(expected.ty, new.ty).map(|()| new.ty)?
            }
            _ => return Err("an atomic load has a result, and a store has none".into()),
        };
        let is_native =
            ty.is_integer() && ty.bits() >= 32 && !matches!(op, AtomicOp::Update(ReduceOp::Mul, _))
                || ty.is_float() && matches!(op, AtomicOp::Update(ReduceOp::Add, _));
        require(is_native || self.stage != Stage::Gpu, || "a GPU has no such atomic access".into())?;
        same_type(result.unwrap_or(ty), ty).and(self.place(place, ty, *op != AtomicOp::Load))
    }
}

fn enclosing(statement: &Statement) -> Option<Enclosing> {
    match *statement {
        Statement::Scope { label, .. } => Some(Enclosing { label, is_loop: false, level: None }),
        Statement::Loop { label, .. } | Statement::For { label, .. } => {
            Some(Enclosing { label, is_loop: true, level: None })
        }
        Statement::Parallel(ref parallel) => {
            Some(Enclosing { label: parallel.label, is_loop: true, level: Some(parallel.level) })
        }
        _ => None,
    }
}

fn same_type(expected: ScalarType, found: ScalarType) -> Result<(), String> {
    require(expected == found, || format!("expected {expected:?} but found {found:?}"))
}

fn folds(op: ReduceOp, ty: ScalarType) -> Result<(), String> {
    require(applies(op.into(), ty), || format!("{op:?} is not defined on {}", ty.name()))
}
