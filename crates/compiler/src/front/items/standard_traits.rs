//! Which types have the traits of `std` without an `impl` under an attribute: through `std` itself, or a derive.

use super::{Answer, Unit};
use crate::front::inference::{Class, Inference};
use crate::front::library;
use crate::front::types::{Bound, Head, Type};
use crate::ir::ScalarType;

/// Whether `std` converts one number type to another with `From`.
fn is_lossless(from: ScalarType, to: ScalarType) -> bool {
    match (from, to) {
        _ if from == to => true,
        (ScalarType::Bool, _) => true,
        (_, ScalarType::Bool) => false,
        _ if from.is_pointer_sized() => false,
        _ if to.is_float() => from.bits() < to.bits(),
        _ if from.is_float() || (from.is_signed() && !to.is_signed()) => false,
        _ if to.is_pointer_sized() => {
            from.bits() == 8 || (from.bits() == 16 && from.is_signed() == to.is_signed())
        }
        _ => from.bits() < to.bits(),
    }
}

impl Unit {
    /// Whether a bound on one of the library's traits holds in that way, or could once its types are known.
    pub(super) fn built_in(&mut self, inference: &mut Inference, bound: &Bound, depth: u32) -> Answer {
        let name = self.traits[bound.id].name.clone();
        let types: Vec<_> = bound.arguments.iter().map(|ty| inference.resolve(ty)).collect();
        let (owner, other) = (&types[0], &types[types.len() - 1]);
        let mut could_be_same = |left: &Type, right: &Type| {
            let mark = inference.mark();
            let same = inference.unify(left, right);
            inference.go_back(mark);
            same
        };
        match name.as_str() {
            "Sized" | "Send" | "Sync" | "Unpin" => Answer::Yes,
            "Fn" | "FnMut" | "FnOnce" => (owner.peeled().head == Head::Closure).into(),
            "From" => match (other.scalar(), owner.scalar()) {
                (Some(from), Some(to)) => is_lossless(from, to).into(),
                _ if could_be_same(owner, other) => Answer::Yes,
                _ => [owner, other]
                    .iter()
                    .all(|ty| matches!(ty.head, Head::Scalar(_) | Head::Variable(_)))
                    .into(),
            },
            "TryFrom" => {
                let integer = |ty: &Type| {
                    Class::Integer.admits(ty.head) && !ty.is_defined() || matches!(ty.head, Head::Variable(_))
                };
                let array = matches!(owner.peeled().head, Head::Array | Head::Variable(_));
                ((integer(owner) && integer(other))
                    || (array && matches!(other.peeled().head, Head::Slice | Head::Variable(_))))
                .into()
            }
            "Into" | "TryInto" => {
                let from = Bound::new(
                    self.standard_trait(&name.replace("Into", "From")),
                    [other.clone(), owner.clone()],
                );
                self.satisfies(inference, &from, depth + 1)
            }
            "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator" => match owner.head {
                Head::Reference { mutable: true } => {
                    self.satisfies(inference, &Bound::new(bound.id, [owner.inner()]), depth + 1)
                }
                head => matches!(head, Head::Iterator | Head::Range(_)).into(),
            },
            "IntoIterator" if matches!(owner.peeled().head, Head::Array | Head::Slice | Head::Option) => {
                Answer::Yes
            }
            "IntoIterator" => {
                let iterator = Bound::new(self.standard_trait("Iterator"), [owner.clone()]);
                self.satisfies(inference, &iterator, depth + 1)
            }
            "Deref" | "DerefMut" | "FromIterator" | "Extend" => Answer::No,
            "AsRef" | "AsMut" => (matches!(owner.peeled().head, Head::Array | Head::Slice)
                && matches!(other.head, Head::Slice | Head::Variable(_)))
            .into(),
            "Index" | "IndexMut" => matches!(owner.head, Head::Array | Head::Slice).into(),
            "Sum" | "Product" => matches!(owner.head, Head::Scalar(_) | Head::Variable(_)).into(),
            "PartialEq" | "PartialOrd" if !could_be_same(&owner.peeled(), &other.peeled()) => Answer::No,
            _ if library::is_operator(&name) => {
                let number = |ty: &Type| match ty.head {
                    Head::Reference { mutable: false } => {
                        matches!(ty.inner().head, Head::Scalar(_) | Head::Variable(_))
                    }
                    head => matches!(head, Head::Scalar(_) | Head::Variable(_)),
                };
                let shifts = name.starts_with("Sh");
                (number(owner)
                    && number(other)
                    && (shifts || could_be_same(&owner.peeled(), &other.peeled())))
                .into()
            }
            _ => self.derivable(inference, bound, owner, depth),
        }
    }

