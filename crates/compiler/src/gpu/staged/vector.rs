//! The vector that an iteration carries through its columns, as attention carries its weighted sum of values.
//!
//! It is a local array or a part of a buffer, which only loops over its elements touch. Each invocation keeps a few elements of
//! a few rows in registers, and runs those loops' steps for them with what the rows' owners hand over.

use super::super::protocol::{BARRIER, local_index, minimum};
use super::copies::{Copies, Instance, Position};
use super::grid::{Side, Tile};
use super::nest::{Extent, Inner, Nest};
use super::plus;
use super::stage::Stage;
use crate::ir::{ArrayId, Block, Builder, Expr, ExprKind, Memory, Place, Statement, VariableId};
use crate::ir::{any_statement, for_each_statement, for_each_statement_mut, rewrite_exprs, written_memories};
use crate::optimize::accesses::{Accesses, Direction};
use crate::optimize::variables::{accessed, assigned, find_carried, read};
use crate::target::VectorShape;
use rustc_hash::FxHashSet;

/// So many values lie side by side in workgroup memory, and are moved at once.
const QUAD: u32 = 4;

/// When an iteration does something.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    BeforeColumns,
    InEachColumn,
    AfterColumns,
}

#[derive(Default)]
pub(crate) struct Vector {
    /// `None` if the iteration has no vector.
    pub length: Option<Extent>,
    /// For each [`Moment`].
    passes: [Pass; 3],
}

/// All that is done to one element at one moment. It may run after all the other code of that moment.
#[derive(Default)]
struct Pass {
    body: Block,
    /// The copies that the other code makes for it.
    inputs: Vec<VariableId>,
}

impl Vector {
    pub fn is_absent(&self) -> bool {
        self.length.is_none() && self.passes.iter().all(|pass| pass.body.is_empty())
    }

    pub fn is_updated(&self) -> bool {
        !self.passes[Moment::InEachColumn as usize].body.is_empty()
    }

    /// What the owners hand over in each column.
    pub fn column_inputs(&self) -> &[VariableId] {
        &self.passes[Moment::InEachColumn as usize].inputs
    }

    /// Takes a loop over the elements, and gives what must stand in its place.
    pub fn add_loop(&mut self, nest: &mut Nest, moment: Moment, inner: Inner) -> Option<Block> {
        let length = self.length.get_or_insert_with(|| inner.steps.clone()).term;
        nest.terms.require(length, inner.steps.term);
        nest.terms.require(inner.steps.term, length);
        let mut carried = FxHashSet::default();
        find_carried(&inner.body, &mut FxHashSet::default(), &mut carried);
        let reduces = any_statement(&inner.body, |statement| matches!(statement, Statement::Reduce(..)));
        (!inner.is_ragged && !reduces && carried.is_disjoint(&assigned(&inner.body))).then_some(())?;
        Some(self.add(nest, moment, inner.body))
    }

    /// As [`Self::add_loop`], for a `Fill` before the columns.
    pub fn add_fill(&mut self, nest: &mut Nest, array: ArrayId, value: Expr) -> Block {
        let place = Place::element(array, vec![nest.coordinate(Direction::Step)]);
        self.add(nest, Moment::BeforeColumns, vec![Statement::Store(place, value)])
    }

    fn add(&mut self, nest: &mut Nest, moment: Moment, mut body: Block) -> Block {
        let (own, mut inputs) = (assigned(&body), read(&body));
        inputs.retain(|input| !own.contains(input) && nest.accesses.get(*input).is_none());
        inputs.sort_unstable();
        inputs.dedup();
        let (function, pass) = (&mut nest.declarations.function, &mut self.passes[moment as usize]);
        let copy = |input: VariableId| {
            let copy = function.add_variable("", function[input].ty);
            rewrite_exprs(&mut body, &mut |expr| {
                if expr.as_variable() == Some(input) {
                    expr.kind = ExprKind::Variable(copy);
                }
            });
            pass.inputs.push(copy);
            Statement::Assign(copy, function.read(input))
        };
        let copies = inputs.into_iter().map(copy).collect();
        pass.body.extend(body);
        copies
    }

