//! The macros that kernels have: the three for stopping, the assertions and panics, printing, and `matches!`.

use super::loops::Counted;
use super::printing::PRINTS;
use super::{Checker, ExitKind};
use crate::front::stop_macros::{ForSave, listed_names};
use crate::front::syntax::{MARK, name_of};
use crate::front::tree::{Arm, Kind, Node};
use crate::front::types::Type;
use proc_macro2::{Delimiter, Group, Span};
use quote::ToTokens;
use syn::Token;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;

/// The macros that panic.
const FAILURES: [&str; 7] =
    ["panic", "unreachable", "todo", "unimplemented", "assert", "assert_eq", "assert_ne"];

/// Whether it is a macro of `std` that takes expressions and a format string, and that kernels have.
pub(in crate::front) fn formats(name: &str) -> bool {
    FAILURES.contains(&name)
        || PRINTS.contains(&name)
        || FAILURES[4..].iter().any(|own| name.strip_prefix("debug_") == Some(own))
}

fn arguments(call: &syn::Macro) -> Group {
    let mut group = Group::new(Delimiter::Parenthesis, call.tokens.clone());
    group.set_span(call.delimiter.span().join());
    group
}

impl Checker<'_> {
    pub(super) fn macro_call(&mut self, call: &syn::Macro, attributes: &[syn::Attribute]) -> Node {
        let ident = &call.path.segments.last().expect("a path has a segment").ident;
        let (name, span) = (name_of(ident), ident.span());
        if ident.to_string().ends_with(&format!("{MARK}0_0")) {
            let problem = format!("the kernel compiler cannot expand this call of `{name}!`");
            return self.refuse(
                &call.path,
                problem,
                "it has no `stmt` fragments, and a limit on a macro's work; write a helper function instead",
            );
        }
        if name == "for_save" {
            return self.for_save(call, attributes, span);
        }
        self.refuse_parallel(attributes);
        if name == "matches" || formats(&name) {
            self.unit.confirm_macro(self.environment.scope, &call.path);
        }
        match name.as_str() {
            "checkpoint" => self.checkpoint(call, span),
            "context_vars" => self.context_vars(call, span),
            "matches" => self.matches(call, span),
            _ if name.starts_with("debug_") && formats(&name) && !self.unit.checks_assertion(ident) => Node::unit(span),
            _ if formats(&name) => {
                let arguments = match call.parse_body_with(Punctuated::<syn::Expr, Token![,]>::parse_terminated) {
                    Ok(arguments) => arguments,
                    Err(error) => return self.mistyped(span, error),
                };
                let arguments: Vec<_> = arguments.iter().collect();
                match name.as_str() {
                    "dbg" => self.dbg(&arguments, call.path.to_token_stream().into_iter().next().map_or(span, |own| own.span())),
                    _ if PRINTS.contains(&name.as_str()) => self.print(&name, &arguments, span),
                    _ => self.failure(name.trim_start_matches("debug_"), &arguments, span),
                }
            }
            "vec" | "format" => {
                let fix = "use an array such as `[0; 16]`, or take a `&mut [T]` parameter as scratch space";
                self.refuse(&call.path, format!("`{name}!` needs a heap, which devices do not have"), fix)
            }
            "write" | "writeln" => self.refuse(
                &call.path,
                format!("devices have nothing to write to, so kernels have no `{name}!`"),
                "use `print!` or `println!`",
            ),
            _ => self.refuse(
                &call.path,
                format!("the macro `{name}!` is outside the kernel, and the compiler sees only the code under `#[kernel]`"),
                "define it with `macro_rules!` in the function or its `#[kernel] mod`, or write a helper function",
            ),
        }
    }

    fn malformed(&mut self, error: syn::Error) -> Node {
        let span = error.span();
        self.unit.diagnostics.add(error);
        Node::error(span)
    }

    fn for_save(&mut self, call: &syn::Macro, attributes: &[syn::Attribute], span: Span) -> Node {
        let ForSave { label, pattern, source, body } = match ForSave::parse(&arguments(call)) {
            Ok(parts) => parts,
            Err(error) => return self.malformed(error),
        };
        match &syn::parse2(body.into_token_stream()) {
            Ok(body) => self.counted_loop(Counted {
                attributes,
                label: label.as_ref(),
                pattern: &pattern,
                source: &source,
                body,
                saves: true,
                span,
            }),
            Err(error) => self.mistyped(error.span(), error),
        }
    }

    fn checkpoint(&mut self, call: &syn::Macro, span: Span) -> Node {
        let names = match listed_names("checkpoint", &arguments(call)) {
            Ok(names) => names,
            Err(error) => return self.malformed(error),
        };
        for name in names {
            if self.local(&name).is_none() {
                let fix =
                    "name only variables that are in scope, or none: all live state is saved either way";
                self.refuse(&name, format!("there is no variable `{name}` at this checkpoint"), fix);
            }
        }
        Node::new(Kind::Checkpoint, Type::unit(), span)
    }

    fn context_vars(&mut self, call: &syn::Macro, span: Span) -> Node {
        let names = match listed_names("context_vars", &arguments(call)) {
            Ok(names) => names,
            Err(error) => return self.malformed(error),
        };
        for (index, name) in names.iter().enumerate() {
            if names[..index].contains(name) {
                self.refuse(name, format!("`{name}` is listed twice"), "remove one");
            }
        }
        if let Some((_, listed)) = &mut self.context {
            listed.extend(names);
            return self.refuse(
                &call.path,
                "this function already has a `context_vars!`",
                "list all the names in the first one",
            );
        }
        if self.exits.iter().any(|exit| exit.kind != ExitKind::Function) {
            self.refuse(
                &call.path,
                "`context_vars!` declares the state of the whole function, not of one loop",
                "move it to the top of the function",
            );
        }
        self.context = Some((span, names));
        Node::unit(span)
    }

    fn matches(&mut self, call: &syn::Macro, span: Span) -> Node {
        let parts = call.parse_body_with(|input: ParseStream| {
            let value: syn::Expr = input.parse()?;
            input.parse::<Token![,]>()?;
            let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
            let guard =
                input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<syn::Expr>()).transpose()?;
            input.parse::<Option<Token![,]>>()?;
            Ok((value, pattern, guard))
        });
        let (value, pattern, guard) = match parts {
            Ok(parts) => parts,
            Err(error) => return self.mistyped(span, error),
        };
        let value = self.expression(&value, None);
        let conditions = self.scoped(|checker| {
            let mut conditions = checker.guarded_pattern(&pattern, &value.ty);
            conditions.extend(guard.iter().flat_map(|guard| checker.conditions(guard)));
            conditions
        });
        let arms = [(conditions, true), (Vec::new(), false)];
        let arms = arms.map(|(conditions, value)| Arm { conditions, value: Node::boolean(value, span) });
        Node::new(
            Kind::Branches(Some(Box::new(value)), self.case_by_case(arms.into(), span)),
            Type::boolean(),
            span,
        )
    }
}
