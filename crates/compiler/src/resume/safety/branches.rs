//! Facts that outlive their branch, because a flag says that it was taken. An `Option` of a reference is such a flag
//! and an index.

use super::terms::{Node, Term};
use super::walk::Walk;
use crate::ir::{BinaryOp, Block, Expr, ScalarType, Statement, UnaryOp, VariableId};
use std::collections::BTreeSet;

/// What was true at the end of one branch of an `If`.
pub(super) struct Case {
    conditions: Vec<Term>,
    /// The number of stop points before the `If`.
    stops: usize,
    /// The number of loops around it.
    loops: usize,
}

impl Walk<'_> {
    /// Walks an `If` that assigns these variables.
    pub fn branch(&mut self, condition: &Expr, blocks: [&Block; 2], assigned: &BTreeSet<VariableId>) {
        let (condition, stops) = (self.term(condition), self.found.stops.len());
        let before: Vec<_> = assigned.iter().map(|variable| self.versions[variable.0 as usize]).collect();
        let ends = [(blocks[0], true), (blocks[1], false)].map(|(block, value)| {
            assigned
                .iter()
                .zip(&before)
                .for_each(|(variable, &old)| self.versions[variable.0 as usize] = old);
            let first = self.found.facts.all.len();
            condition.into_iter().for_each(|condition| self.suppose(condition, value));
            block.iter().for_each(|statement| self.statement(statement));
            let conditions: Vec<_> = self.found.facts.known_from(first).collect();
            self.found.facts.forget_from(&self.found.terms, first);
            (conditions, assigned.iter().map(|&variable| self.version(variable)).collect::<Vec<_>>())
        });
        self.spoil(assigned);

        let joined: Vec<_> = assigned.iter().map(|&variable| self.version(variable)).collect();
        let (terms, definitions) = (&mut self.found.terms, &self.found.definitions);
        for (index, &flag) in joined.iter().enumerate() {
            let is_clear = |(_, versions): &(_, Vec<Term>)| {
                definitions.get(&versions[index]).is_some_and(|&value| terms.as_constant(value) == Some(0))
            };
            let cleared = ends.iter().position(is_clear).filter(|_| terms.ty(flag) == ScalarType::Bool);
            let Some((conditions, versions)) = cleared.map(|cleared| &ends[1 - cleared]) else { continue };
            let mut conditions = conditions.clone();
            for (&new, &old) in joined.iter().zip(versions) {
                conditions.extend(terms.is_unsigned(new).then(|| terms.compare(BinaryOp::Equal, new, old)));
            }
            self.cases.insert(flag, Case { conditions, stops, loops: self.loops.len() });
        }
        if let (Some(condition), Some(left)) = (condition, blocks.iter().position(|block| diverges(block))) {
            self.suppose(condition, left == 1);
        }
    }

    /// Learns what follows from the flags in a condition that has this value.
    pub fn suppose(&mut self, mut condition: Term, value: bool) {
        while let Some(&definition) = self.found.definitions.get(&condition)
            && let Node::Version(_) = self.found.terms.node(definition)
        {
            condition = definition;
        }
        match *self.found.terms.node(condition) {
            Node::Unary(UnaryOp::Not, operand) => self.suppose(operand, !value),
            Node::Binary(BinaryOp::And, left, right) if value => {
                self.suppose(left, true);
                self.suppose(right, true);
            }
            _ => {
                // A stop point since then could have changed the flag without the rest.
                let Some(case) = self.cases.get(&condition).filter(|_| value) else { return };
                if self.loops.get(case.loops).map_or(self.found.stops.len(), |&(_, stops)| stops)
                    == case.stops
                {
                    for condition in case.conditions.clone() {
                        if self.found.facts.stating(condition).is_none() {
                            self.learn(condition);
                        }
                    }
                }
            }
        }
    }
}

fn diverges(block: &Block) -> bool {
    match block.last() {
        Some(Statement::Check { condition, .. }) => condition.as_constant() == Some(0),
        last => matches!(last, Some(Statement::Break(_) | Statement::Continue(_) | Statement::Return)),
    }
}
