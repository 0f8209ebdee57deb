//! Builds the integer operators and casts that a device lacks, or has with a looser meaning than Rust's.

use crate::ir::{
    BinaryOp, Builder, Expr, ExprKind, Function, MachineOp, ScalarType, UnaryOp, replace_statements,
};
use crate::target::Instructions;

const WORD: ScalarType = ScalarType::U32;

pub(super) fn run(function: &mut Function, target: &Instructions) {
    replace_statements(function, |code, mut statement| {
        code.rewrite(&mut statement, |code, expr| {
            if expr.ty.is_integer() {
                lower(code, expr, target);
            }
        });
        code.push(statement);
    });
}

fn lower(code: &mut Builder<'_>, expr: &mut Expr, target: &Instructions) {
    let ty = expr.ty;
    *expr = match &mut expr.kind {
        ExprKind::Unary(UnaryOp::Negate, operand) => negated(operand.take()),
        ExprKind::Unary(UnaryOp::Not, operand) => operand.take() ^ Expr::constant(ty, ty.mask()),
        ExprKind::Unary(UnaryOp::Abs, operand) => {
            let operand = code.atom(operand.take());
            operand.clone().binary(BinaryOp::Max, negated(operand))
        }
        ExprKind::Unary(UnaryOp::ToHalf(_), _) => return,
        ExprKind::Unary(op, operand) => on_bits(code, *op, operand.take().unsigned_bits(), target).cast(ty),
        ExprKind::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, _, distance) => {
            return **distance = within_width(distance.take(), ty);
        }
        ExprKind::Binary(BinaryOp::RotateLeft, value, distance) => {
            let (bits, distance) = (code.atom(value.take().unsigned_bits()), code.atom(distance.take()));
            let back = distance
                .as_number()
                .map_or_else(|| negated(distance.clone()), |ahead| Expr::integer(WORD, -ahead));
            (bits.clone() << within_width(distance, ty) | bits >> within_width(back, ty)).cast(ty)
        }
        ExprKind::Binary(BinaryOp::Remainder, left, right) if ty.is_signed() && !target.signed_remainder => {
            let (left, right) = (code.atom(left.take()), code.atom(right.take()));
            if right.as_constant() == Some(2) {
                let bit = code.value("", left.clone() & Expr::constant(ty, 1));
                left.less(Expr::constant(ty, 0)).select(negated(bit.clone()), bit)
            } else {
                left.clone() - left / right.clone() * right
            }
        }
        ExprKind::Cast(value) if value.ty.is_float() => {
            let value = code.atom(value.take());
            if target.saturating_casts { narrowed_cast(value, ty) } else { clamped_cast(value, ty) }
        }
        _ => return,
    };
}

fn negated(value: Expr) -> Expr {
    Expr::constant(value.ty, 0) - value
}

/// `distance` modulo the width of `ty`.
fn within_width(distance: Expr, ty: ScalarType) -> Expr {
    match distance.as_constant() {
        Some(bits) => Expr::word(bits as u32 % ty.bits()),
        None => distance & Expr::word(ty.bits() - 1),
    }
}

/// Counts or reverses the bits of an unsigned integer, with operations on a `u32`.
fn on_bits(code: &mut Builder<'_>, op: UnaryOp, bits: Expr, target: &Instructions) -> Expr {
    let width = bits.ty.bits();
    if width == 64 {
        let [low, high] = code.atom(bits).halves().map(|half| on_bits(code, op, half, target));
        let (near, far) = match op {
            UnaryOp::CountOnes => return low + high,
            UnaryOp::ReverseBits => return Expr::join_halves([high, low]),
            UnaryOp::LeadingZeros => (code.atom(high), low),
            _ => (code.atom(low), high),
        };
        return near.clone().equals(Expr::word(32)).select(near.clone() + far, near);
    }
    let word = bits.cast(WORD);
    let whole =
        if op == UnaryOp::ReverseBits && !target.bit_fields { by_swaps(code, word) } else { word.unary(op) };
    match op {
        _ if width == 32 => whole,
        UnaryOp::LeadingZeros => whole - Expr::word(32 - width),
        UnaryOp::TrailingZeros => whole.binary(BinaryOp::Min, Expr::word(width)),
        UnaryOp::ReverseBits => whole >> Expr::word(32 - width),
        _ => whole,
    }
}

/// A word with its bits reversed.
fn by_swaps(code: &mut Builder<'_>, word: Expr) -> Expr {
    let swaps = [(1, 0x5555_5555), (2, 0x3333_3333), (4, 0x0f0f_0f0f), (8, 0x00ff_00ff), (16, 0xffff)];
    swaps.into_iter().fold(word, |word, (distance, mask)| {
        let (word, distance, mask) = (code.atom(word), Expr::word(distance), Expr::word(mask));
        word.clone() >> distance.clone() & mask.clone() | (word & mask) << distance
    })
}

fn zero_for_nan(value: Expr, result: Expr) -> Expr {
    value.clone().differs(value).select(Expr::constant(result.ty, 0), result)
}

/// Rust's `as` from a float, out of a conversion that saturates at 32 or 64 bits.
fn narrowed_cast(value: Expr, to: ScalarType) -> Expr {
    let wide = ScalarType::integer(to.bits().max(32), to.is_signed());
    let mut result = value.clone().cast(wide);
    if value.ty.bits() == 64 || wide.bits() == 64 {
        result = zero_for_nan(value, result);
    }
    if to.bits() < 32 {
        let (least, greatest) = to.limits();
        result = result
            .binary(BinaryOp::Max, Expr::integer(wide, least))
            .binary(BinaryOp::Min, Expr::integer(wide, greatest));
    }
    result.cast(to)
}

/// The same, out of a conversion that is undefined out of range.
fn clamped_cast(value: Expr, to: ScalarType) -> Expr {
    let (from, (least, greatest)) = (value.ty, to.limits());
    let low = Expr::constant(from, from.float_bits(least as f64));
    // Just below a power of two, which is exact, as `greatest` may not be.
    let highest = from.float_bits((greatest + 1) as f64) - 1;
    let high = Expr::constant(from, highest);
    let clamped =
        low.clone().less(value.clone()).select(value.clone(), low).binary(BinaryOp::Min, high.clone());
    let mut result = Expr::machine(to, MachineOp::Truncate, [clamped]);
    if from.float(highest) as i128 != greatest {
        result = high.less(value.clone()).select(Expr::integer(to, greatest), result);
    }
    if to.is_signed() { zero_for_nan(value, result) } else { result }
}
