//! Lets an iteration give up once an earlier one has failed. The plain function never reaches it, so it might not end.

use crate::ir::{BinaryOp, Expr, ExprKind, Function, Label, ScalarType, Statement, UnaryOp, VariableId};
use crate::ir::{any_statement, for_each_statement, for_each_statement_mut};
use rustc_hash::FxHashMap;

/// How often a loop polls. LLVM can then drop the poll from a short loop that it unrolls.
const ROUNDS: u32 = 1 << 12;

/// Adds a poll to each loop of an iteration that might not end, if `function` can fail.
pub(super) fn add_polls(function: &mut Function) {
    if !any_statement(&function.body, |statement| matches!(statement, Statement::Check { .. })) {
        return;
    }
    let mut code = std::mem::take(&mut function.body);
    // The outermost loops are those that walk the range.
    for block in code.iter_mut().flat_map(Statement::blocks_mut) {
        for_each_statement_mut(block, &mut |statement| {
            if let Statement::Loop { label, body } = statement
                && !is_counted(*label, body)
            {
                let rounds = function.add_variable("rounds", ScalarType::U32);
                body.splice(0..0, poll(function, rounds));
                let body = vec![
                    Statement::Assign(rounds, Expr::word(0)),
                    std::mem::replace(statement, Statement::Return),
                ];
                *statement = Statement::Scope { label: function.add_label(), body };
            }
        });
    }
    function.body = code;
}

fn poll(function: &mut Function, rounds: VariableId) -> [Statement; 2] {
    let failed = function.add_variable("failed", ScalarType::Bool);
    let is_due = (function.read(rounds) & Expr::word(ROUNDS - 1)).equals(Expr::word(0));
    let look = vec![
        Statement::Poll { stop: failed, progress: None },
        Statement::when(function.read(failed), vec![Statement::Return]),
    ];
    [Statement::Assign(rounds, function.read(rounds) + Expr::word(1)), Statement::when(is_due, look)]
}

/// Whether each round of a flat loop moves a counter by one towards a fixed bound, at which it leaves. LLVM may
/// vectorise such a loop.
fn is_counted(label: Label, body: &[Statement]) -> bool {
    let (mut assignments, mut continues) = (FxHashMap::<_, u32>::default(), false);
    for_each_statement(body, &mut |statement| {
        statement.for_each_assigned(|variable| *assignments.entry(variable).or_default() += 1);
        continues |= *statement == Statement::Continue(label);
    });
    let mut round =
        Round { values: assignments.keys().map(|&id| (id, None)).collect(), tests: FxHashMap::default() };
    let definitions = body.iter().filter_map(|statement| match statement {
        Statement::Assign(variable, value) if assignments[variable] == 1 => Some((*variable, value)),
        _ => None,
    });
    round.values.extend(definitions.clone().map(|(variable, value)| (variable, Some(value))));
    for (variable, value) in definitions {
        round.tests.extend(round.within_bound(value).map(|sense| (variable, sense)));
    }
    let leaves = |statement: &Statement| match statement {
        Statement::If { condition, then, otherwise } => round.within_bound(condition).is_some_and(|sense| {
            matches!(if sense { otherwise.last() } else { then.last() }, Some(Statement::Break(_)))
        }),
        _ => false,
    };
    !continues && body.iter().any(leaves)
}

struct Round<'a> {
    /// Each variable that the round assigns, with its value if that happens exactly once.
    values: FxHashMap<VariableId, Option<&'a Expr>>,
    /// What [`Self::within_bound`] gives for conditions held in variables.
    tests: FxHashMap<VariableId, bool>,
}

