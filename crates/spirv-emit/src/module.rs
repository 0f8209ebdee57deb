//! The module under construction: its sections, ids, types and constants.

use crate::flavour::Flavour;
use kernel_abi::gpu::{Change, Edit, Extra};
use kernel_compiler::ir::{Area, GpuModule, ScalarType};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Op, StorageClass, Word};

/// Instructions, as words.
#[derive(Default)]
pub(crate) struct Section(pub Vec<Word>);

impl Section {
    /// Appends an instruction whose operands are these parts, end to end.
    pub fn push(&mut self, op: Op, parts: &[&[Word]]) {
        let start = self.0.len();
        self.0.push(0);
        parts.iter().for_each(|part| self.0.extend_from_slice(part));
        self.0[start] = ((self.0.len() - start) as Word) << 16 | op as Word;
    }

    fn of(op: Op, operands: &[Word]) -> Self {
        let mut section = Self::default();
        section.push(op, &[operands]);
        section
    }

    fn bytes(&self) -> Vec<u8> {
        self.0.iter().map(|word| word.to_le_bytes()).collect::<Vec<_>>().into_flattened()
    }
}

/// A string as operands.
pub(crate) fn text(text: &str) -> Vec<Word> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(Word::from_le_bytes).collect()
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

/// A declaration that a module holds only once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Unique {
    Void,
    Vector(Word, u32),
    Pointer(StorageClass, Word),
    Array(Word, u32),
    Function(Vec<Word>),
    Constant(Word, u64),
    Setting(u32),
    BuiltIn(BuiltIn),
    Cell(Word, Sharing),
    Half,
}

/// How an entry point treats floats, on devices with and without the [`Extra`]s.
#[derive(Default)]
pub(crate) struct FloatModes {
    /// What [`Extra::StrictFloats`] replaces, and by what.
    pub loose: Section,
    pub strict: Section,
    /// For [`Extra::KeptSubnormals`] of 32 and of 64 bits.
    pub subnormals: [Section; 2],
}

/// All that belongs to one entry point, and can be cut out while another is compiled; or else to the routines.
#[derive(Default)]
pub(crate) struct Part {
    pub entry: Option<u32>,
    pub declaration: Section,
    pub execution_modes: Section,
    pub float_modes: FloatModes,
    pub functions: Section,
    names: Section,
    /// The `NoContraction` decorations, which [`Extra::StrictFloats`] makes needless and forbids.
    uncontracted: Section,
}

/// A module's words so far, and their edits.
struct Output {
    words: Section,
    edits: Vec<Edit>,
}

impl Output {
    fn position(&self) -> u32 {
        4 * self.words.0.len() as u32
    }

    fn append(&mut self, section: &Section) {
        self.words.0.extend(&section.0);
    }

    /// Appends `plain`, which is to become `with` on a device that offers `extra`, if it `is_wanted`.
    fn either(&mut self, plain: &Section, extra: Extra, with: &Section, is_wanted: bool) {
        let start = self.position();
        self.append(plain);
        if is_wanted && plain.0 != with.0 {
            self.edits
                .push(Edit { range: start..self.position(), change: Change::With(extra, with.bytes()) });
        }
    }

    /// Appends functions. Each atomic sum of floats is a mere copy on a device without them, where a setting keeps it from running.
    fn append_functions(&mut self, functions: &Section, double: Word) {
        let mut rest = &functions.0[..];
        while let Some(&first) = rest.first() {
            let instruction = rest.split_off(..(first >> 16) as usize).expect("an instruction is whole");
            match *instruction {
                [_, ty, result, .., value] if first & 0xFFFF == Op::AtomicFAddEXT as Word => {
                    let extra = Extra::FloatAtomics(if ty == double { 64 } else { 32 });
                    self.either(
                        &Section::of(Op::CopyObject, &[ty, result, value]),
                        extra,
                        &Section(instruction.into()),
                        true,
                    );
                }
                _ => self.words.0.extend(instruction),
            }
        }
    }

