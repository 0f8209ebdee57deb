//! Blocks of memory, with one buffer over each.

use super::device::Device;
use crate::Error;
use crate::device::gpu::block::{Allocation, Block, Location, Spot};
use ash::vk::{self, Handle};
use std::ops::Range;
use std::sync::Arc;

/// Its handles are null until they have been made.
struct Memory {
    device: Arc<Device>,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    bytes: u64,
    coherent: bool,
}

pub(super) fn allocate(device: &Arc<Device>, bytes: u64, location: Location) -> Result<Block, Error> {
    let refuse = |reason| Error::OutOfMemory { device: device.facts.name(), bytes, reason };
    let failed = |call| {
        move |result| match device.failed(call)(result) {
            Error::Device { reason, .. } | Error::OutOfMemory { reason, .. } => refuse(reason),
            lost => lost,
        }
    };
    let api = &device.raw;
    let mut owned = Memory {
        device: device.clone(),
        buffer: vk::Buffer::null(),
        memory: vk::DeviceMemory::null(),
        bytes,
        coherent: true,
    };

    use vk::BufferUsageFlags as Usage;
    let usage =
        Usage::STORAGE_BUFFER | Usage::SHADER_DEVICE_ADDRESS | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
    let mut info = vk::BufferCreateInfo::default().size(bytes).usage(usage);
    if device.families.len() > 1 {
        info = info.sharing_mode(vk::SharingMode::CONCURRENT).queue_family_indices(&device.families);
    }
    // SAFETY: the size is within the device's limit, and the buffer is queried once it exists.
    let requirements = unsafe {
        owned.buffer = api.create_buffer(&info, None).map_err(failed("vkCreateBuffer"))?;
        api.get_buffer_memory_requirements(owned.buffer)
    };
    let choice = device.memory_types.choose(location, requirements.memory_type_bits);
    let choice = choice.ok_or_else(|| refuse(format!("it has no memory type for {location:?} memory")))?;
    (owned.bytes, owned.coherent) = (requirements.size, choice.coherent);

    let mut addressed = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(owned.bytes)
        .memory_type_index(choice.index)
        .push_next(&mut addressed);
    // SAFETY: the memory is of a type and size that the buffer asked for, and is mapped only if it is visible to
    // the host. Freeing it unmaps it, so the mapping lives as long as `owned`.
    unsafe {
        owned.memory = api.allocate_memory(&info, None).map_err(failed("vkAllocateMemory"))?;
        api.bind_buffer_memory(owned.buffer, owned.memory, 0).map_err(failed("vkBindBufferMemory"))?;
        let address =
            api.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(owned.buffer));
        let mapping = if choice.mapped {
            api.map_memory(owned.memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
                .map_err(failed("vkMapMemory"))?
        } else {
            std::ptr::null_mut()
        };
        let place = Spot { block: owned.buffer.as_raw(), offset: 0, address };
        Ok(Block::new(place, bytes, mapping.cast(), Box::new(owned)))
    }
}

impl Memory {
    /// The whole atoms that hold these bytes, if they need flushing and invalidating.
    fn atoms(&self, bytes: Range<u64>) -> Option<[vk::MappedMemoryRange<'static>; 1]> {
        (!self.coherent && !bytes.is_empty()).then(|| {
            let atom = self.device.adapter.properties.limits.non_coherent_atom_size;
            let (start, end) = (bytes.start / atom * atom, bytes.end.next_multiple_of(atom).min(self.bytes));
            [vk::MappedMemoryRange::default().memory(self.memory).offset(start).size(end - start)]
        })
    }
}

impl Allocation for Memory {
    fn flush(&self, bytes: Range<u64>) -> Result<(), Error> {
        let Some(atoms) = self.atoms(bytes) else { return Ok(()) };
        // SAFETY: the range is mapped, and ends at an atom or at the end of the memory.
        unsafe { self.device.raw.flush_mapped_memory_ranges(&atoms) }
            .map_err(self.device.failed("vkFlushMappedMemoryRanges"))
    }

    fn invalidate(&self, bytes: Range<u64>) -> Result<(), Error> {
        let Some(atoms) = self.atoms(bytes) else { return Ok(()) };
        // SAFETY: as in `flush`.
        unsafe { self.device.raw.invalidate_mapped_memory_ranges(&atoms) }
            .map_err(self.device.failed("vkInvalidateMappedMemoryRanges"))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: no unfinished batch names a block that is dropped, and null handles are ignored.
        unsafe {
            self.device.raw.destroy_buffer(self.buffer, None);
            self.device.raw.free_memory(self.memory, None);
        }
    }
}
