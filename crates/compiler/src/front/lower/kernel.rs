//! The kernel itself: its parameters, its body and its results.

use super::holding::Keep;
use super::jumps::Exit;
use super::value::{Cells, Sequence, Source};
use super::{Flow, Lowerer, Spreads, Stop, Value};
use crate::front::check;
use crate::front::inference::Inference;
use crate::front::interface::{self, Described, Layout};
use crate::front::items::Unit;
use crate::front::syntax::name_of;
use crate::front::tree::Instance;
use crate::front::types::{Head, Type};
use crate::ir::{Area, Expr, ExprKind, Kernel, Memory, ScalarType, Statement};
use kernel_abi::print::Shape;
use kernel_abi::{Parameter, ParameterKind};
use std::rc::Rc;

/// Compiles one kernel. There is no result after an error.
pub(in crate::front) fn kernel(
    unit: &mut Unit,
    instance: Instance,
    name: String,
    fast_math: bool,
) -> Option<Kernel> {
    let mut lower =
        |spreads, has_log| lower(unit, instance.clone(), name.clone(), fast_math, spreads, has_log);
    let mut kernel = lower(Spreads::All, false)?;
    if !kernel.sorts.loops.is_empty() {
        if !kernel.prints.is_empty() {
            kernel = lower(Spreads::All, true)?;
        }
        kernel.sorts.in_place = Some(Box::new(lower(Spreads::Searches, false)?));
    }
    Some(kernel)
}

/// A log comes before any scratch memory, so a kernel with both must be known to have one.
fn lower(
    unit: &mut Unit,
    instance: Instance,
    name: String,
    fast_math: bool,
    spreads: Spreads,
    has_log: bool,
) -> Option<Kernel> {
    let function = unit.functions[instance.function].clone();
    let prototype = unit.prototype(&instance, &mut Inference::default(), false);
    let (rust_parameters, result) = interface::describe(unit, &function.signature, &prototype);
    let body = check::body(unit, &instance, function.signature.ident.span())?;
    let span = function.signature.ident.span();
    let mut lowerer = Lowerer::new(unit, body.clone(), vec![instance], span);

    let mut passed = Passed::default();
    for ((parameter, ty), pattern) in
        rust_parameters.into_iter().zip(&prototype.parameters).zip(&body.routine.parameters)
    {
        let bound = parameter.ok_or(Stop::Refused).and_then(|parameter| {
            let value = lowerer.parameter(&parameter, &name_of(&parameter.ident), ty, &mut passed)?;
            lowerer.bind(pattern, value, Keep::Passed, span)
        });
        _ = lowerer.recover(bound);
    }
    lowerer.log.parameter = Some(passed.parameters.len() as u32);
    let kind = ParameterKind::Buffer { element_bytes: 4, mutable: true };
    let printed = Parameter { name: "printed".into(), kind };
    passed.parameters.extend(has_log.then(|| printed.clone()));
    (lowerer.parameters, lowerer.spreads) = (passed.parameters, spreads);
    lowerer.function.results =
        result.iter().flatten().map(|ty| lowerer.variable("result", *ty, true)).collect();

    let join = lowerer.join(&prototype.result, span);
    lowerer.exits.push(Exit {
        target: Some(body.routine.target),
        label: None,
        join,
        jumped: false,
        iteration: None,
    });
    let finished = lowerer.value(&body.routine.value).and_then(|value| lowerer.set_results(value));
    _ = lowerer.recover(finished);
    if lowerer.panics > 0 {
        let zero = |&result| Statement::Assign(result, Expr::constant(lowerer.function[result].ty, 0));
        lowerer.function.body = lowerer.function.results.iter().map(zero).collect();
    }
    let mut block = std::mem::take(&mut lowerer.block);
    lowerer.count_printing_loops(0, &mut block);
    let block = lowerer.without_choices(block);
    lowerer.function.body.extend(block);
    // A sort's own stop points ask nothing of `context_vars!`, so the kernel without them is checked instead.
    if lowerer.sorts.loops.is_empty() {
        lowerer.check_contexts();
    }
    lowerer.enter_line();

    let Lowerer { unit, function: code, faults, mut log, incomplete, mut parameters, sorts, .. } = lowerer;
    if incomplete {
        unit.diagnostics.ordinary(span, "part of this kernel could not be compiled");
        return None;
    }
    for site in
        log.sites.iter_mut().filter(|site| !site.values.iter().all(|own| matches!(own, Shape::Scalar(_))))
    {
        site.texts = unit.texts.clone().into_iter().collect();
    }
    parameters.extend((!has_log && !log.sites.is_empty()).then_some(printed));
    let (line, views, atomics) = (span.start().line as u32, passed.views, passed.atomics);
    result.map(|_| Kernel {
        name,
        line,
        width: unit.width,
        fast_math,
        parameters,
        views,
        atomics,
        sorts,
        faults,
        prints: log.sites,
        identity: None,
        function: code,
    })
}

