//! Paths as values: locals, constants, variants and functions.

use super::Checker;
use super::expressions::scalar;
use crate::front::items::{Resolved, name_of, segments_of};
use crate::front::library;
use crate::front::tree::{FunctionId, Kind, Node};
use crate::front::types::{Head, Type};
use proc_macro2::Span;
use syn::spanned::Spanned;

/// What a path stands for.
pub(super) enum Named {
    Value(Node),
    Callee(Callee),
}

/// Something that a path names and that can be called.
pub(super) enum Callee {
    /// With its `Self` type.
    Function(FunctionId, Type),
    /// Of a tuple struct.
    Constructor(Type),
    Some,
    Default(Type),
}

impl Checker<'_> {
    pub(super) fn path(&mut self, path: &syn::ExprPath, hint: Option<&Type>) -> Node {
        match self.named(path, "constant") {
            Named::Value(node) => node,
            Named::Callee(callee) => self.function_as_closure(callee, path, hint),
        }
    }

    /// The local with this name, if one is in scope.
    pub(super) fn local(&mut self, ident: &syn::Ident) -> Option<Node> {
        let candidates = self.names.get(&name_of(ident))?;
        let local = (*candidates.last()?)?;
        let own = |local: usize| self.locals[local].ident.as_ref().map(hygiene) == Some(hygiene(ident));
        if candidates.len() > 1 && !own(local) && candidates.iter().flatten().any(|&outer| own(outer)) {
            let problem = format!(
                "a macro and its caller each have a variable named `{ident}`, which the kernel compiler cannot tell apart"
            );
            return Some(self.refuse(ident, problem, "rename one of them"));
        }
        if local < self.moved_below && self.locals[local].mutable {
            let problem =
                format!("a `move` closure in a kernel cannot capture the mutable variable `{ident}`");
            return Some(self.refuse(ident, problem, "remove `move`, or copy the variable with `let` first"));
        }
        self.note_use(local);
        Some(Node::new(Kind::Local(local), self.locals[local].ty.clone(), ident.span()))
    }

    /// `what` is how an error describes an item outside the kernel.
    pub(super) fn named(&mut self, path: &syn::ExprPath, what: &str) -> Named {
        let (segments, span) = (segments_of(&path.path), path.span());
        let ident = path.path.get_ident().filter(|_| path.qself.is_none());
        if let Some(local) = ident.and_then(|ident| self.local(ident)) {
            return Named::Value(local);
        }
        let resolved = match (&path.qself, segments.as_slice()) {
            (Some(qself), [name]) => Resolved::Member(self.written_type(&qself.ty), name.clone()),
            (Some(_), _) => {
                return Named::Value(self.refuse(
                    path,
                    "kernels do not support `<T as Trait>` paths",
                    "write `T::name`",
                ));
            }
            (None, _) => self.unit.resolve(&self.environment, &segments, true),
        };
        let is_variable = what == "constant"
            && ident.is_some()
            && segments[0].starts_with(|first: char| !first.is_uppercase());
        self.resolved(resolved, path).unwrap_or_else(|| {
            Named::Value(if is_variable {
                let problem = format!("`{}` is declared outside `#[kernel]`", segments[0]);
                let fix =
                    "move it into the function or into a `#[kernel] mod` with it, or pass it as an argument";
                self.unit.diagnostics.ordinary_or(span, problem, fix);
                self.mistyped = true;
                Node::error(span)
            } else {
                self.unit.refuse_outside(&path.path, what);
                Node::error(span)
            })
        })
    }

    pub(super) fn resolved(&mut self, resolved: Resolved, path: &syn::ExprPath) -> Option<Named> {
        let span = path.span();
        let value = |kind, ty| Some(Named::Value(Node::new(kind, ty, span)));
        match resolved {
            Resolved::Function(function) => Some(Named::Callee(Callee::Function(function, Type::unit()))),
            Resolved::Constant(id) => value(Kind::Constant(id), self.unit.constant_type(id)),
            Resolved::Type(ty) => match self.unit.usable(ty) {
                Type { head: Head::Constant(ty, bits), .. } => value(Kind::Bits(bits), ty.into()),
                ty @ Type { head: Head::Struct(id), .. } => match self.unit.structs[id].item.fields {
                    syn::Fields::Unit => value(Kind::Zero, ty),
                    _ => Some(Named::Callee(Callee::Constructor(ty))),
                },
                ty => Some(Named::Value(self.unsuitable(&ty, span, "is not a value"))),
            },
            Resolved::Member(owner, name) => {
                let owner = self.unit.usable(owner);
                Some(self.associated(owner, &name, path))
            }
            Resolved::Standard(segments) => self.standard(&segments, path),
            Resolved::MutableStatic => {
                let problem =
                    "kernels cannot use a `static mut`, since devices do not share the host's memory";
                Some(Named::Value(self.refuse(path, problem, "take the data as a `&mut [T]` parameter")))
            }
            Resolved::Alias(_) | Resolved::Outside => None,
        }
    }

    fn standard(&mut self, segments: &[String], path: &syn::ExprPath) -> Option<Named> {
        if let Some((ty, bits)) = library::mathematical_constant(segments, self.unit.width) {
            return Some(Named::Value(scalar(ty, bits, path.span())));
        }
        match segments.join("::").as_str() {
            "None" => {
                let written = path
                    .path
                    .segments
                    .iter()
                    .flat_map(|segment| generic_arguments(&segment.arguments))
                    .next();
                let payload = match written {
                    Some(syn::GenericArgument::Type(written)) => self.written_type(written),
                    _ => self.inference.unknown(),
                };
                Some(Named::Value(Node::new(Kind::Zero, Type::new(Head::Option, [payload]), path.span())))
            }
            "Some" => Some(Named::Callee(Callee::Some)),
            "Default::default" => Some(Named::Callee(Callee::Default(self.inference.unknown()))),
            _ => {
                let function =
                    self.unit.library_function(&[library::FREE], &library::free_function(segments)?)?;
                Some(Named::Callee(Callee::Function(function, Type::unit())))
            }
        }
    }

    /// `Owner::name`.
    fn associated(&mut self, owner: Type, name: &str, path: &syn::ExprPath) -> Named {
        let span = path.span();
        if let Head::Enum(id) = owner.head
            && let Some(variant) = self.unit.enums[id].variant(name)
        {
            return Named::Value(Node::new(Kind::Bits(variant as u64), owner, span));
        }
        if let Some((ty, bits)) =
            owner.scalar().and_then(|ty| library::associated_constant(ty, name, self.is_library()))
        {
            return Named::Value(scalar(ty, bits, span));
        }
        match self.find_member(&owner, name, span) {
            Some(Resolved::Function(function)) => Named::Callee(Callee::Function(function, owner)),
            Some(Resolved::Constant(id)) => {
                Named::Value(Node::new(Kind::Constant(id), self.unit.constant_type(id), span))
            }
            _ if name == "default" => Named::Callee(Callee::Default(owner)),
            _ => Named::Value(self.refuse_member(&owner, name, span)),
        }
    }

    /// The function or constant of this name that the user or `std` gives the type.
    pub(super) fn find_member(&mut self, owner: &Type, name: &str, span: Span) -> Option<Resolved> {
        let head = self
            .inference
            .class(owner)
            .map_or(Some(owner.head), |class| class.fallback().map(Head::Scalar))?;
        let standard = self.unit.library_function(library::files_of(head), name).map(Resolved::Function);
        let own = if self.is_library() { Vec::new() } else { self.unit.members(owner, name) };
        match (own.as_slice(), standard) {
            ([], Some(standard)) if !self.is_library() && self.unit.unseen_methods.contains(name) => {
                let problem = format!(
                    "this `{name}` could be that of `std` or that of your trait, and the kernel compiler cannot tell"
                );
                self.unit.diagnostics.refuse(span, problem, "rename the trait's method");
                Some(standard)
            }
            ([], standard) => standard,
            ([(None, item), ..] | [(_, item)], None) => Some(item.clone()),
            ([(_, item), ..], _) => {
                let problem = format!("`{}` has more than one item named `{name}`", self.describe(owner));
                self.unit.diagnostics.refuse(span, problem, "give each its own name");
                Some(item.clone())
            }
        }
    }

    pub(super) fn refuse_member(&mut self, owner: &Type, name: &str, span: Span) -> Node {
        let described = self.describe(owner);
        let (problem, fix) = match owner.head {
            Head::Error => return Node::error(span),
            Head::Variable(_) | Head::Never => return self.mistyped(span, "the type must be known here"),
            Head::Struct(_) | Head::Enum(_) => (
                format!("no `impl` under `#[kernel]` gives `{described}` an item named `{name}`"),
                "put the `impl` into the `#[kernel] mod`; the compiler sees nothing outside it",
            ),
            _ if ["collect", "to_vec", "to_owned", "to_string"].contains(&name) => (
                format!("`{name}` needs a heap, which devices do not have"),
                "fill an array or a `&mut [T]` parameter in a loop",
            ),
            _ => (
                format!("`{name}` of `{described}` is not available in kernels"),
                "write it as a helper; docs/guide/language.md lists the parts of `std` that kernels have",
            ),
        };
        self.unit.diagnostics.refuse(span, problem, fix);
        Node::error(span)
    }
}

/// The types and constants between `::<` and `>`.
pub(super) fn generic_arguments(arguments: &syn::PathArguments) -> Vec<&syn::GenericArgument> {
    match arguments {
        syn::PathArguments::AngleBracketed(list) => list.args.iter().collect(),
        _ => Vec::new(),
    }
}

/// Which macro expansion an identifier comes from. Stable Rust shows that only in a span's `Debug` text, so it
/// is used only to refuse.
fn hygiene(ident: &syn::Ident) -> Option<String> {
    format!("{:?}", ident.span()).strip_prefix('#')?.split(' ').next().map(str::to_owned)
}
