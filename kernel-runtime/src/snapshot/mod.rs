//! Snapshots.
use crate::{Error, work::Work};
use std::path::Path;
pub(crate) fn save(_: &Path, _: &Work, _: &[u64], _: impl Fn() -> bool) -> Result<(), Error> {
    todo!()
}
pub(crate) fn restore(_: &Path, _: &Work) -> Result<(Work, Vec<u64>), Error> {
    todo!()
}
