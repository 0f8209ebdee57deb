//! Streams text from GPT-2, or serves prompts beside a batch job.

mod answer;
mod bench;
mod numbers;
mod serve;
mod vocabulary;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand, ValueEnum};
use kernel_runtime::Runtime;
use kernel_runtime::half::bf16;
use llm::config::Config;
use llm::{Model, Stored, files, weights};
use std::path::PathBuf;
use std::process::ExitCode;
use vocabulary::Vocabulary;

/// Continues a prompt with GPT-2, on the best device or on those that KERNEL_DEVICE names.
#[derive(Parser)]
#[command(subcommand_negates_reqs = true, disable_help_subcommand = true)]
struct Options {
    /// The text to continue. Several run as one batch.
    #[arg(required = true, value_name = "PROMPT")]
    prompts: Vec<String>,
    /// A name on the Hugging Face hub, or a folder with config.json, model.safetensors and tokenizer.json.
    #[arg(long, global = true, default_value = "openai-community/gpt2")]
    model: String,
    /// What weights and activations are stored as.
    #[arg(long, global = true, value_enum, ignore_case = true, default_value = "f32")]
    dtype: Dtype,
    /// Writes the logits that follow each prompt to this file, one number to a line.
    #[arg(long, value_name = "FILE")]
    dump_logits: Option<PathBuf>,
    #[command(flatten)]
    style: answer::Style,
    #[command(subcommand)]
    mode: Option<Mode>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Dtype {
    F32,
    Bf16,
}

#[derive(Subcommand)]
enum Mode {
    Serve(serve::Options),
    Bench(bench::Options),
}

fn main() -> Result<ExitCode> {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("warn"));
    let options = Options::parse();
    match options.dtype {
        Dtype::F32 => run::<f32>(&options),
        Dtype::Bf16 => run::<bf16>(&options),
    }
}

/// All that can be refused is looked at before the weights, which may take minutes to download.
fn run<T: Stored>(options: &Options) -> Result<ExitCode> {
    ensure!(
        options.mode.is_none() || options.prompts.is_empty() && options.dump_logits.is_none(),
        "`serve` and `bench` take no prompt and no --dump-logits; to use such a word as a prompt, put `--` before it"
    );
    let config = Config::read(&files::find(&options.model, "config.json")?)?;
    let vocabulary = || Vocabulary::read(&files::find(&options.model, "tokenizer.json")?, config);
    let load = || -> Result<Model<T>> {
        let (rt, shape) = (Runtime::new()?, config.shape);
        let weights =
            rt.buffer(&weights::read(&files::find(&options.model, "model.safetensors")?, shape)?)?;
        Ok(Model { rt, shape, weights })
    };
    match &options.mode {
        Some(Mode::Serve(serving)) => return serve::run(serving, &options.style, &vocabulary()?, load),
        Some(Mode::Bench(sizes)) => bench::run(sizes, &load()?)?,
        None => {
            let vocabulary = vocabulary()?;
            let prompts = answer::Prompts::new(&vocabulary, &options.prompts)?;
            prompts.answer(&load()?, &options.style, options.dump_logits.as_deref(), || false)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
