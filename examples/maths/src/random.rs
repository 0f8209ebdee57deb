//! Random numbers for parallel loops.

#[kernel_runtime::kernel]
pub mod code {
    use crate::Vector;
    use std::num::Wrapping;

    /// SplitMix64, whose n-th number needs no earlier one. So each iteration of a loop can have its own stretch of them.
    #[derive(Clone, Copy, Debug)]
    pub struct Random {
        seed: u64,
        position: u64,
    }

    impl Random {
        /// The numbers of this seed, from the one at `position` on.
        pub fn at(seed: u64, position: u64) -> Self {
            Self { seed, position }
        }

        /// The next 64 bits.
        pub fn bits(&mut self) -> u64 {
            let z = Wrapping(self.seed) + Wrapping(self.position) * Wrapping(0x9E37_79B9_7F4A_7C15);
            let z = (z ^ (z >> 30)) * Wrapping(0xBF58_476D_1CE4_E5B9);
            let z = (z ^ (z >> 27)) * Wrapping(0x94D0_49BB_1331_11EB);
            self.position = self.position.wrapping_add(1);
            (z ^ (z >> 31)).0
        }

        /// A number from 0 up to 1.
        pub fn uniform(&mut self) -> f32 {
            (self.bits() >> 40) as u32 as f32 / (1 << 24) as f32
        }

        /// A point inside the unit ball.
        pub fn in_ball(&mut self) -> Vector<f32, 3> {
            loop {
                let bits = self.bits();
                let point = Vector(
                    [0, 21, 42]
                        .map(|shift| ((bits >> shift) as u32 & 0x1f_ffff) as f32 / (1 << 20) as f32 - 1.0),
                );
                if point.dot(point) < 1.0 {
                    return point;
                }
            }
        }
    }

    /// Fills a buffer with numbers from 0 up to 1.
    #[kernel]
    pub fn fill_uniform(seed: u64, values: &mut [f32]) {
        #[parallel]
        for (index, value) in values.iter_mut().enumerate() {
            *value = Random::at(seed, index as u64).uniform();
        }
    }
}
