//! One workgroup, whose invocations run each statement in turn, the last first. A barrier that only some of them reach
//! is an error.

use super::device::Device;
use super::machine::{Exit, Frame, Machine};
use super::task::{Task, Trap};
use super::tensor::{Copies, Started};
use crate::ir::tensor::{Team, TensorOp};
use crate::ir::{Expr, Function, Label, Statement};

/// The invocations that have come to the same place.
type Active = Vec<u32>;

struct Workgroup<'a> {
    machine: Machine<'a>,
    device: &'a Device<'a>,
    function: &'a Function,
    frames: Vec<Frame>,
    /// Each invocation's copies in flight, and the products in flight of all teams, the oldest first.
    copies: Vec<Copies>,
    products: Vec<Vec<Started>>,
    /// The invocations that wait at the end of a scope or loop, or of its body, each with its label and whether it left.
    jumped: Vec<(u32, Label, bool)>,
}

pub(super) fn run<'a>(
    function: &'a Function,
    size: u32,
    device: &'a Device<'a>,
    task: &'a mut Task,
) -> Result<(), Trap> {
    let (machine, frames) =
        (Machine::new(function, task).on(Some(device)), (0..size).map(|_| Frame::new(function)).collect());
    let copies = (0..size).map(|_| Copies::default()).collect();
    Workgroup { machine, device, function, frames, copies, products: Vec::new(), jumped: Vec::new() }
        .block(&function.body, &mut (0..size).rev().collect())
}

impl<'a> Workgroup<'a> {
    /// Does `work` as one invocation.
    fn as_lane<T>(&mut self, lane: u32, work: impl FnOnce(&mut Machine<'a>) -> T) -> T {
        self.device.lane.set(lane);
        std::mem::swap(&mut self.machine.frame, &mut self.frames[lane as usize]);
        let result = work(&mut self.machine);
        std::mem::swap(&mut self.machine.frame, &mut self.frames[lane as usize]);
        result
    }

    /// Takes from `active` those for which `condition` is false.
    fn split(&mut self, active: &mut Active, condition: &Expr) -> Result<Active, Trap> {
        let mut others = Active::new();
        for lane in std::mem::take(active) {
            if self.as_lane(lane, |machine| machine.expr(condition))? != 0 {
                &mut *active
            } else {
                &mut others
            }
            .push(lane);
        }
        Ok(others)
    }

    fn rejoin(&mut self, active: &mut Active, label: Label, has_left: bool) {
        let waiting = self.jumped.extract_if(.., |jump| (jump.1, jump.2) == (label, has_left));
        active.extend(waiting.map(|(lane, ..)| lane));
    }

    /// Leaves in `active` those that reach the block's end.
    fn block(&mut self, block: &[Statement], active: &mut Active) -> Result<(), Trap> {
        block.iter().try_for_each(
            |statement| if active.is_empty() { Ok(()) } else { self.statement(statement, active) },
        )
    }

    fn tensor(&mut self, op: &TensorOp, active: &Active) -> Result<(), Trap> {
        let (function, device, size) = (self.function, self.device, self.frames.len() as u32);
        let left = match op {
            TensorOp::Multiply(_) | TensorOp::AwaitProducts(_) if active.len() != self.frames.len() => {
                return Err(Trap::Undefined("only some invocations reach a product".into()));
            }
            TensorOp::Multiply(product) => {
                let mut teams = Vec::<Started>::new();
                for lane in 0..size {
                    let [rows, columns] = self
                        .as_lane(lane, |machine| product.starts.each_ref().map(|start| machine.expr(start)));
                    let starts = [rows?, columns?];
                    if lane.is_multiple_of(product.team.size()) {
                        teams.push(Started { product: product.clone(), starts });
                        teams[teams.len() - 1].operands(&self.machine, device)?;
                    } else if teams[teams.len() - 1].starts != starts {
                        return Err(Trap::Undefined("a team disagrees on its operands".into()));
                    }
                }
                self.products.push(teams);
                if product.team == Team::Warpgroup { usize::MAX } else { 0 }
            }
            TensorOp::AwaitProducts(left) => *left as usize,
            _ => {
                return active.iter().try_for_each(|&lane| {
                    let mut copies = std::mem::take(&mut self.copies[lane as usize]);
                    self.as_lane(lane, |machine| match op {
                        TensorOp::Copy { array, to, from, is_real } => {
                            copies.start(machine, *array, [to, is_real], from)
                        }
                        TensorOp::AwaitCopies(left) => copies.wait(function, device, *left),
                        _ => {
                            copies.commit();
                            Ok(())
                        }
                    })?;
                    self.copies[lane as usize] = copies;
                    Ok(())
                });
            }
        };
        while self.products.len() > left {
            for (team, started) in (0..).zip(self.products.remove(0)) {
                let (operands, size) =
                    (started.operands(&self.machine, device)?, started.product.team.size());
                for lane in 0..size {
                    self.as_lane(team * size + lane, |machine| started.finish(machine, lane, &operands))?;
                }
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement, active: &mut Active) -> Result<(), Trap> {
        match statement {
            Statement::If { condition, then, otherwise } => {
                let mut others = self.split(active, condition)?;
                self.block(then, active)?;
                self.block(otherwise, &mut others)?;
                active.append(&mut others);
            }
            Statement::Scope { label, body } => {
                self.block(body, active)?;
                self.rejoin(active, *label, true);
            }
            Statement::Loop { label, body } => {
                while !active.is_empty() {
                    self.machine.spend_fuel()?;
                    self.block(body, active)?;
                    self.rejoin(active, *label, false);
                }
                self.rejoin(active, *label, true);
            }
            Statement::For { label, counter, start, end, body } => {
                let current = Expr { ty: start.ty, kind: crate::ir::ExprKind::Variable(*counter) };
                let step = Statement::Assign(*counter, current.clone() + Expr::constant(start.ty, 1));
                let (more, mut done) = (current.less(end.clone()), Active::new());
                self.statement(&Statement::Assign(*counter, start.clone()), active)?;
                while !active.is_empty() {
                    done.extend(self.split(active, &more)?);
                    self.block(body, active)?;
                    self.rejoin(active, *label, false);
                    self.statement(&step, active)?;
                }
                *active = done;
                self.rejoin(active, *label, true);
            }
            Statement::Tensor(op) => self.tensor(op, active)?,
            Statement::Barrier { .. } if active.len() == self.frames.len() => self.device.pass_barrier(),
            Statement::Barrier { .. } => {
                return Err(Trap::Undefined("only some invocations reach a barrier".into()));
            }
            _ => {
                for lane in std::mem::take(active) {
                    self.machine.spend_fuel()?;
                    match self.as_lane(lane, |machine| machine.statement(statement)) {
                        Ok(()) => active.push(lane),
                        Err(Exit::Break(label)) => self.jumped.push((lane, label, true)),
                        Err(Exit::Continue(label)) => self.jumped.push((lane, label, false)),
                        Err(Exit::Return) => {}
                        Err(Exit::Trap(trap)) => return Err(trap),
                    }
                }
            }
        }
        Ok(())
    }
}
