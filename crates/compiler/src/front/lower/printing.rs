//! Writing a line's record to the log, as [`kernel_abi::print`] lays it out.

use super::value::Source;
use super::{Flow, Lowerer, Value};
use crate::front::syntax::name_of;
use crate::front::tree::Node;
use crate::front::types::{Head, Type};
use crate::ir::{Area, BinaryOp, Block, Expr, ExprKind, Memory, Place, ScalarType, Statement, VariableId};
use kernel_abi::print::{self, Piece, PrintSite, Shape, Variant};
use proc_macro2::Span;

/// What a kernel prints.
#[derive(Default)]
pub(super) struct Log {
    /// The index that its parameter has, if it is needed. A constant has none.
    pub parameter: Option<u32>,
    pub sites: Vec<PrintSite>,
    /// For the kernel and each open parallel loop that prints: how many parallel loops that print it has begun.
    begun: Vec<VariableId>,
}

/// What is done with each part of a value.
#[derive(Clone, Copy)]
enum Pass {
    /// Adds the size of its lists' elements to this `u64`.
    Measure(VariableId),
    /// Stores it at this `usize`, which moves on.
    Store(VariableId),
}

impl Lowerer<'_> {
    pub(super) fn print(
        &mut self,
        pieces: &[Piece],
        is_error: bool,
        shown: &[Node],
        span: Span,
    ) -> Flow<Value> {
        let parameter = self.log.parameter.ok_or_else(|| self.mistyped(span))?;
        let mut values = Vec::new();
        for (index, (value, node)) in self.operands(shown)?.into_iter().zip(shown).enumerate() {
            let displays =
                |piece: &Piece| matches!(piece, Piece::Value(own, how) if *own == index && !how.debug);
            let ty = self.type_of(node);
            let shape = self.shape(&ty, pieces.iter().any(displays), node.span)?;
            values.push((value, ty, shape));
        }
        self.introduce(Source::Memory(Memory::Area(Area::Buffer(parameter))), true);
        let place = self.place_in_run();
        self.log.sites.push(PrintSite {
            is_error,
            file: self.position(span).0,
            depth: self.parallels.len() as u32,
            values: values.iter().map(|(.., shape)| shape.clone()).collect(),
            pieces: pieces.to_vec(),
            texts: Vec::new(),
        });

        let fixed =
            2 + place.len() as u64 + values.iter().map(|(.., shape)| shape.fixed_words()).sum::<u64>();
        let size = self.variable("line_words", ScalarType::U64, true);
        self.emit(Statement::Assign(size, Expr::constant(ScalarType::U64, fixed)));
        for (value, ty, shape) in &values {
            self.pass(Pass::Measure(size), value.clone(), ty, shape, span)?;
        }
        let (size, most) = (self.function.read(size), Expr::word(print::MOST_WORDS));
        let largest = if self.parallels.is_empty() { print::MOST_WORDS } else { print::MOST_PARALLEL_WORDS };
        let start = self.variable("line_start", ScalarType::U32, true);
        self.emit(Statement::Assign(start, most.clone()));
        let has_room = self.function.read(start).less(most.clone());

        let (then, stored) = self.conditional(|lowerer| {
            let used = lowerer.define("", Expr::load(ScalarType::U32, lowerer.log_word(print::USED)), false);
            let fits =
                used.less(most) & size.clone().at_most(Expr::constant(ScalarType::U64, largest.into()));
            let (then, ()) = lowerer.nested(|lowerer| {
                let drawn = lowerer.draw(print::USED, size.clone().cast(ScalarType::U32));
                lowerer.emit(Statement::Assign(start, drawn));
            });
            lowerer.emit(Statement::when(fits, then));
            let (then, stored) = lowerer.nested(|lowerer| lowerer.record(start, size, place, values, span));
            let (otherwise, _) = lowerer.nested(|lowerer| lowerer.draw(print::LEFT_OUT, Expr::word(1)));
            lowerer.emit(Statement::If { condition: has_room, then, otherwise });
            stored
        });
        self.emit(Statement::when(self.index(print::RECORDS.into()).less(self.log_length()), then));
        stored.map(|()| Value::unit())
    }

    fn record(
        &mut self,
        start: VariableId,
        size: Expr,
        place: Vec<Expr>,
        values: Vec<(Value, Type, Shape)>,
        span: Span,
    ) -> Flow<()> {
        let first = self.function.read(start).cast(self.unit.usize()) + self.index(print::RECORDS.into());
        let next = self.variable("line_word", first.ty, true);
        self.emit(Statement::Assign(next, first.clone()));
        for word in [size.cast(ScalarType::U32), Expr::word(0)].into_iter().chain(place) {
            self.store_word(next, word);
        }
        for (value, ty, shape) in values {
            self.pass(Pass::Store(next), value, &ty, &shape, span)?;
        }
        self.emit(Statement::Assign(next, first + self.index(1)));
        self.store_word(next, Expr::word(self.log.sites.len() as u32));
        Ok(())
    }

    fn log_place(&self, index: Expr) -> Place {
        Place::area(Area::Buffer(self.log.parameter.expect("only kernels print")), index)
    }

    fn log_word(&self, index: u32) -> Place {
        self.log_place(self.index(index.into()))
    }

    fn log_length(&self) -> Expr {
        Expr {
            ty: self.unit.usize(),
            kind: ExprKind::Argument(self.log.parameter.expect("only kernels print")),
        }
    }

    /// Adds to a counter, in the form that becomes one atomic access, and gives its earlier value.
    fn draw(&mut self, counter: u32, amount: Expr) -> Expr {
        let earlier = self.define("", Expr::load(ScalarType::U32, self.log_word(counter)), false);
        self.emit(Statement::Store(self.log_word(counter), earlier.clone() + amount));
        earlier
    }

    /// The test always holds. It spares the store a `Check`, which would keep the printing in a loop's inspector.
    fn store_word(&mut self, next: VariableId, word: Expr) {
        let at = self.define("", self.function.read(next), false);
        let store = Statement::Store(self.log_place(at.clone()), word);
        self.emit(Statement::when(at.clone().less(self.log_length()), vec![store]));
        self.emit(Statement::Assign(next, at + self.index(1)));
    }

    /// The words that put a line in order.
    fn place_in_run(&mut self) -> Vec<Expr> {
        while self.log.begun.len() <= self.parallels.len() {
            let begun = self.variable("loops_begun", ScalarType::U32, true);
            self.log.begun.push(begun);
        }
        let mut words = vec![self.function.read(self.log.begun[0])];
        for (open, &begun) in self.parallels.iter().zip(&self.log.begun[1..]) {
            words.extend(
                self.function.read(open.counter).halves().into_iter().chain([self.function.read(begun)]),
            );
        }
        words
    }

    /// Starts the count of a parallel loop that has just been closed, or at depth 0 of the kernel, if it prints.
    pub(super) fn count_printing_loops(&mut self, depth: usize, body: &mut Block) {
        let Some(own) = self.log.begun.get(depth).copied() else { return };
        self.log.begun.truncate(depth);
        body.insert(0, Statement::Assign(own, Expr::word(0)));
        if let Some(&outer) = self.log.begun.last() {
            self.emit(Statement::Assign(outer, self.function.read(outer) + Expr::word(1)));
        }
    }

    /// `displays` where it is shown by another trait than `Debug`.
    fn shape(&mut self, ty: &Type, displays: bool, span: Span) -> Flow<Shape> {
        let ty = ty.peeled();
        let types = self.unit.fields(&ty).unwrap_or_default();
        let mut of = |ty: &Type| self.shape(ty, false, span);
        let unnamed = |name: &str, shapes: Vec<Shape>| Variant {
            name: name.into(),
            fields: shapes.into_iter().map(|own| (None, own)).collect(),
        };
        let id = match ty.head {
            Head::Scalar(scalar) => return Ok(Shape::Scalar(scalar)),
            Head::WIDE => return Ok(Shape::Wide),
            Head::Array | Head::Slice => return Ok(Shape::List(Box::new(of(&ty.inner())?))),
            Head::Tuple => return Ok(Shape::Struct(unnamed("", types.iter().map(of).collect::<Flow<_>>()?))),
            Head::Option => {
                return Ok(Shape::Enum(vec![
                    unnamed("None", Vec::new()),
                    unnamed("Some", vec![of(&ty.inner())?]),
                ]));
            }
            Head::Range(bounds) => {
                let mut bound = |is_there: bool| is_there.then(|| of(&ty.inner()).map(Box::new)).transpose();
                return Ok(Shape::Range(
                    bound(bounds.start)?,
                    if bounds.inclusive { "..=" } else { ".." }.into(),
                    bound(bounds.end)?,
                ));
            }
            Head::Adt(id) | Head::Tag(id) => id,
            _ => return Err(self.unprintable(&ty, span)),
        };
        let (definition, standard) = (&self.unit.definitions[id], self.unit.standard_module(id));
        let (variants, is_enum) = (definition.variants.clone(), definition.is_enum);
        match name_of(&definition.ident).as_str() {
            "char" if standard.is_some() => return Ok(Shape::Char),
            "str" if standard.is_some() => return Ok(Shape::Text),
            name @ ("TryFromIntError" | "TryFromSliceError") if standard.is_some() && !displays => {
                return Ok(Shape::Struct(unnamed(&format!("{name}(())"), Vec::new())));
            }
            "f16" if standard.is_some() => return Ok(Shape::F16),
            "bf16" if standard.is_some() => return Ok(Shape::Bf16),
            "Wrapping" if standard.is_some() => return self.shape(&types[0], displays, span),
            _ => {}
        }
        if displays || !self.unit.has_derive(&ty, "Debug") {
            return Err(self.unprintable(&ty, span));
        }
        let mut shapes = Vec::new();
        for variant in variants.iter() {
            let fields = variant.syntax.fields.iter().zip(variant.indices());
            let fields = fields.map(|(field, index)| {
                Ok((field.ident.as_ref().map(name_of), self.shape(&types[index], false, span)?))
            });
            shapes
                .push(Variant { name: name_of(&variant.syntax.ident), fields: fields.collect::<Flow<_>>()? });
        }
        Ok(if is_enum { Shape::Enum(shapes) } else { Shape::Struct(shapes.remove(0)) })
    }

    fn unprintable(&mut self, ty: &Type, span: Span) -> super::Stop {
        let problem = format!(
            "kernels cannot print `{}` in this way: they run no `impl` of `Display` or `Debug`",
            self.unit.describe(ty)
        );
        self.refuse(span, problem, "print its parts, or use `{:?}` on a type with `#[derive(Debug)]`")
    }

    fn pass(&mut self, pass: Pass, value: Value, ty: &Type, shape: &Shape, span: Span) -> Flow<()> {
        let (value, ty) = (value.peeled(), ty.peeled());
        let types = self.unit.fields(&ty).unwrap_or_default();
        match (shape, value) {
            // The payload of a `None`, which is never reached.
            (_, Value::Absent) => Ok(()),
            (Shape::List(element), value) => self.pass_list(pass, value, &ty, element, span),
            (Shape::Text, Value::Fields(fields)) => {
                self.pass(pass, fields[0].clone(), &types[0], shape, span)
            }
            (_, Value::Scalar(scalar)) => {
                if let Pass::Store(next) = pass {
                    let (is_wide, bits) = (scalar.ty.bytes() == 8, self.repeatable(scalar.unsigned_bits()));
                    let words =
                        if is_wide { bits.halves().to_vec() } else { vec![bits.cast(ScalarType::U32)] };
                    words.into_iter().for_each(|word| self.store_word(next, word));
                }
                Ok(())
            }
            (Shape::Enum(variants), Value::Fields(fields)) => {
                let tag = self.as_scalar(fields[0].clone(), span)?.cast(ScalarType::U32);
                self.pass(pass, Value::Scalar(tag.clone()), &types[0], &Shape::Char, span)?;
                let mut parts = fields.into_iter().zip(types.iter()).skip(1);
                for (index, variant) in (0..).zip(variants) {
                    let (then, passed) = self.nested(|lowerer| {
                        let mut own = variant.fields.iter().zip(parts.by_ref());
                        own.try_for_each(|((_, shape), (field, ty))| {
                            lowerer.pass(pass, field, ty, shape, span)
                        })
                    });
                    passed?;
                    if !then.is_empty() {
                        self.emit(Statement::when(tag.clone().equals(Expr::word(index)), then));
                    }
                }
                Ok(())
            }
            (_, Value::Fields(fields)) => {
                let shapes: Vec<Option<&Shape>> = match shape {
                    Shape::Struct(variant) => variant.fields.iter().map(|(_, own)| Some(own)).collect(),
                    Shape::Range(start, _, end) => vec![start.as_deref(), end.as_deref()],
                    _ => vec![Some(shape); fields.len()],
                };
                let parts = fields.into_iter().zip(types.iter()).zip(shapes);
                parts
                    .filter_map(|((field, ty), shape)| Some((field, ty, shape?)))
                    .try_for_each(|(field, ty, shape)| self.pass(pass, field, ty, shape, span))
            }
            _ => Err(self.mistyped(span)),
        }
    }

    fn pass_list(&mut self, pass: Pass, value: Value, ty: &Type, element: &Shape, span: Span) -> Flow<()> {
        let sequence = self.sequence(value, ty, span)?;
        let length = sequence.length.clone();
        match pass {
            Pass::Measure(size) => {
                // Even an element with no words counts, so that no line takes for ever. The sum cannot wrap.
                let number = |number| Expr::constant(ScalarType::U64, number);
                let counted = length.cast(ScalarType::U64).binary(BinaryOp::Min, number(u32::MAX.into()));
                let words = counted * number(self.most_words(&ty.inner()).clamp(1, print::MOST_WORDS.into()));
                self.emit(Statement::Assign(size, self.function.read(size) + words));
                Ok(())
            }
            Pass::Store(next) => {
                self.store_word(next, length.clone().cast(ScalarType::U32));
                self.for_each_index(length, |lowerer, index| {
                    lowerer.pass(pass, sequence.at(index), &ty.inner(), element, span)
                })
            }
        }
    }

    /// No fewer words than an element of a list takes. Any list inside it is an array.
    fn most_words(&self, ty: &Type) -> u64 {
        match (ty.length(), self.unit.fields(ty)) {
            (Some(length), _) => {
                1 + length.saturating_mul(self.most_words(&ty.inner()).max(1)).min(u32::MAX.into())
            }
            (_, Some(fields)) => fields.iter().map(|field| self.most_words(field)).sum(),
            _ => ty.scalar().map_or(1, |own| own.bytes().div_ceil(4).into()),
        }
    }
}
