use kernel_runtime::prelude::*;

macro_rules! outside {
    () => {};
}

#[kernel]
mod m {
    outside!();

    macro_rules! run {
        ($statement:stmt) => {{ $statement 1 }};
    }

    macro_rules! when {
        ($option:meta) => {{
            #[cfg($option)]
            return;
        }};
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        when!(any());
        x[0] = run!(let _unused = 2);
    }
}

fn main() {}
