//! Divides integers by positive constants with shifts and products, after Granlund and Montgomery. NVIDIA's assembler
//! would run its whole division routine, even for a power of two.

use crate::ir::{BinaryOp, Builder, Expr, ExprKind, Function, ScalarType, replace_statements};

pub(super) fn run(function: &mut Function) {
    replace_statements(function, |code, mut statement| {
        code.rewrite(&mut statement, lower);
        code.push(statement);
    });
}

fn lower(code: &mut Builder<'_>, expr: &mut Expr) {
    let ty = expr.ty;
    let ExprKind::Binary(op @ (BinaryOp::Divide | BinaryOp::Remainder), dividend, divisor) = &mut expr.kind
    else {
        return;
    };
    let divisor = divisor.as_constant().filter(|_| ty.is_integer() && divisor.is_safe_divisor());
    let Some(divisor) = divisor.filter(|divisor| ty.bits() <= 32 || divisor.is_power_of_two()) else {
        return;
    };
    let register = ScalarType::integer(ty.bits().max(32), ty.is_signed());
    let dividend = code.atom(dividend.take().cast(register));
    let result = match op {
        BinaryOp::Divide => quotient(dividend, divisor),
        _ if divisor.is_power_of_two() && !ty.is_signed() => dividend & Expr::constant(register, divisor - 1),
        _ => dividend.clone() - quotient(dividend, divisor) * Expr::constant(register, divisor),
    };
    *expr = result.cast(ty);
}

fn quotient(dividend: Expr, divisor: u64) -> Expr {
    let (ty, bits) = (dividend.ty, u64::BITS - (divisor - 1).leading_zeros());
    let wide = dividend.clone().cast(ScalarType::integer(64, ty.is_signed()));
    let reciprocal = |scale: u32| ((1u128 << scale) / u128::from(divisor) + 1) as u64;
    let sign = dividend.clone() >> Expr::word(ty.bits() - 1);
    match (divisor.is_power_of_two(), ty.is_signed()) {
        (true, false) => dividend >> Expr::word(bits),
        (true, true) => (dividend + (sign & Expr::constant(ty, divisor - 1))) >> Expr::word(bits),
        // The reciprocal has 33 bits, and the highest is added apart.
        (false, false) => {
            let low = Expr::constant(wide.ty, reciprocal(32 + bits) - (1 << 32));
            ((((wide.clone() * low) >> Expr::word(32)) + wide) >> Expr::word(bits)).cast(ty)
        }
        (false, true) => {
            let factor = Expr::constant(wide.ty, reciprocal(31 + bits));
            ((wide * factor) >> Expr::word(31 + bits)).cast(ty) - sign
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Statement, for_each_expr};

    #[test]
    fn quotients_and_remainders_are_exact_at_every_edge() {
        use ScalarType::{I8, I16, I32, I64, U8, U16, U32, U64};
        for ty in [U8, I8, U16, I16, U32, I32, U64, I64] {
            let (least, greatest) = ty.limits();
            let small = [1, 2, 3, 7, 9, 16, 100, 641, 1 << 20, 1_000_003];
            let divisors =
                small.into_iter().chain([greatest / 2, greatest / 2 + 1, greatest / 2 + 2, greatest]);
            for divisor in divisors
                .filter(|&divisor| divisor <= greatest && (ty.bits() < 64 || divisor.count_ones() == 1))
            {
                let multiples = [least, -divisor, 0, divisor, greatest].map(|near| near / divisor * divisor);
                let edges = multiples.into_iter().flat_map(|at| at - 1..=at + 1).chain([least, greatest]);
                for dividend in edges.filter(|dividend| (least..=greatest).contains(dividend)) {
                    check(ty, BinaryOp::Divide, [dividend, divisor, dividend / divisor]);
                    check(ty, BinaryOp::Remainder, [dividend, divisor, dividend % divisor]);
                }
            }
        }
    }

    fn check(ty: ScalarType, op: BinaryOp, numbers: [i128; 3]) {
        let [dividend, divisor, expected] = numbers.map(|number| Expr::integer(ty, number));
        let mut function = Function::default();
        let result = function.add_variable("", ty);
        (function.results, function.body) =
            (vec![result], vec![Statement::Assign(result, dividend.binary(op, divisor))]);
        run(&mut function);
        for_each_expr(&function.body, &mut |expr| {
            assert!(!matches!(expr.kind, ExprKind::Binary(found, ..) if found == op))
        });
        crate::optimize::simplify(&mut function);
        assert_eq!(function.body, [Statement::Assign(result, expected)], "{ty:?} {op:?} {numbers:?}");
    }
}
