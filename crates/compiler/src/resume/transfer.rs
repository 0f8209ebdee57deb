//! The loads and stores that move state between variables and the context.

use super::analysis::{Analysis, Content};
use super::sequential::UNNAMED;
use crate::ir::{Area, Array, ArrayId, Block, Expr, Function, Place, PointerWidth, ScalarType, Statement};
use kernel_abi::context::{Slot, stored_element, stored_scalar};

/// The scalar of type `ty` in the slot at `offset`.
pub(crate) fn load_scalar(offset: u32, ty: ScalarType) -> Expr {
    Expr::load(stored_scalar(ty), scalar_place(offset, ty)).cast(ty)
}

fn scalar_place(offset: u32, ty: ScalarType) -> Place {
    Place::area(Area::Context, Expr::word(offset / stored_scalar(ty).bytes()))
}

/// Where an element of an array lies in the slot at `offset`. It is accessed as its [`stored_element`].
pub(super) fn element_place(array: &Array, offset: u32, indices: Vec<Expr>, width: PointerWidth) -> Place {
    let ty = ScalarType::Usize(width);
    let indices = indices.into_iter().map(|index| index.cast(ty)).zip(&array.dimensions);
    let flat = indices.fold(None, |outer: Option<Expr>, (index, &length)| match outer {
        Some(outer) => Some(outer * Expr::constant(ty, length.into()) + index),
        None => Some(index),
    });
    let first = Expr::constant(ty, (offset / stored_element(array.element).bytes()).into());
    Place::area(Area::Context, first + flat.expect("an array has a dimension"))
}

/// Loops that run `visit(indices)` for each element of an array.
pub(super) fn for_each_element(
    function: &mut Function,
    array: ArrayId,
    width: PointerWidth,
    visit: impl FnOnce(&Array, Vec<Expr>) -> Statement,
) -> Statement {
    let (array, ty) = (function[array].clone(), ScalarType::Usize(width));
    let counters: Vec<_> = array.dimensions.iter().map(|_| function.add_variable("element", ty)).collect();
    let innermost = visit(&array, counters.iter().map(|&counter| function.read(counter)).collect());
    counters.into_iter().zip(&array.dimensions).rfold(innermost, |inner, (counter, &length)| Statement::For {
        label: UNNAMED,
        counter,
        start: Expr::constant(ty, 0),
        end: Expr::constant(ty, length.into()),
        body: vec![inner],
    })
}

/// Stores all that is live at `position`, and commits it.
pub(super) fn save(analysis: &Analysis, function: &mut Function, position: u32) -> Block {
    let mut stores = store_slots(analysis, function, analysis.live(position).iter().copied());
    stores.push(Statement::Commit(analysis.number(position)));
    stores
}

/// Stores the slots with these indices.
pub(super) fn store_slots(
    analysis: &Analysis,
    function: &mut Function,
    slots: impl Iterator<Item = u32>,
) -> Block {
    let width = analysis.width;
    let stores = slots.map(|index| {
        let (slot, content) =
            (&analysis.info.context.slots[index as usize], &analysis.contents[index as usize]);
        let value = match content {
            Content::Variable(variable) => function.read(*variable),
            Content::Output(value) => value.clone(),
            Content::Array(id) => {
                return for_each_element(function, *id, width, |array, indices| {
                    let value = Expr::load(array.element, Place::element(*id, indices.clone()));
                    Statement::Store(
                        element_place(array, slot.offset, indices, width),
                        value.cast(stored_element(slot.ty)),
                    )
                });
            }
        };
        Statement::Store(scalar_place(slot.offset, slot.ty), value.cast(stored_scalar(slot.ty)))
    });
    stores.collect()
}

/// Loads an array from its slot.
pub(super) fn restore_array(
    function: &mut Function,
    id: ArrayId,
    slot: &Slot,
    width: PointerWidth,
) -> Statement {
    for_each_element(function, id, width, |array, indices| {
        let stored =
            Expr::load(stored_element(slot.ty), element_place(array, slot.offset, indices.clone(), width));
        Statement::Store(Place::element(id, indices), stored.cast(slot.ty))
    })
}
