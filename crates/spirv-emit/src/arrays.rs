//! Local arrays, workgroup arrays and constant tables, each laid out flat.

use crate::Flavour;
use crate::memory::Pointer;
use crate::writer::{Unique, Writer, ids, register_type};
use kernel_compiler::ir::{Array, ArrayId, BinaryOp, Expr, ScalarType, Storage};
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};

/// A longer table is cut into rows of this length, because an instruction has at most 65,535 words.
const TABLE_ROW: u32 = 1 << 14;

#[derive(Clone, Copy)]
pub(crate) struct ArrayHome {
    variable: Word,
    class: StorageClass,
    stored: ScalarType,
    has_rows: bool,
}

impl Writer<'_> {
    pub fn array_pointer(&mut self, array: ArrayId, indices: &[Expr]) -> Pointer {
        let home = self.array_home(array);
        let mut flat = None;
        for (axis, index) in indices.iter().enumerate() {
            let index = self.expression(index);
            let index = self.cast(index, ScalarType::U32);
            let length = self.body.arrays[array.0 as usize].0.dimensions[axis];
            flat = Some(flat.map_or(index, |outer| {
                let start = self.with_constant(BinaryOp::Multiply, outer, length.into());
                self.binary(BinaryOp::Add, start, index)
            }));
        }
        let mut flat = flat.expect("an array has a dimension");
        if home.class != StorageClass::Function {
            flat = self.seeming_to_vary(flat);
        }
        let mut chain = vec![home.variable];
        if home.has_rows {
            chain.extend(
                [BinaryOp::Divide, BinaryOp::Remainder]
                    .map(|op| self.with_constant(op, flat, TABLE_ROW.into()).id),
            );
        } else {
            chain.push(flat.id);
        }
        let element = self.stored_type(home.stored);
        Pointer {
            id: self.element_pointer(home.class, element, &chain),
            class: home.class,
            stored: home.stored,
            is_volatile: false,
        }
    }

    fn array_home(&mut self, array: ArrayId) -> ArrayHome {
        let index = array.0 as usize;
        let home = self.body.arrays[index]
            .1
            .unwrap_or_else(|| self.declare_array(&self.body.arrays[index].0.clone()));
        self.body.arrays[index].1 = Some(home);
        home
    }

    fn declare_array(&mut self, array: &Array) -> ArrayHome {
        // Workgroup memory is scarce, so there an element keeps its width.
        let is_packed = array.storage == Storage::Workgroup && self.flavour != Flavour::VulkanDescriptors;
        let element = if array.element == ScalarType::Bool { ScalarType::U8 } else { array.element };
        let stored = if is_packed { element } else { register_type(element) };
        if stored.bits() < 32 {
            self.require(if stored.bits() == 8 { Capability::Int8 } else { Capability::Int16 });
        }
        let element = self.stored_type(stored);
        let has_rows = matches!(array.storage, Storage::Constant(_)) && array.length() > TABLE_ROW;
        let row_type = self.array_type(element, if has_rows { TABLE_ROW } else { array.length() });
        let (class, ty, initializer) = match &array.storage {
            Storage::Local => {
                let variable = self.local_variable(row_type, &array.name);
                return ArrayHome { variable, class: StorageClass::Function, stored, has_rows };
            }
            Storage::Workgroup => (StorageClass::Workgroup, row_type, None),
            Storage::Constant(values) => {
                let widened =
                    |&bits| if stored.is_float() { bits } else { stored.wrap(array.element.number(bits)) };
                let mut values: Vec<Word> =
                    values.iter().map(widened).map(|bits| self.constant(stored, bits).id).collect();
                let mut ty = row_type;
                if has_rows {
                    values.resize(values.len().next_multiple_of(TABLE_ROW as usize), values[0]);
                    let rows = values.chunks(TABLE_ROW as usize);
                    values = rows
                        .map(|row| self.declare(Op::ConstantComposite, Some(row_type), ids(row)))
                        .collect();
                    ty = self.array_type(row_type, values.len() as u32);
                }
                let class =
                    if self.is_opencl() { StorageClass::UniformConstant } else { StorageClass::Private };
                (class, ty, Some(self.declare(Op::ConstantComposite, Some(ty), ids(&values))))
            }
        };
        let variable = self.global_variable(class, ty, initializer);
        match self.flavour {
            Flavour::Vulkan if initializer.is_some() => self.decorate(variable, Decoration::NonWritable, &[]),
            Flavour::LevelZero if initializer.is_some() => self.decorate(variable, Decoration::Constant, &[]),
            _ => {}
        }
        // LLVM takes a global's name for its symbol, which must not be one of the driver's.
        if !self.is_opencl() {
            self.name(variable, &array.name);
        }
        self.uses_global(variable);
        ArrayHome { variable, class, stored, has_rows }
    }

    fn array_type(&mut self, element: Word, length: u32) -> Word {
        self.once(Unique::Array(element, length), |writer| {
            let length = writer.word(length);
            writer.declare(Op::TypeArray, None, ids(&[element, length.id]))
        })
    }
}
