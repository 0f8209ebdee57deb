//! The forms of a loop in which a workgroup's invocations load for each other, through workgroup memory.
//!
//! All but the tensor cores' keep the order of every operation on an accumulator, and so the plain function's bits. Its guard settles the
//! checks and keeps iterations apart: a run that would fault is left to a later form. Only rows and columns keep checks, at an iteration's end.

mod axes;
mod chosen;
mod coalesce;
mod contraction;
mod copies;
mod fold;
mod grid;
mod lengths;
mod longest_first;
mod nest;
mod pad;
mod recurrences;
mod rows;
mod search;
mod settle;
mod speculate;
mod split;
mod stage;
mod tensor;
mod transpose;
mod vector;
mod widen;

use super::claims;
use super::protocol::WORD;
use crate::ir::{Builder, Expr, Function, Program, Storage};
use crate::optimize::{Assumptions, TermId};
use crate::target::{TileShape, Workgroups};
use kernel_abi::Guard;
use kernel_abi::gpu::{Extra, Grid, MAX_ITERATIONS, Tiling};
use stage::Stage;

pub(crate) use axes::Layout;
pub(crate) use contraction::Operand;
pub(crate) use copies::{Copies, Instance, Point, Position};
pub(crate) use grid::SIDES;
pub(crate) use nest::{Fold, Nest};
pub(super) use search::Found;
pub(crate) use search::Source;
pub(crate) use settle::{Settled, keep_within};
pub(crate) use transpose::grains;

/// A whole entry point.
pub(super) struct StagedForm {
    pub name: String,
    pub guard: Guard,
    pub tiling: Tiling,
    pub group_size: u32,
    pub registers: u32,
    pub extra: Option<Extra>,
    pub function: Function,
}

impl StagedForm {
    pub fn walks_columns(&self) -> bool {
        self.name.starts_with("column")
    }
}

/// Why a loop has no staged form, in words for its author.
pub(super) type Reason = &'static str;
const NO_CONTRACTION: Reason = "its nested loops are no contraction";
const NO_GAIN: Reason = "its loads need no staging, or its iterations are too large for it";

/// The fewest steps of an innermost loop with which rows and columns pay for the divisions of coalesced loops.
const SHORTEST_RUN: u32 = 32;

/// The forms that suit a loop, the fastest first. There is at least one.
pub(super) fn forms(source: Source<'_>, target: &Workgroups) -> Result<Found<Vec<StagedForm>>, Reason> {
    (target.staging.bytes > 0).then_some(()).ok_or("the target has no staged forms")?;
    search::best(source, |nest| forms_of(nest, source.program, target))
}

/// What `make` gives for a loop as rows and columns, for the CPU: with one inner loop that has these operands, or else with none.
pub(crate) fn for_host<T>(source: Source<'_>, make: impl Fn(&Nest, Vec<Operand>) -> Option<T>) -> Option<T> {
    let single = |nest: Nest| {
        let operands = match &nest.loops[..] {
            [] if nest.fold.is_none() && nest.layout.own_columns.value == Expr::word(1) => Vec::new(),
            [inner] => contraction::operands(&nest, inner).filter(|_| nest.is_even())?,
            _ => return None,
        };
        (!nest.may_fault && nest.fold.as_ref().is_none_or(|fold| fold.vector.is_absent())).then_some(())?;
        make(&nest, operands).map(Found::Tiled)
    };
    search::best(source, single).ok().map(Found::into_inner)
}

/// The loop with its sequential loops over stored elements as axes, the widest first. It has checks only if it `may_fault`.
pub(super) fn widened(source: Source<'_>, may_fault: bool) -> Vec<Settled> {
    let terms = || Assumptions::guarded(&source.program.info.parameters, source.flat);
    let with_checks = || may_fault.then(|| settle::settle_most(source.flat, terms()).ok()).flatten();
    let settled = widen::has_storing_loop(&source.flat.function.body)
        .then(|| settle::settle(source.flat, terms()).ok().or_else(with_checks));
    settled.iter().flatten().flat_map(widen::widenings).collect()
}