    /// Gives each element a variable, once all loops have been added. `None` unless each step keeps to its own element, which
    /// none of the `other` code touches.
    pub fn keep_in_registers(&mut self, nest: &mut Nest, other: &[Statement]) -> Option<()> {
        let all: Block = self.passes.iter().flat_map(|pass| pass.body.clone()).collect();
        let (own, written) = (assigned(&all), written_memories(&all));
        let is_apart =
            !read(other).iter().any(|read| own.contains(read)) && accessed(other).is_disjoint(&written);
        // The owners run ahead of the other lanes.
        let is_unchanged = accessed(&all).is_disjoint(&written_memories(other));
        (is_apart && is_unchanged && self.length.is_some() != all.is_empty()).then_some(())?;
        let mut memories: Vec<_> = written.into_iter().collect();
        memories.sort_unstable();
        for memory in memories {
            let mut accesses = Vec::new();
            for_each_statement(&all, &mut |statement| {
                accesses.extend(statement.access().filter(|(place, _)| place.memory == memory))
            });
            let (place, ty) = accesses[0];
            let index = |place: &Place| match &place.indices[..] {
                [index] => written_out(&nest.accesses, index),
                _ => None,
            };
            let (first, strides) = (index(place)?, nest.accesses.strides(&place.indices[0])?);
            let is_one =
                accesses.iter().all(|access| access.1 == ty && index(access.0).as_ref() == Some(&first));
            (is_one && strides.is_dense(Direction::Step) && !strides.moves(Direction::Column))
                .then_some(())?;
            let is_local = matches!(memory, Memory::Array(_));
            if !is_local && !accessed(&self.passes[Moment::InEachColumn as usize].body).contains(&memory) {
                continue;
            }
            let is_certain =
                |statement: &Statement| statement.access().is_some_and(|own| own.0.memory == memory);
            all.iter().any(is_certain).then_some(())?;
            let kept = nest.declarations.function.add_variable("kept", ty);
            let value = nest.function().read(kept);
            for pass in &mut self.passes {
                for_each_statement_mut(&mut pass.body, &mut |statement| match statement {
                    Statement::Store(at, stored) if at.memory == memory => {
                        *statement = Statement::Assign(kept, stored.take())
                    }
                    Statement::Assign(_, load) if matches!(&load.kind, ExprKind::Load(at) if at.memory == memory) => {
                        *load = value.clone()
                    }
                    _ => {}
                });
            }
            if !is_local {
                let [first, _, last] = &mut self.passes;
                first.body.insert(0, Statement::Assign(kept, Expr::load(ty, place.clone())));
                last.body.push(Statement::Store(place.clone(), value));
            }
        }
        Some(())
    }
}

/// A derived value in terms of the coordinates, unless that is very long.
fn written_out(accesses: &Accesses, value: &Expr) -> Option<Expr> {
    const MOST_SUBSTITUTIONS: u32 = 256;
    let (mut whole, mut left) = (value.clone(), MOST_SUBSTITUTIONS);
    accesses.strides(value)?;
    loop {
        let before = left;
        whole.rewrite(&mut |part| {
            if let Some(definition) =
                part.as_variable().and_then(|own| accesses.get(own)?.definition.as_ref())
            {
                (*part, left) = (definition.clone(), left.saturating_sub(1));
            }
        });
        if left == before || left == 0 {
            return (left > 0).then_some(whole);
        }
    }
}

/// One invocation's elements.
pub(super) struct Elements<'a> {
    vector: &'a Vector,
    shape: &'a VectorShape,
    copies: Copies<'a>,
    tile: Tile,
    lane: [Expr; 2],
    length: Expr,
    /// Row by row.
    instances: Vec<Instance>,
    /// For each input of a column: a line of rows for each column of a part.
    inputs: Vec<(VariableId, Stage)>,
    /// For each load that all rows share: a line of elements for each column of a part.
    operands: Vec<(VariableId, Stage)>,
}

