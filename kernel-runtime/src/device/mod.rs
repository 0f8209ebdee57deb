//! The devices, each in a folder of its own behind [`backend::Backend`].

pub(crate) mod backend;
