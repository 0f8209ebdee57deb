//! Floats of 16 bits. The IR holds one as a `u16`, and computes with it as an `f32`.

use super::{
    BinaryOp, Builder, Expr, ExprKind, Function, ScalarType, UnaryOp, any_statement, replace_statements,
};

/// A format of 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Half {
    /// IEEE 754's, with 5 bits of exponent.
    F16,
    /// The high half of an `f32`.
    Bf16,
}

/// What turns the exponent of an `f16` into that of an `f32`.
const REBIAS: u32 = (127 - 15) << 23;
const INFINITY: u32 = 0x7f80_0000;
/// The least `f16` above zero.
const LEAST: f32 = 1.0 / (1 << 24) as f32;

impl Half {
    /// The type's name in the `half` crate, and in PTX.
    pub fn name(self) -> &'static str {
        if self == Self::F16 { "f16" } else { "bf16" }
    }

    /// The value that these bits stand for.
    pub fn widen(self, bits: u16) -> f32 {
        let (sign, size) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
        f32::from_bits(
            sign | match size {
                _ if self == Self::Bf16 => size << 16,
                ..0x400 => (size as f32 * LEAST).to_bits(),
                0x400..0x7c00 => (size << 13) + REBIAS,
                0x7c00 => INFINITY,
                _ => size << 13 | 0x7fc0_0000,
            },
        )
    }

    /// The bits of the nearest value.
    pub fn narrow(self, value: f32) -> u16 {
        let (sign, size) = (value.to_bits() >> 16 & 0x8000, value.abs().to_bits());
        let rounded = |bits: u32, cut: u32| (bits + (1 << (cut - 1)) - 1 + (bits >> cut & 1)) >> cut;
        let size = match self {
            Self::Bf16 if value.is_nan() => size >> 16 | 0x40,
            Self::Bf16 => rounded(size, 16),
            Self::F16 if value.is_nan() => size >> 13 & 0x3ff | 0x7e00,
            Self::F16 if size < REBIAS + (1 << 23) => (value.abs() / LEAST).round_ties_even() as u32,
            Self::F16 => rounded(size - REBIAS, 13).min(0x7c00),
        };
        (sign | size) as u16
    }
}

/// Writes out each conversion of a format that is not among the `kept`, without a branch.
pub(crate) fn expand_halves(function: &mut Function, kept: &[Half]) {
    let goes = |expr: &Expr| matches!(expr.kind, ExprKind::Unary(UnaryOp::FromHalf(half) | UnaryOp::ToHalf(half), _) if !kept.contains(&half));
    let has_one = |statement: &super::Statement| {
        let mut found = false;
        statement.for_each_own_expr(|expr| expr.walk(&mut |part| found |= goes(part)));
        found
    };
    if !any_statement(&function.body, &has_one) {
        return;
    }
    replace_statements(function, |code, mut statement| {
        code.rewrite(&mut statement, |code, expr| {
            *expr = match (goes(expr), &mut expr.kind) {
                (true, ExprKind::Unary(UnaryOp::FromHalf(half), bits)) => widened(code, *half, bits.take()),
                (true, ExprKind::Unary(UnaryOp::ToHalf(half), value)) => narrowed(code, *half, value.take()),
                _ => return,
            };
        });
        code.push(statement);
    });
}

fn widened(code: &mut Builder<'_>, half: Half, bits: Expr) -> Expr {
    let (word, bits) = (Expr::word, bits.cast(ScalarType::U32));
    if half == Half::Bf16 {
        return (bits << word(16)).bitcast(ScalarType::F32);
    }
    let bits = code.atom(bits);
    let size = code.value("", bits.clone() & word(0x7fff));
    let least = Expr::constant(ScalarType::F32, LEAST.to_bits().into());
    let small = (size.clone().cast(ScalarType::I32).cast(ScalarType::F32) * least).unsigned_bits();
    let bias = size.clone().less(word(0x7c00)).select(word(REBIAS), word(2 * REBIAS));
    let quiet = word(0x7c00).less(size.clone()).select(word(0x40_0000), word(0));
    let size = size.clone().less(word(0x400)).select(small, ((size << word(13)) + bias) | quiet);
    ((bits & word(0x8000)) << word(16) | size).bitcast(ScalarType::F32)
}

fn narrowed(code: &mut Builder<'_>, half: Half, value: Expr) -> Expr {
    let (word, bits) = (Expr::word, code.atom(value.unsigned_bits()));
    let size = code.value("", bits.clone() & word(0x7fff_ffff));
    let is_nan = word(INFINITY).less(size.clone());
    let rounded = |bits: Expr, cut: Expr, under_half: Expr| {
        (bits.clone() + under_half + (bits >> cut.clone() & word(1))) >> cut
    };
    if half == Half::Bf16 {
        let nan = bits.clone() >> word(16) | word(0x40);
        return is_nan.select(nan, rounded(bits, word(16), word(0x7fff))).cast(ScalarType::U16);
    }
    // A subnormal result keeps fewer digits, and its leading one.
    let is_small = code.value("", size.clone().less(word(REBIAS + (1 << 23))));
    let digits = is_small
        .clone()
        .select(size.clone() & word(0x7f_ffff) | word(0x80_0000), size.clone() - word(REBIAS));
    let cut =
        is_small.select((word(126) - (size.clone() >> word(23))).binary(BinaryOp::Min, word(31)), word(13));
    let (digits, cut) = (code.value("", digits), code.value("", cut));
    let finite = rounded(digits, cut.clone(), word(u32::MAX >> 1) >> (word(32) - cut));
    let nan = size >> word(13) & word(0x3ff) | word(0x7e00);
    (bits >> word(16) & word(0x8000) | is_nan.select(nan, finite.binary(BinaryOp::Min, word(0x7c00))))
        .cast(ScalarType::U16)
}
