//! The forms in which a whole workgroup runs one iteration of a radix sort's `count` or `scatter`.
//!
//! The library writes each as a loop over a block of elements and a loop over the digits, around one local array. Here the
//! invocations share out both. To scatter, they take a tile of elements at a time, work out the order of the tile by its
//! digits, and pass the elements through workgroup memory in that order, so that neighbours store side by side.

use super::faults::Faults;
use super::protocol::{BARRIER, WORD, atomic, divide_up, input, local_index, minimum, workgroup_array};
use super::scans::{LANES, Levels, SIDE};
use super::{claims, pauses};
use crate::ir::{
    Area, ArrayId, AtomicOp, BinaryOp, Block, Builder, Expr, ExprKind, Function, Memory, Name, ParallelLoop,
    Place, Program, ReduceOp, ScalarType, Statement, Storage, UnaryOp, VariableId, any_statement,
    for_each_statement, for_each_statement_mut,
};
use crate::optimize::{Assumptions, Ranges, narrow, remove_dead_code, remove_settled_checks, simplify};
use crate::resume::{Effects, for_each_accessed};
use crate::target::Workgroups;
use kernel_abi::gpu::Input;
use kernel_abi::{Guard, ParameterKind};
use rustc_hash::FxHashMap;

/// There is a lane for each digit.
const DIGITS: u32 = LANES;
/// The lanes of a team take neighbouring elements. It has a word for each digit, with a bit for each lane below a count.
const TEAM: u32 = 16;
const TEAMS: u32 = LANES / TEAM;
/// The elements that a lane takes at once. A tile of them is as large as the teams' words, whose place it takes.
const STEPS: u32 = TEAMS;
const TILE: u32 = LANES * STEPS;
/// Larger elements are stored from where they are loaded, as each fills much of a line of the cache.
const MOST_PASSED_WORDS: usize = 2;
/// Places are counted in 32 bits.
const MOST_BLOCKS: i128 = 1 << 16;

pub(super) struct Form {
    pub name: &'static str,
    pub guard: Guard,
    pub registers: Option<u32>,
    pub function: Function,
}

/// A `For` loop.
struct Walk {
    counter: VariableId,
    start: Expr,
    end: Expr,
    body: Block,
}

struct Pass<'a> {
    program: &'a Program,
    target: &'a Workgroups,
    array: ArrayId,
    elements: Walk,
    digits: Walk,
    /// What an element's iteration does before it touches the array.
    head: Block,
    digit: Expr,
}

fn touches(statement: &Statement, array: ArrayId) -> bool {
    any_statement(std::slice::from_ref(statement), |own| {
        let mut found = false;
        for_each_accessed(own, |memory| found |= memory == Memory::Array(array));
        found
    })
}

/// The form of one of a sort's loops, which has been simplified, if it is either of the two.
pub(super) fn form(program: &Program, mut body: ParallelLoop, target: &Workgroups) -> Option<Form> {
    let terms = &mut Assumptions::guarded(&program.info.parameters, &body);
    clamp_places(&mut body, terms);
    remove_settled_checks(&mut body, terms);
    narrow(&mut body, terms);
    simplify(&mut body.function);
    let (blocks, most) = (terms.invariant(&body.axes[0].count)?, terms.constant(MOST_BLOCKS));
    terms.require(blocks, most);

    let (mut prologue, mut array, mut walks) = (Block::new(), None, Vec::new());
    for statement in std::mem::take(&mut body.function.body) {
        match statement {
            Statement::Assign(..) => prologue.push(statement),
            Statement::Fill(own, _) if array.is_none() => array = Some(own),
            Statement::For { counter, start, end, body, .. } => {
                walks.push(Walk { counter, start, end, body })
            }
            _ => return None,
        }
    }
    let (array, [first, second]) = (array?, <[Walk; 2]>::try_from(walks).ok()?);
    let scatters = first.end.as_constant().is_some();
    let (digits, elements) = if scatters { (first, second) } else { (second, first) };
    let at = elements.body.iter().position(|statement| touches(statement, array))?;
    let (head, digit) = (elements.body[..at].to_vec(), elements.body[at].access()?.0.indices[0].clone());
    let is_brief = target
        .costs
        .time(&body.function, &head)
        .is_some_and(|operations| operations <= target.claim_operations.into());
    let pass = Pass { program, target, array, elements, digits, head, digit };
    body.function.arrays[array.0 as usize].storage = Storage::Workgroup;

    let (claim, axis) = (body.function.add_variable("claim", WORD), body.axes[0].clone());
    let mut registers = None;
    body.function.body = Builder::block(&mut body.function, |code| {
        code.assign(axis.counter, (input(Input::Origin) + code.function.read(claim)).cast(axis.count.ty));
        code.block.extend(prologue);
        if scatters { registers = Some(pass.scatter(code)) } else { pass.count(code) }
    });
    super::protocol::expand_fills(&mut body.function);
    claims::wrap(&mut body, LANES, Expr::word(1), claim, &[]);
    if is_brief {
        pauses::forgo(&mut body.function);
    }
    let name = if scatters { "scatter" } else { "count" };
    Some(Form { name, guard: terms.guard(), registers, function: body.function })
}

