//! Loads 16 bytes of narrow neighbours at once, where they turn out to be aligned.

use crate::ir::{
    Area, Block, Builder, Expr, ExprKind, Memory, Place, Query, ScalarType, Statement, VariableId,
};
use crate::optimize::Offsets;
use kernel_abi::gpu::Input;
use rustc_hash::FxHashSet;

const BYTES: u32 = 16;

/// The words of the neighbours that have been loaded, and what each load takes of them.
pub(super) struct Neighbours {
    pub words: Vec<VariableId>,
    /// The variables that those loads set, each with how many bytes into the words it lies.
    pub parts: Vec<(VariableId, u32)>,
}

/// Loads the neighbours that follow the one which `first` loads, if the assignments that `rest` starts with load them all.
pub(super) fn load(
    code: &mut Builder<'_>,
    offsets: &Offsets,
    written: &FxHashSet<Memory>,
    first: &Statement,
    rest: &[Statement],
) -> Option<Neighbours> {
    let narrow_load = |statement: &Statement| match statement {
        Statement::Assign(variable, Expr { ty, kind: ExprKind::Load(place) })
            if ty.is_integer()
                && ty.bytes() < 4
                && offsets.is_temporary(*variable)
                && place.indices[0].as_variable().is_some_and(|index| offsets.is_temporary(index)) =>
        {
            let (base, offset) = offsets.split(&place.indices[0]);
            Some((*variable, (place.memory, *ty, base), offset))
        }
        _ => None,
    };
    let (own, key @ (Memory::Area(area @ Area::Buffer(_)), ..), start) = narrow_load(first)? else {
        return None;
    };
    let ((memory, ty, _), mut parts) = (&key, vec![(own, 0)]);
    (!written.contains(memory)).then_some(())?;
    let count = BYTES / ty.bytes();
    let following = rest.iter().take_while(|statement| matches!(statement, Statement::Assign(..)));
    for (variable, other, offset) in following.take(4 * count as usize).filter_map(narrow_load) {
        if other == key && offset == start + parts.len() as i32 && parts.len() < count as usize {
            parts.push((variable, parts.len() as u32 * ty.bytes()));
        }
    }
    (parts.len() == count as usize).then_some(())?;

    let (index, unit) = (&first.access()?.0.indices[0], ScalarType::integer(ty.bits(), false));
    let address = Expr::query(Query::Input(Input::Address(area)), ScalarType::U32)
        + index.clone().cast(ScalarType::U32) * Expr::word(ty.bytes());
    let words: Vec<_> = (0..BYTES / 4).map(|_| code.function.add_variable("", ScalarType::U32)).collect();
    let part = |word: u32, place: u32| {
        let later = Expr::constant(index.ty, (word * 4 / ty.bytes() + place).into());
        Expr::load(unit, Place::area(area, index.clone() + later)).cast(ScalarType::U32)
            << Expr::word(place * ty.bits())
    };
    let one_by_one = (0..).zip(&words).map(|(word, &variable)| {
        Statement::Assign(
            variable,
            (1..4 / ty.bytes()).fold(part(word, 0), |all, place| all | part(word, place)),
        )
    });
    let otherwise: Block = one_by_one.collect();
    let at_once =
        Statement::LoadWords { words: words.clone(), place: Place::area(area, index.clone()), unit };
    let condition = (address & Expr::word(BYTES - 1)).equals(Expr::word(0));
    code.push(Statement::If { condition, then: vec![at_once], otherwise });
    Some(Neighbours { words, parts })
}
