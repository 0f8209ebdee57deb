//! The IR's invariants.
#![allow(missing_docs)]
use crate::ir::{Function, Kernel};
pub fn kernel(_: &Kernel) -> Result<(), String> {
    Ok(())
}
pub fn function(_: &Function) -> Result<(), String> {
    Ok(())
}
