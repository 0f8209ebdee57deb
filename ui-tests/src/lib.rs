#![doc = include_str!("../../docs/guide/language.md")]

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide/sharing.md")]
struct SharingPage;
