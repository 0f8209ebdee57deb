//! One pass over a kernel, which learns facts and tries to prove what each access and division needs.

use super::branches::Case;
use super::facts::{FactId, Facts};
use super::needs::{Need, Proof};
use super::polynomial::Polynomial;
use super::prover::MOST_KERNEL_STEPS;
use super::terms::{Term, Terms};
use crate::ir::{BinaryOp, Expr, ExprKind, Kernel, Statement, VariableId, for_each_statement};
use crate::resume::analysis::{Analysis, Content};
use crate::resume::fixed;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// What a stop point saves.
pub(super) struct Stop {
    /// The versions of its variables, with their slots' offsets.
    pub variables: FxHashMap<Term, u32>,
    /// The counts of the parallel loop that it is in, likewise.
    pub counts: Vec<(Term, u32)>,
}

#[derive(Default)]
pub(super) struct Walked {
    pub terms: Terms,
    pub facts: Facts,
    /// What each version was set to, where that read no memory.
    pub definitions: FxHashMap<Term, Term>,
    pub stops: Vec<Stop>,
    /// That each loop's counter is below its end, without which a resumed run would miss its point.
    pub entries: Proof,
    pub needs: Vec<Need>,
}

pub(super) fn walk(kernel: &Kernel, analysis: &Analysis) -> Walked {
    let mut walk = Walk {
        kernel,
        analysis,
        fixed: fixed::definitions(&analysis.function),
        versions: vec![None; analysis.function.variables.len()],
        loops: Vec::new(),
        counts: Vec::new(),
        shapes: Vec::new(),
        cases: FxHashMap::default(),
        proven: FxHashMap::default(),
        statements: 0,
        steps: MOST_KERNEL_STEPS,
        found: Walked::default(),
    };
    for &buffer in &kernel.views {
        let terms = [0, 1, 2].map(|next| walk.found.terms.operation(&walk.length(buffer + next), Vec::new()));
        let [length, rows, columns] = terms.map(Polynomial::of);
        walk.shapes.extend(rows.times(&columns).and_then(|cells| Some((terms, length.minus(&cells)?))));
    }
    walk.block(&analysis.function.body);
    walk.found
}

pub(super) struct Walk<'a> {
    pub kernel: &'a Kernel,
    pub analysis: &'a Analysis,
    /// These have no versions, because a resumed run computes them again.
    fixed: BTreeMap<VariableId, Expr>,
    /// Each variable's present version, if one has been needed.
    pub versions: Vec<Option<Term>>,
    /// For each enclosing loop, its first fact and the number of stop points up to its end.
    pub loops: Vec<(FactId, usize)>,
    /// As in [`Stop`].
    counts: Vec<(Term, u32)>,
    /// As in [`super::prover::Prover`].
    pub shapes: Vec<([Term; 3], Polynomial)>,
    /// What follows if a version of a flag is true.
    pub cases: FxHashMap<Term, Case>,
    /// The latest proof of each condition.
    pub proven: FxHashMap<Term, Vec<FactId>>,
    pub statements: u32,
    pub steps: u32,
    pub found: Walked,
}

