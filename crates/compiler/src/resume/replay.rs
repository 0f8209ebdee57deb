//! Whether a kernel may be reset at any time and run again from its last commit.

use super::effects::for_each_loaded;
use super::flow::{Facts, Moment, backward};
use crate::ir::{Area, Memory, Statement};

/// True if no path without a commit leads from a load of a buffer to a store to that buffer.
///
/// A segment may store to a buffer and then load from it: its stores all come first, so a replay makes them all
/// again before it loads, and sees what the first run saw. Variables and arrays come back from the context.
pub(super) fn is_safe(body: &[Statement], parameters: usize, always_commits: impl Fn(u32) -> bool) -> bool {
    let mut safe = true;
    backward(body, &Facts::new(parameters), |statement, moment, stored_later| match statement {
        Statement::Commit(position) if always_commits(*position) => stored_later.clear(),
        _ if moment == Moment::Start => {
            if let Some(Memory::Area(Area::Buffer(buffer))) = statement.written_memory() {
                stored_later.insert(buffer);
            }
            for_each_loaded(statement, |memory| {
                safe &= !matches!(memory, Memory::Area(Area::Buffer(buffer)) if stored_later.contains(buffer))
            });
        }
        _ => {}
    });
    safe
}
