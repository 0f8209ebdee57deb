//! What a row measures on one device.

use clap::ValueEnum;

/// The table of the performance page that shows a line. All its lines have one unit.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Table {
    /// These count towards the geometric mean, and are drawn in the chart.
    Kernels,
    Mean,
    Bandwidth,
    /// Matrix and row loops as a textbook writes them.
    Loops,
    Specialize,
    Latency,
    /// The p99 of an urgent task beside each row's kernels. The page shows only their median and the worst.
    Beside,
    PreemptionCost,
    Overheads,
    Transfers,
    Memory,
    Cpu,
    Rayon,
    /// A row that gave an error or a wrong output, so that it has notes and no figure.
    Failed,
}

impl Table {
    /// As in the CSV file and the pages' marks.
    pub fn name(self) -> String {
        self.to_possible_value().expect("no table is hidden").get_name().to_owned()
    }
}

/// A measurement beside those of the peers, all in one unit.
pub struct Line {
    pub table: Table,
    pub name: String,
    pub unit: &'static str,
    pub ours: f64,
    pub cuda: Option<f64>,
    /// CUDA tuned by hand, CUB or cuBLAS.
    pub tuned: Option<f64>,
    pub cubecl: Option<f64>,
    pub torch: Option<f64>,
    pub triton: Option<f64>,
    pub rayon: Option<f64>,
    pub notes: Vec<String>,
    /// Whether the output differed from the reference, so that the time means nothing.
    pub is_wrong: bool,
}

impl Line {
    pub fn new(table: Table, name: &str, unit: &'static str, ours: f64) -> Self {
        let (name, notes) = (name.to_owned(), Vec::new());
        Self {
            table,
            name,
            unit,
            ours,
            cuda: None,
            tuned: None,
            cubecl: None,
            torch: None,
            triton: None,
            rayon: None,
            notes,
            is_wrong: false,
        }
    }

    pub fn note(mut self, note: String) -> Self {
        self.notes.push(note);
        self
    }
}
