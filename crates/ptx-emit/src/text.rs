//! PTX under construction, with the places that the runtime may edit, and the spelling of operands and types.

use kernel_abi::gpu::{Change, Edit};
use kernel_compiler::ir::ScalarType;
use std::fmt::{self, Display};

#[derive(Default)]
pub(crate) struct Text {
    pub text: String,
    pub edits: Vec<Edit>,
}

impl Text {
    pub fn push(&mut self, text: &str) {
        self.text += text;
    }

    /// Appends what `change` may replace.
    pub fn replaceable(&mut self, text: &str, change: Change) {
        self.append(Self { text: text.into(), edits: Vec::new() }, Some(change));
    }

    /// Appends `other`, all of which `change` may replace.
    pub fn append(&mut self, other: Self, change: Option<Change>) {
        let start = self.text.len() as u32;
        self.text += &other.text;
        self.edits.extend(change.map(|change| Edit { range: start..self.text.len() as u32, change }));
        let moved = |Edit { range, change }| Edit { range: start + range.start..start + range.end, change };
        self.edits.extend(other.edits.into_iter().map(moved));
    }
}

/// A register or an immediate. An integer of 8 or 16 bits lies in a register of 32.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub ty: ScalarType,
    pub source: Source,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Register(u32),
    Argument(u32),
    Immediate(u64),
}

/// The prefix of each kind of register, and the type that it is declared with.
pub(crate) const REGISTERS: [(&str, &str); 5] =
    [("%p", "pred"), ("%r", "b32"), ("%rd", "b64"), ("%f", "f32"), ("%fd", "f64")];

/// Which of [`REGISTERS`] holds a `ty`.
pub(crate) fn register_class(ty: ScalarType) -> usize {
    match ty {
        ScalarType::Bool => 0,
        ScalarType::I64 | ScalarType::U64 => 2,
        ScalarType::F32 => 3,
        ScalarType::F64 => 4,
        _ => 1,
    }
}

pub(crate) fn register_kind(ty: ScalarType) -> (&'static str, &'static str) {
    REGISTERS[register_class(ty)]
}

/// The type in which a routine returns a `ty`, since none may return a predicate.
pub(crate) fn passed_as(ty: ScalarType) -> ScalarType {
    if ty == ScalarType::Bool { ScalarType::U32 } else { ty }
}

/// The suffix of an instruction on a `ty`.
pub(crate) fn suffix(ty: ScalarType) -> &'static str {
    match ty {
        ScalarType::Bool => "pred",
        ScalarType::I8 => "s8",
        ScalarType::I16 => "s16",
        ScalarType::I32 => "s32",
        ScalarType::I64 => "s64",
        _ => ty.name(),
    }
}

/// A path as it stands between quotes, where the assembler takes only plain ASCII and knows no escapes.
pub(crate) fn quotable(path: &str) -> String {
    path.replace('\\', "/").replace(|letter| !matches!(letter, ' '..='~') || letter == '"', "?")
}

impl Display for Operand {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.source, self.ty) {
            (Source::Register(number), ty) => {
                out.write_str(register_kind(ty).0).and_then(|()| number.fmt(out))
            }
            (Source::Argument(index), _) => write!(out, "%argument{index}"),
            (Source::Immediate(bits), ScalarType::F32) => write!(out, "0f{bits:08X}"),
            (Source::Immediate(bits), ScalarType::F64) => write!(out, "0d{bits:016X}"),
            (Source::Immediate(bits @ ..0x10000), _) => bits.fmt(out),
            (Source::Immediate(bits), _) => write!(out, "{bits:#x}"),
        }
    }
}
