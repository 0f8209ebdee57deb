//! Transfers, large buffers, and the device memory that buffers cost.

use super::overheads::increment_task;
use crate::bench::{Bench, bytes, elapsed, percentile, random};
use crate::line::{Line, Table};
use anyhow::{Result, ensure};
use kernel_runtime::prelude::*;

const MEBIBYTE: f64 = 1048576.0;

#[kernel]
fn increment_first(words: &mut [u32]) {
    #[parallel]
    for i in 0..1 {
        words[i] += 1;
    }
}

/// The period is odd, so an index or an address that wraps at 32 bits finds another value.
#[kernel]
fn fill_pattern(pattern: &mut [u8]) {
    #[parallel]
    for i in 0..pattern.len() {
        pattern[i] = (i % 251) as u8;
    }
}

#[kernel]
fn count_matches(pattern: &[u8]) -> u64 {
    let mut matches = 0;
    #[parallel]
    for i in 0..pattern.len() {
        matches += (pattern[i] == (i % 251) as u8) as u64;
    }
    matches
}

#[kernel]
fn gather(pattern: &[u8], places: &[u64], found: &mut [u8]) {
    #[parallel]
    for i in 0..places.len() {
        found[i] = pattern[places[i] as usize];
    }
}

pub fn transfer_row(bench: &Bench) -> Result<Vec<Line>> {
    let sent = random(bench.size(1 << 26, 1 << 18), 1, |random| random.u32(..1 << 31));
    let (mut buffer, mut received) = (bench.rt.zeros(sent.len())?, vec![0; sent.len()]);
    let mut round_trip = || {
        buffer.write(&sent)?;
        bench.rt.submit(increment_first_task(&mut buffer))?;
        buffer.read_into(&mut received)
    };
    let samples = (0..7).map(|_| elapsed(&mut round_trip)).collect::<Result<_, _>>()?;
    ensure!(received[0] == sent[0] + 1 && received[1..] == sent[1..], "the data changed on its way");
    let ours = percentile(samples, 50) / 1e3;
    let cuda =
        bench.cuda_samples("round_trip", &[bytes(&sent)], &[], 7)?.map(|cuda| percentile(cuda, 50) / 1e3);
    let line =
        Line::new(Table::Transfers, &format!("{} MiB to the device and back", sent.len() >> 18), "ms", ours);
    Ok(vec![Line { cuda, ..line }])
}

pub fn large_buffer_row(bench: &Bench) -> Result<Vec<Line>> {
    let (rt, length) = (&bench.rt, bench.size(usize::try_from(9u64 << 29).unwrap_or(usize::MAX), 9 << 16));
    let mut pattern = rt.zeros::<u8>(length)?;
    let filling = rt.submit(fill_pattern_task(&mut pattern))?;
    let matches = rt.submit(count_matches_task(&pattern))?.wait()?;
    ensure!(matches == length as u64, "only {matches} of {length} bytes hold what was stored");

    let places = random(1000, 1, |random| random.u64(..length as u64));
    let mut found = rt.zeros(places.len())?;
    rt.submit(gather_task(&pattern, &rt.buffer(&places)?, &mut found))?;
    ensure!(
        found.to_vec()?.into_iter().eq(places.iter().map(|place| (place % 251) as u8)),
        "a byte is in the wrong place"
    );
    let name = format!("fill a buffer of {:.0} MiB", length as f64 / MEBIBYTE);
    let line = Line::new(Table::Transfers, &name, "ms", filling.stats().device_time.as_secs_f64() * 1e3);
    Ok(vec![line.note("every byte read back right".to_owned())])
}

/// All that a new runtime takes of the card's memory, the driver's share included, as CUDA reports it.
pub fn device_memory_row(bench: &Bench) -> Result<Vec<Line>> {
    let Some(cuda) = &bench.peers.cuda else { return Ok(Vec::new()) };
    let used = || cuda.run("used_memory", &[], &[], None, 1).map(|used| used.map(|used| used[0] / MEBIBYTE));
    let Some(before) = used()? else { return Ok(Vec::new()) };
    let rt = Runtime::builder().devices(bench.device().name()).build()?;
    // From a few bytes to 160 MiB, and no power of two.
    let lengths = (0..200).map(|index| (5 << (index % bench.size(24, 12))) + index);
    let mut buffers = lengths.map(|length| rt.zeros::<u32>(length)).collect::<Result<Vec<_>, _>>()?;
    for buffer in &mut buffers {
        rt.submit(increment_task(buffer))?.wait()?;
    }
    let size = buffers.iter().map(|buffer| 4.0 * buffer.len() as f64 / MEBIBYTE).sum::<f64>();
    let line =
        Line::new(Table::Memory, "device memory for 200 buffers", "MiB", used()?.unwrap_or(before) - before);
    Ok(vec![line.note(format!("they hold {size:.0} MiB"))])
}
