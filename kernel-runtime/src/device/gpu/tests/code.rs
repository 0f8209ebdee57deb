//! Specialisation and the code cache.

use super::*;

#[kernel]
fn offset(values: &mut [u64], #[specialize] by: u64) {
    #[parallel]
    for i in 0..values.len() {
        values[i] += by;
    }
}

fn code_is_kept_and_rebuilt_when_damaged(device: &str) {
    let folder = tempfile::tempdir().unwrap();
    let switches = Switches { cache: Some(folder.path().into()), ..Switches::parse("stop=short").unwrap() };
    // Gives, for each compilation, whether it came from the disk.
    let session = |values: &[u64]| {
        let (gpu, seen) = open_with(device, &switches)?;
        let rt = runtime(gpu);
        for &by in values {
            let mut values = rt.buffer(&[1, 2]).unwrap();
            rt.install(&offset_task(&mut values, by)).unwrap();
            let installed = lock(&seen).compilations.len();
            rt.submit(offset_task(&mut values, by)).unwrap().wait().unwrap();
            assert_eq!(values.to_vec().unwrap(), [1 + by, 2 + by]);
            assert_eq!(lock(&seen).compilations.len(), installed, "the run compiled after `install`");
        }
        Some(std::mem::take(&mut lock(&seen).compilations))
    };
    let Some(first) = session(&[5, 5]) else { return };
    assert_eq!(first, [false]);
    assert_eq!(session(&[5, 5 + (1 << 40)]).unwrap(), [true, false]);
    for file in std::fs::read_dir(folder.path()).unwrap() {
        let path = file.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!(session(&[5]).unwrap(), [false]);
    assert_eq!(session(&[5]).unwrap(), [true]);
}

#[test]
fn vulkan_code_is_kept_and_rebuilt_when_damaged() {
    code_is_kept_and_rebuilt_when_damaged("vulkan");
}

#[test]
fn level_zero_code_is_kept_and_rebuilt_when_damaged() {
    code_is_kept_and_rebuilt_when_damaged("level-zero:0");
}

#[test]
fn a_cache_that_cannot_be_written_does_no_harm() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let switches =
        Switches { cache: Some(file.path().join("below a file")), ..Switches::parse("stop=short").unwrap() };
    let Some((gpu, _)) = open_with("vulkan", &switches) else { return };
    check_stir(&runtime(gpu), 10, 1).unwrap();
}

#[test]
fn the_self_test_finds_lavapipes_arithmetic() {
    let Some((gpu, _)) = open("vulkan", "stop=short") else { return };
    let found = |name| gpu.description.features.iter().find(|(known, _)| *known == name).unwrap().1.as_str();
    let all = "f32 division, f32 sqrt, f64 division, f64 sqrt";
    let names = ["exact in hardware", "fused mul_add", "denormals flushed to zero"];
    assert_eq!(names.map(found), [all, "yes", "f32, f64"]);
}
