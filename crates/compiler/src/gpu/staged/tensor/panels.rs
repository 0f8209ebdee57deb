//! Brings an operand's values for one round to its panels, with zeros for the steps after the last.
//!
//! Where they lie in aligned runs, whole chunks are copied or fetched behind the products. Any others are loaded or computed one by one.

use super::super::super::protocol::{WORD, input, local_index, minimum};
use super::super::copies::{Copies, Point, Position};
use super::super::grid::{SIDES, Tile};
use super::super::nest::Nest;
use super::super::plus;
use super::sums::definition;
use super::tensor;
use crate::ir::tensor::{CHUNK, LINE_WORDS, PANEL_SIDE, Team, TensorOp};
use crate::ir::{
    Area, ArrayId, BinaryOp, Builder, Expr, ExprKind, Memory, Place, ScalarType, Statement, VariableId,
};
use crate::optimize::accesses::Direction;
use kernel_abi::gpu::Input;

/// Where an operand's panels lie, and who fills them.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub array: ArrayId,
    pub team: Team,
    pub group_size: u32,
    /// Its rows or columns, and so its lines.
    pub length: u32,
}

/// The words that an invocation has in flight where it loads values one by one, unless its share of a panel is more.
const BATCH: u32 = 16;

pub(super) struct Operand<'a> {
    bits: &'a Expr,
    room: Room,
    across: bool,
    /// Of its lines, and along a line.
    directions: [Direction; 2],
    plane: Point,
    /// The tile's first row or column.
    first: Expr,
    /// How far the loop goes in each of the directions.
    counts: [Expr; 2],
    chunks: Option<Chunks<'a>>,
}

/// How an operand is copied that is a load of neighbouring values. What no round changes is worked out beforehand.
struct Chunks<'a> {
    place: &'a Place,
    /// The rounds that start below this step have only whole, aligned chunks.
    until: Expr,
    /// That of a round at word 0 and step 0.
    spread: Spread,
    /// Unless its lines are steps: the index of the invocation's chunk in each, and whether the line is in range.
    lines: Vec<(Expr, Expr)>,
}

/// Whether an operand's neighbours in memory are those of its rows or columns, and not of its steps.
pub(super) fn lies_across(nest: &Nest, side: usize, bits: &Expr) -> bool {
    let mut variables = Vec::new();
    bits.walk(&mut |part| variables.extend(part.as_variable()));
    let mut indices = nest.accesses.loads(variables).into_iter().map(|(_, index)| index);
    indices.any(|index| !index.is_dense(Direction::Step) && index.is_near(SIDES[side]))
}

impl<'a> Operand<'a> {
    pub fn new(
        copies: &mut Copies<'a>,
        code: &mut Builder<'_>,
        (bits, side, across): (&'a Expr, usize, bool),
        (tile, steps): (&Tile, &Expr),
        room: Room,
    ) -> Self {
        let (mut directions, mut counts) =
            ([SIDES[side], Direction::Step], [tile.sides[side].count.clone(), steps.clone()]);
        if across {
            directions.reverse();
            counts.reverse();
        }
        let (plane, first) = (tile.plane, tile.sides[side].first.clone());
        let mut operand = Self { bits, room, across, directions, plane, first, counts, chunks: None };
        if let ExprKind::Load(place) = &definition(copies.nest, bits).kind
            && let Memory::Area(area @ Area::Buffer(_)) = place.memory
            && copies
                .nest
                .accesses
                .strides(&place.indices[0])
                .is_some_and(|index| index.along(directions[1]) == Some(1))
        {
            let bytes = (operand.divisor(copies, code, &place.indices[0], 16) * Expr::word(2))
                | input(Input::Address(area));
            operand.chunks = Some(operand.chunks(
                copies,
                code,
                place,
                (bytes % Expr::word(2 * CHUNK)).equals(Expr::word(0)),
            ));
        }
        operand
    }

    fn chunks(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        place: &'a Place,
        is_aligned: Expr,
    ) -> Chunks<'a> {
        let (word, count, all) = (Expr::word, self.counts[1].clone(), Expr::word(u32::MAX));
        let (passes, is_even) =
            (self.room.length * CHUNK / self.room.group_size, (count.clone() % word(CHUNK)).equals(word(0)));
        let uneven = match self.across {
            true => plus(&self.first, self.room.length).at_most(count).select(all.clone(), word(0)),
            false => count & word(!(PANEL_SIDE - 1)),
        };
        let until = code.value("until", is_aligned.select(is_even.select(all, uneven), word(0)));
        let spread = self.spread(code, CHUNK, passes, [word(0), self.first.clone(), word(0)]);
        let lines = spread.lines.iter().filter(|_| !self.across);
        let lines =
            lines.map(|line| self.line_start(copies, code, place, line.clone(), &spread.alongs[0])).collect();
        Chunks { place, until, spread, lines }
    }

