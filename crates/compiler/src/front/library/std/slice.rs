// The methods of `[T]`, which arrays have too.

fn len(&self) -> usize;
fn chunks_exact(&self, size: usize) -> impl Iterator<Item = &[T]>;
fn chunks_exact_mut(&mut self, size: usize) -> impl Iterator<Item = &mut [T]>;
fn chunks(&self, size: usize) -> impl Iterator<Item = &[T]>;
fn chunks_mut(&mut self, size: usize) -> impl Iterator<Item = &mut [T]>;
fn windows(&self, size: usize) -> impl Iterator<Item = &[T]>;
fn iter(&self) -> impl Iterator<Item = &T>;
fn iter_mut(&mut self) -> impl Iterator<Item = &mut T>;

fn is_empty(&self) -> bool { self.len() == 0 }
fn get(&self, index: usize) -> Option<&T> { if index < self.len() { Some(&self[index]) } else { None } }
fn get_mut(&mut self, index: usize) -> Option<&mut T> { if index < self.len() { Some(&mut self[index]) } else { None } }
fn first(&self) -> Option<&T> { self.get(0) }
fn first_mut(&mut self) -> Option<&mut T> { self.get_mut(0) }
fn last(&self) -> Option<&T> { self.get(self.len() - 1) }
fn last_mut(&mut self) -> Option<&mut T> { self.get_mut(self.len() - 1) }
fn split_first(&self) -> Option<(&T, &[T])> { if self.is_empty() { None } else { Some((&self[0], &self[1..])) } }
fn split_last(&self) -> Option<(&T, &[T])> {
    if self.is_empty() { None } else { Some((&self[self.len() - 1], &self[..self.len() - 1])) }
}
fn split_at(&self, middle: usize) -> (&[T], &[T]) {
    assert!(middle <= self.len(), "mid > len");
    (&self[..middle], &self[middle..])
}
fn split_at_mut(&mut self, middle: usize) -> (&mut [T], &mut [T]) {
    assert!(middle <= self.len(), "mid > len");
    (&mut self[..middle], &mut self[middle..])
}
fn contains(&self, wanted: &T) -> bool { self.iter().any(|element| element == wanted) }
fn swap(&mut self, a: usize, b: usize) { (self[a], self[b]) = { let first = self[a]; (self[b], first) }; }
fn reverse(&mut self) { for index in 0..self.len() / 2 { self.swap(index, self.len() - 1 - index); } }
fn fill(&mut self, value: T) { for element in self { *element = value.clone(); } }
fn copy_from_slice(&mut self, source: &[T]) {
    assert!(
        self.len() == source.len(),
        "copy_from_slice: source slice length ({}) does not match destination slice length ({})",
        source.len(),
        self.len(),
    );
    for index in 0..self.len() { self[index] = source[index]; }
}

// An insertion sort, which suits the short arrays of a kernel. `sorting` has what stands in for a buffer.
fn sort(&mut self) {
    for next in 1..self.len() {
        let (moving, mut place) = (self[next], next);
        while place > 0 && moving < self[place - 1] {
            self[place] = self[place - 1];
            place -= 1;
        }
        self[place] = moving;
    }
}
fn sort_unstable(&mut self) { self.sort() }
fn sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) {
    for next in 1..self.len() {
        let (moving, mut place) = (self[next], next);
        while place > 0 && compare(&moving, &self[place - 1]).is_lt() {
            self[place] = self[place - 1];
            place -= 1;
        }
        self[place] = moving;
    }
}
fn sort_by_key<U>(&mut self, key: impl FnMut(&T) -> U) { self.sort_by(|a, b| if key(a) < key(b) { Ordering::Less } else { Ordering::Equal }) }
fn sort_unstable_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) { self.sort_by(compare) }
fn sort_unstable_by_key<U>(&mut self, key: impl FnMut(&T) -> U) { self.sort_by_key(key) }
fn sort_by_cached_key<U>(&mut self, key: impl FnMut(&T) -> U) { self.sort_by_key(key) }

// `get` and `get_mut`, where the argument is a range.
fn get_range<R>(&self, range: R) -> Option<&[T]> { if range.fits(self.len()) { Some(&self[range]) } else { None } }
fn get_mut_range<R>(&mut self, range: R) -> Option<&mut [T]> { if range.fits(self.len()) { Some(&mut self[range]) } else { None } }

fn starts_with(&self, start: &[T]) -> bool { start.len() <= self.len() && self[..start.len()] == *start }
fn ends_with(&self, end: &[T]) -> bool { end.len() <= self.len() && self[self.len() - end.len()..] == *end }
fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]);
fn as_chunks_mut<const N: usize>(&mut self) -> (&mut [[T; N]], &mut [T]);

