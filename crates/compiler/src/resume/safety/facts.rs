//! What is true at one statement of a walk.

use super::terms::{Node, Term, Terms};
use rustc_hash::FxHashMap;

/// Facts are numbered in the order in which they become true.
pub(super) type FactId = usize;

pub(super) struct Fact {
    /// A `bool` that is true.
    pub condition: Term,
    /// The number of stop points before it became true.
    pub since: usize,
    /// Whether the walk is still in the block where it did.
    pub in_scope: bool,
}

#[derive(Default)]
pub(super) struct Facts {
    pub all: Vec<Fact>,
    /// Those that are in scope.
    stack: Vec<FactId>,
    /// Those in scope whose condition is this term, or compares it.
    about: FxHashMap<Term, Vec<FactId>>,
}

impl Facts {
    pub fn learn(&mut self, terms: &Terms, condition: Term, since: usize) -> FactId {
        let id = self.all.len();
        self.all.push(Fact { condition, since, in_scope: true });
        self.stack.push(id);
        subjects(terms, condition).for_each(|subject| self.about.entry(subject).or_default().push(id));
        id
    }

    /// The conditions of this fact and all later ones that are in scope.
    pub fn known_from(&self, first: FactId) -> impl Iterator<Item = Term> {
        self.stack[self.stack.partition_point(|&id| id < first)..].iter().map(|&id| self.all[id].condition)
    }

    /// Ends the scope of this fact and all later ones.
    pub fn forget_from(&mut self, terms: &Terms, first: FactId) {
        while let Some(id) = self.stack.pop_if(|id| *id >= first) {
            self.all[id].in_scope = false;
            for subject in subjects(terms, self.all[id].condition) {
                self.about.get_mut(&subject).and_then(Vec::pop);
            }
        }
    }

    /// The newest fact in scope with this very condition.
    pub fn stating(&self, condition: Term) -> Option<FactId> {
        self.about(condition).find_map(|(id, known)| (known == condition).then_some(id))
    }

    /// The facts in scope that concern a term, newest first, each with its condition.
    pub fn about(&self, term: Term) -> impl Iterator<Item = (FactId, Term)> {
        self.about.get(&term).into_iter().flatten().rev().map(|&id| (id, self.all[id].condition))
    }
}

fn subjects(terms: &Terms, condition: Term) -> impl Iterator<Item = Term> {
    let compared = match *terms.node(condition) {
        Node::Binary(op, left, right) if op.is_comparison() => Some([left, right]),
        _ => None,
    };
    compared.into_iter().flatten().chain([condition])
}
