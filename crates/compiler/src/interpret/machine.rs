//! One call of one function.

use super::device::{Access, Device};
use super::task::{JUNK, Task, Trap};
use crate::ir::{
    Area, AtomicOp, Axis, BinaryOp, Expr, ExprKind, Function, Label, MachineOp, MathFn, Memory, Parallel,
    Place, ScalarType, Statement, Storage, VariableId, evaluate_binary, evaluate_cast, evaluate_math,
    evaluate_unary,
};
use kernel_abi::{Fault, context};

pub(super) struct Machine<'a> {
    function: &'a Function,
    task: &'a mut Task,
    pub frame: Frame,
    /// What only a GPU has.
    device: Option<&'a Device<'a>>,
    /// Where stores to the context go until the next commit, if not to the task's own.
    uncommitted: Option<Vec<u8>>,
}

/// A call's own variables and local arrays.
#[derive(Default)]
pub(super) struct Frame {
    variables: Vec<u64>,
    arrays: Vec<Vec<u64>>,
}

impl Frame {
    pub fn new(function: &Function) -> Self {
        let arrays = function.arrays.iter().map(|array| match &array.storage {
            Storage::Local => vec![JUNK & array.element.mask(); array.length() as usize],
            _ => Vec::new(),
        });
        let variables = function.variables.iter().map(|variable| JUNK & variable.ty.mask()).collect();
        Self { variables, arrays: arrays.collect() }
    }
}

/// How a block was left, other than at its end.
pub(super) enum Exit {
    Break(Label),
    Continue(Label),
    Return,
    Trap(Trap),
}

impl From<Trap> for Exit {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

impl<'a> Machine<'a> {
    pub fn new(function: &'a Function, task: &'a mut Task) -> Self {
        Self { function, task, frame: Frame::new(function), device: None, uncommitted: None }
    }

    pub fn on(self, device: Option<&'a Device<'a>>) -> Self {
        Self { device, ..self }
    }

    pub fn with_two_contexts(self) -> Self {
        Self { uncommitted: Some(vec![JUNK as u8; self.task.context.len()]), ..self }
    }

    pub fn get(&self, variable: VariableId) -> u64 {
        self.frame.variables[variable.0 as usize]
    }

    pub fn set(&mut self, variable: VariableId, bits: u64) {
        self.frame.variables[variable.0 as usize] = bits;
    }

    pub fn run(&mut self) -> Result<(), Trap> {
        match self.block(&self.function.body) {
            Ok(()) | Err(Exit::Return) => Ok(()),
            Err(Exit::Trap(trap)) => Err(trap),
            Err(Exit::Break(label) | Exit::Continue(label)) => {
                Err(Trap::Undefined(format!("{label:?} encloses no jump")))
            }
        }
    }

    pub fn spend_fuel(&mut self) -> Result<(), Trap> {
        self.task.fuel = self.task.fuel.checked_sub(1).ok_or(Trap::OutOfFuel)?;
        Ok(())
    }

    fn block(&mut self, block: &[Statement]) -> Result<(), Exit> {
        for statement in block {
            self.spend_fuel()?;
            self.statement(statement)?;
        }
        Ok(())
    }

