//! The IR as text for people to read. Nothing parses it.
//!
//! A variable is shown as its name and number (`sum.3`, or `_3` for a temporary), and an array likewise with
//! `#`. Every operator that has operators as operands puts them in brackets.

use crate::ir::tensor::TensorOp;
use crate::ir::{
    Area, ArrayId, AtomicOp, Axis, BinaryOp, Expr, ExprKind, Function, GpuModule, Kernel, Level, Memory,
    ParallelLoop, Place, Program, ReduceOp, ScalarType, Statement, Storage, UnaryOp, VariableId,
    for_each_statement,
};
use crate::resume::Whole;
use kernel_abi::{KernelInfo, Parameter, ParameterKind, context};
use std::fmt::{Display, Formatter, Result};

impl Display for Function {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        Printer { function: self, parameters: &[] }.function(out, "function")
    }
}

impl Display for Kernel {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let heading = signature(&self.name, &self.parameters, self.fast_math);
        Printer { function: &self.function, parameters: &self.parameters }.function(out, &heading)
    }
}

impl Display for Whole {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        description(out, &self.info, self.fast_math)?;
        Printer { function: &self.function, parameters: &self.info.parameters }.function(out, "whole")
    }
}

impl Display for Program {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let parameters = &self.info.parameters;
        description(out, &self.info, self.fast_math)?;
        Printer { function: &self.sequential, parameters }.function(out, "sequential")?;
        self.loops.iter().enumerate().try_for_each(|(index, parallel)| {
            let printer = Printer { function: &parallel.function, parameters };
            let heading = printer.parallel_heading(&parallel.axes, &parallel.reductions);
            printer.function(out, &format!("parallel loop {index}: {heading}"))
        })
    }
}

impl Display for ParallelLoop {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        let printer = Printer { function: &self.function, parameters: &[] };
        printer.function(out, &format!("parallel {}", printer.parallel_heading(&self.axes, &self.reductions)))
    }
}

impl Display for GpuModule {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        self.program.entries.iter().zip(&self.functions).try_for_each(|(entry, function)| {
            let heading = format!("entry {}, {} invocations", entry.name, entry.group_size);
            Printer { function, parameters: &self.parameters }.function(out, &heading)
        })
    }
}

impl Display for Expr {
    fn fmt(&self, out: &mut Formatter<'_>) -> Result {
        out.write_str(&Printer { function: &Function::default(), parameters: &[] }.expr(self))
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

fn signature(name: &str, parameters: &[Parameter], fast_math: bool) -> String {
    let parameters = list(parameters.iter().map(|Parameter { name, kind }| match *kind {
        ParameterKind::Scalar { ty, specialize } => {
            format!("{}{name}: {}", if specialize { "specialize " } else { "" }, ty.name())
        }
        ParameterKind::Buffer { element_bytes, mutable } => {
            format!("{name}: &{}[{element_bytes} bytes]", if mutable { "mut " } else { "" })
        }
    }));
    format!("kernel {name}({parameters}){}", if fast_math { " fast_math" } else { "" })
}

fn description(out: &mut Formatter<'_>, info: &KernelInfo, fast_math: bool) -> Result {
    writeln!(out, "{}", signature(&info.name, &info.parameters, fast_math))?;
    writeln!(out, "context of {} bytes {{", info.context.bytes)?;
    for slot in &info.context.slots {
        let length = slot.length.map_or(String::new(), |length| format!("[{length}]"));
        writeln!(out, "    @{} {}: {}{length}", slot.offset, slot.name, slot.ty.name())?;
    }
    for (index, point) in info.context.points.iter().enumerate() {
        let live = point.live.iter().map(|&slot| format!("@{}", info.context.slots[slot as usize].offset));
        let head = point.parallel_loop.map_or(String::new(), |index| format!(" (parallel loop {index})"));
        writeln!(out, "    position {}{head} holds [{}]", index + 1, list(live))?;
    }
    writeln!(out, "}}")
}

/// Prints any function, even one that the verifier refuses.
struct Printer<'a> {
    function: &'a Function,
    parameters: &'a [Parameter],
}

impl Printer<'_> {
    fn function(&self, out: &mut Formatter<'_>, heading: &str) -> Result {
        writeln!(out, "{heading} {{")?;
        let mut arrays = std::collections::BTreeSet::new();
        for_each_statement(&self.function.body, &mut |statement| {
            crate::resume::for_each_accessed(statement, |memory| {
                if let Memory::Array(array) = memory {
                    arrays.insert(array);
                }
            })
        });
        for id in arrays {
            let Some(array) = self.function.arrays.get(id.0 as usize) else { continue };
            let declaration = format!("{}: {}{:?}", self.array(id), array.element.name(), array.dimensions);
            match &array.storage {
                Storage::Local => writeln!(out, "    local {declaration}")?,
                Storage::Workgroup => writeln!(out, "    workgroup {declaration}")?,
                Storage::Constant(bits) => {
                    let values = list(bits.iter().map(|&bits| array.element.format(bits)));
                    writeln!(out, "    constant {declaration} = [{values}]")?
                }
            }
        }
        self.block(out, &self.function.body, 1)?;
        match &self.function.results[..] {
            [] => writeln!(out, "}}"),
            results => writeln!(out, "}} -> {}", list(results.iter().map(|&result| self.variable(result)))),
        }
    }

