//! Keys and comparisons as *ranks*: unsigned numbers that order the same way, and that sorts and searches work on.

use super::folding::fold;
use super::{Flow, Lowerer, Value};
use crate::front::types::{Head, Type};
use crate::ir::{Block, Expr, Memory, ScalarType, Statement, VariableId, any_statement};
use crate::resume::Effects;
use proc_macro2::Span;

/// How many definitions one expression is followed through.
const MOST_STEPS: u32 = 256;

/// A call of `cmp`, `partial_cmp` or `total_cmp` whose operands have ranks.
pub(super) struct Comparison {
    operands: [Vec<Expr>; 2],
    /// Whether floats compare as by `total_cmp`.
    is_total: bool,
    /// The variable that stands for its `Ordering`.
    result: Expr,
}

/// What is known of a closure that only compares one key of each of its two items.
#[derive(Clone, Copy)]
pub(super) struct Comparer {
    /// Whether it takes the second item's key first.
    pub is_reversed: bool,
    /// The width of the rank.
    pub bits: u32,
    /// Whether it compares floats that may be unordered.
    pub is_partial: bool,
    pub may_fault: bool,
}

/// A closure's comparison and checks, in terms of what was there before the call.
struct Trace {
    comparison: Comparison,
    checks: Vec<Expr>,
}

/// A number's part of a rank. That of a `usize` is the same on every host.
fn bits_of(ty: ScalarType) -> u32 {
    if ty.is_pointer_sized() { 64 } else { 8 * ty.bytes() }
}

fn rank_type(ty: ScalarType) -> ScalarType {
    ScalarType::integer(bits_of(ty), false)
}

fn top_bit(ty: ScalarType) -> Expr {
    Expr::constant(rank_type(ty), 1 << (bits_of(ty) - 1))
}

pub(super) fn is_negative_zero(number: Expr) -> Expr {
    let top = top_bit(number.ty);
    if number.ty.is_float() { number.unsigned_bits().equals(top) } else { Expr::boolean(false) }
}

/// The rank of one number, in its own width. Unless `is_total`, both zeros have that of the positive one.
pub(super) fn rank(number: Expr, is_total: bool) -> Expr {
    let (ty, top) = (number.ty, top_bit(number.ty));
    if !ty.is_float() {
        let bits = number.cast(top.ty);
        return if ty.is_signed() { bits ^ top } else { bits };
    }
    let bits = number.unsigned_bits();
    let is_low = if is_total { top.clone().at_most(bits.clone()) } else { top.clone().less(bits.clone()) };
    is_low.select(!bits.clone(), bits | top)
}

/// The number that has this rank. A zero is the positive one.
pub(super) fn ranked(rank: Expr, ty: ScalarType) -> Expr {
    let (bits, top) = (rank.cast(rank_type(ty)), top_bit(ty));
    match ty {
        _ if ty.is_float() => bits.clone().less(top.clone()).select(!bits.clone(), bits ^ top).bitcast(ty),
        _ if ty.is_signed() => (bits ^ top).cast(ty),
        _ => bits.cast(ty),
    }
}

/// The rank of a key, as a `u64`, and its width.
pub(super) fn joined_rank(parts: &[Expr], is_total: bool) -> (Expr, u32) {
    let join = |(high, bits): (Expr, u32), part: &Expr| {
        let low = rank(part.clone(), is_total).cast(ScalarType::U64);
        (if bits == 0 { low } else { high << Expr::word(bits_of(part.ty)) | low }, bits + bits_of(part.ty))
    };
    parts.iter().fold((Expr::constant(ScalarType::U64, 0), 0), join)
}

/// The numbers of a key whose type has a rank, the most significant first.
pub(super) fn parts_of(key: Value) -> Vec<Expr> {
    match key.peeled() {
        Value::Scalar(number) => vec![number],
        Value::Fields(fields) => fields.into_iter().flat_map(parts_of).collect(),
        _ => Vec::new(),
    }
}