    pub fn statement(&mut self, statement: &Statement) -> Result<(), Exit> {
        match statement {
            Statement::Assign(variable, value) => self.set(*variable, self.expr(value)?),
            Statement::Store(place, value) => self.store(place, value.ty, self.expr(value)?)?,
            Statement::Fill(array, value) => {
                let bits = self.expr(value)?;
                self.frame.arrays[array.0 as usize].fill(bits);
            }
            Statement::Reduce(variable, op, value) => {
                self.set(*variable, binary((*op).into(), value.ty, self.get(*variable), self.expr(value)?)?)
            }
            Statement::Update(place, op, value) => {
                let folded = binary((*op).into(), value.ty, self.load(place, value.ty)?, self.expr(value)?)?;
                self.store(place, value.ty, folded)?;
            }
            Statement::Check { condition, site, operands } => {
                if self.expr(condition)? == 0 {
                    let mut fault = Fault { site: *site, ..Fault::default() };
                    for (bits, operand) in fault.operands.iter_mut().zip(operands) {
                        *bits = self.expr(operand)?;
                    }
                    return Err(Trap::Fault(fault).into());
                }
            }
            Statement::If { condition, then, otherwise } => {
                self.block(if self.expr(condition)? != 0 { then } else { otherwise })?
            }
            Statement::Scope { label, body } => _ = self.iterate(*label, body)?,
            Statement::Loop { label, body } => while self.iterate(*label, body)? {},
            Statement::For { label, counter, start, end, body } => {
                let ty = start.ty;
                for number in ty.number(self.expr(start)?)..ty.number(self.expr(end)?) {
                    self.set(*counter, ty.wrap(number));
                    if !self.iterate(*label, body)? {
                        break;
                    }
                }
                self.set(*counter, JUNK & ty.mask());
            }
            Statement::Break(label) => return Err(Exit::Break(*label)),
            Statement::Continue(label) => return Err(Exit::Continue(*label)),
            Statement::Return => return Err(Exit::Return),
            Statement::Parallel(parallel) => self.parallel(parallel, &parallel.axes)?,
            Statement::Checkpoint => {}
            Statement::Poll { stop: variable, .. } => {
                let stop = self.task.poll();
                self.set(*variable, stop.into());
            }
            Statement::Commit(position) => {
                if let Some(uncommitted) = &mut self.uncommitted {
                    std::mem::swap(uncommitted, &mut self.task.context);
                    uncommitted.fill(JUNK as u8);
                }
                context::write_scalar(&mut self.task.context, 0, ScalarType::U32, (*position).into());
            }
            Statement::Atomic { place, op, result } => self.atomic(place, op, *result)?,
            Statement::LoadWords { words, place, unit } => {
                let Memory::Area(area) = place.memory else {
                    unreachable!("only an area is loaded in words")
                };
                let at = self.locate(place, *unit)?;
                if !at.is_multiple_of(4 * words.len()) {
                    return Err(Trap::Undefined(format!(
                        "{} words at byte {at} are not aligned",
                        words.len()
                    ))
                    .into());
                }
                for (index, &word) in words.iter().enumerate() {
                    self.set(
                        word,
                        self.load(&Place::area(area, Expr::word((at / 4 + index) as u32)), ScalarType::U32)?,
                    );
                }
            }
            Statement::Prefetch(place, ty) => _ = self.locate(place, *ty)?,
            Statement::Fence | Statement::Nap(_) => {}
            Statement::Barrier { .. } | Statement::Tensor(_) => {
                return Err(Trap::Undefined("there is no workgroup".into()).into());
            }
        }
        Ok(())
    }

    /// Runs a body once, and says whether its loop goes on.
    fn iterate(&mut self, label: Label, body: &[Statement]) -> Result<bool, Exit> {
        self.spend_fuel()?;
        match self.block(body) {
            Err(Exit::Break(target)) if target == label => Ok(false),
            Err(Exit::Continue(target)) if target == label => Ok(true),
            other => other.map(|()| true),
        }
    }

    fn parallel(&mut self, parallel: &Parallel, axes: &[Axis]) -> Result<(), Exit> {
        let Some((axis, inner)) = axes.split_first() else {
            return self.iterate(parallel.label, &parallel.body).map(drop);
        };
        for counter in 0..self.expr(&axis.count)? {
            self.spend_fuel()?;
            self.set(axis.counter, counter);
            self.parallel(parallel, inner)?;
        }
        Ok(())
    }

