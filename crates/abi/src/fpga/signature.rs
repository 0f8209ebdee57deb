//! The padded signature that all kernels of a shell share, and where its arguments lie among the core's registers.

use super::registers::core;
use crate::{Parameter, ParameterKind};

/// How many arguments of each kind there are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// Each is an address and a length.
    pub buffers: u32,
    /// Slots of 32 bits.
    pub integers: u32,
    /// Slots of 32 bits.
    pub floats: u32,
}

/// An argument of the top function that has a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Port {
    /// A buffer's physical address, in 64 bits.
    Buffer(u32),
    /// That buffer's length in elements.
    Length(u32),
    /// An integer, a `bool`, or half of a 64-bit integer.
    Integer(u32),
    /// An `f32`, or half of the bits of an `f64`.
    Float(u32),
    /// An output: the bits of the return value's first scalar. The whole value is in the context.
    Return,
}

impl Port {
    /// The number of 32-bit registers that hold it, the low one first.
    pub fn words(self) -> u32 {
        if matches!(self, Self::Buffer(_) | Self::Return) { 2 } else { 1 }
    }
}

/// Its name in C.
impl std::fmt::Display for Port {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Buffer(index) => write!(formatter, "buffer_{index}"),
            Self::Length(index) => write!(formatter, "length_{index}"),
            Self::Integer(index) => write!(formatter, "int_{index}"),
            Self::Float(index) => write!(formatter, "float_{index}"),
            Self::Return => formatter.write_str("return_var"),
        }
    }
}

impl Signature {
    /// The least signature that holds these parameters.
    pub fn needed(parameters: &[Parameter]) -> Self {
        let mut used = Self::default();
        parameters.iter().for_each(|parameter| drop(used.take(parameter.kind)));
        used
    }

    /// The ports of each parameter: a buffer's address and length, or a scalar's words with the low one first.
    pub fn assign(parameters: &[Parameter]) -> Vec<Vec<Port>> {
        let mut used = Self::default();
        parameters.iter().map(|parameter| used.take(parameter.kind)).collect()
    }

    fn take(&mut self, kind: ParameterKind) -> Vec<Port> {
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        let ParameterKind::Scalar { ty, .. } = kind else {
            let index = next(&mut self.buffers);
            return vec![Port::Buffer(index), Port::Length(index)];
        };
        let slot = |_| match ty.is_float() {
            true => Port::Float(next(&mut self.floats)),
            false => Port::Integer(next(&mut self.integers)),
        };
        (0..ty.bits().div_ceil(32)).map(slot).collect()
    }

    /// All ports in the order of the top function's arguments, each with the offset of its first register.
    pub fn ports(self) -> impl Iterator<Item = (Port, u32)> {
        let buffers = (0..self.buffers).flat_map(|index| [Port::Buffer(index), Port::Length(index)]);
        let scalars = (0..self.integers).map(Port::Integer).chain((0..self.floats).map(Port::Float));
        // Vitis leaves one word after each argument.
        buffers.chain(scalars).chain([Port::Return]).scan(core::ARGUMENTS, |next, port| {
            Some((port, std::mem::replace(next, *next + 4 * (port.words() + 1))))
        })
    }

    /// The offset of the first register of a port that this signature has.
    pub fn offset(self, port: Port) -> u32 {
        self.ports().find(|&(other, _)| other == port).expect("the kernel fits the shell").1
    }

    /// The size of the core's register file.
    pub fn register_bytes(self) -> u32 {
        self.offset(Port::Return) + 4 * (Port::Return.words() + 1)
    }
}
