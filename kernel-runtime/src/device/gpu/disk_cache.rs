//! Compiled code on disk, one file for each key.
//!
//! A file is [`MAGIC`], a SHA-256 of the key and the code, and the code. It holds no length to trust, appears
//! whole through a rename, and counts as absent unless its hash is right. So processes need no lock, and a
//! damaged file never reaches the driver. The cache only saves time: failing to write it is no error.

use etcetera::BaseStrategy;
use kernel_abi::Digest;
use sha2::{Digest as _, Sha256};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

/// The format and its version.
const MAGIC: &[u8] = b"kernel code 1\n";
const EXTENSION: &str = "kernel-code";
const LARGEST_FILE: u64 = 32 << 20;
/// Above this, the files that were written longest ago are removed.
const LARGEST_FOLDER: u64 = 256 << 20;
const STORES_BETWEEN_TRIMS: usize = 64;

/// The user's choice, where an empty value turns the cache off, or else the platform's place for caches.
pub(super) fn folder() -> Option<PathBuf> {
    match std::env::var_os("KERNEL_CACHE_DIR") {
        Some(folder) => (!folder.is_empty()).then(|| folder.into()),
        None => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("kernel-runtime")),
    }
}

/// A hash of several strings of bytes, which no other way to split them shares.
pub(super) fn digest(parts: &[&[u8]]) -> Digest {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    Digest(hash.finalize().into())
}

pub(super) struct DiskCache {
    folder: PathBuf,
    stores: AtomicUsize,
}

impl DiskCache {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, stores: AtomicUsize::new(0) }
    }

    fn path(&self, key: Digest) -> PathBuf {
        self.folder.join(format!("{key}.{EXTENSION}"))
    }

    pub fn load(&self, key: Digest) -> Option<Vec<u8>> {
        let path = self.path(key);
        let size =
            fs::metadata(&path).ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?.len();
        let mut bytes = Vec::new();
        File::open(path).ok()?.take(size).read_to_end(&mut bytes).ok()?;
        let (hash, code) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        (digest(&[&key.0, code]).0 == *hash).then(|| code.to_vec())
    }

    pub fn store(&self, key: Digest, code: &[u8]) {
        let _ = self.write(key, code);
        if self.stores.fetch_add(1, Ordering::Relaxed).is_multiple_of(STORES_BETWEEN_TRIMS) {
            let _ = trim(&self.folder, LARGEST_FOLDER);
        }
    }

    fn write(&self, key: Digest, code: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        // With the same extension, so that trimming removes what a killed process leaves.
        let mut file = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(&self.folder)?;
        file.write_all(&[MAGIC, &digest(&[&key.0, code]).0, code].concat())?;
        file.persist(self.path(key))?;
        Ok(())
    }
}

fn trim(folder: &Path, most_bytes: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let (path, file) = (entry.path(), entry.metadata().ok()?);
        (path.extension()? == EXTENSION).then_some((file.modified().ok()?, file.len(), path))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut kept = 0;
    for (_, bytes, path) in files.iter().rev() {
        kept += bytes;
        if kept > most_bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::{Duration, SystemTime};

    fn cache() -> (tempfile::TempDir, DiskCache, Digest) {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(folder.path().join("new folder"));
        (folder, cache, digest(&[b"key"]))
    }

    #[test]
    fn any_damage_reads_as_absent() {
        let (_folder, cache, key) = cache();
        let mut random = fastrand::Rng::with_seed(1);
        let code: Vec<u8> = (0..200).map(|_| random.u8(..)).collect();
        cache.store(key, &code);
        assert_eq!(cache.load(key), Some(code));
        let whole = fs::read(cache.path(key)).unwrap();
        for _ in 0..500 {
            let (mut bytes, at) = (whole.clone(), random.usize(..whole.len() - 8));
            match random.u8(..4) {
                0 => bytes[at] ^= 1 << random.u8(..8),
                1 => bytes.truncate(at),
                2 => bytes.insert(at, random.u8(..)),
                _ => bytes[at..at + 8].fill(0xff),
            }
            fs::write(cache.path(key), bytes).unwrap();
            assert_eq!(cache.load(key), None);
        }
    }

    #[test]
    fn a_huge_or_misplaced_file_reads_as_absent() {
        let (_folder, cache, key) = cache();
        let other = digest(&[b"k", b"ey"]);
        cache.store(other, b"code");
        fs::rename(cache.path(other), cache.path(key)).unwrap();
        assert_eq!(cache.load(key), None);
        File::create(cache.path(key)).unwrap().set_len(1 << 40).unwrap();
        assert_eq!(cache.load(key), None);
    }

    #[test]
    fn readers_see_whole_files_while_others_write() {
        let (_folder, cache, key) = cache();
        cache.store(key, &[0; 4096]);
        std::thread::scope(|scope| {
            for writer in 1..5 {
                let cache = DiskCache::new(cache.folder.clone());
                scope.spawn(move || {
                    for _ in 0..30 {
                        cache.store(key, &[writer; 4096]);
                        assert_eq!(cache.load(key).map(|code| code.len()), Some(4096));
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }

    #[test]
    fn trimming_removes_the_oldest_and_only_its_own() {
        let (_folder, cache, _) = cache();
        let keys = [1, 2, 3].map(|age| {
            let key = digest(&[&[age]]);
            cache.store(key, &[0; 1000]);
            let written = SystemTime::now() - Duration::from_secs(60 * u64::from(age));
            File::options().write(true).open(cache.path(key)).unwrap().set_modified(written).unwrap();
            key
        });
        let foreign = cache.folder.join("notes.txt");
        fs::write(&foreign, [0; 5000]).unwrap();
        trim(&cache.folder, 2500).unwrap();
        assert_eq!(keys.map(|key| cache.load(key).is_some()), [true, true, false]);
        assert!(foreign.exists());
    }
}
