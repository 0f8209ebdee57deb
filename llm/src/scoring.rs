//! The batch job: how unlikely the model finds each token of a text.

use crate::model::gpt2::{QUERIES, score_task};
use crate::{Model, Needs, Room, Stored};
use anyhow::{Result, ensure};
use kernel_runtime::prelude::*;

/// Less urgent than any prompt.
const PRIORITY: u8 = 200;

/// A text that is cut into windows of the model's context, each of which is read by itself.
pub struct Scoring<'a, T> {
    model: &'a Model<T>,
    cut: Cut,
    room: Room<T>,
    padding: Buffer<u32>,
    tokens: Buffer<u32>,
    targets: Buffer<u32>,
    losses: Buffer<f32>,
}

#[derive(Clone, Copy)]
struct Cut {
    targets: usize,
    window: usize,
    /// The windows in a batch.
    sequences: usize,
}

impl Cut {
    /// For each target, its row. A batch's rows go by position, and then by window.
    fn rows(self) -> impl Iterator<Item = usize> {
        let batch = self.window * self.sequences;
        (0..self.targets)
            .map(move |at| at - at % batch + at % self.window * self.sequences + at % batch / self.window)
    }

    fn arrange(self, text: &[u32]) -> Vec<u32> {
        let mut rows = vec![0; self.targets.next_multiple_of(self.window * self.sequences)];
        self.rows().zip(text).for_each(|(row, &token)| rows[row] = token);
        rows
    }
}

impl<'a, T: Stored> Scoring<'a, T> {
    /// For every token but the first, in batches of up to `batch` windows.
    pub fn new(model: &'a Model<T>, text: &[u32], batch: usize) -> Result<Self> {
        ensure!(text.len() > 1, "the text is empty");
        let (rt, targets) = (&model.rt, text.len() - 1);
        let window = targets.min(model.shape.context);
        let cut = Cut { targets, window, sequences: batch.min(targets.div_ceil(window)) };
        let (tokens, rows) = (rt.buffer(&cut.arrange(text))?, window * cut.sequences);
        Ok(Self {
            model,
            cut,
            room: Room::new(
                model,
                Needs { rows, pairs: rows * window.min(QUERIES), cached_rows: rows, rows_of_logits: window },
            )?,
            padding: rt.zeros(cut.sequences)?,
            targets: rt.buffer(&cut.arrange(&text[1..]))?,
            losses: rt.zeros(tokens.len())?,
            tokens,
        })
    }

    /// The whole job as one launch, which can be saved and restored.
    pub fn launch(&mut self) -> Launch<'_, ()> {
        let Self { model, cut, room, padding, tokens, targets, losses } = self;
        score_task(&model.weights, model.shape, tokens, targets, cut.window, padding, room.lend(), losses)
            .priority(PRIORITY)
    }

    /// The negative logarithm of each token's probability, once the job has ended.
    pub fn losses(&self) -> Result<Vec<f32>> {
        let losses = self.losses.to_vec()?;
        Ok(self.cut.rows().map(|row| losses[row]).collect())
    }

    /// About how many tokens a job that was cancelled has scored.
    pub fn scored(&mut self) -> Result<usize> {
        self.losses.recover()?;
        Ok(self.losses()?.iter().filter(|&&loss| loss != 0.0).count())
    }
}
