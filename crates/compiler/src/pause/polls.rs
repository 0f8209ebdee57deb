//! Has each long loop ask whether to pause, after about so many operations.
//!
//! An innermost counted loop runs in strips, which costs nothing within one. Any other loop spends *fuel* on each round. Either
//! way the poll stands in a new loop around it, and the place to come back to is just before that.

use super::Options;
use super::lengths::Lengths;
use crate::ir::tensor::TensorOp;
use crate::ir::{
    Array, ArrayId, AtomicOp, BinaryOp, Block, Builder, Expr, Function, Label, Name, Place, Query,
};
use crate::ir::{ScalarType, Statement, Storage, VariableId};
use crate::ir::{any_statement, for_each_statement, for_each_statement_mut};
use crate::optimize::Scoping;
use rustc_hash::FxHashMap;
use std::mem::{replace, take};

const FUEL: ScalarType = ScalarType::I32;
/// The most rounds that are written out to share one test of the fuel.
const MOST_COPIES: u64 = 8;
/// All of a device's reads of the stop flag queue at one cache line. So the invocations of a workgroup take turns at it, in
/// runs of `TURN_WIDTH`, and otherwise look whether one of them has signalled.
const TURNS: u32 = 4;
const TURN_WIDTH: u32 = 32;

/// A body in which an assignment to `arrival` marks the place with that number, and one to `exit` a way out to it.
pub(super) struct Marked {
    pub setup: Block,
    pub body: Block,
    pub arrival: VariableId,
    pub exit: VariableId,
    /// What follows the saving of the state, for each place in turn. They are numbered from 1, in the order of the code.
    pub exits: Vec<Exit>,
    /// Whether the last place was reached by resuming.
    pub resumed: VariableId,
    /// The variables that no pause need keep.
    pub fresh: Vec<VariableId>,
}

pub(super) struct Exit {
    /// Waits for what is in flight, before the state is saved.
    pub settle: Block,
    /// Whether the invocation has saved its state already.
    pub is_saved: Option<Expr>,
    pub leave: Block,
}

/// How a workgroup agrees to pause.
#[derive(Clone, Copy)]
struct Meetings {
    /// An invocation that wants to pause stores `tag` in its one element.
    signal: ArrayId,
    /// It changes at each meeting, so that one who is late at reading takes nothing from an invocation that has gone on.
    tag: VariableId,
    is_saved: VariableId,
    /// An invocation reads the stop flag when this is a multiple of [`TURNS`].
    turn: VariableId,
    /// The same in all invocations.
    fuel: VariableId,
}

/// What encloses a block.
#[derive(Clone, Default)]
struct Within {
    /// The scope that an invocation leaves to pause, unless the whole workgroup is here.
    alone: Option<Label>,
    is_in_long_loop: bool,
    progress: Option<[Expr; 2]>,
}

struct Polls<'a> {
    options: &'a Options<'a>,
    lengths: &'a Lengths,
    scoping: Scoping,
    marked: Marked,
    fuel: VariableId,
    meetings: Option<Meetings>,
}

fn has_barrier(block: &[Statement]) -> bool {
    any_statement(block, |statement| matches!(statement, Statement::Barrier { .. }))
}

fn in_leader() -> Expr {
    Expr::query(Query::LocalIndex, ScalarType::U32).equals(Expr::word(0))
}

fn replace_jump(block: &mut Block, from: &Statement, to: &Statement) {
    for_each_statement_mut(block, &mut |statement| {
        if statement == from {
            statement.clone_from(to);
        }
    });
}

/// Takes each `Poll` of a block with the `If` that tests it, and gives what those do.
fn take_hooks(body: &mut Block) -> Block {
    let (mut hooks, mut answers) = (Block::new(), Vec::new());
    body.retain_mut(|statement| {
        let is_answer =
            |value: &Expr| value.as_variable().is_some_and(|variable| answers.contains(&variable));
        match statement {
            Statement::Poll { stop, .. } => answers.push(*stop),
            Statement::Assign(copy, value) if is_answer(value) => answers.push(*copy),
            Statement::If { condition, then, .. } if is_answer(condition) => hooks.append(then),
            _ => return true,
        }
        false
    });
    hooks
}

pub(super) fn remove_hooks(block: &mut Block) {
    take_hooks(block);
    block.iter_mut().flat_map(Statement::blocks_mut).for_each(remove_hooks);
}

