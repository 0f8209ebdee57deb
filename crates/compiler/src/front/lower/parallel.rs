//! Parallel loops and their lanes.

use super::folding::fold;
use super::races::Touch;
use super::value::{Iteration, Source};
use super::{Flow, Lowerer};
use crate::front::limits;
use crate::front::tree::For;
use crate::ir::{self, Axis, Block, Level, Memory, Parallel, ReduceOp, Statement, VariableId};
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
    pub reductions: Vec<(VariableId, ReduceOp)>,
    /// Where variables from outside are read.
    pub reads: Vec<(VariableId, Span)>,
    /// The variables from just outside that it assigns, and where it first does.
    pub assigned: Vec<(VariableId, Span)>,
}

impl Open {
    pub fn new(level: Level, counter: VariableId, count: Option<u64>, exit: usize) -> Self {
        let (touches, reductions, reads, assigned) = Default::default();
        Self { level, counter, count, exit, touches, reductions, reads, assigned }
    }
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
        self.parallels.push(Open::new(level, counter, constant, self.exits.len()));
        let (label, mut body) = self.counted_body(counted, counter, Some(iteration), span);
        if !counted.is_unordered {
            self.refuse_races();
        }
        let mut open = self.parallels.pop().expect("it was pushed above");
        self.guarded = outer;

        let searches = self.take_searches(&mut open, label, &mut body);
        let after = self.settle_assignments(&mut open, &mut body);
        self.refuse_read_reductions(&open, &body, span);
        if level == Level::Device {
            self.limit_workgroup_memory(&body, span);
        }
        self.count_printing_loops(self.parallels.len() + 1, &mut body);
        let axes = vec![Axis { counter, count }];
        let (is_unordered, reductions) = (counted.is_unordered, open.reductions);
        let parallel = Parallel { label, level, is_unordered, axes, reductions, body };
        match searches {
            Some(searches) => self.emit_searches(parallel, searches),
            None => self.emit(Statement::Parallel(parallel)),
        }
        after.into_iter().for_each(|statement| self.emit(statement));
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
}