/// Holds the place that an element takes from the array below the slice's length. The counts keep it there anyway, and its
/// store then needs no check.
fn clamp_places(body: &mut ParallelLoop, terms: &mut Assumptions) {
    let mut length = None;
    Ranges::walk(body, terms, |ranges, statement| match statement {
        Statement::For { end, .. } => {
            let end = ranges.range(end).high;
            length = ranges.terms.input_above(end).filter(|length| length.as_constant().is_none());
        }
        Statement::Assign(_, place @ Expr { ty: ScalarType::U64, .. })
            if matches!(&place.kind, ExprKind::Load(Place { memory: Memory::Array(_), .. }))
                && let Some(length) = length.take() =>
        {
            let last = length.clone() - Expr::constant(length.ty, 1);
            *place = place.take().binary(BinaryOp::Min, last.cast(ScalarType::U64));
        }
        _ => {}
    });
    simplify(&mut body.function);
}

/// The new names of what one copy of a block sets or is given.
#[derive(Clone, Default)]
struct Names(FxHashMap<VariableId, VariableId>);

impl Names {
    fn give(&mut self, code: &mut Builder<'_>, variable: VariableId, value: Expr) {
        self.0.insert(variable, code.variable("", value.cast(code.function[variable].ty)));
    }

    fn copy(&mut self, code: &mut Builder<'_>, block: &[Statement]) {
        for_each_statement(block, &mut |statement| {
            if !matches!(statement, Statement::Reduce(..)) {
                statement.for_each_assigned(|own| {
                    _ = self.0.insert(own, code.function.add_variable("", code.function[own].ty))
                });
            }
        });
        let mut block = block.to_vec();
        for_each_statement_mut(&mut block, &mut |statement| {
            statement.rename(|name| {
                if let Name::Variable(variable) = name {
                    *variable = self.0.get(variable).copied().unwrap_or(*variable);
                }
            })
        });
        code.block.extend(block);
    }

    fn read(&self, function: &Function, atom: &Expr) -> Expr {
        atom.as_variable().and_then(|own| self.0.get(&own)).map_or(atom.clone(), |&own| function.read(own))
    }
}

/// The bits of a number as words, the lowest first.
fn words(value: Expr) -> Vec<Expr> {
    let bits = value.unsigned_bits();
    if bits.ty.bits() == 64 { bits.halves().into() } else { vec![bits.cast(WORD)] }
}

fn from_words(ty: ScalarType, words: &mut impl Iterator<Item = Expr>) -> Expr {
    let mut next = || words.next().expect("it has its words");
    let bits = if ty.bytes() == 8 { Expr::join_halves([next(), next()]) } else { next() };
    bits.cast(ScalarType::integer(8 * ty.bytes(), false)).into_scalar(ty)
}

