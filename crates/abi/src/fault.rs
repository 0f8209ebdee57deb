//! Faults: what a device reports where the plain function would panic.

use crate::ScalarType;
use serde::{Deserialize, Serialize};

/// The most values that one fault carries.
pub const MAX_OPERANDS: usize = 4;

/// A check that failed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fault {
    /// An index into [`crate::KernelInfo::faults`].
    pub site: u32,
    /// The bits of the values that the site's message shows. Those that it does not show are unspecified.
    pub operands: [u64; MAX_OPERANDS],
}

/// A place in the source that can fail.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FaultSite {
    /// That of code which the kernel imports. Any other is in the kernel's own.
    pub file: Option<String>,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1.
    pub column: u32,
    /// The message that Rust's panic would give.
    pub message: Vec<MessagePart>,
    /// The user's name for the buffer or array whose index is checked here.
    pub indexed: Option<String>,
    /// The calls that lead here from the kernel, innermost first.
    pub calls: Vec<Call>,
    /// Which iteration of the loop around it fails, from operands that the message leaves free. It may be empty.
    pub iteration: Vec<MessagePart>,
}

/// A call of a helper.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// The helper's name.
    pub function: String,
    /// As for a [`FaultSite`].
    pub file: Option<String>,
    /// Counted from 1.
    pub line: u32,
}

/// A piece of a fault's message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MessagePart {
    /// Shown as it is.
    Text(String),
    /// The operand with this index, shown as a value of this type.
    Operand(u8, ScalarType),
}

impl FaultSite {
    /// The message with a fault's values filled in.
    pub fn describe(&self, operands: &[u64; MAX_OPERANDS]) -> String {
        filled(&self.message, operands)
    }

    /// Likewise, what it says of the iteration.
    pub fn describe_iteration(&self, operands: &[u64; MAX_OPERANDS]) -> Option<String> {
        (!self.iteration.is_empty()).then(|| filled(&self.iteration, operands))
    }
}

fn filled(parts: &[MessagePart], operands: &[u64; MAX_OPERANDS]) -> String {
    let show = |part: &MessagePart| match part {
        MessagePart::Text(text) => text.clone(),
        MessagePart::Operand(index, ty) => ty.format(operands[usize::from(*index)]),
    };
    parts.iter().map(show).collect()
}
