//! Workgroup memory through which values pass from one invocation to another.

use super::super::protocol::{BARRIER, WORD, local_index, workgroup_array};
use super::plus;
use crate::ir::{ArrayId, Builder, Expr, Place, ReduceOp, ScalarType, Statement};

/// So many values are loaded and folded at once.
const FOLDED_AT_ONCE: u32 = 16;

/// Workgroup memory for values of one type. Narrow ones are held as words, which every device can do.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    array: ArrayId,
    pub ty: ScalarType,
}

impl Stage {
    pub fn new(code: &mut Builder<'_>, ty: ScalarType, length: u32) -> Self {
        Self { array: workgroup_array(code.function, "staged", Self::element(ty), length), ty }
    }

    pub fn element(ty: ScalarType) -> ScalarType {
        if ty.bytes() < WORD.bytes() { WORD } else { ty }
    }

    pub fn store(self, index: Expr, value: Expr) -> Statement {
        Statement::Store(Place::element(self.array, vec![index]), value.cast(Self::element(self.ty)))
    }

    pub fn load(self, index: Expr) -> Expr {
        Expr::load(Self::element(self.ty), Place::element(self.array, vec![index])).cast(self.ty)
    }

    /// Folds the `count` values from `start` on, always in the same order.
    pub fn fold(self, code: &mut Builder<'_>, op: ReduceOp, start: Expr, count: u32) -> Expr {
        let run = |code: &mut Builder<'_>, start: Expr, count: u32| {
            let start = code.value("", start);
            let mut values: Vec<_> = (0..count).map(|index| self.load(plus(&start, index))).collect();
            while values.len() > 1 {
                let pair = values.remove(0).binary(op.into(), values.remove(0));
                values.push(code.value("", pair));
            }
            values.remove(0)
        };
        let first = (count - 1) % FOLDED_AT_ONCE + 1;
        let value = run(code, start.clone(), first);
        let total = code.variable("total", value);
        if first < count {
            code.count(Expr::word(0), Expr::word((count - first) / FOLDED_AT_ONCE), |code, number| {
                let start = plus(&start, first) + number * Expr::word(FOLDED_AT_ONCE);
                let value = run(code, start, FOLDED_AT_ONCE);
                code.assign(total, code.function.read(total).binary(op.into(), value));
            });
        }
        code.function.read(total)
    }

    /// Gives every invocation the fold of the first `count` invocations' `value`. All must reach it, and pass another barrier
    /// before they do so again.
    pub fn fold_of_first(code: &mut Builder<'_>, count: u32, op: ReduceOp, value: Expr) -> Expr {
        let stage = Self::new(code, value.ty, count);
        let store = stage.store(local_index(), value);
        code.block.extend([Statement::when(local_index().less(Expr::word(count)), vec![store]), BARRIER]);
        stage.fold(code, op, Expr::word(0), count)
    }
}

/// Workgroup memory that one part of a claim leaves to the next.
#[derive(Default)]
pub(super) struct Pool {
    /// Each with its length, and whether it is in use.
    stages: Vec<(Stage, u32, bool)>,
}

impl Pool {
    pub fn take(&mut self, code: &mut Builder<'_>, ty: ScalarType, length: u32) -> Stage {
        let spare = self.stages.iter_mut().filter(|own| own.0.ty == ty && own.1 >= length && !own.2);
        if let Some((stage, _, is_used)) = spare.min_by_key(|own| own.1) {
            *is_used = true;
            return *stage;
        }
        let stage = Stage::new(code, ty, length);
        self.stages.push((stage, length, true));
        stage
    }

    /// Frees all of it, which takes a barrier before the next store.
    pub fn release(&mut self) {
        self.stages.iter_mut().for_each(|(_, _, is_used)| *is_used = false);
    }
}
