//! The items under one `#[kernel]` attribute. Each is examined only when a kernel uses it.

mod constants;
mod definitions;
mod functions;
mod names;
mod written_types;

pub(super) use definitions::{Enum, Struct};
pub(super) use functions::{Function, Prototype};
pub(super) use names::{Resolved, name_of, segments_of, without_parentheses};

use super::diagnostics::Diagnostics;
use super::limits;
use super::tree::{Body, ConstantId, FunctionId, Instance, Known};
use super::types::Type;
use crate::ir::{PointerWidth, ScalarType};
use proc_macro2::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

pub(super) type ScopeId = usize;

/// The scope of the functions of `std`, which sees none of the user's items.
pub(super) const LIBRARY: ScopeId = 0;

/// Gives the value of a constant expression of this type. A type may need one, and finding it takes every later stage.
type Evaluator = fn(&mut Unit, Environment, &syn::Expr, Type) -> Option<Known>;

/// Everything known of the items.
pub(super) struct Unit {
    pub width: PointerWidth,
    /// The functions that stand for a device's operations. Only the float library has any.
    pub operations: &'static [(&'static str, crate::ir::MachineOp)],
    pub diagnostics: Diagnostics,
    pub functions: Vec<Rc<Function>>,
    pub structs: Vec<Struct>,
    pub enums: Vec<Enum>,
    /// What is left for evaluating constants.
    pub constant_steps: u32,
    /// The instances checked so far. One with an ordinary type error has no body.
    pub bodies: FxHashMap<Instance, Option<Rc<Body>>>,
    /// Functions that are called but perhaps not yet checked.
    pub called: Vec<Instance>,
    /// The names of methods that traits give to types in ways that are not followed, such as by a generic `impl`.
    pub unseen_methods: FxHashSet<String>,
    scopes: Vec<Scope>,
    constants: Vec<Constant>,
    aliases: Vec<(ScopeId, Rc<syn::Type>, Lazy<Type>)>,
    members: Vec<Member>,
    library: FxHashMap<(&'static str, String), FunctionId>,
    evaluator: Evaluator,
    depth: u32,
    too_deep: bool,
}

/// Where a piece of syntax stands: the items and the generic arguments that it sees.
#[derive(Clone)]
pub(super) struct Environment {
    pub scope: ScopeId,
    pub generics: Vec<(String, Type)>,
}

/// The items of a module or block.
#[derive(Default)]
struct Scope {
    parent: Option<ScopeId>,
    types: FxHashMap<String, Resolved>,
    values: FxHashMap<String, Resolved>,
    imports: FxHashMap<String, Vec<String>>,
    globs: Vec<Vec<String>>,
}

struct Constant {
    environment: Environment,
    ident: syn::Ident,
    syntax: Rc<(syn::Type, syn::Expr)>,
    value: Lazy<Known>,
}

/// A function or constant in an `impl`.
struct Member {
    owner: Type,
    trait_name: Option<String>,
    name: String,
    item: Resolved,
}

/// Something worked out on first use. Meeting `Failed` again also ends a cycle.
#[derive(Clone)]
enum Lazy<T> {
    Waiting,
    Failed,
    Done(T),
}

impl Environment {
    pub fn of(scope: ScopeId) -> Self {
        Self { scope, generics: Vec::new() }
    }

    pub fn generic(&self, name: &str) -> Option<&Type> {
        self.generics.iter().find(|(own, _)| own == name).map(|(_, ty)| ty)
    }
}

