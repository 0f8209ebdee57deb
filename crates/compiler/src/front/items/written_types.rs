//! Types as they are written.

use super::{Environment, Lazy, Resolved, Unit};
use crate::front::inference::Inference;
use crate::front::syntax::{generic_arguments, last_of, name_of, segments_of, traits_of, view_named};
use crate::front::types::{Bound, Bounds, Head, Type};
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
            syn::Type::Path(syn::TypePath { qself: None, path, .. }) => {
                self.named_type(environment, inference, path)
            }
            syn::Type::Path(syn::TypePath { qself: Some(qself), path, .. }) => {
                let (owner, name) = (convert(&qself.ty), &last_of(path).ident);
                match self.qualifying_bound(environment, inference, &owner, qself, path) {
                    Some(bound) => self.project(inference, bound, &name_of(name), name.span()),
                    None => {
                        let parameter = crate::front::syntax::type_name(&qself.ty).unwrap_or_default();
                        self.associated_type(
                            environment,
                            inference,
                            &owner,
                            &parameter,
                            &name_of(name),
                            name.span(),
                        )
                    }
                }
            }
            syn::Type::ImplTrait(bounds) => {
                let path = traits_of(&bounds.bounds).find(|path| is_structural(path));
                path.and_then(|path| self.structural_type(environment, inference, path)).unwrap_or_else(
                    || {
                        let problem =
                            "a kernel's function can return `impl Trait` only for an iterator or a closure";
                        self.diagnostics.refuse_all(written, problem, "write the type out");
                        Type::error()
                    },
                )
            }
            syn::Type::FnPtr(function) => {
                let mut types: Vec<_> = function.inputs.iter().map(|input| convert(&input.ty)).collect();
                types.push(match &function.output {
                    syn::ReturnType::Default => Type::unit(),
                    syn::ReturnType::Type(_, result) => convert(result),
                });
                Type::new(Head::Closure, types)
            }
            syn::Type::TraitObject(_) => {
                let problem = "kernels have no `dyn`, because devices have no function pointers";
                self.diagnostics.refuse_all(written, problem, "use an enum, or a generic parameter");
                Type::error()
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

    /// The `owner: Trait` of `<owner as Trait>::name`.
    pub fn qualifying_bound(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        owner: &Type,
        qself: &syn::QSelf,
        path: &syn::Path,
    ) -> Option<Bound> {
        let segments = path.segments.iter().take(qself.position).cloned().collect();
        let path =
            Some(syn::Path { leading_colon: path.leading_colon, segments }).filter(|_| qself.position > 0)?;
        self.confirmed_trait(environment.scope, &path);
        Some(self.written_bound(environment, inference, owner.clone(), &path))
    }

    /// The closure or iterator type that this bound describes, unless its trait is the user's own.
    pub(super) fn structural_type(
        &mut self,
        environment: &Environment,
        inference: &mut Inference,
        path: &syn::Path,
    ) -> Option<Type> {
        let id = self.confirmed_trait(environment.scope, path);
        self.standard_name(id)?;
        let mut convert = |written| self.written_type(environment, inference, written);
        match &last_of(path).arguments {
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
        let last = last_of(path);
        let (name, outside) = match self.resolve_path(environment, inference, path, false) {
            Resolved::Type(ty) => return self.usable(ty),
            Resolved::Member(owner, name) => {
                let parameter = name_of(&path.segments[0].ident);
                return self.associated_type(
                    environment,
                    inference,
                    &owner,
                    &parameter,
                    &name,
                    last.ident.span(),
                );
            }
            Resolved::Standard(below)
                if let [module, name] = &below[..]
                    && let Some(written) = generic_arguments(&last.arguments).first()
                    && let Some(borrow) = element_borrow(module, name) =>
            {
                let element = self.generic_argument(environment, inference, written, None);
                return Type::new(Head::Iterator, [borrow.into_iter().fold(element, Type::reference)]);
            }
            Resolved::Standard(mut path) => (path.pop().unwrap_or_default(), None),
            Resolved::Outside(route) => (route.path.last().cloned().unwrap_or_default(), Some(route.path)),
            _ => return self.refuse_outside(path, "type"),
        };
        let view = view_named(&name);
        let head = match name.as_str() {
            "Option" => Head::Option,
            _ if let Some((_, mutable)) = view => Head::View { mutable },
            "Range" => Head::Range(Bounds::PLAIN),
            "RangeInclusive" => Head::Range(Bounds { inclusive: true, ..Bounds::PLAIN }),
            _ => return self.refuse_outside(path, "type"),
        };
        if let Some(outside) = outside {
            self.confirm_type(environment.scope, &outside, head, last.ident.span());
        }
        let argument = match generic_arguments(&last.arguments).first() {
            Some(written) => self.generic_argument(environment, inference, written, None),
            None => inference.unknown(),
        };
        match view {
            Some((axes @ (1 | 3), mutable)) => self.view_type(axes, mutable, argument),
            _ => Type::new(head, [argument]),
        }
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
        } else if let Some(first @ ("i128" | "f128")) = segments.first().map(String::as_str) {
            (
                format!("kernels have no `{first}`"),
                "use an integer of 8 to 64 bits, `u128`, `f32` or `f64`".to_owned(),
            )
        } else if segments.first().is_some_and(|first| ["std", "core", "alloc"].contains(&first.as_str())) {
            let fix =
                "write it as a helper; docs/guide/language.md lists the parts of `std` that kernels have";
            (format!("`{name}` is not available in kernels"), fix.to_owned())
        } else {
            let problem = format!(
                "the {what} `{name}` is outside the kernel, and the compiler sees only the code under `#[kernel]`"
            );
            (
                problem,
                "move it into the function, or into a `#[kernel] mod` and `use` it from there".to_owned(),
            )
        };
        self.diagnostics.refuse_all(path, problem, fix);
        Type::error()
    }

    /// The alias's type, with a [`Head::Generic`] for each parameter.
    pub(super) fn alias(&mut self, alias: usize) -> Type {
        let (scope, item, state) = self.aliases[alias].clone();
        match state {
            Lazy::Done(ty) => ty,
            Lazy::Busy | Lazy::Failed => {
                self.diagnostics.ordinary(item.ty.span(), "this alias has no type");
                Type::error()
            }
            Lazy::Waiting => {
                self.aliases[alias].2 = Lazy::Busy;
                let ty = self.closed_type(&Environment::of_template(scope, &item.generics), &item.ty);
                self.aliases[alias].2 = Lazy::of(Some(ty.clone()).filter(|ty| !ty.has_error()));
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
        if ty.has_variables() {
            self.diagnostics.ordinary(written.span(), "this type is incomplete");
            return Type::error();
        }
        ty
    }
}

/// For one of `std`'s iterators over elements: the mutability with which it borrows them, if it does.
fn element_borrow(module: &str, name: &str) -> Option<Option<bool>> {
    match (module, name) {
        ("slice", "Iter" | "IterMut") => Some(Some(name == "IterMut")),
        ("array", "IntoIter") => Some(None),
        _ => None,
    }
}

/// Whether a bound makes its type a closure or an iterator.
pub(super) fn is_structural(path: &syn::Path) -> bool {
    let names =
        ["Fn", "FnMut", "FnOnce", "Iterator", "IntoIterator", "ExactSizeIterator", "DoubleEndedIterator"];
    !last_of(path).arguments.is_none() && names.iter().any(|name| last_of(path).ident == name)
}
