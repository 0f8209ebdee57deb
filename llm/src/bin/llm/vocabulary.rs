//! Turns text into tokens and back.

use anyhow::{Context, Error, Result, ensure};
use llm::config::Config;
use std::path::Path;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Tokenizer};

pub struct Vocabulary {
    tokenizer: Tokenizer,
    pub config: Config,
}

impl Vocabulary {
    pub fn read(path: &Path, config: Config) -> Result<Self> {
        let tokenizer = tokenizers::from_file(path).map_err(Error::from_boxed);
        let tokenizer = tokenizer
            .with_context(|| format!("{} is cut short, or is not a BPE tokenizer", path.display()))?;
        Ok(Self { tokenizer, config })
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let options = EncodeOptions::no_specials().without_padding().without_truncation();
        let encodings = self.tokenizer.encode(text, &options).wait().map_err(Error::from_boxed)?;
        let (tokens, known) = (encodings[0].ids(), self.config.shape.vocabulary);
        let greatest = tokens.iter().max().map_or(0, |&token| token as usize);
        ensure!(
            greatest < known,
            "tokenizer.json gives the token {greatest}, and the model has only {known}"
        );
        Ok(tokens.to_vec())
    }

    /// What gives the text of the tokens that follow a prompt.
    pub fn decoder(&self, prompt: &[u32]) -> DecodeStream {
        self.tokenizer.decode_stream(prompt.to_vec(), DecodeOptions::default())
    }
}
