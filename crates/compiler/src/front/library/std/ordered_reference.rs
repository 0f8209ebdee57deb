// A reference to an integer is itself `Ord`, so these are found before the integer's own.

fn min(self, other: Self) -> Self { if other < self { other } else { self } }
fn max(self, other: Self) -> Self { if other < self { self } else { other } }
fn clamp(self, min: Self, max: Self) -> Self {
    assert!(min <= max, "assertion failed: min <= max");
    self.max(min).min(max)
}
