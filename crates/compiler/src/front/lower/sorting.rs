//! Sorts of a slice of a buffer, which become the parallel loops of the library's `sorting` file.
//!
//! Their scratch memory is further buffer parameters, so every device moves and saves it as it does any buffer.

use super::ranks::{joined_rank, parts_of};
use super::value::{Cells, Sequence, Source};
use super::{Flow, Lowerer, Spreads, Value};
use crate::front::interface::Layout;
use crate::front::library::SORTING;
use crate::front::tree::Instance;
use crate::front::types::Type;
use crate::ir::{Area, BinaryOp, Expr, ExprKind, Memory, ScalarType, Statement, for_each_statement};
use kernel_abi::{Parameter, ParameterKind, Scratch};
use proc_macro2::Span;
use std::rc::Rc;

/// So few elements are sorted sooner by insertion.
const SHORT: u64 = 32;
/// The elements of a block of the radix sort, and its digits.
const BLOCK: (u32, u32) = (16384, 256);

impl Lowerer<'_> {
    /// Whether a count is known to be at most `most`.
    pub(super) fn is_within(&self, count: &Expr, most: u64) -> bool {
        let definition = count.as_variable().and_then(|own| self.facts.variable(own).definition.as_ref());
        match &definition.unwrap_or(count).kind {
            ExprKind::Binary(BinaryOp::Min, left, right) => [left, right]
                .into_iter()
                .any(|side| self.known_constant(side).is_some_and(|count| count <= most)),
            _ => self.known_constant(count).is_some_and(|count| count <= most),
        }
    }

    /// Lowers this call of a slice's method, if it is a sort that can run in parallel.
    pub(super) fn spread_sort(
        &mut self,
        name: &str,
        instance: &Instance,
        arguments: &[Value],
        span: Span,
    ) -> Option<Flow<Value>> {
        (self.spreads == Spreads::All && ["sort", "sort_by", "sort_by_key"].contains(&name)).then_some(())?;
        let Value::Sequence(items) = arguments[0].clone().peeled() else { return None };
        let is_in_buffers = items.element.memories().iter().all(|memory| matches!(memory, Memory::Area(_)));
        (is_in_buffers && !self.is_within(&items.length, SHORT)).then_some(())?;
        let [a, b] = [(); 2].map(|()| {
            let index = self.variable("", self.unit.usize(), false);
            items.at(self.function.read(index)).reference()
        });
        let has_rank = match (name, arguments) {
            ("sort_by", [_, compare]) => {
                self.rehearse(|lowerer| {
                    lowerer.call_closure(compare.clone(), vec![a.clone(), b.clone()], span)
                })?;
                let comparer = self.comparer(compare, [&a, &b], span);
                self.sorts_downwards = comparer.is_some_and(|own| own.is_reversed);
                comparer.is_some()
            }
            (_, [_, key]) => {
                self.rehearse(|lowerer| lowerer.call_closure(key.clone(), vec![a], span))?;
                self.rank_bits(&instance.arguments[1]).is_some()
            }
            _ => self.rank_bits(&instance.arguments[0].inner()).is_some(),
        };
        let name = format!("{}_{name}", if has_rank { "radix" } else { "merge" });
        let parallel =
            Instance { function: self.unit.library_function(&[SORTING], &name)?, ..instance.clone() };
        let (is_short, start) = (items.length.at_most(self.index(SHORT)), self.block.len());
        let sorted = self.choose(
            is_short,
            &Type::unit(),
            span,
            |lowerer| lowerer.in_sequence(|lowerer| lowerer.inline(instance, arguments.to_vec(), span)),
            |lowerer| lowerer.inline(&parallel, arguments.to_vec(), span),
        );
        for_each_statement(&self.block[start..], &mut |statement| {
            if let Statement::Parallel(parallel) = statement {
                self.sorts.loops.push(parallel.label);
            }
        });
        Some(sorted)
    }

    /// Lowers code in which no call becomes a parallel loop.
    pub(super) fn in_sequence<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.spreads, Spreads::Nothing);
        let lowered = lower(self);
        self.spreads = outer;
        lowered
    }

    /// A function of the `sorting` file that has no body.
    pub(super) fn sorting_intrinsic(
        &mut self,
        name: &str,
        items: &Sequence,
        arguments: &[Value],
        element: &Type,
        span: Span,
    ) -> Flow<Value> {
        let sequence = match (name, arguments) {
            ("sorting_spare", _) => Sequence { element: Rc::new(self.twin(&items.element)), ..items.clone() },
            ("sorting_places", _) => self.places(items, element),
            (_, [_, item, compare]) => return self.rank_by(item, compare, span).map(Value::Scalar),
            _ => {
                let parts = parts_of(arguments[1].clone()).into_iter().map(|part| self.steady(part));
                return Ok(Value::Scalar(joined_rank(&parts.collect::<Vec<_>>(), true).0));
            }
        };
        Ok(Value::Sequence(sequence).reference())
    }

    fn rank_by(&mut self, item: &Value, compare: &Value, span: Span) -> Flow<Expr> {
        let (rank, is_unordered) = self.compared_rank(compare, item, span)?;
        // The closure may well panic then, as it would in any sort.
        let compares = |lowerer: &mut Self| {
            lowerer.call_closure(compare.clone(), vec![item.clone(); 2], span).map(|_| Value::unit())
        };
        self.choose(is_unordered, &Type::unit(), span, compares, |_| Ok(Value::unit()))?;
        Ok(if self.sorts_downwards { !rank } else { rank })
    }

    /// The same cells in buffers of scratch memory.
    fn twin(&mut self, cells: &Cells) -> Cells {
        match cells {
            &Cells::Buffer { parameter, ty, offset, ref strides } => {
                let element_bytes = self.element_bytes(parameter);
                let scratch = Scratch { element_bytes, sources: vec![(parameter, 1)], block: (1, 1) };
                Cells::Buffer {
                    parameter: self.scratch("spare", scratch),
                    ty,
                    offset,
                    strides: strides.clone(),
                }
            }
            Cells::Flag(stored) => Cells::Flag(Box::new(self.twin(stored))),
            Cells::Tag(stored, last) => Cells::Tag(Box::new(self.twin(stored)), *last),
            Cells::Fields(fields) => Cells::Fields(fields.iter().map(|field| self.twin(field)).collect()),
            Cells::Array(element, length) => Cells::Array(Rc::new(self.twin(element)), *length),
            Cells::Grouped(element, length) => Cells::Grouped(Rc::new(self.twin(element)), *length),
            Cells::Either(both, count) => {
                Cells::Either(both.each_ref().map(|own| Rc::new(self.twin(own))), *count)
            }
            Cells::Local(..) => unreachable!("a local array is sorted in place"),
        }
    }

    fn places(&mut self, items: &Sequence, element: &Type) -> Sequence {
        let bytes = Layout::of(self.unit, element).bytes.max(1) as u32;
        let mut sources = Vec::new();
        for memory in items.element.memories() {
            let Memory::Area(Area::Buffer(parameter)) = memory else { continue };
            let source = (parameter, self.element_bytes(parameter).div_ceil(bytes));
            sources.extend((!sources.contains(&source)).then_some(source));
        }
        let parameter = self.scratch("places", Scratch { element_bytes: 8, sources, block: BLOCK });
        let cells = Cells::Buffer { parameter, ty: ScalarType::U64, offset: 0, strides: vec![1] };
        Sequence::whole(cells, Expr { ty: self.unit.usize(), kind: ExprKind::Argument(parameter) })
    }

    fn element_bytes(&self, parameter: u32) -> u32 {
        match self.parameters[parameter as usize].kind {
            ParameterKind::Buffer { element_bytes, .. } => element_bytes,
            ParameterKind::Scalar { .. } => unreachable!("cells lie in a buffer"),
        }
    }

    /// The parameter for this scratch memory, which sorts of the same buffers share.
    fn scratch(&mut self, purpose: &str, scratch: Scratch) -> u32 {
        let first = self.parameters.len() - self.sorts.scratch.len();
        if let Some(known) = self.sorts.scratch.iter().position(|known| *known == scratch) {
            return (first + known) as u32;
        }
        let sorted =
            scratch.sources.first().map_or("sorting", |&(own, _)| &self.parameters[own as usize].name);
        let mut name = format!("{sorted}_{purpose}");
        while self.parameters.iter().any(|known| known.name == name) {
            name += "_scratch";
        }
        let kind = ParameterKind::Buffer { element_bytes: scratch.element_bytes, mutable: true };
        let parameter = self.parameters.len() as u32;
        self.parameters.push(Parameter { name, kind });
        self.sorts.scratch.push(scratch);
        let source = Source::Memory(Memory::Area(Area::Buffer(parameter)));
        self.facts.of_mut(source).mutable = true;
        parameter
    }
}
