//! Expressions: the dispatch on their syntax, and those that build or take apart values.

use super::confirmations::Assumption;
use super::{Checker, Class, without_parentheses};
use crate::front::library;
use crate::front::tree::{Kind, Node};
use crate::front::types::{Bound, Bounds, Head, Type};
use crate::ir::ScalarType;
use proc_macro2::Span;
use sha2::{Digest, Sha256};
use syn::Expr;
use syn::spanned::Spanned;

impl Checker<'_> {
    /// Checks an expression. The caller will coerce it to `hint`, which guides closures and coercions inside it.
    pub(super) fn expression(&mut self, expr: &Expr, hint: Option<&Type>) -> Node {
        let expr = without_parentheses(expr);
        if !self.unit.descend(|| expr.span()) {
            return Node::error(Span::call_site());
        }
        let hint = hint.map(|ty| self.inference.shallow(ty)).filter(|ty| !self.is_unknown(ty));
        let node = self.dispatch(expr, hint.as_ref());
        self.diverges |= node.ty.head == Head::Never;
        if matches!(expr, Expr::Call(_) | Expr::Struct(_) | Expr::Path(_)) && !node.is_place() {
            self.assume(Assumption::NoDestructor(node.ty.clone(), node.span));
        }
        self.unit.ascend();
        node
    }

    fn dispatch(&mut self, expr: &Expr, hint: Option<&Type>) -> Node {
        match expr {
            Expr::Lit(literal) => self.literal(&literal.lit),
            Expr::Path(path) => self.path(path, hint),
            Expr::Tuple(tuple) => self.tuple(tuple, hint),
            Expr::Array(array) => self.array(array, hint),
            Expr::Repeat(repeat) => self.repeat(repeat, hint),
            Expr::Struct(literal) => self.struct_literal(literal, hint),
            Expr::Range(range) => self.range(range),
            Expr::Field(field) => self.field(field),
            Expr::Index(index) => self.index(index),
            Expr::Reference(borrow) => {
                let place = self.expression(&borrow.expr, None);
                self.borrow(place, borrow.mutability.is_some())
            }
            Expr::Unary(unary) => self.unary(unary),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Cast(cast) => self.cast(cast),
            Expr::Assign(assign) => self.assign(assign),
            Expr::Call(call) => self.call(call, hint),
            Expr::MethodCall(call) => self.method_call(call, hint),
            Expr::Closure(closure) => self.closure(closure, hint),
            Expr::Block(block) => self.labelled_block(block, hint),
            Expr::Const(constant) => self.block(&constant.block, hint),
            Expr::If(chain) => self.if_chain(chain, hint),
            Expr::Match(arms) => self.match_arms(arms, hint),
            Expr::Try(question) => self.question_mark(question),
            Expr::Loop(plain) => self.plain_loop(plain, hint),
            Expr::While(conditional) => self.while_loop(conditional),
            Expr::ForLoop(counted) => self.for_loop(counted),
            Expr::Break(jump) => self.break_out(jump),
            Expr::Continue(jump) => self.continue_loop(jump),
            Expr::Return(jump) => self.return_from(jump.expr.as_deref(), jump.return_token.span),
            Expr::Macro(call) => self.macro_call(&call.mac, &call.attrs),
            _ => self.unsupported(expr),
        }
    }

    fn unsupported(&mut self, expr: &Expr) -> Node {
        match expr {
            Expr::Unsafe(block) => {
                let fix = "use plain indexing; the compiler removes the checks that it can prove";
                self.refuse(block.unsafe_token, "kernels cannot hold `unsafe` code", fix)
            }
            Expr::RawAddr(_) => self.refuse(expr, "kernels have no raw pointers", "use a reference"),
            Expr::Async(_) | Expr::Await(_) => {
                self.refuse(expr, "kernels cannot be `async`", "await the task on the host")
            }
            Expr::Let(_) | Expr::Infer(_) => self.mistyped(expr.span(), "this is not an expression"),
            _ => self.refuse(
                expr,
                "kernels do not support this expression",
                "see docs/guide/language.md for what they have",
            ),
        }
    }

    pub(super) fn literal(&mut self, literal: &syn::Lit) -> Node {
        let span = literal.span();
        let (digits, class) = match literal {
            syn::Lit::Bool(value) => return Node::boolean(value.value, span),
            syn::Lit::Byte(byte) => return scalar(ScalarType::U8, byte.value().into(), span),
            syn::Lit::Char(character) => {
                let (ty, code) =
                    (self.unit.primitive("char"), scalar(ScalarType::U32, character.value().into(), span));
                return self.variant_value(&ty, 0, vec![code], span);
            }
            syn::Lit::Str(text) => {
                let (ty, text) = (self.unit.library_named(library::STR, "str"), text.value());
                let hash = u64::from_le_bytes(Sha256::digest(&text).as_chunks().0[0]);
                let fields = vec![
                    scalar(ScalarType::U64, hash, span),
                    scalar(self.unit.usize(), text.len() as u64, span),
                ];
                self.unit.texts.insert(hash, text);
                return self.variant_value(&ty, 0, fields, span).borrow(false);
            }
            syn::Lit::ByteStr(text) => {
                let bytes: Vec<_> =
                    text.value().into_iter().map(|byte| scalar(ScalarType::U8, byte.into(), span)).collect();
                let ty = self.array_type(ScalarType::U8.into(), bytes.len());
                return Node::new(Kind::List(bytes), ty, span).borrow(false);
            }
            syn::Lit::Int(number) if !number.suffix().starts_with('f') => {
                (number.base10_digits(), Class::Integer)
            }
            syn::Lit::Int(number) => (number.base10_digits(), Class::Float),
            syn::Lit::Float(number) => (number.base10_digits(), Class::Float),
            _ => {
                return self.refuse(
                    literal,
                    "kernels have no C strings",
                    "use bytes, such as `b'a'` or `b\"abc\"`",
                );
            }
        };
        let ty = match (literal.suffix(), library::scalar_named(literal.suffix(), self.unit.width)) {
            ("", _) => self.inference.variable(class),
            ("u128", _) => self.unit.primitive("u128"),
            (_, Some(ty)) if class.admits(Head::Scalar(ty)) => ty.into(),
            (suffix, _) => {
                let fix = "use an integer of 8 to 64 bits, `u128`, `f32` or `f64`";
                return self.refuse(literal, format!("kernels have no `{suffix}`"), fix);
            }
        };
        // Only a pattern's literal has a sign.
        match (
            class,
            digits.parse::<u128>().or_else(|_| digits.parse::<i64>().map(|number| u128::from(number as u64))),
        ) {
            (Class::Float, _) => Node::new(Kind::Float(digits.to_owned()), ty, span),
            (_, Ok(number)) if number > u64::MAX.into() => {
                let (wide, halves) = (self.unit.primitive("u128"), [(number >> 64) as u64, number as u64]);
                self.variant_value(
                    &wide,
                    0,
                    halves.map(|half| scalar(ScalarType::U64, half, span)).into(),
                    span,
                )
            }
            (_, Ok(number)) => Node::new(Kind::Bits(number as u64), ty, span),
            (_, Err(_)) => self.mistyped(span, "this number is too large"),
        }
    }

    pub(super) fn array_type(&self, element: Type, length: usize) -> Type {
        Type::new(Head::Array, [element, Head::Constant(self.unit.usize(), length as u64).into()])
    }

    fn tuple(&mut self, tuple: &syn::ExprTuple, hint: Option<&Type>) -> Node {
        let hints = hint.filter(|hint| hint.head == Head::Tuple);
        let fields = tuple.elems.iter().enumerate().map(|(index, field)| {
            let ty = hints
                .and_then(|hint| hint.arguments.get(index).cloned())
                .unwrap_or_else(|| self.inference.unknown());
            (ty.clone(), (index, self.expect(field, &ty)))
        });
        let (types, fields): (Vec<_>, Vec<_>) = fields.unzip();
        let (ty, span) = (Type::new(Head::Tuple, types), tuple.paren_token.span.join());
        if !self.unit.is_small(&self.inference.resolve(&ty), span) {
            return Node::error(span);
        }
        Node::new(Kind::Fields(fields, None), ty, span)
    }

    fn element_hint(&mut self, hint: Option<&Type>) -> Type {
        hint.filter(|hint| hint.head == Head::Array).map_or_else(|| self.inference.unknown(), Type::inner)
    }

    fn array(&mut self, array: &syn::ExprArray, hint: Option<&Type>) -> Node {
        let element = self.element_hint(hint);
        let elements = array.elems.iter().map(|expr| self.expect(expr, &element)).collect();
        Node::new(
            Kind::List(elements),
            self.array_type(element, array.elems.len()),
            array.bracket_token.span.join(),
        )
    }

    fn repeat(&mut self, repeat: &syn::ExprRepeat, hint: Option<&Type>) -> Node {
        let element = self.element_hint(hint);
        let value = self.expect(&repeat.expr, &element);
        let length = self.unit.constant_argument(
            &self.environment,
            &mut self.inference,
            &repeat.len,
            self.unit.usize(),
        );
        Node::new(
            Kind::Repeat(Box::new(value)),
            Type::new(Head::Array, [element, length]),
            repeat.bracket_token.span.join(),
        )
    }

    fn range(&mut self, range: &syn::ExprRange) -> Node {
        let (bound, span) = (self.inference.unknown(), range.limits.span());
        let ends = [&range.start, &range.end].map(|end| match end {
            Some(end) => self.expect(end, &bound),
            None => Node::new(Kind::Zero, bound.clone(), span),
        });
        let inclusive = matches!(range.limits, syn::RangeLimits::Closed(_));
        let bounds = Bounds { start: range.start.is_some(), end: range.end.is_some(), inclusive };
        let span = ends[0].span;
        Node::new(
            Kind::Fields(ends.into_iter().enumerate().collect(), None),
            Type::new(Head::Range(bounds), [bound]),
            span,
        )
    }

    fn field(&mut self, field: &syn::ExprField) -> Node {
        let base = self.expression(&field.base, None);
        let base = self.autoderef_until(base, |checker, ty| {
            checker.unit.has_field(checker.environment.scope, ty, &field.member)
        });
        match self.member(&base.ty, 0, &field.member) {
            Some((index, ty)) => base.wrap(ty, |base| Kind::Field(base, index)),
            None => Node::error(base.span),
        }
    }

    fn index(&mut self, access: &syn::ExprIndex) -> Node {
        let base = self.expression(&access.expr, None);
        let base = self
            .autoderef_until(base, |checker, ty| checker.unit.implements("Index", std::slice::from_ref(ty)));
        let index = self.expression(&access.index, None);
        let (element, index_type, usize) = (base.ty.inner(), self.known(&index.ty), self.usize());
        let (expected, ty) = match (base.ty.head, index_type.head) {
            (Head::View { .. }, Head::Tuple) => (Type::new(Head::Tuple, [usize.clone(), usize]), element),
            (Head::View { .. }, _) => (self.array_type(usize, 2), element),
            (Head::Array | Head::Slice, Head::Range(_)) => {
                (Type::new(index_type.head, [usize]), Type::new(Head::Slice, [element]))
            }
            (Head::Array | Head::Slice, Head::Error) => return Node::error(base.span),
            (Head::Array | Head::Slice, _) => (usize, element),
            (Head::Adt(_) | Head::Tag(_), _) => {
                let bound =
                    Bound::new(self.unit.standard_trait("Index"), [base.ty.clone(), index_type.clone()]);
                (
                    index_type,
                    self.unit.project(&mut self.inference, bound, "Output", access.bracket_token.span.join()),
                )
            }
            _ => return self.unsuitable(&base.ty, base.span, "cannot be indexed"),
        };
        let index = Box::new(self.coerce(index, &expected));
        base.wrap(ty, |base| Kind::Index(base, index))
    }

    fn cast(&mut self, cast: &syn::ExprCast) -> Node {
        let (ty, operand) = (self.written_type(&cast.ty), self.expression(&cast.expr, None));
        if ty.is_reference() {
            return self.coerce(operand, &ty);
        }
        // rustc lets the target type decide a literal's type, but only through signs and blocks.
        let mut inner = &operand;
        while let Kind::Unary(_, next) | Kind::Block(_, Some(next)) = &inner.kind {
            inner = next;
        }
        let fits = self.inference.class(&inner.ty).is_some_and(|class| class.admits(ty.head));
        if self.inference.class(&inner.ty).is_some()
            && matches!(inner.kind, Kind::Bits(_))
            && self.unit.describe(&ty) == "char"
        {
            self.inference.unify(&inner.ty, &ScalarType::U8.into());
        }
        if fits && matches!(inner.kind, Kind::Bits(_) | Kind::Float(_)) {
            self.inference.unify(&inner.ty, &ty);
        }
        operand.wrap(ty, Kind::Cast)
    }
}

pub(super) fn scalar(ty: ScalarType, bits: u64, span: Span) -> Node {
    Node::new(Kind::Bits(bits), ty.into(), span)
}
