//! Blocks, `let`, `if` and `match`.

use super::{Checker, ExitKind, without_parentheses};
use crate::front::limits;
use crate::front::syntax::MACRO_DEFINED;
use crate::front::tree::{Arm, Condition, Kind, Node, Pattern};
use crate::front::types::{Bound, Head, Type};
use proc_macro2::Span;
use syn::Stmt;

/// The arms of one `if` or `match`, while they are checked.
struct Arms {
    arms: Vec<Arm>,
    ty: Option<Type>,
    /// Whether each so far never reaches its end.
    diverge: bool,
}

impl Checker<'_> {
    pub(super) fn block(&mut self, block: &syn::Block, hint: Option<&Type>) -> Node {
        self.scoped(|checker| {
            checker.declare_items(block);
            let outer = std::mem::take(&mut checker.diverges);
            let (mut statements, mut tail) = (Vec::new(), None);
            for (index, statement) in block.stmts.iter().enumerate() {
                let last = index + 1 == block.stmts.len();
                match statement {
                    Stmt::Item(syn::Item::Const(item)) => {
                        let number = item.ident.to_string().strip_prefix(MACRO_DEFINED).map(str::to_owned);
                        checker.macros.extend(number.map(|number| (number, checker.locals.len())));
                    }
                    // A lone `;`.
                    Stmt::Expr(syn::Expr::Verbatim(tokens), _) if tokens.is_empty() => {}
                    Stmt::Item(_) => {}
                    Stmt::Local(local) => statements.push(checker.let_statement(local)),
                    Stmt::Expr(expr, None) if last => {
                        tail = Some(checker.between_exchanges(|checker| checker.expression(expr, hint)))
                    }
                    Stmt::Expr(expr, _) => {
                        statements.push(checker.between_exchanges(|checker| checker.expression(expr, None)))
                    }
                    Stmt::Macro(call) => {
                        let node =
                            checker.between_exchanges(|checker| checker.macro_call(&call.mac, &call.attrs));
                        checker.diverges |= node.ty.head == Head::Never;
                        if last && call.semi_token.is_none() {
                            tail = Some(node)
                        } else {
                            statements.push(node)
                        }
                    }
                }
            }
            let ty = match &tail {
                Some(tail) => tail.ty.clone(),
                None if checker.diverges => Head::Never.into(),
                None => Type::unit(),
            };
            checker.diverges |= outer;
            Node::new(Kind::Block(statements, tail.map(Box::new)), ty, block.brace_token.span.open())
        })
    }

    fn declare_items(&mut self, block: &syn::Block) {
        let items =
            block.stmts.iter().filter_map(|own| if let Stmt::Item(item) = own { Some(item) } else { None });
        let items: Vec<_> = items.collect();
        if items.is_empty() {
            return;
        }
        self.environment.scope = self.unit.declare_block(self.environment.scope, &items);
        for name in self.bound.clone() {
            if self.unit.declares_value(self.environment.scope, &name) {
                self.bind_name(name, None);
            }
        }
    }

    pub(super) fn labelled_block(&mut self, block: &syn::ExprBlock, hint: Option<&Type>) -> Node {
        self.refuse_parallel(&block.attrs);
        let Some(label) = &block.label else { return self.block(&block.block, hint) };
        let outer = self.diverges;
        let target = self.enter(ExitKind::Block, Some(label), hint.cloned());
        let value = self.block(&block.block, hint);
        let mut exit = self.leave();
        let value = self.merge(&mut exit.ty, value);
        self.diverges = outer || (self.diverges && !exit.left);
        value.wrap(exit.ty.unwrap_or(Head::Never.into()), |value| Kind::Labelled(target, value))
    }

    fn let_statement(&mut self, local: &syn::Local) -> Node {
        self.refuse_parallel(&local.attrs);
        let (pattern, ty) = match &local.pat {
            syn::Pat::Type(typed) => (&*typed.pat, self.written_type(&typed.ty)),
            pattern => (pattern, self.inference.unknown()),
        };
        let mut value =
            local.init.as_ref().map(|init| self.between_exchanges(|checker| checker.expect(&init.expr, &ty)));
        let outer = self.diverges;
        let otherwise = local.init.as_ref().and_then(|init| init.diverge.as_ref());
        let otherwise = otherwise.map(|(_, otherwise)| Box::new(self.expression(otherwise, None)));
        self.diverges = outer;
        let pattern = self.pattern(pattern, &ty, otherwise.is_some());
        if let (Pattern::Bind { local, .. }, Some(value)) = (&pattern, &value) {
            self.note_iterator(*local, value);
        }
        if !self.inference.shallow(&ty).is_reference()
            && pattern.any(&|part| matches!(part, Pattern::Bind { borrow: Some(_), .. }))
        {
            // The pattern borrows from a place, which the mark would turn into a value.
            value = value.map(|value| if let Kind::Using(_, place) = value.kind { *place } else { value });
        }
        Node::new(
            Kind::Let { pattern, value: value.map(Box::new), otherwise },
            Type::unit(),
            local.let_token.span,
        )
    }

    /// Checks the condition of an `if`, `while` or guard, and binds the names of any `let` in it.
    pub(super) fn conditions(&mut self, condition: &syn::Expr) -> Vec<Condition> {
        let (mut rest, mut links) = (condition, Vec::new());
        while let syn::Expr::Binary(syn::ExprBinary { left, op: syn::BinOp::And(_), right, .. }) = rest {
            links.push(&**right);
            rest = left;
        }
        links.push(rest);
        if !links.iter().any(|link| matches!(link, syn::Expr::Let(_))) {
            links = vec![condition];
        }
        let checked = links.into_iter().rev().map(|link| match without_parentheses(link) {
            syn::Expr::Let(binding) => {
                let value = self.expression(&binding.expr, None);
                Condition::Matches(self.pattern(&binding.pat, &value.ty, true), Some(value))
            }
            test => Condition::Test(self.between_exchanges(|checker| checker.expect(test, &Type::boolean()))),
        });
        checked.collect()
    }

    fn arm(&mut self, arms: &mut Arms, conditions: Vec<Condition>, check: impl FnOnce(&mut Self) -> Node) {
        self.diverges = false;
        let value = self.between_exchanges(check);
        let value = self.merge(&mut arms.ty, value);
        arms.diverge &= self.diverges;
        arms.arms.push(Arm { conditions, value });
    }

    fn branches(&mut self, scrutinee: Option<Node>, arms: Arms, outer: bool, span: Span) -> Node {
        self.diverges = outer || arms.diverge;
        Node::new(
            Kind::Branches(scrutinee.map(Box::new), self.case_by_case(arms.arms, span)),
            arms.ty.unwrap_or(Head::Never.into()),
            span,
        )
    }

    /// An arm for each case of a `|` that binds names, since a guard is tried with the names of each in turn.
    pub(super) fn case_by_case(&mut self, arms: Vec<Arm>, span: Span) -> Vec<Arm> {
        let (mut waiting, mut done): (Vec<_>, _) = (arms.into_iter().rev().collect(), Vec::new());
        let most = waiting.len() + limits::CASES;
        while let Some(arm) = waiting.pop() {
            let cases = match arm.conditions.first() {
                Some(Condition::Matches(pattern, None)) => pattern.cases(),
                _ => None,
            };
            match cases {
                Some(cases) if waiting.len() + done.len() + cases.len() <= most => {
                    waiting.extend(cases.into_iter().rev().map(|case| {
                        let mut arm = arm.clone();
                        arm.conditions[0] = Condition::Matches(case, None);
                        arm
                    }));
                }
                Some(_) => {
                    let problem = format!(
                        "the `|` patterns that bind names here have more than {} cases",
                        limits::CASES
                    );
                    self.unit.diagnostics.refuse(span, problem, "match each part by itself");
                    break;
                }
                None => done.push(arm),
            }
        }
        done
    }

    pub(super) fn if_chain(&mut self, first: &syn::ExprIf, hint: Option<&Type>) -> Node {
        self.refuse_parallel(&first.attrs);
        let (outer, span) = (self.diverges, first.if_token.span);
        let mut arms = Arms { arms: Vec::new(), ty: hint.cloned(), diverge: true };
        let mut link = first;
        loop {
            self.scoped(|checker| {
                let conditions = checker.conditions(&link.cond);
                checker.arm(&mut arms, conditions, |checker| checker.block(&link.then_branch, hint));
            });
            match link.else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
                Some(syn::Expr::If(next)) => link = next,
                Some(last) => {
                    break self.arm(&mut arms, Vec::new(), |checker| checker.expression(last, hint));
                }
                None => break self.arm(&mut arms, Vec::new(), |_| Node::unit(span)),
            }
        }
        self.branches(None, arms, outer, span)
    }

    pub(super) fn match_arms(&mut self, written: &syn::ExprMatch, hint: Option<&Type>) -> Node {
        self.refuse_parallel(&written.attrs);
        let scrutinee = self.expression(&written.expr, None);
        let outer = self.diverges;
        let mut arms = Arms { arms: Vec::new(), ty: hint.cloned(), diverge: true };
        for (index, arm) in written.arms.iter().enumerate() {
            if let syn::Pat::Ident(name) = &arm.pat
                && index + 1 < written.arms.len()
            {
                self.refuse_catch_all(name);
            }
            self.scoped(|checker| {
                let conditions = checker.guarded_pattern(&arm.pat, &scrutinee.ty);
                checker.arm(&mut arms, conditions, |checker| checker.expression(&arm.body, hint));
            });
        }
        self.branches(Some(scrutinee), arms, outer, written.match_token.span)
    }

    pub(super) fn guarded_pattern(&mut self, pattern: &syn::Pat, ty: &Type) -> Vec<Condition> {
        let (pattern, guard) = match pattern {
            syn::Pat::Guard(guarded) => (&*guarded.pat, Some(&guarded.guard)),
            pattern => (pattern, None),
        };
        let mut conditions = vec![Condition::Matches(self.pattern(pattern, ty, true), None)];
        conditions.extend(guard.into_iter().flat_map(|guard| self.conditions(guard)));
        conditions
    }

    /// `option?` or `result?`.
    pub(super) fn question_mark(&mut self, question: &syn::ExprTry) -> Node {
        let (operand, span) = (self.expression(&question.expr, None), question.question_token.span);
        let ty = self.known(&operand.ty);
        if ty.is_defined() {
            return self.propagate_error(operand, &ty, span);
        }
        let payload = self.inference.unknown();
        let option = self.coerce(operand, &Type::new(Head::Option, [payload.clone()]));
        let none = Node::new(Kind::Zero, Type::new(Head::Option, [self.inference.unknown()]), span);
        let otherwise = Some(Box::new(self.return_with(none, span)));
        let (pattern, value) = self.temporary(payload.clone(), span);
        let pattern = Pattern::option(Some(pattern), span);
        let binding = option.wrap(Type::unit(), |value| Kind::Let { pattern, value: Some(value), otherwise });
        Node::new(Kind::Block(vec![binding], Some(Box::new(value))), payload, span)
    }

    /// `match result { Ok(value) => value, Err(error) => return Err(From::from(error)) }`.
    fn propagate_error(&mut self, result: Node, ty: &Type, span: Span) -> Node {
        let [payload, error] = &ty.arguments[..] else { return self.unsuitable(ty, span, "has no `?`") };
        let (converted, (pattern, value)) = (self.inference.unknown(), self.temporary(error.clone(), span));
        let from = self.unit.trait_instance("From", "from", &[converted.clone(), error.clone()]);
        let returned = Type::new(ty.head, [self.inference.unknown(), converted.clone()]);
        let value = Node::new(Kind::Call(from, vec![value], span), converted.clone(), span);
        let failure = self.variant_value(&returned, 1, vec![value], span);
        let failure = self.return_with(failure, span);
        let bound = Bound::new(self.unit.standard_trait("From"), [converted, error.clone()]);
        self.unit.require_bound(&mut self.inference, bound);
        let arms = [self.temporary(payload.clone(), span), (pattern, failure)].into_iter().enumerate();
        let arms = arms.map(|(variant, (pattern, value))| {
            let pattern = self.variant_pattern(ty, variant, vec![(variant + 1, pattern)], span);
            Arm { conditions: vec![Condition::Matches(pattern, None)], value }
        });
        Node::new(Kind::Branches(Some(Box::new(result)), arms.collect()), payload.clone(), span)
    }
}