pub(super) fn add(
    function: &mut Function,
    mut body: Block,
    lengths: &Lengths,
    options: &Options<'_>,
) -> Marked {
    std::mem::swap(&mut function.body, &mut body);
    let scoping = Scoping::of(function);
    std::mem::swap(&mut function.body, &mut body);
    let full = Expr::constant(FUEL, options.polling.operations.into());
    let mut code = Builder { function, block: Block::new() };
    let (fuel, resumed) =
        (code.variable("fuel", full.clone()), code.variable("resumed", Expr::boolean(false)));
    let meetings = has_barrier(&body).then(|| {
        let signal = Array {
            name: "pausing".into(),
            element: ScalarType::U32,
            dimensions: vec![1],
            storage: Storage::Workgroup,
        };
        let meetings = Meetings {
            signal: code.function.add_array(signal),
            tag: code.variable("tag", Expr::word(1)),
            is_saved: code.variable("is_saved", Expr::boolean(false)),
            turn: code
                .variable("turn", Expr::query(Query::LocalIndex, ScalarType::U32) / Expr::word(TURN_WIDTH)),
            fuel: code.variable("shared_fuel", full),
        };
        code.push(Statement::when(in_leader(), vec![Statement::Store(meetings.place(), Expr::word(0))]));
        meetings
    });
    let setup = code.block;
    let mut fresh = [options.fresh, &[options.place]].concat();
    for_each_statement(&setup, &mut |statement| statement.for_each_assigned(|variable| fresh.push(variable)));
    let [arrival, exit] = ["arrival", "exit"].map(|name| function.add_variable(name, ScalarType::U32));
    let marked = Marked { setup, body: Block::new(), arrival, exit, exits: Vec::new(), resumed, fresh };
    let mut polls = Polls { options, lengths, scoping, marked, fuel, meetings };
    let within = Within { alone: meetings.is_none().then_some(options.paused), ..Within::default() };
    let mut body = polls.block(function, body, &within);
    if options.has_hooks {
        remove_hooks(&mut body);
    }
    Marked { body, ..polls.marked }
}

impl Meetings {
    fn place(&self) -> Place {
        Place::element(self.signal, vec![Expr::word(0)])
    }

    fn signal(&self, function: &Function) -> Statement {
        Statement::Atomic { place: self.place(), op: AtomicOp::Store(function.read(self.tag)), result: None }
    }
}

