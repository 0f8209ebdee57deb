//! The hashes that name a kernel.
//!
//! Both hash a stream of words and numbers in prefix order, each list led by its length. The words are spelt out
//! here, so that renaming or reordering the IR's variants changes nothing.

use crate::ir::{
    Area, BinaryOp, Expr, ExprKind, Function, Half, Kernel, Level, Memory, Place, PointerWidth, ReduceOp,
    ScalarType, Statement, Storage, UnaryOp, for_each_statement,
};
use kernel_abi::fault::MessagePart;
use kernel_abi::{ContextLayout, Digest, ParameterKind};
use sha2::{Digest as _, Sha256};

/// Changes whenever the encoding, the stop points or the layout of any kernel does.
const VERSION: u32 = 1;

/// The hash of what a kernel means and how its context is laid out. `source` is its function, renumbered.
pub(super) fn identity(kernel: &Kernel, source: &Function, layout: &ContextLayout) -> Digest {
    Encoder::meaning(kernel, source, layout).finish()
}

/// The hash of all that generated code depends on, other than lines and columns.
pub(super) fn fingerprint(kernel: &Kernel, source: &Function, layout: &ContextLayout) -> Digest {
    let mut encoder = Encoder::meaning(kernel, source, layout);
    encoder.word(&kernel.name).number(kernel.width == PointerWidth::Bits64);
    for parameter in &kernel.parameters {
        encoder
            .word(&parameter.name)
            .number(matches!(parameter.kind, ParameterKind::Scalar { specialize: true, .. }));
    }
    encoder.list(&source.variables, |encoder, variable| encoder.word(&variable.name));
    encoder.list(&source.arrays, |encoder, array| encoder.word(&array.name));
    encoder.list(&kernel.faults, |encoder, site| {
        encoder.list(&site.message, |encoder, part| match part {
            MessagePart::Text(text) => encoder.word("text").word(text),
            MessagePart::Operand(index, ty) => encoder.word(ty.name()).number(*index),
        })
    });
    for_each_statement(&source.body, &mut |statement| {
        if let Statement::Check { site, .. } = statement {
            encoder.number(*site);
        }
    });
    encoder.finish()
}

struct Encoder(Vec<u8>);

impl Encoder {
    fn meaning(kernel: &Kernel, source: &Function, layout: &ContextLayout) -> Self {
        let mut encoder = Self(Vec::new());
        encoder.word("kernel").number(VERSION).number(kernel.fast_math);
        encoder.list(&kernel.parameters, |encoder, parameter| match parameter.kind {
            ParameterKind::Scalar { ty, .. } => encoder.word(ty.name()),
            ParameterKind::Buffer { element_bytes, mutable } => {
                encoder.word("buffer").number(element_bytes).number(mutable)
            }
        });
        encoder.list(&source.variables, |encoder, variable| encoder.word(variable.ty.name()));
        encoder.list(&source.arrays, |encoder, array| {
            encoder
                .word(array.element.name())
                .list(&array.dimensions, |encoder, &length| encoder.number(length));
            let table = if let Storage::Constant(table) = &array.storage { &table[..] } else { &[] };
            encoder.list(table, |encoder, &bits| encoder.value(array.element, bits))
        });
        encoder.list(&source.results, |encoder, result| encoder.number(result.0));
        encoder.list(&source.body, Self::statement).layout(layout);
        encoder
    }

    fn finish(&self) -> Digest {
        Digest(Sha256::digest(&self.0).into())
    }

    /// Zigzag LEB128.
    fn number(&mut self, number: impl Into<i128>) -> &mut Self {
        let number = number.into();
        let mut rest = ((number << 1) ^ (number >> 127)) as u128;
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
        self
    }

    fn word(&mut self, word: &str) -> &mut Self {
        self.number(word.len() as u64).0.extend(word.as_bytes());
        self
    }

