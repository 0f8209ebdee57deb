//! A kernel as blocks and jumps, with its side of the protocol in [`context_ram`] written out.

use kernel_abi::context::{DONE, stored_scalar};
use kernel_abi::fault::MAX_OPERANDS;
use kernel_abi::fpga::context_ram::{self, status};
use kernel_abi::{ParameterKind, ScalarType};
use kernel_compiler::ir::{
    Area, ArrayId, BinaryOp, Expr, ExprKind, Function, Label, Place, Statement, VariableId,
};
use kernel_compiler::ir::{Memory, for_each_access, for_each_statement};
use kernel_compiler::resume::Whole;
use std::collections::BTreeMap;

const WORD: ScalarType = ScalarType::U32;

pub(crate) enum Step {
    Assign(VariableId, Expr),
    Store(Place, Expr),
    /// Sets the element with this row-major number.
    Set(ArrayId, Expr, Expr),
    /// Unless the condition holds, sets [`Flow::fault`] to these values and goes to [`Flow::fault_block`].
    Check(Expr, Vec<Expr>),
    Poll(VariableId, Option<Box<[Expr; 2]>>),
    /// Adds one to a counter that is below this end.
    Count(VariableId, Expr),
    ReadHeader(VariableId, u32),
    WriteHeader(u32, Expr),
    Fence,
}

#[derive(Default)]
pub(crate) enum End {
    Jump(usize),
    Branch(Expr, [usize; 2]),
    #[default]
    Finish,
}

#[derive(Default)]
pub(crate) struct Block {
    pub steps: Vec<Step>,
    pub end: End,
    /// For the first block of a loop: the last, which alone jumps back to it.
    pub latch: Option<usize>,
    /// For the first block of a loop: its counter's name.
    pub name: String,
}

pub(crate) struct Flow {
    /// Only its declarations.
    pub function: Function,
    /// Each comes before those that it jumps to, apart from a loop's latch. The first sets only what is fixed for a run.
    pub blocks: Vec<Block>,
    pub fault_block: usize,
    /// A fault's site and operands.
    pub fault: Vec<VariableId>,
    /// The copy of the context that is committed.
    pub commit: VariableId,
    /// The bits of the first result.
    pub returned: VariableId,
    /// The size in bytes of each buffer that is loaded from, by its parameter.
    pub sizes: BTreeMap<u32, VariableId>,
}

impl End {
    pub fn targets(&self) -> &[usize] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Finish => &[],
        }
    }
}

/// A place that is jumped to before it is known.
#[derive(Clone, Copy)]
struct Mark(usize);

struct Writer<'a> {
    flow: Flow,
    whole: &'a Whole,
    /// The block of each mark. Until all are known, jumps name marks.
    marks: Vec<usize>,
    /// Where `Break` and `Continue` go.
    open: Vec<(Label, Mark, Mark)>,
    stopped: Mark,
}

impl Flow {
    pub fn new(mut function: Function, whole: &Whole) -> Result<Self, String> {
        let mut loaded = Vec::new();
        for_each_access(&function, |place, _, _| loaded.push(place.memory));
        let body = std::mem::take(&mut function.body);
        let mut operands = None;
        for_each_statement(&body, &mut |statement| {
            if let Statement::Check { operands: own, .. } = statement {
                operands = operands.max(Some(own.len().min(MAX_OPERANDS)));
            }
        });
        let mut fault = vec![function.add_variable("fault_site", WORD)];
        fault.extend(
            (0..operands.unwrap_or(0)).map(|_| function.add_variable("fault_operand", ScalarType::U64)),
        );
        let commit = function.add_variable("commit", ScalarType::Bool);
        let returned = function.add_variable("returned", ScalarType::U64);
        let flow = Self {
            function,
            blocks: Vec::new(),
            fault_block: 0,
            fault,
            commit,
            returned,
            sizes: BTreeMap::new(),
        };
        let mut writer = Writer { flow, whole, marks: vec![0], open: Vec::new(), stopped: Mark(0) };
        writer.kernel(&body, &loaded)?;
        let Writer { mut flow, marks, .. } = writer;
        for block in &mut flow.blocks {
            match &mut block.end {
                End::Jump(target) => *target = marks[*target],
                End::Branch(_, targets) => *targets = targets.map(|target| marks[target]),
                End::Finish => {}
            }
        }
        Ok(flow)
    }
}

