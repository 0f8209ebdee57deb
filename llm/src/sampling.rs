//! Chooses the next token from its logits.

use anyhow::{Result, ensure};

/// Draws among the likeliest tokens.
#[derive(Clone, Debug)]
pub struct Sampler {
    /// How many. With 1 it is greedy, and the first of equals wins.
    pub top_k: usize,
    /// What the logits are divided by.
    pub temperature: f32,
    /// The source of its draws.
    pub random: fastrand::Rng,
}

impl Sampler {
    /// One that always takes the likeliest.
    pub fn greedy() -> Self {
        Self { top_k: 1, temperature: 1.0, random: fastrand::Rng::with_seed(0) }
    }

    /// The token that follows.
    pub fn choose(&mut self, logits: &[f32]) -> Result<u32> {
        let are_finite = logits.iter().fold(true, |all, logit| all & logit.is_finite());
        ensure!(are_finite, "the model's logits have overflowed");
        let best = greatest(logits, self.top_k);
        let odds: Vec<f32> =
            best.iter().map(|(logit, _)| ((logit - best[0].0) / self.temperature).exp()).collect();
        let mut left = self.random.f32() * odds.iter().sum::<f32>();
        let drawn = odds.iter().position(|odds| {
            left -= odds;
            left < 0.0
        });
        Ok(best[drawn.unwrap_or(0)].1)
    }
}

/// The `count` greatest logits with their tokens, the greatest first.
fn greatest(logits: &[f32], count: usize) -> Vec<(f32, u32)> {
    /// So many are compared at once, as few of them beat those that are kept.
    const RUN: usize = 64;
    let (mut best, mut least) = (Vec::<(f32, u32)>::new(), f32::NEG_INFINITY);
    for (run, first) in logits.chunks(RUN).zip((0..).step_by(RUN)) {
        if !run.iter().fold(false, |any, &logit| any | (logit > least)) {
            continue;
        }
        for (&logit, token) in run.iter().zip(first..) {
            if logit > least {
                best.insert(best.partition_point(|&(other, _)| other >= logit), (logit, token));
                best.truncate(count);
                least = best.get(count - 1).map_or(least, |&(last, _)| last);
            }
        }
    }
    best
}
