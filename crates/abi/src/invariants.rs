//! Invariants: what a kernel's unchecked accesses and divisions rely on in its arguments and its context.
//!
//! Every run keeps them. Code that starts from a state which meets them stays inside its memory, even if no run leads
//! to that state, so they are checked on any state that comes from outside the program.

use crate::context::position;
use crate::{LaunchValues, ScalarType, Source};
use serde::{Deserialize, Serialize};

/// The invariants of one kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invariants {
    /// The buffer parameters whose length is the product of the two arguments after them.
    pub views: Vec<u32>,
    /// In the order of evaluation.
    pub values: Vec<Value>,
    /// For each stop point, the `bool`s that are true there, as indices into `values`.
    pub points: Vec<Vec<u32>>,
}

/// An integer or `bool`, computed as a kernel would.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Value {
    /// The type to which the result wraps.
    pub ty: ScalarType,
    /// What is computed.
    pub operation: Operation,
}

/// Operands are indices of earlier values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the kernel's operation of that name")]
pub enum Operation {
    Constant(u64),
    Saved(Source),
    Cast(u32),
    Negate(u32),
    Not(u32),
    Abs(u32),
    CountOnes(u32),
    LeadingZeros(u32),
    TrailingZeros(u32),
    ReverseBits(u32),
    Add(u32, u32),
    Subtract(u32, u32),
    Multiply(u32, u32),
    Divide(u32, u32),
    Remainder(u32, u32),
    Min(u32, u32),
    Max(u32, u32),
    And(u32, u32),
    Or(u32, u32),
    Xor(u32, u32),
    ShiftLeft(u32, u32),
    ShiftRight(u32, u32),
    RotateLeft(u32, u32),
    Equal(u32, u32),
    NotEqual(u32, u32),
    Less(u32, u32),
    LessEqual(u32, u32),
    Select(u32, u32, u32),
}

impl Invariants {
    /// The first view whose rows and columns do not make up its buffer.
    pub fn misshapen_view(&self, arguments: &[u64]) -> Option<u32> {
        self.views.iter().copied().find(|&buffer| {
            let [length, rows, columns] = [0, 1, 2].map(|next| arguments[buffer as usize + next]);
            rows.checked_mul(columns) != Some(length)
        })
    }

    /// Whether those of the context's position hold. The position must be the start or a stop point.
    pub fn hold(&self, saved: LaunchValues<'_>) -> bool {
        let Some(point) = position(saved.context).checked_sub(1) else { return true };
        let mut numbers = Vec::with_capacity(self.values.len());
        for value in &self.values {
            let number = self.evaluate(value, &numbers, saved);
            numbers.push(number.map(|number| value.ty.number(value.ty.wrap(number))));
        }
        self.points[point as usize].iter().all(|&value| numbers[value as usize] == Some(1))
    }

    /// The number before it wraps, or `None` where a division is undefined.
    fn evaluate(&self, value: &Value, earlier: &[Option<i128>], saved: LaunchValues<'_>) -> Option<i128> {
        use Operation::*;
        let (of, ty) = (|index: u32| earlier[index as usize], |index: u32| self.values[index as usize].ty);
        let bits = |index| Some(ty(index).wrap(of(index)?));
        let amount = |index| Some(of(index)? as u32 % value.ty.bits());
        let quotient = |a, b| of(a)?.checked_div(of(b)?).filter(|&whole| whole <= value.ty.limits().1);
        Some(match value.operation {
            Constant(bits) => bits.into(),
            Saved(source) => saved.get(source, value.ty).into(),
            Cast(a) => of(a)?,
            Negate(a) => -of(a)?,
            Not(a) => !of(a)?,
            Abs(a) => of(a)?.abs(),
            CountOnes(a) => bits(a)?.count_ones().into(),
            LeadingZeros(a) => (bits(a)?.leading_zeros() - (64 - ty(a).bits())).into(),
            TrailingZeros(a) => bits(a)?.trailing_zeros().min(ty(a).bits()).into(),
            ReverseBits(a) => (bits(a)?.reverse_bits() >> (64 - ty(a).bits())).into(),
            Add(a, b) => of(a)? + of(b)?,
            Subtract(a, b) => of(a)? - of(b)?,
            Multiply(a, b) => of(a)?.wrapping_mul(of(b)?),
            Divide(a, b) => quotient(a, b)?,
            Remainder(a, b) => of(a)? - quotient(a, b)? * of(b)?,
            Min(a, b) => of(a)?.min(of(b)?),
            Max(a, b) => of(a)?.max(of(b)?),
            And(a, b) => of(a)? & of(b)?,
            Or(a, b) => of(a)? | of(b)?,
            Xor(a, b) => of(a)? ^ of(b)?,
            ShiftLeft(a, b) => of(a)? << amount(b)?,
            ShiftRight(a, b) => of(a)? >> amount(b)?,
            RotateLeft(a, b) => {
                let shifted = i128::from(bits(a)?) << amount(b)?;
                shifted | shifted >> value.ty.bits()
            }
            Equal(a, b) => (of(a)? == of(b)?).into(),
            NotEqual(a, b) => (of(a)? != of(b)?).into(),
            Less(a, b) => (of(a)? < of(b)?).into(),
            LessEqual(a, b) => (of(a)? <= of(b)?).into(),
            Select(condition, then, otherwise) => [of(otherwise)?, of(then)?][of(condition)? as usize],
        })
    }
}
