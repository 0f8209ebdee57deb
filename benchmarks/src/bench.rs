//! What the rows share: timing a kernel, and comparing it with its plain function and its peers.

use crate::line::{Line, Table};
use crate::peer::Peers;
use anyhow::Result;
use bytemuck::Pod;
use kernel_runtime::{Buffer, Device, Element, Error, Runtime, Task};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

/// An idle card lowers its clock. The peers warm it for as long.
const WARM_UP: Duration = Duration::from_millis(100);

pub struct Bench {
    pub rt: Runtime,
    pub peers: Arc<Peers>,
    pub is_small: bool,
    /// For each kernel that the row has run: the latencies of urgent tasks beside it.
    pub latencies: Mutex<Vec<Vec<f64>>>,
}

/// The median times of a kernel, in microseconds.
#[derive(Clone, Copy)]
pub struct Times {
    pub device: f64,
    /// From `submit` to `wait` returning.
    pub host: f64,
}

/// A kernel's arguments, as its peers take them.
pub struct Work<'a, T> {
    /// Its name in the peers.
    pub kernel: &'a str,
    pub inputs: &'a [&'a [u8]],
    /// What the output holds beforehand.
    pub initial: &'a [T],
    pub numbers: &'a [usize],
    /// How far outputs may differ, as a share of the largest.
    pub tolerance: f64,
}

pub fn microseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e6
}

/// How long `work` takes by the host's clock, in microseconds.
pub fn elapsed<R>(work: impl FnOnce() -> Result<R, Error>) -> Result<f64, Error> {
    let started = Instant::now();
    work()?;
    Ok(microseconds(started.elapsed()))
}

/// By nearest rank.
pub fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100) - 1]
}

/// Seeded, so that every run has the same inputs.
pub fn random<T>(count: usize, seed: u64, mut make: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut generator = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| make(&mut generator)).collect()
}

pub fn bytes<T: Pod>(elements: &[T]) -> &[u8] {
    bytemuck::cast_slice(elements)
}

impl Bench {
    pub fn new(device: &str, peers: Arc<Peers>, is_small: bool) -> Result<Self> {
        Ok(Self {
            rt: Runtime::builder().devices(device).build()?,
            peers,
            is_small,
            latencies: Mutex::default(),
        })
    }

    pub fn device(&self) -> &Device {
        &self.rt.devices()[0]
    }

    pub fn size(&self, full: usize, small: usize) -> usize {
        if self.is_small { small } else { full }
    }

    pub fn repeats(&self) -> usize {
        self.size(21, 3)
    }

    /// Runs a task once, which compiles it and moves its buffers, and then until the device is warm.
    pub fn warm_up<R>(&self, mut submit: impl FnMut() -> Result<Task<R>, Error>) -> Result<()> {
        submit()?.wait()?;
        let warming = Instant::now();
        while !self.is_small && warming.elapsed() < WARM_UP {
            submit()?.wait()?;
        }
        Ok(())
    }

    /// Submits a task again and again, after a warm-up, and then beside urgent ones.
    pub fn time<R>(&self, mut submit: impl FnMut() -> Result<Task<R>, Error>) -> Result<Times> {
        self.warm_up(&mut submit)?;
        let (mut device, mut host) = (Vec::new(), Vec::new());
        for _ in 0..self.repeats() {
            let started = Instant::now();
            let task = submit()?;
            task.wait()?;
            host.push(microseconds(started.elapsed()));
            device.push(microseconds(task.stats().device_time));
        }
        let latencies = self.beside(submit)?;
        self.latencies.lock().expect("no row panics here").push(latencies);
        Ok(Times { device: percentile(device, 50), host: percentile(host, 50) })
    }

    /// The output of a kernel's first run, and the times of later ones.
    pub fn run<T: Element>(
        &self,
        initial: &[T],
        mut submit: impl FnMut(&mut Buffer<T>) -> Result<Task<()>, Error>,
    ) -> Result<(Vec<T>, Times)> {
        let mut output = self.rt.buffer(initial)?;
        submit(&mut output)?.wait()?;
        Ok((output.to_vec()?, self.time(|| submit(&mut output))?))
    }

