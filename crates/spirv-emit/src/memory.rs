//! Loads, stores and atomics, and the addresses of areas.

use crate::Flavour;
use crate::writer::{Unique, Value, Writer, ids};
use kernel_abi::ParameterKind;
use kernel_abi::gpu::Input;
use kernel_compiler::ir::{Area, AtomicOp, BinaryOp, Expr, Memory, Place, ReduceOp, ScalarType, VariableId};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, MemoryAccess, Op, Scope, StorageClass, Word};

/// The address of one scalar.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub id: Word,
    pub class: StorageClass,
    /// The type in memory.
    pub stored: ScalarType,
    pub is_volatile: bool,
}

/// Who else touches an area while a dispatch runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sharing {
    /// Nobody writes it.
    ReadOnly,
    /// No invocation needs to see another's plain stores.
    Private,
    /// Invocations see each other's stores.
    Coherent,
    /// An access must reach memory each time, where the host may see or change it.
    Volatile,
}

impl Writer<'_> {
    pub fn load(&mut self, place: &Place, ty: ScalarType) -> Value {
        if let Some(area) = self.area_of_words(place, ty) {
            return self.load_from_words(area, &place.indices[0], ty);
        }
        if let Some(value) = self.load_from_pack(place, ty) {
            return value;
        }
        let pointer = self.pointer(place, ty, false);
        self.load_through(pointer, ty)
    }

    pub fn store(&mut self, place: &Place, value: Value) {
        if let Some(area) = self.area_of_words(place, value.ty) {
            return self.store_to_words(area, &place.indices[0], value);
        }
        let pointer = self.pointer(place, value.ty, false);
        self.store_through(pointer, value);
    }

    pub fn load_through(&mut self, pointer: Pointer, ty: ScalarType) -> Value {
        let stored = pointer.stored;
        let type_id = self.stored_type(stored);
        let id = self.result(Op::Load, type_id, [ids(&[pointer.id]), access_operands(pointer)].concat());
        let mut value = Value { id, ty: stored };
        if stored.bits() < 32 {
            value = self.operation(resize(stored), stored, &[value]);
            value = self.disguised_narrow(value);
        }
        if ty == ScalarType::Bool { self.cast(value, ty) } else { self.bitcast(value, ty) }
    }

    pub fn store_through(&mut self, pointer: Pointer, value: Value) {
        let stored = pointer.stored;
        let mut id =
            if value.ty == ScalarType::Bool { self.cast(value, stored) } else { self.bitcast(value, stored) }
                .id;
        if stored.bits() < 32 {
            let type_id = self.stored_type(stored);
            id = self.result(resize(stored), type_id, ids(&[id]));
        }
        self.effect(Op::Store, [ids(&[pointer.id, id]), access_operands(pointer)].concat());
    }

    pub fn atomic(&mut self, place: &Place, op: &AtomicOp, result: Option<VariableId>) {
        let operands: Vec<Value> = match op {
            AtomicOp::Load => vec![],
            AtomicOp::Store(value) | AtomicOp::Update(_, value) => vec![self.expression(value)],
            AtomicOp::CompareExchange(expected, new) => vec![self.expression(new), self.expression(expected)],
        };
        let ty = operands
            .first()
            .map_or_else(|| self.variable_type(result.expect("a load has a result")), |first| first.ty);
        // The host's memory may not take atomics, and a driver may make an atomic load a read-modify-write.
        let is_for_host = matches!(place.memory, Memory::Area(Area::Stop | Area::Report));
        let pointer = self.pointer(place, ty, is_for_host);
        let earlier = match op {
            _ if pointer.class == StorageClass::Function => {
                Some(self.unshared_atomic(pointer, ty, op, &operands))
            }
            AtomicOp::Load if is_for_host => Some(self.load_through(pointer, ty)),
            AtomicOp::Store(_) if is_for_host => return self.store_through(pointer, operands[0]),
            _ => self.atomic_instruction(pointer, atomic_opcode(op, ty), &operands),
        };
        if let (Some(result), Some(earlier)) = (result, earlier) {
            let earlier = self.bitcast(earlier, ty);
            self.assign(result, earlier);
        }
    }

    /// A relaxed atomic, and the earlier value unless it is a store.
    pub fn atomic_instruction(&mut self, pointer: Pointer, op: Op, operands: &[Value]) -> Option<Value> {
        if pointer.stored.bits() == 64 {
            self.require(Capability::Int64Atomics);
        }
        let scope = if pointer.class == StorageClass::Workgroup { Scope::Workgroup } else { Scope::Device };
        let (scope, relaxed) = (self.word(scope as u32), self.word(0));
        let mut all = vec![pointer.id, scope.id, relaxed.id];
        if op == Op::AtomicCompareExchange {
            all.push(relaxed.id);
        }
        all.extend(operands.iter().map(|&operand| self.bitcast(operand, pointer.stored).id));
        if op == Op::AtomicStore {
            self.effect(op, ids(&all));
            return None;
        }
        let type_id = self.value_type(pointer.stored);
        Some(Value { id: self.result(op, type_id, ids(&all)), ty: pointer.stored })
    }

    /// Vulkan has no atomics on an invocation's own arrays, where plain accesses do the same.
    fn unshared_atomic(
        &mut self,
        pointer: Pointer,
        ty: ScalarType,
        op: &AtomicOp,
        operands: &[Value],
    ) -> Value {
        let earlier = self.load_through(pointer, ty);
        let new = match op {
            AtomicOp::Load => return earlier,
            AtomicOp::Store(_) => operands[0],
            AtomicOp::Update(op, _) => self.binary((*op).into(), earlier, operands[0]),
            AtomicOp::CompareExchange(..) => {
                let is_expected = self.binary(BinaryOp::Equal, earlier, operands[1]);
                self.select(is_expected, operands[0], earlier)
            }
        };
        self.store_through(pointer, new);
        earlier
    }

    pub fn element_pointer(&mut self, class: StorageClass, element: Word, chain: &[Word]) -> Word {
        let ty = self.pointer_type(class, element);
        self.result(Op::AccessChain, ty, ids(chain))
    }

    pub fn is_read_only(&self, area: Area) -> bool {
        match area {
            Area::Buffer(index) => {
                matches!(
                    self.source.parameters[index as usize].kind,
                    ParameterKind::Buffer { mutable: false, .. }
                )
            }
            _ => area == Area::Inputs,
        }
    }

    fn pointer(&mut self, place: &Place, ty: ScalarType, is_volatile: bool) -> Pointer {
        let area = match place.memory {
            Memory::Array(array) => return self.array_pointer(array, &place.indices),
            Memory::Area(area) => area,
        };
        if self.flavour == Flavour::VulkanDescriptors {
            let index = self.expression(&place.indices[0]);
            return self.descriptor_pointer(area, index, ty);
        }
        let stored = if ty == ScalarType::Bool { ScalarType::U8 } else { ty };
        match (stored.bits(), self.is_opencl()) {
            (8, true) => self.require(Capability::Int8),
            (16, true) => self.require(Capability::Int16),
            (8, false) => self.require(Capability::StorageBuffer8BitAccess),
            (16, false) => self.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let address = self.address(area, &place.indices[0], stored.bytes());
        let element = self.stored_type(stored);
        if self.is_opencl() {
            let class = StorageClass::CrossWorkgroup;
            let pointer_type = self.pointer_type(class, element);
            let id = self.result(Op::ConvertUToPtr, pointer_type, ids(&[address.id]));
            return Pointer { id, class, stored, is_volatile };
        }
        let sharing = match area {
            _ if is_volatile => Sharing::Volatile,
            Area::Inputs => Sharing::ReadOnly,
            Area::Buffer(_) if !self.body.written.contains(&area) => Sharing::ReadOnly,
            _ if self.body.shares_buffers => Sharing::Coherent,
            _ => Sharing::Private,
        };
        let id = self.physical_pointer(address, element, sharing);
        Pointer { id, class: StorageClass::PhysicalStorageBuffer, stored, is_volatile }
    }

    pub fn physical_pointer(&mut self, address: Value, element: Word, sharing: Sharing) -> Word {
        let class = StorageClass::PhysicalStorageBuffer;
        let cell = self.cell_type(element, sharing);
        let cell_pointer = self.pointer_type(class, cell);
        let chain = [self.result(Op::ConvertUToPtr, cell_pointer, ids(&[address.id])), self.word(0).id];
        self.element_pointer(class, element, &chain)
    }

    /// Computed as an integer, because a driver may evaluate an access chain's offset in 32 bits.
    fn address(&mut self, area: Area, index: &Expr, bytes: u32) -> Value {
        if let Some(index) = index.as_constant() {
            // A constant place in any other area is in bounds whether or not control reaches it.
            let start = self.start_of(area, matches!(area, Area::Buffer(_)));
            return self.with_constant(BinaryOp::Add, start, index.wrapping_mul(bytes.into()));
        }
        let index = self.expression(index);
        let (base, offset) = self.base_and_offset(index);
        self.indexed_address(area, base, bytes, offset * i64::from(bytes))
    }

    /// The address that lies `index` times `bytes`, and then `offset` bytes, into an area.
    pub fn indexed_address(&mut self, area: Area, mut index: Value, bytes: u32, offset: i64) -> Value {
        let start = self.start_of(area, true);
        if index.ty.bits() == 32 {
            // Less its offset it may be negative, but `Place::MOST_NARROW_INDEX` keeps it from wrapping.
            index = self.bitcast(index, ScalarType::I32);
        }
        let index = self.cast(index, ScalarType::U64);
        let distance = self.with_constant(BinaryOp::Multiply, index, bytes.into());
        let address = self.binary(BinaryOp::Add, start, distance);
        if offset == 0 { address } else { self.with_constant(BinaryOp::Add, address, offset as u64) }
    }

    fn start_of(&mut self, area: Area, may_stray: bool) -> Value {
        let start = self.input(Input::Address(area));
        let start = self.cast(start, ScalarType::U64);
        if may_stray { self.seeming_to_vary(start) } else { start }
    }

    /// A block of one element, whose decorations tell the driver which caches it may use.
    fn cell_type(&mut self, element: Word, sharing: Sharing) -> Word {
        self.once(Unique::Cell(element, sharing), |writer| {
            let cell = writer.declare(Op::TypeStruct, None, ids(&[element]));
            writer.decorate(cell, Decoration::Block, &[]);
            writer.decorate_member(cell, 0, Decoration::Offset, &[0u32.into()]);
            // Each access makes a pointer of its own, so `Restrict` would be false of memory that is written.
            let decorations: &[Decoration] = match sharing {
                Sharing::ReadOnly => &[Decoration::NonWritable, Decoration::Restrict],
                Sharing::Private => &[],
                Sharing::Coherent => &[Decoration::Coherent],
                Sharing::Volatile => &[Decoration::Coherent, Decoration::Volatile],
            };
            decorations.iter().for_each(|&decoration| writer.decorate_member(cell, 0, decoration, &[]));
            cell
        })
    }
}

