//! Method calls, found as rustc finds them: through references, then from an array to its slice.

use super::calls::Call;
use super::confirmations::Assumption;
use super::{Checker, Class, without_parentheses};
use crate::front::items::{Candidate, Owner};
use crate::front::items::{Receiver, Spelling};
use crate::front::syntax::name_of;
use crate::front::tree::{Arm, Condition, FunctionId, Kind, Node, Pattern, Piece};
use crate::front::types::{Head, Type};
use crate::front::{library, limits};
use proc_macro2::Span;

/// The methods that leave the rest of an iterator to be used.
const PARTIAL: [&str; 12] = [
    "any",
    "all",
    "by_ref",
    "find",
    "find_map",
    "next_back",
    "nth",
    "position",
    "rfind",
    "rposition",
    "try_fold",
    "try_for_each",
];

/// One of the receivers that rustc tries: the one behind this many references, and then as it is, with `&` or with `&mut`.
type Step = (usize, Option<bool>);

/// A method's `Self`.
#[derive(Clone)]
struct Owning {
    ty: Type,
    /// How many dereferences lead to the receiver that it is given.
    depth: usize,
    /// The mutability with which that receiver is borrowed, if it is.
    borrow: Option<bool>,
}

impl Checker<'_> {
    pub(super) fn method_call(&mut self, call: &syn::ExprMethodCall, hint: Option<&Type>) -> Node {
        let mut receiver = self.expression(&call.receiver, None);
        let (name, span) = (name_of(&call.method), call.method.span());
        let written = call.turbofish.iter().flat_map(|list| &list.args);
        let written: Vec<_> =
            written.filter(|own| !matches!(own, syn::GenericArgument::Lifetime(_))).collect();
        self.solve_operators(false);
        let chain = self.chain(&receiver.ty, span);
        let last = chain.iter().find(|ty| !ty.is_reference()).cloned().unwrap_or_else(Type::error);
        let methods = self.methods(&chain, &name, span);
        let found = self.best(methods, &last, &call.method);
        let references = chain.iter().take_while(|ty| ty.is_reference()).count();
        let step = match (&found, name.as_str()) {
            (Some((step, ..)), _) => *step,
            (None, "into_iter") => return self.iterate(receiver),
            (None, "expect") if last.head == Head::Option || self.is_result(&last) => (references, None),
            (None, "clone") if last.is_defined() && self.unit.outside_bound(&last).is_none() => (0, None),
            (None, _) => {
                self.refuse_member(&last, &name, span);
                return self.complete(
                    Call::refused(span),
                    None,
                    call.args.iter().filter(|_| name != "expect"),
                );
            }
        };
        self.assume_first(&receiver, &chain, step, call);
        let Some((_, candidate, owning)) = found else {
            receiver = self.autoderef(receiver);
            return if name == "clone" {
                self.clone_of(receiver, span)
            } else {
                self.expect_some(receiver, call)
            };
        };
        let function = self.unit.functions[candidate.function].clone();
        let own = if owning.ty.head == Head::Iterator { &last } else { &owning.ty };
        if !candidate.inherent && own.is_defined() {
            let step = Receiver { ty: Spelling::Plain(chain[step.0].clone()), borrow: step.1 };
            self.assume(Assumption::NotInherent(
                own.clone(),
                call.method.clone(),
                Some((step, call.args.len())),
            ));
        }
        if candidate.inherent
            && function.owner == Owner::File
            && let Some(class) = self.inference.class(&chain[0])
        {
            self.unit.confirm_no_method_of_literal(
                self.environment.scope,
                &call.method,
                class == Class::Float,
            );
        }
        let reusable = receiver.is_place() && !self.is_library();
        for _ in 0..owning.depth {
            receiver = self.deref(receiver);
        }
        receiver.ty = self.inference.shallow(&receiver.ty);
        if function.library
            && name == "clone"
            && !self.unit.implements("Clone", std::slice::from_ref(&owning.ty))
        {
            return self.clone_of(receiver, span);
        }
        let iterates = owning.ty.head == Head::Iterator && function.owner == Owner::File;
        let receiver = match owning.borrow {
            Some(mutable) => self.borrow(receiver, mutable),
            // The rest of the iterator is left to be used.
            None if iterates && (references > 0 || (reusable && PARTIAL.contains(&name.as_str()))) => {
                self.borrow(receiver, true)
            }
            None => receiver,
        };
        let (chosen, range) = self.variant_of(candidate.function, &owning.ty, call, &written, hint);
        let prepared = self.prepare_function(chosen, &[owning.ty], &written, span);
        let range = range || function.owner == Owner::File && name == "copy_within";
        let index = prepared.parameters.get(1).filter(|_| range).cloned();
        let node = self.complete(prepared, Some(receiver), call.args.iter());
        if let Some(index) = index {
            self.require(&self.inference.shallow(&index).inner(), &self.usize(), span);
        }
        node
    }

    /// The library has two functions for some methods: `get` of an index or a range, and `sum` of numbers or by the user's
    /// `impl`. Gives the one that is meant, and whether it takes a range.
    fn variant_of(
        &mut self,
        function: FunctionId,
        owner: &Type,
        call: &syn::ExprMethodCall,
        written: &[&syn::GenericArgument],
        hint: Option<&Type>,
    ) -> (FunctionId, bool) {
        let name = name_of(&call.method);
        let other = match (owner.head, name.as_str()) {
            _ if self.unit.functions[function].owner != Owner::File => None,
            (Head::Slice, "get" | "get_mut")
                if call.args.first().is_some_and(|index| self.is_range(index)) =>
            {
                self.unit.library_function(&[library::SLICE], &format!("{name}_range"))
            }
            (Head::Iterator, "sum" | "product") => {
                let stated = written
                    .first()
                    .map(|own| self.unit.generic_argument(&self.environment, &mut self.inference, own, None));
                let types = [Some(self.inference.peeled(&owner.inner())), stated.or(hint.cloned())];
                let own = types.iter().flatten().any(|ty| ty.is_defined() && ty.head != Head::WIDE);
                self.unit.library_function(if own { &[library::STAGED] } else { &[] }, &name)
            }
            _ => None,
        };
        (other.unwrap_or(function), other.is_some() && owner.head == Head::Slice)
    }

    /// Whether an argument is evidently a range, before it is checked.
    fn is_range(&mut self, argument: &syn::Expr) -> bool {
        match without_parentheses(argument) {
            syn::Expr::MethodCall(call) if call.method == "clone" => self.is_range(&call.receiver),
            syn::Expr::Path(path) => {
                let local = path.path.get_ident().and_then(|ident| self.local(ident));
                local.is_some_and(|local| matches!(self.inference.peeled(&local.ty).head, Head::Range(_)))
            }
            other => matches!(other, syn::Expr::Range(_)),
        }
    }

    fn is_result(&self, ty: &Type) -> bool {
        matches!(ty.head, Head::Adt(id) if self.unit.standard_module(id) == Some("result"))
    }

    /// The type, what lies behind each of its references and `impl Deref`s, and then an array's slice.
    fn chain(&mut self, ty: &Type, span: Span) -> Vec<Type> {
        let (first, mut derefs) = (self.inference.resolve(ty), 0..limits::DEREFS);
        let next = |ty: &Type| match ty.head {
            Head::Reference { .. } => Some(ty.inner()),
            Head::Array => Some(Type::new(Head::Slice, [ty.inner()])),
            _ => derefs.next().and_then(|_| self.deref_target(ty, span)),
        };
        std::iter::successors(Some(first), next).collect()
    }

    /// Each method with this name that takes one of the receivers, with the first step at which it does.
    fn methods(&mut self, chain: &[Type], name: &str, span: Span) -> Vec<(Step, Candidate, Owning)> {
        let references = chain.iter().take_while(|ty| ty.is_reference()).count();
        let (mut found, target) = (Vec::<(Step, _, _)>::new(), &chain[references]);
        let integer = (Class::Integer.admits(target.head) && !target.is_defined())
            || self.inference.class(target) == Some(Class::Integer);
        if references > 0
            && integer
            && target.head != Head::Error
            && let Some(function) = self.unit.library_function(&[library::ORDERED_REFERENCE], name)
        {
            let owning = Owning { ty: chain[0].clone(), depth: 0, borrow: None };
            return vec![((0, None), Candidate { function, inherent: false, certain: true }, owning)];
        }
        for (level, ty) in
            chain.iter().enumerate().filter(|(_, ty)| !matches!(ty.head, Head::Error | Head::Never))
        {
            let depth = level - usize::from(level > 0 && chain[level - 1].head == Head::Array);
            let items = self.item_type(ty, span).map(|item| Type::new(Head::Iterator, [item]));
            let borrowed = [false, true].map(|mutable| (ty.clone().reference(mutable), Some(mutable)));
            for (owner, added) in
                [(ty.clone(), None)].into_iter().chain(items.map(|own| (own, None))).chain(borrowed)
            {
                for candidate in self.unit.candidates(&self.environment, &mut self.inference, &owner, name) {
                    let function = &self.unit.functions[candidate.function];
                    let partial = function.owner == Owner::File
                        && owner.head == Head::Iterator
                        && PARTIAL.contains(&name);
                    let borrow = function.borrows_self();
                    let before = level.checked_sub(1).map(|before| chain[before].head);
                    let step = match (added, if partial { Some(true) } else { borrow }) {
                        _ if function.signature.receiver().is_none() => continue,
                        (Some(_), Some(_)) => continue,
                        // `std`'s own iterators are not reached through their traits.
                        _ if ["into_iter", "next"].contains(&name)
                            && matches!(function.owner, Owner::Trait(_))
                            && function.library
                            && !target.is_defined() =>
                        {
                            continue;
                        }
                        // `std`'s traits are found for the receiver itself first.
                        (Some(_), None) if function.library => continue,
                        (_, Some(mutable)) if before == Some(Head::Reference { mutable }) => {
                            (level - 1, None)
                        }
                        // A mutable reference to an iterator is one too.
                        (None, None)
                            if owner.head == Head::Iterator
                                && before == Some(Head::Reference { mutable: true }) =>
                        {
                            (level - 1, None)
                        }
                        (added, taken) => (level, added.or(taken)),
                    };
                    let converted = owner.head == Head::Iterator && ty.head != Head::Iterator;
                    // What an `impl Iterator` has itself comes before the default, and a range is no `Ord`.
                    if !converted
                        || (function.owner == Owner::File && found.iter().all(|(own, ..)| *own != step))
                    {
                        found.push((
                            step,
                            candidate,
                            Owning { ty: owner.clone(), depth, borrow: added.or(borrow) },
                        ));
                    }
                }
            }
        }
        found
    }

    /// Assumes that nothing outside the attribute has a method for a step before this one.
    fn assume_first(&mut self, receiver: &Node, chain: &[Type], step: Step, call: &syn::ExprMethodCall) {
        let steps =
            (0..chain.len()).flat_map(|level| [None, Some(false), Some(true)].map(|borrow| (level, borrow)));
        let sized = |&(level, borrow): &Step| borrow.is_some() || chain[level].head != Head::Slice;
        let earlier = steps.take_while(|own| *own != step).filter(sized).map(|(level, borrow)| {
            let ty = if level == 0 { self.spelling(receiver) } else { Spelling::Plain(chain[level].clone()) };
            Receiver { ty, borrow }
        });
        let earlier: Vec<_> = earlier.collect();
        if !earlier.is_empty() {
            self.assume(Assumption::NoMethod(call.method.clone(), call.args.len(), earlier));
        }
    }

    /// `receiver.clone()`, where that is a copy.
    fn clone_of(&mut self, value: Node, span: Span) -> Node {
        let ty = self.inference.resolve(&value.ty);
        if !ty.is_reference() && !self.unit.derives(&ty, "Clone") {
            let problem = format!(
                "kernels can clone `{}` only if its structs and enums derive `Clone`",
                self.describe(&ty)
            );
            self.unit.diagnostics.refuse(span, problem, "add `#[derive(Clone, Copy)]`");
        }
        if self.unit.holds(&ty, &|head| head == Head::Iterator) {
            return value.wrap(ty, Kind::Duplicate);
        }
        value.wrap(ty, |value| Kind::Block(Vec::new(), Some(value)))
    }

    /// `receiver.expect("..")`.
    fn expect_some(&mut self, receiver: Node, call: &syn::ExprMethodCall) -> Node {
        let Some(syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(message), .. })) =
            call.args.first().map(without_parentheses)
        else {
            return self.refuse(
                &call.method,
                "in a kernel the message of `expect` must be a string literal",
                "write it in place",
            );
        };
        let (payload, span) = (receiver.ty.inner(), call.method.span());
        let (pattern, value) = self.temporary(payload.clone(), span);
        if let Some(error) = receiver.ty.arguments.get(1) {
            let (failed, shown) = self.temporary(error.clone(), span);
            let pieces = vec![Piece::Text(format!("{}: ", message.value())), Piece::Value(0)];
            let failure = Node::new(Kind::Panic(pieces, vec![shown]), Head::Never.into(), span);
            let arms = [(pattern, value), (failed, failure)].into_iter().enumerate().map(
                |(variant, (pattern, value))| {
                    let pattern =
                        self.variant_pattern(&receiver.ty, variant, vec![(variant + 1, pattern)], span);
                    Arm { conditions: vec![Condition::Matches(pattern, None)], value }
                },
            );
            let arms = arms.collect();
            return receiver.wrap(payload, |result| Kind::Branches(Some(result), arms));
        }
        let failure =
            Node::new(Kind::Panic(vec![Piece::Text(message.value())], Vec::new()), Head::Never.into(), span);
        let (pattern, otherwise) = (Pattern::option(Some(pattern), span), Some(Box::new(failure)));
        let binding =
            receiver.wrap(Type::unit(), |value| Kind::Let { pattern, value: Some(value), otherwise });
        Node::new(Kind::Block(vec![binding], Some(Box::new(value))), payload, span)
    }
}