impl Unit {
    pub fn new(width: PointerWidth, evaluator: Evaluator) -> Self {
        Self {
            width,
            operations: &[],
            evaluator,
            diagnostics: Diagnostics::default(),
            functions: Vec::new(),
            structs: Vec::new(),
            enums: Vec::new(),
            constant_steps: limits::CONSTANT_STEPS,
            called: Vec::new(),
            unseen_methods: FxHashSet::default(),
            scopes: vec![Scope::default()],
            constants: Vec::new(),
            aliases: Vec::new(),
            members: Vec::new(),
            library: FxHashMap::default(),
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

    /// Makes the scope that holds these items.
    pub fn declare(&mut self, parent: Option<ScopeId>, items: &[&syn::Item]) -> ScopeId {
        let scope = self.scopes.len();
        self.scopes.push(Scope { parent, ..Scope::default() });
        for item in items {
            self.declare_item(scope, item);
        }
        for item in items {
            if let syn::Item::Impl(block) = item {
                self.declare_members(scope, block);
            }
        }
        scope
    }

    fn declare_item(&mut self, scope: ScopeId, item: &syn::Item) {
        let environment = Environment::of(scope);
        let (ident, as_type, as_value) = match item {
            syn::Item::Fn(item) => {
                let function = self.add_function(environment, &item.sig, Some(&item.block));
                (&item.sig.ident, None, Some(Resolved::Function(function)))
            }
            syn::Item::Const(item) => {
                (&item.ident, None, Some(self.add_constant(environment, &item.ident, &item.ty, &item.expr)))
            }
            syn::Item::Static(item) if matches!(item.mutability, syn::StaticMutability::None) => {
                (&item.ident, None, Some(self.add_constant(environment, &item.ident, &item.ty, &item.expr)))
            }
            syn::Item::Static(item) => (&item.ident, None, Some(Resolved::MutableStatic)),
            syn::Item::Struct(item) => {
                let resolved = self.add_struct(scope, item);
                let constructor = !matches!(item.fields, syn::Fields::Named(_));
                (&item.ident, Some(resolved.clone()), constructor.then_some(resolved))
            }
            syn::Item::Enum(item) => (&item.ident, Some(self.add_enum(scope, item)), None),
            syn::Item::Type(item) => {
                self.aliases.push((scope, Rc::new((*item.ty).clone()), Lazy::Waiting));
                (&item.ident, Some(Resolved::Alias(self.aliases.len() - 1)), None)
            }
            syn::Item::Mod(syn::ItemMod { ident, .. }) | syn::Item::Union(syn::ItemUnion { ident, .. }) => {
                (ident, Some(Resolved::Outside), None)
            }
            syn::Item::Trait(item) => {
                let methods = item.items.iter().filter_map(|own| match own {
                    syn::TraitItem::Fn(method) => Some(name_of(&method.sig.ident)),
                    _ => None,
                });
                return self.unseen_methods.extend(methods);
            }
            syn::Item::Use(item) => return self.import(scope, Vec::new(), &item.tree),
            syn::Item::Macro(item) => {
                let problem =
                    "the kernel compiler cannot expand macros, so it would not see what this one defines";
                return self.diagnostics.refuse_all(
                    &item.mac.path,
                    problem,
                    "write a helper function instead",
                );
            }
            _ => return,
        };
        let scope = &mut self.scopes[scope];
        scope.types.extend(as_type.map(|resolved| (name_of(ident), resolved)));
        scope.values.extend(as_value.map(|resolved| (name_of(ident), resolved)));
    }

    fn declare_members(&mut self, scope: ScopeId, block: &syn::ItemImpl) {
        let trait_name = block.trait_.as_ref().and_then(|(path, _)| self.trait_name(scope, path));
        if let (Some("Drop"), Some((path, _))) = (trait_name.as_deref(), &block.trait_) {
            return self.diagnostics.refuse_all(
                path,
                "kernels do not run destructors",
                "call a method instead",
            );
        }
        let Some(owner) = self.owner_type(scope, &block.self_ty) else { return };
        let environment = Environment { scope, generics: vec![("Self".into(), owner.clone())] };
        for item in &block.items {
            let (ident, item) = match item {
                syn::ImplItem::Fn(item) => {
                    let function = self.add_function(environment.clone(), &item.sig, Some(&item.block));
                    (&item.sig.ident, Resolved::Function(function))
                }
                syn::ImplItem::Const(item) => {
                    (&item.ident, self.add_constant(environment.clone(), &item.ident, &item.ty, &item.expr))
                }
                _ => continue,
            };
            let (owner, trait_name) = (owner.clone(), trait_name.clone());
            self.members.push(Member { owner, trait_name, name: name_of(ident), item });
        }
        // `Self::Output` differs from one `impl` to the next, so each function carries its own.
        let first = self.functions.len()
            - block.items.iter().filter(|item| matches!(item, syn::ImplItem::Fn(_))).count();
        for item in &block.items {
            if let syn::ImplItem::Type(item) = item {
                for function in self.functions[first..].iter_mut().filter_map(Rc::get_mut) {
                    function.associated.push((format!("Self::{}", item.ident), item.ty.clone()));
                }
            }
        }
    }

    /// The functions and constants of this name in the `impl`s of `owner`, inherent ones first.
    pub fn members(&self, owner: &Type, name: &str) -> Vec<(Option<String>, Resolved)> {
        let own = self.members.iter().filter(|member| member.owner == *owner && member.name == name);
        let mut found: Vec<_> = own.map(|member| (member.trait_name.clone(), member.item.clone())).collect();
        found.sort_by_key(|(trait_name, _)| trait_name.is_some());
        found
    }
}
