//! The items under one `#[kernel]` attribute, and those that it imports. Each is examined only when a kernel uses it.

mod confirm;
mod constants;
mod definitions;
mod functions;
mod members;
mod names;
mod paths;
mod scopes;
mod selection;
mod standard_traits;
mod traits;
mod written_types;

pub(super) use confirm::{Receiver, Spelling};
pub(super) use definitions::Definition;
pub(super) use functions::{Function, Owner, Prototype};
pub(super) use members::Candidate;
pub(super) use names::Resolved;
pub(super) use selection::Answer;

use super::diagnostics::Diagnostics;
use super::limits;
use super::tree::{Body, ConstantId, FunctionId, Instance, Known};
use super::types::{TraitId, Type};
use crate::ir::{PointerWidth, ScalarType};
use confirm::Probes;
use proc_macro2::Span;
use rustc_hash::FxHashMap;
use scopes::{Scope, Source};
use std::collections::BTreeMap;
use std::rc::Rc;
use traits::{Implementation, Trait};

pub(super) type ScopeId = usize;

/// The scope of the functions of `std`, which sees none of the user's items.
const LIBRARY: ScopeId = 0;

/// Gives the value of a constant expression of this type. A type may need one, and finding it takes every later stage.
type Evaluator = fn(&mut Unit, Environment, &syn::Expr, Type) -> Option<Known>;

/// Everything known of the items.
pub(super) struct Unit {
    pub width: PointerWidth,
    /// The functions that stand for a device's operations. Only the float library has any.
    pub operations: &'static [(&'static str, crate::ir::MachineOp)],
    pub diagnostics: Diagnostics,
    pub assertions: Assertions,
    /// The string literals, by their hashes.
    pub texts: BTreeMap<u64, String>,
    probes: Probes,
    pub functions: Vec<Rc<Function>>,
    pub definitions: Vec<Definition>,
    /// What is left for evaluating constants.
    pub constant_steps: u32,
    /// The instances checked so far. One with an ordinary type error has no body.
    pub bodies: FxHashMap<Instance, Option<Rc<Body>>>,
    /// Functions that are called but perhaps not yet checked.
    pub called: Vec<Instance>,
    sources: Vec<Source>,
    scopes: Vec<Scope>,
    search: names::Search,
    constants: Vec<Constant>,
    associated_constants: FxHashMap<Instance, ConstantId>,
    aliases: Vec<(ScopeId, Rc<syn::ItemType>, Lazy<Type>)>,
    traits: Vec<Trait>,
    implementations: Vec<Implementation>,
    library: FxHashMap<(&'static str, String), FunctionId>,
    /// The scope of each of the library's types that is in use.
    library_types: FxHashMap<&'static str, ScopeId>,
    evaluator: Evaluator,
    depth: u32,
    too_deep: bool,
}

/// What becomes of the debug assertions that are on.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Assertions {
    /// They would be skipped, but there has been none.
    Unmet,
    Skipped,
    Checked,
}

/// Where a piece of syntax stands: the items and the generic arguments that it sees.
#[derive(Clone)]
pub(super) struct Environment {
    pub scope: ScopeId,
    pub generics: Vec<(String, Type)>,
    /// The name of a generic parameter, and a trait that bounds it.
    bounds: Vec<(String, Rc<syn::Path>)>,
    /// The trait that the code is in, or in an `impl` of, with `Self` and its other arguments.
    within: Option<(TraitId, Vec<Type>)>,
}

struct Constant {
    environment: Environment,
    ident: syn::Ident,
    syntax: Rc<(syn::Type, syn::Expr)>,
    value: Lazy<Known>,
}

/// Something worked out on first use.
#[derive(Clone)]
enum Lazy<T> {
    Waiting,
    /// Meeting this again is a cycle.
    Busy,
    Failed,
    Done(T),
}

impl<T> Lazy<T> {
    fn of(value: Option<T>) -> Self {
        value.map_or(Self::Failed, Self::Done)
    }

    fn forget_failure(&mut self) {
        if matches!(self, Self::Failed) {
            *self = Self::Waiting;
        }
    }
}

impl Environment {
    pub fn of(scope: ScopeId) -> Self {
        Self { scope, generics: Vec::new(), bounds: Vec::new(), within: None }
    }

    pub fn generic(&self, name: &str) -> Option<&Type> {
        self.generics.iter().find(|(own, _)| own == name).map(|(_, ty)| ty)
    }
}

impl Unit {
    /// Whether the debug assertion with this name is to be compiled.
    pub fn checks_assertion(&mut self, name: &syn::Ident) -> bool {
        let is_on = super::assertions::is_on(name);
        if is_on && self.assertions == Assertions::Unmet {
            self.assertions = Assertions::Skipped;
        }
        is_on && self.assertions == Assertions::Checked
    }

    pub fn new(width: PointerWidth, evaluator: Evaluator) -> Self {
        Self {
            width,
            operations: &[],
            assertions: Assertions::Unmet,
            texts: BTreeMap::new(),
            evaluator,
            diagnostics: Diagnostics::default(),
            probes: Probes::default(),
            functions: Vec::new(),
            definitions: Vec::new(),
            constant_steps: limits::CONSTANT_STEPS,
            called: Vec::new(),
            sources: Vec::new(),
            scopes: vec![Scope::default()],
            search: names::Search::default(),
            constants: Vec::new(),
            associated_constants: FxHashMap::default(),
            aliases: Vec::new(),
            traits: Vec::new(),
            implementations: Vec::new(),
            library: FxHashMap::default(),
            library_types: FxHashMap::default(),
            bodies: FxHashMap::default(),
            depth: 0,
            too_deep: false,
        }
    }

    pub fn usize(&self) -> ScalarType {
        ScalarType::Usize(self.width)
    }

    /// Goes one level deeper, unless that is too deep. Every recursion of the front end passes through here.
    pub fn descend(&mut self, span: impl FnOnce() -> Span) -> bool {
        if self.depth < limits::NESTING {
            self.depth += 1;
            return true;
        }
        if !std::mem::replace(&mut self.too_deep, true) {
            let problem = format!("this is nested more than {} deep, with helpers inlined", limits::NESTING);
            self.diagnostics.refuse(span(), problem, "split it up with `let`");
        }
        false
    }

    /// Undoes a successful [`Self::descend`].
    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// Examines code that kernels may never use. If it has errors there is no result, and they are left to be found again.
    pub fn quietly<T>(&mut self, examine: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let (diagnostics, too_deep, probes) =
            (std::mem::take(&mut self.diagnostics), self.too_deep, self.probes.len());
        let result = examine(self);
        if std::mem::replace(&mut self.diagnostics, diagnostics).count() == 0 {
            return Some(result);
        }
        self.too_deep = too_deep;
        self.probes.truncate(probes);
        self.definitions.iter_mut().for_each(Definition::forget_failures);
        self.constants.iter_mut().for_each(|constant| constant.value.forget_failure());
        self.aliases.iter_mut().for_each(|(.., ty)| ty.forget_failure());
        None
    }
}
