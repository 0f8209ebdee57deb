//! Statements and their control flow.

use crate::function::{Value, Writer};
use crate::matrices::Matrices;
use kernel_compiler::ir::{BinaryOp, Expr, ScalarType, Statement, VariableId, trip_count};
use spirv::{LoopControl, MemorySemantics, Op, Scope, SelectionControl, Word};

/// A loop of constant length is marked for unrolling if that gives at most this many statements.
const MOST_UNROLLED: u64 = 2048;
/// What a store counts as there. Lavapipe takes half a minute to compile two thousand in a row.
const STORE_SIZE: u64 = 8;

/// Writes a function's blocks.
pub(crate) struct Blocks<'w, 'a, 'module> {
    pub writer: &'w mut Writer<'a, 'module>,
    /// The open block's label; `None` where control cannot reach.
    label: Option<Word>,
    loops: Vec<OpenLoop>,
    /// Once a product has been met.
    pub matrices: Option<Matrices>,
}

struct OpenLoop {
    merge: Word,
    next: Word,
    is_left: bool,
}

enum Repeat<'a> {
    Once,
    Always,
    Count { counter: VariableId, start: &'a Expr, end: &'a Expr },
}

impl<'w, 'a, 'module> Blocks<'w, 'a, 'module> {
    /// Opens the first block.
    pub fn new(writer: &'w mut Writer<'a, 'module>) -> Self {
        let first = writer.module.id();
        let mut blocks = Self { writer, label: None, loops: Vec::new(), matrices: None };
        blocks.open(first);
        blocks
    }

    fn open(&mut self, label: Word) {
        self.writer.effect(Op::Label, &[label]);
        self.label = Some(label);
    }

    /// Ends the open block, and gives its label.
    fn close(&mut self, terminator: Op, operands: &[Word]) -> Word {
        self.writer.effect(terminator, operands);
        self.label.take().expect("a block is open")
    }

    /// Branches to `target` if control reaches here, and says whether it does.
    fn fall_into(&mut self, target: Word) -> bool {
        let reached = self.label.is_some();
        if reached {
            self.close(Op::Branch, &[target]);
        }
        reached
    }

    fn open_merge(&mut self, merge: Word, reached: bool) {
        self.open(merge);
        if !reached {
            self.close(Op::Unreachable, &[]);
        }
    }