fn resize(ty: ScalarType) -> Op {
    if ty.is_signed() { Op::SConvert } else { Op::UConvert }
}

fn access_operands(pointer: Pointer) -> Vec<Operand> {
    if !matches!(pointer.class, StorageClass::PhysicalStorageBuffer | StorageClass::CrossWorkgroup) {
        return Vec::new();
    }
    let mut access = MemoryAccess::ALIGNED;
    access.set(MemoryAccess::VOLATILE, pointer.is_volatile);
    vec![access.into(), pointer.stored.bytes().into()]
}

fn atomic_opcode(op: &AtomicOp, ty: ScalarType) -> Op {
    match op {
        AtomicOp::Load => Op::AtomicLoad,
        AtomicOp::Store(_) => Op::AtomicStore,
        AtomicOp::CompareExchange(..) => Op::AtomicCompareExchange,
        AtomicOp::Update(ReduceOp::Add, _) => Op::AtomicIAdd,
        AtomicOp::Update(ReduceOp::Min, _) if ty.is_signed() => Op::AtomicSMin,
        AtomicOp::Update(ReduceOp::Min, _) => Op::AtomicUMin,
        AtomicOp::Update(ReduceOp::Max, _) if ty.is_signed() => Op::AtomicSMax,
        AtomicOp::Update(ReduceOp::Max, _) => Op::AtomicUMax,
        AtomicOp::Update(ReduceOp::And, _) => Op::AtomicAnd,
        AtomicOp::Update(ReduceOp::Or, _) => Op::AtomicOr,
        AtomicOp::Update(ReduceOp::Xor, _) => Op::AtomicXor,
        AtomicOp::Update(ReduceOp::Mul, _) => unreachable!("a GPU has no atomic product"),
    }
}
