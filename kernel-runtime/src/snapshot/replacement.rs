//! Replacing a file atomically, and leaving nothing behind.

use crate::exit;
use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tempfile::NamedTempFile;

const PARTIAL_SUFFIX: &str = ".partial";
const RANDOM_CHARACTERS: usize = 8;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// A file beside the one that a path leads to, which takes its place once it is whole. A drop or an exit before that
/// removes it.
pub(super) struct Replacement {
    target: PathBuf,
    /// That of the file that is replaced, if there is one.
    former: Option<Metadata>,
    pub partial: NamedTempFile,
    _at_exit: Arc<Removal>,
}

struct Removal(PathBuf);

impl exit::Unfinished for Removal {
    fn abandon(&self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

impl Replacement {
    pub(super) fn begin(path: &Path) -> io::Result<Self> {
        // Here the system refuses a loop of links, and any link that it would not let this user follow.
        let former = match path.metadata() {
            Ok(former) if !former.is_file() => return Err(io::Error::other("it is not a regular file")),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            former => Some(former?),
        };
        let target = behind_links(path)?;
        let name = target.file_name().ok_or_else(|| io::Error::other("the path has no file name"))?;
        let prefix: OsString = [".".as_ref(), name, ".".as_ref()].into_iter().collect();
        remove_abandoned(folder_of(&target), prefix.as_encoded_bytes());
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).rand_bytes(RANDOM_CHARACTERS).suffix(PARTIAL_SUFFIX);
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if former.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        exit::call(|| {
            let partial = builder.make_in(folder_of(&target), |path| options.open(path))?;
            // Where the file system has no locks, no partial file is taken for abandoned either.
            let _ = partial.as_file().try_lock();
            let removal = Arc::new(Removal(partial.path().into()));
            exit::watch(Arc::<Removal>::downgrade(&removal));
            Ok(Self { target, former, partial, _at_exit: removal })
        })
    }

    pub(super) fn commit(self) -> io::Result<()> {
        if let Some(former) = &self.former {
            inherit_access(self.partial.as_file(), former)?;
        }
        self.partial.as_file().sync_all()?;
        exit::call(|| self.partial.persist(&self.target))?;
        if cfg!(unix) { File::open(folder_of(&self.target))?.sync_all() } else { Ok(()) }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// Where a chain of symbolic links ends, whether or not a file is there.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..=MOST_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(path.read_link()?);
    }
    Err(io::Error::other("it leads through too many symbolic links"))
}

/// Gives a file the former one's mode, and its owner and group as far as this user may.
#[cfg(unix)]
fn inherit_access(file: &File, former: &Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
    let _ = fchown(file, None, Some(former.gid()));
    let own = file.metadata()?;
    let mut mode = former.mode() & 0o777;
    if own.gid() != former.gid() {
        // The members of another group get no more than everyone had.
        mode &= 0o707 | (mode & 0o007) << 3;
    }
    // A file system without modes may refuse to set one.
    if own.mode() & 0o777 != mode {
        file.set_permissions(std::fs::Permissions::from_mode(mode))?;
    }
    let _ = fchown(file, Some(former.uid()), None);
    Ok(())
}

#[cfg(not(unix))]
fn inherit_access(file: &File, former: &Metadata) -> io::Result<()> {
    file.set_permissions(former.permissions())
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
