//! A square picture of noise to blur, for programs that time or check the runtime.

use crate::filters::{median_blur, median_blur_task};
use kernel_runtime::Error;
use kernel_runtime::prelude::*;
use std::time::Duration;

/// A picture and its scratch space, as buffers.
pub struct Picture {
    /// Its width and height.
    pub side: usize,
    /// Its pixels.
    pub image: Buffer<i32>,
    scratch: Buffer<i32>,
}

impl Picture {
    /// The pixels that every picture of this side starts with.
    pub fn noise(side: usize) -> Vec<i32> {
        let mut random = fastrand::Rng::with_seed(side as u64);
        (0..side * side).map(|_| random.i32(0..256)).collect()
    }

    /// What the plain function makes of them.
    pub fn expected(side: usize, iterations: u32) -> Vec<i32> {
        let mut image = Self::noise(side);
        median_blur(&mut image, &mut vec![0; side * side], side, side, iterations);
        image
    }

    /// A picture of [`Self::noise`].
    pub fn new(rt: &Runtime, side: usize) -> Result<Self, Error> {
        Ok(Self { side, image: rt.buffer(&Self::noise(side))?, scratch: rt.zeros(side * side)? })
    }

    /// A median blur of it, in place.
    pub fn blur(&mut self, iterations: u32) -> Launch<'_, ()> {
        median_blur_task(&mut self.image, &mut self.scratch, self.side, self.side, iterations)
    }

    /// How long one iteration takes on `device`, once the kernel is installed there.
    pub fn iteration_time(rt: &Runtime, device: &Device, side: usize) -> Result<Duration, Error> {
        let (mut picture, mut time) = (Self::new(rt, side)?, Duration::MAX);
        for _ in 0..2 {
            let task = rt.submit(picture.blur(2).on(device))?;
            task.wait()?;
            time = time.min(task.stats().run / 2);
        }
        Ok(time.max(Duration::from_micros(1)))
    }
}
