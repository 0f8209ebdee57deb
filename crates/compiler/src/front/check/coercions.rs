//! Implicit conversions: coercions, autoderef, and `IntoIterator`.

use super::Checker;
use crate::front::tree::{Kind, Node};
use crate::front::types::{Head, Type};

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
                let source = self.inference.shallow(&self.inference.shallow(&node.ty).inner());
                match (source.head, target.head) {
                    (Head::Array, Head::Slice) => self.require(&source.inner(), &target.inner(), node.span),
                    _ => self.require(&source, &target, node.span),
                }
                node.ty = expected;
                return node;
            }
            (Head::Range(_) | Head::Reference { .. } | Head::Array, Head::Iterator) => {
                node = self.iterate(node)
            }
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
        } else {
            self.unsuitable(&ty, node.span, "is not a reference")
        }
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

    /// `node.into_iter()`.
    pub(super) fn iterate(&mut self, node: Node) -> Node {
        let ty = self.known(&node.ty);
        let target = self.inference.peeled(&ty);
        let item = match (ty.head, target.head) {
            (Head::Iterator, _) => return node,
            (Head::Range(_) | Head::Array, _) => ty.inner(),
            (Head::Reference { mutable }, Head::Array | Head::Slice) => target.inner().reference(mutable),
            (Head::Reference { .. }, Head::Iterator | Head::Range(_))
            | (Head::Option, _)
            | (_, Head::View { .. }) => {
                let problem = format!("kernels cannot loop over `{}`", self.describe(&ty));
                self.unit.diagnostics.refuse(node.span, problem, "loop over a range of indices");
                return Node::error(node.span);
            }
            _ => return self.unsuitable(&target, node.span, "is not an iterator"),
        };
        node.wrap(Type::new(Head::Iterator, [item]), Kind::Iterate)
    }
}
