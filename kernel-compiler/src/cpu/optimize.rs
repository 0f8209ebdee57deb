//! The loop as it is, until the optimiser exists.

use crate::ir::*;

pub struct Forms {
    pub general: ParallelLoop,
    pub fast: Option<(kernel_abi::Guard, ParallelLoop)>,
}
pub struct Interior {
    pub start: Expr,
    pub end: Expr,
    pub inside: ParallelLoop,
}

pub fn forms(program: &Program, index: usize) -> Forms {
    let mut general = program.loops[index].clone();
    for_each_statement_mut(&mut general.function.body, &mut |statement| {
        if let Statement::Update(place, op, value) = statement {
            *statement = Statement::Atomic {
                place: place.clone(),
                op: AtomicOp::Update(*op, value.clone()),
                result: None,
            };
        }
    });
    Forms { general, fast: None }
}
pub fn interior(_: &ParallelLoop, _: usize) -> Option<Interior> {
    None
}
pub fn simplify(_: &mut Function) {}
