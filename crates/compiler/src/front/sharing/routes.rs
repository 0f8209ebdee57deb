//! The paths by which a module names items outside it.

use crate::front::items::{Resolved, ScopeId, Unit};
use crate::front::module::Module;
use crate::front::stop_macros::ForSave;
use crate::front::syntax::{imports_of, last_of, name_of, parameter_ident, segments_of};
use crate::ir::PointerWidth;
use proc_macro2::{Delimiter, Group, Span, TokenStream};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

/// A path to an item outside, which is valid in a `use` beside the module's items.
pub struct Route {
    /// Its names.
    pub path: Vec<String>,
    /// The path of the item's macro, should it be an item of a `#[kernel] mod`.
    pub tokens: TokenStream,
}

/// Which paths are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Those of a module whose own kernels need none, for the sake of the modules that import it. It may hold any code for
    /// the host, so this leaves out a path into another crate that no `use` spells out: that could lead inside a type.
    Certain,
    /// Any that may lead to an item.
    All,
}

/// The macros of `std`, of this project and of the commonest crates, which an item's own macro must not hide.
const TAKEN: &str = "anyhow array assert assert_eq assert_ne bail cfg cfg_attr cfg_select check checkpoint column \
    compile_error concat concatenate context_vars dbg debug debug_assert debug_assert_eq debug_assert_ne ensure env eprint \
    eprintln error event file for_save format format_args include include_bytes include_str info join json kernel line log \
    matches module_path option_env panic print println s select span stack stringify thread_local todo trace \
    unimplemented unreachable vec warn write writeln";

/// The names of the prelude that kernels lack.
const PRELUDE: &str = "AsyncFn AsyncFnMut AsyncFnOnce Box Drop Future IntoFuture Self \
    String ToOwned ToString Vec align_of align_of_val i128 self size_of_val";

/// The name of the macro that stands beside a shared item with this name.
pub fn macro_name(item: &str) -> String {
    if TAKEN.split(' ').any(|own| own == item) { format!("__kernel_{item}") } else { item.to_owned() }
}

/// The routes of the code under an attribute, in order.
pub fn routes(item: &syn::Item, reach: Reach) -> Vec<Route> {
    if reach == Reach::Certain && !crate::front::kernels::shares_code(item) {
        return Vec::new();
    }
    let mut unit = Unit::new(PointerWidth::Bits64, crate::front::evaluate);
    let scope = unit.declare_sources(&[Module::alone(item.clone())]);
    let mut walker =
        Walker { unit, scope, bound: Vec::new(), types: Vec::new(), imports: Vec::new(), found: Vec::new() };
    match item {
        syn::Item::Mod(module) => {
            module.content.iter().flat_map(|(_, items)| items).for_each(|item| walker.visit_item(item))
        }
        other => walker.visit_item(other),
    }
    let Walker { unit, types, imports, found, .. } = walker;
    let mut routes: Vec<Route> = Vec::new();
    for (mut path, span) in found {
        // What follows a type is inside it, and no `use` can name that.
        let is_type = |name: &String| {
            name.starts_with(char::is_uppercase) || name.ends_with("f16") || types.contains(name)
        };
        path.truncate(path.iter().position(is_type).map_or(path.len(), |position| position + 1));
        let (last, before) = path.split_last().expect("a path has a segment");
        let certain =
            before.first().is_none_or(|first| ["crate", "$crate", "super"].contains(&first.as_str()))
                || imports.contains(&path);
        let wanted = reach == Reach::All || (certain && macro_name(last) == *last);
        if wanted && routes.iter().all(|own| own.path != path) {
            let tokens = unit.path_tokens(&[before, &[macro_name(last)]].concat(), span);
            routes.push(Route { path, tokens });
        }
    }
    routes
}