impl Polls<'_> {
    fn meetings(&self) -> Meetings {
        self.meetings.expect("the code has barriers")
    }

    fn full(&self) -> Expr {
        Expr::constant(FUEL, self.options.polling.operations.into())
    }

    fn block(&mut self, function: &mut Function, block: Block, within: &Within) -> Block {
        Builder::block(function, |code| {
            let mut run = Block::new();
            for mut statement in block {
                if within.alone.is_none() {
                    if !has_barrier(std::slice::from_ref(&statement)) {
                        run.push(statement);
                        continue;
                    }
                    let barrier = matches!(statement, Statement::Barrier { .. }).then_some(&statement);
                    if self.apart(code, take(&mut run), barrier, within) && barrier.is_some() {
                        continue;
                    }
                }
                if self.lengths.is_long_loop(&statement) {
                    self.long_loop(code, statement, within);
                    continue;
                }
                for inner in statement.blocks_mut() {
                    *inner = self.block(code.function, take(inner), within);
                }
                // Drawing a claim is a poll too.
                if let (Statement::Loop { body, .. }, Some(meetings)) = (&mut statement, self.meetings) {
                    body.splice(
                        ..0,
                        [self.fuel, meetings.fuel].map(|fuel| Statement::Assign(fuel, self.full())),
                    );
                }
                code.push(statement);
            }
            self.apart(code, run, None, within);
        })
    }

    /// Writes code without barriers that a whole workgroup enters, and says whether it ends in a meeting, at `barrier` if
    /// that follows.
    fn apart(
        &mut self,
        code: &mut Builder<'_>,
        mut run: Block,
        barrier: Option<&Statement>,
        within: &Within,
    ) -> bool {
        if !self.lengths.has_long_loop(&run) {
            code.block.extend(run);
            return false;
        }
        // No invocation may miss the meeting, so jumps out of here wait until after it.
        let (label, mut own, mut jumps) = (code.function.add_label(), Vec::new(), Vec::new());
        for_each_statement(&run, &mut |statement| match statement {
            Statement::Scope { label, .. } | Statement::Loop { label, .. } | Statement::For { label, .. } => {
                own.push(*label)
            }
            Statement::Break(target) | Statement::Continue(target) if own.contains(target) => {}
            Statement::Break(_) | Statement::Continue(_) | Statement::Return
                if !jumps.contains(statement) =>
            {
                jumps.push(statement.clone())
            }
            _ => {}
        });
        let chosen = (!jumps.is_empty()).then(|| code.variable("jump", Expr::word(0)));
        for (jump, number) in jumps.iter().zip(1..) {
            let body = chosen.map(|chosen| Statement::Assign(chosen, Expr::word(number))).into_iter();
            let body = body.chain([Statement::Break(label)]).collect();
            replace_jump(&mut run, jump, &Statement::Scope { label: code.function.add_label(), body });
        }
        let body = self.block(code.function, run, &Within { alone: Some(label), ..within.clone() });
        code.push(Statement::Scope { label, body });
        let (meetings, place) = (self.meetings(), self.place(code, None));
        if within.is_in_long_loop {
            code.when(code.function.read(self.fuel).less(Expr::constant(FUEL, 0)), |code| {
                code.assign(self.fuel, self.full());
                let asked = self.ask_alone(code, None);
                code.push(Statement::when(asked, vec![meetings.signal(code.function)]));
            });
        }
        self.meet(code, place, barrier);
        for (jump, number) in jumps.into_iter().zip(1..) {
            let is_chosen = chosen.map(|chosen| code.function.read(chosen).equals(Expr::word(number)));
            code.block.extend(is_chosen.map(|is_chosen| Statement::when(is_chosen, vec![jump])));
        }
        true
    }

    fn ask_alone(&self, code: &mut Builder<'_>, progress: Option<&[Expr; 2]>) -> Expr {
        let Some(meetings) = self.meetings else {
            return (self.options.ask)(code, progress, Expr::boolean(true));
        };
        let turn = code.function.read(meetings.turn);
        let is_turn = code.value("", (turn.clone() & Expr::word(TURNS - 1)).equals(Expr::word(0)));
        code.assign(meetings.turn, turn + Expr::word(1));
        let signal = code.fetch(ScalarType::U32, meetings.place(), AtomicOp::Load);
        (self.options.ask)(code, progress, is_turn) | signal.equals(code.function.read(meetings.tag))
    }

    /// Marks the next place, and gives the mark of a way out to it.
    fn place(&mut self, code: &mut Builder<'_>, alone: Option<Label>) -> Statement {
        let mut leave = vec![Statement::Break(alone.unwrap_or(self.options.paused))];
        if let (Some(meetings), Some(_)) = (self.meetings, alone) {
            let note = Statement::Assign(meetings.is_saved, Expr::boolean(true));
            leave.splice(..0, [meetings.signal(code.function), note]);
        }
        let is_saved = alone.is_none().then(|| code.function.read(self.meetings().is_saved));
        let settle = TensorOp::SETTLE.map(|op| Statement::Tensor(Box::new(op))).into_iter();
        let settle = settle
            .chain([Statement::Barrier { buffers: false }])
            .filter(|_| alone.is_none() && self.lengths.has_tensor_ops);
        self.marked.exits.push(Exit { settle: settle.collect(), is_saved, leave });
        let number = Expr::word(self.marked.exits.len() as u32);
        code.assign(self.marked.arrival, number.clone());
        Statement::Assign(self.marked.exit, number)
    }

    fn meet(&self, code: &mut Builder<'_>, exit: Statement, barrier: Option<&Statement>) {
        let meetings = self.meetings();
        code.push(barrier.cloned().unwrap_or(Statement::Barrier { buffers: false }));
        let (signal, tag) =
            (code.fetch(ScalarType::U32, meetings.place(), AtomicOp::Load), code.function.read(meetings.tag));
        code.push(Statement::when(signal.equals(tag.clone()), vec![exit]));
        code.assign(meetings.tag, tag ^ Expr::word(3));
    }

    fn long_loop(&mut self, code: &mut Builder<'_>, statement: Statement, outer: &Within) {
        let (label, counted, mut body) = match statement {
            Statement::For { label, counter, start, end, body } => {
                (label, Some((counter, code.variable("next", start), end)), body)
            }
            Statement::Loop { label, body } => (label, None, body),
            _ => unreachable!("only a loop is long"),
        };
        let hook = if self.options.has_hooks { take_hooks(&mut body) } else { Block::new() };
        let own_progress = counted.as_ref().map(|(_, next, end)| [code.function.read(*next), end.clone()]);
        let within = Within {
            alone: outer.alone,
            is_in_long_loop: true,
            progress: outer.progress.clone().or(own_progress),
        };
        let exit = self.place(code, within.alone);
        if !hook.is_empty() {
            code.push(Statement::when(code.function.read(self.marked.resumed), hook));
        }
        let (most, is_innermost) =
            (u64::from(self.options.polling.operations), !self.lengths.has_long_loop(&body));
        let cost = (self.lengths.operations(&body) + 1).min(most);
        let fuel = if within.alone.is_some() { self.fuel } else { self.meetings().fuel };
        let ask_in_leader = |code: &mut Builder<'_>, when: Expr| {
            let mut answer = in_leader();
            code.when(in_leader() & when, |code| {
                answer = in_leader() & (self.options.ask)(code, None, Expr::boolean(true))
            });
            answer
        };
        let inner = code.function.add_label();
        let mut asked = None;
        let mut rounds = Builder { function: code.function, block: Block::new() };
        match counted {
            Some((counter, next, end)) if is_innermost => {
                // The driver drops much of a counted loop's indexing, and overlaps its loads.
                let period = 2 * most / cost;
                let strip = Strip::new(&mut rounds, next, end, period);
                if outer.is_in_long_loop {
                    let spent = strip.rounds.clone().cast(FUEL) * Expr::constant(FUEL, cost);
                    rounds.assign(fuel, rounds.function.read(fuel) - spent);
                }
                // A workgroup's leader asks a strip ahead, so that no one waits for the answer.
                asked = within.alone.is_none().then(|| ask_in_leader(&mut rounds, !strip.is_last.clone()));
                replace_jump(&mut body, &Statement::Continue(label), &Statement::Continue(inner));
                let start = rounds.function.read(next);
                rounds.push(Statement::For { label: inner, counter, start, end: strip.end.clone(), body });
                rounds.push(Statement::when(strip.is_last, vec![Statement::Break(label)]));
                rounds.assign(next, strip.end);
            }
            counted => {
                let shared = u64::from(self.options.polling.shared_operations);
                let is_plain = is_innermost && within.alone.is_some();
                let copies = if is_plain { shared.div_ceil(cost).clamp(1, MOST_COPIES) } else { 1 };
                let round = rounds.function.add_label();
                replace_jump(&mut body, &Statement::Continue(label), &Statement::Break(round));
                let mut each = Builder { function: rounds.function, block: Block::new() };
                if let Some((counter, next, end)) = counted {
                    let number = each.function.read(next);
                    each.push(Statement::when(end.at_most(number.clone()), vec![Statement::Break(label)]));
                    each.assign(counter, number.clone());
                    each.assign(next, number.clone() + Expr::constant(number.ty, 1));
                }
                // Before the round, since the loop may be left in it.
                each.assign(fuel, each.function.read(fuel) - Expr::constant(FUEL, copies * cost));
                for _ in 1..copies {
                    let body = self.copy(each.function, &body);
                    each.push(Statement::Scope { label: round, body });
                }
                let body = self.block(each.function, body, &within);
                each.push(Statement::Scope { label: round, body });
                let is_spent = each.function.read(fuel).less(Expr::constant(FUEL, 0));
                each.push(Statement::when(is_spent, vec![Statement::Break(inner)]));
                let body = each.block;
                rounds.push(Statement::Loop { label: inner, body });
            }
        }
        rounds.assign(fuel, self.full());
        if within.alone.is_some() {
            let asked = self.ask_alone(&mut rounds, within.progress.as_ref());
            rounds.push(Statement::when(asked, vec![exit]));
        } else {
            let asked = asked.unwrap_or_else(|| ask_in_leader(&mut rounds, Expr::boolean(true)));
            rounds.push(Statement::when(asked, vec![self.meetings().signal(rounds.function)]));
            self.meet(&mut rounds, exit, None);
        }
        let body = rounds.block;
        code.push(Statement::Loop { label, body });
    }

    /// A body with temporaries of its own, which later passes then still know as such.
    fn copy(&self, function: &mut Function, body: &Block) -> Block {
        let (mut copy, mut names) = (body.clone(), FxHashMap::default());
        for_each_statement(body, &mut |statement| {
            statement.for_each_assigned(|variable| {
                if self.scoping.is_temporary(variable) {
                    names.insert(variable, function.add_variable("", function[variable].ty));
                }
            })
        });
        for_each_statement_mut(&mut copy, &mut |statement| {
            statement.rename(|name| {
                if let Name::Variable(variable) = name {
                    _ = replace(variable, names.get(variable).copied().unwrap_or(*variable));
                }
            })
        });
        copy
    }
}

/// The next rounds of a counted loop.
struct Strip {
    rounds: Expr,
    end: Expr,
    is_last: Expr,
}

impl Strip {
    fn new(code: &mut Builder<'_>, next: VariableId, end: Expr, most_rounds: u64) -> Self {
        let (next, unsigned) = (code.function.read(next), ScalarType::integer(end.ty.bits(), false));
        let left =
            code.value("", (end.clone().binary(BinaryOp::Max, next.clone()) - next.clone()).cast(unsigned));
        let most = Expr::constant(unsigned, most_rounds.min(unsigned.mask()));
        let rounds = code.value("", left.binary(BinaryOp::Min, most));
        let own_end = code.value("", next.clone() + rounds.clone().cast(next.ty));
        Self { rounds, end: own_end.clone(), is_last: end.at_most(own_end) }
    }
}