    /// The index of the value that lies `along` a line, and whether that line is in range.
    fn line_start(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        place: &Place,
        line: Expr,
        along: &Expr,
    ) -> (Expr, Expr) {
        let ((line, is_real), start) = (self.clamped(code, 0, line), Position::new(code, Expr::word(0)));
        let start = copies.evaluate(code, &place.indices[0], self.point(line, start));
        (code.value("", start.clone() + along.clone().cast(start.ty)), code.value("", is_real))
    }

    /// A value that all of a tile agrees on, whose lowest set bit divides `index` wherever a chunk starts.
    fn divisor(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, index: &Expr, depth: u32) -> Expr {
        let nest = copies.nest;
        let is_shared = nest
            .accesses
            .strides(index)
            .is_some_and(|own| !self.directions.iter().any(|&way| own.moves(way)));
        let mut inner = |operand| self.divisor(copies, code, operand, depth - 1);
        match &definition(nest, index).kind {
            _ if is_shared => copies.evaluate(code, index, self.plane).cast(WORD),
            _ if *definition(nest, index) == nest.coordinate(self.directions[1]) => Expr::word(CHUNK),
            _ if depth == 0 => Expr::word(1),
            ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) => inner(left) | inner(right),
            ExprKind::Binary(BinaryOp::Multiply, left, right) => inner(left) * inner(right),
            ExprKind::Binary(BinaryOp::ShiftLeft, left, right)
                if right.as_constant().is_some_and(|bits| bits < 32) =>
            {
                inner(left) << (**right).clone()
            }
            ExprKind::Cast(operand) if operand.ty.is_integer() => inner(operand),
            _ => Expr::word(1),
        }
    }

    /// Fills the panels at word `start` for the round that begins with `step`.
    pub fn fill(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, start: &Expr, step: &Expr) {
        self.fill_with(copies, code, [start, step], |copies, code, chunks| {
            for (piece, (from, is_real)) in
                chunks.spread.pieces.iter().zip(self.sources(copies, code, chunks, step))
            {
                code.push(tensor(TensorOp::Copy {
                    array: self.room.array,
                    to: piece.word(start),
                    from,
                    is_real,
                }));
            }
        });
    }

    /// The variables for the words of each of the invocation's chunks.
    pub fn registers(&self, code: &mut Builder<'_>) -> Vec<Vec<VariableId>> {
        let pieces = self.chunks.iter().flat_map(|chunks| &chunks.spread.pieces);
        pieces.map(|_| (0..CHUNK / 2).map(|_| code.variable("fetched", Expr::word(0))).collect()).collect()
    }

    /// Loads into those for the round that begins with `step`, which may lie beyond the last.
    pub fn fetch(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        held: &[Vec<VariableId>],
        step: &Expr,
    ) {
        let Some(chunks) = &self.chunks else { return };
        let is_whole = code.value("", step.clone().less(chunks.until.clone()));
        copies.scoped(|copies| {
            for (words, (place, is_real)) in held.iter().zip(self.sources(copies, code, chunks, step)) {
                words.iter().for_each(|&word| code.assign(word, Expr::word(0)));
                let load = Statement::LoadWords { words: words.clone(), place, unit: ScalarType::U16 };
                code.push(Statement::when(is_whole.clone() & is_real, vec![load]));
            }
        });
    }

    /// As [`Self::fill`], with the chunks that have been fetched.
    pub fn fill_from(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        held: &[Vec<VariableId>],
        start: &Expr,
        step: &Expr,
    ) {
        self.fill_with(copies, code, [start, step], |_, code, chunks| {
            for (piece, words) in chunks.spread.pieces.iter().zip(held) {
                for (index, &word) in (0..).zip(words) {
                    let place = Place::element(self.room.array, vec![plus(&piece.word(start), index)]);
                    code.push(Statement::Store(place, code.function.read(word)));
                }
            }
        });
    }

    fn fill_with(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        [start, step]: [&Expr; 2],
        whole: impl FnOnce(&mut Copies<'_>, &mut Builder<'_>, &Chunks<'_>),
    ) {
        let Room { team, group_size, length, .. } = self.room;
        let passes = length * LINE_WORDS / group_size;
        let batch = BATCH.max(PANEL_SIDE * LINE_WORDS / group_size).min(passes);
        let one_by_one = Builder::block(code.function, |code| {
            copies.count(code, [0, passes / batch].map(Expr::word), |copies, code, number| {
                let skipped = code.value("", number * Expr::word(batch * group_size / LINE_WORDS));
                let start = start.clone() + skipped.clone() * Expr::word(team.line_words());
                let spread = self.spread(code, 2, batch, [start, self.first.clone() + skipped, step.clone()]);
                self.load_pairs(copies, code, &spread);
            })
        });
        let Some(chunks) = &self.chunks else { return code.block.extend(one_by_one) };
        let then = Builder::block(code.function, |code| copies.scoped(|copies| whole(copies, code, chunks)));
        code.push(Statement::If {
            condition: step.clone().less(chunks.until.clone()),
            then,
            otherwise: one_by_one,
        });
    }

    /// Shares whole panels out, so that in each pass an invocation takes `width` values and neighbours take a line.
    fn spread(
        &self,
        code: &mut Builder<'_>,
        width: u32,
        passes: u32,
        [start, first, step]: [Expr; 3],
    ) -> Spread {
        let (word, lanes) = (Expr::word, PANEL_SIDE / width);
        let (line, along) = (
            code.value("", local_index() / word(lanes)),
            code.value("", local_index() % word(lanes) * word(width)),
        );
        let (apart, start) =
            (self.room.group_size / lanes, code.value("", start + along.clone() % word(CHUNK) / word(2)));
        // The order of a line's chunks comes again after eight lines.
        let words: Vec<_> = (0..(8 / apart).max(1))
            .map(|pass| {
                code.value(
                    "",
                    start.clone()
                        + self.room.team.chunk_start(plus(&line, pass * apart), along.clone() / word(CHUNK)),
                )
            })
            .collect();
        let (origins, line_count) =
            if self.across { ([step, first], PANEL_SIDE / apart) } else { ([first, step], passes) };
        let [first_line, first_along] =
            [origins[0].clone() + line, origins[1].clone() + along].map(|own| code.value("", own));
        let piece = |pass: u32| {
            let (turn, lines) = (pass as usize % words.len(), (pass - pass % words.len() as u32) * apart);
            Piece {
                line: (pass % line_count) as usize,
                along: (pass / line_count) as usize,
                word: (words[turn].clone(), lines * self.room.team.line_words()),
            }
        };
        Spread {
            lines: (0..line_count).map(|pass| plus(&first_line, pass * apart)).collect(),
            alongs: (0..passes / line_count).map(|panel| plus(&first_along, panel * PANEL_SIDE)).collect(),
            pieces: (0..passes).map(piece).collect(),
        }
    }

    /// A coordinate in one of the directions, moved back into range, and whether it was in range.
    fn clamped(&self, code: &mut Builder<'_>, way: usize, place: Expr) -> (Position, Expr) {
        let (count, place) = (&self.counts[way], code.atom(place));
        (
            Position::new(code, minimum(place.clone(), count.clone() - Expr::word(1))),
            place.less(count.clone()),
        )
    }

    fn point(&self, line: Position, along: Position) -> Point {
        self.plane.with(self.directions[0], line).with(self.directions[1], along)
    }

    /// Where each of the invocation's chunks lies in the round that begins with `step`, and whether it is in range.
    fn sources(
        &self,
        copies: &mut Copies<'_>,
        code: &mut Builder<'_>,
        chunks: &Chunks<'_>,
        step: &Expr,
    ) -> Vec<(Place, Expr)> {
        let Chunks { place, spread, .. } = chunks;
        let line = |(index, line): (usize, &Expr)| match chunks.lines.get(index) {
            Some((first, is_real)) => {
                (code.value("", first.clone() + step.clone().cast(first.ty)), is_real.clone())
            }
            None => self.line_start(copies, code, place, line.clone() + step.clone(), &spread.alongs[0]),
        };
        let lines: Vec<_> = spread.lines.iter().enumerate().map(line).collect();
        let source = |piece: &Piece| {
            let ((first, is_real), along) = (&lines[piece.line], spread.alongs[piece.along].clone());
            let along = if self.across { along } else { along + step.clone() };
            let index = code.value(
                "",
                first.clone() + Expr::constant(first.ty, u64::from(PANEL_SIDE) * piece.along as u64),
            );
            (Place { indices: vec![index], ..**place }, is_real.clone() & along.less(self.counts[1].clone()))
        };
        spread.pieces.iter().map(source).collect()
    }

    fn load_pairs(&self, copies: &mut Copies<'_>, code: &mut Builder<'_>, spread: &Spread) {
        let lines: Vec<_> = spread.lines.iter().map(|line| self.clamped(code, 0, line.clone())).collect();
        let alongs: Vec<_> = spread
            .alongs
            .iter()
            .map(|along| [0, 1].map(|next| self.clamped(code, 1, plus(along, next))))
            .collect();
        let kept = |is_real: &Expr, bits| is_real.clone().select(Expr::word(bits), Expr::word(0));
        let masks: Vec<_> = match self.across {
            true => lines.iter().map(|(_, is_real)| code.value("", kept(is_real, u32::MAX))).collect(),
            false => vec![
                code.value("", kept(&alongs[0][0].1, 0xffff) | kept(&alongs[0][1].1, 0xffff_0000));
                lines.len()
            ],
        };
        let mut stores = Vec::new();
        for piece in &spread.pieces {
            let [low, high] = alongs[piece.along].each_ref().map(|&(along, _)| {
                copies.evaluate(code, self.bits, self.point(lines[piece.line].0, along)).cast(WORD)
            });
            let pair = (low + high * Expr::word(1 << 16)) & masks[piece.line].clone();
            stores.push(Statement::Store(
                Place::element(self.room.array, vec![plus(&piece.word.0, piece.word.1)]),
                pair,
            ));
        }
        code.block.extend(stores);
    }
}

/// An invocation's share of some panels. Its coordinates may be out of range.
struct Spread {
    lines: Vec<Expr>,
    alongs: Vec<Expr>,
    pieces: Vec<Piece>,
}

/// Indices into a [`Spread`]'s coordinates, and where the values that start there go.
struct Piece {
    line: usize,
    along: usize,
    word: (Expr, u32),
}

impl Piece {
    /// Where it goes in panels that begin at word `start`.
    fn word(&self, start: &Expr) -> Expr {
        plus(&(start.clone() + self.word.0.clone()), self.word.1)
    }
}
