//! The module under construction: ids, types, constants and instructions.

use crate::Flavour;
use crate::descriptors::Descriptors;
use crate::library::Library;
use crate::statement::Body;
use kernel_compiler::ir::{GpuModule, ScalarType};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{AddressingModel, Capability, Decoration, MemoryModel, Op, StorageClass, Word};
use rustc_hash::FxHashMap;

/// A scalar in a register. An integer of 8 or 16 bits is held extended to 32, as its sign says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Value {
    pub id: Word,
    pub ty: ScalarType,
}

/// A declaration that a module holds only once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Unique {
    Void,
    Scalar(ScalarType),
    Vector(Word, u32),
    Pointer(StorageClass, Word),
    Array(Word, u32),
    Function(Word, Vec<Word>),
    Constant(Word, u64),
    Specialization(u32),
    BuiltIn(rspirv::spirv::BuiltIn),
    Cell(Word, crate::memory::Sharing),
    Binding(kernel_compiler::ir::Area, ScalarType),
}

pub(crate) struct Writer<'a> {
    pub source: &'a GpuModule,
    pub flavour: Flavour,
    pub module: dr::Module,
    /// The function being written.
    pub body: Body<'a>,
    pub library: Library,
    pub descriptors: Descriptors,
    /// The values that a driver can work out as it compiles: constants, with their registers' bits, and what is made
    /// only of constants and specialisations.
    pub foreseen: FxHashMap<Word, Option<u64>>,
    /// `GLSL.std.450` or `OpenCL.std`.
    extended_set: Word,
    next_id: Word,
    unique: FxHashMap<Unique, Word>,
    /// By opcode. rspirv searches its whole grammar for each new instruction, which is slow in a debug build.
    blanks: Vec<Option<Instruction>>,
}

/// The type of the register that holds a `ty`.
pub(crate) fn register_type(ty: ScalarType) -> ScalarType {
    if ty.is_integer() { ScalarType::integer(ty.bits().max(32), ty.is_signed()) } else { ty }
}

pub(crate) fn ids(ids: &[Word]) -> Vec<Operand> {
    ids.iter().map(|&id| Operand::IdRef(id)).collect()
}

impl<'a> Writer<'a> {
    pub fn new(source: &'a GpuModule, flavour: Flavour) -> Self {
        let mut writer = Self {
            source,
            flavour,
            module: dr::Module::new(),
            body: Body::default(),
            library: Library::default(),
            descriptors: Descriptors::new(source, flavour),
            foreseen: FxHashMap::default(),
            extended_set: 1,
            next_id: 2,
            unique: FxHashMap::default(),
            blanks: Vec::new(),
        };
        let (capabilities, addressing): (&[Capability], _) = match flavour {
            Flavour::Vulkan => (
                &[Capability::Shader, Capability::PhysicalStorageBufferAddresses],
                AddressingModel::PhysicalStorageBuffer64,
            ),
            Flavour::VulkanDescriptors => (&[Capability::Shader], AddressingModel::Logical),
            Flavour::LevelZero => (&[Capability::Addresses, Capability::Kernel], AddressingModel::Physical64),
        };
        capabilities.iter().for_each(|&capability| writer.require(capability));
        let (set, model) = match writer.is_opencl() {
            true => ("OpenCL.std", MemoryModel::OpenCL),
            false => ("GLSL.std.450", MemoryModel::GLSL450),
        };
        let import = writer.instruction(Op::ExtInstImport, None, Some(writer.extended_set), vec![set.into()]);
        writer.module.ext_inst_imports.push(import);
        let model = writer.instruction(Op::MemoryModel, None, None, vec![addressing.into(), model.into()]);
        writer.module.memory_model = Some(model);
        writer
    }

    pub fn finish(mut self) -> Vec<u32> {
        let mut header = dr::ModuleHeader::new(self.next_id);
        let minor = match self.flavour {
            Flavour::Vulkan => 5,
            Flavour::VulkanDescriptors => 3,
            Flavour::LevelZero => 2,
        };
        header.set_version(1, minor);
        self.module.header = Some(header);
        self.module.assemble()
    }

    pub fn is_opencl(&self) -> bool {
        self.flavour == Flavour::LevelZero
    }

