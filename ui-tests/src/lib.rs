#![doc = include_str!("../../docs/guide/language.md")]
