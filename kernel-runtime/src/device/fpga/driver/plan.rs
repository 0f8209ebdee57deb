//! Deciding whether a kernel can run here, and in which form.

use super::Driver;
use crate::Error;
use crate::device::fpga::folder;
use crate::kernel::Kernel;
use kernel_abi::Digest;
use kernel_abi::fpga::{Signature, StopMethod, files};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

/// How one kernel runs on this device.
pub(super) struct Plan {
    pub fingerprint: Digest,
    /// The folder of the form that is loaded.
    pub form: PathBuf,
    /// Whether that form commits as it goes and is safe to replay.
    pub survives_reset: bool,
    /// For each parameter, the offsets of its ports' registers.
    pub registers: Vec<Vec<u32>>,
    /// For each region, the checked image, once it has been needed.
    pub images: Vec<OnceLock<Vec<u8>>>,
}

impl Driver {
    pub(super) fn plan(&self, kernel: &Kernel) -> Result<Arc<Plan>, Error> {
        let info = kernel.info();
        let key = info.fingerprint;
        if let Some(plan) = self.plans.lock().unwrap().get(&key) {
            return Ok(plan.clone());
        }
        let plan = self.make_plan(kernel).map_err(|reason| Error::Unsupported {
            kernel: info.name.clone(),
            device: self.name.clone(),
            reason: format!("not built for fpga: {reason}"),
        })?;
        Ok(self.plans.lock().unwrap().entry(key).or_insert(Arc::new(plan)).clone())
    }

    fn make_plan(&self, kernel: &Kernel) -> Result<Plan, String> {
        let (info, shell) = (kernel.info(), &self.settings.shell);
        let root = match &self.settings.moved_folder {
            Some(moved) => moved.clone(),
            None => Path::new(kernel.artefacts().ok_or(files::NO_BUILD_SCRIPT)?).join(files::FOLDER),
        };
        let kernel_folder = files::find_kernel(&root, info)?;
        if folder::read_shell(&root)?.signature() != shell.signature() {
            return Err(
                "its package has another shell than the rest of the program; give both one shell.toml, \
                        or name one in KERNEL_FPGA_SHELL when building"
                    .into(),
            );
        }
        shell.fits(info)?;

        let (form, stop) = match kernel_folder.join(files::OWN) {
            own if own.is_dir() && !self.description.emulated => (own, StopMethod::Cooperative),
            _ => files::generated_form(&kernel_folder, shell.stop),
        };
        self.bitstreams.check(&form)?;
        let offsets = |ports: Vec<_>| ports.into_iter().map(|port| shell.signature().offset(port)).collect();
        Ok(Plan {
            fingerprint: info.fingerprint,
            form,
            survives_reset: stop == StopMethod::Reset,
            registers: Signature::assign(&info.parameters).into_iter().map(offsets).collect(),
            images: vec![OnceLock::new(); shell.regions as usize],
        })
    }
}