    fn list<T>(&mut self, items: &[T], item: impl for<'a> Fn(&'a mut Self, &T) -> &'a mut Self) -> &mut Self {
        items.iter().fold(self.number(items.len() as u64), item)
    }

    /// An integer by its value, so that `-1isize` is the same for every word size.
    fn value(&mut self, ty: ScalarType, bits: u64) -> &mut Self {
        self.number(if ty.is_float() { bits.into() } else { ty.number(bits) })
    }

    fn layout(&mut self, layout: &ContextLayout) -> &mut Self {
        self.number(layout.bytes).list(&layout.slots, |encoder, slot| {
            encoder.number(slot.offset).word(slot.ty.name()).number(slot.length.unwrap_or(0))
        });
        self.list(&layout.results, |encoder, &slot| encoder.number(slot));
        self.list(&layout.points, |encoder, point| {
            encoder.number(point.parallel_loop.map_or(-1, i64::from));
            encoder.list(&point.live, |encoder, &slot| encoder.number(slot))
        });
        self.list(&layout.loops, |encoder, parallel| {
            encoder.list(&parallel.axes, |encoder, axis| encoder.number(axis.counter).number(axis.count));
            encoder.list(&parallel.reductions, |encoder, reduction| {
                encoder.number(reduction.offset).fold(reduction.op)
            })
        })
    }

    fn statement(&mut self, statement: &Statement) -> &mut Self {
        match statement {
            Statement::Assign(variable, value) => self.word("assign").number(variable.0).expr(value),
            Statement::Store(place, value) => self.word("store").place(place).expr(value),
            Statement::Fill(array, value) => self.word("fill").number(array.0).expr(value),
            Statement::Reduce(variable, op, value) => {
                self.word("reduce").number(variable.0).fold(*op).expr(value)
            }
            Statement::Update(place, op, value) => self.word("update").place(place).fold(*op).expr(value),
            // What a fault's message shows is no part of the meaning.
            Statement::Check { condition, .. } => self.word("check").expr(condition),
            Statement::If { condition, .. } => self.word("if").expr(condition),
            Statement::Scope { .. } => self.word("scope"),
            Statement::Loop { .. } => self.word("loop"),
            Statement::For { counter, start, end, .. } => {
                self.word("for").number(counter.0).expr(start).expr(end)
            }
            Statement::Break(label) => self.word("break").number(label.0),
            Statement::Continue(label) => self.word("continue").number(label.0),
            Statement::Return => self.word("return"),
            Statement::Parallel(parallel) => self
                .word(if parallel.level == Level::Lanes { "lanes" } else { "parallel" })
                .list(&parallel.axes, |encoder, axis| encoder.number(axis.counter.0).expr(&axis.count))
                .list(&parallel.reductions, |encoder, (variable, op)| encoder.number(variable.0).fold(*op)),
            Statement::Checkpoint => self.word("checkpoint"),
            Statement::Poll { .. }
            | Statement::Commit(_)
            | Statement::Atomic { .. }
            | Statement::LoadWords { .. }
            | Statement::Prefetch(..)
            | Statement::Tensor(_)
            | Statement::Nap(_)
            | Statement::Fence
            | Statement::Barrier { .. } => {
                unreachable!("source IR has no {statement:?}")
            }
        };
        statement.blocks().fold(self, |encoder, block| encoder.list(block, Self::statement))
    }

    fn place(&mut self, place: &Place) -> &mut Self {
        match place.memory {
            Memory::Array(array) => self.word("array").number(array.0),
            Memory::Area(Area::Buffer(index)) => self.word("buffer").number(index),
            Memory::Area(area) => unreachable!("source IR has no {area:?}"),
        };
        self.list(&place.indices, Self::expr)
    }

    fn fold(&mut self, op: ReduceOp) -> &mut Self {
        self.word(binary_word(op.into()))
    }

    fn expr(&mut self, expr: &Expr) -> &mut Self {
        self.word(expr.ty.name());
        match &expr.kind {
            ExprKind::Constant(bits) => self.word("constant").value(expr.ty, *bits),
            ExprKind::Variable(variable) => self.word("variable").number(variable.0),
            ExprKind::Argument(index) => self.word("argument").number(*index),
            ExprKind::Load(place) => self.word("load").place(place),
            ExprKind::Unary(op, operand) => self.word(unary_word(*op)).expr(operand),
            ExprKind::Binary(op, left, right) => self.word(binary_word(*op)).expr(left).expr(right),
            ExprKind::Select(operands) => self.word("select").list(&operands[..], Self::expr),
            ExprKind::Cast(operand) => self.word("as").expr(operand),
            ExprKind::Bitcast(operand) => self.word("bits").expr(operand),
            ExprKind::Math(function, operands) => self.word(function.name()).list(operands, Self::expr),
            ExprKind::Captured(_) | ExprKind::Query(_) | ExprKind::Machine(..) => {
                unreachable!("source IR has no {expr:?}")
            }
        }
    }
}

fn unary_word(op: UnaryOp) -> &'static str {
    match op {
        UnaryOp::Negate => "neg",
        UnaryOp::Not => "not",
        UnaryOp::Abs => "abs",
        UnaryOp::CountOnes => "count_ones",
        UnaryOp::LeadingZeros => "leading_zeros",
        UnaryOp::TrailingZeros => "trailing_zeros",
        UnaryOp::ReverseBits => "reverse_bits",
        UnaryOp::FromHalf(Half::F16) => "from_f16",
        UnaryOp::FromHalf(Half::Bf16) => "from_bf16",
        UnaryOp::ToHalf(Half::F16) => "to_f16",
        UnaryOp::ToHalf(Half::Bf16) => "to_bf16",
    }
}

fn binary_word(op: BinaryOp) -> &'static str {
    match op {
        BinaryOp::Add => "+",
        BinaryOp::Subtract => "-",
        BinaryOp::Multiply => "*",
        BinaryOp::Divide => "/",
        BinaryOp::Remainder => "%",
        BinaryOp::Min => "min",
        BinaryOp::Max => "max",
        BinaryOp::And => "&",
        BinaryOp::Or => "|",
        BinaryOp::Xor => "^",
        BinaryOp::ShiftLeft => "<<",
        BinaryOp::ShiftRight => ">>",
        BinaryOp::RotateLeft => "rotate_left",
        BinaryOp::Equal => "==",
        BinaryOp::NotEqual => "!=",
        BinaryOp::Less => "<",
        BinaryOp::LessEqual => "<=",
    }
}
