//! Operators and assignments.

use super::{Checker, Class, without_parentheses};
use crate::front::library;
use crate::front::tree::{Kind, Node, Operator, Pattern};
use crate::front::types::{Head, Type};
use crate::ir::{BinaryOp, UnaryOp};
use proc_macro2::Span;
use syn::BinOp;
use syn::spanned::Spanned;

/// An operator whose types are still to be related.
pub(super) struct Pending {
    form: Form,
    operands: Vec<Type>,
    result: Type,
    span: Span,
}

#[derive(Clone, Copy)]
enum Form {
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
        let ty = self.operator_type(Form::Unary(op), vec![operand.ty.clone()], span);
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
        match form(binary.op) {
            Some(Form::Binary(op)) => self.operation(Operator { op, swapped }, left, right),
            Some(form @ Form::Compound(op)) => {
                self.operator_type(form, vec![left.ty.clone(), right.ty.clone()], binary.op.span());
                left.wrap(Type::unit(), |left| Kind::Compound(op, left, Box::new(right)))
            }
            _ => self.mistyped(binary.op.span(), "this operator is unknown"),
        }
    }

    pub(super) fn operation(&mut self, operator: Operator, left: Node, right: Node) -> Node {
        let ty =
            self.operator_type(Form::Binary(operator.op), vec![left.ty.clone(), right.ty.clone()], left.span);
        left.wrap(ty, |left| Kind::Binary(operator, left, Box::new(right)))
    }

    fn operator_type(&mut self, form: Form, operands: Vec<Type>, span: Span) -> Type {
        let result = match form {
            Form::Binary(op) if op.is_comparison() => Type::boolean(),
            Form::Compound(_) => Type::unit(),
            _ => self.inference.unknown(),
        };
        let pending = Pending { form, operands, result: result.clone(), span };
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
            if waiting.len() == before {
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
        let Pending { form, operands, result, span } = pending;
        let values: Vec<_> = operands.iter().map(|ty| self.inference.peeled(ty)).collect();
        let (left, right) = (&values[0], &values[values.len() - 1]);
        let comparison = matches!(form, Form::Binary(op) if op.is_comparison());
        if values.iter().any(|ty| matches!(ty.head, Head::Error | Head::Never)) {
            let diverges = values.iter().all(|ty| ty.head != Head::Error);
            let first = if left.head == Head::Never { right } else { left };
            self.inference.unify(result, &if diverges { first.clone() } else { Type::error() });
            return true;
        }
        if !comparison && values.iter().any(|ty| matches!(ty.head, Head::Struct(_) | Head::Enum(_))) {
            return self.solve_overloaded(pending);
        }
        if !guess && values.iter().any(|ty| self.is_unknown(ty)) {
            return false;
        }
        match (form, left.head, right.head) {
            (Form::Binary(op) | Form::Compound(op), ..)
                if matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight) => {}
            (_, Head::Array, Head::Slice) | (_, Head::Slice, Head::Array) => {
                self.require(&right.inner(), &left.inner(), *span)
            }
            _ => self.require(right, left, *span),
        }
        if !comparison && !matches!(form, Form::Compound(_)) {
            self.require(left, result, *span);
        }
        true
    }

    /// Looks for the one `impl` of the operator's trait that fits.
    fn solve_overloaded(&mut self, pending: &Pending) -> bool {
        let (trait_name, method) = match pending.form {
            Form::Unary(op) => library::unary_trait(op),
            Form::Binary(op) => library::binary_trait(op, false),
            Form::Compound(op) => library::binary_trait(op, true),
        };
        let left = self.inference.resolve(&pending.operands[0]);
        let owners = match self.inference.class(&left) {
            Some(Class::Any) => return false,
            Some(class) => library::scalars(self.unit.width)
                .map(Type::from)
                .into_iter()
                .filter(|ty| class.admits(ty.head))
                .collect(),
            None => vec![left],
        };
        let mut fitting = Vec::new();
        for owner in owners {
            for (_, prototype) in self.unit.operator_functions(&owner, &trait_name, &method) {
                let mut others = pending.operands.iter().zip(&prototype.parameters).skip(1);
                if others.all(|(ty, known)| self.inference.could_be(ty, known)) {
                    fitting.push((owner.clone(), prototype));
                }
            }
        }
        match fitting.as_slice() {
            [] => {
                let problem = format!("no `impl {trait_name}` under `#[kernel]` fits these operands");
                self.unit.diagnostics.refuse(
                    pending.span,
                    problem,
                    "put the `impl` into the `#[kernel] mod`, or call a method",
                );
                self.inference.unify(&pending.result, &Type::error());
            }
            [(owner, prototype)] => {
                let known = [owner].into_iter().chain(prototype.parameters.iter().skip(1));
                pending
                    .operands
                    .iter()
                    .zip(known)
                    .for_each(|(ty, known)| self.require(ty, known, pending.span));
                self.require(&prototype.result, &pending.result, pending.span);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn assign(&mut self, assign: &syn::ExprAssign) -> Node {
        if !is_destructuring(&assign.left) {
            let place = self.expression(&assign.left, None);
            let value = Box::new(self.expect(&assign.right, &place.ty.clone()));
            return place.wrap(Type::unit(), |place| Kind::Assign(place, value));
        }
        let (mut statements, span) = (Vec::new(), assign.eq_token.span);
        let (pattern, ty) = self.assignee(&assign.left, &mut statements);
        let value = Some(Box::new(self.expect(&assign.right, &ty)));
        statements.insert(0, Node::new(Kind::Let { pattern, value, otherwise: None }, Type::unit(), span));
        Node::new(Kind::Block(statements, None), Type::unit(), span)
    }

    /// Turns the left of `(a, b) = ..` into a pattern of temporaries, and an assignment from each.
    fn assignee(&mut self, expr: &syn::Expr, assignments: &mut Vec<Node>) -> (Pattern, Type) {
        let mut parts = |checker: &mut Self, parts: &syn::punctuated::Punctuated<_, _>| -> (Vec<_>, Vec<_>) {
            let parts = parts.iter().map(|part| checker.assignee(part, assignments));
            parts.enumerate().map(|(index, (pattern, ty))| ((index, pattern), ty)).unzip()
        };
        match without_parentheses(expr) {
            syn::Expr::Infer(_) => (Pattern::Any, self.inference.unknown()),
            syn::Expr::Tuple(tuple) => {
                let (patterns, types) = parts(self, &tuple.elems);
                (Pattern::Fields(patterns), Type::new(Head::Tuple, types))
            }
            syn::Expr::Array(array) => {
                let ((patterns, types), element) = (parts(self, &array.elems), self.inference.unknown());
                types.iter().for_each(|ty| self.require(ty, &element, array.bracket_token.span.join()));
                (Pattern::Elements(patterns), self.array_type(element, types.len()))
            }
            expr @ (syn::Expr::Struct(_) | syn::Expr::Call(_) | syn::Expr::Range(_)) => {
                self.refuse(
                    expr,
                    "kernels can assign only to whole tuples and arrays of places",
                    "assign each part by itself",
                );
                (Pattern::Any, Type::error())
            }
            expr => {
                let place = self.expression(expr, None);
                let ty = place.ty.clone();
                let (pattern, value) = self.temporary(ty.clone(), place.span);
                assignments.push(place.wrap(Type::unit(), |place| Kind::Assign(place, Box::new(value))));
                (pattern, ty)
            }
        }
    }
}

fn is_destructuring(expr: &syn::Expr) -> bool {
    use syn::Expr::{Array, Call, Infer, Struct, Tuple};
    matches!(without_parentheses(expr), Tuple(_) | Array(_) | Infer(_) | Struct(_) | Call(_))
}

fn form(op: BinOp) -> Option<Form> {
    macro_rules! forms {
        ($($plain:ident $compound:ident $op:ident,)*) => {
            match op {
                $(BinOp::$plain(_) => Form::Binary(BinaryOp::$op), BinOp::$compound(_) => Form::Compound(BinaryOp::$op),)*
                BinOp::Eq(_) => Form::Binary(BinaryOp::Equal),
                BinOp::Ne(_) => Form::Binary(BinaryOp::NotEqual),
                BinOp::Lt(_) | BinOp::Gt(_) => Form::Binary(BinaryOp::Less),
                BinOp::Le(_) | BinOp::Ge(_) => Form::Binary(BinaryOp::LessEqual),
                _ => return None,
            }
        };
    }
    Some(forms! {
        Add AddAssign Add, Sub SubAssign Subtract, Mul MulAssign Multiply, Div DivAssign Divide,
        Rem RemAssign Remainder, BitAnd BitAndAssign And, BitOr BitOrAssign Or, BitXor BitXorAssign Xor,
        Shl ShlAssign ShiftLeft, Shr ShrAssign ShiftRight,
    })
}
