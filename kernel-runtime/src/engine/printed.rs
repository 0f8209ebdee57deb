//! Showing what a kernel has printed.

use crate::element::bytes_of_mut;
use crate::kernel::Kernel;
use crate::memory::{Interrupted, Lease, Pace};
use kernel_abi::print::{self, LEFT_OUT, LOG_WORDS, MOST_WORDS, RECORDS, USED};
use std::io::Write;

/// Writes out the lines in a kernel's log, if it has one, and empties that. A stream that is closed fails no task.
pub(super) fn show(kernel: &Kernel, log: &Lease<'_>, pace: Pace<'_>) -> Result<(), Interrupted> {
    let (info, mut counters) = (kernel.info(), [0u32; RECORDS as usize]);
    if info.log().is_none() {
        return Ok(());
    }
    log.read(0, bytes_of_mut(&mut counters), pace)?;
    if counters == [0; RECORDS as usize] {
        return Ok(());
    }
    let mut words = vec![0u32; counters[USED as usize].saturating_add(RECORDS).min(LOG_WORDS) as usize];
    log.read(0, bytes_of_mut(&mut words), pace)?;
    let lines = print::lines(&info.prints, kernel.code.file, &words[RECORDS as usize..]);
    words.fill(0);
    log.write(0, bytes_of_mut(&mut words), pace)?;

    for lines in lines.chunk_by(|first, second| first.is_error == second.is_error) {
        let text: String = lines.iter().map(|line| line.text.as_str()).collect();
        let mut stream: Box<dyn Write> =
            if lines[0].is_error { Box::new(std::io::stderr()) } else { Box::new(std::io::stdout()) };
        let _ = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
    }
    if let count @ 1.. = counters[LEFT_OUT as usize] {
        crate::print::line(format_args!(
            "kernel `{}` printed more than {} KiB of values, or a line too long for a parallel loop: {count} lines are left out",
            info.name,
            MOST_WORDS / 256
        ));
    }
    Ok(())
}
