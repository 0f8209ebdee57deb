//! Histogram equalisation: an indexed reduction, a short sequential pass, and a table look-up.

use super::{Report, check_equal, launch, random_values};
use kernel_runtime::prelude::*;

pub use kernels::*;

#[kernel]
mod kernels {
    /// Counts each value of `pixels` into the 256 `bins`.
    #[kernel]
    pub fn count(pixels: &[u8], bins: &mut [u32]) {
        #[parallel]
        for value in 0..256 {
            bins[value] = 0;
        }
        #[parallel]
        for i in 0..pixels.len() {
            bins[pixels[i] as usize] += 1;
        }
    }

    /// Spreads the values of `pixels` evenly over 0 to 255, and leaves the mapping in the 256 `levels`.
    #[kernel]
    pub fn equalise(pixels: &mut [u8], levels: &mut [u32]) {
        count(pixels, levels);
        let mut at_most = 0;
        for level in levels.iter_mut() {
            at_most += *level as u64;
            *level = (at_most * 255 / (pixels.len() as u64).max(1)) as u32;
        }
        #[parallel]
        for pixel in pixels.iter_mut() {
            *pixel = levels[*pixel as usize] as u8;
        }
    }
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let mut expected = random_values(size, |random| random.u8(40..80) + random.u8(40..80));
    let (mut pixels, mut levels) = (rt.buffer(&expected)?, rt.zeros(256)?);
    let ((), device_time) = launch(rt, equalise_task(&mut pixels, &mut levels))?;

    let range = |pixels: &[u8]| pixels.iter().fold((255, 0), |(low, high), &it| (it.min(low), it.max(high)));
    let before = range(&expected);
    equalise(&mut expected, &mut [0; 256]);
    check_equal(&pixels.to_vec()?, &expected)?;
    Ok(Report {
        device_time,
        summary: format!("{size} pixels spread from {before:?} to {:?}", range(&expected)),
    })
}
