//! Devices unlike the test machine's: fewer features, other arithmetic, other subgroups, and portability drivers.

use super::running::stops_lose_nothing;
use super::*;
use crate::device::backend::Backend;
use crate::device::gpu::stop::StopMethod;
use crate::kernel::GpuCode;
use kernel_abi::gpu::{ModuleInfo, Need};

#[kernel]
fn halve_bytes(values: &mut [u8]) {
    #[parallel]
    for i in 0..values.len() {
        values[i] /= 2;
    }
}

#[kernel]
fn halve_shorts(values: &mut [u16]) {
    #[parallel]
    for i in 0..values.len() {
        values[i] /= 2;
    }
}

/// Its lanes collide in workgroup memory.
#[kernel]
fn wide_totals(totals: &mut [u64]) {
    #[parallel]
    for group in 0..totals.len() {
        let mut bins = [0u64; 2];
        #[parallel(lanes)]
        for lane in 0..8usize {
            bins[lane % 2] += (lane as u64) << 40;
        }
        totals[group] = bins[1] - bins[0];
    }
}

#[kernel]
fn fuse(values: &mut [f32]) {
    #[parallel]
    for i in 0..values.len() {
        values[i] = values[i].mul_add(2.0, 1.0);
    }
}

#[kernel]
fn divide_roots(values: &mut [f32], by: f32) {
    #[parallel]
    for i in 0..values.len() {
        values[i] = values[i].sqrt() / by;
    }
}

fn assert_refused(rt: &Runtime, launch: Launch<'_, ()>, words: &str) {
    let error = rt.submit(launch).and_then(|task| task.wait()).unwrap_err();
    assert!(matches!(error, Error::Unsupported { .. }) && error.to_string().contains(words), "{error}");
}

/// The validation layer ends the test if a module uses a feature that is off.
#[test]
fn a_vulkan_device_with_only_the_required_features_runs_what_it_can() {
    let switches = "stop=short,without=shaderFloat64,without=shaderInt16,without=shaderInt8,\
        without=storageBuffer16BitAccess,without=storageBuffer8BitAccess,\
        without=shaderBufferInt64Atomics,without=shaderSharedInt64Atomics";
    let Some((gpu, _)) = open("vulkan", switches) else { return };
    let rt = runtime(gpu);
    assert_refused(&rt, halve_bytes_task(&mut rt.zeros(1).unwrap()), "it needs 8-bit");
    assert_refused(&rt, halve_shorts_task(&mut rt.zeros(1).unwrap()), "it needs 16-bit");
    assert_refused(&rt, wide_totals_task(&mut rt.zeros(1).unwrap()), "it needs 64-bit atomics");
    check_stir(&rt, 10_000, 3).unwrap();

    let refusal = vulkan::driver(0, &Switches::parse("without=shaderInt64").unwrap()).err().unwrap();
    assert!(refusal.ends_with("lacks the Vulkan feature shaderInt64"), "{refusal}");
}

#[test]
fn wide_atomics_in_workgroup_memory_are_a_feature_of_their_own() {
    let Some((gpu, _)) = open("vulkan", "stop=short,without=shaderSharedInt64Atomics") else { return };
    let rt = runtime(gpu);
    assert_refused(&rt, wide_totals_task(&mut rt.zeros(1).unwrap()), "(shaderSharedInt64Atomics)");

    let rt = runtime(open("vulkan", "stop=short").unwrap().0);
    let mut totals = rt.zeros(3).unwrap();
    rt.submit(wide_totals_task(&mut totals)).unwrap();
    assert_eq!(totals.to_vec().unwrap(), [4 << 40; 3]);
}

fn open_spoilt(device: &str, spoil: fn(&mut [u32])) -> Option<Result<Gpu, Error>> {
    let switches = Switches { cache: None, ..Switches::parse("stop=short").unwrap() };
    is_set_up(device)
        .then(|| Gpu::open(Arc::new(DriverSpy { spoil, ..spy_on(device, &switches) }), &switches))
}

/// `OpFDiv` becomes `OpFMul`.
fn spoil_division(instruction: &mut [u32]) {
    if instruction[0] == 5 << 16 | 136 {
        instruction[0] = 5 << 16 | 133;
    }
}

/// An `OpExtInst` with three operands, which a fused multiply-add is, adds its first in place of its last.
fn spoil_fusing(instruction: &mut [u32]) {
    if instruction[0] == 8 << 16 | 12 && matches!(instruction[4], 26 | 50) {
        instruction[7] = instruction[5];
    }
}