    /// A trait that a type has if its parts do.
    fn derivable(&mut self, inference: &mut Inference, bound: &Bound, owner: &Type, depth: u32) -> Answer {
        let name = self.traits[bound.id].name.as_str();
        let (total, copies) = (matches!(name, "Eq" | "Ord" | "Hash"), matches!(name, "Copy" | "Clone"));
        match owner.head {
            Head::Scalar(ty) => return (!total || !ty.is_float()).into(),
            Head::Variable(_) => return (!total || inference.class(owner) != Some(Class::Float)).into(),
            Head::Constant(..) => return Answer::Yes,
            Head::Reference { mutable } if copies => return (!mutable).into(),
            Head::Reference { .. } if name == "Default" => return (owner.inner().head == Head::Slice).into(),
            Head::Option if name == "Default" => return Answer::Yes,
            Head::Slice if copies => return Answer::No,
            Head::Range(_) if matches!(name, "Copy" | "Ord" | "PartialOrd") => return Answer::No,
            Head::Iterator | Head::Closure | Head::View { .. } => return copies.into(),
            // A derived `cmp` is found from `<`.
            Head::Adt(id) | Head::Tag(id)
                if [name, if name == "Ord" { "PartialOrd" } else { name }]
                    .iter()
                    .any(|name| self.definitions[id].derive(name).is_none()) =>
            {
                return Answer::Maybe;
            }
            _ => {}
        }
        let part = |ty: &Type| {
            self.satisfies(
                inference,
                &Bound::new(bound.id, vec![ty.clone(); bound.arguments.len()]),
                depth + 1,
            )
        };
        owner.arguments.iter().map(part).min().unwrap_or(Answer::Yes)
    }

    /// Has `inference` learn from a bound that holds in that way, if enough is known.
    pub(super) fn solve_built_in(&mut self, inference: &mut Inference, bound: &Bound) -> bool {
        let (name, owner) = (self.traits[bound.id].name.clone(), inference.resolve(&bound.arguments[0]));
        let other = inference.resolve(&bound.arguments[bound.arguments.len() - 1]);
        if name == "Into" || name == "TryInto" {
            let id = self.standard_trait(&name.replace("Into", "From"));
            inference.pending.push(Bound { id, arguments: vec![other, owner], ..bound.clone() });
            return true;
        }
        if name == "AsRef" || name == "AsMut" {
            inference.unify(&other, &Type::new(Head::Slice, [owner.peeled().inner()]));
            return true;
        }
        if inference.class(&other.peeled()) == Some(Class::Any) {
            return false;
        }
        if name == "TryFrom" && owner.peeled().head == Head::Array {
            inference.unify(&owner.peeled().inner(), &other.peeled().inner());
        } else if name == "From" && owner.is_defined() {
            inference.unify(&owner, &other);
        } else if (library::is_operator(&name) && !name.starts_with("Sh")) || name.starts_with("Partial") {
            inference.unify(&owner.peeled(), &other.peeled());
        }
        for (associated, ty) in &bound.associated {
            let found = match (associated.as_str(), owner.head, owner.peeled().head) {
                ("Output", Head::Array | Head::Slice, _) if matches!(other.head, Head::Range(_)) => {
                    Type::new(Head::Slice, [owner.inner()])
                }
                ("Output", Head::Array | Head::Slice, _) => owner.inner(),
                ("Output", ..) => owner.peeled(),
                ("Error", _, Head::Array) => self.library_named(library::MARKERS, "TryFromSliceError"),
                ("Error", ..) => self.library_named(library::MARKERS, "TryFromIntError"),
                ("IntoIter", ..) => Type::new(Head::Iterator, [self.item_type(inference, &owner, bound)]),
                _ => self.item_type(inference, &owner, bound),
            };
            inference.unify(ty, &found);
        }
        true
    }

    /// What a loop over a value of this type gives.
    fn item_type(&mut self, inference: &mut Inference, owner: &Type, bound: &Bound) -> Type {
        let target = owner.peeled();
        match (owner.head, target.head) {
            (Head::Reference { mutable }, Head::Array | Head::Slice | Head::Option) => {
                target.inner().reference(mutable)
            }
            (_, Head::Adt(_) | Head::Tag(_)) => {
                let iterator = Bound::new(self.standard_trait("Iterator"), [target]);
                self.project(
                    inference,
                    iterator,
                    "Item",
                    bound.needed.unwrap_or_else(proc_macro2::Span::call_site),
                )
            }
            _ => target.inner(),
        }
    }
}
