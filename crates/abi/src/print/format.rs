//! Formatting a value through `std::fmt`, with a specification that is known only as the program runs.

use super::{Count, Specification, Variant};
use crate::ScalarType;
use std::fmt::{self, Binary, Debug, Display, Formatter, LowerExp, LowerHex, Octal, UpperExp, UpperHex};

/// A value that a kernel printed.
pub(super) enum Shown<'a> {
    Scalar(ScalarType, u64),
    Char(char),
    F16(half::f16),
    Bf16(half::bf16),
    Wide(u128),
    Text(&'a str),
    List(Vec<Self>),
    Fields(&'a Variant, Vec<Self>),
    Range(Option<Box<Self>>, &'a str, Option<Box<Self>>),
}

impl Shown<'_> {
    /// As a width or precision, of which `std` allows no larger.
    pub fn as_count(&self) -> u16 {
        if let Self::Scalar(_, bits) = self { u16::try_from(*bits).unwrap_or(u16::MAX) } else { 0 }
    }
}

/// Pads in place of the specification's own character. Unicode keeps it for such uses.
const FILL: char = '\u{fdd0}';

/// Only a format string sets a formatter's flags, so this has one for each way to set them.
macro_rules! with_flags {
    ($value:ident $width:ident [$($flag:literal)*] $precision:ident) => {
        match $precision {
            Some(precision) => format!(concat!("{0:", $($flag,)* "1$.2$}"), $value, $width, precision),
            None => format!(concat!("{0:", $($flag,)* "1$}"), $value, $width),
        }
    };
    ($value:ident $width:ident [$($flag:literal)*] $is_set:expr => $next:literal, $($rest:tt)*) => {
        if $is_set {
            with_flags!($value $width [$($flag)* $next] $($rest)*)
        } else {
            with_flags!($value $width [$($flag)*] $($rest)*)
        }
    };
}

pub(super) fn write(
    text: &mut String,
    value: &Shown<'_>,
    specification: &Specification,
    count: impl Fn(Count) -> u16,
) {
    let &Specification { alignment, plus, alternate, zeros, width, precision, .. } = specification;
    let (width, precision) =
        (width.map_or(0, |own| usize::from(count(own))), precision.map(|own| usize::from(count(own))));
    let value = Styled(value, specification);
    macro_rules! aligned {
        ($($flag:literal)?) => {
            with_flags!(value width [$($flag)?] plus => "+", alternate => "#", zeros => "0", precision)
        };
    }
    let formatted = match alignment {
        None => return *text += &aligned!(),
        Some((_, '<')) => aligned!("\u{fdd0}<"),
        Some((_, '^')) => aligned!("\u{fdd0}^"),
        Some(_) => aligned!("\u{fdd0}>"),
    };
    let fill = alignment.map_or(' ', |(fill, _)| fill);
    text.extend(formatted.chars().map(|own| if own == FILL { fill } else { own }));
}

/// Shows a value by the trait that a specification names, whichever it is called through.
struct Styled<'a>(&'a Shown<'a>, &'a Specification);

impl Styled<'_> {
    fn plain(&self, value: impl Debug + Display, to: &mut Formatter<'_>) -> fmt::Result {
        if self.1.debug { Debug::fmt(&value, to) } else { Display::fmt(&value, to) }
    }

    fn float(
        &self,
        value: impl Debug + Display + LowerExp + UpperExp,
        to: &mut Formatter<'_>,
    ) -> fmt::Result {
        match self.1.notation {
            Some('e') => LowerExp::fmt(&value, to),
            Some('E') => UpperExp::fmt(&value, to),
            _ => self.plain(value, to),
        }
    }

    fn integer<T>(&self, value: T, to: &mut Formatter<'_>) -> fmt::Result
    where
        T: Debug + Display + LowerExp + UpperExp + LowerHex + UpperHex + Octal + Binary,
    {
        match self.1.notation {
            Some('x') => LowerHex::fmt(&value, to),
            Some('X') => UpperHex::fmt(&value, to),
            Some('o') => Octal::fmt(&value, to),
            Some('b') => Binary::fmt(&value, to),
            _ => self.float(value, to),
        }
    }

    fn scalar(&self, ty: ScalarType, bits: u64, to: &mut Formatter<'_>) -> fmt::Result {
        match (ty, ty.bits()) {
            (ScalarType::Bool, _) => self.plain(bits != 0, to),
            (ScalarType::F32, _) => self.float(f32::from_bits(bits as u32), to),
            (ScalarType::F64, _) => self.float(f64::from_bits(bits), to),
            _ if !ty.is_signed() => self.integer(bits, to),
            (_, 8) => self.integer(bits as i8, to),
            (_, 16) => self.integer(bits as i16, to),
            (_, 32) => self.integer(bits as i32, to),
            _ => self.integer(bits as i64, to),
        }
    }
}

impl Display for Styled<'_> {
    fn fmt(&self, to: &mut Formatter<'_>) -> fmt::Result {
        Debug::fmt(self, to)
    }
}

impl Debug for Styled<'_> {
    fn fmt(&self, to: &mut Formatter<'_>) -> fmt::Result {
        let styled = |value| Styled(value, self.1);
        match self.0 {
            Shown::Scalar(ty, bits) => self.scalar(*ty, *bits, to),
            Shown::Char(value) => self.plain(value, to),
            Shown::F16(value) => self.integer(*value, to),
            Shown::Bf16(value) => self.integer(*value, to),
            Shown::Wide(value) => self.integer(*value, to),
            Shown::Text(value) => self.plain(value, to),
            Shown::List(elements) => to.debug_list().entries(elements.iter().map(styled)).finish(),
            Shown::Range(start, sign, end) => {
                start.iter().try_for_each(|own| Debug::fmt(&styled(own), to))?;
                to.write_str(sign)?;
                end.iter().try_for_each(|own| Debug::fmt(&styled(own), to))
            }
            Shown::Fields(variant, values) if variant.name.is_empty() && values.is_empty() => to.pad("()"),
            Shown::Fields(variant, values) if variant.fields.iter().all(|(name, _)| name.is_none()) => {
                let mut tuple = to.debug_tuple(&variant.name);
                values.iter().fold(&mut tuple, |tuple, value| tuple.field(&styled(value))).finish()
            }
            Shown::Fields(variant, values) => {
                let (mut all, names) =
                    (to.debug_struct(&variant.name), variant.fields.iter().flat_map(|own| &own.0));
                names
                    .zip(values)
                    .fold(&mut all, |all, (name, value)| all.field(name, &styled(value)))
                    .finish()
            }
        }
    }
}