#[test]
fn vulkan_does_not_trust_arithmetic_that_fails_the_self_test() {
    let Some(gpu) = open_spoilt("vulkan", |instruction| {
        spoil_division(instruction);
        spoil_fusing(instruction);
    }) else {
        return;
    };
    let gpu = gpu.unwrap();
    assert!(gpu.description.features.contains(&("exact in hardware", "f32 sqrt, f64 sqrt".into())));
    let rt = runtime(gpu);
    assert_refused(&rt, fuse_task(&mut rt.zeros(1).unwrap()), "it needs a fused multiply-add");
}

#[test]
fn corrected_division_and_square_root_are_exact() {
    let Some((gpu, _)) = open("vulkan", "stop=short,inexact") else { return };
    assert!(gpu.description.features.contains(&("exact in hardware", "none".into())));
    let rt = runtime(gpu);
    let mut expected: Vec<f32> = (0..1000u16).map(f32::from).collect();
    let mut values = rt.buffer(&expected).unwrap();
    rt.submit(divide_roots_task(&mut values, 0.7)).unwrap();
    divide_roots(&mut expected, 0.7);
    assert_eq!(values.to_vec().unwrap(), expected);
}

#[test]
fn level_zero_is_refused_if_its_division_is_wrong() {
    let Some(outcome) = open_spoilt("level-zero:0", spoil_division) else { return };
    let error = outcome.err().unwrap();
    assert!(matches!(error, Error::Unavailable { .. }), "{error}");
    assert!(
        error.to_string().contains("rounds these wrongly: ") && error.to_string().contains("f64 division")
    );
}

#[test]
fn a_fused_multiply_add_is_found_in_both_flavours() {
    let rt = Runtime::builder().devices("cpu").build().unwrap();
    let kernel = |launch: Launch<'_, ()>| launch.request.work.steps[0].kernel;
    let fusing = kernel(fuse_task(&mut rt.zeros(1).unwrap()));
    let plain = kernel(halve_bytes_task(&mut rt.zeros(1).unwrap()));
    let uses_fma =
        |code: GpuCode| kernel_abi::decode::<ModuleInfo>(code.info).needs.contains(&Need::FusedMultiplyAdd);
    assert_eq!([fusing.code.vulkan, fusing.code.level_zero].map(uses_fma), [true; 2]);
    assert_eq!([plain.code.vulkan, plain.code.level_zero].map(uses_fma), [false; 2]);
}

/// The loader hides a driver with this mark, as MoltenVK has, from an instance that does not ask for it.
#[test]
fn a_portability_driver_with_subgroups_of_four_is_found_and_works() {
    if is_child() {
        let (gpu, _) = open("vulkan", "stop=short").unwrap();
        assert!(gpu.description.model.contains("128 bits"), "{}", gpu.description.model);
        return stops_lose_nothing("vulkan", "stop=mapped", StopMethod::MappedFlag);
    }
    if !is_set_up("vulkan") {
        return;
    }
    let manifest = std::fs::read_to_string(std::env::var_os("VK_DRIVER_FILES").unwrap()).unwrap();
    let (head, tail) = manifest.split_once(r#""library_path""#).unwrap();
    let marked = tempfile::Builder::new().suffix(".json").tempfile().unwrap();
    std::fs::write(&marked, format!(r#"{head}"is_portability_driver": true, "library_path"{tail}"#)).unwrap();
    let variables = [("VK_DRIVER_FILES", marked.path().to_str().unwrap()), ("LP_NATIVE_VECTOR_WIDTH", "128")];
    assert_passed(&in_child(&variables));
}

#[kernel(fast_math)]
fn fuse_loosely(values: &mut [f32]) {
    values[0] = values[0].mul_add(0.5, 1.0);
}

/// Lavapipe flushes, and is named here, so this does what discovery would.
#[test]
fn a_gpu_that_nobody_named_refuses_to_flush_subnormals() {
    let Some((mut gpu, _)) = open("vulkan", "stop=short,without=shaderDenormPreserve") else { return };
    gpu.refuse_to_flush();
    let rt = runtime(gpu);
    assert_refused(&rt, fuse_task(&mut rt.zeros(1).unwrap()), "keeps subnormal numbers");
    rt.submit(fuse_loosely_task(&mut rt.zeros(1).unwrap())).unwrap().wait().unwrap();
    check_stir(&rt, 10, 1).unwrap();
}

/// Else the conformance suite would not reach the form that has them.
#[test]
fn lavapipe_has_matrices_of_f16() {
    for (switches, has_them) in [("stop=short", true), ("stop=short,without=cooperativeMatrix", false)] {
        let Some((gpu, _)) = open("vulkan", switches) else { return };
        assert_eq!(gpu.driver.facts().extras.contains(&kernel_abi::gpu::Extra::F16Matrices), has_them);
    }
}
