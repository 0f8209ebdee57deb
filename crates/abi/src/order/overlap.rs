//! Whether two iterations can reach one element, as an equation in bounded integers.

use serde::{Deserialize, Serialize};

/// The most values that a search tries before it takes an overlap to be possible.
const MOST_TRIES: u32 = 256;
/// Iterations that are further apart on an axis are never under way at once.
const FARTHEST: i128 = 1 << 40;

/// Two accesses meet if, modulo `2^bits`, a sum of each digit times its stride lies in `low..=high`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overlap<T> {
    /// If some are distances, at least one of those is not zero.
    pub digits: Vec<Digit<T>>,
    /// The least such sum.
    pub low: T,
    /// The greatest.
    pub high: T,
    /// The width in which indices wrap.
    pub bits: u32,
}

/// An unknown in `low..=high`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Digit<T> {
    /// What it is multiplied by.
    pub stride: T,
    /// Its least value.
    pub low: T,
    /// Its greatest.
    pub high: T,
    /// Whether it is how far apart the two iterations lie on an axis.
    pub is_distance: bool,
}

impl<T: Copy> Overlap<T> {
    /// The widest overlap that this may be, given each term's least and greatest value. Strides must be known.
    pub fn map<U: PartialEq>(&self, mut limits: impl FnMut(T) -> Option<(U, U)>) -> Option<Overlap<U>> {
        let (low, high) = (limits(self.low)?.0, limits(self.high)?.1);
        let digit = |digit: &Digit<T>| {
            let (stride, _) = limits(digit.stride).filter(|(least, greatest)| least == greatest)?;
            let (low, high) = (limits(digit.low)?.0, limits(digit.high)?.1);
            Some(Digit { stride, low, high, is_distance: digit.is_distance })
        };
        Some(Overlap {
            digits: self.digits.iter().map(digit).collect::<Option<_>>()?,
            low,
            high,
            bits: self.bits,
        })
    }
}

impl Overlap<i128> {
    /// Whether the equation is shown to have no solution.
    pub fn is_impossible(self) -> bool {
        self.solve() == Some(false)
    }

    /// Whether it has one. `None` where the numbers or the search grow too large.
    fn solve(mut self) -> Option<bool> {
        let mut differ = !self.digits.iter().any(|digit| digit.is_distance);
        for digit in &mut self.digits {
            if digit.is_distance && digit.low <= 0 && 0 <= digit.high {
                (digit.low, digit.high) = (digit.low.max(-FARTHEST), digit.high.min(FARTHEST));
            }
            if digit.low > digit.high {
                return Some(false);
            }
            if digit.stride < 0 {
                (digit.stride, digit.low, digit.high) =
                    (digit.stride.checked_neg()?, digit.high.checked_neg()?, digit.low.checked_neg()?);
            }
            differ |= digit.is_distance && digit.stride == 0 && (digit.low, digit.high) != (0, 0);
        }
        self.digits.retain(|digit| digit.stride != 0 && (digit.low, digit.high) != (0, 0));
        if !differ && !self.digits.iter().any(|digit| digit.is_distance) {
            return Some(false);
        }
        self.digits.sort_unstable_by_key(|digit| (std::cmp::Reverse(digit.stride), digit.is_distance));
        self.digits.dedup_by(|next, digit| {
            let merges = next.stride == digit.stride && !next.is_distance && !digit.is_distance;
            if merges {
                (digit.low, digit.high) =
                    (digit.low.saturating_add(next.low), digit.high.saturating_add(next.high));
            }
            merges
        });

        let modulus = 1 << self.bits;
        // The usual case needs no division: each stride is longer than all that the shorter ones can add.
        let outruns = |reach: i128, digit: &Digit<i128>| {
            let most = digit.low.checked_abs()?.max(digit.high.checked_abs()?);
            reach.checked_add(digit.stride.checked_mul(most)?).filter(|_| reach < digit.stride)
        };
        let target = self.low.checked_abs()?.max(self.high.checked_abs()?);
        if !differ && self.digits.iter().rev().try_fold(target, outruns).is_some_and(|reach| reach < modulus)
        {
            return Some(false);
        }
        let divisor = self.digits.iter().fold(modulus, |divisor, digit| gcd(divisor, digit.stride));
        if !holds_multiple(self.low, self.high, divisor) {
            return Some(false);
        }
        let (least, greatest) = reach(&self.digits)?;
        let (lowest, highest) = (least.checked_sub(self.high)?, greatest.checked_sub(self.low)?);
        let mut tries = MOST_TRIES;
        for wraps in divide_up(lowest, modulus)..=highest.div_euclid(modulus) {
            let (low, high) =
                (self.low.checked_add(wraps * modulus)?, self.high.checked_add(wraps * modulus)?);
            if search(&self.digits, low, high, differ, &mut tries)? {
                return Some(true);
            }
        }
        Some(false)
    }
}

