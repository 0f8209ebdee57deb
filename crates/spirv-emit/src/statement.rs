//! Functions and their control flow.

use crate::arrays::ArrayHome;
use crate::packing::Packed;
use crate::variables::Variable;
use crate::writer::{Unique, Value, Writer, ids};
use kernel_abi::gpu::{Entry, Input};
use kernel_compiler::ir::{
    Area, Array, BinaryOp, Expr, Function, ScalarType, Statement, VariableId, trip_count,
};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{FunctionControl, LoopControl, MemorySemantics, Op, Scope, SelectionControl, Word};
use rustc_hash::{FxHashMap, FxHashSet};

/// A loop of constant length is marked for unrolling if that gives at most this many statements.
const MOST_UNROLLED: u64 = 2048;

/// The state of the function being written.
#[derive(Default)]
pub(crate) struct Body<'a> {
    /// `None` in a function of the float library.
    pub entry: Option<&'a Entry>,
    pub parameters: Vec<Value>,
    pub variables: Vec<Variable>,
    pub arrays: Vec<(Array, Option<ArrayHome>)>,
    /// The `OpVariable`s, which open the first block.
    pub declarations: Vec<Instruction>,
    /// What follows them: values that hold for the whole function.
    pub prologue: Vec<Instruction>,
    /// The open block.
    pub code: Vec<Instruction>,
    pub inputs: FxHashMap<Input, Value>,
    pub push_constants: Option<Word>,
    pub varying_zero: Option<Value>,
    pub comparison_zero: Option<Value>,
    /// The global variables that it uses.
    pub interface: Vec<Word>,
    /// Whether invocations see each other's stores to buffers.
    pub shares_buffers: bool,
    /// For the id of each integer sum with a constant, the two terms.
    pub sums: FxHashMap<Word, (Value, i64)>,
    /// For the id of an integer, how many of its low bits are known to be zero.
    pub low_zeros: FxHashMap<Word, u32>,
    /// The ids of integer sums, differences, products and quotients.
    pub computed: FxHashSet<Word>,
    pub packed: Packed,
    /// The areas that it may change.
    pub written: FxHashSet<Area>,
    /// While a run's assignments are held back: what they have set.
    pub held: Option<FxHashMap<VariableId, Value>>,
    /// During the first try of a run: whether all its guesses so far are right.
    pub is_sure: Option<Value>,
    result: Option<VariableId>,
    blocks: Vec<dr::Block>,
    /// The open block's label; `None` where control cannot reach.
    label: Option<Word>,
    loops: Vec<OpenLoop>,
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

