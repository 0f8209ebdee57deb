//! Evident races. The rule looks only at how indices are written, and `docs/guide/language.md` states it; it must not
//! grow stricter, or a better compiler would break a build.

use super::Lowerer;
use super::value::Source;
use crate::ir::{BinaryOp, Expr, ExprKind, Place};
use proc_macro2::Span;

/// The most accesses of one loop that are compared with one another.
const COMPARED: usize = 256;

/// An access that every iteration of a parallel loop makes.
pub(super) struct Touch {
    place: Place,
    effect: Effect,
    span: Span,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    Load,
    Store,
    Update,
}

/// An index as `scale * counter + offset`, plus terms that are the same in every iteration.
#[derive(Default)]
struct Linear {
    scale: i128,
    offset: i128,
    terms: Vec<(Expr, i128)>,
}

impl Lowerer<'_> {
    pub(super) fn note_access(&mut self, place: &Place, effect: Effect, span: Span) {
        let (fact, span) = (self.facts.of(Source::Memory(place.memory)), self.shown(span));
        for index in (fact.depth..self.parallels.len()).filter(|_| fact.mutable && !fact.is_atomic) {
            let open = &mut self.parallels[index];
            let skipped =
                self.guarded & (1 << index) != 0 || self.exits[open.exit..].iter().any(|exit| exit.jumped);
            if effect == Effect::Update {
                // The load in `x[i] = x[i] + v` is part of the update.
                open.touches.retain(|touch| touch.effect != Effect::Load || touch.place != *place);
            }
            if !skipped && open.touches.len() < COMPARED {
                open.touches.push(Touch { place: place.clone(), effect, span });
            }
        }
    }

    /// Examines the innermost parallel loop.
    pub(super) fn refuse_races(&mut self) {
        let Some(open) = self.parallels.last_mut().filter(|open| open.count.is_none_or(|count| count > 1))
        else {
            return;
        };
        // An index may follow from a scan, which differs between iterations in ways that are not evident.
        let mut changed =
            open.reductions.iter().map(|(own, _)| own).chain(open.assigned.iter().map(|(own, _)| own));
        if changed.any(|variable| open.reads.iter().any(|(read, _)| read == variable)) {
            return;
        }
        let (touches, count) = (std::mem::take(&mut open.touches), open.count);
        let bit = 1 << (self.parallels.len() - 1);
        let forms: Vec<Option<Vec<Linear>>> = touches
            .iter()
            .map(|touch| touch.place.indices.iter().map(|index| self.linear(index)).collect())
            .collect();
        for (store, form) in touches.iter().zip(&forms).filter(|(touch, _)| touch.effect != Effect::Load) {
            let name = self.source_name(Source::Memory(store.place.memory));
            let fixed = store.place.indices.iter().all(|index| self.facts.varies(index) & bit == 0);
            if fixed && store.effect == Effect::Store {
                let problem = format!(
                    "every iteration of a parallel loop stores to the same element of {name}, which is a race"
                );
                self.refuse(
                    store.span,
                    problem,
                    "index it by the variable of each parallel loop around it, or accumulate with `+=`, `min` or `max`",
                );
                continue;
            }
            let collides = |(other, other_form): (&Touch, &Option<Vec<Linear>>)| match (form, other_form) {
                _ if [store.effect, other.effect] == [Effect::Update; 2] => false,
                (Some(form), Some(other_form)) if other.place.memory == store.place.memory => {
                    distance(form, other_form).is_some_and(|apart| apart < count.unwrap_or(2).into())
                }
                _ => false,
            };
            if touches.iter().zip(&forms).any(collides) {
                let problem = format!(
                    "another iteration of this parallel loop uses the element of {name} that this one stores, which is a race"
                );
                self.refuse(
                    store.span,
                    problem,
                    "read from one buffer and write to another, or make the loop sequential",
                );
            }
        }
    }

    fn linear(&self, index: &Expr) -> Option<Linear> {
        let mut form = Linear::default();
        self.add_terms(&mut form, index, 1, &mut 200)?;
        Some(form)
    }

    fn add_terms(&self, form: &mut Linear, expr: &Expr, factor: i128, steps: &mut u32) -> Option<()> {
        *steps = steps.checked_sub(1).filter(|_| factor.abs() < 1 << 32)?;
        let open = self.parallels.last()?;
        let number = |expr: &Expr| {
            self.known_constant(expr).map(|bits| expr.ty.number(bits)).filter(|number| number.abs() < 1 << 32)
        };
        let definition =
            expr.as_variable().and_then(|variable| self.facts.variable(variable).definition.as_ref());
        match (&expr.kind, definition.filter(|definition| self.facts.is_stable(definition))) {
            (ExprKind::Constant(bits), _) => form.offset += factor * expr.ty.number(*bits),
            (ExprKind::Variable(variable), _) if *variable == open.counter => form.scale += factor,
            (_, Some(definition)) => self.add_terms(form, definition, factor, steps)?,
            (ExprKind::Cast(inner), _) if inner.ty.is_integer() && expr.ty.bits() >= 32 => {
                self.add_terms(form, inner, factor, steps)?
            }
            (ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), left, right), _) => {
                self.add_terms(form, left, factor, steps)?;
                self.add_terms(form, right, if *op == BinaryOp::Add { factor } else { -factor }, steps)?;
            }
            (ExprKind::Binary(BinaryOp::Multiply, left, right), _)
                if number(left).or(number(right)).is_some() =>
            {
                match number(right) {
                    Some(scale) => self.add_terms(form, left, factor * scale, steps)?,
                    None => self.add_terms(form, right, factor * number(left)?, steps)?,
                }
            }
            _ if self.facts.varies(expr) & (1 << (self.parallels.len() - 1)) == 0 => {
                form.terms.push((expr.clone(), factor))
            }
            _ => return None,
        }
        Some(())
    }
}

/// How many iterations apart two accesses reach one element, if that is a constant other than zero.
fn distance(left: &[Linear], right: &[Linear]) -> Option<i128> {
    let mut apart = None;
    for (left, right) in left.iter().zip(right) {
        let difference = left.offset - right.offset;
        match left.scale {
            _ if left.scale != right.scale || left.terms != right.terms => return None,
            0 if difference == 0 => {}
            scale
                if scale != 0
                    && difference % scale == 0
                    && *apart.get_or_insert(difference / scale) == difference / scale => {}
            _ => return None,
        }
    }
    apart.map(i128::abs).filter(|&apart| apart != 0)
}
