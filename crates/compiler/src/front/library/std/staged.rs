// What stands in for an iterator's method of the same name where its items cannot be found from their positions: after
// `chain`, say, or after a `map` that must run for the items that are skipped too.

fn step_by(self, step: usize) -> Self {
    assert!(step != 0, "assertion failed: step != 0");
    let mut wait: usize = 0;
    self.staged(true, |item| {
        let due = wait == 0;
        wait = if due { step - 1 } else { wait - 1 };
        (due.then_some(item), true)
    })
}
fn skip(self, count: usize) -> Self {
    let mut left = count;
    self.skip_while(|_| { let skips = left > 0; left -= skips as usize; skips })
}
fn take(self, count: usize) -> Self {
    let mut left = count;
    self.staged(count > 0, |item| { left -= 1; (Some(item), left > 0) })
}
fn enumerate(self) -> impl Iterator<Item = (usize, T)> {
    let mut count: usize = 0;
    self.staged(true, |item| { count += 1; (Some((count - 1, item)), true) })
}
fn zip<U>(self, mut other: impl IntoIterator<Item = U>) -> impl Iterator<Item = (T, U)> {
    self.map_while(|item| Some((item, other.next()?)))
}
fn map<U>(self, change: impl FnMut(T) -> U) -> impl Iterator<Item = U> { self.staged(true, |item| (Some(change(item)), true)) }
fn filter(self, test: impl FnMut(&T) -> bool) -> Self { self.staged(true, |item| (test(&item).then_some(item), true)) }
fn copied(self) -> impl Iterator<Item = Value> { self.map(|item| *item) }

// These also stand in where the items' own traits are written out.
fn cloned(self) -> impl Iterator<Item = Value> { self.map(|item| <Value as Clone>::clone(item)) }
fn min(self) -> Option<T> { self.min_by(<T as Ord>::cmp) }
fn max(self) -> Option<T> { self.max_by(<T as Ord>::cmp) }
fn sum<S>(self) -> S { <S as Sum<T>>::sum(self) }
fn product<S>(self) -> S { <S as Product<T>>::product(self) }

// An iterator over what a struct, or a range behind a reference, gives. `T` is the item.
fn owning<I>(mut inner: I) -> Self { iter::from_fn(|| <I as Iterator>::next(&mut inner)) }
fn borrowing<I>(inner: &mut I) -> Self { iter::from_fn(|| <I as Iterator>::next(inner)) }
fn optional(option: Option<T>) -> Self { (0..option.is_some() as usize).map(|_| match option { Some(item) => item }) }
