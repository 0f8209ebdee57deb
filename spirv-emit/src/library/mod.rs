//! The float library.

use crate::writer::{Value, Writer};
use rspirv::spirv::Word;

#[derive(Default)]
pub(crate) struct Library {
    pub tables: Vec<Word>,
}

impl Writer<'_> {
    pub fn call_library(&mut self, name: &'static str, _operands: &[Value]) -> Value {
        unimplemented!("the float library has no {name} yet")
    }

    pub fn library_functions(&mut self) {}
}
