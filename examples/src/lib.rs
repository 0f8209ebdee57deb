//! Kernels and helpers that the example programs share.
