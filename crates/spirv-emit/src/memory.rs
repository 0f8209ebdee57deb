//! Loads, stores and atomics, the addresses of areas and arrays, and an entry point's inputs.

use crate::flavour::{Flavour, binding};
use crate::function::{Value, Writer};
use crate::module::{Module, Sharing, Unique};
use kernel_abi::ParameterKind;
use kernel_abi::gpu::{DIRECT_INPUT_BYTES, Entry, Input};
use kernel_compiler::ir::{
    Area, Array, ArrayId, AtomicOp, Expr, Memory, Place, ReduceOp, ScalarType, Storage, VariableId,
};
use spirv::{Capability, Decoration, MemoryAccess, Op, Scope, StorageClass, Word};

/// A longer table is cut into rows of this length, because an instruction has at most 65,535 words.
const TABLE_ROW: u32 = 1 << 14;

/// The address of one scalar.
#[derive(Clone, Copy)]
pub(crate) struct Pointer {
    pub id: Word,
    class: StorageClass,
    /// The type in memory, which has the width of the one accessed.
    stored: ScalarType,
    sharing: Sharing,
}

impl Pointer {
    fn scope(self) -> Scope {
        if self.class == StorageClass::Workgroup { Scope::Workgroup } else { Scope::Device }
    }
}

impl Writer<'_, '_> {
    /// What follows the other operands of a load, or of a store.
    pub fn access_operands(&mut self, pointer: Pointer, is_store: bool) -> Vec<Word> {
        let (mut access, mut operands) = (MemoryAccess::NONE, Vec::new());
        if matches!(pointer.class, StorageClass::PhysicalStorageBuffer | StorageClass::CrossWorkgroup) {
            access |= MemoryAccess::ALIGNED;
            access.set(MemoryAccess::VOLATILE, pointer.sharing == Sharing::Volatile);
            operands.push(pointer.stored.bytes());
        }
        if self.module.has_memory_model && matches!(pointer.sharing, Sharing::Coherent | Sharing::Volatile) {
            access |= MemoryAccess::NON_PRIVATE_POINTER
                | if is_store {
                    MemoryAccess::MAKE_POINTER_AVAILABLE
                } else {
                    MemoryAccess::MAKE_POINTER_VISIBLE
                };
            operands.push(self.module.word(pointer.scope() as u32));
        }
        operands.splice(..0, (!access.is_empty()).then(|| access.bits()));
        operands
    }

    pub fn load(&mut self, place: &Place, ty: ScalarType) -> Value {
        let pointer = self.pointer(place, ty);
        let operands = [vec![pointer.id], self.access_operands(pointer, false)].concat();
        let value = self.operation(Op::Load, pointer.stored, &operands);
        self.bitcast(value, ty)
    }

    pub fn store(&mut self, place: &Place, value: &Expr) {
        let (value, pointer) = (self.expression(value), self.pointer(place, value.ty));
        let value = self.bitcast(value, pointer.stored);
        let access = self.access_operands(pointer, true);
        self.code.push(Op::Store, &[&[pointer.id, value.id], &access]);
    }

    pub fn load_words(&mut self, words: &[VariableId], place: &Place, unit: ScalarType) {
        let Memory::Area(area) = place.memory else { unreachable!("only an area is loaded in words") };
        let (word, count) = (self.module.scalar_type(ScalarType::U32), words.len() as u32);
        let ty = if count == 1 { word } else { self.module.vector_type(word, count) };
        let address = self.address(area, &place.indices[0], unit.bytes());
        let pointer = self.physical_pointer(address, ty, Sharing::ReadOnly);
        let all = self.result(Op::Load, ty, &[pointer, MemoryAccess::ALIGNED.bits(), 4 * count]);
        for (index, &variable) in (0..).zip(words) {
            let id = if count == 1 { all } else { self.result(Op::CompositeExtract, word, &[all, index]) };
            self.assign(variable, Value { id, ty: ScalarType::U32 });
        }
    }

    pub fn atomic(&mut self, place: &Place, op: &AtomicOp, result: Option<VariableId>) {
        let ty = op.ty(self.function, result);
        let earlier = match op {
            AtomicOp::Load if is_for_host(place) => self.load(place, ty),
            AtomicOp::Store(value) if is_for_host(place) => return self.store(place, value),
            _ => {
                let pointer = self.pointer(place, ty);
                let operands = self.atomic_operands(pointer, op);
                if let AtomicOp::Store(_) = op {
                    return self.effect(Op::AtomicStore, &operands);
                }
                self.module.adds_floats[usize::from(ty.bits() == 64)] |= ty.is_float();
                self.operation(atomic_opcode(op, ty), pointer.stored, &operands)
            }
        };
        if let Some(result) = result {
            let earlier = self.bitcast(earlier, ty);
            self.assign(result, earlier);
        }
    }

