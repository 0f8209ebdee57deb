//! Operators.

use super::{Checker, Class};
use crate::front::library;
use crate::front::tree::{Kind, Node, Operator};
use crate::front::types::{Bound, Head, Type};
use crate::ir::{BinaryOp, UnaryOp};
use proc_macro2::Span;
use syn::BinOp;
use syn::spanned::Spanned;

/// An operator whose types are still to be related.
pub(super) struct Pending {
    operation: Operation,
    operands: Vec<Type>,
    result: Type,
    span: Span,
}

#[derive(Clone, Copy)]
enum Operation {
    Unary(UnaryOp),
    Binary(BinaryOp),
    Compound(BinaryOp),
}

impl Checker<'_> {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Node {
        let (operand, span) = (self.expression(&unary.expr, None), unary.op.span());
        let op = match unary.op {
            syn::UnOp::Not(_) => UnaryOp::Not,
            syn::UnOp::Neg(_) => UnaryOp::Negate,
            _ => return Node { span, ..self.deref(operand) },
        };
        let ty = self.operator_type(Operation::Unary(op), vec![operand.ty.clone()], span);
        Node::new(Kind::Unary(op, Box::new(operand)), ty, span)
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Node {
        if let BinOp::And(_) | BinOp::Or(_) = binary.op {
            let op = if matches!(binary.op, BinOp::And(_)) { BinaryOp::And } else { BinaryOp::Or };
            let left = self.expect(&binary.left, &Type::boolean());
            let diverges = self.diverges;
            let right = Box::new(self.expect(&binary.right, &Type::boolean()));
            self.diverges = diverges;
            return left.wrap(Type::boolean(), |left| Kind::Lazy(op, left, right));
        }
        let (left, right) = (self.expression(&binary.left, None), self.expression(&binary.right, None));
        let swapped = matches!(binary.op, BinOp::Gt(_) | BinOp::Ge(_));
        match operation_of(binary.op) {
            Some(Operation::Binary(op)) => self.operation(Operator { op, swapped }, left, right),
            Some(operation @ Operation::Compound(op)) => {
                self.operator_type(operation, vec![left.ty.clone(), right.ty.clone()], binary.op.span());
                left.wrap(Type::unit(), |left| Kind::Compound(op, left, Box::new(right)))
            }
            _ => self.mistyped(binary.op.span(), "this operator is unknown"),
        }
    }

    pub(super) fn operation(&mut self, operator: Operator, left: Node, right: Node) -> Node {
        let ty = self.operator_type(
            Operation::Binary(operator.op),
            vec![left.ty.clone(), right.ty.clone()],
            left.span,
        );
        left.wrap(ty, |left| Kind::Binary(operator, left, Box::new(right)))
    }

    fn operator_type(&mut self, operation: Operation, operands: Vec<Type>, span: Span) -> Type {
        let result = match operation {
            Operation::Binary(op) if op.is_comparison() => Type::boolean(),
            Operation::Compound(_) => Type::unit(),
            _ => self.inference.unknown(),
        };
        let pending = Pending { operation, operands, result: result.clone(), span };
        if !self.solve(&pending, false) {
            self.pending.push(pending);
        }
        result
    }

    /// Relates the types of the operators whose operands are known by now. With `guess`, the first of the others
    /// is taken to have operands of one type.
    pub(super) fn solve_operators(&mut self, guess: bool) -> bool {
        let mut waiting = std::mem::take(&mut self.pending);
        let count = waiting.len();
        loop {
            let before = waiting.len();
            waiting.retain(|pending| !self.solve(pending, false));
            if !self.unit.solve_bounds(&mut self.inference) && waiting.len() == before {
                break;
            }
        }
        if guess && let Some(index) = waiting.iter().position(|pending| self.solve(pending, true)) {
            waiting.remove(index);
        }
        self.pending = waiting;
        self.pending.len() < count
    }

    pub(super) fn settle_operators(&mut self) {
        while self.solve_operators(true) {}
    }

    fn solve(&mut self, pending: &Pending, guess: bool) -> bool {
        let Pending { operation, operands, result, span } = pending;
        let values: Vec<_> = operands.iter().map(|ty| self.inference.peeled(ty)).collect();
        let (left, right) = (&values[0], &values[values.len() - 1]);
        let comparison = matches!(operation, Operation::Binary(op) if op.is_comparison());
        if values.iter().any(|ty| matches!(ty.head, Head::Error | Head::Never)) {
            let diverges = values.iter().all(|ty| ty.head != Head::Error);
            let first = if left.head == Head::Never { right } else { left };
            self.inference.unify(result, &if diverges { first.clone() } else { Type::error() });
            return true;
        }
        if values.iter().any(Type::is_defined) {
            // A literal beside a `u128` is one, unless it is the amount of a shift.
            let shifts = matches!(operation, Operation::Binary(op) | Operation::Compound(op) if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight));
            if values
                .iter()
                .all(|ty| ty.head == Head::WIDE || self.inference.class(ty) == Some(Class::Integer))
                && !shifts
            {
                self.require(right, left, *span);
            }
            let (left, right) = (&self.inference.shallow(left), &self.inference.shallow(right));
            if !comparison {
                return self.solve_overloaded(pending, operands);
            }
            if self.unit.implements("PartialEq", &values[..1])
                || left.head != right.head
                    && self.inference.class(left).or(self.inference.class(right)) != Some(Class::Any)
            {
                return self.solve_overloaded(pending, &values);
            }
        }
        if !guess && values.iter().any(|ty| self.is_unknown(ty)) {
            return false;
        }
        match (operation, left.head, right.head) {
            (Operation::Binary(op) | Operation::Compound(op), ..)
                if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) => {}
            (_, Head::Array, Head::Slice) | (_, Head::Slice, Head::Array) => {
                self.require(&right.inner(), &left.inner(), *span)
            }
            _ => self.require(right, left, *span),
        }
        if !comparison && !matches!(operation, Operation::Compound(_)) {
            self.require(left, result, *span);
        }
        true
    }

    /// Leaves the operator to the `impl` of its trait.
    fn solve_overloaded(&mut self, pending: &Pending, operands: &[Type]) -> bool {
        let (name, has_output) = match pending.operation {
            Operation::Unary(op) => (library::unary_trait(op).0, true),
            Operation::Binary(BinaryOp::Equal | BinaryOp::NotEqual) => ("PartialEq".to_owned(), false),
            Operation::Binary(op) if op.is_comparison() => ("PartialOrd".to_owned(), false),
            Operation::Binary(op) => (library::binary_trait(op, false).0, true),
            Operation::Compound(op) => (library::binary_trait(op, true).0, false),
        };
        let left = self.inference.resolve(&operands[0]);
        let (id, output) = (self.unit.standard_trait(&name), self.inference.unknown());
        let associated = Vec::from_iter(has_output.then(|| ("Output".to_owned(), output.clone())));
        let bound = Bound { associated, needed: Some(pending.span), ..Bound::new(id, operands) };
        self.unit.require_bound(&mut self.inference, bound);
        if has_output {
            // An operator on a type parameter gives that parameter, and not only its argument.
            let same = self.inference.resolve(&output) == left;
            self.require(if same { &left } else { &output }, &pending.result, pending.span);
        }
        true
    }
}

fn operation_of(op: BinOp) -> Option<Operation> {
    macro_rules! operations {
        ($($plain:ident $compound:ident $op:ident,)*) => {
            match op {
                $(BinOp::$plain(_) => Operation::Binary(BinaryOp::$op), BinOp::$compound(_) => Operation::Compound(BinaryOp::$op),)*
                BinOp::Eq(_) => Operation::Binary(BinaryOp::Equal),
                BinOp::Ne(_) => Operation::Binary(BinaryOp::NotEqual),
                BinOp::Lt(_) | BinOp::Gt(_) => Operation::Binary(BinaryOp::Less),
                BinOp::Le(_) | BinOp::Ge(_) => Operation::Binary(BinaryOp::LessEqual),
                _ => return None,
            }
        };
    }
    Some(operations! {
        Add AddAssign Add, Sub SubAssign Subtract, Mul MulAssign Multiply, Div DivAssign Divide,
        Rem RemAssign Remainder, BitAnd BitAndAssign And, BitOr BitOrAssign Or, BitXor BitXorAssign Xor,
        Shl ShlAssign ShiftLeft, Shr ShrAssign ShiftRight,
    })
}
