//! Expressions. Each is printed so that a method call may follow it, and with a type that needs no inference.
//!
//! Integer arithmetic uses the `wrapping_` methods, so the user's profile cannot change it.

use super::emit;
use super::function::{Printer, area_name};
use kernel_abi::gpu::Input;
use kernel_compiler::cpu::{FUSES, WIDTH};
use kernel_compiler::ir::{Area, BinaryOp, Expr, ExprKind, Memory, Place, Query, ScalarType, UnaryOp};

impl Printer<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) {
        let ty = expr.ty;
        match &expr.kind {
            ExprKind::Constant(bits) => self.constant(ty, *bits),
            ExprKind::Variable(variable) => emit!(self.text, "v{}", variable.0),
            ExprKind::Argument(index) => emit!(self.text, "p{index}{}", ty.name()),
            ExprKind::Captured(offset) => emit!(self.text, "c{offset}{}", ty.name()),
            ExprKind::Load(place) => self.access("get", ty, place, &[]),
            ExprKind::Unary(op, operand) => self.unary(*op, operand),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Select(operands) => {
                let [condition, then, otherwise] = &**operands;
                self.between("(if ", condition, " { ");
                self.between("", then, " } else { ");
                self.between("", otherwise, " })");
            }
            ExprKind::Cast(operand) => {
                self.between("(", operand, if operand.ty == ScalarType::Bool { " as u8" } else { "" });
                emit!(self.text, " as {})", ty.name());
            }
            ExprKind::Bitcast(operand) if ty.is_float() => {
                emit!(self.text, "{}::from_bits", ty.name());
                self.between("(", operand, " as _)");
            }
            ExprKind::Bitcast(operand) => {
                self.between("(", operand, if operand.ty.is_float() { ".to_bits()" } else { "" });
                emit!(self.text, " as {})", ty.name());
            }
            ExprKind::Math(function, operands) => self.method(&operands[0], function.name(), &operands[1..]),
            ExprKind::Query(Query::Input(Input::Origin)) => self.text.push_str("start"),
            ExprKind::Query(Query::Input(Input::Epoch)) => self.text.push_str("epoch"),
            ExprKind::Query(Query::Input(Input::Halting)) => self.text.push_str("halting"),
            ExprKind::Query(Query::Input(Input::End)) => self.text.push_str("end"),
            ExprKind::Query(Query::Input(Input::Groups)) => self.text.push_str("(company as u32)"),
            ExprKind::Query(Query::Setting(WIDTH)) => self.text.push_str("width"),
            ExprKind::Query(Query::Setting(FUSES)) => self.text.push_str("FUSES"),
            ExprKind::Query(_) | ExprKind::Machine(..) => unreachable!("only a GPU has `{expr}`"),
        }
    }

    pub(super) fn constant(&mut self, ty: ScalarType, bits: u64) {
        let name = ty.name();
        match ty {
            ScalarType::Bool => self.text.push_str(if bits == 0 { "false" } else { "true" }),
            _ if ty.is_float() && !ty.float(bits).is_finite() => {
                emit!(self.text, "{name}::from_bits({bits})")
            }
            _ => match ty.format(bits) {
                number if number.starts_with('-') => emit!(self.text, "({number}{name})"),
                number => emit!(self.text, "{number}{name}"),
            },
        }
    }

    /// A call of a helper that takes memory, an index and then these values.
    pub(super) fn access(&mut self, helper: &str, ty: ScalarType, place: &Place, values: &[&Expr]) {
        match place.memory {
            Memory::Area(Area::Pauses) => emit!(self.text, "{helper}_paused("),
            _ => emit!(self.text, "{helper}::<{}>(", ty.name()),
        }
        let dimensions: &[u32] = match place.memory {
            Memory::Area(area) => {
                self.text.push_str(&area_name(area));
                &[]
            }
            Memory::Array(array) => {
                emit!(self.text, "a{}", array.0);
                &self.function[array].dimensions[1..]
            }
        };
        // Each index is in bounds, so this arithmetic cannot overflow.
        self.text.push_str(", ");
        for (position, index) in place.indices.iter().enumerate() {
            self.between(if position == 0 { "" } else { " + " }, index, " as usize");
            if position < dimensions.len() {
                emit!(self.text, " * {}", dimensions[position..].iter().product::<u32>());
            }
        }
        values.iter().for_each(|value| self.between(", ", value, ""));
        self.text.push(')');
    }

    fn between(&mut self, before: &str, expr: &Expr, after: &str) {
        self.text.push_str(before);
        self.expr(expr);
        self.text.push_str(after);
    }

    fn method(&mut self, receiver: &Expr, name: &str, operands: &[Expr]) {
        self.between("", receiver, ".");
        self.text.push_str(name);
        self.text.push('(');
        operands.iter().for_each(|operand| self.between("", operand, ","));
        self.text.push(')');
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr) {
        let name = match op {
            UnaryOp::Not => return self.between("(!", operand, ")"),
            UnaryOp::Negate if operand.ty.is_float() => return self.between("(-", operand, ")"),
            UnaryOp::Abs if operand.ty.is_float() => "abs",
            UnaryOp::Abs if !operand.ty.is_signed() => return self.expr(operand),
            UnaryOp::Abs => "wrapping_abs",
            UnaryOp::Negate => "wrapping_neg",
            UnaryOp::CountOnes => "count_ones",
            UnaryOp::LeadingZeros => "leading_zeros",
            UnaryOp::TrailingZeros => "trailing_zeros",
            UnaryOp::FromHalf(_) | UnaryOp::ToHalf(_) => {
                unreachable!("conversions of 16-bit floats are written out")
            }
            UnaryOp::ReverseBits => "reverse_bits",
        };
        self.method(operand, name, &[]);
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) {
        let (symbol, method) = match op {
            BinaryOp::Add => (Some(" + "), Some("wrapping_add")),
            BinaryOp::Subtract => (Some(" - "), Some("wrapping_sub")),
            BinaryOp::Multiply => (Some(" * "), Some("wrapping_mul")),
            BinaryOp::Divide => (Some(" / "), Some("wrapping_div")),
            BinaryOp::Remainder => (Some(" % "), Some("wrapping_rem")),
            BinaryOp::Min => (None, Some("min")),
            BinaryOp::Max => (None, Some("max")),
            BinaryOp::ShiftLeft => (None, Some("wrapping_shl")),
            BinaryOp::ShiftRight => (None, Some("wrapping_shr")),
            BinaryOp::RotateLeft => (None, Some("rotate_left")),
            BinaryOp::And => (Some(" & "), None),
            BinaryOp::Or => (Some(" | "), None),
            BinaryOp::Xor => (Some(" ^ "), None),
            BinaryOp::Equal => (Some(" == "), None),
            BinaryOp::NotEqual => (Some(" != "), None),
            BinaryOp::Less => (Some(" < "), None),
            BinaryOp::LessEqual => (Some(" <= "), None),
        };
        match (symbol, method) {
            (Some(symbol), _) if left.ty.is_float() || method.is_none() => {
                self.between("(", left, symbol);
                self.between("", right, ")");
            }
            (_, method) => self.method(left, method.unwrap_or_default(), std::slice::from_ref(right)),
        }
    }
}
