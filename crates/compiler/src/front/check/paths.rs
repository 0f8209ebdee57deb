//! Paths as values: locals, constants, variants and functions.

use super::Checker;
use super::confirmations::Assumption;
use super::expressions::scalar;
use crate::front::items::{Candidate, Owner, Resolved};
use crate::front::library;
use crate::front::syntax::{MARK, generic_arguments, last_of, marked_name, name_of, segments_of};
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
    /// With its `Self` type, and any arguments of its trait that are written.
    Function(FunctionId, Vec<Type>),
    /// Of the struct or enum, and the variant with this index.
    Constructor(Type, usize),
    Some,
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
        let (mut name, mut before) = (marked_name(ident), self.locals.len());
        let (local, candidates) = loop {
            let candidates = self.names.get(&name).map_or(&[][..], Vec::as_slice);
            if let Some(found) = candidates.iter().rfind(|own| own.is_none_or(|local| local < before)) {
                break ((*found)?, candidates);
            }
            // A name that a macro uses and does not bind means what it meant where the macro was defined.
            let (outer, mark) = name.rsplit_once(MARK)?;
            (name, before) = (outer.to_owned(), *self.macros.get(mark.split('_').next()?)?);
        };
        let own = |local: usize| self.locals[local].ident.as_ref().map(hygiene) == Some(hygiene(ident));
        if candidates.len() > 1
            && !name.contains(MARK)
            && !own(local)
            && candidates.iter().flatten().any(|&outer| own(outer))
        {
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
        let (scope, name) = (self.environment.scope, name_of(ident));
        for glob in self.unit.globs_between(scope, self.locals[local].scope, &name) {
            self.unit.confirm_not_in_glob(scope, &glob, &name, true, ident.span());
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
        let resolved = match &path.qself {
            Some(qself) => {
                let (owner, name) = (self.written_type(&qself.ty), name_of(&last_of(&path.path).ident));
                match self.unit.qualifying_bound(
                    &self.environment,
                    &mut self.inference,
                    &owner,
                    qself,
                    &path.path,
                ) {
                    Some(bound) => return self.trait_item(bound.id, bound.arguments, &name, path),
                    None => Resolved::Member(owner, name),
                }
            }
            None => self.resolve_path(&path.path, true),
        };
        let is_variable = what == "constant"
            && ident.is_some()
            && segments[0].starts_with(|first: char| !first.is_uppercase());
        self.resolved(resolved, path).unwrap_or_else(|| {
            Named::Value(if is_variable {
                let problem = format!("`{}` is declared outside `#[kernel]`", segments[0]);
                let fix =
                    "move it into the function or into the same `#[kernel] mod`, or pass it as an argument";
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
            Resolved::Function(function) => Some(Named::Callee(Callee::Function(function, Vec::new()))),
            Resolved::Constant(id) => value(Kind::Constant(id), self.unit.constant_type(id)),
            Resolved::Type(ty) => match self.unit.usable(ty) {
                Type { head: Head::Constant(ty, bits), .. } => value(Kind::Bits(bits), ty.into()),
                ty if self.unit.definition(&ty).is_some_and(|own| !own.is_enum) => {
                    Some(self.constructor(ty, 0, span))
                }
                ty => Some(Named::Value(self.unsuitable(&ty, span, "is not a value"))),
            },
            Resolved::TraitMember(id, name) => {
                let (mut of_trait, owner) = (path.path.clone(), self.inference.unknown());
                of_trait.segments =
                    path.path.segments.iter().take(path.path.segments.len() - 1).cloned().collect();
                let given = of_trait.segments.last().is_some_and(|last| !last.arguments.is_none());
                let arguments = match given {
                    true => {
                        self.unit
                            .written_bound(&self.environment, &mut self.inference, owner, &of_trait)
                            .arguments
                    }
                    false => vec![owner],
                };
                Some(self.trait_item(id, arguments, &name, path))
            }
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
            _ => None,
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
            _ => {
                let function =
                    self.unit.library_function(&[library::FREE], &library::free_function(segments)?)?;
                Some(Named::Callee(Callee::Function(function, Vec::new())))
            }
        }
    }

    fn constructor(&mut self, ty: Type, variant: usize, span: Span) -> Named {
        match self.unit.definition(&ty).map(|own| &own.variants[variant].syntax.fields) {
            Some(syn::Fields::Unnamed(_)) => Named::Callee(Callee::Constructor(ty, variant)),
            _ => Named::Value(self.variant_value(&ty, variant, Vec::new(), span)),
        }
    }

    /// `Owner::name`.
    fn associated(&mut self, owner: Type, name: &str, path: &syn::ExprPath) -> Named {
        let (ident, span) = (&last_of(&path.path).ident, path.span());
        if let Some(variant) = self.unit.variant(&owner, name) {
            return self.constructor(owner, variant, span);
        }
        let candidates = self.unit.candidates(&self.environment, &mut self.inference, &owner, name);
        let generic = !self.is_library() && owner.bounds.is_some();
        if let Some((ty, bits)) = owner
            .scalar()
            .filter(|_| !generic)
            .and_then(|ty| library::associated_constant(ty, name, self.is_library()))
        {
            return Named::Value(scalar(ty, bits, span));
        }
        let ranked = candidates.into_iter().map(|candidate| ((), candidate, ()));
        let Some((_, Candidate { function, inherent, .. }, ())) = self.best(ranked.collect(), &owner, ident)
        else {
            return Named::Value(self.refuse_member(&owner, name, span));
        };
        if !inherent {
            self.assume(Assumption::NotInherent(owner.clone(), ident.clone(), None));
        }
        self.item(function, vec![owner], span)
    }

    /// `<Owner as Trait>::name`.
    fn trait_item(&mut self, id: usize, arguments: Vec<Type>, name: &str, path: &syn::ExprPath) -> Named {
        if let Some(function) = self.unit.trait_member(id, name) {
            return self.item(function, arguments, path.span());
        }
        let problem =
            format!("the kernel compiler does not see `{name}` in the trait `{}`", self.unit.trait_name(id));
        Named::Value(self.refuse(
            path,
            problem,
            "call it as a method, or declare the trait in a `#[kernel] mod`",
        ))
    }

    fn item(&mut self, function: FunctionId, owner: Vec<Type>, span: Span) -> Named {
        if !self.unit.functions[function].constant {
            return Named::Callee(Callee::Function(function, owner));
        }
        let instance = self.instantiate(function, &owner, &[], span);
        let ty = self.unit.prototype(&instance, &mut self.inference, false).result;
        Named::Value(Node::new(Kind::AssociatedConstant(instance), ty, span))
    }

    /// The candidate that rustc takes: that of the earliest step, and there an inherent one. One that may not apply is
    /// taken only for want of another, and otherwise left for rustc to rule out.
    pub(super) fn best<Step: Ord + Copy, T>(
        &mut self,
        mut candidates: Vec<(Step, Candidate, T)>,
        owner: &Type,
        name: &syn::Ident,
    ) -> Option<(Step, Candidate, T)> {
        let rank = |(step, own, _): &(Step, Candidate, T)| (!own.certain, *step, !own.inherent);
        candidates.sort_by_key(rank);
        if let [first, second, ..] = candidates.as_slice()
            && rank(first) == rank(second)
        {
            let [one, other] = [first, second].map(|(_, own, _)| &self.unit.functions[own.function]);
            // An `impl` in a generic function is declared once for each instance.
            let repeated = matches!(one.owner, Owner::Implementation(_))
                && one.signature.ident.span().start() == other.signature.ident.span().start();
            if first.1.function != second.1.function && !repeated {
                let problem = format!(
                    "the kernel compiler cannot tell which `{name}` of `{}` this is",
                    self.describe(owner)
                );
                self.unit.diagnostics.refuse(
                    name.span(),
                    problem,
                    format!("write the types out, or call it as `Trait::{name}(..)`"),
                );
            }
        }
        candidates.into_iter().next()
    }

    pub(super) fn refuse_member(&mut self, owner: &Type, name: &str, span: Span) -> Node {
        let described = self.describe(owner);
        let (problem, fix) = match owner.head {
            Head::Error => return Node::error(span),
            _ if let Some(outside) = self.unit.outside_bound(owner) => (
                format!("`{name}` may come from the trait `{outside}`, which is outside `#[kernel]`"),
                "declare the trait and its `impl`s in a `#[kernel] mod`",
            ),
            Head::Variable(_) | Head::Never => return self.mistyped(span, "the type must be known here"),
            Head::Adt(id) | Head::Tag(id)
                if self.unit.standard_module(id).is_none() && self.unit.view_kind(owner).is_none() =>
            {
                (
                    format!("no `impl` under `#[kernel]` gives `{described}` an item named `{name}`"),
                    "put the `impl` into a `#[kernel] mod`; the compiler sees nothing outside one",
                )
            }
            _ if ["concat", "to_vec", "to_owned", "to_string"].contains(&name) => (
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

/// Which macro expansion an identifier comes from. Stable Rust shows that only in a span's `Debug` text, so it
/// is used only to refuse.
fn hygiene(ident: &syn::Ident) -> Option<String> {
    format!("{:?}", ident.span()).strip_prefix('#')?.split(' ').next().map(str::to_owned)
}
