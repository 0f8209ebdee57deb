//! The clients that read SPIR-V.

use kernel_compiler::ir::Area;
use kernel_compiler::target::Target;

/// The client that a module is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flavour {
    /// Vulkan 1.2, reaching memory through device addresses.
    Vulkan,
    /// Vulkan with one [`binding`] for each area, which naga can read. All inputs are read from `Area::Inputs`.
    VulkanDescriptors,
    /// Level Zero and OpenCL.
    LevelZero,
}

impl Flavour {
    /// What a kernel must be lowered for.
    pub fn target(self) -> &'static Target {
        match self {
            Self::Vulkan => &Target::VULKAN,
            Self::VulkanDescriptors => &Target::SHADING_LANGUAGES,
            Self::LevelZero => &Target::LEVEL_ZERO,
        }
    }
}

/// The binding of `area` in descriptor set 0, in [`Flavour::VulkanDescriptors`].
pub fn binding(area: Area) -> u32 {
    match area {
        Area::Inputs => 0,
        Area::Control => 1,
        Area::Stop => 2,
        Area::Report => 3,
        Area::Context => 4,
        Area::Partials => 5,
        Area::Faults => 6,
        Area::Buffer(parameter) => 7 + parameter,
        Area::Scratch | Area::Tables | Area::Marks | Area::Carries | Area::Pauses | Area::Halves => {
            unreachable!("shading languages have no {area:?}")
        }
    }
}
