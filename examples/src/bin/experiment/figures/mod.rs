//! The paper's three figures, as SVG.

mod bars;
mod canvas;
mod gantt;

use crate::scenario::{Results, Scenario, Timeline};
use crate::workload::PRIORITIES;
use anyhow::{Context, Result};
use std::path::Path;

fn distinct<T: PartialEq>(results: &[Results], field: impl Fn(&Scenario) -> T) -> Vec<T> {
    let mut values = Vec::new();
    for value in results.iter().map(|results| field(&results.scenario)) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

fn names<T: ToString>(values: impl IntoIterator<Item = T>) -> Vec<String> {
    values.into_iter().map(|value| value.to_string()).collect()
}

/// Draws a whole grid of results. `source` says where they were measured.
pub fn write(folder: &Path, results: &[Results], source: &str) -> Result<()> {
    let (setups, windows) = (distinct(results, |it| it.setup), distinct(results, |it| it.window));
    let sizes = distinct(results, |it| it.size);
    let at = |size: usize, window: usize, setup: usize| {
        let cell = (size, windows[window], setups[setup]);
        let found =
            results.iter().find(|it| (it.scenario.size, it.scenario.window, it.scenario.setup) == cell);
        found.expect("the grid is whole")
    };
    let shortened = if results[0].scenario.as_published { " (gaps shortened)" } else { "" };
    let largest = sizes.iter().copied().max().expect("the grid is not empty");
    let (series, panels) = (
        &names(&setups),
        &names(windows.iter().map(|window| format!("arrivals over {window:?}{shortened}"))),
    );
    let (task_count, seeds) = (results[0].scenario.task_count, &results[0].timelines);

    let timelines =
        series.iter().enumerate().map(|(setup, name)| (name.clone(), &at(largest, 0, setup).timelines[0]));
    let title = format!(
        "{task_count} tasks at {largest}x{largest}, {}, seed {} ({source})",
        panels[0], seeds[0].seed
    );
    let gantt = gantt::draw(&title, &timelines.collect::<Vec<_>>());

    let method = format!("{task_count} tasks, seeds averaged: {} ({source})", seeds.len());
    let title = &format!("Seconds from arrival to first execution at {largest}x{largest}; {method}");
    let service = bars::Chart { title, panels, axis: "priority", groups: &names(0..PRIORITIES), series }
        .draw(|window, priority, setup| at(largest, window, setup).mean(|it| it.mean_wait(priority as u8)));

    let title = &format!("Tasks a second; {method}");
    let throughput = bars::Chart { title, panels, axis: "image size", groups: &names(&sizes), series }
        .draw(|window, size, setup| at(sizes[size], window, setup).mean(Timeline::throughput));

    for (name, figure) in
        [("gantt.svg", gantt), ("service-time.svg", service), ("throughput.svg", throughput)]
    {
        let path = folder.join(name);
        std::fs::write(&path, figure).with_context(|| format!("cannot write {}", path.display()))?;
        println!("Wrote {}", path.display());
    }
    Ok(())
}
