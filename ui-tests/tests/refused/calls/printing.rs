use kernel_runtime::prelude::*;

#[kernel]
mod m {
    pub struct Metres(pub u32);

    impl std::fmt::Display for Metres {
        fn fmt(&self, to: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(to, "{} m", self.0)
        }
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        println!("{}", Metres(x[0]));
        println!("{:?}", x.iter());
        println!("{x:p}");
        println!(concat!("a", "b"));
    }
}

fn main() {}
