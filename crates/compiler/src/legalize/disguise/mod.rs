//! Keeps drivers from recognising idioms that they then get wrong. `docs/internals/driver-faults.md` lists them.
//!
//! One module serves every driver. Each disguise depends on a setting that names its driver, so any other folds it away.

mod hiding;
mod rules;
mod wide;

use crate::ir::{
    Area, Builder, Expr, ExprKind, Function, Memory, Query, Statement, for_each_statement, replace_statements,
};
use crate::target::Disguises;
use hiding::{Disguise, Seen};

pub(super) fn run(function: &mut Function, from: Disguises, fast_math: bool) {
    let mut assignments = vec![0; function.variables.len()];
    for_each_statement(&function.body, &mut |statement| {
        statement
            .for_each_assigned(|variable| assignments[variable.0 as usize] += u32::from(!restores(statement)))
    });
    let mut walk = Walk {
        seen: vec![Seen::default(); assignments.len()],
        assignments,
        disguise: Disguise::new(from, fast_math),
    };
    replace_statements(function, |code, statement| walk.statement(code, statement));
    function.body.splice(0..0, walk.disguise.prologue());
}

/// Whether it sets a variable from a paused state. Where a dispatch is not resumed, a driver drops that and sees the rest.
fn restores(statement: &Statement) -> bool {
    let is_saved = |part: &Expr| matches!(&part.kind, ExprKind::Load(place) if place.memory == Memory::Area(Area::Pauses));
    matches!(statement, Statement::Assign(_, value) if value.any(is_saved))
}

struct Walk {
    assignments: Vec<u32>,
    /// What a driver can see of each variable that is assigned once.
    seen: Vec<Seen>,
    disguise: Disguise,
}

impl Walk {
    fn statement(&mut self, code: &mut Builder<'_>, mut statement: Statement) {
        let restores = restores(&statement);
        match &mut statement {
            Statement::Assign(variable, value) => {
                let seen = self.expr(code, value);
                if restores {
                    let seen = &mut self.seen[variable.0 as usize];
                    *seen = Seen { computed: seen.computed, ..Seen::default() };
                } else if self.assignments[variable.0 as usize] == 1 {
                    self.seen[variable.0 as usize] = seen;
                }
            }
            Statement::For { start, end, .. } => {
                let seen = [self.expr(code, start), self.expr(code, end)];
                let disguised = self.disguise.loop_end(code, end.take(), seen);
                *end = code.atom(disguised);
            }
            other => other.for_each_own_expr_mut(|expr| _ = self.expr(code, expr)),
        }
        statement.place_mut().into_iter().for_each(|place| self.disguise.place(code, place));
        code.push(statement);
    }

    fn expr(&mut self, code: &mut Builder<'_>, expr: &mut Expr) -> Seen {
        let (mut operands, mut count) = ([Seen::default(); 3], 0);
        expr.for_each_operand_mut(|operand| {
            operands[count] = self.expr(code, operand);
            count += 1;
        });
        let seen = match &expr.kind {
            ExprKind::Variable(variable) => return self.seen[variable.0 as usize],
            ExprKind::Constant(bits) => Seen { foreseen: true, literal: Some(*bits), computed: false },
            ExprKind::Query(Query::Setting(_)) => Seen { foreseen: true, ..Seen::default() },
            kind => Seen::of(kind, &operands[..count]),
        };
        self.disguise.operation(code, expr, &operands[..count], seen)
    }
}
