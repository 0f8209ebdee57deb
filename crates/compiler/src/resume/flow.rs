//! Backward data flow over the tree of statements: which facts may hold at some later time.

use crate::ir::{Label, Statement};

/// A set of small numbers.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Facts(Vec<u64>);

impl Facts {
    /// An empty set with room for the numbers below `size`.
    pub fn new(size: usize) -> Self {
        Self(vec![0; size.div_ceil(64)])
    }

    pub fn insert(&mut self, fact: u32) {
        self.0[fact as usize / 64] |= 1 << (fact % 64);
    }

    pub fn remove(&mut self, fact: u32) {
        self.0[fact as usize / 64] &= !(1 << (fact % 64));
    }

    pub fn contains(&self, fact: u32) -> bool {
        self.0[fact as usize / 64] >> (fact % 64) & 1 != 0
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    /// The members, in rising order.
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        let words = (0..).zip(&self.0).filter(|(_, word)| **word != 0);
        words.flat_map(|(index, word)| {
            (0..64).filter(move |bit| word >> bit & 1 != 0).map(move |bit| index * 64 + bit)
        })
    }
}

/// The moment in a statement's run across which facts are carried backwards.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    /// The statement's own expressions and effects, which come before its blocks.
    Start,
    /// A loop's head, before each iteration and before it finds that none is left.
    Head,
    /// Just after a loop.
    End,
}

/// Carries `at_exit` backwards through `body` until nothing changes. `transfer` turns the facts after a moment into
/// those before it. It sees each moment several times, the last time with the final facts.
pub(crate) fn backward(
    body: &[Statement],
    at_exit: &Facts,
    transfer: impl FnMut(&Statement, Moment, &mut Facts),
) {
    let mut flow =
        Flow { transfer, at_exit, heads: Vec::new(), next_loop: 0, targets: Vec::new(), changed: true };
    while std::mem::take(&mut flow.changed) {
        flow.next_loop = 0;
        flow.block(body, &mut at_exit.clone());
    }
}

struct Flow<'a, F> {
    transfer: F,
    at_exit: &'a Facts,
    /// The facts at each loop's head as of the last pass, in the order of visiting.
    heads: Vec<Facts>,
    next_loop: usize,
    /// For each enclosing label, the facts after its statement and, for a loop, its place in `heads`.
    targets: Vec<(Label, Facts, usize)>,
    changed: bool,
}

impl<F: FnMut(&Statement, Moment, &mut Facts)> Flow<'_, F> {
    fn block(&mut self, block: &[Statement], facts: &mut Facts) {
        for statement in block.iter().rev() {
            match statement {
                Statement::If { then, otherwise, .. } => {
                    let mut other = facts.clone();
                    self.block(then, facts);
                    self.block(otherwise, &mut other);
                    facts.add_all(&other);
                }
                Statement::Scope { label, body } => {
                    self.targets.push((*label, facts.clone(), usize::MAX));
                    self.block(body, facts);
                    self.targets.pop();
                }
                Statement::Loop { label, body } | Statement::For { label, body, .. } => {
                    self.repeat(statement, *label, body, facts)
                }
                Statement::Parallel(parallel) => {
                    self.repeat(statement, parallel.label, &parallel.body, facts)
                }
                Statement::Break(label) => facts.clone_from(&self.target(*label).1),
                Statement::Continue(label) => facts.clone_from(&self.heads[self.target(*label).2]),
                Statement::Return => facts.clone_from(self.at_exit),
                _ => {}
            }
            (self.transfer)(statement, Moment::Start, facts);
        }
    }

    fn repeat(&mut self, statement: &Statement, label: Label, body: &[Statement], facts: &mut Facts) {
        let index = self.next_loop;
        self.next_loop += 1;
        if index == self.heads.len() {
            self.heads.push(Facts(vec![0; facts.0.len()]));
        }
        (self.transfer)(statement, Moment::End, facts);
        self.targets.push((label, std::mem::replace(facts, self.heads[index].clone()), index));
        self.block(body, facts);
        let (_, after, _) = self.targets.pop().expect("it was pushed above");
        if !matches!(statement, Statement::Loop { .. }) {
            facts.add_all(&after);
        }
        (self.transfer)(statement, Moment::Head, facts);
        if self.heads[index] != *facts {
            self.heads[index].clone_from(facts);
            self.changed = true;
        }
    }

    fn target(&self, label: Label) -> &(Label, Facts, usize) {
        self.targets.iter().rfind(|target| target.0 == label).expect("a jump names an enclosing statement")
    }
}
