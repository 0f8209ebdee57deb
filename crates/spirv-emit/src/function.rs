//! The function under construction: its instructions, its variables, and the values that reach it from outside.

use crate::flavour::Flavour;
use crate::module::{EXTENDED_SET, Module, Section, Unique, text};
use crate::variables::needing_memory;
use kernel_abi::gpu::{Entry, Input};
use kernel_compiler::ir::{
    Function, Memory, ScalarType, Statement, VariableId, any_statement, written_memories,
};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, Capability, Decoration, LinkageType, Op, StorageClass, Word};

/// A scalar in a register.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Value {
    pub id: Word,
    pub ty: ScalarType,
}

#[derive(Clone, Copy)]
enum Home {
    /// The id of the latest value.
    Id(Word),
    /// An `OpVariable`.
    Memory(Word),
}

pub(crate) struct Writer<'a, 'module> {
    pub module: &'a mut Module<'module>,
    pub function: &'a Function,
    /// `None` in a routine.
    pub entry: Option<&'a Entry>,
    pub parameters: Vec<Value>,
    /// The `OpVariable`s, which open the first block.
    pub declarations: Section,
    /// What follows them: values that hold for the whole function.
    pub prologue: Section,
    pub code: Section,
    /// The global variables that it uses.
    pub interface: Vec<Word>,
    /// The variable of each array, once it has been used.
    pub arrays: Vec<Option<Word>>,
    pub inputs: FxHashMap<Input, Value>,
    pub push_constants: Option<Word>,
    /// The memory that it may change.
    pub written: FxHashSet<Memory>,
    /// Whether invocations see each other's stores to areas.
    pub shares_areas: bool,
    homes: Vec<Home>,
}

impl<'a, 'module> Writer<'a, 'module> {
    pub fn new(module: &'a mut Module<'module>, function: &'a Function, entry: Option<&'a Entry>) -> Self {
        let mut writer = Self {
            module,
            function,
            entry,
            parameters: Vec::new(),
            declarations: Section::default(),
            prologue: Section::default(),
            code: Section::default(),
            interface: Vec::new(),
            arrays: vec![None; function.arrays.len()],
            inputs: FxHashMap::default(),
            push_constants: None,
            written: written_memories(&function.body),
            shares_areas: any_statement(&function.body, |statement| {
                *statement == Statement::Barrier { buffers: true }
            }),
            homes: Vec::new(),
        };
        for (variable, needs_memory) in function.variables.iter().zip(needing_memory(function)) {
            let ty = needs_memory.then(|| writer.module.scalar_type(variable.ty));
            let home = ty.map_or(Home::Id(0), |ty| Home::Memory(writer.local_variable(ty, &variable.name)));
            writer.homes.push(home);
        }
        writer
    }

    pub fn local_variable(&mut self, ty: Word, name: &str) -> Word {
        let (pointer, id) = (self.module.pointer_type(StorageClass::Function, ty), self.module.id());
        self.declarations.push(Op::Variable, &[&[pointer, id, StorageClass::Function as Word]]);
        self.module.name(id, name);
        id
    }

    pub fn read(&mut self, variable: VariableId) -> Value {
        let ty = self.function[variable].ty;
        match self.homes[variable.0 as usize] {
            Home::Id(id) => Value { id, ty },
            Home::Memory(pointer) => self.operation(Op::Load, ty, &[pointer]),
        }
    }

    pub fn assign(&mut self, variable: VariableId, value: Value) {
        match &mut self.homes[variable.0 as usize] {
            Home::Id(id) => *id = value.id,
            &mut Home::Memory(pointer) => self.effect(Op::Store, &[pointer, value.id]),
        }
    }

    /// Appends an instruction that has no result.
    pub fn effect(&mut self, op: Op, operands: &[Word]) {
        self.code.push(op, &[operands]);
    }

