//! What lowering remembers of each variable and memory.

use super::Lowerer;
use super::value::{Source, for_each_source};
use crate::ir::{Expr, ExprKind, ScalarType, Statement, VariableId};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Facts {
    sources: FxHashMap<Source, Fact>,
    /// Counts the statements emitted.
    pub clock: u32,
}

#[derive(Default)]
pub(super) struct Fact {
    /// Whether it may be written after it is first set.
    pub mutable: bool,
    /// Whether it is a buffer of atomics.
    pub is_atomic: bool,
    /// The number of parallel loops around its declaration.
    pub depth: usize,
    /// The parallel loops whose iterations may each see another value.
    pub varies: u32,
    /// The clock at its latest write.
    pub written: u32,
    /// What an immutable variable was set to.
    pub definition: Option<Expr>,
    /// The frame and the name under which the user assigns it, and whether more than once.
    pub owner: Option<(usize, syn::Ident, bool)>,
}

impl Facts {
    pub fn of(&self, source: Source) -> &Fact {
        &self.sources[&source]
    }

    pub fn of_mut(&mut self, source: Source) -> &mut Fact {
        self.sources.entry(source).or_default()
    }

    pub fn variable(&self, variable: VariableId) -> &Fact {
        self.of(Source::Variable(variable))
    }

    pub fn note_writes(&mut self, statement: &Statement) {
        self.clock += 1;
        let clock = self.clock;
        statement.for_each_assigned(|variable| self.of_mut(Source::Variable(variable)).written = clock);
        if let Some(memory) = statement.written_memory() {
            self.of_mut(Source::Memory(memory)).written = clock;
        }
    }

    /// Whether the expression keeps its value for as long as it is in scope, and reads no memory.
    pub fn is_stable(&self, expr: &Expr) -> bool {
        !expr.any(|expr| match expr.kind {
            ExprKind::Variable(variable) => self.variable(variable).mutable,
            ExprKind::Load(_) => true,
            _ => false,
        })
    }

    /// The parallel loops whose iterations may each give the expression another value.
    pub fn varies(&self, expr: &Expr) -> u32 {
        let mut mask = 0;
        for_each_source(expr, &mut |source| mask |= self.of(source).varies);
        mask
    }
}

impl Lowerer<'_> {
    /// Records a new variable or array.
    pub(super) fn introduce(&mut self, source: Source, mutable: bool) {
        let depth = self.parallels.len();
        *self.facts.of_mut(source) = Fact { mutable, depth, varies: (1 << depth) - 1, ..Fact::default() };
    }

    /// A variable that is not yet set.
    pub(super) fn variable(&mut self, name: &str, ty: ScalarType, mutable: bool) -> VariableId {
        self.enter_line();
        let variable = self.function.add_variable(name, ty);
        self.introduce(Source::Variable(variable), mutable);
        variable
    }

    /// Sets a new variable, and gives the expression that reads it.
    pub(super) fn define(&mut self, name: &str, value: Expr, mutable: bool) -> Expr {
        let variable = self.variable(name, value.ty, mutable);
        if !mutable {
            let varies = self.facts.varies(&value);
            let fact = self.facts.of_mut(Source::Variable(variable));
            (fact.varies, fact.definition) = (varies, Some(value.clone()));
        }
        self.emit(Statement::Assign(variable, value));
        self.function.read(variable)
    }

    /// The expression's value where that follows from constants and immutable variables.
    pub(super) fn known_constant(&self, expr: &Expr) -> Option<u64> {
        fn evaluate(facts: &Facts, expr: &Expr, steps: &mut u32) -> Option<Expr> {
            *steps = steps.checked_sub(1)?;
            if let Some(variable) = expr.as_variable() {
                return evaluate(facts, facts.variable(variable).definition.as_ref()?, steps);
            }
            let mut expr = expr.clone();
            expr.for_each_operand_mut(|operand| {
                *operand = evaluate(facts, operand, steps).unwrap_or(operand.clone())
            });
            Some(super::folding::fold(expr))
        }
        evaluate(&self.facts, expr, &mut 200)?.as_constant()
    }
}