    /// Has `write` append a piece of each part. No edit within a piece may start at its end.
    fn each(&mut self, parts: &[Part], write: impl Fn(&mut Self, &Part)) {
        for part in parts {
            let (start, first) = (self.position(), self.edits.len());
            write(self, part);
            let range = start..self.position();
            if let Some(entry) = part.entry.filter(|_| !range.is_empty()) {
                self.edits.insert(first, Edit { range, change: Change::OnlyFor(entry) });
            }
        }
    }
}

pub(crate) struct Module<'a> {
    pub source: &'a GpuModule,
    pub flavour: Flavour,
    /// Whether it follows Vulkan's own memory model, as cooperative matrices demand.
    pub has_memory_model: bool,
    /// Whether it adds floats of 32 and of 64 bits atomically.
    pub adds_floats: [bool; 2],
    /// The last is being written.
    parts: Vec<Part>,
    /// The id of each routine so far, and the global variables that they use between them.
    pub routines: Vec<Word>,
    pub routine_globals: Vec<Word>,
    /// By area and width: the variable on its binding, and the type of that variable's elements.
    pub bindings: FxHashMap<(Area, u32), (Word, ScalarType)>,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    decorations: Section,
    globals: Section,
    /// For each workgroup array: the word of `globals` that holds its length, and its entry point.
    workgroup_lengths: Vec<(usize, u32)>,
    next_id: Word,
    /// The id of each scalar type, or zero.
    scalars: [Word; 11],
    unique: FxHashMap<Unique, Word>,
}

/// The place of `f64` among the scalar types.
const DOUBLE: usize = 10;

/// The id of `GLSL.std.450` or `OpenCL.std`.
pub(crate) const EXTENDED_SET: Word = 1;

impl<'a> Module<'a> {
    pub fn new(source: &'a GpuModule, flavour: Flavour) -> Self {
        let capabilities = match flavour {
            Flavour::Vulkan => vec![Capability::Shader, Capability::PhysicalStorageBufferAddresses],
            Flavour::VulkanDescriptors => vec![Capability::Shader],
            Flavour::LevelZero => vec![Capability::Addresses, Capability::Kernel],
        };
        Self {
            source,
            flavour,
            has_memory_model: false,
            adds_floats: [false; 2],
            parts: vec![Part::default()],
            routines: Vec::new(),
            routine_globals: Vec::new(),
            bindings: FxHashMap::default(),
            capabilities,
            extensions: Vec::new(),
            decorations: Section::default(),
            globals: Section::default(),
            workgroup_lengths: Vec::new(),
            next_id: EXTENDED_SET + 1,
            scalars: [0; _],
            unique: FxHashMap::default(),
        }
    }

