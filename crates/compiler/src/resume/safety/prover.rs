//! Deriving a condition from the facts in scope.
//!
//! A goal is a polynomial over unsigned terms that must not be negative. Each step replaces a term by one of its
//! bounds, which come from a fact or from the term's own operation. Those of an operation hold even if it wraps.

use super::facts::{FactId, Facts};
use super::polynomial::Polynomial;
use super::terms::{Node, Term, Terms};
use crate::ir::BinaryOp;
use kernel_abi::{Parameter, ParameterKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::rc::Rc;

/// How many goals may be examined for a condition, and for a bound's own precondition.
const MOST_STEPS: u32 = 400;
const MOST_SIDE_STEPS: u32 = 40;
/// How many in a whole kernel, and how many more for each condition. Conditions without a proof use these up.
pub(super) const MOST_KERNEL_STEPS: u32 = 20_000;
const STEPS_EARNED: u32 = 20;
/// How many of the newest facts about a term are tried.
const MOST_FACTS: usize = 12;
/// How many of the newest parts of a term are tried as its lower bounds.
const MOST_PARTS: usize = 6;
/// How many selections inside one another are looked through.
const MOST_CHOICES: u32 = 8;

/// A polynomial that is not negative, the facts on which that rests, and how many newer facts should be tried first.
type Bound = (Polynomial, Vec<FactId>, usize);

/// Answers one question.
pub(super) struct Prover<'a> {
    pub terms: &'a Terms,
    pub facts: &'a Facts,
    pub parameters: &'a [Parameter],
    /// Each view's length less its rows times its columns, by the terms of all three.
    pub shapes: &'a [([Term; 3], Polynomial)],
    /// What is left of [`MOST_KERNEL_STEPS`].
    pub steps: &'a mut u32,
    /// The bounds of each term from above (`true`) and below, as far as they were needed.
    pub bounds: FxHashMap<(Term, bool), Rc<[Bound]>>,
}