impl Writer<'_> {
    fn mark(&mut self) -> Mark {
        self.marks.push(0);
        Mark(self.marks.len() - 1)
    }

    fn push(&mut self, step: Step) {
        self.flow.blocks.last_mut().expect("a block is open").steps.push(step);
    }

    /// Ends the open block, and opens one that nothing reaches yet.
    fn end(&mut self, end: End) -> usize {
        self.flow.blocks.last_mut().expect("a block is open").end = end;
        self.flow.blocks.push(Block::default());
        self.flow.blocks.len() - 1
    }

    fn end_at(&mut self, end: End, next: Mark) -> usize {
        self.marks[next.0] = self.end(end);
        self.marks[next.0]
    }

    fn go_on_at(&mut self, mark: Mark) -> usize {
        self.end_at(End::Jump(mark.0), mark)
    }

    fn kernel(&mut self, body: &[Statement], accessed: &[Memory]) -> Result<(), String> {
        self.flow.blocks.push(Block::default());
        self.push(Step::ReadHeader(self.flow.commit, context_ram::COMMIT));
        self.push(Step::Assign(self.flow.returned, Expr::constant(ScalarType::U64, 0)));
        for (index, parameter) in (0..).zip(&self.whole.info.parameters) {
            if let ParameterKind::Buffer { element_bytes, .. } = parameter.kind
                && accessed.contains(&Memory::Area(Area::Buffer(index)))
            {
                let size = self.flow.function.add_variable(format!("{}_bytes", parameter.name), WORD);
                let length =
                    Expr { ty: ScalarType::Usize(self.whole.width), kind: ExprKind::Argument(index) };
                self.push(Step::Assign(size, length.cast(WORD) * Expr::word(element_bytes)));
                self.flow.sizes.insert(index, size);
            }
        }
        let start = self.mark();
        self.go_on_at(start);
        self.block(body)?;
        self.go_on_at(self.stopped);
        self.flow.fault_block = self.finish(status::STOPPED);

        let fault: Vec<_> = self.flow.fault.iter().map(|&part| self.flow.function.read(part)).collect();
        self.push(Step::WriteHeader(context_ram::FAULT_SITE, fault[0].clone()));
        for (word, operand) in (context_ram::FAULT_OPERANDS..).step_by(2).zip(&fault[1..]) {
            self.push(Step::WriteHeader(word, operand.clone().cast(WORD)));
            self.push(Step::WriteHeader(word + 1, (operand.clone() >> Expr::word(32)).cast(WORD)));
        }
        self.finish(status::FAULTED);
        Ok(())
    }

    fn finish(&mut self, status: u32) -> usize {
        self.push(Step::Fence);
        self.push(Step::WriteHeader(context_ram::STATUS, Expr::word(status)));
        self.end(End::Finish)
    }

    fn commit(&mut self, position: u32) {
        let (commit, layout) = (self.flow.commit, &self.whole.info.context);
        let committed = self.flow.function.read(commit);
        self.push(Step::Store(Place::area(Area::Context, Expr::word(0)), Expr::word(position)));
        self.push(Step::Fence);
        self.push(Step::Assign(commit, !committed.clone()));
        self.push(Step::WriteHeader(context_ram::COMMIT, committed.cast(WORD)));
        if position != DONE {
            return;
        }
        if let Some(slot) = layout.results.first().map(|&slot| &layout.slots[slot as usize]) {
            let ty = ScalarType::integer(stored_scalar(slot.ty).bits(), false);
            let result = Expr::load(ty, Place::area(Area::Context, Expr::word(slot.offset / ty.bytes())));
            self.push(Step::Assign(self.flow.returned, result.cast(ScalarType::U64)));
        }
        self.finish(status::DONE);
    }

    fn block(&mut self, block: &[Statement]) -> Result<(), String> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Result<(), String> {
        match statement {
            Statement::Assign(variable, value) => self.push(Step::Assign(*variable, value.clone())),
            Statement::Store(place, value) => self.push(Step::Store(place.clone(), value.clone())),
            Statement::Fill(array, value) => {
                let function = &mut self.flow.function;
                let (filler, element) =
                    (function.add_variable("", value.ty), function.add_variable("element", WORD));
                let set = Step::Set(*array, function.read(element), function.read(filler));
                let length = Expr::word(function[*array].length());
                self.push(Step::Assign(filler, value.clone()));
                self.count(None, element, [&Expr::word(0), &length], |writer| {
                    writer.push(set);
                    Ok(())
                })?;
            }
            Statement::Check { condition, site, operands } => {
                let bits = |operand: &Expr| {
                    let unsigned = ScalarType::integer(8 * operand.ty.bytes(), false);
                    let operand = operand.clone();
                    if operand.ty.is_float() { operand.bitcast(unsigned) } else { operand.cast(unsigned) }
                };
                let mut values = vec![Expr::word(*site)];
                values.extend(operands.iter().map(|operand| bits(operand).cast(ScalarType::U64)));
                values.resize(self.flow.fault.len(), Expr::constant(ScalarType::U64, 0));
                self.push(Step::Check(condition.clone(), values));
            }
            Statement::If { condition, then, otherwise } => {
                let [first, second, after] = [(); 3].map(|()| self.mark());
                self.end_at(End::Branch(condition.clone(), [first.0, second.0]), first);
                self.block(then)?;
                self.end_at(End::Jump(after.0), second);
                self.block(otherwise)?;
                self.go_on_at(after);
            }
            Statement::Scope { label, body } => {
                let after = self.mark();
                self.open.push((*label, after, after));
                self.block(body)?;
                self.open.pop();
                self.go_on_at(after);
            }
            Statement::Loop { label, body } => {
                self.repeat(Some(*label), None, |writer| writer.block(body))?
            }
            Statement::For { label, counter, start, end, body } => {
                self.count(Some(*label), *counter, [start, end], |writer| writer.block(body))?
            }
            Statement::Break(label) | Statement::Continue(label) => {
                let open =
                    self.open.iter().rfind(|open| open.0 == *label).expect("a jump is inside its target");
                self.end(End::Jump(if let Statement::Break(_) = statement { open.1.0 } else { open.2.0 }));
            }
            Statement::Return => _ = self.end(End::Jump(self.stopped.0)),
            Statement::Poll { stop, progress } => self.push(Step::Poll(*stop, progress.clone())),
            Statement::Commit(position) => self.commit(*position),
            other => {
                let text = format!("{other:?}");
                let kind = text.split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default();
                return Err(format!("a circuit has no `{kind}` statement"));
            }
        }
        Ok(())
    }

    /// The counter never passes the end, so it is no wider.
    fn count(
        &mut self,
        label: Option<Label>,
        counter: VariableId,
        [start, end]: [&Expr; 2],
        body: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let is_in_range = end.ty.is_signed() || start.as_constant() == Some(0);
        let first =
            if is_in_range { start.clone() } else { start.clone().binary(BinaryOp::Min, end.clone()) };
        self.push(Step::Assign(counter, first));
        self.repeat(label, Some((counter, end)), body)
    }

    fn repeat(
        &mut self,
        label: Option<Label>,
        counted: Option<(VariableId, &Expr)>,
        body: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let [head, inside, latch, after] = [(); 4].map(|()| self.mark());
        let first = self.go_on_at(head);
        if let Some((counter, end)) = counted {
            self.flow.blocks[first].name = self.flow.function[counter].name.clone();
            let goes_on = self.flow.function.read(counter).less(end.clone());
            self.end_at(End::Branch(goes_on, [inside.0, after.0]), inside);
        }
        let depth = self.open.len();
        self.open.extend(label.map(|label| (label, after, latch)));
        body(self)?;
        self.open.truncate(depth);
        self.flow.blocks[first].latch = Some(self.go_on_at(latch));
        if let Some((counter, end)) = counted {
            self.push(Step::Count(counter, end.clone()));
        }
        self.end_at(End::Jump(head.0), after);
        Ok(())
    }
}
