// `sync::atomic`. All after `Ordering` is repeated for each type.
//
// These are plain loads and stores, as the sequential run has them. In a parallel loop, `order::atomics` joins a load with
// the statement after it, so nothing may stand between those.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ordering { Relaxed }

pub struct AtomicU32(u32);

impl AtomicU32 {
    fn load(&self, _: Ordering) -> u32 { let old = self.0; old }
    fn store(&self, value: u32, _: Ordering) { self.0 = value; }
    fn swap(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = value; old }
    fn fetch_add(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = old + value; old }
    fn fetch_sub(&self, value: u32, order: Ordering) -> u32 { self.fetch_add(value.wrapping_neg(), order) }
    fn fetch_and(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = old & value; old }
    fn fetch_nand(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = !(old & value); old }
    fn fetch_or(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = old | value; old }
    fn fetch_xor(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = old ^ value; old }
    fn fetch_min(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = old.min(value); old }
    fn fetch_max(&self, value: u32, _: Ordering) -> u32 { let old = self.0; self.0 = old.max(value); old }
    fn compare_exchange(&self, current: u32, new: u32, _: Ordering, _: Ordering) -> Result<u32, u32> {
        let old = self.0;
        if old == current { self.0 = new; }
        if old == current { Ok(old) } else { Err(old) }
    }
    fn compare_exchange_weak(&self, current: u32, new: u32, success: Ordering, failure: Ordering) -> Result<u32, u32> {
        self.compare_exchange(current, new, success, failure)
    }
    fn fetch_update(&self, set: Ordering, fetch: Ordering, change: impl FnMut(u32) -> Option<u32>) -> Result<u32, u32> {
        let mut old = self.load(fetch);
        while let Some(new) = change(old) {
            match self.compare_exchange(old, new, set, fetch) {
                Ok(_) => return Ok(old),
                Err(seen) => old = seen,
            }
        }
        Err(old)
    }
}
