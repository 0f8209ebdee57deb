//! Local arrays and constant tables, with one IR array for each scalar of an element.

use super::value::{Cells, Sequence, Source};
use super::{Flow, Lowerer, Value};
use crate::front::limits;
use crate::front::types::{Head, Type};
use crate::ir::{Array, ArrayId, Expr, ExprKind, Memory, ScalarType, Statement, Storage};
use proc_macro2::Span;
use std::rc::Rc;

/// The most scalars that are set one by one when a constant table could be copied.
const STORED_SINGLY: u64 = 16;

impl Lowerer<'_> {
    /// Puts an array into new memory.
    pub(super) fn new_array(
        &mut self,
        value: Value,
        ty: &Type,
        name: &str,
        mutable: bool,
        span: Span,
    ) -> Flow<Value> {
        let Some(length) = ty.length() else { return Err(self.mistyped(span)) };
        let scalars = self.unit.total(ty, |_| 1);
        let filling = self.filling(&value, ty);
        let wants_table = !mutable || (filling.is_none() && scalars > STORED_SINGLY);
        let table = if wants_table && scalars <= limits::TABLE_SCALARS { columns(&value) } else { None };
        let value = match table {
            Some(columns) => {
                let (table, arrays) = self.allocate(ty, length, name, false, span)?;
                for (array, mut column) in
                    arrays.into_iter().zip(columns.into_iter().chain(std::iter::repeat(Vec::new())))
                {
                    self.facts.of_mut(Source::Memory(Memory::Array(array))).varies = 0;
                    column.resize(self.function[array].length() as usize, 0);
                    self.function.arrays[array.0 as usize].storage = Storage::Constant(column);
                }
                self.size = self.size.saturating_add(scalars as u32 / 16);
                if !mutable {
                    return Ok(table);
                }
                table
            }
            None => value,
        };

        let total = self.local_bytes.saturating_add(self.unit.total(ty, |ty| ty.bytes().into()));
        if total > limits::LOCAL_BYTES {
            let problem = format!(
                "with this array the kernel's local arrays take {total} bytes, and the limit is {}",
                limits::LOCAL_BYTES
            );
            return Err(self.refuse(span, problem, "take a `&mut [T]` parameter as scratch space"));
        }
        self.local_bytes = total;
        let (place, arrays) = self.allocate(ty, length, name, mutable, span)?;
        for (index, array) in arrays.into_iter().enumerate() {
            let given = filling.as_ref().and_then(|scalars| scalars.get(index).cloned());
            self.emit(Statement::Fill(
                array,
                given.unwrap_or(Expr::constant(self.function[array].element, 0)),
            ));
        }
        if filling.is_none() {
            self.store(&place, value, ty, span)?;
        }
        Ok(place)
    }

    /// The one value of each scalar of an element, if all elements are alike.
    fn filling(&self, value: &Value, ty: &Type) -> Option<Vec<Expr>> {
        match value {
            Value::Scalar(expr) => Some(vec![expr.clone()]),
            Value::Repeat(element, _) => self.filling(element, &ty.inner()),
            Value::Fields(fields) => {
                let types = self.unit.fields(ty)?;
                let parts = fields.iter().zip(types.iter()).map(|(field, ty)| self.filling(field, ty));
                Some(parts.collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    fn allocate(
        &mut self,
        ty: &Type,
        length: u64,
        name: &str,
        mutable: bool,
        span: Span,
    ) -> Flow<(Value, Vec<ArrayId>)> {
        let first = self.function.arrays.len() as u32;
        let element = self.cells(&ty.inner(), &[length], name, span)?;
        let arrays: Vec<_> = (first..self.function.arrays.len() as u32).map(ArrayId).collect();
        arrays.iter().for_each(|&array| self.introduce(Source::Memory(Memory::Array(array)), mutable));
        Ok((Value::Sequence(Sequence::whole(element, self.index(length))), arrays))
    }

    fn cells(&mut self, ty: &Type, lengths: &[u64], name: &str, span: Span) -> Flow<Cells> {
        let element = match (ty.head, ty.length(), self.unit.fields(ty)) {
            (Head::Scalar(ty), ..) => ty,
            (Head::Tag(_), ..) => ScalarType::U32,
            (_, Some(length), _) => {
                return Ok(Cells::Array(
                    Rc::new(self.cells(&ty.inner(), &[lengths, &[length]].concat(), name, span)?),
                    length,
                ));
            }
            (.., Some(fields)) => {
                let cells = fields
                    .iter()
                    .enumerate()
                    .map(|(index, field)| self.cells(field, lengths, &self.part_name(name, ty, index), span));
                return cells.collect::<Flow<_>>().map(Cells::Fields);
            }
            _ => {
                let problem = format!(
                    "a kernel's arrays cannot hold `{}`, because devices have no pointers",
                    self.unit.describe(ty)
                );
                return Err(self.refuse(span, problem, "store the values themselves, or their indices"));
            }
        };
        let dimensions = lengths.iter().map(|&length| length.max(1) as u32).collect();
        let array = Array { name: name.to_owned(), element, dimensions, storage: Storage::Local };
        Ok(Cells::Local(self.function.add_array(array), element))
    }

    /// The place of an element, or the value itself where a table has it at a constant index.
    pub(super) fn element(&self, sequence: &Sequence, index: Expr) -> Value {
        let element = sequence.at(index);
        let Value::Scalar(Expr { ty, kind: ExprKind::Load(place) }) = &element else { return element };
        let Memory::Array(array) = place.memory else { return element };
        let Array { dimensions, storage: Storage::Constant(table), .. } = &self.function[array] else {
            return element;
        };
        let position = place.indices.iter().zip(dimensions).try_fold(0, |position, (index, &length)| {
            Some(position * u64::from(length) + index.as_constant().filter(|&index| index < length.into())?)
        });
        position
            .map_or(element.clone(), |position| Value::Scalar(Expr::constant(*ty, table[position as usize])))
    }

    /// Emits a loop that runs `body` with each index below `length`.
    pub(super) fn for_each_index(
        &mut self,
        length: Expr,
        body: impl FnOnce(&mut Self, Expr) -> Flow<()>,
    ) -> Flow<()> {
        let end = self.atom("", length);
        let (label, counter) = (self.function.add_label(), self.variable("", end.ty, false));
        self.facts.of_mut(Source::Variable(counter)).varies = self.facts.varies(&end);
        let index = self.function.read(counter);
        let (body, result) = self.nested(|lowerer| body(lowerer, index));
        self.emit(Statement::For { label, counter, start: self.index(0), end, body });
        self.recover(result).or(Ok(()))
    }
}

/// For each scalar of an element, its bits in every element, if all are constants.
fn columns(value: &Value) -> Option<Vec<Vec<u64>>> {
    match value {
        Value::Scalar(expr) => Some(vec![vec![expr.as_constant()?]]),
        Value::Fields(fields) => Some(fields.iter().map(columns).collect::<Option<Vec<_>>>()?.concat()),
        Value::Repeat(element, length) => {
            Some(columns(element)?.iter().map(|column| column.repeat(*length as usize)).collect())
        }
        Value::List(elements) => {
            let mut all = columns(elements.first()?)?;
            for element in &elements[1..] {
                all.iter_mut().zip(columns(element)?).for_each(|(column, more)| column.extend(more));
            }
            Some(all)
        }
        _ => None,
    }
}
