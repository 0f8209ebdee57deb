// `char`, as its code.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct char(u32);

impl char {
    const MIN: Self = Self(0);
    const MAX: Self = Self(0x10_ffff);

    fn from_u32(code: u32) -> Option<Self> { (code <= 0x10_ffff && !matches!(code, 0xd800..0xe000)).then_some(Self(code)) }
    fn from_digit(digit: u32, radix: u32) -> Option<Self> {
        assert!(radix <= 36, "from_digit: radix is too high (maximum 36)");
        (digit < radix).then_some(Self(if digit < 10 { 48 + digit } else { 87 + digit }))
    }
    fn to_digit(self, radix: u32) -> Option<u32> {
        assert!(matches!(radix, 2..=36), "to_digit: invalid radix -- radix must be in the range 2 to 36 inclusive");
        let digit = if self.is_ascii_digit() { self.0 - 48 } else { self.to_ascii_lowercase().0 - 87 };
        (self.is_ascii_alphanumeric() && digit < radix).then_some(digit)
    }
    fn is_digit(self, radix: u32) -> bool { self.to_digit(radix).is_some() }
    fn len_utf8(self) -> usize { match self.0 { ..0x80 => 1, ..0x800 => 2, ..0x1_0000 => 3, _ => 4 } }
    fn is_ascii(&self) -> bool { self.0.is_ascii() }
    fn is_ascii_digit(&self) -> bool { self.0.is_ascii_digit() }
    fn is_ascii_lowercase(&self) -> bool { self.0.is_ascii_lowercase() }
    fn is_ascii_uppercase(&self) -> bool { self.0.is_ascii_uppercase() }
    fn is_ascii_alphabetic(&self) -> bool { self.0.is_ascii_alphabetic() }
    fn is_ascii_alphanumeric(&self) -> bool { self.0.is_ascii_alphanumeric() }
    fn is_ascii_whitespace(&self) -> bool { self.0.is_ascii_whitespace() }
    fn is_ascii_hexdigit(&self) -> bool { self.0.is_ascii_hexdigit() }
    fn is_ascii_graphic(&self) -> bool { self.0.is_ascii_graphic() }
    fn is_ascii_punctuation(&self) -> bool { self.0.is_ascii_punctuation() }
    fn is_ascii_control(&self) -> bool { self.0.is_ascii_control() }
    fn eq_ignore_ascii_case(&self, other: &Self) -> bool { self.0.eq_ignore_ascii_case(&other.0) }
    fn to_ascii_lowercase(&self) -> Self { Self(self.0.to_ascii_lowercase()) }
    fn to_ascii_uppercase(&self) -> Self { Self(self.0.to_ascii_uppercase()) }
}

impl From<u8> for char { fn from(byte: u8) -> Self { Self(byte as u32) } }
impl From<char> for u32 { fn from(own: char) -> Self { own.0 } }
impl From<char> for u64 { fn from(own: char) -> Self { own.0 as u64 } }
