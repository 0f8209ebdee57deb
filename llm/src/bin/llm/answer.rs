//! Continues prompts on standard output.

use crate::numbers;
use crate::vocabulary::Vocabulary;
use anyhow::{Error, Result};
use clap::Args;
use llm::sampling::Sampler;
use llm::session::{Session, check_prompts};
use llm::{Model, Stored};
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::Path;

#[derive(Args)]
pub struct Style {
    /// The most tokens to add. The text also ends where the model ends it, or its context is full.
    #[arg(long, global = true, default_value_t = 64)]
    tokens: usize,
    /// Always takes the likeliest token.
    #[arg(long, global = true, conflicts_with_all = ["top_k", "temperature", "seed"])]
    greedy: bool,
    /// Draws among this many of the likeliest tokens.
    #[arg(long, global = true, default_value = "40")]
    top_k: NonZeroUsize,
    /// Lower values favour the likelier of those.
    #[arg(long, global = true, default_value_t = 0.8, value_parser = above_zero)]
    temperature: f32,
    /// Makes the draws the same on every run.
    #[arg(long, global = true)]
    seed: Option<u64>,
}

fn above_zero(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|&value| value > 0.0).ok_or("it must be a number above 0")
}

impl Style {
    fn sampler(&self) -> Sampler {
        Sampler {
            top_k: if self.greedy { 1 } else { self.top_k.get() },
            temperature: self.temperature,
            random: self.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed),
        }
    }
}

/// A batch that fits the model.
pub struct Prompts<'a> {
    vocabulary: &'a Vocabulary,
    texts: &'a [String],
    tokens: Vec<Vec<u32>>,
}

impl<'a> Prompts<'a> {
    pub fn new(vocabulary: &'a Vocabulary, texts: &'a [String]) -> Result<Self> {
        let tokens = texts.iter().map(|text| vocabulary.encode(text)).collect::<Result<Vec<_>>>()?;
        check_prompts(&tokens, vocabulary.config.shape.context)?;
        Ok(Self { vocabulary, texts, tokens })
    }

    /// Prints each prompt with its continuation: the first as it comes, and the others after it.
    pub fn answer<T: Stored>(
        &self,
        model: &Model<T>,
        style: &Style,
        dump: Option<&Path>,
        must_stop: impl Fn() -> bool,
    ) -> Result<()> {
        let mut session = Session::new(model, &self.tokens, style.tokens.saturating_sub(1))?;
        if let Some(path) = dump {
            numbers::write(path, session.logits().flatten())?;
        }
        let end = self.vocabulary.config.end_of_text;
        let start = |prompt: &Vec<u32>| (style.sampler(), self.vocabulary.decoder(prompt));
        let mut writers: Vec<_> = self.tokens.iter().map(start).collect();
        let (mut unprinted, mut last) = (self.texts.to_vec(), vec![None; self.texts.len()]);
        let mut out = std::io::stdout().lock();
        for count in 1..=style.tokens {
            for (at, (logits, (sampler, decoder))) in session.logits().zip(&mut writers).enumerate() {
                let token = if last[at] == Some(end) { end } else { sampler.choose(logits)? };
                if token != end {
                    unprinted[at].extend(decoder.step(&[token]).map_err(Error::from_boxed)?);
                }
                last[at] = Some(token);
            }
            write!(out, "{}", std::mem::take(&mut unprinted[0]))?;
            out.flush()?;
            if count == style.tokens || last.iter().all(|&token| token == Some(end)) || must_stop() {
                break;
            }
            if session.is_full() {
                eprintln!("\nthe model's context of {} tokens is full", model.shape.context);
                break;
            }
            session.push(&last.iter().flatten().copied().collect::<Vec<_>>())?;
        }
        Ok(unprinted.iter().try_for_each(|text| writeln!(out, "{text}"))?)
    }
}
