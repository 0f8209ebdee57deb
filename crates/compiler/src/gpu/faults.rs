//! Turns checks into code that reports a fault and leaves the work at hand.
//!
//! A branch after every check would make each load wait for the one before. So a run of checks, arithmetic and
//! loads shares one branch at its end. Until then loads are clamped into their memory and divisors are replaced,
//! and no store comes before it.

use super::claims::mark_stop;
use super::code::{Code, WORD, atomic, halt, minimum, word_at, workgroup_array};
use crate::ir::{Area, ArrayId, AtomicOp, BinaryOp, Block, Expr, ExprKind, Function, Memory, Place, Program};
use crate::ir::{ScalarType, Statement, VariableId, any_statement, for_each_statement};
use kernel_abi::ParameterKind;
use kernel_abi::gpu::{control, report};

/// Each waiting check keeps its operands in registers.
const MOST_WAITING: usize = 24;

/// How often a loop looks whether another invocation has failed.
const WATCH_ROUNDS: u32 = 1 << 12;

/// When a check's branch is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Checks {
    /// At once.
    Immediate,
    /// With its neighbours'. The body must be flat.
    Batched,
}

/// Replaces every check. A failing lane leaves only its own lanes loop, so that barriers are still reached; it
/// then sets the one element of the workgroup array that this returns.
pub(super) fn lower_checks(function: &mut Function, program: &Program, checks: Checks) -> Option<ArrayId> {
    let operand_count = most_operands(&function.body)?;
    let site = function.add_variable("fault_site", WORD);
    let operands =
        (0..operand_count).map(|_| function.add_variable("fault_operand", ScalarType::U64)).collect();
    let has_loop = any_statement(&function.body, |statement| matches!(statement, Statement::Loop { .. }));
    let watches = checks == Checks::Batched && has_loop;
    let scope = if super::lanes::any(&function.body) { Scope::Workgroup } else { Scope::Invocation };
    let mut lowering = Lowering { program, checks, site, operands, lane_failed: None, watches, scope };
    let body = std::mem::take(&mut function.body);
    function.body = Code::block(function, |code| lowering.guarded(code, body));
    lowering.lane_failed
}

/// `None` if there is no check.
fn most_operands(block: &[Statement]) -> Option<usize> {
    let mut most = None;
    for_each_statement(block, &mut |statement| {
        if let Statement::Check { operands, .. } = statement {
            most = most.max(Some(operands.len()));
        }
    });
    most
}

/// What runs the code at hand.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// One invocation, in a body with no lanes.
    Invocation,
    /// All of a workgroup alike.
    Workgroup,
    /// One lane.
    Lane,
}

struct Waiting {
    condition: Expr,
    site: u32,
    operands: Vec<Expr>,
}

struct Lowering<'a> {
    program: &'a Program,
    checks: Checks,
    /// One more than the site of the check that failed.
    site: VariableId,
    operands: Vec<VariableId>,
    lane_failed: Option<ArrayId>,
    /// Whether a `Loop` ends when another invocation fails. The plain function might never have reached it.
    watches: bool,
    scope: Scope,
}

