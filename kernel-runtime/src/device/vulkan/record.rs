//! Writes a batch's commands into a command buffer, with the barriers between them.

use super::device::Device;
use crate::device::gpu::block::Spot;
use crate::device::gpu::driver::{Command, Purpose};
use ash::vk::{self, AccessFlags as Access, Handle, PipelineStageFlags as Stage};

/// One side of a barrier.
#[derive(Clone, Copy)]
struct Scope(Stage, Access);

impl std::ops::BitOr for Scope {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0, self.1 | other.1)
    }
}

const fn both(read: Access, write: Access) -> Access {
    Access::from_raw(read.as_raw() | write.as_raw())
}

const COMPUTE: Scope = Scope(Stage::COMPUTE_SHADER, both(Access::SHADER_READ, Access::SHADER_WRITE));
const TRANSFER: Scope = Scope(Stage::TRANSFER, both(Access::TRANSFER_READ, Access::TRANSFER_WRITE));
const HOST: Scope = Scope(Stage::HOST, Access::HOST_READ);

fn scope(command: &Command) -> Scope {
    if matches!(command, Command::Dispatch { .. }) { COMPUTE } else { TRANSFER }
}

/// Records each command with a barrier after it. The last barrier also faces the host and later batches, and comes
/// after the `timestamp` query.
///
/// # Safety
///
/// As for [`crate::device::gpu::driver::Queue::submit`], and `buffer` has been begun.
pub(super) unsafe fn record(
    device: &Device,
    buffer: vk::CommandBuffer,
    purpose: Purpose,
    commands: &[Command],
    timestamp: Option<(vk::QueryPool, u32)>,
) {
    let api = &device.raw;
    let used = commands.iter().map(scope).reduce(|a, b| a | b).unwrap_or(TRANSFER);
    let later = if purpose.has_dispatches() { COMPUTE | TRANSFER | HOST } else { TRANSFER | HOST };
    let block = |place: Spot| vk::Buffer::from_raw(place.block);
    let mut bound = None;
    for (index, command) in commands.iter().enumerate() {
        let is_last = index + 1 == commands.len();
        let Scope(stage, access) = if is_last { later } else { used };
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(used.1 & (Access::SHADER_WRITE | Access::TRANSFER_WRITE))
            .dst_access_mask(access);
        // SAFETY: the caller answers for the handles and ranges.
        unsafe {
            match *command {
                Command::Fill { to, bytes, value } => {
                    api.cmd_fill_buffer(buffer, block(to), to.offset, bytes, value.into());
                }
                Command::Copy { from, to, bytes } => {
                    let region =
                        vk::BufferCopy { src_offset: from.offset, dst_offset: to.offset, size: bytes };
                    api.cmd_copy_buffer(buffer, block(from), block(to), &[region]);
                }
                Command::Dispatch { pipeline, groups, ref inputs } => {
                    if bound.replace(pipeline) != Some(pipeline) {
                        let pipeline = vk::Pipeline::from_raw(pipeline);
                        api.cmd_bind_pipeline(buffer, vk::PipelineBindPoint::COMPUTE, pipeline);
                    }
                    api.cmd_push_constants(buffer, device.layout, vk::ShaderStageFlags::COMPUTE, 0, inputs);
                    api.cmd_dispatch(buffer, groups, 1, 1);
                }
            }
            if is_last && let Some((pool, query)) = timestamp {
                api.cmd_write_timestamp(buffer, Stage::BOTTOM_OF_PIPE, pool, query);
            }
            api.cmd_pipeline_barrier(buffer, used.0, stage, Default::default(), &[barrier], &[], &[]);
        }
    }
}