    fn atomic_operands(&mut self, pointer: Pointer, op: &AtomicOp) -> Vec<Word> {
        if pointer.stored.bits() == 64 {
            self.module.require(Capability::Int64Atomics);
        }
        let relaxed = self.module.word(0);
        let mut operands = vec![pointer.id, self.module.word(pointer.scope() as u32), relaxed];
        let values = match op {
            AtomicOp::Load => vec![],
            AtomicOp::Store(value) | AtomicOp::Update(_, value) => vec![value],
            AtomicOp::CompareExchange(expected, new) => {
                operands.push(relaxed);
                vec![new, expected]
            }
        };
        for value in values {
            let value = self.expression(value);
            operands.push(self.bitcast(value, pointer.stored).id);
        }
        operands
    }

    fn element_pointer(&mut self, class: StorageClass, element: Word, chain: &[Word]) -> Word {
        let ty = self.module.pointer_type(class, element);
        self.result(Op::AccessChain, ty, chain)
    }

    fn pointer(&mut self, place: &Place, stored: ScalarType) -> Pointer {
        let (index, is_volatile) = (&place.indices[0], is_for_host(place));
        let area = match place.memory {
            Memory::Array(array) => {
                let index = self.expression(index).id;
                return self.array_pointer(array, index);
            }
            Memory::Area(area) if self.module.flavour == Flavour::VulkanDescriptors => {
                return self.descriptor_pointer(area, index, stored);
            }
            Memory::Area(area) => area,
        };
        match (stored.bits(), self.module.is_opencl()) {
            (8, true) => self.module.require(Capability::Int8),
            (16, true) => self.module.require(Capability::Int16),
            (8, false) => self.module.require(Capability::StorageBuffer8BitAccess),
            (16, false) => self.module.require(Capability::StorageBuffer16BitAccess),
            _ => {}
        }
        let (address, element) = (self.address(area, index, stored.bytes()), self.module.scalar_type(stored));
        if self.module.is_opencl() {
            let class = StorageClass::CrossWorkgroup;
            let pointer_type = self.module.pointer_type(class, element);
            return Pointer {
                id: self.result(Op::ConvertUToPtr, pointer_type, &[address]),
                class,
                stored,
                sharing: if is_volatile { Sharing::Volatile } else { Sharing::Private },
            };
        }
        let sharing = match area {
            _ if is_volatile => Sharing::Volatile,
            Area::Inputs | Area::Tables => Sharing::ReadOnly,
            Area::Buffer(_) if !self.written.contains(&place.memory) => Sharing::ReadOnly,
            _ if self.shares_areas => Sharing::Coherent,
            _ => Sharing::Private,
        };
        let id = self.physical_pointer(address, element, sharing);
        Pointer { id, class: StorageClass::PhysicalStorageBuffer, stored, sharing }
    }

    fn physical_pointer(&mut self, address: Word, element: Word, sharing: Sharing) -> Word {
        let class = StorageClass::PhysicalStorageBuffer;
        let cell = cell_type(self.module, element, sharing);
        let cell_pointer = self.module.pointer_type(class, cell);
        let chain = [self.result(Op::ConvertUToPtr, cell_pointer, &[address]), self.module.word(0)];
        self.element_pointer(class, element, &chain)
    }

    /// Computed as an integer, because a driver may evaluate an access chain's offset in 32 bits.
    fn address(&mut self, area: Area, index: &Expr, bytes: u32) -> Word {
        const WIDE: ScalarType = ScalarType::U64;
        let (mut address, (base, offset)) = (self.input(Input::Address(area)).id, index.as_displaced());
        if let Some(base) = base {
            let base = self.expression(base);
            let base = if base.ty.bits() == 32 { self.bitcast(base, ScalarType::I32) } else { base };
            let factors = [self.resize(base, WIDE).id, self.module.constant(WIDE, bytes.into())];
            let distance = self.operation(Op::IMul, WIDE, &factors);
            address = self.operation(Op::IAdd, WIDE, &[address, distance.id]).id;
        }
        if offset != 0 {
            let offset = self.module.constant(WIDE, offset.wrapping_mul(bytes.into()) as u64);
            address = self.operation(Op::IAdd, WIDE, &[address, offset]).id;
        }
        address
    }

