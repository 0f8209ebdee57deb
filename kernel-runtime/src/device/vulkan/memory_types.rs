//! Choosing a memory type for each kind of memory.

use crate::device::gpu::block::Location;
use crate::device::gpu::switches::Switches;
use ash::vk::{self, MemoryPropertyFlags as Flags};
use std::cmp::Reverse;

pub(super) struct MemoryTypes {
    properties: vk::PhysicalDeviceMemoryProperties,
    /// Whether buffers are mapped where their memory is also ordinary host memory.
    maps_buffers: bool,
    always_flushes: bool,
}

/// A memory type and how to use it.
#[derive(Debug, PartialEq)]
pub(super) struct Choice {
    pub index: u32,
    pub mapped: bool,
    pub coherent: bool,
}

impl MemoryTypes {
    pub fn new(properties: vk::PhysicalDeviceMemoryProperties, discrete: bool, switches: &Switches) -> Self {
        Self {
            properties,
            maps_buffers: !discrete && !switches.staging,
            always_flushes: switches.non_coherent,
        }
    }

    fn heap_bytes(&self, index: u32) -> u64 {
        self.properties.memory_heaps[self.properties.memory_types[index as usize].heap_index as usize].size
    }

    /// The size of the heap that buffers live in.
    pub fn device_bytes(&self) -> u64 {
        self.choose(Location::Device, u32::MAX).map_or(0, |choice| self.heap_bytes(choice.index))
    }

    /// The best type among those with a bit in `allowed`.
    pub fn choose(&self, location: Location, allowed: u32) -> Option<Choice> {
        let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
        let ordinary = coherent | Flags::HOST_CACHED;
        let required = match location {
            Location::Device => Flags::DEVICE_LOCAL,
            Location::Host => Flags::HOST_VISIBLE,
            Location::Flag => Flags::DEVICE_LOCAL | coherent,
        };
        // Any other flag marks a type for a special use, which needs a feature that is off.
        let suits =
            |flags: Flags| flags.contains(required) && (ordinary | Flags::DEVICE_LOCAL).contains(flags);
        let merit = |index: u32, flags: Flags| match location {
            // The largest heap, so never a card's small mapped window.
            Location::Device => (
                self.heap_bytes(index),
                self.maps_buffers && flags.contains(ordinary),
                !flags.contains(Flags::HOST_VISIBLE),
            ),
            // The host reads uncached memory a hundred times slower.
            Location::Host => (
                flags.contains(Flags::HOST_CACHED).into(),
                flags.contains(coherent),
                !flags.contains(Flags::DEVICE_LOCAL),
            ),
            Location::Flag => (0, false, false),
        };
        let types = self.properties.memory_types_as_slice().iter().map(|ty| ty.property_flags).zip(0..);
        let (flags, index) = types
            .filter(|&(flags, index)| allowed & (1 << index) != 0 && suits(flags))
            .min_by_key(|&(flags, index)| Reverse(merit(index, flags)))?;
        Some(Choice {
            index,
            mapped: location != Location::Device || self.maps_buffers && flags.contains(ordinary),
            coherent: flags.contains(coherent) && !(self.always_flushes && location == Location::Host),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOCAL: u32 = Flags::DEVICE_LOCAL.as_raw();
    const VISIBLE: u32 = Flags::HOST_VISIBLE.as_raw();
    const COHERENT: u32 = VISIBLE | Flags::HOST_COHERENT.as_raw();
    const CACHED: u32 = VISIBLE | Flags::HOST_CACHED.as_raw();

    /// The choices for device, host and flag memory among types given as flags and their heap's MiB.
    fn choices(discrete: bool, types: &[(u32, u64)]) -> [Option<(u32, bool, bool)>; 3] {
        let mut properties = vk::PhysicalDeviceMemoryProperties {
            memory_type_count: types.len() as u32,
            ..Default::default()
        };
        for (index, &(flags, mebibytes)) in types.iter().enumerate() {
            properties.memory_types[index] =
                vk::MemoryType { property_flags: Flags::from_raw(flags), heap_index: index as u32 };
            properties.memory_heaps[index].size = mebibytes << 20;
        }
        let types = MemoryTypes::new(properties, discrete, &Switches::default());
        [Location::Device, Location::Host, Location::Flag].map(|location| {
            types.choose(location, u32::MAX).map(|choice| (choice.index, choice.mapped, choice.coherent))
        })
    }

    #[test]
    fn a_small_mapped_window_holds_only_the_flag() {
        let types =
            [(0, 9000), (LOCAL | COHERENT, 256), (LOCAL, 8000), (COHERENT, 9000), (COHERENT | CACHED, 9000)];
        assert_eq!(
            choices(true, &types),
            [Some((2, false, false)), Some((4, true, true)), Some((1, true, true))]
        );
    }

    #[test]
    fn a_card_without_a_window_has_no_flag_memory() {
        let special = LOCAL | COHERENT | Flags::DEVICE_COHERENT_AMD.as_raw();
        let types = [(LOCAL, 8000), (COHERENT, 9000), (special, 256)];
        assert_eq!(choices(true, &types), [Some((0, false, false)), Some((1, true, true)), None]);
    }

    #[test]
    fn buffers_are_mapped_only_where_the_host_reads_them_fast() {
        let cached = [(LOCAL, 4000), (LOCAL | COHERENT | CACHED, 4000)];
        assert_eq!(choices(false, &cached)[0], Some((1, true, true)));
        let non_coherent = [(LOCAL | COHERENT, 4000), (LOCAL | CACHED, 4000)];
        assert_eq!(choices(false, &non_coherent)[..2], [Some((0, false, true)), Some((1, true, false))]);
    }
}