impl Writer<'_> {
    /// Writes `function` into `self.body`, which the caller has prepared, and adds it to the module.
    pub fn function(&mut self, id: Word, function: &Function, parameters: &[ScalarType]) {
        let mut function = crate::structure::structured(function);
        self.body.result = function.results.first().copied();
        let result_type = match self.body.result {
            Some(result) => self.value_type(function[result].ty),
            None => self.once(Unique::Void, |writer| writer.declare(Op::TypeVoid, None, vec![])),
        };
        let types: Vec<Word> = parameters.iter().map(|&ty| self.value_type(ty)).collect();
        let signature = self.once(Unique::Function(result_type, types.clone()), |writer| {
            writer.declare(Op::TypeFunction, None, ids(&[&[result_type], &types[..]].concat()))
        });
        self.body.parameters =
            parameters.iter().map(|&ty| self.operation(Op::FunctionParameter, ty, &[])).collect();
        let parameters = std::mem::take(&mut self.body.code);

        self.declare_variables(&function);
        self.body.arrays = function.arrays.drain(..).map(|array| (array, None)).collect();
        self.body.label = Some(self.id());
        self.block(&function.body);

        let mut blocks = std::mem::take(&mut self.body.blocks);
        blocks[0]
            .instructions
            .splice(0..0, self.body.declarations.drain(..).chain(self.body.prologue.drain(..)));
        let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
        let def = Some(self.instruction(Op::Function, Some(result_type), Some(id), operands));
        let end = Some(self.instruction(Op::FunctionEnd, None, None, vec![]));
        self.module.functions.push(dr::Function { def, end, parameters, blocks });
    }

    /// Runs `write` with its instructions going to the start of the function.
    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let interrupted = std::mem::take(&mut self.body.code);
        let result = write(self);
        self.body.prologue.append(&mut self.body.code);
        self.body.code = interrupted;
        result
    }

    /// `if condition { then() } else { otherwise() }`, where only one runs.
    pub fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.choose_all(condition, |writer| vec![then(writer)], |writer| vec![otherwise(writer)])[0]
    }

    /// The same for several values.
    pub fn choose_all(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let [first, second, merge] = [self.id(), self.id(), self.id()];
        self.branch_on(condition, first, second, merge);
        self.body.label = Some(first);
        let (if_true, first) = (then(self), self.close(Op::Branch, &[merge]));
        self.body.label = Some(second);
        let (if_false, second) = (otherwise(self), self.close(Op::Branch, &[merge]));
        self.body.label = Some(merge);
        let join = |(one, other): (Value, Value)| {
            let type_id = self.value_type(one.ty);
            Value { id: self.result(Op::Phi, type_id, ids(&[one.id, first, other.id, second])), ty: one.ty }
        };
        if_true.into_iter().zip(if_false).map(join).collect()
    }

    /// Ends the open block, and gives its label.
    fn close(&mut self, terminator: Op, operands: &[Word]) -> Word {
        self.effect(terminator, ids(operands));
        let id = self.body.label.take().expect("a block is open");
        let label = Some(self.instruction(Op::Label, None, Some(id), vec![]));
        self.body.blocks.push(dr::Block { label, instructions: std::mem::take(&mut self.body.code) });
        id
    }

    /// Branches to `target` if control reaches here, and says whether it does.
    fn fall_into(&mut self, target: Word) -> bool {
        let reached = self.body.label.is_some();
        if reached {
            self.close(Op::Branch, &[target]);
        }
        reached
    }

    fn open_merge(&mut self, merge: Word, reached: bool) {
        self.body.label = Some(merge);
        if !reached {
            self.close(Op::Unreachable, &[]);
        }
    }

    fn branch_on(&mut self, condition: Value, then: Word, otherwise: Word, merge: Word) {
        if !self.is_opencl() {
            self.effect(Op::SelectionMerge, vec![Operand::IdRef(merge), SelectionControl::NONE.into()]);
        }
        self.close(Op::BranchConditional, &[condition.id, then, otherwise]);
    }

    fn block(&mut self, mut block: &[Statement]) {
        let outer = std::mem::take(&mut self.body.packed);
        while let (Some(statement), Some(_)) = (block.first(), self.body.label) {
            let run = self.speculable(block);
            match run {
                Some(run) => self.speculate(run),
                None => self.statement(statement),
            }
            block = &block[run.map_or(1, <[_]>::len)..];
        }
        self.body.packed = outer;
    }

    pub fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Assign(variable, value) => {
                let value = self.expression(value);
                self.assign(*variable, value);
            }
            Statement::Store(place, value) => {
                let value = self.expression(value);
                self.store(place, value);
            }
            Statement::Atomic { place, op, result } => self.atomic(place, op, *result),
            Statement::If { condition, then, otherwise } => self.conditional(condition, then, otherwise),
            Statement::Scope { body, .. } => self.repeat(Repeat::Once, body),
            Statement::Loop { body, .. } => self.repeat(Repeat::Always, body),
            Statement::For { counter, start, end, body, .. } => {
                self.repeat(Repeat::Count { counter: *counter, start, end }, body)
            }
            Statement::Break(_) | Statement::Continue(_) => {
                let innermost = self.body.loops.last_mut().expect("a jump is inside its target");
                let leaves = matches!(statement, Statement::Break(_));
                innermost.is_left |= leaves;
                let target = if leaves { innermost.merge } else { innermost.next };
                self.close(Op::Branch, &[target]);
            }
            Statement::Return => {
                match self.body.result.map(|result| self.read(result)) {
                    Some(value) => self.close(Op::ReturnValue, &[value.id]),
                    None => self.close(Op::Return, &[]),
                };
            }
            Statement::Barrier { buffers } => self.barrier(*buffers),
            // The library's checks cannot fail: its tests run the same text as plain Rust.
            Statement::Check { .. } if self.body.entry.is_none() => {}
            other => unreachable!("not device IR for a GPU: {other:?}"),
        }
    }

    fn conditional(&mut self, condition: &Expr, then: &[Statement], otherwise: &[Statement]) {
        if then.is_empty() && otherwise.is_empty() {
            return;
        }
        let condition = self.expression(condition);
        let merge = self.id();
        let labels = [then, otherwise].map(|arm| if arm.is_empty() { merge } else { self.id() });
        self.branch_on(condition, labels[0], labels[1], merge);
        let mut reached = labels.contains(&merge);
        for (label, arm) in labels.into_iter().zip([then, otherwise]).filter(|&(label, _)| label != merge) {
            self.body.label = Some(label);
            self.block(arm);
            reached |= self.fall_into(merge);
        }
        self.open_merge(merge, reached);
    }

    fn repeat(&mut self, repeat: Repeat<'_>, body: &[Statement]) {
        let [header, first, next, merge] = [self.id(), self.id(), self.id(), self.id()];
        let mut control = LoopControl::NONE;
        let mut range = None;
        if let Repeat::Count { counter, start, end } = repeat {
            let bounds = [start, end].map(|bound| self.expression(bound));
            range = Some((counter, bounds[0], self.disguised_end(bounds), self.id()));
            if trip_count(start, end)
                .is_some_and(|trips| trips.saturating_mul(unrolled_size(body)) <= MOST_UNROLLED)
            {
                control = LoopControl::UNROLL;
            }
        }
        let before = self.close(Op::Branch, &[header]);

        self.body.label = Some(header);
        let count = range.map(|(counter, start, end, following)| {
            let type_id = self.value_type(start.ty);
            let id = self.result(Op::Phi, type_id, ids(&[start.id, before, following, next]));
            (counter, Value { id, ty: start.ty }, end, following)
        });
        if !self.is_opencl() {
            self.effect(Op::LoopMerge, vec![Operand::IdRef(merge), Operand::IdRef(next), control.into()]);
        }
        self.close(Op::Branch, &[first]);

        self.body.label = Some(first);
        if let Some((counter, current, end, _)) = count {
            let (more, rest) = (self.binary(BinaryOp::Less, current, end), self.id());
            self.close(Op::BranchConditional, &[more.id, rest, merge]);
            self.body.label = Some(rest);
            self.assign(counter, current);
        }
        self.body.loops.push(OpenLoop { merge, next, is_left: count.is_some() });
        self.block(body);
        let mut is_left = self.body.loops.pop().expect("pushed above").is_left;
        match repeat {
            Repeat::Once => is_left |= self.fall_into(merge),
            _ => _ = self.fall_into(next),
        }

        self.body.label = Some(next);
        if let Some((_, current, _, following)) = count {
            let (type_id, one) = (self.value_type(current.ty), self.constant(current.ty, 1));
            let step = self.instruction(Op::IAdd, Some(type_id), Some(following), ids(&[current.id, one.id]));
            self.body.code.push(step);
        }
        self.close(Op::Branch, &[header]);
        self.open_merge(merge, is_left);
    }

    fn barrier(&mut self, buffers: bool) {
        let (order, areas) = match self.is_opencl() {
            true => (MemorySemantics::SEQUENTIALLY_CONSISTENT, MemorySemantics::CROSS_WORKGROUP_MEMORY),
            false => (MemorySemantics::ACQUIRE_RELEASE, MemorySemantics::UNIFORM_MEMORY),
        };
        let mut semantics = order | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(areas, buffers);
        let (scope, semantics) = (self.word(Scope::Workgroup as u32), self.word(semantics.bits()));
        self.effect(Op::ControlBarrier, ids(&[scope.id, scope.id, semantics.id]));
    }
}

/// The number of statements in `block` once all its loops are unrolled; huge if one cannot be.
fn unrolled_size(block: &[Statement]) -> u64 {
    let size = |statement: &Statement| {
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