impl Walk<'_> {
    fn block(&mut self, block: &[Statement]) {
        let first = self.found.facts.all.len();
        block.iter().for_each(|statement| self.statement(statement));
        self.found.facts.forget_from(&self.found.terms, first);
    }

    pub fn statement(&mut self, statement: &Statement) {
        self.statement_needs(statement);
        self.statements += 1;
        match statement {
            Statement::Assign(variable, value) => return self.assign(*variable, value),
            Statement::Commit(position) => return self.stop(*position),
            Statement::Check { condition, .. } => {
                let Some(condition) = self.term(condition) else { return };
                self.learn(condition);
                return self.suppose(condition, true);
            }
            _ => {}
        }
        let (mut assigned, mut stops) = (BTreeSet::new(), self.found.stops.len());
        for_each_statement(std::slice::from_ref(statement), &mut |inner| {
            inner.for_each_assigned(|variable| _ = assigned.insert(variable));
            stops += usize::from(matches!(inner, Statement::Commit(_)) || self.head(inner).is_some());
        });
        match statement {
            Statement::If { condition, then, otherwise } => {
                return self.branch(condition, [then, otherwise], &assigned);
            }
            Statement::Scope { body, .. } => self.block(body),
            Statement::Loop { .. } | Statement::For { .. } | Statement::Parallel(_) => {
                self.spoil(&assigned);
                self.repeat(statement, stops);
            }
            _ => {}
        }
        self.spoil(&assigned);
    }

    /// Gives these variables new versions, of which nothing is known.
    pub fn spoil(&mut self, variables: &BTreeSet<VariableId>) {
        variables.iter().for_each(|variable| self.versions[variable.0 as usize] = None);
    }

    fn head(&self, statement: &Statement) -> Option<u32> {
        let Statement::Parallel(parallel) = statement else { return None };
        self.analysis.head_position(parallel.label)
    }

    /// Walks a loop, at whose end `stops` stop points have been passed.
    fn repeat(&mut self, statement: &Statement, stops: usize) {
        let counters: Vec<_> = match statement {
            Statement::For { counter, end, .. } => vec![(*counter, end)],
            Statement::Parallel(parallel) => {
                parallel.axes.iter().map(|axis| (axis.counter, &axis.count)).collect()
            }
            _ => Vec::new(),
        };
        let ends: Vec<_> =
            counters.iter().map(|(_, end)| self.term(end).expect("an end is an atom")).collect();
        let (first, head) = (self.found.facts.all.len(), self.head(statement));
        self.loops.push((first, stops));
        if let Some(head) = head {
            let layout = &self.analysis.info.context;
            let axes = &layout.loops[layout.loop_at(head).expect("it is a head")].axes;
            self.counts = ends.iter().zip(axes).map(|(&end, axis)| (end, axis.count)).collect();
            self.stop(head);
        }
        for (&(counter, _), end) in counters.iter().zip(ends) {
            let counter = self.version(counter);
            let below = self.found.terms.compare(BinaryOp::Less, counter, end);
            let fact = self.learn(below);
            self.found.entries.push((fact, stops));
        }
        statement.blocks().for_each(|body| self.block(body));
        self.found.facts.forget_from(&self.found.terms, first);
        self.loops.pop();
        if head.is_some() {
            self.counts.clear();
        }
    }

    fn assign(&mut self, variable: VariableId, value: &Expr) {
        let value = self.term(value).filter(|_| !value.ty.is_float() && !self.fixed.contains_key(&variable));
        self.versions[variable.0 as usize] = None;
        if let Some(value) = value {
            let version = self.version(variable);
            self.found.definitions.insert(version, value);
            let same = self.found.terms.compare(BinaryOp::Equal, version, value);
            self.learn(same);
        }
    }

    fn stop(&mut self, position: u32) {
        assert_eq!(
            position as usize,
            self.found.stops.len() + 1,
            "points are numbered in the order of a walk"
        );
        let variables = self.analysis.live_slots(position).filter_map(|(slot, content)| match content {
            Content::Variable(variable) => Some((self.versions[variable.0 as usize]?, slot.offset)),
            _ => None,
        });
        self.found.stops.push(Stop { variables: variables.collect(), counts: self.counts.clone() });
    }

    pub fn learn(&mut self, condition: Term) -> FactId {
        self.found.facts.learn(&self.found.terms, condition, self.found.stops.len())
    }

    pub fn version(&mut self, variable: VariableId) -> Term {
        let ty = self.analysis.function[variable].ty;
        *self.versions[variable.0 as usize].get_or_insert_with(|| self.found.terms.version(ty))
    }

    /// An expression's present value, unless it reads memory.
    pub fn term(&mut self, expr: &Expr) -> Option<Term> {
        match expr.kind {
            ExprKind::Load(_) => None,
            ExprKind::Variable(variable) => match self.fixed.get(&variable).cloned() {
                Some(value) => self.term(&value),
                None => Some(self.version(variable)),
            },
            _ => {
                let mut operands = Vec::new();
                expr.for_each_operand(|operand| operands.push(self.term(operand)));
                Some(self.found.terms.operation(expr, operands.into_iter().collect::<Option<_>>()?))
            }
        }
    }
}
