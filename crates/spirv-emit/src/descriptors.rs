//! Areas as descriptor-bound arrays, in the forms that other shading languages have.
//!
//! Those give a binding one type, of at least 32 bits. An area that is accessed with any other, or with several,
//! is an array of words.

use crate::Flavour;
use crate::memory::Pointer;
use crate::writer::{Unique, Value, Writer, ids};
use kernel_compiler::ir::{Area, AtomicOp, BinaryOp, Expr, ExprKind, GpuModule, Memory, Place, ScalarType};
use kernel_compiler::ir::{Statement, UnaryOp, for_each_expr, for_each_statement};
use rspirv::spirv::{Decoration, Op, StorageClass, Word};
use rustc_hash::FxHashMap;

/// The binding of `area` in descriptor set 0, in [`Flavour::VulkanDescriptors`].
pub fn binding(area: Area) -> u32 {
    match area {
        Area::Inputs => 0,
        Area::Control => 1,
        Area::Stop => 2,
        Area::Report => 3,
        Area::Context => 4,
        Area::Partials => 5,
        Area::Buffer(parameter) => 6 + parameter,
    }
}

/// The element type of each area's binding.
#[derive(Default)]
pub(crate) struct Descriptors {
    elements: FxHashMap<Area, ScalarType>,
}

impl Descriptors {
    pub fn new(module: &GpuModule, flavour: Flavour) -> Self {
        let mut descriptors = Self::default();
        for function in module.functions.iter().filter(|_| flavour == Flavour::VulkanDescriptors) {
            for_each_expr(&function.body, &mut |expr| {
                if let ExprKind::Load(place) = &expr.kind {
                    descriptors.note(place, expr.ty);
                }
            });
            for_each_statement(&function.body, &mut |statement| match statement {
                Statement::Atomic { place, result: Some(result), .. } => {
                    descriptors.note(place, function[*result].ty)
                }
                Statement::Store(place, value)
                | Statement::Atomic {
                    place,
                    op:
                        AtomicOp::Store(value) | AtomicOp::Update(_, value) | AtomicOp::CompareExchange(value, _),
                    ..
                } => descriptors.note(place, value.ty),
                _ => {}
            });
        }
        descriptors
    }

    fn note(&mut self, place: &Place, ty: ScalarType) {
        if let Memory::Area(area) = place.memory {
            let ty = if ty.bits() < 32 { ScalarType::U32 } else { crate::writer::register_type(ty) };
            if *self.elements.entry(area).or_insert(ty) != ty {
                self.elements.insert(area, ScalarType::U32);
            }
        }
    }

    fn element(&self, area: Area) -> ScalarType {
        self.elements.get(&area).copied().unwrap_or(ScalarType::U32)
    }
}

impl Writer<'_> {
    /// The area of `place`, if a `ty` there is part of one word or spans two.
    pub fn area_of_words(&self, place: &Place, ty: ScalarType) -> Option<Area> {
        let Memory::Area(area) = place.memory else { return None };
        (self.flavour == Flavour::VulkanDescriptors && self.descriptors.element(area).bits() != ty.bits())
            .then_some(area)
    }

    /// A 64-bit atomic in an array of words gets a second variable on the same binding, which only Vulkan allows.
    pub fn descriptor_pointer(&mut self, area: Area, index: Value, ty: ScalarType) -> Pointer {
        let element = self.descriptors.element(area);
        let stored = if element.bits() == ty.bits() { element } else { ty };
        let variable =
            self.once(Unique::Binding(area, stored), |writer| writer.declare_binding(area, stored));
        let chain = [variable, self.word(0).id, self.cast(index, ScalarType::U32).id];
        let (class, element) = (StorageClass::StorageBuffer, self.stored_type(stored));
        Pointer { id: self.element_pointer(class, element, &chain), class, stored, is_volatile: false }
    }

    fn declare_binding(&mut self, area: Area, stored: ScalarType) -> Word {
        let element = self.stored_type(stored);
        let array = self.declare(Op::TypeRuntimeArray, None, ids(&[element]));
        self.decorate(array, Decoration::ArrayStride, &[stored.bytes().into()]);
        let block = self.declare(Op::TypeStruct, None, ids(&[array]));
        self.decorate(block, Decoration::Block, &[]);
        self.decorate_member(block, 0, Decoration::Offset, &[0u32.into()]);
        let variable = self.global_variable(StorageClass::StorageBuffer, block, None);
        self.decorate(variable, Decoration::DescriptorSet, &[0u32.into()]);
        self.decorate(variable, Decoration::Binding, &[binding(area).into()]);
        if self.is_read_only(area) {
            self.decorate(variable, Decoration::NonWritable, &[]);
        }
        let name = match area {
            Area::Buffer(parameter) => self.source.parameters[parameter as usize].name.clone(),
            _ => format!("{area:?}").to_lowercase(),
        };
        self.name(variable, &name);
        self.name(block, &format!("{name}_buffer"));
        variable
    }

    /// The two words of the 64-bit element at `index`.
    fn word_pair(&mut self, area: Area, index: Value) -> [Pointer; 2] {
        let low = self.with_constant(BinaryOp::Multiply, index, 2);
        let high = self.with_constant(BinaryOp::Add, low, 1);
        [low, high].map(|index| self.descriptor_pointer(area, index, ScalarType::U32))
    }

    /// The word that holds the narrow element at `index`, and the element's first bit in it.
    fn word_part(&mut self, area: Area, index: Value, ty: ScalarType) -> (Pointer, Value) {
        let per_word = u64::from(4 / ty.bytes());
        let [word, part] =
            [BinaryOp::Divide, BinaryOp::Remainder].map(|op| self.with_constant(op, index, per_word));
        let part = self.cast(part, ScalarType::U32);
        let first_bit = self.with_constant(BinaryOp::Multiply, part, u64::from(ty.bytes() * 8));
        (self.descriptor_pointer(area, word, ScalarType::U32), first_bit)
    }

    pub fn load_from_words(&mut self, area: Area, index: &Expr, ty: ScalarType) -> Value {
        let index = self.expression(index);
        let bits = if ty.bits() == 64 {
            let [low, high] =
                self.word_pair(area, index).map(|word| self.load_through(word, ScalarType::U32));
            self.join_halves(low, high)
        } else {
            let (word, first_bit) = self.word_part(area, index, ty);
            let word = self.load_through(word, ScalarType::U32);
            let lowered = self.binary(BinaryOp::ShiftRight, word, first_bit);
            self.cast(lowered, ScalarType::integer(ty.bytes() * 8, false))
        };
        self.value_of_bits(bits, ty)
    }

    pub fn store_to_words(&mut self, area: Area, index: &Expr, value: Value) {
        let index = self.expression(index);
        if value.ty.bits() == 64 {
            let bits = self.bitcast(value, ScalarType::U64);
            for (word, half) in self.word_pair(area, index).into_iter().zip(self.halves(bits)) {
                self.store_through(word, half);
            }
            return;
        }
        // Other invocations may be storing the word's other parts.
        let (word, first_bit) = self.word_part(area, index, value.ty);
        let bits = self.cast(value, ScalarType::integer(value.ty.bytes() * 8, false));
        let parts = [self.word(bits.ty.mask() as u32), self.cast(bits, ScalarType::U32)];
        let [mask, bits] = parts.map(|part| self.binary(BinaryOp::ShiftLeft, part, first_bit));
        let others = self.integer_unary(UnaryOp::Not, mask);
        self.atomic_instruction(word, Op::AtomicAnd, &[others]);
        self.atomic_instruction(word, Op::AtomicOr, &[bits]);
    }
}
