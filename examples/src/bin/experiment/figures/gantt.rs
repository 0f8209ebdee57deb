//! What each region did when.

use super::canvas::{COLOURS, Canvas, HATCH, MARGIN, WIDTH, ticks};
use crate::scenario::{Activity, Timeline};

const LEFT: f64 = 85.0;
const ROW: f64 = 32.0;

/// A panel for each named timeline, on one time axis.
pub fn draw(title: &str, panels: &[(String, &Timeline)]) -> String {
    let mut canvas = Canvas::default();
    canvas.heading((MARGIN, 24.0), title);
    let filters = COLOURS.into_iter().zip(["median x1", "median x2", "median x3", "Gaussian"]);
    let marks = [("black", "load"), (HATCH, "preempted run")];
    let mut y = canvas.legend(36.0, filters.chain(marks));
    canvas.text((WIDTH - MARGIN, y - 2.5), "end", "digits are priorities; 0 is the most urgent");

    let longest = panels.iter().map(|(_, timeline)| timeline.length().as_secs_f64()).fold(0.0, f64::max);
    let x = |seconds: f64| LEFT + seconds / longest * (WIDTH - MARGIN - LEFT);
    for (name, timeline) in panels {
        let (length, loads) = (timeline.length(), timeline.loads);
        let totals = format!("done in {length:.2?}; loads: {loads}, preemptions: {}", timeline.preemptions());
        canvas.heading((LEFT, y + 28.0), name);
        canvas.text((WIDTH - MARGIN, y + 28.0), "end", &totals);
        canvas.text((LEFT - 8.0, y + 45.0), "end", "arrivals");
        for served in &timeline.tasks {
            let area = [x(served.task.arrival.as_secs_f64()), y + 36.0, 1.5, 10.0];
            canvas.rectangle(area, COLOURS[served.task.filter.index()]);
        }
        let top = y + 50.0;
        y = top + ROW * timeline.slots.len() as f64;
        for (seconds, label) in ticks(longest, 12).iter().filter(|(seconds, _)| *seconds <= longest) {
            canvas.line((x(*seconds), top), (x(*seconds), y + 2.0), "#ddd");
            canvas.text((x(*seconds), y + 15.0), "middle", &format!("{label} s"));
        }
        for (slot, name) in timeline.slots.iter().enumerate() {
            canvas.text((LEFT - 8.0, top + ROW * slot as f64 + 18.0), "end", name);
        }
        for span in &timeline.spans {
            let (start, end) = (x(span.start.as_secs_f64()), x(span.end.as_secs_f64()));
            let area = [start, top + ROW * span.slot as f64, (end - start - 0.7).max(0.4), ROW - 4.0];
            let Activity::Run { task, preempted } = span.activity else {
                canvas.rectangle(area, "black");
                continue;
            };
            let task = timeline.tasks[task].task;
            canvas.rectangle(area, COLOURS[task.filter.index()]);
            if preempted {
                canvas.rectangle(area, HATCH);
            }
            if area[2] >= 8.0 {
                if preempted {
                    let backing = [start + area[2] / 2.0 - 4.0, area[1] + 7.0, 8.0, 14.0];
                    canvas.rectangle(backing, COLOURS[task.filter.index()]);
                }
                canvas.text((start + area[2] / 2.0, area[1] + 18.0), "middle", &task.priority.to_string());
            }
        }
        y += 18.0;
    }
    canvas.finish(y + 12.0)
}
