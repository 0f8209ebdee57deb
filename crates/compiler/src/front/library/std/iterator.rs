// The methods of an iterator over `T`.

fn rev(self) -> Self;
fn step_by(self, step: usize) -> Self;
fn skip(self, count: usize) -> Self;
fn take(self, count: usize) -> Self;
fn enumerate(self) -> impl Iterator<Item = (usize, T)>;
fn zip<U>(self, other: impl IntoIterator<Item = U>) -> impl Iterator<Item = (T, U)>;
fn map<U>(self, change: impl FnMut(T) -> U) -> impl Iterator<Item = U>;
fn filter(self, test: impl FnMut(&T) -> bool) -> Self;
fn copied(self) -> impl Iterator<Item = Value>;
fn cloned(self) -> impl Iterator<Item = Value>;

fn into_iter(self) -> Self { self }
fn for_each(self, visit: impl FnMut(T)) { for item in self { visit(item); } }
fn fold<U>(self, start: U, combine: impl FnMut(U, T) -> U) -> U {
    let mut folded = start;
    for item in self { folded = combine(folded, item); }
    folded
}
fn reduce(self, combine: impl FnMut(T, T) -> T) -> Option<T> {
    self.fold(None, |folded: Option<T>, item| Some(if let Some(folded) = folded { combine(folded, item) } else { item }))
}

// A sum of floats starts from negative zero.
fn sum(self) -> Value {
    let mut sum = -0.0 as Value;
    for item in self { sum += item; }
    sum
}
fn product(self) -> Value { self.fold(1 as Value, |product, item| product * item) }
fn count(self) -> usize { self.fold(0, |count, _| count + 1) }
fn min(self) -> Option<T> { self.reduce(|least, item| if item < least { item } else { least }) }
fn max(self) -> Option<T> { self.reduce(|most, item| if item < most { most } else { item }) }

// These take `&mut self` in `std`, and are refused on an iterator that could be used again.
fn any(self, test: impl FnMut(T) -> bool) -> bool {
    for item in self { if test(item) { return true; } }
    false
}
fn all(self, test: impl FnMut(T) -> bool) -> bool { !self.any(|item| !test(item)) }
fn find(self, test: impl FnMut(&T) -> bool) -> Option<T> {
    for item in self { if test(&item) { return Some(item); } }
    None
}
fn position(self, test: impl FnMut(T) -> bool) -> Option<usize> {
    let mut index = 0;
    for item in self {
        if test(item) { return Some(index); }
        index += 1;
    }
    None
}
