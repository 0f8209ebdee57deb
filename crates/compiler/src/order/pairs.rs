//! Writes down what it would take for two iterations to reach one element.

use super::accesses::{Access, Accesses, Iterations};
use super::linear::{Linear, Part, Unknown, split};
use crate::ir::Memory;
use crate::optimize::{Assumptions, Needs, TermId};
use kernel_abi::order::{Digit, Overlap};
use std::collections::{BTreeMap, BTreeSet};

/// The most different accesses to one memory that are compared.
const MOST_ACCESSES: usize = 96;
/// The most equations that the host solves for one memory, before each run.
const MOST_OVERLAPS: usize = 32;

/// What is left to show of one memory.
pub(super) struct Unproved {
    /// `None` if there is too much.
    pub overlaps: Option<Vec<Overlap<TermId>>>,
    pub needs: Needs,
    /// Whether iterations really meet where these fail, so that to inspect them would gain nothing.
    pub is_exact: bool,
    /// Whether one fails whatever the arguments are.
    pub is_constant: bool,
}

/// The memories in which these iterations are not shown to keep apart.
pub(super) fn unproved(
    accesses: &Accesses,
    iterations: &Iterations,
    terms: &mut Assumptions,
) -> BTreeMap<Memory, Unproved> {
    let compare = |&memory: &Memory| {
        let mut distinct = Vec::<&Access>::new();
        for access in accesses.to(iterations, memory) {
            let is_same = |known: &&Access| {
                (&known.effect, known.ty, &known.forms, &known.counters)
                    == (&access.effect, access.ty, &access.forms, &access.counters)
            };
            if distinct.len() > MOST_ACCESSES {
                let conflicts = accesses.to(iterations, memory).any(|other| other.conflicts_with(access));
                let all =
                    Unproved { overlaps: None, needs: Needs::new(), is_exact: false, is_constant: false };
                return conflicts.then_some((memory, all));
            }
            distinct.extend((!distinct.iter().any(is_same)).then_some(access));
        }
        Some((memory, compare_all(&distinct, iterations, terms)?))
    };
    iterations.written.iter().filter_map(compare).collect()
}

fn compare_all(accesses: &[&Access], iterations: &Iterations, terms: &mut Assumptions) -> Option<Unproved> {
    let mut overlaps = Vec::new();
    let mut left = Unproved { overlaps: None, needs: Needs::new(), is_exact: true, is_constant: false };
    for (index, first) in accesses.iter().enumerate() {
        'pairs: for second in accesses[index..].iter().filter(|second| first.conflicts_with(second)) {
            let mut last = None;
            for form in 0..first.forms.len() {
                let pair = Pair::of([first, second], form, iterations, terms);
                let is_apart =
                    pair.overlap.map(|term| terms.limits(term)).is_some_and(Overlap::is_impossible);
                if is_apart && pair.needs.is_empty() {
                    continue 'pairs;
                }
                last = Some((pair, is_apart));
            }
            let (pair, is_apart) = last.expect("a place has an index");
            left.needs.extend(pair.needs);
            left.is_exact &= pair.is_exact && first.branches.is_empty() && second.branches.is_empty();
            if !is_apart && !overlaps.contains(&pair.overlap) {
                left.is_constant |=
                    pair.overlap.map(|term| terms.as_constant(term).map(|own| (own, own))).is_some();
                overlaps.push(pair.overlap);
            }
        }
    }
    if overlaps.is_empty() && left.needs.is_empty() {
        return None;
    }
    left.overlaps = (overlaps.len() <= MOST_OVERLAPS).then_some(overlaps);
    left.is_exact &= left.overlaps.is_some();
    Some(left)
}

struct Pair {
    overlap: Overlap<TermId>,
    needs: Needs,
    is_exact: bool,
}

impl Pair {
    fn of(accesses: [&Access; 2], form: usize, iterations: &Iterations, terms: &mut Assumptions) -> Self {
        let sizes = accesses.map(|access| i128::from(access.ty.bytes()));
        let sizes = sizes.map(|size| size / sizes[0].min(sizes[1]));
        let mut forms = [0, 1].map(|side| {
            let size = terms.constant(sizes[side]);
            let mut form = accesses[side].forms[form].clone().scale(terms, size);
            for (&unknown, part) in &accesses[side].counters {
                form.parts.entry(unknown).or_insert(part.clone());
            }
            form
        });
        let axes = axes(&mut forms, iterations, terms);
        let [first, second] = forms;
        let stride = |form: &Linear, unknown| form.parts.get(unknown).map(|part| part.stride);
        let is_aligned = axes.iter().all(|axis| stride(&first, axis) == stride(&second, axis));

        let apart = terms.subtract(second.base, first.base);
        let apart = terms.offset(apart, second.constant.wrapping_sub(first.constant).into());
        let (low, high) = (terms.offset(apart, 1 - sizes[0]), terms.offset(apart, sizes[1] - 1));
        let indices = accesses.iter().flat_map(|access| &access.place.indices);
        let bits = indices.map(|index| index.ty.bits()).min().expect("a place has an index");
        let mut pair = Self {
            overlap: Overlap { digits: Vec::new(), low, high, bits },
            needs: &first.needs | &second.needs,
            is_exact: is_aligned && first.base == second.base,
        };
        let zero = terms.constant(0);
        for unknown in first.parts.keys().chain(second.parts.keys()).collect::<BTreeSet<_>>() {
            let is_distance = is_aligned && axes.contains(unknown);
            let parts = [&first, &second].map(|form| form.parts.get(unknown));
            let mut add = |stride, low, high, used: &[&Part]| {
                if is_distance || stride != zero {
                    pair.overlap.digits.push(Digit { stride, low, high, is_distance });
                    pair.needs.extend(used.iter().flat_map(|part| &part.needs));
                    pair.is_exact &= used.iter().all(|part| part.is_exact);
                }
            };
            match parts {
                [Some(a), Some(b)] if a.stride == b.stride => {
                    if iterations.varying.contains(&unknown.variable()) {
                        add(a.stride, terms.subtract(a.low, b.high), terms.subtract(a.high, b.low), &[a, b]);
                    }
                }
                [a, b] => {
                    a.into_iter().for_each(|a| add(a.stride, a.low, a.high, &[a]));
                    b.into_iter().for_each(|b| add(terms.subtract(zero, b.stride), b.low, b.high, &[b]));
                }
            }
        }
        pair
    }
}

/// The unknowns that tell iterations apart. A counter that either form divides becomes a quotient and a remainder.
fn axes(forms: &mut [Linear; 2], iterations: &Iterations, terms: &mut Assumptions) -> Vec<Unknown> {
    let mut axes = Vec::new();
    for counter in iterations.axes.iter().map(|axis| axis.counter) {
        let divisor = forms.iter().flat_map(|form| form.parts.keys()).find_map(|unknown| match *unknown {
            Unknown::Quotient(own, divisor) | Unknown::Remainder(own, divisor) if own == counter => {
                Some(divisor)
            }
            _ => None,
        });
        let Some(divisor) = divisor else {
            axes.push(Unknown::Variable(counter));
            continue;
        };
        axes.extend([Unknown::Quotient(counter, divisor), Unknown::Remainder(counter, divisor)]);
        for form in &mut *forms {
            let whole = form.parts.remove(&Unknown::Variable(counter)).expect("each counter has a part");
            for (unknown, mut part) in split(terms, counter, &whole, divisor) {
                if let Some(own) = form.parts.get(&unknown) {
                    part.stride = terms.add(part.stride, own.stride);
                }
                form.parts.insert(unknown, part);
            }
        }
    }
    axes
}