    fn atomic(&mut self, place: &Place, op: &AtomicOp, result: Option<VariableId>) -> Result<(), Trap> {
        let ty = op.ty(self.function, result);
        if place.memory == Memory::Area(Area::Stop) {
            let stop = self.task.poll();
            result.into_iter().for_each(|result| self.set(result, stop.into()));
            return Ok(());
        }
        let old = self.read(place, ty, Access::AtomicLoad)?;
        let new = match op {
            AtomicOp::Load => None,
            AtomicOp::Store(value) => Some(self.expr(value)?),
            AtomicOp::Update(op, value) => Some(binary((*op).into(), ty, old, self.expr(value)?)?),
            AtomicOp::CompareExchange(expected, new) => {
                (self.expr(expected)? == old).then_some(self.expr(new)?)
            }
        };
        new.map(|new| self.write(place, ty, new, Access::AtomicStore)).transpose()?;
        result.into_iter().for_each(|result| self.set(result, old));
        Ok(())
    }

    pub fn expr(&self, expr: &Expr) -> Result<u64, Trap> {
        let bits = self.evaluate(expr)?;
        match expr.ty {
            ScalarType::F32 if f32::from_bits(bits as u32).is_subnormal() => {
                self.task.met_subnormal.set(true)
            }
            ScalarType::F64 if f64::from_bits(bits).is_subnormal() => self.task.met_subnormal.set(true),
            _ => {}
        }
        Ok(bits)
    }

    fn evaluate(&self, expr: &Expr) -> Result<u64, Trap> {
        Ok(match &expr.kind {
            ExprKind::Constant(bits) => *bits,
            ExprKind::Variable(variable) => self.get(*variable),
            ExprKind::Argument(index) => self.task.arguments[*index as usize] & expr.ty.mask(),
            ExprKind::Captured(offset) => context::read_scalar(&self.task.context, *offset, expr.ty),
            ExprKind::Load(place) => self.load(place, expr.ty)?,
            ExprKind::Unary(op, operand) => evaluate_unary(*op, operand.ty, self.expr(operand)?),
            ExprKind::Binary(op, left, right) => binary(*op, left.ty, self.expr(left)?, self.expr(right)?)?,
            ExprKind::Select(operands) => {
                let (then, otherwise) = (self.expr(&operands[1])?, self.expr(&operands[2])?);
                if self.expr(&operands[0])? != 0 { then } else { otherwise }
            }
            ExprKind::Cast(operand) => evaluate_cast(operand.ty, expr.ty, self.expr(operand)?),
            ExprKind::Bitcast(operand) => self.expr(operand)?,
            ExprKind::Math(function, operands) => {
                let operands =
                    operands.iter().map(|operand| self.expr(operand)).collect::<Result<Vec<_>, _>>()?;
                evaluate_math(*function, expr.ty, &operands)
            }
            ExprKind::Query(query) => self.device()?.answer(*query)? & expr.ty.mask(),
            ExprKind::Machine(op, operands) => {
                let values = operands.iter().map(|operand| self.expr(operand)).collect::<Result<_, _>>()?;
                self.machine_operation(*op, [operands[0].ty, expr.ty], values)?
            }
        })
    }

    fn device(&self) -> Result<&'a Device<'a>, Trap> {
        self.device.ok_or_else(|| Trap::Undefined("only a GPU has that".into()))
    }

    /// An estimate is as good as it can be.
    fn machine_operation(
        &self,
        op: MachineOp,
        [from, ty]: [ScalarType; 2],
        values: Vec<u64>,
    ) -> Result<u64, Trap> {
        let reciprocal = |bits| binary(BinaryOp::Divide, ty, ty.float_bits(1.0), bits);
        Ok(match op {
            MachineOp::Reciprocal => reciprocal(values[0])?,
            MachineOp::InverseRoot => reciprocal(evaluate_math(MathFn::Sqrt, ty, &values))?,
            MachineOp::Quotient => binary(BinaryOp::Divide, ty, values[0], values[1])?,
            MachineOp::Estimate(function) => evaluate_math(function, ty, &values),
            MachineOp::Truncate => match from.float(values[0]) {
                value if !value.is_nan() && (ty.limits().0..=ty.limits().1).contains(&(value as i128)) => {
                    ty.wrap(value as i128)
                }
                value => return Err(Trap::Undefined(format!("{value} is truncated to {}", ty.name()))),
            },
            MachineOp::Extend(bits) => {
                let unused = Expr::word(ty.bits() - bits);
                self.evaluate(&(Expr::constant(ty, values[0]) << unused.clone() >> unused))?
            }
            MachineOp::Displaced(offset) => ty.wrap(ty.number(values[0]) + i128::from(offset)),
            MachineOp::Call(index) => {
                let (function, mut call) = (self.device()?.routine(index), Task::new(values, Vec::new()));
                let mut machine = Machine::new(function, &mut call).on(self.device);
                machine.run()?;
                machine.get(function.results[0])
            }
        })
    }

