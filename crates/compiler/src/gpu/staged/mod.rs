//! The forms of a loop in which a workgroup's invocations load for each other, through workgroup memory.
//!
//! All but the tensor cores' keep the order of every operation on an accumulator, and so the plain function's bits. Its guard settles all
//! checks and keeps iterations apart, so it never faults: a run that would is left to a later form.

mod axes;
mod contraction;
mod copies;
mod fold;
mod grid;
mod nest;
mod rows;
mod serial;
mod settle;
mod tensor;
mod transpose;
mod widen;

use super::claims;
use super::protocol::{WORD, workgroup_array};
use crate::ir::{ArrayId, Builder, Expr, Function, ParallelLoop, Place, ScalarType, Statement, Storage};
use crate::optimize::Assumptions;
use crate::target::{TileShape, Workgroups};
use kernel_abi::gpu::{Columns, Extra, Tiling};
use kernel_abi::{Guard, Parameter};
use nest::Nest;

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

/// Why a loop has no staged form, in words for its author.
pub(super) type Reason = &'static str;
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
    match Nest::widened(&settled).and_then(some).or_else(|| Nest::folded(&settled).and_then(some)) {
        Some(forms) => Ok(forms),
        None => some(Nest::plain(settled)?).ok_or(NO_GAIN),
    }
}

fn forms_of(nest: &Nest, target: &Workgroups) -> Vec<StagedForm> {
    let staging = &target.staging;
    let suits = |tile: &TileShape| nest.statements * tile.each[0] * tile.each[1] <= staging.statements;
    let contractions = staging.contractions.iter().filter(|shape| suits(&shape.tile));
    let transposes = staging.transposes.iter().filter(|shape| suits(shape));
    let mut forms: Vec<StagedForm> =
        contractions.filter_map(|shape| contraction::form(nest, shape, staging)).collect();
    forms.extend(transposes.filter_map(|shape| transpose::form(nest, shape)));
    if forms.is_empty()
        && !matches!(nest.columns, Columns::Inner(_))
        && let Some(walk) = rows::Walk::of(nest, &target.costs)
    {
        let shapes = if walk.is_along_rows { staging.rows } else { staging.columns };
        forms.extend(shapes.iter().filter(|shape| suits(&shape.tile)).filter_map(|shape| walk.form(shape)));
    }
    forms.retain(|form| {
        let shared = form.function.arrays.iter().filter(|array| array.storage == Storage::Workgroup);
        shared.map(|array| array.length() * array.element.bytes()).sum::<u32>() <= staging.bytes
    });
    forms.splice(..0, tensor::forms(nest, staging));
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
        let mut body = nest.declarations.clone();
        let claim = body.function.add_variable("claim", WORD);
        let number = body.function.read(claim);
        body.function.body = Builder::block(&mut body.function, |code| write(code, number));
        let ([rows, columns], group_size) = (self.shape.size(), self.shape.group_size());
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

/// Workgroup memory for values of one type. Narrow ones are held as words, which every device can do.
#[derive(Clone, Copy)]
struct Stage {
    array: ArrayId,
    ty: ScalarType,
}

impl Stage {
    fn new(code: &mut Builder<'_>, ty: ScalarType, length: u32) -> Self {
        Self { array: workgroup_array(code.function, "staged", Self::element(ty), length), ty }
    }

    fn element(ty: ScalarType) -> ScalarType {
        if ty.bytes() < WORD.bytes() { WORD } else { ty }
    }

    fn store(self, index: Expr, value: Expr) -> Statement {
        Statement::Store(Place::element(self.array, vec![index]), value.cast(Self::element(self.ty)))
    }

    fn load(self, index: Expr) -> Expr {
        Expr::load(Self::element(self.ty), Place::element(self.array, vec![index])).cast(self.ty)
    }
}

/// `value + offset`, for a `u32`.
fn plus(value: &Expr, offset: u32) -> Expr {
    if offset == 0 { value.clone() } else { value.clone() + Expr::word(offset) }
}