    /// A 64-bit atomic in an array of words gets a second variable on the same binding, which only Vulkan allows.
    fn descriptor_pointer(&mut self, area: Area, index: &Expr, ty: ScalarType) -> Pointer {
        let known = self.module.bindings.get(&(area, ty.bits())).copied();
        let (variable, stored) = known.unwrap_or_else(|| (declare_binding(self.module, area, ty), ty));
        self.module.bindings.insert((area, ty.bits()), (variable, stored));
        let index = self.expression(index);
        let chain = [variable, self.module.word(0), self.resize(index, ScalarType::U32).id];
        let (class, element) = (StorageClass::StorageBuffer, self.module.scalar_type(stored));
        Pointer { id: self.element_pointer(class, element, &chain), class, stored, sharing: Sharing::Private }
    }

    pub fn array_pointer(&mut self, id: ArrayId, index: Word) -> Pointer {
        let array = &self.function[id];
        let class = match array.storage {
            Storage::Local => StorageClass::Function,
            Storage::Workgroup => StorageClass::Workgroup,
            Storage::Constant(_) if self.module.is_opencl() => StorageClass::UniformConstant,
            Storage::Constant(_) => StorageClass::Private,
        };
        let variable = self.arrays[id.0 as usize].unwrap_or_else(|| self.declare_array(array, class));
        self.arrays[id.0 as usize] = Some(variable);
        let mut chain = vec![variable, index];
        if has_rows(array) {
            let operands = [chain[1], self.module.word(TABLE_ROW)];
            chain.splice(
                1..,
                [Op::UDiv, Op::UMod].map(|op| self.operation(op, ScalarType::U32, &operands).id),
            );
        }
        let element = self.module.scalar_type(array.element);
        Pointer {
            id: self.element_pointer(class, element, &chain),
            class,
            stored: array.element,
            sharing: if class == StorageClass::Workgroup { Sharing::Coherent } else { Sharing::Private },
        }
    }

    fn declare_array(&mut self, array: &Array, class: StorageClass) -> Word {
        let module = &mut *self.module;
        if array.element.bits() < 32 {
            module.require(if array.element.bits() == 8 { Capability::Int8 } else { Capability::Int16 });
        }
        let element = module.scalar_type(array.element);
        let mut ty = module.array_type(element, if has_rows(array) { TABLE_ROW } else { array.length() });
        let variable = match &array.storage {
            Storage::Local => return self.local_variable(ty, &array.name),
            Storage::Workgroup if module.flavour == Flavour::Vulkan => {
                let entry = module.source.program.entries.iter().position(|entry| Some(entry) == self.entry);
                let entry = entry.expect("only an entry point has workgroup arrays") as u32;
                let ty = module.workgroup_array_type(element, array.length(), entry);
                module.global_variable(class, ty, None)
            }
            Storage::Workgroup => module.global_variable(class, ty, None),
            Storage::Constant(values) => {
                let mut values: Vec<Word> =
                    values.iter().map(|&bits| module.constant(array.element, bits)).collect();
                if has_rows(array) {
                    values.resize(values.len().next_multiple_of(TABLE_ROW as usize), values[0]);
                    let rows = values.chunks(TABLE_ROW as usize);
                    values = rows.map(|row| module.declare(Op::ConstantComposite, ty, row)).collect();
                    ty = module.array_type(ty, values.len() as u32);
                }
                let table = module.declare(Op::ConstantComposite, ty, &values);
                let variable = module.global_variable(class, ty, Some(table));
                match module.flavour {
                    Flavour::Vulkan => module.decorate(variable, Decoration::NonWritable, &[]),
                    Flavour::LevelZero => module.decorate(variable, Decoration::Constant, &[]),
                    Flavour::VulkanDescriptors => {}
                }
                variable
            }
        };
        // LLVM takes a global's name for its symbol, which must not be one of the driver's.
        if !module.is_opencl() {
            module.name(variable, &array.name);
        }
        self.uses_global(variable);
        variable
    }

