//! Runs the bands of a triangle with the longest first, so that no long one is left to run alone at the end.

use super::super::protocol::{divide_up, input, minimum};
use super::nest::Nest;
use super::{Claims, Outline};
use crate::ir::{Builder, Expr};
use crate::optimize::accesses::Direction;
use kernel_abi::gpu::Input;

/// The order of a form whose claims are whole bands.
pub(super) struct LongestFirst {
    /// As in [`kernel_abi::gpu::Tiling::Tiles`].
    together: u32,
    band_rows: u32,
    /// Whether a plane's later rows are the longer.
    grows: bool,
}

impl LongestFirst {
    /// `None` unless a fold's rows grow or shrink. A reduction's results would be folded in another order.
    pub fn of(nest: &Nest, outline: &mut Outline<'_>, together: u32) -> Option<Self> {
        // A bound that moves in some other way is taken to rise.
        let stride =
            |bound| Some(i64::from(nest.accesses.strides(bound)?.along(Direction::Row).unwrap_or(1)));
        let [start, end] = &nest.fold.as_ref()?.bounds;
        let growth = stride(end)? - stride(start)?;
        let Claims::Tiles { together: own, size: [rows, _], .. } = &mut outline.claims else { return None };
        (growth != 0 && nest.layout.own_planes.is_none() && nest.declarations.reductions.is_empty())
            .then_some(())?;
        (*own, outline.band) = (together, Expr::word(together));
        Some(Self { together, band_rows: *rows, grows: growth > 0 })
    }

    /// The band that a claim stands for, counted from the dispatch's first.
    pub fn band(&self, code: &mut Builder<'_>, nest: &Nest, claim: Expr) -> Expr {
        let (one, together) = (Expr::word(1), Expr::word(self.together));
        let down = code.value("down", divide_up(nest.extents[1].value.clone(), self.band_rows));
        let turn = code.value("", claim.clone() % together.clone());
        let first = code.value("", claim - turn.clone());
        let count = code.value("", minimum(input(Input::Claims) - first.clone(), together));
        // Each stretch of `down` bands has one of every length. What is left over goes first.
        let (stretches, left) =
            (code.value("", count.clone() / down.clone()), code.value("", count.clone() % down.clone()));
        let ordered =
            |place: Expr, all: &Expr| if self.grows { all.clone() - one.clone() - place } else { place };
        let left_over = count - left.clone() + ordered(turn.clone(), &left);
        let in_stretch = |code: &mut Builder<'_>| {
            let turn = code.value("", turn.clone() - left.clone());
            let skew = (input(Input::Origin) + first.clone()) % down.clone();
            let place =
                (ordered(turn.clone() / stretches.clone(), &down) + down.clone() - skew) % down.clone();
            turn % stretches * down + place
        };
        let within = code.choose(left.clone().at_most(turn.clone()), in_stretch, left_over);
        code.value("band", first + within)
    }
}
