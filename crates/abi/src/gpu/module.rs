//! What a printed module asks of a device, and how it is fitted to one. The runtime never parses a module.

use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Something that code may need, and that not every device has. A number is a width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Need {
    /// Floats, with their infinities, NaN and signed zeros.
    Floats(u32),
    /// Float arithmetic that rounds to nearest.
    NearestRounding(u32),
    /// Float arithmetic that keeps subnormal numbers.
    Subnormals(u32),
    /// A product and a sum with one rounding.
    FusedMultiplyAdd,
    /// The same for a kernel's own `mul_add`, keeping subnormal numbers. The float library does without.
    FusedSubnormals(u32),
    /// Loads and stores of 8 or 16 bits in device memory.
    NarrowElements(u32),
    /// The same in workgroup memory.
    NarrowWorkgroupElements(u32),
    /// Atomics of 64 bits.
    WideAtomics,
    /// The same in workgroup memory.
    WideWorkgroupAtomics,
}

/// Something that a module makes use of where a device offers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extra {
    /// It can be told to keep the subnormals of floats of this width.
    KeptSubnormals(u32),
    /// It can be told to assume nothing of any float instruction's operands.
    StrictFloats,
    /// A dispatch may start before the one ahead has ended, and waits for that itself.
    OverlappedDispatches,
    /// A plain load can be kept out of the first-level cache, and then sees what the host has stored. Only with
    /// [`Self::OverlappedDispatches`].
    UncachedLoads,
    /// Tensor cores that 32 invocations share, and copies to workgroup memory that run by themselves.
    WarpProducts,
    /// The same for 128 invocations, with products that run by themselves too.
    WarpgroupProducts,
    /// Vulkan's cooperative matrices of `f16`, whose shape the [`super::setting`]s give.
    F16Matrices,
    /// The same of `bf16`.
    Bf16Matrices,
    /// It adds floats of this width atomically. One that does so for 64 bits does for 32.
    FloatAtomics(u32),
}

/// When an [`Edit`] is made, and what it writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Change {
    /// These bytes, on a device that offers this.
    With(Extra, Vec<u8>),
    /// The value of this setting, as eight hexadecimal digits.
    Setting(u32),
    /// Nothing, unless the entry point with this index is being compiled.
    OnlyFor(u32),
    /// These bytes, unless the entry point with this index is being compiled.
    Without(u32, Vec<u8>),
    /// These bytes, if the entry point with this index is being compiled alone.
    Alone(u32, Vec<u8>),
}

/// Bytes of a module that may be replaced.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    /// Which bytes.
    pub range: Range<u32>,
    /// By what.
    pub change: Change,
}

/// What the runtime is told of a module, which is valid as it stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ModuleInfo {
    /// What its entry points need between them.
    pub needs: Vec<Need>,
    /// The [`super::setting`]s that it reads.
    pub settings: Vec<u32>,
    /// In the order of their starts. Two overlap only if the first holds the second, which is made only if the first is not.
    pub edits: Vec<Edit>,
}

impl ModuleInfo {
    /// `module` for a device with these extras and settings, of which these entry points are wanted.
    pub fn fit(
        &self,
        module: &[u8],
        entries: Range<u32>,
        extras: &[Extra],
        settings: &[(u32, u32)],
    ) -> Vec<u8> {
        let (mut fitted, mut done) = (Vec::with_capacity(module.len()), 0);
        for Edit { range, change } in &self.edits {
            let bytes = match change {
                _ if range.start < done => continue,
                Change::With(extra, bytes) if extras.contains(extra) => bytes.clone(),
                Change::Setting(id) if let Some((_, value)) = settings.iter().find(|(set, _)| set == id) => {
                    format!("{value:08x}").into_bytes()
                }
                Change::OnlyFor(entry) if !entries.contains(entry) => Vec::new(),
                Change::Without(entry, bytes) if !entries.contains(entry) => bytes.clone(),
                Change::Alone(entry, bytes) if entries == (*entry..entry + 1) => bytes.clone(),
                _ => continue,
            };
            fitted.extend_from_slice(&module[done as usize..range.start as usize]);
            fitted.extend(bytes);
            done = range.end;
        }
        fitted.extend_from_slice(&module[done as usize..]);
        fitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_edits_that_apply_are_made() {
        let module = b"ab|00000000|00000000|";
        let edits = [
            (0..21, Change::Alone(2, b"own".into())),
            (0..1, Change::With(Extra::StrictFloats, b"XY".into())),
            (1..1, Change::With(Extra::KeptSubnormals(32), b"+".into())),
            (2..3, Change::Without(0, b"/".into())),
            (3..12, Change::OnlyFor(0)),
            (3..11, Change::Setting(7)),
            (12..21, Change::OnlyFor(1)),
            (12..20, Change::Setting(8)),
        ];
        let edits = edits.map(|(range, change)| Edit { range, change }).into();
        let info = ModuleInfo { edits, ..ModuleInfo::default() };
        assert_eq!(info.fit(module, 0..3, &[], &[]), module);
        assert_eq!(info.fit(module, 2..3, &[Extra::StrictFloats], &[]), b"own");
        assert_eq!(info.fit(module, 1..2, &[Extra::StrictFloats], &[(7, 1), (8, 255)]), b"XYb/000000ff|");
        assert_eq!(info.fit(module, 0..1, &[Extra::KeptSubnormals(32)], &[(7, 1)]), b"a+b|00000001|");
    }
}
