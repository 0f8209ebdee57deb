//! The few SVG shapes that the figures need. Plotting crates have no hatching.

use std::fmt::Write;

pub const WIDTH: f64 = 900.0;
pub const MARGIN: f64 = 20.0;
/// Distinct under the common kinds of colour blindness.
pub const COLOURS: [&str; 8] =
    ["#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#0072b2", "#d55e00", "#999"];
pub const HATCH: &str = "url(#hatch)";

#[derive(Default)]
pub struct Canvas {
    body: String,
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Canvas {
    pub fn rectangle(&mut self, [x, y, width, height]: [f64; 4], fill: &str) {
        _ = writeln!(
            self.body,
            r#"<rect x="{x:.2}" y="{y:.1}" width="{width:.2}" height="{height:.1}" fill="{fill}"/>"#
        );
    }

    pub fn line(&mut self, (x1, y1): (f64, f64), (x2, y2): (f64, f64), colour: &str) {
        _ = writeln!(self.body, r#"<path d="M{x1:.1} {y1:.1}L{x2:.1} {y2:.1}" stroke="{colour}"/>"#);
    }

    /// `anchor` is `start`, `middle` or `end`.
    pub fn text(&mut self, (x, y): (f64, f64), anchor: &str, text: &str) {
        _ = writeln!(
            self.body,
            r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}">{}</text>"#,
            escape(text)
        );
    }

    pub fn heading(&mut self, (x, y): (f64, f64), text: &str) {
        _ = writeln!(self.body, r#"<text x="{x:.1}" y="{y:.1}" font-weight="bold">{}</text>"#, escape(text));
    }

    /// Draws swatches and their names in rows from `y`, and returns the bottom.
    pub fn legend<'a>(&mut self, mut y: f64, entries: impl IntoIterator<Item = (&'a str, &'a str)>) -> f64 {
        let mut x = MARGIN;
        for (fill, name) in entries {
            let width = 36.0 + 6.5 * name.len() as f64;
            if x + width > WIDTH {
                (x, y) = (MARGIN, y + 20.0);
            }
            self.rectangle([x, y, 14.0, 14.0], "#bbb");
            self.rectangle([x, y, 14.0, 14.0], fill);
            self.text((x + 19.0, y + 11.5), "start", name);
            x += width;
        }
        y + 14.0
    }

    pub fn finish(self, height: f64) -> String {
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12">
<pattern id="hatch" width="5" height="5" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><rect width="2" height="5" fill="white"/></pattern>
<rect width="100%" height="100%" fill="white"/>
{}</svg>
"#,
            self.body
        )
    }
}

/// Round values from zero to at least `largest`, in at most `most` steps, with their labels.
pub fn ticks(largest: f64, most: u32) -> Vec<(f64, String)> {
    let least_step = largest.max(1e-9) / f64::from(most);
    let power = 10f64.powf(least_step.log10().floor());
    let step = [1.0, 2.0, 5.0].map(|factor| factor * power).into_iter().find(|&step| step >= least_step);
    let step = step.unwrap_or(10.0 * power);
    let decimals = (-step.log10() - 1e-6).ceil().max(0.0) as usize;
    let values = (0..=((largest / step).ceil() as u32).max(1)).map(|count| f64::from(count) * step);
    values.map(|value| (value, format!("{value:.decimals$}"))).collect()
}
