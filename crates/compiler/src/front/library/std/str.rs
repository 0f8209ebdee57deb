// The text of a string literal, as its hash and its length. Only the compiler and the host have the letters.

extern "Rust" {
    fn str_bytes(hash: u64) -> &[u8];
    fn str_codes(hash: u64) -> &[u32];
}

#[derive(Debug, PartialEq, Eq)]
pub struct str { hash: u64, length: usize }

impl str {
    fn len(&self) -> usize { self.length }
    fn is_empty(&self) -> bool { self.length == 0 }
    fn as_bytes(&self) -> &[u8] { str_bytes(self.hash) }
    fn bytes(&self) -> impl Iterator<Item = u8> { self.as_bytes().iter().copied() }
    fn chars(&self) -> impl Iterator<Item = char> { str_codes(self.hash).iter().map(|code| char::from_u32(*code).unwrap_or_default()) }
}
