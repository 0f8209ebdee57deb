// What stands in for an iterator's methods after one that keeps state, and for the user's own traits.

// for T in u32
fn step_by(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).step_by(2), { y[0] += v; }); }
fn skip(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).skip(2), { y[0] += v; }); }
fn take(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).take(5), { y[0] += v; }); }
fn enumerate(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).enumerate().map(|(i, v)| i as $T * v), { y[0] += v; }); }
fn zip(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).zip(1..).map(|(v, i)| v * i), { y[0] += v; }); }
fn map(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).map(|v| v * 2), { y[0] += v; }); }
fn filter(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).filter(|v| **v > 1), { y[0] += v; }); }
fn copied(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).copied(), { y[0] += v; }); }
fn cloned(x: &[$T], y: &mut [$T]) { for_save!(v, x.iter().chain(x).cloned(), { y[0] += v; }); }
fn min(x: &[$T]) -> Option<$T> { #[derive(Clone, Copy, PartialEq, Eq, PartialOrd)] struct V($T); impl Ord for V { fn cmp(&self, other: &V) -> std::cmp::Ordering { other.0.cmp(&self.0) } } x.iter().map(|v| V(*v)).min().map(|v| v.0) }
fn max(x: &[$T]) -> Option<$T> { #[derive(Clone, Copy, PartialEq, Eq, PartialOrd)] struct V($T); impl Ord for V { fn cmp(&self, other: &V) -> std::cmp::Ordering { other.0.cmp(&self.0) } } x.iter().map(|v| V(*v)).max().map(|v| v.0) }
fn sum(x: &[$T]) -> $T { struct V($T); impl std::iter::Sum<$T> for V { fn sum<I: Iterator<Item = $T>>(items: I) -> V { V(items.fold(1, |a, b| a ^ b)) } } x.iter().copied().sum::<V>().0 }
fn product(x: &[$T]) -> $T { struct V($T); impl std::iter::Product<$T> for V { fn product<I: Iterator<Item = $T>>(items: I) -> V { V(items.fold(1, |a, b| a ^ b)) } } x.iter().copied().product::<V>().0 }
fn owning(x: &[$T], y: &mut [$T]) { /* The loop is `owning` it. */ struct Down($T); impl Iterator for Down { type Item = $T; fn next(&mut self) -> Option<$T> { self.0 = self.0.checked_sub(1)?; Some(self.0) } } for_save!(v, Down(x[0] % 9), { y[0] += v; }); }
fn borrowing(x: &[$T], y: &mut [$T]) { /* The loop is `borrowing` it. */ struct Down($T); impl Iterator for Down { type Item = $T; fn next(&mut self) -> Option<$T> { self.0 = self.0.checked_sub(1)?; Some(self.0) } } let mut down = Down(x[0] % 9); for_save!(v, &mut down, { y[0] += v; }); }
fn optional(x: &[$T], y: &mut [$T]) { /* It is `optional`. */ for_save!(v, x.first(), { y[0] += v; }); }
