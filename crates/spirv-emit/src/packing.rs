//! Loads the fields of a buffer's element up to 16 bytes at a time, since NVIDIA's compiler never merges loads.
//!
//! A pack is an aligned part of one element, so it is in bounds whenever one of its scalars is.

use crate::Flavour;
use crate::memory::Sharing;
use crate::writer::{Unique, Value, Writer, ids};
use kernel_abi::ParameterKind;
use kernel_compiler::ir::{Area, BinaryOp, Expr, ExprKind, Memory, Place, ScalarType};
use rspirv::dr::Operand;
use rspirv::spirv::{MemoryAccess, Op, Word};
use rustc_hash::FxHashMap;

const MOST_BYTES: u32 = 16;

/// The packs loaded so far in the open block, by area, id of the index, bytes in its unit, and offset in bytes.
pub(crate) type Packed = FxHashMap<(Area, Word, u32, i64), Word>;

impl Writer<'_> {
    /// Remembers how many low bits of `value` are zero. `operands` are those of `expr`, which gave it.
    pub fn note_alignment(&mut self, value: Value, expr: &Expr, operands: &[Value]) {
        let known = |operand: &Value| self.body.low_zeros.get(&operand.id).copied().unwrap_or(0);
        let zeros = match &expr.kind {
            _ if !operands[0].ty.is_integer() => 0,
            ExprKind::Binary(BinaryOp::Multiply, _, factor) => {
                known(&operands[0]) + factor.as_constant().map_or(0, u64::trailing_zeros)
            }
            ExprKind::Binary(BinaryOp::Add, ..) | ExprKind::Cast(_) if value.ty.is_integer() => {
                operands.iter().map(known).min().unwrap_or(0)
            }
            _ => 0,
        };
        if zeros > 0 {
            self.body.low_zeros.insert(value.id, zeros.min(MOST_BYTES.ilog2()));
        }
    }

    /// The scalar at `place`, if it lies at a known place in a pack of a buffer that this entry point only reads.
    pub fn load_from_pack(&mut self, place: &Place, ty: ScalarType) -> Option<Value> {
        let Memory::Area(area @ Area::Buffer(parameter)) = place.memory else { return None };
        let ParameterKind::Buffer { element_bytes, .. } = self.source.parameters[parameter as usize].kind
        else {
            return None;
        };
        if self.flavour != Flavour::Vulkan || self.body.written.contains(&area) {
            return None;
        }
        let index = self.read(place.indices[0].as_variable()?);
        let (base, offset) = self.base_and_offset(index);
        let alignment = ty.bytes() << self.body.low_zeros.get(&base.id)?;
        let bytes = 1 << (element_bytes | alignment | MOST_BYTES).trailing_zeros();
        if bytes <= ty.bytes().max(2) {
            return None;
        }
        let offset = offset * i64::from(ty.bytes());
        let within = offset.rem_euclid(bytes.into()) as u32;
        let key = (area, base.id, ty.bytes(), offset - i64::from(within));
        let pack = self.body.packed.get(&key).copied().unwrap_or_else(|| {
            let address = self.indexed_address(area, base, ty.bytes(), key.3);
            self.load_pack(address, bytes)
        });
        self.body.packed.insert(key, pack);

        let low = self.word_of_pack(pack, bytes, within / 4);
        let bits = match ty.bytes() {
            8 => {
                let high = self.word_of_pack(pack, bytes, within / 4 + 1);
                self.join_halves(low, high)
            }
            4 => low,
            _ => self.with_constant(BinaryOp::ShiftRight, low, (within % 4 * 8).into()),
        };
        Some(self.value_of_bits(bits, ty))
    }

    fn load_pack(&mut self, address: Value, bytes: u32) -> Word {
        let mut ty = self.value_type(ScalarType::U32);
        if bytes > 4 {
            ty = self.vector_type(ty, bytes / 4);
        }
        let pointer = self.physical_pointer(address, ty, Sharing::ReadOnly);
        self.result(Op::Load, ty, vec![Operand::IdRef(pointer), MemoryAccess::ALIGNED.into(), bytes.into()])
    }

    fn word_of_pack(&mut self, pack: Word, bytes: u32, word: u32) -> Value {
        let ty = self.value_type(ScalarType::U32);
        let operands = [ids(&[pack]), vec![word.into()]].concat();
        let id = if bytes == 4 { pack } else { self.result(Op::CompositeExtract, ty, operands) };
        Value { id, ty: ScalarType::U32 }
    }

    pub fn vector_type(&mut self, component: Word, length: u32) -> Word {
        self.once(Unique::Vector(component, length), |writer| {
            writer.declare(Op::TypeVector, None, vec![Operand::IdRef(component), length.into()])
        })
    }
}
