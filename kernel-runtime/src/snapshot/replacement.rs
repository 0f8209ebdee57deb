//! Replacing a file atomically, and leaving nothing behind.

use crate::exit;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::NamedTempFile;

const PARTIAL_SUFFIX: &str = ".partial";
const RANDOM_CHARACTERS: usize = 8;

/// A file beside `path` that takes its place once it is whole. A drop or an exit before that removes it.
pub(super) struct Replacement<'a> {
    path: &'a Path,
    folder: &'a Path,
    pub partial: NamedTempFile,
    _at_exit: Arc<Removal>,
}

struct Removal(PathBuf);

impl exit::Unfinished for Removal {
    fn abandon(&self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

impl<'a> Replacement<'a> {
    pub(super) fn begin(path: &'a Path) -> io::Result<Self> {
        let name = path.file_name().ok_or_else(|| io::Error::other("the path has no file name"))?;
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let prefix: OsString = [".".as_ref(), name, ".".as_ref()].into_iter().collect();
        remove_abandoned(folder, prefix.as_encoded_bytes());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).rand_bytes(RANDOM_CHARACTERS).suffix(PARTIAL_SUFFIX);
        exit::call(|| {
            let partial = builder.make_in(folder, |path| File::create_new(path))?;
            // Where the file system has no locks, no partial file is taken for abandoned either.
            let _ = partial.as_file().try_lock();
            let removal = Arc::new(Removal(partial.path().into()));
            exit::watch(Arc::<Removal>::downgrade(&removal));
            Ok(Self { path, folder, partial, _at_exit: removal })
        })
    }

    pub(super) fn commit(self) -> io::Result<()> {
        self.partial.as_file().sync_all()?;
        exit::call(|| self.partial.persist(self.path))?;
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
