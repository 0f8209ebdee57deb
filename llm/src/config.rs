//! Reads `config.json`, and refuses a model that computes anything but what GPT-2 does.

use crate::model::gpt2::Shape;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use std::num::NonZeroU32;
use std::path::Path;

/// What a model's `config.json` says.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// Its sizes.
    pub shape: Shape,
    /// The token that stands between two texts.
    pub end_of_text: u32,
}

#[derive(Deserialize)]
struct Fields {
    vocab_size: NonZeroU32,
    n_positions: NonZeroU32,
    n_layer: NonZeroU32,
    n_embd: NonZeroU32,
    n_inner: Option<NonZeroU32>,
    n_head: NonZeroU32,
    layer_norm_epsilon: f32,
    eos_token_id: u32,
}

impl Config {
    /// Reads the file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::parse(std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'));
        read().with_context(|| format!("{} cannot be used", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let all: Value = serde_json::from_str(text).context("it is cut short, or is not JSON")?;
        let kind = &all["model_type"];
        ensure!(kind == "gpt2", "its `model_type` is {kind}, and this program runs only \"gpt2\"");
        for (name, known) in [
            ("activation_function", &[json!("gelu_new"), json!("gelu_pytorch_tanh")][..]),
            ("scale_attn_weights", &[json!(true)]),
            ("scale_attn_by_inverse_layer_idx", &[json!(false)]),
            ("tie_word_embeddings", &[json!(true)]),
        ] {
            let value = all.get(name).unwrap_or(&known[0]);
            ensure!(known.contains(value), "its `{name}` is {value}, and GPT-2's is {}", known[0]);
        }
        let (fields, size): (Fields, _) =
            (serde_json::from_str(text)?, |size: NonZeroU32| size.get() as usize);
        let shape = Shape {
            vocabulary: size(fields.vocab_size),
            context: size(fields.n_positions),
            blocks: size(fields.n_layer),
            width: size(fields.n_embd),
            hidden: fields.n_inner.map_or(4 * size(fields.n_embd), size),
            heads: size(fields.n_head),
            epsilon: fields.layer_norm_epsilon,
        };
        ensure!(shape.width.is_multiple_of(shape.heads), "its `n_head` does not divide its `n_embd`");
        ensure!(fields.eos_token_id < fields.vocab_size.get(), "its `eos_token_id` is not in its vocabulary");
        Ok(Self { shape, end_of_text: fields.eos_token_id })
    }
}
