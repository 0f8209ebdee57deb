//! What the self-tests found of a device's float operations.

use super::driver::Facts;
use kernel_abi::ScalarType::{F32, F64};
use kernel_abi::gpu::Need;
use kernel_abi::gpu::setting::{exact_quotient, exact_root};

#[derive(Clone, Debug, Default)]
pub(super) struct Arithmetic {
    /// The settings of the native operations that are exact. Modules correct the others.
    pub exact: Vec<u32>,
    /// The settings of those that are not.
    pub inexact: Vec<u32>,
    /// What the device gets wrong, as in [`Facts::missing`].
    pub missing: Vec<(Need, String)>,
    /// The arithmetic in which subnormals become zero, with its name.
    pub flushed: Vec<(Need, String)>,
}

pub(super) const OPERATIONS: [(u32, &str); 4] = [
    (exact_quotient(F32), "f32 division"),
    (exact_root(F32), "f32 sqrt"),
    (exact_quotient(F64), "f64 division"),
    (exact_root(F64), "f64 sqrt"),
];

impl Arithmetic {
    /// Counts what is flushed among what the device lacks.
    pub fn refuse_to_flush(&mut self) {
        let words = |name| format!("{name} that keeps subnormal numbers (or `fast_math`)");
        self.missing.extend(self.flushed.iter().map(|(need, name)| (*need, words(name))));
    }

    /// Names and values for [`crate::device::backend::Description::features`].
    pub fn describe(&self, facts: &Facts) -> impl Iterator<Item = (&'static str, String)> + use<> {
        // Such a module may correct its results unasked, so the test says nothing of the hardware.
        let exact = (!facts.promises_exact_division).then(|| ("exact in hardware", operations(&self.exact)));
        exact.into_iter().chain([
            (
                "fused mul_add",
                if self.missing.iter().any(|(need, _)| *need == Need::FusedMultiplyAdd) {
                    "no"
                } else {
                    "yes"
                }
                .into(),
            ),
            (
                "denormals flushed to zero",
                list(&self.flushed.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>()),
            ),
        ])
    }
}

pub(super) fn operations(ids: &[u32]) -> String {
    list(&OPERATIONS.iter().filter(|(id, _)| ids.contains(id)).map(|(_, name)| *name).collect::<Vec<_>>())
}

fn list(names: &[&str]) -> String {
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