impl Pass<'_> {
    /// Writes code that a lane leaves if a check fails, so that it still reaches the next barrier.
    fn guarded(&self, code: &mut Builder<'_>, write: impl FnOnce(&mut Builder<'_>)) {
        code.function.body = Builder::block(code.function, write);
        // Which element a sort fails on is unspecified.
        if let Some(faults) =
            Faults::iteration(code.function, self.program, LANES, Expr::word(0), self.target)
        {
            faults.lower(code.function);
        }
        code.block.append(&mut code.function.body);
    }

    /// Runs the loop over the digits, one in each lane.
    fn each_digit(&self, code: &mut Builder<'_>) {
        self.guarded(code, |code| {
            code.assign(self.digits.counter, local_index().cast(self.digits.start.ty));
            code.block.extend(self.digits.body.clone());
        });
    }

    /// Writes a loop over the tiles, whose body is given a tile's length and each of its elements' index by their offset.
    fn each_tile(
        &self,
        code: &mut Builder<'_>,
        write: impl FnOnce(&mut Builder<'_>, Expr, &dyn Fn(Expr) -> Expr),
    ) {
        let (start, end) = (self.elements.start.clone(), self.elements.end.clone());
        let length = start.clone().less(end.clone()).select((end - start.clone()).cast(WORD), Expr::word(0));
        let length = code.value("length", length);
        code.count(Expr::word(0), divide_up(length.clone(), TILE), |code, tile| {
            let first = code.value("", tile * Expr::word(TILE));
            let length = code.value("", minimum(length - first.clone(), Expr::word(TILE)));
            let last = code.value("", length.clone() - Expr::word(1));
            // The lanes beyond the end repeat its element, which changes neither reduction.
            let index =
                |offset| start.clone() + (first.clone() + minimum(offset, last.clone())).cast(start.ty);
            write(code, length, &index);
        });
    }

    /// Runs the head for one element, and gives its digit.
    fn head(&self, code: &mut Builder<'_>, names: &mut Names, head: &[Statement]) -> Expr {
        names.copy(code, head);
        names.read(code.function, &self.digit).cast(WORD) & Expr::word(DIGITS - 1)
    }

    fn count(&self, code: &mut Builder<'_>) {
        let bin = |digit| Place::element(self.array, vec![digit]);
        code.block.extend([Statement::Store(bin(local_index()), Expr::word(0)), BARRIER]);
        self.each_tile(code, |code, length, index| {
            self.guarded(code, |code| {
                let offset = |step| local_index() + Expr::word(step * LANES);
                let mut digit = |step| {
                    let mut names = Names::default();
                    names.give(code, self.elements.counter, index(offset(step)));
                    let digit = self.head(code, &mut names, &self.head);
                    code.value("digit", digit)
                };
                let digits: Vec<_> = (0..STEPS).map(&mut digit).collect();
                for (step, digit) in (0..).zip(digits) {
                    let add = atomic(bin(digit), AtomicOp::Update(ReduceOp::Add, Expr::word(1)));
                    code.push(Statement::when(offset(step).less(length.clone()), vec![add]));
                }
            });
        });
        code.push(BARRIER);
        self.each_digit(code);
    }

    /// The variable that takes an element's place from the array, and what the iteration then does besides counting.
    fn tail(&self, function: &mut Function) -> (VariableId, Block) {
        let [Statement::Assign(place, _), rest @ ..] = &self.elements.body[self.head.len()..] else {
            unreachable!("the library loads the place first")
        };
        function.body = rest.iter().filter(|statement| !touches(statement, self.array)).cloned().collect();
        self.join_stores(&mut function.body);
        remove_dead_code(function);
        (*place, std::mem::take(&mut function.body))
    }

    /// Stores an element of two words at once, so that a warp's stores leave no gaps. It is aligned to its size.
    fn join_stores(&self, tail: &mut Block) -> Option<()> {
        let effects: Vec<_> =
            (0..tail.len()).filter(|&at| !matches!(tail[at], Statement::Assign(..))).collect();
        let [.., first, second] = effects[..] else { return None };
        let (Statement::Store(place, low), Statement::Store(other, high)) = (&tail[first], &tail[second])
        else {
            return None;
        };
        let Memory::Area(area @ Area::Buffer(buffer)) = place.memory else { return None };
        let is_pair = self.program.info.parameters[buffer as usize].kind
            == ParameterKind::Buffer { element_bytes: 8, mutable: true };
        let stores = effects.iter().filter(|&&at| tail[at].written_memory().is_some()).count();
        (is_pair
            && stores == 2
            && other.memory == place.memory
            && [low.ty.bytes(), high.ty.bytes()] == [4, 4])
        .then_some(())?;
        let both = Expr::join_halves([low, high].map(|half| half.clone().unsigned_bits()));
        tail[second] = Statement::Store(Place::area(area, place.indices[0].clone() >> Expr::word(1)), both);
        tail.remove(first);
        Some(())
    }

    /// If it is few words: what the tail takes from the head, and the part of the head that finds the digit from that.
    fn passed(&self, function: &mut Function, tail: &[Statement]) -> Option<(Vec<VariableId>, Block)> {
        let (head, needed) = (Effects::of(&self.head), Effects::of(tail));
        let passed: Vec<_> = needed.read.intersection(&head.assigned).copied().collect();
        let count: usize = passed.iter().map(|&own| words(function.read(own)).len()).sum();
        (count <= MOST_PASSED_WORDS && head.written.is_empty()).then_some(())?;
        let sets = |statement: &Statement| {
            Effects::of(std::slice::from_ref(statement)).assigned.iter().any(|own| passed.contains(own))
        };
        // Its own loads are left out with their checks. Any check that remains is made again.
        let first = self.head.iter().rposition(sets).map_or(0, |last| last + 1);
        let is_kept = |(at, own): &(usize, &Statement)| {
            !sets(own) && (*at >= first || matches!(own, Statement::Assign(..)))
        };
        function.body = self.head.iter().enumerate().filter(is_kept).map(|(_, own)| own.clone()).collect();
        function
            .body
            .push(Statement::Store(Place::element(self.array, vec![self.digit.clone()]), Expr::word(0)));
        remove_dead_code(function);
        let mut again = std::mem::take(&mut function.body);
        again.pop();
        let effects = Effects::of(&[&again[..], tail].concat());
        let is_set = |own: &VariableId| passed.contains(own) || effects.assigned.contains(own);
        let mut read = effects.read.iter().copied().chain(self.digit.as_variable());
        let is_closed =
            read.all(|own| own != self.elements.counter && (is_set(&own) || !head.assigned.contains(&own)));
        is_closed.then_some((passed, again))
    }

    /// Gives the registers that it needs.
    fn scatter(&self, code: &mut Builder<'_>) -> u32 {
        let (place, tail) = self.tail(code.function);
        let passed = self.passed(code.function, &tail);
        let carried = passed.as_ref().map_or(&[][..], |(passed, _)| passed);
        let width: usize = carried.iter().map(|&own| words(code.function.read(own)).len()).sum();
        let (table, shifts) = (
            workgroup_array(code.function, "teams", WORD, TILE),
            workgroup_array(code.function, "shifts", WORD, DIGITS),
        );
        let [word, shift] = [table, shifts].map(|array| move |index| Place::element(array, vec![index]));
        let striped = |step: u32| local_index() + Expr::word(step * LANES);

        self.each_digit(code);
        let element = code.function[self.array].element;
        let next = code.variable(
            "next",
            Expr::load(element, Place::element(self.array, vec![local_index()])).cast(WORD),
        );
        self.each_tile(code, |code, length, index| {
            let (team, member) = (local_index() / Expr::word(TEAM), local_index() % Expr::word(TEAM));
            let own = code.value("", team.clone() * Expr::word(TEAM * STEPS) + member);
            let offset = |step: u32| own.clone() + Expr::word(step * TEAM);
            (0..TEAMS).for_each(|row| code.push(Statement::Store(word(striped(row)), Expr::word(0))));
            let mut zeros = |count| (0..count).map(|_| code.variable("", Expr::word(0))).collect::<Vec<_>>();
            let (digits, held): (_, Vec<_>) =
                (zeros(STEPS as usize), (0..STEPS).map(|_| zeros(width)).collect());
            self.guarded(code, |code| {
                for ((step, &digit), held) in (0..).zip(&digits).zip(&held) {
                    let mut names = Names::default();
                    names.give(code, self.elements.counter, index(offset(step)));
                    let found = self.head(code, &mut names, &self.head);
                    code.assign(digit, found);
                    let values =
                        carried.iter().map(|&own| names.read(code.function, &code.function.read(own)));
                    let values: Vec<_> = values.flat_map(words).collect();
                    held.iter().zip(values).for_each(|(&variable, value)| code.assign(variable, value));
                }
            });
            // Those beyond the end come last in the tile's order too.
            let slots = (0..).zip(digits).map(|(step, digit)| {
                let digit = offset(step)
                    .less(length.clone())
                    .select(code.function.read(digit), Expr::word(DIGITS - 1));
                code.value("slot", team.clone() * Expr::word(DIGITS) + digit)
            });
            let slots: Vec<_> = slots.collect();
            code.push(BARRIER);
            let ranks = rank(code, table, slots);
            let (start, count) = start_teams(code, table);
            code.push(Statement::Store(shift(local_index()), code.function.read(next) - start));
            code.assign(next, code.function.read(next) + count);
            code.push(BARRIER);
            let mut split = |rank: Expr| {
                let slot = code.value("", rank.clone() >> Expr::word(16));
                (
                    code.value(
                        "position",
                        Expr::load(WORD, word(slot.clone())) + (rank & Expr::word(0xFFFF)),
                    ),
                    slot,
                )
            };
            let positions: Vec<_> = ranks.into_iter().map(&mut split).collect();

            for column in 0..width {
                code.push(BARRIER);
                for ((position, _), held) in positions.iter().zip(&held) {
                    code.push(Statement::Store(word(position.clone()), code.function.read(held[column])));
                }
                code.push(BARRIER);
                (0..).zip(&held).for_each(|(step, held)| {
                    code.assign(held[column], Expr::load(WORD, word(striped(step))))
                });
            }
            self.guarded(code, |code| {
                for ((step, (position, _)), held) in (0..).zip(&positions).zip(&held) {
                    let position = if passed.is_some() { striped(step) } else { position.clone() };
                    code.when(position.clone().less(length.clone()), |code| {
                        let mut names = Names::default();
                        let mut values =
                            held.iter().map(|&own| code.function.read(own)).collect::<Vec<_>>().into_iter();
                        for &variable in carried {
                            names.give(code, variable, from_words(code.function[variable].ty, &mut values));
                        }
                        names.give(code, self.elements.counter, index(offset(step)));
                        let digit = self.head(
                            code,
                            &mut names,
                            passed.as_ref().map_or(&self.head, |(_, again)| again),
                        );
                        names.give(code, place, Expr::load(WORD, shift(digit)) + position);
                        names.copy(code, &tail);
                    });
                }
            });
            code.push(BARRIER);
        });
        // Measured on the H200.
        [64, 128, 80][width]
    }
}

