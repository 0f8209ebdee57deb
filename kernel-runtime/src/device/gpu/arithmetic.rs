//! What the self-tests found of a device's float operations.

use super::driver::Facts;
use kernel_abi::gpu::specialization::{EXACT_DIVIDE_F32, EXACT_DIVIDE_F64, EXACT_SQRT_F32, EXACT_SQRT_F64};

#[derive(Clone, Debug, Default)]
pub(super) struct Arithmetic {
    /// The specialisation constants of the native operations that are exact. Modules correct the others.
    pub exact: Vec<u32>,
    /// The constants of those that are not.
    pub inexact: Vec<u32>,
    /// Whether `Fma` rounds twice, so that no module which uses it can run.
    pub unfused: bool,
    /// The types whose denormals become zero in some operation.
    pub flushed: Vec<&'static str>,
}

pub(super) const OPERATIONS: [(u32, &str); 4] = [
    (EXACT_DIVIDE_F32, "f32 division"),
    (EXACT_SQRT_F32, "f32 sqrt"),
    (EXACT_DIVIDE_F64, "f64 division"),
    (EXACT_SQRT_F64, "f64 sqrt"),
];

impl Arithmetic {
    /// Names and values for [`crate::device::backend::Description::features`].
    pub fn describe(&self, facts: &Facts) -> impl Iterator<Item = (&'static str, String)> + use<> {
        // Such a module may correct its results unasked, so the test says nothing of the hardware.
        let exact = (!facts.promises_exact_division).then(|| ("exact in hardware", operations(&self.exact)));
        exact.into_iter().chain([
            ("fused mul_add", if self.unfused { "no" } else { "yes" }.into()),
            ("denormals flushed to zero", list(&self.flushed)),
        ])
    }
}

pub(super) fn operations(ids: &[u32]) -> String {
    list(&OPERATIONS.iter().filter(|(id, _)| ids.contains(id)).map(|(_, name)| *name).collect::<Vec<_>>())
}

fn list(names: &[&str]) -> String {
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