/// Tries each value of the first digit that leaves a sum which the others can reach.
fn search(digits: &[Digit<i128>], low: i128, high: i128, differ: bool, tries: &mut u32) -> Option<bool> {
    *tries = tries.checked_sub(1)?;
    let Some((digit, rest)) = digits.split_first() else { return Some(differ && low <= 0 && 0 <= high) };
    let can_differ = differ || digits.iter().any(|digit| digit.is_distance);
    if !can_differ
        || !holds_multiple(low, high, rest.iter().fold(digit.stride, |all, own| gcd(all, own.stride)))
    {
        return Some(false);
    }
    let (least, greatest) = reach(rest)?;
    let first = divide_up(low.checked_sub(greatest)?, digit.stride).max(digit.low);
    for value in first..=high.checked_sub(least)?.div_euclid(digit.stride).min(digit.high) {
        let (taken, differ) = (value * digit.stride, differ || digit.is_distance && value != 0);
        if search(rest, low.checked_sub(taken)?, high.checked_sub(taken)?, differ, tries)? {
            return Some(true);
        }
    }
    Some(false)
}

/// The least and greatest sum.
fn reach(digits: &[Digit<i128>]) -> Option<(i128, i128)> {
    digits.iter().try_fold((0, 0), |(least, greatest): (i128, i128), digit| {
        let (low, high) = (digit.stride.checked_mul(digit.low)?, digit.stride.checked_mul(digit.high)?);
        Some((least.checked_add(low)?, greatest.checked_add(high)?))
    })
}

fn holds_multiple(low: i128, high: i128, divisor: i128) -> bool {
    divide_up(low, divisor) <= high.div_euclid(divisor)
}

fn divide_up(value: i128, divisor: i128) -> i128 {
    value.div_euclid(divisor) + i128::from(value.rem_euclid(divisor) != 0)
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_solution(digits: &[Digit<i128>], sum: i128, differ: bool, accept: &impl Fn(i128) -> bool) -> bool {
        let Some((digit, rest)) = digits.split_first() else { return differ && accept(sum) };
        (digit.low..=digit.high).any(|value| {
            has_solution(rest, sum + value * digit.stride, differ || digit.is_distance && value != 0, accept)
        })
    }

    #[test]
    fn small_equations_are_decided_exactly() {
        let mut state = 1u64;
        let mut below = |limit: i128| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            i128::from(state >> 33) % limit
        };
        let mut impossible = 0;
        for _ in 0..5000 {
            let digits = (0..below(4)).map(|_| {
                let (stride, low) = (below(25) - 12, below(5) - 3);
                Digit { stride, low, high: low + below(5), is_distance: below(2) == 0 }
            });
            let (digits, low) = (digits.collect::<Vec<_>>(), below(20) - 10);
            let overlap = Overlap { digits, low, high: low + below(3), bits: 5 };
            let accept = |sum: i128| (overlap.low..=overlap.high).any(|target| (sum - target) % 32 == 0);
            let differ = !overlap.digits.iter().any(|digit| digit.is_distance);
            let expected = has_solution(&overlap.digits, 0, differ, &accept);
            assert_eq!(overlap.clone().solve(), Some(expected), "{overlap:?}");
            impossible += u32::from(!expected);
        }
        assert!((1000..4000).contains(&impossible), "{impossible}");
    }
}