impl<'a> Elements<'a> {
    /// For the invocation at `lane` of a tile.
    pub fn new(
        code: &mut Builder<'_>,
        nest: &'a Nest,
        (vector, shape): (&'a Vector, &'a VectorShape),
        tile: &Tile,
        lane: &[Expr; 2],
    ) -> Self {
        let (mut copies, lanes) = (Copies::of_elements(nest), &shape.contraction.tile);
        let length = vector.length.as_ref().expect("only a vector has elements");
        let length = copies.evaluate(code, &length.value, tile.plane);
        let length = code.value("length", length);
        let rows = tile.sides[0].spots(code, lane[0].clone() * Expr::word(lanes.each[0]), 1, lanes.each[0]);
        let first = code.value("", lane[1].clone() * Expr::word(QUAD));
        let mut element = |index| {
            let step = plus(&first, Self::distance(shape, index));
            (
                Position::new(code, minimum(step.clone(), length.clone() - Expr::word(1))),
                step.less(length.clone()),
            )
        };
        let elements: Vec<_> = (0..shape.elements).map(&mut element).collect();
        let pairs = rows.iter().flat_map(|row| elements.iter().map(move |element| (row, element)));
        let instances = pairs.map(|(row, element)| Instance {
            point: tile.plane.with(Direction::Row, row.0).with(Direction::Step, element.0),
            is_real: row.1.clone() & element.1.clone(),
        });
        let pass = &vector.passes[Moment::InEachColumn as usize];
        let mut operands = nest.loads(&pass.body);
        operands.retain(|(_, index)| {
            index.moves(Direction::Step) && index.moves(Direction::Column) && !index.moves(Direction::Row)
        });
        let mut stage = |variable: VariableId, line: u32| {
            (variable, Stage::new(code, code.function[variable].ty, shape.columns * line))
        };
        Self {
            inputs: pass.inputs.iter().map(|&input| stage(input, lanes.size()[0])).collect(),
            operands: operands.iter().map(|&(load, _)| stage(load, shape.longest())).collect(),
            instances: instances.collect(),
            tile: tile.clone(),
            lane: lane.clone(),
            vector,
            shape,
            copies,
            length,
        }
    }

    /// How far an invocation's element lies from its first.
    fn distance(shape: &VectorShape, index: u32) -> u32 {
        index / QUAD * QUAD * shape.contraction.tile.lanes[1] + index % QUAD
    }

    /// The columns between two barriers.
    pub fn part(&self) -> u32 {
        self.shape.columns
    }