    /// The line of a kernel that gave `found` in `times`. With small inputs the reference is its `plain` function,
    /// and otherwise the first peer that has it.
    pub fn compare<T: Pod + Into<f64>>(
        &self,
        name: &str,
        work: Work<'_, T>,
        (found, times): (Vec<T>, Times),
        plain: impl FnOnce(&mut [T]),
    ) -> Line {
        let mut line = Line::new(Table::Kernels, name, "us", times.device);
        let mut expected = work.initial.to_vec();
        let mut is_checked = self.is_small;
        if self.is_small {
            plain(&mut expected);
            if let Some(difference) = difference(&found, &expected, work.tolerance) {
                line.is_wrong = true;
                line.notes.push(format!("**differs from its plain function** {difference}"));
            }
        }
        let buffers = [work.inputs, &[bytes(work.initial)]].concat();
        let peers = [
            ("CUDA", &self.peers.cuda),
            ("tuned CUDA", &self.peers.tuned),
            ("CubeCL", &self.peers.cubecl),
            ("PyTorch", &self.peers.torch),
            ("Triton", &self.peers.triton),
        ];
        let times_of_peers = peers.map(|(peer_name, peer)| {
            let measurement =
                peer.as_ref()?.run_once(work.kernel, &buffers, work.numbers, true, self.repeats());
            let measurement = measurement
                .inspect_err(|error| line.notes.push(format!("{peer_name} failed: {error}")))
                .ok()??;
            bytemuck::cast_slice_mut(&mut expected).copy_from_slice(&measurement.output);
            let is_reference = !std::mem::replace(&mut is_checked, true);
            if let Some(difference) = difference(&found, &expected, work.tolerance) {
                line.is_wrong |= is_reference;
                line.notes.push(format!("**differs from {peer_name}** {difference}"));
                return None;
            }
            Some(percentile(measurement.samples.clone(), 50))
        });
        [line.cuda, line.tuned, line.cubecl, line.torch, line.triton] = times_of_peers;
        if !is_checked {
            line.notes.push("output not compared".to_owned());
        }
        line.note(format!("{:.0} us by the host's clock", times.host))
    }

    /// A kernel's line, and the share of the copy bandwidth at which it moved `moved` bytes.
    pub fn with_bandwidth(&self, line: Line, moved: usize) -> Vec<Line> {
        let share = self.peers.copy_bandwidth().filter(|_| !line.is_wrong).map(|bandwidth| {
            let name = format!("{}, of the copy bandwidth", line.name);
            Line::new(Table::Bandwidth, &name, "%", 100.0 * moved as f64 / line.ours / bandwidth)
        });
        [line].into_iter().chain(share).collect()
    }

    /// Measurements from plain CUDA that have no output to compare.
    pub fn cuda_samples(
        &self,
        name: &str,
        buffers: &[&[u8]],
        numbers: &[usize],
        count: usize,
    ) -> Result<Option<Vec<f64>>> {
        let Some(cuda) = &self.peers.cuda else { return Ok(None) };
        Ok(cuda.run_once(name, buffers, numbers, false, count)?.map(|found| found.samples.clone()))
    }
}

/// Where two outputs first differ by more than `tolerance` of the largest value.
pub fn difference<T: Pod + Into<f64>>(found: &[T], expected: &[T], tolerance: f64) -> Option<String> {
    if bytes(found) == bytes(expected) {
        return None;
    }
    let sizes = expected.iter().map(|&value| value.into().abs()).filter(|size| size.is_finite());
    let allowed = tolerance * sizes.fold(0.0, f64::max);
    let pairs = || found.iter().zip(expected).map(|(&found, &expected)| (found.into(), expected.into()));
    let index = pairs()
        .position(|(found, expected)| (found - expected).is_nan() || (found - expected).abs() > allowed)?;
    Some(format!("at {index}: {} against {}", found[index].into(), expected[index].into()))
}
