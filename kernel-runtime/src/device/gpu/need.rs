//! The optional features that modules ask for and drivers offer.

/// Something that not every device has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// A capability, by its number in the SPIR-V specification.
    Capability(u32),
    /// A floating-point execution mode, by its number, for floats of one width.
    FloatMode { mode: u32, bits: u32 },
    /// Vulkan offers these apart from those on buffers, though one capability covers both.
    WorkgroupInt64Atomics,
}

impl Need {
    pub const FLOAT64: Self = Self::Capability(10);
    pub const INT64_ATOMICS: Self = Self::Capability(12);
}
