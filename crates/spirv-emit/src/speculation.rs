//! Gives a run of `f32` divisions and square roots one branch, where each would have its own.
//!
//! A GPU rounds these correctly by refining an estimate, and branches away for rare operands. It overlaps no work
//! across a branch. So the whole run is first done with the library's branch-free forms, each of which says whether
//! it is sure. If one is not, the run is done again in the ordinary way. A run only assigns variables, and its loads
//! and integer divisions are safe for any floats, so a wrong first try does no harm.

use crate::Flavour;
use crate::writer::{Value, Writer};
use kernel_abi::gpu::specialization::EXACT_SQRT_F32;
use kernel_compiler::ir::{BinaryOp, ScalarType, Statement};

/// The operands of a run stay in registers until its end.
const MOST_ROUNDED: usize = 16;

fn is_rounded(statement: &Statement) -> bool {
    matches!(statement, Statement::Assign(_, value) if value.is_f32_quotient_or_root())
}

impl Writer<'_> {
    /// The run that `block` starts with, if it has at least two such operations. It starts and ends with one.
    pub fn speculable<'b>(&self, block: &'b [Statement]) -> Option<&'b [Statement]> {
        let applies = self.flavour == Flavour::Vulkan && !self.source.fast_math && self.body.entry.is_some();
        if !applies || !is_rounded(block.first()?) {
            return None;
        }
        let assignments = block.iter().take_while(|statement| matches!(statement, Statement::Assign(..)));
        let rounded = assignments.enumerate().filter(|(_, statement)| is_rounded(statement));
        let (last, _) = rounded.take(MOST_ROUNDED).skip(1).last()?;
        Some(&block[..=last])
    }

    pub fn speculate(&mut self, run: &[Statement]) {
        // A device whose own square root is exact has these operations in hardware, and drops the first try.
        let in_hardware = self.specialization_constant(EXACT_SQRT_F32);
        self.body.is_sure = Some(self.with_constant(BinaryOp::Equal, in_hardware, 0));
        let lasting = self.lasting_variables(run);
        let first_try = self.values_after(run, &lasting);
        let is_sure = self.body.is_sure.take().expect("set above");
        let packed = self.body.packed.clone();
        let values = self.choose_all(is_sure, |_| first_try, |writer| writer.values_after(run, &lasting));
        self.body.packed = packed;
        lasting.into_iter().zip(values).for_each(|(variable, value)| self.assign(variable, value));
    }

    /// The library's branch-free form of the function `name`, during a first try.
    pub fn guess(&mut self, name: &str, operands: &[Value]) -> Option<Value> {
        let so_far = self.body.is_sure.filter(|_| operands[0].ty == ScalarType::F32)?;
        let is_sure = self.call_library_for(&format!("{name}_is_sure"), ScalarType::Bool, operands);
        self.body.is_sure = Some(self.binary(BinaryOp::And, so_far, is_sure));
        Some(self.call_library(&format!("{name}_guess"), operands))
    }
}
