//! Exact sums of products of unsigned terms. An operation whose result would be too large gives `None`.

use super::terms::Term;

const MOST_FACTORS: usize = 3;
/// Fills a product up, and sorts after every term.
const ONE: Term = Term(u32::MAX);

/// Factors in rising order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Product([Term; MOST_FACTORS]);

impl Product {
    const EMPTY: Self = Self([ONE; MOST_FACTORS]);

    pub fn factors(self) -> impl Iterator<Item = Term> {
        self.0.into_iter().take_while(|&factor| factor != ONE)
    }

    fn times(mut self, other: Self) -> Option<Self> {
        for factor in other.factors() {
            let last = self.0.last_mut().filter(|last| **last == ONE)?;
            *last = factor;
            self.0.sort_unstable();
        }
        Some(self)
    }

    fn divided_by(mut self, other: Self) -> Option<Self> {
        for factor in other.factors() {
            *self.0.iter_mut().find(|own| **own == factor)? = ONE;
            self.0.sort_unstable();
        }
        Some(self)
    }
}

/// Products in rising order, each with a coefficient that is not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Polynomial(pub Vec<(Product, i128)>);

impl Polynomial {
    pub fn constant(number: i128) -> Self {
        Self(if number == 0 { Vec::new() } else { vec![(Product::EMPTY, number)] })
    }

    pub fn of(term: Term) -> Self {
        let mut product = Product::EMPTY;
        product.0[0] = term;
        Self(vec![(product, 1)])
    }

    /// The number of negative coefficients. Without any, the sum cannot be negative.
    pub fn negatives(&self) -> usize {
        self.0.iter().filter(|(_, coefficient)| *coefficient < 0).count()
    }

    pub fn plus(self, other: &Self) -> Option<Self> {
        self.add_multiple(other, Product::EMPTY, 1)
    }

    pub fn minus(self, other: &Self) -> Option<Self> {
        self.add_multiple(other, Product::EMPTY, -1)
    }

    pub fn times(&self, other: &Self) -> Option<Self> {
        other.0.iter().try_fold(Self::default(), |sum, &(product, by)| sum.add_multiple(self, product, by))
    }

    /// Takes from a multiple of this sum a multiple of `bound`, so that the part of `bound` with `term` cancels `part`.
    /// If neither `bound` nor the result is negative, this sum is not.
    pub fn eliminate(&self, part: (Product, i128), term: Term, bound: &Self) -> Option<Self> {
        let (rest, coefficient) = bound.0.iter().find_map(|&(product, coefficient)| {
            let matches = (coefficient < 0) == (part.1 < 0) && product.0.contains(&term);
            Some((part.0.divided_by(product).filter(|_| matches)?, coefficient))
        })?;
        let (own, other) = if part.1.checked_rem(coefficient)? == 0 {
            (1, part.1 / coefficient)
        } else {
            (coefficient, part.1)
        };
        let scaled = Self::default().add_multiple(self, Product::EMPTY, own.checked_abs()?)?;
        scaled.add_multiple(bound, rest, -other.checked_abs()?)
    }

    fn add_multiple(mut self, other: &Self, by: Product, times: i128) -> Option<Self> {
        for &(product, coefficient) in &other.0 {
            let (product, coefficient) = (product.times(by)?, coefficient.checked_mul(times)?);
            match self.0.binary_search_by_key(&product, |part| part.0) {
                Ok(at) => match self.0[at].1.checked_add(coefficient)? {
                    0 => _ = self.0.remove(at),
                    sum => self.0[at].1 = sum,
                },
                Err(at) => self.0.insert(at, (product, coefficient)),
            }
        }
        Some(self)
    }
}
