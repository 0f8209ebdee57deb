#![doc = include_str!("../../docs/guide/language.md")]

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide/sharing.md")]
struct SharingPage;
#[doc = include_str!("../../docs/guide/dependences.md")]
pub mod dependences {}
