//! The Markdown table that grows while the benchmark runs.

use super::{escaped, number};
use crate::results::{Column, Entry, Results};

const WORK_WIDTH: usize = 42;

fn cells(
    results: &Results,
    work: &str,
    unit: &str,
    figure: impl Fn(&Column) -> String,
    notes: &str,
) -> String {
    let cell = |column| format!(" {:>1$} |", figure(column), width(column));
    let figures: String = results.columns.iter().map(cell).collect();
    format!("| {work:WORK_WIDTH$} | {unit:4} |{figures} {notes} |")
}

fn width(column: &Column) -> usize {
    column.title().len().max(8)
}

pub fn heading(results: &Results) -> String {
    let titles = cells(results, "work", "unit", Column::title, "notes");
    let rule = |column: &Column| "-".repeat(width(column) - 1) + ":";
    let rules = cells(results, &"-".repeat(WORK_WIDTH), "----", rule, "-----");
    format!("{}\n\n{titles}\n{rules}", results.hardware)
}

pub fn row(results: &Results, entry: &Entry) -> String {
    let figure = |column: &Column| entry.figures.get(column).copied().map(number).unwrap_or_default();
    cells(results, &entry.work, &entry.unit, figure, &escaped(&entry.notes))
}
