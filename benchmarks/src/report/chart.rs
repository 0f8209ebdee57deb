//! A bar chart of each kernel's speed, as a multiple of plain CUDA's.

use crate::line::Table;
use crate::results::{Column, Results};

/// One for each device, in turn.
const OUR_COLOURS: [&str; 3] = ["#0b6bcb", "#7fb8ee", "#6a4fc4"];
const LEFT: f64 = 210.0;
const TOP: f64 = 76.0;
const BARS_WIDTH: f64 = 540.0;
const BAR_HEIGHT: f64 = 11.0;
const ROW_GAP: f64 = 9.0;

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y:.1}' {attributes}>{content}</text>\n")
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> String {
    format!("<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' fill='{colour}'/>\n")
}

fn colour(index: usize, column: &Column) -> &'static str {
    match column {
        Column::Ours(_) => OUR_COLOURS[index % OUR_COLOURS.len()],
        Column::Tuned => "#76b900",
        _ => "#e08a00",
    }
}

pub fn svg(results: &Results) -> String {
    let rows: Vec<_> =
        results.of(Table::Kernels).filter(|entry| entry.figures.contains_key(&Column::Cuda)).collect();
    let mut series = results.columns_of(&rows);
    series.retain(|&column| *column != Column::Cuda);
    let speeds =
        rows.iter().flat_map(|row| series.iter().filter_map(|column| row.ratio(&Column::Cuda, column)));
    let bars_height = series.len() as f64 * BAR_HEIGHT;
    let (scale, row_height) = (BARS_WIDTH / speeds.fold(1.0, f64::max), bars_height + ROW_GAP);
    let bottom = TOP + rows.len() as f64 * row_height;
    let (width, height) = (LEFT + BARS_WIDTH + 50.0, bottom + 28.0);

    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' font-size='12'>\n"
    );
    svg += &rectangle(0.0, 0.0, width, height, "white");
    svg += &text(10.0, 20.0, "font-weight='bold'", "Speed as a multiple of plain CUDA's (longer is faster)");
    svg += &text(10.0, 38.0, "font-size='10'", &results.hardware);
    for (index, column) in series.iter().enumerate() {
        let x = LEFT + index as f64 * BARS_WIDTH / series.len() as f64;
        svg += &rectangle(x, 52.0, BAR_HEIGHT, BAR_HEIGHT, colour(index, column));
        svg += &text(x + 16.0, 62.0, "", &column.title());
    }
    svg += &rectangle(LEFT + scale, TOP - 4.0, 1.0, bottom - TOP + 4.0, "#999");
    svg += &text(LEFT + scale, bottom + 14.0, "text-anchor='middle'", "plain CUDA");
    for (index, row) in rows.into_iter().enumerate() {
        let top = TOP + index as f64 * row_height;
        svg += &text(LEFT - 8.0, top + bars_height / 2.0 + 4.5, "text-anchor='end'", &row.work);
        for (bar, column) in series.iter().enumerate() {
            let Some(speed) = row.ratio(&Column::Cuda, column) else { continue };
            let y = top + bar as f64 * BAR_HEIGHT;
            svg += &rectangle(LEFT, y, speed * scale, BAR_HEIGHT - 1.0, colour(bar, column));
            svg += &text(LEFT + speed * scale + 4.0, y + 9.0, "font-size='10'", &format!("{speed:.2}"));
        }
    }
    svg + "</svg>\n"
}
