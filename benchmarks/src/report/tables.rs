//! The manual's tables. Each column has one unit, which its title gives.

use super::escaped;
use crate::line::Table;
use crate::results::{Column, Entry, Results};
use anyhow::{Context, Result, bail, ensure};

/// The README's lines: each one's table, the start of its name, and what the README calls it.
const HEADLINE: [(Table, &str, &str); 7] = [
    (Table::Kernels, "saxpy", "saxpy on 67 million elements"),
    (Table::Kernels, "3x3 median, i32", "3x3 median, 8192x8192"),
    (Table::Kernels, "n-body", "n-body, 131,072 bodies"),
    (Table::Loops, "matmul, 4096", "f32 matmul, 4096, as three plain loops"),
    (Table::Mean, "", "geometric mean of the main kernels"),
    (Table::Latency, "urgent submit to wait, p50", "an urgent kernel beside a long job, p50"),
    (Table::Latency, "the same without preemption, p50", "the same without preemption"),
];

/// A column's title, and its cell for each entry.
type Cells = (String, Vec<Option<String>>);

pub fn table(results: &Results, table: Table) -> Result<String> {
    let mut entries: Vec<&Entry> = results.of(table).collect();
    ensure!(
        !entries.is_empty(),
        "the run has no line of the table `{}`; run every row, with the CUDA peers",
        table.name()
    );
    let columns = match table {
        Table::Kernels => {
            entries.extend(results.of(Table::Mean));
            [figures(results, &entries)?, ratios(results, &entries, &Column::Cuda)].concat()
        }
        Table::Rayon => ratios(results, &entries, &Column::Rayon),
        _ => figures(results, &entries)?,
    };
    Ok(markdown(&entries, &columns))
}

pub fn headline(results: &Results) -> Result<String> {
    let entry = |&(table, start, label): &(Table, &str, &str)| {
        let entry = results.of(table).find(|entry| entry.work.starts_with(start));
        let mut entry =
            entry.with_context(|| format!("the run lacks {label}; record a whole run at full size"))?.clone();
        entry.figures.retain(|column, _| column.is_ours() || [Column::Cuda, Column::Tuned].contains(column));
        Ok(Entry { work: label.to_owned(), ..entry })
    };
    let entries = HEADLINE.iter().map(entry).collect::<Result<Vec<_>>>()?;
    let entries: Vec<&Entry> = entries.iter().collect();
    Ok(markdown(&entries, &figures(results, &entries)?))
}

fn figures(results: &Results, entries: &[&Entry]) -> Result<Vec<Cells>> {
    let Entry { work, unit, .. } = entries[0];
    if let Some(other) = entries.iter().find(|entry| entry.unit != *unit) {
        bail!("`{work}` is in {unit} and `{}` in {}, but they share a table", other.work, other.unit);
    }
    let cells = |column: &Column| {
        let cells = entries.iter().map(|entry| entry.figures.get(column).copied().map(rounded));
        (format!("{} ({unit})", column.title()), cells.collect())
    };
    Ok(results.columns_of(entries).into_iter().map(cells).collect())
}

/// Our time on each device, over the peer's.
fn ratios(results: &Results, entries: &[&Entry], peer: &Column) -> Vec<Cells> {
    let cells = |column: &Column| {
        let cells = entries.iter().map(|entry| entry.ratio(column, peer).map(|ratio| format!("{ratio:.2}")));
        (format!("{} / {}", column.title(), peer.title()), cells.collect())
    };
    results.columns_of(entries).into_iter().filter(|column| column.is_ours()).map(cells).collect()
}

fn markdown(entries: &[&Entry], columns: &[Cells]) -> String {
    let titles: String = columns.iter().map(|(title, _)| format!(" {} |", escaped(title))).collect();
    let mut text = format!("| work |{titles}\n| --- |{}\n", " ---: |".repeat(columns.len()));
    for (index, entry) in entries.iter().enumerate() {
        let cell =
            |(_, cells): &Cells| cells[index].as_ref().map_or(" |".to_owned(), |cell| format!(" {cell} |"));
        text += &format!("| {} |{}\n", escaped(&entry.work), columns.iter().map(cell).collect::<String>());
    }
    text
}

/// To three significant digits, but at most two decimals and at least whole units.
fn rounded(value: f64) -> String {
    let scale = 10f64.powi([100.0, 10.0].iter().filter(|&&limit| value.abs() < limit).count() as i32);
    ((value * scale).round() / scale).to_string()
}
