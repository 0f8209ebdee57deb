//! Reading a log.

use super::format::{Shown, write};
use super::{Count, Piece, PrintSite, Shape, Variant};

/// What one call of a printing macro wrote.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// Whether it goes to standard error.
    pub is_error: bool,
    /// With any line end.
    pub text: String,
}

/// The lines in a log's words from [`super::RECORDS`] on, in the plain function's order. `file` is the kernel's.
/// A record that a cancellation left unfinished is passed over.
pub fn lines(sites: &[PrintSite], file: &str, mut records: &[u32]) -> Vec<Line> {
    let mut found = Vec::new();
    while let Some(&size) = records.first()
        && let Some([_, site, words @ ..]) = records.split_off(..size as usize)
    {
        let site = site.checked_sub(1).and_then(|site| sites.get(site as usize));
        found.extend(site.and_then(|site| Reader { words, site }.record(file)));
    }
    found.sort_by(|(first, _), (second, _)| first.cmp(second));
    found.into_iter().map(|(_, line)| line).collect()
}

struct Reader<'s> {
    words: &'s [u32],
    site: &'s PrintSite,
}

impl<'s> Reader<'s> {
    fn word(&mut self) -> Option<u64> {
        self.words.split_off_first().map(|&word| word.into())
    }

    fn pair(&mut self) -> Option<u64> {
        Some(self.word()? | self.word()? << 32)
    }

    /// The line, after what it is sorted by.
    fn record(&mut self, file: &str) -> Option<(Vec<u64>, Line)> {
        let site = self.site;
        let mut place = vec![self.word()?];
        for _ in 0..site.depth {
            place.extend([self.pair()?, self.word()?]);
        }
        // It comes after every iteration of the last loop that was begun.
        place.push(u64::MAX);
        let values: Vec<_> = site.values.iter().map(|shape| self.value(shape)).collect::<Option<_>>()?;
        let count = |count: Count| match count {
            Count::Fixed(number) => number,
            Count::Value(index) => values[index].as_count(),
        };
        let mut text = String::new();
        for piece in &site.pieces {
            match piece {
                Piece::Text(own) => text += own,
                Piece::File => text += site.file.as_deref().unwrap_or(file),
                Piece::Value(index, specification) => write(&mut text, &values[*index], specification, count),
            }
        }
        Some((place, Line { is_error: site.is_error, text }))
    }

    fn value(&mut self, shape: &'s Shape) -> Option<Shown<'s>> {
        Some(match shape {
            Shape::Scalar(ty) => {
                Shown::Scalar(*ty, if ty.bytes() == 8 { self.pair()? } else { self.word()? })
            }
            Shape::Char => {
                Shown::Char(char::from_u32(self.word()? as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
            }
            Shape::F16 => Shown::F16(half::f16::from_bits(self.word()? as u16)),
            Shape::Bf16 => Shown::Bf16(half::bf16::from_bits(self.word()? as u16)),
            Shape::Text => {
                let hash = self.pair()?;
                Shown::Text(&self.site.texts.iter().find(|(own, _)| *own == hash)?.1)
            }
            Shape::Wide => Shown::Wide(u128::from(self.pair()?) << 64 | u128::from(self.pair()?)),
            Shape::List(element) => {
                Shown::List((0..self.word()?).map(|_| self.value(element)).collect::<Option<_>>()?)
            }
            Shape::Struct(variant) => self.fields(variant)?,
            Shape::Enum(variants) => {
                let variant = variants.get(self.word()? as usize)?;
                self.fields(variant)?
            }
            Shape::Range(start, sign, end) => {
                let mut bound = |own: &'s Option<Box<Shape>>| match own {
                    Some(shape) => self.value(shape).map(|value| Some(Box::new(value))),
                    None => Some(None),
                };
                Shown::Range(bound(start)?, sign, bound(end)?)
            }
        })
    }

    fn fields(&mut self, variant: &'s Variant) -> Option<Shown<'s>> {
        let values = variant.fields.iter().map(|(_, shape)| self.value(shape));
        Some(Shown::Fields(variant, values.collect::<Option<_>>()?))
    }
}
