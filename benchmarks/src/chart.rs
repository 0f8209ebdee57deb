//! A bar chart of each throughput row's speed, as a multiple of plain CUDA's.

use crate::line::Line;

const SERIES: [(&str, &str); 3] =
    [("this project", "#0b6bcb"), ("tuned CUDA, CUB or cuBLAS", "#76b900"), ("CubeCL", "#e08a00")];
const LEFT: f64 = 210.0;
const TOP: f64 = 76.0;
const BARS_WIDTH: f64 = 540.0;
const BAR_HEIGHT: f64 = 11.0;
const ROW_HEIGHT: f64 = 42.0;

fn text(x: f64, y: f64, attributes: &str, content: &str) -> String {
    let content = content.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.1}' y='{y:.1}' {attributes}>{content}</text>\n")
}

fn rectangle(x: f64, y: f64, width: f64, height: f64, colour: &str) -> String {
    format!("<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' fill='{colour}'/>\n")
}

pub fn svg(title: &str, lines: &[Line]) -> String {
    let speeds = |line: &Line| {
        let cuda = line.cuda.filter(|_| line.is_throughput && !line.is_wrong)?;
        Some([Some(line.ours), line.tuned, line.cubecl].map(|time| time.map(|time| cuda / time)))
    };
    let rows: Vec<_> = lines.iter().filter_map(|line| Some((&line.name, speeds(line)?))).collect();
    let fastest = rows.iter().flat_map(|row| row.1).flatten().fold(1.0, f64::max);
    let (scale, bottom) = (BARS_WIDTH / fastest, TOP + rows.len() as f64 * ROW_HEIGHT);
    let (width, height) = (LEFT + BARS_WIDTH + 50.0, bottom + 28.0);

    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' font-size='12'>\n"
    );
    svg += &rectangle(0.0, 0.0, width, height, "white");
    svg += &text(10.0, 20.0, "font-weight='bold'", "Speed as a multiple of plain CUDA's (longer is faster)");
    svg += &text(10.0, 38.0, "", title);
    for (index, (name, colour)) in SERIES.into_iter().enumerate() {
        let x = LEFT + index as f64 * 200.0;
        svg += &(rectangle(x, 52.0, BAR_HEIGHT, BAR_HEIGHT, colour) + &text(x + 16.0, 62.0, "", name));
    }
    svg += &rectangle(LEFT + scale, TOP - 4.0, 1.0, bottom - TOP + 4.0, "#999");
    svg += &text(LEFT + scale, bottom + 14.0, "text-anchor='middle'", "plain CUDA");
    for (index, (name, speeds)) in rows.into_iter().enumerate() {
        let top = TOP + index as f64 * ROW_HEIGHT;
        svg += &text(LEFT - 8.0, top + 21.0, "text-anchor='end'", name);
        for (bar, (speed, (_, colour))) in speeds.into_iter().zip(SERIES).enumerate() {
            let Some(speed) = speed else { continue };
            let y = top + bar as f64 * BAR_HEIGHT;
            svg += &rectangle(LEFT, y, speed * scale, BAR_HEIGHT - 1.0, colour);
            svg += &text(LEFT + speed * scale + 4.0, y + 9.0, "font-size='10'", &format!("{speed:.2}"));
        }
    }
    svg + "</svg>\n"
}
