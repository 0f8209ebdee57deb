//! Builds the atomic updates that GPUs lack (floats, narrow integers, products) from compare-and-exchange.

use super::protocol::{WORD, atomic};
use crate::ir::{
    ArrayId, AtomicOp, Builder, Expr, ExprKind, Function, Memory, Place, ReduceOp, ScalarType, Statement,
    replace_statements,
};
use crate::ir::{Storage, UnaryOp, for_each_statement, rewrite_exprs};
use kernel_abi::gpu::setting;
use rustc_hash::FxHashMap;

/// If the target `adds_floats`, a device that has that instruction uses it on buffers.
pub(super) fn lower(function: &mut Function, adds_floats: bool) {
    replace_statements(function, |code, statement| match statement {
        // No other invocation can reach it.
        Statement::Atomic { place, op: AtomicOp::Update(op, value), result: None } if matches!(place.memory, Memory::Array(id) if code.function[id].storage == Storage::Local) =>
        {
            code.push(Statement::Update(place, op, value).into_plain());
        }
        other => code.push(other),
    });
    let retyped = retype_arrays(function);
    let stored_as =
        |place: &Place| if let Memory::Array(id) = place.memory { retyped.get(&id).copied() } else { None };
    rewrite_exprs(&mut function.body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind
            && let Some(word) = stored_as(place)
        {
            *expr = Expr::load(word, place.clone()).into_scalar(expr.ty);
        }
    });
    replace_statements(function, |code, statement| match statement {
        Statement::Store(place, value) if let Some(word) = stored_as(&place) => {
            code.push(Statement::Store(place, value.unsigned_bits().cast(word)));
        }
        Statement::Atomic { place, op: AtomicOp::Update(ReduceOp::Add, value), result: None }
            if adds_floats && value.ty.is_float() && matches!(place.memory, Memory::Area(_)) =>
        {
            add_float(code, place, value);
        }
        Statement::Atomic { place, op: AtomicOp::Update(op, value), result: None }
            if !is_word(value.ty) || op == ReduceOp::Mul =>
        {
            exchange_loop(code, place, op, value);
        }
        other => code.push(other),
    });
}

/// The device's own sum takes subnormals for zero. That changes nothing for a term whose last bit lies far above them.
fn add_float(code: &mut Builder<'_>, place: Place, value: Expr) {
    let (ty, value) = (value.ty, code.value("", value));
    let least = if ty == ScalarType::F32 { 2f64.powi(-100) } else { 2f64.powi(-960) };
    let is_large = Expr::constant(ty, ty.float_bits(least)).at_most(value.clone().unary(UnaryOp::Abs));
    let condition = Expr::setting(setting::float_atomics(ty)).differs(Expr::word(0)) & is_large;
    let then = vec![atomic(place.clone(), AtomicOp::Update(ReduceOp::Add, value.clone()))];
    let otherwise = Builder::block(code.function, |code| exchange_loop(code, place, ReduceOp::Add, value));
    code.push(Statement::If { condition, then, otherwise });
}

fn is_word(ty: ScalarType) -> bool {
    ty.is_integer() && ty.bits() >= 32
}

fn word_for(ty: ScalarType) -> ScalarType {
    if is_word(ty) { ty } else { ScalarType::integer(ty.bits().max(32), false) }
}

/// Gives each element of an array that is updated atomically a whole integer word.
fn retype_arrays(function: &mut Function) -> FxHashMap<ArrayId, ScalarType> {
    let mut retyped = FxHashMap::default();
    for_each_statement(&function.body, &mut |statement| {
        if let Statement::Atomic { place: Place { memory: Memory::Array(id), .. }, .. } = statement
            && !is_word(function[*id].element)
        {
            retyped.insert(*id, word_for(function[*id].element));
        }
    });
    retyped.iter().for_each(|(id, word)| function.arrays[id.0 as usize].element = *word);
    retyped
}

fn exchange_loop(code: &mut Builder<'_>, mut place: Place, op: ReduceOp, value: Expr) {
    let (ty, word) = (value.ty, word_for(value.ty));
    let value = code.value("", value);
    place.indices.iter_mut().for_each(|index| *index = code.value("", index.clone()));
    let mut shift = Expr::word(0);
    if matches!(place.memory, Memory::Area(_)) && ty.bytes() < 4 {
        let index = place.indices[0].clone();
        let per_word = Expr::constant(index.ty, (4 / ty.bytes()).into());
        shift = code.value("", (index.clone() % per_word.clone()).cast(WORD) * Expr::word(ty.bits()));
        place.indices[0] = index / per_word;
    }
    let first = code.fetch(word, place.clone(), AtomicOp::Load);
    let (expected, label) = (code.variable("expected", first), code.function.add_label());
    let body = Builder::block(code.function, |code| {
        let old = code.function.read(expected);
        let folded = (old.clone() >> shift.clone()).into_scalar(ty).binary(op.into(), value);
        let kept = old.clone() & !(Expr::constant(word, ty.mask()) << shift.clone());
        let new = code.value("new", kept | folded.unsigned_bits().cast(word) << shift);
        // So it is for most candidates for an extreme, and for zeros.
        code.push(Statement::when(new.clone().equals(old.clone()), vec![Statement::Break(label)]));
        let seen = code.fetch(word, place, AtomicOp::CompareExchange(old.clone(), new));
        code.push(Statement::when(seen.clone().equals(old), vec![Statement::Break(label)]));
        code.assign(expected, seen);
    });
    code.push(Statement::Loop { label, body });
}
