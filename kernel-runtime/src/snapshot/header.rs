//! The fixed-size start of a snapshot, which says whose it is and how long.

use kernel_abi::{Digest, KernelInfo};

const MAGIC: &[u8; 8] = b"KRNLSNAP";
/// The second is the first with half-done iterations, and is written only for those.
const VERSIONS: [u32; 2] = [1, 2];
const NAME_BYTES: usize = 64;

pub(super) const HEADER_BYTES: usize = 128;
pub(super) const CHECKSUM_BYTES: usize = 4;

#[derive(Debug)]
pub(super) struct Header {
    pub file_bytes: u64,
    pub has_halves: bool,
    parameters: u32,
    context_bytes: u32,
    pub identity: Digest,
    /// For messages only.
    name: String,
}

impl Header {
    pub(super) fn new(kernel: &KernelInfo, buffer_bytes: u64) -> Self {
        let fixed = HEADER_BYTES
            + 8 * kernel.parameters.len()
            + kernel.context.saved_bytes() as usize
            + CHECKSUM_BYTES;
        Self {
            file_bytes: (fixed as u64).saturating_add(buffer_bytes),
            has_halves: false,
            parameters: kernel.parameters.len() as u32,
            context_bytes: kernel.context.saved_bytes(),
            identity: kernel.identity,
            name: short_name(kernel).into(),
        }
    }

    /// The same with half-done iterations, if these are any bytes.
    pub(super) fn with_halves(self, bytes: u64) -> Self {
        match bytes {
            0 => self,
            _ => Self {
                file_bytes: self.file_bytes.saturating_add(bytes).saturating_add(8),
                has_halves: true,
                ..self
            },
        }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        let mut bytes = [
            &MAGIC[..],
            &VERSIONS[usize::from(self.has_halves)].to_le_bytes(),
            &self.parameters.to_le_bytes(),
            &self.file_bytes.to_le_bytes(),
            &self.identity.0,
            &self.context_bytes.to_le_bytes(),
            self.name.as_bytes(),
        ]
        .concat();
        bytes.resize(HEADER_BYTES - CHECKSUM_BYTES, 0);
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Reads a file's first [`HEADER_BYTES`] bytes, or all of a shorter one.
    pub(super) fn decode(bytes: &[u8]) -> Result<Self, String> {
        if !bytes.starts_with(MAGIC) && !MAGIC.starts_with(bytes) {
            return Err("it is not a snapshot, or its first bytes were altered".into());
        }
        if bytes.len() < HEADER_BYTES {
            return Err(format!("it is truncated: it ends after {} bytes, within its header", bytes.len()));
        }
        fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
            std::array::from_fn(|index| bytes[offset + index])
        }
        let word = |offset| u32::from_le_bytes(field(bytes, offset));
        if !VERSIONS.contains(&word(8)) {
            return Err(format!(
                "it has format version {}, and this program reads versions 1 and 2",
                word(8)
            ));
        }
        let checked = HEADER_BYTES - CHECKSUM_BYTES;
        if crc32fast::hash(&bytes[..checked]) != word(checked) {
            return Err("it was altered or damaged: its header's checksum does not match".into());
        }
        Ok(Self {
            has_halves: word(8) == VERSIONS[1],
            parameters: word(12),
            file_bytes: u64::from_le_bytes(field(bytes, 16)),
            identity: Digest(field(bytes, 24)),
            context_bytes: word(56),
            name: String::from_utf8_lossy(&bytes[60..checked]).trim_end_matches('\0').into(),
        })
    }

    /// Says why a file of `file_bytes` bytes with this header is not a whole snapshot of `kernel`, if it is not.
    pub(super) fn check(&self, kernel: &KernelInfo, file_bytes: u64) -> Result<(), String> {
        if file_bytes != self.file_bytes {
            let fault = if file_bytes < self.file_bytes { "is truncated" } else { "was altered" };
            return Err(format!(
                "it {fault}: it has {file_bytes} bytes, and should have {}",
                self.file_bytes
            ));
        }
        if self.identity != kernel.identity {
            return Err(if self.name == short_name(kernel) {
                format!("kernel `{}` has been edited since it was saved", kernel.name)
            } else {
                format!("it is of kernel `{}`, not `{}`", self.name.escape_debug(), kernel.name)
            });
        }
        let least = Self::new(kernel, 0);
        if (self.parameters, self.context_bytes) != (least.parameters, least.context_bytes)
            || file_bytes < least.file_bytes
        {
            return Err(format!("its sizes are not those of kernel `{}`", kernel.name));
        }
        Ok(())
    }
}

fn short_name(kernel: &KernelInfo) -> &str {
    let fits = |end| kernel.name.get(..end);
    (0..=NAME_BYTES).rev().find_map(fits).unwrap_or_default()
}
