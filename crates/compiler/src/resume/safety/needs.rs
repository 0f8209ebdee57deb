//! What accesses and divisions need, and the attempt to prove it.

use super::facts::FactId;
use super::prover::Prover;
use super::terms::Term;
use super::walk::{Walk, Walked};
use crate::ir::{Area, BinaryOp, Expr, ExprKind, Memory, Place, ScalarType, Statement, Storage};
use kernel_abi::ParameterKind;
use rustc_hash::FxHashMap;

/// Facts, each with the number of stop points up to the last one from which a run may come to rely on it.
pub(super) type Proof = Vec<(FactId, usize)>;

/// A condition without which a statement is undefined.
pub(super) struct Need {
    /// The statement's number, counting each before those in its blocks.
    pub statement: u32,
    pub condition: Expr,
    pub proof: Option<Proof>,
}

impl Walk<'_> {
    /// Notes what this statement itself needs, operands first.
    pub fn statement_needs(&mut self, statement: &Statement) {
        statement.for_each_own_expr(|expr| self.expr_needs(expr));
        match statement {
            Statement::Store(place, value) | Statement::Update(place, _, value) => {
                self.access_needs(place, value.ty)
            }
            Statement::Atomic { .. } => unreachable!("source IR has no {statement:?}"),
            _ => {}
        }
    }

    /// Up to the first stop point, code runs as it would from any arguments of the right types.
    fn may_be_resumed(&self) -> bool {
        self.loops.first().map_or(self.found.stops.len(), |&(_, stops)| stops) > 0
    }

    fn expr_needs(&mut self, expr: &Expr) {
        expr.for_each_operand(|operand| self.expr_needs(operand));
        match &expr.kind {
            ExprKind::Load(place) => self.access_needs(place, expr.ty),
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, left, right)
                if expr.ty.is_integer() && self.may_be_resumed() =>
            {
                let differs =
                    |operand: &Expr, number| operand.clone().differs(Expr::integer(expr.ty, number));
                self.need(differs(right, 0));
                if expr.ty.is_signed() && right.as_number().is_none_or(|divisor| divisor == -1) {
                    // As the front end's own check has it.
                    let least = expr.ty.limits().0;
                    self.need(match (left.as_number(), right.as_number()) {
                        (_, Some(_)) => differs(left, least),
                        (Some(dividend), _) if dividend == least => differs(right, -1),
                        _ => differs(left, least) | differs(right, -1),
                    });
                }
            }
            _ => {}
        }
    }

    fn access_needs(&mut self, place: &Place, ty: ScalarType) {
        match place.memory {
            Memory::Array(array) => {
                // An enum indexes the table of its discriminants unchecked, and its argument may be any `u32`.
                let array = &self.analysis.function[array];
                if self.may_be_resumed() || matches!(array.storage, Storage::Constant(_)) {
                    for (index, &length) in place.indices.iter().zip(&array.dimensions) {
                        self.need(index.clone().less(Expr::constant(index.ty, length.into())));
                    }
                }
            }
            Memory::Area(_) if !self.may_be_resumed() => {}
            Memory::Area(area) => {
                let Area::Buffer(buffer) = area else { unreachable!("source IR has no {area:?}") };
                let ParameterKind::Buffer { element_bytes, .. } =
                    self.kernel.parameters[buffer as usize].kind
                else {
                    unreachable!("a buffer's area names a buffer")
                };
                let (index, length) = (&place.indices[0], self.length(buffer));
                let limit = match element_bytes / ty.bytes() {
                    1 => length,
                    scalars => length.clone() * Expr::constant(length.ty, scalars.into()),
                };
                self.need(index.clone().less(limit.cast(index.ty)));
            }
        }
    }

    pub fn length(&self, parameter: u32) -> Expr {
        Expr { ty: ScalarType::Usize(self.kernel.width), kind: ExprKind::Argument(parameter) }
    }

    fn need(&mut self, condition: Expr) {
        let term = self.term(&condition);
        let is_last = |need: &Need| need.statement == self.statements;
        if term.is_some_and(|term| self.found.terms.as_constant(term) == Some(1))
            || self
                .found
                .needs
                .iter()
                .rev()
                .take_while(|need| is_last(need))
                .any(|need| need.condition == condition)
        {
            return;
        }
        let facts = term.and_then(|term| self.prove(term));
        // A stop point further down is on the way here too, if a loop goes round without making the fact true anew.
        let until = |fact| match self.loops.iter().find(|&&(first, _)| first > fact) {
            Some(&(_, stops)) => (fact, stops),
            None => (fact, self.found.stops.len()),
        };
        let proof = facts.map(|facts| facts.into_iter().map(until).collect());
        self.found.needs.push(Need { statement: self.statements, condition, proof });
    }

    fn prove(&mut self, condition: Term) -> Option<Vec<FactId>> {
        let Walked { terms, facts, .. } = &self.found;
        let earlier =
            self.proven.get(&condition).filter(|proof| proof.iter().all(|&id| facts.all[id].in_scope));
        if earlier.is_some() {
            return earlier.cloned();
        }
        let (parameters, shapes) = (&self.kernel.parameters, &self.shapes);
        let mut prover =
            Prover { terms, facts, parameters, shapes, steps: &mut self.steps, bounds: FxHashMap::default() };
        let proof = prover.prove(condition)?;
        self.proven.insert(condition, proof.clone());
        Some(proof)
    }
}
