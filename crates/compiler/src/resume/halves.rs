//! Lets a parallel loop's iterations stop at their checkpoints side by side, as [`kernel_abi::halves`] describes.

use super::analysis::{Analysis, Content};
use super::{outline, structure, transfer};
use crate::ir::{
    Area, AtomicOp, Axis, Block, Builder, Expr, ExprKind, Function, Halving, Label, Memory, Parallel,
};
use crate::ir::{ParallelLoop, Place, Query, ReduceOp, ScalarType, Statement};
use crate::ir::{any_statement, for_each_statement_mut, replace_statements, rewrite_exprs};
use crate::target::host;
use kernel_abi::gpu::Input;
use std::collections::BTreeSet;

const WORD: ScalarType = ScalarType::U32;

/// The bodies of the loop with this index, whose `plain` body [`crate::order`] has left as it was.
///
/// Snapshots rely on the finishing form, so a loop that has one must keep it.
pub(super) fn of(
    analysis: &Analysis,
    index: usize,
    parallel: &Parallel,
    plain: &ParallelLoop,
) -> Option<Halving> {
    let (positions, function) = (&analysis.heads[index].1, &plain.function);
    let has_lanes = any_statement(&function.body, |statement| matches!(statement, Statement::Parallel(_)));
    // A stop would change the order of their sums.
    let reduces_floats = plain.reductions.iter().any(|&(total, _)| function[total].ty.is_float());
    let is_brief =
        host::COSTS.time(function, &function.body).is_some_and(|all| all <= host::OPERATIONS_BETWEEN_POLLS);
    if positions.len() == 1 || has_lanes || reduces_floats || is_brief {
        return None;
    }
    let mut blank = Function { body: Block::new(), results: Vec::new(), ..analysis.function.clone() };
    let records = Records { analysis, index, label: blank.add_label() };

    let mut marked = Function { body: outline::iteration(parallel), ..blank.clone() };
    replace_statements(&mut marked, |code, statement| match statement {
        Statement::Commit(position) => records.way_out(code, position),
        other => code.push(other),
    });

    let size = parallel.axes[0].count.ty;
    let counter = blank.add_variable("record", size);
    let way_out =
        |function: &mut Function, position| Builder::block(function, |code| records.way_out(code, position));
    let entered = structure::iteration(analysis, blank, outline::iteration(parallel), &way_out);
    let mut finishing = entered.function;
    let loads = Builder::block(&mut finishing, |code| {
        let layout = &analysis.info.context;
        let slots: BTreeSet<_> =
            positions.clone().skip(1).flat_map(|position| layout.own_slots(index, position)).collect();
        let mut loads = vec![Statement::Assign(entered.resume_at, transfer::load_scalar(0, WORD))];
        loads.extend(slots.into_iter().map(|slot| {
            match (&layout.slots[slot as usize], &analysis.contents[slot as usize]) {
                (slot, Content::Variable(id)) => Statement::Assign(
                    *entered.firsts.get(id).unwrap_or(id),
                    transfer::load_scalar(slot.offset, slot.ty),
                ),
                (slot, Content::Array(id)) => {
                    transfer::restore_array(code.function, *id, slot, analysis.width)
                }
                (_, Content::Output(_)) => unreachable!("a count is live at the loop's head"),
            }
        }));
        records.in_record(code, code.function.read(counter).cast(WORD), loads);
    });
    finishing.body.splice(..0, loads);

    let axes = vec![Axis { counter, count: Expr::constant(size, size.mask()) }];
    let [marked, finishing] = [(marked, None), (finishing, Some(axes))].map(|(mut function, axes)| {
        function.body =
            vec![Statement::Scope { label: records.label, body: std::mem::take(&mut function.body) }];
        outline::cut_out(analysis, index, parallel, function, axes)
    });
    Some(Halving { marked, finishing })
}

struct Records<'a> {
    analysis: &'a Analysis,
    index: usize,
    /// Ends the iteration.
    label: Label,
}

impl Records<'_> {
    /// Adds a record and ends the iteration, if that is wanted and there is room.
    fn way_out(&self, code: &mut Builder<'_>, position: u32) {
        let (room, count) =
            (Expr::query(Query::Input(Input::Halting), WORD), Place::area(Area::Halves, Expr::word(0)));
        code.when(room.clone().differs(Expr::word(0)), |code| {
            // Or the count could wrap.
            let seen = code.fetch(WORD, count.clone(), AtomicOp::Load);
            code.when(seen.less(room.clone()), |code| {
                let number = code.fetch(WORD, count, AtomicOp::Update(ReduceOp::Add, Expr::word(1)));
                code.when(number.clone().less(room), |code| {
                    let own = self.analysis.info.context.own_slots(self.index, position);
                    let mut stores = transfer::store_slots(self.analysis, code.function, own);
                    stores.push(Statement::Store(
                        Place::area(Area::Context, Expr::word(0)),
                        Expr::word(position),
                    ));
                    self.in_record(code, number, stores);
                    code.push(Statement::Break(self.label));
                });
            });
        });
    }

    /// Writes statements that access the context, with the record of this number in its place.
    fn in_record(&self, code: &mut Builder<'_>, number: Expr, mut block: Block) {
        let start = code.value("", number * Expr::word(self.analysis.info.context.bytes) + Expr::word(8));
        let relocate = |place: &mut Place, ty: ScalarType| {
            if place.memory == Memory::Area(Area::Context) {
                *place = Place::area(
                    Area::Halves,
                    start.clone() / Expr::word(ty.bytes()) + place.indices[0].take().cast(WORD),
                );
            }
        };
        rewrite_exprs(&mut block, &mut |expr| {
            if let ExprKind::Load(place) = &mut expr.kind {
                relocate(place, expr.ty);
            }
        });
        for_each_statement_mut(&mut block, &mut |statement| {
            if let Statement::Store(place, value) = statement {
                relocate(place, value.ty);
            }
        });
        code.block.extend(block);
    }
}
