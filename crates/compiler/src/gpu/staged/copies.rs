//! Writes an iteration's statements out for several iterations and steps, computing each derived value once for all that
//! share it.

use super::super::protocol::WORD;
use super::nest::Nest;
use super::plus;
use crate::ir::{Builder, Expr, ExprKind, Statement, VariableId, for_each_statement_mut};
use crate::optimize::accesses::Direction;
use crate::optimize::variables::read;
use rustc_hash::{FxHashMap, FxHashSet};

/// A coordinate in range, as a `u32` variable that is set once, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Position {
    base: VariableId,
    offset: u32,
}

impl Position {
    pub fn new(code: &mut Builder<'_>, value: Expr) -> Self {
        Self { base: code.variable("", value), offset: 0 }
    }

    pub fn plus(self, offset: u32) -> Self {
        Self { offset: self.offset + offset, ..self }
    }
}

/// A position in each direction that matters.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Point([Option<Position>; 4]);

impl Point {
    pub fn with(mut self, direction: Direction, position: Position) -> Self {
        self.0[direction as usize] = Some(position);
        self
    }
}

/// One run of some statements.
#[derive(Clone)]
pub(crate) struct Instance {
    pub point: Point,
    /// Whether it has its effects. Beyond a loop's edge, an instance repeats another without them.
    pub is_real: Expr,
}

pub(crate) struct Copies<'a> {
    pub nest: &'a Nest,
    /// The derived values that have been computed on the way here, and the order in which they were.
    values: FxHashMap<(VariableId, Point), Expr>,
    order: Vec<(VariableId, Point)>,
    renamed: FxHashMap<(VariableId, Point), VariableId>,
    /// As in [`Nest`].
    pub within_step: FxHashSet<VariableId>,
    apart: Apart,
}

/// What has variables of its own, of those that are not derived.
#[derive(PartialEq)]
enum Apart {
    Iterations,
    Nothing,
    /// The elements of each row's vector.
    Elements,
}

impl<'a> Copies<'a> {
    pub fn new(nest: &'a Nest) -> Self {
        Self {
            nest,
            values: FxHashMap::default(),
            order: Vec::new(),
            renamed: FxHashMap::default(),
            within_step: nest.within_step.clone(),
            apart: Apart::Iterations,
        }
    }

    /// For one iteration, whose variables keep their values from one column to the next.
    pub fn single(nest: &'a Nest) -> Self {
        Self { apart: Apart::Nothing, ..Self::new(nest) }
    }

    /// For the loops over a vector, whose steps keep their variables' values from one column to the next.
    pub fn of_elements(nest: &'a Nest) -> Self {
        Self { apart: Apart::Elements, ..Self::new(nest) }
    }

    /// A variable, with as much of a point as tells its copies apart.
    fn key(&self, variable: VariableId, mut point: Point) -> (VariableId, Point) {
        match self.nest.accesses.get(variable) {
            Some(derived) => {
                for direction in Direction::ALL {
                    point.0[direction as usize].take_if(|_| !derived.strides.moves(direction));
                }
            }
            None if self.apart == Apart::Nothing => point = Point::default(),
            None if self.apart == Apart::Elements => point.0[Direction::Column as usize] = None,
            None if self.within_step.contains(&variable) => {}
            None => point.0[Direction::Step as usize] = None,
        }
        (variable, point)
    }

    fn rename(&mut self, code: &mut Builder<'_>, variable: VariableId, point: Point) -> VariableId {
        let key = self.key(variable, point);
        *self.renamed.entry(key).or_insert_with(|| {
            code.function.add_variable_from("", code.function[variable].ty, code.function[variable].origin)
        })
    }

    /// Gives a variable its value at a point, in place of computing it.
    pub fn set(&mut self, code: &mut Builder<'_>, variable: VariableId, point: Point, value: Expr) -> Expr {
        if self.nest.accesses.get(variable).is_none() {
            let copy = self.rename(code, variable, point);
            code.assign(copy, value);
            return code.function.read(copy);
        }
        let (key, value) = (self.key(variable, point), code.atom(value));
        self.order.push(key);
        self.values.insert(key, value.clone());
        value
    }

