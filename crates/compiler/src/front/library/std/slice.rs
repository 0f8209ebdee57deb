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

// An insertion sort, which suits the short arrays of a kernel.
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
