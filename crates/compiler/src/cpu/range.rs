//! Wraps one iteration in loops over a range of iterations.
//!
//! The range is walked in *segments*: runs along the row axis, each a plain counted loop that LLVM can vectorise.
//! A segment ends with its row, with the range, or where the interior starts or ends. Only the first iteration's
//! place is found by division. Short constant axes inside the row axis are loops within the body.

use super::abreast::Abreast;
use super::strips::{Iterations, Strip};
use crate::ir::{
    Area, Array, Axis, BinaryOp, Block, Expr, ExprKind, Function, ParallelLoop, Place, Query, coordinates,
    import, nest,
};
use crate::ir::{ArrayId, ReduceOp, ScalarType, Statement, Storage, VariableId, for_each_statement_mut};
use crate::optimize::Interior;
use crate::target::host;
use kernel_abi::gpu::Input;
use std::mem::take;

/// The most iterations that short inner axes may hold together.
const LARGEST_GRANULE: u64 = 16;
/// How many accumulators a float reduction is spread over, so that no iteration waits for the one before.
const ACCUMULATORS: u32 = 128;

/// How to walk a loop.
pub(super) struct Walk {
    /// The axis along which segments run. Those after it have constant lengths.
    pub row_axis: usize,
    /// The part of a row that has a simpler body.
    pub interior: Option<Interior>,
    /// How many iterations run together, if any do: in the interior if there is one, and never with a spread.
    pub strip: Option<u32>,
    /// What runs a few of them at a time, where there is none of those.
    pub abreast: Option<Abreast>,
    /// Whether float reductions get several accumulators.
    pub spread: bool,
}

/// How many of the innermost axes are too short to be worth a segment.
pub(super) fn short_axes(parallel: &ParallelLoop) -> usize {
    let mut iterations = 1_u64;
    let short = |axis: &&Axis| {
        iterations = iterations.saturating_mul(axis.count.as_constant().unwrap_or(u64::MAX));
        (1..=LARGEST_GRANULE).contains(&iterations)
    };
    parallel.axes[1..].iter().rev().take_while(short).count()
}

/// The number of iterations at one place on the row axis.
pub(super) fn granule(parallel: &ParallelLoop, row_axis: usize) -> u32 {
    let lengths = parallel.axes[row_axis + 1..].iter().filter_map(|axis| axis.count.as_constant());
    lengths.product::<u64>() as u32
}

/// The function that runs iterations `Origin..End` of `parallel`.
pub(super) fn over_iterations(parallel: &ParallelLoop, shape: Walk) -> Function {
    let granule = Expr::constant(ScalarType::U64, granule(parallel, shape.row_axis).into());
    let mut parallel = parallel.clone();
    let interior = shape.interior.map(|found| (found.start, found.end, import(&mut parallel, found.inside)));
    let ParallelLoop { axes, reductions, mut function } = parallel;
    let body = take(&mut function.body);
    let (outer, row) = (&axes[..shape.row_axis], &axes[shape.row_axis]);
    let size = row.count.ty;

    let left = function.add_variable("left", ScalarType::U64);
    let from = function.add_variable("from", size);
    let to = function.add_variable("to", size);
    let mut walked = outer.to_vec();
    walked.push(Axis { counter: from, count: row.count.clone() });
    let mut code = locate(&walked, input(Input::Origin) / granule.clone());
    code.push(Statement::Assign(left, (input(Input::End) - input(Input::Origin)) / granule));
    let reductions: Vec<_> = reductions
        .into_iter()
        .map(|(variable, op)| Reduction::begin(&mut function, &mut code, variable, op, shape.spread))
        .collect();

    let [left_value, from_value, to_value] = [left, from, to].map(|variable| function.read(variable));
    let rest_of_row = (row.count.clone() - from_value.clone()).cast(ScalarType::U64);
    let mut length = rest_of_row.binary(BinaryOp::Min, left_value.clone());
    if reductions.iter().any(|reduction| reduction.accumulators.is_some()) {
        length = length.binary(BinaryOp::Min, Expr::constant(ScalarType::U64, ACCUMULATORS.into()));
    }
    if let Some(strip) = shape.strip {
        length = length.binary(BinaryOp::Min, Expr::constant(ScalarType::U64, strip.into()));
    }
    let mut step = vec![Statement::Assign(to, from_value.clone() + length.cast(size))];
    let ends = || [from_value.clone(), to_value.clone()];
    let strip = shape.strip.map(|_| {
        let block = interior.as_ref().map_or(&body, |(.., inside)| inside);
        let strip =
            Strip::of(&function, block, row.counter, Iterations::Apart).expect("the same body had one");
        strip.write(&mut function, &mut code, ends())
    });
    let abreast = shape.abreast.map(|abreast| abreast.write(&mut function, body.clone(), ends()));

    let mut segment = |mut body: Block| {
        let lane = function.read(row.counter) - from_value.clone();
        reductions.iter().for_each(|reduction| reduction.redirect(&mut body, &lane));
        let body = nest(&axes[shape.row_axis + 1..], body, || function.add_label());
        let (start, end) = (from_value.clone(), to_value.clone());
        Statement::For { label: function.add_label(), counter: row.counter, start, end, body }
    };
    let is_short =
        (to_value.clone() - from_value.clone()).less(Expr::constant(size, host::SHORTEST_STRIP.into()));
    step.extend(match (strip, interior) {
        (None, None) => abreast.unwrap_or_else(|| vec![segment(body)]),
        // Masks already run so few one by one.
        (Some(strip), None) if shape.strip == Some(host::MASKED_STRIP) => strip,
        (Some(otherwise), None) => {
            vec![Statement::If { condition: is_short, then: vec![segment(body)], otherwise }]
        }
        (strip, Some((start, end, inside))) => {
            let inside = strip.unwrap_or_else(|| vec![segment(inside)]);
            let cut = |at: &Expr| Statement::Assign(to, to_value.clone().binary(BinaryOp::Min, at.clone()));
            let before = from_value.clone().less(start.clone());
            vec![Statement::If {
                condition: !before.clone() & from_value.clone().less(end.clone()),
                then: [cut(&end)].into_iter().chain(inside).collect(),
                otherwise: vec![Statement::when(before, vec![cut(&start)]), segment(body)],
            }]
        }
    });

    let label = function.add_label();
    let walked_now = (to_value.clone() - from_value).cast(ScalarType::U64);
    step.push(Statement::Assign(left, left_value.clone() - walked_now));
    let finished = left_value.equals(Expr::constant(ScalarType::U64, 0));
    step.push(Statement::when(finished, vec![Statement::Break(label)]));
    step.push(Statement::Assign(from, to_value));
    step.extend(carry(&function, &walked));
    code.push(Statement::Loop { label, body: step });

    for (index, reduction) in (0..).zip(&reductions) {
        reduction.finish(&mut function, &mut code, index);
    }
    function.body = code;
    function
}

