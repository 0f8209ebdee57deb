use kernel_runtime::prelude::*;

macro_rules! matches {
    ($($tokens:tt)*) => {
        true
    };
}

#[kernel]
mod library {
    #[derive(Default)]
    pub struct Point(pub u32);

    pub fn is_one<T>(items: &[T]) -> bool {
        !items.is_empty() && matches!(items.len(), 1)
    }
}

#[kernel]
mod user {
    use super::library::Point;

    trait Size {
        fn size(&self) -> u32 {
            1
        }
    }

    impl Size for Point {}

    #[kernel]
    pub fn k() -> u32 {
        Point(1).size()
    }
}

impl library::Point {
    fn default() -> Self {
        Self(9)
    }

    fn size(&self) -> u32 {
        self.0
    }
}

fn main() {}
