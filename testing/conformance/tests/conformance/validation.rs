//! Every module of the corpus, as `build.rs` wrote it, passes `spirv-val`, Intel's GPU compiler and `ptxas`.

use kernel_abi::gpu::Extra;
use kernel_compiler::legalize::legalize;
use kernel_compiler::target::Target;
use kernel_compiler::{front, gpu, resume};
use spirv_emit::Flavour;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Each kernel's file with this extension.
fn modules(extension: &str) -> Vec<PathBuf> {
    let folders = fs::read_dir(Path::new(env!("KERNEL_BUILD_ARTEFACTS")).join("gpu")).unwrap();
    let module = |folder: PathBuf| {
        let (kernel, _fingerprint) = folder.file_name().unwrap().to_str().unwrap().rsplit_once('-').unwrap();
        folder.join(format!("{kernel}.{extension}"))
    };
    let modules: Vec<_> = folders.map(|folder| module(folder.unwrap().path())).collect();
    assert!(modules.len() > 50, "the corpus has only {} modules", modules.len());
    modules
}

/// Runs `tool` with `arguments` and each module, and reports all that it refuses.
fn check(tool: &str, arguments: &[&str], modules: impl IntoIterator<Item = PathBuf>) {
    if let Err(error) = Command::new(tool).arg("--help").output() {
        assert!(env::var("CI").as_deref() != Ok("true"), "cannot run {tool}: {error}");
        return eprintln!("skipped: {tool} is not installed");
    }
    let scratch = tempfile::tempdir().unwrap();
    let refusal = |module: PathBuf| {
        let mut command = Command::new(tool);
        // Else Intel's compiler does all its work twice for a kernel that spills registers.
        command.env("IGC_DisableRecompilation", "1");
        let output = command.args(arguments).arg(&module).current_dir(&scratch).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        (!output.status.success()).then(|| format!("{}: {}\n{text}\n", module.display(), output.status))
    };
    let refusals: String = modules.into_iter().filter_map(refusal).collect();
    assert!(refusals.is_empty(), "{refusals}");
}

const FLOAT64: u32 = 10;
const INT64_ATOMICS: u32 = 12;

fn declares(module: &Path, capability: u32) -> bool {
    const OP_CAPABILITY: u32 = 2 << 16 | 17;
    let words: Vec<u32> =
        fs::read(module).unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    // Capabilities follow the header's five words.
    words[5..].chunks(2).take_while(|pair| pair[0] == OP_CAPABILITY).any(|pair| pair[1] == capability)
}

/// Intel's compiler takes minutes over the corpus. So each of three GPUs takes its `turn` at the modules that all of them can
/// run, unless `OCLOC_ALL` is set.
fn compile_for_intel(device: &str, turn: usize, has_f64: bool) {
    let mut modules = modules("level-zero.spv");
    modules.sort();
    let is_own = |index: usize, module: &Path| match declares(module, FLOAT64) {
        true => has_f64,
        false => index % 3 == turn || env::var_os("OCLOC_ALL").is_some(),
    };
    let modules = modules.into_iter().enumerate().filter(|(index, module)| is_own(*index, module));
    check(
        "ocloc",
        &["compile", "-spirv_input", "-device", device, "-file"],
        modules.map(|(_, module)| module),
    );
}

#[test]
fn valid_for_vulkan() {
    check("spirv-val", &["--target-env", "vulkan1.2"], modules("spv"));
}

#[test]
fn valid_for_opencl() {
    // 64-bit atomics are an option of Level Zero and OpenCL that spirv-val's OpenCL profile does not know.
    let (optional, core): (Vec<_>, Vec<_>) =
        modules("level-zero.spv").into_iter().partition(|module| declares(module, INT64_ATOMICS));
    check("spirv-val", &["--target-env", "opencl2.2"], core);
    check("spirv-val", &["--target-env", "spv1.2"], optional);
}

#[test]
fn ocloc_compiles_for_tgllp() {
    compile_for_intel("tgllp", 0, false);
}

#[test]
fn ocloc_compiles_for_dg2() {
    compile_for_intel("dg2", 1, false);
}

#[test]
fn ocloc_compiles_for_pvc() {
    compile_for_intel("pvc", 2, true);
}

#[test]
fn ptxas_assembles_for_the_oldest_card() {
    check("ptxas", &["--gpu-name", "sm_70", "--warning-as-error", "--opt-level", "0"], modules("ptx"));
}

#[test]
fn ptxas_assembles_for_the_newest_card() {
    check("ptxas", &["--gpu-name", "sm_120", "--warning-as-error", "--opt-level", "0"], modules("ptx"));
}

/// In the modules as they stand, these forms are comments.
#[test]
fn ptxas_assembles_for_tensor_cores() {
    let folder = tempfile::tempdir().unwrap();
    let target = Target::CUDA;
    let mut kernels = Vec::new();
    for compiled in front::compile_source(crate::tensors::SOURCE).unwrap() {
        let module = gpu::lower(&resume::program(&compiled.kernel), &target.workgroups);
        kernels.push((ptx_emit::emit(&legalize(&module, &target.instructions)), module));
    }
    for (card, extra) in [("sm_80", Extra::WarpProducts), ("sm_90a", Extra::WarpgroupProducts)] {
        let mut files = Vec::new();
        for ((text, info), module) in &kernels {
            let index =
                module.program.entries.iter().position(|entry| entry.extra == Some(extra)).unwrap() as u32;
            files.push(folder.path().join(format!("{}.ptx", module.name)));
            fs::write(&files[files.len() - 1], info.fit(text, index..index + 1, &[extra], &[])).unwrap();
        }
        check("ptxas", &["--gpu-name", card, "--warning-as-error"], files);
    }
}

/// A driver is given one entry point at a time, and only so one with cooperative matrices.
#[test]
fn each_entry_point_alone_is_valid_for_vulkan() {
    let (folder, target, mut files) = (tempfile::tempdir().unwrap(), Target::VULKAN, Vec::new());
    for compiled in front::compile_source(crate::tensors::SOURCE).unwrap() {
        let module = gpu::lower(&resume::program(&compiled.kernel), &target.workgroups);
        let (bytes, info) = spirv_emit::emit(&legalize(&module, &target.instructions), Flavour::Vulkan);
        assert!(module.program.entries.iter().any(|entry| entry.extra.is_some()), "{}", module.name);
        for (index, entry) in (0..).zip(&module.program.entries) {
            let file = folder.path().join(format!("{}.{}.spv", module.name, entry.name));
            fs::write(&file, info.fit(&bytes, index..index + 1, entry.extra.as_slice(), &[])).unwrap();
            files.push(file);
        }
    }
    check("spirv-val", &["--target-env", "vulkan1.3"], files);
}