// It looks at the elements that `std` does, so it finds the same one of several that are equal.
fn binary_search_by(&self, compare: impl FnMut(&T) -> Ordering) -> Result<usize, usize> {
    if self.is_empty() { return Err(0); }
    let (mut low, mut width) = (0, self.len());
    while width > 1 {
        let middle = low + width / 2;
        low = if compare(&self[middle]).is_gt() { low } else { middle };
        width -= width / 2;
    }
    let order = compare(&self[low]);
    if order.is_eq() { Ok(low) } else { Err(low + order.is_lt() as usize) }
}
fn binary_search(&self, wanted: &T) -> Result<usize, usize> { self.binary_search_by(|own| <T as Ord>::cmp(own, wanted)) }
fn binary_search_by_key<U>(&self, wanted: &U, key: impl FnMut(&T) -> U) -> Result<usize, usize> {
    self.binary_search_by(|own| <U as Ord>::cmp(&key(own), wanted))
}
fn partition_point(&self, test: impl FnMut(&T) -> bool) -> usize {
    self.binary_search_by(|own| if test(own) { Ordering::Less } else { Ordering::Greater }).unwrap_or_else(|index| index)
}

fn split_first_mut(&mut self) -> Option<(&mut T, &mut [T])> { if self.is_empty() { None } else { Some((&mut self[0], &mut self[1..])) } }
fn split_last_mut(&mut self) -> Option<(&mut T, &mut [T])> {
    if self.is_empty() { None } else { Some((&mut self[self.len() - 1], &mut self[..self.len() - 1])) }
}
fn split_at_checked(&self, middle: usize) -> Option<(&[T], &[T])> { if middle <= self.len() { Some(self.split_at(middle)) } else { None } }
fn split_at_mut_checked(&mut self, middle: usize) -> Option<(&mut [T], &mut [T])> {
    if middle <= self.len() { Some(self.split_at_mut(middle)) } else { None }
}
fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> { if N <= self.len() { <&[T; N]>::try_from(&self[..N]).ok() } else { None } }
fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> { self[self.len().saturating_sub(N)..].first_chunk() }
fn split_first_chunk<const N: usize>(&self) -> Option<(&[T; N], &[T])> { if let Some(chunk) = self.first_chunk() { Some((chunk, &self[N..])) } else { None } }
fn strip_prefix(&self, start: &[T]) -> Option<&[T]> { if self.starts_with(start) { Some(&self[start.len()..]) } else { None } }
fn strip_suffix(&self, end: &[T]) -> Option<&[T]> { if self.ends_with(end) { Some(&self[..self.len() - end.len()]) } else { None } }
fn trim_ascii_start(&self) -> &[T] { &self[self.iter().position(|byte| !byte.is_ascii_whitespace()).unwrap_or(self.len())..] }
fn trim_ascii_end(&self) -> &[T] { &self[..self.iter().rposition(|byte| !byte.is_ascii_whitespace()).map_or(0, |last| last + 1)] }
fn trim_ascii(&self) -> &[T] { self.trim_ascii_start().trim_ascii_end() }
fn rotate_left(&mut self, middle: usize) {
    assert!(middle <= self.len(), "assertion failed: mid <= self.len()");
    self[..middle].reverse();
    self[middle..].reverse();
    self.reverse();
}
fn rotate_right(&mut self, count: usize) {
    assert!(count <= self.len(), "assertion failed: k <= self.len()");
    self.rotate_left(self.len() - count)
}
fn copy_within<R>(&mut self, source: R, to: usize) {
    let (from, count) = (if source.contains(&0) { 0 } else { source.start }, self[source].len());
    assert!(to <= self.len() - count, "dest is out of bounds");
    for step in 0..count {
        let index = if to > from { count - 1 - step } else { step };
        self[to + index] = self[from + index];
    }
}
fn swap_with_slice(&mut self, other: &mut [T]) {
    assert!(self.len() == other.len(), "destination and source slices have different lengths");
    for index in 0..self.len() { mem::swap(&mut self[index], &mut other[index]); }
}
fn clone_from_slice(&mut self, source: &[T]) {
    assert!(self.len() == source.len(), "destination and source slices have different lengths");
    for index in 0..self.len() { self[index] = <T as Clone>::clone(&source[index]); }
}
fn fill_with(&mut self, make: impl FnMut() -> T) { for element in self { *element = make(); } }
fn is_sorted(&self) -> bool { self.is_sorted_by(|a, b| *a <= *b) }
fn is_sorted_by(&self, in_order: impl FnMut(&T, &T) -> bool) -> bool { self.windows(2).all(|pair| in_order(&pair[0], &pair[1])) }
fn is_sorted_by_key<U>(&self, key: impl FnMut(&T) -> U) -> bool { self.iter().map(key).is_sorted() }
fn rchunks(&self, size: usize) -> impl Iterator<Item = &[T]> {
    assert!(size != 0, "chunk size must be non-zero");
    (0..self.len().div_ceil(size)).map(|index| { let end = self.len() - index * size; &self[end.saturating_sub(size)..end] })
}
fn split(&self, is_separator: impl FnMut(&T) -> bool) -> impl Iterator<Item = &[T]> {
    let mut next: usize = 0;
    iter::from_fn(|| {
        let start = next;
        if start > self.len() { return None; }
        next = start + 1 + self[start..].iter().position(|element| is_separator(element)).unwrap_or(self.len() - start);
        Some(&self[start..next - 1])
    })
}
fn chunk_by(&self, belong_together: impl FnMut(&T, &T) -> bool) -> impl Iterator<Item = &[T]> {
    let mut next: usize = 0;
    iter::from_fn(|| {
        let start = next;
        if start == self.len() { return None; }
        next += 1;
        while next < self.len() && belong_together(&self[next - 1], &self[next]) { next += 1; }
        Some(&self[start..next])
    })
}