/// The IR parameters so far.
#[derive(Default)]
struct Passed {
    parameters: Vec<Parameter>,
    /// The index of the buffer of each view of two axes.
    views: Vec<u32>,
    /// That of each buffer of atomics.
    atomics: Vec<u32>,
}

fn argument(name: String, ty: ScalarType, kind: ParameterKind, parameters: &mut Vec<Parameter>) -> Expr {
    parameters.push(Parameter { name, kind });
    Expr { ty, kind: ExprKind::Argument(parameters.len() as u32 - 1) }
}

fn scalar_argument(name: String, ty: ScalarType, specialize: bool, parameters: &mut Vec<Parameter>) -> Expr {
    argument(name, ty, ParameterKind::Scalar { ty, specialize }, parameters)
}

impl Lowerer<'_> {
    /// Adds the IR parameters of a Rust parameter, or of its field `name`, and gives its value.
    fn parameter(
        &mut self,
        described: &Described,
        name: &str,
        ty: &Type,
        passed: &mut Passed,
    ) -> Flow<Value> {
        let target = ty.peeled();
        let usize = self.unit.usize();
        let axis = |passed: &mut Passed, axis| {
            scalar_argument(format!("{name}_{axis}"), usize, false, &mut passed.parameters)
        };
        let value = match (target.head, self.unit.view_kind(&target)) {
            (Head::Slice, _) => Value::Sequence(self.buffer(
                described,
                name,
                &target,
                ty.head == Head::Reference { mutable: true },
                passed,
            )),
            (_, Some((2, mutable))) => {
                passed.views.push(passed.parameters.len() as u32);
                let elements = self.buffer(described, name, &target, mutable, passed);
                Value::View(Rc::new((elements, ["rows", "columns"].map(|own| axis(passed, own)))))
            }
            (_, Some((_, mutable))) => {
                let elements = Value::Sequence(self.buffer(described, name, &target, mutable, passed));
                let shape = ["planes", "rows", "columns"].map(|own| Value::Scalar(axis(passed, own)));
                Value::Fields(vec![elements.reference(), Value::Fields(shape.into())])
            }
            _ if interface::is_value(self.unit, &target) => {
                let value = self.by_value(name, &target, described.specialize, &mut passed.parameters);
                if ty.is_reference() { self.hold(value, &target, self.span)? } else { value }
            }
            (Head::Option, _) => {
                let is_some =
                    scalar_argument(format!("{name}_some"), ScalarType::Bool, false, &mut passed.parameters);
                Value::Fields(vec![
                    Value::Scalar(is_some),
                    self.parameter(described, name, &target.inner(), passed)?,
                ])
            }
            _ => {
                let fields = self.unit.fields(&target).unwrap_or_default();
                let parts = fields.iter().enumerate().map(|(index, field)| {
                    self.parameter(described, &self.part_name(name, &target, index), field, passed)
                });
                let parts = Value::Fields(parts.collect::<Flow<_>>()?);
                if ty.is_reference() { self.hold(parts, &target, self.span)? } else { parts }
            }
        };
        Ok(if ty.is_reference() { value.reference() } else { value })
    }

    /// Adds a buffer for the elements of this slice or view.
    fn buffer(
        &mut self,
        described: &Described,
        name: &str,
        ty: &Type,
        mutable: bool,
        passed: &mut Passed,
    ) -> Sequence {
        let (index, bytes) = (passed.parameters.len() as u32, Layout::of(self.unit, &ty.inner()).bytes);
        let source = Source::Memory(Memory::Area(Area::Buffer(index)));
        let is_atomic = interface::is_atomic(self.unit, &ty.inner());
        let mutable = mutable || is_atomic;
        self.introduce(source, mutable);
        if is_atomic {
            passed.atomics.push(index);
            let fact = self.facts.of_mut(source);
            (fact.is_atomic, fact.varies) = (true, u32::MAX);
        }
        let ident = if name == name_of(&described.ident) {
            described.ident.clone()
        } else {
            syn::Ident::new(name, described.ident.span())
        };
        self.facts.of_mut(source).owner = Some((0, ident, false));
        let kind = ParameterKind::Buffer { element_bytes: bytes as u32, mutable };
        let length = argument(name.to_owned(), self.unit.usize(), kind, &mut passed.parameters);
        Sequence::whole(self.buffer_cells(index, &ty.inner(), 0, &[bytes]), length)
    }

    fn by_value(&self, name: &str, ty: &Type, specialize: bool, parameters: &mut Vec<Parameter>) -> Value {
        match (ty.length(), self.unit.fields(ty)) {
            (Some(length), _) => Value::List(
                (0..length)
                    .map(|index| {
                        self.by_value(&format!("{name}_{index}"), &ty.inner(), specialize, parameters)
                    })
                    .collect(),
            ),
            (_, Some(fields)) => {
                let parts = fields.iter().enumerate();
                Value::Fields(
                    parts
                        .map(|(index, own)| {
                            self.by_value(&self.part_name(name, ty, index), own, specialize, parameters)
                        })
                        .collect(),
                )
            }
            _ => Value::Scalar(scalar_argument(
                name.to_owned(),
                ty.scalar().unwrap_or(ScalarType::U32),
                specialize,
                parameters,
            )),
        }
    }

    /// The cells of the part of a buffer's element at `offset`. The offset and the strides are in bytes.
    fn buffer_cells(&self, parameter: u32, ty: &Type, offset: u64, strides: &[u64]) -> Cells {
        let number = |ty: ScalarType| {
            let unit = u64::from(ty.bytes());
            let strides = strides.iter().map(|stride| stride / unit).collect();
            Cells::Buffer { parameter, ty, offset: offset / unit, strides }
        };
        match (ty.head, ty.length()) {
            (Head::Scalar(ScalarType::Bool), _) => Cells::Flag(Box::new(number(ScalarType::U8))),
            (Head::Scalar(ty), _) => number(ty),
            (Head::Tag(id), _) => Cells::Tag(
                Box::new(number(ScalarType::U32)),
                self.unit.definitions[id].variants.len() as u32 - 1,
            ),
            (_, Some(length)) => {
                let strides = [strides, &[Layout::of(self.unit, &ty.inner()).bytes]].concat();
                Cells::Array(Rc::new(self.buffer_cells(parameter, &ty.inner(), offset, &strides)), length)
            }
            _ => {
                let (fields, offsets) =
                    (self.unit.fields(ty).unwrap_or_default(), Layout::of(self.unit, ty).offsets);
                let cells = fields
                    .iter()
                    .zip(offsets)
                    .map(|(field, own)| self.buffer_cells(parameter, field, offset + own, strides));
                Cells::Fields(cells.collect())
            }
        }
    }

    pub(super) fn set_results(&mut self, value: Value) -> Flow<()> {
        let mut scalars = Vec::new();
        if !self.function.results.is_empty() {
            self.flatten(&value, &mut scalars);
        }
        let results = self.function.results.clone();
        if !scalars.iter().map(|scalar| scalar.ty).eq(results.iter().map(|&result| self.function[result].ty))
        {
            return Err(self.mistyped(self.span));
        }
        results
            .into_iter()
            .zip(scalars)
            .for_each(|(result, scalar)| self.emit(Statement::Assign(result, scalar)));
        Ok(())
    }

    fn flatten(&self, value: &Value, scalars: &mut Vec<Expr>) {
        match value {
            Value::Scalar(expr) => scalars.push(expr.clone()),
            Value::Fields(parts) | Value::List(parts) => {
                parts.iter().for_each(|part| self.flatten(part, scalars))
            }
            Value::Repeat(element, length) => (0..*length).for_each(|_| self.flatten(element, scalars)),
            Value::Sequence(sequence) => {
                let length = sequence.length.as_constant().unwrap_or(0);
                (0..length)
                    .for_each(|index| self.flatten(&self.element(sequence, self.index(index)), scalars));
            }
            _ => {}
        }
    }
}
