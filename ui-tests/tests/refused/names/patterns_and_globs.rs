use kernel_runtime::prelude::*;

#[allow(non_upper_case_globals)]
mod other {
    pub const limit: u32 = 3;

    pub fn helper() -> u32 {
        2
    }
}

#[kernel]
mod m {
    fn helper() -> u32 {
        1
    }

    #[kernel]
    pub fn hidden(x: &mut [u32]) {
        let limit = helper();
        x[0] = limit;
        {
            use super::other::*;
            x[1] = helper() + limit;
        }
    }
}

use other::limit;

#[kernel]
fn compared(x: &mut [u32]) {
    if let Some(limit) = x.first().copied() {
        x[0] = limit + 1;
    }
}

fn main() {}