    /// An input's field, as a `u32` or `u64`.
    pub fn input(&mut self, input: Input) -> Value {
        if let Some(&value) = self.inputs.get(&input) {
            return value;
        }
        let entry = self.entry.expect("only an entry point has inputs");
        let (index, field) = entry.field(input);
        let ty = ScalarType::integer(8 * field.bytes, false);
        let value = self.in_prologue(|writer| match writer.module.flavour {
            Flavour::Vulkan if field.offset < DIRECT_INPUT_BYTES => writer.push_constant(entry, index, ty),
            Flavour::LevelZero if field.offset < DIRECT_INPUT_BYTES => {
                let mut argument = writer.parameters[field.offset as usize / 8];
                if !field.offset.is_multiple_of(8) {
                    let half = writer.module.constant(argument.ty, 32);
                    argument = writer.operation(Op::ShiftRightLogical, argument.ty, &[argument.id, half]);
                }
                writer.resize(argument, ty)
            }
            Flavour::VulkanDescriptors => {
                let word = |index| {
                    Expr::load(
                        ScalarType::U32,
                        Place::area(Area::Inputs, Expr::word(field.offset / 4 + index)),
                    )
                };
                writer.expression(&if ty.bits() == 64 {
                    Expr::join_halves([word(0), word(1)])
                } else {
                    word(0)
                })
            }
            _ => writer.load(&Place::area(Area::Inputs, Expr::word(field.offset / field.bytes)), ty),
        });
        self.inputs.insert(input, value);
        value
    }

    fn push_constant(&mut self, entry: &Entry, index: usize, ty: ScalarType) -> Value {
        let module = &mut *self.module;
        let variable = *self.push_constants.get_or_insert_with(|| {
            let fields = entry.inputs.iter().take_while(|field| field.offset < DIRECT_INPUT_BYTES);
            let members: Vec<_> = fields
                .map(|field| (module.scalar_type(ScalarType::integer(8 * field.bytes, false)), field.offset))
                .collect();
            let block = module.block_type(&members);
            module.global_variable(StorageClass::PushConstant, block, None)
        });
        let (type_id, member) = (module.scalar_type(ty), module.word(index as u32));
        self.uses_global(variable);
        let pointer = self.element_pointer(StorageClass::PushConstant, type_id, &[variable, member]);
        self.operation(Op::Load, ty, &[pointer])
    }
}

/// The host's memory may not take atomics, and a driver may make an atomic load a read-modify-write.
fn is_for_host(place: &Place) -> bool {
    matches!(place.memory, Memory::Area(Area::Stop | Area::Report))
}

fn has_rows(array: &Array) -> bool {
    matches!(array.storage, Storage::Constant(_)) && array.length() > TABLE_ROW
}

/// A block of one element, whose decorations tell the driver which caches it may use.
fn cell_type(module: &mut Module<'_>, element: Word, sharing: Sharing) -> Word {
    module.once(Unique::Cell(element, sharing), |module| {
        let cell = module.block_type(&[(element, 0)]);
        // Each access makes a pointer of its own, so `Restrict` would be false of memory that is written.
        let decorations: &[Decoration] = match sharing {
            Sharing::ReadOnly => &[Decoration::NonWritable, Decoration::Restrict],
            Sharing::Private => &[],
            // Each access says so itself.
            _ if module.has_memory_model => &[],
            Sharing::Coherent => &[Decoration::Coherent],
            Sharing::Volatile => &[Decoration::Coherent, Decoration::Volatile],
        };
        decorations.iter().for_each(|&decoration| module.decorate_member(cell, 0, decoration, &[]));
        cell
    })
}

fn declare_binding(module: &mut Module<'_>, area: Area, stored: ScalarType) -> Word {
    let element = module.scalar_type(stored);
    let array = module.declare_type(Op::TypeRuntimeArray, &[element]);
    module.decorate(array, Decoration::ArrayStride, &[stored.bytes()]);
    let block = module.block_type(&[(array, 0)]);
    let variable = module.global_variable(StorageClass::StorageBuffer, block, None);
    module.decorate(variable, Decoration::DescriptorSet, &[0]);
    module.decorate(variable, Decoration::Binding, &[binding(area)]);
    let (name, is_read_only) = match area {
        Area::Buffer(index) => {
            let parameter = &module.source.parameters[index as usize];
            (parameter.name.clone(), matches!(parameter.kind, ParameterKind::Buffer { mutable: false, .. }))
        }
        _ => (format!("{area:?}").to_lowercase(), area == Area::Inputs),
    };
    if is_read_only {
        module.decorate(variable, Decoration::NonWritable, &[]);
    }
    module.name(variable, &name);
    module.name(block, &format!("{name}_buffer"));
    variable
}

fn atomic_opcode(op: &AtomicOp, ty: ScalarType) -> Op {
    match op {
        AtomicOp::Load => Op::AtomicLoad,
        AtomicOp::Store(_) => Op::AtomicStore,
        AtomicOp::CompareExchange(..) => Op::AtomicCompareExchange,
        AtomicOp::Update(ReduceOp::Add, _) if ty.is_float() => Op::AtomicFAddEXT,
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
