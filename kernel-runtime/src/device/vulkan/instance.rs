//! The Vulkan loader and instance.

use ash::vk;
use std::ffi::CStr;
use std::sync::{Arc, Mutex, OnceLock};

pub(super) struct Instance {
    pub raw: ash::Instance,
    pub entry: &'static ash::Entry,
}

/// It is never destroyed. That would unload the drivers, and NVIDIA's leaves a handler behind that runs when a thread ends.
static SHARED: Mutex<Option<Arc<Instance>>> = Mutex::new(None);

impl Instance {
    /// The instance that all open devices share.
    pub fn new() -> Result<Arc<Self>, String> {
        static LOADER: OnceLock<Result<ash::Entry, String>> = OnceLock::new();
        let load = || {
            // SAFETY: this runs the initialisers of the system's Vulkan loader, which is trusted.
            unsafe { ash::Entry::load() }.map_err(|error| format!("no Vulkan loader is installed ({error})"))
        };
        let entry = LOADER.get_or_init(load).as_ref().map_err(String::clone)?;

        let mut shared = crate::sync::lock(&SHARED);
        if let Some(instance) = shared.clone() {
            return Ok(instance);
        }
        // SAFETY: a query without preconditions.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }.unwrap_or_default();
        // Without this, the loader hides drivers that sit on another API, such as MoltenVK.
        let portability = ash::khr::portability_enumeration::NAME;
        let (extensions, flags) = if offers(&offered, portability) {
            (&[portability.as_ptr()][..], vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR)
        } else {
            (&[][..], vk::InstanceCreateFlags::empty())
        };
        let application =
            vk::ApplicationInfo::default().engine_name(c"kernel-runtime").api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default()
            .application_info(&application)
            .enabled_extension_names(extensions)
            .flags(flags);
        // SAFETY: `info` and all that it points to outlive the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|result| match result {
            vk::Result::ERROR_INCOMPATIBLE_DRIVER => "no Vulkan driver is installed".into(),
            other => format!("vkCreateInstance gave {other:?}"),
        })?;
        Ok(shared.insert(Arc::new(Self { raw, entry })).clone())
    }
}

pub(super) fn offers(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}