impl<'a> Round<'a> {
    /// The value that `condition` can only have while a counter is short of its bound.
    fn within_bound(&self, condition: &'a Expr) -> Option<bool> {
        let closes = |low, high| {
            (self.moves(low, 1) && self.is_fixed(high)) || (self.is_fixed(low) && self.moves(high, -1))
        };
        let either = |sense, sides: [&'a Expr; 2]| {
            sides.iter().any(|side| self.within_bound(side) == Some(sense)).then_some(sense)
        };
        match &condition.kind {
            ExprKind::Variable(variable) => self.tests.get(variable).copied(),
            ExprKind::Unary(UnaryOp::Not, inner) => self.within_bound(inner).map(|sense| !sense),
            ExprKind::Binary(BinaryOp::Less, low, high) => closes(low, high).then_some(true),
            ExprKind::Binary(BinaryOp::LessEqual, high, low) => closes(low, high).then_some(false),
            ExprKind::Binary(BinaryOp::And, left, right) => either(true, [left, right]),
            ExprKind::Binary(BinaryOp::Or, left, right) => either(false, [left, right]),
            _ => None,
        }
    }

    /// What a temporary was assigned, or else the expression itself.
    fn meaning(&self, expr: &'a Expr) -> &'a Expr {
        expr.as_variable().and_then(|variable| *self.values.get(&variable)?).unwrap_or(expr)
    }

    fn is_fixed(&self, expr: &'a Expr) -> bool {
        let expr = self.meaning(expr);
        expr.is_atom() && expr.as_variable().is_none_or(|variable| !self.values.contains_key(&variable))
    }

    /// Whether `copy` holds an integer variable to which each round adds `step`.
    fn moves(&self, copy: &'a Expr, step: i128) -> bool {
        let counter = self.meaning(copy);
        let (earlier, amount, step) = match &self.meaning(self.meaning(counter)).kind {
            ExprKind::Binary(BinaryOp::Add, earlier, amount) => (earlier, amount, step),
            ExprKind::Binary(BinaryOp::Subtract, earlier, amount) => (earlier, amount, -step),
            _ => return false,
        };
        counter.ty.is_integer()
            && counter.as_variable().is_some()
            && self.meaning(earlier) == counter
            && amount.as_constant() == Some(counter.ty.wrap(step))
    }
}

#[cfg(test)]
mod tests {
    use crate::ir::{Statement, any_statement};
    use crate::{cpu, front, resume, verify};

    /// Whether the general form polls, and whether the fast one does.
    fn polls(inner: &str) -> [bool; 2] {
        let source = format!(
            "#[kernel] fn k(x: &[u32], n: usize, out: &mut [u32]) {{
                #[parallel] for i in 0..out.len() {{ let (mut j, mut sum) = (i, 0); {inner} out[i] = sum; }}
            }}"
        );
        let module = cpu::lower(&resume::program(&front::compile_source(&source).unwrap()[0].kernel));
        let [Some(general), fast, ..] = &module.functions[0] else { panic!("there is a general form") };
        [general, fast.as_ref().unwrap_or(general)].map(|form| {
            verify::function(form).unwrap();
            any_statement(&form.body, |statement| matches!(statement, Statement::Poll { .. }))
        })
    }

    #[test]
    fn only_a_loop_that_might_not_end_polls() {
        for counted in [
            "for j in 0..n { sum += x[j]; }",
            "while j < n { sum += x[j]; j += 1; }",
            "while j > 0 { j -= 1; sum += x[j]; }",
            "while j < n && sum < 9 { sum += x[j]; j += 1; }",
            "loop { if j >= n { break; } sum += x[j]; j += 1; }",
        ] {
            assert_eq!(polls(counted), [false; 2], "{counted}");
        }
        for open in [
            "while sum < 9 { sum += x[j]; }",
            "while j <= n { sum += x[0]; j += 1; }",
            "while j < n { sum += x[0]; j += 2; }",
            "while j < n { sum += x[0]; j -= 1; }",
            "while j < n { if x[j] == 0 { continue; } j += 1; sum += 1; }",
            "while j < n || sum < 9 { sum += x[0]; j += 1; }",
            "let mut end = n; while j < end { sum += x[0]; j += 1; end += 1; }",
        ] {
            assert!(polls(open)[0], "{open}");
        }
        // Nothing can fail in the fast form.
        assert_eq!(polls("while sum != 9 { sum += x[i]; }"), [true, false]);
    }
}