    /// The module's bytes, and the edits that make use of a device's extras.
    pub fn finish(self) -> (Vec<u8>, Vec<Edit>) {
        let (minor, addressing, set, model) = match self.flavour {
            Flavour::Vulkan => {
                (5, AddressingModel::PhysicalStorageBuffer64, "GLSL.std.450", MemoryModel::GLSL450)
            }
            Flavour::VulkanDescriptors => (3, AddressingModel::Logical, "GLSL.std.450", MemoryModel::GLSL450),
            Flavour::LevelZero => (2, AddressingModel::Physical64, "OpenCL.std", MemoryModel::OpenCL),
        };
        let model = if self.has_memory_model { MemoryModel::Vulkan } else { model };
        let header = Section(vec![spirv::MAGIC_NUMBER, 1 << 16 | minor << 8, 0, self.next_id, 0]);
        let (mut out, none, parts) =
            (Output { words: header, edits: Vec::new() }, &Section::default(), &self.parts);
        let capability = |capability: Capability| Section::of(Op::Capability, &[capability as Word]);
        let is_strict = parts.iter().any(|part| !part.float_modes.strict.0.is_empty());
        let kept = [32, 64].map(Extra::KeptSubnormals);

        self.capabilities.iter().for_each(|&own| out.append(&capability(own)));
        for (index, extra) in kept.into_iter().enumerate() {
            let is_wanted = parts.iter().any(|part| !part.float_modes.subnormals[index].0.is_empty());
            out.either(none, extra, &capability(Capability::DenormPreserve), is_wanted);
        }
        let sums = [(32, Capability::AtomicFloat32AddEXT), (64, Capability::AtomicFloat64AddEXT)];
        for ((bits, own), is_wanted) in sums.into_iter().zip(self.adds_floats) {
            out.either(none, Extra::FloatAtomics(bits), &capability(own), is_wanted);
        }
        let mut controls = capability(Capability::FloatControls2);
        controls.push(Op::Extension, &[&text("SPV_KHR_float_controls2")]);
        out.either(none, Extra::StrictFloats, &controls, is_strict);
        let extension = Section::of(Op::Extension, &text("SPV_EXT_shader_atomic_float_add"));
        out.either(none, Extra::FloatAtomics(32), &extension, self.adds_floats.contains(&true));
        self.extensions.iter().for_each(|name| out.words.push(Op::Extension, &[&text(name)]));
        out.words.push(Op::ExtInstImport, &[&[EXTENDED_SET], &text(set)]);
        out.words.push(Op::MemoryModel, &[&[addressing as Word, model as Word]]);
        out.each(parts, |out, part| out.append(&part.declaration));
        out.each(parts, |out, part| {
            let FloatModes { loose, strict, subnormals } = &part.float_modes;
            kept.into_iter().zip(subnormals).for_each(|(extra, modes)| out.either(none, extra, modes, true));
            out.either(loose, Extra::StrictFloats, strict, is_strict);
            out.append(&part.execution_modes);
        });
        out.each(parts, |out, part| out.append(&part.names));
        out.each(parts, |out, part| out.either(&part.uncontracted, Extra::StrictFloats, none, is_strict));
        out.append(&self.decorations);
        for &(word, entry) in &self.workgroup_lengths {
            let start = out.position() + 4 * word as u32;
            let change = Change::Without(entry, 1u32.to_le_bytes().into());
            out.edits.push(Edit { range: start..start + 4, change });
        }
        out.append(&self.globals);
        out.each(parts, |out, part| out.append_functions(&part.functions, self.scalars[DOUBLE]));
        (out.words.bytes(), out.edits)
    }

    pub fn is_opencl(&self) -> bool {
        self.flavour == Flavour::LevelZero
    }

