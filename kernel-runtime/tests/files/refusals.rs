//! Snapshots that do not restore.

use crate::allocations::counted;
use crate::*;

const GOOD: &[u8] = include_bytes!("version-1.snapshot");
const HEADER: usize = 128;

/// Tries to restore `bytes`, and checks that a refusal is cheap and leaves the output as it was.
fn restore(rt: &Runtime, bytes: &[u8]) -> Result<(), String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (input, mut values) = (rt.zeros(16).unwrap(), rt.buffer(&[7; 16]).unwrap());
    let (result, allocated) = counted(|| stir_task(&input, &mut values, 0, 0).restore(&file).map(drop));
    assert!(allocated < 1 << 16, "{allocated} bytes for a file of {}", bytes.len());
    result.map_err(|error| {
        assert!(matches!(error, Error::Snapshot { .. }), "{error}");
        assert_eq!(values.to_vec().unwrap(), [7; 16]);
        error.to_string()
    })
}

/// Puts right both checksums, as a faulty writer would.
fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    for range in [0..HEADER - 4, HEADER..bytes.len() - 4] {
        let sum = crc32fast::hash(&bytes[range.clone()]);
        bytes[range.end..][..4].copy_from_slice(&sum.to_le_bytes());
    }
    bytes
}

fn with(offset: usize, value: &[u8]) -> Vec<u8> {
    let mut bytes = GOOD.to_vec();
    bytes[offset..][..value.len()].copy_from_slice(value);
    seal(bytes)
}

#[test]
fn every_truncation_and_every_changed_byte_is_refused() {
    let rt = cpu();
    restore(&rt, GOOD).unwrap();
    for index in 0..GOOD.len() {
        assert!(restore(&rt, &GOOD[..index]).unwrap_err().contains("truncated"));
        let mut bytes = GOOD.to_vec();
        bytes[index] ^= 1 << (index % 8);
        let error = restore(&rt, &bytes).unwrap_err();
        assert!(
            error.contains(if (8..12).contains(&index) { "version" } else { "altered" }),
            "{index}: {error}"
        );
    }
    assert!(restore(&rt, &[GOOD, b"\n"].concat()).unwrap_err().contains("altered"));
}

#[test]
fn wrong_fields_under_right_checksums_are_refused() {
    let rt = cpu();
    let huge = (1u64 << 31).to_le_bytes();
    for (bytes, reason) in [
        (with(8, &[3]), "it has format version 3, and this program reads versions 1 and 2"),
        (with(12, &[0xFF; 4]), "its sizes are not those of kernel `stir`"),
        (with(56, &[0xFF; 4]), "its sizes are not those of kernel `stir`"),
        (with(16, &huge), "truncated"),
        (with(HEADER, &huge), "its buffers' lengths do not add up to its size"),
        (with(HEADER + 8, &huge), "its `values` has 2147483648 elements, but the buffer given has 16"),
        (with(HEADER + 28, &[1]), "`rounds` is 4294971392, which does not fit a u32"),
        (with(HEADER + 32, &[99]), "its position, 99,"),
    ] {
        let error = restore(&rt, &bytes).unwrap_err();
        assert!(error.contains(reason), "`{reason}` is not in: {error}");
    }
}

#[test]
fn fuzzed_files_cause_no_panic_and_no_large_allocation() {
    let (rt, mut random, mut accepted) = (cpu(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut bytes = GOOD.to_vec();
        if random.u8(..8) == 0 {
            bytes.resize(random.usize(HEADER + 4..2 * GOOD.len()), 0);
            let length = bytes.len() as u64;
            bytes[16..24].copy_from_slice(&length.to_le_bytes());
        }
        for _ in 0..random.u8(1..4) {
            let value =
                [0, u64::MAX, 1 << random.u32(..64), random.u64(..40), random.u64(..)][random.usize(..5)];
            let offset = 4 * random.usize(2..bytes.len() / 4 - 1);
            let width = if random.bool() { 4 } else { 8 };
            bytes[offset..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
        }
        accepted += usize::from(restore(&rt, &seal(bytes)).is_ok());
    }
    assert!((300..2700).contains(&accepted), "{accepted} were accepted");
}

mod edited {
    use kernel_runtime::prelude::*;

    #[kernel]
    pub fn scale(values: &mut [u32]) {
        for_save!(i, 0..u64::MAX, {
            values[0] += 3 * i as u32;
        });
    }
}

#[kernel]
fn scale(values: &mut [u32]) {
    for_save!(i, 0..u64::MAX, {
        values[0] += 2 * i as u32;
    });
}

#[kernel]
fn renamed(numbers: &mut [u32]) {
    // Neither names nor lines are part of a kernel's meaning.
    for_save!(step, 0..u64::MAX, {
        numbers[0] += 2 * step as u32;
    });
}

#[test]
fn only_a_kernel_of_the_same_meaning_restores() -> Result<(), Error> {
    let (rt, file) = (cpu(), tempfile::NamedTempFile::new().unwrap());
    rt.submit(scale_task(&mut rt.zeros(1)?))?.snapshot(&file)?;
    let mut values = rt.zeros(1)?;
    drop(renamed_task(&mut values).restore(&file)?);
    let error = edited::scale_task(&mut values).restore(&file).unwrap_err();
    assert!(error.to_string().ends_with("kernel `scale` has been edited since it was saved"), "{error}");
    let error = finish(&rt, file.path(), 1).unwrap_err();
    assert!(error.to_string().ends_with("it is of kernel `scale`, not `stir`"), "{error}");
    Ok(())
}

#[test]
fn a_bad_path_is_named_and_the_task_goes_on() -> Result<(), Error> {
    let (rt, folder) = (cpu(), tempfile::tempdir().unwrap());
    let path = folder.path().join("absent/task");
    let error = finish(&rt, &path, 1).unwrap_err().to_string();
    assert!(error.starts_with(&format!("snapshot {}: it cannot be read", path.display())), "{error}");
    let (task, values, rounds) = suspended(&rt, 1000)?;
    assert!(task.snapshot(&path).unwrap_err().to_string().contains("it cannot be written"));
    task.resume()?;
    assert_eq!((values.to_vec()?, task.wait()?), stirred(1000, rounds));
    Ok(())
}
