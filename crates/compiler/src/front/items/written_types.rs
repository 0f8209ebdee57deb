//! Types as they are written.

use super::{Environment, LIBRARY, Lazy, Resolved, ScopeId, Unit, name_of, segments_of};
use crate::front::inference::Inference;
use crate::front::types::{Bounds, Head, Type};
use syn::spanned::Spanned;

const HEAP_TYPES: [&str; 11] = [
    "Vec",
    "Box",
    "String",
    "Rc",
    "Arc",
    "HashMap",
    "HashSet",
    "BTreeMap",
    "BTreeSet",
    "VecDeque",
    "BinaryHeap",
];

impl Unit {
    /// The type that `written` stands for. Each `_` becomes a new variable of `inference`.
    pub fn written_type(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        written: &syn::Type,
    ) -> Type {
        if !self.descend(|| written.span()) {
            return Type::error();
        }
        let mut convert = |written| self.written_type(environment, inference, written);
        let ty = match written {
            syn::Type::Group(syn::TypeGroup { elem, .. }) | syn::Type::Paren(syn::TypeParen { elem, .. }) => {
                convert(elem)
            }
            syn::Type::Never(_) => Head::Never.into(),
            syn::Type::Infer(_) => inference.unknown(),
            syn::Type::Tuple(tuple) => Type::new(Head::Tuple, tuple.elems.iter().map(convert)),
            syn::Type::Slice(slice) => Type::new(Head::Slice, [convert(&slice.elem)]),
            syn::Type::Reference(reference) => {
                convert(&reference.elem).reference(reference.mutability.is_some())
            }
            syn::Type::Array(array) => {
                let element = convert(&array.elem);
                Type::new(
                    Head::Array,
                    [element, self.constant_argument(environment, inference, &array.len, self.usize())],
                )
            }
            syn::Type::Path(path) if path.qself.is_none() => {
                self.named_type(environment, inference, &path.path)
            }
            syn::Type::ImplTrait(bounds)
                if bounds.bounds.iter().any(|bound| structural_bound(bound).is_some()) =>
            {
                self.bounded_type(environment, inference, bounds.bounds.iter()).unwrap_or_else(Type::error)
            }
            syn::Type::Ptr(_) => {
                self.diagnostics.refuse_all(
                    written,
                    "kernels have no raw pointers",
                    "use a slice and an index",
                );
                Type::error()
            }
            _ => {
                let fix = "use numbers, `bool`, arrays, slices, tuples, `Option`, or the kernel's own structs and enums";
                self.diagnostics.refuse_all(written, "kernels do not support this type", fix);
                Type::error()
            }
        };
        self.ascend();
        ty
    }

