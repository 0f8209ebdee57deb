//! The devices, each in a folder of its own behind [`backend::Backend`].

pub(crate) mod backend;
pub(crate) mod cpu;
pub(crate) mod host_memory;
pub(crate) mod select;