impl Lowerer<'_> {
    /// The width of the rank of a key of this type, if it has one.
    pub(super) fn rank_bits(&mut self, ty: &Type) -> Option<u32> {
        let is_other = |head| match head {
            Head::Scalar(ty) => ty.is_float(),
            _ => !matches!(head, Head::Tuple | Head::Adt(_) | Head::Reference { .. }),
        };
        let is_plain = !self.unit.holds(ty, &is_other)
            && self.unit.derives(ty, "Ord")
            && self.unit.derives(ty, "PartialOrd");
        let bits = is_plain.then(|| self.unit.total(ty, |ty| bits_of(ty).into()))?;
        (bits <= 64).then_some(bits as u32)
    }

    /// While comparisons are being caught, stands in for this call of the library if it is one.
    pub(super) fn catch_comparison(&mut self, name: &str, owner: &Type, operands: &[Value]) -> Option<Value> {
        let (Some(_), "cmp" | "partial_cmp" | "total_cmp", [left, right]) = (&self.caught, name, operands)
        else {
            return None;
        };
        let is_float = owner.peeled().scalar().is_some_and(ScalarType::is_float);
        (is_float || self.rank_bits(owner).is_some()).then_some(())?;
        let operands = [left, right]
            .map(|key| parts_of(key.clone()).into_iter().map(|part| self.steady(part)).collect());
        let variable = self.variable("", ScalarType::U32, false);
        self.emit(Statement::Assign(variable, Expr::word(0)));
        let (result, is_total) = (self.function.read(variable), !is_float || name == "total_cmp");
        self.caught.as_mut()?.push(Comparison { operands, is_total, result: result.clone() });
        Some(match name {
            "partial_cmp" => Value::Fields(vec![Value::Scalar(Expr::boolean(true)), Value::Scalar(result)]),
            _ => Value::Scalar(result),
        })
    }

    /// Calls a closure on references to two items, and gives its result and the comparisons that it would make.
    fn call_catching(
        &mut self,
        compare: &Value,
        items: [&Value; 2],
        span: Span,
    ) -> Flow<(Value, Vec<Comparison>)> {
        let outer = self.caught.replace(Vec::new());
        let result = self.call_closure(compare.clone(), items.map(Value::clone).into(), span);
        let caught = std::mem::replace(&mut self.caught, outer).unwrap_or_default();
        Ok((result?, caught))
    }

    /// The rank of the key that a [`Comparer`] takes from an item, and whether that key is unordered.
    pub(super) fn compared_rank(&mut self, compare: &Value, item: &Value, span: Span) -> Flow<(Expr, Expr)> {
        let (_, caught) = self.call_catching(compare, [item, item], span)?;
        let [Comparison { operands: [key, _], is_total, .. }] = &caught[..] else {
            return Err(self.mistyped(span));
        };
        let is_nan = key.first().filter(|_| !is_total).map(|key| fold(key.clone().differs(key.clone())));
        Ok((joined_rank(key, *is_total).0, is_nan.unwrap_or(Expr::boolean(false))))
    }

    /// Lowers code only to learn of it. Gives its statements too, if it changes nothing that was there before.
    pub(super) fn rehearse<T>(&mut self, lower: impl FnOnce(&mut Self) -> Flow<T>) -> Option<(Block, T)> {
        let (variables, arrays) = (self.function.variables.len() as u32, self.function.arrays.len() as u32);
        let kept = (self.faults.len(), self.panics, self.local_bytes, self.spreads);
        let sites = self.log.sites.len();
        self.spreads = super::Spreads::Nothing;
        let (block, found) = self.nested(lower);
        self.faults.truncate(kept.0);
        self.log.sites.truncate(sites);
        (self.panics, self.local_bytes, self.spreads) = (kept.1, kept.2, kept.3);
        let effects = Effects::of(&block);
        let is_pure = effects.assigned.iter().all(|variable| variable.0 >= variables)
            && effects.written.iter().all(|memory| matches!(memory, Memory::Array(id) if id.0 >= arrays))
            && !any_statement(&block, |own| matches!(own, Statement::Checkpoint | Statement::Parallel(_)));
        found.ok().filter(|_| is_pure).map(|found| (block, found))
    }

    /// Whether a closure is a [`Comparer`], going by references to two items of which nothing is known.
    pub(super) fn comparer(&mut self, compare: &Value, [a, b]: [&Value; 2], span: Span) -> Option<Comparer> {
        let [ab, ba, aa, bb] = [[a, b], [b, a], [a, a], [b, b]].map(|items| self.trace(compare, items, span));
        let (ab, ba, aa, bb) = (ab?, ba?, aa?, bb?);
        let [key, again] = &aa.comparison.operands;
        let follows =
            |side: usize| ab.comparison.operands[side] == *key && ba.comparison.operands[1 - side] == *key;
        let are_single = ab.checks.iter().all(|check| aa.checks.contains(check) || bb.checks.contains(check));
        (key == again && are_single && (follows(0) || follows(1))).then(|| Comparer {
            is_reversed: !follows(0),
            bits: joined_rank(key, true).1,
            is_partial: !aa.comparison.is_total,
            may_fault: !aa.checks.is_empty(),
        })
    }

    fn trace(&mut self, compare: &Value, items: [&Value; 2], span: Span) -> Option<Trace> {
        let first = VariableId(self.function.variables.len() as u32);
        let (block, (result, caught)) =
            self.rehearse(|lowerer| lowerer.call_catching(compare, items, span))?;
        let [mut comparison] = <[Comparison; 1]>::try_from(caught).ok()?;
        let written_out = |expr: &Expr| self.written_out(expr, first, &mut { MOST_STEPS });
        matches!(result, Value::Scalar(own) if written_out(&own) == comparison.result).then_some(())?;
        comparison.operands.iter_mut().flatten().for_each(|part| *part = written_out(part));
        let mut checks = Vec::new();
        for statement in &block {
            match statement {
                Statement::Check { condition, .. } => checks.push(written_out(condition)),
                Statement::Assign(..) => {}
                _ => return None,
            }
        }
        Some(Trace { comparison, checks })
    }

    /// The expression with the definitions of the variables from `first` on put in, where they have one.
    fn written_out(&self, expr: &Expr, first: VariableId, steps: &mut u32) -> Expr {
        let own = expr.as_variable().filter(|&own| own >= first && *steps > 0);
        match own.and_then(|own| self.facts.variable(own).definition.as_ref()) {
            Some(definition) => {
                *steps -= 1;
                self.written_out(definition, first, steps)
            }
            None => expr.map_operands(|operand| self.written_out(operand, first, steps)),
        }
    }
}
