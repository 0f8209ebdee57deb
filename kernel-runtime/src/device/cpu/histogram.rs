//! A thread's own copies of the buffers that a loop only updates, so that threads need no atomics and share no lines.

use super::call::Call;
use crate::sync::lock;
use kernel_abi::ParameterKind;
use kernel_abi::cpu::Histogram;
use std::sync::Mutex;

/// The most bytes that one thread copies. A stop waits while they are folded back.
const MOST_BYTES: usize = 64 << 10;
/// Words left empty at each end of a copy, so that it shares no cache line with another thread's.
const MARGIN: usize = 16;

pub(super) struct Copies<'a> {
    histograms: &'a [Histogram],
    call: Call<'a>,
    /// Owns the memory that `buffers` points into.
    _copies: Vec<Vec<u64>>,
    /// The call's buffers, with the copies in place of the histograms.
    pub buffers: Vec<*mut u8>,
}

/// Whether copies would pay, for a thread that expects this many iterations.
pub(super) fn are_worthwhile(histograms: &[Histogram], call: Call<'_>, iterations: u64) -> bool {
    let bytes: usize = histograms.iter().map(|histogram| bytes(histogram, call)).sum();
    (1..=MOST_BYTES).contains(&bytes) && iterations >= bytes as u64 / 16
}

fn bytes(histogram: &Histogram, call: Call<'_>) -> usize {
    let index = histogram.parameter as usize;
    let ParameterKind::Buffer { element_bytes, .. } = call.info.parameters[index].kind else {
        unreachable!("a histogram is a buffer")
    };
    call.arguments[index] as usize * element_bytes as usize
}

impl<'a> Copies<'a> {
    /// Copies that hold each operator's identity.
    pub(super) fn new(histograms: &'a [Histogram], call: Call<'a>) -> Self {
        let mut buffers = call.buffers.to_vec();
        let mut copies = Vec::with_capacity(histograms.len());
        for histogram in histograms {
            let repeated = histogram.op.identity(histogram.ty) * (u64::MAX / histogram.ty.mask());
            let mut copy = vec![repeated; bytes(histogram, call).div_ceil(8) + 2 * MARGIN];
            buffers[histogram.parameter as usize] = copy.as_mut_ptr().wrapping_add(MARGIN).cast();
            copies.push(copy);
        }
        Self { histograms, call, _copies: copies, buffers }
    }

    /// Folds the copies into the real buffers.
    ///
    /// # Safety
    ///
    /// Nothing may touch those buffers without holding `turn`.
    pub(super) unsafe fn fold_back(self, turn: &Mutex<()>) {
        let _turn = lock(turn);
        for histogram in self.histograms {
            let (index, length) = (histogram.parameter as usize, bytes(histogram, self.call));
            // SAFETY: both have this many bytes, the copy is this thread's, and it holds the turn.
            let (real, copy) = unsafe {
                let real = std::slice::from_raw_parts_mut(self.call.buffers[index], length);
                (real, std::slice::from_raw_parts(self.buffers[index], length))
            };
            match histogram.ty.bytes() {
                1 => fold::<1>(histogram, real, copy),
                2 => fold::<2>(histogram, real, copy),
                4 => fold::<4>(histogram, real, copy),
                _ => fold::<8>(histogram, real, copy),
            }
        }
    }
}

fn fold<const BYTES: usize>(Histogram { ty, op, .. }: &Histogram, real: &mut [u8], copy: &[u8]) {
    let bits = |bytes: &[u8; BYTES]| {
        let mut word = [0; 8];
        word[..BYTES].copy_from_slice(bytes);
        u64::from_le_bytes(word)
    };
    let identity = op.identity(*ty);
    for (real, copy) in real.as_chunks_mut::<BYTES>().0.iter_mut().zip(copy.as_chunks::<BYTES>().0) {
        // An untouched cell may be another field of a struct, whose bits must not pass through float arithmetic.
        if bits(copy) != identity {
            let folded = op.fold(*ty, bits(real), [bits(copy)]);
            real.copy_from_slice(&folded.to_le_bytes()[..BYTES]);
        }
    }
}
