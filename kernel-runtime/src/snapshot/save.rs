//! Writing a snapshot, atomically.

use super::header::Header;
use super::{BLOCK_BYTES, GRAPH, blocks, context};
use crate::Error;
use crate::element::bytes_of;
use crate::memory::{Lease, Pace};
use crate::work::Work;
use kernel_abi::ParameterKind;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::Ordering;
use tempfile::NamedTempFile;

const PARTIAL_SUFFIX: &str = ".partial";
const RANDOM_CHARACTERS: usize = 8;

/// Saves a stopped task. `has_ended` says whether it has since lost its hold on its buffers.
pub(crate) fn save(
    path: &Path,
    work: &Work,
    stopped: &[u64],
    has_ended: impl Fn() -> bool,
) -> Result<(), Error> {
    let [step] = &work.steps[..] else { return Err(Error::snapshot(path, GRAPH)) };
    let unwritable = |error: io::Error| Error::snapshot(path, format!("it cannot be written: {error}"));
    let kernel = step.kernel.info();
    let context = context::for_saving(&kernel.context, bytes_of(stopped))
        .map_err(|reason| Error::snapshot(path, reason))?;
    let buffers = || step.buffers.iter().flatten().map(|&index| &work.buffers[index].storage);
    buffers().try_for_each(|storage| storage.check_poison())?;
    let buffer_bytes = buffers().map(|storage| storage.bytes as u64).fold(0, u64::saturating_add);

    let mut file = Replacement::begin(path).map_err(unwritable)?;
    file.partial.write_all(&Header::new(kernel, buffer_bytes).encode()).map_err(unwritable)?;
    let mut checksum = crc32fast::Hasher::new();
    let mut write = |bytes: &[u8]| {
        checksum.update(bytes);
        file.partial.as_file_mut().write_all(bytes).map_err(unwritable)
    };
    let arguments =
        kernel.parameters.iter().zip(&step.arguments).map(|(parameter, &bits)| match parameter.kind {
            ParameterKind::Scalar { ty, .. } => context::widen(ty, bits),
            ParameterKind::Buffer { .. } => bits,
        });
    write(&arguments.flat_map(u64::to_le_bytes).chain(context).collect::<Vec<u8>>())?;
    let mut block = vec![0; BLOCK_BYTES];
    for storage in buffers() {
        let lease = Lease::for_reading(storage)?;
        for (offset, length) in blocks(storage.bytes) {
            let priority = storage.priority.load(Ordering::Relaxed);
            Pace::unstoppable(priority, |pace| lease.read(offset, &mut block[..length], pace))?;
            write(&block[..length])?;
        }
    }
    file.partial.write_all(&checksum.finalize().to_le_bytes()).map_err(unwritable)?;
    if has_ended() {
        return Err(Error::snapshot(path, "the task failed while it was being saved"));
    }
    file.commit().map_err(unwritable)
}

/// A file beside `path` that takes its place once it is whole, and is removed if dropped before.
struct Replacement<'a> {
    path: &'a Path,
    folder: &'a Path,
    partial: NamedTempFile,
}

impl<'a> Replacement<'a> {
    fn begin(path: &'a Path) -> io::Result<Self> {
        let name = path.file_name().ok_or_else(|| io::Error::other("the path has no file name"))?;
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let prefix: OsString = [".".as_ref(), name, ".".as_ref()].into_iter().collect();
        remove_abandoned(folder, prefix.as_encoded_bytes());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).rand_bytes(RANDOM_CHARACTERS).suffix(PARTIAL_SUFFIX);
        let partial = builder.make_in(folder, |path| File::create_new(path))?;
        // Where the file system has no locks, no partial file is taken for abandoned either.
        let _ = partial.as_file().try_lock();
        Ok(Self { path, folder, partial })
    }

    fn commit(self) -> io::Result<()> {
        self.partial.as_file().sync_all()?;
        self.partial.persist(self.path)?;
        if cfg!(unix) { File::open(self.folder)?.sync_all() } else { Ok(()) }
    }
}

/// Removes what saves to the same path left when their processes were killed: partial files that no one has locked.
fn remove_abandoned(folder: &Path, prefix: &[u8]) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name
            .as_encoded_bytes()
            .strip_prefix(prefix)
            .and_then(|rest| rest.strip_suffix(PARTIAL_SUFFIX.as_bytes()));
        let is_unlocked =
            || File::options().write(true).open(entry.path()).is_ok_and(|file| file.try_lock().is_ok());
        if random.is_some_and(|random| random.len() == RANDOM_CHARACTERS) && is_unlocked() {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