struct Walker {
    unit: Unit,
    scope: ScopeId,
    /// The variables and generic parameters in scope.
    bound: Vec<String>,
    /// The last names of the paths that are written as types.
    types: Vec<String>,
    /// The paths outside that a `use` names.
    imports: Vec<Vec<String>>,
    found: Vec<(Vec<String>, Span)>,
}

/// How a path is used.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Type,
    /// As a function, or as an argument, which may be one.
    Call,
    /// Before the braces of a struct or a variant.
    Fields,
    Value,
}

impl Walker {
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let (scope, bound) = (self.scope, self.bound.len());
        visit(self);
        self.scope = scope;
        self.bound.truncate(bound);
    }

    fn note(&mut self, path: &syn::Path, position: Position) {
        let (names, span) = (segments_of(path), last_of(path).ident.span());
        self.unit.note_defining_crate(self.scope, &path.segments[0].ident);
        if self.bound.contains(&names[0]) && (names.len() == 1 || names[0].starts_with(char::is_uppercase)) {
            return;
        }
        let Resolved::Outside(route) =
            self.unit.resolve(self.scope, &names, !matches!(position, Position::Type | Position::Fields))
        else {
            return;
        };
        let (first, alone) = (&route.path[0], route.path.len() == 1);
        let upper = first.starts_with(char::is_uppercase);
        let unknown = ((alone || upper) && !route.globbed)
            || PRELUDE.split(' ').any(|own| own == first && (alone || own != "self"))
            || (alone && !upper && position == Position::Value)
            || (alone
                && upper
                && route.among_variants
                && position != Position::Type
                && first.contains(char::is_lowercase));
        if let Some(path) = route.whole().filter(|_| !unknown) {
            self.types.extend(path.last().filter(|_| position == Position::Type).cloned());
            self.found.push((path, span));
        }
    }

    fn argument(&mut self, expr: &syn::Expr) {
        if let syn::Expr::Path(syn::ExprPath { qself: None, path, .. }) = expr {
            self.note(path, Position::Call);
        }
    }

    fn qualified(&mut self, qself: &Option<syn::QSelf>, path: &syn::Path, position: Position) {
        match qself {
            None => self.note(path, position),
            Some(syn::QSelf { position: 0, .. }) => {}
            Some(qself) => {
                let segments = path.segments.iter().take(qself.position).cloned().collect();
                self.note(&syn::Path { leading_colon: path.leading_colon, segments }, Position::Type);
            }
        }
    }
}

macro_rules! scoped {
    ($($visit:ident $node:ident)*) => {$(
        fn $visit(&mut self, node: &syn::$node) {
            self.scoped(|walker| visit::$visit(walker, node));
        }
    )*};
}

