//! Entry points, and the values that reach them from outside.

use crate::Flavour;
use crate::statement::Body;
use crate::writer::{Unique, Value, Writer, ids};
use kernel_abi::gpu::{DIRECT_INPUT_BYTES, Entry, Input, InputField, specialization};
use kernel_compiler::ir::{
    Area, BinaryOp, Expr, Function, Memory, Place, Query, ScalarType, Statement, for_each_statement,
};
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, LinkageType, Op};
use rspirv::spirv::{StorageClass, Word};

/// An entry point's function, once it is written.
pub(crate) struct EntryFunction<'a> {
    entry: &'a Entry,
    id: Word,
    interface: Vec<Word>,
}

fn field_type(field: &InputField) -> ScalarType {
    ScalarType::integer(field.bytes * 8, false)
}

impl<'a> Writer<'a> {
    pub fn entry_function(&mut self, entry: &'a Entry, function: &Function) -> EntryFunction<'a> {
        self.body = Body::default();
        self.body.entry = Some(entry);
        for_each_statement(&function.body, &mut |statement| {
            self.body.shares_buffers |= matches!(statement, Statement::Barrier { buffers: true });
            if let Some(Memory::Area(area)) = statement.written_memory() {
                self.body.written.insert(area);
            }
        });
        let id = self.id();
        let arguments = if self.is_opencl() { DIRECT_INPUT_BYTES as usize / 8 } else { 0 };
        self.function(id, function, &vec![ScalarType::U64; arguments]);
        EntryFunction { entry, id, interface: std::mem::take(&mut self.body.interface) }
    }

    /// Comes last, when the module's float types and the library's tables are known.
    pub fn declare_entry_point(&mut self, EntryFunction { entry, id, mut interface }: EntryFunction<'_>) {
        if self.flavour == Flavour::Vulkan {
            interface.extend(&self.library.tables);
        }
        interface.sort_unstable();
        interface.dedup();
        let model = if self.is_opencl() { ExecutionModel::Kernel } else { ExecutionModel::GLCompute };
        let operands =
            [vec![model.into(), Operand::IdRef(id), entry.name.as_str().into()], ids(&interface)].concat();
        let instruction = self.instruction(Op::EntryPoint, None, None, operands);
        self.module.entry_points.push(instruction);

        self.execution_mode(id, ExecutionMode::LocalSize, &[entry.group_size, 1, 1]);
        if self.is_opencl() {
            self.execution_mode(id, ExecutionMode::ContractionOff, &[]);
        }
        for ty in [ScalarType::F32, ScalarType::F64] {
            if self.flavour == Flavour::Vulkan && self.uses_type(ty) {
                self.require(Capability::SignedZeroInfNanPreserve);
                self.execution_mode(id, ExecutionMode::SignedZeroInfNanPreserve, &[ty.bits()]);
                if !self.source.fast_math {
                    self.require(Capability::RoundingModeRTE);
                    self.execution_mode(id, ExecutionMode::RoundingModeRTE, &[ty.bits()]);
                }
            }
        }
    }

    fn execution_mode(&mut self, function: Word, mode: ExecutionMode, literals: &[u32]) {
        let mut operands = vec![Operand::IdRef(function), mode.into()];
        operands.extend(literals.iter().map(|&literal| Operand::LiteralBit32(literal)));
        let instruction = self.instruction(Op::ExecutionMode, None, None, operands);
        self.module.execution_modes.push(instruction);
    }

    /// Notes that the function uses a global variable. Before SPIR-V 1.4 an entry point lists only built-ins.
    pub fn uses_global(&mut self, variable: Word) {
        if self.flavour == Flavour::Vulkan {
            self.body.interface.push(variable);
        }
    }

    pub fn query(&mut self, query: Query, ty: ScalarType) -> Value {
        let value = match query {
            Query::LocalIndex => self.built_in(BuiltIn::LocalInvocationId, 0),
            Query::GroupIndex => self.built_in(BuiltIn::WorkgroupId, 0),
            Query::Input(input) => self.input(input),
        };
        self.value_of_bits(value, ty)
    }

    /// The same integer, which under [`specialization::HIDE_UNIFORM_ADDRESSES`] seems to differ between invocations.
    pub fn seeming_to_vary(&mut self, value: Value) -> Value {
        if self.flavour != Flavour::Vulkan {
            return value;
        }
        let zero = self.body.varying_zero.unwrap_or_else(|| self.in_prologue(Self::varying_zero));
        self.body.varying_zero = Some(zero);
        let zero = self.cast(zero, value.ty);
        self.binary(BinaryOp::Add, value, zero)
    }

    /// Dispatches lie along x. The lane is the subgroup's, since a driver folds that of a workgroup of one.
    fn varying_zero(&mut self) -> Value {
        self.require(Capability::GroupNonUniform);
        let (built_in, word) = (BuiltIn::SubgroupLocalInvocationId, self.value_type(ScalarType::U32));
        let variable = self.built_in_variable(built_in, word);
        let lane = Value { id: self.result(Op::Load, word, ids(&[variable])), ty: ScalarType::U32 };
        let group_y = self.built_in(BuiltIn::WorkgroupId, 1);
        let unknown = self.binary(BinaryOp::And, lane, group_y);
        let is_wanted = self.specialization_constant(specialization::HIDE_UNIFORM_ADDRESSES);
        self.binary(BinaryOp::Multiply, unknown, is_wanted)
    }

    pub fn built_in(&mut self, built_in: BuiltIn, axis: u32) -> Value {
        let ty = if self.is_opencl() { ScalarType::U64 } else { ScalarType::U32 };
        let component = self.value_type(ty);
        let triple = self.vector_type(component, 3);
        let variable = self.built_in_variable(built_in, triple);
        let all = self.result(Op::Load, triple, ids(&[variable]));
        Value { id: self.result(Op::CompositeExtract, component, vec![Operand::IdRef(all), axis.into()]), ty }
    }

    fn built_in_variable(&mut self, built_in: BuiltIn, ty: Word) -> Word {
        let variable = self.once(Unique::BuiltIn(built_in), |writer| {
            let variable = writer.global_variable(StorageClass::Input, ty, None);
            writer.decorate(variable, Decoration::BuiltIn, &[built_in.into()]);
            if writer.is_opencl() {
                writer.require(Capability::Linkage);
                writer.decorate(variable, Decoration::Constant, &[]);
                let linkage = [format!("__spirv_BuiltIn{built_in:?}").into(), LinkageType::Import.into()];
                writer.decorate(variable, Decoration::LinkageAttributes, &linkage);
            }
            variable
        });
        self.body.interface.push(variable);
        variable
    }

    /// An input's field, as a `u32` or `u64`.
    pub fn input(&mut self, input: Input) -> Value {
        if let Some(&value) = self.body.inputs.get(&input) {
            return value;
        }
        let entry = self.body.entry.expect("only an entry point has inputs");
        let index = entry.inputs.iter().position(|field| field.input == input);
        let index = index.unwrap_or_else(|| panic!("entry {} has no field for {input:?}", entry.name));
        let field = &entry.inputs[index];
        let value = self.in_prologue(|writer| match writer.flavour {
            Flavour::Vulkan if field.offset < DIRECT_INPUT_BYTES => writer.push_constant(entry, index),
            Flavour::LevelZero if field.offset < DIRECT_INPUT_BYTES => {
                let mut argument = writer.body.parameters[field.offset as usize / 8];
                if !field.offset.is_multiple_of(8) {
                    argument = writer.halves(argument)[1];
                }
                writer.cast(argument, field_type(field))
            }
            _ => writer
                .load(&Place::area(Area::Inputs, Expr::word(field.offset / field.bytes)), field_type(field)),
        });
        self.body.inputs.insert(input, value);
        value
    }

    fn push_constant(&mut self, entry: &Entry, index: usize) -> Value {
        let variable = self.body.push_constants.unwrap_or_else(|| {
            let fields = || entry.inputs.iter().take_while(|field| field.offset < DIRECT_INPUT_BYTES);
            let members: Vec<Word> = fields().map(|field| self.value_type(field_type(field))).collect();
            let block = self.declare(Op::TypeStruct, None, ids(&members));
            self.decorate(block, Decoration::Block, &[]);
            for (member, field) in (0..).zip(fields()) {
                self.decorate_member(block, member, Decoration::Offset, &[field.offset.into()]);
            }
            self.global_variable(StorageClass::PushConstant, block, None)
        });
        self.body.push_constants = Some(variable);
        self.uses_global(variable);
        let ty = field_type(&entry.inputs[index]);
        let (type_id, member) = (self.value_type(ty), self.word(index as u32));
        let pointer = self.element_pointer(StorageClass::PushConstant, type_id, &[variable, member.id]);
        Value { id: self.result(Op::Load, type_id, ids(&[pointer])), ty }
    }

    /// A library function's parameter, or a kernel's `#[specialize]` argument.
    pub fn argument(&mut self, index: u32, ty: ScalarType) -> Value {
        if self.body.entry.is_none() {
            return self.body.parameters[index as usize];
        }
        let [low, high] = specialization::argument(index);
        let mut bits = self.specialization_constant(low);
        if ty.bits() == 64 {
            let high = self.specialization_constant(high);
            bits = self.join_halves(bits, high);
        }
        self.value_of_bits(bits, ty)
    }

    pub fn specialization_constant(&mut self, number: u32) -> Value {
        let type_id = self.value_type(ScalarType::U32);
        let id = self.once(Unique::Specialization(number), |writer| {
            let id = writer.declare(Op::SpecConstant, Some(type_id), vec![0u32.into()]);
            writer.decorate(id, Decoration::SpecId, &[number.into()]);
            id
        });
        self.foreseen.insert(id, None);
        Value { id, ty: ScalarType::U32 }
    }
}