impl Lowering<'_> {
    /// Runs `body` until a check fails, and reports that.
    fn guarded(&mut self, code: &mut Code<'_>, body: Block) {
        let clear = Statement::Assign(self.site, Expr::word(0));
        code.push(clear.clone());
        self.operands.iter().for_each(|&operand| code.assign(operand, Expr::constant(ScalarType::U64, 0)));
        let label = code.function.add_label();
        let body = self.block(code.function, body, &Statement::Break(label));
        code.push(Statement::Scope { label, body });
        let site = code.function.read(self.site);
        code.when(site.clone().differs(Expr::word(0)), |code| {
            let lock = word_at(Area::Control, control::FAULT_LOCK);
            let earlier = code.fetch(WORD, lock, AtomicOp::CompareExchange(Expr::word(0), Expr::word(1)));
            code.when(earlier.equals(Expr::word(0)), |code| self.report(code, site));
            code.push(mark_stop());
            if self.scope == Scope::Lane {
                let tell = self.tell_workgroup(code.function);
                code.block.extend([tell, clear]);
            }
        });
    }

    /// Has the whole workgroup leave its iteration before it goes round any loop of unknown length.
    fn tell_workgroup(&mut self, function: &mut Function) -> Statement {
        let flag = *self.lane_failed.get_or_insert_with(|| workgroup_array(function, "failed", WORD, 1));
        atomic(Place::element(flag, vec![Expr::word(0)]), AtomicOp::Store(Expr::word(1)))
    }

    /// What to do on finding that another invocation has failed. Invocations that act alike may not leave alone.
    fn give_up(&mut self, function: &mut Function, leave: &Statement) -> Block {
        let tell = (self.scope != Scope::Invocation).then(|| self.tell_workgroup(function));
        tell.into_iter().chain((self.scope != Scope::Workgroup).then(|| leave.clone())).collect()
    }

    fn report(&self, code: &mut Code<'_>, site: Expr) {
        let halves = self.operands.iter().flat_map(|&operand| {
            let bits = code.function.read(operand);
            [bits.clone().cast(WORD), (bits >> Expr::word(32)).cast(WORD)]
        });
        let words: Vec<_> =
            (report::FAULT_OPERANDS..).zip(halves).chain([(report::FAULT_SITE, site)]).collect();
        for (index, value) in words {
            code.push(atomic(word_at(Area::Report, index), AtomicOp::Store(value)));
        }
        code.block.extend(halt());
    }

    fn block(&mut self, function: &mut Function, block: Block, leave: &Statement) -> Block {
        let mut waiting = Vec::new();
        Code::block(function, |code| {
            for mut statement in block {
                match &mut statement {
                    Statement::Check { condition, site, operands } => {
                        waiting.push(Waiting {
                            condition: condition.clone(),
                            site: *site,
                            operands: operands.clone(),
                        });
                        if self.checks == Checks::Immediate || waiting.len() == MOST_WAITING {
                            self.branch(code, &mut waiting, leave);
                        }
                        continue;
                    }
                    Statement::Assign(_, value) if !waiting.is_empty() => {
                        self.make_harmless(code, value, &waiting)
                    }
                    Statement::Assign(..) | Statement::Reduce(..) => {}
                    Statement::Parallel(lanes) => {
                        self.branch(code, &mut waiting, leave);
                        if self.watches || most_operands(&lanes.body).is_some() {
                            let body = std::mem::take(&mut lanes.body);
                            self.scope = Scope::Lane;
                            lanes.body = Code::block(code.function, |code| self.guarded(code, body));
                            self.scope = Scope::Workgroup;
                        }
                    }
                    _ => {
                        self.branch(code, &mut waiting, leave);
                        statement.blocks_mut().for_each(|inner| {
                            *inner = self.block(code.function, std::mem::take(inner), leave)
                        });
                        if let (Statement::Loop { body, .. }, true) = (&mut statement, self.watches) {
                            let give_up = self.give_up(code.function, leave);
                            watch(code, body, give_up);
                        }
                    }
                }
                code.push(statement);
            }
            self.branch(code, &mut waiting, leave);
        })
    }

    /// Leaves if a waiting check failed, with the first such.
    fn branch(&self, code: &mut Code<'_>, waiting: &mut Vec<Waiting>, leave: &Statement) {
        let Some(passed) = all_passed(waiting) else { return };
        code.when(!passed, |code| {
            for (index, check) in waiting.drain(..).rev().enumerate() {
                let operands =
                    check.operands.into_iter().map(|operand| operand.unsigned_bits().cast(ScalarType::U64));
                let values = self
                    .operands
                    .iter()
                    .copied()
                    .zip(operands)
                    .chain([(self.site, Expr::word(check.site + 1))]);
                for (variable, value) in values {
                    let later = code.function.read(variable);
                    code.assign(
                        variable,
                        if index == 0 { value } else { check.condition.clone().select(later, value) },
                    );
                }
            }
            if self.watches {
                code.push(atomic(word_at(Area::Control, control::FAILING), AtomicOp::Store(Expr::word(1))));
            }
            code.push(leave.clone());
        });
    }

    fn make_harmless(&self, code: &Code<'_>, value: &mut Expr, waiting: &[Waiting]) {
        let ty = value.ty;
        match &mut value.kind {
            ExprKind::Load(Place { memory, indices }) => {
                for (axis, index) in indices.iter_mut().enumerate() {
                    let last = match *memory {
                        Memory::Array(id) => {
                            Expr::constant(index.ty, (code.function[id].dimensions[axis] - 1).into())
                        }
                        Memory::Area(area) => self.last_index(area, ty, index.ty),
                    };
                    *index = minimum(index.clone(), last);
                }
            }
            ExprKind::Binary(BinaryOp::Divide | BinaryOp::Remainder, _, divisor)
                if ty.is_integer() && !divisor.is_safe_divisor() =>
            {
                let passed = all_passed(waiting).expect("a check is waiting");
                **divisor = passed.select((**divisor).clone(), Expr::constant(ty, 1));
            }
            _ => {}
        }
    }

    /// The greatest index at which `area` holds a value of type `ty`. An index is only narrow where this fits it.
    fn last_index(&self, area: Area, ty: ScalarType, index_type: ScalarType) -> Expr {
        let number = |value: u32| Expr::constant(index_type, value.into());
        let Area::Buffer(parameter) = area else {
            return number(self.program.info.context.bytes / ty.bytes() - 1);
        };
        let ParameterKind::Buffer { element_bytes, .. } =
            self.program.info.parameters[parameter as usize].kind
        else {
            unreachable!("only a buffer is loaded from")
        };
        let elements =
            Expr { ty: ScalarType::Usize(self.program.width), kind: ExprKind::Argument(parameter) };
        elements.cast(index_type).binary(BinaryOp::Max, number(1)) * number(element_bytes / ty.bytes())
            - number(1)
    }
}

/// Makes the loop with this body, which `code` is about to get, `give_up` once any invocation has failed.
fn watch(code: &mut Code<'_>, body: &mut Block, give_up: Block) {
    let rounds = code.variable("rounds", Expr::word(0));
    let look = Code::block(code.function, |code| {
        let count = code.function.read(rounds);
        code.assign(rounds, count.clone() + Expr::word(1));
        code.when((count % Expr::word(WATCH_ROUNDS)).equals(Expr::word(0)), |code| {
            let failing = code.fetch(WORD, word_at(Area::Control, control::FAILING), AtomicOp::Load);
            code.push(Statement::when(failing.differs(Expr::word(0)), give_up));
        });
    });
    body.splice(0..0, look);
}

fn all_passed(waiting: &[Waiting]) -> Option<Expr> {
    waiting.iter().map(|check| check.condition.clone()).reduce(|all, condition| all & condition)
}
