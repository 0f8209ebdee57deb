//! The invariants' arithmetic against the IR's. `testing/snapshots` forges states and files.

use super::invariants::{binary, unary};
use crate::ir::{
    BinaryOp, PointerWidth, ScalarType, UnaryOp, evaluate_binary, evaluate_cast, evaluate_unary,
};
use kernel_abi::LaunchValues;
use kernel_abi::invariants::{Invariants, Operation, Value};

/// Whether the invariants' operation gives these bits from these operands, or is undefined if there are none.
fn gives(operands: &[(ScalarType, u64)], ty: ScalarType, operation: Operation, bits: Option<u64>) -> bool {
    let constant = |(ty, bits)| Value { ty, operation: Operation::Constant(bits) };
    let (result, mut values) =
        (operands.len() as u32, Vec::from_iter(operands.iter().copied().map(constant)));
    let operation_of_test = Operation::Equal(result, if bits.is_some() { result + 1 } else { result });
    values.extend([Value { ty, operation }, constant((ty, bits.unwrap_or(0)))]);
    values.push(Value { ty: ScalarType::Bool, operation: operation_of_test });
    let invariants = Invariants { views: Vec::new(), values, points: vec![vec![result + 2]] };
    invariants.hold(LaunchValues { arguments: &[], context: &1u32.to_le_bytes() }) == bits.is_some()
}

#[test]
fn invariants_compute_as_kernels_do() {
    use {BinaryOp::*, ScalarType::*, UnaryOp::*};
    let types = [I8, U8, I16, U32, I32, I64, U64, Usize(PointerWidth::Bits32)];
    let edges =
        |ty: ScalarType| [0, 1, 6, 63, 70, -1, -5, ty.limits().0, ty.limits().1].map(|edge| ty.wrap(edge));
    for (ty, a) in types.into_iter().flat_map(|ty| edges(ty).map(|a| (ty, a))) {
        for op in [Negate, Not, Abs, CountOnes, LeadingZeros, TrailingZeros, ReverseBits] {
            let result = if matches!(op, CountOnes | LeadingZeros | TrailingZeros) { U32 } else { ty };
            assert!(
                gives(&[(ty, a)], result, unary(op)(0), Some(evaluate_unary(op, ty, a))),
                "{op:?} {a} {ty:?}"
            );
        }
        for to in types {
            assert!(
                gives(&[(ty, a)], to, Operation::Cast(0), Some(evaluate_cast(ty, to, a))),
                "{a} {ty:?} {to:?}"
            );
        }
        for flag in [0, 1] {
            assert!(gives(&[(Bool, flag), (ty, a), (ty, 0)], ty, Operation::Select(0, 1, 2), Some(flag * a)));
        }
        let plain =
            [Add, Subtract, Multiply, Divide, Remainder, Min, Max, And, Or, Xor].map(|op| (op, ty, ty));
        let shifts = [ShiftLeft, ShiftRight, RotateLeft].map(|op| (op, U32, ty));
        let comparisons = [Equal, NotEqual, Less, LessEqual].map(|op| (op, ty, Bool));
        for (op, right, result) in [&plain[..], &shifts, &comparisons].concat() {
            for b in edges(right) {
                let expected = evaluate_binary(op, ty, a, b);
                assert!(
                    gives(&[(ty, a), (right, b)], result, binary(op)(0, 1), expected),
                    "{a} {op:?} {b} {ty:?}"
                );
            }
        }
    }
}