impl Prover<'_> {
    /// The facts from which a `bool` follows.
    pub fn prove(&mut self, condition: Term) -> Option<Vec<FactId>> {
        if let Some(fact) = self.facts.stating(condition) {
            return Some(vec![fact]);
        }
        *self.steps += STEPS_EARNED;
        match *self.terms.node(condition) {
            Node::Binary(BinaryOp::Equal, ..) => None,
            _ => self.search(self.inequalities(condition)?.pop()?, MOST_STEPS),
        }
    }

    /// The polynomials that are not negative just if a comparison of unsigned terms is true.
    fn inequalities(&self, condition: Term) -> Option<Vec<Polynomial>> {
        let Node::Binary(op, left, right) = *self.terms.node(condition) else { return None };
        let (a, b, one) = (self.value(left)?, self.value(right)?, Polynomial::constant(1));
        Some(match op {
            BinaryOp::Less => vec![b.minus(&a)?.minus(&one)?],
            BinaryOp::LessEqual => vec![b.minus(&a)?],
            BinaryOp::Equal => vec![b.clone().minus(&a)?, a.minus(&b)?],
            BinaryOp::NotEqual if self.terms.as_constant(right) == Some(0) => vec![a.minus(&one)?],
            _ => return None,
        })
    }

    fn value(&self, term: Term) -> Option<Polynomial> {
        let constant = self.terms.as_constant(term).map(|bits| Polynomial::constant(bits.into()));
        self.terms.is_unsigned(term).then(|| constant.unwrap_or_else(|| Polynomial::of(term)))
    }

    /// Tries short goals, short derivations and new facts first.
    fn search(&mut self, goal: Polynomial, most_steps: u32) -> Option<Vec<FactId>> {
        if goal.negatives() == 0 {
            return Some(Vec::new());
        }
        let mut seen = FxHashSet::from_iter([goal.clone()]);
        let mut open = BinaryHeap::from([Reverse((0, 0, goal, Vec::new()))]);
        for _ in 0..most_steps {
            let Reverse((_, depth, goal, used)) = open.pop()?;
            *self.steps = self.steps.checked_sub(1)?;
            for &part in &goal.0 {
                for term in part.0.factors() {
                    for (bound, facts, age) in self.bounds(term, part.1 < 0).iter() {
                        let Some(next) = goal.eliminate(part, term, bound) else { continue };
                        let (used, cost) = (
                            [&used[..], facts].concat(),
                            depth + age + 2 * (next.0.len() + next.negatives()),
                        );
                        if next.negatives() == 0 {
                            return Some(used);
                        }
                        if seen.insert(next.clone()) {
                            open.push(Reverse((cost, depth + age + 1, next, used)));
                        }
                    }
                }
            }
        }
        None
    }

    fn bounds(&mut self, term: Term, from_above: bool) -> Rc<[Bound]> {
        if let Some(known) = self.bounds.get(&(term, from_above)) {
            return known.clone();
        }
        let mut bounds = Vec::new();
        for (age, (fact, condition)) in self.facts.about(term).take(MOST_FACTS).enumerate() {
            bounds.extend(
                self.inequalities(condition).into_iter().flatten().map(|bound| (bound, vec![fact], age)),
            );
        }
        let shapes = self.shapes.iter().filter(|(terms, _)| terms.contains(&term));
        bounds.extend(shapes.map(|(_, bound)| (bound.clone(), Vec::new(), 0)));
        let mut own =
            if from_above { self.upper_bounds(term) } else { self.lower_bounds(term) }.unwrap_or_default();
        if !from_above {
            own.extend(
                self.terms.parts(term).take(MOST_PARTS).filter_map(|part| self.upper_bounds(part)).flatten(),
            );
        }
        let (plain, conditional): (Vec<_>, _) =
            own.into_iter().partition(|(_, needed)| needed.negatives() == 0);
        bounds.extend(plain.into_iter().map(|(bound, _)| (bound, Vec::new(), 0)));
        // The proof of a precondition may come back to this term, and must then do without what it is to show.
        for (bound, precondition) in conditional {
            self.bounds.insert((term, from_above), bounds.clone().into());
            bounds.extend(self.search(precondition, MOST_SIDE_STEPS).map(|facts| (bound, facts, 0)));
        }
        let bounds: Rc<[Bound]> = bounds.into();
        self.bounds.insert((term, from_above), bounds.clone());
        bounds
    }

    /// What a term's operation says: pairs of polynomials of which the first is not negative if the second is not.
    fn upper_bounds(&self, term: Term) -> Option<Vec<(Polynomial, Polynomial)>> {
        let (own, one) = (Polynomial::of(term), Polynomial::constant(1));
        let always = |bound: Polynomial| (bound, Polynomial::default());
        let at_most = |limit: Polynomial| limit.minus(&own).map(always);
        if let Some((count, size)) = self.terms.as_groups(term) {
            let (count, size) = (self.value(count)?, self.value(size)?);
            let spare = size.clone().minus(&one)?;
            return Some(vec![(count.plus(&spare)?.minus(&own.times(&size)?)?, spare)]);
        }
        if let Some((whole, least)) = self.terms.as_excess(term) {
            let (whole, least) = (self.value(whole)?, self.value(least)?);
            return Some(vec![
                (whole.clone().minus(&least)?.minus(&own)?, own.clone().minus(&one)?),
                at_most(whole)?,
            ]);
        }
        let (op, a, b) = match *self.terms.node(term) {
            Node::Binary(op, left, right) => (op, self.value(left)?, self.value(right)?),
            Node::Cast(operand) => return Some(vec![at_most(self.value(operand)?)?]),
            _ => {
                return Some(vec![at_most(Polynomial::constant(
                    self.greatest_choice(term, MOST_CHOICES)?.into(),
                ))?]);
            }
        };
        Some(match op {
            BinaryOp::Add => vec![at_most(a.plus(&b)?)?],
            BinaryOp::Subtract => {
                let difference = a.minus(&b)?;
                vec![(difference.clone().minus(&own)?, difference)]
            }
            BinaryOp::Multiply => vec![at_most(a.times(&b)?)?],
            BinaryOp::Divide => vec![always(a.clone().minus(&own.times(&b)?)?), at_most(a)?],
            BinaryOp::Min => vec![at_most(a)?, at_most(b)?],
            _ => return None,
        })
    }

    /// As `upper_bounds`.
    fn lower_bounds(&self, term: Term) -> Option<Vec<(Polynomial, Polynomial)>> {
        let least = match *self.terms.node(term) {
            Node::Binary(BinaryOp::Subtract, left, right) => self.value(left)?.minus(&self.value(right)?)?,
            Node::Binary(BinaryOp::Multiply, left, right) if self.counts_within_buffer(left, right) => {
                self.value(left)?.times(&self.value(right)?)?
            }
            Node::Cast(operand) if self.terms.ty(operand).bits() <= self.terms.ty(term).bits() => {
                self.value(operand)?
            }
            _ => return None,
        };
        Some(vec![(Polynomial::of(term).minus(&least)?, Polynomial::default())])
    }

    /// The greatest of the constants that a term selects from, as a `match` that gives an enum does.
    fn greatest_choice(&self, term: Term, depth: u32) -> Option<u64> {
        let Node::Select([_, a, b]) = *self.terms.node(term) else { return self.terms.as_constant(term) };
        let depth = depth.checked_sub(1)?;
        Some(self.greatest_choice(a, depth)?.max(self.greatest_choice(b, depth)?))
    }

    /// Whether a product is at most a buffer's size in bytes, and so cannot wrap.
    fn counts_within_buffer(&self, length: Term, factor: Term) -> bool {
        let Node::Argument(index) = *self.terms.node(length) else { return false };
        let ParameterKind::Buffer { element_bytes, .. } = self.parameters[index as usize].kind else {
            return false;
        };
        self.terms.as_constant(factor).is_some_and(|factor| factor <= element_bytes.into())
    }
}
