//! What the process holds, as Linux reports it.

use std::path::Path;

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub heap_kib: usize,
    pub resident_mib: usize,
    pub threads: usize,
    pub descriptors: usize,
    pub children: usize,
}

impl Usage {
    /// `None` where there is no `/proc`.
    pub fn now() -> Option<Self> {
        let own = Path::new("/proc/self");
        let processes = Path::new("/proc").read_dir().ok()?.flatten();
        let is_child = |process: &std::fs::DirEntry| {
            status(&process.path(), "PPid:") == Some(std::process::id() as usize)
        };
        Some(Self {
            children: processes.filter(is_child).count(),
            heap_kib: crate::heap::held_kib(),
            resident_mib: status(own, "VmRSS:")? / 1024,
            threads: status(own, "Threads:")?,
            descriptors: own.join("fd").read_dir().ok()?.count(),
        })
    }

    /// Whether it is no more than `earlier`, give or take what allocators keep.
    pub fn is_within(&self, earlier: &Self) -> bool {
        self.heap_kib <= earlier.heap_kib + 32
            && self.resident_mib <= earlier.resident_mib + 64
            && self.threads <= earlier.threads
            && self.descriptors <= earlier.descriptors
            && self.children == 0
    }
}

fn status(process: &Path, field: &str) -> Option<usize> {
    let text = std::fs::read_to_string(process.join("status")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(field))?.split_whitespace().next()?.parse().ok()
}
