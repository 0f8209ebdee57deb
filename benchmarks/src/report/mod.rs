//! A run's results on the terminal, in a CSV file, as a chart and in the manual.

pub mod chart;
pub mod console;
pub mod csv_file;
pub mod pages;
mod tables;
#[cfg(test)]
mod tests;

/// With at least three significant digits from 0.1 up.
fn number(value: f64) -> String {
    let decimals = [1000.0, 10.0, 1.0].iter().filter(|&&limit| value.abs() < limit).count();
    format!("{value:.decimals$}")
}

/// Text that stays in its cell or paragraph of a Markdown page.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('|', "\\|").replace('<', "&lt;").replace(['\r', '\n'], " ")
}