fn forms_of(mut whole: Nest, program: &Program, target: &Workgroups) -> Option<Found<Vec<StagedForm>>> {
    let nest = &whole;
    let staging = &target.staging;
    let statements = nest.statements;
    let suits = |tile: &TileShape| statements * tile.each[0] * tile.each[1] <= staging.statements;
    let mut forms = Vec::new();
    match nest.fold.as_ref().and_then(|fold| fold.vector.length.as_ref()) {
        _ if nest.may_fault => {}
        Some(length) => {
            for shape in staging.vectors.iter().filter(|shape| suits(&shape.contraction.tile)) {
                let known = nest.terms.as_constant(length.term).map(|known| known <= shape.longest().into());
                if known != Some(false) {
                    forms.extend(contraction::form(nest, (&shape.contraction, Some(shape)), staging));
                }
                if known == Some(true) {
                    break;
                }
            }
        }
        None if nest.is_even() => {
            let shapes = staging.contractions.iter().filter(|shape| suits(&shape.tile));
            forms.extend(shapes.filter_map(|shape| contraction::form(nest, (shape, None), staging)));
            let shapes = staging.transposes.iter().filter(|shape| suits(shape));
            forms.extend(shapes.filter_map(|shape| transpose::form(nest, shape)));
        }
        None => {}
    }
    let fits = |form: &StagedForm| {
        let shared = form.function.arrays.iter().filter(|array| array.storage == Storage::Workgroup);
        shared.map(|array| array.length() * array.element.bytes()).sum::<u32>() <= staging.bytes
    };
    forms.retain(fits);
    let has_tiles = !forms.is_empty();
    if nest.is_even() && !nest.may_fault {
        forms.splice(..0, tensor::forms(nest, staging));
    }
    let is_tiled = !forms.is_empty();
    let is_short = |run| whole.terms.as_constant(run).is_some_and(|run| run < SHORTEST_RUN.into());
    let may_walk = whole.is_plain && !whole.run.is_some_and(is_short);
    whole.run.into_iter().for_each(|run| keep_within(&mut whole.terms, run, SHORTEST_RUN, MAX_ITERATIONS));
    let nest = &whole;
    if (!has_tiles || !staging.teams.is_empty())
        && may_walk
        && let Some(walk) = rows::Walk::of(nest, &target.costs)
    {
        // Behind tiles, teams take a product of too few rows for those.
        let teams = staging.teams.iter().filter(|shape| !nest.may_fault && suits(&shape.tile));
        forms.extend(teams.filter_map(|shape| walk.in_teams(shape, has_tiles)).filter(fits));
        let shapes = if walk.is_along_rows { staging.rows } else { staging.columns };
        let shapes = shapes.iter().filter(|shape| !has_tiles && suits(&shape.tile));
        forms.extend(shapes.filter_map(|shape| walk.form(shape, program, target)).filter(fits));
    }
    (!forms.is_empty()).then_some(if is_tiled { Found::Tiled(forms) } else { Found::Untiled(forms) })
}

/// A [`Tiling`] whose guard is still growing.
#[derive(Clone, Copy)]
pub(crate) enum Claims {
    Linear(u32),
    Tiles { grid: [TermId; 3], size: [u32; 2], together: u32 },
}

impl Claims {
    pub fn publish(self, terms: &Assumptions) -> (Guard, Tiling) {
        match self {
            Self::Linear(iterations) => (terms.guard(), Tiling::Linear(iterations)),
            Self::Tiles { grid, size: [rows, columns], together } => {
                let (guard, indices) = terms.guard_with(grid);
                (guard, Tiling::Tiles { grid: Grid::Terms(indices), rows, columns, lead: 0, together })
            }
        }
    }
}

/// What a form is, apart from its code.
struct Outline<'a> {
    kind: &'static str,
    shape: &'a TileShape,
    terms: Assumptions,
    claims: Claims,
    /// The claims that a stop rounds up to.
    band: Expr,
}

impl Outline<'_> {
    /// The entry point whose work for one claim `write` makes.
    fn finish(self, nest: &Nest, write: impl FnOnce(&mut Builder<'_>, Expr)) -> StagedForm {
        let group_size = self.shape.group_size();
        self.finish_with(nest, group_size, write)
    }

    /// The same, for a workgroup with more lanes than the tile has.
    fn finish_with(
        self,
        nest: &Nest,
        group_size: u32,
        write: impl FnOnce(&mut Builder<'_>, Expr),
    ) -> StagedForm {
        let mut body = nest.declarations.clone();
        let claim = body.function.add_variable("claim", WORD);
        let number = body.function.read(claim);
        body.function.body = Builder::block(&mut body.function, |code| write(code, number));
        let [rows, columns] = self.shape.size();
        claims::wrap(&mut body, group_size, self.band, claim, &[]);
        let (guard, tiling) = self.claims.publish(&self.terms);
        StagedForm {
            name: format!("{}_{rows}x{columns}", self.kind),
            guard,
            tiling,
            group_size,
            registers: self.shape.registers,
            extra: None,
            function: body.function,
        }
    }
}

/// `value + offset`, for a `u32`.
fn plus(value: &Expr, offset: u32) -> Expr {
    if offset == 0 { value.clone() } else { value.clone() + Expr::word(offset) }
}