    pub fn id(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn instruction(
        &mut self,
        op: Op,
        ty: Option<Word>,
        id: Option<Word>,
        operands: Vec<Operand>,
    ) -> Instruction {
        if self.blanks.len() <= op as usize {
            self.blanks.resize(op as usize + 1, None);
        }
        let blank =
            self.blanks[op as usize].get_or_insert_with(|| Instruction::new(op, None, None, Vec::new()));
        Instruction { class: blank.class, result_type: ty, result_id: id, operands }
    }

    pub fn require(&mut self, capability: Capability) {
        let operand = Operand::Capability(capability);
        if !self.module.capabilities.iter().any(|declared| declared.operands[0] == operand) {
            let instruction = self.instruction(Op::Capability, None, None, vec![operand]);
            self.module.capabilities.push(instruction);
        }
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, extra: &[Operand]) {
        let operands = [&[Operand::IdRef(target), decoration.into()], extra].concat();
        let instruction = self.instruction(Op::Decorate, None, None, operands);
        self.module.annotations.push(instruction);
    }

    pub fn decorate_member(&mut self, target: Word, member: u32, decoration: Decoration, extra: &[Operand]) {
        let operands = [&[Operand::IdRef(target), member.into(), decoration.into()], extra].concat();
        let instruction = self.instruction(Op::MemberDecorate, None, None, operands);
        self.module.annotations.push(instruction);
    }

    /// Names `target` for readers of the disassembly and of the exports.
    pub fn name(&mut self, target: Word, name: &str) {
        if !name.is_empty() {
            let name: String = name.chars().take(64).collect();
            let instruction =
                self.instruction(Op::Name, None, None, vec![Operand::IdRef(target), name.into()]);
            self.module.debug_names.push(instruction);
        }
    }

    /// Adds a type, constant or global variable.
    pub fn declare(&mut self, op: Op, ty: Option<Word>, operands: Vec<Operand>) -> Word {
        let id = self.id();
        let instruction = self.instruction(op, ty, Some(id), operands);
        self.module.types_global_values.push(instruction);
        id
    }

    /// What `make` gave the first time that `key` was asked for.
    pub fn once(&mut self, key: Unique, make: impl FnOnce(&mut Self) -> Word) -> Word {
        if let Some(&id) = self.unique.get(&key) {
            return id;
        }
        let id = make(self);
        self.unique.insert(key, id);
        id
    }

    /// The type of a `ty` in a register.
    pub fn value_type(&mut self, ty: ScalarType) -> Word {
        self.stored_type(register_type(ty))
    }

    /// The type of exactly the width of `ty`. Whoever asks for 8 or 16 bits declares the capability.
    pub fn stored_type(&mut self, ty: ScalarType) -> Word {
        let signed = ty.is_signed() && !self.is_opencl();
        let ty = if ty.is_integer() { ScalarType::integer(ty.bits(), signed) } else { ty };
        self.once(Unique::Scalar(ty), |writer| {
            if ty.bits() == 64 {
                writer.require(if ty.is_float() { Capability::Float64 } else { Capability::Int64 });
            }
            match ty {
                ScalarType::Bool => writer.declare(Op::TypeBool, None, vec![]),
                _ if ty.is_float() => writer.declare(Op::TypeFloat, None, vec![ty.bits().into()]),
                _ => writer.declare(Op::TypeInt, None, vec![ty.bits().into(), u32::from(signed).into()]),
            }
        })
    }

    pub fn uses_type(&self, ty: ScalarType) -> bool {
        self.unique.contains_key(&Unique::Scalar(ty))
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.once(Unique::Pointer(class, pointee), |writer| {
            writer.declare(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
        })
    }

    pub fn global_variable(&mut self, class: StorageClass, ty: Word, initializer: Option<Word>) -> Word {
        let pointer = self.pointer_type(class, ty);
        let operands = [class.into()].into_iter().chain(initializer.map(Operand::IdRef)).collect();
        self.declare(Op::Variable, Some(pointer), operands)
    }

    pub fn constant(&mut self, ty: ScalarType, bits: u64) -> Value {
        let bits = if ty.is_integer() { register_type(ty).wrap(ty.number(bits)) } else { bits };
        let type_id = self.value_type(ty);
        let id = self.once(Unique::Constant(type_id, bits), |writer| match ty.bits() {
            1 => writer.declare(
                if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue },
                Some(type_id),
                vec![],
            ),
            64 => writer.declare(Op::Constant, Some(type_id), vec![Operand::LiteralBit64(bits)]),
            _ => writer.declare(Op::Constant, Some(type_id), vec![Operand::LiteralBit32(bits as u32)]),
        });
        self.foreseen.insert(id, Some(bits));
        Value { id, ty }
    }

    pub fn word(&mut self, value: u32) -> Value {
        self.constant(ScalarType::U32, value.into())
    }

    /// Appends an instruction that has no result.
    pub fn effect(&mut self, op: Op, operands: Vec<Operand>) {
        let instruction = self.instruction(op, None, None, operands);
        self.body.code.push(instruction);
    }

    /// Appends an instruction whose result has the type with id `ty`.
    pub fn result(&mut self, op: Op, ty: Word, operands: Vec<Operand>) -> Word {
        let id = self.id();
        let instruction = self.instruction(op, Some(ty), Some(id), operands);
        self.body.code.push(instruction);
        id
    }

    /// Appends an instruction from scalars to a scalar.
    pub fn operation(&mut self, op: Op, ty: ScalarType, operands: &[Value]) -> Value {
        let type_id = self.value_type(ty);
        let id =
            self.result(op, type_id, operands.iter().map(|operand| Operand::IdRef(operand.id)).collect());
        self.made_of(Value { id, ty }, operands)
    }

    /// Appends an instruction of the flavour's extended set, whose result has its first operand's type.
    pub fn extended(&mut self, number: u32, operands: &[Value]) -> Value {
        let ty = operands[0].ty;
        let type_id = self.value_type(ty);
        let mut all = vec![Operand::IdRef(self.extended_set), Operand::LiteralExtInstInteger(number)];
        all.extend(operands.iter().map(|operand| Operand::IdRef(operand.id)));
        let id = self.result(Op::ExtInst, type_id, all);
        self.made_of(Value { id, ty }, operands)
    }

    fn made_of(&mut self, result: Value, operands: &[Value]) -> Value {
        if !operands.is_empty() && operands.iter().all(|&operand| self.is_foreseen(operand)) {
            self.foreseen.insert(result.id, None);
        }
        result
    }

    pub fn is_foreseen(&self, value: Value) -> bool {
        self.foreseen.contains_key(&value.id)
    }

    /// The bits of a constant's register.
    pub fn literal(&self, value: Value) -> Option<u64> {
        *self.foreseen.get(&value.id)?
    }
}
