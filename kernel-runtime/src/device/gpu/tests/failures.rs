//! Drivers that are absent, faulty, short of features or memory, or lost.

use super::*;
use std::path::Path;

/// Zero once the emulator holds nothing more for one of its devices. Only one test uses each that is asked about.
fn open_contexts(index: usize) -> usize {
    // SAFETY: the loader has loaded this library already, and the emulator defines the function so.
    unsafe {
        let emulator = libloading::Library::new(std::env::var_os("ZE_ENABLE_ALT_DRIVERS").unwrap()).unwrap();
        emulator.get::<extern "C" fn(usize) -> usize>(b"level_zero_emulator_open_contexts").unwrap()(index)
    }
}

fn refusal(device: &str) -> String {
    let error = Runtime::builder().devices(device).build().err().unwrap();
    assert!(matches!(error, Error::Unavailable { .. }), "{error}");
    error.to_string()
}

#[kernel]
fn halve(values: &mut [f64]) {
    #[parallel]
    for i in 0..values.len() {
        values[i] *= 0.5;
    }
}

#[test]
fn a_missing_feature_is_named_and_other_kernels_run() {
    for (device, switches) in [("vulkan", "without=shaderFloat64"), ("level-zero:2", "")] {
        let Some((gpu, _)) = open(device, switches) else { return };
        let rt = runtime(gpu);
        let mut values = rt.buffer(&[1.0]).unwrap();
        let error = rt.submit(halve_task(&mut values)).and_then(|task| task.wait()).unwrap_err();
        assert!(
            matches!(error, Error::Unsupported { .. }) && error.to_string().contains("it needs f64"),
            "{error}"
        );
        check_stir(&rt, 10, 1).unwrap();
    }
    assert_eq!(open_contexts(2), 0);
}

#[test]
fn running_out_of_memory_is_an_error_and_the_device_goes_on() {
    let Some((gpu, _)) = open("level-zero:3", "") else { return };
    let held = [gpu.allocate(40 << 20).unwrap(), gpu.allocate(10 << 20).unwrap()];
    let error = gpu.allocate(20 << 20).err().unwrap();
    assert!(matches!(error, Error::OutOfMemory { bytes, .. } if bytes == 20 << 20), "{error}");
    assert!(error.to_string().contains("(out of device memory); buffers hold 52428800 of"), "{error}");
    drop(held);
    let memory = gpu.allocate(60 << 20).unwrap();
    drop(gpu);
    memory.write(0, &[1]).unwrap();
    assert_eq!(open_contexts(3), 1);
    drop(memory);
    assert_eq!(open_contexts(3), 0);
}

#[test]
fn a_lost_level_zero_device_fails_its_tasks_and_can_be_opened_anew() {
    for _ in 0..2 {
        let Some((gpu, _)) = open("level-zero:4", "") else { return };
        let rt = runtime(gpu);
        check_stir(&rt, 10, 3).unwrap();
        for _ in 0..2 {
            let error = check_stir(&rt, 10, 1000).unwrap_err();
            assert!(error.to_string().contains("level-zero:4 was lost"), "{error}");
        }
    }
    assert_eq!(open_contexts(4), 0);
}

#[test]
fn a_submit_that_fails_with_batches_in_flight_fails_only_its_task_unless_the_device_is_lost() {
    let Some((gpu, seen)) = open("vulkan", "stop=mapped") else { return };
    let rt = runtime(gpu);
    let (device, reason) = (String::from("vulkan"), String::from("injected"));
    lock(&seen).failure = Some((2, Error::Device { device: device.clone(), reason: reason.clone() }));
    assert!(matches!(check_stir(&rt, 50_000, 100), Err(Error::Device { .. })));
    *lock(&seen) = Seen::default();
    check_stir(&rt, 50_000, 10).unwrap();
    lock(&seen).failure = Some((4, Error::DeviceLost { device, reason }));
    assert!(matches!(check_stir(&rt, 50_000, 100), Err(Error::DeviceLost { .. })));
    assert!(rt.devices()[0].is_lost());
}

