//! What each operator gives, on bits. The interpreter and constant folding share these.

use super::{BinaryOp, MathFn, ScalarType, UnaryOp};

/// `op operand`, for an operand of type `ty`.
pub(crate) fn evaluate_unary(op: UnaryOp, ty: ScalarType, operand: u64) -> u64 {
    let unused = 64 - ty.bits();
    let sign = 1 << (ty.bits() - 1);
    match op {
        UnaryOp::Negate if ty.is_float() => operand ^ sign,
        UnaryOp::Abs if ty.is_float() => operand & !sign,
        UnaryOp::Negate => ty.wrap(-ty.number(operand)),
        UnaryOp::Abs => ty.wrap(ty.number(operand).abs()),
        UnaryOp::Not => !operand & ty.mask(),
        UnaryOp::CountOnes => operand.count_ones().into(),
        UnaryOp::LeadingZeros => (operand.leading_zeros() - unused).into(),
        UnaryOp::TrailingZeros => operand.trailing_zeros().min(ty.bits()).into(),
        UnaryOp::ReverseBits => operand.reverse_bits() >> unused,
        UnaryOp::FromHalf(half) => half.widen(operand as u16).to_bits().into(),
        UnaryOp::ToHalf(half) => half.narrow(f32::from_bits(operand as u32)).into(),
    }
}

/// `left op right`, where `left` has type `ty`; `None` for an integer division that a check would refuse.
pub(crate) fn evaluate_binary(op: BinaryOp, ty: ScalarType, left: u64, right: u64) -> Option<u64> {
    macro_rules! floats {
        ($float:ty) => {{
            let (a, b) = (<$float>::from_bits(left as _), <$float>::from_bits(right as _));
            match op {
                BinaryOp::Add => (a + b).to_bits().into(),
                BinaryOp::Subtract => (a - b).to_bits().into(),
                BinaryOp::Multiply => (a * b).to_bits().into(),
                BinaryOp::Divide => (a / b).to_bits().into(),
                BinaryOp::Remainder => (a % b).to_bits().into(),
                BinaryOp::Min => a.min(b).to_bits().into(),
                BinaryOp::Max => a.max(b).to_bits().into(),
                BinaryOp::Equal => (a == b).into(),
                BinaryOp::NotEqual => (a != b).into(),
                BinaryOp::Less => (a < b).into(),
                BinaryOp::LessEqual => (a <= b).into(),
                _ => unreachable!("{op:?} is not defined on floats"),
            }
        }};
    }
    match ty {
        ScalarType::F32 => return Some(floats!(f32)),
        ScalarType::F64 => return Some(floats!(f64)),
        _ => {}
    }
    let (a, b) = (ty.number(left), ty.number(right));
    let amount = right as u32 % ty.bits();
    let quotient = || a.checked_div(b).filter(|&quotient| quotient <= ty.limits().1);
    Some(match op {
        BinaryOp::Add => ty.wrap(a + b),
        BinaryOp::Subtract => ty.wrap(a - b),
        BinaryOp::Multiply => ty.wrap(a.wrapping_mul(b)),
        BinaryOp::Divide => ty.wrap(quotient()?),
        BinaryOp::Remainder => ty.wrap(a - quotient()? * b),
        BinaryOp::Min => ty.wrap(a.min(b)),
        BinaryOp::Max => ty.wrap(a.max(b)),
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::ShiftLeft => ty.wrap(a << amount),
        BinaryOp::ShiftRight => ty.wrap(a >> amount),
        BinaryOp::RotateLeft => {
            let shifted = u128::from(left) << amount;
            (shifted | shifted >> ty.bits()) as u64 & ty.mask()
        }
        BinaryOp::Equal => (a == b).into(),
        BinaryOp::NotEqual => (a != b).into(),
        BinaryOp::Less => (a < b).into(),
        BinaryOp::LessEqual => (a <= b).into(),
    })
}

/// `operand as to`, for an operand of type `from`.
pub(crate) fn evaluate_cast(from: ScalarType, to: ScalarType, operand: u64) -> u64 {
    match to {
        _ if from.is_float() && to.is_float() => to.float_bits(from.float(operand)),
        _ if from.is_float() => to.wrap((from.float(operand) as i128).clamp(to.limits().0, to.limits().1)),
        ScalarType::F32 => (from.number(operand) as f32).to_bits().into(),
        ScalarType::F64 => (from.number(operand) as f64).to_bits(),
        _ => to.wrap(from.number(operand)),
    }
}

/// `function(operands)` for floats of type `ty`, as this machine's `std` computes it.
pub fn evaluate_math(function: MathFn, ty: ScalarType, operands: &[u64]) -> u64 {
    macro_rules! floats {
        ($float:ty) => {{
            let operand = |index: usize| <$float>::from_bits(operands[index] as _);
            let x = operand(0);
            let result = match function {
                MathFn::Floor => x.floor(),
                MathFn::Ceil => x.ceil(),
                MathFn::Trunc => x.trunc(),
                MathFn::Round => x.round(),
                MathFn::RoundTiesEven => x.round_ties_even(),
                MathFn::Sqrt => x.sqrt(),
                MathFn::MulAdd => x.mul_add(operand(1), operand(2)),
                MathFn::Cbrt => x.cbrt(),
                MathFn::Hypot => x.hypot(operand(1)),
                MathFn::Exp => x.exp(),
                MathFn::Exp2 => x.exp2(),
                MathFn::ExpM1 => x.exp_m1(),
                MathFn::Ln => x.ln(),
                MathFn::Log2 => x.log2(),
                MathFn::Log10 => x.log10(),
                MathFn::Ln1p => x.ln_1p(),
                MathFn::Powf => x.powf(operand(1)),
                MathFn::Sin => x.sin(),
                MathFn::Cos => x.cos(),
                MathFn::Tan => x.tan(),
                MathFn::Asin => x.asin(),
                MathFn::Acos => x.acos(),
                MathFn::Atan => x.atan(),
                MathFn::Atan2 => x.atan2(operand(1)),
                MathFn::Sinh => x.sinh(),
                MathFn::Cosh => x.cosh(),
                MathFn::Tanh => x.tanh(),
            };
            result.to_bits().into()
        }};
    }
    if ty == ScalarType::F32 { floats!(f32) } else { floats!(f64) }
}
