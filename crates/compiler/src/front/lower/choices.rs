//! References that lead to one of several buffers or variables, as `if odd { a } else { b }` does.
//!
//! Devices have no pointers, so such a place has a flag among its addresses, and each read or write of it is a branch.

use super::folding::not;
use super::value::{Cells, Sequence, choice};
use super::{Flow, Lowerer, Value};
use crate::ir::{Block, Expr, Statement};

/// The flag and the two places of one that may be either.
fn sides(place: &Value) -> Option<(Expr, [Value; 2])> {
    match place {
        Value::Scalar(own) => {
            choice(own).map(|(flag, sides)| (flag.clone(), sides.map(|side| Value::Scalar(side.clone()))))
        }
        Value::Sequence(own) => {
            let (Cells::Either(elements, count), [flag, outer @ ..]) = (&*own.element, own.outer.as_slice())
            else {
                return None;
            };
            let side = |index: usize, outer: &[Expr]| Sequence {
                element: elements[index].clone(),
                outer: outer.to_vec(),
                ..own.clone()
            };
            Some((flag.clone(), [side(0, &outer[..*count]), side(1, &outer[*count..])].map(Value::Sequence)))
        }
        _ => None,
    }
}

/// Each address of a place whose addresses are variables, with the value that makes it lead to `target`, if any do.
pub(super) fn redirection(place: &Value, target: &Value) -> Option<Vec<(Expr, Expr)>> {
    if place.without_addresses() == target.without_addresses() {
        return Some(place.addresses().into_iter().zip(target.addresses()).collect());
    }
    if let (Value::Fields(places), Value::Fields(targets)) = (place, target) {
        return Some(
            places
                .iter()
                .zip(targets)
                .map(|(place, target)| redirection(place, target))
                .collect::<Option<Vec<_>>>()?
                .concat(),
        );
    }
    let (flag, sides) = sides(place)?;
    let mut sides = sides.iter().zip([false, true]);
    sides.find_map(|(side, second)| {
        Some([redirection(side, target)?, vec![(flag.clone(), Expr::boolean(second))]].concat())
    })
}

impl Lowerer<'_> {
    /// The place in which references meet, made able to lead to `target` too. What has arrived so far leaves its flag unset.
    pub(super) fn widened(&mut self, place: Value, target: &Value) -> Value {
        match (place, target) {
            (place, _) if redirection(&place, target).is_some() => place,
            (Value::Fields(places), Value::Fields(targets)) => Value::Fields(
                places.into_iter().zip(targets).map(|(place, target)| self.widened(place, target)).collect(),
            ),
            (place @ Value::Scalar(_), Value::Scalar(_))
            | (place @ Value::Sequence(_), Value::Sequence(_)) => {
                let (flag, mut other) =
                    (self.define("", Expr::boolean(false), true), target.without_addresses());
                other.for_each_address(&mut |address| *address = self.define("", address.clone(), true));
                if let (Value::Sequence(first), Value::Sequence(second)) = (&place, &mut other) {
                    (second.start, second.length) = (first.start.clone(), first.length.clone());
                }
                self.has_choices = true;
                Value::either(&flag, place, other)
            }
            (place, _) => place,
        }
    }

    /// Writes to whichever side a choice leads to.
    pub(super) fn set_either(
        &mut self,
        (flag, sides): (&Expr, [&Expr; 2]),
        mut write: impl FnMut(&mut Self, &Expr) -> Flow<()>,
    ) -> Flow<()> {
        let [(then, first), (otherwise, second)] =
            sides.map(|side| self.conditional(|lowerer| write(lowerer, side)));
        self.emit(Statement::If { condition: not(flag.clone()), then, otherwise });
        first.and(second)
    }

    /// The block with a branch before each statement for each choice that it reads.
    pub(super) fn without_choices(&mut self, block: Block) -> Block {
        if !self.has_choices {
            return block;
        }
        let mut changed = Block::new();
        for mut statement in block {
            statement.for_each_own_expr_mut(|expr| self.read_choices(expr, &mut changed));
            statement.blocks_mut().for_each(|inner| *inner = self.without_choices(std::mem::take(inner)));
            changed.push(statement);
        }
        changed
    }

    fn read_choices(&mut self, expr: &mut Expr, before: &mut Block) {
        let Some((flag, sides)) = choice(expr) else {
            return expr.for_each_operand_mut(|operand| self.read_choices(operand, before));
        };
        let variable = self.variable("", expr.ty, true);
        let [then, otherwise] =
            sides.map(|side| self.without_choices(vec![Statement::Assign(variable, side.clone())]));
        before.push(Statement::If { condition: not(flag.clone()), then, otherwise });
        *expr = self.function.read(variable);
    }
}
