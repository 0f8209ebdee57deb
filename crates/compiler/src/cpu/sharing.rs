//! Removes the atomic accesses that a CPU thread does not need.

use crate::ir::{Area, AtomicOp, Expr, ExprKind, Function, Memory, Query, ScalarType, Statement};
use crate::ir::{for_each_expr, for_each_statement, for_each_statement_mut};
use kernel_abi::cpu::{Company, Histogram};
use kernel_abi::gpu::Input;
use std::collections::{BTreeMap, BTreeSet};

/// Makes accesses to arrays plain, as one thread runs all lanes, and gives each update a plain alternative. Returns
/// the histograms, none of which is `ordered`, and whether there is any such update.
pub(super) fn lower(function: &mut Function, ordered: &BTreeSet<Area>) -> (Vec<Histogram>, bool) {
    let mut histograms = histograms(function);
    histograms.retain(|histogram| !ordered.contains(&Area::Buffer(histogram.parameter)));
    let is_histogram =
        |memory| histograms.iter().any(|found| memory == Memory::Area(Area::Buffer(found.parameter)));
    let (mut body, mut has_updates) = (std::mem::take(&mut function.body), false);
    for_each_statement_mut(&mut body, &mut |statement| {
        let Statement::Atomic { place, op, result } = statement else { return };
        let plain = match (&*op, *result) {
            (AtomicOp::Load, Some(result)) => {
                Statement::Assign(result, Expr::load(function[result].ty, place.clone()))
            }
            (AtomicOp::Store(value), None) => Statement::Store(place.clone(), value.clone()),
            (AtomicOp::Update(op, value), None) => Statement::Update(place.clone(), *op, value.clone()),
            _ => return,
        };
        if matches!(place.memory, Memory::Array(_)) {
            *statement = plain;
        } else if matches!((&plain, place.memory), (Statement::Update(..), Memory::Area(Area::Buffer(_)))) {
            let needed_in = if is_histogram(place.memory) { Company::Shared } else { Company::OwnHistograms };
            let company = Expr::query(Query::Input(Input::Groups), ScalarType::U32);
            let (condition, otherwise) =
                (company.less(Expr::word(needed_in as u32)), vec![statement.clone()]);
            (*statement, has_updates) = (Statement::If { condition, then: vec![plain], otherwise }, true);
        }
    });
    function.body = body;
    (histograms, has_updates)
}

/// The buffers whose only accesses are atomic updates with one type and operator.
fn histograms(function: &Function) -> Vec<Histogram> {
    let mut buffers = BTreeMap::<u32, Option<Histogram>>::new();
    let mut record = |memory, update: Option<(_, _)>| {
        let Memory::Area(Area::Buffer(parameter)) = memory else { return };
        let access = update.map(|(ty, op)| Histogram { parameter, ty, op });
        let earlier = buffers.entry(parameter).or_insert(access);
        if *earlier != access {
            *earlier = None;
        }
    };
    for_each_statement(&function.body, &mut |statement| match statement {
        Statement::Atomic { place, op: AtomicOp::Update(op, value), result: None } => {
            record(place.memory, Some((value.ty, *op)));
        }
        Statement::Atomic { place, .. } | Statement::Store(place, _) | Statement::Update(place, ..) => {
            record(place.memory, None);
        }
        _ => {}
    });
    for_each_expr(&function.body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            record(place.memory, None);
        }
    });
    buffers.into_values().flatten().collect()
}
