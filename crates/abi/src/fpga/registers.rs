//! The shell's register map. Offsets are in bytes, and every access is one aligned 32-bit word.

/// The physical address of the window that holds all else: the start of the Zynq's first AXI master port.
pub const WINDOW: u32 = 0x4000_0000;
/// The size of each block of registers.
pub const BLOCK_BYTES: u32 = 0x1_0000;
/// The most regions that a shell may have.
pub const MAX_REGIONS: u32 = 16;
/// The largest context RAM.
pub const MAX_CONTEXT_BYTES: u32 = 0x10_0000;
/// The distance between regions in the window. The interrupt controller lies before the first.
pub const REGION_STRIDE: u32 = 2 * MAX_CONTEXT_BYTES;
/// The name of the UIO device that maps the window and delivers the interrupt.
pub const UIO_NAME: &str = "kernel-shell";
/// The name of the u-dma-buf device that holds the buffers.
pub const MEMORY_NAME: &str = "kernel-memory";

/// The offset in the window of a region's blocks.
pub fn region(index: usize) -> u32 {
    (index as u32 + 1) * REGION_STRIDE
}

/// The size of the window.
pub fn window_bytes(regions: u32) -> u32 {
    region(regions as usize)
}

/// The AXI interrupt controller, at the start of the window. Input `n` is region `n`'s interrupt, a level.
pub mod interrupts {
    /// The inputs that have been high since they were last acknowledged.
    pub const STATUS: u32 = 0x00;
    /// The status of the enabled inputs.
    pub const PENDING: u32 = 0x04;
    /// The enabled inputs.
    pub const ENABLE: u32 = 0x08;
    /// Writing a one clears that status bit.
    pub const ACKNOWLEDGE: u32 = 0x0c;
    /// Writing a one enables that input.
    pub const SET_ENABLE: u32 = 0x10;
    /// Writing a one disables that input.
    pub const CLEAR_ENABLE: u32 = 0x14;
    /// Nothing is latched or signalled until this holds [`MASTER_ON`].
    pub const MASTER: u32 = 0x1c;
    /// Enables the output and the hardware inputs.
    pub const MASTER_ON: u32 = 3;
}

/// The registers of the Vitis HLS core in a region. They must not be touched while it is decoupled or in reset.
pub mod core {
    /// Where the block lies in its region.
    pub const BLOCK: u32 = 0;
    /// Holds [`START`], [`DONE`] and [`IDLE`].
    pub const CONTROL: u32 = 0x00;
    /// Bit 0 gates the interrupt. Reset clears it.
    pub const GLOBAL_ENABLE: u32 = 0x04;
    /// Bit 0 lets the end of a run set the interrupt status. Reset clears it.
    pub const INTERRUPT_ENABLE: u32 = 0x08;
    /// Bit 0 is set by the end of a run. Writing a one toggles it.
    pub const INTERRUPT_STATUS: u32 = 0x0c;
    /// Where the first argument lies. See [`crate::fpga::Signature::ports`].
    pub const ARGUMENTS: u32 = 0x10;

    /// Written to start a run.
    pub const START: u32 = 1;
    /// Set by the end of a run, and cleared by reading.
    pub const DONE: u32 = 2;
    /// Set while nothing runs.
    pub const IDLE: u32 = 4;
}

/// The AXI GPIO block that drives a region's control lines.
pub mod lines {
    /// Where the block lies in its region.
    pub const BLOCK: u32 = super::BLOCK_BYTES;
    /// Holds [`ISOLATE`], [`DECOUPLE`] and [`RESET`]. A full load sets all three.
    pub const OUTPUTS: u32 = 0x0;
    /// Holds [`DRAINED`].
    pub const INPUTS: u32 = 0x8;

    /// Cuts the core off from its context RAM and asks the AXI shutdown manager to take no new transfer. Both
    /// happen at once, so that no commit can cover a dropped write and no write can follow a dropped commit.
    pub const ISOLATE: u32 = 1;
    /// Clamps the core's buses and its interrupt. Only once it is drained.
    pub const DECOUPLE: u32 = 2;
    /// Holds the core in reset. Only once it is drained.
    pub const RESET: u32 = 4;
    /// All three outputs.
    pub const PARKED: u32 = ISOLATE | DECOUPLE | RESET;
    /// The shutdown manager has no transfer open.
    pub const DRAINED: u32 = 1;
}

/// Where the context RAM lies in its region. See [`super::context_ram`].
pub const CONTEXT_BLOCK: u32 = MAX_CONTEXT_BYTES;
