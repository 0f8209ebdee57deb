//! Reconfiguration. Every bitstream that a load needs is read and checked before it touches a register.

use super::{Driver, Plan};
use crate::Error;
use crate::device::fpga::bitstream::Bitstream;
use crate::device::fpga::hardware::BitFile;
use kernel_abi::fpga::registers::interrupts;
use kernel_abi::fpga::{Shell, Stamp};
use std::sync::atomic::Ordering;
use std::sync::{Arc, MutexGuard};

/// The stamp and image of a file, if it is for this shell, region and routing.
pub(super) fn checked(
    file: &BitFile,
    shell: &Shell,
    region: Option<usize>,
    routing: Option<u32>,
) -> Result<(Stamp, Vec<u8>), String> {
    let check = || {
        let bitstream = Bitstream::parse(&file.bytes)?;
        let stamp = bitstream.check(shell, region)?;
        if routing.is_some_and(|routing| routing != stamp.routing) {
            return Err("it is for another build of the shell, whose routing differs".to_string());
        }
        Ok((stamp, bitstream.image()))
    };
    check().map_err(|reason| format!("bitstream {} is refused: {reason}", file.name))
}

impl Driver {
    fn image(&self, file: &BitFile, region: Option<usize>) -> Result<Vec<u8>, Error> {
        let checked = checked(file, &self.settings.shell, region, Some(self.routing));
        checked.map(|(_, image)| image).map_err(|reason| self.failed(reason))
    }

    pub(super) fn partial_image<'a>(&self, plan: &'a Plan, region: usize) -> Result<&'a [u8], Error> {
        if let Some(image) = plan.images[region].get() {
            return Ok(image);
        }
        let file = self.bitstreams.partial(&plan.form, region).map_err(|reason| self.failed(reason))?;
        let image = self.image(&file, Some(region))?;
        Ok(plan.images[region].get_or_init(|| image))
    }

    /// Loads the shell unless it is there.
    pub(super) fn require_shell(&self, _port: &MutexGuard<'_, ()>) -> Result<(), Error> {
        let configured = *self.fabric.configured.lock().unwrap();
        if configured { Ok(()) } else { self.configure_fabric(&self.shell_image) }
    }

    /// Loads one region while the others run.
    pub(super) fn load_partial(&self, region: usize, plan: &Plan) -> Result<(), Error> {
        let image = self.partial_image(plan, region)?;
        let port = self.port.lock().unwrap();
        self.require_shell(&port)?;
        self.configure_region(region, image)?;
        self.bring_up(region, plan)
    }

    /// Loads the whole fabric, on which nothing runs. There are `kernels ^ regions` full bitstreams, so where this
    /// one was not built, the shell is loaded and then each region.
    pub(super) fn load_full(&self, plans: &[(usize, Arc<Plan>)]) -> Result<(), Error> {
        let mut forms = vec![None; self.description.slots];
        plans.iter().for_each(|(region, plan)| forms[*region] = Some(plan.form.as_path()));
        let full = self.bitstreams.full(&forms).map_err(|reason| self.failed(reason))?;
        let full = full.map(|file| self.image(&file, None)).transpose()?;
        let missing = plans.iter().filter(|_| full.is_none());
        let partials = missing.map(|(region, plan)| Ok((*region, self.partial_image(plan, *region)?)));
        let partials = partials.collect::<Result<Vec<_>, Error>>()?;

        let _port = self.port.lock().unwrap();
        self.configure_fabric(full.as_ref().unwrap_or(&self.shell_image))?;
        partials.into_iter().try_for_each(|(region, image)| self.configure_region(region, image))?;
        plans.iter().try_for_each(|(region, plan)| self.bring_up(*region, plan))
    }

    fn configure_fabric(&self, image: &[u8]) -> Result<(), Error> {
        let hardware = &self.fabric.hardware;
        let mut configured = self.fabric.configured.lock().unwrap();
        *configured = false;
        self.loaded.lock().unwrap().fill(None);
        hardware
            .configure(image, false)
            .map_err(|error| self.failed(format!("a full load failed: {error}")))?;
        hardware.write(interrupts::MASTER, interrupts::MASTER_ON).map_err(|error| self.lost(error))?;
        *configured = true;
        self.taken_over.store(true, Ordering::SeqCst);
        Ok(())
    }

    fn configure_region(&self, region: usize, image: &[u8]) -> Result<(), Error> {
        self.loaded.lock().unwrap()[region] = None;
        self.region(region).park().map_err(|error| self.lost(error))?;
        let result = self.fabric.hardware.configure(image, true);
        result.map_err(|error| self.failed(format!("loading region {region} failed: {error}")))
    }

    fn bring_up(&self, region: usize, plan: &Plan) -> Result<(), Error> {
        self.region(region).release().map_err(|error| self.lost(error))?;
        self.loaded.lock().unwrap()[region] = Some(plan.fingerprint);
        Ok(())
    }
}
