//! The configuration packets of 7-series chips.

/// The register that holds the address of the next frame.
pub(in crate::device::fpga) const FRAME_ADDRESS: u32 = 1;
/// The register that takes frames.
pub(in crate::device::fpga) const FRAME_DATA: u32 = 2;
const COMMAND: u32 = 4;
pub(super) const IDCODE: u32 = 12;

const SYNC: u32 = 0xaa99_5566;
const DESYNC: u32 = 13;
/// A packet that names a register and has up to 2,047 words.
const SHORT: u32 = 1;
/// A packet for the same register as the last, with any number of words.
const LONG: u32 = 2;
const WRITE: u32 = 2;

/// Each register that is written, with its words, from the sync word to the command that ends configuration.
pub(in crate::device::fpga) fn writes(words: &[u32]) -> Result<Vec<(u32, &[u32])>, String> {
    let sync = words.iter().position(|&word| word == SYNC).ok_or("it has no sync word")?;
    let mut rest = &words[sync + 1..];
    let (mut register, mut writes) = (0, Vec::new());
    loop {
        let header = *rest.split_off_first().ok_or(super::TRUNCATED)?;
        let count = match header >> 29 {
            SHORT => {
                register = header >> 13 & 0x3fff;
                header & 0x7ff
            }
            LONG => header & 0x07ff_ffff,
            _ => return Err(format!("it is damaged: {header:#010x} is not a packet header")),
        };
        if header >> 27 & 3 == WRITE && count > 0 {
            let data = rest.split_off(..count as usize).ok_or(super::TRUNCATED)?;
            if (register, data) == (COMMAND, &[DESYNC]) {
                return Ok(writes);
            }
            writes.push((register, data));
        }
    }
}

pub(super) fn assemble(idcode: u32, frames: &[(u32, Vec<u32>)]) -> Vec<u32> {
    let short = |register: u32, count: u32| SHORT << 29 | WRITE << 27 | register << 13 | count;
    let mut words = vec![u32::MAX, SYNC, short(IDCODE, 1), idcode];
    for (address, data) in frames {
        let long = LONG << 29 | WRITE << 27 | data.len() as u32;
        words.extend([short(FRAME_ADDRESS, 1), *address, short(FRAME_DATA, 0), long]);
        words.extend(data);
    }
    words.extend([short(COMMAND, 1), DESYNC]);
    words
}
