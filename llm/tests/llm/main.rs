//! Tests on a tiny model with seeded weights. `llm/peer/check.py` compares a real one with `transformers`.

mod answers;
mod fixture;
mod kernels;
mod refusals;
mod sampling;
#[cfg(unix)]
mod serving;
