// The methods that `[T; LENGTH]` has beyond those of a slice.

fn as_slice(&self) -> &[T] { self }
fn as_mut_slice(&mut self) -> &mut [T] { self }
fn map<U>(self, change: impl FnMut(T) -> U) -> [U; LENGTH] { std::array::from_fn(|index| change(self[index])) }
