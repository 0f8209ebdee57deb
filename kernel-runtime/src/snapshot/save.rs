//! Writing a snapshot.

use super::header::Header;
use super::replacement::Replacement;
use super::{BLOCK_BYTES, GRAPH, blocks};
use crate::Error;
use crate::element::bytes_of;
use crate::engine::Contexts;
use crate::memory::{Lease, Pace};
use crate::work::Work;
use kernel_abi::{ParameterKind, saved};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;

/// Saves a stopped task. `has_ended` says whether it has since lost its hold on its buffers.
pub(crate) fn save(
    path: &Path,
    work: &Work,
    stopped: &Contexts,
    has_ended: impl Fn() -> bool,
) -> Result<(), Error> {
    let [step] = &work.steps[..] else { return Err(Error::snapshot(path, GRAPH)) };
    let unwritable = |error: io::Error| Error::snapshot(path, format!("it cannot be written: {error}"));
    let kernel = step.kernel.info();
    let context = saved::for_saving(&kernel.context, bytes_of(&stopped.words))
        .map_err(|reason| Error::snapshot(path, reason))?;
    let (count, records) = (
        stopped.halves.count(&context),
        saved::halves_for_saving(&kernel.context, &context, &stopped.halves.records),
    );
    let buffers = || {
        let arguments = step.buffers.iter().enumerate();
        arguments
            .filter_map(|(parameter, &index)| Some((&work.buffers[index?].storage, step.bytes(parameter))))
    };
    buffers().try_for_each(|(storage, _)| storage.check_poison())?;
    let buffer_bytes = buffers().map(|(_, bytes)| bytes.len() as u64).fold(0, u64::saturating_add);

    let mut file = Replacement::begin(path).map_err(unwritable)?;
    file.partial
        .write_all(&Header::new(kernel, buffer_bytes).with_halves(records.len() as u64).encode())
        .map_err(unwritable)?;
    let mut checksum = crc32fast::Hasher::new();
    let mut write = |bytes: &[u8]| {
        checksum.update(bytes);
        file.partial.as_file_mut().write_all(bytes).map_err(unwritable)
    };
    let arguments = kernel.parameters.iter().zip(&step.arguments).zip(&step.buffers).map(
        |((parameter, &bits), buffer)| match parameter.kind {
            ParameterKind::Scalar { ty, .. } => saved::widen(ty, bits),
            ParameterKind::Buffer { .. } => buffer.map_or(0, |_| bits),
        },
    );
    write(&arguments.flat_map(u64::to_le_bytes).chain(context).collect::<Vec<u8>>())?;
    if count != 0 {
        write(&count.to_le_bytes()).and_then(|()| write(&records))?;
    }
    let mut block = vec![0; BLOCK_BYTES];
    for (storage, bytes) in buffers() {
        let lease = Lease::for_reading(storage)?;
        for (offset, length) in blocks(bytes.len()) {
            let priority = storage.priority.load(Ordering::Relaxed);
            Pace::unstoppable(priority, |pace| lease.read(bytes.start + offset, &mut block[..length], pace))?;
            write(&block[..length])?;
        }
    }
    file.partial.write_all(&checksum.finalize().to_le_bytes()).map_err(unwritable)?;
    if has_ended() {
        return Err(Error::snapshot(path, "the task failed while it was being saved"));
    }
    file.commit().map_err(unwritable)
}
