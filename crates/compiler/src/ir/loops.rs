//! Counting and walking the iterations of loops.

use super::{Axis, Block, Expr, Label, Parallel, Statement};

/// The number of iterations of a `For` with these bounds, if both are constants.
pub fn trip_count(start: &Expr, end: &Expr) -> Option<u64> {
    Some((end.as_number()? - start.as_number()?).max(0) as u64)
}

/// The places, on axes of these lengths, of the element with this row-major number.
pub(crate) fn coordinates(mut number: Expr, lengths: &[Expr]) -> Vec<Expr> {
    let mut places = Vec::new();
    for length in lengths.iter().skip(1).rev() {
        let length = length.clone().cast(number.ty);
        places.push(number.clone() % length.clone());
        number = number / length;
    }
    places.extend(lengths.first().map(|_| number));
    places.reverse();
    places
}

impl Axis {
    /// A sequential loop over this axis.
    fn sequential(&self, label: Label, body: Block) -> Statement {
        let start = Expr::constant(self.count.ty, 0);
        Statement::For { label, counter: self.counter, start, end: self.count.clone(), body }
    }
}

/// `body` inside a sequential loop over each axis. `label` names them, from the innermost outwards.
pub(crate) fn nest(axes: &[Axis], body: Block, mut label: impl FnMut() -> Label) -> Block {
    axes.iter().rev().fold(body, |inner, axis| vec![axis.sequential(label(), inner)])
}

impl Parallel {
    /// The counts of a lanes loop's axes.
    pub(crate) fn lengths(&self) -> Vec<u32> {
        self.axes
            .iter()
            .map(|axis| axis.count.as_constant().expect("lanes have constant bounds") as u32)
            .collect()
    }

    /// The same loop as one `For` for each axis. `label` names all but the innermost.
    pub(crate) fn into_nest(self, label: impl FnMut() -> Label) -> Statement {
        let (last, outer) = self.axes.split_last().expect("a parallel loop has an axis");
        nest(outer, vec![last.sequential(self.label, self.body)], label).remove(0)
    }
}