    pub fn block(&mut self, block: &[Statement]) {
        for statement in block {
            if self.label.is_some() {
                self.statement(statement);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let writer = &mut *self.writer;
        match statement {
            Statement::Assign(variable, value) => {
                let value = writer.expression(value);
                writer.assign(*variable, value);
            }
            Statement::Store(place, value) => writer.store(place, value),
            Statement::LoadWords { words, place, unit } => writer.load_words(words, place, *unit),
            Statement::Atomic { place, op, result } => writer.atomic(place, op, *result),
            Statement::If { condition, then, otherwise } => self.conditional(condition, then, otherwise),
            Statement::Scope { body, .. } => self.repeat(Repeat::Once, body),
            Statement::Loop { body, .. } => self.repeat(Repeat::Always, body),
            Statement::For { counter, start, end, body, .. } => {
                self.repeat(Repeat::Count { counter: *counter, start, end }, body)
            }
            Statement::Break(_) | Statement::Continue(_) => {
                let innermost = self.loops.last_mut().expect("a jump is inside its target");
                let leaves = matches!(statement, Statement::Break(_));
                innermost.is_left |= leaves;
                let target = if leaves { innermost.merge } else { innermost.next };
                self.close(Op::Branch, &[target]);
            }
            Statement::Return => {
                match writer.function.results.first().map(|&result| writer.read(result)) {
                    Some(value) => self.close(Op::ReturnValue, &[value.id]),
                    None => self.close(Op::Return, &[]),
                };
            }
            Statement::Tensor(op) => self.tensor(op),
            Statement::Fence => self.fence(),
            Statement::Barrier { buffers } => self.barrier(*buffers),
            other => unreachable!("not legal IR: {other:?}"),
        }
    }

    fn conditional(&mut self, condition: &Expr, then: &[Statement], otherwise: &[Statement]) {
        if then.is_empty() && otherwise.is_empty() {
            return;
        }
        let (condition, merge) = (self.writer.expression(condition), self.writer.module.id());
        let labels =
            [then, otherwise].map(|arm| if arm.is_empty() { merge } else { self.writer.module.id() });
        if !self.writer.module.is_opencl() {
            self.writer.effect(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        }
        self.close(Op::BranchConditional, &[condition.id, labels[0], labels[1]]);
        let mut reached = labels.contains(&merge);
        for (label, arm) in labels.into_iter().zip([then, otherwise]).filter(|&(label, _)| label != merge) {
            self.open(label);
            self.block(arm);
            reached |= self.fall_into(merge);
        }
        self.open_merge(merge, reached);
    }

    fn repeat(&mut self, repeat: Repeat<'_>, body: &[Statement]) {
        let [header, first, next, merge, following, rest] = [(); 6].map(|()| self.writer.module.id());
        let (mut control, mut range) = (LoopControl::NONE, None);
        if let Repeat::Count { counter, start, end } = repeat {
            range = Some((counter, [start, end].map(|bound| self.writer.expression(bound))));
            if trip_count(start, end)
                .is_some_and(|trips| trips.saturating_mul(unrolled_size(body)) <= MOST_UNROLLED)
            {
                control = LoopControl::UNROLL;
            }
        }
        let before = self.close(Op::Branch, &[header]);

        self.open(header);
        let count = range.map(|(counter, [start, end])| {
            (counter, self.writer.operation(Op::Phi, start.ty, &[start.id, before, following, next]), end)
        });
        if !self.writer.module.is_opencl() {
            self.writer.effect(Op::LoopMerge, &[merge, next, control.bits()]);
        }
        self.close(Op::Branch, &[first]);

        self.open(first);
        if let Some((counter, current, end)) = count {
            let more = self.writer.binary(BinaryOp::Less, current, end);
            self.close(Op::BranchConditional, &[more.id, rest, merge]);
            self.open(rest);
            self.writer.assign(counter, current);
        }
        self.loops.push(OpenLoop { merge, next, is_left: count.is_some() });
        self.block(body);
        let mut is_left = self.loops.pop().expect("pushed above").is_left;
        match repeat {
            Repeat::Once => is_left |= self.fall_into(merge),
            _ => _ = self.fall_into(next),
        }

        self.open(next);
        if let Some((_, Value { id, ty }, _)) = count {
            let step =
                [self.writer.module.scalar_type(ty), following, id, self.writer.module.constant(ty, 1)];
            self.writer.effect(Op::IAdd, &step);
        }
        self.close(Op::Branch, &[header]);
        self.open_merge(merge, is_left);
    }

    /// Runs what `write` appends if `condition` holds. It has no jump.
    pub fn when(&mut self, condition: Word, write: impl FnOnce(&mut Self)) {
        let [then, merge] = [(); 2].map(|()| self.writer.module.id());
        self.writer.effect(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        self.close(Op::BranchConditional, &[condition, then, merge]);
        self.open(then);
        write(self);
        self.close(Op::Branch, &[merge]);
        self.open(merge);
    }

    /// The same for each `u32` below a `count` that the driver knows, and is to write out.
    pub fn unrolled(&mut self, count: Word, write: impl FnOnce(&mut Self, Word)) {
        let [header, first, next, merge, following] = [(); 5].map(|()| self.writer.module.id());
        let [zero, one] = [0, 1].map(|value| self.writer.module.word(value));
        let before = self.close(Op::Branch, &[header]);
        self.open(header);
        let index = self.writer.operation(Op::Phi, ScalarType::U32, &[zero, before, following, next]).id;
        let more = self.writer.operation(Op::ULessThan, ScalarType::Bool, &[index, count]).id;
        self.writer.effect(Op::LoopMerge, &[merge, next, LoopControl::UNROLL.bits()]);
        self.close(Op::BranchConditional, &[more, first, merge]);
        self.open(first);
        write(self, index);
        self.close(Op::Branch, &[next]);
        self.open(next);
        let step = [self.writer.module.scalar_type(ScalarType::U32), following, index, one];
        self.writer.effect(Op::IAdd, &step);
        self.close(Op::Branch, &[header]);
        self.open(merge);
    }

    /// The strongest order, and the memory in which areas lie.
    fn semantics(&self) -> (MemorySemantics, MemorySemantics) {
        match self.writer.module.is_opencl() {
            true => (MemorySemantics::SEQUENTIALLY_CONSISTENT, MemorySemantics::CROSS_WORKGROUP_MEMORY),
            false => (MemorySemantics::ACQUIRE_RELEASE, MemorySemantics::UNIFORM_MEMORY),
        }
    }

    fn fence(&mut self) {
        let ((order, areas), module) = (self.semantics(), &mut *self.writer.module);
        let operands = [module.word(Scope::Device as u32), module.word((order | areas).bits())];
        self.writer.effect(Op::MemoryBarrier, &operands);
    }

    pub fn barrier(&mut self, buffers: bool) {
        let ((order, areas), module) = (self.semantics(), &mut *self.writer.module);
        let mut semantics = order | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(areas, buffers);
        let (scope, semantics) = (module.word(Scope::Workgroup as u32), module.word(semantics.bits()));
        self.writer.effect(Op::ControlBarrier, &[scope, scope, semantics]);
    }
}

/// The number of statements in `block` once all its loops are unrolled; huge if one cannot be.
fn unrolled_size(block: &[Statement]) -> u64 {
    let size = |statement: &Statement| {
        if let Statement::Store(..) = statement {
            return STORE_SIZE;
        }
        let trips = match statement {
            Statement::For { start, end, .. } => trip_count(start, end).unwrap_or(u64::MAX),
            Statement::Loop { .. } => u64::MAX,
            _ => 1,
        };
        statement
            .blocks()
            .map(|inner| unrolled_size(inner))
            .fold(0, u64::saturating_add)
            .saturating_mul(trips)
            .max(1)
    };
    block.iter().map(size).fold(0, u64::saturating_add)
}
