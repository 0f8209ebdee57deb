//! Integer sums and products in one canonical form, so that `(row + 1) * w - w` is seen to be `row * w`.

use std::collections::BTreeMap;

const MOST_TERMS: usize = 8;
const MOST_FACTORS: usize = 3;

/// A polynomial over numbered atoms, with coefficients modulo the width of its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Polynomial {
    /// Sorted. Each is a sorted product of atoms with a coefficient that is not zero.
    pub terms: Vec<(Vec<u32>, u64)>,
}

impl Polynomial {
    pub fn constant(value: u64) -> Self {
        Self { terms: if value == 0 { Vec::new() } else { vec![(Vec::new(), value)] } }
    }

    pub fn atom(atom: u32) -> Self {
        Self { terms: vec![(vec![atom], 1)] }
    }

    /// `self + factor * other`, unless that is too large to be worth keeping.
    pub fn add_scaled(&self, other: &Self, factor: u64, mask: u64) -> Option<Self> {
        let scaled = other.terms.iter().map(|(atoms, scale)| (atoms.clone(), scale.wrapping_mul(factor)));
        Self::collect(self.terms.iter().cloned().chain(scaled), mask)
    }

    /// `self * other`, unless that is too large to be worth keeping.
    pub fn multiply(&self, other: &Self, mask: u64) -> Option<Self> {
        let products = self.terms.iter().flat_map(|(left, left_scale)| {
            other.terms.iter().map(move |(right, right_scale)| {
                let mut atoms = [left.as_slice(), right].concat();
                atoms.sort_unstable();
                (atoms, left_scale.wrapping_mul(*right_scale))
            })
        });
        Self::collect(products, mask)
    }

    /// The atom, if any, and the constant whose sum this is.
    pub fn as_offset(&self) -> Option<(Option<u32>, u64)> {
        let (offset, rest) = match self.terms.split_first() {
            Some(((atoms, offset), rest)) if atoms.is_empty() => (*offset, rest),
            _ => (0, self.terms.as_slice()),
        };
        match rest {
            [] => Some((None, offset)),
            [(atoms, 1)] if atoms.len() == 1 => Some((Some(atoms[0]), offset)),
            _ => None,
        }
    }

    fn collect(terms: impl Iterator<Item = (Vec<u32>, u64)>, mask: u64) -> Option<Self> {
        let mut sums = BTreeMap::<_, u64>::new();
        for (atoms, scale) in terms {
            let sum = sums.entry(atoms).or_default();
            *sum = sum.wrapping_add(scale) & mask;
        }
        let terms: Vec<_> = sums.into_iter().filter(|(_, scale)| *scale != 0).collect();
        let small = terms.len() <= MOST_TERMS && terms.iter().all(|(atoms, _)| atoms.len() <= MOST_FACTORS);
        small.then_some(Self { terms })
    }
}