#[test]
fn a_launch_that_level_zero_refuses_for_want_of_memory_goes_on_after_an_eviction() {
    let Some((gpu, _)) = open("level-zero:5", "") else { return };
    let rt = runtime(gpu);
    // Two of them fit, and the kernel touches only one element.
    let mut buffers = [(); 3].map(|()| rt.zeros::<u32>(6 << 18).unwrap());
    for index in [0, 1, 2, 0] {
        rt.submit(bump_task(&mut buffers[index])).unwrap().wait().unwrap();
    }
    assert_eq!(buffers.each_ref().map(|buffer| buffer.to_vec().unwrap()[0]), [2, 1, 1]);

    let error = rt.submit(bump_task(&mut rt.zeros(20 << 18).unwrap())).unwrap().wait().unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
    assert!(error.to_string().contains("is out of memory: zeCommandQueueExecuteCommandLists"), "{error}");
    check_stir(&rt, 10, 3).unwrap();
}

#[kernel]
fn bump(values: &mut [u32]) {
    values[0] += 1;
}

#[test]
fn a_submit_that_is_refused_memory_in_mid_run_loses_and_repeats_nothing() {
    let Some((gpu, seen)) = open("vulkan", "stop=mapped,batch=4") else { return };
    let rt = runtime(gpu);
    for batch in 0..4 {
        let refusal = Error::OutOfMemory { device: "vulkan".into(), bytes: 0, reason: "injected".into() };
        *lock(&seen) = Seen { refusal: Some((batch, refusal)), ..Seen::default() };
        check_stir(&rt, 1000, 40).unwrap();
        assert!(lock(&seen).refusal.is_none());
    }
}

#[test]
fn a_large_buffer_is_allowed_under_the_newer_name_of_relaxed_limits() {
    if !is_child() {
        if is_set_up("level-zero") {
            assert_passed(&in_child(&[("LEVEL_ZERO_EMULATOR_NEW_NAMES", "1")]));
        }
        return;
    }
    open("level-zero:0", "").unwrap().0.allocate((1 << 30) + 1).unwrap();
}

#[test]
fn without_drivers_the_devices_are_absent() {
    if !is_child() {
        let nowhere = [
            ("VK_DRIVER_FILES", "/nonexistent"),
            ("ZE_ENABLE_ALT_DRIVERS", "/nonexistent"),
            ("KERNEL_DEVICE", ""),
        ];
        return assert_passed(&in_child(&nowhere));
    }
    assert!(refusal("vulkan").contains("no Vulkan"));
    assert!(refusal("level-zero").contains("no Level Zero"));
    assert!(
        Runtime::new()
            .unwrap()
            .devices()
            .iter()
            .all(|device| !matches!(device.kind(), "vulkan" | "level-zero"))
    );
}

#[test]
fn emulated_devices_open_only_when_named() {
    if is_set_up("vulkan") && is_set_up("level-zero") {
        let mut found = crate::device::discovery::Discovery::default();
        vulkan::discover(&mut found);
        level_zero::discover(&mut found);
        assert!(found.backends.is_empty() && found.refusals.is_empty());
        assert!(refusal("vulkan:1").ends_with("the last Vulkan device is `vulkan:0`"));
    }
}

#[test]
fn lavapipe_22_is_refused_for_its_loop_cap() {
    let driver = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    if is_child() {
        return assert!(refusal("vulkan").contains("silently end loops after 65,535 iterations"));
    }
    let bookworm =
        std::fs::read_to_string("/etc/debian_version").is_ok_and(|version| version.starts_with("12."));
    if bookworm && Path::new(&driver).exists() || skip("Debian 12's lavapipe is not installed") {
        assert_passed(&in_child(&[("VK_DRIVER_FILES", &driver)]));
    }
}
