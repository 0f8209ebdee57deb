//! The results as a Markdown table and as CSV.

use crate::line::{Line, number};
use std::time::Duration;

pub const HEADING: &str = "\
| work                             | unit |     ours |     CUDA |    tuned |   CubeCL |    rayon | targets and notes |
| -------------------------------- | ---- | -------: | -------: | -------: | -------: | -------: | ----------------- |";

fn figures(line: &Line) -> [Option<f64>; 5] {
    [Some(line.ours), line.cuda, line.tuned, line.cubecl, line.rayon]
}

fn remarks(line: &Line) -> String {
    let verdict = |is_met| if is_met { "met" } else { "**missed**" };
    let targets = line.targets.iter().map(|target| format!("{}: {}", verdict(target.is_met), target.text));
    targets.chain(line.notes.iter().cloned()).collect::<Vec<_>>().join("; ")
}

fn cells(name: &str, unit: &str, figures: [Option<f64>; 5], remarks: &str) -> String {
    let figures = figures.map(|figure| format!("{:>8}", figure.map(number).unwrap_or_default())).join(" | ");
    format!("| {name:32} | {unit:4} | {figures} | {} |", remarks.replace('\n', " ").replace('|', "\\|"))
}

pub fn row(line: &Line) -> String {
    cells(&line.name, line.unit, figures(line), &remarks(line))
}

pub fn failure(name: &str, error: &anyhow::Error, after: Duration) -> String {
    cells(name, "", [None; 5], &format!("**failed** after {after:.1?}: {error:#}"))
}

pub fn csv(lines: &[Line]) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    let mut text = String::from("work,unit,ours,cuda,tuned,cubecl,rayon,targets and notes\n");
    for line in lines {
        let figures = figures(line).map(|figure| figure.map(number).unwrap_or_default()).join(",");
        text += &format!(
            "{},{},{figures},{}\n",
            quoted(&line.name),
            line.unit,
            quoted(&remarks(line).replace("**", ""))
        );
    }
    text
}
