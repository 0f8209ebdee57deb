//! Parallel loops, their reductions, and their lanes.

use super::arithmetic::fold;
use super::iterators::Iteration;
use super::races::{Effect, Touch};
use super::value::{Source, for_each_source};
use super::{Flow, Lowerer, Value};
use crate::front::limits;
use crate::front::tree::For;
use crate::ir::{
    self, Axis, BinaryOp, Block, Expr, ExprKind, Level, Memory, Parallel, ReduceOp, Statement, UnaryOp,
    VariableId,
};
use proc_macro2::Span;

/// A parallel loop that is being lowered.
pub(super) struct Open {
    pub level: Level,
    pub counter: VariableId,
    /// Its count, where that is a constant.
    pub count: Option<u64>,
    /// The index of its exit.
    pub exit: usize,
    /// The accesses that every iteration makes to memory from outside.
    pub touches: Vec<Touch>,
    reductions: Vec<(VariableId, ReduceOp)>,
    /// Where variables from outside are read.
    reads: Vec<(VariableId, Span)>,
}

/// Where the lowering of an assignment began.
#[derive(Clone, Copy)]
pub(super) struct Start {
    variables: usize,
    reads: usize,
}

fn spelling(op: ReduceOp) -> &'static str {
    ["`+=`", "`*=`", "`min`", "`max`", "`&=`", "`|=`", "`^=`"][op as usize]
}

