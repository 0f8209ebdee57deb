//! Which of a parallel iteration's arrays its lanes share.

use super::{ArrayId, Expr, ExprKind, Level, Memory, Place, Statement, VariableId};
use std::collections::BTreeMap;

/// The arrays that an iteration declares outside its lanes loops and uses inside them.
#[derive(Debug, Default, PartialEq)]
pub struct LaneArrays {
    /// Those of which each lane has its own part, with the number of leading indices that select it. Every access
    /// has the lane counters as those indices, in lanes loops of one shape, and only `Fill` touches them outside.
    pub per_lane: Vec<(ArrayId, usize)>,
    /// The others, which need workgroup memory.
    pub shared: Vec<ArrayId>,
}

/// Sorts the arrays of one iteration of a `Level::Device` loop.
pub fn lane_arrays(body: &[Statement]) -> LaneArrays {
    let mut walk = Walk::default();
    super::for_each_statement(body, &mut |statement| {
        if let Statement::Assign(variable, value) = statement {
            walk.definitions.entry(*variable).and_modify(|only| *only = None).or_insert(Some(value));
        }
    });
    walk.block(body);
    let mut arrays = LaneArrays::default();
    for (array, uses) in walk.uses.into_iter().filter(|(_, uses)| uses.declared && uses.shape.is_some()) {
        match uses.shape {
            Some(shape) if !uses.shared => arrays.per_lane.push((array, shape.len())),
            _ => arrays.shared.push(array),
        }
    }
    arrays
}

#[derive(Default)]
struct Uses {
    declared: bool,
    /// The counts of the lanes loops around its first access in any.
    shape: Option<Vec<Option<u64>>>,
    shared: bool,
}

#[derive(Default)]
struct Walk<'a> {
    /// The value of each variable that is assigned in one place.
    definitions: BTreeMap<VariableId, Option<&'a Expr>>,
    /// The counters and counts of the lanes loops around this point.
    lanes: Vec<(VariableId, Option<u64>)>,
    uses: BTreeMap<ArrayId, Uses>,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            statement.for_each_own_expr(|expr| {
                expr.walk(&mut |expr| {
                    if let ExprKind::Load(place) = &expr.kind {
                        self.access(place);
                    }
                });
            });
            let outer = self.lanes.len();
            match statement {
                Statement::Fill(array, _) => {
                    self.uses.entry(*array).or_default().declared = self.lanes.is_empty()
                }
                Statement::Store(place, _)
                | Statement::Update(place, ..)
                | Statement::Atomic { place, .. } => self.access(place),
                Statement::Parallel(parallel) if parallel.level == Level::Lanes => {
                    self.lanes
                        .extend(parallel.axes.iter().map(|axis| (axis.counter, axis.count.as_constant())));
                }
                _ => {}
            }
            statement.blocks().for_each(|inner| self.block(inner));
            self.lanes.truncate(outer);
        }
    }

    fn access(&mut self, place: &Place) {
        let Memory::Array(array) = place.memory else { return };
        let mut leading = self.lanes.iter().zip(&place.indices);
        let own = place.indices.len() >= self.lanes.len()
            && leading.all(|((counter, _), index)| self.is_copy(index, *counter));
        let shape: Vec<_> = self.lanes.iter().map(|(_, count)| *count).collect();
        let uses = self.uses.entry(array).or_default();
        uses.shared |= shape.is_empty() || !own || *uses.shape.get_or_insert(shape.clone()) != shape;
        if !shape.is_empty() {
            uses.shape.get_or_insert(shape);
        }
    }

    /// Whether the expression is the counter, perhaps through copies and casts that keep a lane's number.
    fn is_copy<'e>(&'e self, mut expr: &'e Expr, counter: VariableId) -> bool {
        for _ in 0..16 {
            expr = match &expr.kind {
                ExprKind::Variable(variable) if *variable == counter => return true,
                ExprKind::Variable(variable) => match self.definitions.get(variable) {
                    Some(Some(value)) => value,
                    _ => return false,
                },
                ExprKind::Cast(inner) if expr.ty.is_integer() && expr.ty.bits() >= 16 => inner,
                _ => return false,
            };
        }
        false
    }
}
