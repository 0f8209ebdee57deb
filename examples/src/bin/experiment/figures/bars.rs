//! Grouped bars, in panels that share their groups and series.

use super::canvas::{COLOURS, Canvas, MARGIN, WIDTH, ticks};

const PANELS_IN_A_ROW: usize = 3;
const PLOT_HEIGHT: f64 = 200.0;

pub struct Chart<'a> {
    pub title: &'a str,
    pub panels: &'a [String],
    /// What the groups are.
    pub axis: &'a str,
    pub groups: &'a [String],
    pub series: &'a [String],
}

impl Chart<'_> {
    /// `value` takes the indices of a panel, a group and a series. NaN leaves a gap.
    pub fn draw(&self, value: impl Fn(usize, usize, usize) -> f64) -> String {
        let mut canvas = Canvas::default();
        canvas.heading((MARGIN, 24.0), self.title);
        let mut bottom =
            canvas.legend(36.0, COLOURS.into_iter().cycle().zip(self.series.iter().map(String::as_str)));
        let panel_width = (WIDTH - MARGIN) / self.panels.len().min(PANELS_IN_A_ROW) as f64;
        let bars =
            || (0..self.groups.len()).flat_map(|group| (0..self.series.len()).map(move |it| (group, it)));
        for (panel, name) in self.panels.iter().enumerate() {
            if panel % PANELS_IN_A_ROW == 0 {
                bottom += PLOT_HEIGHT + 80.0;
            }
            let (left, width) = (panel_width * (panel % PANELS_IN_A_ROW) as f64 + 60.0, panel_width - 60.0);
            let floor = bottom - 40.0;
            canvas.heading((left, floor - PLOT_HEIGHT - 12.0), name);
            canvas.text((left + width / 2.0, floor + 33.0), "middle", self.axis);

            let ticks =
                ticks(bars().map(|(group, series)| value(panel, group, series)).fold(0.0, f64::max), 6);
            let scale = PLOT_HEIGHT / ticks[ticks.len() - 1].0;
            for (tick, label) in &ticks {
                canvas.line((left, floor - tick * scale), (left + width, floor - tick * scale), "#ddd");
                canvas.text((left - 6.0, floor - tick * scale + 4.0), "end", label);
            }
            let group_width = width / self.groups.len() as f64;
            for (group, name) in self.groups.iter().enumerate() {
                canvas.text((left + group_width * (group as f64 + 0.5), floor + 16.0), "middle", name);
            }
            let bar_width = group_width / (self.series.len() + 1) as f64;
            for (group, series) in bars().filter(|&(group, series)| !value(panel, group, series).is_nan()) {
                let x = left + group_width * group as f64 + bar_width * (series as f64 + 0.5);
                let height = value(panel, group, series) * scale;
                canvas.rectangle(
                    [x, floor - height, bar_width * 0.92, height],
                    COLOURS[series % COLOURS.len()],
                );
            }
        }
        canvas.finish(bottom + 10.0)
    }
}