    /// The place's first byte in its area, or its element's number in its array.
    fn locate(&self, place: &Place, ty: ScalarType) -> Result<usize, Trap> {
        let within = |index: &Expr, length: usize| match self.expr(index)? {
            index if index < length as u64 => Ok(index as usize),
            index => {
                Err(Trap::Undefined(format!("unchecked index {index} of {length} in {:?}", place.memory)))
            }
        };
        match place.memory {
            Memory::Array(array) => {
                let mut indices = place.indices.iter().zip(&self.function[array].dimensions);
                indices.try_fold(0, |outer, (index, &length)| {
                    Ok(outer * length as usize + within(index, length as usize)?)
                })
            }
            Memory::Area(area) => {
                let size = ty.bytes() as usize;
                let length = match area {
                    Area::Buffer(index) => self.task.buffers[index as usize].len(),
                    Area::Context => self.task.context.len(),
                    _ => self.device()?.area(area).len(),
                };
                Ok(within(&place.indices[0], length / size)? * size)
            }
        }
    }

    pub fn load(&self, place: &Place, ty: ScalarType) -> Result<u64, Trap> {
        self.read(place, ty, Access::Load)
    }

    pub fn store(&mut self, place: &Place, ty: ScalarType, bits: u64) -> Result<(), Trap> {
        self.write(place, ty, bits, Access::Store)
    }

    fn read(&self, place: &Place, ty: ScalarType, access: Access) -> Result<u64, Trap> {
        let at = self.locate(place, ty)?;
        let scalar = |area: &[u8]| {
            let (mut bytes, size) = ([0; 8], ty.bytes() as usize);
            bytes[..size].copy_from_slice(&area[at..at + size]);
            u64::from_le_bytes(bytes)
        };
        Ok(match place.memory {
            Memory::Array(array) => match &self.function[array].storage {
                Storage::Local => self.frame.arrays[array.0 as usize][at],
                Storage::Constant(table) => table[at],
                Storage::Workgroup => *self.device()?.shared(self.function, array, at, access)? & ty.mask(),
            },
            Memory::Area(Area::Buffer(index)) => scalar(&self.task.buffers[index as usize]),
            Memory::Area(Area::Context) => scalar(&self.task.context),
            Memory::Area(area) => scalar(&self.device()?.area(area)),
        })
    }

    fn write(&mut self, place: &Place, ty: ScalarType, bits: u64, access: Access) -> Result<(), Trap> {
        let (at, size) = (self.locate(place, ty)?, ty.bytes() as usize);
        let set = |area: &mut [u8]| area[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        match place.memory {
            Memory::Array(array) if self.function[array].storage == Storage::Workgroup => {
                *self.device()?.shared(self.function, array, at, access)? = bits
            }
            Memory::Array(array) => self.frame.arrays[array.0 as usize][at] = bits,
            Memory::Area(Area::Buffer(index)) => set(&mut self.task.buffers[index as usize]),
            Memory::Area(Area::Context) => set(self.uncommitted.as_mut().unwrap_or(&mut self.task.context)),
            Memory::Area(area) => set(&mut self.device()?.area(area)),
        }
        Ok(())
    }
}

fn binary(op: BinaryOp, ty: ScalarType, left: u64, right: u64) -> Result<u64, Trap> {
    let undefined =
        || Trap::Undefined(format!("unchecked division of {} by {}", ty.format(left), ty.format(right)));
    evaluate_binary(op, ty, left, right).ok_or_else(undefined)
}
