//! Vivado's `.bit` files: a header of tagged fields, and then configuration packets.
//!
//! Linux checks next to nothing in a partial bitstream, and a wrong one can hang the processor's bus. So its
//! structure and what it is for are checked here first. The chip checks the CRC of its frames.

pub(super) mod packets;
#[cfg(test)]
mod tests;

use kernel_abi::fpga::{Part, Shell, Stamp};

const MAGIC: [u8; 13] = [0x00, 0x09, 0x0f, 0xf0, 0x0f, 0xf0, 0x0f, 0xf0, 0x0f, 0xf0, 0x00, 0x00, 0x01];
const TRUNCATED: &str = "it is truncated";

/// A whole, well-formed `.bit` file.
#[derive(Debug)]
pub(super) struct Bitstream<'a> {
    part: String,
    partial: bool,
    user_id: Option<u32>,
    idcode: u32,
    payload: &'a [u8],
}

impl<'a> Bitstream<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self, String> {
        let mut rest = file;
        let mut take = |count: usize| rest.split_off(..count).ok_or(TRUNCATED);
        if take(MAGIC.len())? != MAGIC {
            return Err("it is not a .bit file".into());
        }
        let mut field = |tag: u8, length_bytes: usize| {
            if take(1)? != [tag] {
                return Err(format!("its header lacks field `{}`", char::from(tag)));
            }
            let length = take(length_bytes)?.iter().fold(0, |high, &byte| high << 8 | usize::from(byte));
            Ok(take(length)?)
        };
        let mut text = |tag| field(tag, 2).map(|bytes| String::from_utf8_lossy(bytes).replace('\0', ""));
        let (design, part, _date, _time) =
            (text(b'a')?.to_uppercase(), text(b'b')?, text(b'c')?, text(b'd')?);
        let payload = field(b'e', 4)?;
        if !rest.is_empty() || !payload.len().is_multiple_of(4) {
            return Err("its length is not the one in its header, or not a whole number of words".into());
        }
        let option = |name| design.split(';').find_map(|option| option.strip_prefix(name));
        if option("ENCRYPT=") == Some("YES") {
            return Err("it is encrypted, so it cannot be checked".into());
        }
        let user_id =
            option("USERID=").and_then(|hex| u32::from_str_radix(hex.trim_start_matches("0X"), 16).ok());
        let words: Vec<u32> = payload.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)).collect();
        let idcode = packets::writes(&words)?.into_iter().find_map(|write| match write {
            (packets::IDCODE, &[idcode]) => Some(idcode & 0x0fff_ffff),
            _ => None,
        });
        let idcode = idcode.ok_or("it names no chip")?;
        Ok(Self { part, partial: option("PARTIAL=") == Some("TRUE"), user_id, idcode, payload })
    }

    /// Checks that this is for `region` of `shell`, or for all of it, and gives the stamp.
    pub fn check(&self, shell: &Shell, region: Option<usize>) -> Result<Stamp, String> {
        let Part { name, idcode } = shell.part();
        if !self.part.eq_ignore_ascii_case(name) {
            return Err(format!("it is for part {:?}, but the shell is for {name:?}", self.part));
        }
        if self.idcode != idcode {
            return Err(format!("it is for a part with IDCODE {:#010x}, not {idcode:#010x}", self.idcode));
        }
        if self.partial != region.is_some() {
            let (is, needed) = if self.partial { ("partial", "full") } else { ("full", "partial") };
            return Err(format!("it is a {is} bitstream where a {needed} one is needed"));
        }
        let stamp = Stamp::from_bits(self.user_id.unwrap_or(u32::MAX));
        if stamp.shell != Stamp::hash(shell) {
            return Err(format!("it is for another shell (its UserID is {:#010x})", stamp.bits()));
        }
        let wanted = region.map_or(Stamp::WHOLE, |region| region as u32);
        if stamp.region != wanted {
            return Err(format!("it is for region {}, not region {wanted}", stamp.region));
        }
        Ok(stamp)
    }

    /// What Linux's FPGA manager takes: the packets, with each word's bytes reversed.
    pub fn image(&self) -> Vec<u8> {
        self.payload.as_chunks().0.iter().flat_map(|&[a, b, c, d]| [d, c, b, a]).collect()
    }
}

/// A `.bit` file that writes each block of data at its frame address. The emulator's bitstreams are made so.
pub(super) fn assemble(part: Part<'_>, stamp: Stamp, frames: &[(u32, Vec<u32>)]) -> Vec<u8> {
    let partial = if stamp.region == Stamp::WHOLE { "" } else { ";PARTIAL=TRUE" };
    let design = format!("shell;UserID=0X{:08X}{partial}", stamp.bits());
    let mut file = MAGIC.to_vec();
    for (tag, text) in (b'a'..).zip([&design, part.name, "", ""]) {
        file.push(tag);
        file.extend((text.len() as u16 + 1).to_be_bytes());
        file.extend(text.bytes().chain([0]));
    }
    let words = packets::assemble(part.idcode, frames);
    file.push(b'e');
    file.extend([4 * words.len() as u32].iter().chain(&words).flat_map(|word| word.to_be_bytes()));
    file
}
