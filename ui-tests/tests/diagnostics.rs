//! Each file under `refused/` must fail to build with exactly the errors beside it.
//!
//! After changing a message, run with `TRYBUILD=overwrite` and read the difference.

#[test]
fn refused_kernels() {
    trybuild::TestCases::new().compile_fail("tests/refused/*/*.rs");
}
