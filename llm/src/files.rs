//! Finds a model's files, in a folder or on the Hugging Face hub.

use anyhow::{Context, Result, ensure};
use hf_hub::HFClientSync;
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use indicatif::{ProgressBar, ProgressStyle};
use std::path::{Path, PathBuf};

/// The path of one of a model's files. That of a model on the hub is downloaded, unless it is in the cache.
pub fn find(model: &str, file: &str) -> Result<PathBuf> {
    let folder = Path::new(model);
    if folder.is_dir() {
        ensure!(folder.join(file).exists(), "the folder {model} has no {file}");
        return Ok(folder.join(file));
    }
    ensure!(!folder.exists(), "{model} is a file: give the folder that holds the model");
    ensure!(
        is_hub_name(model),
        "there is no folder `{model}`, and a name on the hub looks like `owner/model`"
    );
    download(model, file)
        .with_context(|| format!("{model} is no folder, and its {file} could not be downloaded"))
}

fn is_hub_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter))
    };
    name.splitn(2, '/').all(is_word)
}

fn download(model: &str, file: &str) -> Result<PathBuf> {
    let (owner, name) = hf_hub::split_id(model);
    let repository = HFClientSync::new()?.model(owner, name);
    let request = || repository.download_file().filename(file);
    if let Ok(cached) = request().local_files_only(true).send() {
        return Ok(cached);
    }
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}")?;
    let bar = ProgressBar::no_length().with_style(style).with_message(file.to_owned());
    let path = request().progress(Shown(bar.clone())).send();
    bar.finish_and_clear();
    Ok(path?)
}

struct Shown(ProgressBar);

impl ProgressHandler for Shown {
    fn on_progress(&self, event: &ProgressEvent) {
        let (Self(bar), ProgressEvent::Download(event)) = (self, event) else { return };
        match event {
            DownloadEvent::Start { total_bytes, .. } => bar.set_length(*total_bytes),
            DownloadEvent::Progress { files } => {
                files.iter().for_each(|file| bar.set_position(file.bytes_completed))
            }
            DownloadEvent::AggregateProgress { bytes_completed, .. } => bar.set_position(*bytes_completed),
            DownloadEvent::Complete => {}
        }
    }
}
