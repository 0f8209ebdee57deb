//! Real snapshots from the middle of a run, named `KERNEL.DEVICE.POSITION.snapshot` after where they were taken. Those of
//! version 2 have `half` for a position.

use crate::kernels::*;
use crate::{blessing, files_in, own, stem};
use harness::Target;
use kernel_runtime::ndarray::{ArrayView2, ArrayViewMut2};
use kernel_runtime::prelude::*;
use kernel_runtime::{Error, Launch};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

pub const LENGTH: usize = 96;
const WIDTH: usize = 12;
const STEPS: usize = 2000;

/// A kernel of `kernels.rs`, with one signature for all.
pub struct Case {
    pub name: &'static str,
    plain: fn(&[u32], &mut [u32], usize, usize) -> u64,
    launch: for<'a> fn(&'a Buffer<u32>, &'a mut Buffer<u32>, usize, usize) -> Launch<'a, u64>,
}

macro_rules! case {
    ($name:ident, $launch:ident) => {
        Case { name: stringify!($name), plain: $name, launch: $launch }
    };
}

pub const CASES: [Case; 8] = [
    case!(scalars, scalars_task),
    case!(slices, slices_task),
    case!(arrays, arrays_task),
    case!(nest, nest_task),
    case!(inside, inside_task),
    case!(lanes, lanes_task),
    case!(sorts, sorts_task),
    Case {
        name: "views",
        plain: |input, values, width, steps| {
            let shape = (LENGTH / width, width);
            let input = ArrayView2::from_shape(shape, input).unwrap();
            views(input, ArrayViewMut2::from_shape(shape, values).unwrap(), steps)
        },
        launch: |input, values, width, steps| {
            let rows = LENGTH / width;
            views_task(input.view(rows, width).unwrap(), values.view_mut(rows, width).unwrap(), steps)
        },
    },
];

fn numbers(seed: u32) -> Vec<u32> {
    (0..LENGTH as u32).map(|index| (index + seed).wrapping_mul(0x0101_0107) >> 3).collect()
}

impl Case {
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = files_in(&own("stored"));
        files.retain(|path| stem(path).split('.').next() == Some(self.name));
        files
    }

    /// Whether it has a file of each version that it can have.
    fn is_recorded(&self) -> bool {
        let is_newest = |path: &PathBuf| self.name != "inside" || stem(path).ends_with("half");
        self.files().iter().any(is_newest)
    }

    fn expected(&self) -> (Vec<u32>, u64) {
        let mut values = numbers(2);
        let result = (self.plain)(&numbers(1), &mut values, WIDTH, STEPS);
        (values, result)
    }

    /// Submits a snapshot, from a launch that has none of its data.
    pub fn restore(&self, rt: &Runtime, on: &Device, path: &Path) -> Result<(Task<u64>, Buffer<u32>), Error> {
        let mut values = rt.zeros(LENGTH)?;
        let task = rt.submit((self.launch)(&rt.zeros(LENGTH)?, &mut values, 1, 0).restore(path)?.on(on))?;
        Ok((task, values))
    }

    /// Keeps a snapshot of each position at which a task is seen to stop with some work done and some left.
    fn record(&self, rt: &Runtime, on: &Device) -> Result<(), Error> {
        let (file, ends) = (tempfile::NamedTempFile::new().unwrap(), [numbers(2), self.expected().0]);
        for _ in 0..120 {
            let mut values = rt.buffer(&ends[0])?;
            let task =
                rt.submit((self.launch)(&rt.buffer(&numbers(1))?, &mut values, WIDTH, STEPS).on(on))?;
            std::thread::sleep(Duration::from_micros(fastrand::u64(50..100) << fastrand::u32(..7)));
            task.suspend()?;
            if task.is_finished() {
                continue;
            }
            task.snapshot(&file)?;
            let bytes = std::fs::read(&file).unwrap();
            let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
            let (position, saved) =
                (words[32 + 2 * words[3] as usize], &words[words.len() - 1 - LENGTH..][..LENGTH]);
            let position = if words[2] == 2 { "half".into() } else { position.to_string() };
            let path = own(&format!("stored/{}.{}.{position}.snapshot", self.name, on.kind()));
            if ends.iter().all(|end| end != saved) && !path.exists() {
                std::fs::write(path, bytes).unwrap();
            }
            task.resume()?;
            task.wait()?;
        }
        Ok(())
    }
}

fn record_new_cases() {
    for case in CASES.iter().filter(|case| blessing() && !case.is_recorded()) {
        for target in ["cpu", "vulkan", "fpga-emu"].into_iter().filter_map(Target::open) {
            let (rt, on) = target.device().unwrap();
            case.record(rt, on).unwrap();
        }
    }
}

fn all_finish_on(device: &str) -> Result<(), Error> {
    static RECORDED: Once = Once::new();
    RECORDED.call_once(record_new_cases);
    let Some(target) = Target::open(device) else { return Ok(()) };
    let (rt, on) = target.device().unwrap();
    for case in &CASES {
        let (files, expected) = (case.files(), case.expected());
        assert!(case.is_recorded(), "record `{}` with BLESS=1", case.name);
        for path in files {
            let (task, values) = case.restore(rt, on, &path)?;
            let result = task.wait()?;
            assert_eq!((values.to_vec()?, result), expected, "{} on {device}", path.display());
        }
    }
    Ok(())
}

#[test]
fn all_finish_on_the_cpu() -> Result<(), Error> {
    all_finish_on("cpu")
}

#[test]
fn all_finish_on_vulkan() -> Result<(), Error> {
    all_finish_on("vulkan")
}

#[test]
fn all_finish_on_the_emulated_fpga() -> Result<(), Error> {
    all_finish_on("fpga-emu")
}
