//! What tensor cores do, and the copies that feed them.
//!
//! Their operands lie in a workgroup array of `u32`, in *panels* of 64 lines. A line holds 64 floats of 16 bits, in
//! *chunks* of 8, and [`Team::chunk_start`] says where each chunk lies. A panel starts at a multiple of its size.
//!
//! # Work in flight
//!
//! Copies and a warpgroup's products run behind the statements that follow them. Until an invocation has waited for them,
//! nothing may access a copy's words or a product's sums, apart from another product, or store to a product's operands.
//! Other invocations need a barrier after that wait. Waiting early is always allowed, so [`TensorOp::SETTLE`] may stand
//! wherever all invocations pass: the variables then hold all of an invocation's state, and after a barrier the arrays
//! hold the rest. Products see plain stores, such as those that restore an array, after `AwaitCopies` and a barrier.

use super::{ArrayId, Expr, Half, Place, VariableId};

/// The lines of a panel, and the values of a line.
pub const PANEL_SIDE: u32 = 64;
/// The values of a chunk.
pub const CHUNK: u32 = 8;
/// The size of a line, without any padding.
pub const LINE_WORDS: u32 = PANEL_SIDE / 2;
/// The size of a panel.
pub const PANEL_WORDS: u32 = PANEL_SIDE * LINE_WORDS;
/// The rows of sums that a [`Team::Workgroup`] passes through workgroup memory at a time.
pub const PASSED_ROWS: u32 = 16;

/// The statements of a form that runs on tensor cores.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs, reason = "a variant's line explains its fields")]
pub enum TensorOp {
    /// Starts to fill the chunk at word `to` of `array`: with the `u16`s at `from` if `is_real`, and else with zeros. `from`
    /// is aligned to 16 bytes in an area that nothing writes, and need be in bounds only if it is read.
    Copy { array: ArrayId, to: Expr, from: Place, is_real: Expr },
    /// Makes a group of the invocation's copies since the last one, even of none.
    CommitCopies,
    /// Waits for all of the invocation's groups of copies but this many of the latest.
    AwaitCopies(u32),
    /// Starts a product. The whole workgroup reaches it together.
    Multiply(Product),
    /// Waits for all of the team's products but this many of the latest. The whole workgroup reaches it together.
    AwaitProducts(u32),
}

impl TensorOp {
    /// What leaves nothing in flight.
    pub const SETTLE: [Self; 3] = [Self::CommitCopies, Self::AwaitCopies(0), Self::AwaitProducts(0)];
}

/// The neighbouring invocations that share a product.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Team {
    /// 32 of them. The product has ended when its statement has.
    Warp,
    /// 128 of them.
    Warpgroup,
    /// A whole workgroup of this many, each with whole columns. The product has read its operands when its statement has
    /// ended. Its sums are in flight, and come and go through the last [`PASSED_ROWS`] rows' worth of the array's words.
    Workgroup(u32),
}

impl Team {
    /// Its invocations.
    pub const fn size(self) -> u32 {
        match self {
            Self::Warp => 32,
            Self::Warpgroup => 128,
            Self::Workgroup(size) => size,
        }
    }

    /// The words from one line of its panels to the next.
    pub const fn line_words(self) -> u32 {
        LINE_WORDS + if matches!(self, Self::Workgroup(_)) { CHUNK / 2 } else { 0 }
    }

    /// The first word of a chunk. A column of chunks covers all banks: lines are padded, or else each of eight neighbours has
    /// its own order.
    pub(crate) fn chunk_start(self, line: Expr, chunk: Expr) -> Expr {
        let place =
            if matches!(self, Self::Workgroup(_)) { chunk } else { chunk ^ line.clone() & Expr::word(7) };
        line * Expr::word(self.line_words()) + place * Expr::word(CHUNK / 2)
    }
}

/// Adds the products of 64 steps to the sums of 64 rows, in any order and with any rounding.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    /// Who shares it.
    pub team: Team,
    /// The format of both operands.
    pub half: Half,
    /// Where they lie.
    pub array: ArrayId,
    /// The first word of the rows' panel, and of the columns' panels, which follow each other. A team agrees on them.
    pub starts: [Expr; 2],
    /// For each of the two, whether a line is one step of 64 rows or columns. Otherwise it is all steps of one.
    pub across: [bool; 2],
    /// An invocation's `f32` variables. [`Self::corner`] and [`Self::offset`] add up to the row and column of each.
    pub sums: Vec<VariableId>,
}

impl Product {
    /// Its columns, which are a multiple of 64.
    pub fn columns(&self) -> u32 {
        self.sums.len() as u32 * self.team.size() / PANEL_SIDE
    }

    /// The row and column of the first sum of a team's invocation.
    pub(crate) fn corner(&self, lane: Expr) -> [Expr; 2] {
        let word = Expr::word;
        if let Team::Workgroup(_) = self.team {
            return [word(0), lane];
        }
        [lane.clone() / word(32) * word(16) + lane.clone() % word(32) / word(4), lane % word(4) * word(2)]
    }

    /// How many rows and columns further the sum with this index lies.
    pub fn offset(&self, index: u32) -> [u32; 2] {
        if let Team::Workgroup(size) = self.team {
            return [index % PANEL_SIDE, index / PANEL_SIDE * size];
        }
        let (block, within) = (index / (self.columns() / 2), index % (self.columns() / 2));
        [16 * block + 8 * (within / 2 % 2), 8 * (within / 4) + within % 2]
    }
}