    fn block(&self, out: &mut Formatter<'_>, block: &[Statement], depth: usize) -> Result {
        let indent = "    ".repeat(depth);
        for statement in block {
            let mut blocks = statement.blocks();
            let Some(first) = blocks.next() else {
                writeln!(out, "{indent}{}", self.statement(statement))?;
                continue;
            };
            writeln!(out, "{indent}{} {{", self.statement(statement))?;
            self.block(out, first, depth + 1)?;
            if let Some(otherwise) = blocks.next().filter(|block| !block.is_empty()) {
                writeln!(out, "{indent}}} else {{")?;
                self.block(out, otherwise, depth + 1)?;
            }
            writeln!(out, "{indent}}}")?;
        }
        Ok(())
    }

    /// A statement without its blocks.
    fn statement(&self, statement: &Statement) -> String {
        match statement {
            Statement::Assign(variable, value) => {
                format!("{}: {} = {}", self.variable(*variable), value.ty.name(), self.expr(value))
            }
            Statement::Store(place, value) => {
                format!("{} = {}", self.place(place, value.ty), self.expr(value))
            }
            Statement::Fill(array, value) => format!("fill {} with {}", self.array(*array), self.expr(value)),
            Statement::Reduce(variable, op, value) => {
                format!("reduce {} {} {}", self.variable(*variable), word(op), self.expr(value))
            }
            Statement::Update(place, op, value) => {
                format!("update {} {} {}", self.place(place, value.ty), word(op), self.expr(value))
            }
            Statement::Check { condition, site, operands } => {
                format!("check {} else fault {site} [{}]", self.expr(condition), self.exprs(operands))
            }
            Statement::If { condition, .. } => format!("if {}", self.expr(condition)),
            Statement::Scope { label, .. } => format!("'{}:", label.0),
            Statement::Loop { label, .. } => format!("'{}: loop", label.0),
            Statement::For { label, counter, start, end, .. } => {
                let (start, end) = (self.operand(start), self.operand(end));
                format!("'{}: for {} in {start}..{end}", label.0, self.variable(*counter))
            }
            Statement::Break(label) => format!("break '{}", label.0),
            Statement::Continue(label) => format!("continue '{}", label.0),
            Statement::Return => "return".into(),
            Statement::Parallel(parallel) => {
                let level = if parallel.level == Level::Lanes { "lanes" } else { "parallel" };
                let heading = self.parallel_heading(&parallel.axes, &parallel.reductions);
                format!("'{}: {level} {heading}", parallel.label.0)
            }
            Statement::Checkpoint => "checkpoint".into(),
            Statement::Poll { stop, progress } => match progress.as_deref() {
                None => format!("{} = poll", self.variable(*stop)),
                Some([finished, total]) => {
                    format!(
                        "{} = poll at {} of {}",
                        self.variable(*stop),
                        self.expr(finished),
                        self.expr(total)
                    )
                }
            },
            Statement::Commit(context::DONE) => "commit done".into(),
            Statement::Commit(position) => format!("commit {position}"),
            Statement::Atomic { place, op, result } => self.atomic(place, op, *result),
            Statement::LoadWords { words, place, unit } => {
                let words: Vec<_> = words.iter().map(|&word| self.variable(word)).collect();
                format!("{} = words at {}", words.join(", "), self.expr(&Expr::load(*unit, place.clone())))
            }
            Statement::Tensor(op) => self.tensor(op),
            Statement::Prefetch(place, ty) => {
                format!("prefetch {}", self.expr(&Expr::load(*ty, place.clone())))
            }
            Statement::Nap(nanoseconds) => format!("nap {nanoseconds}"),
            Statement::Fence => "fence".into(),
            Statement::Barrier { buffers: false } => "barrier".into(),
            Statement::Barrier { buffers: true } => "barrier with buffers".into(),
        }
    }