impl Lowerer<'_> {
    pub(super) fn parallel_loop(
        &mut self,
        counted: &For,
        iteration: &Iteration,
        level: Level,
        span: Span,
    ) -> Flow<()> {
        let (count, usize) = (self.exact_count(iteration, span), self.unit.usize());
        let constant = self.known_constant(&count);
        self.refuse_misplaced(level, iteration, constant, counted.source.span, span)?;
        let count = match constant.filter(|&count| count <= u32::MAX.into()) {
            Some(count) => self.index(count),
            None => {
                let narrowed = fold(count.clone().cast(usize));
                if count.ty != usize {
                    let fits = narrowed.clone().cast(count.ty).equals(count);
                    self.check(fits, "this range has more items than a kernel can count", [], span);
                }
                self.atom("", narrowed)
            }
        };

        let (counter, bit) =
            (self.counter(&counted.pattern, usize, Some(iteration)), 1 << self.parallels.len());
        let (varies, outer) = (self.facts.varies(&count), self.guarded);
        self.facts.of_mut(Source::Variable(counter)).varies = varies | bit;
        self.guarded = (outer | varies) & !bit;
        let (exit, (touches, reductions, reads)) = (self.exits.len(), Default::default());
        self.parallels.push(Open { level, counter, count: constant, exit, touches, reductions, reads });
        let (label, body) = self.counted_body(counted, counter, Some(iteration), span);
        self.refuse_races();
        let open = self.parallels.pop().expect("it was pushed above");
        self.guarded = outer;

        self.refuse_read_reductions(&open, &body, span);
        if level == Level::Device {
            self.limit_workgroup_memory(&body, span);
        }
        let axes = vec![Axis { counter, count }];
        self.emit(Statement::Parallel(Parallel { label, level, axes, reductions: open.reductions, body }));
        Ok(())
    }

    fn refuse_misplaced(
        &mut self,
        level: Level,
        iteration: &Iteration,
        count: Option<u64>,
        source: Span,
        span: Span,
    ) -> Flow<()> {
        let outer_lanes = self.parallels.iter().filter(|open| open.level == Level::Lanes);
        let lanes = outer_lanes
            .map(|open| open.count)
            .chain([count])
            .try_fold(1_u64, |all, own| Some(all.saturating_mul(own?)));
        Err(match (level, lanes) {
            _ if self.parallels.len() >= limits::PARALLEL_NESTING => self.refuse(
                span,
                format!("parallel loops nest at most {} deep", limits::PARALLEL_NESTING),
                "make the inner ones plain loops",
            ),
            _ if iteration.is_endless() || iteration.is_filtered() => {
                let problem = "a parallel loop's iterations must be counted before it starts";
                self.refuse(source, problem, "give the range an end, and skip items with `continue`")
            }
            (Level::Device, _) if self.in_lanes() => self.refuse(
                span,
                "a `#[parallel]` loop cannot be inside a lanes loop",
                "make it `#[parallel(lanes)]` or a plain loop",
            ),
            (Level::Lanes, _) if self.parallels.is_empty() => {
                let problem = "`#[parallel(lanes)]` makes the lanes of one workgroup, so it must be inside a `#[parallel]` loop";
                self.refuse(
                    span,
                    problem,
                    "put a `#[parallel]` loop over the workgroups around it, or write `#[parallel]`",
                )
            }
            (Level::Lanes, None) => {
                let problem = "a workgroup's size is fixed when the kernel is compiled, so a lanes loop needs constant bounds";
                self.refuse(source, problem, "loop to a `const`, and skip the lanes past the end with `if`")
            }
            (Level::Lanes, Some(lanes)) if lanes > limits::LANES || lanes == 0 => {
                let problem =
                    format!("this makes {lanes} lanes, and a workgroup has from 1 to {}", limits::LANES);
                self.refuse(source, problem, "give each lane several elements, in a plain loop")
            }
            _ => return Ok(()),
        })
    }

    pub(super) fn in_lanes(&self) -> bool {
        self.parallels.iter().any(|open| open.level == Level::Lanes)
    }

    fn limit_workgroup_memory(&mut self, body: &Block, span: Span) {
        let shared = ir::lane_arrays(body).shared;
        let size = |array: ir::ArrayId| {
            u64::from(self.function[array].length()) * u64::from(self.function[array].element.bytes())
        };
        let total: u64 = shared.iter().copied().map(size).sum();
        if let Some(largest) = shared
            .iter()
            .copied()
            .max_by_key(|&array| size(array))
            .filter(|_| total > limits::WORKGROUP_BYTES)
        {
            let span = self
                .facts
                .of(Source::Memory(Memory::Array(largest)))
                .owner
                .as_ref()
                .map_or(span, |(_, ident, _)| ident.span());
            let problem = format!(
                "too much workgroup memory: the arrays that these lanes share take {total} bytes, and the limit is {}",
                limits::WORKGROUP_BYTES
            );
            self.refuse(span, problem, "use smaller tiles; an array that is always indexed first by the lane variables is not shared");
        }
    }

    pub(super) fn statement_start(&self) -> Start {
        Start {
            variables: self.function.variables.len(),
            reads: self.parallels.last().map_or(0, |open| open.reads.len()),
        }
    }

    pub(super) fn note_read(&mut self, place: &Value, span: Span) {
        match place {
            _ if self.parallels.is_empty() => {}
            Value::Scalar(Expr { kind: ExprKind::Load(place), .. }) => {
                self.note_access(place, Effect::Load, span)
            }
            Value::Scalar(Expr { kind: ExprKind::Variable(variable), .. })
                if self.facts.variable(*variable).mutable =>
            {
                let span = self.shown(span);
                self.parallels.last_mut().into_iter().for_each(|open| open.reads.push((*variable, span)));
            }
            Value::Fields(fields) => fields.iter().for_each(|field| self.note_read(field, span)),
            _ => {}
        }
    }

    /// What the user calls a variable or memory.
    pub(super) fn source_name(&self, source: Source) -> String {
        self.facts.of(source).owner.as_ref().map_or("this".to_owned(), |(_, ident, _)| format!("`{ident}`"))
    }

    /// Refuses to assign a variable that the iterations of a parallel loop share.
    pub(super) fn refuse_if_shared(&mut self, variable: VariableId, span: Span) -> Flow<()> {
        if self.facts.variable(variable).depth >= self.parallels.len() {
            return Ok(());
        }
        let problem = format!(
            "{} is declared outside this parallel loop, so its iterations would race to assign it",
            self.source_name(Source::Variable(variable))
        );
        Err(self.refuse(span, problem, "declare it inside the loop, or reduce into it with `+=`, `-=`, `*=`, `&=`, `|=`, `^=`, `x = x.min(v)` or `x = x.max(v)`"))
    }

    /// Emits `place = value` as a `Reduce` or `Update`, if iterations share the place and the value folds into it.
    pub(super) fn folds_into(&mut self, place: &Expr, value: &Expr, start: Start, span: Span) -> bool {
        let (source, scalar) = match &place.kind {
            ExprKind::Variable(variable) => (Source::Variable(*variable), true),
            ExprKind::Load(place) if self.is_writable(place.memory) => (Source::Memory(place.memory), false),
            _ => return false,
        };
        let (depth, mutable) = (self.facts.of(source).depth, self.facts.of(source).mutable);
        if depth >= self.parallels.len() || !mutable {
            return false;
        }
        // Regrouping floats is allowed only where the order is open anyway.
        let Some((op, operand)) = self.folded_operand(place, value, start, scalar || !place.ty.is_float())
        else {
            return false;
        };
        match &place.kind {
            ExprKind::Variable(variable) => self.reduce(*variable, op, operand, start, span),
            ExprKind::Load(place) => {
                self.note_access(place, Effect::Update, span);
                self.emit(Statement::Update(place.clone(), op, operand));
            }
            _ => {}
        }
        true
    }

    /// The operator and operand with which `value` is `place op operand`.
    fn folded_operand(
        &self,
        place: &Expr,
        value: &Expr,
        start: Start,
        regroup: bool,
    ) -> Option<(ReduceOp, Expr)> {
        let ExprKind::Binary(binary, left, right) = &value.kind else { return None };
        let (op, right) = match binary {
            BinaryOp::Subtract => (ReduceOp::Add, fold((**right).clone().unary(UnaryOp::Negate))),
            _ => {
                use ReduceOp::{Add, And, Max, Min, Mul, Or, Xor};
                (
                    [Add, Mul, Min, Max, And, Or, Xor]
                        .into_iter()
                        .find(|&op| BinaryOp::from(op) == *binary)?,
                    (**right).clone(),
                )
            }
        };
        if self.same(place, left, start, &mut 200) {
            return Some((op, right));
        }
        if *binary != BinaryOp::Subtract && self.same(place, &right, start, &mut 200) {
            return Some((op, (**left).clone()));
        }
        let (inner, operand) = regroup.then(|| self.folded_operand(place, left, start, regroup))??;
        (inner == op).then(|| (op, operand.binary(op.into(), right)))
    }

    /// Whether two expressions have one value now, looking through this statement's temporaries.
    fn same(&self, left: &Expr, right: &Expr, start: Start, steps: &mut u32) -> bool {
        let definition = |expr: &Expr| {
            let fact =
                self.facts.variable(expr.as_variable().filter(|own| own.0 as usize >= start.variables)?);
            let (definition, mut stale) = (fact.definition.as_ref()?, false);
            for_each_source(definition, &mut |source| stale |= self.facts.of(source).written > fact.written);
            (!stale).then_some(definition)
        };
        *steps = steps.saturating_sub(1);
        match (definition(left), definition(right)) {
            _ if left == right => true,
            _ if *steps == 0 || left.is_atom() != right.is_atom() => false,
            (Some(left), Some(right)) => self.same(left, right, start, steps),
            _ if left.is_atom() => false,
            _ => {
                let (mut shells, mut operands) = ([left.clone(), right.clone()], [Vec::new(), Vec::new()]);
                for (shell, operands) in shells.iter_mut().zip(&mut operands) {
                    shell.for_each_operand_mut(|operand| {
                        operands.push(std::mem::replace(operand, Expr::boolean(false)))
                    });
                }
                shells[0] == shells[1]
                    && operands[0]
                        .iter()
                        .zip(&operands[1])
                        .all(|(left, right)| self.same(left, right, start, steps))
            }
        }
    }

    fn reduce(&mut self, variable: VariableId, op: ReduceOp, operand: Expr, start: Start, span: Span) {
        let depth = self.facts.variable(variable).depth;
        let mut earlier = None;
        for open in &mut self.parallels[depth..] {
            match open.reductions.iter().find(|(own, _)| *own == variable) {
                Some((_, own)) => earlier = earlier.or(Some(*own).filter(|&own| own != op)),
                None => open.reductions.push((variable, op)),
            }
        }
        if let Some(earlier) = earlier {
            let name = self.source_name(Source::Variable(variable));
            let problem = format!(
                "{name} is reduced with {} and with {} in one parallel loop, so its value would depend on the order",
                spelling(earlier),
                spelling(op)
            );
            self.refuse(span, problem, "use one variable for each operator, and combine them after the loop");
        }
        if let Some(open) = self.parallels.last_mut()
            && let Some(own) = open.reads.iter().skip(start.reads).position(|(own, _)| *own == variable)
        {
            open.reads.remove(start.reads + own);
        }
        self.emit(Statement::Reduce(variable, op, operand));
    }

    fn refuse_read_reductions(&mut self, open: &Open, body: &Block, span: Span) {
        for (variable, _) in &open.reductions {
            let mut read = false;
            ir::for_each_expr(body, &mut |expr| read |= expr.as_variable() == Some(*variable));
            if read && self.facts.variable(*variable).depth == self.parallels.len() {
                let span = open.reads.iter().find(|(own, _)| own == variable).map_or(span, |(_, span)| *span);
                let problem = format!(
                    "{} is a reduction of this parallel loop, so it has no value until the loop ends",
                    self.source_name(Source::Variable(*variable))
                );
                self.refuse(
                    span,
                    problem,
                    "read it after the loop; write `x = x.max(v)` in place of `if v > x { x = v }`",
                );
            }
        }
        self.parallels.last_mut().into_iter().for_each(|outer| outer.reads.extend(&open.reads));
    }
}
