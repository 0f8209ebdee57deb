//! What the runtime knows of a kernel, whatever the device.

use crate::print::PrintSite;
use crate::{ContextLayout, FaultSite, Former, Invariants, ScalarType, Scratch};
use serde::{Deserialize, Serialize};

/// A SHA-256 hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Digest(pub [u8; 32]);

impl std::fmt::Display for Digest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|byte| write!(formatter, "{byte:02x}"))
    }
}

/// A kernel's signature, context and faults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelInfo {
    /// The function's name.
    pub name: String,
    /// The kernel's meaning, without names, lines or the host's word size. Snapshots hold it.
    pub identity: Digest,
    /// The span-free IR with its names and word size. It names build artefacts.
    pub fingerprint: Digest,
    /// A launch passes one `u64` for each, in this order.
    pub parameters: Vec<Parameter>,
    /// What the last of those are, which the runtime supplies.
    pub scratch: Vec<Scratch>,
    /// Another kernel whose snapshots it takes.
    pub former: Option<Box<Former>>,
    /// Where the position and the live variables are kept.
    pub context: ContextLayout,
    /// What must hold of a saved state before it is run.
    pub invariants: Invariants,
    /// Indexed by [`crate::Fault::site`].
    pub faults: Vec<FaultSite>,
    /// What the records of its log name.
    pub prints: Vec<PrintSite>,
}

impl KernelInfo {
    /// The index of the parameter that is its [log](crate::print), if it prints.
    pub fn log(&self) -> Option<usize> {
        (!self.prints.is_empty()).then(|| self.parameters.len() - self.scratch.len() - 1)
    }
}

/// A buffer or one scalar. A struct, tuple or array passed by value is one parameter for each scalar in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// The user's name, with a suffix for a part of an aggregate.
    pub name: String,
    /// What is passed.
    pub kind: ParameterKind,
}

/// What a parameter's argument holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ParameterKind {
    /// The argument is the scalar's bits.
    Scalar {
        /// Its type.
        ty: ScalarType,
        /// Whether it is marked `#[specialize]`.
        specialize: bool,
    },
    /// The argument is the buffer's length in elements.
    Buffer {
        /// The size of one element.
        element_bytes: u32,
        /// Whether the kernel takes it by `&mut`.
        mutable: bool,
    },
}

/// Where a value that is fixed for a whole parallel loop is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Source {
    /// The argument with this index.
    Argument(u32),
    /// The scalar slot at this byte offset in the context.
    Context(u32),
}

/// The arguments and context of a task that stands at the head of a parallel loop.
#[derive(Clone, Copy, Debug)]
pub struct LaunchValues<'a> {
    /// One for each parameter.
    pub arguments: &'a [u64],
    /// The context's bytes.
    pub context: &'a [u8],
}

impl LaunchValues<'_> {
    /// The bits of a value of type `ty`.
    pub fn get(&self, source: Source, ty: ScalarType) -> u64 {
        match source {
            Source::Argument(index) => self.arguments[index as usize] & ty.mask(),
            Source::Context(offset) => crate::context::read_scalar(self.context, offset, ty),
        }
    }
}
