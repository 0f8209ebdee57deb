//! What one function assumes of the code outside the attribute. It is handed on once its types are known.

use super::Checker;
use crate::front::items::ScopeId;
use crate::front::items::{Receiver, Spelling};
use crate::front::tree::{Kind, Node};
use crate::front::types::{Head, Type};
use proc_macro2::Span;
use rustc_hash::FxHashMap;
use syn::Ident;

#[derive(Default)]
pub(super) struct Assumptions {
    list: Vec<(ScopeId, Assumption)>,
    /// The exact type of each local that is an iterator.
    iterators: FxHashMap<usize, Spelling>,
}

pub(super) enum Assumption {
    /// No method with this name and number of arguments takes one of these receivers.
    NoMethod(Ident, usize, Vec<Receiver>),
    /// The type has no inherent item with this name. A method has its receiver and the number of its arguments.
    NotInherent(Type, Ident, Option<(Receiver, usize)>),
    /// A value of this type is made, and so perhaps dropped.
    NoDestructor(Type, Span),
}

impl Checker<'_> {
    pub(super) fn assume(&mut self, assumption: Assumption) {
        if self.unit.probing_scope(self.environment.scope).is_some() {
            self.assumptions.list.push((self.environment.scope, assumption));
        }
    }

    pub(super) fn note_iterator(&mut self, local: usize, value: &Node) {
        if self.inference.shallow(&value.ty).head == Head::Iterator {
            self.assumptions.iterators.insert(local, self.spelling(value));
        }
    }

    /// The node's type, with the adaptors that make up an iterator.
    pub(super) fn spelling(&self, node: &Node) -> Spelling {
        let (ty, plain) = (self.inference.shallow(&node.ty), Spelling::Plain(node.ty.clone()));
        let elements = |node: &Node| Spelling::Plain(self.inference.peeled(&node.ty).inner());
        let (name, arguments) = match &node.kind {
            _ if ty.head != Head::Iterator => return plain,
            Kind::Local(local) => return self.assumptions.iterators.get(local).cloned().unwrap_or(plain),
            Kind::Using(_, inner) | Kind::Block(_, Some(inner)) => return self.spelling(inner),
            Kind::Iterate(source) => {
                let source_type = self.inference.shallow(&source.ty);
                return match (source_type.head, self.inference.peeled(&source_type).head) {
                    (Head::Reference { mutable }, Head::Array | Head::Slice) => Spelling::Standard(
                        if mutable { "slice::IterMut" } else { "slice::Iter" },
                        vec![elements(source)],
                    ),
                    (Head::Array, _) => Spelling::Standard(
                        "array::IntoIter",
                        source_type.arguments.iter().cloned().map(Spelling::Plain).collect(),
                    ),
                    _ => self.spelling(source),
                };
            }
            Kind::Call(instance, arguments, _) if self.unit.functions[instance.function].library => {
                (self.unit.functions[instance.function].signature.ident.to_string(), arguments)
            }
            _ => return plain,
        };
        const ADAPTORS: [(&str, &str, usize); 23] = [
            ("iter", "slice::Iter", 0),
            ("iter_mut", "slice::IterMut", 0),
            ("windows", "slice::Windows", 0),
            ("chunks", "slice::Chunks", 0),
            ("chunks_mut", "slice::ChunksMut", 0),
            ("chunks_exact", "slice::ChunksExact", 0),
            ("chunks_exact_mut", "slice::ChunksExactMut", 0),
            ("rev", "iter::Rev", 1),
            ("step_by", "iter::StepBy", 1),
            ("skip", "iter::Skip", 1),
            ("take", "iter::Take", 1),
            ("enumerate", "iter::Enumerate", 1),
            ("copied", "iter::Copied", 1),
            ("cloned", "iter::Cloned", 1),
            ("zip", "iter::Zip", 2),
            ("iter_zip", "iter::Zip", 2),
            ("chain", "iter::Chain", 2),
            ("map", "iter::Map", 2),
            ("filter", "iter::Filter", 2),
            ("filter_map", "iter::FilterMap", 2),
            ("take_while", "iter::TakeWhile", 2),
            ("skip_while", "iter::SkipWhile", 2),
            ("map_while", "iter::MapWhile", 2),
        ];
        match (ADAPTORS.iter().find(|(own, ..)| *own == name), arguments.first()) {
            (Some((_, path, 0)), Some(slice)) => Spelling::Standard(path, vec![elements(slice)]),
            (Some((_, path, count)), _) if arguments.len() >= *count => {
                Spelling::Standard(path, arguments[..*count].iter().map(|own| self.spelling(own)).collect())
            }
            (_, Some(inner)) if ["into_iter", "by_ref", "owning", "borrowing"].contains(&name.as_str()) => {
                self.spelling(inner)
            }
            _ => plain,
        }
    }

    fn settled(&self, spelling: &Spelling) -> Spelling {
        match spelling {
            Spelling::Plain(ty) => Spelling::Plain(self.inference.resolve(ty)),
            Spelling::Standard(path, parts) => {
                Spelling::Standard(path, parts.iter().map(|part| self.settled(part)).collect())
            }
        }
    }

    pub(super) fn confirm_assumptions(&mut self) {
        let parameters = self.locals.iter().filter_map(|local| {
            Some((local.scope, Assumption::NoDestructor(local.ty.clone(), local.ident.as_ref()?.span())))
        });
        let parameters: Vec<_> = parameters.collect();
        for (scope, assumption) in std::mem::take(&mut self.assumptions.list).into_iter().chain(parameters) {
            let settle = |step: Receiver| Receiver { ty: self.settled(&step.ty), ..step };
            match assumption {
                Assumption::NoMethod(name, arguments, steps) => {
                    let steps: Vec<_> = steps.into_iter().map(settle).collect();
                    self.unit.confirm_no_method(scope, &name, arguments, &steps);
                }
                Assumption::NotInherent(owner, name, method) => {
                    let (owner, method) =
                        (self.inference.resolve(&owner), method.map(|(step, count)| (settle(step), count)));
                    self.unit.confirm_not_inherent(
                        scope,
                        &owner,
                        &name,
                        method.as_ref().map(|(step, count)| (step, *count)),
                    );
                }
                Assumption::NoDestructor(ty, span) => {
                    self.unit.confirm_no_destructor(scope, &self.inference.resolve(&ty), span)
                }
            }
        }
    }
}
