//! The parts of the manual that come from the recorded run. Each lies between `<!-- bench: NAME -->` and
//! `<!-- /bench -->`.

use super::{chart, csv_file, escaped, tables};
use crate::line::Table;
use crate::results::Results;
use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use std::path::Path;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
pub const RECORD: &str = "benchmarks/results.csv";
const README: &str = "README.md";
const PERFORMANCE: &str = "docs/guide/performance.md";
const CHART: &str = "docs/guide/benchmark.svg";

/// Makes `csv` the recorded run, and brings the pages into line with it. A run that is refused changes nothing.
pub fn record(repository: &Path, csv: &Path) -> Result<()> {
    let text = read(csv)?;
    let results = csv_file::read(&text).with_context(|| format!("cannot use {}", csv.display()))?;
    for (file, text) in [(RECORD, text)].into_iter().chain(render(repository, &results)?) {
        let path = repository.join(file);
        std::fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// Each file that shows the results, and what it should hold.
pub fn render(repository: &Path, results: &Results) -> Result<[(&'static str, String); 3]> {
    if let Some(failure) = results.of(Table::Failed).next() {
        bail!("the run cannot be recorded, as `{}` has no result: {}", failure.work, failure.notes);
    }
    let hardware = || ("hardware".to_owned(), format!("Measured on {}.\n", escaped(&results.hardware)));
    let mut performance = vec![hardware()];
    for &table in Table::value_variants()
        .iter()
        .filter(|table| !matches!(table, Table::Mean | Table::Beside | Table::Failed))
    {
        performance.push((table.name(), tables::table(results, table)?));
    }
    let readme = [hardware(), ("headline".to_owned(), tables::headline(results)?)];
    Ok([
        (README, with_parts(&repository.join(README), &readme)?),
        (PERFORMANCE, with_parts(&repository.join(PERFORMANCE), &performance)?),
        (CHART, chart::svg(results)),
    ])
}

fn with_parts(path: &Path, parts: &[(String, String)]) -> Result<String> {
    let mut page = read(path)?;
    for (name, text) in parts {
        let (opening, closing) = (format!("<!-- bench: {name} -->"), "<!-- /bench -->");
        let lacks = |mark: &str| format!("{} lacks `{mark}` for its part `{name}`", path.display());
        let start = page.find(&opening).with_context(|| lacks(&opening))? + opening.len();
        // Only up to the next part, or a lost closing mark would cost the prose between the two.
        let rest = page[start..].split("<!-- bench:").next().unwrap_or_default();
        let end = start + rest.find(closing).with_context(|| lacks(closing))?;
        page.replace_range(start..end, &format!("\n\n{text}\n"));
    }
    Ok(page)
}

pub fn read(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
