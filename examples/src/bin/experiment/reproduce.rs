//! The paper's whole grid in virtual time, beside its tables.

use crate::published;
use crate::scenario::{Reconfiguration, Results, Scenario, Setup, Timeline};
use crate::{virtual_time, workload};
use kernel_scheduler::Policy;
use std::fmt::Write;
use std::time::Duration;

/// The paper's busy, medium and idle arrival windows, in seconds.
const WINDOWS: [(&str, u64); 3] = [("B", 6), ("M", 30), ("I", 48)];
const SIZES: [usize; 5] = [200, 300, 400, 500, 600];

pub struct Cell {
    table: usize,
    row: u32,
    column: String,
    paper: f64,
    ours: f64,
}

fn run(
    size: usize,
    window: u64,
    regions: usize,
    preemption: bool,
    reconfiguration: Reconfiguration,
) -> Results {
    let setup = Setup {
        fabric: Some((regions, reconfiguration)),
        policy: Policy { preemption, ..Policy::default() },
    };
    let scenario =
        Scenario { setup, task_count: 30, window: Duration::from_secs(window), size, as_published: true };
    virtual_time::run_seeds(scenario, workload::seeds().take(10))
}

/// The results behind the paper's figures: two regions, at every size and window.
pub fn two_region_results() -> Vec<Results> {
    let setups =
        [(false, Reconfiguration::Partial), (true, Reconfiguration::Partial), (true, Reconfiguration::Full)];
    let cells = SIZES.into_iter().flat_map(|size| WINDOWS.map(|(_, window)| (size, window)));
    cells
        .flat_map(|(size, window)| setups.map(|(preemption, kind)| run(size, window, 2, preemption, kind)))
        .collect()
}

/// Every cell of Tables 2 to 7, in the paper's order.
pub fn cells() -> Vec<Cell> {
    let columns = || {
        let halves = [("np", false), ("p", true)].into_iter();
        halves
            .flat_map(|(mode, on)| WINDOWS.map(|(load, window)| (format!("{load}_{mode}"), window, on)))
            .enumerate()
    };
    let mut cells = Vec::new();
    for (index, (regions, priority)) in [(1, 0), (2, 0), (1, 4), (2, 4)].into_iter().enumerate() {
        let results: Vec<_> = columns()
            .map(|(_, (_, window, on))| run(600, window, regions, on, Reconfiguration::Partial))
            .collect();
        for (row, seed) in workload::seeds().take(10).enumerate() {
            cells.extend(columns().map(|(at, (column, ..))| Cell {
                table: index + 2,
                row: seed,
                column,
                paper: published::WAITS[index][row][at],
                ours: results[at].timelines[row].mean_wait(priority).unwrap_or(f64::NAN),
            }));
        }
    }
    let throughput =
        |size, window, preemption, kind| run(size, window, 2, preemption, kind).mean(Timeline::throughput);
    for (size, printed) in SIZES.into_iter().zip(published::THROUGHPUTS) {
        cells.extend(columns().map(|(at, (column, window, preemption))| {
            let ours = throughput(size, window, preemption, Reconfiguration::Partial);
            Cell { table: 6, row: size as u32, column, paper: printed[at], ours }
        }));
    }
    for (size, printed) in SIZES.into_iter().zip(published::OVERHEADS) {
        cells.extend(columns().map(|(at, (_, window, of_full))| {
            let load = WINDOWS[at % WINDOWS.len()].0;
            let partial = throughput(size, window, true, Reconfiguration::Partial);
            let (column, quotient) = if of_full {
                (format!("F_{load}"), partial / throughput(size, window, true, Reconfiguration::Full))
            } else {
                (load.to_owned(), throughput(size, window, false, Reconfiguration::Partial) / partial)
            };
            Cell { table: 7, row: size as u32, column, paper: printed[at], ours: quotient - 1.0 }
        }));
    }
    cells
}

pub fn csv(cells: &[Cell]) -> String {
    let mut text = String::from("table,row,column,paper,ours\n");
    for Cell { table, row, column, paper, ours } in cells {
        _ = writeln!(text, "{table},{row},{column},{paper:.2},{ours:.4}");
    }
    text
}

pub fn print(cells: &[Cell]) {
    let titles = [
        "mean wait at priority 0 on one region, in seconds",
        "mean wait at priority 0 on two regions, in seconds",
        "mean wait at priority 4 on one region, in seconds",
        "mean wait at priority 4 on two regions, in seconds",
        "tasks a second on two regions",
        "overhead of preemption, then of full reconfiguration",
    ];
    for (table, title) in cells.chunk_by(|a, b| a.table == b.table).zip(titles) {
        println!("Table {}: {title} (paper / ours)", table[0].table);
        println!(
            "{:10}{}",
            "",
            table[..6].iter().map(|cell| format!("{:>16}", cell.column)).collect::<String>()
        );
        for row in table.chunks(6) {
            let pairs = row.iter().map(|cell| format!("{:>8.2} / {:5.2}", cell.paper, cell.ours));
            println!("{:>10}{}", row[0].row, pairs.collect::<String>());
        }
        println!();
    }
    let Summary { throughput_ratios: (lowest, highest), worst_preemption_overhead, least_full_overhead } =
        Summary::of(cells);
    println!("Throughput is {lowest:.3}x to {highest:.3}x the paper's.");
    println!("Preemption costs at most {:.1}% of it.", 100.0 * worst_preemption_overhead);
    println!("Partial reconfiguration leads full by at least {:.2}%.", 100.0 * least_full_overhead);
}

struct Summary {
    throughput_ratios: (f64, f64),
    worst_preemption_overhead: f64,
    least_full_overhead: f64,
}

impl Summary {
    fn of(cells: &[Cell]) -> Self {
        let ratios = cells.iter().filter(|cell| cell.table == 6).map(|cell| cell.ours / cell.paper);
        let overheads = |of_full| {
            let cells =
                cells.iter().filter(move |cell| cell.table == 7 && cell.column.starts_with('F') == of_full);
            cells.map(|cell| cell.ours)
        };
        Self {
            throughput_ratios: (ratios.clone().fold(f64::MAX, f64::min), ratios.fold(f64::MIN, f64::max)),
            worst_preemption_overhead: overheads(false).fold(f64::MIN, f64::max),
            least_full_overhead: overheads(true).fold(f64::MAX, f64::min),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grid_agrees_with_the_paper_and_meets_the_targets() {
        let cells = cells();
        assert_eq!(cells.len(), 4 * 60 + 2 * 30);
        assert!(cells.iter().all(|cell| cell.ours.is_finite()));
        assert!(csv(&cells).contains("\n6,200,B_np,6.87,"));
        let summary = Summary::of(&cells);
        assert!(summary.throughput_ratios.0 >= 0.97 && summary.throughput_ratios.1 <= 1.30);
        assert!(summary.worst_preemption_overhead <= 0.05);
        assert!(summary.least_full_overhead > 0.0);
    }

    #[test]
    fn preemption_lowers_the_top_priority_wait_in_every_scenario() {
        for (size, regions) in SIZES.into_iter().flat_map(|size| [(size, 1), (size, 2)]) {
            for (load, window) in WINDOWS {
                let [without, with] = [false, true].map(|preemption| {
                    run(size, window, regions, preemption, Reconfiguration::Partial)
                        .mean(|run| run.mean_wait(0))
                });
                assert!(with < without, "size {size}, {regions} regions, {load}: {with} against {without}");
            }
        }
    }
}
