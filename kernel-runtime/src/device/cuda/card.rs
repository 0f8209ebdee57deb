//! The cards that the driver shows, before they are opened.

use super::api::{Api, Failure, Status, attribute, call, version_name};
use crate::device::discovery::NVIDIA;
use crate::device::gpu::driver::Facts;
use kernel_abi::ScalarType;
use kernel_abi::gpu::Extra;
use kernel_abi::gpu::setting;
use std::ffi::CStr;

/// The oldest compute capability that the PTX is written for.
const OLDEST: (u32, u32) = (7, 0);

#[derive(Clone, Copy)]
pub(super) struct Card {
    pub api: &'static Api,
    pub device: i32,
    pub uuid: [u8; 16],
}

/// Whether the user has told the driver which cards to show.
pub(super) fn visible_devices() -> Option<String> {
    std::env::var_os("CUDA_VISIBLE_DEVICES").map(|list| list.to_string_lossy().into())
}

impl Card {
    /// In CUDA's order, so that `cuda:N` is the same card for every library in the process.
    pub fn all(api: &'static Api) -> Result<Vec<Self>, String> {
        let mut count = 0;
        // SAFETY: queries, into values of the right types. Initialising again does nothing.
        unsafe {
            match call!(api, cuInit(0)) {
                Err(Failure { status: Status::NO_DEVICE, .. }) => {}
                outcome => outcome.and_then(|()| call!(api, cuDeviceGetCount(&mut count)))?,
            }
            let card = |ordinal| {
                let mut card = Self { api, device: 0, uuid: [0; _] };
                call!(api, cuDeviceGet(&mut card.device, ordinal))?;
                call!(api, cuDeviceGetUuid_v2(&mut card.uuid, card.device))?;
                Ok(card)
            };
            match visible_devices() {
                Some(list) if count == 0 => {
                    Err(format!("CUDA_VISIBLE_DEVICES is `{list}`, which leaves no card"))
                }
                _ => (0..count).map(card).collect(),
            }
        }
    }

    pub fn attribute(&self, attribute: u32) -> Result<u32, Failure> {
        let mut value = 0;
        // SAFETY: a query.
        unsafe { call!(self.api, cuDeviceGetAttribute(&mut value, attribute, self.device)) }?;
        Ok(value as u32)
    }

    pub fn capability(&self) -> Result<(u32, u32), Failure> {
        Ok((
            self.attribute(attribute::COMPUTE_CAPABILITY_MAJOR)?,
            self.attribute(attribute::COMPUTE_CAPABILITY_MINOR)?,
        ))
    }

    pub fn facts(&self, index: usize) -> Result<Facts, String> {
        let (mut name, mut memory_bytes) = ([0; 256], 0);
        // SAFETY: queries. The name's last byte stays zero.
        unsafe {
            call!(self.api, cuDeviceGetName(name.as_mut_ptr(), name.len() as i32 - 1, self.device))?;
            call!(self.api, cuDeviceTotalMem_v2(&mut memory_bytes, self.device))?;
        }
        let model = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
        let capability @ (major, minor) = self.capability()?;
        if capability < OLDEST {
            let (least_major, least_minor) = OLDEST;
            return Err(format!(
                "{model} has compute capability {major}.{minor}, and {least_major}.{least_minor} is needed"
            ));
        }
        if self.attribute(attribute::UNIFIED_ADDRESSING)? == 0 {
            return Err(format!("{model} shares no address space with this process"));
        }
        // The driver's build tells its compilers apart within one version of CUDA. Only Linux says it here.
        let build = std::fs::read("/proc/driver/nvidia/version").unwrap_or_default();
        Ok(Facts {
            kind: super::KIND,
            index,
            hardware_id: [NVIDIA, 0],
            cache_identity: kernel_abi::encode(&(
                super::KIND,
                self.api.version,
                build,
                self.api.assembler.is_some(),
                capability,
                usize::BITS,
            )),
            model,
            driver: format!("CUDA {}, sm_{major}{minor}", version_name(self.api.version)),
            software: false,
            memory_bytes: memory_bytes as u64,
            largest_buffer: memory_bytes as u64,
            resident_invocations: self.attribute(attribute::MULTIPROCESSOR_COUNT)?
                * self.attribute(attribute::MAX_THREADS_PER_MULTIPROCESSOR)?,
            largest_group: self.attribute(attribute::MAX_THREADS_PER_BLOCK)?,
            workgroup_bytes: self.attribute(attribute::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            missing: Vec::new(),
            // Only host memory can be mapped, and polling that makes a loop 200 times slower.
            has_flag_memory: false,
            has_transfer_queue: true,
            has_urgent_queue: true,
            compiles_whole_modules: false,
            promises_exact_division: true,
            frees_beside_dispatches: true,
            shows_stores_early: true,
            extras: (major >= 9 && self.api.version >= 12_030)
                .then_some(Extra::OverlappedDispatches)
                .into_iter()
                // It is a hint, which only these cards have been seen to keep to.
                .chain((capability == (9, 0) && self.api.version >= 12_030).then_some(Extra::UncachedLoads))
                .chain(match capability {
                    (9, 0) => Some(Extra::WarpgroupProducts),
                    (8.., _) => Some(Extra::WarpProducts),
                    _ => None,
                })
                .collect(),
            settings: [ScalarType::F32, ScalarType::F64]
                .map(setting::float_atomics)
                .into_iter()
                .chain([setting::NVIDIA])
                .collect(),
        })
    }
}
