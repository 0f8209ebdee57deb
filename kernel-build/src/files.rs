//! Writes each kernel's GPU files to `gpu/NAME-FINGERPRINT`, and removes those of kernels that are gone.

use crate::{Error, output};
use kernel_abi::Digest;
use kernel_compiler::ir::Kernel;
use kernel_compiler::legalize::legalize;
use kernel_compiler::target::Target;
use kernel_compiler::{gpu, resume};
use spirv_emit::Flavour;
use std::collections::BTreeMap;
use std::panic::catch_unwind;
use std::path::Path;
use std::{fs, io};

/// Returns the number of kernels that were not there yet.
pub(crate) fn write(artefacts: &Path, kernels: &BTreeMap<Digest, Kernel>) -> Result<usize, Error> {
    let folder = artefacts.join("gpu");
    let name = |(fingerprint, kernel): (&Digest, _)| (folder_name(kernel, fingerprint), kernel);
    let mut missing: BTreeMap<_, _> = kernels.iter().map(name).collect();
    prune(&folder, &mut missing).map_err(Error::cannot("update", &folder))?;
    for (name, kernel) in &missing {
        // The macro reports a failure of the compiler, at the kernel.
        let Ok(files) = catch_unwind(|| contents(kernel)) else { continue };
        let target = folder.join(name);
        write_whole(&target, &files).map_err(Error::cannot("write", &target))?;
    }
    Ok(missing.len())
}

fn folder_name(kernel: &Kernel, fingerprint: &Digest) -> String {
    format!("{}-{:.16}", kernel.name, fingerprint.to_string())
}

/// Each file's name and bytes.
fn contents(kernel: &Kernel) -> Vec<(String, Vec<u8>)> {
    let program = resume::program(kernel);
    let mut lowerings = gpu::Lowerings::new(&program);
    let mut legal_for = |target: &Target| legalize(lowerings.get(&target.workgroups), &target.instructions);
    let ptx = ptx_emit::emit(&legal_for(&Target::CUDA)).0;
    let mut spirv = |flavour: Flavour| spirv_emit::emit(&legal_for(flavour.target()), flavour).0;
    let files = vec![
        ("ir", kernel.to_string().into_bytes()),
        ("ptx", ptx),
        ("spv", spirv(Flavour::Vulkan)),
        ("level-zero.spv", spirv(Flavour::LevelZero)),
    ];
    let files = files.into_iter().map(|(extension, bytes)| (extension.to_owned(), bytes));
    #[cfg(feature = "export")]
    let files = files.chain({
        // Whoever dispatches those supplies no scratch memory.
        let in_place = kernel.sorts.in_place.as_deref().map(resume::program);
        crate::export::files(&crate::export::legal(in_place.as_ref().unwrap_or(&program)))
    });
    files.map(|(extension, bytes)| (format!("{}.{extension}", kernel.name), bytes)).collect()
}

/// Removes from `wanted` what this very build script already wrote, and from the folder everything else.
fn prune(folder: &Path, wanted: &mut BTreeMap<String, &Kernel>) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let built = output::script_built()?;
    for entry in folder.read_dir()? {
        let entry = entry?;
        let is_current = entry.metadata()?.modified()? >= built;
        if !(is_current && wanted.remove(&*entry.file_name().to_string_lossy()).is_some()) {
            output::remove(&entry.path())?;
        }
    }
    Ok(())
}

/// A folder has its name only once it is complete, so an interrupted build leaves nothing that looks current.
fn write_whole(folder: &Path, files: &[(String, Vec<u8>)]) -> io::Result<()> {
    let unfinished = folder.with_extension("unfinished");
    fs::create_dir(&unfinished)?;
    files.iter().try_for_each(|(name, bytes)| fs::write(unfinished.join(name), bytes))?;
    fs::rename(unfinished, folder)
}
