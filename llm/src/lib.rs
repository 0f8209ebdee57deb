//! GPT-2 in plain Rust loops. [`model`] is the whole of its arithmetic, and the rest loads and launches it.

pub mod config;
pub mod files;
pub mod model;
pub mod sampling;
pub mod scoring;
pub mod session;
pub mod weights;

use anyhow::Result;
use kernel_runtime::Element;
use kernel_runtime::prelude::*;
use model::gpt2::{ActivationsBuffers, Shape, predict_instance, score_instance};
use model::layers::Number;

/// A number that both kernels are compiled for.
pub trait Stored: Number + Element + predict_instance + score_instance {}

impl<T: Number + Element + predict_instance + score_instance> Stored for T {}

/// A model that is ready to run.
pub struct Model<T> {
    /// What runs it.
    pub rt: Runtime,
    /// Its sizes.
    pub shape: Shape,
    /// As [`weights::read`] gives them.
    pub weights: Buffer<T>,
}

/// The buffers behind [`model::gpt2::Activations`].
struct Room<T> {
    residual: Buffer<f32>,
    narrow: Buffer<T>,
    wide: Buffer<T>,
    scores: Buffer<f32>,
    cache: Buffer<T>,
}

/// The most that one span needs.
struct Needs {
    rows: usize,
    /// The pairs of a query and a key.
    pairs: usize,
    cached_rows: usize,
    /// The rows whose logits take the place of the attention's scores.
    rows_of_logits: usize,
}

impl<T: Stored> Room<T> {
    fn new(Model { rt, shape, .. }: &Model<T>, needs: Needs) -> Result<Self> {
        let (numbers, scores) = (needs.rows * shape.width, needs.pairs * shape.heads);
        Ok(Self {
            residual: rt.zeros(numbers)?,
            narrow: rt.zeros(numbers)?,
            wide: rt.zeros(scores.max(needs.rows * shape.hidden))?,
            scores: rt.zeros(scores.max(needs.rows_of_logits * shape.vocabulary))?,
            cache: rt.zeros(needs.cached_rows * 3 * shape.width)?,
        })
    }

    fn lend(&mut self) -> ActivationsBuffers<'_, T> {
        let Self { residual, narrow, wide, scores, cache } = self;
        ActivationsBuffers { residual, narrow, wide, scores, cache }
    }
}