    fn tensor(&self, op: &TensorOp) -> String {
        let word =
            |array, index: &Expr| self.place(&Place::element(array, vec![index.clone()]), ScalarType::U32);
        match op {
            TensorOp::Copy { array, to, from, is_real } => {
                format!(
                    "{} = chunk at {} if {}",
                    word(*array, to),
                    self.place(from, ScalarType::U16),
                    self.expr(is_real)
                )
            }
            TensorOp::CommitCopies => "commit copies".into(),
            TensorOp::AwaitCopies(left) => format!("await copies but {left}"),
            TensorOp::Multiply(product) => {
                let [rows, columns] = [0, 1].map(|side| {
                    word(product.array, &product.starts[side])
                        + if product.across[side] { " across" } else { "" }
                });
                let sums: Vec<_> = product.sums.iter().map(|&sum| self.variable(sum)).collect();
                format!("{} += {} product of {rows} and {columns}", sums.join(", "), product.half.name())
            }
            TensorOp::AwaitProducts(left) => format!("await products but {left}"),
        }
    }

    fn atomic(&self, place: &Place, op: &AtomicOp, result: Option<VariableId>) -> String {
        let (name, operands) = match op {
            AtomicOp::Load => ("load".into(), vec![]),
            AtomicOp::Store(value) => ("store".into(), vec![value]),
            AtomicOp::Update(op, value) => (word(op), vec![value]),
            AtomicOp::CompareExchange(expected, new) => ("compare_exchange".into(), vec![expected, new]),
        };
        let declared = result.and_then(|result| self.function.variables.get(result.0 as usize));
        let ty = operands.first().map(|value| value.ty).or(declared.map(|variable| variable.ty));
        let place = self.place(place, ty.unwrap_or(ScalarType::U32));
        let operands = list([place].into_iter().chain(operands.into_iter().map(|value| self.expr(value))));
        let target = result.map_or(String::new(), |result| format!("{} = ", self.variable(result)));
        format!("{target}atomic {name}({operands})")
    }

    fn parallel_heading(&self, axes: &[Axis], reductions: &[(VariableId, ReduceOp)]) -> String {
        let axes =
            axes.iter().map(|axis| format!("{} < {}", self.variable(axis.counter), self.expr(&axis.count)));
        let reductions =
            reductions.iter().map(|(variable, op)| format!("{} into {}", word(op), self.variable(*variable)));
        list(axes.chain(reductions))
    }

