//! A batch of sequences that grow token by token, at the most urgent priority.

use crate::model::gpt2::{QUERIES, predict_task};
use crate::{Model, Needs, Room, Stored};
use anyhow::{Result, ensure};
use kernel_runtime::prelude::*;

/// The sequences, with their keys and values on the device.
pub struct Session<'a, T> {
    model: &'a Model<T>,
    room: Room<T>,
    padding: Buffer<u32>,
    /// The positions in the cache.
    length: usize,
    capacity: usize,
    tokens: Buffer<u32>,
    logits: Buffer<f32>,
    last_logits: Vec<f32>,
}

impl<'a, T: Stored> Session<'a, T> {
    /// Reads the prompts, and leaves room to [`push`](Self::push) up to `more` tokens, as far as the context allows.
    pub fn new(model: &'a Model<T>, prompts: &[Vec<u32>], more: usize) -> Result<Self> {
        let (rt, shape, sequences) = (&model.rt, model.shape, prompts.len());
        let longest = check_prompts(prompts, shape.context)?;
        let capacity = longest.saturating_add(more).min(shape.context);
        let needs = Needs {
            rows: sequences * longest,
            pairs: sequences * capacity.max(longest * longest.min(QUERIES)),
            cached_rows: shape.blocks * capacity * sequences,
            rows_of_logits: 0,
        };
        let padding: Vec<u32> = prompts.iter().map(|prompt| (longest - prompt.len()) as u32).collect();
        let mut tokens = vec![0; longest * sequences];
        for (sequence, prompt) in prompts.iter().enumerate() {
            for (position, &token) in (longest - prompt.len()..).zip(prompt) {
                tokens[position * sequences + sequence] = token;
            }
        }
        let mut session = Self {
            model,
            room: Room::new(model, needs)?,
            padding: rt.buffer(&padding)?,
            length: 0,
            capacity,
            tokens: rt.buffer(&tokens)?,
            logits: rt.zeros(sequences * shape.vocabulary)?,
            last_logits: vec![0.0; sequences * shape.vocabulary],
        };
        session.predict()?;
        session.tokens = rt.zeros(sequences)?;
        Ok(session)
    }

    /// For each sequence, the logits of its next token.
    pub fn logits(&self) -> impl Iterator<Item = &[f32]> {
        self.last_logits.chunks(self.model.shape.vocabulary)
    }

    /// Whether there is no room for another token.
    pub fn is_full(&self) -> bool {
        self.length == self.capacity
    }

    /// Adds one token to each sequence.
    pub fn push(&mut self, tokens: &[u32]) -> Result<()> {
        ensure!(!self.is_full(), "the sequences have all of their {} tokens", self.capacity);
        self.tokens.write(tokens)?;
        self.predict()
    }

    /// Forgets the tokens after the first `length` positions. The logits stay until the next push.
    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }

    /// Compiles the kernel for any sizes, so that no later prompt waits for a driver.
    pub fn install(&mut self) -> Result<()> {
        let rt = &self.model.rt;
        Ok(rt.install(&self.launch())?)
    }

    fn predict(&mut self) -> Result<()> {
        let rt = &self.model.rt;
        rt.submit(self.launch().priority(0))?.wait()?;
        self.length += self.tokens.len() / self.padding.len();
        Ok(self.logits.read_into(&mut self.last_logits)?)
    }

    fn launch(&mut self) -> Launch<'_, ()> {
        let Self { model, room, padding, length, tokens, logits, .. } = self;
        predict_task(&model.weights, model.shape, tokens, *length, padding, room.lend(), logits)
    }
}

/// The length of the longest, if each has a token and fits the context.
pub fn check_prompts(prompts: &[Vec<u32>], context: usize) -> Result<usize> {
    let lengths = prompts.iter().map(Vec::len);
    let longest = lengths.clone().max().unwrap_or(0);
    ensure!(
        lengths.min() > Some(0),
        "a prompt is empty, and the model needs at least one token to go on from"
    );
    ensure!(longest <= context, "a prompt has {longest} tokens, and the model's context holds {context}");
    Ok(longest)
}