fn input(input: Input) -> Expr {
    Expr { ty: ScalarType::U64, kind: ExprKind::Query(Query::Input(input)) }
}

/// Sets the counters to the place with this number.
fn locate(axes: &[Axis], number: Expr) -> Block {
    let counts: Vec<_> = axes.iter().map(|axis| axis.count.clone()).collect();
    let places = axes.iter().zip(coordinates(number, &counts));
    places.map(|(axis, place)| Statement::Assign(axis.counter, place.cast(axis.count.ty))).collect()
}

/// Moves on to the next row, plane and so on, if the last counter has reached its axis's end.
fn carry(function: &Function, axes: &[Axis]) -> Option<Statement> {
    let [.., outer, last] = axes else { return None };
    let number = |value| Expr::constant(last.count.ty, value);
    let mut then = vec![
        Statement::Assign(last.counter, number(0)),
        Statement::Assign(outer.counter, function.read(outer.counter) + number(1)),
    ];
    then.extend(carry(function, &axes[..axes.len() - 1]));
    Some(Statement::when(function.read(last.counter).equals(last.count.clone()), then))
}

/// One of the loop's reductions.
struct Reduction {
    variable: VariableId,
    op: ReduceOp,
    /// One for each place in a segment. LLVM does the like for integers by itself.
    accumulators: Option<ArrayId>,
}

impl Reduction {
    fn begin(
        function: &mut Function,
        code: &mut Block,
        variable: VariableId,
        op: ReduceOp,
        spread: bool,
    ) -> Self {
        let ty = function[variable].ty;
        let identity = Expr::constant(ty, op.identity(ty));
        let accumulators = (spread && ty.is_float()).then(|| {
            let name = function[variable].name.clone();
            let dimensions = vec![ACCUMULATORS];
            function.add_array(Array { name, element: ty, dimensions, storage: Storage::Local })
        });
        code.push(match accumulators {
            Some(array) => Statement::Fill(array, identity),
            None => Statement::Assign(variable, identity),
        });
        Self { variable, op, accumulators }
    }

    /// Makes `body` fold into the accumulator of this lane.
    fn redirect(&self, body: &mut Block, lane: &Expr) {
        let Some(array) = self.accumulators else { return };
        for_each_statement_mut(body, &mut |statement| {
            if let Statement::Reduce(variable, op, value) = statement
                && *variable == self.variable
            {
                *statement = Statement::Update(Place::element(array, vec![lane.clone()]), *op, value.clone());
            }
        });
    }

    /// Stores the result as the partial with this index.
    fn finish(&self, function: &mut Function, code: &mut Block, index: u32) {
        let ty = function[self.variable].ty;
        if let Some(array) = self.accumulators {
            let element = |index| Place::element(array, vec![index]);
            let [half, lane] = ["half", "lane"].map(|name| function.add_variable(name, ScalarType::U32));
            let upper = Expr::load(ty, element(function.read(lane) + function.read(half)));
            let fold = vec![Statement::Update(element(function.read(lane)), self.op, upper)];
            let lanes = Axis { counter: lane, count: function.read(half) };
            let round = function.add_variable("round", ScalarType::U32);
            let mut halve =
                vec![Statement::Assign(half, Expr::word(ACCUMULATORS / 2) >> function.read(round))];
            halve.extend(nest(&[lanes], fold, || function.add_label()));
            let rounds = Axis { counter: round, count: Expr::word(ACCUMULATORS.ilog2()) };
            code.extend(nest(&[rounds], halve, || function.add_label()));
            code.push(Statement::Assign(self.variable, Expr::load(ty, element(Expr::word(0)))));
        }
        let (value, unsigned) = (function.read(self.variable), ScalarType::integer(ty.bits(), false));
        let bits = if ty.is_float() { value.bitcast(unsigned) } else { value.cast(unsigned) };
        code.push(Statement::Store(
            Place::area(Area::Partials, Expr::word(index)),
            bits.cast(ScalarType::U64),
        ));
    }
}