/// Counts each team's digits in its words of `table`, where `slots` lead. Gives for each element its slot in the high half
/// of a word, and in the low half how many before it in the team have its digit.
fn rank(code: &mut Builder<'_>, table: ArrayId, slots: Vec<Expr>) -> Vec<Expr> {
    let bit = code.value("bit", Expr::word(1) << (local_index() % Expr::word(TEAM)));
    let from_own = code.value("", Expr::word(1 << TEAM) - bit.clone());
    let mut rank = |slot: Expr| {
        let place = Place::element(table, vec![slot.clone()]);
        let add = |amount| atomic(place.clone(), AtomicOp::Update(ReduceOp::Add, amount));
        code.block.extend([add(bit.clone() + Expr::word(1 << TEAM)), BARRIER]);
        let seen = code.value("", Expr::load(WORD, place.clone()));
        code.block.extend([BARRIER, add(Expr::word(0) - bit.clone())]);
        let before = (seen.clone() >> Expr::word(TEAM)) - (seen & from_own.clone()).unary(UnaryOp::CountOnes);
        code.value("rank", slot << Expr::word(16) | before)
    };
    let ranks = slots.into_iter().map(&mut rank).collect();
    code.push(BARRIER);
    ranks
}

/// Turns each team's count of each digit into where those elements start in the tile's order. Gives each lane the start and
/// the count of its digit.
fn start_teams(code: &mut Builder<'_>, table: ArrayId) -> (Expr, Expr) {
    let word = |team: u32| Place::element(table, vec![local_index() + Expr::word(team * DIGITS)]);
    let count = |team| Expr::load(WORD, word(team)) >> Expr::word(TEAM);
    let total = code.value("total", (1..TEAMS).fold(count(0), |total, team| total + count(team)));
    let levels = Levels::new(code, WORD, ReduceOp::Add, 1);
    code.push(levels.store(1, local_index(), total.clone()));
    for (level, lanes) in [(1, SIDE), (2, 1)] {
        code.push(BARRIER);
        code.when(local_index().less(Expr::word(lanes)), |code| {
            levels.scan(code, level, local_index(), SIDE, Expr::word(0));
        });
    }
    code.push(BARRIER);
    let start =
        code.value("start", levels.load(2, local_index() / Expr::word(SIDE)) + levels.load(1, local_index()));
    (0..TEAMS).fold(start.clone(), |before, team| {
        let after = code.value("", before.clone() + count(team));
        code.push(Statement::Store(word(team), before));
        after
    });
    (start, total)
}
