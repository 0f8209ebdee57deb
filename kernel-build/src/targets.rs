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
    /// The name and root that the package's library has, if it has one.
    pub library: (String, PathBuf),
    /// Whether it depends on anything but this project's two crates.
    pub has_dependencies: bool,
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
    roots.dedup();

    let text = |section: &str, key: &str| manifest.get(section)?.get(key)?.as_str();
    let name = text("lib", "name").or(text("package", "name")).unwrap_or_default();
    let library = (name.to_owned(), package.join(text("lib", "path").unwrap_or("src/lib.rs")));
    let tables = ["dependencies", "dev-dependencies", "target"]
        .into_iter()
        .filter_map(|name| manifest.get(name)?.as_table());
    let has_dependencies =
        tables.flat_map(toml::Table::keys).any(|name| name != "kernel-runtime" && name != "kernel-build");
    Ok(Targets { roots, inputs, library, has_dependencies })
}
