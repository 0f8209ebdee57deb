use kernel_runtime::prelude::*;

#[kernel]
mod m {
    struct Ones;

    impl Iterator for Ones {
        type Item = u32;

        fn next(&mut self) -> Option<u32> {
            Some(1)
        }

        fn nth(&mut self, _: usize) -> Option<u32> {
            None
        }
    }

    #[kernel]
    pub fn overridden() -> u32 {
        Ones.skip(1).take(2).sum()
    }

    #[kernel]
    pub fn with_state(x: &mut [u32]) {
        x[0] = (0..3).chain(5..9).rev().sum();
        x[1] = (0..3).flat_map(|i| 0..i).next().unwrap_or(0);
        x[2] = (0..9).take_while(|i| *i < 5).clone().sum();
        let mut pair = ((0..9).rev(), 1);
        x[3] = pair.0.next().unwrap_or(pair.1);
        x[4] = (0..9).filter(|i| i % 2 == 0).cycle().take(7).sum();
        x[5] = (0..9_u32).map(|i| i + 1).skip(2).len() as u32;
        x[6] = ('a'..='z').count() as u32;
        #[parallel]
        for i in (0..3).chain(5..9) {
            x[i] = 1;
        }
    }
}

fn main() {}
