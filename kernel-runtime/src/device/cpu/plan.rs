//! A parallel loop's code, with what earlier runs showed of its speed.

use kernel_abi::cpu::{CpuLoop, FORMS, Form, LoopFn};
use kernel_abi::order::Order;
use kernel_abi::{Guard, LaunchValues};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// About how many operations a block of a float reduction holds. It must stay short, as a stop waits for it.
const BLOCK_OPERATIONS: u32 = 1 << 15;
const LARGEST_BLOCK: u32 = 4096;
/// Where an iteration's cost is unknown, a block is this long only in a loop with many blocks to share out.
const LARGEST_UNKNOWN_BLOCK: u64 = 16;
const ENOUGH_BLOCKS: u64 = 4096;
/// A guess that errs towards waking the workers.
const NANOSECONDS_PER_OPERATION: f32 = 0.25;

#[derive(Debug)]
pub(crate) struct LoopPlan {
    forms: CpuLoop,
    functions: [LoopFn; FORMS],
    /// A hash of the last run's arguments in the high half, and its nanoseconds for each iteration in the low.
    last_run: AtomicU64,
}

/// One form of a loop, ready to call.
#[derive(Clone, Copy)]
pub(super) struct Code<'a> {
    pub form: &'a Form,
    pub function: LoopFn,
}

impl LoopPlan {
    pub(crate) fn decode(forms: &[u8], functions: &[[LoopFn; FORMS]]) -> Vec<Self> {
        let forms: Vec<CpuLoop> = kernel_abi::decode(forms);
        let plan = |(forms, &functions)| Self { forms, functions, last_run: AtomicU64::new(0) };
        forms.into_iter().zip(functions).map(plan).collect()
    }

    pub(super) fn general(&self) -> Code<'_> {
        Code { form: &self.forms.general, function: self.functions[0] }
    }

    pub(super) fn order(&self) -> &Order {
        &self.forms.order
    }

    pub(super) fn inspector(&self) -> Option<Code<'_>> {
        Some(Code { form: self.forms.inspector.as_ref()?, function: self.functions[2] })
    }

    pub(super) fn last_stores(&self) -> Option<Code<'_>> {
        Some(Code { form: self.forms.last_stores.as_ref()?, function: self.functions[3] })
    }

    pub(super) fn sums(&self, values: LaunchValues<'_>) -> Option<Code<'_>> {
        if let Some((_, form)) = self.forms.fast_sums.as_ref().filter(|(guard, _)| guard.holds(values)) {
            return Some(Code { form, function: self.functions[8] });
        }
        Some(Code { form: self.forms.sums.as_ref()?, function: self.functions[4] })
    }

    pub(super) fn finishing(&self) -> Option<Code<'_>> {
        Some(Code { form: self.forms.finishing.as_ref()?, function: self.functions[5] })
    }

    pub(super) fn glance(&self) -> Option<Code<'_>> {
        Some(Code { form: self.forms.glance.as_ref()?, function: self.functions[6] })
    }

    /// The fastest form that is right for these values.
    pub(super) fn choose(&self, values: LaunchValues<'_>, are_apart: bool) -> Code<'_> {
        let fits = |(guard, form): &&(Guard, Form)| (are_apart || !form.must_be_apart) && guard.holds(values);
        if let Some((_, form)) = self.forms.tiled.as_ref().filter(fits) {
            return Code { form, function: self.functions[7] };
        }
        match &self.forms.fast {
            Some((guard, form)) if guard.holds(values) => Code { form, function: self.functions[1] },
            _ => self.general(),
        }
    }

    pub(super) fn tiled_guard(&self) -> Option<&Guard> {
        self.forms.tiled.as_ref().map(|(guard, _)| guard)
    }

    /// What users are told that a form is.
    pub(super) fn name(&self, form: &Form) -> &'static str {
        let is =
            |guarded: &Option<(Guard, Form)>| guarded.as_ref().is_some_and(|own| std::ptr::eq(&own.1, form));
        match form {
            _ if is(&self.forms.tiled) => "tiled",
            _ if is(&self.forms.fast) => "fast",
            _ => "general",
        }
    }

    /// The nanoseconds that an iteration is likely to take, if anything is known.
    pub(super) fn expected_cost(&self, form: &Form, arguments: &[u64]) -> Option<f32> {
        let last_run = self.last_run.load(Relaxed);
        let measured = f32::from_bits(last_run as u32);
        if measured > 0.0 && (last_run >> 32) as u32 == hash(arguments) {
            return Some(measured);
        }
        form.cost.map(|operations| operations.max(1) as f32 * NANOSECONDS_PER_OPERATION)
    }

    pub(super) fn record_cost(&self, arguments: &[u64], nanoseconds: f32) {
        self.last_run.store(u64::from(hash(arguments)) << 32 | u64::from(nanoseconds.to_bits()), Relaxed);
    }
}

/// A collision only spoils a guess.
fn hash(arguments: &[u64]) -> u32 {
    let mix =
        |hash: u64, argument: &u64| (hash ^ argument).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(32);
    arguments.iter().fold(0, mix) as u32
}

/// The number of iterations whose floats are reduced together. It depends on nothing that was measured, so
/// every run gives the same bits.
pub(super) fn reduction_block(form: &Form, total: u64) -> u64 {
    let iterations = match form.cost {
        Some(operations) => (BLOCK_OPERATIONS / operations.max(1)).clamp(1, LARGEST_BLOCK).into(),
        None => (total / ENOUGH_BLOCKS).clamp(1, LARGEST_UNKNOWN_BLOCK),
    };
    (1 << iterations.ilog2()) * u64::from(form.granule)
}
