//! The root source file of each of a package's targets.

use crate::Error;
use std::path::{Path, PathBuf};

/// Each manifest section that lists targets, with the folder in which Cargo looks for more.
const SECTIONS: [(&str, &str); 4] =
    [("bin", "src/bin"), ("example", "examples"), ("test", "tests"), ("bench", "benches")];

pub(crate) struct Targets {
    pub roots: Vec<PathBuf>,
    /// The paths that decided `roots`, whether they exist or not.
    pub inputs: Vec<PathBuf>,
}

/// Every file that is or could be a target. One too many only costs some unused artefacts.
pub(crate) fn find(package: &Path) -> Result<Targets, Error> {
    let path = package.join("Cargo.toml");
    let text = std::fs::read_to_string(&path).map_err(Error::cannot("read", &path))?;
    let manifest: toml::Table = text.parse().map_err(Error::cannot("parse", &path))?;

    let listed = SECTIONS.iter().filter_map(|(section, _)| manifest.get(*section)?.as_array()).flatten();
    let named = listed.chain(manifest.get("lib")).filter_map(|target| target.get("path")?.as_str());
    let mut roots: Vec<_> =
        named.chain(["src/lib.rs", "src/main.rs"]).map(|root| package.join(root)).collect();
    let mut inputs = [vec![path], roots.clone()].concat();
    for (_, folder) in SECTIONS {
        let folder = package.join(folder);
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            roots.push(if path.extension() == Some("rs".as_ref()) { path } else { path.join("main.rs") });
        }
        inputs.push(folder);
    }
    roots.retain(|root| root.is_file());
    roots.sort();
    Ok(Targets { roots, inputs })
}