impl Visit<'_> for Walker {
    scoped!(visit_item Item visit_impl_item ImplItem visit_trait_item TraitItem visit_arm Arm visit_expr_closure ExprClosure);
    scoped!(visit_expr_if ExprIf visit_expr_while ExprWhile);

    fn visit_attribute(&mut self, _: &syn::Attribute) {}

    fn visit_generics(&mut self, generics: &syn::Generics) {
        self.bound.extend(generics.params.iter().map(|own| name_of(parameter_ident(own))));
        visit::visit_generics(self, generics);
    }

    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        if let Resolved::Module(scope) = self.unit.resolve(self.scope, &[name_of(&module.ident)], false) {
            self.scope = scope;
            visit::visit_item_mod(self, module);
        }
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for (_, path, tree) in imports_of(item) {
            let Resolved::Outside(route) = self.unit.resolve(self.scope, &path, false) else { continue };
            // A trait is used without being named again, and so is an enum whose variants are imported.
            if route.path.iter().any(|name| name.starts_with(char::is_uppercase)) {
                self.found.push((route.path.clone(), tree.span()));
            }
            self.imports.push(route.path);
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        visit::visit_item_impl(self, item);
        item.trait_.iter().for_each(|(path, _)| self.note(path, Position::Type));
    }

    fn visit_block(&mut self, block: &syn::Block) {
        let items = block
            .stmts
            .iter()
            .filter_map(|own| if let syn::Stmt::Item(item) = own { Some(item) } else { None });
        let items: Vec<_> = items.collect();
        self.scoped(|walker| {
            if !items.is_empty() {
                walker.scope = walker.unit.declare_block(walker.scope, &items);
            }
            visit::visit_block(walker, block);
        });
    }

    fn visit_local(&mut self, local: &syn::Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        self.visit_pat(&local.pat);
    }

    fn visit_expr_for_loop(&mut self, written: &syn::ExprForLoop) {
        self.visit_expr(&written.expr);
        self.scoped(|walker| {
            walker.visit_pat(&written.pat);
            walker.visit_block(&written.body);
        });
    }

    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        match name_of(&binding.ident) {
            name if name.starts_with(char::is_uppercase) => {
                self.note(&binding.ident.clone().into(), Position::Value)
            }
            name => self.bound.push(name),
        }
        visit::visit_pat_ident(self, binding);
    }

    fn visit_pat_struct(&mut self, pattern: &syn::PatStruct) {
        self.note(&pattern.path, Position::Fields);
        visit::visit_pat_struct(self, pattern);
    }

    fn visit_pat_tuple_struct(&mut self, pattern: &syn::PatTupleStruct) {
        self.note(&pattern.path, Position::Call);
        visit::visit_pat_tuple_struct(self, pattern);
    }

    fn visit_expr_struct(&mut self, literal: &syn::ExprStruct) {
        self.note(&literal.path, Position::Fields);
        visit::visit_expr_struct(self, literal);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        [&*call.func].into_iter().chain(&call.args).for_each(|expr| self.argument(expr));
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        call.args.iter().for_each(|expr| self.argument(expr));
        visit::visit_expr_method_call(self, call);
    }

    fn visit_expr_path(&mut self, path: &syn::ExprPath) {
        self.qualified(&path.qself, &path.path, Position::Value);
        visit::visit_expr_path(self, path);
    }

    fn visit_type_path(&mut self, path: &syn::TypePath) {
        self.qualified(&path.qself, &path.path, Position::Type);
        visit::visit_type_path(self, path);
    }

    fn visit_trait_bound(&mut self, bound: &syn::TraitBound) {
        self.note(&bound.path, Position::Type);
        visit::visit_trait_bound(self, bound);
    }

    /// Only the macros that kernels have are looked into.
    fn visit_macro(&mut self, call: &syn::Macro) {
        let (name, tokens) = (name_of(&last_of(&call.path).ident), &call.tokens);
        let parts = match name.as_str() {
            "for_save" => ForSave::parse(&Group::new(Delimiter::None, tokens.clone())).and_then(
                |ForSave { pattern, source, body, .. }| {
                    syn::parse2(quote::quote!(for #pattern in (#source) #body))
                },
            ),
            "matches" => {
                let split = |input: syn::parse::ParseStream| {
                    Ok((
                        input.parse::<syn::Expr>()?,
                        input.parse::<syn::Token![,]>()?,
                        input.parse::<TokenStream>()?,
                    ))
                };
                call.parse_body_with(split)
                    .and_then(|(value, _, arm)| syn::parse2(quote::quote!(match (#value) { #arm => () })))
            }
            _ if crate::front::check::formats(&name) => {
                call.parse_body_with(Punctuated::<syn::Expr, syn::Token![,]>::parse_terminated).and_then(
                    |arguments| {
                        // A named argument is no assignment.
                        let values = arguments.iter().map(|own| {
                            if let syn::Expr::Assign(named) = own {
                                named.right.to_token_stream()
                            } else {
                                own.to_token_stream()
                            }
                        });
                        syn::parse2(quote::quote!([#(#values),*]))
                    },
                )
            }
            _ => return,
        };
        parts.iter().for_each(|expr| self.visit_expr(expr));
    }
}
