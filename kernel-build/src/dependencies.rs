//! The crates that a package's kernels can come from: its own targets, and the libraries that it depends on.

use crate::targets::Targets;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;

pub(crate) struct Crate {
    pub root: PathBuf,
    /// The name by which it knows each of the others that it can use, and that one's index.
    pub dependencies: Vec<(String, usize)>,
    /// Whether it is one of the package's targets.
    pub is_own: bool,
    /// Whether its kernels are built here. A library with a `build.rs` that uses this crate builds its own.
    pub is_built: bool,
}

/// The parts of `cargo metadata`'s output that matter.
#[derive(Deserialize)]
pub(crate) struct Metadata {
    packages: Vec<Package>,
    resolve: Graph,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    kind: Vec<String>,
    src_path: PathBuf,
}

#[derive(Deserialize)]
struct Graph {
    root: String,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    deps: Vec<Edge>,
}

#[derive(Deserialize)]
struct Edge {
    name: String,
    pkg: String,
    dep_kinds: Vec<Kind>,
}

#[derive(Deserialize)]
struct Kind {
    /// `build`, `dev`, or neither.
    kind: Option<String>,
}

/// Asks Cargo where the package's dependencies are, with the target and features of this build.
pub(crate) fn metadata(package: &Path) -> Result<Metadata, String> {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let output = Command::new(variable("CARGO"))
        .args([
            "metadata",
            "--format-version=1",
            "--locked",
            "--no-default-features",
            "--features",
            &variable("CARGO_CFG_FEATURE"),
        ])
        .args(["--filter-platform", &variable("TARGET")])
        .current_dir(package)
        .output()
        .map_err(|cause| cause.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).split_whitespace().collect::<Vec<_>>().join(" "));
    }
    serde_json::from_slice(&output.stdout).map_err(|cause| cause.to_string())
}

impl Metadata {
    fn package(&self, id: &str) -> Option<&Package> {
        self.packages.iter().find(|package| package.id == id)
    }

    /// What a package depends on in one of these ways.
    fn edges<'a>(&'a self, id: &'a str, kinds: &'a [Option<&str>]) -> impl Iterator<Item = &'a Edge> {
        let edges = self.resolve.nodes.iter().filter(move |node| node.id == id).flat_map(|node| &node.deps);
        edges.filter(move |edge| edge.dep_kinds.iter().any(|own| kinds.contains(&own.kind.as_deref())))
    }

    fn depends_on(&self, id: &str, kind: Option<&str>, name: &str) -> bool {
        self.edges(id, &[kind])
            .any(|edge| self.package(&edge.pkg).is_some_and(|package| package.name == name))
    }

    /// Adds the library of a package, if it can hold or pass on kernel code, and gives its index. `seen` has the answers so far.
    fn add(
        &self,
        id: &str,
        crates: &mut Vec<Crate>,
        seen: &mut Vec<(String, Option<usize>)>,
    ) -> Option<usize> {
        if let Some((_, index)) = seen.iter().find(|(own, _)| own == id) {
            return *index;
        }
        let is_library = |target: &&Target| target.kind.iter().any(|kind| kind.ends_with("lib"));
        let root = self.package(id)?.targets.iter().find(is_library)?.src_path.clone();
        let dependencies = self.add_all(id, &[None], crates, seen);
        let index = (!dependencies.is_empty() || self.depends_on(id, None, "kernel-runtime")).then(|| {
            crates.push(Crate {
                root,
                dependencies,
                is_own: false,
                is_built: !self.depends_on(id, Some("build"), "kernel-build"),
            });
            crates.len() - 1
        });
        seen.push((id.to_owned(), index));
        index
    }

    fn add_all(
        &self,
        id: &str,
        kinds: &[Option<&str>],
        crates: &mut Vec<Crate>,
        seen: &mut Vec<(String, Option<usize>)>,
    ) -> Vec<(String, usize)> {
        self.edges(id, kinds)
            .filter_map(|edge| Some((edge.name.clone(), self.add(&edge.pkg, crates, seen)?)))
            .collect()
    }
}

/// The package's targets and, given its metadata, the libraries that they can use. `inputs` gains what decided those.
pub(crate) fn crates(
    targets: &Targets,
    metadata: Option<&Metadata>,
    inputs: &mut Vec<PathBuf>,
) -> Vec<Crate> {
    let (mut crates, mut seen, mut dependencies) = (Vec::new(), Vec::new(), Vec::new());
    if let Some(metadata) = metadata {
        dependencies = metadata.add_all(&metadata.resolve.root, &[None, Some("dev")], &mut crates, &mut seen);
        let used = seen.iter().filter(|(_, index)| index.is_some());
        inputs.extend(used.filter_map(|(id, _)| Some(metadata.package(id)?.manifest_path.clone())));
        // It says which version of each is meant.
        inputs.extend(Some(metadata.workspace_root.join("Cargo.lock")).filter(|_| !crates.is_empty()));
    }
    let (name, library) = &targets.library;
    let library =
        targets.roots.iter().position(|root| root == library).map(|position| crates.len() + position);
    dependencies.extend(library.map(|index| (name.clone(), index)));
    let own = |root: &PathBuf| Crate {
        root: root.clone(),
        dependencies: dependencies.clone(),
        is_own: true,
        is_built: true,
    };
    crates.extend(targets.roots.iter().map(own));
    crates
}
