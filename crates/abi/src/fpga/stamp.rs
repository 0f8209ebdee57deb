//! How a bitstream says which shell and region it is for: in the 32-bit `UserID` that the Tcl gives it.

use super::Shell;

/// The fields of a `UserID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// A hash of the shell's description.
    pub shell: u32,
    /// Chosen when the static design is routed, because a partial bitstream fits only that one routing.
    pub routing: u32,
    /// The region of a partial bitstream, or [`Self::WHOLE`].
    pub region: u32,
}

impl Stamp {
    /// The lowest bit of [`Self::shell`].
    pub const SHELL_SHIFT: u32 = 17;
    /// The lowest bit of [`Self::routing`].
    pub const ROUTING_SHIFT: u32 = 5;
    /// The region of a full bitstream.
    pub const WHOLE: u32 = (1 << Self::ROUTING_SHIFT) - 1;

    /// The hash of [`Shell::static_design`]. It is never all ones, as in an unset `UserID`.
    pub fn hash(shell: &Shell) -> u32 {
        let modulus = 32749; // The largest prime that fits.
        shell.static_design().into_iter().fold(1, |hash, byte| (hash * 257 + u32::from(byte)) % modulus)
    }

    /// Splits a `UserID`.
    pub fn from_bits(bits: u32) -> Self {
        let low = bits & ((1 << Self::SHELL_SHIFT) - 1);
        Self {
            shell: bits >> Self::SHELL_SHIFT,
            routing: low >> Self::ROUTING_SHIFT,
            region: low & Self::WHOLE,
        }
    }

    /// The `UserID`.
    pub fn bits(self) -> u32 {
        self.shell << Self::SHELL_SHIFT | self.routing << Self::ROUTING_SHIFT | self.region
    }
}
