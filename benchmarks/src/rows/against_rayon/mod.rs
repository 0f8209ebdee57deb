//! The benchmark's kernels on the CPU device, beside the rayon code that a Rust programmer would write for each.
//!
//! Both are built with the same flags, and timed in turns by the host's clock.

pub mod compute;
pub mod loops;
pub mod ordered;
pub mod stencils;
pub mod streaming;

use crate::bench::{Bench, difference, elapsed, percentile};
use crate::line::{Line, Table};
use anyhow::Result;
use bytemuck::Pod;
use kernel_runtime::{Buffer, Element, Error, Runtime, Task};
use std::time::Duration;

/// Long enough for either side's idle threads to stop spinning before the other's turn.
const PAUSE: Duration = Duration::from_millis(2);

/// One row of the table.
struct Contest<'a> {
    bench: &'a Bench,
    rt: Runtime,
    name: &'a str,
    /// How far outputs may differ, as a share of the largest.
    tolerance: f64,
}

impl<'a> Contest<'a> {
    fn new(bench: &'a Bench, name: &'a str, tolerance: f64) -> Result<Self> {
        Ok(Self { bench, rt: Runtime::builder().devices("cpu").build()?, name, tolerance })
    }

    /// For work that writes `length` elements, each made of numbers of type `N`.
    fn writing<T: Element + Pod, N: Pod + Into<f64>>(
        &self,
        length: usize,
        mut ours: impl FnMut(&mut Buffer<T>) -> Result<Task<()>, Error>,
        mut theirs: impl FnMut(&mut [T]),
    ) -> Result<Vec<Line>> {
        let (mut found, mut expected) = (self.rt.zeros(length)?, vec![T::zeroed(); length]);
        let line = self.time(|| ours(&mut found)?.wait(), || theirs(&mut expected))?;
        Ok(self.judge::<N>(line, bytemuck::cast_slice(&found.to_vec()?), bytemuck::cast_slice(&expected)))
    }

    /// For work that returns a number.
    fn returning(
        &self,
        ours: impl Fn() -> Result<Task<f32>, Error>,
        theirs: impl Fn() -> f32,
    ) -> Result<Vec<Line>> {
        let (mut found, mut expected) = (0.0, 0.0);
        let line = self.time(|| ours()?.wait().map(|result| found = result), || expected = theirs())?;
        Ok(self.judge(line, &[found], &[expected]))
    }

    fn time(&self, mut ours: impl FnMut() -> Result<(), Error>, mut theirs: impl FnMut()) -> Result<Line> {
        let (mut our_times, mut their_times) = (Vec::new(), Vec::new());
        for _ in 0..=self.bench.repeats() {
            std::thread::sleep(PAUSE);
            our_times.push(elapsed(&mut ours)?);
            std::thread::sleep(PAUSE);
            their_times.push(elapsed(|| {
                theirs();
                Ok(())
            })?);
        }
        // The first runs start the threads and touch the pages.
        let [ours, rayon] = [our_times, their_times].map(|mut times| percentile(times.split_off(1), 50));
        Ok(Line { rayon: Some(rayon), ..Line::new(Table::Rayon, &format!("CPU: {}", self.name), "us", ours) })
    }

    fn judge<N: Pod + Into<f64>>(&self, mut line: Line, found: &[N], expected: &[N]) -> Vec<Line> {
        if let Some(difference) = difference(found, expected, self.tolerance) {
            line.is_wrong = true;
            line.notes.push(format!("**differs from rayon** {difference}"));
        }
        vec![line]
    }
}
