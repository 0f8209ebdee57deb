#![doc = include_str!("../../docs/guide/language.md")]

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide/sharing.md")]
struct SharingPage;

#[cfg(doctest)]
#[doc = include_str!("../../docs/guide/dependences.md")]
struct DependencesPage;
