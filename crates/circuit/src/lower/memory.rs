//! Loads and stores, as accesses to words of 32 bits and to the elements of arrays.

use super::Lowering;
use crate::Unit;
use crate::graph::Signal;
use crate::logic::{Bits, bits_for};
use kernel_compiler::ir::{Area, ArrayId, Memory, Place};

/// The bits of the index of a word in the largest context RAM.
const CONTEXT_INDEX: u32 = 18;

impl<'a> Lowering<'a> {
    pub(super) fn load(&self, place: &Place, width: u32) -> Result<Bits<'a>, String> {
        let area = match place.memory {
            Memory::Array(array) => {
                let index = self.element(array, place)?;
                return Ok(self.builder.access(Unit::Read(array), width, self.is_reached(), &[index]));
            }
            Memory::Area(area) => area,
        };
        let offset = self.offset(area, place, width)?;
        let word = self.word(area, offset, None);
        Ok(match width {
            64 => self.word(area, offset + offset.like(4), None).above(word),
            // The position is a stop point's or has all bits set, which its low bits are enough to tell.
            32 if area == Area::Context && offset.is(0) => {
                word.resize(bits_for(self.kernel.info.context.points.len() as u128 + 1)).resize(32)
            }
            _ => word.shift_right(offset.resize(2).padded(3)).resize(width),
        })
    }

    pub(super) fn store(&self, place: &Place, value: Bits<'a>) -> Result<(), String> {
        let area = match place.memory {
            Memory::Array(array) => {
                self.builder.access(
                    Unit::Write(array),
                    1,
                    self.is_reached(),
                    &[self.element(array, place)?, value],
                );
                return Ok(());
            }
            Memory::Area(area) => area,
        };
        let width = value.width().next_multiple_of(8);
        let (offset, mut word) = (self.offset(area, place, width)?, value.resize(width.min(32)));
        let lanes = self.builder.constant(4, (1 << (word.width() / 8)) - 1).shift_left(offset.resize(2));
        while word.width() < 32 {
            word = word.above(word);
        }
        self.word(area, offset, Some([word, lanes]));
        if width == 64 {
            self.word(area, offset + offset.like(4), Some([value.from(32), lanes]));
        }
        Ok(())
    }

    /// Reads a word of the context RAM's header, or writes it.
    pub(super) fn header(&self, word: u32, written: Option<Bits<'a>>) -> Bits<'a> {
        let address = self.builder.constant(CONTEXT_INDEX + 2, word.into());
        self.context(address, written.map(|word| [word, self.builder.constant(4, 15)]))
    }

    fn element(&self, array: ArrayId, place: &Place) -> Result<Bits<'a>, String> {
        let mut axes = place.indices.iter().zip(&self.kernel.flow.function[array].dimensions);
        axes.try_fold(self.builder.constant(32, 0), |outer, (index, &length)| {
            Ok(outer.times(outer.like(length.into()), 32) + self.value(index)?.resize(32))
        })
    }

    /// In bytes: into the context, or from the start of the line of 64 in which a buffer starts.
    fn offset(&self, area: Area, place: &Place, width: u32) -> Result<Bits<'a>, String> {
        let (index, places) = (self.value(&place.indices[0])?, width.div_ceil(8).ilog2());
        let index = index.resize(32 - places);
        let first = match area {
            Area::Context => return Ok(index.padded(places)),
            Area::Buffer(buffer) => {
                self.builder.signal(32, Signal::Argument(self.kernel.ports[buffer as usize][0]))
            }
            other => return Err(format!("a circuit has no memory for `{other:?}`")),
        };
        // Only what is narrower than a word may start inside one.
        let aligned = places.min(2);
        let first = first.slice(aligned, 6 - aligned).resize(32 - aligned);
        Ok((index.padded(places - aligned) + first).padded(aligned))
    }

    /// `written` is a word and its bytes that count. The context is read in the committed copy and written in the other.
    fn word(&self, area: Area, offset: Bits<'a>, written: Option<[Bits<'a>; 2]>) -> Bits<'a> {
        match (area, written) {
            (Area::Buffer(buffer), None) => {
                self.builder.access(Unit::Load(buffer), 32, self.is_reached(), &[offset])
            }
            (Area::Buffer(buffer), Some([word, lanes])) => {
                self.builder.access(Unit::Store(buffer), 1, self.is_reached(), &[offset, word, lanes])
            }
            _ => {
                let copy = self.read(self.kernel.flow.commit) ^ self.builder.bit(written.is_some());
                self.context(
                    self.builder.bit(true).above(copy).above(offset.slice(2, CONTEXT_INDEX)),
                    written,
                )
            }
        }
    }

    fn context(&self, address: Bits<'a>, written: Option<[Bits<'a>; 2]>) -> Bits<'a> {
        let [word, lanes] = written.unwrap_or([32, 4].map(|width| self.builder.constant(width, 0)));
        self.builder.access(Unit::Context, 32, self.is_reached(), &[address, word, lanes])
    }
}
