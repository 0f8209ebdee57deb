//! Name resolution and type inference: one function's syntax to its typed tree.
//!
//! rustc checks the same function, so this only has to find the types that rustc finds in valid code. It is
//! lenient with invalid code, and knows nothing of lifetimes or moves.

mod assignments;
mod blocks;
mod calls;
mod coercions;
mod confirmations;
mod constructors;
mod exchanges;
mod expressions;
mod format_string;
mod instances;
mod loops;
mod macros;
mod messages;
mod methods;
mod operators;
mod paths;
mod patterns;
mod printing;

pub(super) use instances::{body, called_functions, shared_functions};
pub(super) use macros::formats;

use super::inference::{Class, Inference};
use super::items::{Environment, Unit};
use super::limits;
use super::syntax::{marked_name, without_parentheses};
use super::tree::{Body, Instance, Kind, Local, Node, Pattern, Routine, Target};
use super::types::{Head, Type};
use proc_macro2::Span;
use quote::ToTokens;
use rustc_hash::FxHashMap;
use std::fmt::Display;
use syn::spanned::Spanned;

struct Checker<'u> {
    unit: &'u mut Unit,
    environment: Environment,
    inference: Inference,
    locals: Vec<Local>,
    /// The locals in scope under each name, innermost last. `None` is an item that hides those before it.
    names: FxHashMap<String, Vec<Option<usize>>>,
    /// The names in scope, in the order in which they were bound.
    bound: Vec<String>,
    /// What a jump may leave, innermost last.
    exits: Vec<Exit>,
    targets: u32,
    /// Operators whose operands' types were not known when they were met.
    pending: Vec<operators::Pending>,
    /// Whether the code just checked never reaches its end.
    diverges: bool,
    /// In a `move` closure, the first local that is its own.
    moved_below: usize,
    context: Option<(Span, Vec<syn::Ident>)>,
    exchanges: exchanges::Exchanges,
    /// The innermost scope of names, and how many there have been.
    block: u32,
    blocks: u32,
    /// For each macro that this function defines, by its number: how many locals there were by then.
    macros: FxHashMap<String, usize>,
    assumptions: confirmations::Assumptions,
    /// In a later case of a `|` pattern: the locals that its first case bound.
    rebound: std::ops::Range<usize>,
    mistyped: bool,
}

/// A function, closure, loop or labelled block that is being checked.
struct Exit {
    target: Target,
    label: Option<String>,
    kind: ExitKind,
    /// The type of the values that it was left with so far.
    ty: Option<Type>,
    left: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum ExitKind {
    Function,
    Block,
    Loop,
    ParallelLoop,
}

/// Checks one instance of a function that has a body.
fn function(unit: &mut Unit, instance: &Instance) -> Option<Body> {
    let function = unit.functions[instance.function].clone();
    let (signature, block) = (&function.signature, function.block.as_ref()?);
    if let Some(token) = signature.asyncness {
        unit.diagnostics.refuse(
            token.span,
            "kernels cannot be `async`",
            "remove it; the task itself can be awaited",
        );
    }
    if let syn::Safety::Unsafe(token) = signature.safety {
        unit.diagnostics.refuse(
            token.span,
            "kernels cannot be `unsafe`",
            "remove it; every access is checked",
        );
    }
    if let Some(path) = &function.unknown_attribute {
        let problem = "this attribute may be a macro that changes the function, which the kernel compiler would not see";
        unit.diagnostics.refuse_all(path, problem, "put it on a function that calls this one");
    }
    let mut inference = Inference::default();
    let prototype = unit.prototype(instance, &mut inference, true);
    let mut checker = Checker::new(unit, prototype.environment, inference);
    let parameters = signature.inputs.iter().zip(prototype.parameters).map(|(input, ty)| match input {
        syn::FnArg::Typed(typed) => checker.pattern(&typed.pat, &ty, false),
        syn::FnArg::Receiver(receiver) => {
            let ident = syn::Ident::new("self", receiver.self_token.span);
            Pattern::bind(checker.declare(Some(&ident), receiver.mutability.is_some(), ty))
        }
    });
    let parameters = parameters.collect();
    let routine =
        checker.routine(parameters, Some(prototype.result), |checker, hint| checker.block(block, hint));
    checker.finish(routine)
}

/// Checks the value of a constant.
pub(super) fn constant(
    unit: &mut Unit,
    environment: Environment,
    expr: &syn::Expr,
    ty: Type,
) -> Option<Body> {
    let mut checker = Checker::new(unit, environment, Inference::default());
    let routine = checker.routine(Vec::new(), Some(ty), |checker, hint| checker.expression(expr, hint));
    checker.finish(routine)
}

impl<'u> Checker<'u> {
    fn new(unit: &'u mut Unit, environment: Environment, inference: Inference) -> Self {
        Self {
            unit,
            environment,
            inference,
            locals: Vec::new(),
            names: FxHashMap::default(),
            bound: Vec::new(),
            exits: Vec::new(),
            targets: 0,
            pending: Vec::new(),
            diverges: false,
            moved_below: 0,
            context: None,
            exchanges: Default::default(),
            block: 1,
            blocks: 0,
            macros: FxHashMap::default(),
            assumptions: Default::default(),
            rebound: 0..0,
            mistyped: false,
        }
    }

