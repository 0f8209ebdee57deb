//! Loads, stores and atomics, and the addresses of areas and arrays.

use crate::function::Writer;
use crate::text::{Operand, register_kind, suffix};
use kernel_abi::gpu::{Change, Extra, Input};
use kernel_compiler::ir::{
    Area, ArrayId, AtomicOp, Expr, Memory, Place, ReduceOp, ScalarType, Storage, VariableId, for_each_access,
};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt::Display;

/// The name of the workgroup memory that a launch supplies.
pub(crate) const SUPPLIED: &str = "$supplied";

impl Writer<'_> {
    /// The state space of a memory.
    fn space(&self, memory: Memory) -> &'static str {
        let Memory::Array(id) = memory else { return "global" };
        match self.function[id].storage {
            Storage::Local => "local",
            Storage::Workgroup => "shared",
            // The constant bank serves a warp one address at a time.
            Storage::Constant(_) => "global",
        }
    }

    /// Loads a `ty`, into the register `to` if there is one. `order` qualifies a load that must reach memory.
    pub fn load(
        &mut self,
        place: &Place,
        ty: ScalarType,
        order: Option<&str>,
        to: Option<Operand>,
    ) -> Operand {
        let (address, space) = (self.address(place, ty), self.space(place.memory));
        let is_unchanging = matches!(place.memory, Memory::Area(Area::Tables))
            || matches!(place.memory, Memory::Area(Area::Buffer(_))) && !self.written.contains(&place.memory)
            || matches!(place.memory, Memory::Array(id) if matches!(self.function[id].storage, Storage::Constant(_)));
        let name = ["ld"]
            .into_iter()
            .chain(order)
            .chain([space])
            .chain((is_unchanging && order.is_none()).then_some("nc"))
            .chain([suffix(ty)]);
        let result = to.unwrap_or_else(|| self.register(ty));
        self.instruction(&name.collect::<Vec<_>>(), &[&result, &address]);
        result
    }

    pub fn store(&mut self, place: &Place, value: &Expr, order: Option<&str>) {
        let (operand, address) = (self.expression(value), self.address(place, value.ty));
        let name = ["st"].into_iter().chain(order).chain([self.space(place.memory), suffix(value.ty)]);
        self.instruction(&name.collect::<Vec<_>>(), &[&address, &operand]);
    }

    pub fn prefetch(&mut self, place: &Place, ty: ScalarType) {
        let address = self.address(place, ty);
        self.instruction(&["prefetch.global.L2"], &[&address]);
    }

    pub fn load_words(&mut self, words: &[VariableId], place: &Place, unit: ScalarType) {
        let address = self.address(place, unit);
        let registers =
            words.iter().map(|&word| self.variable(word).to_string()).collect::<Vec<_>>().join(", ");
        match words.len() {
            1 => self.instruction(&["ld.global.nc.u32"], &[&registers, &address]),
            count => self.instruction(
                &[&format!("ld.global.nc.v{count}.u32")],
                &[&format!("{{{registers}}}"), &address],
            ),
        }
    }

    pub fn atomic(&mut self, place: &Place, op: &AtomicOp, result: Option<VariableId>) {
        let (ty, to) = (op.ty(self.function, result), result.map(|result| self.variable(result)));
        let (bits, unsigned) = (register_kind(ty).1, suffix(ScalarType::integer(ty.bits(), false)));
        let order = match place.memory {
            Memory::Area(Area::Stop | Area::Report) => Some("volatile"),
            Memory::Area(_) => Some("relaxed.gpu"),
            // As for `poll`. No such loop waits for workgroup memory.
            Memory::Array(_) => (!self.pauses_alone).then_some("relaxed.cta"),
        };
        let (name, typed, values) = match op {
            AtomicOp::Load if self.pauses_alone && place.memory == Memory::Area(Area::Stop) => {
                return self.poll(to.expect("a poll has an answer"));
            }
            AtomicOp::Load => {
                self.load(place, ty, order, to);
                return;
            }
            AtomicOp::Store(value) => return self.store(place, value, order),
            AtomicOp::CompareExchange(expected, new) => ("cas", bits, vec![expected, new]),
            AtomicOp::Update(ReduceOp::Add, value) if ty.is_float() => ("add", suffix(ty), vec![value]),
            AtomicOp::Update(ReduceOp::Add, value) => ("add", unsigned, vec![value]),
            AtomicOp::Update(ReduceOp::Min, value) => ("min", suffix(ty), vec![value]),
            AtomicOp::Update(ReduceOp::Max, value) => ("max", suffix(ty), vec![value]),
            AtomicOp::Update(ReduceOp::And, value) => ("and", bits, vec![value]),
            AtomicOp::Update(ReduceOp::Or, value) => ("or", bits, vec![value]),
            AtomicOp::Update(ReduceOp::Xor, value) => ("xor", bits, vec![value]),
            AtomicOp::Update(ReduceOp::Mul, _) => unreachable!("a GPU has no atomic product"),
        };
        let values: Vec<_> = values.into_iter().map(|value| self.expression(value)).collect();
        let (address, to) =
            (self.address(place, ty), to.or_else(|| (name == "cas").then(|| self.register(ty))));
        let mut operands: Vec<&dyn Display> = to.iter().map(|to| to as _).collect();
        operands.push(&address);
        operands.extend(values.iter().map(|value| value as &dyn Display));
        self.instruction(
            &[if to.is_some() { "atom" } else { "red" }, self.space(place.memory), name, typed],
            &operands,
        );
    }

    /// Reads the stop flag, with a plain load if the card allows. The assembler makes a loop with an ordered access yield, and
    /// the threads that have left it then run on without the rest of their warp.
    fn poll(&mut self, to: Operand) {
        // It cannot know that the clock's top bit is zero, and so loads each time.
        let clock = self.operation(ScalarType::U64, &["mov.u64"], &[&"%clock64"]);
        let zero = self.operation(ScalarType::U64, &["shr.u64"], &[&clock, &63]);
        let flag = self.base(Memory::Area(Area::Stop));
        let address = self.operation(ScalarType::U64, &["add.u64"], &[&flag, &zero]);
        self.code.push("\tld.");
        self.code.replaceable(
            "volatile.global",
            Change::With(Extra::UncachedLoads, "global.L1::no_allocate".into()),
        );
        self.code.push(&format!(".u32 {to}, [{address}];\n"));
    }

    /// The operand for a place whose index counts in `unit`s.
    pub fn address(&mut self, place: &Place, unit: ScalarType) -> String {
        let (mut address, size) = (self.base(place.memory), unit.bytes());
        let (index, offset) = place.indices[0].as_displaced();
        if let Some(index) = index {
            let name = match (address.ty.bits(), index.ty.bits()) {
                (32, _) => "mul.lo.s32",
                (_, 32) => "mul.wide.s32",
                _ => "mul.lo.s64",
            };
            // The assembler makes one instruction of these two, and up to four of a `mad`.
            let index = self.expression(index);
            let distance = self.operation(address.ty, &[name], &[&index, &size]);
            address = self.operation(address.ty, &["add", suffix(address.ty)], &[&address, &distance]);
        }
        match offset.wrapping_mul(size.into()) {
            0 => format!("[{address}]"),
            bytes if i32::try_from(bytes).is_ok() => format!("[{address}+{bytes}]"),
            bytes => format!(
                "[{}]",
                self.operation(address.ty, &["add", suffix(address.ty)], &[&address, &format!("{bytes:#x}")])
            ),
        }
    }

    pub fn base(&mut self, memory: Memory) -> Operand {
        if let Some(&base) = self.bases.get(&memory) {
            return base;
        }
        let base = match memory {
            Memory::Area(area) => self.input(Input::Address(area)),
            Memory::Array(id) => self.declare(id),
        };
        self.bases.insert(memory, base);
        base
    }

    /// Where an array lies in the memory that a launch supplies. Those whose sizes have the most factors of two come first,
    /// so that each is as aligned as its size.
    fn supplied_offset(&self, id: ArrayId) -> u32 {
        let mut arrays = BTreeSet::new();
        for_each_access(self.function, |place, _, _| match place.memory {
            Memory::Array(own) if self.function[own].storage == Storage::Workgroup => {
                let bytes =
                    (self.function[own].length() * self.function[own].element.bytes()).next_multiple_of(4);
                arrays.insert((Reverse(bytes.trailing_zeros()), own, bytes));
            }
            _ => {}
        });
        arrays.iter().take_while(|array| array.1 != id).map(|array| array.2).sum()
    }

    /// Declares an array, and gives its address.
    fn declare(&mut self, id: ArrayId) -> Operand {
        if self.function[id].storage == Storage::Workgroup
            && self.entry.is_some_and(|entry| entry.supplied_bytes() > 0)
        {
            let place = format!("{SUPPLIED}+{}", self.supplied_offset(id));
            return self.in_prologue(|writer| writer.operation(ScalarType::U32, &["mov.u32"], &[&place]));
        }
        let (array, space, name) =
            (&self.function[id], self.space(Memory::Array(id)), format!("$array{}", id.0));
        let bytes = array.element.bytes();
        // The driver joins neighbouring accesses to workgroup memory whose alignment it knows.
        let alignment =
            if array.storage == Storage::Workgroup && array.length() * bytes >= 64 { 16 } else { bytes };
        self.declarations +=
            &format!("\t.{space} .align {alignment} .b{} {name}[{}]", 8 * bytes, array.length());
        if let Storage::Constant(values) = &array.storage {
            self.declarations += &format!(
                " = {{{}}}",
                values.iter().map(|bits| format!("{bits:#x}")).collect::<Vec<_>>().join(", ")
            );
        }
        self.declarations += ";\n";
        let ty = if array.storage == Storage::Workgroup { ScalarType::U32 } else { ScalarType::U64 };
        self.in_prologue(|writer| writer.operation(ty, &["mov", suffix(ty)], &[&name]))
    }
}
