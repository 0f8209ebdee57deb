//! The peers, which run a kernel by name. `cuda/peer.cuh` gives the interface of those that are shared libraries.

use crate::script::Script;
use anyhow::{Context, Result, bail, ensure};
use libloading::Library;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::ManuallyDrop;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

const HEADERS: &[(&str, &str)] = &[
    ("peer.cuh", include_str!("../cuda/peer.cuh")),
    ("formulas.cuh", include_str!("../cuda/formulas.cuh")),
    ("path_tracer.cuh", include_str!("../cuda/path_tracer.cuh")),
    ("layers.cuh", include_str!("../cuda/layers.cuh")),
    ("plain_loops.cuh", include_str!("../cuda/plain_loops.cuh")),
    ("suites.cuh", include_str!("../cuda/suites.cuh")),
    ("tuned_loops.cuh", include_str!("../cuda/tuned_loops.cuh")),
    ("tuned_ordered.cuh", include_str!("../cuda/tuned_ordered.cuh")),
];

#[repr(C)]
struct Request {
    name: *const c_char,
    buffer_count: usize,
    buffers: *const *const u8,
    buffer_bytes: *const usize,
    numbers: *const i64,
    output: *mut u8,
    sample_count: usize,
    samples: *mut f64,
    error: [u8; 256],
}

/// What a peer gave for one kernel.
pub struct Measurement {
    pub samples: Vec<f64>,
    /// The last buffer after the first run, if that was asked for.
    pub output: Vec<u8>,
}

/// By a kernel's name and numbers.
type Measurements = HashMap<(String, Vec<usize>), Option<Arc<Measurement>>>;

enum Code {
    /// Never unloaded, since its driver's threads may outlive it.
    Library(ManuallyDrop<Library>),
    Script(Mutex<Script>),
}

pub struct Peer {
    code: Code,
    /// Those of the present row, which each device is compared with.
    measurements: Mutex<Measurements>,
}

#[derive(Default)]
pub struct Peers {
    pub cuda: Option<Peer>,
    pub tuned: Option<Peer>,
    pub cubecl: Option<Peer>,
    pub torch: Option<Peer>,
    pub triton: Option<Peer>,
    copy_bandwidth: Option<f64>,
}

impl Peers {
    pub fn load(with_cuda: bool, with_python: bool, cubecl: Option<&Path>) -> Result<Self> {
        let mut peers = Self { cubecl: cubecl.map(Peer::open).transpose()?, ..Self::default() };
        if with_cuda && let Err(error) = peers.add_cuda() {
            eprintln!("leaving out the CUDA peers: {error:#}");
        }
        if with_python && peers.cuda.is_some() {
            let scripts = [
                ("PyTorch", include_str!("../python/torch_peer.py")),
                ("Triton", include_str!("../python/triton_peer.py")),
            ];
            let starting = scripts.map(|(name, source)| (name, std::thread::spawn(|| Script::start(source))));
            [peers.torch, peers.triton] = starting.map(|(name, thread)| {
                let script = thread.join().expect("it does not panic");
                let script = script.inspect_err(|error| eprintln!("leaving out {name}: {error:#}")).ok()?;
                Some(Peer { code: Code::Script(script.into()), measurements: Mutex::default() })
            });
        }
        Ok(peers)
    }

    fn add_cuda(&mut self) -> Result<()> {
        let (cuda, tuned) = std::thread::scope(|scope| {
            let tuned =
                scope.spawn(|| Peer::compile("tuned", include_str!("../cuda/tuned.cu"), &["-lcublas"]));
            (
                Peer::compile("plain", include_str!("../cuda/plain.cu"), &[]),
                tuned.join().expect("it does not panic"),
            )
        });
        let (cuda, tuned) = (cuda?, tuned?);
        // The better of the driver's copy and a tuned kernel's, counting bytes read and written.
        let block = vec![1; 1 << 28];
        let mut least = f64::INFINITY;
        for name in ["driver_copy", "copy"] {
            let samples =
                tuned.run(name, &[&block, &block], &[], None, 21)?.context("the copy is missing")?;
            least = least.min(crate::bench::percentile(samples, 50));
        }
        (self.cuda, self.tuned, self.copy_bandwidth) =
            (Some(cuda), Some(tuned), Some(2.0 * block.len() as f64 / least));
        Ok(())
    }

    /// Drops the outputs of the row that has ended.
    pub fn end_row(&self) {
        [&self.cuda, &self.tuned, &self.cubecl, &self.torch, &self.triton]
            .into_iter()
            .flatten()
            .for_each(|peer| peer.measurements().clear());
    }

