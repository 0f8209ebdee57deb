//! A whole run: every line, with a column for each device and each peer.

use crate::bench::percentile;
use crate::line::{Line, Table};
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    /// On the device of this name.
    Ours(String),
    Cuda,
    Tuned,
    CubeCl,
    Torch,
    Triton,
    Rayon,
}

impl Column {
    pub const PEERS: [Self; 6] =
        [Self::Cuda, Self::Tuned, Self::CubeCl, Self::Torch, Self::Triton, Self::Rayon];

    pub fn title(&self) -> String {
        match self {
            Self::Ours(device) => format!("ours on {device}"),
            Self::Cuda => "plain CUDA".to_owned(),
            Self::Tuned => "tuned CUDA".to_owned(),
            Self::CubeCl => "CubeCL".to_owned(),
            Self::Torch => "PyTorch".to_owned(),
            Self::Triton => "Triton".to_owned(),
            Self::Rayon => "rayon".to_owned(),
        }
    }

    pub fn is_ours(&self) -> bool {
        matches!(self, Self::Ours(_))
    }
}

/// One piece of work, on every device that ran it.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub table: Table,
    pub work: String,
    pub unit: String,
    pub figures: HashMap<Column, f64>,
    pub notes: String,
}

impl Entry {
    fn new(table: Table, work: &str, unit: &str) -> Self {
        let (work, unit) = (work.to_owned(), unit.to_owned());
        Self { table, work, unit, figures: HashMap::new(), notes: String::new() }
    }

    pub fn ratio(&self, column: &Column, to: &Column) -> Option<f64> {
        Some(self.figures.get(column)? / self.figures.get(to)?)
    }
}

#[derive(Debug, PartialEq)]
pub struct Results {
    pub hardware: String,
    pub columns: Vec<Column>,
    pub entries: Vec<Entry>,
}

impl Results {
    pub fn new(hardware: String, devices: &[&str]) -> Self {
        let ours = devices.iter().map(|&device| Column::Ours(device.to_owned()));
        Self { hardware, columns: ours.chain(Column::PEERS).collect(), entries: Vec::new() }
    }

    pub fn of(&self, table: Table) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.table == table)
    }

    /// Those that have a figure in any of `entries`.
    pub fn columns_of(&self, entries: &[&Entry]) -> Vec<&Column> {
        let is_used = |column: &&Column| entries.iter().any(|entry| entry.figures.contains_key(column));
        self.columns.iter().filter(is_used).collect()
    }

    pub fn add(&mut self, device: &str, line: Line) {
        if line.is_wrong {
            return self.add_failure(device, &line.name, &line.notes.join(", "));
        }
        let entry = self.noted(Entry::new(line.table, &line.name, line.unit), device, &line.notes.join(", "));
        entry.figures.insert(Column::Ours(device.to_owned()), line.ours);
        let peers = Column::PEERS.into_iter().zip([
            line.cuda,
            line.tuned,
            line.cubecl,
            line.torch,
            line.triton,
            line.rayon,
        ]);
        entry.figures.extend(peers.filter_map(|(peer, figure)| Some((peer, figure?))));
    }

    pub fn add_failure(&mut self, device: &str, work: &str, reason: &str) {
        self.noted(Entry::new(Table::Failed, work, ""), device, &format!("**failed**: {reason}"));
    }

    /// The geometric mean of the kernels. A column has one only if it ran all of them.
    pub fn add_mean(&mut self) {
        let count = self.of(Table::Kernels).count();
        let mean = |column: &Column| {
            let logarithms = self.of(Table::Kernels).map(|entry| Some(entry.figures.get(column)?.ln()));
            Some((column.clone(), (logarithms.sum::<Option<f64>>()? / count as f64).exp()))
        };
        if count > 1 {
            let figures = self.columns.iter().filter_map(mean).collect();
            let work = format!("geometric mean of {count} rows");
            self.entries.push(Entry { figures, ..Entry::new(Table::Mean, &work, "us") });
        }
    }

    /// The median and the worst of the urgent tasks' tails beside each row.
    pub fn add_latencies(&mut self) {
        let count = self.of(Table::Beside).count();
        for (name, percent) in [("median", 50), ("worst", 100)].into_iter().filter(|_| count > 1) {
            let rank = |column: &Column| {
                let tails: Vec<_> =
                    self.of(Table::Beside).filter_map(|entry| entry.figures.get(column)).copied().collect();
                (!tails.is_empty()).then(|| (column.clone(), percentile(tails, percent)))
            };
            let figures = self.columns.iter().filter_map(rank).collect();
            let work = format!("urgent p99 beside each of {count} rows, the {name}");
            self.entries.push(Entry { figures, ..Entry::new(Table::Latency, &work, "us") });
        }
    }

    /// The entry that another device began for the same work, or else `new`, with `note` added.
    fn noted(&mut self, new: Entry, device: &str, note: &str) -> &mut Entry {
        let known = self.entries.iter().position(|entry| entry.table == new.table && entry.work == new.work);
        let index = known.unwrap_or_else(|| {
            self.entries.push(new);
            self.entries.len() - 1
        });
        let entry = &mut self.entries[index];
        if !note.is_empty() {
            let separator = if entry.notes.is_empty() { "" } else { "; " };
            entry.notes += &format!("{separator}{device}: {note}");
        }
        entry
    }
}
