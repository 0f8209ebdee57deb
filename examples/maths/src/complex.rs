//! Complex numbers.

#[kernel_runtime::kernel]
pub mod code {
    /// A complex number.
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct Complex {
        /// Its real part.
        pub re: f32,
        /// Its imaginary part.
        pub im: f32,
    }

    impl Complex {
        /// The square of its distance from zero.
        pub fn norm_squared(self) -> f32 {
            self.re.mul_add(self.re, self.im * self.im)
        }

        /// `self * self + term`.
        pub fn square_add(self, term: Self) -> Self {
            let Self { re, im } = self;
            Self { re: re.mul_add(re, (-im).mul_add(im, term.re)), im: (2.0 * re).mul_add(im, term.im) }
        }
    }

    impl std::ops::Add for Complex {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self { re: self.re + other.re, im: self.im + other.im }
        }
    }

    impl std::ops::Mul for Complex {
        type Output = Self;

        fn mul(self, other: Self) -> Self {
            Self { re: self.re * other.re - self.im * other.im, im: self.re * other.im + self.im * other.re }
        }
    }
}