    /// Appends an instruction whose result has the type with id `ty`.
    pub fn result(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.module.id();
        self.code.push(op, &[&[ty, id], operands]);
        id
    }

    /// Appends an instruction whose result is a scalar.
    pub fn operation(&mut self, op: Op, ty: ScalarType, operands: &[Word]) -> Value {
        let type_id = self.module.scalar_type(ty);
        Value { id: self.result(op, type_id, operands), ty }
    }

    /// Appends an instruction of the flavour's extended set.
    pub fn extended(&mut self, number: u32, ty: ScalarType, operands: &[Word]) -> Value {
        self.operation(Op::ExtInst, ty, &[&[EXTENDED_SET, number], operands].concat())
    }

    /// The same bits as another type of their width.
    pub fn bitcast(&mut self, value: Value, ty: ScalarType) -> Value {
        if self.module.scalar_type(value.ty) == self.module.scalar_type(ty) {
            return Value { id: value.id, ty };
        }
        self.operation(Op::Bitcast, ty, &[value.id])
    }

    /// Rust's `as` between integers.
    pub fn resize(&mut self, mut value: Value, ty: ScalarType) -> Value {
        if value.ty.bits() != ty.bits() {
            // A narrow type takes no other instruction, so a cut goes straight to it.
            let is_signed = if ty.bits() < value.ty.bits() { ty.is_signed() } else { value.ty.is_signed() };
            let op = if is_signed { Op::SConvert } else { Op::UConvert };
            value = self.operation(op, ScalarType::integer(ty.bits(), is_signed), &[value.id]);
        }
        self.bitcast(value, ty)
    }

    /// Runs `write` with its instructions going to the start of the function.
    pub fn in_prologue<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let interrupted = std::mem::take(&mut self.code);
        let result = write(self);
        self.prologue.0.append(&mut self.code.0);
        self.code = interrupted;
        result
    }

    /// Notes that the function uses a global variable. Before SPIR-V 1.4 an entry point lists only built-ins.
    pub fn uses_global(&mut self, variable: Word) {
        if self.module.flavour == Flavour::Vulkan {
            self.interface.push(variable);
        }
    }

    /// One axis of a built-in, as a `u32`.
    pub fn built_in_axis(&mut self, built_in: BuiltIn, axis: u32) -> Value {
        let ty = if self.module.is_opencl() { ScalarType::U64 } else { ScalarType::U32 };
        let component = self.module.scalar_type(ty);
        let triple = self.module.vector_type(component, 3);
        let all = self.built_in(built_in, triple);
        let value = self.operation(Op::CompositeExtract, ty, &[all, axis]);
        self.resize(value, ScalarType::U32)
    }

    pub fn built_in(&mut self, built_in: BuiltIn, ty: Word) -> Word {
        let variable = self.module.once(Unique::BuiltIn(built_in), |module| {
            let variable = module.global_variable(StorageClass::Input, ty, None);
            module.decorate(variable, Decoration::BuiltIn, &[built_in as Word]);
            if module.is_opencl() {
                module.require(Capability::Linkage);
                module.decorate(variable, Decoration::Constant, &[]);
                let linkage =
                    [text(&format!("__spirv_BuiltIn{built_in:?}")), vec![LinkageType::Import as Word]];
                module.decorate(variable, Decoration::LinkageAttributes, &linkage.concat());
            }
            variable
        });
        self.interface.push(variable);
        self.result(Op::Load, ty, &[variable])
    }

    /// A setting, which is `unset` until the host sets it.
    pub fn setting(&mut self, number: u32, unset: u32) -> Value {
        let type_id = self.module.scalar_type(ScalarType::U32);
        let id = self.module.once(Unique::Setting(number), |module| {
            let id = module.declare(Op::SpecConstant, type_id, &[unset]);
            module.decorate(id, Decoration::SpecId, &[number]);
            id
        });
        Value { id, ty: ScalarType::U32 }
    }
}