    /// A variable's value at a point.
    pub fn get(&mut self, code: &mut Builder<'_>, variable: VariableId, point: Point) -> Expr {
        let Some(derived) = self.nest.accesses.get(variable) else {
            let copy = self.rename(code, variable, point);
            return code.function.read(copy);
        };
        let key @ (_, point) = self.key(variable, point);
        if let Some(value) = self.values.get(&key) {
            return value.clone();
        }
        // Indices that differ by a constant share one address.
        let (mut base, mut offset) = (point, 0u32);
        if code.function[variable].ty == WORD {
            for (direction, position) in Direction::ALL.into_iter().zip(&mut base.0) {
                if let (Some(position), Some(stride)) = (position, derived.strides.along(direction)) {
                    offset =
                        offset.wrapping_add(std::mem::take(&mut position.offset).wrapping_mul(stride as u32));
                }
            }
        }
        let value = match &derived.definition {
            _ if base != point => plus(&self.get(code, variable, base), offset),
            Some(definition) => self.evaluate(code, definition, point),
            None => {
                let own =
                    point.0.into_iter().flatten().next().expect("a point has each coordinate that is read");
                code.function.read(own.base)
            }
        };
        self.set(code, variable, point, value)
    }

    pub fn evaluate(&mut self, code: &mut Builder<'_>, value: &Expr, point: Point) -> Expr {
        match value.kind {
            ExprKind::Variable(variable) => self.get(code, variable, point),
            _ => value.map_operands(|operand| self.evaluate(code, operand, point)),
        }
    }

    /// Computes those of these variables that are derived, for all instances. Loads come first, to be in flight together.
    pub fn prepare(
        &mut self,
        code: &mut Builder<'_>,
        mut variables: Vec<VariableId>,
        instances: &[Instance],
    ) {
        let is_known =
            |variable, instance: &Instance| self.values.contains_key(&self.key(variable, instance.point));
        variables.retain(|&variable| {
            self.nest.accesses.get(variable).is_some()
                && !instances.iter().all(|instance| is_known(variable, instance))
        });
        for variable in
            self.nest.accesses.loads(variables.clone()).into_iter().map(|(load, _)| load).chain(variables)
        {
            instances.iter().for_each(|instance| _ = self.get(code, variable, instance.point));
        }
    }

    /// Writes each statement for all instances, after all the derived values that they read.
    pub fn weave(&mut self, code: &mut Builder<'_>, block: &[Statement], instances: &[Instance]) {
        self.prepare(code, read(block), instances);
        for original in block {
            for Instance { point, is_real } in instances {
                let mut copy = [original.clone()];
                for_each_statement_mut(&mut copy, &mut |statement| {
                    statement.for_each_own_expr_mut(|expr| *expr = self.evaluate(code, expr, *point));
                    match statement {
                        Statement::Assign(variable, _) => *variable = self.rename(code, *variable, *point),
                        Statement::Store(..) | Statement::Reduce(..) if is_real.as_constant().is_none() => {
                            *statement = Statement::when(is_real.clone(), vec![statement.clone()]);
                        }
                        _ => {}
                    }
                });
                code.block.extend(copy);
            }
        }
    }

    /// Forgets afterwards the values that `write` computes, as the end of a block must.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self)) {
        let outer = self.order.len();
        write(self);
        self.order.drain(outer..).for_each(|key| _ = self.values.remove(&key));
    }

    pub fn when(
        &mut self,
        code: &mut Builder<'_>,
        condition: Expr,
        write: impl FnOnce(&mut Self, &mut Builder<'_>),
    ) {
        if condition == Expr::boolean(true) {
            return self.scoped(|this| write(this, code));
        }
        self.scoped(|this| code.when(condition, |code| write(this, code)));
    }

    pub fn count(
        &mut self,
        code: &mut Builder<'_>,
        [start, end]: [Expr; 2],
        write: impl FnOnce(&mut Self, &mut Builder<'_>, Expr),
    ) {
        self.scoped(|this| code.count(start, end, |code, number| write(this, code, number)));
    }

    /// Covers the `count` numbers from `start` on with runs of each of these `lengths` in turn, of which each divides the one
    /// before. `write` is given a run's start and its length.
    pub fn in_runs(
        &mut self,
        code: &mut Builder<'_>,
        [start, count]: [Expr; 2],
        lengths: &[u32],
        mut write: impl FnMut(&mut Self, &mut Builder<'_>, Expr, u32),
    ) {
        let (mut start, mut left) = (code.atom(start), code.atom(count));
        for &length in lengths {
            let runs = code.value("runs", left.clone() / Expr::word(length));
            self.count(code, [Expr::word(0), runs.clone()], |this, code, run| {
                let start = code.value("", start.clone() + run * Expr::word(length));
                write(this, code, start, length)
            });
            start = code.value("", start + runs * Expr::word(length));
            left = code.value("", left % Expr::word(length));
        }
    }
}
