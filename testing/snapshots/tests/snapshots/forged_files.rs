//! The stored snapshots, edited and given right checksums again, through `restore`.

use crate::own;
use crate::stored::{CASES, LENGTH};
use harness::Target;
use kernel_compiler::resume::IMPOSSIBLE_STATE;
use kernel_runtime::Error;

const HEADER: usize = 128;

fn word(bytes: &[u8], offset: usize) -> usize {
    u32::from_le_bytes(bytes[offset..][..4].try_into().unwrap()) as usize
}

fn seal(bytes: &mut [u8]) {
    for range in [0..HEADER - 4, HEADER..bytes.len() - 4] {
        let sum = crc32fast::hash(&bytes[range.clone()]);
        bytes[range.end..][..4].copy_from_slice(&sum.to_le_bytes());
    }
}

/// The bytes of the arguments, the context and any half-done iterations.
fn state_bytes(bytes: &[u8]) -> usize {
    let (context, plain) = (word(bytes, 56), 8 * word(bytes, 12) + word(bytes, 56));
    plain + if word(bytes, 8) == 2 { 8 + context * word(bytes, HEADER + plain) } else { 0 }
}

/// Cuts the first buffer, which lies at `start`, down to `length` elements.
fn shorten_input(bytes: &mut Vec<u8>, start: usize, length: usize) {
    bytes.drain(start + 4 * length..start + 4 * LENGTH);
    let size = bytes.len() as u64;
    bytes[16..24].copy_from_slice(&size.to_le_bytes());
    bytes[HEADER..][..8].copy_from_slice(&(length as u64).to_le_bytes());
}

/// Runs the file as a snapshot of the kernel that `stored` is of.
fn run(on: &Target, stored: &str, mut bytes: Vec<u8>) -> Result<(), Error> {
    let case = CASES.iter().find(|case| stored.starts_with(case.name)).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    seal(&mut bytes);
    std::fs::write(&file, bytes).unwrap();
    let (rt, device) = on.device().unwrap();
    let (task, _values) = case.restore(rt, device, file.path())?;
    task.wait().map(drop)
}

/// The error from a stored snapshot with this value in one of the 8-byte words after its header.
fn error_with(on: &Target, stored: &str, index: usize, value: u64) -> String {
    let mut bytes = std::fs::read(own(&format!("stored/{stored}.snapshot"))).unwrap();
    bytes[HEADER + 8 * index..][..8].copy_from_slice(&value.to_le_bytes());
    run(on, stored, bytes).err().map_or(String::new(), |error| error.to_string())
}

#[test]
fn each_kind_of_forgery_is_named() {
    let on = Target::open("cpu").unwrap();
    let (far, unreached) = (1 << 40, "are in a state that no run of");
    // The arguments come first. The third is `width`: a chunk's size, a divisor and a parallel loop's count.
    for (stored, index, value, reason) in [
        ("views.cpu.2", 5, far, "the rows and columns of its `values` do not match"),
        ("inside.fpga-emu.2", 2, far, unreached),
        ("inside.cpu.1", 2, 0, unreached),
        ("nest.cpu.1", 2, 13, unreached),
    ] {
        let error = error_with(&on, stored, index, value);
        assert!(error.contains(reason), "{stored}: {error}");
    }
    // Among the slots is the position in a reversed iterator.
    assert!((6..16).any(|index| error_with(&on, "scalars.cpu.1", index, far).contains(unreached)));
}

#[test]
fn half_done_iterations_are_checked() {
    let (on, stored) = (Target::open("cpu").unwrap(), "inside.vulkan.half");
    let real = std::fs::read(own(&format!("stored/{stored}.snapshot"))).unwrap();
    let (count, each) = (word(&real, 12) + word(&real, 56) / 8, word(&real, 56));
    for (index, value, reason) in [
        (count, 0, "does not fit its size"),
        (count, 1 << 40, "does not fit its size"),
        (count, 1, "do not add up"),
        (count + 1, 1, "out of place"),
        (count + 1, 77, "out of place"),
    ] {
        let error = error_with(&on, stored, index, value);
        assert!(error.contains(reason), "{index} as {value}: {error}");
    }
    let (mut twice, first) = (real, HEADER + 8 * count + 8);
    twice.copy_within(first..first + each, first + each);
    assert!(run(&on, stored, twice).unwrap_err().to_string().contains("out of place"));
}

#[test]
fn an_added_check_fails_the_task_on_each_device() {
    for on in ["cpu", "vulkan", "fpga-emu"].into_iter().filter_map(Target::open) {
        // Among the slots is the start of a slice that shrinks.
        let errors: Vec<_> = (6..16).map(|index| error_with(&on, "slices.cpu.3", index, 1 << 30)).collect();
        assert!(errors.iter().any(|error| error.contains(IMPOSSIBLE_STATE)), "{}: {errors:#?}", on.name());
    }
}

/// An access far outside a buffer would end the process.
#[test]
fn random_forgeries_are_refused_or_run_safely() -> Result<(), Error> {
    let (on, mut rng) = (Target::open("cpu").unwrap(), fastrand::Rng::with_seed(1));
    let (mut refused, mut failed, mut ran) = (0, 0, 0);
    for (case, path) in CASES.iter().flat_map(|case| case.files().into_iter().map(move |path| (case, path))) {
        let mut real = std::fs::read(path).unwrap();
        // The last argument that users pass only makes each iteration slow.
        let steps = HEADER + 8 * if case.name == "sorts" { 3 } else { word(&real, 12) - 1 };
        real[steps..][..8].fill(0);
        for _ in 0..if word(&real, 8) == 2 { 200 } else { 40 } {
            let mut bytes = real.clone();
            for _ in 0..rng.u32(1..3) {
                let offset = HEADER + 8 * rng.usize(2..state_bytes(&real) / 8);
                let value =
                    [rng.u64(..4), rng.u64(..200), 1 << rng.u32(30..46), !rng.u64(..1 << 32)][rng.usize(..4)];
                if offset != steps {
                    bytes[offset..][..8].copy_from_slice(&value.to_le_bytes());
                }
            }
            if rng.u32(..4) == 0 {
                shorten_input(&mut bytes, HEADER + state_bytes(&real), rng.usize(..LENGTH));
            }
            match run(&on, case.name, bytes) {
                Ok(()) => ran += 1,
                Err(Error::Snapshot { .. }) => refused += 1,
                Err(Error::Fault { .. }) => failed += 1,
                Err(other) => return Err(other),
            }
        }
    }
    println!("{refused} refused, {failed} failed, {ran} ran");
    assert!(refused > 50 && failed > 10 && ran > 50);
    Ok(())
}
