use kernel_runtime::prelude::*;

#[kernel]
mod m {
    pub struct Weights<'a> {
        pub first: &'a [f32],
    }

    #[kernel]
    pub fn k(weights: Weights, maybe: Option<&[f32]>, rows: &[&[f32]], nothing: &[()]) -> f32 {
        weights.first[0] + maybe.unwrap()[0] + rows[0][nothing.len()]
    }
}

fn main() {}
