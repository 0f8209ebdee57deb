//! Implicit conversions: coercions, autoderef, and `IntoIterator`.

use super::Checker;
use crate::front::tree::{Instance, Kind, Node};
use crate::front::types::{Bound, Head, Type};
use crate::front::{library, limits};
use proc_macro2::Span;

impl Checker<'_> {
    /// Checks an expression where a value of type `expected` is needed.
    pub(super) fn expect(&mut self, expr: &syn::Expr, expected: &Type) -> Node {
        let node = self.expression(expr, Some(expected));
        self.coerce(node, expected)
    }

    pub(super) fn coerce(&mut self, mut node: Node, expected: &Type) -> Node {
        let (found, expected) = (self.inference.shallow(&node.ty), self.inference.shallow(expected));
        match (found.head, expected.head) {
            (Head::Never, _) => return node,
            (Head::Reference { .. }, Head::Reference { .. }) => {
                let target = self.inference.shallow(&expected.inner());
                if !self.is_unknown(&self.inference.peeled(&target)) {
                    for _ in self.references(&expected)..self.references(&found) {
                        node = self.deref(node);
                    }
                }
                if self.inference.peeled(&node.ty).is_defined()
                    && self.inference.class(&self.inference.peeled(&target)).is_none()
                {
                    let wanted = self.inference.peeled(&target).head;
                    if self.inference.peeled(&node.ty).head != wanted && wanted != Head::Error {
                        let place = self.autoderef_until(node, |_, ty| ty.head == wanted);
                        node = place.borrow(expected.head == Head::Reference { mutable: true });
                    }
                }
                let source = self.inference.shallow(&self.inference.shallow(&node.ty).inner());
                match (source.head, target.head) {
                    (Head::Array, Head::Slice) => self.require(&source.inner(), &target.inner(), node.span),
                    _ => self.require(&source, &target, node.span),
                }
                node.ty = expected;
                return node;
            }
            (
                Head::Range(_) | Head::Reference { .. } | Head::Array | Head::Option | Head::Adt(_),
                Head::Iterator,
            ) => node = self.iterate(node),
            _ => {}
        }
        self.require(&node.ty.clone(), &expected, node.span);
        node
    }

    /// How many references lead to the value.
    fn references(&self, ty: &Type) -> usize {
        let inner = |ty: &Type| ty.is_reference().then(|| self.inference.shallow(&ty.inner()));
        std::iter::successors(Some(self.inference.shallow(ty)), inner).count() - 1
    }

    /// Takes in one of several values that must agree, such as the arms of a `match`.
    pub(super) fn merge(&mut self, merged: &mut Option<Type>, node: Node) -> Node {
        let found = self.inference.shallow(&node.ty);
        let Some(ty) = merged else {
            *merged = (found.head != Head::Never).then_some(found);
            return node;
        };
        let targets = [&*ty, &found].map(|ty| self.inference.peeled(ty));
        if [targets[0].head, targets[1].head] == [Head::Array, Head::Slice] {
            self.require(&targets[0].inner(), &targets[1].inner(), node.span);
            *ty = found;
        }
        self.coerce(node, &ty.clone())
    }

    /// `*node`.
    pub(super) fn deref(&mut self, node: Node) -> Node {
        let ty = self.known(&node.ty);
        if ty.is_reference() {
            node.wrap(ty.inner(), Kind::Deref)
        } else if let Some(target) = self.deref_target(&ty, node.span) {
            node.wrap(target, Kind::Deref)
        } else {
            self.unsuitable(&ty, node.span, "is not a reference")
        }
    }

    /// What the user's `impl Deref` leads to.
    pub(super) fn deref_target(&mut self, ty: &Type, span: Span) -> Option<Type> {
        let ty = Some(self.inference.resolve(ty)).filter(|ty| ty.is_defined() && ty.bounds.is_none())?;
        let implements = self.unit.implements("Deref", std::slice::from_ref(&ty));
        let bound = Bound::new(implements.then(|| self.unit.standard_trait("Deref"))?, [ty]);
        Some(self.unit.project(&mut self.inference, bound, "Target", span))
    }

    /// The place behind all references, and behind each `impl Deref` of a type that is not `enough`.
    pub(super) fn autoderef_until(&mut self, node: Node, enough: impl Fn(&mut Self, &Type) -> bool) -> Node {
        let mut node = self.autoderef(node);
        for _ in 0..limits::DEREFS {
            if enough(self, &node.ty) || self.deref_target(&node.ty, node.span).is_none() {
                break;
            }
            node = self.deref(node);
            node = self.autoderef(node);
        }
        node
    }

    /// The place behind all references. Its type's head is resolved.
    pub(super) fn autoderef(&mut self, mut node: Node) -> Node {
        loop {
            node.ty = self.known(&node.ty);
            if !node.ty.is_reference() {
                return node;
            }
            node = self.deref(node);
        }
    }

    /// `&place` or `&mut place`.
    pub(super) fn borrow(&mut self, place: Node, mutable: bool) -> Node {
        if let Kind::Local(local) = place.kind {
            self.locals[local].advanced |= mutable;
        }
        place.borrow(mutable)
    }

    /// The items of a range, or of a struct or enum that is an iterator.
    pub(super) fn item_type(&mut self, ty: &Type, span: Span) -> Option<Type> {
        if matches!(ty.head, Head::Range(_)) {
            return Some(ty.inner());
        }
        let implements = ty.is_defined() && self.unit.implements("Iterator", std::slice::from_ref(ty));
        let bound = Bound::new(implements.then(|| self.unit.standard_trait("Iterator"))?, [ty.clone()]);
        Some(self.unit.project(&mut self.inference, bound, "Item", span))
    }

    /// `node.into_iter()`.
    pub(super) fn iterate(&mut self, node: Node) -> Node {
        let (ty, span) = (self.known(&node.ty), node.span);
        let target = self.inference.resolve(&self.inference.peeled(&ty));
        let item = match (ty.head, target.head) {
            (Head::Iterator, _) => return node,
            (Head::Range(_) | Head::Array, _) => ty.inner(),
            (Head::Reference { mutable }, Head::Array | Head::Slice) => target.inner().reference(mutable),
            (Head::Reference { mutable: true }, Head::Iterator) => target.inner(),
            (Head::Option, _) => return self.library_iterator("optional", ty.inner(), None, node),
            (Head::Reference { mutable: false }, Head::Option) => {
                let function =
                    self.unit.library_function(&[library::OPTION], "iter").expect("the library has it");
                let prepared = self.prepare_function(function, &[target], &[], span);
                return self.complete(prepared, Some(node), std::iter::empty());
            }
            (head, _)
                if head != (Head::Reference { mutable: false })
                    && let Some(item) = self.item_type(&target, span) =>
            {
                self.unit.refuse_overridden_iterator(&target, span);
                let name = if ty.is_reference() { "borrowing" } else { "owning" };
                return self.library_iterator(name, item, Some(target), node);
            }
            _ if self.unit.implements("IntoIterator", &[self.inference.resolve(&ty)]) => {
                let function = self.unit.trait_instance("IntoIterator", "into_iter", &[]).function;
                let prepared = self.prepare_function(function, &[ty], &[], span);
                let made = self.complete(prepared, Some(node), std::iter::empty());
                return self.iterate(made);
            }
            (_, Head::Option | Head::View { .. } | Head::Adt(_) | Head::Tag(_)) => {
                let problem = format!("kernels cannot loop over `{}`", self.describe(&ty));
                let fix = "loop over a range of indices, or put its `impl Iterator` into a `#[kernel] mod`";
                self.unit.diagnostics.refuse(span, problem, fix);
                return Node::error(span);
            }
            _ => return self.unsuitable(&target, span, "is not an iterator"),
        };
        node.wrap(Type::new(Head::Iterator, [item]), Kind::Iterate)
    }

    /// A call of one of the library's functions that make an iterator over `item`.
    fn library_iterator(&mut self, name: &str, item: Type, argument: Option<Type>, source: Node) -> Node {
        let function = self.unit.library_function(&[library::STAGED], name).expect("the library has it");
        let (ty, span) = (Type::new(Head::Iterator, [item]), source.span);
        let instance = Instance { function, arguments: [ty.clone()].into_iter().chain(argument).collect() };
        Node::new(Kind::Call(instance, vec![source], span), ty, span)
    }
}
