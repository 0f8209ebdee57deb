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

fn chain(self, other: impl IntoIterator<Item = T>) -> Self;
fn flat_map<U, I: IntoIterator<Item = U>>(self, expand: impl FnMut(T) -> I) -> impl Iterator<Item = U>;
fn next(&mut self) -> Option<T>;

// Not in `std`: what the adaptors that keep state are made of. `step` gives what an item becomes, if anything, and
// whether to go on. Nothing is taken at all unless `starts`.
fn staged<U>(self, starts: bool, step: impl FnMut(T) -> (Option<U>, bool)) -> impl Iterator<Item = U>;

fn filter_map<U>(self, change: impl FnMut(T) -> Option<U>) -> impl Iterator<Item = U> {
    self.map(change).filter(|item| item.is_some()).map(|item| match item { Some(item) => item })
}
fn flatten(self) -> impl Iterator<Item = <T as IntoIterator>::Item> { self.flat_map(|items| items) }
fn inspect(self, visit: impl FnMut(&T)) -> Self { self.map(|item| { visit(&item); item }) }
fn map_while<U>(self, change: impl FnMut(T) -> Option<U>) -> impl Iterator<Item = U> {
    self.staged(true, |item| { let changed = change(item); (changed, changed.is_some()) })
}
fn take_while(self, test: impl FnMut(&T) -> bool) -> Self { self.map_while(|item| test(&item).then_some(item)) }
fn skip_while(self, test: impl FnMut(&T) -> bool) -> Self {
    let mut skipping = true;
    self.staged(true, |item| { skipping = skipping && test(&item); ((!skipping).then_some(item), true) })
}
fn scan<S, U>(self, start: S, step: impl FnMut(&mut S, T) -> Option<U>) -> impl Iterator<Item = U> {
    let mut state = start;
    self.map_while(|item| step(&mut state, item))
}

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

fn last(self) -> Option<T> { self.reduce(|_, item| item) }
fn min_by(self, compare: impl FnMut(&T, &T) -> Ordering) -> Option<T> {
    self.reduce(|least, item| if compare(&least, &item).is_gt() { item } else { least })
}
fn max_by(self, compare: impl FnMut(&T, &T) -> Ordering) -> Option<T> {
    self.reduce(|most, item| if compare(&most, &item).is_gt() { most } else { item })
}
fn min_by_key<U>(self, key: impl FnMut(&T) -> U) -> Option<T> {
    self.map(|item| (key(&item), item)).min_by(|a, b| <U as Ord>::cmp(&a.0, &b.0)).map(|(_, item)| item)
}
fn max_by_key<U>(self, key: impl FnMut(&T) -> U) -> Option<T> {
    self.map(|item| (key(&item), item)).max_by(|a, b| <U as Ord>::cmp(&a.0, &b.0)).map(|(_, item)| item)
}

// These take `&mut self` in `std`. On an iterator that could be used again, they are given one that advances it.
fn by_ref(self) -> Self { self }
fn nth(self, index: usize) -> Option<T> { self.skip(index).find(|_| true) }
fn find_map<U>(self, change: impl FnMut(T) -> Option<U>) -> Option<U> { self.filter_map(change).find(|_| true) }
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

fn len(&self) -> usize;
fn remainder(&self) -> T;
fn into_remainder(self) -> T;
fn cycle(self) -> Self;
fn peekable(self) -> Peekable<T> { Peekable::over(self) }
fn eq<U>(self, mut other: impl IntoIterator<Item = U>) -> bool {
    self.all(|item| other.next().is_some_and(|own| item == own)) && other.next().is_none()
}
fn is_sorted(self) -> bool {
    let mut last: Option<T> = None;
    self.all(|item| { let in_order = last.is_none_or(|last| last <= item); last = Some(item); in_order })
}
fn collect<B>(self) -> B { <B as FromIterator<T>>::from_iter(self) }
// These too take `&mut self`.
fn try_fold<U, R>(self, start: U, combine: impl FnMut(U, T) -> R) -> R {
    let mut folded = start;
    for item in self { folded = combine(folded, item)?; }
    R::going_on_with(folded)
}
fn try_for_each<R>(self, visit: impl FnMut(T) -> R) -> R { self.try_fold((), |_, item| visit(item)) }
fn next_back(self) -> Option<T> { self.rfind(|_| true) }
fn rfind(self, test: impl FnMut(&T) -> bool) -> Option<T> { self.rev().find(test) }
fn rposition(self, test: impl FnMut(T) -> bool) -> Option<usize> { self.enumerate().rev().find_map(|(index, item)| test(item).then_some(index)) }
