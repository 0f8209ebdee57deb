//! Guards: what the fast form of a parallel loop assumes, as a formula that the host checks before each run.

use crate::{LaunchValues, ScalarType, Source};
use serde::{Deserialize, Serialize};

/// An exact integer. Operands are indices of earlier terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the operation of that name")]
pub enum Term {
    Constant(i128),
    Value(Source, ScalarType),
    Add(u32, u32),
    Subtract(u32, u32),
    Multiply(u32, u32),
    /// Rounds towards zero.
    Divide(u32, u32),
    Min(u32, u32),
    Max(u32, u32),
}

impl Term {
    /// The term's value, or `None` on overflow or division by zero.
    #[inline]
    pub fn evaluate(
        self,
        earlier: impl Fn(u32) -> Option<i128>,
        value: impl Fn(Source, ScalarType) -> i128,
    ) -> Option<i128> {
        match self {
            Self::Constant(constant) => Some(constant),
            Self::Value(source, ty) => Some(value(source, ty)),
            Self::Add(a, b) => earlier(a)?.checked_add(earlier(b)?),
            Self::Subtract(a, b) => earlier(a)?.checked_sub(earlier(b)?),
            Self::Multiply(a, b) => earlier(a)?.checked_mul(earlier(b)?),
            Self::Divide(a, b) => earlier(a)?.checked_div(earlier(b)?),
            Self::Min(a, b) => Some(earlier(a)?.min(earlier(b)?)),
            Self::Max(a, b) => Some(earlier(a)?.max(earlier(b)?)),
        }
    }
}

/// Inequalities over a loop's arguments and captured variables. The empty guard always holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guard {
    /// In the order of evaluation.
    pub terms: Vec<Term>,
    /// Pairs of indices into `terms`: the first must be at most the second.
    pub at_most: Vec<(u32, u32)>,
}

impl Guard {
    /// Whether every inequality holds.
    pub fn holds(&self, values: LaunchValues<'_>) -> bool {
        let holds = |results: &[i128]| {
            self.at_most.iter().all(|&(low, high)| results[low as usize] <= results[high as usize])
        };
        self.evaluate(values, holds).unwrap_or(false)
    }

    /// The terms with these indices, unless any overflows or divides by zero.
    pub fn values<const N: usize>(&self, indices: [u32; N], values: LaunchValues<'_>) -> Option<[i128; N]> {
        self.evaluate(values, |results| indices.map(|index| results[index as usize]))
    }

    fn evaluate<T>(&self, values: LaunchValues<'_>, read: impl FnOnce(&[i128]) -> T) -> Option<T> {
        let (mut few, mut many) = ([0; 32], Vec::new());
        let results = few.get_mut(..self.terms.len()).unwrap_or_else(|| {
            many.resize(self.terms.len(), 0);
            &mut many
        });
        for (place, term) in self.terms.iter().enumerate() {
            let earlier = |index: u32| Some(results[index as usize]);
            results[place] = term.evaluate(earlier, |source, ty| ty.number(values.get(source, ty)))?;
        }
        Some(read(results))
    }
}
