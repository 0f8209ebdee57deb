//! What users have stored keeps restoring, and what they forge stays inside its memory.
//!
//! `BLESS=1` records what is new, and never changes what is recorded.

mod corpus;
mod forged_files;
mod forged_states;
#[path = "../../../fuzzer/generator/mod.rs"]
mod generator;
mod kernels;
mod pinned;
mod stored;

use std::path::{Path, PathBuf};

/// A path inside this package.
fn own(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn blessing() -> bool {
    std::env::var_os("BLESS").is_some()
}

/// The files in a folder, in order.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<_> =
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    paths.sort();
    paths
}

fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap()
}
