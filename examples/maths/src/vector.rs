//! Vectors of any length.

#[kernel_runtime::kernel]
pub mod code {
    use std::ops::{Add, Div, Index, Mul, Sub};

    /// `N` numbers. Its operators work on each in turn.
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(transparent)]
    pub struct Vector<T, const N: usize>(pub [T; N]);

    impl<T: Copy, const N: usize> Vector<T, N> {
        /// This number `N` times.
        pub const fn splat(value: T) -> Self {
            Self([value; N])
        }

        /// Combines each of its numbers with the same one of another vector.
        pub fn zip_with(self, other: Self, combine: impl Fn(T, T) -> T) -> Self {
            Self(std::array::from_fn(|axis| combine(self.0[axis], other.0[axis])))
        }
    }

    impl<const N: usize> Vector<f32, N> {
        /// The sum of the products.
        pub fn dot(self, other: Self) -> f32 {
            (self * other).0.iter().sum()
        }

        /// The vector of length one in its direction.
        pub fn normalised(self) -> Self {
            self * (1.0 / self.dot(self).sqrt())
        }
    }

    impl<T, const N: usize> Index<usize> for Vector<T, N> {
        type Output = T;

        fn index(&self, axis: usize) -> &T {
            &self.0[axis]
        }
    }

    macro_rules! operators {
        ($($name:ident $method:ident),*) => {$(
            impl<T: Copy + $name<Output = T>, const N: usize> $name for Vector<T, N> {
                type Output = Self;

                fn $method(self, other: Self) -> Self {
                    self.zip_with(other, T::$method)
                }
            }

            impl<T: Copy + $name<Output = T>, const N: usize> $name<T> for Vector<T, N> {
                type Output = Self;

                fn $method(self, other: T) -> Self {
                    self.zip_with(Self::splat(other), T::$method)
                }
            }
        )*};
    }
    operators!(Add add, Sub sub, Mul mul, Div div);
}
