//! What a SPIR-V module asks of a device.

use super::driver::Facts;
use super::need::Need;
use kernel_abi::gpu::Entry;
use rustc_hash::FxHashSet;

const HEADER_WORDS: usize = 5;
const OP_EXT_INST: u32 = 12;
const OP_EXECUTION_MODE: u32 = 16;
const OP_CAPABILITY: u32 = 17;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_POINTER: u32 = 32;
const OP_ACCESS_CHAIN: u32 = 65;
const OP_DECORATE: u32 = 71;
const OP_ATOMIC_LOAD: u32 = 227;
const OP_ATOMIC_STORE: u32 = 228;
const OP_ATOMIC_XOR: u32 = 242;
const SPEC_ID: u32 = 1;
const WORKGROUP: u32 = 4;
const KERNEL: Need = Need::Capability(6);
const VULKAN_FMA: u32 = 50;
const OPENCL_FMA: u32 = 26;

#[derive(Debug, Default)]
pub(super) struct Requirements {
    needs: Vec<Need>,
    /// Whether it has the fused multiply-add of either flavour's extended instructions.
    pub uses_fma: bool,
    /// The ids of the specialisation constants that the module declares.
    pub constants: Vec<u32>,
}

impl Requirements {
    pub fn read(module: &[u8]) -> Self {
        let words = words(module);
        let mut rest = &words[HEADER_WORDS..];
        let mut found = Self::default();
        // The 64-bit integer types, the types of pointers to them in workgroup memory, and such pointers.
        let (mut wide, mut shared) = (Vec::new(), FxHashSet::default());
        while let Some(first) = rest.first() {
            let instruction;
            (instruction, rest) = rest.split_at((first >> 16) as usize);
            match (first & 0xffff, &instruction[1..]) {
                (OP_CAPABILITY, &[capability]) => found.needs.push(Need::Capability(capability)),
                (OP_EXECUTION_MODE, &[_, mode, bits]) => found.needs.push(Need::FloatMode { mode, bits }),
                (OP_DECORATE, &[_, SPEC_ID, id]) => found.constants.push(id),
                (OP_EXT_INST, &[_, _, _, number, _, _, _]) => {
                    let fma = if found.needs.contains(&KERNEL) { OPENCL_FMA } else { VULKAN_FMA };
                    found.uses_fma |= number == fma;
                }
                (OP_TYPE_INT, &[id, 64, _]) => wide.push(id),
                (OP_TYPE_POINTER, &[id, WORKGROUP, ty]) if wide.contains(&ty) => _ = shared.insert(id),
                (OP_ACCESS_CHAIN, &[ty, id, ..]) if shared.contains(&ty) => _ = shared.insert(id),
                (OP_ATOMIC_STORE, &[pointer, ..])
                | (OP_ATOMIC_LOAD..=OP_ATOMIC_XOR, &[_, _, pointer, ..])
                    if shared.contains(&pointer) =>
                {
                    found.needs.push(Need::WorkgroupInt64Atomics);
                }
                _ => {}
            }
        }
        found
    }

    /// Why the device cannot run the module, if it cannot.
    pub fn unmet(&self, entries: &[Entry], facts: &Facts, unfused: bool) -> Option<String> {
        let fma = (self.uses_fma && unfused).then_some("a fused multiply-add");
        if let Some(words) = self.needs.iter().find_map(|&need| facts.lacks(need)).or(fma) {
            return Some(format!("it needs {words}, which {} lacks", facts.model));
        }
        let exceeds = |what: &str, needed: u32, limit: u32| {
            (needed > limit).then(|| format!("it needs {needed} {what}, and {} allows {limit}", facts.model))
        };
        entries.iter().find_map(|entry| {
            exceeds("lanes in a workgroup", entry.group_size, facts.largest_group).or_else(|| {
                exceeds("bytes of workgroup memory", entry.workgroup_bytes, facts.workgroup_bytes)
            })
        })
    }
}

/// A module's words. The embedded bytes have no alignment.
pub(crate) fn words(module: &[u8]) -> Vec<u32> {
    module.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
