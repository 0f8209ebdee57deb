//! What the driver needs of a board or of the emulator.

use super::memory::Pool;
use std::io;
use std::path::Path;
use std::sync::Arc;

/// An opened board or emulator.
pub(super) struct Platform {
    pub kind: &'static str,
    pub emulated: bool,
    pub hardware: Box<dyn Hardware>,
    pub bitstreams: Box<dyn Bitstreams>,
    pub memory: Arc<Pool>,
}

/// The fabric, as the processor reaches it.
pub(super) trait Hardware: Send + Sync {
    /// Reads the word at this offset in the shell's window. The emulator fails where a board would hang.
    fn read(&self, offset: u32) -> io::Result<u32>;

    /// Writes the word at this offset in the shell's window.
    fn write(&self, offset: u32, word: u32) -> io::Result<()>;

    /// Blocks until the interrupt controller's output is high and gives `true`, or gives `false` once closed.
    fn wait_for_interrupt(&self) -> io::Result<bool>;

    /// Ends all waits for an interrupt, now and later.
    fn close(&self);

    /// Sends an image through the one configuration port. See [`super::bitstream::Bitstream::image`].
    fn configure(&self, image: &[u8], partial: bool) -> io::Result<()>;

    /// What only a simulation can do.
    fn simulation(&self) -> Option<&dyn Simulation> {
        None
    }
}

/// A fabric whose clock is simulated.
pub(super) trait Simulation {
    /// Has a region's next run asked to stop at this cycle, or else cut off from its memories as for a reset.
    fn stop_at(&self, region: usize, cycle: u64, cuts_off: bool) -> io::Result<()>;

    /// What was measured of a region's last run, once that has ended.
    fn last_run(&self, region: usize) -> Option<SimulatedRun>;
}

#[derive(Clone, Copy)]
pub(super) struct SimulatedRun {
    pub cycles: u64,
    /// Those since it was asked to stop, if it was.
    pub stop_cycles: Option<u64>,
    /// Whether [`Simulation::stop_at`] cut it off. Its interrupt is then raised, and it must be reset.
    pub was_cut_off: bool,
}

/// Where `.bit` files come from. A *form* is the folder of one form of one kernel.
pub(super) trait Bitstreams: Send + Sync {
    /// Says quickly why there are no bitstreams for this form, if there are none.
    fn check(&self, form: &Path) -> Result<(), String>;

    /// The partial bitstream that puts a form into a region.
    fn partial(&self, form: &Path, region: usize) -> Result<BitFile, String>;

    /// The full bitstream of the shell with empty regions.
    fn shell(&self) -> Result<BitFile, String>;

    /// The full bitstream with these forms in the regions, if there is one.
    fn full(&self, forms: &[Option<&Path>]) -> Result<Option<BitFile>, String>;
}

/// A `.bit` file that has not been checked.
pub(super) struct BitFile {
    /// For messages.
    pub name: String,
    pub bytes: Vec<u8>,
}