    /// Runs the loops of the first or the last moment. `value` gives the owner's value of a variable.
    pub fn outside_columns(
        &mut self,
        code: &mut Builder<'_>,
        moment: Moment,
        mut value: impl FnMut(&mut Builder<'_>, VariableId) -> Expr,
    ) {
        let (pass, [rows, _]) = (&self.vector.passes[moment as usize], self.shape.contraction.tile.size());
        let stages: Vec<_> = pass
            .inputs
            .iter()
            .map(|&input| (input, Stage::new(code, code.function[input].ty, rows)))
            .collect();
        for &(input, stage) in &stages {
            let store = stage.store(local_index(), value(code, input));
            code.push(Statement::when(local_index().less(Expr::word(rows)), vec![store]));
        }
        code.push(BARRIER);
        let (shape, lane, instances) = (self.shape, &self.lane, &self.instances);
        self.copies.scoped(|copies| {
            take_inputs(
                copies,
                code,
                &stages,
                lane[0].clone() * Expr::word(shape.contraction.tile.each[0]),
                shape,
                instances,
            );
            copies.weave(code, &pass.body, instances);
        });
    }

    /// What an owner does with its inputs to the column at `place` of a part.
    pub fn hand_over(
        &self,
        code: &mut Builder<'_>,
        place: Expr,
        mut value: impl FnMut(&mut Builder<'_>, VariableId) -> Expr,
    ) {
        for &(input, stage) in &self.inputs {
            let line = place.clone() * Expr::word(self.shape.contraction.tile.size()[0]);
            let store = stage.store(line + local_index(), value(code, input));
            code.push(store);
        }
    }

    /// Loads the operands of the part that starts `start` columns into a tile, and gives the stores that stage them.
    pub fn fetch(&mut self, code: &mut Builder<'_>, side: &Side, start: &Expr) -> Block {
        let (lanes, longest) = (self.shape.contraction.tile.group_size(), self.shape.longest());
        assert!((self.shape.columns * longest).is_multiple_of(lanes), "a workgroup fetches whole parts");
        let mut stores = Block::new();
        for round in 0..self.shape.columns * longest / lanes {
            let number = code.value("", plus(&local_index(), round * lanes));
            let (column, _) =
                side.spots(code, start.clone() + number.clone() / Expr::word(longest), 1, 1).remove(0);
            let element = minimum(number.clone() % Expr::word(longest), self.length.clone() - Expr::word(1));
            let element = Position::new(code, element);
            let point = self.tile.plane.with(Direction::Column, column).with(Direction::Step, element);
            self.copies.scoped(|copies| {
                for &(load, stage) in &self.operands {
                    stores.push(stage.store(number.clone(), copies.get(code, load, point)));
                }
            });
        }
        stores
    }

    /// Runs the columns of that part. `own` gives how far into it a row's own columns start and end.
    pub fn update(
        &mut self,
        code: &mut Builder<'_>,
        side: &Side,
        start: &Expr,
        mut own: impl FnMut(&mut Copies<'_>, &mut Builder<'_>, &Instance) -> [Expr; 2],
    ) {
        let Self { vector, shape, copies, lane, instances, inputs, operands, .. } = self;
        let (tile, each, columns) =
            (&shape.contraction.tile, shape.elements as usize, Expr::word(shape.columns));
        let body = &vector.passes[Moment::InEachColumn as usize].body;
        // The column at `place`, for the rows from `first` on that these instances have.
        let column =
            |copies: &mut Copies<'_>, code: &mut Builder<'_>, place: Expr, first: u32, rows: &[Instance]| {
                let (position, _) = side.spots(code, start.clone() + place.clone(), 1, 1).remove(0);
                let mut rows = rows.to_vec();
                rows.iter_mut().for_each(|own| own.point = own.point.with(Direction::Column, position));
                let line =
                    place.clone() * Expr::word(tile.size()[0]) + lane[0].clone() * Expr::word(tile.each[0]);
                take_inputs(copies, code, inputs, plus(&line, first), shape, &rows);
                let line =
                    code.value("", place * Expr::word(shape.longest()) + lane[1].clone() * Expr::word(QUAD));
                for &(load, stage) in operands.iter() {
                    for (index, instance) in (0..).zip(&rows[..each]) {
                        copies.set(
                            code,
                            load,
                            instance.point,
                            stage.load(plus(&line, Self::distance(shape, index))),
                        );
                    }
                }
                copies.weave(code, body, &rows);
            };
        copies.scoped(|copies| {
            let bounds: Vec<_> = instances.chunks(each).map(|row| own(copies, code, &row[0])).collect();
            let is_whole = bounds.iter().fold(Expr::boolean(true), |all, [from, to]| {
                all & from.clone().equals(Expr::word(0)) & to.clone().equals(columns.clone())
            });
            let is_whole = code.value("is_whole", is_whole);
            copies.when(code, is_whole.clone(), |copies, code| {
                let run = QUAD.min(shape.columns);
                copies.count(
                    code,
                    [Expr::word(0), Expr::word(shape.columns / run)],
                    |copies, code, number| {
                        let first = code.value("", number * Expr::word(run));
                        (0..run).for_each(|later| column(copies, code, plus(&first, later), 0, instances));
                    },
                );
            });
            copies.when(code, !is_whole, |copies, code| {
                copies.count(code, [Expr::word(0), columns], |copies, code, place| {
                    for ((first, row), [from, to]) in (0..).zip(instances.chunks(each)).zip(bounds) {
                        let is_own = from.at_most(place.clone()) & place.clone().less(to);
                        copies.when(code, is_own, |copies, code| {
                            column(copies, code, place.clone(), first, row)
                        });
                    }
                });
            });
        });
    }
}

/// Gives each row of these instances its inputs, which lie side by side from `start` on.
fn take_inputs(
    copies: &mut Copies<'_>,
    code: &mut Builder<'_>,
    stages: &[(VariableId, Stage)],
    start: Expr,
    shape: &VectorShape,
    instances: &[Instance],
) {
    let start = code.value("", start);
    for &(input, stage) in stages {
        for (index, row) in (0..).zip(instances.chunks(shape.elements as usize)) {
            let value = code.value("", stage.load(plus(&start, index)));
            row.iter().for_each(|instance| _ = copies.set(code, input, instance.point, value.clone()));
        }
    }
}