    fn expr(&self, expr: &Expr) -> String {
        let ty = expr.ty.name();
        match &expr.kind {
            ExprKind::Constant(bits) if expr.ty == ScalarType::Bool => expr.ty.format(*bits),
            ExprKind::Constant(bits) => format!("{}_{ty}", expr.ty.format(*bits)),
            ExprKind::Variable(variable) => self.variable(*variable),
            ExprKind::Argument(index) => match self.parameters.get(*index as usize) {
                Some(Parameter { name, kind: ParameterKind::Buffer { .. } }) => format!("{name}.len()"),
                Some(parameter) => parameter.name.clone(),
                None => format!("argument({index})"),
            },
            ExprKind::Captured(offset) => format!("@{offset}"),
            ExprKind::Load(place) => self.place(place, expr.ty),
            ExprKind::Unary(UnaryOp::Negate, operand) => format!("-{}", self.operand(operand)),
            ExprKind::Unary(UnaryOp::Not, operand) => format!("!{}", self.operand(operand)),
            ExprKind::Unary(UnaryOp::FromHalf(half), bits) => {
                format!("from_{}({})", half.name(), self.expr(bits))
            }
            ExprKind::Unary(UnaryOp::ToHalf(half), value) => {
                format!("to_{}({})", half.name(), self.expr(value))
            }
            ExprKind::Unary(op, operand) => format!("{}({})", word(op), self.expr(operand)),
            ExprKind::Binary(op, left, right) => match symbol(*op) {
                Some(symbol) => format!("{} {symbol} {}", self.operand(left), self.operand(right)),
                None => format!("{}({}, {})", word(op), self.expr(left), self.expr(right)),
            },
            ExprKind::Select(operands) => format!("select({})", self.exprs(&operands[..])),
            ExprKind::Cast(operand) => format!("{} as {ty}", self.operand(operand)),
            ExprKind::Bitcast(operand) => format!("bitcast<{ty}>({})", self.expr(operand)),
            ExprKind::Math(function, operands) => format!("{}({})", function.name(), self.exprs(operands)),
            ExprKind::Query(query) => format!("{query:?}"),
            ExprKind::Machine(op, operands) => format!("{op:?}({})", self.exprs(operands)),
        }
    }

    fn operand(&self, expr: &Expr) -> String {
        match expr.kind {
            ExprKind::Binary(op, ..) if symbol(op).is_some() => format!("({})", self.expr(expr)),
            ExprKind::Cast(_) => format!("({})", self.expr(expr)),
            _ => self.expr(expr),
        }
    }

    fn exprs(&self, exprs: &[Expr]) -> String {
        list(exprs.iter().map(|expr| self.expr(expr)))
    }

    fn place(&self, place: &Place, ty: ScalarType) -> String {
        let memory = match place.memory {
            Memory::Array(array) => self.array(array),
            Memory::Area(Area::Buffer(index)) => match self.parameters.get(index as usize) {
                Some(parameter) => format!("{}<{}>", parameter.name, ty.name()),
                None => format!("buffer({index})<{}>", ty.name()),
            },
            Memory::Area(area) => format!("{}<{}>", word(&area), ty.name()),
        };
        format!("{memory}[{}]", self.exprs(&place.indices))
    }

    fn variable(&self, id: VariableId) -> String {
        match self.function.variables.get(id.0 as usize) {
            Some(variable) if !variable.name.is_empty() => format!("{}.{}", variable.name, id.0),
            _ => format!("_{}", id.0),
        }
    }

    fn array(&self, id: ArrayId) -> String {
        format!("{}#{}", self.function.arrays.get(id.0 as usize).map_or("", |array| &array.name), id.0)
    }
}

fn word(variant: &impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn symbol(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::ShiftRight => ">>",
        BinaryOp::Equal => "==",
        BinaryOp::NotEqual => "!=",
        BinaryOp::Less => "<",
        BinaryOp::LessEqual => "<=",
        BinaryOp::Min | BinaryOp::Max | BinaryOp::RotateLeft => return None,
    })
}

/// One statement of a function, without its blocks.
pub(crate) fn heading(function: &Function, statement: &Statement) -> String {
    Printer { function, parameters: &[] }.statement(statement)
}
