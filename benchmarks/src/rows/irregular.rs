//! Kernels whose accesses depend on their data.

use crate::bench::{Bench, Work, bytes, random};
use crate::line::Line;
use anyhow::Result;
use examples::programs::{conjugate_gradient as sparse, histogram};

pub fn histogram_row(bench: &Bench) -> Result<Vec<Line>> {
    let pixels = random(bench.size(1 << 28, 1 << 16), 1, |random| random.u8(..));
    let (input, initial) = (bench.rt.buffer(&pixels)?, &[0; 256]);
    let found = bench.run(initial, |bins| bench.rt.submit(histogram::count_task(&input, bins)))?;
    let work = Work { kernel: "histogram", inputs: &[&pixels], initial, numbers: &[], tolerance: 0.0 };
    Ok(vec![bench.compare("256-bin histogram", work, found, |bins| histogram::count(&pixels, bins))])
}

/// Rows of 1 to 15 entries, within 2,048 columns of the diagonal.
pub fn sparse_matrix(bench: &Bench) -> (Vec<u32>, Vec<sparse::Entry>) {
    let rows = bench.size(1 << 22, 1 << 12);
    let mut generator = fastrand::Rng::with_seed(1);
    let (mut starts, mut entries) = (vec![0], Vec::new());
    for row in 0..rows {
        let first = entries.len();
        for _ in 0..generator.u32(1..16) {
            let column = generator.usize(row.saturating_sub(2048)..(row + 2048).min(rows)) as u32;
            entries.push(sparse::Entry { column, value: generator.f32() });
        }
        entries[first..].sort_by_key(|entry| entry.column);
        starts.push(entries.len() as u32);
    }
    (starts, entries)
}

pub fn sparse_row(bench: &Bench) -> Result<Vec<Line>> {
    let (starts, entries) = sparse_matrix(bench);
    let (rt, rows) = (&bench.rt, starts.len() - 1);
    let x = random(rows, 2, fastrand::Rng::f32);
    let (buffers, initial) = ((rt.buffer(&starts)?, rt.buffer(&entries)?, rt.buffer(&x)?), &vec![0.0; rows]);
    let found =
        bench.run(initial, |y| rt.submit(sparse::multiply_task(&buffers.0, &buffers.1, &buffers.2, y)))?;
    let words: Vec<_> = entries.iter().map(|entry| [entry.column, entry.value.to_bits()]).collect();
    let inputs = &[bytes(&starts), bytes(&words), bytes(&x)];
    let work = Work { kernel: "sparse", inputs, initial, numbers: &[], tolerance: 1e-6 };
    let line = bench
        .compare("sparse matrix times vector", work, found, |y| sparse::multiply(&starts, &entries, &x, y));
    Ok(vec![line])
}
