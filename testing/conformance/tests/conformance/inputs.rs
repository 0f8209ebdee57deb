//! Seeded input data.

/// Long inputs repeat with this prime period, which no tile or claim shares.
const PERIOD: usize = 65_521;

/// `length` values, each made from 64 random bits.
pub fn random<T: Copy>(length: usize, make: impl Fn(u64) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    let period: Vec<_> = (0..length.min(PERIOD)).map(|_| make(random.u64(..))).collect();
    let mut values = period.repeat(length.div_ceil(PERIOD));
    values.truncate(length);
    values
}

/// Integers from -1000 to 1000.
pub fn integers(length: usize) -> Vec<i32> {
    random(length, |bits| (bits % 2001) as i32 - 1000)
}

/// Floats from 0.5 to 1.5 with all their digits in use, so that any other order of adding them shows.
pub fn floats(length: usize) -> Vec<f32> {
    random(length, |bits| 0.5 + (bits >> 40) as f32 / 16_777_216.0)
}

/// Any bytes.
pub fn bytes(length: usize) -> Vec<u8> {
    random(length, |bits| bits as u8)
}
