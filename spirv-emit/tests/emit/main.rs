//! The emitter's tests, in one binary. The conformance suite runs what it emits.

mod bounds;