    /// In bytes a microsecond.
    pub fn copy_bandwidth(&self) -> Option<f64> {
        self.copy_bandwidth
    }
}

impl Peer {
    /// Builds for the GPU that is present, in a folder beside the executable, unless that has been done.
    fn compile(name: &str, source: &str, libraries: &[&str]) -> Result<Self> {
        let version = Command::new("nvcc").arg("--version").output().context("cannot run nvcc")?.stdout;
        let key = BuildHasherDefault::<DefaultHasher>::default().hash_one((source, HEADERS, version));
        let cache = std::env::current_exe()?.with_file_name("cuda-peers");
        let library = cache.join(format!("{name}-{key:016x}.so"));
        if !library.exists() {
            std::fs::create_dir_all(&cache)?;
            let folder = tempfile::tempdir_in(&cache)?;
            for (file, text) in HEADERS.iter().copied().chain([("peer.cu", source)]) {
                std::fs::write(folder.path().join(file), text)?;
            }
            let flags = ["-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", "peer.cu", "-o", "peer.so"];
            let output = Command::new("nvcc").args(flags).args(libraries).current_dir(&folder).output()?;
            ensure!(
                output.status.success(),
                "nvcc failed on {name}.cu:\n{}",
                String::from_utf8_lossy(&output.stderr)
            );
            std::fs::rename(folder.path().join("peer.so"), &library)?;
        }
        Self::open(&library)
    }

    fn open(path: &Path) -> Result<Self> {
        // SAFETY: the library is one of this benchmark's peers, whose initialisers only register kernels.
        let library = unsafe { Library::new(std::path::absolute(path)?) };
        let library = library.with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Self { code: Code::Library(ManuallyDrop::new(library)), measurements: Mutex::default() })
    }

    fn measurements(&self) -> MutexGuard<'_, Measurements> {
        self.measurements.lock().expect("nothing panics while it is locked")
    }

    /// Like [`Self::run`], but once in a row, however many devices run that row.
    pub fn run_once(
        &self,
        name: &str,
        buffers: &[&[u8]],
        numbers: &[usize],
        wants_output: bool,
        count: usize,
    ) -> Result<Option<Arc<Measurement>>> {
        let key = (name.to_owned(), numbers.to_vec());
        if let Some(known) = self.measurements().get(&key) {
            return Ok(known.clone());
        }
        let mut output = vec![0; buffers.last().filter(|_| wants_output).map_or(0, |last| last.len())];
        let samples = self.run(name, buffers, numbers, wants_output.then_some(&mut output[..]), count)?;
        let measurement = samples.map(|samples| Arc::new(Measurement { samples, output }));
        self.measurements().insert(key, measurement.clone());
        Ok(measurement)
    }

    /// Gives `count` measurements, or `None` if the peer has no such kernel. The last of `buffers` is what the kernel
    /// writes, and `output` receives it as it is after the first run.
    pub fn run(
        &self,
        name: &str,
        buffers: &[&[u8]],
        numbers: &[usize],
        output: Option<&mut [u8]>,
        count: usize,
    ) -> Result<Option<Vec<f64>>> {
        let library = match &self.code {
            Code::Library(library) => library,
            Code::Script(script) => {
                return script
                    .lock()
                    .expect("nothing panics while it is locked")
                    .run(name, buffers, numbers, output, count);
            }
        };
        let name = CString::new(name)?;
        let (pointers, bytes): (Vec<_>, Vec<_>) =
            buffers.iter().map(|buffer| (buffer.as_ptr(), buffer.len())).unzip();
        assert!(output.as_ref().is_none_or(|output| Some(&output.len()) == bytes.last()));
        let numbers: Vec<i64> = numbers.iter().map(|&number| number as i64).collect();
        let mut samples = vec![0.0; count];
        let mut request = Request {
            name: name.as_ptr(),
            buffer_count: buffers.len(),
            buffers: pointers.as_ptr(),
            buffer_bytes: bytes.as_ptr(),
            numbers: numbers.as_ptr(),
            output: output.map_or(std::ptr::null_mut(), <[u8]>::as_mut_ptr),
            sample_count: count,
            samples: samples.as_mut_ptr(),
            error: [0; 256],
        };
        // SAFETY: every peer exports this signature, and keeps within the lengths that the request gives.
        let is_known =
            unsafe { library.get::<unsafe extern "C" fn(&mut Request) -> bool>(b"peer_run")?(&mut request) };
        let error = CStr::from_bytes_until_nul(&request.error)?;
        if !error.is_empty() {
            bail!("{}", error.to_string_lossy());
        }
        Ok(is_known.then_some(samples))
    }
}