    /// Checks the body of a function or closure.
    fn routine(
        &mut self,
        parameters: Vec<Pattern>,
        result: Option<Type>,
        check: impl FnOnce(&mut Self, Option<&Type>) -> Node,
    ) -> Routine {
        let outer = std::mem::take(&mut self.diverges);
        let target = self.enter(ExitKind::Function, None, result.clone());
        let value = check(self, result.as_ref());
        let mut result = self.leave().ty;
        let value = self.merge(&mut result, value);
        self.diverges = outer;
        Routine { parameters, target, result: result.unwrap_or_else(|| self.inference.unknown()), value }
    }

    fn finish(mut self, routine: Routine) -> Option<Body> {
        self.settle_operators();
        self.inference.fall_back();
        self.settle_operators();
        if self.inference.is_exhausted() {
            let problem =
                format!("inferring this function's types takes more than {} steps", limits::INFERENCE_STEPS);
            self.unit.diagnostics.refuse(routine.value.span, problem, "split it into helpers");
            return None;
        }
        self.inference.finish();
        self.confirm_assumptions();
        let Self { locals, inference, context, exchanges, mistyped, .. } = self;
        (!mistyped).then_some(Body { routine, locals, inference, context, exchanged: exchanges.pairs })
    }

    fn enter(&mut self, kind: ExitKind, label: Option<&syn::Label>, ty: Option<Type>) -> Target {
        self.targets += 1;
        let (target, label) = (Target(self.targets), label.map(|label| marked_name(&label.name.ident)));
        self.exits.push(Exit { target, label, kind, ty, left: false });
        target
    }

    fn leave(&mut self) -> Exit {
        self.exits.pop().expect("each `leave` follows an `enter`")
    }

    fn declare(&mut self, ident: Option<&syn::Ident>, mutable: bool, ty: Type) -> usize {
        self.locals.push(Local {
            ident: ident.cloned(),
            mutable,
            advanced: false,
            ty,
            block: self.block,
            scope: self.environment.scope,
        });
        if let Some(ident) = ident {
            self.bind_name(marked_name(ident), Some(self.locals.len() - 1));
        }
        self.locals.len() - 1
    }

    /// A local that the user cannot name: its pattern, and a node that reads it.
    fn temporary(&mut self, ty: Type, span: Span) -> (Pattern, Node) {
        let local = self.declare(None, false, ty.clone());
        (Pattern::bind(local), Node::new(Kind::Local(local), ty, span))
    }

    fn bind_name(&mut self, name: String, local: Option<usize>) {
        self.names.entry(name.clone()).or_default().push(local);
        self.bound.push(name);
    }

    /// Runs `check`, and forgets the names that it binds.
    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let (names, scope) = (self.bound.len(), self.environment.scope);
        self.blocks += 1;
        let outer = std::mem::replace(&mut self.block, self.blocks);
        let checked = check(self);
        self.block = outer;
        for name in self.bound.drain(names..) {
            self.names.get_mut(&name).and_then(Vec::pop);
        }
        self.environment.scope = scope;
        checked
    }

    fn is_library(&self) -> bool {
        self.unit.is_library(self.environment.scope)
    }

    fn written_type(&mut self, written: &syn::Type) -> Type {
        self.unit.written_type(&self.environment, &mut self.inference, written)
    }

    fn resolve_path(&mut self, path: &syn::Path, value: bool) -> super::items::Resolved {
        self.unit.resolve_path(&self.environment, &mut self.inference, path, value)
    }

    fn usize(&self) -> Type {
        self.unit.usize().into()
    }

    /// The type's head, after a last try to learn it.
    fn known(&mut self, ty: &Type) -> Type {
        if self.inference.class(ty).is_some() {
            self.solve_operators(false);
        }
        self.inference.shallow(ty)
    }

    fn is_unknown(&self, ty: &Type) -> bool {
        self.inference.class(ty) == Some(Class::Any)
    }

    fn describe(&self, ty: &Type) -> String {
        self.unit.describe(&self.inference.resolve(ty))
    }

    fn require(&mut self, found: &Type, expected: &Type, span: Span) {
        if !self.inference.unify(found, expected) {
            self.mistyped(
                span,
                format!("expected `{}`, found `{}`", self.describe(expected), self.describe(found)),
            );
        }
    }

    /// Notes an error that rustc will report.
    fn mistyped(&mut self, span: Span, problem: impl Display) -> Node {
        self.mistyped = true;
        self.unit.diagnostics.ordinary(span, problem);
        Node::error(span)
    }

    /// As [`Self::mistyped`], unless `ty` was refused before.
    fn unsuitable(&mut self, ty: &Type, span: Span, problem: &str) -> Node {
        match self.inference.shallow(ty).head {
            Head::Error => Node::error(span),
            _ => self.mistyped(span, format!("`{}` {problem}", self.describe(ty))),
        }
    }

    fn refuse(&mut self, tokens: impl ToTokens, problem: impl Display, fix: impl Display) -> Node {
        let span = tokens.span();
        self.unit.diagnostics.refuse_all(tokens, problem, fix);
        Node::error(span)
    }
}