    pub fn id(&mut self) -> Word {
        self.next_id += 1;
        self.next_id - 1
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.capabilities.contains(&capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn extend_with(&mut self, extension: &'static str) {
        if !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
    }

    /// Starts the part of the entry point with this index.
    pub fn begin_entry(&mut self, index: u32) {
        self.parts.push(Part { entry: Some(index), ..Part::default() });
    }

    pub fn part(&mut self) -> &mut Part {
        self.parts.last_mut().expect("the routines have a part")
    }

    pub fn decorate(&mut self, target: Word, decoration: Decoration, extra: &[Word]) {
        let section = if decoration == Decoration::NoContraction {
            &mut self.part().uncontracted
        } else {
            &mut self.decorations
        };
        section.push(Op::Decorate, &[&[target, decoration as Word], extra]);
    }

    pub fn decorate_member(&mut self, target: Word, member: u32, decoration: Decoration, extra: &[Word]) {
        self.decorations.push(Op::MemberDecorate, &[&[target, member, decoration as Word], extra]);
    }

    /// Names `target` for readers of the disassembly and of the exports.
    pub fn name(&mut self, target: Word, name: &str) {
        if !name.is_empty() {
            self.part().names.push(Op::Name, &[&[target], &text(&name[..name.floor_char_boundary(64)])]);
        }
    }

    /// Adds a type.
    pub fn declare_type(&mut self, op: Op, operands: &[Word]) -> Word {
        let id = self.id();
        self.globals.push(op, &[&[id], operands]);
        id
    }

    /// Adds a constant or a global variable.
    pub fn declare(&mut self, op: Op, ty: Word, operands: &[Word]) -> Word {
        let id = self.id();
        self.globals.push(op, &[&[ty, id], operands]);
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

    /// Whoever asks for 8 or 16 bits declares the capability. OpenCL's integers have no sign.
    pub fn scalar_type(&mut self, ty: ScalarType) -> Word {
        let is_signed = ty.is_signed() && !self.is_opencl();
        let index = match ty {
            ScalarType::Bool => 8,
            ScalarType::F32 => 9,
            ScalarType::F64 => DOUBLE,
            _ => 2 * ty.bytes().ilog2() as usize + usize::from(is_signed),
        };
        if self.scalars[index] == 0 {
            if ty.bits() == 64 {
                self.require(if ty.is_float() { Capability::Float64 } else { Capability::Int64 });
            }
            self.scalars[index] = match ty {
                ScalarType::Bool => self.declare_type(Op::TypeBool, &[]),
                _ if ty.is_float() => self.declare_type(Op::TypeFloat, &[ty.bits()]),
                _ => self.declare_type(Op::TypeInt, &[ty.bits(), is_signed.into()]),
            };
        }
        self.scalars[index]
    }

    pub fn vector_type(&mut self, component: Word, length: u32) -> Word {
        self.once(Unique::Vector(component, length), |module| {
            module.declare_type(Op::TypeVector, &[component, length])
        })
    }

    pub fn array_type(&mut self, element: Word, length: u32) -> Word {
        self.once(Unique::Array(element, length), |module| {
            let length = module.word(length);
            module.declare_type(Op::TypeArray, &[element, length])
        })
    }

    /// The type of one workgroup array. Vulkan's validation counts those of every entry point against the device's limit,
    /// so it shrinks to one element while another is compiled.
    pub fn workgroup_array_type(&mut self, element: Word, length: u32, entry: u32) -> Word {
        let word = self.scalar_type(ScalarType::U32);
        let length = self.declare(Op::Constant, word, &[length]);
        self.workgroup_lengths.push((self.globals.0.len() - 1, entry));
        self.declare_type(Op::TypeArray, &[element, length])
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.once(Unique::Pointer(class, pointee), |module| {
            module.declare_type(Op::TypePointer, &[class as Word, pointee])
        })
    }

    /// A struct that is decorated as a block, with these members at these offsets.
    pub fn block_type(&mut self, members: &[(Word, u32)]) -> Word {
        let block =
            self.declare_type(Op::TypeStruct, &members.iter().map(|member| member.0).collect::<Vec<_>>());
        self.decorate(block, Decoration::Block, &[]);
        (0..)
            .zip(members)
            .for_each(|(index, member)| self.decorate_member(block, index, Decoration::Offset, &[member.1]));
        block
    }

    pub fn global_variable(&mut self, class: StorageClass, ty: Word, initializer: Option<Word>) -> Word {
        let pointer = self.pointer_type(class, ty);
        self.declare(Op::Variable, pointer, &[&[class as Word], initializer.as_slice()].concat())
    }

    pub fn constant(&mut self, ty: ScalarType, bits: u64) -> Word {
        let type_id = self.scalar_type(ty);
        self.once(Unique::Constant(type_id, bits), |module| match ty.bits() {
            1 => module.declare(if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, type_id, &[]),
            64 => module.declare(Op::Constant, type_id, &[bits as Word, (bits >> 32) as Word]),
            _ => module.declare(Op::Constant, type_id, &[bits as Word]),
        })
    }

    pub fn word(&mut self, value: u32) -> Word {
        self.constant(ScalarType::U32, value.into())
    }
}