    /// The closure or iterator type that one of these bounds describes.
    pub(super) fn bounded_type<'a>(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        mut bounds: impl Iterator<Item = &'a syn::TypeParamBound>,
    ) -> Option<Type> {
        let mut convert = |written| self.written_type(environment, inference, written);
        match bounds.find_map(structural_bound)? {
            syn::PathArguments::Parenthesized(call) => {
                let mut types: Vec<_> = call.inputs.iter().map(|input| convert(&input.ty)).collect();
                types.push(match &call.output {
                    syn::ReturnType::Default => Type::unit(),
                    syn::ReturnType::Type(_, result) => convert(result),
                });
                Some(Type::new(Head::Closure, types))
            }
            syn::PathArguments::AngleBracketed(list) => match list.args.first()? {
                syn::GenericArgument::AssocType(item) => Some(Type::new(Head::Iterator, [convert(&item.ty)])),
                _ => None,
            },
            syn::PathArguments::None => None,
        }
    }

    fn named_type(&mut self, environment: &Environment, inference: &mut Inference, path: &syn::Path) -> Type {
        let segments = segments_of(path);
        if let Some(ty) = environment.generic(&segments.join("::")) {
            return self.usable(ty.clone());
        }
        let Some(last) = path.segments.last() else { return Type::error() };
        let name = match self.resolve(environment, &segments, false) {
            Resolved::Type(ty) => return self.usable(ty),
            Resolved::Standard(mut path) => path.pop().unwrap_or_default(),
            _ if last.ident == "ArrayView2" || last.ident == "ArrayViewMut2" => name_of(&last.ident),
            _ if last.ident == "Range" || last.ident == "RangeInclusive" => name_of(&last.ident),
            _ => return self.refuse_outside(path, "type"),
        };
        let head = match name.as_str() {
            "Option" => Head::Option,
            "ArrayView2" => Head::View { mutable: false },
            "ArrayViewMut2" => Head::View { mutable: true },
            "Range" => Head::Range(Bounds::PLAIN),
            "RangeInclusive" => Head::Range(Bounds { inclusive: true, ..Bounds::PLAIN }),
            _ => return self.refuse_outside(path, "type"),
        };
        let written = match &last.arguments {
            syn::PathArguments::AngleBracketed(list) => {
                list.args.iter().find_map(|argument| match argument {
                    syn::GenericArgument::Type(ty) => Some(ty),
                    _ => None,
                })
            }
            _ => None,
        };
        let argument = match written {
            Some(written) => self.written_type(environment, inference, written),
            None => inference.unknown(),
        };
        Type::new(head, [argument])
    }

    /// Refuses a path to something that the compiler cannot see or run. `what` is "type", "function" or "constant".
    pub fn refuse_outside(&mut self, path: &syn::Path, what: &str) -> Type {
        let segments = segments_of(path);
        let name = segments.join("::");
        let (problem, fix) = if let Some(heap) =
            segments.iter().find(|name| HEAP_TYPES.contains(&name.as_str()))
        {
            let fix = "use an array such as `[0; 16]`, or take a `&mut [T]` parameter as scratch space";
            (format!("`{heap}` needs a heap, which devices do not have"), fix.to_owned())
        } else if let Some(first @ ("i128" | "u128" | "char" | "str" | "f16" | "f128")) =
            segments.first().map(String::as_str)
        {
            (
                format!("devices have no `{first}`"),
                "use an integer of 8 to 64 bits, `f32` or `f64`".to_owned(),
            )
        } else if ["Result", "Ok", "Err"].contains(&name.as_str()) {
            (
                "kernels do not support `Result`".to_owned(),
                "use `Option`, or fail the task with `assert!`".to_owned(),
            )
        } else if segments.first().is_some_and(|first| ["std", "core", "alloc"].contains(&first.as_str())) {
            let fix =
                "write it as a helper; docs/guide/language.md lists the parts of `std` that kernels have";
            (format!("`{name}` is not available in kernels"), fix.to_owned())
        } else {
            let problem = format!(
                "the {what} `{name}` is outside the kernel, and the compiler sees only the code under `#[kernel]`"
            );
            (problem, "move it, or its `use` if it is from `std`, into the function or into a `#[kernel] mod` with it".to_owned())
        };
        self.diagnostics.refuse_all(path, problem, fix);
        Type::error()
    }

    pub(super) fn alias(&mut self, alias: usize) -> Type {
        let (scope, written, state) = self.aliases[alias].clone();
        match state {
            Lazy::Done(ty) => ty,
            Lazy::Failed => {
                self.diagnostics.ordinary(written.span(), "this alias refers to itself");
                Type::error()
            }
            Lazy::Waiting => {
                self.aliases[alias].2 = Lazy::Failed;
                let ty = self.closed_type(&Environment::of(scope), &written);
                self.aliases[alias].2 = Lazy::Done(ty.clone());
                ty
            }
        }
    }

    /// A type in an item's declaration, where nothing is inferred.
    pub fn closed_type(&mut self, environment: &Environment, written: &syn::Type) -> Type {
        let ty = self.written_type(environment, &mut Inference::default(), written);
        if !self.is_small(&ty, written.span()) {
            return Type::error();
        }
        if ty.any(&|head| matches!(head, Head::Variable(_))) {
            self.diagnostics.ordinary(written.span(), "this type is incomplete");
            return Type::error();
        }
        ty
    }

    /// The type that an `impl` is for, if kernels can have it. Nothing is reported, as the `impl` may be unused.
    pub(super) fn owner_type(&mut self, scope: ScopeId, written: &syn::Type) -> Option<Type> {
        debug_assert_ne!(scope, LIBRARY);
        match written {
            syn::Type::Group(group) => self.owner_type(scope, &group.elem),
            syn::Type::Reference(reference) => {
                Some(self.owner_type(scope, &reference.elem)?.reference(reference.mutability.is_some()))
            }
            syn::Type::Path(path) => {
                match self.resolve(&Environment::of(scope), &segments_of(&path.path), false) {
                    Resolved::Type(ty) => Some(ty),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}

/// The arguments of a bound that makes its type a closure or an iterator.
fn structural_bound(bound: &syn::TypeParamBound) -> Option<&syn::PathArguments> {
    let syn::TypeParamBound::Trait(bound) = bound else { return None };
    let last = bound.path.segments.last()?;
    let names =
        ["Fn", "FnMut", "FnOnce", "Iterator", "IntoIterator", "ExactSizeIterator", "DoubleEndedIterator"];
    (!last.arguments.is_none() && names.iter().any(|name| last.ident == name)).then_some(&last.arguments)
}
