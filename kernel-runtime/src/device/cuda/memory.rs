//! Device and host allocations, made so that freeing one does not wait for the kernels that are running.

use super::api::{Failure, MEMHOSTALLOC_DEVICEMAP, PoolProperties, attribute, call};
use super::context::{Context, Owned};
use crate::Error;
use crate::device::gpu::block::{Allocation, Block, Location, Spot};
use crate::device::gpu::driver::STOP_FLAG_BYTES;
use crate::sync::lock;
use std::sync::{Arc, Mutex};

pub(super) struct Allocator {
    context: Arc<Context>,
    /// Absent on a card without stream-ordered allocation, where freeing does wait.
    pool: Option<Pool>,
    /// The sizes and addresses of host allocations that are not in use. Freeing one always waits, so they are kept
    /// until the card is closed. They are few: staging lanes, and mailboxes whose sizes are powers of two.
    spare: Mutex<Vec<(u64, u64)>>,
}

/// A pool of our own, since the card's default one has the settings of other libraries.
struct Pool {
    raw: Owned,
    /// Runs nothing else. Waiting for it gives what is free in the pool back to the system.
    stream: Owned,
}

struct Memory {
    allocator: Arc<Allocator>,
    location: Location,
    address: u64,
    bytes: u64,
}

impl Allocation for Memory {}

fn pointer(address: u64) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

impl Allocator {
    pub fn new(context: Arc<Context>) -> Result<Self, Failure> {
        let (api, properties) = (context.api, PoolProperties::on(context.card.device));
        let pool = || {
            // SAFETY: plain creation.
            let raw = unsafe {
                Owned::new(&context, api.cuMemPoolDestroy, |made| {
                    call!(api, cuMemPoolCreate(made, &properties))
                })
            }?;
            Ok(Pool { raw, stream: Owned::stream(&context, 0)? })
        };
        let pool =
            (context.card.attribute(attribute::MEMORY_POOLS_SUPPORTED)? != 0).then(pool).transpose()?;
        Ok(Self { context, pool, spare: Mutex::default() })
    }

    pub fn allocate(self: &Arc<Self>, bytes: u64, location: Location) -> Result<Block, Error> {
        let address = if location == Location::Device { self.on_device(bytes) } else { self.on_host(bytes) };
        let address = address.map_err(|failure| self.context.error_allocating(failure, bytes))?;
        let mapping = if location == Location::Device { std::ptr::null_mut() } else { pointer(address) };
        let memory = Box::new(Memory { allocator: self.clone(), location, address, bytes });
        // SAFETY: a host allocation is ordinary memory, at the same address for the card, until `Memory` is dropped.
        Ok(unsafe { Block::new(Spot { block: address, offset: 0, address }, bytes, mapping, memory) })
    }

    /// So small a block is the stop flag's, and a stream cannot write a value into a pool's memory.
    fn pool_for(&self, bytes: u64) -> Option<&Pool> {
        self.pool.as_ref().filter(|_| bytes > STOP_FLAG_BYTES)
    }

    fn on_device(&self, bytes: u64) -> Result<u64, Failure> {
        let (mut address, bytes) = (0, bytes as usize);
        // SAFETY: plain allocation. Once the pool's stream is idle, any stream may use the memory.
        self.context.enter(|api| unsafe {
            let Some(Pool { raw, stream }) = self.pool_for(bytes as u64) else {
                return call!(api, cuMemAlloc_v2(&mut address, bytes));
            };
            let outcome = call!(api, cuMemAllocFromPoolAsync(&mut address, bytes, raw.raw, stream.raw));
            outcome.and(call!(api, cuStreamSynchronize(stream.raw)))
        })?;
        Ok(address)
    }

    fn on_host(&self, bytes: u64) -> Result<u64, Failure> {
        let mut spare = lock(&self.spare);
        if let Some(index) = spare.iter().position(|&(size, _)| size == bytes) {
            return Ok(spare.swap_remove(index).1);
        }
        drop(spare);
        let mut start = std::ptr::null_mut();
        // SAFETY: plain allocation.
        self.context.enter(|api| unsafe {
            call!(api, cuMemHostAlloc(&mut start, bytes as usize, MEMHOSTALLOC_DEVICEMAP))
        })?;
        Ok(start.expose_provenance() as u64)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let Allocator { context, spare, .. } = &*self.allocator;
        let _ = match (self.location, self.allocator.pool_for(self.bytes)) {
            // SAFETY: no unfinished batch touches a block that is dropped.
            (Location::Device, Some(Pool { stream, .. })) => context.enter(|api| unsafe {
                call!(api, cuMemFreeAsync(self.address, stream.raw))?;
                call!(api, cuStreamSynchronize(stream.raw))
            }),
            (Location::Device, None) => {
                // SAFETY: as above.
                context.enter_idle(|api| unsafe { call!(api, cuMemFree_v2(self.address)) })
            }
            _ => return lock(spare).push((self.bytes, self.address)),
        };
    }
}

impl Drop for Allocator {
    fn drop(&mut self) {
        // SAFETY: no block has these.
        let _ = self.context.enter_idle(|api| unsafe {
            lock(&self.spare).iter().try_for_each(|&(_, address)| call!(api, cuMemFreeHost(pointer(address))))
        });
    }
}
