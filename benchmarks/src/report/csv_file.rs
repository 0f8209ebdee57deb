//! The results as CSV: `table,work,unit`, a column for each device and each peer, and `notes`. The record whose
//! table is `hardware` names the machine.

use super::number;
use crate::line::Table;
use crate::results::{Column, Entry, Results};
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use std::collections::HashMap;

const HARDWARE: &str = "hardware";

pub fn write(results: &Results) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut record = |start: [&str; 3], figure: &dyn Fn(&Column) -> String, notes: &str| {
        let figures = results.columns.iter().map(figure);
        writer.write_record(start.map(str::to_owned).into_iter().chain(figures).chain([notes.to_owned()]))
    };
    record(["table", "work", "unit"], &Column::title, "notes")?;
    record([HARDWARE, &results.hardware, ""], &|_| String::new(), "")?;
    for entry in &results.entries {
        let figure = |column: &Column| entry.figures.get(column).copied().map(number).unwrap_or_default();
        record([&entry.table.name(), &entry.work, &entry.unit], &figure, &entry.notes.replace("**", ""))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn read(text: &str) -> Result<Results> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
    let titles: Vec<String> = reader.headers()?.iter().map(str::to_lowercase).collect();
    let ["table", "work", "unit", ref figures @ .., "notes"] =
        titles.iter().map(String::as_str).collect::<Vec<_>>()[..]
    else {
        bail!("its columns must be `table`, `work`, `unit`, the figures and `notes`, as `--out` writes them");
    };
    let columns = figures.iter().copied().map(column).collect::<Result<Vec<_>>>()?;
    for (index, column) in columns.iter().enumerate() {
        ensure!(!columns[..index].contains(column), "it has two columns `{}`", column.title());
    }

    let (mut hardware, mut entries) = (None, Vec::new());
    for record in reader.records() {
        let record = record?;
        if record[0].eq_ignore_ascii_case(HARDWARE) {
            hardware = Some(record[1].to_owned());
        } else {
            entries
                .push(entry(&record, &columns).with_context(|| format!("in the line of `{}`", &record[1]))?);
        }
    }
    Ok(Results { hardware: hardware.context("it has no `hardware` line")?, columns, entries })
}

fn column(title: &str) -> Result<Column> {
    let ours = title.strip_prefix("ours on ").map(|device| Column::Ours(device.to_owned()));
    let peer = || Column::PEERS.into_iter().find(|peer| peer.title().eq_ignore_ascii_case(title));
    ours.or_else(peer).with_context(|| format!("the column `{title}` is neither `ours on DEVICE` nor a peer"))
}

fn entry(record: &csv::StringRecord, columns: &[Column]) -> Result<Entry> {
    let table =
        Table::from_str(&record[0], true).map_err(|_| anyhow!("there is no table `{}`", &record[0]))?;
    let mut figures = HashMap::new();
    for (column, cell) in columns.iter().zip(record.iter().skip(3)).filter(|(_, cell)| !cell.is_empty()) {
        let figure = cell.parse().ok().filter(|figure: &f64| figure.is_finite());
        figures.insert(column.clone(), figure.with_context(|| format!("`{cell}` is not a number"))?);
    }
    let [work, unit, notes] = [1, 2, record.len() - 1].map(|index| record[index].to_owned());
    Ok(Entry { table, work, unit, figures, notes })
}
