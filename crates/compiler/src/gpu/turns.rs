//! Has lanes that may meet inspect their own indices, and take turns if they do meet.

use super::protocol::{WORD, atomic};
use crate::ir::{
    Array, ArrayId, AtomicOp, Builder, Expr, Function, Label, Memory, Parallel, Place, ReduceOp, ScalarType,
    Statement, Storage, any_statement, lane_arrays, replace_statements,
};
use crate::optimize::simplify;
use crate::order::inspector::{Marking, number};
use kernel_abi::order::{Verdict, mark};
use std::collections::{BTreeMap, BTreeSet};

/// Elements share so many marks, which at worst makes lanes take turns needlessly. It is prime, so strides spread out.
const MOST_MARKS: u32 = 2039;
/// The marks take no workgroup memory beyond this, which leaves room for reductions on a device with 32 KiB.
const MOST_BYTES: u32 = 20 << 10;

/// `doubts` are as in [`crate::order::Dependences::lanes`]. The body is flat, and stays so.
pub(super) fn lower(function: &mut Function, doubts: &BTreeMap<Label, BTreeSet<Memory>>) {
    if doubts.is_empty() {
        return;
    }
    let bytes = |id: &ArrayId| function[*id].length() * function[*id].element.bytes().max(4);
    let room = MOST_BYTES.saturating_sub(lane_arrays(&function.body).shared.iter().map(bytes).sum()) / 4;
    let length =
        |memory: &Memory| if let Memory::Array(id) = memory { function[*id].length() } else { MOST_MARKS };
    let wanted = doubts.values().map(|memories| memories.iter().map(length).sum::<u32>()).max().unwrap_or(0);
    let count = wanted.min(MOST_MARKS);
    // The last element holds the verdict.
    let marks =
        Array { name: "marks".into(), element: WORD, dimensions: vec![count + 1], storage: Storage::Local };
    let marks = (count < room).then(|| function.add_array(marks));
    replace_statements(function, |code, statement| match statement {
        Statement::Parallel(mut lanes) if let Some(memories) = doubts.get(&lanes.label) => {
            let meet =
                marks.and_then(|marks| inspect(code, &lanes, memories, marks)).unwrap_or(Expr::boolean(true));
            let turns = meet.clone().select(Expr::word(super::lanes::count(&lanes)), Expr::word(1));
            code.count(Expr::word(0), turns, |code, turn| {
                let is_due = !meet | number(code.function, &lanes.axes).equals(turn);
                lanes.body = vec![Statement::when(is_due, std::mem::take(&mut lanes.body))];
                code.push(Statement::Parallel(lanes));
            });
        }
        other => code.push(other),
    });
    simplify(function);
}

/// Whether the lanes meet, if that can be found out beforehand.
fn inspect(
    code: &mut Builder<'_>,
    lanes: &Parallel,
    memories: &BTreeSet<Memory>,
    marks: ArrayId,
) -> Option<Expr> {
    let (declared, count) = (&*code.function, code.function[marks].length() - 1);
    let verdict = Place::element(marks, vec![Expr::word(count)]);
    let locate = |place: &Place, ty: ScalarType| {
        let length =
            |memory: &Memory| if let Memory::Array(id) = memory { declared[*id].length() } else { count / 2 };
        let start = memories.range(..*memories.get(&place.memory)?).map(length).sum();
        let index = match place.memory {
            Memory::Array(id) => declared[id].flat_index(place.indices.clone()),
            Memory::Area(_) => place.indices[0].clone().cast(WORD) * Expr::word(ty.bytes()),
        };
        Some((Place::element(marks, vec![(index + Expr::word(start)) % Expr::word(count)]), Verdict::Depends))
    };
    let is_own = |id| {
        any_statement(&lanes.body, |statement| matches!(statement, Statement::Fill(own, _) if *own == id))
    };
    let marking = Marking {
        is_shared: &|memory| !matches!(memory, Memory::Array(id) if is_own(id)),
        locate: &locate,
        report: &|_| atomic(verdict.clone(), AtomicOp::Update(ReduceOp::Max, Expr::word(1))),
        epoch: Some(Expr::word(mark::EPOCH)),
        axes: &lanes.axes,
        reductions: &lanes.reductions,
    };
    let mut inspector = Function { body: lanes.body.clone(), ..declared.clone() };
    marking.inspect(&mut inspector).then_some(())?;
    let body = std::mem::take(&mut inspector.body);
    *code.function = inspector;
    code.push(Statement::Fill(marks, Expr::word(0)));
    code.push(Statement::Parallel(Parallel {
        body,
        reductions: Vec::new(),
        axes: lanes.axes.clone(),
        ..*lanes
    }));
    Some(code.value("meet", Expr::load(WORD, verdict).differs(Expr::word(0))))
}
