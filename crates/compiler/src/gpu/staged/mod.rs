//! The forms of a loop in which a workgroup's invocations load for each other, through workgroup memory.
//!
//! All but the tensor cores' keep the order of every operation on an accumulator, and so the plain function's bits. Its guard settles all
//! checks and keeps iterations apart, so it never faults: a run that would is left to a later form.

mod axes;
mod contraction;
mod copies;
mod fold;
mod grid;
mod lengths;
mod longest_first;
mod nest;
mod pad;
mod rows;
mod settle;
mod stage;
mod tensor;
mod transpose;
mod vector;
mod widen;

use super::claims;
use super::protocol::WORD;
use crate::ir::{Builder, Expr, Function, ParallelLoop, Storage};
use crate::optimize::Assumptions;
use crate::target::{TileShape, Workgroups};
use kernel_abi::gpu::{Columns, Extra, Tiling};
use kernel_abi::{Guard, Parameter};
use settle::Settled;
use stage::Stage;

pub(crate) use axes::as_term;
pub(crate) use contraction::Operand;
pub(crate) use copies::{Copies, Instance, Point, Position};
pub(crate) use grid::SIDES;
pub(crate) use nest::{Fold, Nest};
pub(crate) use settle::keep_within;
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

/// The forms that suit a simplified loop, the fastest first. There is at least one.
pub(super) fn forms(
    body: &ParallelLoop,
    parameters: &[Parameter],
    target: &Workgroups,
) -> Result<Vec<StagedForm>, Reason> {
    (target.staging.bytes > 0).then_some(()).ok_or("the target has no staged forms")?;
    let settled = settle::settle(body, parameters)?;
    let some = |nest: Nest| Some(forms_of(&nest, target)).filter(|forms| !forms.is_empty());
    let nested = |settled: &Settled| Nest::widened(settled).filter(Nest::is_even).and_then(some);
    let padded = pad::padded(&settled);
    if let Some(forms) = nested(&settled).or_else(|| nested(padded.as_ref()?)) {
        return Ok(forms);
    }
    let shares_loads =
        |nest: &Nest| nest.loops.iter().all(|inner| contraction::operands(nest, inner).is_some());
    match Nest::folded(&settled) {
        Some(folded) => Some(folded?).filter(Nest::is_even).and_then(some).ok_or(NO_CONTRACTION),
        None => {
            match padded.and_then(|padded| Nest::plain(padded).ok()).filter(shares_loads).and_then(some) {
                Some(forms) => Ok(forms),
                None => some(Nest::plain(settled)?).ok_or(NO_GAIN),
            }
        }
    }
}

/// A simplified loop as rows and columns, for the CPU: with one inner loop that has these operands, or else with none.
pub(crate) fn for_host(body: &ParallelLoop, parameters: &[Parameter]) -> Option<(Nest, Vec<Operand>)> {
    let settled = settle::settle(body, parameters).ok()?;
    let single = |nest: Nest| {
        let operands = match &nest.loops[..] {
            [] if nest.fold.is_none() => Vec::new(),
            [inner] => contraction::operands(&nest, inner).filter(|_| nest.is_even())?,
            _ => return None,
        };
        let has_vector = nest.fold.as_ref().is_some_and(|fold| !fold.vector.is_absent());
        (!has_vector).then_some((nest, operands))
    };
    let widened = Nest::widened(&settled).filter(|nest| !nest.loops.is_empty()).and_then(single);
    widened.or_else(|| single(Nest::folded(&settled).unwrap_or_else(|| Nest::plain(settled)).ok()?))
}

fn forms_of(nest: &Nest, target: &Workgroups) -> Vec<StagedForm> {
    let staging = &target.staging;
    let suits = |tile: &TileShape| nest.statements * tile.each[0] * tile.each[1] <= staging.statements;
    let mut forms = Vec::new();
    match nest.fold.as_ref().and_then(|fold| fold.vector.length.as_ref()) {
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
    let has_tiles = !forms.is_empty();
    if (!has_tiles || !staging.teams.is_empty())
        && matches!(nest.columns, Columns::Axis | Columns::Split(_))
        && let Some(walk) = rows::Walk::of(nest, &target.costs)
    {
        // Behind tiles, teams take a product of too few rows for those.
        let teams = staging.teams.iter().filter(|shape| suits(&shape.tile));
        forms.extend(teams.filter_map(|shape| walk.in_teams(shape, has_tiles)));
        let shapes = if walk.is_along_rows { staging.rows } else { staging.columns };
        let shapes = shapes.iter().filter(|shape| !has_tiles && suits(&shape.tile));
        forms.extend(shapes.filter_map(|shape| walk.form(shape)));
    }
    forms.retain(|form| {
        let shared = form.function.arrays.iter().filter(|array| array.storage == Storage::Workgroup);
        shared.map(|array| array.length() * array.element.bytes()).sum::<u32>() <= staging.bytes
    });
    if nest.is_even() {
        forms.splice(..0, tensor::forms(nest, staging));
    }
    forms
}

/// What a form is, apart from its code.
struct Outline<'a> {
    kind: &'static str,
    shape: &'a TileShape,
    terms: Assumptions,
    tiling: Tiling,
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
        StagedForm {
            name: format!("{}_{rows}x{columns}", self.kind),
            guard: self.terms.guard(),
            tiling: self.tiling,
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
