//! Stopping and resuming: from a source kernel to code that saves and restores its context.
#![allow(unused, missing_docs)]
mod effects;
pub(crate) use effects::for_each_accessed;

use crate::ir::{ArrayId, Function, Kernel, PointerWidth, Program, VariableId};
use kernel_abi::KernelInfo;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub stopping: Stopping,
    pub poll_everywhere: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stopping {
    Never,
    #[default]
    Cooperative,
    Reset,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Whole {
    pub info: KernelInfo,
    pub width: PointerWidth,
    pub fast_math: bool,
    pub function: Function,
    pub safe_to_replay: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub variables: Vec<VariableId>,
    pub arrays: Vec<ArrayId>,
}

pub fn program(kernel: &Kernel) -> Program {
    todo!()
}
pub fn whole(kernel: &Kernel, options: Options) -> Whole {
    todo!()
}
pub fn info(kernel: &Kernel) -> KernelInfo {
    todo!()
}
pub fn live_state(function: &Function) -> State {
    todo!()
}
pub fn changing_state(function: &Function) -> State {
    todo!()
}
